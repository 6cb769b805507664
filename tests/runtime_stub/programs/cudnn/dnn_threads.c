/* Handles in several threads and on several devices, whose work is captured and replayed. */
// build: -lcudnn -lcudart -lm
// cards: gfx1100,gfx942
// needs: rocm
#include <pthread.h>

#include "dnn.h"

enum { THREADS = 4, COUNT = 2 * 4 * 3 * 3 };
static pthread_barrier_t together;

/* Doubles each channel's neighbour, and then takes the softmax of doubles over the channels. */
static void *work(void *given) {
    int index = (int)(size_t)given, devices, errors = 0;
    cudnnHandle_t own;
    cudaStream_t queue;
    cudnnTensorDescriptor_t single, wide;
    cudnnFilterDescriptor_t filter;
    cudnnConvolutionDescriptor_t conv;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    float x[COUNT], w[16] = {[1] = 2, [6] = 2, [11] = 2, [12] = 2};
    double y[COUNT], twice[COUNT];
    EACH(i, COUNT) twice[i] = x[i] = (i * (index + 3) % 11) / 8.f;
    OK(cudaGetDeviceCount(&devices) ?: cudaSetDevice(index % devices));
    OK(cudnnCreate(&own));
    OK(cudaStreamCreateWithFlags(&queue, cudaStreamNonBlocking));
    OK(cudnnSetStream(own, queue));
    OK(cudnnCreateTensorDescriptor(&single)
           ?: cudnnSetTensor4dDescriptor(single, 0, F32, 2, 4, 3, 3));
    OK(cudnnCreateTensorDescriptor(&wide) ?: cudnnSetTensor4dDescriptor(wide, 0, F64, 2, 4, 3, 3));
    OK(cudnnCreateFilterDescriptor(&filter)
           ?: cudnnSetFilter4dDescriptor(filter, F32, 0, 4, 4, 1, 1));
    OK(cudnnCreateConvolutionDescriptor(&conv)
           ?: cudnnSetConvolution2dDescriptor(conv, 0, 0, 1, 1, 1, 1, 1, F32));
    void *in = copied(x, sizeof x), *weights = copied(w, sizeof w), *out = room(sizeof x);
    void *scores = copied(twice, sizeof twice), *chances = room(sizeof y);
    pthread_barrier_wait(&together);
    OK(cudaStreamBeginCapture(queue, cudaStreamCaptureModeThreadLocal));
    OK(cudnnConvolutionForward(own, factor(F32, 1), single, in, filter, weights, conv, 0, NULL, 0,
                               factor(F32, 0), single, out));
    OK(cudnnAddTensor(own, factor(F32, 1), single, out, factor(F32, 0), single, in));
    OK(cudnnSoftmaxForward(own, 1, 1, factor(F64, 1), wide, scores, factor(F64, 0), wide, chances));
    OK(cudaStreamEndCapture(queue, &graph));
    pthread_barrier_wait(&together);
    OK(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    EACH(i, 2) OK(cudaGraphLaunch(executable, queue));
    OK(cudaStreamSynchronize(queue));
    OK(cudaMemcpy(x, in, sizeof x, cudaMemcpyDeviceToHost));
    OK(cudaMemcpy(y, chances, sizeof y, cudaMemcpyDeviceToHost));
    EACH(i, COUNT) {
        double total = 0;
        EACH(c, 4) total += exp(twice[i / 36 * 36 + c * 9 + i % 9]);
        errors += x[i] != 4 * twice[i / 36 * 36 + (i + 18) % 36];
        errors += !(fabs(y[i] - exp(twice[i]) / total) < 1e-14);
    }
    OK(cudnnDestroy(own));
    return (void *)(size_t)errors;
}

int main(void) {
    pthread_t threads[THREADS];
    pthread_barrier_init(&together, NULL, THREADS);
    EACH(i, THREADS) pthread_create(&threads[i], NULL, work, (void *)(size_t)i);
    EACH(i, THREADS) {
        void *errors;
        pthread_join(threads[i], &errors);
        SHOW((size_t)errors);
    }
}
