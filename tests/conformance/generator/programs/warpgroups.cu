// Pipelines of tensor copies and wgmma. `map` shows the input as 16 tiles of 64 x 64 halves.
//#defaults group=wgmma arch=compute_90a in=f16:exact out=f32 n=65536 grid=1
#include <cuda.h>
#include <cuda_fp16.h>

#include "prelude.cuh"

#define PIPELINE(threads)                                   \
    extern "C" __global__ void __launch_bounds__(threads, 1) \
        k(const half* in, float* out, const __grid_constant__ CUtensorMap map)
#define INLINE __device__ __forceinline__
constexpr int TILE = 64 * 64;

INLINE u32 at(const void* p) { return __cvta_generic_to_shared(p); }
INLINE void init(u64* bar, int count) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(at(bar)), "r"(count) : "memory");
}
INLINE void arrive(u64* bar) {
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(at(bar)) : "memory");
}
INLINE void expect(u64* bar, int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(at(bar)), "r"(bytes) : "memory");
}
INLINE void wait(u64* bar, int phase) {
    asm volatile("{ .reg .pred p; AGAIN: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra AGAIN; }"
                 ::"r"(at(bar)), "r"(phase) : "memory");
}
INLINE void fetch(half* to, const CUtensorMap* map, int tile, u64* bar) {
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];"
                 ::"r"(at(to)), "l"(map), "r"(0), "r"(64 * tile), "r"(at(bar)) : "memory");
}
INLINE u64 describe(const half* p) { return (at(p) & 0x3ffff) >> 4 | 1ull << 16 | 64ull << 32 | 1ull << 62; }
#define FOUR(n) "+f"(d[n]), "+f"(d[n + 1]), "+f"(d[n + 2]), "+f"(d[n + 3])
// Starts d += a * b', for 64 rows of a and 32 of b.
INLINE void multiply(float (&d)[16], const half* a, const half* b, bool keep) {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
    for (int k = 0; k < 64; k += 16)
        asm volatile("{ .reg .pred p; setp.ne.u32 p, %18, 0; wgmma.mma_async.sync.aligned.m64n32k16.f32.f16.f16 "
                     "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15}, %16, %17, p, 1, 1, 0, 0; }"
                     : FOUR(0), FOUR(4), FOUR(8), FOUR(12)
                     : "l"(describe(a + k)), "l"(describe(b + k)), "r"(int(keep || k)));
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}
template <int PENDING> INLINE void finish(float (&d)[16]) {
    asm volatile("wgmma.wait_group.sync.aligned %16;" : FOUR(0), FOUR(4), FOUR(8), FOUR(12) : "n"(PENDING) : "memory");
}
INLINE void show(float* out, int thread, const float (&d)[16]) {
#pragma unroll
    for (int n = 0; n < 16; n++) out[16 * thread + n] = d[n];
}

// One thread of each consuming warpgroup gives a stage back, for all four of its warps.
template <int CONSUMERS, int PENDING> INLINE void specialised(float* out, const CUtensorMap* map) {
    __shared__ alignas(1024) half stages[2][2 * TILE];
    __shared__ u64 full[2], empty[2];
    if (threadIdx.x < 2) init(full + threadIdx.x, 1), init(empty + threadIdx.x, CONSUMERS);
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
    int group = __shfl_sync(FULL, threadIdx.x / 128, 0);
    if (group == 0) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
        if (threadIdx.x == 0)
            for (int n = 0; n < 8; n++) {
                wait(empty + n % 2, (n / 2 & 1) ^ 1);
                expect(full + n % 2, 4 * TILE);
                fetch(stages[n % 2], map, n, full + n % 2);
                fetch(stages[n % 2] + TILE, map, 8 + n, full + n % 2);
            }
    } else {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 168;");
        float d[16];
#pragma unroll 1
        for (int n = 0; n < 8; n++) {
            wait(full + n % 2, n / 2 & 1);
            multiply(d, stages[n % 2], stages[n % 2] + TILE + (group - 1) * TILE / 2, n);
            finish<PENDING>(d);
            if (n >= PENDING && threadIdx.x % 128 == 0) arrive(empty + (n - PENDING) % 2);
        }
        finish<0>(d);
        show(out, threadIdx.x - 128, d);
    }
}

