/* The passes of a recurrent network: hipBLAS's products, and formulas for the cells.
 * MIOpen's own networks have no projections, clipping, doubles or bfloat16, which frameworks use.
 * Everything here is by step, then sequence, in float or double, with zeros past a sequence's end.
 */
#include "cudnn/recurrent.h"

#include <math.h>

#include "cudnn/formula.h"

int gates_of(const struct network *net) {
    return net->cell == CUDNN_LSTM ? 4 : net->cell == CUDNN_GRU ? 3 : 1;
}

static int64_t columns(const struct network *net, int layer, enum part part) {
    if (part == PROJECTION) return net->projection < net->hidden ? net->hidden : 0;
    if (part == FROM_STATE) return net->projection;
    if (layer >= net->directions) return (int64_t)net->projection * net->directions;
    return net->input_mode == CUDNN_SKIP_INPUT ? 0 : net->input;
}

static int64_t rows(const struct network *net, enum part part) {
    return part == PROJECTION ? net->projection : (int64_t)gates_of(net) * net->hidden;
}

static bool has_bias(const struct network *net, enum part part) {
    int only = part == FROM_INPUT ? CUDNN_RNN_SINGLE_INP_BIAS : CUDNN_RNN_SINGLE_REC_BIAS;
    return part != PROJECTION && (net->biases == only || net->biases == CUDNN_RNN_DOUBLE_BIAS);
}

/* As in NVIDIA's library, which programs rely on: all the matrices, and then all the biases. */
static int64_t place_of(const struct network *net, bool is_bias, int layer, enum part part) {
    int64_t place = is_bias ? place_of(net, false, net->layers * net->directions, 0) : 0;
    for (int i = 0; i < 3 * layer + (int)part; i++)
        place += rows(net, i % 3) * (is_bias ? has_bias(net, i % 3) : columns(net, i / 3, i % 3));
    return place;
}

int64_t weight_count(const struct network *net) {
    return place_of(net, true, net->layers * net->directions, 0);
}

static Tensor among(Tensor t, const void *weights, int64_t place) {
    return count_of(&t) ? placed(t, (void *)((intptr_t)weights + place * element_size(t.type))) : t;
}

Tensor matrix_of(const struct network *net, int type, const void *weights, int layer,
                 enum part part) {
    return among(PACKED(type, rows(net, part), columns(net, layer, part)), weights,
                 place_of(net, false, layer, part));
}

Tensor bias_of(const struct network *net, int type, const void *weights, int layer,
               enum part part) {
    return among(PACKED(type, 1, has_bias(net, part) * rows(net, part)), weights,
                 place_of(net, true, layer, part));
}

/* c = a b + keep c, of which c has its rows in one piece. */
static void multiply(Call *call, Tensor c, Tensor a, Tensor b, double keep) {
    if (!runs(call)) return;
    hipblasHandle_t blas = blas_of(call);
    if (!blas || c.size[0] > INT32_MAX || a.size[1] > INT32_MAX) {
        a = with_axis(a, 1, 1, 0), b = with_axis(swapped(b, 0, 1), 0, 1, 0), c.keep = keep;
        COMPUTE(call, "c = sum(a * b)", a, b, c);
        return;
    }
    /* By columns, it is the product of the transposes. */
    bool a_turns = a.stride[1] != 1 || a.stride[0] < a.size[1];
    bool b_turns = b.stride[1] != 1 || b.stride[0] < b.size[1];
#define GEMM(function, T)                                                                        \
    function(blas, b_turns ? HIPBLAS_OP_T : HIPBLAS_OP_N, a_turns ? HIPBLAS_OP_T : HIPBLAS_OP_N, \
             c.size[1], c.size[0], a.size[1], &(T){1}, b.data, b.stride[b_turns], a.data,        \
             a.stride[a_turns], &(T){keep}, c.data, c.stride[0])
    int status =
        c.type == CUDNN_DATA_FLOAT ? GEMM(hipblasSgemm, float) : GEMM(hipblasDgemm, double);
    fail(call, from_hipblas(status, "a recurrent network"));
}

/* One pass at work. Its matrices have a row for each step and sequence. */
struct work {
    Call *call;
    struct pass *pass;
    const struct network *net;
    int type;
    int64_t steps, batch;
    Tensor length;
    const void *weights; /* in `type` */
};

/* What a pseudo-layer keeps in the reserve. The backward pass puts gradients in the first two. */
struct kept {
    Tensor gates, recurrent; /* only a GRU keeps what comes from its state apart */
    Tensor h, c;             /* before and after each step */
    Tensor unprojected, dh;
};

