/* What the audit module tells libcuda.so.1 about the tools that make cubins. */
#pragma once
#include <stdint.h>

#include "common/macros.h"

/* The functions of NVRTC and nvJitLink whose calls the stub takes, and those that it only makes. */
#define HOOKED_FUNCTIONS(X, ...)                \
    X(nvrtcCompileProgram, __VA_ARGS__)         \
    X(nvrtcGetCUBINSize, __VA_ARGS__)           \
    X(nvrtcGetCUBIN, __VA_ARGS__)               \
    X(nvJitLinkCreate, __VA_ARGS__)             \
    X(nvJitLinkDestroy, __VA_ARGS__)            \
    X(nvJitLinkAddData, __VA_ARGS__)            \
    X(nvJitLinkAddFile, __VA_ARGS__)            \
    X(nvJitLinkGetLinkedCubinSize, __VA_ARGS__) \
    X(nvJitLinkGetLinkedCubin, __VA_ARGS__)
#define CALLED_FUNCTIONS(X, ...)              \
    X(nvrtcGetPTXSize, __VA_ARGS__)           \
    X(nvrtcGetPTX, __VA_ARGS__)               \
    X(nvJitLinkComplete, __VA_ARGS__)         \
    X(nvJitLinkGetLinkedPtxSize, __VA_ARGS__) \
    X(nvJitLinkGetLinkedPtx, __VA_ARGS__)     \
    X(nvJitLinkGetErrorLogSize, __VA_ARGS__)  \
    X(nvJitLinkGetErrorLog, __VA_ARGS__)

#define ENUMERATOR_(name, ...) name,
enum maker_function {
    HOOKED_FUNCTIONS(ENUMERATOR_, ) CALLED_FUNCTIONS(ENUMERATOR_, ) MAKER_FUNCTIONS
};

/* One loaded copy of either library: its own functions. */
struct maker {
    void *own[MAKER_FUNCTIONS];
};

/* A failure of the stub's own. To NVRTC it is "out of memory", and to nvJitLink another error. */
enum { MAKER_FAILURE = 1 };

/* No hooked function has more arguments than this, and each is an integer or a pointer. */
enum { MAKER_ARGUMENTS = 5 };

/* libcuda.so.1's. The first serves a hooked call. The others run before that tool's main. */
EXPORT int ptxc_serve_maker(const struct maker *, enum maker_function, void *const *arguments);
EXPORT void ptxc_watch_ptxas(char **words);
EXPORT void ptxc_watch_nvlink(char **words);
