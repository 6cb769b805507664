/* Products in mixed precision, and those that hipBLAS has no function for. */
#include "cublas/cublas.h"

typedef cublasHandle_t Blas;
typedef int64_t Size;

static bool is_half_sum(int compute) {
    return compute == CUDA_R_16F || compute == CUBLAS_COMPUTE_16F ||
           compute == CUBLAS_COMPUTE_16F_PEDANTIC;
}

static bool describes(const struct operand *x, Size rows, Size columns) {
    return is_operation(x->operation) && rows >= 0 && columns >= 0 &&
           holds_rows(x->ld, x->operation ? columns : rows);
}

static struct view view_for(const struct operand *x, bool is_listed) {
    struct view view = view_of(x->data, x->type, 1, x->ld, x->stride);
    view.is_listed = is_listed;
    return operated(view, x->operation);
}

/* The result, which the product has already, is also the addend. */
static cublasStatus_t multiply_views(Blas blas, struct product p, const void *alpha,
                                     const void *beta, int scalar_type, const char *call) {
    struct sum *s = &p.sum;
    if (!s->rows || !s->columns || !s->batches) return CUBLAS_STATUS_SUCCESS;
    if (!alpha || !beta) return CUBLAS_STATUS_INVALID_VALUE;
    s->y = s->out;
    s->alpha = scalar_view(alpha, scalar_type, blas->pointer_mode);
    s->beta = scalar_view(beta, scalar_type, blas->pointer_mode);
    if (p.k && !is_zero(&s->alpha) && (!p.a.data || !p.b.data)) return CUBLAS_STATUS_INVALID_VALUE;
    return multiply(blas->lanes, p, NULL, 0, call);
}

static cublasStatus_t gemm(Blas blas, struct gemm *g, int compute, const char *call) {
    HOLD(blas);
    if (!describes(&g->a, g->m, g->k) || !describes(&g->b, g->k, g->n) ||
        !describes(&g->c, g->m, g->n) || g->batches < 0)
        return CUBLAS_STATUS_INVALID_VALUE;
    if ((g->sums = sums_type(compute, g->a.type, g->b.type, g->c.type)) < 0)
        return CUBLAS_STATUS_NOT_SUPPORTED;
    const bool is_direct = !would_wait_in_capture(blas);
    if (compute == CUBLAS_COMPUTE_16F_PEDANTIC && is_direct) g->sums = CUDA_R_16F;
    int scalar_type = is_half_sum(compute) ? CUDA_R_16F : g->sums;
    float wide[2];
    if (scalar_type != g->sums && !blas->pointer_mode && g->alpha && g->beta) {
        wide[0] = (float)read_part(g->alpha, scalar_type), g->alpha = &wide[0];
        wide[1] = (float)read_part(g->beta, scalar_type), g->beta = &wide[1];
        scalar_type = g->sums;
    }
    if (scalar_type == g->sums && is_native(g->a.type, g->c.type, g->sums) && is_direct)
        return native_product(blas->lanes, g, call);
    struct product p = {{g->m, g->n, g->batches, .out = view_for(&g->c, g->is_listed)},
                        view_for(&g->a, g->is_listed),
                        view_for(&g->b, g->is_listed),
                        g->k,
                        g->sums};
    return multiply_views(blas, p, g->alpha, g->beta, scalar_type, call);
}

#define PRODUCT(T) Blas blas, int op_a, int op_b, Size m, Size n, Size k, const T *alpha
#define TYPED(x, T) T x, int x##_type, Size ld##x
#define GEMM(a_type, b_type, c_type, a_stride, b_stride, c_stride, count, is_listed, compute) \
    gemm(blas,                                                                                \
         &(struct gemm){m,                                                                    \
                        n,                                                                    \
                        k,                                                                    \
                        count,                                                                \
                        {a, a_type, lda, a_stride, op_a},                                     \
                        {b, b_type, ldb, b_stride, op_b},                                     \
                        {c, c_type, ldc, c_stride, CUBLAS_OP_N},                              \
                        is_listed,                                                            \
                        .alpha = alpha,                                                       \
                        .beta = beta},                                                        \
         compute, __func__)

cublasStatus_t cublasGemmEx_64(PRODUCT(void), TYPED(a, const void *), TYPED(b, const void *),
                               const void *beta, TYPED(c, void *), int compute, int algorithm) {
    (void)algorithm;
    return GEMM(a_type, b_type, c_type, 0, 0, 0, 1, false, compute);
}

