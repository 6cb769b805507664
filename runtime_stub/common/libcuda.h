/* What libcuda.so.1 offers the stub's other libraries: the driver API, and a few private calls. */
#pragma once
#include <stdbool.h>

#include "abi/hip.h"
#include "common/signature.h"

#pragma GCC visibility push(default)

#define HIP(...)
#define SHARED(driver, runtime, ...) CUresult driver(__VA_ARGS__);
#define SHARED_STREAM SHARED
#define FORWARD(needs, driver, runtime, hip, ...) CUresult driver(__VA_ARGS__);
#define FORWARD_STREAM FORWARD
#include "common/calls.def"
#undef HIP
#undef SHARED
#undef SHARED_STREAM
#undef FORWARD
#undef FORWARD_STREAM

CUresult cuInit(unsigned);
CUresult cuDriverGetVersion(int *);
CUresult cuGetProcAddress_v2(const char *, void **, int, uint64_t, int *);
CUresult cuDeviceGetCount(int *);
CUresult cuDevicePrimaryCtxReset_v2(int);
CUresult cuDevicePrimaryCtxSetFlags_v2(int, unsigned);
CUresult cuCtxSetCurrent(CUcontext);
CUresult cuCtxPushCurrent_v2(CUcontext);
CUresult cuCtxPopCurrent_v2(CUcontext *);
CUresult cuCtxGetDevice(int *);
CUresult cuCtxGetFlags(unsigned *);
CUresult cuCtxSynchronize(void);
CUresult cuCtxSynchronize_v2(CUcontext);
CUresult cuCtxResetPersistingL2Cache(void);
CUresult cuCtxEnablePeerAccess(CUcontext, unsigned);
CUresult cuCtxDisablePeerAccess(CUcontext);
CUresult cuProfilerStart(void);
CUresult cuMemAlloc_v2(CUdeviceptr *, size_t);
CUresult cuMemAllocManaged(CUdeviceptr *, size_t, unsigned);
CUresult cuMemAllocPitch_v2(CUdeviceptr *, size_t *, size_t, size_t, unsigned);
CUresult cuMemAdvise(CUdeviceptr, size_t, int, int);
CUresult cuMemAdvise_v2(CUdeviceptr, size_t, int, CUmemLocation);
CUresult cuMemPrefetchAsync(CUdeviceptr, size_t, int, CUstream);
CUresult cuMemPrefetchAsync_v2(CUdeviceptr, size_t, CUmemLocation, unsigned, CUstream);
CUresult cuPointerGetAttributes(unsigned, const int *, void **, const void *);
CUresult cuMemcpy(void *, const void *, size_t);
CUresult cuMemcpyAsync(void *, const void *, size_t, CUstream);
CUresult cuMemcpyPeerAsync(void *, CUcontext, const void *, CUcontext, size_t, CUstream);
CUresult cuMemcpyPeer(void *, CUcontext, const void *, CUcontext, size_t);
CUresult cuMemcpyHtoA_v2(CUarray, size_t, const void *, size_t);
CUresult cuMemcpyAtoH_v2(void *, CUarray, size_t, size_t);
CUresult cuMemcpy3D_v2(const CUDA_MEMCPY3D *);
CUresult cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D *, CUstream);
CUresult cuMemsetD2D8Async(CUdeviceptr, size_t, unsigned char, size_t, size_t, CUstream);
CUresult cuArray3DCreate_v2(CUarray *, const CUDA_ARRAY3D_DESCRIPTOR *);
CUresult cuArray3DGetDescriptor_v2(CUDA_ARRAY3D_DESCRIPTOR *, CUarray);
CUresult cuArrayDestroy(CUarray);
CUresult cuMipmappedArrayCreate(CUarray *, const CUDA_ARRAY3D_DESCRIPTOR *, unsigned);
CUresult cuTexObjectCreate(uint64_t *, const CUDA_RESOURCE_DESC *, const CUDA_TEXTURE_DESC *,
                           const void *);
CUresult cuTexObjectGetResourceDesc(CUDA_RESOURCE_DESC *, uint64_t);
CUresult cuTexObjectGetTextureDesc(CUDA_TEXTURE_DESC *, uint64_t);
CUresult cuSurfObjectCreate(uint64_t *, const CUDA_RESOURCE_DESC *);
CUresult cuModuleLoadDataEx(CUmodule *, const void *, unsigned, const int *, void **);
CUresult cuFuncGetAttribute(int *, int, CUfunction);
CUresult cuFuncSetAttribute(CUfunction, int, int);
CUresult cuFuncSetCacheConfig(CUfunction, int);
CUresult cuFuncSetSharedMemConfig(CUfunction, int);
CUresult cuFuncGetName(const char **, CUfunction);
CUresult cuFuncGetParamInfo(CUfunction, size_t, size_t *, size_t *);
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *, CUfunction, int, size_t,
                                                              unsigned);
