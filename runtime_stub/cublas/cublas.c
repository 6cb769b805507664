/* cuBLAS's handles, matrix products and triangular solves, on hipBLAS. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "abi/blas.h"
#include "common/libcuda.h"

typedef struct blas {
    Handle hip;
    CUstream stream;
    int math_mode, pointer_mode;
} *Blas;

/* Parameters that many calls share, and their names as arguments. */
#define PRODUCT Blas blas, int op_a, int op_b, int m, int n, int k, const void *alpha
#define TYPED(x) const void *x, int x##_type, int ld##x
#define PLAIN(x) const void *x, int ld##x
#define PASS(x) x, x##_type, ld##x
#define SOLVE \
    int side, int fill, int op, int diagonal, int m, int n, const void *alpha, PLAIN(a), PLAIN(b)
#define HIP_PRODUCT Handle, int, int, int, int, int, const void *

#define HIPBLAS(X)                                                                           \
    X(Create, Handle *)                                                                      \
    X(Destroy, Handle)                                                                       \
    X(SetStream, Handle, CUstream)                                                           \
    X(SetPointerMode, Handle, int)                                                           \
    X(GemmEx, HIP_PRODUCT, TYPED(a), TYPED(b), const void *, TYPED(c), int, int)             \
    X(GemmBatchedEx, HIP_PRODUCT, TYPED(a), TYPED(b), const void *, TYPED(c), int, int, int) \
    X(GemmStridedBatchedEx, HIP_PRODUCT, TYPED(a), int64_t, TYPED(b), int64_t, const void *, \
      TYPED(c), int64_t, int, int, int)                                                      \
    X(Strsm, Handle, SOLVE)                                                                  \
    X(Dtrsm, Handle, SOLVE)                                                                  \
    X(StrsmBatched, Handle, SOLVE, int)                                                      \
    X(DtrsmBatched, Handle, SOLVE, int)

#define MEMBER(name, ...) int (*name)(__VA_ARGS__);
static struct {
    HIPBLAS(MEMBER)
} hipblas;
static bool opened;

/* ROCm 6 has the calls that take hipDataType under _v2; ROCm 7 has only those, under the plain
 * name. */
static bool look_up(void *slot, void *library, const char *name) {
    char revised[64];
    snprintf(revised, sizeof revised, "%s_v2", name);
    void *function = dlsym(library, revised) ?: dlsym(library, name);
    if (!function) ptxc_say("the hipBLAS library lacks %s\n  help: install ROCm 6 or 7", name);
    memcpy(slot, &function, sizeof function);
    return function;
}

static void open_hipblas(void) {
    void *library = ptxc_open_rocm("PTXC_HIPBLAS_LIBRARY", "hipblas", (const int[]){3, 2, 0});
#define LOOK_UP(name, ...) &&look_up(&hipblas.name, library, "hipblas" #name)
    opened = library HIPBLAS(LOOK_UP);
}

