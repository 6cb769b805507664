// Limits, properties that must agree, and memory calls at the edge of what is allowed.
#include "check.h"

// Each call keeps more than 512 bytes alive.
__device__ __noinline__ int descend(int depth) {
    volatile int kept[128];
    for (int i = 0; i < 128; i += 32) kept[(i + depth) % 128] = depth;
    return depth ? descend(depth - 1) + kept[depth % 128] : 0;
}
__global__ void recurse(int *out, int depth) { *out = descend(depth); }
__global__ void store(int *out) { *out = 7; }

static long long limit(cudaLimit which) {
    size_t value;
    int error = cudaDeviceGetLimit(&value, which);
    return error ? -error : (long long)value;
}

#define SET(which, value) SHOW(cudaDeviceSetLimit(which, value)), SHOW(limit(which))

static void limits() {
    SHOW(limit(cudaLimitStackSize));
    SHOW(limit(cudaLimitPrintfFifoSize) >= 1 << 20);
    SHOW(limit(cudaLimitMallocHeapSize));
    SHOW(limit(cudaLimitDevRuntimePendingLaunchCount));
    SHOW(limit(cudaLimitMaxL2FetchGranularity));
    SHOW(limit(cudaLimitPersistingL2CacheSize) >= 0);
    SHOW(limit((cudaLimit)99)), SHOW(cudaDeviceSetLimit((cudaLimit)99, 1));
    SHOW(cudaDeviceGetLimit(nullptr, cudaLimitPrintfFifoSize));
    SET(cudaLimitPrintfFifoSize, 4 << 20);
    SET(cudaLimitMallocHeapSize, 16 << 20);
    SET(cudaLimitDevRuntimePendingLaunchCount, 4096);
    SET(cudaLimitMaxL2FetchGranularity, 32);
    SET(cudaLimitMaxL2FetchGranularity, 256);
    SET(cudaLimitPersistingL2CacheSize, 0);
    SET(cudaLimitStackSize, 1 << 20);
    SET(cudaLimitStackSize, 1100);

    // A large stack is nothing to a kernel that needs none.
    int *out = on_device<int>(1);
    SET(cudaLimitStackSize, 130 << 10);
    store<<<1, 1>>>(out);
    fetch("flat", out, 1);
    SET(cudaLimitStackSize, 15 << 10);
    recurse<<<1, 1>>>(out, 20);
    fetch("deep", out, 1);
    OK(cudaDeviceReset());
    SHOW(limit(cudaLimitStackSize)), SHOW(limit(cudaLimitMallocHeapSize));
    SHOW(limit(cudaLimitDevRuntimePendingLaunchCount));
}

static void properties() {
    cudaDeviceProp p;
    int blocks;
    OK(cudaGetDeviceProperties(&p, 0));
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, store, 32, 0));
    SHOW(p.sharedMemPerMultiprocessor >= p.sharedMemPerBlockOptin);
    SHOW(p.sharedMemPerMultiprocessor <= 2 * p.sharedMemPerBlockOptin);
    SHOW(p.maxBlocksPerMultiProcessor >= 16 && p.maxBlocksPerMultiProcessor <= 32);
    SHOW(blocks == p.maxBlocksPerMultiProcessor);
    SHOW(p.managedMemory), SHOW(p.concurrentManagedAccess), SHOW(p.unifiedAddressing);
    SHOW(p.canMapHostMemory), SHOW(p.hostRegisterSupported), SHOW(p.asyncEngineCount > 0);
    SHOW(p.streamPrioritiesSupported), SHOW(p.memoryPoolsSupported);
}

static int flags_of(unsigned asked) {
    void *pinned;
    unsigned flags;
    if (int error = cudaHostAlloc(&pinned, 64, asked)) return -error;
    OK(cudaHostGetFlags(&flags, pinned));
    OK(cudaFreeHost(pinned));
    return flags;
}

