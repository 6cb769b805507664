// Calls with which programs set themselves up, around their real work.
#include <cublas_v2.h>
#include <cuda.h>

#include "check.h"

#pragma nv_diag_suppress 1444, 20199
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

__device__ int table[4] = {1, 2, 3, 4};

__global__ void twice() { table[threadIdx.x] *= 2; }

static void devices() {
    int value = -1, first = 0, none = 99;
    cudaDeviceProp wanted = {};
    cudaSharedMemConfig banks;
    SHOW(cudaSetValidDevices(&none, 1));
    SHOW(cudaSetValidDevices(&first, 1));
    SHOW(cudaInitDevice(0, cudaDeviceScheduleYield, cudaInitDeviceFlagsAreValid));
    SHOW(cudaInitDevice(99, 0, 0));
    unsigned flags;
    OK(cudaGetDeviceFlags(&flags));
    SHOW(flags);
    wanted.major = 3;
    SHOW(cudaChooseDevice(&value, &wanted));
    SHOW(value);
    SHOW(cudaDeviceSetSharedMemConfig(cudaSharedMemBankSizeEightByte));
    SHOW(cudaDeviceSetSharedMemConfig((cudaSharedMemConfig)3));
    SHOW(cudaDeviceGetSharedMemConfig(&banks));
    SHOW(banks);
    SHOW(cudaFuncSetSharedMemConfig((void *)twice, cudaSharedMemBankSizeEightByte));
    SHOW(cudaDeviceGetP2PAttribute(&value, cudaDevP2PAttrAccessSupported, 0, 0));
    SHOW(cudaCtxResetPersistingL2Cache());
}

static void occupancy() {
    size_t room;
    int blocks;
    SHOW(cudaOccupancyAvailableDynamicSMemPerBlock(&room, (void *)twice, 4, 64));
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, twice, 64, room / 2));
    SHOW(room > 4096 && blocks >= 4);
    SHOW(cudaOccupancyAvailableDynamicSMemPerBlock(&room, (void *)twice, 0, 64));
    SHOW(cudaOccupancyAvailableDynamicSMemPerBlock(&room, (void *)twice, 1000, 64));
}

static void pools(cudaStream_t stream) {
    cudaMemPool_t usual, current, own;
    cudaMemPoolProps properties = {};
    int *memory;
    OK(cudaDeviceGetDefaultMemPool(&usual, 0));
    SHOW(cudaDeviceGetMemPool(&current, 0));
    SHOW(current == usual);
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    SHOW(cudaMemPoolCreate(&own, &properties));
    SHOW(cudaDeviceSetMemPool(0, own));
    OK(cudaDeviceGetMemPool(&current, 0));
    SHOW(current == own);
    SHOW(cudaMallocFromPoolAsync((void **)&memory, 8, own, stream));
    OK(cudaMemsetAsync(memory, 1, 8, stream));
    fetch("from a pool", memory, 2);
    OK(cudaFreeAsync(memory, stream));
    OK(cudaStreamSynchronize(stream));
    SHOW(cudaMemPoolDestroy(own));
    OK(cudaDeviceGetMemPool(&current, 0));
    SHOW(current == usual);
    SHOW(cudaMemPoolDestroy(usual));
}

static void graph(cudaStream_t stream) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaGraphNode_t in, run, out;
    cudaKernelNodeParams kernel = {(void *)twice, 1, 4};
    cudaGraphInstantiateParams how = {};
    int given[] = {20, 30}, got[4];
    OK(cudaGraphCreate(&graph, 0));
    SHOW(cudaGraphAddMemcpyNodeToSymbol(&in, graph, nullptr, 0, table, given, 8, 12,
                                        cudaMemcpyHostToDevice));
    SHOW(cudaGraphAddMemcpyNodeToSymbol(&in, graph, nullptr, 0, table, given, 8, 4,
                                        cudaMemcpyHostToDevice));
    OK(cudaGraphAddKernelNode(&run, graph, &in, 1, &kernel));
    SHOW(cudaGraphAddMemcpyNodeFromSymbol(&out, graph, &run, 1, got, table, 16, 0,
                                          cudaMemcpyDeviceToHost));
    how.flags = cudaGraphInstantiateFlagUpload;
    how.uploadStream = stream;
    how.result_out = cudaGraphInstantiateError;
    SHOW(cudaGraphInstantiateWithParams(&executable, graph, &how));
    SHOW(how.result_out);
    OK(cudaGraphLaunch(executable, stream));
    OK(cudaStreamSynchronize(stream));
    print("table", got, 4);
}

static void matrices(cudaStream_t stream) {
    const short given[] = {1, 2, 3, 4, 5, 6};
    short *matrix = on_device<short>(8), got[6] = {};
    SHOW(cublasSetMatrix(2, 2, sizeof *given, given, 3, matrix, 4));
    fetch("matrix", matrix, 8);
    SHOW(cublasSetVectorAsync(3, sizeof *given, given, 2, matrix + 1, 3, stream));
    fetch("matrix", matrix, 8);
    SHOW(cublasGetVector(3, sizeof *given, matrix + 1, 3, got, 1));
    print("vector", got, 6);
    SHOW(cublasGetMatrixAsync(2, 2, sizeof *given, matrix, 4, got, 3, stream));
    OK(cudaStreamSynchronize(stream));
    print("rows", got, 6);
    SHOW(cublasSetVector(0, 2, given, 1, matrix, 1));
    SHOW(cublasSetVector(3, 2, given, 0, matrix, 1));
    SHOW(cublasGetMatrix(-1, 2, 2, matrix, 4, got, 3));
}

int main() {
    cudaStream_t stream;
    devices();
    OK(cudaStreamCreate(&stream));
    occupancy();
    pools(stream);
    graph(stream);
    matrices(stream);
}