static Tensor reserved(struct work *w, int type, int64_t steps, int64_t width) {
    Tensor t = PACKED(type, steps * w->batch, width);
    if (width) require(w->call, (t.data = take_from(&w->pass->reserve, bytes_of(&t))));
    return t;
}

static Tensor scratch(struct work *w, int64_t steps, int64_t width) {
    return temporary(w->call, PACKED(w->type, steps * w->batch, width));
}

static Tensor at(const struct work *w, Tensor t, int64_t step) {
    return narrowed(t, 0, step * w->batch, w->batch);
}

static Tensor gate(const struct work *w, Tensor t, int index) {
    return narrowed(t, 1, (int64_t)index * w->net->hidden, w->net->hidden);
}

static struct kept keep_for_layer(struct work *w) {
    const struct network *net = w->net;
    int64_t all = rows(net, FROM_INPUT), is_projected = net->projection < net->hidden;
    struct kept k = {.gates = reserved(w, w->type, w->steps, all)};
    k.recurrent = net->cell == CUDNN_GRU ? reserved(w, w->type, w->steps, all) : k.gates;
    k.h = reserved(w, w->type, w->steps + 1, net->projection);
    k.c = reserved(w, w->type, w->steps + 1, (net->cell == CUDNN_LSTM) * net->hidden);
    k.unprojected = reserved(w, w->type, w->steps, is_projected * net->hidden);
    k.dh = reserved(w, w->type, w->steps, is_projected * net->projection);
    return k;
}

/* What a layer keeps. The passes find it by taking the same in the same order. */
struct layer {
    Tensor input, mask;
    struct kept ways[2];
};

static struct layer keep_for(struct work *w, int depth) {
    const struct network *net = w->net;
    int64_t width = depth ? net->projection * net->directions : net->input;
    struct layer layer = {.input = reserved(w, w->type, w->steps, width)};
    layer.mask = reserved(w, CUDNN_DATA_UINT8, w->steps, depth ? width : 0);
    for (int way = 0; way < net->directions; way++) layer.ways[way] = keep_for_layer(w);
    return layer;
}

static bool drops(const struct work *w, int depth) {
    return depth && w->pass->trains && w->net->dropout && w->net->dropout->share;
}

static Tensor state(const struct work *w, const void *data, int layer, int64_t width) {
    Tensor all = PACKED(w->net->type, (layer + 1) * w->batch, width);
    return at(w, placed(all, data), layer);
}

/* Between the program's layout and the one here, in either direction. */
static void exchange(struct work *w, const struct sequences *kind, const void *data, Tensor own,
                     bool is_result) {
    own = split(own, 0, w->steps);
    if (kind->layout != CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED) {
        Tensor theirs = kind->layout == CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED
                            ? PACKED(kind->type, w->steps, w->batch, kind->width)
                            : swapped(PACKED(kind->type, w->batch, w->steps, kind->width), 0, 1);
        Tensor to = is_result ? placed(theirs, data) : own,
               from = is_result ? own : placed(theirs, data);
        Tensor t = counting(0, w->steps), length = with_axis(w->length, 0, 1, 0);
        Tensor fill = constant(is_result ? value_at(&kind->fill, kind->type) : 0);
        COMPUTE(w->call, "to = t < length ? from : fill", to, from, t, length, fill);
        return;
    }
    if (!is_result && kind->lengths[w->batch - 1] < w->steps) copy(w->call, own, constant(0));
    for (int64_t count = w->batch, start = 0; count; start = kind->lengths[--count]) {
        int64_t steps = kind->lengths[count - 1] - start;
        Tensor theirs = placed(PACKED(kind->type, steps, count, kind->width), data);
        Tensor some = narrowed(narrowed(own, 0, start, steps), 1, 0, count);
        if (steps) copy(w->call, is_result ? theirs : some, is_result ? some : theirs);
        data = (const char *)data + count_of(&theirs) * element_size(kind->type);
    }
}

static bool start(struct work *w, Call *call, struct pass *pass, bool reads_weights) {
    const struct network *net = pass->net;
    const struct sequences *kind = pass->x_kind;
    if (call->status) return false;
    *w = (struct work){
        call, pass, net, wide_type(net->type), kind->steps, kind->batch, .weights = pass->weights};
    w->length = temporary(call, PACKED(CUDNN_DATA_FLOAT, w->batch));
    for (int first = 0, count; first < w->batch; first += count) {
        for (count = 1;
             first + count < w->batch && kind->lengths[first + count] == kind->lengths[first];)
            count++;
        copy(call, narrowed(w->length, 0, first, count), constant(kind->lengths[first]));
    }
    if (reads_weights && net->type != w->type) {
        Tensor wide = temporary(call, PACKED(w->type, weight_count(net)));
        copy(call, wide, placed(PACKED(net->type, weight_count(net)), pass->weights));
        w->weights = wide.data;
    }
    return !call->status;
}

