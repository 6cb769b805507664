/* The descriptors of recurrent networks, and the calls that take them. */
#include <stdlib.h>
#include <string.h>

#include "cudnn/recurrent.h"

typedef struct network *Net;
typedef struct sequences *Data;

DESCRIPTOR(RNN, struct network, .biases = CUDNN_RNN_DOUBLE_BIAS)

int cudnnSetRNNDescriptor_v8(Net net, int algorithm, int cell, int biases, int direction,
                             int input_mode, int type, int precision, int math, int input,
                             int hidden, int projection, int layers, struct dropout *dropout,
                             uint32_t flags) {
    if (!net || !IN_RANGE(algorithm, CUDNN_RNN_ALGO_COUNT - 1) || !IN_RANGE(cell, CUDNN_GRU) ||
        !IN_RANGE(biases, CUDNN_RNN_SINGLE_REC_BIAS) || !IN_RANGE(direction, 1) ||
        !IN_RANGE(input_mode, 1) || input < 1 || hidden < 1 || projection < 1 || layers < 1 ||
        (input_mode == CUDNN_SKIP_INPUT && input != hidden))
        return BAD;
    if (projection > hidden || (projection < hidden && cell != CUDNN_LSTM) || layers > 1 << 16 ||
        hidden > 1 << 24 || (!miopen_has(type) && type != CUDNN_DATA_DOUBLE))
        return REFUSED;
    *net = (struct network){algorithm,     cell,        biases,      direction + 1, input_mode,
                            type,          precision,   math,        input,         hidden,
                            projection,    layers,      dropout,     flags,         net->clip_mode,
                            net->clip_nan, net->lowest, net->highest};
    return 0;
}

int cudnnGetRNNDescriptor_v8(Net net, int *algorithm, int *cell, int *biases, int *direction,
                             int *input_mode, int *type, int *precision, int *math, int *input,
                             int *hidden, int *projection, int *layers, struct dropout **dropout,
                             uint32_t *flags) {
    if (!net) return BAD;
    if (!net->layers) return CUDNN_STATUS_NOT_INITIALIZED;
    PUT(algorithm, net->algorithm), PUT(cell, net->cell), PUT(biases, net->biases);
    PUT(direction, net->directions - 1), PUT(input_mode, net->input_mode), PUT(type, net->type);
    PUT(precision, net->precision), PUT(math, net->math), PUT(input, net->input);
    PUT(hidden, net->hidden), PUT(projection, net->projection), PUT(layers, net->layers);
    return PUT(dropout, net->dropout), PUT(flags, net->flags), 0;
}

int cudnnRNNSetClip_v8(Net net, int mode, int nan, double lowest, double highest) {
    if (!net || !IN_RANGE(mode, 1) || !(lowest <= highest)) return BAD;
    net->clip_mode = mode, net->clip_nan = nan, net->lowest = lowest, net->highest = highest;
    return 0;
}

int cudnnRNNGetClip_v8(Net net, int *mode, int *nan, double *lowest, double *highest) {
    if (!net) return BAD;
    PUT(mode, net->clip_mode), PUT(nan, net->clip_nan);
    return PUT(lowest, net->lowest), PUT(highest, net->highest), 0;
}

int cudnnCreateRNNDataDescriptor(Data *made) {
    return !made ? BAD : (*made = calloc(1, sizeof **made)) ? 0 : CUDNN_STATUS_ALLOC_FAILED;
}

int cudnnDestroyRNNDataDescriptor(Data data) {
    if (data) free(data->lengths);
    return free(data), 0;
}

