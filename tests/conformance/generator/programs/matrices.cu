// Matrix instructions as whole kernels use them.
//#defaults group=matrix grid=1 in=f16:exact out=f32 atol=1e-9 n=8192
#include <mma.h>
#include "shorthand.cuh"
using namespace nvcuda::wmma;
__device__ inline void mma(float (&c)[4], const u32 (&a)[4], u32 b0, u32 b1) {
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
               : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3]) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}
#define LOAD(how, r, p) PTX("ldmatrix.sync.aligned.m8n8.x4" how ".shared.b16 {%0, %1, %2, %3}, [%4];", "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3]) : "r"(SHARED(p)))
__shared__ __align__(32) half tile[8192];
__device__ inline void stage(const half* in) {
  for (int i = TID; i < 1024; i += blockDim.x) ((uint4*)tile)[i] = ((const uint4*)in)[i];
  __syncthreads();
}
// Rows 16 * WARP.. of a 64-wide A, times 16 columns of B, over `depth`.
__device__ inline void product(float (&c)[2][4], int depth) {
#pragma unroll 1
  for (int i = 0; i < depth; i += 16) {
    u32 a[4], b[4];
    LOAD("", a, tile + (WARP * 16 + LANE % 16) * 64 + i + LANE / 16 * 8);
    LOAD(".trans", b, tile + 6144 + (i + LANE % 16) * 16 + LANE / 16 * 8);
    mma(c[0], a, b[0], b[1]);
    mma(c[1], a, b[2], b[3]);
  }
}
__device__ inline void put(float* out, const float (&c)[2][4]) {
  for (int i = 0; i < 8; i++) out[TID * 8 + i] = c[i / 4][i % 4];
}

//# ldmatrix feeds mma in a loop
KERNEL(half, float) { float c[2][4] = {}; stage(in); product(c, 64); put(out, c); }

//# ldmatrix feeds mma in three warps block=96
KERNEL(half, float) { float c[2][4] = {}; stage(in); product(c, 64); put(out, c); }

//# ldmatrix feeds mma in one warp block=32
KERNEL(half, float) { float c[2][4] = {}; stage(in); product(c, 64); put(out, c); }

//# ldmatrix feeds mma to a depth that differs between warps
KERNEL(half, float) { float c[2][4] = {}; stage(in); product(c, 16 * WARP); put(out, c); }

//# mma in a function that some warps call
CALLED void work(float* out) { float c[2][4] = {}; product(c, 32); put(out, c); }
KERNEL(half, float) {
  stage(in);
  float kept = __half2float(in[TID]) * 3;
  if (WARP == 1 || WARP == 2) work(out);
  out[1024 + TID] = kept;
}

//# one product feeds the next as in attention
KERNEL(half, float) {
  float s[2][4] = {}, o[2][4] = {};
  stage(in);
  product(s, 16);
  float top = fmaxf(fmaxf(s[0][0], s[0][1]), fmaxf(s[1][0], s[1][1]));
  for (int d = 1; d < 4; d *= 2) top = fmaxf(top, __shfl_xor_sync(FULL, top, d));
  u32 p[4], v[4];
  for (int i = 0; i < 4; i++) (half2&)p[i] = __floats2half2_rn(s[i / 2][i % 2 * 2] - top, s[i / 2][i % 2 * 2 + 1]);
  PTX("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;", "+r"(p[3]) :);
  LOAD("", v, tile + 7168 + LANE * 8);
  mma(o[0], p, v[0], v[1]);
  mma(o[1], p, v[2], v[3]);
  put(out, o);
}

//# mma between named barriers
KERNEL(half, float) {
  float c[2][4] = {};
  stage(in);
  if (WARP & 1) {
    PTX("bar.sync 1, 128;", :);
    product(c, 32);
  } else {
    product(c, 16);
    tile[6144 + 256 + TID] = c[0][0] > 0 ? 1.f : 2.f;
    PTX("bar.arrive 1, 128;", :);
  }
  put(out, c);
}

//# wmma through shared memory in warps that diverge group=wmma
KERNEL(half, float) {
  __shared__ __align__(32) float sums[4][256];
  fragment<matrix_a, 32, 8, 16, half, col_major> a;
  fragment<matrix_b, 32, 8, 16, half, row_major> b;
  fragment<accumulator, 32, 8, 16, float> c;
  stage(in);
  fill_fragment(c, float(WARP));
  for (int i = 0; i < WARP; i++) {
    load_matrix_sync(a, tile + i * 1024, 40 + 8 * WARP);
    load_matrix_sync(b, tile + 4096 + WARP * 256, 16);
    for (half& x : b.x) x = x * half(2);
    mma_sync(c, a, b, c);
  }
  if (WARP & 1) store_matrix_sync(sums[WARP], c, 8, mem_row_major);
  else store_matrix_sync(sums[WARP], c, 32, mem_col_major);
  __syncthreads();
  for (int i = TID; i < 1024; i += 128) out[i] = sums[i / 256][i % 256];
}

//# wmma from a float to a half accumulator group=wmma out=f16 block=96
KERNEL(half, half) {
  fragment<matrix_a, 16, 16, 16, half, row_major> a;
  fragment<matrix_b, 16, 16, 16, half, col_major> b;
  fragment<accumulator, 16, 16, 16, float> wide;
  fragment<accumulator, 16, 16, 16, half> narrow;
  load_matrix_sync(a, in + WARP * 256, 16);
  load_matrix_sync(b, in + 1024, 16);
  fill_fragment(wide, 0.f);
  mma_sync(wide, a, b, wide);
  for (int i = 0; i < wide.num_elements; i++) narrow.x[i] = wide.x[i];
  mma_sync(narrow, a, b, narrow);
  store_matrix_sync(out + WARP * 256, narrow, 16, mem_row_major);
}
