// Graphs: captured, built by hand, and updated.
// cards: gfx942
#include "check.h"

__global__ void add(int *values, int amount) { values[threadIdx.x] += amount; }
__global__ void scale(int *values, int factor) { values[threadIdx.x] *= factor; }

static cudaStream_t stream, side;

static cudaGraph_t capture(int *values, int amount, bool longer) {
    cudaGraph_t graph;
    cudaEvent_t fork;
    cudaStreamCaptureStatus status;
    OK(cudaEventCreate(&fork));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    add<<<1, 4, 0, stream>>>(values, amount);
    OK(cudaEventRecord(fork, stream));
    OK(cudaStreamWaitEvent(side, fork));
    scale<<<1, 2, 0, side>>>(values, 2);
    if (longer) OK(cudaMemsetAsync(values, 0, 4, side));
    OK(cudaEventRecord(fork, side));
    OK(cudaStreamWaitEvent(stream, fork));
    SHOW((cudaStreamGetCaptureInfo(side, &status), status));
    OK(cudaStreamEndCapture(stream, &graph));
    SHOW((cudaStreamIsCapturing(stream, &status), status));
    return graph;
}

static void captured() {
    int *values = on_device<int>(4);
    size_t count;
    cudaGraphExec_t executable;
    cudaGraphExecUpdateResultInfo update;
    cudaGraph_t graph = capture(values, 1, false);
    fetch("before", values, 4);
    SHOW((cudaGraphGetNodes(graph, nullptr, &count), count));
    OK(cudaGraphInstantiate(&executable, graph));
    OK(cudaGraphDestroy(graph));
    for (int i = 0; i < 2; i++) OK(cudaGraphLaunch(executable, stream));
    fetch("twice", values, 4);
    SHOW(cudaGraphExecUpdate(executable, capture(values, 10, false), &update)), SHOW(update.result);
    SHOW(cudaGraphExecUpdate(executable, capture(values, 10, true), &update)), SHOW(update.result);
    OK(cudaGraphLaunch(executable, stream));
    fetch("updated", values, 4);
    OK(cudaGraphExecDestroy(executable));

    SHOW(cudaStreamEndCapture(stream, &graph));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    SHOW(cudaStreamSynchronize(stream));
    SHOW(cudaStreamEndCapture(stream, &graph));
}

static void built() {
    int *values = on_device<int>(4), *host, amount = 3;
    OK(cudaMallocHost(&host, 16));
    cudaGraph_t graph;
    cudaGraphNode_t fill, kernel, join, copy, report;
    OK(cudaGraphCreate(&graph, 0));
    cudaMemsetParams sevens = {values, 0, 7, 4, 4, 1};
    OK(cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &sevens));
    void *arguments[] = {&values, &amount};
    cudaKernelNodeParams launch = {(void *)scale, 1, 3, 0, arguments}, found;
    OK(cudaGraphAddKernelNode(&kernel, graph, &fill, 1, &launch));
    OK(cudaGraphAddEmptyNode(&join, graph, nullptr, 0));
    OK(cudaGraphAddDependencies(graph, &kernel, &join, nullptr, 1));
    OK(cudaGraphAddMemcpyNode1D(&copy, graph, &join, 1, host, values, 16, cudaMemcpyDeviceToHost));
    cudaHostNodeParams show = {[](void *seen) { print("host node", (int *)seen, 4); }, host};
    OK(cudaGraphAddHostNode(&report, graph, &copy, 1, &show));

    cudaGraphNodeType type;
    SHOW((cudaGraphNodeGetType(copy, &type), type));
    OK(cudaGraphKernelNodeGetParams(kernel, &found));
    SHOW(found.func == (void *)scale), SHOW(found.blockDim.x), SHOW(*(int *)found.kernelParams[1]);
    launch.func = (void *)add;
    OK(cudaGraphKernelNodeSetParams(kernel, &launch));
    cudaGraphExec_t executable;
    OK(cudaGraphInstantiate(&executable, graph));
    OK(cudaGraphLaunch(executable, stream));
    OK(cudaStreamSynchronize(stream));
    amount = 50;
    OK(cudaGraphExecKernelNodeSetParams(executable, kernel, &launch));
    OK(cudaGraphLaunch(executable, stream));
    OK(cudaStreamSynchronize(stream));
}

int main() {
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamCreate(&side));
    captured();
    built();
}
