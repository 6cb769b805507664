/* Generators, and their places in their sequences. */
#include "curand/generator.h"

#include <stdlib.h>

typedef curandGenerator_t Generator;

#define CALL_RAND(call) \
    (generator ? enter_hiprand() ?: from_hiprand(call, __func__) : CURAND_STATUS_NOT_INITIALIZED)

static curandStatus_t create(Generator *made, curandRngType_t type, bool on_host) {
    hiprandRngType_t kind;
    if (!made) return CURAND_STATUS_NOT_INITIALIZED;
    TRY(enter_hiprand());
    if (to_hip_kind(&kind, type)) return CURAND_STATUS_TYPE_ERROR;
    Generator generator = calloc(1, sizeof *generator);
    if (!generator) return CURAND_STATUS_ALLOCATION_FAILED;
    generator->type = type;
    curandStatus_t error = CALL_RAND(
        (on_host ? hiprandCreateGeneratorHost : hiprandCreateGenerator)(&generator->hip, kind));
    if (error) free(generator);
    else *made = generator;
    return error;
}

curandStatus_t curandCreateGenerator(Generator *made, int type) {
    return create(made, type, false);
}

curandStatus_t curandCreateGeneratorHost(Generator *made, int type) {
    return create(made, type, true);
}

curandStatus_t curandDestroyGenerator(Generator generator) {
    /* During exit, hipRAND may be gone already, and the generator with it. */
    bool is_gone = generator && ptxc_enter();
    curandStatus_t error = is_gone ? 0 : CALL_RAND(hiprandDestroyGenerator(generator->hip));
    free(generator);
    return error;
}

curandStatus_t curandSetGeneratorOffset(Generator generator, uint64_t offset) {
    TRY(CALL_RAND(hiprandSetGeneratorOffset(generator->hip, offset)));
    generator->position = offset;
    return CURAND_STATUS_SUCCESS;
}

/* A seed sends rocRAND back to the offset, so a program that sets the same one before each draw
 * would get the same numbers each time. cuRAND keeps its place. The Mersenne twisters have no
 * offset, and refuse the second call. */
curandStatus_t curandSetPseudoRandomGeneratorSeed(Generator generator, uint64_t seed) {
    if (generator && generator->type >= CURAND_RNG_QUASI_DEFAULT) return CURAND_STATUS_TYPE_ERROR;
    TRY(CALL_RAND(hiprandSetPseudoRandomGeneratorSeed(generator->hip, seed)));
    hiprandSetGeneratorOffset(generator->hip, generator->position);
    return CURAND_STATUS_SUCCESS;
}

#define DRAW(call)                                                   \
    TRY(CALL_RAND(call));                                            \
    generator->position += count * (sizeof *out / sizeof(uint32_t)); \
    return CURAND_STATUS_SUCCESS

curandStatus_t curandGenerate(Generator generator, uint32_t *out, size_t count) {
    if (generator && generator->type >= CURAND_RNG_QUASI_SOBOL64) return CURAND_STATUS_TYPE_ERROR;
    DRAW(hiprandGenerate(generator->hip, out, count));
}

#define UNIFORM(name, counterpart, T)                                \
    curandStatus_t name(Generator generator, T *out, size_t count) { \
        DRAW(counterpart(generator->hip, out, count));               \
    }
UNIFORM(curandGenerateLongLong, hiprandGenerateLongLong, uint64_t)
UNIFORM(curandGenerateUniform, hiprandGenerateUniform, float)
UNIFORM(curandGenerateUniformDouble, hiprandGenerateUniformDouble, double)

#define NORMAL(name, counterpart, T)                                                      \
    curandStatus_t name(Generator generator, T *out, size_t count, T mean, T deviation) { \
        DRAW(counterpart(generator->hip, out, count, mean, deviation));                   \
    }
NORMAL(curandGenerateNormal, hiprandGenerateNormal, float)
NORMAL(curandGenerateNormalDouble, hiprandGenerateNormalDouble, double)
NORMAL(curandGenerateLogNormal, hiprandGenerateLogNormal, float)
NORMAL(curandGenerateLogNormalDouble, hiprandGenerateLogNormalDouble, double)

curandStatus_t curandGeneratePoisson(Generator generator, uint32_t *out, size_t count,
                                     double lambda) {
    DRAW(hiprandGeneratePoisson(generator->hip, out, count, lambda));
}

curandStatus_t curandGetVersion(int *version) {
    return version ? (*version = CURAND_VERSION, CURAND_STATUS_SUCCESS)
                   : CURAND_STATUS_OUT_OF_RANGE;
}

curandStatus_t curandGetProperty(libraryPropertyType type, int *value) {
    const int parts[] = {CURAND_VER_MAJOR, CURAND_VER_MINOR, CURAND_VER_PATCH};
    if (type < MAJOR_VERSION || type > PATCH_LEVEL || !value) return CURAND_STATUS_OUT_OF_RANGE;
    return *value = parts[type], CURAND_STATUS_SUCCESS;
}
