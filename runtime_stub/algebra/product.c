/* Matrix products: hipBLAS's, with kernels before and after for the forms that it lacks. */
#include <limits.h>
#include <string.h>

#include "algebra/algebra.h"

static bool is_complex(int type) { return part_of(type) != type; }
static bool is_fp8(int type) { return type == CUDA_R_8F_E4M3 || type == CUDA_R_8F_E5M2; }

/* Older programs name the precision by a data type. A fast mode is met by the full precision.
 *
 * In half precision NVIDIA's tensor cores round once for many terms. rocBLAS on an Instinct card
 * rounds after each, and leaves the matrix units idle. So such a sum is made in single precision.
 */
int sums_type(int compute, int a, int b, int out) {
    if ((a != b && !(is_fp8(a) && is_fp8(b))) || !size_of(a) || !size_of(out)) return -1;
    if (is_complex(a) != is_complex(out) || a == CUDA_R_32I) return -1;
    if ((part_of(a) == CUDA_R_64F) != (part_of(out) == CUDA_R_64F)) return -1;
    switch (compute) {
    case CUDA_R_16F:
    case CUBLAS_COMPUTE_16F:
    case CUBLAS_COMPUTE_16F_PEDANTIC: return a == CUDA_R_16F && out == a ? CUDA_R_32F : -1;
    case CUDA_R_32F:
    case CUDA_C_32F:
    case CUBLAS_COMPUTE_32F:
    case CUBLAS_COMPUTE_32F_PEDANTIC:
    case CUBLAS_COMPUTE_32F_FAST_16F:
    case CUBLAS_COMPUTE_32F_FAST_16BF:
    case CUBLAS_COMPUTE_32F_FAST_TF32:
#if LIBRARY_MAJOR >= 12
    case CUBLAS_COMPUTE_32F_EMULATED_16BFX9:
#endif
        if (part_of(a) == CUDA_R_64F || out == CUDA_R_32I) return -1;
        return is_complex(a) ? CUDA_C_32F : CUDA_R_32F;
    case CUDA_R_64F:
    case CUDA_C_64F:
    case CUBLAS_COMPUTE_64F:
#if LIBRARY_MAJOR >= 13
    case CUBLAS_COMPUTE_64F_EMULATED_FIXEDPOINT:
#endif
    case CUBLAS_COMPUTE_64F_PEDANTIC: return part_of(a) == CUDA_R_64F ? a : -1;
    case CUDA_R_32I:
    case CUBLAS_COMPUTE_32I:
    case CUBLAS_COMPUTE_32I_PEDANTIC: return a == CUDA_R_8I ? CUDA_R_32I : -1;
    default: return -1;
    }
}

int hip_compute_type(int sums) {
    switch (part_of(sums)) {
    case CUDA_R_16F: return HIPBLAS_COMPUTE_16F;
    case CUDA_R_32I: return HIPBLAS_COMPUTE_32I;
    case CUDA_R_64F: return HIPBLAS_COMPUTE_64F;
    default: return HIPBLAS_COMPUTE_32F;
    }
}

bool is_native(int in, int out, int sums) {
    if (in == CUDA_R_16F || in == CUDA_R_16BF) return out == in || out == sums;
    return out == sums && in == (sums == CUDA_R_32I ? CUDA_R_8I : sums);
}