static void frees() {
    char *device, *pinned, *managed, *pooled, *own = (char *)aligned_alloc(4096, 4 * 4096);
    OK(cudaMalloc(&device, 64));
    OK(cudaMallocHost(&pinned, 64));
    OK(cudaMallocManaged(&managed, 64));
    OK(cudaMallocAsync(&pooled, 64, nullptr));
    SHOW(flags_of(cudaHostAllocDefault)), SHOW(flags_of(cudaHostAllocPortable));
    SHOW(flags_of(cudaHostAllocWriteCombined)), SHOW(flags_of(8));
    SHOW(cudaFree(device + 4)), SHOW(cudaFree(managed + 4)), SHOW(cudaFree(pooled + 4));
    SHOW(cudaFreeAsync(pooled + 4, nullptr)), SHOW(cudaFreeHost(pinned + 4));
    SHOW(cudaFree(pinned)), SHOW(cudaFreeHost(device)), SHOW(cudaFreeHost(managed));
    SHOW(cudaHostUnregister(pinned)), SHOW(cudaHostUnregister(device));
    SHOW(cudaHostRegister(pinned, 64, 0));

    OK(cudaHostRegister(own + 4096, 4096, 0));
    SHOW(cudaHostRegister(own + 4096, 4096, 0));
    SHOW(cudaHostRegister(own + 4100, 4, 0));
    SHOW(cudaHostRegister(own, 3 * 4096, 0));
    SHOW(cudaHostRegister(own, 4096, 0));
    SHOW(cudaHostRegister(own + 8192, 16, 0)), SHOW(cudaHostRegister(own + 8192 + 16, 16, 0));
    SHOW(cudaHostUnregister(own + 4100)), SHOW(cudaFree(own)), SHOW(cudaFreeHost(own));

    // None of that has freed anything.
    SHOW(cudaFree(device)), SHOW(cudaFree(managed)), SHOW(cudaFree(pooled));
    SHOW(cudaFreeHost(pinned)), SHOW(cudaHostUnregister(own + 4096));
    SHOW(cudaHostRegister(own + 4096, 4096, 0));
    OK(cudaDeviceReset());
    SHOW(cudaHostRegister(own + 4096, 4096, 0));
}

static void pitches() {
    int rows[2][4] = {{1, 2, 3, 4}, {5, 6, 7, 8}}, back[4] = {}, *device = on_device<int>(8);
    const auto in = cudaMemcpyHostToDevice, out = cudaMemcpyDeviceToHost;
    cudaArray_t array;
    cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
    OK(cudaMallocArray(&array, &format, 4, 2));
    SHOW(cudaMemcpy2DToArray(array, 0, 1, rows[1], 0, 16, 1, in));
    SHOW(cudaMemcpy2DFromArray(back, 0, array, 0, 1, 16, 1, out));
    print("row", back, 4);
    SHOW(cudaMemcpy2DToArray(array, 0, 0, rows, 4, 16, 1, in));
    SHOW(cudaMemcpy2DToArray(array, 0, 0, rows, 0, 16, 2, in));
    SHOW(cudaMemcpy2DToArrayAsync(array, 0, 0, rows, 0, 16, 1, in));
    SHOW(cudaMemcpy2DFromArray(back, 4, array, 0, 1, 16, 1, out));
    SHOW(cudaMemcpy2D(device, 0, rows, 0, 16, 1, in));
    SHOW(cudaMemcpy2D(device, 16, rows, 4, 16, 1, in));
    SHOW(cudaMemcpy2D(device, 16, rows, 0, 16, 2, in));
    SHOW(cudaMemcpy2D(device, 0, rows, 0, 16, 0, in));
    SHOW(cudaMemset2D(device, 0, 1, 4, 1));
    fetch("device", device, 4);
    cudaMemcpy3DParms box = {};
    box.srcPtr = make_cudaPitchedPtr(rows, 0, 16, 1), box.dstArray = array;
    box.extent = make_cudaExtent(4, 1, 1), box.kind = in;
    SHOW(cudaMemcpy3D(&box));
}

int main() {
    limits();
    properties();
    frees();
    pitches();
}
