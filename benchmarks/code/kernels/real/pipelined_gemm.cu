// C = A times B transposed, from halves to floats, on tiles of 128 x 128 x 32 with four warps.
// NVIDIA's side is built as CUTLASS builds it for Ampere: three stages of cp.async into swizzled
// shared memory, ldmatrix, and fragments that are loaded one step ahead. AMD's side fetches the
// next tile into registers while it multiplies, and has two buffers.
#include "../portable.h"
#include "launch.h"

constexpr int TILE = 128, DEEP = 32, THREADS = 4 * WARP;
constexpr int CHUNKS = TILE * DEEP / 8;  // of 16 bytes, in one operand's tile
constexpr int EACH = CHUNKS / THREADS;

extern __shared__ uint4 tiles[];

static __device__ int place(int row, int chunk) { return row * 4 + (chunk ^ (row >> 1 & 3)); }

#ifndef __HIP__
constexpr int STAGES = 3;

static __device__ void copy(unsigned to, const uint4 *from) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(from));
}

static __device__ void load(unsigned (&r)[4], unsigned from) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
               : "r"(from));
}

static __device__ void multiply(float (&d)[4], const unsigned (&a)[4], const unsigned *b) {
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
      "{%8, %9}, {%0, %1, %2, %3};"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

extern "C" __global__ __launch_bounds__(THREADS) void pipelined_gemm(
    const uint4 *__restrict__ a, const uint4 *__restrict__ b, float *__restrict__ c, int columns,
    int depth) {
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, pitch = depth / 8;
  const int top = warp / 2 * 64, left = warp % 2 * 64, steps = depth / DEEP;
  const unsigned base = __cvta_generic_to_shared(tiles);
  a += (blockIdx.x * TILE + threadIdx.x / 4) * pitch + threadIdx.x % 4;
  b += (blockIdx.y * TILE + threadIdx.x / 4) * pitch + threadIdx.x % 4;
  auto fetch = [&](int step, int stage) {
    const unsigned to = base + 16 * (stage * 2 * CHUNKS + place(threadIdx.x / 4, threadIdx.x % 4));
    if (step < steps)
#pragma unroll
      for (int i = 0; i < EACH; i++) {
        copy(to + 16 * i * THREADS, a + i * THREADS / 4 * pitch + 4 * step);
        copy(to + 16 * (CHUNKS + i * THREADS), b + i * THREADS / 4 * pitch + 4 * step);
      }
    asm volatile("cp.async.commit_group;");
  };
  unsigned x[2][4][4], y[2][4][4];
  auto fragments = [&](int stage, int half) {
    const unsigned from = base + 16 * stage * 2 * CHUNKS;
    const int row = top + lane % 16, column = left + lane % 8 + lane / 16 * 8;
#pragma unroll
    for (int i = 0; i < 4; i++) {
      load(x[half][i], from + 16 * (place(row, 2 * half + lane / 16) + 64 * i));
      load(y[half][i], from + 16 * (CHUNKS + place(column, 2 * half + lane / 8 % 2) + 64 * i));
    }
  };
  auto next_stage = [] {
    asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2));
    __syncthreads();
  };
  float sums[4][8][4] = {};
  auto products = [&](int half) {
#pragma unroll
    for (int j = 0; j < 8; j++)
#pragma unroll
      for (int i = 0; i < 4; i++) multiply(sums[i][j], x[half][i], y[half][j / 2] + j % 2 * 2);
  };

  for (int stage = 0; stage < STAGES - 1; stage++) fetch(stage, stage);
  next_stage();
  fragments(0, 0);
#pragma unroll 1
  for (int step = 0, read = 0, write = STAGES - 1; step < steps; step++) {
    fragments(read, 1);
    products(0);
    fetch(step + STAGES - 1, write);
    next_stage();
    write = read, read = read == STAGES - 1 ? 0 : read + 1;
    fragments(read, 0);
    products(1);
  }
  c += (blockIdx.x * TILE + top + lane / 4) * columns + blockIdx.y * TILE + left + lane % 4 * 2;
#pragma unroll
  for (int i = 0; i < 8; i++)
#pragma unroll
    for (int j = 0; j < 8; j++) {
      const float *pair = sums[i / 2][j] + i % 2 * 2;
      *(float2 *)(c + 8 * i * columns + 8 * j) = {pair[0], pair[1]};
    }
}

