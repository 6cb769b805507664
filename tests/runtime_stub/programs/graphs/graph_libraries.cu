// A library's work in a capture, between the program's own.
// build: -lcublas
// needs: rocm
#include <cublas_v2.h>

#include "building.h"

__global__ void increase(float *values) { values[threadIdx.x] += 1; }

int main() {
    const float start[] = {1, 2, 3, 4, 1, 0.5}, *constants = on_device<float>(6, start);
    float *a = on_device<float>(4, start), *b = on_device<float>(4), *sum = on_device<float>(1);
    cublasHandle_t handle;
    cudaGraph_t graph, clone;
    OK(cudaStreamCreate(&stream));
    OK(cublasCreate(&handle));
    OK(cublasSetStream(handle, stream));
    OK(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    increase<<<1, 4, 0, stream>>>(a);
    for (int i = 0; i < 9; i++) OK(cublasSaxpy(handle, 4, constants + 5, a, 1, b, 1));
    increase<<<1, 4, 0, stream>>>(b);
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphClone(&clone, graph));
    OK(cudaGraphDestroy(graph));
    cudaGraphExec_t first = instance(clone);
    OK(cudaGraphDestroy(clone));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cublasSdot(handle, 4, a, 1, b, 1, sum));
    OK(cudaStreamEndCapture(stream, &graph));
    cudaGraphExec_t second = instance(graph);
    fetch("before", b, 4);
    for (int i = 0; i < 3; i++) {
        OK(cudaGraphLaunch(first, stream));
        OK(cudaGraphLaunch(second, stream));
        fetch("vector", b, 4), fetch("product", sum, 1);
    }
}
