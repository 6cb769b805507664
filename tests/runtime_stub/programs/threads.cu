// Many host threads that all begin at once, each on its own default stream.
#include <pthread.h>

#include "check.h"

enum { THREADS = 8, ROUNDS = 20 };
__device__ int launches;
template <int STEP> __global__ void step(int *value) { *value += STEP, atomicAdd(&launches, 1); }

static pthread_barrier_t start;
static int results[THREADS], errors[THREADS];

static void *work(void *argument) {
    long me = (long)argument;
    pthread_barrier_wait(&start);
    int *value = on_device<int>(1);
    for (int i = 0; i < ROUNDS; i++) {
        (me % 2 ? step<1> : step<100>)<<<1, 1>>>(value);
        OK(cudaFree(on_device<int>(1)));
    }
    OK(cudaMemcpyAsync(&results[me], value, sizeof(int), cudaMemcpyDeviceToHost));
    OK(cudaStreamSynchronize(nullptr));
    if (me == 3) cudaSetDevice(-1);
    pthread_barrier_wait(&start);
    errors[me] = cudaGetLastError();

    // Only a thread's own stream can be captured, never the legacy one.
    cudaGraph_t graph;
    size_t nodes = 0;
    pthread_barrier_wait(&start);
    OK(cudaStreamBeginCapture(nullptr, cudaStreamCaptureModeThreadLocal));
    step<1><<<1, 1>>>(value);
    OK(cudaStreamEndCapture(nullptr, &graph));
    OK(cudaGraphGetNodes(graph, nullptr, &nodes) || nodes != 1);
    return nullptr;
}

int main() {
    pthread_t threads[THREADS];
    pthread_barrier_init(&start, nullptr, THREADS);
    for (long i = 0; i < THREADS; i++) pthread_create(&threads[i], nullptr, work, (void *)i);
    for (pthread_t thread : threads) pthread_join(thread, nullptr);
    print("results", results, THREADS);
    print("errors", errors, THREADS);
    int total;
    SHOW((cudaMemcpyFromSymbol(&total, launches, sizeof total), total));
}
