/* Starting NVML, and listing the cards. Like NVIDIA's, it ignores CUDA_VISIBLE_DEVICES. */
#include "nvml/nvml.h"

#include <stdatomic.h>

#include "common/identity.h"

static atomic_int users, card_count;

nvmlReturn_t nvmlInit_v2(void) {
    int count;
    if (ptxc_cards(&count)) return NVML_ERROR_DRIVER_NOT_LOADED;
    card_count = count;
    users++;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlShutdown(void) {
    if (users <= 0) return NVML_ERROR_UNINITIALIZED;
    users--;
    return NVML_SUCCESS;
}

const char *nvmlErrorString(nvmlReturn_t error) {
    switch (error) {
    case NVML_SUCCESS: return "Success";
    case NVML_ERROR_UNINITIALIZED: return "Uninitialized";
    case NVML_ERROR_INVALID_ARGUMENT: return "Invalid Argument";
    case NVML_ERROR_NOT_SUPPORTED: return "Not Supported";
    case NVML_ERROR_NO_PERMISSION: return "Insufficient Permissions";
    case NVML_ERROR_ARGUMENT_VERSION_MISMATCH: return "Argument Version Mismatch";
    case NVML_ERROR_NOT_FOUND: return "Not Found";
    case NVML_ERROR_INSUFFICIENT_SIZE: return "Insufficient Size";
    case NVML_ERROR_DRIVER_NOT_LOADED: return "Driver Not Loaded";
    default: return "Unknown Error";
    }
}

/* Monitors ask for everything, and a message would spoil their screens. */
nvmlReturn_t refuse_call(const char *name, const char *reason) {
    if (!strstr(name, "Get")) ptxc_refuse(name, reason);
    return NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t check(Device device, const void *answer) {
    if (users <= 0) return NVML_ERROR_UNINITIALIZED;
    return answer && index_of(device) < (uintptr_t)card_count ? NVML_SUCCESS
                                                              : NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t answer_text(char *out, unsigned size, const char *text) {
    if (strlen(text) >= size) return NVML_ERROR_INSUFFICIENT_SIZE;
    strcpy(out, text);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *count) {
    ANSWER(handle_of(0), count, (unsigned)card_count);
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, Device *device) {
    ANSWER(handle_of(index), device, handle_of(index));
}

nvmlReturn_t nvmlDeviceGetIndex(Device device, unsigned *index) {
    ANSWER(device, index, (unsigned)index_of(device));
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char *uuid, Device *device) {
    TRY(check(handle_of(0), uuid ? device : NULL));
    for (int i = 0; i < card_count; i++)
        if (!strcmp(uuid_text(card(*device = handle_of(i))).text, uuid)) return NVML_SUCCESS;
    return NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetName(Device device, char *name, unsigned size) {
    return check(device, name) ?: answer_text(name, size, card(device)->name);
}

nvmlReturn_t nvmlDeviceGetUUID(Device device, char *uuid, unsigned size) {
    return check(device, uuid) ?: answer_text(uuid, size, uuid_text(card(device)).text);
}

nvmlReturn_t nvmlDeviceGetCudaComputeCapability(Device device, int *major, int *minor) {
    TRY(check(device, major ? minor : NULL));
    *major = card(device)->major;
    *minor = card(device)->minor;
    return NVML_SUCCESS;
}

/* Any number of processes can use a card, which is never divided as NVIDIA's can be. */
nvmlReturn_t nvmlDeviceGetComputeMode(Device device, int *mode) {
    ANSWER(device, mode, NVML_COMPUTEMODE_DEFAULT);
}

nvmlReturn_t nvmlDeviceIsMigDeviceHandle(Device device, unsigned *is_part) {
    ANSWER(device, is_part, false);
}

nvmlReturn_t nvmlDeviceGetBrand(Device device, int *brand) {
    ANSWER(device, brand, NVML_BRAND_UNKNOWN);
}

nvmlReturn_t nvmlDeviceGetArchitecture(Device device, unsigned *architecture) {
    ANSWER(device, architecture, NVML_DEVICE_ARCH_UNKNOWN);
}

nvmlReturn_t nvmlDeviceGetMemoryBusWidth(Device device, unsigned *bits) {
    ANSWER(device, bits, (unsigned)card(device)->memoryBusWidth);
}

nvmlReturn_t nvmlSystemGetCudaDriverVersion_v2(int *version) {
    return cuDriverGetVersion(version) ? NVML_ERROR_INVALID_ARGUMENT : NVML_SUCCESS;
}

/* The first release of NVIDIA's driver with the version of CUDA that the stub claims. */
nvmlReturn_t nvmlSystemGetDriverVersion(char *version, unsigned size) {
    return check(handle_of(0), version) ?: answer_text(version, size, "580.0");
}
