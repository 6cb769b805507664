// Captures that fail, and what works during and after one.
#include <thread>

#include "check.h"

__global__ void add(int *value, int amount) { *value += amount; }
// Its first launch is in a capture, where loading it must disturb nothing.
__global__ void report(int *value) {
    if (*value < 0) printf("negative\n");
}

static cudaStream_t stream, side;
static cudaEvent_t event;
static cudaGraph_t graph;
static int *value;

static int status(cudaStream_t of) {
    cudaStreamCaptureStatus found;
    OK(cudaStreamIsCapturing(of, &found));
    return found;
}

static int launch(cudaStream_t in, int amount) {
    cudaGetLastError();
    add<<<1, 1, 0, in>>>(value, amount);
    return cudaGetLastError();
}

static void begin(const char *title, cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal) {
    printf("-- %s\n", title);
    OK(cudaStreamBeginCapture(stream, mode));
    OK(launch(stream, 1000));
}

static void branch() {
    OK(cudaEventRecord(event, stream));
    OK(cudaStreamWaitEvent(side, event));
    OK(launch(side, 1000));
}

// Both streams and the event serve again, in a capture too.
static void end() {
    SHOW(cudaStreamEndCapture(stream, &graph)), SHOW(graph != nullptr);
    SHOW(status(stream) + status(side));
    OK(launch(stream, 1));
    OK(cudaEventRecord(event, stream));
    OK(cudaStreamWaitEvent(side, event));
    OK(launch(side, 1));
    OK(cudaStreamSynchronize(side));
    size_t nodes;
    cudaGraphExec_t executable;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(launch(stream, 10));
    OK(cudaStreamEndCapture(stream, &graph));
    SHOW((cudaGraphGetNodes(graph, nullptr, &nodes), nodes));
    OK(cudaGraphInstantiate(&executable, graph));
    OK(cudaGraphLaunch(executable, stream));
    fetch("value", value, 1);
}

static void failures() {
    void *more;
    int copy;
    begin("waiting for the stream");
    SHOW(cudaStreamSynchronize(stream)), SHOW(status(stream)), SHOW(launch(stream, 1000));
    end();
    begin("allocating, with a stream forked");
    branch();
    SHOW(cudaMalloc(&more, 4));
    end();
    begin("a fork that is not joined");
    branch();
    end();
    begin("waiting for the device", cudaStreamCaptureModeRelaxed);
    SHOW(cudaDeviceSynchronize());
    end();
    begin("the legacy stream", cudaStreamCaptureModeThreadLocal);
    SHOW(cudaMemcpy(&copy, value, sizeof copy, cudaMemcpyDeviceToHost));
    end();
    begin("a kernel's first launch");
    report<<<1, 1, 0, stream>>>(value);
    end();
}

// A capture in a stream that does not block leaves the legacy stream to other threads.
static void beside() {
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    begin("another thread's copies", cudaStreamCaptureModeThreadLocal);
    std::thread([] {
        int copy = 0;
        SHOW(cudaMemset(value, 0, sizeof copy));
        SHOW(cudaMemcpy(value, &copy, sizeof copy, cudaMemcpyHostToDevice));
        SHOW(cudaMemcpy2D(&copy, 4, value, 4, 4, 1, cudaMemcpyDeviceToHost));
    }).join();
    end();
}

static void flags() {
    cudaGraphExec_t executable;
    const int free = cudaGraphInstantiateFlagAutoFreeOnLaunch;
    const int priority = cudaGraphInstantiateFlagUseNodePriority;
    SHOW(cudaGraphInstantiateWithFlags(&executable, graph, 1 << 20));
    SHOW(cudaGraphInstantiateWithFlags(&executable, graph, cudaGraphInstantiateFlagUpload));
    SHOW(cudaGraphInstantiateWithFlags(&executable, graph, priority));
    SHOW(cudaGraphInstantiateWithFlags(&executable, graph, free | priority));
    OK(cudaGraphLaunch(executable, stream));
    fetch("value", value, 1);
}

int main() {
    value = on_device<int>(1);
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamCreate(&side));
    OK(cudaEventCreate(&event));
    failures();
    beside();
    flags();
}
