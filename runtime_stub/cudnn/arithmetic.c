/* Copies, sums and reductions of whole tensors. */
#include <stdlib.h>

#include "cudnn/formula.h"

Tensor temporary(Call *call, Tensor shape) { return placed(shape, take(call, bytes_of(&shape))); }

Tensor temporary_like(Call *call, const Tensor *t, int type) {
    return temporary(call,
                     packed(type, t->rank, t->size, !is_packed(t, false) && t->stride[1] == 1));
}

void copy(Call *call, Tensor to, Tensor from) { COMPUTE(call, "to = from", to, from); }

Tensor padded_shape(const Tensor *t, const struct window *window, int type, bool channels_last) {
    Tensor shape = *t;
    for (int i = 0; i < window->axes; i++)
        shape.size[2 + i] += window->before[i] + window->after[i];
    return packed(type, t->rank, shape.size, channels_last);
}

Tensor inside(Tensor padded, const Tensor *t, const int64_t *before) {
    for (int i = 2; i < t->rank; i++) padded = narrowed(padded, i, before[i - 2], t->size[i]);
    return padded;
}

Tensor padded(Call *call, Tensor t, Tensor shape, const int64_t *before, double fill) {
    if (same_shape(&t, &shape)) return t;
    Tensor made = temporary(call, shape);
    copy(call, made, constant(fill));
    copy(call, inside(made, &t, before), t);
    return made;
}

int cudnnAddTensor(struct dnn *dnn, const void *alpha, Tensor *a, const void *a_data,
                   const void *beta, Tensor *c, void *c_data) {
    Call call = begin(dnn, NULL, 0);
    copy(&call, output(&call, c, c_data, alpha, beta), input(&call, a, a_data));
    return end(&call);
}

int cudnnTransformTensor(struct dnn *dnn, const void *alpha, Tensor *x, const void *x_data,
                         const void *beta, Tensor *y, void *y_data) {
    if (!x || !y || !same_shape(x, y)) return BAD;
    return cudnnAddTensor(dnn, alpha, x, x_data, beta, y, y_data);
}

/* The value for a 16-bit type is a float. */
int cudnnSetTensor(struct dnn *dnn, Tensor *descriptor, void *data, const void *given) {
    Call call = begin(dnn, NULL, 0);
    Tensor y = input(&call, descriptor, data);
    int type = element_size(y.type) == 2 ? CUDNN_DATA_FLOAT : y.type;
    if (require(&call, given)) copy(&call, y, constant(value_at(given, type)));
    return end(&call);
}

int cudnnScaleTensor(struct dnn *dnn, Tensor *descriptor, void *data, const void *alpha) {
    Call call = begin(dnn, NULL, 0);
    Tensor y = input(&call, descriptor, data);
    copy(&call, scaled(y, 1, factor(&call, alpha, y.type)), constant(0));
    return end(&call);
}

struct tensor_operation {
    int operation, type, nan;
};
DESCRIPTOR(OpTensor, struct tensor_operation, 0)

int cudnnSetOpTensorDescriptor(struct tensor_operation *kind, int operation, int type, int nan) {
    if (!kind || !IN_RANGE(operation, CUDNN_OP_TENSOR_NOT) || !IN_RANGE(nan, 1)) return BAD;
    return *kind = (struct tensor_operation){operation, type, nan}, 0;
}

int cudnnGetOpTensorDescriptor(struct tensor_operation *kind, int *operation, int *type, int *nan) {
    if (!kind) return BAD;
    return PUT(operation, kind->operation), PUT(type, kind->type), PUT(nan, kind->nan), 0;
}

int cudnnOpTensor(struct dnn *dnn, struct tensor_operation *kind, const void *alpha_a, Tensor *a,
                  const void *a_data, const void *alpha_b, Tensor *b, const void *b_data,
                  const void *beta, Tensor *c, void *c_data) {
#define OF(text) {"a, b, c, nan", text, NULL}
    static struct formula FORMULAS[] = {
        [CUDNN_OP_TENSOR_ADD] = OF("c = a + b"),
        [CUDNN_OP_TENSOR_MUL] = OF("c = a * b"),
        [CUDNN_OP_TENSOR_MIN] =
            OF("p = a; q = b; c = nan * ((p != p) + (q != q)) ? p + q : min(p, q)"),
        [CUDNN_OP_TENSOR_MAX] =
            OF("p = a; q = b; c = nan * ((p != p) + (q != q)) ? p + q : max(p, q)"),
        [CUDNN_OP_TENSOR_SQRT] = OF("c = sqrt(a)"),
        [CUDNN_OP_TENSOR_NOT] = OF("c = 1 - a"),
    };
    if (!kind) return BAD;
    Call call = begin(dnn, NULL, 0);
    Tensor all[] = {input(&call, a, a_data), constant(0), input(&call, c, c_data),
                    constant(kind->nan)};
    int type = all[2].type;
    all[0].scale = factor(&call, alpha_a, type), all[2].keep = factor(&call, beta, type);
    if (kind->operation < CUDNN_OP_TENSOR_SQRT)
        all[1] = scaled(input(&call, b, b_data), factor(&call, alpha_b, type), 0);
    evaluate(&call, &FORMULAS[kind->operation], all);
    return end(&call);
}

struct reduction {
    int operation, type, nan, indices, index_type;
};
DESCRIPTOR(ReduceTensor, struct reduction, 0)

int cudnnSetReduceTensorDescriptor(struct reduction *kind, int operation, int type, int nan,
                                   int indices, int index_type) {
    if (!kind || !IN_RANGE(operation, CUDNN_REDUCE_TENSOR_MUL_NO_ZEROS)) return BAD;
    return *kind = (struct reduction){operation, type, nan, indices, index_type}, 0;
}

