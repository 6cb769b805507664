/* Activations and softmax. */
#include <stdlib.h>

#include "cudnn/formula.h"

DESCRIPTOR(Activation, struct activation, .swish_beta = 1)

int cudnnSetActivationDescriptor(struct activation *kind, int mode, int nan, double coefficient) {
    if (!kind || !IN_RANGE(mode, CUDNN_ACTIVATION_SWISH) || !IN_RANGE(nan, 1)) return BAD;
    return *kind = (struct activation){mode, nan, coefficient, kind->swish_beta}, 0;
}

int cudnnGetActivationDescriptor(struct activation *kind, int *mode, int *nan,
                                 double *coefficient) {
    if (!kind) return BAD;
    return PUT(mode, kind->mode), PUT(nan, kind->nan), PUT(coefficient, kind->coefficient), 0;
}

int cudnnSetActivationDescriptorSwishBeta(struct activation *kind, double beta) {
    return kind ? (kind->swish_beta = beta, 0) : BAD;
}

int cudnnGetActivationDescriptorSwishBeta(struct activation *kind, double *beta) {
    return kind && beta ? (*beta = kind->swish_beta, 0) : BAD;
}

/* Backwards they read y where they can, since a forward pass in place has replaced x. */
#define BOTH(forward, back)                                           \
    {                                                                 \
        {"x, y, k", forward, NULL}, { "x, y, dy, dx, k", back, NULL } \
    }
enum { PASSING_NANS = CUDNN_ACTIVATION_SWISH + 1 };
static struct formula FORMULAS[][2] = {
    [CUDNN_ACTIVATION_SIGMOID] = BOTH("y = sigmoid(x)", "v = y; dx = dy * v * (1 - v)"),
    [CUDNN_ACTIVATION_RELU] = BOTH("y = max(x, 0)", "dx = y > 0 ? dy : 0"),
    [CUDNN_ACTIVATION_TANH] = BOTH("y = tanh(x)", "v = y; dx = dy * (1 - v * v)"),
    [CUDNN_ACTIVATION_CLIPPED_RELU] =
        BOTH("y = min(max(x, 0), k)", "v = x; dx = (v > 0) * (v <= k) ? dy : 0"),
    [CUDNN_ACTIVATION_ELU] =
        BOTH("v = x; y = v < 0 ? k * (exp(v) - 1) : v", "v = y; dx = dy * (v > 0 ? 1 : v + k)"),
    [CUDNN_ACTIVATION_IDENTITY] = BOTH("y = x", "dx = dy"),
    [CUDNN_ACTIVATION_SWISH] = BOTH("v = x; y = v * sigmoid(k * v)",
                                    "v = k * x; s = sigmoid(v); dx = dy * s * (1 + v * (1 - s))"),
    [PASSING_NANS + CUDNN_ACTIVATION_RELU] = BOTH("v = x; y = v < 0 ? 0 : v", NULL),
    [PASSING_NANS + CUDNN_ACTIVATION_CLIPPED_RELU] =
        BOTH("v = x; y = v < 0 ? 0 : v > k ? k : v", NULL),
};

static Tensor coefficient(const struct activation *kind) {
    return constant(kind->mode == CUDNN_ACTIVATION_SWISH ? kind->swish_beta : kind->coefficient);
}

void activate(Call *call, const struct activation *kind, Tensor x, Tensor y) {
    bool clips = kind->mode == CUDNN_ACTIVATION_RELU || kind->mode == CUDNN_ACTIVATION_CLIPPED_RELU;
    if (require(call, same_shape(&x, &y)))
        evaluate(call, &FORMULAS[kind->mode + (clips && kind->nan) * PASSING_NANS][0],
                 (Tensor[]){x, y, coefficient(kind)});
}

void activate_back(Call *call, const struct activation *kind, Tensor x, Tensor y, Tensor dy,
                   Tensor dx) {
    if (require(call, same_shape(&x, &y) && same_shape(&x, &dy) && same_shape(&x, &dx)))
        evaluate(call, &FORMULAS[kind->mode][1], (Tensor[]){x, y, dy, dx, coefficient(kind)});
}

int cudnnActivationForward(struct dnn *dnn, struct activation *kind, const void *alpha, Tensor *x,
                           const void *x_data, const void *beta, Tensor *y, void *y_data) {
    if (!kind) return BAD;
    Call call = begin(dnn, NULL, 0);
    activate(&call, kind, input(&call, x, x_data), output(&call, y, y_data, alpha, beta));
    return end(&call);
}

