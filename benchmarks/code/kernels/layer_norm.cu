// The layer norm of each row, a block a row.
#include "reductions.h"

extern "C" __global__ void layer_norm(const float *__restrict__ x, const float *__restrict__ weight,
                                      const float *__restrict__ bias, float *__restrict__ y,
                                      int columns, float epsilon) {
  x += size_t(blockIdx.x) * columns;
  y += size_t(blockIdx.x) * columns;
  float sum = 0, squares = 0;
  for (int i = threadIdx.x; i < columns; i += blockDim.x) {
    sum += x[i];
    squares += x[i] * x[i];
  }
  const float mean = block_reduce(sum, Sum()) / columns;
  const float scale = rsqrtf(block_reduce(squares, Sum()) / columns - mean * mean + epsilon);
  for (int i = threadIdx.x; i < columns; i += blockDim.x) y[i] = (x[i] - mean) * scale * weight[i] + bias[i];
}
