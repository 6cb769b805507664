/* The first interface, cublas.h: no handles, letters for modes, scalars by value, a kept status. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "cublas/cublas.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct legacy {
    CUdevice device;
    cublasHandle_t blas;
    struct legacy *next;
} *devices;
static _Thread_local cublasStatus_t last_status;

static cublasStatus_t keep(cublasStatus_t status) { return last_status = status; }

/* The current device's. It is made at first use, since programs often leave cublasInit out. */
static struct legacy *current(bool makes) {
    CUdevice device;
    if (ptxc_enter() || cuCtxGetDevice(&device)) return NULL;
    pthread_mutex_lock(&lock);
    struct legacy *each = devices;
    while (each && each->device != device) each = each->next;
    if (!each && (each = malloc(sizeof *each)))
        *each = (struct legacy){device, NULL, devices}, devices = each;
    if (each && !each->blas && makes) cublasCreate_v2(&each->blas);
    pthread_mutex_unlock(&lock);
    return each;
}

static cublasHandle_t handle(void) {
    struct legacy *found = current(true);
    return found ? found->blas : NULL;
}

cublasStatus_t cublasInit(void) {
    return handle() ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_INITIALIZED;
}

cublasStatus_t cublasShutdown(void) {
    struct legacy *found = current(false);
    return cublasDestroy_v2(found ? __atomic_exchange_n(&found->blas, NULL, __ATOMIC_SEQ_CST)
                                  : NULL);
}

cublasStatus_t cublasGetError(void) {
    cublasStatus_t status = last_status;
    return keep(CUBLAS_STATUS_SUCCESS), status;
}

cublasStatus_t cublasSetKernelStream(CUstream stream) {
    return cublasSetStream_v2(handle(), stream);
}

cublasStatus_t cublasAlloc(int count, int size, void **made) {
    if (count <= 0 || size <= 0 || !made) return CUBLAS_STATUS_INVALID_VALUE;
    if (ptxc_enter()) return CUBLAS_STATUS_NOT_INITIALIZED;
    return cuMemAlloc_v2(made, (size_t)count * size) ? CUBLAS_STATUS_ALLOC_FAILED
                                                     : CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasFree(void *memory) {
    if (ptxc_enter()) return CUBLAS_STATUS_NOT_INITIALIZED;
    return memory && cuMemFree_v2(memory) ? CUBLAS_STATUS_INTERNAL_ERROR : CUBLAS_STATUS_SUCCESS;
}

void cublasXerbla(const char *routine, int parameter) {
    ptxc_say("parameter %d of %s has a wrong value", parameter, routine);
}

/* The letters stand in the order of the enumeration. */
static int mode(const char *letters, char letter) {
    const char *found = letter ? strchr(letters, toupper((unsigned char)letter)) : NULL;
    return found ? (int)(found - letters) : -1;
}
#define OP(letter) mode("NTC", letter)
#define FILL mode("LU", fill)
#define SIDE mode("LR", side)
#define TRIANGLE char fill, char op, char diagonal
#define SAME_TRIANGLE FILL, OP(op), mode("NU", diagonal)

/* Parameters: a matrix or a vector, with its step. */
#define IN(T, x) const T *x, int ld##x
#define OUT(T, x) T *x, int ld##x
#define PASS(x) x, ld##x

#define DO(name, parameters, ...) \
    void cublas##name parameters { keep(cublas##name##_v2(handle(), __VA_ARGS__)); }
#define GIVE(T, name, parameters, ...)                           \
    T cublas##name parameters {                                  \
        T result = {0};                                          \
        keep(cublas##name##_v2(handle(), __VA_ARGS__, &result)); \
        return result;                                           \
    }

/* clang-format off */
#define SCAL(name, T, Scale) DO(name, (int n, Scale alpha, OUT(T, x)), n, &alpha, PASS(x))
#define DOT(name, T) GIVE(T, name, (int n, IN(T, x), IN(T, y)), n, PASS(x), PASS(y))
#define REDUCE(Result, name, T) GIVE(Result, name, (int n, IN(T, x)), n, PASS(x))
#define ROT(name, T, Real, Sine) \
    DO(name, (int n, OUT(T, x), OUT(T, y), Real c, Sine s), n, PASS(x), PASS(y), &c, &s)
#define GER(name, T) \
    DO(name, (int m, int n, T alpha, IN(T, x), IN(T, y), OUT(T, a)), \
       m, n, &alpha, PASS(x), PASS(y), PASS(a))

/* Symmetric matrices of real numbers and Hermitian ones of complex numbers. */
#define MIRRORED(full, band, packed, T, Real) \
    DO(full##mv, (char fill, int n, T alpha, IN(T, a), IN(T, x), T beta, OUT(T, y)), \
       FILL, n, &alpha, PASS(a), PASS(x), &beta, PASS(y)) \
    DO(band##mv, (char fill, int n, int k, T alpha, IN(T, a), IN(T, x), T beta, OUT(T, y)), \
       FILL, n, k, &alpha, PASS(a), PASS(x), &beta, PASS(y)) \
    DO(packed##mv, (char fill, int n, T alpha, const T *a, IN(T, x), T beta, OUT(T, y)), \
       FILL, n, &alpha, a, PASS(x), &beta, PASS(y)) \
    DO(full##r, (char fill, int n, Real alpha, IN(T, x), OUT(T, a)), \
       FILL, n, &alpha, PASS(x), PASS(a)) \
    DO(packed##r, (char fill, int n, Real alpha, IN(T, x), T *a), FILL, n, &alpha, PASS(x), a) \
    DO(full##r2, (char fill, int n, T alpha, IN(T, x), IN(T, y), OUT(T, a)), \
       FILL, n, &alpha, PASS(x), PASS(y), PASS(a)) \
    DO(packed##r2, (char fill, int n, T alpha, IN(T, x), IN(T, y), T *a), \
       FILL, n, &alpha, PASS(x), PASS(y), a)

#define MIRRORED_PRODUCTS(stem, T, Scale) \
    DO(stem##mm, (char side, char fill, int m, int n, T alpha, IN(T, a), IN(T, b), T beta, \
                  OUT(T, c)), SIDE, FILL, m, n, &alpha, PASS(a), PASS(b), &beta, PASS(c)) \
    DO(stem##rk, (char fill, char op, int n, int k, Scale alpha, IN(T, a), Scale beta, OUT(T, c)), \
       FILL, OP(op), n, k, &alpha, PASS(a), &beta, PASS(c)) \
    DO(stem##r2k, (char fill, char op, int n, int k, T alpha, IN(T, a), IN(T, b), Scale beta, \
                   OUT(T, c)), FILL, OP(op), n, k, &alpha, PASS(a), PASS(b), &beta, PASS(c))

