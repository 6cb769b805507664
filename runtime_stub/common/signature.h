/* Macros that turn a table row's list of types into a function's parameters and arguments. */
#pragma once
#include "abi/cuda.h"

#define EXPORT __attribute__((visibility("default")))
#define LENGTH(array) (sizeof(array) / sizeof *(array))

/* Returns from the function with the call's error, if it has one. */
#define TRY(call)                  \
    do {                           \
        int error_ = (call);       \
        if (error_) return error_; \
    } while (0)

/* Exports a function under a second name. */
#define ALIAS(name, target) EXPORT extern __typeof__(target) name __attribute__((alias(#target)))

#define PICK_(a, b, c, d, e, f, g, h, i, j, k, chosen, ...) chosen
#define EACH_(f, ...) \
    PICK_(__VA_ARGS__, E11_, E10_, E9_, E8_, E7_, E6_, E5_, E4_, E3_, E2_, E1_, )(f, __VA_ARGS__)
#define E1_(f, type) f(type, a1)
#define E2_(f, type, ...) f(type, a2), E1_(f, __VA_ARGS__)
#define E3_(f, type, ...) f(type, a3), E2_(f, __VA_ARGS__)
#define E4_(f, type, ...) f(type, a4), E3_(f, __VA_ARGS__)
#define E5_(f, type, ...) f(type, a5), E4_(f, __VA_ARGS__)
#define E6_(f, type, ...) f(type, a6), E5_(f, __VA_ARGS__)
#define E7_(f, type, ...) f(type, a7), E6_(f, __VA_ARGS__)
#define E8_(f, type, ...) f(type, a8), E7_(f, __VA_ARGS__)
#define E9_(f, type, ...) f(type, a9), E8_(f, __VA_ARGS__)
#define E10_(f, type, ...) f(type, a10), E9_(f, __VA_ARGS__)
#define E11_(f, type, ...) f(type, a11), E10_(f, __VA_ARGS__)

#define PARAMETER_(type, name) type name
#define ARGUMENT_(type, name) name
#define PARAMETERS(...) EACH_(PARAMETER_, __VA_ARGS__)
#define ARGUMENTS(...) EACH_(ARGUMENT_, __VA_ARGS__)

/* Arguments of which each stream has gone through a function: to_hip_stream or to_own_stream. */
#define CONVERTED_(convert, type, name) \
    *(type *)_Generic(name, CUstream: convert, default: unchanged_)(&name)
#define HIP_ARGUMENT_(type, name) CONVERTED_(to_hip_stream, type, name)
#define OWN_ARGUMENT_(type, name) CONVERTED_(to_own_stream, type, name)
#define HIP_ARGUMENTS(...) EACH_(HIP_ARGUMENT_, __VA_ARGS__)

/* The twin of a function for code built with `--default-stream per-thread`. */
#define PER_THREAD(name, ...)                           \
    EXPORT int name##_ptsz(PARAMETERS(__VA_ARGS__)) {   \
        return name(EACH_(OWN_ARGUMENT_, __VA_ARGS__)); \
    }

/* The same for a call that waits. The legacy stream, which it waits in, follows those streams. */
#define WAITS(name) ALIAS(name##_ptds, name)

/* HIP before 6.2 knows the legacy stream only as the null one. */
static inline CUstream hip_stream(CUstream stream) {
    return stream == CU_STREAM_LEGACY ? NULL : stream;
}

static inline void *unchanged_(void *argument) { return argument; }

static inline void *to_hip_stream(void *argument) {
    CUstream *stream = argument;
    *stream = hip_stream(*stream);
    return argument;
}

static inline void *to_own_stream(void *argument) {
    CUstream *stream = argument;
    if (!*stream) *stream = CU_STREAM_PER_THREAD;
    return argument;
}
