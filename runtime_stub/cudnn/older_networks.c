/* The calls for recurrent networks that cuDNN 9 has dropped, made of those that it has. */
#include <stdlib.h>

#include "cudnn/recurrent.h"

#if LIBRARY_MAJOR == 8
#pragma GCC diagnostic ignored "-Wunused-parameter"

typedef struct network *Net;
typedef struct sequences *Data;
typedef Tensor *const *Steps; /* a descriptor for each */

/* The input's type and width come with each call. */
int cudnnSetRNNDescriptor_v6(struct dnn *dnn, Net net, int hidden, int layers,
                             struct dropout *dropout, int input_mode, int direction, int cell,
                             int algorithm, int precision) {
    if (!net) return BAD;
    return cudnnSetRNNDescriptor_v8(net, algorithm, cell, CUDNN_RNN_DOUBLE_BIAS, direction,
                                    input_mode, precision, precision, net->math, hidden, hidden,
                                    hidden, layers, dropout, net->flags);
}

int cudnnGetRNNDescriptor_v6(struct dnn *dnn, Net net, int *hidden, int *layers,
                             struct dropout **dropout, int *input_mode, int *direction, int *cell,
                             int *algorithm, int *precision) {
    return cudnnGetRNNDescriptor_v8(net, algorithm, cell, NULL, direction, input_mode, NULL,
                                    precision, NULL, NULL, hidden, NULL, layers, dropout, NULL);
}

#define PROPERTY(Name, T, field, last)                                       \
    int cudnnSetRNN##Name(Net net, T value) {                                \
        return net && IN_RANGE(value, last) ? (net->field = value, 0) : BAD; \
    }                                                                        \
    int cudnnGetRNN##Name(Net net, T *value) {                               \
        return net && value ? (*value = net->field, 0) : BAD;                \
    }
PROPERTY(BiasMode, int, biases, CUDNN_RNN_SINGLE_REC_BIAS)
PROPERTY(MatrixMathType, int, math, CUDNN_FMA_MATH)
PROPERTY(PaddingMode, uint32_t, flags, CUDNN_RNN_PADDED_IO_ENABLED)

int cudnnSetRNNProjectionLayers(struct dnn *dnn, Net net, int projection, int of_output) {
    if (!net || projection < 0 || projection > net->hidden || of_output) return BAD;
    if (projection && projection < net->hidden && net->cell != CUDNN_LSTM) return REFUSED;
    return net->projection = projection ?: net->hidden, 0;
}

int cudnnGetRNNProjectionLayers(struct dnn *dnn, Net net, int *projection, int *of_output) {
    return net ? (PUT(projection, net->projection), PUT(of_output, 0), 0) : BAD;
}

/* The network with its input, and the sequences that come in and go out. */
struct whole {
    struct network net;
    struct sequences x, y;
};

static int with_input(struct network *whole, Net net, int type, int64_t width) {
    if (!net || !net->layers || (net->input_mode == CUDNN_SKIP_INPUT && width != net->hidden))
        return BAD;
    *whole = *net, whole->type = type, whole->input = (int)width;
    return 0;
}

/* The lengths are to be freed. */
static int from_steps(struct whole *w, Net net, int count, Steps x) {
    *w = (struct whole){0};
    if (count < 1 || !x) return BAD;
    for (int i = 0; i < count; i++)
        if (!x[i] || x[i]->rank < 2 || (i && x[i]->size[0] > x[i - 1]->size[0])) return BAD;
    TRY(with_input(&w->net, net, x[0]->type, x[0]->size[1]));
    int batch = (int)x[0]->size[0], *lengths = calloc(batch, sizeof *lengths);
    if (!lengths) return CUDNN_STATUS_ALLOC_FAILED;
    for (int i = 0; i < count; i++)
        for (int n = 0; n < x[i]->size[0]; n++) lengths[n]++;
    int status =
        cudnnSetRNNDataDescriptor(&w->x, w->net.type, CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED, count,
                                  batch, w->net.input, lengths, NULL);
    w->y = w->x, w->y.width = net->projection * net->directions;
    return free(lengths), status;
}

