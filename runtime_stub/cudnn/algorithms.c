/* The older API for convolutions. Algorithm 0, and the filter's 3, stand for MIOpen's first choice,
 * and the others for its first deterministic one. */
#include <stdlib.h>
#include <string.h>

#include "cudnn/formula.h"

typedef struct convolution *Kind;
typedef cudnnConvolutionFwdAlgoPerf_t Result; /* the other two directions' are laid out alike */

DESCRIPTOR(Convolution, struct convolution, .groups = 1)

int cudnnSetConvolutionNdDescriptor(Kind kind, int axes, const int *pad, const int *stride,
                                    const int *dilation, int mode, int type) {
    if (!kind || axes < 1 || !pad || !stride || !dilation || !IN_RANGE(mode, 1)) return BAD;
    if (axes > MOST_AXES) return REFUSED;
    struct window window = {.axes = axes};
    for (int i = 0; i < axes; i++) {
        if (pad[i] < 0 || stride[i] < 1 || dilation[i] < 1) return BAD;
        window.before[i] = window.after[i] = pad[i];
        window.stride[i] = stride[i], window.dilation[i] = dilation[i];
    }
    return kind->window = window, kind->mode = mode, kind->type = type, 0;
}

int cudnnSetConvolution2dDescriptor(Kind kind, int pad_h, int pad_w, int stride_h, int stride_w,
                                    int dilation_h, int dilation_w, int mode, int type) {
    return cudnnSetConvolutionNdDescriptor(kind, 2, (int[]){pad_h, pad_w},
                                           (int[]){stride_h, stride_w},
                                           (int[]){dilation_h, dilation_w}, mode, type);
}

int cudnnGetConvolutionNdDescriptor(Kind kind, int room, int *axes, int *pad, int *stride,
                                    int *dilation, int *mode, int *type) {
    if (!kind || room < 0) return BAD;
    for (int i = 0; i < room && i < kind->window.axes; i++) {
        if (pad) pad[i] = (int)kind->window.before[i];
        if (stride) stride[i] = (int)kind->window.stride[i];
        if (dilation) dilation[i] = (int)kind->window.dilation[i];
    }
    return PUT(axes, kind->window.axes), PUT(mode, kind->mode), PUT(type, kind->type), 0;
}

int cudnnGetConvolution2dDescriptor(Kind kind, int *pad_h, int *pad_w, int *stride_h, int *stride_w,
                                    int *dilation_h, int *dilation_w, int *mode, int *type) {
    int all[6] = {0}, *places[] = {pad_h, pad_w, stride_h, stride_w, dilation_h, dilation_w};
    TRY(cudnnGetConvolutionNdDescriptor(kind, 2, NULL, all, all + 2, all + 4, mode, type));
    for (int i = 0; i < 6; i++) PUT(places[i], all[i]);
    return 0;
}

#define PROPERTY(Name, field, least, most)                                               \
    int cudnnSetConvolution##Name(Kind kind, int value) {                                \
        return kind && value >= least && value <= most ? (kind->field = value, 0) : BAD; \
    }                                                                                    \
    int cudnnGetConvolution##Name(Kind kind, int *value) {                               \
        return kind && value ? (*value = kind->field, 0) : BAD;                          \
    }
PROPERTY(GroupCount, groups, 1, INT32_MAX)
PROPERTY(MathType, math, 0, CUDNN_FMA_MATH)
PROPERTY(ReorderType, reorder, 0, CUDNN_NO_REORDER)

int cudnnGetConvolutionNdForwardOutputDim(Kind kind, Tensor *x, Tensor *w, int rank, int *size) {
    if (!kind || !x || !w || !size || rank != kind->window.axes + 2 || x->rank != rank ||
        w->rank != rank || x->size[1] != w->size[1] * kind->groups)
        return BAD;
    size[0] = (int)x->size[0], size[1] = (int)w->size[0];
    for (int i = 2; i < rank; i++)
        if (!(size[i] = (int)positions(&kind->window, i - 2, x->size[i], w->size[i]))) return BAD;
    return 0;
}

int cudnnGetConvolution2dForwardOutputDim(Kind kind, Tensor *x, Tensor *filter, int *n, int *c,
                                          int *h, int *w) {
    int size[4];
    TRY(cudnnGetConvolutionNdForwardOutputDim(kind, x, filter, 4, size));
    return PUT(n, size[0]), PUT(c, size[1]), PUT(h, size[2]), PUT(w, size[3]), 0;
}

/* The arguments that every call has, in one order. */
struct given {
    enum direction direction;
    Kind kind;
    const Tensor *x, *w, *y;
    const void *x_data, *w_data, *y_data;
};

static const int ALGORITHMS[] = {[FORWARD] = CUDNN_CONVOLUTION_FWD_ALGO_COUNT,
                                 [BACKWARD_DATA] = CUDNN_CONVOLUTION_BWD_DATA_ALGO_COUNT,
                                 [BACKWARD_FILTER] = CUDNN_CONVOLUTION_BWD_FILTER_ALGO_COUNT};

