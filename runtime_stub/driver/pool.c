/* Pools of stream-ordered memory. HIP's calls are CUDA's, but for the numbers of devices. */
#include "driver/driver.h"

CUresult cuDeviceGetDefaultMemPool(Handle *pool, int device) {
    TRY(to_card(&device));
    return driver_error(hip.hipDeviceGetDefaultMemPool(pool, device));
}

CUresult cuDeviceGetMemPool(Handle *pool, int device) {
    TRY(to_card(&device));
    return driver_error(hip.hipDeviceGetMemPool(pool, device));
}

CUresult cuDeviceSetMemPool(int device, Handle pool) {
    TRY(to_card(&device));
    return driver_error(hip.hipDeviceSetMemPool(device, pool));
}

CUresult cuMemPoolCreate(Handle *pool, const CUmemPoolProps *kind) {
    TRY(started());
    if (!pool || !kind) return CUDA_ERROR_INVALID_VALUE;
    if (kind->location.type != CU_MEM_LOCATION_TYPE_DEVICE || kind->handleTypes)
        return ptxc_unsupported("a memory pool that is shared or not on a device");
    hipMemPoolProps converted = {
        .allocType = kind->allocType, .location = kind->location, .maxSize = kind->maxSize};
    TRY(to_card(&converted.location.id));
    return driver_error(hip.hipMemPoolCreate(pool, &converted));
}
