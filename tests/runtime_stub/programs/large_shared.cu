// Blocks with more shared memory than a Radeon's 64 KiB.
#include <cooperative_groups.h>
#include <cuda.h>
#include <cuda_pipeline.h>

#include "check.h"

constexpr int KIB = 1024, THREADS = 64;
extern __shared__ __align__(16) unsigned words[];
__device__ unsigned launches;

__device__ unsigned dynamic_size() {
    unsigned size;
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(size));
    return size;
}

__device__ unsigned address(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }

// Each thread reads what others wrote. One warp leaves early, and the other reads on.
__global__ void mix(unsigned *out, unsigned seed) {
    __shared__ unsigned fixed[2048];
    unsigned count = dynamic_size() / 4, sum = 0;
    for (unsigned i = threadIdx.x; i < count; i += THREADS) words[i] = i * seed + blockIdx.x;
    for (unsigned i = threadIdx.x; i < 2048; i += THREADS) fixed[i] = i ^ seed;
    __syncthreads();
    if (threadIdx.x >= 32) return;
    for (unsigned i = threadIdx.x; i < count; i += 32 * 7)
        sum = sum * 31 + words[count - 1 - i] + fixed[i % 2048];
    atomicAdd(&out[blockIdx.x % 4], sum);
    if (!threadIdx.x && !blockIdx.x) atomicAdd(&launches, 1);
}

// The pointer may be to any space.
__device__ __noinline__ unsigned bump(unsigned *p, unsigned step) {
    atomicAdd(p, 1);
    return p[step] + 1000 * __isShared(p) + 10000 * __isGlobal(p);
}

// Every kind of access, at a place that the host gives.
__global__ void touch(unsigned *out, const uint4 *in, unsigned start) {
    unsigned *at = words + start, t = threadIdx.x, tile[4], own[2] = {t, 7};
    __pipeline_memcpy_async((uint4 *)at + t, in + t, 16);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(tile[0]), "=r"(tile[1]), "=r"(tile[2]), "=r"(tile[3])
                 : "r"(address(at + 4 * t))
                 : "memory");
    atomicAdd(&out[0], (tile[0] + 3 * tile[1] + 5 * tile[2] + 7 * tile[3]) * (t + 1));
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {%0}, [%1];"
                 : "=r"(tile[0])
                 : "r"(address(at + 4 * t))
                 : "memory");
    atomicAdd(&out[1], tile[0] * (t + 1));
    unsigned odd = __syncthreads_count(t % 3 == 1), barrier = address(at + 128);
    if (!t) {
        at[200] = at[201] = at[202] = at[203] = 0;
        asm volatile("mbarrier.init.shared.b64 [%0], 64;" ::"r"(barrier) : "memory");
    }
    __syncthreads();
    atomicMax(&at[1], 0xF0000000 + t);
    atomicCAS(&at[202], 0, 5);
    atomicAdd((float *)&at[203], 0.5f);
    atomicAdd((unsigned long long *)&at[200], 1ull << 31);
    ((volatile unsigned char *)(at + 120))[t / 2] = (unsigned char)(t / 2);
    unsigned long long state;
    unsigned done = 0;
    asm volatile("mbarrier.arrive.shared.b64 %0, [%1];" : "=l"(state) : "r"(barrier) : "memory");
    while (!done)
        asm volatile("{ .reg .pred p; mbarrier.test_wait.shared.b64 p, [%1], %2; "
                     "selp.u32 %0, 1, 0, p; }"
                     : "=r"(done)
                     : "r"(barrier), "l"(state)
                     : "memory");
    atomicAdd(&out[2], at[1] + at[201] + at[202] + (unsigned)((float *)at)[203] + at[120 + t % 8]);
    __syncthreads();
    atomicAdd(&out[3], bump(t % 2 ? at + 2 : out + 7, t % 2 ? 250 : 1) + own[start % 2] + odd);
    __syncthreads();
    if (t) return;
    out[4] = at[2];
    out[5] = (unsigned *)__cvta_shared_to_generic(address(at) + 400) - words - start;
    out[6] = dynamic_size();
}

__global__ void across_grid(unsigned *out) {
    words[20000 + threadIdx.x] = blockIdx.x + 1;
    cooperative_groups::this_grid().sync();
    atomicAdd(&out[blockIdx.x], words[20063 - threadIdx.x]);
}

static void show(const char *label, unsigned *values, int count) {
    unsigned copy[8];
    OK(cudaDeviceSynchronize());
    OK(cudaMemcpy(copy, values, count * sizeof *copy, cudaMemcpyDeviceToHost));
    printf("%s:", label);
    for (int i = 0; i < count; i++) printf(" %u", copy[i]);
    printf("\n");
    OK(cudaMemset(values, 0, count * sizeof *copy));
    OK(cudaDeviceSynchronize());
}

