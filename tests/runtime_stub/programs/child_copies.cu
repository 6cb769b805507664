/* Copies and fills that a kernel asks for, beside the same by the host's plain loops. It has no
 * recording: on an H200 with CUDA 13.0 these calls succeeded and moved nothing. */
#include <cuda_runtime.h>
#include <string.h>

#include "check.h"

__global__ void release(void *block, int *error) { *error = cudaFree(block); }

__global__ void moving(unsigned char *bytes, int *errors) {
    unsigned char *own;
    errors[0] = cudaMalloc(&own, 64);
    errors[1] = cudaMemsetAsync(own, 7, 64);
    errors[2] = cudaMemset2DAsync(own + 1, 8, 1, 2, 3);
    errors[3] = cudaMemset3DAsync({own + 36, 4, 4, 3}, 2, {1, 2, 2});
    errors[4] = cudaMemcpyAsync(bytes, own, 20, cudaMemcpyDeviceToDevice);
    errors[5] = cudaMemcpy2DAsync(bytes + 20, 5, own, 8, 3, 2, cudaMemcpyDeviceToDevice);
    cudaMemcpy3DParms solid = {};
    solid.srcPtr = {own + 32, 4, 4, 3}, solid.srcPos = {0, 1, 0};
    solid.dstPtr = {bytes + 32, 3, 3, 2}, solid.dstPos = {1, 0, 1};
    solid.extent = {2, 2, 2}, solid.kind = cudaMemcpyDeviceToDevice;
    errors[6] = cudaMemcpy3DAsync(&solid);
    errors[7] = cudaMemsetAsync(own, 0, 0);
    release<<<1, 1>>>(own, errors + 8);
}

int main() {
    unsigned char *bytes = on_device<unsigned char>(64), own[64], wanted[64] = {}, got[64];
    int *errors = on_device<int>(9);
    moving<<<1, 1>>>(bytes, errors);
    memset(own, 7, sizeof own);
    for (int y = 0; y < 3; y++) memset(own + 1 + 8 * y, 1, 2);
    for (int i = 0; i < 4; i++) own[36 + i % 2 * 4 + i / 2 * 12] = 2;
    memcpy(wanted, own, 20);
    for (int y = 0; y < 2; y++) memcpy(wanted + 20 + 5 * y, own + 8 * y, 3);
    for (int i = 0; i < 4; i++)
        memcpy(wanted + 33 + i % 2 * 3 + (1 + i / 2) * 6, own + 36 + i % 2 * 4 + i / 2 * 12, 2);
    OK(cudaMemcpy(got, bytes, sizeof got, cudaMemcpyDeviceToHost));
    SHOW(memcmp(got, wanted, sizeof got));
    fetch("errors", errors, 9);
}
