/* Dropout. Its state is on the device, so that each replay of a graph draws new numbers. */
#include <stdlib.h>

#include "cudnn/formula.h"

struct state {
    double draws;
    uint64_t seed;
};

DESCRIPTOR(Dropout, struct dropout, 0)

int cudnnDropoutGetStatesSize(struct dnn *dnn, size_t *size) {
    return dnn && size ? (*size = sizeof(struct state), 0) : BAD;
}

int cudnnDropoutGetReserveSpaceSize(Tensor *x, size_t *size) {
    return x && size ? (*size = (count_of(x) + 7) / 8 * 8, 0) : BAD;
}

int cudnnRestoreDropoutDescriptor(struct dropout *kind, struct dnn *dnn, float share, void *states,
                                  size_t size, uint64_t seed) {
    if (!kind || !dnn || !(share >= 0 && share <= 1)) return BAD;
    if (states && size < sizeof(struct state)) return CUDNN_STATUS_INVALID_VALUE;
    return *kind = (struct dropout){share, states, seed}, 0;
}

int cudnnSetDropoutDescriptor(struct dropout *kind, struct dnn *dnn, float share, void *states,
                              size_t size, uint64_t seed) {
    void *earlier = kind ? kind->states : NULL;
    TRY(cudnnRestoreDropoutDescriptor(kind, dnn, share, states, size, seed));
    if (!states) return kind->states = earlier, 0; /* only the share changes */
    Call call = begin(dnn, NULL, 0);
    const uint32_t words[] = {0, 0, (uint32_t)seed, seed >> 32};
    for (size_t i = 0; i < LENGTH(words) && runs(&call); i++)
        check_driver(&call, cuMemsetD32Async((uint32_t *)states + i, words[i], 1, dnn->stream));
    return end(&call);
}

int cudnnGetDropoutDescriptor(struct dropout *kind, struct dnn *dnn, float *share, void **states,
                              uint64_t *seed) {
    if (!kind || !dnn) return BAD;
    return PUT(share, kind->share), PUT(states, kind->states), PUT(seed, kind->seed), 0;
}

void drop(Call *call, const struct dropout *kind, Tensor x, Tensor y, Tensor mask) {
    require(call, kind->states || !kind->share);
    Tensor chance = placed(packed(RANDOM, x.rank, x.size, false), kind->states);
    Tensor draws = placed(PACKED(CUDNN_DATA_DOUBLE, 1), kind->states),
           share = constant(kind->share);
    COMPUTE(call, "kept = chance >= share; mask = kept; y = kept ? x / (1 - share) : 0", x, y, mask,
            chance, share);
    COMPUTE(call, "draws = draws + 1", draws);
}

void drop_back(Call *call, const struct dropout *kind, Tensor dy, Tensor dx, Tensor mask) {
    Tensor share = constant(kind->share);
    COMPUTE(call, "dx = mask ? dy / (1 - share) : 0", dy, dx, mask, share);
}

static int apply(typeof(drop) *pass, struct dnn *dnn, const struct dropout *kind, Tensor *from,
                 const void *from_data, Tensor *to, void *to_data, void *reserve, size_t size) {
    Call call = begin(dnn, NULL, 0);
    Tensor x = input(&call, from, from_data), y = input(&call, to, to_data);
    if (require(&call, kind && same_shape(&x, &y) && reserve && size >= (size_t)count_of(&x)))
        pass(&call, kind, x, y, placed(packed(CUDNN_DATA_UINT8, x.rank, x.size, false), reserve));
    return end(&call);
}

int cudnnDropoutForward(struct dnn *dnn, struct dropout *kind, Tensor *x, const void *x_data,
                        Tensor *y, void *y_data, void *reserve, size_t size) {
    return apply(drop, dnn, kind, x, x_data, y, y_data, reserve, size);
}

int cudnnDropoutBackward(struct dnn *dnn, struct dropout *kind, Tensor *dy, const void *dy_data,
                         Tensor *dx, void *dx_data, void *reserve, size_t size) {
    return apply(drop_back, dnn, kind, dy, dy_data, dx, dx_data, reserve, size);
}
