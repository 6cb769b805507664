// The softmax of each row, a block a row.
#include "reductions.h"

extern "C" __global__ void softmax(const float *x, float *y, int columns) {
  x += size_t(blockIdx.x) * columns;
  y += size_t(blockIdx.x) * columns;
  float largest = Max::IDENTITY, sum = 0;
  for (int i = threadIdx.x; i < columns; i += blockDim.x) largest = fmaxf(largest, x[i]);
  largest = block_reduce(largest, Max());
  for (int i = threadIdx.x; i < columns; i += blockDim.x) {
    const float e = expf(x[i] - largest);
    y[i] = e;
    sum += e;
  }
  const float scale = 1 / block_reduce(sum, Sum());
  for (int i = threadIdx.x; i < columns; i += blockDim.x) y[i] *= scale;
}
