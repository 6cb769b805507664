/* The backend API's pointwise operations. Going backwards, b is the gradient that comes in. */
#include <float.h>
#include <math.h>

#include "cudnn/backend.h"
#include "cudnn/formula.h"

/* Abramowitz and Stegun's 7.1.26, which is within 1.5e-7: e is erfc(|z|). */
#define ERFC                                                                          \
    "s = 1 / (1 + 0.3275911 * abs(z)); e = ((((1.061405429 * s - 1.453152027) * s + " \
    "1.421413741) * s - 0.284496736) * s + 0.254829592) * s * exp(-z * z);"
#define NORMAL "v = x; z = v * 0.7071067811865476;" ERFC "n = v < 0 ? e / 2 : 1 - e / 2;"
#define CUBIC "v = x; h = tanh(0.7978845608028654 * (v + 0.044715 * v * v * v));"

#define MODE(name, text)                                                   \
    {                                                                      \
        CUDNN_POINTWISE_##name, { "x, b, t, y, k, low, high", text, NULL } \
    }
static struct mode {
    int mode;
    struct formula formula;
} MODES[] = {
    MODE(ADD, "y = x + b"),
    MODE(ADD_SQUARE, "y = x + b * b"),
    MODE(SUB, "y = x - b"),
    MODE(MUL, "y = x * b"),
    MODE(DIV, "y = x / b"),
    MODE(MAX, "y = max(x, b)"),
    MODE(MIN, "y = min(x, b)"),
    MODE(ABS, "y = abs(x)"),
    MODE(NEG, "y = -x"),
    MODE(CEIL, "y = -floor(-x)"),
    MODE(FLOOR, "y = floor(x)"),
    MODE(EXP, "y = exp(x)"),
    MODE(LOG, "y = log(x)"),
    MODE(SQRT, "y = sqrt(x)"),
    MODE(RSQRT, "y = 1 / sqrt(x)"),
    MODE(RECIPROCAL, "y = 1 / x"),
    MODE(IDENTITY, "y = x"),
    MODE(ERF, "z = x;" ERFC "y = z < 0 ? e - 1 : 1 - e"),
    MODE(RELU_FWD, "v = x; y = v < low ? (k ? low + k * (v - low) : low) : v > high ? high : v"),
    MODE(RELU_BWD, "v = x; y = v <= low ? (k ? k * b : 0) : v < high ? b : 0"),
    MODE(TANH_FWD, "y = tanh(x)"),
    MODE(TANH_BWD, "h = tanh(x); y = b * (1 - h * h)"),
    MODE(SIGMOID_FWD, "y = sigmoid(x)"),
    MODE(SIGMOID_BWD, "s = sigmoid(x); y = b * s * (1 - s)"),
    MODE(ELU_FWD, "v = x; y = v < 0 ? k * (exp(v) - 1) : v"),
    MODE(ELU_BWD, "v = x; y = b * (v < 0 ? k * exp(v) : 1)"),
    MODE(GELU_FWD, NORMAL "y = v * n"),
    MODE(GELU_BWD, NORMAL "y = b * (n + 0.3989422804014327 * v * exp(-z * z))"),
    MODE(GELU_APPROX_TANH_FWD, CUBIC "y = v * (1 + h) / 2"),
    MODE(GELU_APPROX_TANH_BWD, CUBIC
         "y = b * (1 + h + 0.7978845608028654 * v * (1 - h * h) * (1 + 0.134145 * v * v)) / 2"),
    MODE(SOFTPLUS_FWD, "v = k * x; y = (max(v, 0) + log(1 + exp(-abs(v)))) / k"),
    MODE(SOFTPLUS_BWD, "y = b * sigmoid(k * x)"),
    MODE(SWISH_FWD, "v = x; y = v * sigmoid(k * v)"),
    MODE(SWISH_BWD, "v = k * x; s = sigmoid(v); y = b * s * (1 + v * (1 - s))"),
    MODE(CMP_EQ, "y = x == b"),
    MODE(CMP_NEQ, "y = x != b"),
    MODE(CMP_GT, "y = x > b"),
    MODE(CMP_GE, "y = x >= b"),
    MODE(CMP_LT, "y = x < b"),
    MODE(CMP_LE, "y = x <= b"),
    MODE(LOGICAL_AND, "y = x ? b != 0 : 0"),
    MODE(LOGICAL_OR, "y = x ? 1 : b != 0"),
    MODE(LOGICAL_NOT, "y = x == 0"),
    MODE(BINARY_SELECT, "y = t ? x : b"),
};

static double coefficient(const Descriptor *kind, int mode) {
    int backwards = CUDNN_POINTWISE_RELU_BWD - CUDNN_POINTWISE_RELU_FWD;
    switch (mode >= CUDNN_POINTWISE_RELU_BWD ? mode - backwards : mode) {
    case CUDNN_POINTWISE_ELU_FWD: return number_of(kind, CUDNN_ATTR_POINTWISE_ELU_ALPHA, 1);
    case CUDNN_POINTWISE_SOFTPLUS_FWD:
        return number_of(kind, CUDNN_ATTR_POINTWISE_SOFTPLUS_BETA, 1);
    case CUDNN_POINTWISE_SWISH_FWD: return number_of(kind, CUDNN_ATTR_POINTWISE_SWISH_BETA, 1);
    default: return number_of(kind, CUDNN_ATTR_POINTWISE_RELU_LOWER_CLIP_SLOPE, 0);
    }
}

void pointwise(Call *call, const Descriptor *kind, Tensor x, Tensor b, Tensor t, Tensor y) {
    int mode = (int)integer_of(kind, CUDNN_ATTR_POINTWISE_MODE, -1);
    struct mode *row = MODES;
    while (row < MODES + LENGTH(MODES) && row->mode != mode) row++;
    bool takes_erf = mode == CUDNN_POINTWISE_ERF || mode == CUDNN_POINTWISE_GELU_FWD ||
                     mode == CUDNN_POINTWISE_GELU_BWD;
    int precision = (int)integer_of(kind, CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_DATA_FLOAT);
    /* Integers would divide as real numbers here. */
    if (row == MODES + LENGTH(MODES) || (takes_erf && y.type == CUDNN_DATA_DOUBLE) ||
        (mode == CUDNN_POINTWISE_DIV && precision == CUDNN_DATA_INT32))
        return (void)fail(call, REFUSED);

    double k = coefficient(kind, mode),
           high = number_of(kind, CUDNN_ATTR_POINTWISE_RELU_UPPER_CLIP, INFINITY);
    /* NVIDIA's library does not do what its manual says for a ReLU that leaks and has a ceiling. */
    bool is_relu = mode == CUDNN_POINTWISE_RELU_FWD || mode == CUDNN_POINTWISE_RELU_BWD;
    if (is_relu && k && high < FLT_MAX) fail(call, REFUSED);
    evaluate(call, &row->formula,
             (Tensor[]){x, b, t, y, constant(k),
                        constant(number_of(kind, CUDNN_ATTR_POINTWISE_RELU_LOWER_CLIP, 0)),
                        constant(high >= FLT_MAX ? INFINITY : high)});
}
