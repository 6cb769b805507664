/* Asking about memory, and advising on it. */
#include "driver/driver.h"

CUresult cuMemGetAddressRange_v2(CUdeviceptr *base, size_t *size, CUdeviceptr address) {
    CUdeviceptr unwanted_base;
    size_t unwanted_size;
    return CALL_HIP(started, hipMemGetAddressRange(base ? base : &unwanted_base,
                                                   size ? size : &unwanted_size, address));
}

CUresult cuMemPrefetchAsync(CUdeviceptr address, size_t size, int device, CUstream stream) {
    if (device != CU_DEVICE_CPU) TRY(to_card(&device));
    return CALL_HIP(started, hipMemPrefetchAsync(address, size, device, hip_stream(stream)));
}

CUresult cuMemAdvise(CUdeviceptr address, size_t size, int advice, int device) {
    bool names_device = advice == CU_MEM_ADVISE_SET_PREFERRED_LOCATION ||
                        advice == CU_MEM_ADVISE_SET_ACCESSED_BY ||
                        advice == CU_MEM_ADVISE_UNSET_ACCESSED_BY;
    if (!names_device) device = 0;
    if (device != CU_DEVICE_CPU) TRY(to_card(&device));
    return CALL_HIP(started, hipMemAdvise(address, size, advice, device));
}

static int device_at(CUmemLocation location) {
    return location.type == CU_MEM_LOCATION_TYPE_DEVICE ? location.id : CU_DEVICE_CPU;
}

CUresult cuMemPrefetchAsync_v2(CUdeviceptr address, size_t size, CUmemLocation location,
                               unsigned flags, CUstream stream) {
    if (flags) return CUDA_ERROR_INVALID_VALUE;
    return cuMemPrefetchAsync(address, size, device_at(location), stream);
}

CUresult cuMemAdvise_v2(CUdeviceptr address, size_t size, int advice, CUmemLocation location) {
    return cuMemAdvise(address, size, advice, device_at(location));
}

/* Memory that HIP does not know has no type, no device and no addresses. */
static hipPointerAttribute_t describe(const void *address) {
    hipPointerAttribute_t found = {0};
    if (hipPointerGetAttributes(&found, address) || found.type == hipMemoryTypeUnregistered)
        return (hipPointerAttribute_t){0};
    found.isManaged |= found.type == hipMemoryTypeManaged;
    if (found.isManaged) found.hostPointer = found.devicePointer = (void *)address;
    if (found.device < 0 || found.device >= card_count || cards[found.device].ordinal < 0)
        found.device = devices[0]->card;
    return found;
}

static CUresult read_attribute(void *value, int attribute, const hipPointerAttribute_t *memory,
                               const void *address) {
    struct device *device = memory->type ? &cards[memory->device] : NULL;
    bool on_host = memory->type == hipMemoryTypeHost && !memory->isManaged;
    if (!value) return CUDA_ERROR_INVALID_VALUE;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        *(CUcontext *)value = !device                                ? NULL
                              : current && current->device == device ? current
                                                                     : &device->primary;
        break;
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        *(int *)value = !device ? 0 : on_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
        break;
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: *(void **)value = memory->devicePointer; break;
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        *(const void **)value = on_host || memory->isManaged || !device ? address : NULL;
        break;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: *(int *)value = memory->isManaged; break;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: *(int *)value = device ? device->ordinal : -2; break;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        return device ? cuMemGetAddressRange_v2(value, NULL, (CUdeviceptr)address) : CUDA_SUCCESS;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        return device ? cuMemGetAddressRange_v2(NULL, value, (CUdeviceptr)address) : CUDA_SUCCESS;
    default:
        ptxc_say("pointer attribute %d is not supported", attribute);
        return CUDA_ERROR_NOT_SUPPORTED;
    }
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *value, int attribute, CUdeviceptr address) {
    TRY(started());
    hipPointerAttribute_t memory = describe(address);
    if (!memory.type) return CUDA_ERROR_INVALID_VALUE;
    TRY(read_attribute(value, attribute, &memory, address));
    bool lacking = attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER && !*(void **)value;
    return lacking ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuPointerGetAttributes(unsigned count, int *attributes, void **values,
                                CUdeviceptr address) {
    TRY(started());
    if (!attributes || !values) return CUDA_ERROR_INVALID_VALUE;
    hipPointerAttribute_t memory = describe(address);
    for (unsigned i = 0; i < count; i++)
        TRY(read_attribute(values[i], attributes[i], &memory, address));
    return CUDA_SUCCESS;
}
