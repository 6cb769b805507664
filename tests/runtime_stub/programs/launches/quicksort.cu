/* A quicksort in which each block splits its part and launches a block for each side. */
// build: -rdc=true
#include <cuda_runtime.h>

#include <algorithm>
#include <vector>

#include "check.h"

enum { THREADS = 64 };

__device__ int blocks_run;

__global__ void by_rank(unsigned *keys, int count) {
    __shared__ unsigned own[THREADS];
    int t = threadIdx.x, rank = 0;
    own[t] = keys[t];
    __syncthreads();
    for (int i = 0; i < count; i++) rank += own[i] < own[t] || (own[i] == own[t] && i < t);
    keys[rank] = own[t];
}

__global__ void quicksort(unsigned *keys, unsigned *spare, int count) {
    __shared__ int below, above;
    __shared__ unsigned most;
    if (!threadIdx.x) below = above = most = 0, atomicAdd(&blocks_run, 1);
    __syncthreads();
    for (int i = threadIdx.x; i < count; i += THREADS) atomicMax(&most, keys[i] * 2654435761u);
    __syncthreads();
    unsigned pivot = most * 244002641u; /* the inverse: a key, whatever their order */
    for (int i = threadIdx.x; i < count; i += THREADS)
        if (keys[i] < pivot) spare[atomicAdd(&below, 1)] = keys[i];
        else if (keys[i] > pivot) spare[count - 1 - atomicAdd(&above, 1)] = keys[i];
    __syncthreads();
    for (int i = threadIdx.x; i < count; i += THREADS)
        keys[i] = i < below || i >= count - above ? spare[i] : pivot;
    __syncthreads();
    if (threadIdx.x > 1) return;
    int start = threadIdx.x ? count - above : 0, size = threadIdx.x ? above : below;
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    if (size > THREADS) quicksort<<<1, THREADS, 0, stream>>>(keys + start, spare + start, size);
    else if (size > 1) by_rank<<<1, size, 0, stream>>>(keys + start, size);
    cudaStreamDestroy(stream);
}

int main() {
    std::vector<unsigned> keys(3000), sorted(keys.size());
    unsigned state = 1;
    for (unsigned &key : keys) key = (state = state * 1664525 + 1013904223) >> 20;
    unsigned *data = on_device(keys.size(), keys.data());
    quicksort<<<1, THREADS>>>(data, on_device<unsigned>(keys.size()), keys.size());
    OK(cudaMemcpy(sorted.data(), data, keys.size() * sizeof keys[0], cudaMemcpyDeviceToHost));
    std::sort(keys.begin(), keys.end());
    SHOW(sorted == keys);
    int blocks;
    OK(cudaMemcpyFromSymbol(&blocks, blocks_run, sizeof blocks));
    SHOW(blocks);
}