#else
constexpr int STAGES = 2;
template <class T, int N> using vector = T __attribute__((ext_vector_type(N)));
using Chunk = vector<half, 8>;

// A lane's part of 16 rows of a tile, one product over the tile's depth, and the row of each sum.
#if defined(__GFX11__)
constexpr int PARTS = 4;
using Sums = vector<float, 8>;
static __device__ int chunk_of(int, int part) { return part; }
static __device__ int row_of(int lane, int e) { return 2 * e + lane / 16; }
static __device__ void multiply(Sums &d, const Chunk *a, const Chunk *b, int half) {
  auto joined = [=](const Chunk *p) {
    return __builtin_shufflevector(p[2 * half], p[2 * half + 1], 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10,
                                   11, 12, 13, 14, 15);
  };
  d = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(joined(a), joined(b), d);
}
#elif defined(__GFX12__)
constexpr int PARTS = 2;
using Sums = vector<float, 8>;
static __device__ int chunk_of(int lane, int part) { return 2 * part + lane / 16; }
static __device__ int row_of(int lane, int e) { return e + lane / 16 * 8; }
static __device__ void multiply(Sums &d, const Chunk *a, const Chunk *b, int half) {
  d = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(a[half], b[half], d);
}
#else
constexpr int PARTS = 1;
using Sums = vector<float, 4>;
static __device__ int chunk_of(int lane, int) { return lane / 16; }
static __device__ int row_of(int lane, int e) { return e + lane / 16 * 4; }
static __device__ void multiply(Sums &d, const Chunk *a, const Chunk *b, int half) {
  d = __builtin_amdgcn_mfma_f32_16x16x16f16(half ? a->hi : a->lo, half ? b->hi : b->lo, d, 0, 0, 0);
}
#endif

extern "C" __global__ __launch_bounds__(THREADS, 2) void pipelined_gemm(
    const Chunk *__restrict__ a, const Chunk *__restrict__ b, float *__restrict__ c, int columns,
    int depth) {
  const int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP, pitch = depth / 8;
  const int top = warp / 2 * 64, left = warp % 2 * 64, steps = depth / DEEP;
  a += (blockIdx.x * TILE + threadIdx.x / 4) * pitch + threadIdx.x % 4;
  b += (blockIdx.y * TILE + threadIdx.x / 4) * pitch + threadIdx.x % 4;
  Chunk next[2][EACH];
  auto fetch = [&](int step) {
#pragma unroll
    for (int i = 0; i < EACH; i++) {
      next[0][i] = a[i * THREADS / 4 * pitch + 4 * step];
      next[1][i] = b[i * THREADS / 4 * pitch + 4 * step];
    }
  };
  Sums sums[4][4] = {};
  fetch(0);
#pragma unroll 1
  for (int step = 0; step < steps; step++) {
    Chunk *tile = (Chunk *)tiles + step % 2 * 2 * CHUNKS;
#pragma unroll
    for (int i = 0; i < 2 * EACH; i++)
      tile[place(threadIdx.x / 4, threadIdx.x % 4) + i * THREADS] = next[i / EACH][i % EACH];
    __syncthreads();
    if (step + 1 < steps) fetch(step + 1);
    Chunk x[4][PARTS], y[4][PARTS];
#pragma unroll
    for (int part = 0; part < PARTS; part++)
#pragma unroll
      for (int i = 0; i < 4; i++) {
        x[i][part] = tile[place(top + lane % 16, chunk_of(lane, part)) + 64 * i];
        y[i][part] = tile[CHUNKS + place(left + lane % 16, chunk_of(lane, part)) + 64 * i];
      }
#pragma unroll
    for (int n = 0; n < 32; n++) multiply(sums[n / 4 % 4][n % 4], x[n / 4 % 4], y[n % 4], n / 16);
  }
  c += (blockIdx.x * TILE + top) * columns + blockIdx.y * TILE + left + lane % 16;
#pragma unroll
  for (int n = 0; n < 16; n++)
#pragma unroll
    for (int e = 0; e < sizeof(Sums) / 4; e++)
      c[(n / 4 * 16 + row_of(lane, e)) * columns + n % 4 * 16] = sums[n / 4][n % 4][e];
}
#endif

extern "C" __global__ void shape(unsigned *out) {
  launch_with(out, dim3(ROWS / TILE, 1), THREADS, STAGES * 2 * CHUNKS * 16);
}