static Tensor weights(const struct work *w, int layer, enum part part) {
    return matrix_of(w->net, w->type, w->weights, layer, part);
}

static Tensor transposed(Tensor t) { return swapped(t, 0, 1); }

/* As in NVIDIA's library, a cell is clipped where it is read, and kept as it is. */
static Tensor limit(const struct network *net, bool is_upper) {
    if (net->clip_mode == CUDNN_RNN_CLIP_NONE) return constant(is_upper ? INFINITY : -INFINITY);
    return constant(is_upper ? net->highest : net->lowest);
}

/* A sequence that has ended, or has yet to begin, passes its state on. */
static void step_forward(struct work *w, const struct kept *k, int layer, int64_t step, bool back) {
    const struct network *net = w->net;
    Tensor gates = at(w, k->gates, step), recurrent = at(w, k->recurrent, step);
    Tensor old_h = at(w, k->h, step + back), h = at(w, k->h, step + !back);
    Tensor t = constant(step), length = w->length;
    multiply(w->call, recurrent, old_h, transposed(weights(w, layer, FROM_STATE)), 1);
    if (net->cell == CUDNN_RNN_RELU) {
        COMPUTE(w->call, "v = gates; h = t < length ? (v < 0 ? 0 : v) : old_h", h, old_h, gates, t,
                length);
    } else if (net->cell == CUDNN_RNN_TANH) {
        COMPUTE(w->call, "h = t < length ? tanh(gates) : old_h", h, old_h, gates, t, length);
    } else if (net->cell == CUDNN_GRU) {
        Tensor reset = gate(w, gates, 0), update = gate(w, gates, 1), fresh = gate(w, gates, 2);
        Tensor hr = gate(w, recurrent, 0), hu = gate(w, recurrent, 1), hf = gate(w, recurrent, 2);
        COMPUTE(w->call,
                "r = sigmoid(reset + hr); u = sigmoid(update + hu); f = tanh(fresh + r * hf);"
                "reset = r; update = u; fresh = f; v = old_h; h = t < length ? f + u * (v - f) : v",
                h, old_h, reset, update, fresh, hr, hu, hf, t, length);
    } else {
        Tensor in = gate(w, gates, 0), forget = gate(w, gates, 1), fresh = gate(w, gates, 2);
        Tensor out = gate(w, gates, 3), old_c = at(w, k->c, step + back),
               c = at(w, k->c, step + !back);
        Tensor low = limit(net, false), high = limit(net, true);
        bool is_projected = k->dh.data;
        Tensor own = is_projected ? at(w, k->unprojected, step) : h;
        Tensor passed = is_projected ? constant(0) : old_h;
        COMPUTE(
            w->call,
            "i = sigmoid(in); f = sigmoid(forget); g = tanh(fresh); o = sigmoid(out); p = old_c;"
            "in = i; forget = f; fresh = g; out = o;"
            "v = f * (p < low ? low : p > high ? high : p) + i * g;"
            "c = t < length ? v : p;"
            "own = t < length ? o * tanh(v < low ? low : v > high ? high : v) : passed",
            own, passed, c, old_c, in, forget, fresh, out, low, high, t, length);
        if (!is_projected) return;
        multiply(w->call, h, own, transposed(weights(w, layer, PROJECTION)), 0);
        COMPUTE(w->call, "h = t < length ? h : old_h", h, old_h, t, length);
    }
}

