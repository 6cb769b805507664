/* What an address says of itself. */
#include "driver/memory.h"

CUresult cuMemGetAddressRange_v2(CUdeviceptr *base, size_t *size, CUdeviceptr address) {
    TRY(started());
    struct allocation known = allocation_at(address);
    if (!known.kind) TRY(driver_error(hipMemGetAddressRange(&known.address, &known.size, address)));
    if (base) *base = known.address;
    if (size) *size = known.size;
    return CUDA_SUCCESS;
}

/* Memory that HIP does not know has no type, no device and no addresses. */
static hipPointerAttribute_t describe_pointer(const void *address) {
    hipPointerAttribute_t found = {0};
    if (hipPointerGetAttributes(&found, address) || found.type == hipMemoryTypeUnregistered)
        return (hipPointerAttribute_t){0};
    found.isManaged |= found.type == hipMemoryTypeManaged;
    if (found.isManaged) found.hostPointer = found.devicePointer = (void *)address;
    if (found.device < 0 || found.device >= card_count || cards[found.device].ordinal < 0)
        found.device = devices[0]->card;
    return found;
}

/* HIP numbers what the stub did not allocate: variables, and the memory of graphs. */
static uint64_t buffer_id(const struct allocation *known, const void *address) {
    uint64_t id = 0;
    if (known->kind) return known->id;
    bool has_one = !hipPointerGetAttribute(&id, HIP_POINTER_ATTRIBUTE_BUFFER_ID, (void *)address);
    return has_one ? id | 1ull << 62 : 0;
}

static int access_to(const struct allocation *known, const void *address) {
    uint64_t flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    CUmemLocation here = {CU_MEM_LOCATION_TYPE_DEVICE,
                          .id = current ? current->device->ordinal : 0};
    if (known->kind == POOLED) return ((CUmemoryPool)known->origin)->access[here.id];
    if (known->kind == MAPPED) cuMemGetAccess(&flags, &here, (void *)address);
    return (int)flags;
}

static int handle_types(const struct allocation *known) {
    if (known->kind == POOLED) return ((CUmemoryPool)known->origin)->kind.handleTypes;
    return known->kind == MAPPED ? ((struct physical *)known->origin)->kind.requestedHandleTypes
                                 : 0;
}

#define ANSWER(name, type, answer) \
    case CU_POINTER_ATTRIBUTE_##name: return *(type *)value = answer, CUDA_SUCCESS

static CUresult read_attribute(void *value, int attribute, const hipPointerAttribute_t *memory,
                               const void *address) {
    struct device *device = memory->type ? &cards[memory->device] : NULL;
    struct allocation known = allocation_at(address);
    bool on_host = memory->type == hipMemoryTypeHost && !memory->isManaged;
    if (!value) return CUDA_ERROR_INVALID_VALUE;
    if (device && !known.kind)
        known.context = current && current->device == device ? current : &device->primary;
    switch (attribute) {
        ANSWER(CONTEXT, CUcontext, known.context);
        ANSWER(MEMORY_TYPE, int, !device ? 0 : on_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
        ANSWER(DEVICE_POINTER, void *, memory->devicePointer);
        ANSWER(HOST_POINTER, const void *,
               on_host || memory->isManaged || !device ? address : NULL);
        ANSWER(IS_MANAGED, int, memory->isManaged);
        ANSWER(DEVICE_ORDINAL, int, device ? device->ordinal : CU_DEVICE_INVALID);
        ANSWER(SYNC_MEMOPS, int, known.is_synchronous || memory->isManaged);
        ANSWER(BUFFER_ID, uint64_t, device ? buffer_id(&known, address) : 0);
        ANSWER(MEMORY_BLOCK_ID, uint64_t, device ? buffer_id(&known, address) : 0);
        ANSWER(IS_LEGACY_CUDA_IPC_CAPABLE, int,
               known.kind == DEVICE && !known.origin && !memory->isManaged);
        ANSWER(MAPPED, int, device != NULL);
        ANSWER(ALLOWED_HANDLE_TYPES, uint64_t, (uint64_t)handle_types(&known));
        ANSWER(ACCESS_FLAGS, int, device ? access_to(&known, address) : 0);
        ANSWER(MEMPOOL_HANDLE, void *, known.kind == POOLED ? known.origin : NULL);
        ANSWER(IS_GPU_DIRECT_RDMA_CAPABLE, int, 0);
        ANSWER(IS_HW_DECOMPRESS_CAPABLE, int, 0);
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR: *(void **)value = NULL; /* falls through */
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        return device ? cuMemGetAddressRange_v2(value, NULL, (CUdeviceptr)address) : CUDA_SUCCESS;
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE: *(size_t *)value = 0; /* falls through */
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        return device ? cuMemGetAddressRange_v2(NULL, value, (CUdeviceptr)address) : CUDA_SUCCESS;
    case CU_POINTER_ATTRIBUTE_P2P_TOKENS:
    case CU_POINTER_ATTRIBUTE_LOCALITY_DOMAIN_ORDINAL:
        if (!device) return CUDA_ERROR_INVALID_VALUE;
        ptxc_say("pointer attribute %d is not supported", attribute);
        return CUDA_ERROR_NOT_SUPPORTED;
    default: return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult cuPointerGetAttribute(void *value, int attribute, CUdeviceptr address) {
    TRY(started());
    hipPointerAttribute_t memory = describe_pointer(address);
    if (!memory.type) return CUDA_ERROR_INVALID_VALUE;
    TRY(read_attribute(value, attribute, &memory, address));
    bool lacking = attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER && !*(void **)value;
    return lacking ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuPointerGetAttributes(unsigned count, int *attributes, void **values,
                                CUdeviceptr address) {
    TRY(started());
    if (!attributes || !values) return CUDA_ERROR_INVALID_VALUE;
    hipPointerAttribute_t memory = describe_pointer(address);
    for (unsigned i = 0; i < count; i++)
        TRY(read_attribute(values[i], attributes[i], &memory, address));
    return CUDA_SUCCESS;
}

/* Every copy or fill that takes no stream waits already, so this is only kept. */
CUresult cuPointerSetAttribute(const void *value, int attribute, CUdeviceptr address) {
    TRY(started());
    if (!value || attribute != CU_POINTER_ATTRIBUTE_SYNC_MEMOPS) return CUDA_ERROR_INVALID_VALUE;
    if (allocation_at(address).kind == MAPPED) return CUDA_ERROR_NOT_SUPPORTED; /* as in CUDA */
    bool is_known = set_synchronous(address, *(const int *)value) || describe_pointer(address).type;
    return is_known ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