CUresult cuOccupancyAvailableDynamicSMemPerBlock(size_t *, CUfunction, int, int);
CUresult cuStreamGetCtx(CUstream, CUcontext *);
CUresult cuStreamGetCaptureInfo(CUstream, int *, uint64_t *);
CUresult cuGraphAddDependencies(Handle, const Handle *, const Handle *, size_t);
CUresult cuGraphAddKernelNode(Handle *, Handle, const Handle *, size_t,
                              const CUDA_KERNEL_NODE_PARAMS *);
CUresult cuGraphKernelNodeGetParams(Handle, CUDA_KERNEL_NODE_PARAMS *);
CUresult cuGraphKernelNodeSetParams(Handle, const CUDA_KERNEL_NODE_PARAMS *);
CUresult cuGraphExecKernelNodeSetParams(Handle, Handle, const CUDA_KERNEL_NODE_PARAMS *);
CUresult cuGraphAddMemsetNode(Handle *, Handle, const Handle *, size_t,
                              const CUDA_MEMSET_NODE_PARAMS *, CUcontext);
CUresult cuGraphAddMemcpyNode(Handle *, Handle, const Handle *, size_t, const CUDA_MEMCPY3D *,
                              CUcontext);
CUresult cuGraphInstantiate_v2(Handle *, Handle, Handle *, char *, size_t);
CUresult cuGraphExecUpdate(Handle, Handle, Handle *, int *);
CUresult cuGraphExecUpdate_v2(Handle, Handle, CUgraphExecUpdateResultInfo *);

/* Writes "ptxc: " and the message on standard error, unless the process has said it before. */
__attribute__((format(printf, 1, 2))) void ptxc_say(const char *format, ...);
/* Says that something is not supported, and returns CUDA's error for that. */
CUresult ptxc_unsupported(const char *what);
/* An error's name in the runtime API, or its text. NULL for an unknown one. */
const char *ptxc_error_name(int error);
const char *ptxc_error_text(int error);

/* Opens the library that the variable names, else the system's lib<stem>.so. Says why it fails. */
void *ptxc_open_rocm(const char *variable, const char *stem, const int *versions);

/* Starts the driver if need be, and gives the thread the default device's primary context if it
 * has none. Every call of the runtime begins with this. */
CUresult ptxc_enter(void);
CUresult ptxc_set_default_device(int device);
/* The device's primary context, which the runtime retains once. */
CUresult ptxc_primary_context(CUcontext *context, int device);
/* The device as CUDA programs should see it. */
CUresult ptxc_properties(const hipDeviceProp_tR0600 **properties, int device);

/* Every card that HIP has, whatever CUDA_VISIBLE_DEVICES says. */
CUresult ptxc_cards(int *count);
const hipDeviceProp_tR0600 *ptxc_card_properties(int card);
CUresult ptxc_card_memory(int card, size_t *available, size_t *total);

/* Registration reads nothing of the image: that waits for the module's first use. */
CUmodule ptxc_register_module(const void *image);
void ptxc_register_kernel(CUmodule module, const void *host, const char *name);
void ptxc_register_variable(CUmodule module, const void *host, const char *name);
void ptxc_register_managed(CUmodule module, void **host, const char *name);
void ptxc_unregister_module(CUmodule module);
/* Loads the module, so that the host's pointers to its managed variables are set. */
CUresult ptxc_load_module(CUmodule module);
/* The kernel with this host function or this handle, and back. */
CUfunction ptxc_find_kernel(const void *host);
const void *ptxc_host_function(CUfunction kernel);
/* Finds a kernel whose handle the program may then use in place of the host function. */
CUfunction ptxc_hand_out_kernel(const void *host);
int ptxc_find_variable(CUdeviceptr *address, size_t *size, const void *host);

struct launch {
    CUfunction kernel;
    dim3 grid, block;
    size_t shared;
    CUstream stream;
    void **arguments, **extra;
    bool cooperative;
    const CUlaunchAttribute *attributes;
    unsigned attribute_count;
};

/* Returns the runtime's errors, which tell more apart than the driver's. */
int ptxc_launch(struct launch *launch);

/* The formats of texels: an array format, its cudaChannelFormatKind and a channel's size. */
struct format {
    int format, kind, bytes;
};
extern const struct format ptxc_formats[8];

#pragma GCC visibility pop