static void layer_forward(struct work *w, const struct kept *k, int layer, Tensor x, Tensor y) {
    const struct network *net = w->net;
    const struct pass *pass = w->pass;
    bool back = layer % net->directions, is_apart = k->gates.data != k->recurrent.data;
    Tensor gates = k->gates, matrix = weights(w, layer, FROM_INPUT);
    Tensor own = bias_of(net, w->type, w->weights, layer, FROM_INPUT);
    Tensor other = bias_of(net, w->type, w->weights, layer, FROM_STATE);
    if (is_apart) copy(w->call, gates, own), copy(w->call, k->recurrent, other);
    else COMPUTE(w->call, "gates = own + other", gates, own, other);
    if (matrix.size[1]) multiply(w->call, gates, x, transposed(matrix), 1);
    else copy(w->call, scaled(split(gates, 1, gates_of(net)), 1, 1), with_axis(x, 1, 1, 0));

    int64_t first = back ? w->steps : 0, last = w->steps - first;
    copy(w->call, at(w, k->h, first), state(w, pass->hx, layer, net->projection));
    if (k->c.data) copy(w->call, at(w, k->c, first), state(w, pass->cx, layer, net->hidden));
    for (int64_t i = 0; i < w->steps && runs(w->call); i++)
        step_forward(w, k, layer, back ? w->steps - 1 - i : i, back);
    copy(w->call, state(w, pass->hy, layer, net->projection), at(w, k->h, last));
    if (k->c.data) copy(w->call, state(w, pass->cy, layer, net->hidden), at(w, k->c, last));
    copy(w->call, narrowed(y, 1, back * net->projection, net->projection),
         narrowed(k->h, 0, !back * w->batch, w->steps * w->batch));
}

void run_forward(Call *call, struct pass *pass) {
    struct work w;
    if (!start(&w, call, pass, true)) return;
    const struct network *net = w.net;
    Tensor y = scratch(&w, w.steps, pass->y_kind->width);
    size_t empty = pass->reserve.used;
    for (int depth = 0; depth < net->layers && !call->status; depth++) {
        size_t most = pass->reserve.used;
        if (!pass->trains) pass->reserve.used = empty;
        struct layer layer = keep_for(&w, depth);
        if (drops(&w, depth)) drop(call, net->dropout, y, layer.input, layer.mask);
        else if (depth) copy(call, layer.input, y);
        else exchange(&w, pass->x_kind, pass->x, layer.input, false);
        for (int way = 0; way < net->directions; way++)
            layer_forward(&w, &layer.ways[way], depth * net->directions + way, layer.input, y);
        if (pass->reserve.used < most) pass->reserve.used = most;
    }
    exchange(&w, pass->y_kind, pass->y, y, true);
}

/* The gradients of the state, which each step updates, and room for that of a step's result. */
struct flowing {
    Tensor dh, dc, total, unprojected;
};

static void step_backward(struct work *w, const struct kept *k, const struct flowing *flow,
                          Tensor dy, int layer, int64_t step, bool back) {
    const struct network *net = w->net;
    Tensor gates = at(w, k->gates, step), recurrent = at(w, k->recurrent, step);
    Tensor old_h = at(w, k->h, step + back), h = at(w, k->h, step + !back);
    Tensor t = constant(step), length = w->length, dh = flow->dh, dc = flow->dc;
    Tensor d = k->dh.data ? at(w, k->dh, step) : flow->total;
    COMPUTE(w->call, "v = dh; d = t < length ? v + dy : 0; dh = t < length ? 0 : v", d, dh, dy, t,
            length);
    if (k->dh.data)
        multiply(w->call, flow->unprojected, d, weights(w, layer, PROJECTION), 0),
            d = flow->unprojected;
    if (net->cell == CUDNN_RNN_RELU) {
        COMPUTE(w->call, "gates = h > 0 ? d : 0", gates, h, d);
    } else if (net->cell == CUDNN_RNN_TANH) {
        COMPUTE(w->call, "v = h; gates = d * (1 - v * v)", gates, h, d);
    } else if (net->cell == CUDNN_GRU) {
        Tensor reset = gate(w, gates, 0), update = gate(w, gates, 1), fresh = gate(w, gates, 2);
        Tensor hr = gate(w, recurrent, 0), hu = gate(w, recurrent, 1), hf = gate(w, recurrent, 2);
        COMPUTE(w->call,
                "r = reset; u = update; f = fresh; e = d; df = e * (1 - u) * (1 - f * f);"
                "dr = df * hf * r * (1 - r); du = e * (old_h - f) * u * (1 - u); dh = dh + e * u;"
                "reset = dr; hr = dr; update = du; hu = du; fresh = df; hf = df * r",
                dh, d, old_h, reset, update, fresh, hr, hu, hf);
    } else {
        Tensor in = gate(w, gates, 0), forget = gate(w, gates, 1), fresh = gate(w, gates, 2);
        Tensor out = gate(w, gates, 3), old_c = at(w, k->c, step + back),
               c = at(w, k->c, step + !back);
        Tensor low = limit(net, false), high = limit(net, true);
        COMPUTE(w->call,
                "i = in; f = forget; g = fresh; o = out; v = c; p = old_c;"
                "q = tanh(min(max(v, low), high));"
                "e = t < length ? dc + ((v < low) + (v > high) ? 0 : d * o * (1 - q * q)) : 0;"
                "in = e * g * i * (1 - i); fresh = e * i * (1 - g * g); out = d * q * o * (1 - o);"
                "forget = e * min(max(p, low), high) * f * (1 - f);"
                "dc = t < length ? ((p < low) + (p > high) ? 0 : e * f) : dc",
                dc, d, c, old_c, in, forget, fresh, out, low, high, t, length);
    }
    multiply(w->call, dh, recurrent, weights(w, layer, FROM_STATE), 1);
}

