// What calls return after a kernel has failed. Each kind of failure gets a process of its own.
#include <assert.h>
#include <cuda.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

enum Kind { NONE, ADDRESS, TRAP, ASSERTION };

__global__ void fail(int *out, Kind kind) {
    if (kind == ADDRESS) *(volatile int *)8 = 1;
    if (kind == TRAP) __trap();
    assert(kind != ASSERTION);
    *out = 7;
}

static void after(Kind kind) {
    int *out = on_device<int>(1), *more, value, device;
    cudaStream_t stream;
    cudaEvent_t event;
    cudaDeviceProp properties;
    OK(cudaStreamCreate(&stream));
    OK(cudaEventCreate(&event));
    fail<<<1, 1>>>(out, kind);
    SHOW(cudaDeviceSynchronize());
    SHOW(cudaGetLastError());
    SHOW(cudaGetLastError());
    SHOW(cudaDeviceSynchronize());
    SHOW(cudaMemcpy(&value, out, sizeof value, cudaMemcpyDeviceToHost));
    if (kind != ADDRESS) return;
    SHOW(cudaMalloc(&more, 4));
    SHOW(cudaMemset(out, 0, 4));
    SHOW(cudaStreamSynchronize(stream));
    SHOW(cudaStreamQuery(stream));
    SHOW(cudaEventRecord(event, stream));
    SHOW(cudaEventSynchronize(event));
    SHOW(cudaGetLastError());
    fail<<<1, 1>>>(out, NONE);
    SHOW(cudaGetLastError());
    SHOW(cudaGetDevice(&device));
    SHOW(cudaSetDevice(0));
    SHOW(cudaGetDeviceCount(&value));
    SHOW(cudaGetDeviceProperties(&properties, 0));
    SHOW(cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, 0));
    SHOW(cuCtxSynchronize());
    SHOW(cuCtxGetDevice(&device));
    SHOW(cudaFree(out));
    SHOW(cudaStreamDestroy(stream));
    SHOW(cudaDeviceReset());
}

int main() {
    for (int kind = ADDRESS; kind <= ASSERTION; kind++) {
        SHOW(kind);
        fflush(stdout);
        if (fork()) {
            wait(nullptr);
            continue;
        }
        after((Kind)kind);
        break;
    }
}
