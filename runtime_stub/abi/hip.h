/* What the stub needs of HIP's binary interface, which is the same in ROCm 6 and 7. */
#pragma once
#include "abi/cuda.h"

#define HIP_LAUNCH_PARAM_BUFFER_POINTER ((void *)1)
#define HIP_LAUNCH_PARAM_BUFFER_SIZE ((void *)2)
#define HIP_LAUNCH_PARAM_END ((void *)3)

enum {
#define ERROR(number, driver, runtime, hip, text) hipError##hip = number,
#define RUNTIME_ERROR(number, runtime, hip, text) hipError##hip = number,
#define STUB_ERROR(...)
#include "abi/errors.def"
#undef ERROR
#undef RUNTIME_ERROR
#undef STUB_ERROR
};

enum { hipMemcpyDefault = 4, hipDeviceAttributeVirtualMemoryManagementSupported = 89 };
enum { hipStreamCaptureStatusNone, hipStreamCaptureStatusActive };
enum { hipStreamCaptureModeRelaxed = 2, hipStreamSetCaptureDependencies = 1 };
enum { hipMemoryTypeUnregistered, hipMemoryTypeHost, hipMemoryTypeDevice, hipMemoryTypeManaged };

enum {
    HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
    HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
    HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES = 3,
    HIP_FUNC_ATTRIBUTE_NUM_REGS,
};

typedef struct {
#define PROPERTY(type, field, extent, attributes) type field extent;
#define RETIRED PROPERTY
#include "abi/properties.def"
#undef PROPERTY
#undef RETIRED
    int reserved[63], hipReserved[32];
    char gcnArchName[256];
    size_t maxSharedMemoryPerMultiProcessor;
    char unread[48];
} hipDeviceProp_tR0600;

typedef struct {
    int type, device;
    void *devicePointer, *hostPointer;
    int isManaged;
    unsigned allocationFlags;
} hipPointerAttribute_t;

typedef struct {
    dim3 blockDim;
    void **extra, *func;
    dim3 gridDim;
    void **kernelParams;
    unsigned sharedMemBytes;
} hipKernelNodeParams;

typedef struct {
    void *dst;
    unsigned elementSize;
    size_t height, pitch;
    unsigned value;
    size_t width;
} hipMemsetParams;

/* These have CUDA's layout. */
typedef CUmemAllocationProp hipMemAllocationProp;
typedef CUmemPoolProps hipMemPoolProps;
typedef CUmemAccessDesc hipMemAccessDesc;
typedef CUDA_HOST_NODE_PARAMS hipHostNodeParams;
