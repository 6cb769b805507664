/* Matrix products. */
#include <string.h>

#include "cublas/cublas.h"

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

#define PRODUCT(T) cublasHandle_t blas, int op_a, int op_b, int m, int n, int k, const T *alpha
#define SAME_PRODUCT blas, op_a, op_b, m, n, k, alpha

#define TYPED(x, T) T x, int x##_type, int ld##x
#define FOR_HIP(x) x, x##_type, ld##x

/* The algorithm names a kernel of NVIDIA's, so hipBLAS chooses its own. */
#define MULTIPLY(function, ...)                                                                    \
    hipblasHandle_t hip;                                                                           \
    WIDEN_HALF_SUMS                                                                                \
    TRY(hip_handle(&hip, blas) ?: enter_hipblas());                                                \
    TRY(to_hip_operation(&op_a, op_a) ?: to_hip_operation(&op_b, op_b));                           \
    TRY(to_hip_type(&a_type, a_type) ?: to_hip_type(&b_type, b_type) ?: to_hip_type(&c_type, c_type));                                                                                            \
    (void)algorithm;                                                                               \
    return from_hipblas(function(hip, op_a, op_b, m, n, k, alpha, __VA_ARGS__, precision(compute), \
                                 HIPBLAS_GEMM_DEFAULT),                                            \
                        __func__)

cublasStatus_t cublasGemmEx(PRODUCT(void), TYPED(a, const void *), TYPED(b, const void *),
                            const void *beta, TYPED(c, void *), int compute, int algorithm) {
    MULTIPLY(hipblasGemmEx, FOR_HIP(a), FOR_HIP(b), beta, FOR_HIP(c));
}

cublasStatus_t cublasGemmBatchedEx(PRODUCT(void), TYPED(a, const void *const *),
                                   TYPED(b, const void *const *), const void *beta,
                                   TYPED(c, void *const *), int count, int compute, int algorithm) {
    MULTIPLY(hipblasGemmBatchedEx, (const void **)FOR_HIP(a), (const void **)FOR_HIP(b), beta,
             (void **)FOR_HIP(c), count);
}

cublasStatus_t cublasGemmStridedBatchedEx(PRODUCT(void), TYPED(a, const void *), int64_t a_stride,
                                          TYPED(b, const void *), int64_t b_stride,
                                          const void *beta, TYPED(c, void *), int64_t c_stride,
                                          int count, int compute, int algorithm) {
    MULTIPLY(hipblasGemmStridedBatchedEx, FOR_HIP(a), a_stride, FOR_HIP(b), b_stride, beta,
             FOR_HIP(c), c_stride, count);
}

/* The three products in which everything has one type. */
#define PRODUCTS(plain, stem, T, type)                                                             \
    cublasStatus_t plain(PRODUCT(T), const T *a, int lda, const T *b, int ldb, const T *beta,      \
                         T *c, int ldc) {                                                          \
        return cublasGemmEx(SAME_PRODUCT, a, type, lda, b, type, ldb, beta, c, type, ldc, type,    \
                            0);                                                                    \
    }                                                                                              \
    cublasStatus_t stem##Batched(PRODUCT(T), const T *const *a, int lda, const T *const *b,        \
                                 int ldb, const T *beta, T *const *c, int ldc, int count) {        \
        return cublasGemmBatchedEx(SAME_PRODUCT, (const void *)a, type, lda, (const void *)b,      \
                                   type, ldb, beta, (const void *)c, type, ldc, count, type, 0);   \
    }                                                                                              \
    cublasStatus_t stem##StridedBatched(PRODUCT(T), const T *a, int lda, int64_t a_stride,         \
                                        const T *b, int ldb, int64_t b_stride, const T *beta,      \
                                        T *c, int ldc, int64_t c_stride, int count) {              \
        return cublasGemmStridedBatchedEx(SAME_PRODUCT, a, type, lda, a_stride, b, type, ldb,      \
                                          b_stride, beta, c, type, ldc, c_stride, count, type, 0); \
    }
PRODUCTS(cublasHgemm, cublasHgemm, __half, CUDA_R_16F)
PRODUCTS(cublasSgemm_v2, cublasSgemm, float, CUDA_R_32F)
PRODUCTS(cublasDgemm_v2, cublasDgemm, double, CUDA_R_64F)
