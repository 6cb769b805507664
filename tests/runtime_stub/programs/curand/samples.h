/* Drawing from a generator, and checking the numbers against their distribution. */
#pragma once
#include <cuda_runtime.h>
#include <curand.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "check.h"

enum { COUNT = 2048 };

static union {
    unsigned words[COUNT];
    unsigned long long longs[COUNT];
    float floats[COUNT];
    double doubles[COUNT];
} drawn;

static double values[COUNT];

/* Whether the values' mean and deviation are within five standard errors of those. */
static inline bool fits(double mean, double deviation) {
    double sum = 0, squares = 0, error = deviation / sqrt(COUNT);
    for (int i = 0; i < COUNT; i++) sum += values[i], squares += pow(values[i] - mean, 2);
    return fabs(sum / COUNT - mean) < 5 * error &&
           fabs(sqrt(squares / COUNT) - deviation) < 5 * error;
}

/* `out` is in the device's memory, or is `drawn` itself. */
static inline void distributions(const char *name, curandGenerator_t generator, void *out) {
    printf("%s:", name);
#define DRAW(label, call, value, mean, deviation)                                             \
    do {                                                                                      \
        int status = call;                                                                    \
        if (out != &drawn) OK(cudaMemcpy(&drawn, out, sizeof drawn, cudaMemcpyDeviceToHost)); \
        for (int i = 0; i < COUNT; i++) values[i] = value;                                    \
        if (status) printf(" %s=%d", label, status);                                          \
        else printf(" %s%s", label, fits(mean, deviation) ? "" : "=WRONG");                   \
    } while (0)
    const double flat = sqrt(1. / 12);
    DRAW("words", curandGenerate(generator, out, COUNT), drawn.words[i] * 0x1p-32, .5, flat);
    DRAW("longs", curandGenerateLongLong(generator, out, COUNT), drawn.longs[i] * 0x1p-64, .5,
         flat);
    DRAW("uniform", curandGenerateUniform(generator, out, COUNT), drawn.floats[i], .5, flat);
    DRAW("f64", curandGenerateUniformDouble(generator, out, COUNT), drawn.doubles[i], .5, flat);
    DRAW("normal", curandGenerateNormal(generator, out, COUNT, 7, 2), drawn.floats[i], 7, 2);
    DRAW("f64", curandGenerateNormalDouble(generator, out, COUNT, -3, 5), drawn.doubles[i], -3, 5);
    DRAW("log-normal", curandGenerateLogNormal(generator, out, COUNT, 2, .5), log(drawn.floats[i]),
         2, .5);
    DRAW("f64", curandGenerateLogNormalDouble(generator, out, COUNT, -1, 3), log(drawn.doubles[i]),
         -1, 3);
    DRAW("Poisson", curandGeneratePoisson(generator, out, COUNT, 9), drawn.words[i], 9, 3);
    printf("\n");
}

static const struct {
    const char *name;
    curandRngType_t type;
} GENERATORS[] = {
    {"XORWOW", CURAND_RNG_PSEUDO_XORWOW},
    {"MRG32k3a", CURAND_RNG_PSEUDO_MRG32K3A},
    {"MTGP32", CURAND_RNG_PSEUDO_MTGP32},
    {"MT19937", CURAND_RNG_PSEUDO_MT19937},
    {"Philox", CURAND_RNG_PSEUDO_PHILOX4_32_10},
    {"Sobol32", CURAND_RNG_QUASI_SOBOL32},
    {"scrambled Sobol32", CURAND_RNG_QUASI_SCRAMBLED_SOBOL32},
    {"Sobol64", CURAND_RNG_QUASI_SOBOL64},
    {"scrambled Sobol64", CURAND_RNG_QUASI_SCRAMBLED_SOBOL64},
};
enum { KINDS = sizeof GENERATORS / sizeof *GENERATORS };
