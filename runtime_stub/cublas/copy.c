/* cuBLAS's copies of matrices and vectors, which need no handle and no hipBLAS. */
#include "common/libcuda.h"

/* A column is contiguous, so it is a row of the copy. Without a stream, waits for the copy. */
static cublasStatus_t copy_columns(int64_t rows, int64_t columns, int64_t element, const void *from,
                                   int64_t from_step, void *to, int64_t to_step,
                                   const CUstream *stream) {
    if (rows < 0 || columns < 0 || element <= 0 || from_step <= 0 || to_step <= 0)
        return CUBLAS_STATUS_INVALID_VALUE;
    if (ptxc_enter()) return CUBLAS_STATUS_NOT_INITIALIZED;
    size_t size = (size_t)element, width = size * (size_t)rows, height = (size_t)columns;
    if (height == 1 || (from_step == rows && to_step == rows)) width *= height, height = 1;
    CUDA_MEMCPY3D copy = {
        .srcMemoryType = CU_MEMORYTYPE_UNIFIED,
        .srcDevice = (CUdeviceptr)from,
        .srcPitch = height == 1 ? width : size * (size_t)from_step,
        .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
        .dstDevice = to,
        .dstPitch = height == 1 ? width : size * (size_t)to_step,
        .WidthInBytes = width,
        .Height = height,
        .Depth = 1,
    };
    CUresult error = stream ? cuMemcpy3DAsync_v2(&copy, *stream) : cuMemcpy3D_v2(&copy);
    return error ? CUBLAS_STATUS_MAPPING_ERROR : CUBLAS_STATUS_SUCCESS;
}

#define ENDS \
    int64_t count, int64_t element, const void *from, int64_t from_step, void *to, int64_t to_step
#define SAME_ENDS count, element, from, from_step, to, to_step

cublasStatus_t cublasSetVector_64(ENDS) { return copy_columns(1, SAME_ENDS, NULL); }
cublasStatus_t cublasSetMatrix_64(int64_t rows, ENDS) {
    return copy_columns(rows, SAME_ENDS, NULL);
}

cublasStatus_t cublasSetVectorAsync_64(ENDS, CUstream stream) {
    return copy_columns(1, SAME_ENDS, &stream);
}

cublasStatus_t cublasSetMatrixAsync_64(int64_t rows, ENDS, CUstream stream) {
    return copy_columns(rows, SAME_ENDS, &stream);
}
