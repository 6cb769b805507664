/* The calls that differ between CUDA 11, 12 and 13. It is built with each one's headers. */
#include <cuda_runtime_api.h>

#include "check.h"

int main(void) {
    struct {
        struct cudaDeviceProp card;
        int after;
    } room = {.after = 12345};
    int value, *managed;
    OK(cudaRuntimeGetVersion(&value));
    SHOW(value / 1000 == CUDART_VERSION / 1000);
    OK(cudaGetDeviceProperties(&room.card, 0));
    SHOW(room.after), SHOW(room.card.warpSize), SHOW(room.card.cooperativeLaunch);
    SHOW((cudaDeviceGetAttribute(&value, cudaDevAttrMultiProcessorCount, 0),
          value == room.card.multiProcessorCount));
    SHOW((cudaDeviceGetAttribute(&value, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0),
          value == (int)room.card.sharedMemPerBlockOptin));

    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    OK(cudaStreamCreate(&stream));
    OK(cudaMallocManaged((void **)&managed, 4, cudaMemAttachGlobal));
#if CUDART_VERSION >= 13000
    OK(cudaMemPrefetchAsync(managed, 4, (struct cudaMemLocation){cudaMemLocationTypeHost, 0}, 0,
                            stream));
#else
    OK(cudaMemPrefetchAsync(managed, 4, cudaCpuDeviceId, stream));
#endif
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaMemsetAsync(managed, 1, 4, stream));
    OK(cudaStreamEndCapture(stream, &graph));
#if CUDART_VERSION >= 12000
    cudaGraphExecUpdateResultInfo update;
    OK(cudaGraphInstantiate(&executable, graph, 0));
    OK(cudaGraphExecUpdate(executable, graph, &update) || update.result);
#else
    cudaGraphNode_t culprit;
    enum cudaGraphExecUpdateResult update;
    OK(cudaGraphInstantiate(&executable, graph, &culprit, NULL, 0));
    OK(cudaGraphExecUpdate(executable, graph, &culprit, &update) || update);
#endif
    OK(cudaGraphLaunch(executable, stream));
    OK(cudaStreamSynchronize(stream));
    SHOW(*managed);

    SHOW(cudaLaunchKernel((void *)main, (dim3){1, 1, 1}, (dim3){1, 1, 1}, NULL, 0, NULL));
}
