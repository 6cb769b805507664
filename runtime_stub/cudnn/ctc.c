/* The loss of connectionist temporal classification. */
#include <stdlib.h>

#include "cudnn/formula.h"

struct ctc {
    int type, normalization, gradients, longest;
};
typedef struct ctc *Kind;

DESCRIPTOR(CTCLoss, struct ctc, .longest = 256)

int cudnnSetCTCLossDescriptor_v8(Kind kind, int type, int normalization, int gradients,
                                 int longest) {
    if (!kind || !IN_RANGE(normalization, 1) || !IN_RANGE(gradients, 1) || longest < 0) return BAD;
    return *kind = (struct ctc){type, normalization, gradients, longest}, 0;
}

int cudnnGetCTCLossDescriptor_v8(Kind kind, int *type, int *normalization, int *gradients,
                                 int *longest) {
    if (!kind) return BAD;
    PUT(type, kind->type), PUT(normalization, kind->normalization);
    return PUT(gradients, kind->gradients), PUT(longest, kind->longest), 0;
}

/* Its modes for gradients are numbered as the earlier call's for NaNs. */
int cudnnSetCTCLossDescriptor_v9(Kind kind, int type, int normalization, int gradients,
                                 int longest) {
    return cudnnSetCTCLossDescriptor_v8(kind, type, normalization, gradients, longest);
}

int cudnnGetCTCLossDescriptor_v9(Kind kind, int *type, int *normalization, int *gradients,
                                 int *longest) {
    return cudnnGetCTCLossDescriptor_v8(kind, type, normalization, gradients, longest);
}

/* On the device. A label with its blanks has at most `places` symbols. */
struct labels {
    const int *all, *counts, *steps;
    int64_t places;
};

#define NEVER "-1e30" /* the logarithm of no chance */
/* The logarithm of the sum of three chances, the last of which counts only where there is a `skip`.
 */
#define THREE_WAYS                                                            \
    "a = stay; b = step; c = skip ? jump : " NEVER "; m = max(a, max(b, c));" \
    "v = m + log(exp(a - m) + exp(b - m) + exp(c - m)) + emitted;"

/* Tensors here are by step, sequence and place. Some have two more places at each end. */
static Tensor floats(Call *call, int64_t steps, int64_t batch, int64_t places) {
    return temporary(call, PACKED(CUDNN_DATA_FLOAT, steps, batch, places));
}

static Tensor shifted(Tensor t, int by) { return narrowed(t, 2, 2 + by, t.size[2] - 4); }

struct lattice {
    Tensor symbols, emitted; /* a label with its blanks, and the logarithms of their chances */
    Tensor last, length;     /* a sequence's last place, and its steps */
};

static struct lattice lattice_of(Call *call, struct labels given, Tensor logarithms) {
    int64_t batch = logarithms.size[1];
    Tensor each = PACKED(CUDNN_DATA_INT32, 1, batch), count = placed(each, given.counts);
    Tensor steps = placed(each, given.steps), others = swapped(with_axis(count, 2, 1, 0), 1, 2);
    Tensor start = temporary(call, each), n = counting(1, batch), m = counting(2, batch);
    Tensor last = floats(call, 1, batch, 1), length = floats(call, 1, batch, 1);
    COMPUTE(call, "start = sum(m < n ? others : 0); last = 2 * count; length = steps", start, last,
            length, count, steps, others, m, n);
    Tensor symbols = floats(call, 1, batch, given.places + 4), s = counting(2, given.places + 4);
    Tensor labels = placed(PACKED(CUDNN_DATA_INT32, 1), given.all),
           top = constant(logarithms.size[2] - 1);
    COMPUTE(call,
            "i = (s - 3) / 2; is = (i == floor(i)) * (i >= 0) * (2 * i < last);"
            "symbols = is ? min(max(labels[is ? start + i : 0], 0), top) : 0",
            symbols, labels, start, last, s, top);
    Tensor emitted = floats(call, logarithms.size[0], batch, given.places),
           symbol = shifted(symbols, 0);
    Tensor row = narrowed(logarithms, 2, 0, 1);
    s = counting(2, given.places);
    COMPUTE(call, "emitted = s <= last ? row[symbol] : " NEVER, emitted, row, symbol, s, last);
    return (struct lattice){symbols, emitted, last, length};
}

