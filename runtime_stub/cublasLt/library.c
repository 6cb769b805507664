/* cuBLASLt's handles, and what it says about itself. */
#include "cublasLt/lt.h"

const char *cublasLtGetStatusName(cublasStatus_t status) { return status_name(status); }
const char *cublasLtGetStatusString(cublasStatus_t status) { return status_text(status); }
cublasStatus_t cublasLtGetProperty(int which, int *value) { return version_part(which, value); }
size_t cublasLtGetVersion(void) { return CUBLAS_VERSION; }
size_t cublasLtGetCudartVersion(void) { return TOOLKIT_VERSION; }

cublasStatus_t cublasLtCreate(cublasLtHandle_t *made) {
    static char handle;
    if (!made) return CUBLAS_STATUS_INVALID_VALUE;
    if (ptxc_enter()) return CUBLAS_STATUS_NOT_INITIALIZED;
    return *made = (cublasLtHandle_t)&handle, CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t lt) {
    return lt ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_INITIALIZED;
}

cublasStatus_t cublasLtHeuristicsCacheGetCapacity(size_t *capacity) {
    return capacity ? (*capacity = plan_capacity, CUBLAS_STATUS_SUCCESS)
                    : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasLtHeuristicsCacheSetCapacity(size_t capacity) {
    return plan_capacity = capacity, CUBLAS_STATUS_SUCCESS;
}

/* The stub uses none of the instructions that the mask forbids. */
unsigned cublasLtDisableCpuInstructionsSetMask(unsigned mask) {
    static unsigned kept;
    return __atomic_exchange_n(&kept, mask, __ATOMIC_RELAXED);
}