int cudnnSetRNNDataDescriptor(Data data, int type, int layout, int steps, int batch, int width,
                              const int *lengths, void *fill) {
    if (!data || !IN_RANGE(layout, 2) || steps < 1 || batch < 1 || width < 1 || !lengths)
        return BAD;
    /* Steps are compared as floats. */
    if ((!miopen_has(type) && type != CUDNN_DATA_DOUBLE) || steps > 1 << 24) return REFUSED;
    for (int i = 0; i < batch; i++) {
        bool is_sorted = !i || lengths[i] <= lengths[i - 1];
        if (!IN_RANGE(lengths[i], steps) ||
            (layout == CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED && !is_sorted))
            return BAD;
    }
    int *own = realloc(data->lengths, batch * sizeof *own);
    if (!own) return CUDNN_STATUS_ALLOC_FAILED;
    *data = (struct sequences){type, layout, steps, batch, width, own, 0};
    memcpy(own, lengths, batch * sizeof *own);
    if (fill) memcpy(&data->fill, fill, element_size(type));
    return 0;
}

int cudnnGetRNNDataDescriptor(Data data, int *type, int *layout, int *steps, int *batch, int *width,
                              int room, int *lengths, void *fill) {
    if (!data || room < 0 || (room && (!lengths || room < data->batch))) return BAD;
    PUT(type, data->type), PUT(layout, data->layout), PUT(steps, data->steps);
    PUT(batch, data->batch), PUT(width, data->width);
    for (int i = 0; room && i < data->batch; i++) lengths[i] = data->lengths[i];
    if (fill) memcpy(fill, &data->fill, element_size(data->type));
    return 0;
}

int cudnnGetRNNWeightSpaceSize(struct dnn *dnn, Net net, size_t *size) {
    if (!dnn || !net || !net->layers || !size) return BAD;
    return *size = weight_count(net) * element_size(net->type), 0;
}

/* One gate's share, as three dimensions. What the network lacks has none. */
static void hand_out(Tensor *descriptor, void **address, Tensor t, int gate, int gates) {
    if (!count_of(&t)) return PUT(descriptor, (Tensor){0}), PUT(address, NULL);
    int64_t rows = t.size[0] / gates;
    PUT(descriptor, PACKED(t.type, 1, rows, t.size[1]));
    PUT(address, (void *)((intptr_t)t.data + gate * rows * t.size[1] * element_size(t.type)));
}

int cudnnGetRNNWeightParams(struct dnn *dnn, Net net, int layer, size_t size, const void *weights,
                            int id, Tensor *matrix, void **matrix_data, Tensor *bias,
                            void **bias_data) {
    size_t needed;
    TRY(cudnnGetRNNWeightSpaceSize(dnn, net, &needed));
    int gates = gates_of(net);
    if (!IN_RANGE(layer, net->layers * net->directions - 1) ||
        !IN_RANGE(id, 2 * gates - (net->cell != CUDNN_LSTM)))
        return BAD;
    if (size < needed) return CUDNN_STATUS_INVALID_VALUE;
    enum part part = id / gates;
    hand_out(matrix, matrix_data, matrix_of(net, net->type, weights, layer, part), id % gates,
             part == PROJECTION ? 1 : gates);
    hand_out(bias, bias_data, swapped(bias_of(net, net->type, weights, layer, part), 0, 1),
             id % gates, gates);
    return 0;
}

static bool fits(const struct network *net, const struct sequences *x, const struct sequences *y) {
    return net && net->layers && x && x->batch && y && x->type == net->type && y->type == x->type &&
           x->width == net->input && y->width == net->projection * net->directions &&
           x->steps == y->steps && x->batch == y->batch &&
           !memcmp(x->lengths, y->lengths, x->batch * sizeof *x->lengths);
}

static size_t dry_run(Call *call, struct pass *pass) {
    void *nowhere = call->workspace.start;
    pass->reserve = (struct arena){nowhere, SIZE_MAX, 0};
    pass->x = pass->y = pass->weights = nowhere;
    run_forward(call, pass);
    return pass->reserve.used;
}