template <class Kernel> static cudaError_t opt_in(Kernel kernel, int bytes) {
    return cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
}

static void opting_in(unsigned *out) {
    int blocks;
    cudaFuncAttributes facts;
    mix<<<1, THREADS, 80 * KIB>>>(out, 3);
    SHOW(cudaGetLastError());
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, mix, THREADS, 80 * KIB));
    SHOW(blocks);
    SHOW(opt_in(mix, 228 * KIB)), SHOW(cudaGetLastError());
    OK(opt_in(mix, 91 * KIB));
    OK(cudaFuncGetAttributes(&facts, mix));
    SHOW(facts.maxDynamicSharedSizeBytes), SHOW(facts.sharedSizeBytes);
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, mix, THREADS, 91 * KIB));
    SHOW(blocks > 0);
    mix<<<1, THREADS, 91 * KIB + 4>>>(out, 3);
    SHOW(cudaGetLastError());
}

// The first large launch of all is a captured one.
static void in_graphs(unsigned *out, cudaStream_t stream) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaGraphNode_t node;
    cudaKernelNodeParams found;
    size_t count = 1;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    mix<<<3, THREADS, 80 * KIB, stream>>>(out, 5);
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphGetNodes(graph, &node, &count));
    OK(cudaGraphKernelNodeGetParams(node, &found));
    SHOW(count), SHOW(found.func == (void *)mix), SHOW(found.sharedMemBytes);
    SHOW(*(unsigned *)found.kernelParams[1]);
    found.sharedMemBytes = 72 * KIB;
    OK(cudaGraphKernelNodeSetParams(node, &found));
    unsigned seed = 9;
    void *arguments[] = {&out, &seed};
    cudaKernelNodeParams beside = {(void *)mix, 2, THREADS, 91 * KIB, arguments};
    OK(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &beside));
    OK(cudaGraphInstantiate(&executable, graph));
    for (int i = 0; i < 2; i++) OK(cudaGraphLaunch(executable, stream));
    show("graph", out, 4);
    for (unsigned size : {4, 64}) {
        beside.sharedMemBytes = size * KIB;
        OK(cudaGraphExecKernelNodeSetParams(executable, node, &beside));
        OK(cudaGraphLaunch(executable, stream));
        show("updated", out, 4);
    }
}

static void from_buffer(unsigned *out) {
    CUfunction function;
    struct {
        unsigned *out, seed;
    } buffer = {out, 11};
    size_t size = sizeof out + sizeof buffer.seed;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &buffer, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    OK(cudaGetFuncBySymbol(&function, (void *)mix));
    OK(cuLaunchKernel(function, 1, 1, 1, THREADS, 1, 1, 70 * KIB, nullptr, nullptr, extra));
    show("buffer", out, 1);
}

int main() {
    unsigned *out = on_device<unsigned>(9), values[4 * THREADS], count;
    cudaStream_t streams[3];
    for (cudaStream_t &each : streams) OK(cudaStreamCreateWithFlags(&each, cudaStreamNonBlocking));
    opting_in(out);
    in_graphs(out, streams[0]);
    from_buffer(out);
    for (int size : {1, 56, 57, 91}) {
        mix<<<2, THREADS, size * KIB>>>(out, 3);
        show("mix", out, 2);
    }
    for (int i = 0; i < 3; i++) mix<<<dim3(7, 1, 2), THREADS, 66 * KIB, streams[i]>>>(out, 2 * i + 1);
    show("streams", out, 4);
    OK(cudaMemcpyFromSymbol(&count, launches, sizeof count));
    SHOW(count);

    for (int i = 0; i < 4 * THREADS; i++) values[i] = i * 2654435761u >> 2;
    unsigned *in = on_device(4 * THREADS, values);
    OK(opt_in(touch, 99 * KIB));
    for (unsigned start : {0, 16 * KIB - 128, 99 * KIB / 4 - 256}) {
        touch<<<1, THREADS, 99 * KIB>>>(out, (uint4 *)in, start);
        show("access", out, 8);
    }

    void *arguments[] = {&out};
    OK(opt_in(across_grid, 80 * KIB));
    OK(cudaLaunchCooperativeKernel(across_grid, 4, THREADS, arguments, 80 * KIB));
    show("cooperative", out, 4);

    OK(cudaDeviceReset());
    out = on_device<unsigned>(4);
    OK(opt_in(mix, 91 * KIB));
    mix<<<2, THREADS, 91 * KIB>>>(out, 3);
    show("after a reset", out, 2);
}
