// Attention with an online softmax: a query a thread, and half keys and values in tiles.
#include "portable.h"

constexpr int DIM = 32, KEYS = 16, QUERIES = 64;

extern "C" __global__ void __launch_bounds__(QUERIES)
attention(const float *__restrict__ q, const half *__restrict__ k, const half *__restrict__ v,
          float *__restrict__ out, int keys, float scale) {
  __shared__ __align__(16) float ks[KEYS][DIM], vs[KEYS][DIM];
  const int row = blockIdx.x * QUERIES + threadIdx.x;
  float query[DIM], sums[DIM] = {}, largest = -1e30f, weight = 0;
#pragma unroll
  for (int d = 0; d < DIM; d++) query[d] = q[row * DIM + d] * scale;
  for (int first = 0; first < keys; first += KEYS) {
    for (int i = threadIdx.x; i < KEYS * DIM; i += QUERIES) {
      ks[i / DIM][i % DIM] = float(k[first * DIM + i]);
      vs[i / DIM][i % DIM] = float(v[first * DIM + i]);
    }
    __syncthreads();
#pragma unroll 2
    for (int j = 0; j < KEYS; j++) {
      float score = 0;
#pragma unroll
      for (int d = 0; d < DIM; d++) score += query[d] * ks[j][d];
      const float raised = fmaxf(largest, score);
      const float fade = __expf(largest - raised), p = __expf(score - raised);
#pragma unroll
      for (int d = 0; d < DIM; d++) sums[d] = sums[d] * fade + p * vs[j][d];
      weight = weight * fade + p;
      largest = raised;
    }
    __syncthreads();
  }
  const float inverse = 1 / weight;
#pragma unroll
  for (int d = 0; d < DIM; d++) out[row * DIM + d] = sums[d] * inverse;
}
