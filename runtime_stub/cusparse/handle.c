/* cuSPARSE's version, its statuses, its handles, and the older descriptors' properties. */
#include <stdlib.h>

#include "cusparse/cusparse.h"

int cusparseGetVersion(Sparse sparse, int *version) {
    (void)sparse;
    return version ? *version = CUSPARSE_VERSION, 0 : INVALID;
}

int cusparseGetProperty(int which, int *value) {
    const int parts[] = {[MAJOR_VERSION] = CUSPARSE_VER_MAJOR,
                         [MINOR_VERSION] = CUSPARSE_VER_MINOR,
                         [PATCH_LEVEL] = CUSPARSE_VER_PATCH};
    return value && (unsigned)which < LENGTH(parts) ? *value = parts[which], 0 : INVALID;
}

const char *cusparseGetErrorName(int status) {
#define NAME(name) \
    if (status == name) return #name;
    EACH_STATUS(NAME)
    return "unrecognized error code";
}

const char *cusparseGetErrorString(int status) {
    switch (status) {
    case CUSPARSE_STATUS_SUCCESS: return "success";
    case CUSPARSE_STATUS_NOT_INITIALIZED: return "the library is not set up";
    case CUSPARSE_STATUS_ALLOC_FAILED: return "out of memory";
    case CUSPARSE_STATUS_INVALID_VALUE: return "invalid argument";
    case CUSPARSE_STATUS_ARCH_MISMATCH: return "the device lacks a feature";
    case CUSPARSE_STATUS_MAPPING_ERROR: return "device memory cannot be reached";
    case CUSPARSE_STATUS_EXECUTION_FAILED: return "a kernel failed";
    case CUSPARSE_STATUS_MATRIX_TYPE_NOT_SUPPORTED: return "this type of matrix is not supported";
    case CUSPARSE_STATUS_ZERO_PIVOT: return "a pivot is zero";
    case CUSPARSE_STATUS_NOT_SUPPORTED: return "not supported";
    case CUSPARSE_STATUS_INSUFFICIENT_RESOURCES: return "the problem is too large";
    default: return "internal error";
    }
}

static void release(Sparse sparse) {
    for (int i = 0; i < 2; i++)
        if (sparse->bases[i]) hipsparseDestroyMatDescr(sparse->bases[i]);
    free(sparse);
}

int cusparseCreate(Sparse *made) {
    if (!made) return INVALID;
    Sparse sparse = calloc(1, sizeof *sparse);
    if (!sparse) return CUSPARSE_STATUS_ALLOC_FAILED;
    int status = CALL(hipsparseCreateMatDescr(&sparse->bases[0]) ?: hipsparseCreateMatDescr(&sparse->bases[1])
        ?: hipsparseSetMatIndexBase(sparse->bases[1], HIPSPARSE_INDEX_BASE_ONE) ?: hipsparseCreate(&sparse->hip));
    if (status) release(sparse);
    else *made = sparse;
    return status;
}

int cusparseDestroy(Sparse sparse) {
    if (!sparse) return INVALID;
    /* During exit, hipSPARSE may be gone already, and the handle with it. */
    if (ptxc_enter()) return free(sparse), 0;
    int status = CALL(hipsparseDestroy(sparse->hip));
    return release(sparse), status;
}

int cusparseSetStream(Sparse sparse, CUstream stream) {
    TRY(sparse ? CALL(hipsparseSetStream(sparse->hip, hip_stream(stream))) : INVALID);
    sparse->stream = stream;
    return 0;
}

int cusparseGetStream(Sparse sparse, CUstream *stream) {
    return sparse && stream ? *stream = sparse->stream, 0 : INVALID;
}

/* The policy's `same` statements prove that the numbers agree. */
#define GETTER(name)                                                           \
    int cusparseGetMat##name(cusparseMatDescr_t descr) {                       \
        return descr && !enter_hipsparse() ? hipsparseGetMat##name(descr) : 0; \
    }
GETTER(Type)
GETTER(FillMode)
GETTER(DiagType)
GETTER(IndexBase)
