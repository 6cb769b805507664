/* cuDNN, on MIOpen and on formulas of the stub's own (docs/cudnn.md). */
#pragma once
#include "common/libcuda.h"

enum { MOST_DIMENSIONS = 10, MOST_AXES = 3 };
enum { BAD = CUDNN_STATUS_BAD_PARAM, REFUSED = CUDNN_STATUS_NOT_SUPPORTED };
/* Types beside cuDNN's. An element is the tensor's scale; its own offset; or a number from [0, 1)
 * that its offset and the state at `data` decide. */
enum { CONSTANT = -1, OFFSETS = -2, RANDOM = -3 };

/* A descriptor, or a view of memory. Dimensions past the rank, and those of size 1, are broadcast.
 * One with no data reads as 0, and is not written. */
struct tensor {
    void *data;
    int type, rank, format; /* only a filter has a format */
    int64_t size[MOST_DIMENSIONS], stride[MOST_DIMENSIONS];
    double scale, keep; /* cuDNN's alpha, for reading and for writing, and its beta */
};
typedef struct tensor Tensor;

struct dnn {
    CUstream stream;
    /* These are made when they are first needed. */
    miopenHandle_t miopen;
    miopenTensorDescriptor_t described[4];
    miopenPoolingDescriptor_t pooling;
    hipblasHandle_t blas;
    struct plan *plans[256];
};

struct arena {
    char *start;
    size_t size, used;
};

/* One call of the API. After a failure every step does nothing. So does every step of a dry call,
 * which serves to find whether the real one can be made, and with how much workspace. */
struct call {
    struct dnn *dnn;
    int status;
    bool is_dry, in_double;
    struct arena workspace;
    void **borrowed; /* what the workspace had no room for */
    size_t borrowed_count;
};
typedef struct call Call;

struct activation {
    int mode, nan;
    double coefficient, swish_beta;
};

/* How a filter or a pool moves over a tensor. */
struct window {
    int axes;
    int64_t before[MOST_AXES], after[MOST_AXES], stride[MOST_AXES], dilation[MOST_AXES];
};

struct dropout {
    float share;
    void *states;
    uint64_t seed;
};

static const float ONE = 1, ZERO = 0; /* MIOpen takes no other alpha and beta */

/* call.c */
Call begin(struct dnn *dnn, void *workspace, size_t size);
Call begin_dry(struct dnn *dnn);
int end(Call *call);
int end_dry(Call *call, size_t *workspace);
bool fail(Call *call, int status); /* false */
static inline bool require(Call *call, bool holds) {
    return holds ? !call->status : fail(call, BAD);
}
static inline bool runs(const Call *call) { return !call->status && !call->is_dry; }
void check_driver(Call *call, CUresult error);
void *take_from(struct arena *arena, size_t bytes);
void *take(Call *call, size_t bytes);
/* NULL where the library is missing. */
miopenHandle_t miopen_of(Call *call);
hipblasHandle_t blas_of(Call *call);

/* tensor.c: the program's tensors, which are checked. */
Tensor input(Call *call, const Tensor *descriptor, const void *data);
Tensor output(Call *call, const Tensor *descriptor, void *data, const void *alpha,
              const void *beta);
double factor(Call *call, const void *given, int type);
/* Of one element in the host's memory. */
double value_at(const void *element, int type);
/* Views, which move no data. */
Tensor packed(int type, int rank, const int64_t *size, bool channels_last);
#define PACKED(type, ...) \
    packed(type, LENGTH(((int64_t[]){__VA_ARGS__})), (int64_t[]){__VA_ARGS__}, false)
