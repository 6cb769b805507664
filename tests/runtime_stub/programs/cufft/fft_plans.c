// build: -lcufft -lcudart -lm
// cards: gfx1100 gfx942
// needs: rocm
/* A plan's life: sizes, work areas, streams, captures, threads and errors. */
#include <pthread.h>

#include "fourier.h"

static cufftHandle plan;
static size_t size;
static const struct transform SMALL = {2, 1, 1, 8, 4, .direction = -1};

static void versions(void) {
    int version, major, minor, patch;
    OK(cufftGetVersion(&version));
    OK(cufftGetProperty(MAJOR_VERSION, &major));
    OK(cufftGetProperty(MINOR_VERSION, &minor));
    OK(cufftGetProperty(PATCH_LEVEL, &patch));
    SHOW(major);
    SHOW(version == major * 1000 + minor * 100 + patch);
    SHOW(cufftGetProperty(7, &major));
}

#define SIZED(function, ...)                                             \
    (size = 1ul << 60, printf(#function " = %d", function(__VA_ARGS__)), \
     printf(", with %s size\n", size < 1 << 24 ? "a" : "NO"))

static void sizes(void) {
    SIZED(cufftEstimate1d, 8, CUFFT_C2C, 2, &size);
    SIZED(cufftEstimate2d, 4, 8, CUFFT_Z2Z, &size);
    SIZED(cufftEstimate3d, 2, 4, 8, CUFFT_D2Z, &size);
    SIZED(cufftEstimateMany, 1, (int[]){8}, NULL, 1, 8, NULL, 1, 8, CUFFT_C2C, 2, &size);
    OK(cufftCreate(&plan));
    SIZED(cufftGetSize1d, plan, 8, CUFFT_C2C, 2, &size);
    SIZED(cufftGetSize2d, plan, 4, 8, CUFFT_Z2Z, &size);
    SIZED(cufftGetSize3d, plan, 2, 4, 8, CUFFT_D2Z, &size);
    SIZED(cufftGetSizeMany, plan, 1, (int[]){8}, NULL, 1, 8, NULL, 1, 8, CUFFT_C2C, 2, &size);
    long long n[] = {8};
    SIZED(cufftGetSizeMany64, plan, 1, n, NULL, 1, 8, NULL, 1, 8, CUFFT_C2C, 2, &size);
    SIZED(cufftXtGetSizeMany, plan, 1, n, NULL, 1, 8, CUDA_C_32F, NULL, 1, 8, CUDA_C_32F, 2, &size,
          CUDA_C_32F);
    OK(cufftDestroy(plan));
}

/* Both libraries need a work area for a large prime. */
static void work_areas(void) {
    size_t again;
    void *area;
    OK(cufftCreate(&plan));
    OK(cufftSetAutoAllocation(plan, 0));
    OK(cufftMakePlan1d(plan, 67, CUFFT_R2C, 2, &size));
    OK(cufftGetSize(plan, &again));
    SHOW(size == again);
    OK(cudaMalloc(&area, size + 1));
    OK(cufftSetWorkArea(plan, area));
    struct transform prime = dense((struct transform){2, 1, 1, 67, 4, .from_real = 1});
    check("the program's work area", plan, prime, cufftXtExec);
    OK(cufftDestroy(plan));
    OK(cudaFree(area));

    OK(cufftPlan1d(&plan, 8, CUFFT_C2C, 2));
    SHOW(cufftXtSetWorkAreaPolicy(plan, CUFFT_WORKAREA_MINIMAL, &size));
    check("a minimal work area", plan, dense(SMALL), c2c);
    OK(cufftDestroy(plan));
}

static cudaStream_t stream;

static cufftResult captured(cufftHandle plan, void *in, void *out, int direction) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    cufftResult result = cufftXtExec(plan, in, out, direction);
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaMemsetAsync(out, 0, ROOM, stream));
    OK(cudaGraphInstantiate(&executable, graph, 0));
    OK(cudaGraphLaunch(executable, stream));
    OK(cudaStreamSynchronize(stream));
    OK(cudaGraphExecDestroy(executable));
    OK(cudaGraphDestroy(graph));
    return result;
}

