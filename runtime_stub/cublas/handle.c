/* cuBLAS's statuses, and its handles with their modes. */
#include <stdlib.h>

#include "cublas/cublas.h"

typedef cublasHandle_t Blas;

const char *cublasGetStatusName(cublasStatus_t status) {
#define NAME(name) \
    if (status == name) return #name;
    EACH_STATUS(NAME)
    return "CUBLAS_STATUS_INTERNAL_ERROR";
}

const char *cublasGetStatusString(cublasStatus_t status) {
    switch (status) {
    case CUBLAS_STATUS_SUCCESS: return "success";
    case CUBLAS_STATUS_NOT_INITIALIZED: return "the library or the handle is not set up";
    case CUBLAS_STATUS_ALLOC_FAILED: return "out of memory";
    case CUBLAS_STATUS_INVALID_VALUE: return "invalid argument";
    case CUBLAS_STATUS_ARCH_MISMATCH: return "the device lacks a feature";
    case CUBLAS_STATUS_MAPPING_ERROR: return "device memory cannot be reached";
    case CUBLAS_STATUS_EXECUTION_FAILED: return "a kernel failed";
    case CUBLAS_STATUS_NOT_SUPPORTED: return "not supported";
    default: return "internal error";
    }
}

#define CALL_BLAS(call) \
    (blas ? enter_hipblas() ?: from_hipblas(call, __func__) : CUBLAS_STATUS_NOT_INITIALIZED)

cublasStatus_t cublasCreate_v2(Blas *made) {
    if (!made) return CUBLAS_STATUS_INVALID_VALUE;
    TRY(enter_hipblas());
    Blas blas = calloc(1, sizeof *blas);
    if (!blas) return CUBLAS_STATUS_ALLOC_FAILED;
    cublasStatus_t status = CALL_BLAS(hipblasCreate(&blas->hip));
    if (status) free(blas);
    else *made = blas;
    return status;
}

cublasStatus_t cublasDestroy_v2(Blas blas) {
    if (!blas) return CUBLAS_STATUS_NOT_INITIALIZED;
    /* During exit, hipBLAS may be gone already, and the handle with it. */
    cublasStatus_t status =
        ptxc_enter() ? CUBLAS_STATUS_SUCCESS : CALL_BLAS(hipblasDestroy(blas->hip));
    free(blas);
    return status;
}

cublasStatus_t cublasSetStream_v2(Blas blas, CUstream stream) {
    TRY(CALL_BLAS(hipblasSetStream(blas->hip, hip_stream(stream))));
    blas->stream = stream;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetPointerMode_v2(Blas blas, int mode) {
    hipblasPointerMode_t converted;
    TRY(to_hip_pointer_mode(&converted, mode));
    TRY(CALL_BLAS(hipblasSetPointerMode(blas->hip, converted)));
    blas->pointer_mode = mode;
    return CUBLAS_STATUS_SUCCESS;
}

/* A math mode permits less precision, and never demands it. */
cublasStatus_t cublasSetMathMode(Blas blas, int mode) {
    if (!blas) return CUBLAS_STATUS_NOT_INITIALIZED;
    blas->math_mode = mode;
    return CUBLAS_STATUS_SUCCESS;
}

/* Memory on offer, which hipBLAS does not need: it keeps its own. */
cublasStatus_t cublasSetWorkspace_v2(Blas blas, void *memory, size_t size) {
    (void)memory, (void)size;
    return blas ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_INITIALIZED;
}

#define GETTER(name, type, value)                        \
    cublasStatus_t name(Blas blas, type *out) {          \
        if (!blas) return CUBLAS_STATUS_NOT_INITIALIZED; \
        if (!out) return CUBLAS_STATUS_INVALID_VALUE;    \
        *out = value;                                    \
        return CUBLAS_STATUS_SUCCESS;                    \
    }
GETTER(cublasGetStream_v2, CUstream, blas->stream)
GETTER(cublasGetPointerMode_v2, int, blas->pointer_mode)
GETTER(cublasGetMathMode, int, blas->math_mode)
