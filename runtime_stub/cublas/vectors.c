/* The functions of level 1 that take their types as arguments, where hipBLAS has none. */
#include "cublas/cublas.h"

typedef cublasHandle_t Blas;
typedef int64_t Size;

static cublasStatus_t refuse_types(Blas blas) {
    return blas ? CUBLAS_STATUS_NOT_SUPPORTED : CUBLAS_STATUS_NOT_INITIALIZED;
}

static bool is_16_bits(int type) { return type == CUDA_R_16F || type == CUDA_R_16BF; }

#define TYPED(x) void *x, int x##_type, Size inc##x
#define VIEW(x) vector_view(x, x##_type, n, inc##x, 0, false)

cublasStatus_t cublasCopyEx_64(Blas blas, Size n, const TYPED(x), TYPED(y)) {
    if (x_type != y_type || !size_of(x_type)) return refuse_types(blas);
    HOLD(blas);
    return assign(VIEW(y), VIEW(x), n, 1, 1, blas->lanes->stream);
}

cublasStatus_t cublasSwapEx_64(Blas blas, Size n, TYPED(x), TYPED(y)) {
    if (x_type != y_type || !size_of(x_type)) return refuse_types(blas);
    HOLD(blas);
    if (n <= 0) return CUBLAS_STATUS_SUCCESS;
    struct scratch scratch = {.stream = blas->lanes->stream};
    struct view old = VIEW(x);
    cublasStatus_t status = stage(&old, x_type, n, 1, 1, &scratch);
    if (!status) status = assign(VIEW(x), VIEW(y), n, 1, 1, scratch.stream);
    return end_scratch(&scratch, status ?: assign(VIEW(y), old, n, 1, 1, scratch.stream));
}

cublasStatus_t cublasAsumEx_64(Blas blas, Size n, const TYPED(x), void *sum, int sum_type,
                               int execution) {
    if (sum_type != part_of(x_type) || part_of(execution) != sum_type) return refuse_types(blas);
    switch (x_type) {
    case CUDA_R_32F: return cublasSasum_v2_64(blas, n, x, incx, sum);
    case CUDA_R_64F: return cublasDasum_v2_64(blas, n, x, incx, sum);
    case CUDA_C_32F: return cublasScasum_v2_64(blas, n, x, incx, sum);
    case CUDA_C_64F: return cublasDzasum_v2_64(blas, n, x, incx, sum);
    default: return refuse_types(blas);
    }
}

/* 16-bit numbers are searched in a wider copy. */
#define EXTREME(name, suffix, I)                                                                 \
    cublasStatus_t cublasI##name##Ex##suffix(Blas blas, I n, const void *x, int x_type, I incx,  \
                                             I *index) {                                         \
        switch (x_type) {                                                                        \
        case CUDA_R_32F: return cublasIs##name##_v2##suffix(blas, n, x, incx, index);            \
        case CUDA_R_64F: return cublasId##name##_v2##suffix(blas, n, x, incx, index);            \
        case CUDA_C_32F: return cublasIc##name##_v2##suffix(blas, n, x, incx, index);            \
        case CUDA_C_64F: return cublasIz##name##_v2##suffix(blas, n, x, incx, index);            \
        }                                                                                        \
        if (!is_16_bits(x_type)) return refuse_types(blas);                                      \
        if (n <= 0 || incx <= 0) return cublasIs##name##_v2##suffix(blas, n, x, incx, index);    \
        HOLD(blas);                                                                              \
        struct scratch scratch = {.stream = blas->lanes->stream};                                \
        struct view wide = VIEW(x);                                                              \
        cublasStatus_t status = stage(&wide, CUDA_R_32F, n, 1, 1, &scratch);                     \
        return end_scratch(&scratch,                                                             \
                           status ?: cublasIs##name##_v2##suffix(blas, n, wide.data, 1, index)); \
    }
EXTREME(amax, , int)
EXTREME(amin, , int)
EXTREME(amax, _64, Size)
EXTREME(amin, _64, Size)

/* Calls the function for a real type, if all of the types are that one. */
#define FOR_REALS(are_alike, name, ...)                                         \
    (are_alike) && execution == CUDA_R_32F   ? cublasS##name(blas, __VA_ARGS__) \
    : (are_alike) && execution == CUDA_R_64F ? cublasD##name(blas, __VA_ARGS__) \
                                             : refuse_types(blas)

cublasStatus_t cublasRotgEx(Blas blas, void *a, void *b, int ab_type, void *c, void *s, int cs_type,
                            int execution) {
    bool are_alike = ab_type == execution && cs_type == execution;
    return FOR_REALS(are_alike, rotg_v2, a, b, c, s);
}

cublasStatus_t cublasRotmEx_64(Blas blas, Size n, TYPED(x), TYPED(y), const void *h, int h_type,
                               int execution) {
    bool are_alike = x_type == execution && y_type == execution && h_type == execution;
    return FOR_REALS(are_alike, rotm_v2_64, n, x, incx, y, incy, h);
}

cublasStatus_t cublasRotmgEx(Blas blas, void *d1, int d1_type, void *d2, int d2_type, void *x,
                             int x_type, const void *y, int y_type, void *h, int h_type,
                             int execution) {
    bool are_alike = d1_type == execution && d2_type == execution && x_type == execution &&
                     y_type == execution && h_type == execution;
    return FOR_REALS(are_alike, rotmg_v2, d1, d2, x, y, h);
}
