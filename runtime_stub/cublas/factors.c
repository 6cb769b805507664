/* Batched solvers where hipBLAS's take less than cuBLAS's, and packed triangles. */
#include "cublas/cublas.h"

typedef cublasHandle_t Blas;

static cublasStatus_t repack(Blas blas, int fill, int n, const void *full, int ld,
                             const void *packed, int type, bool is_packing) {
    HOLD(blas);
    if ((unsigned)fill > CUBLAS_FILL_MODE_UPPER || !holds_rows(ld, n) || (n && !(full && packed)))
        return CUBLAS_STATUS_INVALID_VALUE;
    struct view views[] = {view_of(full, type, 1, ld, 0), view_of(packed, type, 1, n, 0)};
    views[1].order = fill == CUBLAS_FILL_MODE_UPPER ? PACKED_UPPER : PACKED_LOWER;
    struct sum copy = {n,
                       n,
                       1,
                       views[is_packing],
                       constant(1),
                       views[!is_packing],
                       .is_lower = fill == CUBLAS_FILL_MODE_LOWER,
                       .is_upper = fill == CUBLAS_FILL_MODE_UPPER};
    return add(&copy, blas->lanes->stream);
}

#define PACKING(L, T, type, Real)                                                                 \
    cublasStatus_t cublas##L##trttp(Blas blas, int fill, int n, const T *a, int lda, T *packed) { \
        return repack(blas, fill, n, a, lda, packed, type, true);                                 \
    }                                                                                             \
    cublasStatus_t cublas##L##tpttr(Blas blas, int fill, int n, const T *packed, T *a, int lda) { \
        return repack(blas, fill, n, a, lda, packed, type, false);                                \
    }
EACH_TYPE(PACKING)

/* Without pivots, A = L U is solved by one triangle and then the other. */
#define GETRS(L, T, type, Real)                                                                    \
    cublasStatus_t cublas##L##getrsBatched(Blas blas, int op, int n, int columns,                  \
                                           const T *const *a, int lda, const int *pivots,          \
                                           T *const *b, int ldb, int *info, int count) {           \
        HOLD(blas);                                                                                \
        hipblasHandle_t hip = blas->lanes->hip;                                                    \
        if (!info) return CUBLAS_STATUS_INVALID_VALUE;                                             \
        *info = !is_operation(op)     ? -1                                                         \
                : n < 0               ? -2                                                         \
                : columns < 0         ? -3                                                         \
                : !holds_rows(lda, n) ? -5                                                         \
                : !holds_rows(ldb, n) ? -8                                                         \
                : count < 0           ? -10                                                        \
                                      : 0;                                                                   \
        if (*info) return CUBLAS_STATUS_INVALID_VALUE;                                             \
        if (!n || !columns || !count) return CUBLAS_STATUS_SUCCESS;                                \
        bool is_lower = op == CUBLAS_OP_N;                                                         \
        TRY(to_hip_operation(&op, op));                                                            \
        if (pivots)                                                                                \
            return from_hipblas(hipblas##L##getrsBatched(hip, op, n, columns, (void *)a, lda,      \
                                                         pivots, b, ldb, info, count),             \
                                __func__);                                                         \
        TRY(set_modes(blas->lanes, CUBLAS_POINTER_MODE_HOST, blas->atomics_mode));                 \
        _Alignas(16) const Real one[2] = {1, 0};                                                   \
        for (int step = 0; step < 2; step++, is_lower ^= true)                                     \
            TRY(from_hipblas(hipblas##L##trsmBatched(                                              \
                                 hip, HIPBLAS_SIDE_LEFT,                                           \
                                 is_lower ? HIPBLAS_FILL_MODE_LOWER : HIPBLAS_FILL_MODE_UPPER, op, \
                                 is_lower ? HIPBLAS_DIAG_UNIT : HIPBLAS_DIAG_NON_UNIT, n, columns, \
                                 (const T *)one, a, lda, b, ldb, count),                           \
                             __func__));                                                           \
        return CUBLAS_STATUS_SUCCESS;                                                              \
    }
EACH_TYPE(GETRS)

/* hipBLAS insists on a place for each problem's outcome. */
#define GELS(L, T, type, Real)                                                                    \
    cublasStatus_t cublas##L##gelsBatched(Blas blas, int op, int m, int n, int columns,           \
                                          T *const *a, int lda, T *const *b, int ldb, int *info,  \
                                          int *outcomes, int count) {                             \
        HOLD(blas);                                                                               \
        struct scratch scratch = {.stream = blas->lanes->stream};                                 \
        TRY(to_hip_operation(&op, op));                                                           \
        if (!outcomes && count > 0)                                                               \
            TRY(take_scratch(&scratch, (void **)&outcomes, count * sizeof(int)));                 \
        int status = hipblas##L##gelsBatched(blas->lanes->hip, op, m, n, columns, a, lda, b, ldb, \
                                             info, outcomes, count);                              \
        return end_scratch(&scratch, from_hipblas(status, __func__));                             \
    }
EACH_TYPE(GELS)

/* A copy of the matrices that may be factored in place, and room for the pivots. */
static cublasStatus_t copy_batch(void **list, void **pivots, const void *a, int lda, int type,
                                 int n, int count, struct scratch *scratch) {
    struct view view = view_of(a, type, 1, lda, 0);
    view.is_listed = true;
    TRY(stage(&view, type, n, n, count, scratch));
    TRY(list_addresses(list, view.data, view.batch_step * view.size, count, scratch));
    return take_scratch(scratch, pivots, (size_t)n * count * sizeof(int));
}

enum { LARGEST_INVERTED = 32 };

#define MATINV(L, T, type, Real)                                                                  \
    cublasStatus_t cublas##L##matinvBatched(Blas blas, int n, const T *const *a, int lda,         \
                                            T *const *inverse, int ld, int *info, int count) {    \
        HOLD(blas);                                                                               \
        if (!holds_rows(lda, n) || !holds_rows(ld, n) || n > LARGEST_INVERTED || count < 0)       \
            return CUBLAS_STATUS_INVALID_VALUE;                                                   \
        if (!n || !count) return CUBLAS_STATUS_SUCCESS;                                           \
        if (!a) return CUBLAS_STATUS_INVALID_VALUE;                                               \
        struct scratch scratch = {.stream = blas->lanes->stream};                                 \
        void *list, *pivots;                                                                      \
        cublasStatus_t status = copy_batch(&list, &pivots, a, lda, type, n, count, &scratch);     \
        if (!status) status = cublas##L##getrfBatched(blas, n, list, n, pivots, info, count);     \
        if (!status)                                                                              \
            status = cublas##L##getriBatched(blas, n, list, n, pivots, inverse, ld, info, count); \
        return end_scratch(&scratch, status);                                                     \
    }
EACH_TYPE(MATINV)
