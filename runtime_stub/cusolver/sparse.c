/* Solving a sparse system in one call, as a dense one. hipSOLVER's own way needs SuiteSparse. */
#include <string.h>

#include "cusolver/cusolver.h"
#pragma GCC diagnostic ignored "-Wunused-parameter"

struct system {
    int type, n, nnz;
    cusparseMatDescr_t descr; /* the stub's are hipSPARSE's */
    const void *values, *starts, *columns, *b;
    void *x;
};

static int spread(Solver solver, const struct system *p, struct matrix a) {
    const size_t n = p->n, size = size_of(p->type);
    OWNED void *values = NULL, *starts = NULL, *columns = NULL;
    TRY(read_bytes(solver, &values, p->values, p->nnz * size));
    TRY(read_bytes(solver, &starts, p->starts, (n + 1) * sizeof(int)));
    TRY(read_bytes(solver, &columns, p->columns, p->nnz * sizeof(int)));
    OWNED char *whole = calloc(n * n, size);
    if (!whole) return NO_MEMORY;
    const size_t base = hipsparseGetMatIndexBase(p->descr) == HIPSPARSE_INDEX_BASE_ONE;
    for (size_t i = 0; i < n; i++) {
        for (size_t at = ((int *)starts)[i] - base; at < ((int *)starts)[i + 1] - base; at++) {
            size_t j = at < (size_t)p->nnz ? ((int *)columns)[at] - base : n;
            if (j >= n) return INVALID;
            memcpy(whole + (i + j * n) * size, (char *)values + at * size, size);
        }
    }
    TRY(copy(solver, a, MATRIX(p->type, whole, n, n, n)));
    return from_driver(cuStreamSynchronize(solver->stream));
}

/* The memory is for A, then b, then `info`. */
static int solve_in(Solver solver, const struct system *p, char *memory, bool by_cholesky,
                    double tolerance, int *singular) {
    const int type = p->type, n = p->n, LOWER = CUBLAS_FILL_MODE_LOWER;
    struct matrix a = MATRIX(type, memory, n, n, n);
    struct matrix b = MATRIX(type, memory += (size_t)n * n * size_of(type), n, 1, n);
    int *info = (int *)(memory + n * size_of(type));
    OWNED void *stopped = NULL;
    OWNED Number *diagonal = NULL;
    TRY(spread(solver, p, a) ?: copy(solver, b, MATRIX(type, p->b, n, 1, n)));
    TRY(by_cholesky ? TYPED(type, potrf, potrf, LOWER, n, a.at, n, NULL, 0, info)
                    : least_squares(solver, a, b, info));
    TRY(read_bytes(solver, &stopped, info, sizeof *info));
    TRY(download(solver, &diagonal, MATRIX(type, a.at, 1, n, n + 1LL)));
    *singular = *(int *)stopped - 1;
    for (int i = (*(int *)stopped ?: n); i--;)
        if (cabs(diagonal[i]) <= (tolerance > 0 ? tolerance : 0)) *singular = i;
    if (by_cholesky) TRY(TYPED(type, potrs, potrs, LOWER, n, 1, a.at, n, b.at, n, info));
    TRY(copy(solver, MATRIX(type, p->x, n, 1, n), b));
    return from_driver(cuStreamSynchronize(solver->stream));
}

static int solve(Solver solver, struct system p, bool by_cholesky, double tolerance,
                 int *singular) {
    if (!solver) return CUSOLVER_STATUS_NOT_INITIALIZED;
    if (p.n <= 0 || p.nnz < 0 || !p.descr || !singular) return INVALID;
    TRY(enter_hipsparse());
    if (hipsparseGetMatType(p.descr) != HIPSPARSE_MATRIX_TYPE_GENERAL)
        return CUSOLVER_STATUS_MATRIX_TYPE_NOT_SUPPORTED;
    CUdeviceptr memory;
    if (p.n > 1 << 24 || cuMemAlloc_v2(&memory, (p.n + 2ULL) * p.n * size_of(p.type))) {
        ptxc_say("a sparse system of %d equations does not fit the card\n"
                 "  note: it is solved as a dense one",
                 p.n);
        return NO_MEMORY;
    }
    int status = solve_in(solver, &p, memory, by_cholesky, tolerance, singular);
    cuMemFree_v2(memory);
    return status;
}

#define FORM(name, T, R, TYPE, by_cholesky)                                                     \
    int name(Solver solver, int n, int nnz, cusparseMatDescr_t descr, const T *values,          \
             const int *starts, const int *columns, const T *b, R tolerance, int reorder, T *x, \
             int *singular) {                                                                   \
        struct system p = {TYPE, n, nnz, descr, values, starts, columns, b, x};                 \
        return solve(solver, p, by_cholesky, tolerance, singular);                              \
    }
#define FORMS(L, T, R, TYPE)                         \
    FORM(cusolverSp##L##csrlsvqr, T, R, TYPE, false) \
    FORM(cusolverSp##L##csrlsvchol, T, R, TYPE, true)
EACH_TYPE(FORMS)
