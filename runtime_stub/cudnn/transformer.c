/* Spatial transformers: affine grids, and bilinear sampling with the corners at -1 and 1. */
#include <stdlib.h>

#include "cudnn/formula.h"

/* The descriptor is the shape of the result. */
DESCRIPTOR(SpatialTransformer, Tensor, 0)

int cudnnSetSpatialTransformerNdDescriptor(Tensor *shape, int sampler, int type, int rank,
                                           const int *size) {
    if (sampler != CUDNN_SAMPLER_BILINEAR) return BAD;
    if (rank != 4) return REFUSED;
    return cudnnSetTensorNdDescriptorEx(shape, CUDNN_TENSOR_NCHW, type, rank, size);
}

/* A point's two coordinates stand where a tensor has its channels. */
static Tensor grid_of(Call *call, const Tensor *shape, const void *data) {
    Tensor t = input(call, shape, data);
    return placed(packed(t.type, 4, (int64_t[]){t.size[0], 2, t.size[2], t.size[3]}, true), data);
}

static Tensor column(Call *call, const Tensor *grid, const void *transforms, int index) {
    require(call, transforms);
    return narrowed(placed(PACKED(grid->type, grid->size[0], 2, 3), transforms), 2, index, 1);
}

/* From 0 to 2 along an axis. */
static Tensor ramp(const Tensor *grid, int axis) {
    int64_t count = grid->size[axis];
    return scaled(counting(axis, count), count > 1 ? 2. / (count - 1) : 0, 0);
}

int cudnnSpatialTfGridGeneratorForward(struct dnn *dnn, Tensor *shape, const void *transforms,
                                       void *data) {
    Call call = begin(dnn, NULL, 0);
    Tensor grid = grid_of(&call, shape, data), u = ramp(&grid, 3), v = ramp(&grid, 2);
    Tensor a = column(&call, &grid, transforms, 0), b = column(&call, &grid, transforms, 1);
    Tensor c = column(&call, &grid, transforms, 2);
    COMPUTE(&call, "grid = a * (u - 1) + b * (v - 1) + c", grid, a, b, c, u, v);
    return end(&call);
}

int cudnnSpatialTfGridGeneratorBackward(struct dnn *dnn, Tensor *shape, const void *data,
                                        void *transforms) {
    Call call = begin(dnn, NULL, 0);
    Tensor grid = grid_of(&call, shape, data);
    for (int i = 0; i < 3; i++) {
        Tensor slope = column(&call, &grid, transforms, i);
        Tensor u = i < 2 ? ramp(&grid, 3 - i) : constant(2);
        COMPUTE(&call, "slope = sum(grid * (u - 1))", grid, slope, u);
    }
    return end(&call);
}

/* For each point and each of its four neighbours, along two more axes. */
struct neighbours {
    Tensor place;              /* in a packed plane */
    Tensor weight, across, up; /* the latter two are the weight's slopes */
};

static struct neighbours neighbours_of(Call *call, const Tensor *x, const Tensor *y,
                                       const void *points, bool with_slopes) {
    require(call,
            x->rank == 4 && y->rank == 4 && x->size[0] == y->size[0] && x->size[1] == y->size[1]);
    call->in_double = x->type == CUDNN_DATA_DOUBLE || x->size[2] * x->size[3] > 1 << 24;
    Tensor shape = PACKED(call->in_double ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT, y->size[0], 1,
                          y->size[2], y->size[3], 2, 2);
    Tensor place = temporary(call, shape), weight = temporary(call, shape);
    Tensor across = with_slopes ? temporary(call, shape) : shape;
    Tensor up = with_slopes ? temporary(call, shape) : shape;
    Tensor grid = grid_of(call, y, points), gu = narrowed(grid, 1, 0, 1),
           gv = narrowed(grid, 1, 1, 1);
    Tensor right = constant(x->size[3] - 1), last = constant(x->size[2] - 1);
    Tensor i = counting(4, 2), j = counting(5, 2);
    COMPUTE(call,
            "u = (gu + 1) * right / 2; v = (gv + 1) * last / 2; p = floor(u) + i; q = floor(v) + j;"
            "in = (p >= 0) * (p <= right) * (q >= 0) * (q <= last);"
            "a = in ? 1 - abs(u - p) : 0; b = in ? 1 - abs(v - q) : 0;"
            "place = in ? q * (right + 1) + p : 0; weight = a * b;"
            "across = (i - 0.5) * right * b; up = (j - 0.5) * last * a",
            place, weight, across, up, gu, gv, right, last, i, j);
    return (struct neighbours){place, weight, across, up};
}

/* The first element of each plane. */
static Tensor origins(Tensor t) { return narrowed(narrowed(t, 2, 0, 1), 3, 0, 1); }

static Tensor planes_of(Call *call, Tensor x) {
    if (is_packed(&x, false)) return origins(x);
    Tensor made = temporary(call, packed(x.type, x.rank, x.size, false));
    return copy(call, made, x), origins(made);
}

int cudnnSpatialTfSamplerForward(struct dnn *dnn, Tensor *shape, const void *alpha, Tensor *x_kind,
                                 const void *x_data, const void *points, const void *beta,
                                 Tensor *y_kind, void *y_data) {
    Call call = begin(dnn, NULL, 0);
    Tensor x = input(&call, x_kind, x_data), y = output(&call, y_kind, y_data, alpha, beta);
    require(&call, shape);
    struct neighbours near = neighbours_of(&call, &x, &y, points, false);
    Tensor plane = planes_of(&call, x), place = near.place, weight = near.weight;
    COMPUTE(&call, "y = sum(weight ? weight * plane[place] : 0)", y, plane, place, weight);
    return end(&call);
}

int cudnnSpatialTfSamplerBackward(struct dnn *dnn, Tensor *shape, const void *alpha, Tensor *x_kind,
                                  const void *x_data, const void *beta, Tensor *dx_kind,
                                  void *dx_data, const void *grid_alpha, Tensor *dy_kind,
                                  const void *dy_data, const void *points, const void *grid_beta,
                                  void *point_slopes) {
    Call call = begin(dnn, NULL, 0);
    Tensor x = input(&call, x_kind, x_data), dy = input(&call, dy_kind, dy_data);
    Tensor dx = output(&call, dx_kind, dx_data, alpha, beta);
    require(&call, shape && same_shape(&x, &dx));
    struct neighbours near = neighbours_of(&call, &x, &dy, points, true);
    Tensor plane = planes_of(&call, x), place = near.place, weight = near.weight;
    Tensor dgrid = grid_of(&call, &dy, point_slopes);
    dgrid = output(&call, &dgrid, point_slopes, grid_alpha, grid_beta);
    for (int i = 0; i < 2; i++) {
        Tensor result = narrowed(dgrid, 1, i, 1), slope = i ? near.up : near.across;
        COMPUTE(&call, "result = sum(slope ? slope * dy * plane[place] : 0)", dy, result, plane,
                place, slope);
    }
    Tensor sums = temporary(&call, packed(place.type, x.rank, x.size, false));
    plane = origins(sums);
    copy(&call, sums, constant(0));
    COMPUTE(&call, "plane[place] += weight ? weight * dy : 0", dy, plane, place, weight);
    copy(&call, dx, sums);
    return end(&call);
}
