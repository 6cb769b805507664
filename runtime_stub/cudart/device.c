/* Errors, versions and devices. */
#include <string.h>

#include "cudart/runtime.h"

/* The last release of each major version whose calls the stub knows. */
enum { RUNTIME_VERSION = CUDART_MAJOR == 11 ? 11080 : CUDART_MAJOR == 12 ? 12090 : 13000 };

__thread cudaError_t last_error;

EXPORT cudaError_t cudaPeekAtLastError(void) { return last_error; }

EXPORT cudaError_t cudaGetLastError(void) {
    cudaError_t error = last_error;
    last_error = 0;
    return error;
}

/* For the exports that are not implemented. */
cudaError_t runtime_unsupported(const char *name) {
    cudaError_t error = ptxc_unsupported(name);
    /* Registration comes before main, and its failure must not be taken for a later call's. */
    return strstr(name, "__cudaRegister") ? error : record(error);
}

EXPORT const char *cudaGetErrorName(cudaError_t error) {
    return ptxc_error_name(error) ?: "unrecognized error code";
}

EXPORT const char *cudaGetErrorString(cudaError_t error) {
    return ptxc_error_text(error) ?: "unrecognized error code";
}

EXPORT cudaError_t cudaDriverGetVersion(int *version) {
    return record(cuDriverGetVersion(version));
}

EXPORT cudaError_t cudaRuntimeGetVersion(int *version) {
    if (!version) return record(cudaErrorInvalidValue);
    *version = RUNTIME_VERSION;
    return 0;
}

EXPORT cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **function,
                                                    unsigned version, uint64_t flags, int *status) {
    return ENTER(cuGetProcAddress_v2(name, function, (int)version, flags, status));
}

#if CUDART_MAJOR >= 12
EXPORT cudaError_t cudaGetDriverEntryPoint(const char *name, void **function, uint64_t flags,
                                           int *status) {
    return cudaGetDriverEntryPointByVersion(name, function, RUNTIME_VERSION, flags, status);
}
#else
EXPORT cudaError_t cudaGetDriverEntryPoint(const char *name, void **function, uint64_t flags) {
    return cudaGetDriverEntryPointByVersion(name, function, RUNTIME_VERSION, flags, NULL);
}
#endif

EXPORT cudaError_t cudaGetDeviceCount(int *count) {
    if (count) *count = 0;
    return record(cuInit(0) ?: cuDeviceGetCount(count));
}

/* Calls a driver function with the device's primary context. */
#define WITH_PRIMARY(device, call) \
    CUcontext context;             \
    return ENTER(ptxc_primary_context(&context, device) ?: call)

EXPORT cudaError_t cudaSetDevice(int device) { WITH_PRIMARY(device, cuCtxSetCurrent(context)); }

EXPORT cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
    WITH_PRIMARY(peer, cuCtxEnablePeerAccess(context, flags));
}

EXPORT cudaError_t cudaDeviceDisablePeerAccess(int peer) {
    WITH_PRIMARY(peer, cuCtxDisablePeerAccess(context));
}

CALL(cudaGetDevice, cuCtxGetDevice, int *)

EXPORT cudaError_t cudaDeviceSynchronize(void) { return ENTER(cuCtxSynchronize()); }
ALIAS(cudaThreadSynchronize, cudaDeviceSynchronize);

EXPORT cudaError_t cudaProfilerStart(void) { return ENTER(cuProfilerStart()); }
ALIAS(cudaProfilerStop, cudaProfilerStart);

EXPORT cudaError_t cudaDeviceReset(void) {
    int device;
    return ENTER(cuCtxGetDevice(&device) ?: cuDevicePrimaryCtxReset_v2(device));
}
ALIAS(cudaThreadExit, cudaDeviceReset);

EXPORT cudaError_t cudaSetDeviceFlags(unsigned flags) {
    int device;
    return ENTER(cuCtxGetDevice(&device) ?: cuDevicePrimaryCtxSetFlags_v2(device, flags));
}

EXPORT cudaError_t cudaGetDeviceFlags(unsigned *flags) {
    TRY(ENTER(cuCtxGetFlags(flags)));
    *flags |= CU_CTX_MAP_HOST;
    return 0;
}

/* Writes the first `size` bytes of the structure. */
static cudaError_t get_properties(void *out, int device, size_t size) {
    const hipDeviceProp_tR0600 *card;
    struct cudaDeviceProp properties = {0};
    if (!out) return cudaErrorInvalidValue;
    TRY(ptxc_properties(&card, device));
#define PROPERTY(type, field, extent, attributes) \
    memcpy(&properties.field, &card->field, sizeof properties.field);
#if CUDART_MAJOR >= 13
#define RETIRED(...)
#else
#define RETIRED PROPERTY
#endif
#include "abi/properties.def"
    memcpy(out, &properties, size);
    return 0;
}

EXPORT cudaError_t cudaGetDeviceProperties_v2(struct cudaDeviceProp *out, int device) {
    return ENTER(get_properties(out, device, sizeof *out));
}

/* Before CUDA 13, this name stands for CUDA 11's shorter structure. */
EXPORT cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *out, int device) {
    size_t shorter = offsetof(struct cudaDeviceProp, hostRegisterSupported);
    return ENTER(get_properties(out, device, CUDART_MAJOR >= 13 ? sizeof *out : shorter));
}