#define TRIANGULAR(L, T, ending) \
    DO(L##tr##ending, (TRIANGLE, int n, IN(T, a), OUT(T, x)), SAME_TRIANGLE, n, PASS(a), PASS(x)) \
    DO(L##tb##ending, (TRIANGLE, int n, int k, IN(T, a), OUT(T, x)), \
       SAME_TRIANGLE, n, k, PASS(a), PASS(x)) \
    DO(L##tp##ending, (TRIANGLE, int n, const T *a, OUT(T, x)), SAME_TRIANGLE, n, a, PASS(x))

#define FOR_ALL(L, T, type, Real) \
    DO(L##axpy, (int n, T alpha, IN(T, x), OUT(T, y)), n, &alpha, PASS(x), PASS(y)) \
    DO(L##copy, (int n, IN(T, x), OUT(T, y)), n, PASS(x), PASS(y)) \
    DO(L##swap, (int n, OUT(T, x), OUT(T, y)), n, PASS(x), PASS(y)) \
    SCAL(L##scal, T, T) ROT(L##rot, T, Real, T) \
    DO(L##gemv, (char op, int m, int n, T alpha, IN(T, a), IN(T, x), T beta, OUT(T, y)), \
       OP(op), m, n, &alpha, PASS(a), PASS(x), &beta, PASS(y)) \
    DO(L##gbmv, (char op, int m, int n, int below, int above, T alpha, IN(T, a), IN(T, x), T beta, \
                 OUT(T, y)), OP(op), m, n, below, above, &alpha, PASS(a), PASS(x), &beta, PASS(y)) \
    TRIANGULAR(L, T, mv) TRIANGULAR(L, T, sv) MIRRORED_PRODUCTS(L##sy, T, T) \
    DO(L##gemm, (char op_a, char op_b, int m, int n, int k, T alpha, IN(T, a), IN(T, b), T beta, \
                 OUT(T, c)), OP(op_a), OP(op_b), m, n, k, &alpha, PASS(a), PASS(b), &beta, PASS(c)) \
    DO(L##trmm, (char side, TRIANGLE, int m, int n, T alpha, IN(T, a), OUT(T, b)), \
       SIDE, SAME_TRIANGLE, m, n, &alpha, PASS(a), PASS(b), PASS(b)) \
    DO(L##trsm, (char side, TRIANGLE, int m, int n, T alpha, IN(T, a), OUT(T, b)), \
       SIDE, SAME_TRIANGLE, m, n, &alpha, PASS(a), PASS(b))

#define FOR_REALS(L, T, type, Real) \
    DOT(L##dot, T) REDUCE(T, L##asum, T) REDUCE(T, L##nrm2, T) GER(L##ger, T) \
    MIRRORED(L##sy, L##sb, L##sp, T, T) \
    DO(L##rotg, (T *a, T *b, T *c, T *s), a, b, c, s) \
    DO(L##rotm, (int n, OUT(T, x), OUT(T, y), const T *h), n, PASS(x), PASS(y), h) \
    DO(L##rotmg, (T *d1, T *d2, T *x, const T *y, T *h), d1, d2, x, y, h)

#define FOR_COMPLEX(L, T, type, Real) \
    DOT(L##dotu, T) DOT(L##dotc, T) GER(L##geru, T) GER(L##gerc, T) \
    MIRRORED(L##he, L##hb, L##hp, T, Real) MIRRORED_PRODUCTS(L##he, T, Real) \
    DO(L##rotg, (T *a, T b, Real *c, T *s), a, &b, c, s)

#define EXTREMES(stem, T) REDUCE(int, stem##amax, T) REDUCE(int, stem##amin, T)
#define MIXED(first, second, T, Real) \
    SCAL(first##scal, T, Real) ROT(first##rot, T, Real, Real) \
    REDUCE(Real, second##asum, T) REDUCE(Real, second##nrm2, T)

EACH_TYPE(FOR_ALL) REAL_TYPES(FOR_REALS) COMPLEX_TYPES(FOR_COMPLEX)
EXTREMES(Is, float) EXTREMES(Id, double) EXTREMES(Ic, cuComplex) EXTREMES(Iz, cuDoubleComplex)
MIXED(Cs, Sc, cuComplex, float) MIXED(Zd, Dz, cuDoubleComplex, double)