int cudnnGetReduceTensorDescriptor(struct reduction *kind, int *operation, int *type, int *nan,
                                   int *indices, int *index_type) {
    if (!kind) return BAD;
    PUT(operation, kind->operation), PUT(type, kind->type), PUT(nan, kind->nan);
    return PUT(indices, kind->indices), PUT(index_type, kind->index_type), 0;
}

static bool picks(const struct reduction *kind) {
    return kind->operation >= CUDNN_REDUCE_TENSOR_MIN &&
           kind->operation <= CUDNN_REDUCE_TENSOR_AMAX;
}

/* The least is the greatest of the negatives. An index counts over the reduced dimensions. */
static void pick(Call *call, const struct reduction *kind, Tensor a, Tensor c, void *indices) {
    Tensor sign = constant(kind->operation == CUDNN_REDUCE_TENSOR_MIN ? -1 : 1);
    Tensor absolute = constant(kind->operation == CUDNN_REDUCE_TENSOR_AMAX), best = constant(0);
    if (kind->indices) best = temporary_like(call, &c, wide_type(a.type));
    if (kind->nan)
        COMPUTE(call, "v = greatest_or_nan(absolute ? abs(a) : sign * a); best = v; c = sign * v",
                a, c, best, sign, absolute);
    else
        COMPUTE(call, "v = greatest(absolute ? abs(a) : sign * a); best = v; c = sign * v", a, c,
                best, sign, absolute);
    if (!kind->indices) return;
    if (kind->index_type != CUDNN_32BIT_INDICES) fail(call, REFUSED);
    Tensor index = placed(packed(CUDNN_DATA_INT32, c.rank, c.size, false), indices), place = a;
    for (int i = 0; i < a.rank; i++) place.size[i] /= c.size[i];
    place = packed(OFFSETS, a.rank, place.size, false);
    COMPUTE(call,
            "index = -greatest(((absolute ? abs(a) : sign * a) == best) + (a != a) * (best != best)"
            " ? -place : -1e10)",
            a, index, best, place, sign, absolute);
}

void reduce(Call *call, int operation, Tensor a, Tensor c) {
#define OVER(text) {"a, c, count", text, NULL}
    static struct formula FORMULAS[] = {
        [CUDNN_REDUCE_TENSOR_ADD] = OVER("c = sum(a)"),
        [CUDNN_REDUCE_TENSOR_MUL] = OVER("c = product(a)"),
        [CUDNN_REDUCE_TENSOR_MIN] = OVER("c = -greatest(-a)"),
        [CUDNN_REDUCE_TENSOR_MAX] = OVER("c = greatest(a)"),
        [CUDNN_REDUCE_TENSOR_AMAX] = OVER("c = greatest(abs(a))"),
        [CUDNN_REDUCE_TENSOR_AVG] = OVER("c = sum(a) / count"),
        [CUDNN_REDUCE_TENSOR_NORM1] = OVER("c = sum(abs(a))"),
        [CUDNN_REDUCE_TENSOR_NORM2] = OVER("c = sqrt(sum(a * a))"),
        [CUDNN_REDUCE_TENSOR_MUL_NO_ZEROS] = OVER("c = product(a == 0 ? 1 : a)"),
    };
    if (require(call, IN_RANGE(operation, CUDNN_REDUCE_TENSOR_MUL_NO_ZEROS)))
        evaluate(call, &FORMULAS[operation],
                 (Tensor[]){a, c, constant((double)count_of(&a) / count_of(&c))});
}

static void reduce_as(Call *call, const struct reduction *kind, Tensor a, Tensor c, void *indices) {
    for (int i = 0; i < c.rank; i++) require(call, c.size[i] == 1 || c.size[i] == a.size[i]);
    if (!require(call, kind && a.rank == c.rank)) return;
    if (picks(kind)) pick(call, kind, a, c, indices);
    else reduce(call, kind->operation, a, c);
}

int cudnnGetReductionIndicesSize(struct dnn *dnn, struct reduction *kind, Tensor *a, Tensor *c,
                                 size_t *size) {
    if (!dnn || !kind || !a || !c || !size) return BAD;
    return *size = kind->indices && picks(kind) ? count_of(c) * sizeof(int32_t) : 0, 0;
}

int cudnnGetReductionWorkspaceSize(struct dnn *dnn, struct reduction *kind, Tensor *a, Tensor *c,
                                   size_t *size) {
    Call call = begin_dry(dnn);
    reduce_as(&call, kind, input(&call, a, NULL), input(&call, c, NULL), NULL);
    return end_dry(&call, size);
}

int cudnnReduceTensor(struct dnn *dnn, struct reduction *kind, void *indices, size_t index_size,
                      void *workspace, size_t size, const void *alpha, Tensor *a,
                      const void *a_data, const void *beta, Tensor *c, void *c_data) {
    size_t needed;
    TRY(cudnnGetReductionIndicesSize(dnn, kind, a, c, &needed));
    if (needed > (indices ? index_size : 0)) return CUDNN_STATUS_INVALID_VALUE;
    Call call = begin(dnn, workspace, size);
    reduce_as(&call, kind, input(&call, a, a_data), output(&call, c, c_data, alpha, beta), indices);
    return end(&call);
}

int cudnnConvolutionBackwardBias(struct dnn *dnn, const void *alpha, Tensor *dy,
                                 const void *dy_data, const void *beta, Tensor *db, void *db_data) {
    if (!dy || !db || count_of(db) != db->size[1] || db->size[1] != dy->size[1]) return BAD;
    Call call = begin(dnn, NULL, 0);
    reduce(&call, CUDNN_REDUCE_TENSOR_ADD, input(&call, dy, dy_data),
           output(&call, db, db_data, alpha, beta));
    return end(&call);
}