//# pipeline: a producer and a consumer block=256 builds=O,G
PIPELINE(256) { specialised<1, 0>(out, &map); }

//# pipeline: two consumers, with a group in flight block=384
PIPELINE(384) { specialised<2, 1>(out, &map); }

//# pipeline: the first thread refills the only stage
PIPELINE(128) {
    // Nothing asks for the 1,024 that the swizzle needs: NVIDIA's layout happens to give it.
    __shared__ alignas(128) half a[TILE], b[TILE];
    __shared__ u64 full;
    if (threadIdx.x == 0) init(&full, 1);
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
    float d[16];
#pragma unroll 1
    for (int n = 0; n < 6; n++) {
        if (threadIdx.x == 0) expect(&full, 4 * TILE), fetch(a, &map, n, &full), fetch(b, &map, 8 + n, &full);
        wait(&full, n & 1);
        multiply(d, a, b, n);
        finish<0>(d);
    }
    show(out, threadIdx.x, d);
}

//# pipeline: dynamic shared memory, swizzled by hand, and counted barriers block=256 shared=32768
PIPELINE(256) {
    extern __shared__ uint4 chunks[];
    int group = threadIdx.x / 128, t = threadIdx.x % 128;
    uint4* own = chunks + group * 1024;
    float d[16];
#pragma unroll 1
    for (int n = 0; n < 2 + group; n++) {
        for (int i = t; i < 1024; i += 128) own[i ^ (i >> 3 & 7)] = ((const uint4*)in)[(2 * n + group) * 1024 + i];
        asm volatile("fence.proxy.async; bar.sync %0, 128;" ::"r"(1 + group) : "memory");
        multiply(d, (half*)own, (half*)own + TILE, n);
        finish<0>(d);
    }
    show(out, threadIdx.x, d);
}

//# pipeline: a copy in a function that is called builds=O,G
__device__ __noinline__ void fetch_far(half* to, const CUtensorMap* map, int tile, u64* bar) { fetch(to, map, tile, bar); }
PIPELINE(128) {
    __shared__ alignas(1024) half tiles[2 * TILE];
    __shared__ u64 full;
    if (threadIdx.x == 0) init(&full, 2);
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
    if (threadIdx.x % 100 == 5) expect(&full, 2 * TILE), fetch_far(tiles + threadIdx.x / 100 * TILE, &map, threadIdx.x % 7, &full);
    wait(&full, 0);
    float d[16];
    multiply(d, tiles, tiles + TILE, false);
    finish<0>(d);
    show(out, threadIdx.x, d);
}

//# pipeline: several lanes copy a tile each
PIPELINE(128) {
    __shared__ alignas(1024) half tiles[4 * TILE];
    __shared__ u64 full;
    if (threadIdx.x == 0) init(&full, 4);
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
    // Of the lanes that come here, some have a false guard, and an address that means nothing.
    if (u32 t = threadIdx.x; t % 3 != 1) {
        int tile = t == 0 ? 0 : t == 17 ? 1 : t == 30 ? 2 : t == 35 ? 3 : -1;
        if (tile >= 0) expect(&full, 2 * TILE);
        asm volatile("{ .reg .pred p; setp.lt.s32 p, %5, 0; @!p cp.async.bulk.tensor.2d.shared::cluster.global"
                     ".mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4]; }"
                     ::"r"(at(tiles + tile * TILE)), "l"(tile < 0 ? nullptr : &map), "r"(0), "r"(9 * t), "r"(at(&full)), "r"(tile)
                     : "memory");
    }
    wait(&full, 0);
    for (int i = threadIdx.x; i < 4096; i += 128) out[i] = tiles[4 * i + i % 4];
}

//# pipeline: products in a function that is called by address block=256
template <int TURN> __device__ __noinline__ void product(const half* tiles, float* out) {
    float d[16];
    multiply(d, tiles + TURN * TILE, tiles + (1 - TURN) * TILE, false);
    finish<0>(d);
    show(out, threadIdx.x, d);
}
__device__ void (*products[])(const half*, float*) = {product<0>, product<1>};
PIPELINE(256) {
    __shared__ alignas(1024) half tiles[2 * TILE];
    for (int i = threadIdx.x; i < 2 * TILE; i += 256) tiles[i] = in[i];
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
    products[threadIdx.x / 128](tiles, out);
}
