/* Graph nodes whose structures differ between the runtime and the driver. */
#include <stdlib.h>
#include <string.h>

#include "cudart/runtime.h"

#define PLACED CUgraphNode *made, CUgraph graph, const CUgraphNode *after, size_t count

static cudaError_t to_driver_kernel(CUDA_KERNEL_NODE_PARAMS *node, const cudaKernelNodeParams *p) {
    if (!p) return cudaErrorInvalidValue;
    *node = (CUDA_KERNEL_NODE_PARAMS){.func = ptxc_find_kernel(p->func), .extra = p->extra};
    node->gridDimX = p->gridDim.x, node->gridDimY = p->gridDim.y, node->gridDimZ = p->gridDim.z;
    node->blockDimX = p->blockDim.x, node->blockDimY = p->blockDim.y;
    node->blockDimZ = p->blockDim.z;
    node->sharedMemBytes = p->sharedMemBytes, node->kernelParams = p->kernelParams;
    return node->func ? 0 : cudaErrorInvalidDeviceFunction;
}

static cudaKernelNodeParams to_runtime_kernel(const CUDA_KERNEL_NODE_PARAMS *p) {
    return (cudaKernelNodeParams){(void *)(ptxc_host_function(p->func) ?: p->func),
                                  {p->gridDimX, p->gridDimY, p->gridDimZ},
                                  {p->blockDimX, p->blockDimY, p->blockDimZ},
                                  p->sharedMemBytes,
                                  p->kernelParams,
                                  p->extra};
}

cudaError_t cudaGraphAddKernelNode(PLACED, const cudaKernelNodeParams *given) {
    CUDA_KERNEL_NODE_PARAMS p;
    return ENTER(to_driver_kernel(&p, given)
                     ?: cuGraphAddKernelNode_v2(made, graph, after, count, &p));
}

cudaError_t cudaGraphKernelNodeSetParams(CUgraphNode node, const cudaKernelNodeParams *given) {
    CUDA_KERNEL_NODE_PARAMS p;
    return ENTER(to_driver_kernel(&p, given) ?: cuGraphKernelNodeSetParams_v2(node, &p));
}

cudaError_t cudaGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                             const cudaKernelNodeParams *given) {
    CUDA_KERNEL_NODE_PARAMS p;
    return ENTER(to_driver_kernel(&p, given)
                     ?: cuGraphExecKernelNodeSetParams_v2(executable, node, &p));
}

cudaError_t cudaGraphKernelNodeGetParams(CUgraphNode node, cudaKernelNodeParams *out) {
    CUDA_KERNEL_NODE_PARAMS p;
    TRY(ENTER(cuGraphKernelNodeGetParams_v2(node, out ? &p : NULL)));
    *out = to_runtime_kernel(&p);
    return 0;
}

/* The ends' types keep the copy's kind, whose two bits say that the source and the target are the
 * device's. */
static cudaError_t to_node_copy(CUDA_MEMCPY3D *copy, const cudaMemcpy3DParms *given) {
    TRY(to_driver_copy(copy, given));
    if (given->kind == cudaMemcpyDefault) return 0;
    copy->srcHost = copy->srcDevice, copy->dstHost = copy->dstDevice;
    if (!given->srcArray)
        copy->srcMemoryType = given->kind & 2 ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
    if (!given->dstArray)
        copy->dstMemoryType = given->kind & 1 ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
    return 0;
}

