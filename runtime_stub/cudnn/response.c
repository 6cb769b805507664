/* Local response normalisation across channels. */
#include <stdlib.h>

#include "cudnn/formula.h"

struct response {
    unsigned width;
    double alpha, beta, k;
};

DESCRIPTOR(LRN, struct response, 5, 1e-4, .75, 2)

int cudnnSetLRNDescriptor(struct response *kind, unsigned width, double alpha, double beta,
                          double k) {
    if (!kind || width < CUDNN_LRN_MIN_N || width > CUDNN_LRN_MAX_N || k < 1e-5 || beta < .01)
        return BAD;
    return *kind = (struct response){width, alpha, beta, k}, 0;
}

int cudnnGetLRNDescriptor(struct response *kind, unsigned *width, double *alpha, double *beta,
                          double *k) {
    if (!kind) return BAD;
    return PUT(width, kind->width), PUT(alpha, kind->alpha), PUT(beta, kind->beta), PUT(k, kind->k),
           0;
}

/* Room for a value for each element, and a view of each one's neighbours, of which some are zeros.
 */
static Tensor with_neighbours(Call *call, Tensor *neighbours, const Tensor *x, int width,
                              int before) {
    Tensor whole = narrowed(*x, 1, 0, x->size[1] + width - 1);
    whole = temporary_like(call, &whole, wide_type(x->type));
    copy(call, whole, constant(0));
    *neighbours = with_axis(narrowed(whole, 1, 0, x->size[1]), x->rank, width, whole.stride[1]);
    return narrowed(whole, 1, before, x->size[1]);
}

static Tensor base_of(Call *call, const struct response *kind, Tensor x) {
    Tensor near, square = with_neighbours(call, &near, &x, kind->width, (kind->width - 1) / 2);
    Tensor base = temporary_like(call, &x, square.type);
    Tensor share = constant(kind->alpha / kind->width), k = constant(kind->k);
    COMPUTE(call, "square = x * x", x, square);
    COMPUTE(call, "base = sum(near) * share + k", near, base, share, k);
    return base;
}

int cudnnLRNCrossChannelForward(struct dnn *dnn, struct response *kind, int mode, const void *alpha,
                                Tensor *x_kind, const void *x_data, const void *beta,
                                Tensor *y_kind, void *y_data) {
    Call call = begin(dnn, NULL, 0);
    Tensor x = input(&call, x_kind, x_data), y = output(&call, y_kind, y_data, alpha, beta);
    if (!require(&call, kind && !mode && x.rank > 3 && same_shape(&x, &y))) return end(&call);
    Tensor base = base_of(&call, kind, x), power = constant(-kind->beta);
    COMPUTE(&call, "y = x * exp(power * log(base))", x, y, base, power);
    return end(&call);
}

int cudnnLRNCrossChannelBackward(struct dnn *dnn, struct response *kind, int mode,
                                 const void *alpha, Tensor *y_kind, const void *y_data,
                                 Tensor *dy_kind, const void *dy_data, Tensor *x_kind,
                                 const void *x_data, const void *beta, Tensor *dx_kind,
                                 void *dx_data) {
    Call call = begin(dnn, NULL, 0);
    Tensor x = input(&call, x_kind, x_data), y = input(&call, y_kind, y_data);
    Tensor dy = input(&call, dy_kind, dy_data), dx = output(&call, dx_kind, dx_data, alpha, beta);
    if (!require(&call, kind && !mode && x.rank > 3 && same_shape(&x, &dx))) return end(&call);
    Tensor base = base_of(&call, kind, x), power = constant(-kind->beta);
    Tensor near, ratio = with_neighbours(&call, &near, &x, kind->width, kind->width / 2);
    Tensor share = constant(2 * kind->alpha / kind->width);
    COMPUTE(&call, "ratio = dy * y / base", y, dy, base, ratio);
    COMPUTE(&call, "dx = sum(near) * share * power * x + dy * exp(power * log(base))", near, x, dy,
            dx, base, share, power);
    return end(&call);
}
