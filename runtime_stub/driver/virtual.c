/* Virtual memory management. HIP's calls are CUDA's, but for the numbers of devices. */
#include "driver/driver.h"

static CUresult to_hip_location(CUmemLocation *location) {
    TRY(started());
    if (location->type != CU_MEM_LOCATION_TYPE_DEVICE)
        return ptxc_unsupported("virtual memory that is not on a device");
    return to_card(&location->id);
}

static CUresult to_hip_kind(hipMemAllocationProp *converted, const CUmemAllocationProp *kind) {
    if (!kind) return CUDA_ERROR_INVALID_VALUE;
    *converted = *kind;
    return to_hip_location(&converted->location);
}

EXPORT CUresult cuMemCreate(Handle *memory, size_t size, const CUmemAllocationProp *kind,
                            uint64_t flags) {
    hipMemAllocationProp converted;
    TRY(to_hip_kind(&converted, kind));
    return driver_error(hip.hipMemCreate(memory, size, &converted, flags));
}

EXPORT CUresult cuMemGetAllocationGranularity(size_t *size, const CUmemAllocationProp *kind,
                                              int option) {
    hipMemAllocationProp converted;
    TRY(to_hip_kind(&converted, kind));
    return driver_error(hip.hipMemGetAllocationGranularity(size, &converted, option));
}

EXPORT CUresult cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc *accesses,
                               size_t count) {
    if (!accesses || !count) return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < count; i++) {
        hipMemAccessDesc access = accesses[i];
        TRY(to_hip_location(&access.location));
        TRY(driver_error(hip.hipMemSetAccess(address, size, &access, 1)));
    }
    return CUDA_SUCCESS;
}

#define FORWARD(name, ...)                                           \
    EXPORT CUresult cu##name(PARAMETERS(__VA_ARGS__)) {              \
        return CALL_HIP(started, hip##name(ARGUMENTS(__VA_ARGS__))); \
    }

FORWARD(MemAddressReserve, CUdeviceptr *, size_t, size_t, CUdeviceptr, uint64_t)
FORWARD(MemAddressFree, CUdeviceptr, size_t)
FORWARD(MemMap, CUdeviceptr, size_t, size_t, Handle, uint64_t)
FORWARD(MemUnmap, CUdeviceptr, size_t)
FORWARD(MemRelease, Handle)