/* The chance of all paths from the start to each place, or from there to the end. The first step
 * of the result, or the last, is that before any symbol. */
static Tensor paths(Call *call, const struct lattice *l, bool back) {
    int64_t steps = l->emitted.size[0], batch = l->emitted.size[1], places = l->emitted.size[2];
    int way = back ? 1 : -1;
    Tensor all = floats(call, steps + 1, batch, places + 4), s = counting(2, places + 4);
    Tensor origin = back ? l->last : constant(0), length = l->length,
           skip = floats(call, 1, batch, places);
    Tensor own = shifted(l->symbols, 0), other = shifted(l->symbols, 2 * way);
    COMPUTE(call, "all = s == origin + 2 ? 0 : " NEVER, all, s, origin);
    COMPUTE(call, "skip = own != other", skip, own, other);
    for (int64_t i = 0; i < steps && runs(call); i++) {
        int64_t now = back ? steps - 1 - i : i;
        Tensor from = narrowed(all, 0, now + back, 1),
               to = shifted(narrowed(all, 0, now + !back, 1), 0);
        Tensor stay = shifted(from, 0), step = shifted(from, way), jump = shifted(from, 2 * way);
        Tensor emitted = narrowed(l->emitted, 0, now, 1), t = constant(now);
        COMPUTE(call, THREE_WAYS "to = t < length ? max(v, " NEVER ") : a", to, stay, step, jump,
                skip, emitted, t, length);
    }
    return shifted(all, 0);
}

/* MIOpen's loss takes labels on the host alone, and compiles a kernel for each length of them.
 * A label that its steps cannot spell has a cost of 0 and no gradient, as in NVIDIA's library. */
static void loss(Call *call, Kind kind, Tensor x, struct labels given, void *costs, Tensor dx) {
    if (x.type != CUDNN_DATA_FLOAT || x.size[2] > 1 << 24) fail(call, REFUSED);
    if (!require(call, kind && x.rank == 3)) return;
    int64_t steps = x.size[0], batch = x.size[1];
    Tensor logarithms = floats(call, steps, batch, x.size[2]), top = floats(call, steps, batch, 1);
    Tensor is_chance = constant(kind->normalization == CUDNN_LOSS_NORMALIZATION_NONE);
    Tensor rest = floats(call, steps, batch, 1), total = floats(call, 1, batch, 1);
    COMPUTE(call, "top = greatest(x)", x, top);
    COMPUTE(call, "rest = log(sum(exp(x - top)))", x, top, rest);
    COMPUTE(call, "logarithms = max(is_chance ? log(x) : x - top - rest, " NEVER ")", logarithms, x,
            top, rest, is_chance);
    struct lattice l = lattice_of(call, given, logarithms);
    Tensor before = paths(call, &l, false), end = narrowed(narrowed(before, 0, steps, 1), 2, 0, 1);
    Tensor cost = placed(PACKED(x.type, 1, batch), costs), last = l.last,
           most = constant(given.places - 1);
    COMPUTE(call,
            "i = min(max(last, 0), most); a = end[i]; b = end[i - 1];"
            "v = i == last ? max(a, b) + log(1 + exp(-abs(a - b))) : " NEVER ";"
            "total = v; cost = v < " NEVER " / 2 ? 0 : -v",
            total, cost, end, last, most);
    if (!dx.data) return;

    Tensor after = narrowed(paths(call, &l, true), 0, 0, steps), share = l.emitted;
    before = narrowed(before, 0, 1, steps);
    COMPUTE(call,
            "share = min(before, after) < " NEVER " / 2 ? 0 : exp(before + after - share - total)",
            share, before, after, total);
    Tensor symbol = with_axis(shifted(l.symbols, 0), 2, 1, 0), class = counting(2, x.size[2]);
    Tensor t = counting(0, steps), length = l.length;
    share = with_axis(share, 2, 1, 0);
    COMPUTE(call,
            "v = sum(symbol == class ? share : 0); p = exp(logarithms);"
            "dx = (t < length) * (total > " NEVER
            " / 2) ? (is_chance ? (v ? -v / p : 0) : p - v) : 0",
            dx, share, symbol, class, logarithms, total, t, length, is_chance);
}

