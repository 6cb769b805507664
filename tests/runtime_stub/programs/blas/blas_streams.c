// cuBLAS and cuBLASLt in many streams, in captures, from several threads and on every device.
// build: -lcublas -lcublasLt -lcudart -lm -Wno-missing-field-initializers -Wno-sign-compare
// cards: gfx1100,gfx1100 gfx942
// needs: rocm
#include <pthread.h>

#include "matrices.h"

enum { M = 16, N = 8, K = 24, STREAMS = 11 };
static cublasHandle_t blas;

typedef struct {
    Matrix *a, *x, *c, *d, *bias, *sum, *one;
} Work;

/* c = a x + c, then sum = |c|, and d = alpha a x + bias. */
static Work prepare(int times) {
    Work w = {make((Matrix){H, .rows = M, .columns = K}),
              make((Matrix){H, .rows = K, .columns = N}),
              make((Matrix){S, .rows = M, .columns = N, .ld = M}),
              make((Matrix){H, .rows = M, .columns = N}),
              make((Matrix){H, .rows = M}),
              make((Matrix){S, .rows = 1}),
              make((Matrix){S, .rows = 1})};
    *w.one->want = 1, *w.sum->want = 0, upload(w.one)->want[4] = 0;
    multiply(w.c, times, w.a, 0, w.x, 0, 1);
    EACH (w.c) *w.sum->want += cabs(*place(w.c, 0, i, j)), *place(w.d, 0, i, j) = w.bias->want[i];
    multiply(w.d, 1, w.a, 0, w.x, 0, 1);
    return w;
}

/* A cuBLAS handle serves as cuBLASLt's. */
static void submit(Work w, cudaStream_t stream, int on_device) {
    const float one = 1, zero = 0, *device_one = w.one->data;
    OK(cublasSgemmEx(blas, 0, 0, M, N, K, device_one, w.a->data, CUDA_R_16F, w.a->ld, w.x->data,
                     CUDA_R_16F, w.x->ld, device_one, w.c->data, CUDA_R_32F, M));
    OK(cublasSasum(blas, M * N, w.c->data, 1, w.sum->data));
    cublasLtMatmulDescOpaque_t product;
    cublasLtMatrixLayoutOpaque_t a, x, d;
    OK(cublasLtMatmulDescInit(&product, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    OK(cublasLtMatmulDescSetAttribute(&product, CUBLASLT_MATMUL_DESC_EPILOGUE,
                                      &(int){CUBLASLT_EPILOGUE_BIAS}, 4));
    OK(cublasLtMatmulDescSetAttribute(&product, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &w.bias->data,
                                      8));
    OK(cublasLtMatmulDescSetAttribute(&product, CUBLASLT_MATMUL_DESC_POINTER_MODE, &on_device, 4));
    OK(cublasLtMatrixLayoutInit(&a, CUDA_R_16F, M, K, w.a->ld));
    OK(cublasLtMatrixLayoutInit(&x, CUDA_R_16F, K, N, w.x->ld));
    OK(cublasLtMatrixLayoutInit(&d, CUDA_R_16F, M, N, w.d->ld));
    OK(cudaMemsetAsync((float *)w.one->data + 4, 0, 4, stream));
    OK(cublasLtMatmul((cublasLtHandle_t)blas, &product, on_device ? device_one : &one, w.a->data,
                      &a, w.x->data, &x, on_device ? device_one + 4 : &zero, w.d->data, &d,
                      w.d->data, &d, NULL, NULL, 0, stream));
}

static bool in_streams(void) {
    cudaStream_t streams[STREAMS];
    Work work[STREAMS];
    bool right = true;
    for (int i = 0; i < STREAMS; i++)
        OK(cudaStreamCreateWithFlags(&streams[i], cudaStreamNonBlocking));
    for (int first = 0; first < STREAMS; first += 6) {
        for (int i = first; i < first + 6 && i < STREAMS; i++) work[i] = prepare(1);
        for (int i = first; i < first + 6 && i < STREAMS; i++) {
            OK(cublasSetStream(blas, streams[i]));
            submit(work[i], streams[i], i % 2);
        }
        OK(cudaDeviceSynchronize());
        right &= are_right(0);
    }
    for (int i = 0; i < STREAMS; i++) OK(cudaStreamDestroy(streams[i]));
    return right;
}

/* The stream is new to the handle, and the graph runs twice. */
static bool captured(int on_device) {
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    Work w = prepare(2);
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cublasSetStream(blas, stream));
    submit(w, stream, on_device);
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&ready, graph, 0));
    OK(cudaGraphLaunch(ready, stream) ?: cudaGraphLaunch(ready, stream) ?: cudaStreamSynchronize(stream));
    OK(cudaGraphExecDestroy(ready) ?: cudaGraphDestroy(graph));
    return are_right(0);
}

static void *in_thread(void *device) {
    OK(cudaSetDevice((long)device));
    Work w = prepare(3);
    for (int i = 0; i < 3; i++) submit(w, cudaStreamPerThread, 0);
    OK(cudaStreamSynchronize(cudaStreamPerThread));
    return (void *)are_right(0);
}

static bool sharing_a_handle(long device) {
    pthread_t threads[3];
    bool right = true;
    OK(cublasSetStream(blas, cudaStreamPerThread));
    for (int i = 0; i < 3; i++) pthread_create(&threads[i], NULL, in_thread, (void *)device);
    for (int i = 0; i < 3; i++) {
        void *result;
        pthread_join(threads[i], &result);
        right &= result != NULL;
    }
    return right;
}

int main(void) {
    int devices;
    bool right[4] = {true, true, true, true};
    OK(cudaGetDeviceCount(&devices));
    for (int device = 0; device < devices; device++) {
        OK(cudaSetDevice(device));
        OK(cublasCreate(&blas));
        OK(cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE));
        right[0] &= in_streams(), right[1] &= captured(0), right[2] &= captured(1);
        right[3] &= sharing_a_handle(device);
        OK(cublasDestroy(blas));
    }
    printf("streams %d, captures %d %d, threads %d\n", right[0], right[1], right[2], right[3]);
}
