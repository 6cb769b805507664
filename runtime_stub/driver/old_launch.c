/* Launches as before CUDA 4: a kernel keeps a block's shape and its arguments between calls. */
#include <string.h>

#include "driver/module.h"

struct old_launch {
    dim3 block;
    unsigned shared;
    size_t size;
    char arguments[4096];
};

static CUresult find_settings(struct old_launch **found, CUfunction kernel) {
    TRY(in_context());
    if (!kernel) return CUDA_ERROR_INVALID_HANDLE;
    pthread_mutex_lock(&registry_lock);
    *found = kernel->old_launch = kernel->old_launch ?: calloc(1, sizeof **found);
    pthread_mutex_unlock(&registry_lock);
    return *found ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

#define SETTINGS(kernel)    \
    struct old_launch *set; \
    TRY(find_settings(&set, kernel))

CUresult cuFuncSetBlockShape(CUfunction kernel, int x, int y, int z) {
    SETTINGS(kernel);
    const hipDeviceProp_tR0600 *card = &current->device->properties;
    const int sides[] = {x, y, z};
    for (int i = 0; i < 3; i++)
        if (sides[i] < 1 || sides[i] > card->maxThreadsDim[i]) return CUDA_ERROR_INVALID_VALUE;
    if (x * y * z > card->maxThreadsPerBlock) return CUDA_ERROR_INVALID_VALUE;
    set->block = (dim3){(unsigned)x, (unsigned)y, (unsigned)z};
    return CUDA_SUCCESS;
}

CUresult cuFuncSetSharedSize(CUfunction kernel, unsigned bytes) {
    SETTINGS(kernel);
    TRY(check_shared(kernel, bytes));
    set->shared = bytes;
    return CUDA_SUCCESS;
}

CUresult cuParamSetSize(CUfunction kernel, unsigned size) {
    SETTINGS(kernel);
    if (size > sizeof set->arguments) return CUDA_ERROR_INVALID_VALUE;
    set->size = size;
    return CUDA_SUCCESS;
}

CUresult cuParamSetv(CUfunction kernel, int offset, void *value, unsigned size) {
    SETTINGS(kernel);
    if (!value || offset < 0 || (size_t)offset + size > sizeof set->arguments)
        return CUDA_ERROR_INVALID_VALUE;
    memcpy(set->arguments + offset, value, size);
    return CUDA_SUCCESS;
}

CUresult cuParamSeti(CUfunction kernel, int offset, unsigned value) {
    return cuParamSetv(kernel, offset, &value, sizeof value);
}

CUresult cuParamSetf(CUfunction kernel, int offset, float value) {
    return cuParamSetv(kernel, offset, &value, sizeof value);
}

/* There may be padding after the last argument. */
static CUresult check_size(CUfunction kernel, size_t given) {
    const struct function *function;
    size_t count, offset = 0, size = 0;
    TRY(find_compiled(&function, kernel));
    if (!function->facts) return CUDA_SUCCESS;
    TRY(cuFuncGetParamCount(kernel, &count));
    if (count) TRY(cuFuncGetParamInfo(kernel, count - 1, &offset, &size));
    return given < offset + size + 16 ? CUDA_SUCCESS : CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
}

CUresult cuLaunchGridAsync(CUfunction kernel, int width, int height, CUstream stream) {
    SETTINGS(kernel);
    TRY(check_size(kernel, set->size));
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, set->arguments, CU_LAUNCH_PARAM_BUFFER_SIZE,
                     &set->size, CU_LAUNCH_PARAM_END};
    return cuLaunchKernel(kernel, (unsigned)width, (unsigned)height, 1, set->block.x, set->block.y,
                          set->block.z, set->shared, stream, NULL, set->size ? extra : NULL);
}