static void streams(void) {
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    OK(cufftCreate(&plan));
    OK(cufftSetStream(plan, stream));
    OK(cufftMakePlan1d(plan, 8, CUFFT_C2C, 2, &size));
    check("captured", plan, dense(SMALL), captured);
    OK(cufftSetStream(plan, cudaStreamLegacy));
    check("the legacy stream", plan, dense(SMALL), c2c);
    OK(cufftSetStream(plan, cudaStreamPerThread));
    check("the thread's stream", plan, dense(SMALL), c2c);
    OK(cufftDestroy(plan));
    for (int to_real = 0; to_real < 2; to_real++) {
        OK(cufftPlan1d(&plan, 16, to_real ? CUFFT_C2R : CUFFT_R2C, 2));
        OK(cufftSetStream(plan, stream));
        struct transform real = {2, 1, 1, 16, 4, .from_real = !to_real, .to_real = to_real};
        check("a real transform, captured", plan, dense(real), captured);
        OK(cufftDestroy(plan));
    }
}

static void *in_thread(void *right) {
    cufftHandle own;
    OK(cufftPlan1d(&own, 8, CUFFT_C2C, 2));
    *(bool *)right = computes(own, dense(SMALL), c2c);
    OK(cufftDestroy(own));
    return NULL;
}

static void threads(void) {
    pthread_t each[3];
    bool right[3];
    for (int i = 0; i < 3; i++) pthread_create(&each[i], NULL, in_thread, &right[i]);
    for (int i = 0; i < 3; i++) pthread_join(each[i], NULL), SHOW(right[i]);
}

static void properties(void) {
    long long value = -1;
    OK(cufftCreate(&plan));
    for (int property = 1; property <= 2; property++) {
        SHOW(cufftSetPlanPropertyInt64(plan, property, 1));
        SHOW(cufftGetPlanPropertyInt64(plan, property, &value));
        SHOW(value);
        SHOW(cufftResetPlanProperty(plan, property));
        SHOW(cufftGetPlanPropertyInt64(plan, property, &value));
        SHOW(value);
    }
    SHOW(cufftSetPlanPropertyInt64(plan, 9, 1));
    SHOW(cufftGetPlanPropertyInt64(plan, 1, NULL));
    OK(cufftDestroy(plan));
}

static void errors(void) {
    cufftComplex *data;
    OK(cudaMalloc((void **)&data, ROOM));
    SHOW(cufftPlan1d(&plan, 0, CUFFT_C2C, 1));
    SHOW(cufftPlan1d(&plan, -4, CUFFT_C2C, 1));
    SHOW(cufftPlan1d(&plan, 8, CUFFT_C2C, 0));
    SHOW(cufftPlan1d(&plan, 8, 3, 1));
    SHOW(cufftPlanMany(&plan, 4, (int[]){2, 2, 2, 2}, NULL, 1, 1, NULL, 1, 1, CUFFT_C2C, 1));
    SHOW(cufftPlanMany(&plan, 0, (int[]){2}, NULL, 1, 1, NULL, 1, 1, CUFFT_C2C, 1));
    SHOW(cufftPlanMany(&plan, 1, (int[]){8}, (int[]){8}, 1, 8, NULL, 1, 8, CUFFT_C2C, 1));
    SHOW(cufftPlanMany(&plan, 1, (int[]){8}, (int[]){8}, 0, 8, (int[]){8}, 1, 8, CUFFT_C2C, 1));
    SHOW(cufftDestroy(12345));
    SHOW(cufftSetStream(12345, NULL));
    SHOW(cufftExecC2C(12345, data, data, -1));
    OK(cufftCreate(&plan));
    SHOW(cufftExecC2C(plan, data, data, -1));
    SHOW(cufftGetSize(plan, &size));
    OK(cufftMakePlan1d(plan, 8, CUFFT_C2C, 1, &size));
    SHOW(cufftExecC2C(plan, data, data, 0));
    SHOW(cufftExecC2C(plan, (void *)((char *)data + 4), data + 64, -1));
    SHOW(cufftMakePlan1d(plan, 8, CUFFT_C2C, 1, &size));
    OK(cufftDestroy(plan));
    SHOW(cufftDestroy(plan));
    OK(cufftCreate(&plan));
    SHOW(cufftXtMakePlanMany(plan, 1, (long long[]){8}, NULL, 1, 1, CUDA_C_32F, NULL, 1, 1,
                             CUDA_C_64F, 1, &size, CUDA_C_32F));
}

int main(void) {
    setbuf(stdout, NULL);
    versions();
    sizes();
    work_areas();
    streams();
    threads();
    properties();
    errors();
}
