/* LAPACK's lesser routines, which rocSOLVER has and hipSOLVER does not pass on. */
#include "cusolver/cusolver.h"
#pragma GCC diagnostic ignored "-Wunused-parameter"

static size_t lauum_bytes(int type, size_t n) { return aligned(n * n * size_of(type)); }

/* rocSOLVER's goes on to work when it is only asked for its workspace, which is one matrix. */
static int lauum(Solver solver, int fill, int type, int n, void *a, int lda, void *work, int size,
                 int *info) {
    if (!solver) return CUSOLVER_STATUS_NOT_INITIALIZED;
    TRY(SIZES(n, size) ?: to_roc_fill(&fill, fill) ?: enter_rocsolver());
    if (!work || size * size_of(type) < lauum_bytes(type, n)) return INVALID;
    int status = rocblas_set_workspace(solver->hip, work, size * size_of(type))
                     ?: BY_TYPE(type, rocsolver_slauum, rocsolver_dlauum, rocsolver_clauum,
                                rocsolver_zlauum, solver->hip, fill, n, a, lda);
    return from_rocsolver(status, __func__) ?: set_info(solver, info, 0);
}

static int laswp(Solver solver, int type, int n, void *a, int lda, int first, int last,
                 const int *pivots, int step) {
    return TYPED_ROC(type, laswp, n, a, lda, first, last, pivots, step);
}

#define FORMS(L, T, R, TYPE)                                                                   \
    int cusolverDn##L##lauum_bufferSize(Solver solver, int fill, int n, T *a, int lda,         \
                                        int *size) {                                           \
        return SIZES(n) ?: ask_elements(solver, lauum_bytes(TYPE, n), TYPE, size);             \
    }                                                                                          \
    int cusolverDn##L##lauum(Solver solver, int fill, int n, T *a, int lda, T *work, int size, \
                             int *info) {                                                      \
        return lauum(solver, fill, TYPE, n, a, lda, work, size, info);                         \
    }                                                                                          \
    int cusolverDn##L##laswp(Solver solver, int n, T *a, int lda, int first, int last,         \
                             const int *pivots, int step) {                                    \
        return laswp(solver, TYPE, n, a, lda, first, last, pivots, step);                      \
    }
EACH_TYPE(FORMS)

int cusolverDnXtrtri_bufferSize(Solver solver, int fill, int unit, int64_t n, int type, void *a,
                                int64_t lda, size_t *device, size_t *host) {
    return ALIKE(type) ?: SIZES(n, lda) ?: ask_bytes(solver, 0, device, host);
}

int cusolverDnXtrtri(Solver solver, int fill, int unit, int64_t n, int type, void *a, int64_t lda,
                     WORKSPACES, int *info) {
    TRY(ALIKE(type) ?: SIZES(n, lda) ?: to_roc_fill(&fill, fill) ?: to_roc_diagonal(&unit, unit));
    return TYPED_ROC(type, trtri, fill, unit, n, a, lda, info);
}

#define LARFT                                                                                 \
    Solver solver, Params params, int direction, int storage, int64_t n, int64_t k, int type, \
        const void *v, int64_t ldv, int tau_type, const void *tau, int t_type, void *t,       \
        int64_t ldt, int compute
#define CHECK_LARFT (ALIKE(type, tau_type, t_type, compute) ?: SIZES(n, k, ldv, ldt))

int cusolverDnXlarft_bufferSize(LARFT, size_t *device, size_t *host) {
    return CHECK_LARFT ?: ask_bytes(solver, 0, device, host);
}

int cusolverDnXlarft(LARFT, WORKSPACES) {
    TRY(CHECK_LARFT ?: to_roc_direction(&direction, direction) ?: to_roc_storage(&storage, storage));
    return TYPED_ROC(type, larft, direction, storage, n, k, (void *)v, ldv, (void *)tau, t, ldt);
}
