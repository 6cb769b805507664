/* Every kind of singular value decomposition, by rocSOLVER's QR iteration.
 *
 * hipSOLVER's gesvdj works on A'A, which loses half the digits of the small singular values. Its
 * gesvda overwrites a constant matrix and gives no residuals, and it lacks the other kinds. */
#include <math.h>

#include "cusolver/cusolver.h"
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* A = U S V' for each of a batch. S has as many rows, and U and V columns, as are wanted. */
struct svd {
    struct matrix a, s, u, v;
    int64_t count;
};

/* The whole decomposition as it lies in the workspace. Its U is absent if the caller's will do. */
struct layout {
    struct matrix a, s, e, u, vt;
    size_t size;
};

static struct matrix carve(char *work, size_t *used, int type, int64_t rows, int64_t cols,
                           int64_t count) {
    struct matrix made = {type, work ? work + *used : NULL, rows, cols, rows ?: 1, rows * cols};
    *used += aligned(made.stride * count * size_of(type));
    return made;
}

static struct layout lay_out(const struct svd *p, char *work) {
    const int type = p->a.type;
    const int64_t m = p->a.rows, n = p->a.cols, k = m < n ? m : n;
    struct layout l = {.size = 0};
    l.a = carve(work, &l.size, type, m, n, p->count);
    l.s = carve(work, &l.size, real_type(type), k, 1, p->count);
    l.e = carve(work, &l.size, real_type(type), k, 1, p->count);
    l.u = carve(work, &l.size, type, m, p->u.cols && p->u.cols < k ? k : 0, p->count);
    l.vt = carve(work, &l.size, type, p->v.cols > k ? n : k, p->v.cols ? n : 0, p->count);
    return l;
}

static int check(const struct svd *p) {
    TRY(SIZES(p->a.rows, p->a.cols, p->a.ld, p->s.rows, p->u.ld, p->v.ld, p->count));
    return p->a.ld < p->a.rows || p->s.rows > p->a.rows || p->s.rows > p->a.cols ? INVALID : 0;
}

static int job(int64_t wanted, int64_t k) {
    return !wanted ? rocblas_svect_none : wanted > k ? rocblas_svect_all : rocblas_svect_singular;
}

/* Copies each of a batch, or its adjoint. */
static int move(Solver solver, struct matrix to, int op, struct matrix from, int count) {
    static const cuComplex SINGLE = {1, 0};
    static const cuDoubleComplex DOUBLE = {1, 0}, ZERO;
    const void *one = real_type(to.type) == CUDA_R_32F ? (void *)&SINGLE : (void *)&DOUBLE;
    if (!to.rows || !to.cols) return 0;
    return ROC(BY_TYPE(to.type, rocblas_sgeam_strided_batched, rocblas_dgeam_strided_batched,
                       rocblas_cgeam_strided_batched, rocblas_zgeam_strided_batched, solver->hip,
                       op, op, to.rows, to.cols, one, from.at, from.ld, from.stride, (void *)&ZERO,
                       from.at, from.ld, from.stride, to.at, to.ld, to.stride, count));
}

static int decompose(Solver solver, struct svd p, void *work, size_t size, int *info) {
    const int PLAIN = rocblas_operation_none;
    TRY(check(&p));
    struct layout l = lay_out(&p, work);
    if (!work || size < l.size) return INVALID;
    struct matrix u = l.u.cols ? l.u : p.u;
    const int64_t k = l.s.rows;
    TRY(move(solver, l.a, PLAIN, p.a, p.count));
    TRY(TYPED_ROC(p.a.type, gesvd_strided_batched, job(p.u.cols, k), job(p.v.cols, k), l.a.rows,
                  l.a.cols, l.a.at, l.a.ld, l.a.stride, l.s.at, l.s.stride, u.at, u.ld ?: 1,
                  u.stride, l.vt.at, l.vt.ld, l.vt.stride, l.e.at, l.e.stride, rocblas_outofplace,
                  info, p.count));
    if (l.u.cols) TRY(move(solver, p.u, PLAIN, l.u, p.count));
    return move(solver, p.s, PLAIN, l.s, p.count)
               ?: move(solver, p.v, rocblas_operation_conjugate_transpose, l.vt, p.count);
}

