/* Tensors with a copy on the host, and their comparison with what the CPU computes. */
#pragma once
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#include <cuda_runtime_api.h>
#include <cudnn.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "check.h"

#define F32 CUDNN_DATA_FLOAT
#define F64 CUDNN_DATA_DOUBLE
#define F16 CUDNN_DATA_HALF
#define BF16 CUDNN_DATA_BFLOAT16
#define EACH(i, count) for (int i = 0; i < (int)(count); i++)
#define LENGTH(array) (sizeof(array) / sizeof *(array))

/* cuDNN 9 has finer statuses within each thousand. */
#define KIND(...) \
    printf("%.*s: %d\n", (int)strcspn(#__VA_ARGS__, "("), #__VA_ARGS__, (__VA_ARGS__) / 1000)

enum layout { FIRST, LAST, GAPS }; /* where the channels are; or first, with unused elements */

typedef struct {
    int type, rank, size[5], stride[5], count, span;
    double *v; /* what it was made with, in the order of its dimensions */
    void *data;
    cudnnTensorDescriptor_t d;
} Tensor;

static cudnnHandle_t dnn;
static cudaStream_t stream;
static char title[80];

static inline void start(void) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    OK(cudnnCreate(&dnn));
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    OK(cudnnSetStream(dnn, stream));
}

static inline double *zeros(int count) { return calloc(count + 1, sizeof(double)); }

static inline void *room(size_t size) {
    void *made;
    OK(cudaMalloc(&made, size + 1));
    return made;
}

static inline void *copied(const void *values, size_t size) {
    void *made = room(size);
    OK(cudaMemcpy(made, values, size, cudaMemcpyHostToDevice));
    OK(cudaDeviceSynchronize());
    return made;
}

/* alpha or beta, in the type that goes with a tensor's. */
static inline const void *factor(int type, double value) {
    void *made = malloc(8);
    if (type == F64) *(double *)made = value;
    else *(float *)made = (float)value;
    return made;
}

static inline int bytes(int type) { return type == F64 ? 8 : type == F32 ? 4 : 2; }

static inline double element(int type, const void *from, int at) {
    if (type == F64) return ((const double *)from)[at];
    if (type == F32) return ((const float *)from)[at];
    if (type == F16) return (double)((const _Float16 *)from)[at];
    union {
        unsigned bits;
        float value;
    } wide = {(unsigned)((const unsigned short *)from)[at] << 16};
    return wide.value;
}

static inline void set_element(int type, void *to, int at, double value) {
    float single = (float)value;
    if (type == F64) ((double *)to)[at] = value;
    else if (type == F32) ((float *)to)[at] = single;
    else if (type == F16) ((_Float16 *)to)[at] = (_Float16)value;
    else memcpy((short *)to + at, (short *)&single + 1, 2);
}

static inline void coordinates(int *at, const Tensor *t, int index) {
    for (int i = t->rank; i--; index /= t->size[i]) at[i] = index % t->size[i];
}

/* The element at these coordinates, where a dimension of 1 is broadcast. */
static inline int index_of(const Tensor *t, const int *at) {
    int index = 0;
    EACH(i, t->rank) index = index * t->size[i] + (t->size[i] > 1 ? at[i] : 0);
    return index;
}

static inline int beside(const Tensor *small, const Tensor *large, int index) {
    int at[5];
    coordinates(at, large, index);
    return index_of(small, at);
}

static inline int place(const Tensor *t, int index) {
    int at[5], offset = 0;
    coordinates(at, t, index);
    EACH(i, t->rank) offset += at[i] * t->stride[i];
    return offset;
}

static inline void upload(Tensor *t) {
    void *raw = calloc(t->span, 8);
    EACH(i, t->count) {
        set_element(t->type, raw, place(t, i), t->v[i]);
        t->v[i] = element(t->type, raw, place(t, i));
    }
    t->data = copied(raw, t->span * bytes(t->type));
}

/* With values between -1 and 1. The sizes end at the first 0. */
static inline Tensor make(int type, enum layout layout, const int size[5]) {
    static unsigned seed = 1;
    Tensor t = {.type = type, .count = 1, .span = 1};
    for (; t.rank < 5 && size[t.rank]; t.rank++) t.count *= t.size[t.rank] = size[t.rank];
    for (int k = t.rank; k--;) {
        int i = layout != LAST || !k ? k : k == t.rank - 1 ? 1 : k + 1;
        t.stride[i] = t.span;
        t.span *= t.size[i] + (layout == GAPS && i == 1);
    }
    t.v = zeros(t.count);
    EACH(i, t.count) t.v[i] = ((seed = seed * 1664525 + 1013904223) >> 8) / 8388608.0 - 1;
    upload(&t);
    OK(cudnnCreateTensorDescriptor(&t.d));
    OK(cudnnSetTensorNdDescriptor(t.d, type, t.rank, t.size, t.stride));
    return t;
}
#define MAKE(type, layout, ...) make(type, layout, (int[5]){__VA_ARGS__})

static inline double *download(const Tensor *t) {
    void *raw = calloc(t->span, 8);
    double *values = zeros(t->count);
    OK(cudaStreamSynchronize(stream));
    OK(cudaMemcpy(raw, t->data, t->span * bytes(t->type), cudaMemcpyDeviceToHost));
    EACH(i, t->count) values[i] = element(t->type, raw, place(t, i));
    return values;
}

/* That the tensor is alpha times what is wanted, plus beta times what it was made with. */
static inline void blended(const char *what, Tensor t, const double *want, double alpha,
                           double beta, int precision) {
    double *got = download(&t), largest = 0;
    double tolerance = precision == F64   ? 1e-8
                       : precision == F32 ? 2e-5
                       : precision == F16 ? 4e-3
                                          : 3e-2;
    EACH(i, t.count) largest = fmax(largest, fabs(want[i]));
    EACH(i, t.count) {
        double right = alpha * want[i] + (beta ? beta * t.v[i] : 0);
        if (isnan(right) ? isnan(got[i]) : fabs(got[i] - right) <= tolerance * (1 + largest))
            continue;
        printf("%s, %s: element %d is %.9g, not %.9g\n", title, what, i, got[i], right);
        return;
    }
    printf("%s, %s: right\n", title, what);
}

static inline void same(const char *what, Tensor t, const double *want) {
    blended(what, t, want, 1, 0, t.type);
}

static inline double dot(const double *values, Tensor t) {
    double sum = 0;
    EACH(i, t.count) sum += values[i] * t.v[i];
    return sum;
}

/* By central differences, so that a forward pass is the only reference. */
static inline double *gradient(double (*loss)(void), Tensor t) {
    double *slope = zeros(t.count), step = 1e-5;
    EACH(i, t.count) {
        double middle = t.v[i];
        t.v[i] = middle + step, slope[i] = loss();
        t.v[i] = middle - step, slope[i] = (slope[i] - loss()) / (2 * step);
        t.v[i] = middle;
    }
    return slope;
}

static inline cudnnActivationDescriptor_t activation(int mode, double coefficient) {
    cudnnActivationDescriptor_t made;
    OK(cudnnCreateActivationDescriptor(&made));
    OK(cudnnSetActivationDescriptor(made, mode, CUDNN_NOT_PROPAGATE_NAN, coefficient));
    return made;
}
