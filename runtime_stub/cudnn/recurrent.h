/* Recurrent networks. */
#pragma once
#include "cudnn/cudnn.h"

struct network {
    int algorithm, cell, biases, directions, input_mode, type, precision, math;
    int input, hidden, projection, layers;
    struct dropout *dropout;
    unsigned flags;
    int clip_mode, clip_nan;
    double lowest, highest;
};

struct sequences {
    int type, layout, steps, batch, width;
    int *lengths;
    uint64_t fill; /* one element's bytes */
};

/* The arguments of a pass. What it lacks is NULL. Backwards, x is dx, hy is dhy, and so on. */
struct pass {
    const struct network *net;
    const struct sequences *x_kind, *y_kind;
    const void *x, *y, *hx, *cx, *hy, *cy, *weights;
    struct arena reserve;
    bool trains;
};

int gates_of(const struct network *net);
/* A pseudo-layer is one direction of a layer. Its parts are those of its input, those of its state,
 * and its projection; each of the first two has all its gates. One that it lacks has no data. */
enum part { FROM_INPUT, FROM_STATE, PROJECTION };
Tensor matrix_of(const struct network *net, int type, const void *weights, int layer,
                 enum part part);
Tensor bias_of(const struct network *net, int type, const void *weights, int layer, enum part part);
int64_t weight_count(const struct network *net);

void run_forward(Call *call, struct pass *pass);
void run_backward(Call *call, struct pass *pass);
/* Adds to the weights' gradient, or with no `keep` replaces it. */
void run_weights(Call *call, struct pass *pass, bool keep);
