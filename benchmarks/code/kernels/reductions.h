// Reductions over a warp and over a block. Every thread gets the result.
#pragma once
#include "portable.h"

struct Sum {
  static constexpr float IDENTITY = 0;
  __device__ float operator()(float a, float b) const { return a + b; }
};

struct Max {
  static constexpr float IDENTITY = -3.402823466e38f;
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

template <class Op> __device__ inline float warp_reduce(float x, Op op) {
#pragma unroll
  for (int mask = WARP / 2; mask > 0; mask /= 2) x = op(x, shuffle_xor(x, mask));
  return x;
}

template <class Op> __device__ inline float block_reduce(float x, Op op) {
  __shared__ float partial[1024 / WARP];
  const unsigned lane = threadIdx.x % WARP;
  x = warp_reduce(x, op);
  if (lane == 0) partial[threadIdx.x / WARP] = x;
  __syncthreads();
  x = lane < blockDim.x / WARP ? partial[lane] : Op::IDENTITY;
  __syncthreads();
  return warp_reduce(x, op);
}
