/* Advice on managed memory, prefetching it, and what a range has been advised. */
#include "driver/memory.h"

/* Managed memory will do, and so will the program's own where the card can reach all of that. */
static CUresult check_range(CUdeviceptr address, size_t size, bool may_be_plain) {
    int is_managed;
    TRY(started());
    if (!address || !size) return CUDA_ERROR_INVALID_VALUE;
    if (cuPointerGetAttribute(&is_managed, CU_POINTER_ATTRIBUTE_IS_MANAGED, address))
        is_managed = may_be_plain && devices[0]->properties.pageableMemoryAccess;
    return is_managed ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemPrefetchAsync(CUdeviceptr address, size_t size, int device, CUstream stream) {
    if (device != CU_DEVICE_CPU) TRY(to_card(&device));
    TRY(check_range(address, size, true));
    return driver_error(hipMemPrefetchAsync(address, size, device, hip_stream(stream)));
}

CUresult cuMemAdvise(CUdeviceptr address, size_t size, int advice, int device) {
    bool names_device = advice == CU_MEM_ADVISE_SET_PREFERRED_LOCATION ||
                        advice == CU_MEM_ADVISE_SET_ACCESSED_BY ||
                        advice == CU_MEM_ADVISE_UNSET_ACCESSED_BY;
    if (!names_device) device = 0;
    if (device != CU_DEVICE_CPU) TRY(to_card(&device));
    TRY(check_range(address, size, true));
    if (advice < 1 || advice > CU_MEM_ADVISE_UNSET_ACCESSED_BY) return CUDA_ERROR_INVALID_VALUE;
    return driver_error(hipMemAdvise(address, size, advice, device));
}

/* HIP knows the host as one place. */
static CUresult device_at(int *device, CUmemLocation location) {
    *device = location.type == CU_MEM_LOCATION_TYPE_DEVICE ? location.id : CU_DEVICE_CPU;
    bool is_known = location.type > 0 && location.type <= CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT;
    return is_known ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemPrefetchAsync_v2(CUdeviceptr address, size_t size, CUmemLocation location,
                               unsigned flags, CUstream stream) {
    int device;
    TRY(flags ? CUDA_ERROR_INVALID_VALUE : device_at(&device, location));
    return cuMemPrefetchAsync(address, size, device, stream);
}

CUresult cuMemAdvise_v2(CUdeviceptr address, size_t size, int advice, CUmemLocation location) {
    int device;
    CUresult error = device_at(&device, location) ?: cuMemAdvise(address, size, advice, device);
    return error == CUDA_ERROR_INVALID_DEVICE ? CUDA_ERROR_INVALID_VALUE : error;
}

/* A discard permits the loss of the contents, which here are kept. */
CUresult cuMemDiscardBatchAsync(CUdeviceptr *addresses, size_t *sizes, size_t count, uint64_t flags,
                                CUstream stream) {
    if (!addresses || !sizes || !count || flags || !hip_stream(stream))
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < count; i++) TRY(check_range(addresses[i], sizes[i], true));
    return CUDA_SUCCESS;
}

CUresult cuMemPrefetchBatchAsync(CUdeviceptr *addresses, size_t *sizes, size_t count,
                                 CUmemLocation *locations, size_t *starts, size_t runs,
                                 uint64_t flags, CUstream stream) {
    TRY(cuMemDiscardBatchAsync(addresses, sizes, count, flags, stream)); /* for its checks */
    TRY(check_runs(locations ? starts : NULL, runs, count));
    for (size_t i = 0, run = 0; i < count; i++) {
        run += run + 1 < runs && starts[run + 1] == i;
        TRY(cuMemPrefetchAsync_v2(addresses[i], sizes[i], locations[run], 0, stream));
    }
    return CUDA_SUCCESS;
}

static int ordinal_of(int card) {
    if (card < 0) return card;
    return card < card_count && cards[card].ordinal >= 0 ? cards[card].ordinal : CU_DEVICE_INVALID;
}

#define RANGE(name) CU_MEM_RANGE_ATTRIBUTE_##name

/* The first four attributes are HIP's too. The others are parts of two of those. */
CUresult cuMemRangeGetAttribute(void *data, size_t size, int attribute, CUdeviceptr address,
                                size_t length) {
    int *values = data, asked = attribute;
    TRY(check_range(address, length, false));
    if (!data || !size || size % sizeof(int) || attribute < 1 ||
        attribute > RANGE(LAST_PREFETCH_LOCATION_ID) ||
        (attribute != RANGE(ACCESSED_BY) && size != sizeof(int)))
        return CUDA_ERROR_INVALID_VALUE;
    if (attribute >= RANGE(LAST_PREFETCH_LOCATION_TYPE)) asked = RANGE(LAST_PREFETCH_LOCATION);
    else if (attribute >= RANGE(PREFERRED_LOCATION_TYPE)) asked = RANGE(PREFERRED_LOCATION);
    int error = hipMemRangeGetAttribute(data, size, asked, address, length), has_hmm = 1;
    if (error) hipDeviceGetAttribute(&has_hmm, hipDeviceAttributeManagedMemory, devices[0]->card);
    if (!has_hmm) return ptxc_unsupported("reading advice back, where the kernel has no HMM,");
    if (error || asked == RANGE(READ_MOSTLY)) return driver_error(error);
    for (size_t i = 0; i < size / sizeof(int); i++) values[i] = ordinal_of(values[i]);
    if (attribute == RANGE(PREFERRED_LOCATION_TYPE) ||
        attribute == RANGE(LAST_PREFETCH_LOCATION_TYPE))
        *values = *values >= 0               ? CU_MEM_LOCATION_TYPE_DEVICE
                  : *values == CU_DEVICE_CPU ? CU_MEM_LOCATION_TYPE_HOST
                                             : CU_MEM_LOCATION_TYPE_INVALID;
    return CUDA_SUCCESS;
}

CUresult cuMemRangeGetAttributes(void **data, size_t *sizes, int *attributes, size_t count,
                                 CUdeviceptr address, size_t length) {
    if (!data || !sizes || !attributes || !count) return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < count; i++)
        TRY(cuMemRangeGetAttribute(data[i], sizes[i], attributes[i], address, length));
    return CUDA_SUCCESS;
}