#define WITH_STEPS(steps, call)                             \
    struct whole w;                                         \
    int status = from_steps(&w, net, count, steps) ?: call; \
    return free(w.x.lengths), status

#define WITH_INPUT(type, width) \
    struct network whole;       \
    TRY(with_input(&whole, net, type, width))

int cudnnGetRNNParamsSize(struct dnn *dnn, Net net, Tensor *x, size_t *size, int type) {
    if (!x) return BAD;
    WITH_INPUT(type, x->size[1]);
    return cudnnGetRNNWeightSpaceSize(dnn, &whole, size);
}

int cudnnGetRNNLinLayerMatrixParams(struct dnn *dnn, Net net, int layer, Tensor *x, Tensor *w,
                                    const void *weights, int id, Tensor *found, void **data) {
    if (!x || !w) return BAD;
    WITH_INPUT(x->type, x->size[1]);
    return cudnnGetRNNWeightParams(dnn, &whole, layer, bytes_of(w), weights, id, found, data, NULL,
                                   NULL);
}

int cudnnGetRNNLinLayerBiasParams(struct dnn *dnn, Net net, int layer, Tensor *x, Tensor *w,
                                  const void *weights, int id, Tensor *found, void **data) {
    if (!x || !w) return BAD;
    WITH_INPUT(x->type, x->size[1]);
    return cudnnGetRNNWeightParams(dnn, &whole, layer, bytes_of(w), weights, id, NULL, NULL, found,
                                   data);
}

int cudnnGetRNNWorkspaceSize(struct dnn *dnn, Net net, int count, Steps x, size_t *size) {
    WITH_STEPS(x,
               cudnnGetRNNTempSpaceSizes(dnn, &w.net, CUDNN_FWD_MODE_TRAINING, &w.x, size, NULL));
}

int cudnnGetRNNTrainingReserveSize(struct dnn *dnn, Net net, int count, Steps x, size_t *size) {
    WITH_STEPS(x,
               cudnnGetRNNTempSpaceSizes(dnn, &w.net, CUDNN_FWD_MODE_TRAINING, &w.x, NULL, size));
}

static size_t size_of(const Tensor *filter) {
    return filter && filter->rank ? bytes_of(filter) : 0;
}

/* The runs of parameters that these calls share. */
#define FIRST_STATES Tensor *h, const void *hx, Tensor *c, const void *cx
#define LAST_STATES Tensor *hy_kind, void *hy, Tensor *cy_kind, void *cy
#define LAST_SLOPES Tensor *dhy_kind, const void *dhy, Tensor *dcy_kind, const void *dcy
#define FIRST_SLOPES Tensor *dhx_kind, void *dhx, Tensor *dcx_kind, void *dcx
#define WEIGHTS Tensor *filter, const void *weights
#define WORKSPACE void *workspace, size_t size
#define RESERVE void *reserve, size_t reserve_size
#define NEVER_USED \
    Data k, const void *keys, Data a, void *a_data, Data i, void *i_data, Data q, void *queries

#define FORWARD(net, mode, x_kind, y_kind, reserve_size, reserve)                     \
    cudnnRNNForward(dnn, net, mode, NULL, x_kind, x, y_kind, y, h, hx, hy, c, cx, cy, \
                    size_of(filter), weights, size, workspace, reserve_size, reserve)
#define BACKWARD(net, x_kind, y_kind)                                                          \
    cudnnRNNBackwardData_v8(dnn, net, NULL, y_kind, y, dy, x_kind, dx, h, hx, dhy, dhx, c, cx, \
                            dcy, dcx, size_of(filter), weights, size, workspace, reserve_size, \
                            reserve)
#define BACKWARD_WEIGHTS(net, x_kind, y_kind)                                                     \
    cudnnRNNBackwardWeights_v8(dnn, net, CUDNN_WGRAD_MODE_ADD, NULL, x_kind, x, h, hx, y_kind, y, \
                               size_of(filter), dw, size, (void *)workspace, reserve_size,        \
                               (void *)reserve)

