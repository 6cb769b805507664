// C = A B through square tiles of shared memory, one element a thread.
#include "portable.h"

constexpr int TILE = 16;

extern "C" __global__ void sgemm(const float *a, const float *b, float *c, int n, int k) {
  __shared__ float as[TILE][TILE], bs[TILE][TILE];
  const int tx = threadIdx.x, ty = threadIdx.y;
  const int row = blockIdx.y * TILE + ty, column = blockIdx.x * TILE + tx;
  float sum = 0;
  for (int first = 0; first < k; first += TILE) {
    as[ty][tx] = a[row * k + first + tx];
    bs[ty][tx] = b[(first + ty) * n + column];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < TILE; i++) sum += as[ty][i] * bs[i][tx];
    __syncthreads();
  }
  c[row * n + column] = sum;
}
