/* The eigenvalue solvers that take any type. */
#include "cusolver/cusolver.h"
#pragma GCC diagnostic ignored "-Wunused-parameter"

#define FIRST(Q) int fill, int64_t n, int type, Q void *a, int64_t lda
#define SECOND(Q) int b_type, Q void *b, int64_t ldb
#define RANGE void *low, void *high, int64_t first, int64_t last, int64_t *found
#define VALUES(Q) int w_type, Q void *w, int compute
#define CHECK (ALIKE(type, compute) ?: ALIKE(real_type(type), w_type) ?: SIZES(n, lda))
#define CHECK_BOTH (CHECK ?: ALIKE(type, b_type) ?: SIZES(ldb))

/* The workspace holds what lies beside each tridiagonal matrix's diagonal. */
int cusolverDnXsyevBatched_bufferSize(Solver solver, Params params, int mode, FIRST(const),
                                      VALUES(const), size_t *device, size_t *host, int64_t count) {
    return CHECK ?: SIZES(count) ?: ask_bytes(solver, n * count * size_of(w_type), device, host);
}

int cusolverDnXsyevBatched(Solver solver, Params params, int mode, FIRST(), VALUES(), WORKSPACES,
                           int *info, int64_t count) {
    TRY(CHECK ?: SIZES(count) ?: to_roc_vectors(&mode, mode) ?: to_roc_fill(&fill, fill));
    if (work_size < n * count * size_of(w_type)) return INVALID;
    return ROC(BY_TYPE(type, rocsolver_ssyevd_strided_batched, rocsolver_dsyevd_strided_batched,
                       rocsolver_cheevd_strided_batched, rocsolver_zheevd_strided_batched,
                       solver->hip, mode, fill, n, a, lda, lda * n, w, n, work, n, info, count));
}

int cusolverDnXsyevd_bufferSize(Solver solver, Params params, int mode, FIRST(const), VALUES(const),
                                size_t *device, size_t *host) {
    return cusolverDnXsyevBatched_bufferSize(solver, params, mode, fill, n, type, a, lda, w_type, w,
                                             compute, device, host, 1);
}

int cusolverDnXsyevd(Solver solver, Params params, int mode, FIRST(), VALUES(), WORKSPACES,
                     int *info) {
    return cusolverDnXsyevBatched(solver, params, mode, fill, n, type, a, lda, w_type, w, compute,
                                  work, work_size, host_work, host_size, info, 1);
}

/* Only the bounds that the range uses need be valid. */
static int check_range(int range, RANGE) {
    if (!found || (range == CUSOLVER_EIG_RANGE_V && !(low && high))) return INVALID;
    return range == CUSOLVER_EIG_RANGE_I ? SIZES(first, last) : 0;
}

static double bound(int range, int type, const void *at) {
    return range != CUSOLVER_EIG_RANGE_V ? 0 : type == CUDA_R_32F ? *(float *)at : *(double *)at;
}
#define BOUNDS bound(range, w_type, low), bound(range, w_type, high), first, last

int cusolverDnXsyevdx_bufferSize(Solver solver, Params params, int mode, int range, FIRST(const),
                                 RANGE, VALUES(const), size_t *device, size_t *host) {
    return CHECK ?: ask_bytes(solver, 0, device, host);
}

int cusolverDnXsyevdx(Solver solver, Params params, int mode, int range, FIRST(), RANGE, VALUES(),
                      WORKSPACES, int *info) {
    int count = 0;
    TRY(CHECK ?: check_range(range, low, high, first, last, found));
    TRY(TYPED(type, syevdx, heevdx, mode, range, fill, n, a, lda, BOUNDS, &count, w, NULL, 0,
              info));
    return *found = count, 0;
}

int cusolverDnXsygvd_bufferSize(Solver solver, Params params, int kind, int mode, FIRST(const),
                                SECOND(const), VALUES(const), size_t *device, size_t *host) {
    return CHECK_BOTH ?: ask_bytes(solver, 0, device, host);
}

int cusolverDnXsygvd(Solver solver, Params params, int kind, int mode, FIRST(), SECOND(), VALUES(),
                     WORKSPACES, int *info) {
    return CHECK_BOTH
               ?: TYPED(type, sygvd, hegvd, kind, mode, fill, n, a, lda, b, ldb, w, NULL, 0, info);
}

int cusolverDnXsygvdx_bufferSize(Solver solver, Params params, int kind, int mode, FIRST(const),
                                 SECOND(const), RANGE, VALUES(const), size_t *device,
                                 size_t *host) {
    return CHECK_BOTH ?: ask_bytes(solver, 0, device, host);
}

int cusolverDnXsygvdx(Solver solver, Params params, int kind, int mode, int range, FIRST(),
                      SECOND(), RANGE, VALUES(), WORKSPACES, int *info) {
    int count = 0;
    TRY(CHECK_BOTH ?: check_range(range, low, high, first, last, found));
    TRY(TYPED(type, sygvdx, hegvdx, kind, mode, range, fill, n, a, lda, b, ldb, BOUNDS, &count, w,
              NULL, 0, info));
    return *found = count, 0;
}

#define GEEV(Q)                                                                              \
    Solver solver, Params params, int left, int right, int64_t n, int type, Q void *a,       \
        int64_t lda, int w_type, Q void *w, int left_type, Q void *left_at, int64_t left_ld, \
        int v_type, Q void *v, int64_t ldv, int compute

static int check_general(int left, int right, int64_t n, int type, int w_type, int v_type) {
    if (left != CUSOLVER_EIG_MODE_NOVECTOR)
        return ptxc_unsupported("asking cusolverDnXgeev for left eigenvectors"),
               CUSOLVER_STATUS_NOT_SUPPORTED;
    if (right == CUSOLVER_EIG_MODE_VECTOR) TRY(ALIKE(type, v_type));
    if (is_complex(type)) TRY(ALIKE(type, w_type));
    return ALIKE(real_type(type), real_type(w_type)) ?: SIZES(n);
}
#define CHECK_GENERAL (ALIKE(type, compute) ?: check_general(left, right, n, type, w_type, v_type))

int cusolverDnXgeev_bufferSize(GEEV(const), size_t *device, size_t *host) {
    return CHECK_GENERAL ?: ask_bytes(solver, 0, device, host);
}

/* ROCm has no solver for a general matrix, so this one works on the host. */
int cusolverDnXgeev(GEEV(), WORKSPACES, int *info) {
    OWNED Number *whole = NULL, *values = NULL, *vectors = NULL;
    TRY(CHECK_GENERAL ?: download(solver, &whole, MATRIX(type, a, n, n, lda)));
    if (!(values = calloc(2 * n + 1, sizeof *values))) return NO_MEMORY;
    if (right == CUSOLVER_EIG_MODE_VECTOR && !(vectors = calloc(n * n + 1, sizeof *vectors)))
        return NO_MEMORY;
    int missing = eigenpairs(n, whole, !is_complex(type), values, vectors);
    if (missing < 0) return NO_MEMORY;

    /* In real arrays, imaginary parts follow: all the values', or those of a pair's vector. */
    for (int64_t j = 0; j < n; j++) {
        values[n + j] = cimag(values[j]);
        if (vectors && !is_complex(type) && cimag(values[j]) > 0)
            for (int64_t i = 0; i < n; i++) vectors[i + (j + 1) * n] = cimag(vectors[i + j * n]);
    }
    TRY(upload(solver, MATRIX(w_type, w, n, is_complex(w_type) ? 1 : 2, n), values));
    if (vectors) TRY(upload(solver, MATRIX(type, v, n, n, ldv), vectors));
    return set_info(solver, info, missing);
}
