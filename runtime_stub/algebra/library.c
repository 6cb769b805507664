/* Statuses and versions. */
#include "algebra/algebra.h"

const char *status_name(cublasStatus_t status) {
#define NAME(name) \
    if (status == name) return #name;
    EACH_STATUS(NAME)
    return "CUBLAS_STATUS_INTERNAL_ERROR";
}

const char *status_text(cublasStatus_t status) {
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

cublasStatus_t version_part(int which, int *value) {
    const int parts[] = {[MAJOR_VERSION] = CUBLAS_VER_MAJOR,
                         [MINOR_VERSION] = CUBLAS_VER_MINOR,
                         [PATCH_LEVEL] = CUBLAS_VER_PATCH};
    if (!value || (unsigned)which >= LENGTH(parts)) return CUBLAS_STATUS_INVALID_VALUE;
    return *value = parts[which], CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t from_driver(CUresult error) {
    if (error == CUDA_ERROR_OUT_OF_MEMORY) return CUBLAS_STATUS_ALLOC_FAILED;
    return error ? CUBLAS_STATUS_EXECUTION_FAILED : CUBLAS_STATUS_SUCCESS;
}
