/* Products with dense vectors and matrices. hipSPARSE gives none in 16-bit floats, so such a
 * result is made in single precision, at the start of the caller's buffer. */
#include "common/kernels.h"
#include "cusparse/cusparse.h"

extern struct own_module halves_ptx;

enum stage { MEASURE, PREPARE, MULTIPLY };

struct result {
    void *values;
    int type, count;
    int64_t length, lines, ld, stride;
};

static uint64_t elements(const struct result *c) { return c->length * c->lines * c->count; }

static size_t wide_bytes(const struct result *c) {
    return (elements(c) * sizeof(float) + 256) & -256;
}

static int convert(Sparse sparse, struct result *c, void *wide, int widens) {
    uint64_t count = elements(c);
    void *arguments[] = {&c->values, &wide,      &c->length, &c->lines,
                         &c->ld,     &c->stride, &count,     &widens};
    const char *kernel = c->type == HIP_R_16F ? "convert_f16" : "convert_bf16";
    bool has_failed = launch_over(&halves_ptx, kernel, count, sparse->stream, arguments);
    return has_failed ? CUSPARSE_STATUS_EXECUTION_FAILED : 0;
}

struct product {
    Sparse sparse;
    int op_a, op_b;
    const void *alpha, *a, *b, *beta;
    void *c;
    int type, algorithm;
};

static int matrix_stage(const struct product *p, enum stage stage, void *buffer, size_t *size) {
#define MATRICES                                                                           \
    p->sparse->hip, p->op_a, p->op_b, p->alpha, (void *)p->a, (void *)p->b, p->beta, p->c, \
        p->type, p->algorithm
    return from_hipsparse(stage == MEASURE   ? hipsparseSpMM_bufferSize(MATRICES, size)
                          : stage == PREPARE ? hipsparseSpMM_preprocess(MATRICES, buffer)
                                             : hipsparseSpMM(MATRICES, buffer),
                          "cusparseSpMM");
}

/* `p` already names the wide result. */
static int widely(const struct product *p, struct result *c, enum stage stage, char *buffer,
                  size_t *size) {
    if (stage == MEASURE) return matrix_stage(p, stage, NULL, size) ?: (*size += wide_bytes(c), 0);
    if (!buffer) return INVALID;
    if (stage == PREPARE) return matrix_stage(p, stage, buffer + wide_bytes(c), NULL);
    TRY(convert(p->sparse, c, buffer, true));
    return matrix_stage(p, stage, buffer + wide_bytes(c), NULL)
               ?: convert(p->sparse, c, buffer, false);
}

static int by_matrix(struct product p, enum stage stage, void *buffer, size_t *size) {
    struct result c;
    int64_t rows, cols;
    int order;
    /* hipSPARSE's third needs the preprocessing that cuSPARSE leaves to the caller's choice. */
    if (p.algorithm == CUSPARSE_SPMM_CSR_ALG3) p.algorithm = CUSPARSE_SPMM_CSR_ALG2;
    TRY(to_hip_matrix_algorithm(&p.algorithm, p.algorithm));
    TRY(CALL(hipsparseDnMatGet(p.c, &rows, &cols, &c.ld, &c.values, &c.type, &order)));
    if (c.type != HIP_R_16F && c.type != HIP_R_16BF) return matrix_stage(&p, stage, buffer, size);
    c.length = order == HIPSPARSE_ORDER_ROW ? cols : rows, c.lines = rows + cols - c.length;
    TRY(CALL(hipsparseDnMatGetStridedBatch(p.c, &c.count, &c.stride)));
    TRY(CALL(hipsparseCreateDnMat((void *)&p.c, rows, cols, c.length ?: 1, buffer ?: c.values,
                                  HIP_R_32F, order)));
    int status = c.count > 1 ? CALL(hipsparseDnMatSetStridedBatch(p.c, c.count, rows * cols)) : 0;
    status = status ?: widely(&p, &c, stage, buffer, size);
    hipsparseDestroyDnMat(p.c);
    return status;
}