int cudnnActivationBackward(struct dnn *dnn, struct activation *kind, const void *alpha, Tensor *y,
                            const void *y_data, Tensor *dy, const void *dy_data, Tensor *x,
                            const void *x_data, const void *beta, Tensor *dx, void *dx_data) {
    if (!kind) return BAD;
    Call call = begin(dnn, NULL, 0);
    activate_back(&call, kind, input(&call, x, x_data), input(&call, y, y_data),
                  input(&call, dy, dy_data), output(&call, dx, dx_data, alpha, beta));
    return end(&call);
}

/* One number for each softmax. */
static Tensor totals(Call *call, int mode, const Tensor *t) {
    Tensor shape = *t;
    for (int i = 1; i < (mode == CUDNN_SOFTMAX_MODE_CHANNEL ? 2 : t->rank); i++) shape.size[i] = 1;
    return temporary(call, packed(wide_type(t->type), t->rank, shape.size, false));
}

/* Whether MIOpen is to do it. All three then have the first descriptor, and the mode by channel. */
static bool suits_miopen(Call *call, int algorithm, int mode, const Tensor *a, const Tensor *b,
                         const Tensor *result) {
    require(call, IN_RANGE(algorithm, CUDNN_SOFTMAX_LOG) && IN_RANGE(mode, 1));
    if (!require(call, same_shape(a, result) && same_shape(b, result))) return false;
    /* In narrower types it keeps its sums narrow too. */
    for (int i = 0; i < 3; i++) {
        const Tensor *t = (const Tensor *[]){a, b, result}[i];
        if (t->type != CUDNN_DATA_FLOAT || !is_plain(t) || !is_packed(t, false)) return false;
    }
    int64_t each = count_of(a) / a->size[0];
    int64_t channels = mode == CUDNN_SOFTMAX_MODE_CHANNEL ? a->size[1] : each;
    Tensor flat = PACKED(a->type, a->size[0], channels, each / channels);
    return miopen_of(call) && describe(call->dnn->described, &flat, false);
}

static int miopen_algorithm(int algorithm) {
    return algorithm == CUDNN_SOFTMAX_LOG ? MIOPEN_SOFTMAX_LOG : MIOPEN_SOFTMAX_ACCURATE;
}

int cudnnSoftmaxForward(struct dnn *dnn, int algorithm, int mode, const void *alpha, Tensor *x_kind,
                        const void *x_data, const void *beta, Tensor *y_kind, void *y_data) {
    Call call = begin(dnn, NULL, 0);
    Tensor x = input(&call, x_kind, x_data), y = output(&call, y_kind, y_data, alpha, beta);
    if (suits_miopen(&call, algorithm, mode, &x, &x, &y))
        return from_miopen(miopenSoftmaxForward_V2(
                               dnn->miopen, &ONE, *dnn->described, x.data, &ZERO, *dnn->described,
                               y.data, miopen_algorithm(algorithm), MIOPEN_SOFTMAX_MODE_CHANNEL),
                           __func__);
    Tensor top = totals(&call, mode, &x), total = totals(&call, mode, &x);
    COMPUTE(&call, "top = greatest(x)", x, top);
    COMPUTE(&call, "total = sum(exp(x - top))", x, top, total);
    if (algorithm == CUDNN_SOFTMAX_LOG)
        COMPUTE(&call, "y = x - top - log(total)", x, y, top, total);
    else COMPUTE(&call, "y = exp(x - top) / total", x, y, top, total);
    return end(&call);
}

int cudnnSoftmaxBackward(struct dnn *dnn, int algorithm, int mode, const void *alpha,
                         Tensor *y_kind, const void *y_data, Tensor *dy_kind, const void *dy_data,
                         const void *beta, Tensor *dx_kind, void *dx_data) {
    Call call = begin(dnn, NULL, 0);
    Tensor y = input(&call, y_kind, y_data), dy = input(&call, dy_kind, dy_data);
    Tensor dx = output(&call, dx_kind, dx_data, alpha, beta);
    if (suits_miopen(&call, algorithm, mode, &y, &dy, &dx))
        return from_miopen(
            miopenSoftmaxBackward_V2(dnn->miopen, &ONE, *dnn->described, y.data, *dnn->described,
                                     dy.data, &ZERO, *dnn->described, dx.data,
                                     miopen_algorithm(algorithm), MIOPEN_SOFTMAX_MODE_CHANNEL),
            __func__);
    Tensor total = totals(&call, mode, &y);
    if (algorithm == CUDNN_SOFTMAX_LOG) {
        COMPUTE(&call, "total = sum(dy)", dy, total);
        COMPUTE(&call, "dx = dy - exp(y) * total", y, dy, dx, total);
    } else {
        COMPUTE(&call, "total = sum(y * dy)", y, dy, total);
        COMPUTE(&call, "dx = y * (dy - total)", y, dy, dx, total);
    }
    return end(&call);
}
