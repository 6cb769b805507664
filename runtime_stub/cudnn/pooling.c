/* Pooling. */
#include <math.h>
#include <stdlib.h>

#include "cudnn/formula.h"

struct pooling {
    int mode, nan;
    struct window window;
    int64_t taps[MOST_AXES];
};
typedef struct pooling *Pool;

DESCRIPTOR(Pooling, struct pooling, 0)

int cudnnSetPoolingNdDescriptor(Pool pool, int mode, int nan, int axes, const int *taps,
                                const int *pad, const int *stride) {
    if (!pool || !IN_RANGE(mode, CUDNN_POOLING_MAX_DETERMINISTIC) || !IN_RANGE(nan, 1) ||
        axes < 1 || !taps || !pad || !stride)
        return BAD;
    if (axes > MOST_AXES) return REFUSED;
    struct pooling made = {mode, nan, .window = {axes, .dilation = {1, 1, 1}}};
    for (int i = 0; i < axes; i++) {
        if (taps[i] < 1 || pad[i] < 0 || stride[i] < 1) return BAD;
        made.window.before[i] = made.window.after[i] = pad[i];
        made.window.stride[i] = stride[i], made.taps[i] = taps[i];
    }
    return *pool = made, 0;
}

int cudnnSetPooling2dDescriptor(Pool pool, int mode, int nan, int height, int width, int pad_h,
                                int pad_w, int stride_h, int stride_w) {
    return cudnnSetPoolingNdDescriptor(pool, mode, nan, 2, (int[]){height, width},
                                       (int[]){pad_h, pad_w}, (int[]){stride_h, stride_w});
}

int cudnnGetPoolingNdDescriptor(Pool pool, int room, int *mode, int *nan, int *axes, int *taps,
                                int *pad, int *stride) {
    if (!pool || room < 0) return BAD;
    for (int i = 0; i < room && i < pool->window.axes; i++) {
        if (taps) taps[i] = (int)pool->taps[i];
        if (pad) pad[i] = (int)pool->window.before[i];
        if (stride) stride[i] = (int)pool->window.stride[i];
    }
    return PUT(mode, pool->mode), PUT(nan, pool->nan), PUT(axes, pool->window.axes), 0;
}

int cudnnGetPooling2dDescriptor(Pool pool, int *mode, int *nan, int *height, int *width, int *pad_h,
                                int *pad_w, int *stride_h, int *stride_w) {
    int all[6] = {0}, *places[] = {height, width, pad_h, pad_w, stride_h, stride_w};
    TRY(cudnnGetPoolingNdDescriptor(pool, 2, mode, nan, NULL, all, all + 2, all + 4));
    for (int i = 0; i < 6; i++) PUT(places[i], all[i]);
    return 0;
}

int cudnnGetPoolingNdForwardOutputDim(Pool pool, Tensor *x, int rank, int *size) {
    if (!pool || !x || !size || rank != x->rank || rank != pool->window.axes + 2) return BAD;
    for (int i = 0; i < rank; i++)
        size[i] =
            i < 2 ? x->size[i] : positions(&pool->window, i - 2, x->size[i], pool->taps[i - 2]);
    return 0;
}

int cudnnGetPooling2dForwardOutputDim(Pool pool, Tensor *x, int *n, int *c, int *h, int *w) {
    int size[4];
    TRY(cudnnGetPoolingNdForwardOutputDim(pool, x, 4, size));
    return PUT(n, size[0]), PUT(c, size[1]), PUT(h, size[2]), PUT(w, size[3]), 0;
}

static bool is_max(const struct pooling *pool) {
    return pool->mode == CUDNN_POOLING_MAX || pool->mode == CUDNN_POOLING_MAX_DETERMINISTIC;
}

/* Programs that round the result's size up give a larger one, which pads the far end more. */
static bool fit(Call *call, struct pooling *pool, const Tensor *x, const Tensor *y) {
    struct window *window = &pool->window;
    if (!require(call, x->rank == window->axes + 2 && y->rank == x->rank && x->rank > 2 &&
                           x->size[0] == y->size[0] && x->size[1] == y->size[1]))
        return false;
    for (int i = 0; i < window->axes; i++) {
        int64_t reach = (y->size[2 + i] - 1) * window->stride[i] + pool->taps[i];
        int64_t over = reach - window->before[i] - x->size[2 + i];
        if (over > window->after[i]) window->after[i] = over;
    }
    return true;
}

static bool suits_miopen(Call *call, const struct pooling *pool, const Tensor *x, const Tensor *y) {
    const struct window *window = &pool->window;
    int taps[2], pad[2], stride[2];
    if (x->rank != 4 || x->type != y->type || !is_plain(y) || !is_packed(x, false) ||
        !is_packed(y, false) || (is_max(pool) && pool->nan) ||
        (x->type != CUDNN_DATA_FLOAT && !(x->type == CUDNN_DATA_HALF && is_max(pool))))
        return false;
    for (int i = 0; i < 2; i++) {
        taps[i] = pool->taps[i], pad[i] = window->before[i], stride[i] = window->stride[i];
        if (window->after[i] != pad[i] || 2 * pad[i] > taps[i] ||
            y->size[2 + i] != positions(window, i, x->size[2 + i], taps[i]))
            return false;
    }
    int mode = is_max(pool) ? miopenPoolingMax
               : pool->mode == CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING
                   ? miopenPoolingAverageInclusive
                   : miopenPoolingAverage;
    struct dnn *dnn = call->dnn;
    return miopen_of(call) && describe(&dnn->described[0], x, false) &&
           describe(&dnn->described[1], y, false) &&
           (dnn->pooling || !miopenCreatePoolingDescriptor(&dnn->pooling)) &&
           !miopenSetNdPoolingDescriptor(dnn->pooling, mode, 2, taps, pad, stride);
}

