/* Views of tensors. Nothing here touches the device. */
#include <string.h>

#include "common/half.h"
#include "cudnn/cudnn.h"

int element_size(int type) {
    switch (type) {
    case CUDNN_DATA_DOUBLE:
    case CUDNN_DATA_INT64: return 8;
    case CUDNN_DATA_FLOAT:
    case CUDNN_DATA_INT32: return 4;
    case CUDNN_DATA_HALF:
    case CUDNN_DATA_BFLOAT16: return 2;
    case CUDNN_DATA_INT8:
    case CUDNN_DATA_UINT8:
    case CUDNN_DATA_BOOLEAN:
    case CUDNN_DATA_FP8_E4M3:
    case CUDNN_DATA_FP8_E5M2: return 1;
    default: return 0;
    }
}

int64_t count_of(const Tensor *t) {
    int64_t count = 1;
    for (int i = 0; i < t->rank; i++) count *= t->size[i];
    return count;
}

size_t bytes_of(const Tensor *t) {
    size_t span = 1;
    for (int i = 0; i < t->rank; i++) span += (t->size[i] - 1) * t->stride[i];
    return span * element_size(t->type);
}

bool same_shape(const Tensor *a, const Tensor *b) {
    for (int i = 0; i < a->rank; i++)
        if (a->size[i] != b->size[i]) return false;
    return a->rank == b->rank;
}

Tensor packed(int type, int rank, const int64_t *size, bool channels_last) {
    Tensor t = {.type = type, .rank = rank, .scale = 1};
    int64_t stride = 1;
    for (int i = rank; i < MOST_DIMENSIONS; i++) t.size[i] = 1;
    for (int place = rank; place--;) {
        int i = !channels_last || !place ? place : place == rank - 1 ? 1 : place + 1;
        t.stride[i] = stride;
        stride *= t.size[i] = size[i];
    }
    return t;
}

bool is_packed(const Tensor *t, bool channels_last) {
    Tensor model = packed(t->type, t->rank, t->size, channels_last);
    for (int i = 0; i < t->rank; i++)
        if (t->size[i] > 1 && t->stride[i] != model.stride[i]) return false;
    return true;
}

Tensor constant(double value) { return scaled(packed(CONSTANT, 0, NULL, false), value, 0); }
Tensor placed(Tensor t, const void *data) { return t.data = (void *)data, t; }
Tensor scaled(Tensor t, double scale, double keep) { return t.scale = scale, t.keep = keep, t; }

Tensor input(Call *call, const Tensor *descriptor, const void *data) {
    bool is_set = descriptor && descriptor->rank;
    require(call, is_set && (data || call->is_dry));
    Tensor t = is_set ? *descriptor : PACKED(CUDNN_DATA_FLOAT, 1, 1, 1, 1);
    return placed(t, call->is_dry ? call->workspace.start : data);
}

double factor(Call *call, const void *given, int type) {
    if (call->is_dry || !require(call, given)) return 1;
    return value_at(given, wide_type(type));
}

double value_at(const void *element, int type) {
    union {
        double wide;
        float single;
        int32_t word;
        int64_t large;
        uint16_t half;
        int8_t byte;
    } v = {0};
    memcpy(&v, element, element_size(type));
    switch (type) {
    case CUDNN_DATA_DOUBLE: return v.wide;
    case CUDNN_DATA_FLOAT: return v.single;
    case CUDNN_DATA_HALF: return from_half(v.half);
    case CUDNN_DATA_BFLOAT16: return v.word = (int32_t)((uint32_t)v.half << 16), v.single;
    case CUDNN_DATA_INT32: return v.word;
    case CUDNN_DATA_INT8: return v.byte;
    default: return (double)v.large;
    }
}

Tensor output(Call *call, const Tensor *descriptor, void *data, const void *alpha,
              const void *beta) {
    Tensor t = input(call, descriptor, data);
    return call->is_dry ? t : scaled(t, factor(call, alpha, t.type), factor(call, beta, t.type));
}

