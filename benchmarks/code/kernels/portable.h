// What a program that supports both vendors spells differently. Each side gets its best form.
#pragma once

#ifdef __HIP__
#include <hip/hip_runtime.h>

#ifdef __GFX9__
constexpr int WARP = 64;
using lane_mask = unsigned long long;
#else
constexpr int WARP = 32;
using lane_mask = unsigned;
#endif

using half = _Float16;
using half2 = _Float16 __attribute__((ext_vector_type(2)));

// HIP's *_sync forms check their mask at run time, which these do not.
template <class T> __device__ inline T shuffle_xor(T x, int mask) { return __shfl_xor(x, mask); }
template <class T> __device__ inline T shuffle_up(T x, int delta) { return __shfl_up(x, delta); }
__device__ inline lane_mask warp_ballot(bool vote) { return __ballot(vote); }
__device__ inline int count_lanes(lane_mask mask) { return __builtin_popcountg(mask); }
__device__ inline half2 fma2(half2 a, half2 b, half2 c) { return __builtin_elementwise_fma(a, b, c); }
__device__ inline half2 relu2(half2 a) { return __builtin_elementwise_max(a, half2(0)); }

__device__ inline int dot4(int a, int b, int sum) {
#if defined(__GFX11__) || defined(__GFX12__)
  return __builtin_amdgcn_sudot4(true, a, true, b, sum, false);
#else
  return __builtin_amdgcn_sdot4(a, b, sum, false);
#endif
}

#else
#include <cuda_fp16.h>

constexpr int WARP = 32;
using lane_mask = unsigned;

template <class T> __device__ inline T shuffle_xor(T x, int mask) { return __shfl_xor_sync(~0u, x, mask); }
template <class T> __device__ inline T shuffle_up(T x, int delta) { return __shfl_up_sync(~0u, x, delta); }
__device__ inline lane_mask warp_ballot(bool vote) { return __ballot_sync(~0u, vote); }
__device__ inline int count_lanes(lane_mask mask) { return __popc(mask); }
__device__ inline half2 fma2(half2 a, half2 b, half2 c) { return __hfma2(a, b, c); }
__device__ inline half2 relu2(half2 a) { return __hmax2(a, __float2half2_rn(0)); }
__device__ inline int dot4(int a, int b, int sum) { return __dp4a(a, b, sum); }
#endif
