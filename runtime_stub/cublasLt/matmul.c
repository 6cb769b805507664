/* cublasLtMatmul and cublasLtMatrixTransform: from descriptors to views. */
#include <stdlib.h>

#include "cublasLt/lt.h"

enum { A, B, C, D };
enum { STRIDED, POINTER_ARRAY };
enum {
    ONE_SCALE = 0,
    OUTER_VECTOR = 3
}; /* of cublasLtMatmulMatrixScale_t, which version 11 lacks */

static cublasStatus_t refuse(const char *what) {
    return ptxc_unsupported(what), CUBLAS_STATUS_NOT_SUPPORTED;
}

static int64_t least_ld(const struct layout *l) {
    switch (l->order) {
    case CUBLASLT_ORDER_COL: return l->columns > 1 ? l->rows : 0;
    case CUBLASLT_ORDER_ROW: return l->rows > 1 ? l->columns : 0;
    case CUBLASLT_ORDER_COL32: return 32 * l->rows;
    case CUBLASLT_ORDER_COL4_4R2_8C: return (l->rows + 7) / 8 * 8 * 32;
    default: return (l->rows + 31) / 32 * 32 * 32;
    }
}

/* The matrix after the operation, which must then have the given shape. A leading dimension of
 * zero repeats one column or row. */
static cublasStatus_t view_for(struct view *view, const void *data, const struct layout *l, int op,
                               int64_t rows, int64_t columns, int64_t batches) {
    if (!l || (unsigned)op > CUBLAS_OP_C || (l->rows | l->columns) >> 40 ||
        (l->ld && l->ld < least_ld(l)))
        return CUBLAS_STATUS_INVALID_VALUE;
    if ((unsigned)l->order > CUBLASLT_ORDER_COL32_2R_4R4) return CUBLAS_STATUS_INVALID_VALUE;
    if ((int64_t)(op ? l->columns : l->rows) != rows ||
        (int64_t)(op ? l->rows : l->columns) != columns)
        return CUBLAS_STATUS_INVALID_VALUE;
    if (l->batches < 0 || (l->batches != batches && l->batches != 1))
        return CUBLAS_STATUS_INVALID_VALUE;
    if (!size_of(l->type)) return refuse("cuBLASLt on numbers of this type");
    if ((unsigned)l->batch_mode > POINTER_ARRAY) return refuse("a grouped batch in cuBLASLt");
    bool is_listed = l->batch_mode == POINTER_ARRAY, by_rows = l->order == CUBLASLT_ORDER_ROW;
    if (is_listed && l->batches != batches) return CUBLAS_STATUS_INVALID_VALUE;
    *view = view_of(data, l->type, by_rows ? l->ld : 1, by_rows ? 1 : l->ld,
                    is_listed || l->batches == 1 ? 0 : l->stride);
    view->is_listed = is_listed;
    if (l->order > CUBLASLT_ORDER_ROW) view->order = l->order;
    if (l->plane && view->imaginary) view->imaginary = l->plane, view->size /= 2;
    *view = operated(*view, op);
    return CUBLAS_STATUS_SUCCESS;
}

static bool is_scale_type(int type) { return size_of(type) > 1 && type != CUDA_C_8I; }

