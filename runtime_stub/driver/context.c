/* Contexts. HIP has one for each device, so a CUDA context is a device and what was made in it. */
#include <stdlib.h>

#include "driver/module.h"

__thread CUcontext current;

/* The contexts under the current one on this thread's stack. */
static __thread struct covered {
    CUcontext context;
    struct covered *next;
} *covered;

static CUresult make_current(CUcontext context) {
    /* After a fault HIP may fail this call too, which CUDA does not. */
    int error = context ? hip.hipSetDevice(context->device->card) : 0;
    if (error && !is_fault(error)) return driver_error(error);
    current = context;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuCtxPushCurrent_v2(CUcontext context) {
    TRY(serving());
    if (!context) return CUDA_ERROR_INVALID_VALUE;
    if (current) {
        struct covered *top = malloc(sizeof *top);
        if (!top) return CUDA_ERROR_OUT_OF_MEMORY;
        *top = (struct covered){current, covered};
        covered = top;
    }
    return make_current(context);
}
ALIAS(cuCtxPushCurrent, cuCtxPushCurrent_v2);

EXPORT CUresult cuCtxPopCurrent_v2(CUcontext *popped) {
    TRY(serving());
    if (popped) *popped = current;
    if (!current) return CUDA_ERROR_INVALID_CONTEXT;
    struct covered top = covered ? *covered : (struct covered){0};
    free(covered);
    covered = top.next;
    return make_current(top.context);
}
ALIAS(cuCtxPopCurrent, cuCtxPopCurrent_v2);

CUresult cuCtxSetCurrent(CUcontext context) {
    TRY(serving());
    if (context) return make_current(context);
    return current ? cuCtxPopCurrent_v2(NULL) : CUDA_SUCCESS;
}

EXPORT CUresult cuCtxGetCurrent(CUcontext *context) {
    TRY(serving());
    if (!context) return CUDA_ERROR_INVALID_VALUE;
    *context = current;
    return CUDA_SUCCESS;
}

/* Runs a function with another context current. */
static CUresult within(CUcontext context, CUresult (*function)(void)) {
    TRY(cuCtxPushCurrent_v2(context));
    CUresult error = function();
    cuCtxPopCurrent_v2(NULL);
    return error;
}

static CUresult apply_flags(void) {
    unsigned scheduling = current->flags & CU_CTX_SCHED_MASK;
    return scheduling ? driver_error(hip.hipSetDeviceFlags(scheduling)) : CUDA_SUCCESS;
}

/* Contexts of a device share its limits, which are reset only when no other is left. */
static _Atomic int created_contexts;

/* hipDeviceReset would also free pools' and virtual memory, which outlive a context in CUDA, and
 * HIP 6 aborts on the latter. */
static CUresult empty_context(void) {
    driver_error(hip.hipDeviceSynchronize());
    unload_modules_of(current);
    free_memory_of(current);
    free_overflow_pool();
    current->fault = CUDA_SUCCESS;
    if (current != &current->device->primary || created_contexts) return CUDA_SUCCESS;
    close_channel();
    reset_limits();
    return CUDA_SUCCESS;
}

EXPORT CUresult cuCtxCreate_v2(CUcontext *made, unsigned flags, int ordinal) {
    struct device *device;
    TRY(find_device(&device, ordinal));
    if (!made) return CUDA_ERROR_INVALID_VALUE;
    if (!(*made = calloc(1, sizeof **made))) return CUDA_ERROR_OUT_OF_MEMORY;
    **made = (struct context){.device = device, .flags = flags, .users = 1};
    created_contexts++;
    TRY(cuCtxPushCurrent_v2(*made));
    return apply_flags();
}

EXPORT CUresult cuCtxCreate_v3(CUcontext *made, void *affinities, int count, unsigned flags,
                               int ordinal) {
    if (affinities && count) return ptxc_unsupported("a context with an execution affinity");
    return cuCtxCreate_v2(made, flags, ordinal);
}

EXPORT CUresult cuCtxCreate_v4(CUcontext *made, const CUctxCreateParams *options, unsigned flags,
                               int ordinal) {
    if (!options) return cuCtxCreate_v2(made, flags, ordinal);
    if (options->cigParams) return ptxc_unsupported("a context shared with graphics");
    return cuCtxCreate_v3(made, options->execAffinityParams, options->numExecAffinityParams, flags,
                          ordinal);
}

/* The structure stays, since other threads may have it current and must get an error. */
EXPORT CUresult cuCtxDestroy_v2(CUcontext context) {
    TRY(serving());
    if (!context) return CUDA_ERROR_INVALID_VALUE;
    if (context == &context->device->primary || !context->users) return CUDA_ERROR_INVALID_CONTEXT;
    TRY(within(context, empty_context));
    context->users = 0;
    created_contexts--;
    return context == current ? cuCtxPopCurrent_v2(NULL) : CUDA_SUCCESS;
}
ALIAS(cuCtxDestroy, cuCtxDestroy_v2);

static CUresult find_primary(CUcontext *context, int ordinal) {
    struct device *device;
    TRY(find_device(&device, ordinal));
    if (!context) return CUDA_ERROR_INVALID_VALUE;
    *context = &device->primary;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuDevicePrimaryCtxRetain(CUcontext *context, int ordinal) {
    TRY(find_primary(context, ordinal));
    (*context)->users++;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuDevicePrimaryCtxRelease_v2(int ordinal) {
    CUcontext context;
    TRY(find_primary(&context, ordinal));
    if (!context->users) return CUDA_ERROR_INVALID_CONTEXT;
    return --context->users ? CUDA_SUCCESS : within(context, empty_context);
}
ALIAS(cuDevicePrimaryCtxRelease, cuDevicePrimaryCtxRelease_v2);

CUresult cuDevicePrimaryCtxReset_v2(int ordinal) {
    CUcontext context;
    TRY(find_primary(&context, ordinal));
    return within(context, empty_context);
}
ALIAS(cuDevicePrimaryCtxReset, cuDevicePrimaryCtxReset_v2);

CUresult cuDevicePrimaryCtxSetFlags_v2(int ordinal, unsigned flags) {
    CUcontext context;
    TRY(find_primary(&context, ordinal));
    context->flags = flags;
    return within(context, apply_flags);
}
ALIAS(cuDevicePrimaryCtxSetFlags, cuDevicePrimaryCtxSetFlags_v2);

EXPORT CUresult cuDevicePrimaryCtxGetState(int ordinal, unsigned *flags, int *active) {
    CUcontext context;
    TRY(find_primary(&context, ordinal));
    if (!flags || !active) return CUDA_ERROR_INVALID_VALUE;
    *flags = context->flags;
    *active = context->users > 0;
    return CUDA_SUCCESS;
}

CUresult ptxc_primary_context(CUcontext *context, int ordinal) {
    TRY(find_primary(context, ordinal));
    if (!atomic_exchange(&(*context)->retained, true)) (*context)->users++;
    return CUDA_SUCCESS;
}

static _Atomic int default_device;

CUresult ptxc_set_default_device(int ordinal) {
    struct device *device;
    TRY(find_device(&device, ordinal));
    default_device = ordinal;
    return CUDA_SUCCESS;
}

CUresult ptxc_enter(void) {
    if (serving()) TRY(cuInit(0));
    if (!current) {
        CUcontext context;
        TRY(ptxc_primary_context(&context, default_device));
        TRY(make_current(context));
    }
    return has_context();
}

#define ANSWER(place, value)                     \
    TRY(has_context());                          \
    if (!place) return CUDA_ERROR_INVALID_VALUE; \
    *place = value;                              \
    return CUDA_SUCCESS

CUresult cuCtxGetDevice(int *ordinal) { ANSWER(ordinal, current->device->ordinal); }
CUresult cuCtxGetFlags(unsigned *flags) { ANSWER(flags, current->flags); }
CUresult cuCtxGetCacheConfig(int *preference) { ANSWER(preference, current->cache_preference); }

EXPORT CUresult cuCtxGetDevice_v2(int *ordinal, CUcontext context) {
    if (!context || !ordinal || serving()) return cuCtxGetDevice(ordinal);
    *ordinal = context->device->ordinal;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuCtxGetApiVersion(CUcontext context, unsigned *version) {
    TRY(context ? serving() : has_context());
    if (!version) return CUDA_ERROR_INVALID_VALUE;
    *version = 3020;
    return CUDA_SUCCESS;
}

/* A preference, which CUDA too may ignore: AMD's cache and shared memory are separate. */
CUresult cuCtxSetCacheConfig(int preference) {
    TRY(in_context());
    if (preference < 0 || preference > CU_FUNC_CACHE_PREFER_EQUAL) return CUDA_ERROR_INVALID_VALUE;
    current->cache_preference = preference;
    return CUDA_SUCCESS;
}

/* Banks are four bytes wide, on AMD's cards as on NVIDIA's, which ignore this setting too. */
CUresult cuCtxGetSharedMemConfig(int *banks) {
    ANSWER(banks, CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE);
}

CUresult cuCtxSetSharedMemConfig(int banks) {
    TRY(in_context());
    bool known = banks >= 0 && banks <= CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE;
    return known ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

/* The device reports that none of its cache persists, so none needs to be reset. */
CUresult cuCtxResetPersistingL2Cache(void) { return in_context(); }

CUresult cuCtxSynchronize(void) { return CALL_HIP(in_context, hipDeviceSynchronize()); }

EXPORT CUresult cuCtxSynchronize_v2(CUcontext context) {
    return context ? within(context, cuCtxSynchronize) : cuCtxSynchronize();
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
    if (!peer) return CUDA_ERROR_INVALID_CONTEXT;
    return CALL_HIP(in_context, hipDeviceEnablePeerAccess(peer->device->card, flags));
}

CUresult cuCtxDisablePeerAccess(CUcontext peer) {
    if (!peer) return CUDA_ERROR_INVALID_CONTEXT;
    return CALL_HIP(in_context, hipDeviceDisablePeerAccess(peer->device->card));
}

/* These only mark a range for a profiler, and do nothing in CUDA either when none is attached. */
CUresult cuProfilerStart(void) { return in_context(); }
ALIAS(cuProfilerStop, cuProfilerStart);