static bool is_deterministic(enum direction direction, int algorithm) {
    return algorithm &&
           !(direction == BACKWARD_FILTER && algorithm == CUDNN_CONVOLUTION_BWD_FILTER_ALGO_3);
}

static struct problem problem_of(Call *call, const struct given *g, int algorithm) {
    require(call, g->kind && IN_RANGE(algorithm, ALGORITHMS[g->direction] - 1));
    return (struct problem){.direction = g->direction,
                            .kind = g->kind ? *g->kind : (struct convolution){.groups = 0},
                            is_deterministic(g->direction, algorithm),
                            .x = input(call, g->x, g->x_data),
                            input(call, g->w, g->w_data),
                            input(call, g->y, g->y_data)};
}

static int workspace_size(struct dnn *dnn, struct given g, int algorithm, size_t *size) {
    Call call = begin_dry(dnn);
    convolve(&call, problem_of(&call, &g, algorithm));
    return end_dry(&call, size);
}

static int run(struct dnn *dnn, struct given g, int algorithm, void *workspace, size_t size,
               const void *alpha, const void *beta) {
    Call call = begin(dnn, workspace, size);
    struct problem p = problem_of(&call, &g, algorithm);
    Tensor *result = g.direction == FORWARD ? &p.y : g.direction == BACKWARD_DATA ? &p.x : &p.w;
    *result = output(&call, result, result->data, alpha, beta);
    convolve(&call, p);
    return end(&call);
}

/* The second of two runs, since the first may compile. With no data it runs on zeros. */
static int time_of(float *time, struct dnn *dnn, struct given g, int algorithm, size_t size) {
    Call call = begin(dnn, NULL, 0);
    const Tensor *tensors[] = {g.x, g.w, g.y};
    const void **data[] = {&g.x_data, &g.w_data, &g.y_data};
    for (int i = 0; i < 3; i++)
        if (!*data[i])
            copy(&call, placed(*tensors[i], *data[i] = take(&call, bytes_of(tensors[i]))),
                 constant(0));
    void *workspace = take(&call, size);
    CUevent marks[2] = {NULL};
    for (int i = 0; i < 2 && runs(&call); i++) {
        Call trial = begin(dnn, workspace, size);
        convolve(&trial, problem_of(&trial, &g, algorithm));
        fail(&call, end(&trial));
        check_driver(&call, cuEventCreate(&marks[i], 0) ?: cuEventRecord(marks[i], dnn->stream));
    }
    if (runs(&call))
        check_driver(&call,
                     cuEventSynchronize(marks[1]) ?: cuEventElapsedTime(time, marks[0], marks[1]));
    for (int i = 0; i < 2; i++)
        if (marks[i]) cuEventDestroy_v2(marks[i]);
    return end(&call);
}

/* Algorithms 0 and 1 are offered, and the rest are listed as not supported. */
static int list(struct dnn *dnn, struct given g, bool is_timed, int room, int *count,
                void *results) {
    Result all[CUDNN_CONVOLUTION_FWD_ALGO_COUNT];
    if (room < 1 || !count || !results) return BAD;
    for (int i = 0; i < ALGORITHMS[g.direction]; i++) {
        Result *r = &all[i];
        *r = (Result){i, REFUSED, -1, .determinism = is_deterministic(g.direction, i)};
        if (i > 1) continue;
        TRY(workspace_size(dnn, g, i, &r->memory));
        r->mathType = g.kind->math;
        r->status = is_timed ? time_of(&r->time, dnn, g, i, r->memory) : 0;
    }
    if (!all[1].status && (all[0].status || all[1].time < all[0].time)) {
        Result slower = all[0];
        all[0] = all[1], all[1] = slower;
    }
    *count = room < ALGORITHMS[g.direction] ? room : ALGORITHMS[g.direction];
    return memcpy(results, all, *count * sizeof *all), 0;
}

/* A and B are the tensors that a direction reads, and C the one it writes. */
#define GIVEN(direction, A, B, C, a_data, b_data, c_data)                                \
    (struct given) {                                                                     \
        direction, kind, .A = a, .B = b, .C = c, .A##_data = a_data, .B##_data = b_data, \
                                                 .C##_data = c_data                      \
    }