/* A batch whose matrices follow one another. Without `rank`, all the vectors are wanted. */
static struct svd problem(int type, bool vectors, const int64_t *rank, int64_t m, int64_t n,
                          const void *a, int64_t lda, const void *s, const void *u, int64_t ldu,
                          const void *v, int64_t ldv, int count) {
    const int64_t k = rank ? *rank : m < n ? m : n;
    return (struct svd){{type, (void *)a, m, n, lda, lda * n},
                        {real_type(type), (void *)s, k, 1, k, k},
                        {type, (void *)u, m,
                         !vectors ? 0
                         : rank   ? k
                                  : m,
                         ldu, ldu * m},
                        {type, (void *)v, n,
                         !vectors ? 0
                         : rank   ? k
                                  : n,
                         ldv, ldv * n},
                        count};
}
#define PROBLEM(type, rank, count) \
    problem(type, mode == CUSOLVER_EIG_MODE_VECTOR, rank, m, n, a, lda, s, u, ldu, v, ldv, count)
#define ECONOMY (economy ? &(int64_t){m < n ? m : n} : NULL)

static int ask_typed(Solver solver, struct svd p, int *size) {
    return check(&p) ?: ask_elements(solver, lay_out(&p, NULL).size, p.a.type, size);
}

static struct svd strided(struct svd p, int64_t a, int64_t s, int64_t u, int64_t v) {
    return p.a.stride = a, p.s.stride = s, p.u.stride = u, p.v.stride = v, p;
}

/* The Frobenius norm of S - U'AV, for the host. Without vectors, it is zero. */
static int residuals(Solver solver, struct svd p, double *norms) {
    const int64_t m = p.a.rows, n = p.a.cols;
    for (int64_t each = 0; norms && each < p.count; each++) {
        OWNED Number *a = NULL, *s = NULL, *u = NULL, *v = NULL, *av = calloc(m + 1, sizeof *av);
        double sum = 0;
        if (!av) return NO_MEMORY;
        if (p.u.cols)
            TRY(download(solver, &a, nth(p.a, each)) ?: download(solver, &s, nth(p.s, each))
                    ?: download(solver, &u, nth(p.u, each)) ?: download(solver, &v, nth(p.v, each)));
        for (int64_t j = 0; j < p.u.cols; j++) {
            for (int64_t i = 0; i < m; i++) av[i] = 0;
            for (int64_t k = 0; k < n; k++)
                for (int64_t i = 0; i < m; i++) av[i] += a[i + k * m] * v[k + j * n];
            for (int64_t k = 0; k < p.u.cols; k++) {
                Number error = j == k ? s[j] : 0;
                for (int64_t i = 0; i < m; i++) error -= conj(u[i + k * m]) * av[i];
                sum += creal(error * conj(error));
            }
        }
        norms[each] = sqrt(sum);
    }
    return 0;
}

#define ARRAYS(T, R, Q) int m, int n, Q T *a, int lda, Q R *s, Q T *u, int ldu, Q T *v, int ldv
#define STRIDED(T, R, Q)                                                                           \
    int mode, int rank, int m, int n, const T *a, int lda, int64_t step_a, Q R *s, int64_t step_s, \
        Q T *u, int ldu, int64_t step_u, Q T *v, int ldv, int64_t step_v
#define APPROXIMATE(TYPE) \
    strided(PROBLEM(TYPE, &(int64_t){rank}, count), step_a, step_s, step_u, step_v)
#define BYTES (size < 0 ? 0 : size * sizeof *work)

#define FORMS(L, T, R, TYPE)                                                                     \
    int cusolverDn##L##gesvdj_bufferSize(Solver solver, int mode, int economy,                   \
                                         ARRAYS(T, R, const), int *size, gesvdjInfo_t how) {     \
        return ask_typed(solver, PROBLEM(TYPE, ECONOMY, 1), size);                               \
    }                                                                                            \
    int cusolverDn##L##gesvdj(Solver solver, int mode, int economy, ARRAYS(T, R, ), T *work,     \
                              int size, int *info, gesvdjInfo_t how) {                           \
        return decompose(solver, PROBLEM(TYPE, ECONOMY, 1), work, BYTES, info);                  \
    }                                                                                            \
    int cusolverDn##L##gesvdjBatched_bufferSize(Solver solver, int mode, ARRAYS(T, R, const),    \
                                                int *size, gesvdjInfo_t how, int count) {        \
        return ask_typed(solver, PROBLEM(TYPE, NULL, count), size);                              \
    }                                                                                            \
    int cusolverDn##L##gesvdjBatched(Solver solver, int mode, ARRAYS(T, R, ), T *work, int size, \
                                     int *info, gesvdjInfo_t how, int count) {                   \
        return decompose(solver, PROBLEM(TYPE, NULL, count), work, BYTES, info);                 \
    }                                                                                            \
    int cusolverDn##L##gesvdaStridedBatched_bufferSize(Solver solver, STRIDED(T, R, const),      \
                                                       int *size, int count) {                   \
        return ask_typed(solver, APPROXIMATE(TYPE), size);                                       \
    }                                                                                            \
    int cusolverDn##L##gesvdaStridedBatched(Solver solver, STRIDED(T, R, ), T *work, int size,   \
                                            int *info, double *norms, int count) {               \
        struct svd p = APPROXIMATE(TYPE);                                                        \
        return decompose(solver, p, work, BYTES, info) ?: residuals(solver, p, norms);           \
    }
