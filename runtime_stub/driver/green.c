/* Green contexts, and the multiprocessors that are shared out among them. HIP confines only streams
 * that block on the legacy one, so the shares are counted and not enforced. CUDA too may run a
 * context's work on more multiprocessors than it was given. */
#include "driver/driver.h"

enum { GRAIN = 2 }; /* as on NVIDIA's cards without clusters */

/* What a resource keeps in its padding: its device's number, and whether a split made it. */
enum { ORDINAL, IS_PART };

static CUdevResource share(int ordinal, unsigned count, bool is_part) {
    return (CUdevResource){.type = count ? CU_DEV_RESOURCE_TYPE_SM : CU_DEV_RESOURCE_TYPE_INVALID,
                           ._internal_padding = {[ORDINAL] = (uint8_t)ordinal, [IS_PART] = is_part},
                           .sm = {count, GRAIN, GRAIN}};
}

static CUresult check_type(int type) {
    if (type == CU_DEV_RESOURCE_TYPE_WORKQUEUE_CONFIG || type == CU_DEV_RESOURCE_TYPE_WORKQUEUE)
        return ptxc_unsupported("a work queue as a device's resource");
    return type == CU_DEV_RESOURCE_TYPE_SM ? CUDA_SUCCESS : CUDA_ERROR_INVALID_RESOURCE_TYPE;
}

