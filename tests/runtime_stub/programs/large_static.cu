// More static shared memory than a Radeon has, which only code for one architecture may declare.
#include "check.h"

constexpr int COUNT = 25000;
__shared__ int table[COUNT];
extern __shared__ int given[];

__device__ __noinline__ int mirrored(int i) { return table[COUNT - 1 - i]; }

__global__ void reverse(int *out, int more) {
    __shared__ char marks[3];
    int sum = 0;
    for (int i = threadIdx.x; i < COUNT; i += blockDim.x) table[i] = i + blockIdx.x;
    for (int i = threadIdx.x; i < more; i += blockDim.x) given[i] = 7;
    if (threadIdx.x < 3) marks[threadIdx.x] = (char)threadIdx.x;
    __syncthreads();
    for (int i = threadIdx.x; i < COUNT; i += 20 * blockDim.x)
        sum += mirrored(i) % 97 + marks[i % 3] + (more ? given[i % more] : 0);
    atomicAdd(&out[blockIdx.x], sum);
}

int main() {
    int *out = on_device<int>(3), blocks;
    cudaFuncAttributes facts;
    OK(cudaFuncGetAttributes(&facts, reverse));
    SHOW(facts.sharedSizeBytes / 1000);
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, reverse, 128, 0));
    SHOW(blocks > 0);
    reverse<<<3, 128>>>(out, 0);
    SHOW(cudaGetLastError());
    fetch("static", out, 3);
    reverse<<<3, 128, 4000>>>(out, 1000);
    SHOW(cudaGetLastError());
    SHOW(cudaFuncSetAttribute(reverse, cudaFuncAttributeMaxDynamicSharedMemorySize, 120000));
    reverse<<<3, 128, 120000>>>(out, 30000);
    SHOW(cudaGetLastError());
    fetch("both", out, 3);
}