#define GIVE_END(end, texel)                                                                  \
    if (p->end##MemoryType == CU_MEMORYTYPE_ARRAY)                                            \
        TRY(texel_size(&texel, out->end##Array = p->end##Array));                             \
    else                                                                                      \
        out->end##Ptr = (cudaPitchedPtr){                                                     \
            p->end##MemoryType == CU_MEMORYTYPE_HOST ? (void *)p->end##Host : p->end##Device, \
            p->end##Pitch, 0, p->end##Height};                                                \
    out->end##Pos = (cudaPos) { p->end##XInBytes / texel, p->end##Y, p->end##Z }

static cudaError_t to_runtime_copy(cudaMemcpy3DParms *out, const CUDA_MEMCPY3D *p) {
    size_t to = 1, from = 1;
    *out = (cudaMemcpy3DParms){.kind = cudaMemcpyDefault};
    GIVE_END(src, from);
    GIVE_END(dst, to);
    out->extent = (cudaExtent){p->WidthInBytes / (to > from ? to : from), p->Height, p->Depth};
    if (p->srcMemoryType != CU_MEMORYTYPE_UNIFIED && p->dstMemoryType != CU_MEMORYTYPE_UNIFIED)
        out->kind =
            2 * (p->srcMemoryType != CU_MEMORYTYPE_HOST) + (p->dstMemoryType != CU_MEMORYTYPE_HOST);
    return 0;
}

cudaError_t cudaGraphMemcpyNodeGetParams(CUgraphNode node, cudaMemcpy3DParms *out) {
    CUDA_MEMCPY3D copy;
    return ENTER(cuGraphMemcpyNodeGetParams(node, out ? &copy : NULL)
                     ?: to_runtime_copy(out, &copy));
}

#define SPREAD(...) __VA_ARGS__

/* The four forms of a call that takes a copy after these parameters. */
#define WITH_COPY(name, parameters, arguments, call)                                             \
    cudaError_t name(SPREAD parameters, const cudaMemcpy3DParms *given) {                        \
        CUDA_MEMCPY3D copy;                                                                      \
        return ENTER(to_node_copy(&copy, given) ?: call);                                        \
    }                                                                                            \
    cudaError_t name##1D(SPREAD parameters, void *to, const void *from, size_t size, int kind) { \
        cudaMemcpy3DParms line = {                                                               \
            .srcPtr.ptr = (void *)from, .dstPtr.ptr = to, .extent = {size, 1, 1}, .kind = kind}; \
        return name(SPREAD arguments, &line);                                                    \
    }                                                                                            \
    cudaError_t name##ToSymbol(SPREAD parameters, const void *symbol, const void *from,          \
                               size_t size, size_t offset, int kind) {                           \
        CUdeviceptr to;                                                                          \
        TRY(ENTER(find_span(&to, symbol, offset, size)));                                        \
        return name##1D(SPREAD arguments, to, from, size, kind);                                 \
    }                                                                                            \
    cudaError_t name##FromSymbol(SPREAD parameters, void *to, const void *symbol, size_t size,   \
                                 size_t offset, int kind) {                                      \
        CUdeviceptr from;                                                                        \
        TRY(ENTER(find_span(&from, symbol, offset, size)));                                      \
        return name##1D(SPREAD arguments, to, from, size, kind);                                 \
    }
WITH_COPY(cudaGraphAddMemcpyNode, (PLACED), (made, graph, after, count),
          cuGraphAddMemcpyNode(made, graph, after, count, &copy, NULL))
WITH_COPY(cudaGraphMemcpyNodeSetParams, (CUgraphNode node), (node),
          cuGraphMemcpyNodeSetParams(node, &copy))
WITH_COPY(cudaGraphExecMemcpyNodeSetParams, (CUgraphExec executable, CUgraphNode node),
          (executable, node), cuGraphExecMemcpyNodeSetParams(executable, node, &copy, NULL))

cudaError_t cudaGraphMemFreeNodeGetParams(CUgraphNode node, void *address) {
    return ENTER(cuGraphMemFreeNodeGetParams(node, address));
}

/* But for kernels and copies the layouts are the same, and what a release lacks is zero in it. */
static cudaError_t to_driver_node(CUgraphNodeParams *p, const cudaGraphNodeParams *given) {
    _Static_assert(sizeof *p == sizeof *given, "the two kinds of node parameters");
    if (!given) return cudaErrorInvalidValue;
    memcpy(p, given, sizeof *p);
    if (p->type == CU_GRAPH_NODE_TYPE_MEMCPY)
        return to_node_copy(&p->memcpy.copyParams, &given->memcpy.copyParams);
    if (p->type != CU_GRAPH_NODE_TYPE_KERNEL) return 0;
    /* All that comes before `kern` lies alike. */
    p->kernel.kern = NULL, p->kernel.ctx = NULL;
#if LIBRARY_MAJOR >= 13
    p->kernel.ctx = (CUcontext)given->kernel.ctx;
    if (given->kernel.functionType > cudaKernelFunctionTypeDeviceEntry) return 0;
#endif
    return (p->kernel.func = ptxc_find_kernel(given->kernel.func)) ? 0
                                                                   : cudaErrorInvalidDeviceFunction;
}

