/* The convolutions that both APIs are tried on, and what they come to. */
#pragma once
#include "dnn.h"

typedef struct {
    const char *name;
    int type, x[5], w[5];
    enum layout layout;
    int pad[3], stride[3], dilation[3];
    bool flips;
    double alpha, beta;
    int more_pad; /* after each dimension */
} Case;

static const Case CASES[] = {
    {"plain", F32, {2, 3, 6, 5}, {4, 3, 3, 3}, FIRST, {1, 1}, {1, 1}, {1, 1}, false, 1, 0},
    {"groups", F32, {2, 4, 7, 8}, {6, 2, 2, 3}, FIRST, {0, 2}, {2, 1}, {1, 2}, false, 2, .5},
    {"flipped", F32, {2, 3, 6, 5}, {4, 3, 3, 3}, GAPS, {1, 1}, {1, 1}, {1, 1}, true, 1, 0},
    {"one row", F32, {2, 3, 1, 9}, {2, 3, 1, 3}, FIRST, {0, 1}, {1, 2}, {1, 1}, false, 1, 0},
    {"volume", F32, {1, 2, 4, 5, 4}, {3, 2, 2, 3, 1}, FIRST, {1, 0, 0}, {1, 2, 1}, {1, 1, 1}, 0, 1},
    {"half", F16, {2, 8, 5, 4}, {8, 8, 3, 2}, LAST, {1, 0}, {1, 1}, {1, 1}, false, 1, 0},
    {"bfloat16", BF16, {2, 8, 5, 4}, {8, 8, 1, 1}, LAST, {0, 0}, {1, 1}, {1, 1}, false, 1, 0},
    {"depthwise", F16, {1, 4, 5, 5}, {4, 1, 3, 3}, FIRST, {1, 1}, {2, 2}, {1, 1}, false, 1, 0},
    {"double", F64, {2, 4, 7, 8}, {6, 2, 2, 3}, FIRST, {0, 2}, {2, 1}, {1, 2}, false, 2, .5},
};

/* What is computed from these is compared with the other three. */
static Tensor x, w, y;
static double *forward, *data_gradient, *filter_gradient;

static inline void prepare(const Case *c) {
    snprintf(title, sizeof title, "%s", c->name);
    x = make(c->type, c->layout, c->x);
    w = make(c->type, c->layout == LAST ? LAST : FIRST, c->w);
    int size[5] = {c->x[0], c->w[0]}, groups = c->x[1] / c->w[1];
    for (int i = 2; i < x.rank; i++) {
        int reach = (c->w[i] - 1) * c->dilation[i - 2] + 1;
        size[i] = (c->x[i] + 2 * c->pad[i - 2] + c->more_pad - reach) / c->stride[i - 2] + 1;
    }
    y = make(c->type, c->layout, size);
    forward = zeros(y.count), data_gradient = zeros(x.count), filter_gradient = zeros(w.count);
    EACH(o, y.count)
        EACH(f, w.count) {
            int out[5], tap[5], in[5];
            coordinates(out, &y, o), coordinates(tap, &w, f);
            bool counts = tap[0] == out[1];
            in[0] = out[0], in[1] = out[1] / (c->w[0] / groups) * c->w[1] + tap[1];
            for (int i = 2; i < x.rank; i++) {
                int offset = (c->flips ? c->w[i] - 1 - tap[i] : tap[i]) * c->dilation[i - 2];
                in[i] = out[i] * c->stride[i - 2] - c->pad[i - 2] + offset;
                counts &= in[i] >= 0 && in[i] < c->x[i];
            }
            if (!counts) continue;
            forward[o] += x.v[index_of(&x, in)] * w.v[f];
            data_gradient[index_of(&x, in)] += y.v[o] * w.v[f];
            filter_gradient[f] += y.v[o] * x.v[index_of(&x, in)];
        }
}

static inline Tensor another(Tensor t, const Case *c) {
    return make(t.type, t.data == w.data && c->layout == GAPS ? FIRST : c->layout, t.size);
}
