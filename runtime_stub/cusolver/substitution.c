/* The calls that take no workspace, though rocSOLVER needs one. hipSOLVER would allocate it, which
 * waits for the card and fails in a capture; its potrsBatched also writes past a lone `info`. */
#include "cusolver/cusolver.h"
#pragma GCC diagnostic ignored "-Wunused-parameter"

static int getrs(Solver solver, int type, int op, int n, int count, void *a, int lda,
                 const int *pivots, void *b, int ldb, int *info) {
    return to_roc_operation(&op, op) ?: TYPED_ROC(type, getrs, op, n, count, a, lda, pivots, b, ldb)
                                     ?: set_info(solver, info, 0);
}

int cusolverDnXgetrs(Solver solver, Params params, int op, int64_t n, int64_t count, int type,
                     const void *a, int64_t lda, const int64_t *pivots, int b_type, void *b,
                     int64_t ldb, int *info) {
    TRY(ALIKE(type, b_type) ?: to_roc_operation(&op, op));
    return TYPED_ROC(type, getrs_64, op, n, count, (void *)a, lda, pivots, b, ldb)
               ?: set_info(solver, info, 0);
}

int cusolverDnXpotrs(Solver solver, Params params, int fill, int64_t n, int64_t count, int type,
                     const void *a, int64_t lda, int b_type, void *b, int64_t ldb, int *info) {
    TRY(ALIKE(type, b_type) ?: SIZES(n, count, lda, ldb) ?: to_roc_fill(&fill, fill));
    return TYPED_ROC(type, potrs, fill, n, count, (void *)a, lda, b, ldb)
               ?: set_info(solver, info, 0);
}

static int factor_batch(Solver solver, int type, int fill, int n, void *a, int lda, int *info,
                        int batch) {
    return to_roc_fill(&fill, fill) ?: TYPED_ROC(type, potrf_batched, fill, n, a, lda, info, batch);
}

static int solve_batch(Solver solver, int type, int fill, int n, int count, void *a, int lda,
                       void *b, int ldb, int *info, int batch) {
    TRY(to_roc_fill(&fill, fill));
    return TYPED_ROC(type, potrs_batched, fill, n, count, a, lda, b, ldb, batch)
               ?: set_info(solver, info, 0);
}

#define FORMS(L, T, R, TYPE)                                                                       \
    int cusolverDn##L##getrs(Solver solver, int op, int n, int count, const T *a, int lda,         \
                             const int *pivots, T *b, int ldb, int *info) {                        \
        return getrs(solver, TYPE, op, n, count, (T *)a, lda, pivots, b, ldb, info);               \
    }                                                                                              \
    int cusolverDn##L##potrs(Solver solver, int fill, int n, int count, const T *a, int lda, T *b, \
                             int ldb, int *info) {                                                 \
        return cusolverDnXpotrs(solver, NULL, fill, n, count, TYPE, a, lda, TYPE, b, ldb, info);   \
    }                                                                                              \
    int cusolverDn##L##potrfBatched(Solver solver, int fill, int n, T **a, int lda, int *info,     \
                                    int batch) {                                                   \
        return factor_batch(solver, TYPE, fill, n, a, lda, info, batch);                           \
    }                                                                                              \
    int cusolverDn##L##potrsBatched(Solver solver, int fill, int n, int count, T **a, int lda,     \
                                    T **b, int ldb, int *info, int batch) {                        \
        return solve_batch(solver, TYPE, fill, n, count, a, lda, b, ldb, info, batch);             \
    }
EACH_TYPE(FORMS)
