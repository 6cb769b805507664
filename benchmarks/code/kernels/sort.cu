// A bitonic sort of each block's keys in dynamic shared memory, two keys a thread.
#include "portable.h"

extern "C" __global__ void sort(unsigned *keys) {
  extern __shared__ unsigned tile[];
  const unsigned n = 2 * blockDim.x, t = threadIdx.x;
  keys += blockIdx.x * n;
  tile[t] = keys[t];
  tile[t + blockDim.x] = keys[t + blockDim.x];
  for (unsigned size = 2; size <= n; size *= 2)
    for (unsigned stride = size / 2; stride > 0; stride /= 2) {
      __syncthreads();
      const unsigned i = 2 * t - (t & (stride - 1)), a = tile[i], b = tile[i + stride];
      if ((a > b) == ((i & size) == 0)) {
        tile[i] = b;
        tile[i + stride] = a;
      }
    }
  __syncthreads();
  keys[t] = tile[t];
  keys[t + blockDim.x] = tile[t + blockDim.x];
}
