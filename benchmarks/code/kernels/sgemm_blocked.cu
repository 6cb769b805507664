// C = A B with 128 x 128 tiles, of which each thread keeps 8 x 8 in registers.
#include "portable.h"

constexpr int TILE = 128, DEPTH = 8, EACH = 8;

extern "C" __global__ void __launch_bounds__(256)
sgemm_blocked(const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ c, int n, int k) {
  __shared__ __align__(16) float as[DEPTH][TILE], bs[DEPTH][TILE];
  const int t = threadIdx.x, row = t / 16 * EACH, column = t % 16 * EACH;
  a += (blockIdx.y * TILE + t / 2) * k + t % 2 * 4;
  b += t / 32 * n + blockIdx.x * TILE + t % 32 * 4;
  float sums[EACH][EACH] = {};
  for (int first = 0; first < k; first += DEPTH) {
    const float4 v = *reinterpret_cast<const float4 *>(a + first);
    as[t % 2 * 4 + 0][t / 2] = v.x;
    as[t % 2 * 4 + 1][t / 2] = v.y;
    as[t % 2 * 4 + 2][t / 2] = v.z;
    as[t % 2 * 4 + 3][t / 2] = v.w;
    *reinterpret_cast<float4 *>(&bs[t / 32][t % 32 * 4]) = *reinterpret_cast<const float4 *>(b + first * n);
    __syncthreads();
#pragma unroll
    for (int d = 0; d < DEPTH; d++)
#pragma unroll
      for (int i = 0; i < EACH; i++)
#pragma unroll
        for (int j = 0; j < EACH; j++) sums[i][j] += as[d][row + i] * bs[d][column + j];
    __syncthreads();
  }
  c += (blockIdx.y * TILE + row) * n + blockIdx.x * TILE + column;
#pragma unroll
  for (int i = 0; i < EACH; i++)
#pragma unroll
    for (int j = 0; j < EACH; j += 4)
      *reinterpret_cast<float4 *>(c + i * n + j) =
          make_float4(sums[i][j], sums[i][j + 1], sums[i][j + 2], sums[i][j + 3]);
}