struct vector {
    int64_t size;
    void *values;
    int type;
};

/* The fastest call that keeps nothing. Compressed columns are the transposed matrix's rows. */
static int by_csrmv(const struct product *p, const struct view *a, const void *x, void *y) {
    const bool is_turned = a->format == HIPSPARSE_FORMAT_CSC;
    const int PLAIN = HIPSPARSE_OPERATION_NON_TRANSPOSE;
    const int op = !is_turned ? p->op_a : p->op_a == PLAIN ? HIPSPARSE_OPERATION_TRANSPOSE : PLAIN;
#define CSRMV(function)                                                                        \
    function(p->sparse->hip, op, is_turned ? a->cols : a->rows, is_turned ? a->rows : a->cols, \
             a->nnz, p->alpha, p->sparse->bases[a->base], a->values, a->starts, a->indices, x, \
             p->beta, y)
    return from_hipsparse(a->type == HIP_R_32F   ? CSRMV(hipsparseScsrmv)
                          : a->type == HIP_R_64F ? CSRMV(hipsparseDcsrmv)
                          : a->type == HIP_C_32F ? CSRMV(hipsparseCcsrmv)
                                                 : CSRMV(hipsparseZcsrmv),
                          "cusparseSpMV");
}

static bool suits_csrmv(const struct product *p, const struct view *a) {
    const bool is_complex = a->type == HIP_C_32F || a->type == HIP_C_64F;
    const bool conjugates = is_complex && p->op_a == HIPSPARSE_OPERATION_CONJUGATE_TRANSPOSE;
    return HAS(hipsparseScsrmv) && a->type == p->type &&
           (is_complex || a->type == HIP_R_32F || a->type == HIP_R_64F) &&
           (a->format == HIPSPARSE_FORMAT_CSR ||
            (a->format == HIPSPARSE_FORMAT_CSC && !conjugates)) &&
           a->start_type == HIPSPARSE_INDEX_32I && a->index_type == HIPSPARSE_INDEX_32I;
}

static int as_columns(struct product p, struct vector x, struct vector y, enum stage stage,
                      void *buffer, size_t *size) {
    struct dense_matrix *b = NULL, *c = NULL;
#define COLUMN(made, v) \
    hipsparseCreateDnMat(made, v.size, 1, v.size ?: 1, v.values, v.type, HIPSPARSE_ORDER_COL)
    int status = CALL(COLUMN(&b, x) ?: COLUMN(&c, y));
    p.b = b, p.c = c;
    status = status ?: by_matrix(p, stage, buffer, size);
    if (b) hipsparseDestroyDnMat(b);
    if (c) hipsparseDestroyDnMat(c);
    return status;
}

static int on_a_copy(const struct product *p, const struct view *a, enum stage stage, void *buffer,
                     size_t *size) {
    struct sparse_matrix *matrix;
    const bool is_compressed =
        a->format == HIPSPARSE_FORMAT_CSR || a->format == HIPSPARSE_FORMAT_CSC;
    const int how = is_compressed ? HIPSPARSE_SPMV_CSR_ALG2 : HIPSPARSE_SPMV_ALG_DEFAULT;
    if (stage == PREPARE) return 0;
    TRY(make_matrix(&matrix, a));
#define VECTORS p->sparse->hip, p->op_a, p->alpha, matrix, (void *)p->b, p->beta, p->c, p->type, how
    size_t needed = 0; /* it refuses a buffer that it has no use for */
    int status = hipsparseSpMV_bufferSize(VECTORS, stage == MEASURE ? size : &needed);
    if (!status && stage == MULTIPLY) status = hipsparseSpMV(VECTORS, needed ? buffer : NULL);
    cusparseDestroySpMat(matrix);
    return from_hipsparse(status, "cusparseSpMV");
}