static void layer_backward(struct work *w, const struct kept *k, const struct flowing *flow,
                           int layer, Tensor dy, Tensor dx) {
    const struct network *net = w->net;
    const struct pass *pass = w->pass;
    bool back = layer % net->directions;
    dy = narrowed(dy, 1, back * net->projection, net->projection);
    copy(w->call, flow->dh, state(w, pass->hy, layer, net->projection));
    if (k->c.data) copy(w->call, flow->dc, state(w, pass->cy, layer, net->hidden));
    for (int64_t i = 0; i < w->steps && runs(w->call); i++) {
        int64_t step = back ? i : w->steps - 1 - i;
        step_backward(w, k, flow, at(w, dy, step), layer, step, back);
    }
    copy(w->call, state(w, pass->hx, layer, net->projection), flow->dh);
    if (k->c.data) copy(w->call, state(w, pass->cx, layer, net->hidden), flow->dc);
    Tensor matrix = weights(w, layer, FROM_INPUT);
    if (matrix.size[1]) multiply(w->call, dx, k->gates, matrix, back);
    else
        reduce(w->call, CUDNN_REDUCE_TENSOR_ADD, split(k->gates, 1, gates_of(net)),
               scaled(with_axis(dx, 1, 1, 0), 1, back));
}

void run_backward(Call *call, struct pass *pass) {
    struct work w;
    if (!start(&w, call, pass, true)) return;
    const struct network *net = w.net;
    struct flowing flow = {scratch(&w, 1, net->projection), scratch(&w, 1, net->hidden),
                           scratch(&w, 1, net->projection), scratch(&w, 1, net->hidden)};
    Tensor dy = scratch(&w, w.steps, pass->y_kind->width), first = scratch(&w, w.steps, net->input);
    Tensor between = scratch(&w, net->layers > 1 ? w.steps : 1, pass->y_kind->width);
    exchange(&w, pass->y_kind, pass->y, dy, false);
    size_t empty = pass->reserve.used;
    for (int depth = net->layers; depth-- && !call->status;) {
        struct layer layer;
        pass->reserve.used = empty;
        for (int i = 0; i <= depth; i++) layer = keep_for(&w, i);
        for (int way = 0; way < net->directions; way++)
            layer_backward(&w, &layer.ways[way], &flow, depth * net->directions + way, dy,
                           depth ? between : first);
        if (drops(&w, depth)) drop_back(call, net->dropout, between, dy, layer.mask);
        else if (depth) copy(call, dy, between);
    }
    exchange(&w, pass->x_kind, pass->x, first, true);
}

void run_weights(Call *call, struct pass *pass, bool keep) {
    struct work w;
    if (!start(&w, call, pass, false)) return;
    const struct network *net = w.net;
    Tensor result = placed(PACKED(net->type, weight_count(net)), pass->weights);
    Tensor wide = temporary_like(call, &result, w.type);
    w.weights = wide.data;
    for (int depth = 0; depth < net->layers && !call->status; depth++) {
        struct layer layer = keep_for(&w, depth);
        for (int way = 0; way < net->directions; way++) {
            const struct kept *k = &layer.ways[way];
            int index = depth * net->directions + way;
            Tensor slopes[] = {k->gates, k->recurrent, k->dh};
            Tensor inputs[] = {layer.input, narrowed(k->h, 0, way * w.batch, w.steps * w.batch),
                               k->unprojected};
            for (enum part part = FROM_INPUT; part <= PROJECTION; part++) {
                Tensor matrix = weights(&w, index, part),
                       bias = bias_of(net, w.type, w.weights, index, part);
                if (matrix.size[1])
                    multiply(call, matrix, transposed(slopes[part]), inputs[part], 0);
                if (bias.size[1]) reduce(call, CUDNN_REDUCE_TENSOR_ADD, slopes[part], bias);
            }
        }
    }
    copy(call, scaled(result, 1, keep), wide);
}
