/* cuBLAS, on hipBLAS. */
#pragma once
#include "common/libcuda.h"

struct blas {
    hipblasHandle_t hip;
    CUstream stream;
    cublasMath_t math_mode;
    cublasPointerMode_t pointer_mode;
};

static inline cublasStatus_t hip_handle(hipblasHandle_t *converted, cublasHandle_t blas) {
    return blas ? (*converted = blas->hip, CUBLAS_STATUS_SUCCESS) : CUBLAS_STATUS_NOT_INITIALIZED;
}
