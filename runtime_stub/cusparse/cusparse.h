/* cuSPARSE, on hipSPARSE. */
#pragma once
#include <limits.h>

#include "common/libcuda.h"

enum { INVALID = CUSPARSE_STATUS_INVALID_VALUE };

typedef struct sparse {
    hipsparseHandle_t hip;
    CUstream stream;
    hipsparseMatDescr_t bases[2]; /* a plain matrix with each first index, for the older calls */
} *Sparse;

static inline int hip_handle(hipsparseHandle_t *converted, Sparse sparse) {
    return sparse ? (*converted = sparse->hip, 0) : INVALID;
}

#define CALL(call) (enter_hipsparse() ?: from_hipsparse(call, __func__))

static inline int narrow_size(int *converted, uint64_t size) {
    return size > INT_MAX ? CUSPARSE_STATUS_INSUFFICIENT_RESOURCES : (*converted = size, 0);
}

static inline int widen_percentage(double *converted, float value) { return *converted = value, 0; }

/* What a descriptor holds, in hipSPARSE's numbers. For coordinates, `starts` has the rows. */
struct view {
    int format, start_type, index_type, base, type;
    int64_t rows, cols, nnz;
    void *starts, *indices, *values;
};
int describe(struct view *a, const struct sparse_matrix *matrix);
int make_matrix(struct sparse_matrix **made, const struct view *a);
/* Destroys it when that is safe. One that holds device memory does not wait for others. */
int retire(const struct sparse_matrix *matrix, bool holds_memory);

/* From cuSPARSE 12 on, descriptors that are only read are constant. */
#if LIBRARY_MAJOR < 12
#define READ
#else
#define READ const
#endif