int cudnnRNNForwardInference(struct dnn *dnn, Net net, int count, Steps x_kind, const void *x,
                             FIRST_STATES, WEIGHTS, Steps y_kind, void *y, LAST_STATES, WORKSPACE) {
    WITH_STEPS(x_kind, FORWARD(&w.net, CUDNN_FWD_MODE_INFERENCE, &w.x, &w.y, 0, NULL));
}

int cudnnRNNForwardTraining(struct dnn *dnn, Net net, int count, Steps x_kind, const void *x,
                            FIRST_STATES, WEIGHTS, Steps y_kind, void *y, LAST_STATES, WORKSPACE,
                            RESERVE) {
    WITH_STEPS(x_kind, FORWARD(&w.net, CUDNN_FWD_MODE_TRAINING, &w.x, &w.y, reserve_size, reserve));
}

int cudnnRNNBackwardData(struct dnn *dnn, Net net, int count, Steps y_kind, const void *y,
                         Steps dy_kind, const void *dy, LAST_SLOPES, WEIGHTS, FIRST_STATES,
                         Steps dx_kind, void *dx, FIRST_SLOPES, WORKSPACE, RESERVE) {
    WITH_STEPS(dx_kind, BACKWARD(&w.net, &w.x, &w.y));
}

int cudnnRNNBackwardWeights(struct dnn *dnn, Net net, int count, Steps x_kind, const void *x,
                            Tensor *h, const void *hx, Steps y_kind, const void *y, const WORKSPACE,
                            Tensor *filter, void *dw, const RESERVE) {
    WITH_STEPS(x_kind, BACKWARD_WEIGHTS(&w.net, &w.x, &w.y));
}

int cudnnRNNForwardInferenceEx(struct dnn *dnn, Net net, Data x_kind, const void *x, FIRST_STATES,
                               WEIGHTS, Data y_kind, void *y, LAST_STATES, NEVER_USED, WORKSPACE) {
    if (!x_kind) return BAD;
    WITH_INPUT(x_kind->type, x_kind->width);
    return FORWARD(&whole, CUDNN_FWD_MODE_INFERENCE, x_kind, y_kind, 0, NULL);
}

int cudnnRNNForwardTrainingEx(struct dnn *dnn, Net net, Data x_kind, const void *x, FIRST_STATES,
                              WEIGHTS, Data y_kind, void *y, LAST_STATES, NEVER_USED, WORKSPACE,
                              RESERVE) {
    if (!x_kind) return BAD;
    WITH_INPUT(x_kind->type, x_kind->width);
    return FORWARD(&whole, CUDNN_FWD_MODE_TRAINING, x_kind, y_kind, reserve_size, reserve);
}

int cudnnRNNBackwardDataEx(struct dnn *dnn, Net net, Data y_kind, const void *y, Data dy_kind,
                           const void *dy, Data a, const void *a_data, LAST_SLOPES, WEIGHTS,
                           FIRST_STATES, Data dx_kind, void *dx, FIRST_SLOPES, Data k, void *keys,
                           WORKSPACE, RESERVE) {
    if (!dx_kind) return BAD;
    WITH_INPUT(dx_kind->type, dx_kind->width);
    return BACKWARD(&whole, dx_kind, dy_kind);
}

int cudnnRNNBackwardWeightsEx(struct dnn *dnn, Net net, Data x_kind, const void *x, Tensor *h,
                              const void *hx, Data y_kind, const void *y, WORKSPACE, Tensor *filter,
                              void *dw, RESERVE) {
    if (!x_kind) return BAD;
    WITH_INPUT(x_kind->type, x_kind->width);
    return BACKWARD_WEIGHTS(&whole, x_kind, y_kind);
}

/* Every algorithm runs in the same way, so a plan holds nothing. */
int cudnnCreatePersistentRNNPlan(Net net, int batch, int type, cudnnPersistentRNNPlan_t *plan) {
    return net && plan ? (*plan = (void *)net, 0) : BAD;
}
#endif
