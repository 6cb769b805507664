/* Devices, and what they say of themselves. */
#include <limits.h>
#include <string.h>

#include "common/identity.h"
#include "driver/driver.h"
#include "store/store.h"

#define FIELD(name) offsetof(hipDeviceProp_tR0600, name)

void adapt_properties(hipDeviceProp_tR0600 *p, size_t shared_limit) {
    /* HIP counts blocks of the largest size, and HIP 6 the shared memory of the whole card. */
    p->maxBlocksPerMultiProcessor = p->maxThreadsPerMultiProcessor / p->warpSize;
    if (p->maxBlocksPerMultiProcessor > 32) p->maxBlocksPerMultiProcessor = 32;
    p->sharedMemPerMultiprocessor = p->maxSharedMemoryPerMultiProcessor;
    /* Without the kernel's HMM, managed memory is pinned host memory, which serves as well. */
    p->managedMemory = p->concurrentManagedAccess = 1;
    /* HIP means PCIe's three atomic operations, and CUDA all of them. */
    p->hostNativeAtomicSupported = 0;
    /* HIP gives 0, and programs divide by it. These are the usual ones of Instinct and Radeon. */
    p->singleToDoublePrecisionPerfRatio = p->warpSize == 64 ? 2 : 32;
    p->warpSize = 32;
    p->major = store_cc() / 10;
    p->minor = store_cc() % 10;
    /* All of the card's own shared memory is there without opting in. */
    p->sharedMemPerBlockOptin = shared_limit ?: p->sharedMemPerBlock;
    if (p->sharedMemPerBlock > p->sharedMemPerBlockOptin)
        p->sharedMemPerBlock = p->sharedMemPerBlockOptin;
    p->reservedSharedMemPerBlock = 0;
    if (p->sharedMemPerMultiprocessor < p->sharedMemPerBlockOptin)
        p->sharedMemPerMultiprocessor = p->sharedMemPerBlockOptin;
    if (p->regsPerMultiprocessor < p->regsPerBlock) p->regsPerMultiprocessor = p->regsPerBlock;
    for (int i = 1; i < 3; i++)
        if (p->maxGridSize[i] > 65535) p->maxGridSize[i] = 65535;
    p->unifiedAddressing = 1;

    /* Textures are plain memory, so the card's limits for images do not apply. */
    const int extent = 32768;
    for (size_t at = FIELD(maxTexture1D); at < FIELD(surfaceAlignment); at += sizeof extent)
        memcpy((char *)p + at, &extent, sizeof extent);
    p->maxTexture1DLinear = 1 << 28;
    p->maxTexture2DLinear[2] = 1 << 21;
    p->textureAlignment = p->surfaceAlignment = 256;
    p->texturePitchAlignment = 32;

    /* What the card may have, but the stub does not pass on. */
    p->cooperativeMultiDeviceLaunch = p->persistingL2CacheMaxSize = p->accessPolicyMaxWindowSize =
        0;
    p->sparseHipArraySupported = p->timelineSemaphoreInteropSupported = 0;
    memset((char *)p + FIELD(gpuDirectRDMASupported), 0,
           FIELD(hipReserved) - FIELD(gpuDirectRDMASupported));
    p->ipcEventSupported = 1;
    p->memoryPoolSupportedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
}

CUresult find_device(struct device **device, int ordinal) {
    TRY(serving());
    if (ordinal < 0 || ordinal >= device_count) return CUDA_ERROR_INVALID_DEVICE;
    *device = devices[ordinal];
    return CUDA_SUCCESS;
}

CUresult card_of(int *card, int ordinal) {
    struct device *device;
    TRY(find_device(&device, ordinal));
    *card = device->card;
    return CUDA_SUCCESS;
}

CUresult ptxc_properties(const hipDeviceProp_tR0600 **properties, int ordinal) {
    TRY(to_card(&ordinal));
    *properties = ptxc_card_properties(ordinal);
    return CUDA_SUCCESS;
}

CUresult ptxc_card_of(int *card, int ordinal) { return card_of(card, ordinal); }