static Tensor gradient(Call *call, const Tensor *x, const Tensor *dx, void *data) {
    if (!dx || !(data || call->is_dry)) return constant(0);
    return require(call, x && same_shape(x, dx)), input(call, dx, data);
}

static int workspace_size(struct dnn *dnn, Kind kind, Tensor *x, Tensor *dx, int longest,
                          size_t *size) {
    Call call = begin_dry(dnn);
    void *nowhere = call.workspace.start;
    loss(&call, kind, input(&call, x, NULL),
         (struct labels){nowhere, nowhere, nowhere, 2L * longest + 1}, nowhere,
         gradient(&call, x, dx, NULL));
    return end_dry(&call, size);
}

int cudnnGetCTCLossWorkspaceSize_v8(struct dnn *dnn, int algorithm, Kind kind, Tensor *x,
                                    Tensor *dx, size_t *size) {
    return kind && IN_RANGE(algorithm, 1) ? workspace_size(dnn, kind, x, dx, kind->longest, size)
                                          : BAD;
}

int cudnnCTCLoss_v8(struct dnn *dnn, int algorithm, Kind kind, Tensor *x, const void *x_data,
                    const int *labels, const int *counts, const int *steps, void *costs, Tensor *dx,
                    void *dx_data, size_t size, void *workspace) {
    if (!kind || !IN_RANGE(algorithm, 1) || !counts || !steps || !costs) return BAD;
    Call call = begin(dnn, workspace, size);
    loss(&call, kind, input(&call, x, x_data),
         (struct labels){labels, counts, steps, 2L * kind->longest + 1}, costs,
         gradient(&call, x, dx, dx_data));
    return end(&call);
}

/* Of labels on the host. */
static int measure(int *longest, size_t *total, const Tensor *x, const int *labels,
                   const int *counts, const int *steps) {
    if (!x || x->rank != 3 || !counts || !steps) return BAD;
    *total = *longest = 0;
    for (int n = 0; n < x->size[1]; *total += counts[n++]) {
        if (counts[n] < 0 || !IN_RANGE(steps[n], x->size[0])) return BAD;
        for (int i = 0; i < counts[n]; i++)
            if (!labels || !IN_RANGE(labels[*total + i], x->size[2] - 1)) return BAD;
        if (counts[n] > *longest) *longest = counts[n];
    }
    return 0;
}

static const int *uploaded(Call *call, const int *values, size_t count) {
    int *copy = count ? take(call, count * sizeof *copy) : NULL;
    if (count && runs(call))
        check_driver(call,
                     cuMemcpyHtoDAsync_v2(copy, values, count * sizeof *copy, call->dnn->stream));
    return copy;
}

int cudnnGetCTCLossWorkspaceSize(struct dnn *dnn, Tensor *x, Tensor *dx, const int *labels,
                                 const int *counts, const int *steps, int algorithm, Kind kind,
                                 size_t *size) {
    int longest;
    size_t total, copies;
    if (!IN_RANGE(algorithm, 1)) return BAD;
    TRY(measure(&longest, &total, x, labels, counts, steps));
    Call call = begin_dry(dnn);
    uploaded(&call, labels, total), uploaded(&call, counts, x->size[1]),
        uploaded(&call, steps, x->size[1]);
    TRY(end_dry(&call, &copies) ?: workspace_size(dnn, kind, x, dx, longest, size));
    return *size += copies, 0;
}

int cudnnCTCLoss(struct dnn *dnn, Tensor *x, const void *x_data, const int *labels,
                 const int *counts, const int *steps, void *costs, Tensor *dx, void *dx_data,
                 int algorithm, Kind kind, void *workspace, size_t size) {
    int longest;
    size_t total;
    if (!IN_RANGE(algorithm, 1) || !costs) return BAD;
    TRY(measure(&longest, &total, x, labels, counts, steps));
    Call call = begin(dnn, workspace, size);
    struct labels copies = {uploaded(&call, labels, total), uploaded(&call, counts, x->size[1]),
                            uploaded(&call, steps, x->size[1]), 2L * longest + 1};
    loss(&call, kind, input(&call, x, x_data), copies, costs, gradient(&call, x, dx, dx_data));
    return end(&call);
}