cublasStatus_t cublasGemmBatchedEx_64(PRODUCT(void), TYPED(a, const void *const *),
                                      TYPED(b, const void *const *), const void *beta,
                                      TYPED(c, void *const *), Size count, int compute,
                                      int algorithm) {
    (void)algorithm;
    return GEMM(a_type, b_type, c_type, 0, 0, 0, count, true, compute);
}

cublasStatus_t cublasGemmStridedBatchedEx_64(PRODUCT(void), TYPED(a, const void *), Size a_stride,
                                             TYPED(b, const void *), Size b_stride,
                                             const void *beta, TYPED(c, void *), Size c_stride,
                                             Size count, int compute, int algorithm) {
    (void)algorithm;
    return GEMM(a_type, b_type, c_type, a_stride, b_stride, c_stride, count, false, compute);
}

/* The three products in which everything has one type. */
#define PRODUCTS(plain, stem, T, type)                                                            \
    cublasStatus_t plain(PRODUCT(T), const T *a, Size lda, const T *b, Size ldb, const T *beta,   \
                         T *c, Size ldc) {                                                        \
        return GEMM(type, type, type, 0, 0, 0, 1, false, type);                                   \
    }                                                                                             \
    cublasStatus_t stem##Batched_64(PRODUCT(T), const T *const *a, Size lda, const T *const *b,   \
                                    Size ldb, const T *beta, T *const *c, Size ldc, Size count) { \
        return GEMM(type, type, type, 0, 0, 0, count, true, type);                                \
    }                                                                                             \
    cublasStatus_t stem##StridedBatched_64(PRODUCT(T), const T *a, Size lda, Size a_stride,       \
                                           const T *b, Size ldb, Size b_stride, const T *beta,    \
                                           T *c, Size ldc, Size c_stride, Size count) {           \
        return GEMM(type, type, type, a_stride, b_stride, c_stride, count, false, type);          \
    }
PRODUCTS(cublasHgemm_64, cublasHgemm, __half, CUDA_R_16F)
PRODUCTS(cublasSgemm_v2_64, cublasSgemm, float, CUDA_R_32F)
PRODUCTS(cublasDgemm_v2_64, cublasDgemm, double, CUDA_R_64F)
PRODUCTS(cublasCgemm_v2_64, cublasCgemm, cuComplex, CUDA_C_32F)
PRODUCTS(cublasZgemm_v2_64, cublasZgemm, cuDoubleComplex, CUDA_C_64F)

/* Each group is a batch, and the groups' pointers follow each other in the three arrays. */
#define GROUPS(I, T) \
    Blas blas, const int *op_a, const int *op_b, const I *m, const I *n, const I *k, const T *alpha
#define GROUPED(suffix, I)                                                                         \
    cublasStatus_t cublasGemmGroupedBatchedEx##suffix(                                             \
        GROUPS(I, void), const void *const *a, int a_type, const I *lda, const void *const *b,     \
        int b_type, const I *ldb, const void *beta, void *const *c, int c_type, const I *ldc,      \
        I groups, const I *sizes, int compute) {                                                   \
        if (!blas) return CUBLAS_STATUS_NOT_INITIALIZED;                                           \
        if (groups < 0 || (groups && !(op_a && op_b && m && n && k && lda && ldb && ldc &&         \
                                       sizes && alpha && beta)))                                   \
            return CUBLAS_STATUS_INVALID_VALUE;                                                    \
        int size = is_half_sum(compute) ? 2 : size_of(sums_type(compute, a_type, b_type, c_type)); \
        for (I g = 0, first = 0; g < groups; first += sizes[g++])                                  \
            TRY(cublasGemmBatchedEx_64(blas, op_a[g], op_b[g], m[g], n[g], k[g],                   \
                                       (const char *)alpha + g * size, a + first, a_type, lda[g],  \
                                       b + first, b_type, ldb[g], (const char *)beta + g * size,   \
                                       c + first, c_type, ldc[g], sizes[g], compute, 0));          \
        return CUBLAS_STATUS_SUCCESS;                                                              \
    }                                                                                              \
    GROUPED_OF(S, float, CUDA_R_32F, suffix, I)                                                    \
    GROUPED_OF(D, double, CUDA_R_64F, suffix, I)
