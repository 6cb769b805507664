// The settings of cuBLAS and cuBLASLt, their versions, and what they refuse. No kernel runs.
// build: -lcublas -lcublasLt -lcudart -ldl -Wno-sign-compare
#include <cublasLt.h>
#include <cublasXt.h>
#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <dlfcn.h>
#include <string.h>

#include "check.h"

#define LEGACY(name) ((int (*)(void *, ...))dlsym(NULL, #name))

static void versions(cublasHandle_t blas) {
    int version, parts[3], lt[3], legacy;
    OK(cublasGetVersion(blas, &version));
    OK(LEGACY(cublasGetVersion)(&legacy));
    for (int i = 0; i < 3; i++)
        OK(cublasGetProperty(i, &parts[i]) ?: cublasLtGetProperty(i, &lt[i]));
    SHOW(parts[0]);
    SHOW(version == parts[0] * 10000 + parts[1] * 100 + parts[2] && version == legacy);
    SHOW(!memcmp(parts, lt, sizeof lt) && (int)cublasLtGetVersion() == version);
    SHOW(cublasGetCudartVersion() / 1000 + cublasLtGetCudartVersion() / 1000);
    SHOW(cublasGetVersion(NULL, &version));
    SHOW(cublasGetProperty(3, &version));
    SHOW(!strcmp(cublasLtGetStatusString(7), cublasGetStatusString(7)));
    puts(cublasLtGetStatusName(7));
}

