// The sum of an array: a grid-stride loop, shuffles, and an atomic for each block.
#include "reductions.h"

extern "C" __global__ void reduction(const float *x, float *total, int n) {
  float sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) sum += x[i];
  sum = block_reduce(sum, Sum());
  if (threadIdx.x == 0) atomicAdd(total, sum);
}