Tensor narrowed(Tensor t, int axis, int64_t start, int64_t count) {
    if (t.data) t.data = (void *)((intptr_t)t.data + start * t.stride[axis] * element_size(t.type));
    return t.size[axis] = count, t;
}

Tensor with_axis(Tensor t, int axis, int64_t size, int64_t stride) {
    for (int i = t.rank++; i > axis; i--) t.size[i] = t.size[i - 1], t.stride[i] = t.stride[i - 1];
    return t.size[axis] = size, t.stride[axis] = stride, t;
}

Tensor split(Tensor t, int axis, int64_t outer) {
    t.size[axis] /= outer;
    return with_axis(t, axis, outer, t.size[axis] * t.stride[axis]);
}

Tensor swapped(Tensor t, int one, int other) {
    Tensor made = t;
    made.size[one] = t.size[other], made.stride[one] = t.stride[other];
    made.size[other] = t.size[one], made.stride[other] = t.stride[one];
    return made;
}

Tensor flipped(Tensor t, int first) {
    for (int i = first; i < t.rank; i++)
        t = narrowed(t, i, t.size[i] - 1, t.size[i]), t.stride[i] *= -1;
    return t;
}

Tensor counting(int axis, int64_t count) {
    Tensor t = packed(OFFSETS, 0, NULL, false);
    return t.rank = axis + 1, t.size[axis] = count, t.stride[axis] = 1, t;
}

int64_t positions(const struct window *window, int axis, int64_t size, int64_t taps) {
    int64_t reach = (taps - 1) * window->dilation[axis] + 1;
    int64_t room = window->before[axis] + size + window->after[axis] - reach;
    return room < 0 ? 0 : room / window->stride[axis] + 1;
}

Tensor windows(Tensor t, const struct window *window, const int64_t *positions,
               const int64_t *taps) {
    for (int i = 0; i < window->axes; i++) {
        t = with_axis(t, t.rank, taps[i], t.stride[2 + i] * window->dilation[i]);
        t.size[2 + i] = positions[i], t.stride[2 + i] *= window->stride[i];
    }
    return t;
}

bool next_taps(struct taps *taps, const struct window *window, const Tensor *view) {
    const int64_t *all = view->size + view->rank - window->axes, *positions = all - window->axes;
    bool advances = taps->count[0];
    for (int i = 0; i < window->axes; i++) {
        if (advances && (advances = (taps->start[i] += taps->count[i]) == all[i]))
            taps->start[i] = 0;
        int64_t left = all[i] - taps->start[i];
        int64_t apart = (window->stride[i] - 1) / window->dilation[i] + 1;
        taps->count[i] = positions[i] == 1 || left < apart ? left : apart;
    }
    return !advances;
}

Tensor with_taps(Tensor view, const struct taps *taps, int axes) {
    for (int i = 0; i < axes; i++)
        view = narrowed(view, view.rank - axes + i, taps->start[i], taps->count[i]);
    return view;
}

bool miopen_has(int type) {
    return type == CUDNN_DATA_FLOAT || type == CUDNN_DATA_HALF || type == CUDNN_DATA_BFLOAT16;
}

bool describe(miopenTensorDescriptor_t *made, const Tensor *t, bool channels_last) {
    int size[5] = {1, 1, 1, 1}, rank = t->rank < 4 ? 4 : t->rank;
    if (rank > 5 || count_of(t) > INT32_MAX) return false;
    for (int i = 0; i < t->rank; i++) size[i] = (int)t->size[i];
    int type = t->type == CUDNN_DATA_FLOAT  ? miopenFloat
               : t->type == CUDNN_DATA_HALF ? miopenHalf
                                            : miopenBFloat16;
    int layout = rank == 4 ? (channels_last ? miopenTensorNHWC : miopenTensorNCHW)
                           : (channels_last ? miopenTensorNDHWC : miopenTensorNCDHW);
    return (*made || !miopenCreateTensorDescriptor(made)) &&
           !miopenSetNdTensorDescriptorWithLayout(*made, type, layout, size, rank);
}
