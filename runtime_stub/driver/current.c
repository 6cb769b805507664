/* The thread's current context: choosing it, and the calls that ask about it. */
#include "driver/driver.h"

/* The contexts under the current one on this thread's stack. */
static __thread struct covered {
    CUcontext context;
    struct covered *next;
} *covered;

CUresult make_current(CUcontext context) {
    /* After a fault HIP may fail this call too, which CUDA does not. */
    int error = context ? hipSetDevice(context->device->card) : 0;
    if (error && !is_fault(error)) return driver_error(error);
    current = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent_v2(CUcontext context) {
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

CUresult cuCtxPopCurrent_v2(CUcontext *popped) {
    TRY(serving());
    if (popped) *popped = current;
    if (!current) return CUDA_ERROR_INVALID_CONTEXT;
    struct covered top = covered ? *covered : (struct covered){0};
    free(covered);
    covered = top.next;
    return make_current(top.context);
}

CUresult cuCtxSetCurrent(CUcontext context) {
    TRY(serving());
    if (context) return make_current(context);
    return current ? cuCtxPopCurrent_v2(NULL) : CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
    TRY(serving());
    if (!context) return CUDA_ERROR_INVALID_VALUE;
    *context = current;
    return CUDA_SUCCESS;
}

/* Runs a function with another context current. */
CUresult within(CUcontext context, CUresult (*function)(void)) {
    TRY(cuCtxPushCurrent_v2(context));
    CUresult error = function();
    cuCtxPopCurrent_v2(NULL);
    return error;
}

#define ANSWER(place, value)                     \
    TRY(has_context());                          \
    if (!place) return CUDA_ERROR_INVALID_VALUE; \
    *place = value;                              \
    return CUDA_SUCCESS

CUresult cuCtxGetDevice(int *ordinal) { ANSWER(ordinal, current->device->ordinal); }
CUresult cuCtxGetFlags(unsigned *flags) { ANSWER(flags, current->flags); }
CUresult cuCtxGetCacheConfig(int *preference) { ANSWER(preference, current->cache_preference); }

CUresult cuCtxGetDevice_v2(int *ordinal, CUcontext context) {
    if (!context || !ordinal || serving()) return cuCtxGetDevice(ordinal);
    *ordinal = context->device->ordinal;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetId(CUcontext context, uint64_t *id) {
    static _Atomic uint64_t last;
    TRY(context ? serving() : has_context());
    if (!id) return CUDA_ERROR_INVALID_VALUE;
    context = context ?: current;
    uint64_t known = 0, fresh = ++last;
    *id = atomic_compare_exchange_strong(&context->id, &known, fresh) ? fresh : known;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetExecAffinity(CUexecAffinityParam *affinity, int type) {
    if (type != CU_EXEC_AFFINITY_TYPE_SM_COUNT) return CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY;
    ANSWER(affinity, ((CUexecAffinityParam){type, .param.smCount = {multiprocessors_of(current)}}));
}

CUresult cuCtxGetApiVersion(CUcontext context, unsigned *version) {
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

CUresult cuCtxSynchronize(void) { return CALL_HIP(in_context, hipDeviceSynchronize()); }

CUresult cuCtxSynchronize_v2(CUcontext context) {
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