EACH_TYPE(FORMS)

int cusolverDnCreateGesvdjInfo(gesvdjInfo_t *made) {
    return !made ? INVALID : (*made = malloc(1)) ? 0 : NO_MEMORY;
}

int cusolverDnDestroyGesvdjInfo(gesvdjInfo_t how) { return free(how), 0; }

/* No Jacobi sweep is made, and an iteration that has converged leaves nothing off the diagonal. */
int cusolverDnXgesvdjGetSweeps(Solver solver, gesvdjInfo_t how, int *sweeps) {
    return how && sweeps ? *sweeps = 0 : INVALID;
}

int cusolverDnXgesvdjGetResidual(Solver solver, gesvdjInfo_t how, double *residual) {
    return how && residual ? *residual = 0, 0 : INVALID;
}

#define OPERANDS(Q)                                                                              \
    int type, Q void *a, int64_t lda, int s_type, Q void *s, int u_type, Q void *u, int64_t ldu, \
        int v_type, Q void *v, int64_t ldv, int compute
#define CHECK_OPERANDS \
    (ALIKE(type, u_type, v_type, compute) ?: ALIKE(real_type(type), s_type) \
         ?: SIZES(m, n, lda, ldu, ldv))

int cusolverDnXgesvd_bufferSize(Solver solver, Params params, int8_t left, int8_t right, int64_t m,
                                int64_t n, OPERANDS(const), size_t *device, size_t *host) {
    return CHECK_OPERANDS ?: ask_bytes(solver, (m < n ? m : n) * size_of(s_type), device, host);
}

int cusolverDnXgesvd(Solver solver, Params params, int8_t left, int8_t right, int64_t m, int64_t n,
                     OPERANDS(), WORKSPACES, int *info) {
    TRY(CHECK_OPERANDS);
    if (work_size < (m < n ? m : n) * size_of(s_type)) return INVALID;
    return TYPED(type, gesvd, gesvd, left, right, m, n, a, lda, s, u, ldu, v, ldv, NULL, 0, work,
                 info);
}

static int ask_generic(Solver solver, struct svd p, size_t *device, size_t *host) {
    return check(&p) ?: ask_bytes(solver, lay_out(&p, NULL).size, device, host);
}

int cusolverDnXgesvdp_bufferSize(Solver solver, Params params, int mode, int economy, int64_t m,
                                 int64_t n, OPERANDS(const), size_t *device, size_t *host) {
    return CHECK_OPERANDS ?: ask_generic(solver, PROBLEM(type, ECONOMY, 1), device, host);
}

int cusolverDnXgesvdp(Solver solver, Params params, int mode, int economy, int64_t m, int64_t n,
                      OPERANDS(), WORKSPACES, int *info, double *perturbation) {
    if (perturbation) *perturbation = 0;
    return CHECK_OPERANDS ?: decompose(solver, PROBLEM(type, ECONOMY, 1), work, work_size, info);
}

static struct svd sides(struct svd p, char left, char right) {
    return p.u.cols *= left == 'S', p.v.cols *= right == 'S', p;
}
#define RANDOMISED                                                                               \
    Solver solver, Params params, int8_t left, int8_t right, int64_t m, int64_t n, int64_t rank, \
        int64_t extra, int64_t steps
#define LARGEST sides(problem(type, true, &rank, m, n, a, lda, s, u, ldu, v, ldv, 1), left, right)

int cusolverDnXgesvdr_bufferSize(RANDOMISED, OPERANDS(const), size_t *device, size_t *host) {
    return CHECK_OPERANDS ?: ask_generic(solver, LARGEST, device, host);
}

int cusolverDnXgesvdr(RANDOMISED, OPERANDS(), WORKSPACES, int *info) {
    return CHECK_OPERANDS ?: decompose(solver, LARGEST, work, work_size, info);
}