CUresult cuCtxGetDevResource(CUcontext context, CUdevResource *resource, int type) {
    TRY(context ? serving() : has_context());
    TRY(resource ? check_type(type) : CUDA_ERROR_INVALID_VALUE);
    context = context ?: current;
    *resource = share(context->device->ordinal, multiprocessors_of(context), false);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetDevResource(int ordinal, CUdevResource *resource, int type) {
    struct device *device;
    return find_device(&device, ordinal) ?: cuCtxGetDevResource(&device->primary, resource, type);
}

CUresult cuStreamGetDevResource(CUstream stream, CUdevResource *resource, int type) {
    CUcontext context;
    TRY(cuStreamGetCtx(stream, &context));
    if (type != CU_DEV_RESOURCE_TYPE_SM) return CUDA_ERROR_INVALID_RESOURCE_TYPE;
    return cuCtxGetDevResource(context, resource, type);
}

static CUresult check_whole(const CUdevResource *whole) {
    TRY(serving());
    if (!whole) return CUDA_ERROR_INVALID_VALUE;
    if (whole->type != CU_DEV_RESOURCE_TYPE_SM) return CUDA_ERROR_INVALID_RESOURCE_TYPE;
    return whole->_internal_padding[IS_PART] ? CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION : 0;
}

/* In both splits, a result may take the place of what is split. */
CUresult cuDevSmResourceSplitByCount(CUdevResource *parts, unsigned *count,
                                     const CUdevResource *whole, CUdevResource *rest,
                                     unsigned flags, unsigned least) {
    const unsigned known = CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING |
                           CU_DEV_SM_RESOURCE_SPLIT_MAX_POTENTIAL_CLUSTER_SIZE;
    TRY(check_whole(whole));
    if (!count || flags & ~known || (parts && !*count)) return CUDA_ERROR_INVALID_VALUE;
    unsigned all = whole->sm.smCount, ordinal = whole->_internal_padding[ORDINAL];
    if (!all || least > all) return CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION;
    unsigned each = least ? (least + GRAIN - 1) / GRAIN * GRAIN : GRAIN;
    if (each > all) each = all;
    if (!parts || *count > all / each) *count = all / each;
    for (unsigned i = 0; parts && i < *count; i++) parts[i] = share(ordinal, each, true);
    if (parts && rest) *rest = share(ordinal, all - *count * each, true);
    return CUDA_SUCCESS;
}

CUresult cuDevSmResourceSplit(CUdevResource *parts, unsigned count, const CUdevResource *whole,
                              CUdevResource *rest, unsigned flags,
                              CU_DEV_SM_RESOURCE_GROUP_PARAMS *groups) {
    TRY(check_whole(whole));
    if (!count || !groups || flags) return CUDA_ERROR_INVALID_VALUE;
    unsigned left = whole->sm.smCount, ordinal = whole->_internal_padding[ORDINAL];
    for (unsigned i = 0; i < count; i++) {
        if (groups[i].flags & ~CU_DEV_SM_RESOURCE_GROUP_BACKFILL)
            return ptxc_unsupported("splitting multiprocessors by locality");
        unsigned wanted = groups[i].smCount ?: left / GRAIN * GRAIN;
        if (wanted % GRAIN || wanted > left || (parts && !wanted) ||
            (groups[i].coscheduledSmCount ?: GRAIN) != GRAIN)
            return CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION;
        left -= groups[i].smCount = wanted;
        if (parts) parts[i] = share(ordinal, wanted, true);
    }
    if (rest) *rest = share(ordinal, left, true);
    return CUDA_SUCCESS;
}

/* No call frees a description, so its handle is all of it: a count above a device's number. */
CUresult cuDevResourceGenerateDesc(CUdevResourceDesc *made, CUdevResource *parts, unsigned count) {
    struct device *device;
    uintptr_t total = 0;
    if (!made || !parts || !count) return CUDA_ERROR_INVALID_VALUE;
    TRY(find_device(&device, parts->_internal_padding[ORDINAL]));
    for (unsigned i = 0; i < count; i++) {
        TRY(check_type(parts[i].type));
        total += parts[i].sm.smCount;
        if (parts[i]._internal_padding[ORDINAL] != device->ordinal ||
            total > (unsigned)device->properties.multiProcessorCount)
            return CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION;
    }
    *made = (CUdevResourceDesc)(total << 8 | (unsigned)device->ordinal);
    return CUDA_SUCCESS;
}

CUresult cuGreenCtxCreate(CUgreenCtx *made, CUdevResourceDesc description, int ordinal,
                          unsigned flags) {
    struct device *device;
    TRY(find_device(&device, ordinal));
    unsigned count = (unsigned)((uintptr_t)description >> 8);
    if (!made || !count || (uint8_t)(uintptr_t)description != ordinal ||
        flags & ~CU_GREEN_CTX_DEFAULT_STREAM)
        return CUDA_ERROR_INVALID_VALUE;
    if (!(*made = calloc(1, sizeof **made))) return CUDA_ERROR_OUT_OF_MEMORY;
    **made = (struct context){.device = device, .users = 1, .multiprocessors = count};
    if (count < (unsigned)device->properties.multiProcessorCount)
        ptxc_say("warning: a green context's work is not confined to its multiprocessors");
    return cuDevicePrimaryCtxRetain(&(*made)->parent, ordinal);
}

static CUresult check_green(CUgreenCtx green) {
    TRY(serving());
    if (!green || !green->parent) return CUDA_ERROR_INVALID_VALUE;
    return green->users ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

static CUresult empty_green(void) {
    free_overflow_pool();
    free_context_streams(current);
    return CUDA_SUCCESS;
}

/* What was made in it stays, as the primary context's. So does the structure. */
CUresult cuGreenCtxDestroy(CUgreenCtx green) {
    TRY(check_green(green) ?: within(green, empty_green));
    green->users = 0;
    if (green == current) TRY(cuCtxPopCurrent_v2(NULL));
    return cuDevicePrimaryCtxRelease_v2(green->device->ordinal);
}

CUresult cuCtxFromGreenCtx(CUcontext *same, CUgreenCtx green) {
    TRY(same ? check_green(green) : CUDA_ERROR_INVALID_VALUE);
    *same = green;
    return CUDA_SUCCESS;
}

CUresult cuGreenCtxGetId(CUgreenCtx green, uint64_t *id) {
    if (!green && current && !current->parent) return CUDA_ERROR_INVALID_CONTEXT;
    return cuCtxGetId(green, id);
}

CUresult cuGreenCtxStreamCreate(CUstream *made, CUgreenCtx green, unsigned flags, int priority) {
    if (!green || flags != CU_STREAM_NON_BLOCKING) return CUDA_ERROR_INVALID_VALUE;
    TRY(cuCtxPushCurrent_v2(green));
    CUresult error = cuStreamCreateWithPriority(made, flags, priority);
    cuCtxPopCurrent_v2(NULL);
    return error;
}

CUresult cuStreamGetGreenCtx(CUstream stream, CUgreenCtx *green) {
    return green ? cuStreamGetCtx_v2(stream, NULL, green) : CUDA_ERROR_INVALID_VALUE;
}
