/* cuRAND, on hipRAND. */
#pragma once
#include "common/libcuda.h"

struct generator {
    hiprandGenerator_t hip;
    uint64_t position; /* the offset, and the words that were drawn since it was set */
    curandRngType_t type;
};

static inline curandStatus_t hip_generator(hiprandGenerator_t *converted, curandGenerator_t own) {
    return own ? (*converted = own->hip, CURAND_STATUS_SUCCESS) : CURAND_STATUS_NOT_INITIALIZED;
}
