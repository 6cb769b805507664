// The runtime API: devices, errors, launches, variables, streams and events.
#include <cooperative_groups.h>

#include "check.h"

struct Mixed {
    char small;
    double wide;
    short few[3];
};
__device__ int counter = 40;
__constant__ float weights[4] = {1, 2, 3, 4};

__global__ void shape(int *out) {
    if (threadIdx.x + 1 == blockDim.x && blockIdx.x + 1 == gridDim.x && !threadIdx.y && !blockIdx.y)
        out[0] = blockDim.x, out[1] = blockDim.y, out[2] = gridDim.x, out[3] = gridDim.y,
        out[4] = warpSize;
}
__global__ void mixed(char first, Mixed m, float last, double *out) {
    *out = first + m.small + m.wide + m.few[2] + last;
}
__global__ void count(int by) { atomicAdd(&counter, by); }
__global__ void weigh(float *out) { out[threadIdx.x] = weights[threadIdx.x] * counter; }
__global__ void __launch_bounds__(64) bounded(int *out) {
    __shared__ int fixed[64];
    extern __shared__ int given[];
    fixed[threadIdx.x] = threadIdx.x, given[threadIdx.x] = 100 * threadIdx.x;
    __syncthreads();
    out[threadIdx.x] = fixed[3 - threadIdx.x] + given[3 - threadIdx.x];
}
__global__ void together(int *out) {
    if (!threadIdx.x) out[blockIdx.x] = blockIdx.x + 1;
    cooperative_groups::this_grid().sync();
    if (!threadIdx.x) out[3 + blockIdx.x] = out[(blockIdx.x + 1) % 3];
}

static void devices() {
    cudaDeviceProp card;
    int value, number;
    OK(cudaGetDeviceCount(&number));
    SHOW(cudaSetDevice(number));
    SHOW(cudaPeekAtLastError());
    SHOW(cudaGetLastError());
    SHOW(cudaGetLastError());
    SHOW(cudaGetDeviceProperties(&card, -1));
    SHOW(cudaDeviceGetAttribute(&value, (cudaDeviceAttr)9999, 0));
    OK(cudaGetDeviceProperties(&card, 0));
    SHOW(card.warpSize), SHOW(card.maxThreadsPerBlock), SHOW(card.maxGridSize[1]);
    SHOW(card.unifiedAddressing), SHOW(card.cooperativeLaunch), SHOW(card.managedMemory);
#define AGREE(field, name) \
    (cudaDeviceGetAttribute(&value, cudaDevAttr##name, 0), SHOW(value == (int)card.field))
    AGREE(major, ComputeCapabilityMajor), AGREE(minor, ComputeCapabilityMinor);
    AGREE(multiProcessorCount, MultiProcessorCount), AGREE(maxThreadsDim[2], MaxBlockDimZ);
    AGREE(sharedMemPerBlockOptin, MaxSharedMemoryPerBlockOptin), AGREE(pciBusID, PciBusId);
    AGREE(maxTexture2D[1], MaxTexture2DHeight), AGREE(l2CacheSize, L2CacheSize);
    char bus[32];
    OK(cudaDeviceGetPCIBusId(bus, sizeof bus, 0));
    SHOW((cudaDeviceGetByPCIBusId(&value, bus), value));
    size_t stack;
    OK(cudaDeviceSetLimit(cudaLimitStackSize, 2048));
    SHOW((cudaDeviceGetLimit(&stack, cudaLimitStackSize), stack));
    for (int error : {0, 1, 2, 9, 101, 209, 700, 801, 12345})
        puts(cudaGetErrorName((cudaError_t)error));
    cudaGetLastError();
}

static void launches() {
    int *out = on_device<int>(8);
    shape<<<dim3(3, 2), dim3(40, 5)>>>(out);
    fetch("shape", out, 5);
    double *sum = on_device<double>(1);
    mixed<<<1, 1>>>(1, {20, 300.5, {0, 0, 4000}}, 0.25f, sum);
    fetch("mixed", sum, 1);
    bounded<<<1, 4, 16>>>(out);
    fetch("shared", out, 4);
    void *arguments[] = {&out};
    OK(cudaLaunchCooperativeKernel((void *)together, 3, 64, arguments));
    fetch("cooperative", out, 6);
    cudaLaunchAttribute cooperative = {cudaLaunchAttributeCooperative};
    cooperative.val.cooperative = 1;
    cudaLaunchConfig_t config = {3, 32, 0, nullptr, &cooperative, 1};
    OK(cudaMemset(out, 0, 32));
    OK(cudaLaunchKernelEx(&config, together, out));
    fetch("by attribute", out, 6);

    SHOW(cudaLaunchKernel((void *)shape, 0, 1, arguments));
    SHOW(cudaLaunchKernel((void *)shape, 1, 1025, arguments));
    SHOW(cudaLaunchKernel((void *)shape, dim3(1, 65536), 1, arguments));
    SHOW(cudaLaunchKernel((void *)shape, 1, 1, arguments, 1 << 20));
    SHOW(cudaLaunchKernel((void *)bounded, 1, 65, arguments));
    SHOW(cudaLaunchKernel((void *)launches, 1, 1, arguments));
    SHOW(cudaLaunchKernel((void *)nullptr, 1, 1, arguments));
    SHOW(cudaLaunchCooperativeKernel((void *)together, 100000, 1024, arguments));
    shape<<<1, 2000>>>(out);
    SHOW(cudaGetLastError());
    SHOW(cudaDeviceSynchronize());

    cudaFuncAttributes facts;
    int blocks = 0, grid = 0, block = 0;
    OK(cudaFuncSetAttribute(bounded, cudaFuncAttributeMaxDynamicSharedMemorySize, 50000));
    SHOW(cudaFuncSetAttribute(bounded, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 20));
    OK(cudaFuncSetCacheConfig(bounded, cudaFuncCachePreferShared));
    OK(cudaFuncGetAttributes(&facts, bounded));
    SHOW(facts.maxThreadsPerBlock), SHOW(facts.ptxVersion), SHOW(facts.sharedSizeBytes);
    SHOW(facts.maxDynamicSharedSizeBytes), SHOW(facts.numRegs > 0),
        SHOW(facts.preferredShmemCarveout);
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, bounded, 64, 0));
    SHOW(blocks > 1);
    SHOW((cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, shape, 64, 1 << 20), blocks));
    OK(cudaOccupancyMaxPotentialBlockSize(&grid, &block, bounded));
    SHOW(block), SHOW(grid > 0);
    cudaGetLastError();
}