cublasStatus_t native_product(const struct lane *lane, const struct gemm *g, const char *call) {
    int op_a, op_b, in, out, status;
    TRY(to_hip_operation(&op_a, g->a.operation) ?: to_hip_operation(&op_b, g->b.operation));
    TRY(to_hip_type(&in, g->a.type) ?: to_hip_type(&out, g->c.type));
    void *a = (void *)g->a.data, *b = (void *)g->b.data, *c = (void *)g->c.data;
    const int compute = hip_compute_type(g->sums);
    /* The algorithm names a kernel of NVIDIA's, so hipBLAS chooses its own. */
#define CALL(function, ...)                                                           \
    function(lane->hip, op_a, op_b, g->m, g->n, g->k, g->alpha, __VA_ARGS__, compute, \
             HIPBLAS_GEMM_DEFAULT)
#define PLAIN a, in, g->a.ld, b, in, g->b.ld, g->beta, c, out, g->c.ld
#define STRIDED \
    a, in, g->a.ld, g->a.stride, b, in, g->b.ld, g->b.stride, g->beta, c, out, g->c.ld, g->c.stride
    if ((g->m | g->n | g->k | g->batches | g->a.ld | g->b.ld | g->c.ld) > INT_MAX)
        status = g->is_listed ? CALL(hipblasGemmBatchedEx_64, PLAIN, g->batches)
                              : CALL(hipblasGemmStridedBatchedEx_64, STRIDED, g->batches);
    else if (g->is_listed) status = CALL(hipblasGemmBatchedEx, PLAIN, g->batches);
    else if (g->batches == 1) status = CALL(hipblasGemmEx, PLAIN);
    else status = CALL(hipblasGemmStridedBatchedEx, STRIDED, g->batches);
    return from_hipblas(status, call);
}

/* The distance between lines that are contiguous and do not overlap, or 0. */
static int64_t leading(int64_t length, int64_t step, int64_t lines, int64_t line_step) {
    if (length > 1 && step != 1) return 0;
    return line_step >= length && line_step ? line_step : lines > 1 && length ? 0 : length ?: 1;
}

bool as_operand(struct operand *operand, const struct view *v, int64_t rows, int64_t columns) {
    if (!v->data || v->order != LINEAR || v->size != size_of(v->type)) return false;
    if (v->is_listed && v->batch_step) return false;
    int64_t ld = v->is_conjugated ? 0 : leading(rows, v->row_step, columns, v->column_step);
    int operation = ld ? CUBLAS_OP_N : v->is_conjugated ? CUBLAS_OP_C : CUBLAS_OP_T;
    ld = ld ?: leading(columns, v->column_step, rows, v->row_step);
    *operand = (struct operand){v->data, v->type, ld, v->batch_step, operation};
    return ld != 0;
}

void prefer_columns(struct product *p) {
    struct sum *s = &p->sum;
    struct operand out;
    if (s->extras || !as_operand(&out, &s->out, s->rows, s->columns) || !out.operation) return;
    struct view a = p->a, *views[] = {&p->a, &p->b, &s->out, &s->alpha, &s->beta, &s->y, &s->bias};
    int64_t rows = s->rows;
    p->a = p->b, p->b = a, s->rows = s->columns, s->columns = rows;
    for (size_t i = 0; i < LENGTH(views); i++) *views[i] = operated(*views[i], CUBLAS_OP_T);
}

union number number_of(const struct view *constant, int type) {
    const double *value = constant->value;
    if (type == CUDA_R_32I) return (union number){.integer = (int32_t)value[0]};
    if (part_of(type) == CUDA_R_64F) return (union number){.wide = {value[0], value[1]}};
    return (union number){.narrow = {(float)value[0], (float)value[1]}};
}

static bool is_same_place(const struct view *a, const struct view *b) {
    return !memcmp(a, b, offsetof(struct view, type) + sizeof a->type);
}

/* Whether hipBLAS can add the product to what the result holds, with no more rounding of the sum.
 */
static bool fits_in_place(const struct product *p, int in) {
    const struct sum *s = &p->sum;
    if (s->extras || !is_native(in, s->out.type, p->sums)) return false;
    if (s->alpha.data || s->beta.data) return false; /* rocBLAS would wait to read them */
    if (p->sums == CUDA_R_32I && s->alpha.type != p->sums) return false;
    if (s->out.type == p->sums) return true;
    if (s->bias.data) return is_zero(&s->beta) && s->bias.type == s->out.type;
    return is_zero(&s->beta) || s->y.type == s->out.type;
}

/* Which of the factors are copied first, and whether the sums go through scratch memory. */
struct route {
    struct gemm gemm;
    bool stages_a, stages_b, is_in_place;
};

