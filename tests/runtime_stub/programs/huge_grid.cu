/* Grids of 2^32 threads and more along x, which AMD's dispatches cannot express. */
#include <cuda_runtime.h>

#include "check.h"

__global__ void mark(unsigned long long *out) {
    if (threadIdx.x || blockIdx.x % 1000003 != 1000002 % gridDim.x) return;
    atomicAdd(out, blockIdx.x);
    out[1] = gridDim.x, out[2] = gridDim.y;
}

int main() {
    unsigned long long *out = on_device<unsigned long long>(3), got[3];
    mark<<<(1 << 22) + 900001, 1024>>>(out);
    SHOW(cudaGetLastError());
    OK(cudaMemcpy(got, out, sizeof got, cudaMemcpyDeviceToHost));
    printf("%llu %llu %llu\n", got[0], got[1], got[2]);
}
