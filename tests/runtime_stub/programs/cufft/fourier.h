/* Fourier transforms on the CPU, and a comparison of a plan with them. */
#pragma once
#include <complex.h>
#include <cuda_runtime.h>
#include <cufftXt.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "check.h"

enum { ROOM = 1 << 17 }; /* bytes in each buffer */

/* Where element (batch, x, y, z) is, counted in elements. */
struct layout {
    int batch, x, y, z;
};

struct transform {
    int batch, x, y, z; /* a dimension that it lacks is 1, and z is the last */
    int precision;      /* bytes in a real number */
    bool from_real, to_real, in_place;
    int direction;
    struct layout in, out;
};

#define EACH(t, last)                       \
    for (int b = 0; b < (t).batch; b++)     \
        for (int x = 0; x < (t).x; x++)     \
            for (int y = 0; y < (t).y; y++) \
                for (int z = 0; z < (last); z++)
#define AT(layout) (b * (layout).batch + x * (layout).x + y * (layout).y + z * (layout).z)

static inline double read_real(const void *data, int precision, int at) {
    return precision == 2   ? (double)((const _Float16 *)data)[at]
           : precision == 4 ? ((const float *)data)[at]
                            : ((const double *)data)[at];
}

static inline void write_real(void *data, int precision, int at, double value) {
    if (precision == 2) ((_Float16 *)data)[at] = (_Float16)value;
    else if (precision == 4) ((float *)data)[at] = (float)value;
    else ((double *)data)[at] = value;
}

static inline double complex element(const void *data, int precision, bool is_real, int at) {
    if (is_real) return read_real(data, precision, at);
    return read_real(data, precision, 2 * at) + I * read_real(data, precision, 2 * at + 1);
}

static inline int direction_of(struct transform t) {
    return t.from_real ? CUFFT_FORWARD : t.to_real ? CUFFT_INVERSE : t.direction;
}

static inline int inputs(struct transform t) { return t.to_real ? t.z / 2 + 1 : t.z; }
static inline int outputs(struct transform t) { return t.from_real ? t.z / 2 + 1 : t.z; }

/* With the layout that cuFFT takes when it is given none. */
static inline struct transform dense(struct transform t) {
    int padded = 2 * (t.z / 2 + 1);
    int in = t.in_place && t.from_real ? padded : inputs(t);
    int out = t.in_place && t.to_real ? padded : outputs(t);
    t.in = (struct layout){t.x * t.y * in, t.y * in, in, 1};
    t.out = (struct layout){t.x * t.y * out, t.y * out, out, 1};
    return t;
}

/* A spectrum that is filled so has no symmetry, which a transform to real numbers must ignore. */
static inline void fill(void *data, int precision) {
    for (int i = 0; i < ROOM / precision; i++)
        write_real(data, precision, i, (double)((unsigned)i * 2654435761u >> 20 & 15) / 8 - 1);
}

static inline double complex sum(struct transform t, const void *given, int b, int i, int j,
                                 int k) {
    double complex total = 0;
    for (int x = 0; x < t.x; x++)
        for (int y = 0; y < t.y; y++)
            for (int z = 0; z < inputs(t); z++) {
                double turns = (double)i * x / t.x + (double)j * y / t.y + (double)k * z / t.z;
                int times = t.to_real && z && 2 * z != t.z ? 2 : 1;
                total += times * element(given, t.precision, t.from_real, AT(t.in)) *
                         cexp(direction_of(t) * 2 * M_PI * I * turns);
            }
    return t.to_real ? creal(total) : total;
}

/* Of a long transform, it takes a sample. */
static inline bool is_right(struct transform t, const void *given, const void *got) {
    int points = t.x * t.y * t.z, step = 1 + points / 256 * 2, seen = 0;
    double bound = sqrt(points) * (t.precision == 2 ? 2e-2 : t.precision == 4 ? 1e-5 : 1e-10);
    EACH(t, outputs(t)) {
        if (seen++ % step) continue;
        double complex value = element(got, t.precision, t.to_real, AT(t.out));
        if (!(cabs(value - sum(t, given, b, x, y, z)) < bound)) return false;
    }
    return true;
}

typedef cufftResult (*Execute)(cufftHandle, void *, void *, int);

/* Runs the plan on the current device, and says whether its result is right. */
static inline bool computes(cufftHandle plan, struct transform t, Execute execute) {
    char *given = malloc(3 * ROOM), *got = given + ROOM, *after = got + ROOM, *in, *out;
    fill(given, t.precision);
    OK(cudaMalloc((void **)&in, 2 * ROOM));
    out = t.in_place ? in : in + ROOM;
    OK(cudaMemcpy(in, given, ROOM, cudaMemcpyHostToDevice));
    OK(cudaDeviceSynchronize());
    OK(execute(plan, in, out, direction_of(t)));
    OK(cudaDeviceSynchronize());
    OK(cudaMemcpy(got, out, ROOM, cudaMemcpyDeviceToHost));
    OK(cudaMemcpy(after, in, ROOM, cudaMemcpyDeviceToHost));
    OK(cudaFree(in));
    bool right = is_right(t, given, got);
    if (!t.in_place && !t.to_real && memcmp(given, after, ROOM)) printf("the input has changed\n");
    free(given);
    return right;
}

static inline void check(const char *name, cufftHandle plan, struct transform t, Execute execute) {
    printf("%s%s: %s\n", name, t.in_place ? ", in place" : "",
           computes(plan, t, execute) ? "right" : "WRONG");
}

static inline cufftResult c2c(cufftHandle plan, void *in, void *out, int direction) {
    return cufftExecC2C(plan, in, out, direction);
}