static struct route route_of(const struct product *p) {
    const struct sum *s = &p->sum;
    /* Half precision holds every 8-bit number. */
    int in = p->a.type;
    if (!is_native(in, p->sums, p->sums)) in = is_complex(in) ? p->sums : CUDA_R_16F;
    struct route r = {.gemm = {s->rows, s->columns, p->k, s->batches, .sums = p->sums}};
    struct gemm *g = &r.gemm;
    r.stages_a = p->a.type != in || !as_operand(&g->a, &p->a, g->m, g->k);
    r.stages_b = p->b.type != in || !as_operand(&g->b, &p->b, g->k, g->n);
    r.is_in_place =
        as_operand(&g->c, &s->out, g->m, g->n) && !g->c.operation && fits_in_place(p, in);
    g->is_listed = !r.stages_a && !r.stages_b && r.is_in_place && p->a.is_listed &&
                   p->b.is_listed && s->out.is_listed;
    if (!g->is_listed) {
        r.stages_a |= p->a.is_listed, r.stages_b |= p->b.is_listed;
        r.is_in_place &= !s->out.is_listed;
    }
    g->a.type = g->b.type = in;
    return r;
}

size_t scratch_for(struct product p) {
    prefer_columns(&p);
    struct route r = route_of(&p);
    const struct gemm *g = &r.gemm;
    size_t size = (r.stages_a * g->m + r.stages_b * g->n) * g->k * size_of(g->a.type);
    size += !r.is_in_place * g->m * g->n * size_of(p.sums);
    return size ? size * g->batches + 3 * SCRATCH_ALIGNMENT : 0;
}

static cublasStatus_t with_scalars(struct lane *lane, struct gemm g, const struct view *alpha,
                                   const struct view *beta, const char *call) {
    union number on_host[] = {number_of(alpha, g.sums), number_of(beta, g.sums)};
    g.alpha = &on_host[0], g.beta = &on_host[1];
    TRY(set_modes(lane, CUBLAS_POINTER_MODE_HOST, lane->atomics_mode > 0));
    return native_product(lane, &g, call);
}

static cublasStatus_t in_place(struct lane *lane, const struct gemm *g, struct sum s,
                               const char *call) {
    struct sum before = {g->m, g->n, g->batches, s.out, s.beta, s.y, .bias = s.bias};
    if (s.bias.data) {
        TRY(add(&before, lane->stream));
        s.beta = constant(1);
    } else if (!is_zero(&s.beta) && !is_same_place(&s.y, &s.out))
        TRY(assign(s.out, s.y, g->m, g->n, g->batches, lane->stream));
    TRY(with_scalars(lane, *g, &s.alpha, &s.beta, call));
    if (!s.activation) return CUBLAS_STATUS_SUCCESS;
    struct sum after = {
        g->m, g->n, g->batches, s.out, constant(1), s.out, .activation = s.activation};
    return add(&after, lane->stream);
}

static cublasStatus_t follow(struct lane *lane, struct product *p, struct scratch *scratch,
                             const char *call) {
    struct route r = route_of(p);
    struct gemm *g = &r.gemm;
    if (r.stages_a) {
        TRY(stage(&p->a, g->a.type, g->m, g->k, g->batches, scratch));
        as_operand(&g->a, &p->a, g->m, g->k);
    }
    if (r.stages_b) {
        TRY(stage(&p->b, g->b.type, g->k, g->n, g->batches, scratch));
        as_operand(&g->b, &p->b, g->k, g->n);
    }
    if (r.is_in_place) return in_place(lane, g, p->sum, call);
    struct view *sums = &p->sum.x, one = constant(1), zero = constant(0);
    *sums = view_of(NULL, p->sums, 1, g->m, g->m * g->n);
    TRY(take_scratch(scratch, &sums->data, g->m * g->n * g->batches * sums->size));
    as_operand(&g->c, sums, g->m, g->n);
    return with_scalars(lane, *g, &one, &zero, call) ?: add(&p->sum, lane->stream);
}

cublasStatus_t multiply(struct lane *lane, struct product p, void *workspace, size_t size,
                        const char *call) {
    const struct sum *s = &p.sum;
    if (!s->rows || !s->columns || !s->batches || !p.k || is_zero(&s->alpha))
        return p.sum.alpha = constant(0), add(s, lane->stream);
    struct scratch scratch = {lane->stream, workspace, .left = size};
    prefer_columns(&p);
    return end_scratch(&scratch, follow(lane, &p, &scratch, call));
}
