/* A device's limits. HIP has those of the stack and the heap; the others are only kept. */
#include "driver/driver.h"
#include "store/store.h"

enum { MOST_STACK = 512 * KIB, HIP_6_STACK = 16 * KIB };

static const size_t DEFAULTS[LIMIT_COUNT] = {
    [CU_LIMIT_STACK_SIZE] = KIB,
    [CU_LIMIT_PRINTF_FIFO_SIZE] = 8 * KIB * KIB,
    [CU_LIMIT_MALLOC_HEAP_SIZE] = 8 * KIB * KIB,
    [CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH] = 2,
    [CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT] = 2048,
    [CU_LIMIT_MAX_L2_FETCH_GRANULARITY] = 64,
};

void default_limits(struct device *device) {
    for (int i = 0; i < LIMIT_COUNT; i++) device->limits[i] = DEFAULTS[i];
    device->stack_refused = false;
}

void reset_limits(void) {
    const int in_hip[] = {CU_LIMIT_STACK_SIZE, CU_LIMIT_MALLOC_HEAP_SIZE};
    for (size_t i = 0; i < LENGTH(in_hip); i++)
        if (current->device->limits[in_hip[i]] != DEFAULTS[in_hip[i]])
            hipDeviceSetLimit(in_hip[i], DEFAULTS[in_hip[i]]);
    default_limits(current->device);
}

static CUresult check_name(int limit) {
    TRY(in_context());
    if (limit < 0 || limit >= CU_LIMIT_MAX) return CUDA_ERROR_INVALID_VALUE;
    bool retired = limit == CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH && store_cc() >= 90;
    return retired || limit >= LIMIT_COUNT ? CUDA_ERROR_UNSUPPORTED_LIMIT : CUDA_SUCCESS;
}

CUresult cuCtxGetLimit(size_t *value, int limit) {
    TRY(check_name(limit));
    if (!value) return CUDA_ERROR_INVALID_VALUE;
    *value = current->device->limits[limit];
    return CUDA_SUCCESS;
}

CUresult cuCtxSetLimit(int limit, size_t value) {
    TRY(check_name(limit));
    switch (limit) {
    case CU_LIMIT_STACK_SIZE:
        if (value > MOST_STACK) return CUDA_ERROR_INVALID_VALUE;
        value = (value + 15) / 16 * 16;
        /* That is an error only for the kernels that would need it. */
        current->device->stack_refused = hipDeviceSetLimit(limit, value);
        break;
    case CU_LIMIT_MALLOC_HEAP_SIZE: TRY(driver_error(hipDeviceSetLimit(limit, value))); break;
    case CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT: value = value < 32 ? 32 : value; break;
    case CU_LIMIT_MAX_L2_FETCH_GRANULARITY:
        if (value > 128) return CUDA_ERROR_INVALID_VALUE;
        break;
    case CU_LIMIT_PERSISTING_L2_CACHE_SIZE: value = 0; /* the most that the device reports */
    }
    current->device->limits[limit] = value;
    return CUDA_SUCCESS;
}

CUresult check_stack(const char *kernel, size_t frame) {
    size_t limit = current->device->limits[CU_LIMIT_STACK_SIZE];
    size_t wanted = limit > frame ? limit : frame;
    bool cut = hip_version < 700 && wanted > HIP_6_STACK;
    if (!cut && !current->device->stack_refused) return CUDA_SUCCESS;
    ptxc_say("kernel %s recurses or calls by pointer, and is to have a stack of %zu bytes for each "
             "thread; %s\n  help: %s",
             kernel, wanted, cut ? "HIP 6 would give it 16384" : "HIP refuses so much",
             cut ? "use ROCm 7" : "set a lower cudaLimitStackSize, if the program lets you");
    return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
}
