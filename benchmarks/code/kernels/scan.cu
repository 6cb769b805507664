// An inclusive prefix sum of each block's part, four elements a thread.
#include "portable.h"

__device__ inline int warp_scan(int x, int lane) {
#pragma unroll
  for (int delta = 1; delta < WARP; delta *= 2) {
    const int below = shuffle_up(x, delta);
    if (lane >= delta) x += below;
  }
  return x;
}

extern "C" __global__ void scan(const int4 *in, int4 *out) {
  __shared__ int totals[WARP];
  const int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  int4 v = in[i];
  v.y += v.x;
  v.z += v.y;
  v.w += v.z;
  const int inclusive = warp_scan(v.w, lane);
  if (lane == WARP - 1) totals[warp] = inclusive;
  __syncthreads();
  if (warp == 0) totals[lane] = warp_scan(lane < blockDim.x / WARP ? totals[lane] : 0, lane);
  __syncthreads();
  const int before = inclusive - v.w + (warp > 0 ? totals[warp - 1] : 0);
  out[i] = make_int4(v.x + before, v.y + before, v.z + before, v.w + before);
}