#define GROUPED_OF(L, T, type, suffix, I)                                                        \
    cublasStatus_t cublas##L##gemmGroupedBatched##suffix(                                        \
        GROUPS(I, T), const T *const *a, const I *lda, const T *const *b, const I *ldb,          \
        const T *beta, T *const *c, const I *ldc, I groups, const I *sizes) {                    \
        return cublasGemmGroupedBatchedEx##suffix(                                               \
            blas, op_a, op_b, m, n, k, alpha, (const void *)a, type, lda, (const void *)b, type, \
            ldb, beta, (const void *)c, type, ldc, groups, sizes, type);                         \
    }
GROUPED(, int)
GROUPED(_64, Size)

/* The vectors' leading dimensions are their increments. As rows, they suit a product of matrices.
 */
static cublasStatus_t gemv(Blas blas, const struct gemm *g, const char *call) {
    HOLD(blas);
    Size rows = g->a.operation ? g->n : g->m, k = g->a.operation ? g->m : g->n;
    if (!describes(&g->a, rows, k) || !g->b.ld || !g->c.ld || g->batches < 0)
        return CUBLAS_STATUS_INVALID_VALUE;
    if (!k) return CUBLAS_STATUS_SUCCESS; /* BLAS does not even scale y */
    struct view x = vector_view(g->b.data, g->b.type, k, g->b.ld, g->b.stride, g->is_listed);
    struct view y = vector_view(g->c.data, g->c.type, rows, g->c.ld, g->c.stride, g->is_listed);
    struct product p = {
        {rows, 1, g->batches, .out = y}, view_for(&g->a, g->is_listed), x, k, CUDA_R_32F};
    return multiply_views(blas, p, g->alpha, g->beta, CUDA_R_32F, call);
}

#define GEMV(in, out, a_stride, x_stride, y_stride, is_listed) \
    gemv(blas,                                                 \
         &(struct gemm){m,                                     \
                        n,                                     \
                        0,                                     \
                        count,                                 \
                        {a, in, lda, a_stride, op},            \
                        {x, in, incx, x_stride, 0},            \
                        {y, out, incy, y_stride, 0},           \
                        is_listed,                             \
                        .alpha = alpha,                        \
                        .beta = beta},                         \
         __func__)
#define NARROW_GEMV(letters, In, in, Out, out)                                                    \
    cublasStatus_t cublas##letters##gemvBatched_64(                                               \
        Blas blas, int op, Size m, Size n, const float *alpha, const In *const *a, Size lda,      \
        const In *const *x, Size incx, const float *beta, Out *const *y, Size incy, Size count) { \
        return GEMV(in, out, 0, 0, 0, true);                                                      \
    }                                                                                             \
    cublasStatus_t cublas##letters##gemvStridedBatched_64(                                        \
        Blas blas, int op, Size m, Size n, const float *alpha, const In *a, Size lda,             \
        Size a_stride, const In *x, Size incx, Size x_stride, const float *beta, Out *y,          \
        Size incy, Size y_stride, Size count) {                                                   \
        return GEMV(in, out, a_stride, x_stride, y_stride, false);                                \
    }
NARROW_GEMV(HSH, __half, CUDA_R_16F, __half, CUDA_R_16F)
NARROW_GEMV(HSS, __half, CUDA_R_16F, float, CUDA_R_32F)
NARROW_GEMV(TST, __nv_bfloat16, CUDA_R_16BF, __nv_bfloat16, CUDA_R_16BF)
NARROW_GEMV(TSS, __nv_bfloat16, CUDA_R_16BF, float, CUDA_R_32F)

/* NVIDIA's manual has a factor of 8-bit integers too, which its library refuses on an H200. */
#define RANK_UPDATE(name, T)                                                                   \
    cublasStatus_t cublasC##name##Ex_64(Blas blas, int fill, int op, Size n, Size k,           \
                                        const T *alpha, TYPED(a, const void *), const T *beta, \
                                        TYPED(c, void *)) {                                    \
        if (blas && (a_type != CUDA_C_32F || c_type != a_type))                                \
            return CUBLAS_STATUS_NOT_SUPPORTED;                                                \
        return cublasC##name##_v2_64(blas, fill, op, n, k, alpha, a, lda, beta, c, ldc);       \
    }
RANK_UPDATE(syrk, cuComplex)
RANK_UPDATE(herk, float)
