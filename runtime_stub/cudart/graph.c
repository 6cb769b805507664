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

cudaError_t cudaGraphAddKernelNode(CUgraphNode *made, CUgraph graph, const CUgraphNode *after,
                                   size_t count, const cudaKernelNodeParams *given) {
    CUDA_KERNEL_NODE_PARAMS node;
    return ENTER(to_driver_node(&node, given)
                     ?: cuGraphAddKernelNode_v2(made, graph, after, count, &node));
}

cudaError_t cudaGraphKernelNodeSetParams(CUgraphNode changed, const cudaKernelNodeParams *given) {
    CUDA_KERNEL_NODE_PARAMS node;
    return ENTER(to_driver_node(&node, given) ?: cuGraphKernelNodeSetParams_v2(changed, &node));
}

cudaError_t cudaGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode changed,
                                             const cudaKernelNodeParams *given) {
    CUDA_KERNEL_NODE_PARAMS node;
    return ENTER(to_driver_node(&node, given)
                     ?: cuGraphExecKernelNodeSetParams_v2(executable, changed, &node));
}

cudaError_t cudaGraphKernelNodeGetParams(CUgraphNode node, struct cudaKernelNodeParams *out) {
    CUDA_KERNEL_NODE_PARAMS p;
    TRY(ENTER(cuGraphKernelNodeGetParams_v2(node, out ? &p : NULL)));
    *out = (struct cudaKernelNodeParams){(void *)ptxc_host_function(p.func),
                                         {p.gridDimX, p.gridDimY, p.gridDimZ},
                                         {p.blockDimX, p.blockDimY, p.blockDimZ},
                                         p.sharedMemBytes,
                                         p.kernelParams,
                                         p.extra};
    return 0;
}

cudaError_t cudaGraphAddMemcpyNode(CUgraphNode *made, CUgraph graph, const CUgraphNode *after,
                                   size_t count, const struct cudaMemcpy3DParms *given) {
    CUDA_MEMCPY3D copy;
    return ENTER(to_driver_copy(&copy, given)
                     ?: cuGraphAddMemcpyNode(made, graph, after, count, &copy, NULL));
}

cudaError_t cudaGraphAddMemcpyNode1D(CUgraphNode *made, CUgraph graph, const CUgraphNode *after,
                                     size_t count, void *to, const void *from, size_t size,
                                     int kind) {
    struct cudaMemcpy3DParms copy = {
        .srcPtr.ptr = (void *)from, .dstPtr.ptr = to, .extent = {size, 1, 1}, .kind = kind};
    return cudaGraphAddMemcpyNode(made, graph, after, count, &copy);
}

cudaError_t cudaGraphAddMemcpyNodeToSymbol(CUgraphNode *made, CUgraph graph,
                                           const CUgraphNode *after, size_t count,
                                           const void *symbol, const void *from, size_t size,
                                           size_t offset, int kind) {
    CUdeviceptr to;
    TRY(ENTER(find_span(&to, symbol, offset, size)));
    return cudaGraphAddMemcpyNode1D(made, graph, after, count, to, from, size, kind);
}

cudaError_t cudaGraphAddMemcpyNodeFromSymbol(CUgraphNode *made, CUgraph graph,
                                             const CUgraphNode *after, size_t count, void *to,
                                             const void *symbol, size_t size, size_t offset,
                                             int kind) {
    CUdeviceptr from;
    TRY(ENTER(find_span(&from, symbol, offset, size)));
    return cudaGraphAddMemcpyNode1D(made, graph, after, count, to, from, size, kind);
}
