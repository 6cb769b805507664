/* Contexts. HIP has one for each device, so a CUDA context is a device and what was made in it. */
#include <stdlib.h>

#include "driver/module.h"

static CUresult apply_flags(void) {
    unsigned scheduling = current->flags & CU_CTX_SCHED_MASK;
    return scheduling ? driver_error(hipSetDeviceFlags(scheduling)) : CUDA_SUCCESS;
}

/* At most one way of waiting may be chosen. */
static CUresult check_flags(unsigned flags) {
    unsigned scheduling = flags & CU_CTX_SCHED_MASK;
    bool is_wrong = flags & ~CU_CTX_FLAGS_MASK || scheduling & (scheduling - 1);
    return is_wrong ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuCtxSetFlags(unsigned flags) {
    TRY(in_context() ?: check_flags(flags));
    current->flags = flags;
    return apply_flags();
}

/* Contexts of a device share its limits, which are reset only when no other is left. */
static _Atomic int created_contexts;

/* hipDeviceReset would also free pools' and virtual memory, which outlive a context in CUDA, and
 * HIP 6 aborts on the latter. */
static CUresult empty_context(void) {
    driver_error(hipDeviceSynchronize());
    destroy_all_of(current);
    free_context_streams(current);
    unload_modules_of(current);
    free_memory_of(current);
    free_overflow_pool();
    current->fault = CUDA_SUCCESS;
    current->id = 0;
    if (current != &current->device->primary || created_contexts) return CUDA_SUCCESS;
    close_channel();
    reset_limits();
    return CUDA_SUCCESS;
}

CUresult cuCtxCreate_v2(CUcontext *made, unsigned flags, int ordinal) {
    struct device *device;
    TRY(find_device(&device, ordinal) ?: check_flags(flags));
    if (!made) return CUDA_ERROR_INVALID_VALUE;
    if (!(*made = calloc(1, sizeof **made))) return CUDA_ERROR_OUT_OF_MEMORY;
    **made = (struct context){.device = device, .flags = flags, .users = 1};
    created_contexts++;
    TRY(cuCtxPushCurrent_v2(*made));
    return apply_flags();
}

CUresult cuCtxCreate_v3(CUcontext *made, CUexecAffinityParam *affinities, int count, unsigned flags,
                        int ordinal) {
    if (affinities && count) return ptxc_unsupported("a context with an execution affinity");
    return cuCtxCreate_v2(made, flags, ordinal);
}

CUresult cuCtxCreate_v4(CUcontext *made, CUctxCreateParams *options, unsigned flags, int ordinal) {
    if (!options) return cuCtxCreate_v2(made, flags, ordinal);
    if (options->cigParams) return ptxc_unsupported("a context shared with graphics");
    return cuCtxCreate_v3(made, options->execAffinityParams, options->numExecAffinityParams, flags,
                          ordinal);
}

/* The structure stays, since other threads may have it current and must get an error. */
CUresult cuCtxDestroy_v2(CUcontext context) {
    TRY(serving());
    if (!context) return CUDA_ERROR_INVALID_VALUE;
    if (home_of(context) == &context->device->primary || !context->users)
        return CUDA_ERROR_INVALID_CONTEXT;
    TRY(within(context, empty_context));
    context->users = 0;
    created_contexts--;
    return context == current ? cuCtxPopCurrent_v2(NULL) : CUDA_SUCCESS;
}

CUresult cuCtxAttach(CUcontext *context, unsigned flags) {
    TRY(has_context());
    if (!context || flags) return CUDA_ERROR_INVALID_VALUE;
    (*context = current)->users++;
    return CUDA_SUCCESS;
}

CUresult cuCtxDetach(CUcontext context) {
    TRY(has_context());
    if (context != current) return CUDA_ERROR_INVALID_CONTEXT;
    for (int users = context->users; users > 1;)
        if (atomic_compare_exchange_weak(&context->users, &users, users - 1)) return CUDA_SUCCESS;
    return cuCtxDestroy_v2(context);
}

static CUresult find_primary(CUcontext *context, int ordinal) {
    struct device *device;
    TRY(find_device(&device, ordinal));
    if (!context) return CUDA_ERROR_INVALID_VALUE;
    *context = &device->primary;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, int ordinal) {
    TRY(find_primary(context, ordinal));
    (*context)->users++;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease_v2(int ordinal) {
    CUcontext context;
    TRY(find_primary(&context, ordinal));
    if (!context->users) return CUDA_ERROR_INVALID_CONTEXT;
    return --context->users ? CUDA_SUCCESS : within(context, empty_context);
}

CUresult cuDevicePrimaryCtxReset_v2(int ordinal) {
    CUcontext context;
    TRY(find_primary(&context, ordinal));
    return within(context, empty_context);
}

CUresult cuDevicePrimaryCtxSetFlags_v2(int ordinal, unsigned flags) {
    CUcontext context;
    TRY(find_primary(&context, ordinal));
    context->flags = flags;
    return within(context, apply_flags);
}

CUresult cuDevicePrimaryCtxGetState(int ordinal, unsigned *flags, int *active) {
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

static __attribute__((noinline)) CUresult enter_first(void) {
    if (serving()) TRY(cuInit(0));
    if (!current) {
        CUcontext context;
        TRY(ptxc_primary_context(&context, default_device));
        TRY(make_current(context));
    }
    return has_context();
}

CUresult ptxc_enter(void) { return has_context() ? enter_first() : CUDA_SUCCESS; }