static void variables() {
    int value = 0;
    size_t size;
    float *out = on_device<float>(4), half = 0.5f;
    count<<<1, 2>>>(1);
    OK(cudaMemcpyToSymbol(weights, &half, sizeof half, 4));
    weigh<<<1, 4>>>(out);
    fetch("weighed", out, 4);
    SHOW((cudaMemcpyFromSymbol(&value, counter, sizeof value), value));
    SHOW((cudaGetSymbolSize(&size, weights), size));
    int *address;
    OK(cudaGetSymbolAddress((void **)&address, counter));
    fetch("by address", address, 1);
    SHOW(cudaMemcpyToSymbol(weights, &half, sizeof half, 16));
    SHOW(cudaGetSymbolSize(&size, value));
    cudaGetLastError();
}

static void streams() {
    cudaStream_t first, second;
    cudaEvent_t start, done, untimed;
    unsigned flags;
    float milliseconds = -1;
    int value = 0, least, greatest;
    OK(cudaDeviceGetStreamPriorityRange(&least, &greatest));
    OK(cudaStreamCreate(&first));
    OK(cudaStreamCreateWithPriority(&second, cudaStreamNonBlocking, greatest));
    SHOW((cudaStreamGetFlags(second, &flags), flags));
    SHOW((cudaStreamGetFlags(nullptr, &flags), flags));
    SHOW((cudaStreamGetPriority(second, &value), value == greatest));
    OK(cudaEventCreate(&start));
    OK(cudaEventCreate(&done));
    OK(cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming));
    SHOW(cudaEventElapsedTime(&milliseconds, start, done));
    OK(cudaEventRecord(start, first));
    count<<<1, 1, 0, first>>>(100);
    OK(cudaEventRecord(done, first));
    OK(cudaEventRecord(untimed, cudaStreamLegacy));
    OK(cudaStreamWaitEvent(second, done));
    OK(cudaMemcpyFromSymbolAsync(&value, counter, sizeof value, 0, cudaMemcpyDeviceToHost, second));
    OK(cudaLaunchHostFunc(second, [](void *seen) { SHOW(*(int *)seen); }, &value));
    OK(cudaStreamAddCallback(
        second, [](cudaStream_t, cudaError_t status, void *) { SHOW(status); }, nullptr, 0));
    OK(cudaStreamSynchronize(second));
    OK(cudaEventSynchronize(untimed));
    SHOW(cudaStreamQuery(second)), SHOW(cudaEventQuery(done));
    SHOW((cudaEventElapsedTime(&milliseconds, start, done), milliseconds >= 0));
    SHOW(cudaEventElapsedTime(&milliseconds, start, untimed));
    OK(cudaEventDestroy(done));
    OK(cudaStreamDestroy(first));
    SHOW(cudaStreamDestroy(nullptr));
}

int main() {
    devices();
    launches();
    variables();
    streams();
    int value;
    OK(cudaDeviceReset());
    count<<<1, 1>>>(1);
    SHOW((cudaMemcpyFromSymbol(&value, counter, sizeof value), value));
}