int cudnnGetRNNTempSpaceSizes(struct dnn *dnn, Net net, int mode, Data x, size_t *workspace,
                              size_t *reserve) {
    if (!net || !x || !IN_RANGE(mode, 1)) return BAD;
    struct sequences y = *x;
    y.width = net->projection * net->directions;
    if (!fits(net, x, &y)) return BAD;
    struct pass pass = {net, x, &y, .trains = mode};
    Call calls[] = {begin_dry(dnn), begin_dry(dnn), begin_dry(dnn)};
    size_t kept = dry_run(&calls[0], &pass), most = 0;
    if (!mode) take(&calls[0], kept);
    if (mode) pass.reserve.used = 0, run_backward(&calls[1], &pass);
    if (mode) pass.reserve.used = 0, run_weights(&calls[2], &pass, true);
    for (size_t i = 0, size; i < LENGTH(calls); i++) {
        TRY(end_dry(&calls[i], &size));
        if (size > most) most = size;
    }
    return PUT(workspace, most), PUT(reserve, mode ? kept : 0), 0;
}

static bool is_sound(Call *call, const struct pass *pass, const Tensor *h, size_t weight_size) {
    const struct network *net = pass->net;
    if (!require(call,
                 fits(net, pass->x_kind, pass->y_kind) && pass->x && pass->y && pass->weights))
        return false;
    Tensor state =
        PACKED(net->type, net->layers * net->directions, pass->x_kind->batch, net->projection);
    return require(call, weight_size >= (size_t)weight_count(net) * element_size(net->type) &&
                             (!h || !(pass->hx || pass->hy) || count_of(h) == count_of(&state)));
}

/* The lengths on the device repeat the descriptor's, and the reserve has the inputs and states. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

int cudnnRNNForward(struct dnn *dnn, Net net, int mode, const int32_t *lengths, Data x_kind,
                    const void *x, Data y_kind, void *y, Tensor *h, const void *hx, void *hy,
                    Tensor *c, const void *cx, void *cy, size_t weight_size, const void *weights,
                    size_t size, void *workspace, size_t reserve_size, void *reserve) {
    Call call = begin(dnn, workspace, size), dry = begin_dry(dnn);
    struct pass pass = {
        net, x_kind, y_kind, x, y, hx, cx, hy, cy, weights, {reserve, reserve_size, 0}, mode};
    if (is_sound(&call, &pass, h, weight_size) && !mode) {
        size_t kept = dry_run(&dry, &(struct pass){net, x_kind, y_kind, .trains = false});
        pass.reserve = (struct arena){take(&call, kept), kept, 0};
    }
    run_forward(&call, &pass);
    return end(&call);
}

int cudnnRNNBackwardData_v8(struct dnn *dnn, Net net, const int32_t *lengths, Data y_kind,
                            const void *y, const void *dy, Data x_kind, void *dx, Tensor *h,
                            const void *hx, const void *dhy, void *dhx, Tensor *c, const void *cx,
                            const void *dcy, void *dcx, size_t weight_size, const void *weights,
                            size_t size, void *workspace, size_t reserve_size, void *reserve) {
    Call call = begin(dnn, workspace, size);
    struct pass pass = {
        net, x_kind, y_kind, dx, dy, dhx, dcx, dhy, dcy, weights, {reserve, reserve_size, 0}, true};
    if (is_sound(&call, &pass, h, weight_size)) run_backward(&call, &pass);
    return end(&call);
}

int cudnnRNNBackwardWeights_v8(struct dnn *dnn, Net net, int mode, const int32_t *lengths,
                               Data x_kind, const void *x, Tensor *h, const void *hx, Data y_kind,
                               const void *y, size_t weight_size, void *dw, size_t size,
                               void *workspace, size_t reserve_size, void *reserve) {
    Call call = begin(dnn, workspace, size);
    struct pass pass = {net, x_kind, y_kind, x, y, hx, .weights = dw, {reserve, reserve_size, 0},
                        true};
    if (is_sound(&call, &pass, h, weight_size))
        run_weights(&call, &pass, mode == CUDNN_WGRAD_MODE_ADD);
    return end(&call);
}