#if LIBRARY_MAJOR < 13
cudaError_t cudaGraphAddNode(PLACED, cudaGraphNodeParams *given) {
    return cudaGraphAddNode_v2(made, graph, after, NULL, count, given);
}
#else
cudaError_t cudaGraphAddNode(CUgraphNode *made, CUgraph graph, const CUgraphNode *after,
                             const cudaGraphEdgeData *edges, size_t count,
                             cudaGraphNodeParams *given) {
    return cudaGraphAddNode_v2(made, graph, after, edges, count, given);
}
#endif

cudaError_t cudaGraphAddNode_v2(CUgraphNode *made, CUgraph graph, const CUgraphNode *after,
                                const cudaGraphEdgeData *edges, size_t count,
                                cudaGraphNodeParams *given) {
    CUgraphNodeParams p;
    TRY(ENTER(to_driver_node(&p, given)
                  ?: cuGraphAddNode_v3(made, graph, after, (const void *)edges, count, &p)));
    if (p.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC) given->alloc.dptr = p.alloc.dptr;
    if (p.type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
        given->conditional.phGraph_out = p.conditional.phGraph_out;
    return 0;
}

cudaError_t cudaGraphNodeSetParams(CUgraphNode node, cudaGraphNodeParams *given) {
    CUgraphNodeParams p;
    return ENTER(to_driver_node(&p, given) ?: cuGraphNodeSetParams_v2(node, &p));
}

cudaError_t cudaGraphExecNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                       cudaGraphNodeParams *given) {
    CUgraphNodeParams p;
    return ENTER(to_driver_node(&p, given) ?: cuGraphExecNodeSetParams(executable, node, &p));
}

static cudaError_t to_runtime_node(cudaGraphNodeParams *out, const CUgraphNodeParams *p) {
    memcpy(out, p, sizeof *out);
    if (p->type == CU_GRAPH_NODE_TYPE_MEMCPY) {
        memset(&out->memcpy.copyParams, 0, sizeof p->memcpy.copyParams);
        return to_runtime_copy(&out->memcpy.copyParams, &p->memcpy.copyParams);
    }
    if (p->type != CU_GRAPH_NODE_TYPE_KERNEL) return 0;
    void *host = p->kernel.func ? (void *)ptxc_host_function(p->kernel.func) : NULL;
    out->kernel.func = host ?: p->kernel.func;
#if LIBRARY_MAJOR >= 13
    memset(&out->kernel.ctx, 0, sizeof out->kernel - offsetof(cudaKernelNodeParamsV2, ctx));
    out->kernel.ctx = p->kernel.ctx;
    out->kernel.functionType =
        host ? cudaKernelFunctionTypeDeviceEntry : cudaKernelFunctionTypeFunction;
#endif
    return 0;
}

cudaError_t cudaGraphNodeGetParams(CUgraphNode node, cudaGraphNodeParams *out) {
    CUgraphNodeParams p;
    return ENTER(cuGraphNodeGetParams(node, out ? &p : NULL) ?: to_runtime_node(out, &p));
}

static CUresult tell_mismatch(void *told, CUgraphNode node, const CUgraphNodeParams *was,
                              const CUgraphNodeParams *is, int status) {
    const cudaGraphRecaptureCallbackData *callback = told;
    cudaGraphNodeParams old, new;
    TRY(to_runtime_node(&old, was) ?: to_runtime_node(&new, is));
    return callback->callbackFunc(callback->userData, node, &old, &new, status);
}

/* The graph keeps a copy of the callback, until it is destroyed or recaptured again. */
static cudaError_t recapture_telling(CUstream stream, int mode, CUgraph graph,
                                     const cudaGraphRecaptureCallbackData *callback) {
    CUuserObject owner;
    cudaGraphRecaptureCallbackData *copy = malloc(sizeof *copy);
    if (!copy) return cudaErrorMemoryAllocation;
    *copy = *callback;
    cudaError_t error =
        cuUserObjectCreate(&owner, copy, free, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    if (error) return free(copy), error;
    error = cuStreamBeginRecaptureToGraph(stream, mode, graph, tell_mismatch, copy)
                ?: cuGraphRetainUserObject(graph, owner, 1, 0);
    cuUserObjectRelease(owner, 1);
    return error;
}

cudaError_t cudaStreamBeginRecaptureToGraph(CUstream stream, int mode, CUgraph graph,
                                            cudaGraphRecaptureCallbackData *callback) {
    return ENTER(callback && callback->callbackFunc
                     ? recapture_telling(stream, mode, graph, callback)
                     : cuStreamBeginRecaptureToGraph(stream, mode, graph, NULL, NULL));
}
