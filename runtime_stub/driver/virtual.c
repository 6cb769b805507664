/* Virtual memory management. */
#include <dlfcn.h>

#include "abi/hsa.h"
#include "driver/driver.h"

static CUresult to_hip_location(hipMemLocation *converted, CUmemLocation location) {
    TRY(started());
    if (location.type != CU_MEM_LOCATION_TYPE_DEVICE)
        return ptxc_unsupported("virtual memory that is not on a device");
    converted->type = hipMemLocationTypeDevice;
    return card_of(&converted->id, location.id);
}

static CUresult to_hip_kind(hipMemAllocationProp *converted, const CUmemAllocationProp *kind) {
    if (!kind) return CUDA_ERROR_INVALID_VALUE;
    *converted = (hipMemAllocationProp){
        .type = kind->type,
        .requestedHandleType = kind->requestedHandleTypes,
        .allocFlags = {kind->allocFlags.compressionType, kind->allocFlags.gpuDirectRDMACapable,
                       kind->allocFlags.usage},
    };
    return to_hip_location(&converted->location, kind->location);
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *memory, size_t size,
                     const CUmemAllocationProp *kind, uint64_t flags) {
    hipMemAllocationProp converted;
    TRY(to_hip_kind(&converted, kind));
    return driver_error(hipMemCreate(memory, size, &converted, flags));
}

CUresult cuMemGetAllocationGranularity(size_t *size, const CUmemAllocationProp *kind, int option) {
    hipMemAllocationProp converted;
    TRY(to_hip_kind(&converted, kind));
    return driver_error(hipMemGetAllocationGranularity(size, &converted, option));
}

CUresult cuMemMap(CUdeviceptr address, size_t size, size_t offset,
                  CUmemGenericAllocationHandle memory, uint64_t flags) {
    TRY(started());
    if (mapping_at(address, false)) return CUDA_ERROR_INVALID_VALUE;
    TRY(driver_error(hipMemMap(address, size, offset, memory, flags)));
    if (add_mapping(address, size)) return CUDA_SUCCESS;
    hipMemUnmap(address, size);
    return CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult check_whole_mappings(CUdeviceptr address, size_t size) {
    TRY(started());
    size_t done = 0;
    for (size_t next; done < size && (next = mapping_at(address + done, false));) done += next;
    return size && done == size ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

/* Given several mappings, HIP 6 frees the memory of the first alone. */
CUresult cuMemUnmap(CUdeviceptr address, size_t size) {
    TRY(check_whole_mappings(address, size));
    for (size_t done = 0, next; done < size; done += next) {
        if (!(next = mapping_at(address + done, true))) return CUDA_ERROR_INVALID_VALUE;
        TRY(driver_error(hipMemUnmap(address + done, next)));
    }
    return CUDA_SUCCESS;
}

/* ROCr's agent for a card is the owner of memory that HIP allocates there. */
static bool find_agent(uint64_t *agent, int card) {
    int (*describe)(const void *, hsa_amd_pointer_info_t *, void *, void *, void *) =
        dlsym(hip_backend.library, "hsa_amd_pointer_info");
    hsa_amd_pointer_info_t found = {.size = sizeof found};
    CUdeviceptr sample;
    int before;
    if (!cards[card].agent && describe && !hipGetDevice(&before) && !hipSetDevice(card)) {
        /* It is kept, since to free it would wait for the card. */
        if (!allocate_aside(&sample, 1, 1) && !describe(sample, &found, NULL, NULL, NULL))
            cards[card].agent = found.agentOwner;
        hipSetDevice(before);
    }
    return (*agent = cards[card].agent);
}

/* HIP 7 compares the size with the first mappings of the reservation, wherever the range starts.
 * Past that check it only calls ROCr, so the stub does where the check fails. */
static int set_access(CUdeviceptr address, size_t size, const hipMemAccessDesc *access) {
    int error = hipMemSetAccess(address, size, access, 1);
    if (error != hipErrorInvalidValue) return error;
    int (*set)(void *, size_t, const hsa_amd_memory_access_desc_t *, size_t) =
        dlsym(hip_backend.library, "hsa_amd_vmem_set_access");
    hsa_amd_memory_access_desc_t grant = {.permissions = access->flags};
    bool done = set && find_agent(&grant.agent_handle, access->location.id) &&
                set(address, size, &grant, 1) == HSA_STATUS_SUCCESS;
    return done ? 0 : error;
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc *accesses,
                        size_t count) {
    if (!accesses || !count) return CUDA_ERROR_INVALID_VALUE;
    TRY(check_whole_mappings(address, size));
    for (size_t i = 0; i < count; i++) {
        hipMemAccessDesc access = {.flags = accesses[i].flags};
        TRY(to_hip_location(&access.location, accesses[i].location));
        if (access.flags && access.flags != CU_MEM_ACCESS_FLAGS_PROT_READ &&
            access.flags != CU_MEM_ACCESS_FLAGS_PROT_READWRITE)
            return CUDA_ERROR_INVALID_VALUE;
        TRY(driver_error(set_access(address, size, &access)));
    }
    return CUDA_SUCCESS;
}
