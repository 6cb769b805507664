/* Errors, versions and devices. */
#include <string.h>

#include "cudart/runtime.h"

/* The last release of each major version whose calls the stub knows. */
enum { RUNTIME_VERSION = LIBRARY_MAJOR == 11 ? 11080 : LIBRARY_MAJOR == 12 ? 12090 : 13000 };

__thread cudaError_t last_error;
__thread int linked_version;

static int runtime_version(void) { return linked_version ?: RUNTIME_VERSION; }

cudaError_t cudaPeekAtLastError(void) { return last_error; }

cudaError_t cudaGetLastError(void) {
    cudaError_t error = last_error;
    last_error = 0;
    return error;
}

cudaError_t runtime_refuse(const char *name, const char *reason) {
    cudaError_t error = ptxc_refuse(name, reason);
    /* Registration comes before main, and its failure must not be taken for a later call's. */
    return strstr(name, "__cudaRegister") ? error : record(error);
}

const char *cudaGetErrorName(cudaError_t error) {
    return ptxc_error_name(error) ?: "unrecognized error code";
}

const char *cudaGetErrorString(cudaError_t error) {
    return ptxc_error_text(error) ?: "unrecognized error code";
}

cudaError_t cudaDriverGetVersion(int *version) { return record(cuDriverGetVersion(version)); }

cudaError_t cudaRuntimeGetVersion(int *version) {
    if (!version) return record(cudaErrorInvalidValue);
    *version = runtime_version();
    return 0;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **function, unsigned version,
                                             uint64_t flags, int *status) {
    return ENTER(cuGetProcAddress_v2(name, function, (int)version, flags, status));
}

cudaError_t cudaGetDriverEntryPointByVersion_ptsz(const char *name, void **function,
                                                  unsigned version, uint64_t flags, int *status) {
    if (!flags) flags = CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    return cudaGetDriverEntryPointByVersion(name, function, version, flags, status);
}

#define ENTRY_POINT(suffix, status, ...)                                                           \
    cudaError_t cudaGetDriverEntryPoint##suffix(const char *name, void **function, uint64_t flags, \
                                                ##__VA_ARGS__) {                                   \
        return cudaGetDriverEntryPointByVersion##suffix(name, function, runtime_version(), flags,  \
                                                        status);                                   \
    }
#if LIBRARY_MAJOR >= 12
ENTRY_POINT(, status, int *status)
ENTRY_POINT(_ptsz, status, int *status)
#else
ENTRY_POINT(, NULL)
ENTRY_POINT(_ptsz, NULL)
#endif

cudaError_t cudaGetDeviceCount(int *count) {
    if (count) *count = 0;
    return record(cuInit(0) ?: cuDeviceGetCount(count));
}

/* Calls a driver function with the device's primary context. */
#define WITH_PRIMARY(device, call) \
    CUcontext context;             \
    return ENTER(ptxc_primary_context(&context, device) ?: call)

/* These three leave the default device alone, since the program may never use it. */
cudaError_t cudaSetDevice(int device) {
    CUcontext context;
    return record(cuInit(0) ?: ptxc_primary_context(&context, device) ?: cuCtxSetCurrent(context));
}

cudaError_t cudaInitDevice(int device, unsigned device_flags, unsigned use_flags) {
    CUcontext context;
    TRY(record(cuInit(0) ?: ptxc_primary_context(&context, device)));
    return record(use_flags ? cuDevicePrimaryCtxSetFlags_v2(device, device_flags) : 0);
}

/* The list is in order of preference, and no device is ever busy: the first is taken. */
cudaError_t cudaSetValidDevices(int *devices, int count) {
    const hipDeviceProp_tR0600 *unwanted;
    TRY(record(count < 0 || (count && !devices) ? cudaErrorInvalidValue : cuInit(0)));
    for (int i = 0; i < count; i++) TRY(record(ptxc_properties(&unwanted, devices[i])));
    return record(ptxc_set_default_device(count ? devices[0] : 0));
}

/* The first device that meets most of the wishes in which devices can differ. */
cudaError_t cudaChooseDevice(int *device, const struct cudaDeviceProp *wanted) {
    const hipDeviceProp_tR0600 *card;
    TRY(record(device && wanted ? cuInit(0) : cudaErrorInvalidValue));
    for (int i = 0, best = -1; !ptxc_properties(&card, i); i++) {
        int met = !strncmp(card->name, wanted->name, sizeof card->name) +
                  (card->totalGlobalMem >= wanted->totalGlobalMem) +
                  (card->sharedMemPerBlock >= wanted->sharedMemPerBlock) +
                  (card->multiProcessorCount >= wanted->multiProcessorCount);
        if (met > best) best = met, *device = i;
    }
    return 0;
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
    WITH_PRIMARY(peer, cuCtxEnablePeerAccess(context, flags));
}

cudaError_t cudaDeviceDisablePeerAccess(int peer) {
    WITH_PRIMARY(peer, cuCtxDisablePeerAccess(context));
}

cudaError_t cudaDeviceGetExecutionCtx(CUcontext *context, int device) {
    return ENTER(ptxc_primary_context(context, device));
}

static cudaError_t create_stream(CUstream *made, CUcontext context, unsigned flags, int priority) {
    TRY(cuCtxPushCurrent_v2(context));
    cudaError_t error = cuStreamCreateWithPriority(made, flags, priority);
    cuCtxPopCurrent_v2(NULL);
    return error;
}

/* A green context's streams never wait for the legacy one. */
cudaError_t cudaExecutionCtxStreamCreate(CUstream *made, CUcontext context, unsigned flags,
                                         int priority) {
    CUcontext same;
    if (!cuCtxFromGreenCtx(&same, context)) flags |= CU_STREAM_NON_BLOCKING;
    return ENTER(create_stream(made, context, flags, priority));
}

cudaError_t cudaDeviceReset(void) {
    int device;
    return ENTER(cuCtxGetDevice(&device) ?: cuDevicePrimaryCtxReset_v2(device));
}

cudaError_t cudaSetDeviceFlags(unsigned flags) {
    int device;
    return ENTER(cuCtxGetDevice(&device) ?: cuDevicePrimaryCtxSetFlags_v2(device, flags));
}

cudaError_t cudaGetDeviceFlags(unsigned *flags) {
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
#define PROPERTY(field, attributes)                                        \
    _Static_assert(sizeof properties.field == sizeof card->field, #field); \
    memcpy(&properties.field, &card->field, sizeof properties.field);
#if LIBRARY_MAJOR >= 12
#define SINCE_12 PROPERTY
#else
#define SINCE_12(...)
#endif
#if LIBRARY_MAJOR >= 13
#define RETIRED(...)
#else
#define RETIRED PROPERTY
#endif
#include "abi/properties.def"
    memcpy(out, &properties, size);
    return 0;
}

cudaError_t cudaGetDeviceProperties_v2(struct cudaDeviceProp *out, int device) {
    return ENTER(get_properties(out, device, sizeof *out));
}

/* Before CUDA 13, this name stands for CUDA 11's shorter structure. */
cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *out, int device) {
    size_t shorter = offsetof(cudaDeviceProp, reservedSharedMemPerBlock) + sizeof(size_t);
    return ENTER(get_properties(out, device, LIBRARY_MAJOR >= 13 ? sizeof *out : shorter));
}