static const struct status {
    int hip;
    cublasStatus_t cuda;
    const char *name, *text;
} STATUSES[] = {
#define STATUS(name, text) \
    {HIPBLAS_STATUS_##name, CUBLAS_STATUS_##name, "CUBLAS_STATUS_" #name, text}
    STATUS(INTERNAL_ERROR, "internal error"), /* first, since it stands for any other */
    STATUS(SUCCESS, "success"),
    STATUS(NOT_INITIALIZED, "the library or the handle is not set up"),
    STATUS(ALLOC_FAILED, "out of memory"),
    STATUS(INVALID_VALUE, "invalid argument"),
    STATUS(ARCH_MISMATCH, "the device lacks a feature"),
    STATUS(MAPPING_ERROR, "device memory cannot be reached"),
    STATUS(EXECUTION_FAILED, "a kernel failed"),
    STATUS(NOT_SUPPORTED, "not supported"),
};

static const struct status *find_status(cublasStatus_t status) {
    for (size_t i = 0; i < LENGTH(STATUSES); i++)
        if (STATUSES[i].cuda == status) return &STATUSES[i];
    return STATUSES;
}

EXPORT const char *cublasGetStatusName(cublasStatus_t status) { return find_status(status)->name; }
EXPORT const char *cublasGetStatusString(cublasStatus_t status) {
    return find_status(status)->text;
}

static cublasStatus_t from_hip(int status, const char *call) {
    if (status == HIPBLAS_STATUS_INVALID_ENUM) return CUBLAS_STATUS_INVALID_VALUE;
    if (status == HIPBLAS_STATUS_NOT_SUPPORTED)
        ptxc_say("hipBLAS does not support %s with these arguments", call);
    for (size_t i = 0; i < LENGTH(STATUSES); i++)
        if (STATUSES[i].hip == status) return STATUSES[i].cuda;
    return CUBLAS_STATUS_INTERNAL_ERROR;
}

#define CALL_BLAS(name, ...)                               \
    (!blas || ptxc_enter() ? CUBLAS_STATUS_NOT_INITIALIZED \
                           : from_hip(hipblas.name(blas->hip, ##__VA_ARGS__), #name))

EXPORT cublasStatus_t cublasCreate_v2(Blas *made) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!made) return CUBLAS_STATUS_INVALID_VALUE;
    if (ptxc_enter()) return CUBLAS_STATUS_NOT_INITIALIZED;
    pthread_once(&once, open_hipblas);
    if (!opened) return CUBLAS_STATUS_NOT_INITIALIZED;
    Blas blas = calloc(1, sizeof *blas);
    cublasStatus_t status =
        blas ? from_hip(hipblas.Create(&blas->hip), "Create") : CUBLAS_STATUS_ALLOC_FAILED;
    if (status) free(blas);
    else *made = blas;
    return status;
}

EXPORT cublasStatus_t cublasDestroy_v2(Blas blas) {
    if (!blas) return CUBLAS_STATUS_NOT_INITIALIZED;
    /* During exit, hipBLAS may be gone already, and the handle with it. */
    cublasStatus_t status = ptxc_enter() ? CUBLAS_STATUS_SUCCESS : CALL_BLAS(Destroy);
    free(blas);
    return status;
}

EXPORT cublasStatus_t cublasSetStream_v2(Blas blas, CUstream stream) {
    TRY(CALL_BLAS(SetStream, hip_stream(stream)));
    blas->stream = stream;
    return CUBLAS_STATUS_SUCCESS;
}

EXPORT cublasStatus_t cublasSetPointerMode_v2(Blas blas, int mode) {
    if (mode != CUBLAS_POINTER_MODE_HOST && mode != CUBLAS_POINTER_MODE_DEVICE)
        return CUBLAS_STATUS_INVALID_VALUE;
    TRY(CALL_BLAS(SetPointerMode, mode));
    blas->pointer_mode = mode;
    return CUBLAS_STATUS_SUCCESS;
}

/* A math mode permits less precision, and never demands it. */
EXPORT cublasStatus_t cublasSetMathMode(Blas blas, int mode) {
    if (!blas) return CUBLAS_STATUS_NOT_INITIALIZED;
    blas->math_mode = mode;
    return CUBLAS_STATUS_SUCCESS;
}

/* Memory on offer, which hipBLAS does not need: it keeps its own. */
EXPORT cublasStatus_t cublasSetWorkspace_v2(Blas blas, void *memory, size_t size) {
    (void)memory, (void)size;
    return blas ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_INITIALIZED;
}

#define GETTER(name, type, value)                        \
    EXPORT cublasStatus_t name(Blas blas, type *out) {   \
        if (!blas) return CUBLAS_STATUS_NOT_INITIALIZED; \
        if (!out) return CUBLAS_STATUS_INVALID_VALUE;    \
        *out = value;                                    \
        return CUBLAS_STATUS_SUCCESS;                    \
    }
GETTER(cublasGetStream_v2, CUstream, blas->stream)
GETTER(cublasGetPointerMode_v2, int, blas->pointer_mode)
GETTER(cublasGetMathMode, int, blas->math_mode)

/* Turns a choice that cuBLAS counts from 0 into hipBLAS's. 0 is none of hipBLAS's, and is refused.
 */
#define CHOOSE(index, ...) \
    ((unsigned)index < LENGTH(((int[]){__VA_ARGS__})) ? (int[]){__VA_ARGS__}[index] : 0)
#define OPERATION(op) CHOOSE(op, HIPBLAS_OP_N, HIPBLAS_OP_T, HIPBLAS_OP_C)
#define PRODUCT_FOR_HIP OPERATION(op_a), OPERATION(op_b), m, n, k, alpha

/* Older programs name the precision by a data type. A fast mode is met by the full precision. */
static int precision(int compute) {
    switch (compute) {
    case CUDA_R_16F:
    case CUBLAS_COMPUTE_16F:
    case CUBLAS_COMPUTE_16F_PEDANTIC: return HIPBLAS_COMPUTE_16F;
    case CUDA_R_32F:
    case CUBLAS_COMPUTE_32F:
    case CUBLAS_COMPUTE_32F_PEDANTIC:
    case CUBLAS_COMPUTE_32F_FAST_16F:
    case CUBLAS_COMPUTE_32F_FAST_16BF:
    case CUBLAS_COMPUTE_32F_FAST_TF32: return HIPBLAS_COMPUTE_32F;
    case CUDA_R_64F:
    case CUBLAS_COMPUTE_64F:
    case CUBLAS_COMPUTE_64F_PEDANTIC: return HIPBLAS_COMPUTE_64F;
    case CUDA_R_32I:
    case CUBLAS_COMPUTE_32I:
    case CUBLAS_COMPUTE_32I_PEDANTIC: return HIPBLAS_COMPUTE_32I;
    default: return -1;
    }
}

static float from_half(const void *at) {
    uint16_t half;
    memcpy(&half, at, sizeof half);
    int exponent = half >> 10 & 31, fraction = half & 1023;
    float size = exponent == 31 ? (fraction ? __builtin_nanf("") : __builtin_inff())
                 : exponent     ? (float)(fraction + 1024) * 0x1p-25f * (float)(1 << exponent)
                                : (float)fraction * 0x1p-24f;
    return half >> 15 ? -size : size;
}

/* In half precision NVIDIA's tensor cores round once for many terms. rocBLAS on an Instinct card
 * rounds after each, and leaves the matrix units idle. So such a sum is made in single precision,
 * wherever the host can widen the scalars. */
#define WIDEN_HALF_SUMS                                                                     \
    float wide[2];                                                                          \
    if ((compute == CUDA_R_16F || compute == CUBLAS_COMPUTE_16F) && c_type == CUDA_R_16F && \
        alpha && beta && blas && blas->pointer_mode == CUBLAS_POINTER_MODE_HOST) {          \
        wide[0] = from_half(alpha), wide[1] = from_half(beta);                              \
        alpha = &wide[0], beta = &wide[1], compute = CUBLAS_COMPUTE_32F;                    \
    }

/* The algorithm names a kernel of NVIDIA's, so hipBLAS chooses its own. */
#define HOW int compute, int algorithm
#define HOW_FOR_HIP precision(compute), ((void)algorithm, HIPBLAS_GEMM_DEFAULT)

EXPORT cublasStatus_t cublasGemmEx(PRODUCT, TYPED(a), TYPED(b), const void *beta, TYPED(c), HOW) {
    WIDEN_HALF_SUMS
    return CALL_BLAS(GemmEx, PRODUCT_FOR_HIP, PASS(a), PASS(b), beta, PASS(c), HOW_FOR_HIP);
}

EXPORT cublasStatus_t cublasGemmBatchedEx(PRODUCT, TYPED(a), TYPED(b), const void *beta, TYPED(c),
                                          int count, HOW) {
    WIDEN_HALF_SUMS
    return CALL_BLAS(GemmBatchedEx, PRODUCT_FOR_HIP, PASS(a), PASS(b), beta, PASS(c), count,
                     HOW_FOR_HIP);
}

EXPORT cublasStatus_t cublasGemmStridedBatchedEx(PRODUCT, TYPED(a), int64_t a_stride, TYPED(b),
                                                 int64_t b_stride, const void *beta, TYPED(c),
                                                 int64_t c_stride, int count, HOW) {
    WIDEN_HALF_SUMS
    return CALL_BLAS(GemmStridedBatchedEx, PRODUCT_FOR_HIP, PASS(a), a_stride, PASS(b), b_stride,
                     beta, PASS(c), c_stride, count, HOW_FOR_HIP);
}

#define SAME_PRODUCT blas, op_a, op_b, m, n, k, alpha

EXPORT cublasStatus_t cublasSgemmEx(PRODUCT, TYPED(a), TYPED(b), const void *beta, TYPED(c)) {
    return cublasGemmEx(SAME_PRODUCT, PASS(a), PASS(b), beta, PASS(c), CUBLAS_COMPUTE_32F, 0);
}

/* The three products in which everything has one type. */
#define PRODUCTS(plain, stem, type)                                                                \
    EXPORT cublasStatus_t plain(PRODUCT, PLAIN(a), PLAIN(b), const void *beta, PLAIN(c)) {         \
        return cublasGemmEx(SAME_PRODUCT, a, type, lda, b, type, ldb, beta, c, type, ldc, type,    \
                            0);                                                                    \
    }                                                                                              \
    EXPORT cublasStatus_t stem##Batched(PRODUCT, PLAIN(a), PLAIN(b), const void *beta, PLAIN(c),   \
                                        int count) {                                               \
        return cublasGemmBatchedEx(SAME_PRODUCT, a, type, lda, b, type, ldb, beta, c, type, ldc,   \
                                   count, type, 0);                                                \
    }                                                                                              \
    EXPORT cublasStatus_t stem##StridedBatched(PRODUCT, PLAIN(a), int64_t a_stride, PLAIN(b),      \
                                               int64_t b_stride, const void *beta, PLAIN(c),       \
                                               int64_t c_stride, int count) {                      \
        return cublasGemmStridedBatchedEx(SAME_PRODUCT, a, type, lda, a_stride, b, type, ldb,      \
                                          b_stride, beta, c, type, ldc, c_stride, count, type, 0); \
    }