#define DIRECTION(Name, Short, direction, most, A, B, C)                                           \
    int cudnnGetConvolution##Name##AlgorithmMaxCount(struct dnn *dnn, int *count) {                \
        return dnn && count ? (*count = most, 0) : BAD;                                            \
    }                                                                                              \
    int cudnnGetConvolution##Name##WorkspaceSize(struct dnn *dnn, Tensor *a, Tensor *b, Kind kind, \
                                                 Tensor *c, int algorithm, size_t *size) {         \
        return workspace_size(dnn, GIVEN(direction, A, B, C, NULL, NULL, NULL), algorithm, size);  \
    }                                                                                              \
    int cudnnGetConvolution##Name##Algorithm_v7(struct dnn *dnn, Tensor *a, Tensor *b, Kind kind,  \
                                                Tensor *c, int room, int *count,                   \
                                                cudnnConvolution##Short##AlgoPerf_t *results) {    \
        return list(dnn, GIVEN(direction, A, B, C, NULL, NULL, NULL), false, room, count,          \
                    results);                                                                      \
    }                                                                                              \
    int cudnnFindConvolution##Name##Algorithm(struct dnn *dnn, Tensor *a, Tensor *b, Kind kind,    \
                                              Tensor *c, int room, int *count,                     \
                                              cudnnConvolution##Short##AlgoPerf_t *results) {      \
        return list(dnn, GIVEN(direction, A, B, C, NULL, NULL, NULL), true, room, count, results); \
    }                                                                                              \
    int cudnnFindConvolution##Name##AlgorithmEx(                                                   \
        struct dnn *dnn, Tensor *a, const void *a_data, Tensor *b, const void *b_data, Kind kind,  \
        Tensor *c, void *c_data, int room, int *count,                                             \
        cudnnConvolution##Short##AlgoPerf_t *results, void *workspace, size_t size) {              \
        (void)workspace, (void)size;                                                               \
        return list(dnn, GIVEN(direction, A, B, C, a_data, b_data, c_data), true, room, count,     \
                    results);                                                                      \
    }                                                                                              \
    int cudnnConvolution##Name(struct dnn *dnn, const void *alpha, Tensor *a, const void *a_data,  \
                               Tensor *b, const void *b_data, Kind kind, int algorithm,            \
                               void *workspace, size_t size, const void *beta, Tensor *c,          \
                               void *c_data) {                                                     \
        return run(dnn, GIVEN(direction, A, B, C, a_data, b_data, c_data), algorithm, workspace,   \
                   size, alpha, beta);                                                             \
    }
DIRECTION(Forward, Fwd, FORWARD, 10, x, w, y)
DIRECTION(BackwardData, BwdData, BACKWARD_DATA, 8, w, y, x)
DIRECTION(BackwardFilter, BwdFilter, BACKWARD_FILTER, 9, x, y, w)

int cudnnConvolutionBiasActivationForward(struct dnn *dnn, const void *alpha, Tensor *a,
                                          const void *a_data, Tensor *b, const void *b_data,
                                          Kind kind, int algorithm, void *workspace, size_t size,
                                          const void *z_alpha, Tensor *z_kind, const void *z_data,
                                          Tensor *bias_kind, const void *bias_data,
                                          struct activation *activation, Tensor *c, void *c_data) {
    Call call = begin(dnn, workspace, size);
    struct problem p =
        problem_of(&call, &GIVEN(FORWARD, x, w, y, a_data, b_data, c_data), algorithm);
    Tensor y = p.y, bias = input(&call, bias_kind, bias_data), z = constant(0);
    double share = factor(&call, z_alpha, y.type);
    if (share) z = scaled(input(&call, z_kind, z_data), share, 0);
    if (!require(&call, activation)) return end(&call);
    /* Integers would be cut short, and z may be y itself. */
    if (element_size(y.type) == 1 || z.data == y.data)
        p.y = temporary_like(&call, &y, wide_type(y.type));
    p.may_round = true;
    convolve(&call, p);
    Tensor total = p.y, product = scaled(p.y, factor(&call, alpha, y.type), 0);
    if (activation->mode == CUDNN_ACTIVATION_RELU && !activation->nan) {
        COMPUTE(&call, "y = max(product + z + bias, 0)", product, z, bias, y);
    } else {
        COMPUTE(&call, "total = product + z + bias", product, z, bias, total);
        if (activation->mode != CUDNN_ACTIVATION_IDENTITY || total.data != y.data)
            activate(&call, activation, total, y);
    }
    return end(&call);
}

/* A row for each channel and tap, and a column for each image and position. */
int cudnnIm2Col(struct dnn *dnn, Tensor *x_kind, const void *data, Tensor *w, Kind kind,
                void *columns) {
    int size[4];
    TRY(cudnnGetConvolutionNdForwardOutputDim(kind, x_kind, w, 4, size));
    Call call = begin(dnn, NULL, 0);
    const struct window *window = &kind->window;
    Tensor x = input(&call, x_kind, data);
    x = padded(&call, x, padded_shape(&x, window, x.type, false), window->before, 0);
    x = windows(x, window, (int64_t[]){size[2], size[3]}, w->size + 2);
    if (kind->mode == CUDNN_CONVOLUTION) x = flipped(x, 4);
    Tensor to = PACKED(x.type, x.size[1], w->size[2], w->size[3], size[0], size[2], size[3]);
    x = swapped(swapped(swapped(swapped(x, 0, 1), 1, 4), 2, 5), 3, 4);
    x = swapped(x, 4, 5);
    if (require(&call, columns)) copy(&call, placed(to, columns), x);
    return end(&call);
}