const hipDeviceProp_tR0600 *ptxc_card_properties(int card) { return &cards[card].properties; }

/* The properties of a device that is asked a question, whose answer needs a place. */
static CUresult ask(const hipDeviceProp_tR0600 **properties, int ordinal, const void *answer) {
    TRY(ptxc_properties(properties, ordinal));
    return answer ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

#define ASK(ordinal, answer)          \
    const hipDeviceProp_tR0600 *card; \
    TRY(ask(&card, ordinal, answer))

static const struct {
    size_t offset, size;
    int attributes[4]; /* one for each element; the list ends with 0 */
} PROPERTIES[] = {
#define AT(name) CU_DEVICE_ATTRIBUTE_##name,
#define PROPERTY(field, attributes) {FIELD(field), sizeof cards->properties.field, {attributes 0}},
#define SINCE_12 PROPERTY
#define RETIRED PROPERTY
#include "abi/properties.def"
};

static int read_property(const hipDeviceProp_tR0600 *card, int attribute) {
    for (size_t i = 0; i < LENGTH(PROPERTIES); i++)
        for (size_t k = 0; PROPERTIES[i].attributes[k]; k++) {
            if (PROPERTIES[i].attributes[k] != attribute) continue;
            const void *field = (const char *)card + PROPERTIES[i].offset;
            bool is_size = PROPERTIES[i].size == sizeof(size_t) && !PROPERTIES[i].attributes[1];
            if (!is_size) return ((const int *)field)[k];
            return *(const size_t *)field > INT_MAX ? INT_MAX : (int)*(const size_t *)field;
        }
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_CAN_TEX2D_GATHER:
    case CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS:
    case CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR:
    case CU_DEVICE_ATTRIBUTE_ATOMIC_REDUCTION_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HOST_MEMORY_POOLS_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HOST_NUMA_MEMORY_POOLS_SUPPORTED: return 1;
    case CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID: return -1; /* which stands for no choice of nodes */
    default: return 0;                                /* a feature that the stub does not offer */
    }
}