PRODUCTS(cublasHgemm, cublasHgemm, CUDA_R_16F)
PRODUCTS(cublasSgemm_v2, cublasSgemm, CUDA_R_32F)
PRODUCTS(cublasDgemm_v2, cublasDgemm, CUDA_R_64F)

#define SOLVE_FOR_HIP                                                                  \
    CHOOSE(side, HIPBLAS_SIDE_LEFT, HIPBLAS_SIDE_RIGHT),                               \
        CHOOSE(fill, HIPBLAS_FILL_MODE_LOWER, HIPBLAS_FILL_MODE_UPPER), OPERATION(op), \
        CHOOSE(diagonal, HIPBLAS_DIAG_NON_UNIT, HIPBLAS_DIAG_UNIT), m, n, alpha, a, lda, b, ldb
#define SOLVES(name)                                                           \
    EXPORT cublasStatus_t cublas##name##_v2(Blas blas, SOLVE) {                \
        return CALL_BLAS(name, SOLVE_FOR_HIP);                                 \
    }                                                                          \
    EXPORT cublasStatus_t cublas##name##Batched(Blas blas, SOLVE, int count) { \
        return CALL_BLAS(name##Batched, SOLVE_FOR_HIP, count);                 \
    }
SOLVES(Strsm)
SOLVES(Dtrsm)