static cublasStatus_t describe_scalars(struct sum *s, const struct request *r) {
    const struct matmul *how = r->how;
    const int mode = how->pointer_mode, type = how->scale_type;
    if ((unsigned)mode > CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST)
        return CUBLAS_STATUS_INVALID_VALUE;
    bool has_beta = mode != CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_ZERO;
    if (!r->alpha || (has_beta && !r->beta)) return CUBLAS_STATUS_INVALID_VALUE;
    s->alpha = scalar_view(r->alpha, type, mode != CUBLASLT_POINTER_MODE_HOST);
    if (has_beta)
        s->beta = scalar_view(r->beta, type,
                              mode == CUBLASLT_POINTER_MODE_DEVICE ||
                                  mode == CUBLASLT_POINTER_MODE_DEVICE_VECTOR);
    if (mode >= CUBLASLT_POINTER_MODE_DEVICE_VECTOR)
        s->alpha.row_step = 1, s->alpha.batch_step = how->alpha_vector_stride;
    if (mode == CUBLASLT_POINTER_MODE_DEVICE_VECTOR) s->beta.row_step = 1;
#if LIBRARY_MAJOR >= 13
    if (how->alpha_stride || how->beta_stride) {
        if (mode != CUBLASLT_POINTER_MODE_DEVICE)
            return refuse("a stride for cuBLASLt's scalars in this pointer mode");
        s->alpha.batch_step = how->alpha_stride, s->beta.batch_step = how->beta_stride;
    }
#endif
    return CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t describe_scales(struct extras *e, const struct matmul *how) {
    if (how->aux_scale || how->aux_largest)
        return refuse("scaling an epilogue's auxiliary matrix in cuBLASLt");
    e->row_scale = view_of(how->a_scale, CUDA_R_32F, 0, 0, 0);
    e->column_scale = view_of(how->b_scale, CUDA_R_32F, 0, 0, 0);
    e->y_scale = view_of(how->c_scale, CUDA_R_32F, 0, 0, 0);
    e->out_scale = view_of(how->d_scale, CUDA_R_32F, 0, 0, 0);
    e->largest = how->largest;
#if LIBRARY_MAJOR >= 12
    e->row_scale.row_step = how->a_mode == OUTER_VECTOR,
    e->column_scale.column_step = how->b_mode == OUTER_VECTOR;
    if ((how->a_mode != ONE_SCALE && how->a_mode != OUTER_VECTOR) ||
        (how->b_mode != ONE_SCALE && how->b_mode != OUTER_VECTOR) || how->c_mode || how->d_mode ||
        how->d_out_scale)
        return refuse("scaling by blocks in cuBLASLt");
#endif
    return CUBLAS_STATUS_SUCCESS;
}

static bool is_epilogue(int epilogue) {
    const int forward = epilogue & ~BIAS, backward = epilogue & ~BGRAD;
    return epilogue == CUBLASLT_EPILOGUE_DEFAULT || epilogue == BIAS || epilogue == BGRADA ||
           epilogue == BGRADB || (forward & ~AUX) == RELU || (forward & ~AUX) == GELU ||
           backward == (DRELU | AUX) || backward == (DGELU | AUX);
}

static int bias_type(const struct matmul *how, const struct sum *s, int in) {
    if (how->bias_type != -1) return how->bias_type;
    if (s->out.type == CUDA_R_8I) return how->scale_type;
    if (in != CUDA_R_8F_E4M3 && in != CUDA_R_8F_E5M2) return s->out.type;
    return s->out.size == 2 ? s->out.type : s->y.type == CUDA_R_16F ? CUDA_R_16F : CUDA_R_16BF;
}

struct job {
    struct product product;
    struct extras extras;
    struct view gradient; /* the bias's, for the epilogues that make it */
};

static cublasStatus_t describe_epilogue(struct job *job, const struct matmul *how) {
    struct sum *s = &job->product.sum;
    const int epilogue = how->epilogue;
    if (!is_epilogue(epilogue)) return CUBLAS_STATUS_INVALID_VALUE;
    if (epilogue == CUBLASLT_EPILOGUE_DEFAULT) return CUBLAS_STATUS_SUCCESS;
    if (s->out.imaginary) return CUBLAS_STATUS_NOT_SUPPORTED;
    s->activation = epilogue & (RELU | DRELU | GELU | DGELU);
    if (epilogue & (BIAS | BGRAD | BGRADA | BGRADB)) {
        struct view *bias = epilogue & BIAS ? &s->bias : &job->gradient;
        *bias = view_of(how->bias, bias_type(how, s, job->product.a.type), 1, 0, how->bias_stride);
        if (!bias->size || bias->imaginary) return CUBLAS_STATUS_INVALID_VALUE;
        if (s->out.is_listed) return refuse("a bias with arrays of pointers in cuBLASLt");
    }
    if (epilogue & AUX) {
        bool is_mask = epilogue & (RELU | DRELU);
        int type = is_mask ? CUDA_R_8I : how->aux_type == -1 ? s->out.type : how->aux_type;
        job->extras.aux = view_of(how->aux, type, 1, how->aux_ld, how->aux_stride);
        if (!size_of(type)) return CUBLAS_STATUS_INVALID_VALUE;
        if (s->out.is_listed)
            return refuse("an auxiliary matrix with arrays of pointers in cuBLASLt");
    }
    return CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t describe(struct job *job, const struct request *r) {
    const struct matmul *how = r->how;
    const struct layout *const *l = r->layouts;
    if (!how || !l[A] || !l[D] || l[D]->ld < least_ld(l[D])) return CUBLAS_STATUS_INVALID_VALUE;
    struct product *p = &job->product;
    struct sum *s = &p->sum;
    *job = (struct job){
        .product.sum = {.rows = l[D]->rows, .columns = l[D]->columns, .batches = l[D]->batches}};
    p->k = how->op_a ? l[A]->rows : l[A]->columns;
    TRY(view_for(&s->out, r->data[D], l[D], CUBLAS_OP_N, s->rows, s->columns, s->batches));
    TRY(view_for(&s->y, r->data[C], l[C] ?: l[D], how->op_c, s->rows, s->columns, s->batches));
    TRY(view_for(&p->a, r->data[A], l[A], how->op_a, s->rows, p->k, s->batches));
    TRY(view_for(&p->b, r->data[B], l[B], how->op_b, p->k, s->columns, s->batches));
    if (size_of(p->a.type) != size_of(p->b.type)) return CUBLAS_STATUS_INVALID_VALUE;
    p->sums = sums_type(how->compute, p->a.type, p->b.type, s->out.type);
    bool is_scale_complex = part_of(how->scale_type) != how->scale_type;
    if (p->sums < 0 || how->op_c || how->fill != CUBLAS_FILL_MODE_FULL ||
        !is_scale_type(how->scale_type) || (is_scale_complex && !s->out.imaginary))
        return CUBLAS_STATUS_NOT_SUPPORTED;
    TRY(describe_scalars(s, r) ?: describe_scales(&job->extras, how) ?: describe_epilogue(job, how));
    if (how->epilogue & AUX || how->a_scale || how->b_scale || how->c_scale || how->d_scale ||
        how->largest)
        s->extras = &job->extras;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t check_request(struct request request, size_t *scratch) {
    static const double anything[2] = {1, 1};
    struct job job;
    for (int i = A; i <= D; i++) request.data[i] = anything;
    request.alpha = request.beta = anything;
    TRY(describe(&job, &request));
    *scratch = scratch_for(job.product);
    return CUBLAS_STATUS_SUCCESS;
}

struct device {
    CUdevice number;
    pthread_mutex_t lock;
    struct lane *lanes;
    struct fused fused;
    struct device *next;
};

static cublasStatus_t current_device(struct device **found) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct device *devices;
    CUdevice number;
    if (ptxc_enter() || cuCtxGetDevice(&number)) return CUBLAS_STATUS_NOT_INITIALIZED;
    pthread_mutex_lock(&lock);
    struct device *each = devices;
    while (each && each->number != number) each = each->next;
    if (!each && (each = malloc(sizeof *each)))
        *each = (struct device){number, PTHREAD_MUTEX_INITIALIZER, .next = devices}, devices = each;
    pthread_mutex_unlock(&lock);
    return (*found = each) ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_ALLOC_FAILED;
}

/* A bias's gradient is the sum of a matrix's columns: its product with a column of ones. */
static struct product summing(const struct job *job, int epilogue) {
    const struct product *p = &job->product;
    const struct sum *s = &p->sum;
    struct view terms = epilogue == BGRADA   ? p->a
                        : epilogue == BGRADB ? operated(p->b, CUBLAS_OP_T)
                                             : s->out;
    struct sum sum = {epilogue == BGRADB ? s->columns : s->rows, 1, s->batches, job->gradient,
                      .alpha = constant(1)};
    int sums = terms.type == CUDA_R_64F ? CUDA_R_64F : CUDA_R_32F;
    return (struct product){sum, terms, constant(1), epilogue & BGRAD ? s->columns : p->k, sums};
}

static cublasStatus_t run(struct device *device, struct product product, void *workspace,
                          size_t size, CUstream stream) {
    cublasStatus_t status;
    if (fused_product(&device->fused, product, workspace, size, stream, &status)) return status;
    TRY(enter_hipblas() ?: choose_lane(&device->lanes, stream));
    status = multiply(device->lanes, product, workspace, size, "cublasLtMatmul");
    note_work(device->lanes);
    return status;
}

static bool has_addresses(const struct job *job, const struct matmul *how) {
    const struct product *p = &job->product;
    const struct sum *s = &p->sum;
    if (!s->rows || !s->columns || !s->batches) return true;
    if (how->epilogue & AUX && (!how->aux || how->aux_ld < s->rows)) return false;
    if (how->epilogue & (BIAS | BGRAD | BGRADA | BGRADB) && !how->bias) return false;
    return s->out.data && (s->y.data || s->beta.data || is_zero(&s->beta)) &&
           (!p->k || is_zero(&s->alpha) || (p->a.data && p->b.data));
}

typedef cublasLtMatrixLayout_t Layout;

cublasStatus_t cublasLtMatmul(cublasLtHandle_t lt, cublasLtMatmulDesc_t how, const void *alpha,
                              const void *a, Layout a_layout, const void *b, Layout b_layout,
                              const void *beta, const void *c, Layout c_layout, void *d,
                              Layout d_layout, const cublasLtMatmulAlgo_t *algorithm,
                              void *workspace, size_t size, CUstream stream) {
    (void)algorithm;
    if (!lt) return CUBLAS_STATUS_NOT_INITIALIZED;
    struct request request = {
        (void *)how,
        {(void *)a_layout, (void *)b_layout, (void *)c_layout, (void *)d_layout},
        {a, b, c, d},
        alpha,
        beta};
    struct job job;
    struct device *device;
    TRY(describe(&job, &request));
    if (!has_addresses(&job, request.how)) return CUBLAS_STATUS_INVALID_VALUE;
    TRY(current_device(&device));
    size = workspace ? size : 0, stream = hip_stream(stream);
    pthread_mutex_lock(&device->lock);
    cublasStatus_t status = run(device, job.product, workspace, size, stream);
    if (!status && job.gradient.data)
        status = run(device, summing(&job, request.how->epilogue), workspace, size, stream);
    pthread_mutex_unlock(&device->lock);
    return status;
}

/* One of the transform's two terms, which may be left out. */
static cublasStatus_t describe_term(struct view *factor, struct view *matrix, const struct sum *s,
                                    const struct transform *how, const void *scalar,
                                    const void *data, Layout layout, int op) {
    if (!data) return CUBLAS_STATUS_SUCCESS;
    if (!scalar) return CUBLAS_STATUS_INVALID_VALUE;
    *factor = scalar_view(scalar, how->scale_type, how->pointer_mode);
    if (is_zero(factor)) return CUBLAS_STATUS_SUCCESS;
    TRY(view_for(matrix, data, (void *)layout, op, s->rows, s->columns, s->batches));
    /* NVIDIA's header warns that this function counts a planar batch's stride in whole numbers. */
    if (matrix->size != size_of(matrix->type)) matrix->batch_step *= 2;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixTransform(cublasLtHandle_t lt,
                                       cublasLtMatrixTransformDesc_t descriptor, const void *alpha,
                                       const void *a, Layout a_layout, const void *beta,
                                       const void *b, Layout b_layout, void *c, Layout c_layout,
                                       CUstream stream) {
    const struct transform *how = (void *)descriptor;
    const struct layout *out = (void *)c_layout;
    if (!lt || ptxc_enter()) return CUBLAS_STATUS_NOT_INITIALIZED;
    if (!how || !out || out->ld < least_ld(out)) return CUBLAS_STATUS_INVALID_VALUE;
    if (!is_scale_type(how->scale_type) ||
        (unsigned)how->pointer_mode > CUBLASLT_POINTER_MODE_DEVICE)
        return CUBLAS_STATUS_NOT_SUPPORTED;
    struct sum s = {.rows = out->rows, .columns = out->columns, .batches = out->batches};
    TRY(view_for(&s.out, c, out, CUBLAS_OP_N, s.rows, s.columns, s.batches));
    if (s.out.size != size_of(s.out.type)) s.out.batch_step *= 2;
    TRY(describe_term(&s.alpha, &s.x, &s, how, alpha, a, a_layout, how->op_a));
    TRY(describe_term(&s.beta, &s.y, &s, how, beta, b, b_layout, how->op_b));
    return add(&s, stream);
}