static Tensor windows_of(Call *call, const struct pooling *pool, Tensor x, const Tensor *y,
                         double fill) {
    const struct window *window = &pool->window;
    x = padded(call, x, padded_shape(&x, window, x.type, x.stride[1] == 1), window->before, fill);
    return windows(x, window, y->size + 2, pool->taps);
}

/* What each average is divided by. What lies beyond the given padding never counts. */
static Tensor counts(Call *call, const struct pooling *pool, const Tensor *x, const Tensor *y) {
    struct pooling rest = *pool;
    Tensor plane = narrowed(narrowed(*x, 0, 0, 1), 1, 0, 1);
    int64_t taps = 1, missing = 0;
    for (int i = 0; i < pool->window.axes; i++) {
        int64_t pad =
            pool->mode == CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING ? pool->window.before[i] : 0;
        plane.size[2 + i] += 2 * pad, taps *= pool->taps[i];
        missing += (rest.window.before[i] -= pad) + (rest.window.after[i] -= pad);
    }
    if (!missing) return constant(taps);
    Tensor count = narrowed(narrowed(*y, 0, 0, 1), 1, 0, 1);
    plane = temporary_like(call, &plane, CUDNN_DATA_FLOAT);
    count = temporary_like(call, &count, CUDNN_DATA_FLOAT);
    copy(call, plane, constant(1));
    reduce(call, CUDNN_REDUCE_TENSOR_ADD, windows_of(call, &rest, plane, y, 0), count);
    return count;
}

int cudnnPoolingForward(struct dnn *dnn, Pool given, const void *alpha, Tensor *x_kind,
                        const void *x_data, const void *beta, Tensor *y_kind, void *y_data) {
    if (!given) return BAD;
    struct pooling pool = *given;
    Call call = begin(dnn, NULL, 0);
    Tensor x = input(&call, x_kind, x_data), y = output(&call, y_kind, y_data, alpha, beta);
    if (!fit(&call, &pool, &x, &y)) return end(&call);
    if (suits_miopen(&call, &pool, &x, &y) &&
        !miopenPoolingForward(dnn->miopen, dnn->pooling, &ONE, dnn->described[0], x.data, &ZERO,
                              dnn->described[1], y.data, false, NULL, 0))
        return end(&call);
    Tensor taps = windows_of(&call, &pool, x, &y, is_max(&pool) ? -INFINITY : 0);
    Tensor count = is_max(&pool) ? constant(1) : counts(&call, &pool, &x, &y);
    if (!is_max(&pool)) COMPUTE(&call, "y = sum(taps) / count", taps, y, count);
    else if (pool.nan) COMPUTE(&call, "y = greatest_or_nan(taps)", taps, y);
    else COMPUTE(&call, "y = greatest(taps)", taps, y);
    return end(&call);
}

/* MIOpen needs the places of the maxima from the forward pass, and cuDNN has nowhere to keep them.
 * Of equal elements, the first takes the gradient. */
int cudnnPoolingBackward(struct dnn *dnn, Pool given, const void *alpha, Tensor *y_kind,
                         const void *y_data, Tensor *dy_kind, const void *dy_data, Tensor *x_kind,
                         const void *x_data, const void *beta, Tensor *dx_kind, void *dx_data) {
    if (!given) return BAD;
    struct pooling pool = *given;
    const struct window *window = &pool.window;
    Call call = begin(dnn, NULL, 0);
    Tensor dy = input(&call, dy_kind, dy_data), dx = output(&call, dx_kind, dx_data, alpha, beta);
    if (!fit(&call, &pool, &dx, &dy)) return end(&call);
    int wide = wide_type(dx.type);
    Tensor whole = temporary(&call, padded_shape(&dx, window, wide, dx.stride[1] == 1));
    Tensor all = scaled(windows(whole, window, dy.size + 2, pool.taps), 1, 1);
    Tensor tap = packed(OFFSETS, window->axes, pool.taps, false), first = constant(0),
           count = first;
    for (int i = 0; i < dy.rank; i++) tap = with_axis(tap, 0, 1, 0);
    if (is_max(&pool)) {
        Tensor x = input(&call, x_kind, x_data), y = input(&call, y_kind, y_data);
        if (!require(&call, same_shape(&x, &dx) && same_shape(&y, &dy))) return end(&call);
        x = windows_of(&call, &pool, x, &y, -INFINITY), first = temporary_like(&call, &dy, wide);
        COMPUTE(&call, "first = -greatest((x == y) + (x != x) * (y != y) ? -tap : -1e10)", x, y,
                tap, first);
    } else count = counts(&call, &pool, &dx, &dy);
    copy(&call, whole, constant(0));
    for (struct taps taps = {0}; !call.status && next_taps(&taps, window, &all);) {
        Tensor some = with_taps(all, &taps, window->axes), start = constant(0);
        Tensor place = with_taps(tap, &taps, window->axes);
        for (int i = 0; i < window->axes; i++)
            start.scale += taps.start[i] * tap.stride[dy.rank + i];
        if (is_max(&pool))
            COMPUTE(&call, "some = start + place == first ? dy : 0", some, dy, start, place, first);
        else COMPUTE(&call, "some = dy / count", some, dy, count);
    }
    copy(&call, dx, inside(whole, &dx, window->before));
    return end(&call);
}
