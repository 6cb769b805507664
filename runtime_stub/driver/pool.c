/* Pools of stream-ordered memory. HIP's calls are CUDA's, but for the numbers of devices. */
#include "driver/driver.h"

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *kind) {
    TRY(started());
    if (!pool || !kind) return CUDA_ERROR_INVALID_VALUE;
    if (kind->location.type != CU_MEM_LOCATION_TYPE_DEVICE || kind->handleTypes)
        return ptxc_unsupported("a memory pool that is shared or not on a device");
    hipMemPoolProps converted = {.allocType = kind->allocType,
                                 .location.type = hipMemLocationTypeDevice,
                                 .maxSize = kind->maxSize};
    TRY(card_of(&converted.location.id, kind->location.id));
    return driver_error(hipMemPoolCreate(pool, &converted));
}