/* hipSPARSE 4's own SpMV allocates, and ties a descriptor to its first operation. So it serves only
 * where nothing else does, and then on a descriptor that is used once. */
static int by_vector(struct product p, enum stage stage, void *buffer, size_t *size) {
    struct view a;
    struct vector x, y;
    const bool is_plain = p.op_a == HIPSPARSE_OPERATION_NON_TRANSPOSE;
    TRY(describe(&a, p.a));
    TRY(CALL(hipsparseDnVecGet((void *)p.b, &x.size, &x.values, &x.type)));
    TRY(CALL(hipsparseDnVecGet(p.c, &y.size, &y.values, &y.type)));
    if (x.size != (is_plain ? a.cols : a.rows) || y.size != (is_plain ? a.rows : a.cols))
        return INVALID;
    if (x.type != a.type || a.format == HIPSPARSE_FORMAT_COO_AOS)
        return on_a_copy(&p, &a, stage, buffer, size);
    if (y.type == a.type && suits_csrmv(&p, &a)) {
        if (stage == MEASURE) return size ? *size = 0 : INVALID;
        return stage == PREPARE ? 0 : by_csrmv(&p, &a, x.values, y.values);
    }
    /* That algorithm promises the same bits in each run. The default for rows already does. */
    const bool is_ordered = is_plain && p.algorithm == CUSPARSE_SPMV_COO_ALG2;
    p.algorithm = is_ordered ? CUSPARSE_SPMM_COO_ALG2 : CUSPARSE_SPMM_ALG_DEFAULT;
    return as_columns(p, x, y, stage, buffer, size);
}

static int begin(struct product *p) {
    if (!p->sparse) return INVALID;
    return enter_hipsparse() ?: to_hip_operation(&p->op_a, p->op_a)
                             ?: to_hip_operation(&p->op_b, p->op_b) ?: to_hip_type(&p->type, p->type);
}

#define STAGE(suffix, stage, Q, last, ...)                                                        \
    int cusparseSpMV##suffix(Sparse sparse, int op, const void *alpha, Q struct sparse_matrix *a, \
                             Q struct dense_vector *x, const void *beta, struct dense_vector *y,  \
                             int type, int how, last) {                                           \
        struct product p = {sparse, op, 0, alpha, a, x, beta, y, type, how};                      \
        return begin(&p) ?: by_vector(p, stage, __VA_ARGS__);                                     \
    }                                                                                             \
    int cusparseSpMM##suffix(Sparse sparse, int op_a, int op_b, const void *alpha,                \
                             READ struct sparse_matrix *a, READ struct dense_matrix *b,           \
                             const void *beta, struct dense_matrix *c, int type, int how, last) { \
        struct product p = {sparse, op_a, op_b, alpha, a, b, beta, c, type, how};                 \
        return begin(&p) ?: by_matrix(p, stage, __VA_ARGS__);                                     \
    }
STAGE(_bufferSize, MEASURE, READ, size_t *size, NULL, size)
STAGE(_preprocess, PREPARE, const, void *buffer, buffer, NULL) /* SpMV's came with 12 */
STAGE(, MULTIPLY, READ, void *buffer, buffer, NULL)

/* hipSPARSE knows the exact size by now, so it needs no room for an estimate. */
int cusparseSpGEMM_estimateMemory(Sparse sparse, int op_a, int op_b, const void *alpha,
                                  cusparseConstSpMatDescr_t a, cusparseConstSpMatDescr_t b,
                                  const void *beta, cusparseSpMatDescr_t c, int type, int how,
                                  cusparseSpGEMMDescr_t plan, float fraction, size_t *own_size,
                                  void *own, size_t *size) {
    (void)fraction;
    if (!own && own_size) *own_size = 1;
    if (!size) return own || !own_size ? INVALID : 0;
    return cusparseSpGEMM_compute(sparse, op_a, op_b, alpha, (void *)a, (void *)b, beta, c, type,
                                  how, plan, size, NULL);
}