Tensor constant(double value);
Tensor placed(Tensor t, const void *data);
Tensor scaled(Tensor t, double scale, double keep);
Tensor narrowed(Tensor t, int axis, int64_t start, int64_t count);
Tensor split(Tensor t, int axis, int64_t outer);
Tensor with_axis(Tensor t, int axis, int64_t size, int64_t stride);
Tensor swapped(Tensor t, int one, int other);
Tensor flipped(Tensor t, int first); /* that axis, and those after it */
Tensor counting(int axis, int64_t count);
/* The positions of a window stand in place of the tensor's axes, and its taps follow them. */
Tensor windows(Tensor t, const struct window *window, const int64_t *positions,
               const int64_t *taps);
int64_t positions(const struct window *window, int axis, int64_t size, int64_t taps);
/* Steps through the taps of `windows` in groups that touch no element twice. */
struct taps {
    int64_t start[MOST_AXES], count[MOST_AXES];
};
bool next_taps(struct taps *taps, const struct window *window, const Tensor *view);
Tensor with_taps(Tensor view, const struct taps *taps, int axes);

int element_size(int type); /* 0 for one that is not supported */
int64_t count_of(const Tensor *t);
size_t bytes_of(const Tensor *t);
bool same_shape(const Tensor *a, const Tensor *b);
bool is_packed(const Tensor *t, bool channels_last);
static inline bool is_plain(const Tensor *t) { return t->scale == 1 && !t->keep; }
static inline int wide_type(int type) {
    return type == CUDNN_DATA_DOUBLE ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT;
}
bool miopen_has(int type);
/* Of a tensor that is packed, and has at least four dimensions then. */
bool describe(miopenTensorDescriptor_t *made, const Tensor *t, bool channels_last);

/* arithmetic.c. A temporary one lasts as long as the call. */
Tensor temporary(Call *call, Tensor shape);
Tensor temporary_like(Call *call, const Tensor *t, int type);
void copy(Call *call, Tensor to, Tensor from);
void reduce(Call *call, int operation, Tensor a, Tensor c);
/* The tensor in that shape, `before` elements in along each axis after the channels. */
Tensor padded(Call *call, Tensor t, Tensor shape, const int64_t *before, double fill);
Tensor inside(Tensor padded, const Tensor *t, const int64_t *before);
Tensor padded_shape(const Tensor *t, const struct window *window, int type, bool channels_last);

/* activation.c */
void activate(Call *call, const struct activation *kind, Tensor x, Tensor y);
void activate_back(Call *call, const struct activation *kind, Tensor x, Tensor y, Tensor dy,
                   Tensor dx);

/* dropout.c: the mask is of bytes. */
void drop(Call *call, const struct dropout *kind, Tensor x, Tensor y, Tensor mask);
void drop_back(Call *call, const struct dropout *kind, Tensor dy, Tensor dx, Tensor mask);

/* convolution.c. The direction says which of the three is computed. */
enum direction { FORWARD, BACKWARD_DATA, BACKWARD_FILTER };
struct convolution {
    struct window window;
    int mode, type, groups, math, reorder;
};
struct problem {
    enum direction direction;
    struct convolution kind;
    bool is_deterministic;
    bool may_round; /* the result, to the type of the other two, on its way to a later step */
    Tensor x, w, y;
};
/* Returns a number that is the same for problems that are solved in the same way. */
uint64_t convolve(Call *call, struct problem problem);
void forget_plans(struct dnn *dnn);

/* For the descriptors. PUT answers where the program has given a place for it. */
#define PUT(place, value) ((place) ? (void)(*(place) = (value)) : (void)0)
#define IN_RANGE(value, last) ((unsigned)(value) <= (unsigned)(last))
#define DESCRIPTOR(Name, type, ...)                                             \
    int cudnnCreate##Name##Descriptor(type **made) {                            \
        if (!made) return BAD;                                                  \
        if (!(*made = malloc(sizeof **made))) return CUDNN_STATUS_ALLOC_FAILED; \
        return **made = (type){__VA_ARGS__}, 0;                                 \
    }                                                                           \
    int cudnnDestroy##Name##Descriptor(type *made) { return free(made), 0; }
