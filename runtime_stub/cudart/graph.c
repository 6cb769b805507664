/* Graph nodes, whose structures differ between the runtime and the driver. */
#include "cudart/runtime.h"

static cudaError_t to_driver_node(CUDA_KERNEL_NODE_PARAMS *node,
                                  const struct cudaKernelNodeParams *p) {
    if (!p) return cudaErrorInvalidValue;
    *node = (CUDA_KERNEL_NODE_PARAMS){ptxc_find_kernel(p->func),
                                      p->gridDim.x,
                                      p->gridDim.y,
                                      p->gridDim.z,
                                      p->blockDim.x,
                                      p->blockDim.y,
                                      p->blockDim.z,
                                      p->sharedMemBytes,
                                      p->kernelParams,
                                      p->extra,
                                      NULL,
                                      NULL};
    return node->func ? 0 : cudaErrorInvalidDeviceFunction;
}

#define TAKES_KERNEL(name, ...)                                                                \
    EXPORT cudaError_t cuda##name(PARAMETERS(__VA_ARGS__),                                     \
                                  const struct cudaKernelNodeParams *given) {                  \
        CUDA_KERNEL_NODE_PARAMS node;                                                          \
        return ENTER(to_driver_node(&node, given) ?: cu##name(ARGUMENTS(__VA_ARGS__), &node)); \
    }
TAKES_KERNEL(GraphAddKernelNode, Handle *, Handle, const Handle *, size_t)
TAKES_KERNEL(GraphKernelNodeSetParams, Handle)
TAKES_KERNEL(GraphExecKernelNodeSetParams, Handle, Handle)

EXPORT cudaError_t cudaGraphKernelNodeGetParams(Handle node, struct cudaKernelNodeParams *out) {
    CUDA_KERNEL_NODE_PARAMS p;
    TRY(ENTER(cuGraphKernelNodeGetParams(node, out ? &p : NULL)));
    *out = (struct cudaKernelNodeParams){ptxc_host_function(p.func),
                                         {p.gridDimX, p.gridDimY, p.gridDimZ},
                                         {p.blockDimX, p.blockDimY, p.blockDimZ},
                                         p.sharedMemBytes,
                                         p.kernelParams,
                                         p.extra};
    return 0;
}

EXPORT cudaError_t cudaGraphAddMemsetNode(Handle *made, Handle graph, const Handle *after,
                                          size_t count, const CUDA_MEMSET_NODE_PARAMS *fill) {
    return ENTER(cuGraphAddMemsetNode(made, graph, after, count, fill, NULL));
}

EXPORT cudaError_t cudaGraphAddMemcpyNode(Handle *made, Handle graph, const Handle *after,
                                          size_t count, const struct cudaMemcpy3DParms *given) {
    CUDA_MEMCPY3D copy;
    return ENTER(to_driver_copy(&copy, given)
                     ?: cuGraphAddMemcpyNode(made, graph, after, count, &copy, NULL));
}

EXPORT cudaError_t cudaGraphAddMemcpyNode1D(Handle *made, Handle graph, const Handle *after,
                                            size_t count, void *to, const void *from, size_t size,
                                            int kind) {
    struct cudaMemcpy3DParms copy = {
        .srcPtr.ptr = (void *)from, .dstPtr.ptr = to, .extent = {size, 1, 1}, .kind = kind};
    return cudaGraphAddMemcpyNode(made, graph, after, count, &copy);
}

EXPORT cudaError_t cudaGraphAddMemcpyNodeToSymbol(Handle *made, Handle graph, const Handle *after,
                                                  size_t count, const void *symbol,
                                                  const void *from, size_t size, size_t offset,
                                                  int kind) {
    CUdeviceptr to;
    TRY(ENTER(find_span(&to, symbol, offset, size)));
    return cudaGraphAddMemcpyNode1D(made, graph, after, count, to, from, size, kind);
}

EXPORT cudaError_t cudaGraphAddMemcpyNodeFromSymbol(Handle *made, Handle graph, const Handle *after,
                                                    size_t count, void *to, const void *symbol,
                                                    size_t size, size_t offset, int kind) {
    CUdeviceptr from;
    TRY(ENTER(find_span(&from, symbol, offset, size)));
    return cudaGraphAddMemcpyNode1D(made, graph, after, count, to, from, size, kind);
}