CUresult cuDeviceGetAttribute(int *value, int attribute, int ordinal) {
    ASK(ordinal, value);
    if (attribute < 1 || attribute >= CU_DEVICE_ATTRIBUTE_MAX) return CUDA_ERROR_INVALID_VALUE;
    *value = read_property(card, attribute);
    if (attribute == CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED) *value = store_cc() >= 90;
    /* HIP 6.1 crashes on virtual memory, and programs that ask can do without. */
    if ((attribute == CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED ||
         attribute == CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED) &&
        hip_version >= 603 &&
        hipDeviceGetAttribute(value, hipDeviceAttributeVirtualMemoryManagementSupported,
                              devices[ordinal]->card))
        *value = 0;
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) {
    if (!version) return CUDA_ERROR_INVALID_VALUE;
    *version = DRIVER_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    ASK(0, count);
    *count = device_count;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(int *device, int ordinal) {
    ASK(ordinal, device);
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, int ordinal) {
    ASK(ordinal, size > 0 ? name : NULL);
    snprintf(name, (size_t)size, "%s", card->name);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, int ordinal) {
    ASK(ordinal, uuid);
    memcpy(uuid, &card->uuid, sizeof *uuid);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem_v2(size_t *bytes, int ordinal) {
    ASK(ordinal, bytes);
    *bytes = card->totalGlobalMem;
    return CUDA_SUCCESS;
}

CUresult cuDeviceComputeCapability(int *major, int *minor, int ordinal) {
    ASK(ordinal, major ? minor : NULL);
    *major = card->major;
    *minor = card->minor;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetProperties(CUdevprop *old, int ordinal) {
    ASK(ordinal, old);
#define READ(name) read_property(card, CU_DEVICE_ATTRIBUTE_##name)
    *old = (CUdevprop){READ(MAX_THREADS_PER_BLOCK),
                       {READ(MAX_BLOCK_DIM_X), READ(MAX_BLOCK_DIM_Y), READ(MAX_BLOCK_DIM_Z)},
                       {READ(MAX_GRID_DIM_X), READ(MAX_GRID_DIM_Y), READ(MAX_GRID_DIM_Z)},
                       READ(MAX_SHARED_MEMORY_PER_BLOCK),
                       READ(TOTAL_CONSTANT_MEMORY),
                       READ(WARP_SIZE),
                       READ(MAX_PITCH),
                       READ(MAX_REGISTERS_PER_BLOCK),
                       READ(CLOCK_RATE),
                       READ(TEXTURE_ALIGNMENT)};
    return CUDA_SUCCESS;
}

/* NVIDIA has affinities only under its multi-process service. */
CUresult cuDeviceGetExecAffinitySupport(int *supported, int type, int ordinal) {
    ASK(ordinal, supported);
    (void)type;
    *supported = 0;
    return CUDA_SUCCESS;
}

/* As the attributes say, no atomic operation is promised across a link. */
CUresult cuDeviceGetHostAtomicCapabilities(unsigned *capabilities, const int *operations,
                                           unsigned count, int ordinal) {
    ASK(ordinal, operations && count ? capabilities : NULL);
    for (unsigned i = 0; i < count; i++) {
        if ((unsigned)operations[i] >= CU_ATOMIC_OPERATION_MAX) return CUDA_ERROR_INVALID_VALUE;
        capabilities[i] = 0;
    }
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetP2PAtomicCapabilities(unsigned *capabilities, const int *operations,
                                          unsigned count, int device, int peer) {
    if (device == peer) return serving() ?: CUDA_ERROR_INVALID_DEVICE;
    return to_card(&peer)
               ?: cuDeviceGetHostAtomicCapabilities(capabilities, operations, count, device);
}

/* The one notification is of a budget for memory, which amdgpu does not set. So none is ever due.
 */
CUresult cuDeviceRegisterAsyncNotification(int ordinal, CUasyncCallback function, void *data,
                                           CUasyncCallbackHandle *handle) {
    ASK(ordinal, function ? handle : NULL);
    (void)data;
    *handle = (CUasyncCallbackHandle)card;
    return CUDA_SUCCESS;
}

CUresult cuDeviceUnregisterAsyncNotification(int ordinal, CUasyncCallbackHandle handle) {
    ASK(ordinal, handle);
    return (void *)handle == card ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetPCIBusId(char *text, int size, int ordinal) {
    ASK(ordinal, size > 0 ? text : NULL);
    snprintf(text, (size_t)size, "%s", pci_text(card, 4).text);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetByPCIBusId(int *ordinal, const char *text) {
    ASK(0, text ? ordinal : NULL);
    unsigned domain, bus, slot;
    if (sscanf(text, "%x:%x:%x", &domain, &bus, &slot) != 3) {
        domain = 0;
        if (sscanf(text, "%x:%x", &bus, &slot) != 2) return CUDA_ERROR_INVALID_VALUE;
    }
    for (int i = 0; i < device_count; i++) {
        card = &devices[i]->properties;
        if (card->pciDomainID == (int)domain && card->pciBusID == (int)bus &&
            card->pciDeviceID == (int)slot)
            return cuDeviceGet(ordinal, i);
    }
    return CUDA_ERROR_INVALID_DEVICE;
}

/* All links rank alike, and none promises atomics. Arrays are plain memory. */
CUresult cuDeviceGetP2PAttribute(int *value, int attribute, int device, int peer) {
    if (device == peer) return serving() ?: CUDA_ERROR_INVALID_DEVICE;
    TRY(cuDeviceCanAccessPeer(value, device, peer));
    if (attribute < 1 || attribute > CU_DEVICE_P2P_ATTRIBUTE_ONLY_PARTIAL_NATIVE_ATOMIC_SUPPORTED)
        return CUDA_ERROR_INVALID_VALUE;
    if (attribute != CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED &&
        attribute != CU_DEVICE_P2P_ATTRIBUTE_CUDA_ARRAY_ACCESS_SUPPORTED)
        *value = 0;
    return CUDA_SUCCESS;
}
