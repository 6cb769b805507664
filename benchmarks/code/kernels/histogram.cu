// A histogram of bytes, with a private copy for each block in shared memory.
#include "portable.h"

constexpr int BINS = 256;

extern "C" __global__ void histogram(const uchar4 *pixels, unsigned *bins, int n) {
  __shared__ unsigned counts[BINS];
  for (int i = threadIdx.x; i < BINS; i += blockDim.x) counts[i] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    const uchar4 p = pixels[i];
    atomicAdd(&counts[p.x], 1);
    atomicAdd(&counts[p.y], 1);
    atomicAdd(&counts[p.z], 1);
    atomicAdd(&counts[p.w], 1);
  }
  __syncthreads();
  for (int i = threadIdx.x; i < BINS; i += blockDim.x) atomicAdd(&bins[i], counts[i]);
}