/* The first value, the one that was set, and the status for a wrong one. */
#define MODE(Name, good, bad)                                                      \
    do {                                                                           \
        int before, after;                                                         \
        OK(cublasGet##Name(blas, (void *)&before) ?: cublasSet##Name(blas, good)); \
        OK(cublasGet##Name(blas, (void *)&after));                                 \
        printf(#Name ": %d %d %d\n", before, after, cublasSet##Name(blas, bad));   \
    } while (0)

static void modes(cublasHandle_t blas) {
    MODE(PointerMode, 1, 2);
    MODE(AtomicsMode, 1, 2);
    MODE(MathMode, CUBLAS_TF32_TENSOR_OP_MATH | CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION,
         77);
    MODE(SmCountTarget, 2, -1);
    MODE(EmulationStrategy, 2, 9);
    OK(cublasSetPointerMode(blas, 0) ?: cublasSetMathMode(blas, 0));
}

static void refusals(cublasHandle_t blas, float *x) {
    const float one = 1;
    int info = 0;
    SHOW(cublasSetWorkspace(blas, x, 1024));
    SHOW(cublasSetWorkspace(blas, x + 1, 512));
    SHOW(cublasSgemm(blas, 0, 0, 0, 2, 2, &one, NULL, 1, NULL, 2, &one, NULL, 1));
    SHOW(cublasSgemm(blas, 0, 0, -1, 2, 2, &one, x, 2, x, 2, &one, x, 2));
    SHOW(cublasSgemm_64(blas, 0, 1, 2, 3, 2, &one, x, 2, x, 2, &one, x, 2));
    SHOW(cublasSgemmEx(blas, 1, 0, 4, 4, 8, &one, x, CUDA_R_8I, 4, x, CUDA_R_8I, 8, &one, x,
                       CUDA_R_32F, 4));
    SHOW(cublasStrttp(blas, 0, 3, x, 2, x));
    SHOW(cublasStpttr(blas, 7, 2, x, x, 2));
    SHOW(cublasSgetrsBatched(blas, 0, -1, 1, (void *)x, 1, NULL, (void *)x, 1, &info, 1));
    SHOW(cublasSaxpy(NULL, 1, &one, x, 1, x, 1));
    long given[] = {1, 2, 3, 4, 5, 6}, got[6] = {0};
    OK(cublasSetMatrix_64(2, 2, 8, given, 3, x, 2) ?: cublasGetVector_64(2, 8, x, 2, got, 1));
    OK(cublasSetVector_64(1, 8, given + 5, 1, x, 1)
           ?: cublasGetMatrix_64(1, 2, 8, x, 1, got + 2, 1));
    OK(cublasSetVectorAsync_64(1, 8, given + 2, 1, x, 1, 0)
           ?: cublasGetMatrixAsync_64(1, 1, 8, x, 1, got + 4, 1, 0));
    OK(cublasSetMatrixAsync_64(1, 1, 8, given + 4, 1, x, 1, 0)
           ?: cublasGetVectorAsync_64(1, 8, x, 1, got + 5, 1, 0));
    OK(cudaDeviceSynchronize());
    for (int i = 0; i < 6; i++) SHOW(got[i]);
    SHOW(cublasSmatinvBatched(blas, 33, (void *)x, 33, (void *)x, 33, (int *)x, 1));
}

static void legacy_and_xt(void) {
    void *memory;
    SHOW(LEGACY(cublasInit)(NULL));
    SHOW(LEGACY(cublasAlloc)((void *)4, 4, &memory) ?: LEGACY(cublasFree)(memory));
    SHOW(LEGACY(cublasSetKernelStream)(NULL));
    LEGACY(cublasSgemm)((void *)'x', 'n', 1, 1, 1, NULL, 1, NULL, 1, NULL, 1, 0., 0.);
    SHOW(LEGACY(cublasGetError)(NULL));
    SHOW(LEGACY(cublasGetError)(NULL));
    SHOW(LEGACY(cublasShutdown)(NULL));
    cublasXtHandle_t xt;
    cublasXtPinnedMemMode_t pinning;
    int number;
    OK(cublasXtCreate(&xt));
    SHOW(cublasXtDeviceSelect(xt, 1, (int[]){0}));
    SHOW(cublasXtGetBlockDim(xt, &number) ? -1 : number);
    SHOW(cublasXtSetBlockDim(xt, 64) ?: cublasXtGetBlockDim(xt, &number) ? -1 : number);
    SHOW(cublasXtSetPinningMemMode(xt, 1) ?: cublasXtGetPinningMemMode(xt, &pinning) ?: pinning);
    SHOW(cublasXtMaxBoards(&number) ? -1 : number > 0);
    OK(cublasXtDestroy(xt));
}

/* Each attribute's size and first value. */
#define ATTRIBUTES(Kind, what, ...)                                                              \
    for (int list[] = {__VA_ARGS__}, *at = list; at < list + sizeof list / sizeof *list; at++) { \
        size_t size = 0, written;                                                                \
        long value = 0;                                                                          \
        OK(cublasLt##Kind##GetAttribute(what, *at, NULL, 0, &size));                             \
        OK(cublasLt##Kind##GetAttribute(what, *at, &value, size, &written));                     \
        printf(#Kind " %d: %zu bytes, %lx\n", *at, written, value);                              \
    }

static void descriptors(float *x) {
    cublasLtHandle_t lt;
    cublasLtMatmulDesc_t product;
    cublasLtMatrixLayout_t a, wrong, halves;
    cublasLtMatmulPreferenceOpaque_t preference;
    cublasLtMatrixTransformDescOpaque_t transform;
    OK(cublasLtCreate(&lt));
    OK(cublasLtMatmulDescCreate(&product, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    OK(cublasLtMatrixLayoutCreate(&a, CUDA_R_32F, 8, 8, 16)
           ?: cublasLtMatrixLayoutCreate(&wrong, CUDA_R_32F, 4, 8, 16));
    OK(cublasLtMatrixLayoutCreate(&halves, CUDA_R_16F, 8, 8, 16));
    OK(cublasLtMatmulPreferenceInit(&preference)
           ?: cublasLtMatrixTransformDescInit(&transform, CUDA_R_64F));
    ATTRIBUTES(MatmulDesc, product, 0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 11, 12, 13, 14, 15, 17, 18, 19,
               20, 21, 22, 23, 24, 25, 26, 31, 32, 33, 34, 35, 36, 37)
    ATTRIBUTES(MatrixLayout, wrong, 0, 1, 2, 3, 4, 5, 6, 7, 8)
    ATTRIBUTES(MatmulPreference, &preference, 0, 1, 3, 5, 6, 7, 8, 9, 12)
    ATTRIBUTES(MatrixTransformDesc, &transform, 0, 1, 2, 3)
    long value = 1;
    SHOW(cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_TRANSA, &value, 8));
    SHOW(cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_TRANSA, NULL, 4));
    SHOW(cublasLtMatmulDescSetAttribute(product, 999, &value, 4));
    SHOW(cublasLtMatmulDescGetAttribute(product, CUBLASLT_MATMUL_DESC_TRANSA, &value, 4, NULL));
    SHOW(cublasLtMatmulDescGetAttribute(product, CUBLASLT_MATMUL_DESC_TRANSA, &value, 2, NULL));
    SHOW(cublasLtMatmulDescGetAttribute(product, CUBLASLT_MATMUL_DESC_TRANSA, &value, 8, NULL));
    SHOW(cublasLtMatmulDescGetAttribute(product, CUBLASLT_MATMUL_DESC_TRANSA, NULL, 0, NULL));
    SHOW(cublasLtMatmulDescInit_internal(product, 8, CUBLAS_COMPUTE_32F, CUDA_R_32F));

    cublasLtMatmulHeuristicResult_t found;
    const float one = 1;
    int count, id;
#define SEARCH(a, b, c, most) \
    cublasLtMatmulAlgoGetHeuristic(lt, product, a, b, c, c, &preference, most, &found, &count)
    SHOW(SEARCH(wrong, a, a, 1));
    SHOW(SEARCH(a, halves, a, 1));
    SHOW(SEARCH(a, a, a, 0));
    SHOW(SEARCH(a, a, a, 1) ? -1 : count);
    SHOW(cublasLtMatmul(lt, product, &one, x, wrong, x, a, &one, x, a, x, a, NULL, NULL, 0, 0));
    SHOW(cublasLtMatmul(lt, product, &one, x, a, x, halves, &one, x, a, x, a, NULL, NULL, 0, 0));
#define FLOATS lt, CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F
    SHOW(cublasLtMatmulAlgoGetIds(FLOATS, 1, &id, &count) ? -1 : count);
    SHOW(cublasLtMatmulAlgoInit(FLOATS, id, &found.algo));
    SHOW(cublasLtMatmulAlgoConfigGetAttribute(&found.algo, CUBLASLT_ALGO_CONFIG_ID, &count, 4, NULL)
             ? -1
             : count == id);
    SHOW(cublasLtMatmulAlgoConfigSetAttribute(&found.algo, CUBLASLT_ALGO_CONFIG_SPLITK_NUM,
                                              &(int){1}, 4));
    SHOW(cublasLtMatmulAlgoCapGetAttribute(&found.algo, CUBLASLT_ALGO_CAP_STRIDED_BATCH_SUPPORT,
                                           &count, 4, NULL)
             ? -1
             : count);
    size_t capacity;
    SHOW(cublasLtHeuristicsCacheGetCapacity(&capacity) ?: capacity);
    SHOW(cublasLtHeuristicsCacheSetCapacity(64) ?: cublasLtHeuristicsCacheGetCapacity(&capacity) ?: capacity);
    OK(cublasLtMatrixLayoutDestroy(a) ?: cublasLtMatrixLayoutDestroy(wrong) ?: cublasLtMatrixLayoutDestroy(halves));
    OK(cublasLtMatmulDescDestroy(product) ?: cublasLtDestroy(lt));
}

int main(void) {
    cublasHandle_t blas;
    float *x;
    setbuf(stdout, NULL);
    OK(cudaMalloc((void **)&x, 4096));
    OK(cublasCreate(&blas));
    versions(blas), modes(blas), descriptors(x), legacy_and_xt(), refusals(blas, x);
    OK(cublasDestroy(blas));
}
