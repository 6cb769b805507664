/* The runtime's side of the table of calls. */
#include "cudart/runtime.h"

#define HIP(...)
#define SHARED(driver, runtime, ...) CALL(runtime, driver, __VA_ARGS__)
#define SHARED_STREAM(driver, runtime, ...) CALL_STREAM(runtime, driver, __VA_ARGS__)
#define FORWARD(needs, driver, runtime, hip, ...) SHARED(driver, runtime, __VA_ARGS__)
#define FORWARD_STREAM(needs, driver, runtime, hip, ...) SHARED_STREAM(driver, runtime, __VA_ARGS__)
#include "common/calls.def"

EXPORT cudaError_t cudaStreamCreate(CUstream *stream) {
    return cudaStreamCreateWithFlags(stream, 0);
}
EXPORT cudaError_t cudaEventCreate(Handle *event) { return cudaEventCreateWithFlags(event, 0); }

ALIAS(cudaGraphInstantiateWithParams_ptsz, cudaGraphInstantiateWithParams);
ALIAS(cudaThreadGetLimit, cudaDeviceGetLimit);
ALIAS(cudaThreadSetLimit, cudaDeviceSetLimit);
ALIAS(cudaThreadGetCacheConfig, cudaDeviceGetCacheConfig);
ALIAS(cudaThreadSetCacheConfig, cudaDeviceSetCacheConfig);

#if CUDART_MAJOR >= 13
ALIAS(cudaStreamGetCaptureInfo, cudaStreamGetCaptureInfo_v3);
ALIAS(cudaStreamGetCaptureInfo_ptsz, cudaStreamGetCaptureInfo_v3_ptsz);
ALIAS(cudaGraphAddDependencies, cudaGraphAddDependencies_v2);
#else
CALL_STREAM(cudaStreamGetCaptureInfo, cuStreamGetCaptureInfo, CUstream, int *, uint64_t *)
CALL(cudaGraphAddDependencies, cuGraphAddDependencies, Handle, const Handle *, const Handle *,
     size_t)
#endif

#if CUDART_MAJOR >= 12
ALIAS(cudaGraphInstantiate, cudaGraphInstantiateWithFlags);
CALL(cudaGraphExecUpdate, cuGraphExecUpdate_v2, Handle, Handle, CUgraphExecUpdateResultInfo *)
#else
CALL(cudaGraphInstantiate, cuGraphInstantiate_v2, Handle *, Handle, Handle *, char *, size_t)
CALL(cudaGraphExecUpdate, cuGraphExecUpdate, Handle, Handle, Handle *, int *)
#endif
