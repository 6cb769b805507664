/* The first names of the calls on any type, which have no workspace on the host. */
#include "cusolver/cusolver.h"

#define OPEN(...) __VA_ARGS__
#define RENAMED(old, new, asked, taken, names_asked, names_taken)                              \
    int cusolverDn##old##_bufferSize(Solver solver, Params params, OPEN asked, size_t *size) { \
        return cusolverDnX##new##_bufferSize(solver, params, OPEN names_asked, size,           \
                                             &(size_t){0});                                    \
    }                                                                                          \
    int cusolverDn##old(Solver solver, Params params, OPEN taken, void *work, size_t size,     \
                        int *info) {                                                           \
        return cusolverDnX##new(solver, params, OPEN names_taken, work, size, NULL, 0, info);  \
    }
/* The query takes the same arguments as the call, with its arrays constant. */
#define ALIKE_BUT_CONST(old, new, list, ...) \
    RENAMED(old, new, (list(const)), (list()), (__VA_ARGS__), (__VA_ARGS__))

#define A(Q) int64_t n, int type, Q void *a, int64_t lda
#define W(Q) int w_type, Q void *w
#define POTRF(Q) int fill, A(Q), int compute
#define GEQRF(Q) int64_t m, A(Q), W(Q), int compute
#define SYEVD(Q) int mode, int fill, A(Q), W(Q), int compute
#define SYEVDX(Q)                                                                            \
    int mode, int range, int fill, A(Q), void *low, void *high, int64_t first, int64_t last, \
        int64_t *found, W(Q), int compute
#define GESVD(Q)                                                                          \
    int8_t left, int8_t right, int64_t m, A(Q), W(Q), int u_type, Q void *u, int64_t ldu, \
        int v_type, Q void *v, int64_t ldv, int compute

RENAMED(Getrf, getrf, (int64_t m, A(const), int compute),
        (int64_t m, A(), int64_t *pivots, int compute), (m, n, type, a, lda, compute),
        (m, n, type, a, lda, pivots, compute))
ALIKE_BUT_CONST(Potrf, potrf, POTRF, fill, n, type, a, lda, compute)
ALIKE_BUT_CONST(Geqrf, geqrf, GEQRF, m, n, type, a, lda, w_type, w, compute)
ALIKE_BUT_CONST(Syevd, syevd, SYEVD, mode, fill, n, type, a, lda, w_type, w, compute)
ALIKE_BUT_CONST(Syevdx, syevdx, SYEVDX, mode, range, fill, n, type, a, lda, low, high, first, last,
                found, w_type, w, compute)
ALIKE_BUT_CONST(Gesvd, gesvd, GESVD, left, right, m, n, type, a, lda, w_type, w, u_type, u, ldu,
                v_type, v, ldv, compute)
