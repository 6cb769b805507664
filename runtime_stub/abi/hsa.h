/* What the stub needs of ROCr's binary interface, which lies beneath HIP. */
#pragma once
#include <stdint.h>

enum {
    HSA_STATUS_SUCCESS,
    HSA_STATUS_INFO_BREAK,
    HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION = 41,
    HSA_STATUS_ERROR_MEMORY_FAULT = 43,
    HSA_STATUS_ERROR = 0x1000,
    HSA_STATUS_ERROR_OUT_OF_RESOURCES = 0x1008,
};
enum { HSA_SIGNAL_CONDITION_LT = 2, HSA_AMD_GPU_MEMORY_FAULT_EVENT = 0 };

typedef struct {
    int event_type;
    struct {
        uint64_t unread, virtual_address, reserved;
    } memory_fault;
} hsa_amd_event_t;

typedef struct {
    uint32_t size, type;
    void *unread[4];
    uint64_t agentOwner, reserved;
} hsa_amd_pointer_info_t;

/* The permissions have the numbers of CUDA's flags. */
typedef struct {
    int permissions;
    uint64_t agent_handle;
} hsa_amd_memory_access_desc_t;
