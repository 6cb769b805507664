/* The calls on graphs whose structures differ between CUDA and HIP. */
#include <string.h>

#include "driver/module.h"

/* The node may point into `room`. */
static CUresult to_hip_node(hipKernelNodeParams *node, struct launch_room *room,
                            const CUDA_KERNEL_NODE_PARAMS *given) {
    TRY(in_context());
    if (!given) return CUDA_ERROR_INVALID_VALUE;
    struct launch launch = {
        .kernel = given->func ? given->func : given->kern,
        .grid = {given->gridDimX, given->gridDimY, given->gridDimZ},
        .block = {given->blockDimX, given->blockDimY, given->blockDimZ},
        .shared = given->sharedMemBytes,
        .arguments = given->kernelParams,
        .extra = given->extra,
    };
    hipFunction_t function;
    TRY(driver_error(prepare_launch(&function, &launch, room)));
    *node = (hipKernelNodeParams){launch.block, launch.extra,     function,
                                  launch.grid,  launch.arguments, (unsigned)launch.shared};
    return CUDA_SUCCESS;
}

CUresult cuGraphAddKernelNode_v2(CUgraphNode *made, CUgraph graph, const CUgraphNode *after,
                                 size_t count, const CUDA_KERNEL_NODE_PARAMS *given) {
    hipKernelNodeParams node;
    LAUNCH_ROOM(room);
    TRY(to_hip_node(&node, &room, given));
    return driver_error(hipGraphAddKernelNode(made, graph, after, count, &node));
}

CUresult cuGraphKernelNodeSetParams_v2(CUgraphNode changed, const CUDA_KERNEL_NODE_PARAMS *given) {
    hipKernelNodeParams node;
    LAUNCH_ROOM(room);
    TRY(to_hip_node(&node, &room, given));
    return driver_error(hipGraphKernelNodeSetParams(changed, &node));
}

CUresult cuGraphExecKernelNodeSetParams_v2(CUgraphExec executable, CUgraphNode changed,
                                           const CUDA_KERNEL_NODE_PARAMS *given) {
    hipKernelNodeParams node;
    LAUNCH_ROOM(room);
    TRY(to_hip_node(&node, &room, given));
    return driver_error(hipGraphExecKernelNodeSetParams(executable, changed, &node));
}

CUresult cuGraphKernelNodeGetParams_v2(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *out) {
    hipKernelNodeParams found;
    if (!out) return CUDA_ERROR_INVALID_VALUE;
    TRY(CALL_HIP(started, hipGraphKernelNodeGetParams(node, &found)));
    out->func = kernel_with_function(found.func);
    if (!out->func) return ptxc_unsupported("describing a kernel node that hipBLAS made");
    out->gridDimX = found.gridDim.x, out->gridDimY = found.gridDim.y;
    out->gridDimZ = found.gridDim.z, out->blockDimX = found.blockDim.x;
    out->blockDimY = found.blockDim.y, out->blockDimZ = found.blockDim.z;
    out->sharedMemBytes = shared_size_of(&found, out->func);
    out->kernelParams = found.kernelParams;
    out->extra = found.extra;
    out->kern = NULL;
    out->ctx = current;
    return CUDA_SUCCESS;
}

/* The structure's first version ends before `kern`. */
typedef CUDA_KERNEL_NODE_PARAMS_v1 Shorter;

static const CUDA_KERNEL_NODE_PARAMS *lengthen(CUDA_KERNEL_NODE_PARAMS *room,
                                               const Shorter *given) {
    return given ? memcpy(room, given, sizeof *given) : NULL;
}
#define LENGTHENED(given) lengthen(&(CUDA_KERNEL_NODE_PARAMS){0}, given)

CUresult cuGraphAddKernelNode(CUgraphNode *made, CUgraph graph, const CUgraphNode *after,
                              size_t count, const Shorter *given) {
    return cuGraphAddKernelNode_v2(made, graph, after, count, LENGTHENED(given));
}

CUresult cuGraphKernelNodeSetParams(CUgraphNode changed, const Shorter *given) {
    return cuGraphKernelNodeSetParams_v2(changed, LENGTHENED(given));
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode changed,
                                        const Shorter *given) {
    return cuGraphExecKernelNodeSetParams_v2(executable, changed, LENGTHENED(given));
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, Shorter *out) {
    CUDA_KERNEL_NODE_PARAMS found;
    TRY(cuGraphKernelNodeGetParams_v2(node, out ? &found : NULL));
    memcpy(out, &found, sizeof *out);
    return CUDA_SUCCESS;
}

/* HIP finds a node's device from its addresses, so the two calls below need no context. */
CUresult cuGraphAddMemsetNode(CUgraphNode *made, CUgraph graph, const CUgraphNode *after,
                              size_t count, const CUDA_MEMSET_NODE_PARAMS *fill,
                              CUcontext context) {
    (void)context;
    if (!fill) return CUDA_ERROR_INVALID_VALUE;
    hipMemsetParams converted = {fill->dst,   fill->elementSize, fill->height,
                                 fill->pitch, fill->value,       fill->width};
    return CALL_HIP(started, hipGraphAddMemsetNode(made, graph, after, count, &converted));
}

CUresult cuGraphAddMemcpyNode(CUgraphNode *made, CUgraph graph, const CUgraphNode *after,
                              size_t count, const CUDA_MEMCPY3D *copy, CUcontext context) {
    (void)context;
    struct end to, from;
    if (!copy) return CUDA_ERROR_INVALID_VALUE;
    TRY(find_ends(&to, &from, copy));
    size_t row = copy->WidthInBytes, slice = row * copy->Height;
    if ((copy->Height > 1 && (to.row_pitch != row || from.row_pitch != row)) ||
        (copy->Depth > 1 && (to.slice_pitch != slice || from.slice_pitch != slice)))
        return ptxc_unsupported("adding a node that copies rows with gaps (capturing one works)");
    return CALL_HIP(started, hipGraphAddMemcpyNode1D(made, graph, after, count, to.at, from.at,
                                                     slice * copy->Depth, hipMemcpyDefault));
}

CUresult cuGraphAddDependencies_v2(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                   const CUgraphEdgeData *edges, size_t count) {
    if (edges) return ptxc_unsupported("data on a graph's edges");
    return cuGraphAddDependencies(graph, from, to, count);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph, uint64_t flags) {
    TRY(in_context());
    if (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH)
        return ptxc_unsupported("a graph that kernels launch");
    /* HIP takes one flag at a time, and priorities are only hints. */
    flags &= ~(uint64_t)CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY;
    if (flags & ~(uint64_t)CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH)
        return CUDA_ERROR_INVALID_VALUE;
    return driver_error(hipGraphInstantiateWithFlags(executable, graph, flags));
}

CUresult cuGraphInstantiate_v2(CUgraphExec *executable, CUgraph graph, CUgraphNode *culprit,
                               char *log, size_t log_size) {
    if (culprit) *culprit = NULL;
    if (log && log_size) *log = '\0';
    return cuGraphInstantiateWithFlags(executable, graph, 0);
}

CUresult cuGraphInstantiateWithParams(CUgraphExec *executable, CUgraph graph,
                                      CUDA_GRAPH_INSTANTIATE_PARAMS *how) {
    const uint64_t upload = CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD;
    if (!how) return CUDA_ERROR_INVALID_VALUE;
    how->hErrNode_out = NULL;
    how->result_out = CUDA_GRAPH_INSTANTIATE_ERROR;
    TRY(cuGraphInstantiateWithFlags(executable, graph, how->flags & ~upload));
    if (how->flags & upload) TRY(cuGraphUpload(*executable, how->hUploadStream));
    how->result_out = CUDA_GRAPH_INSTANTIATE_SUCCESS;
    return CUDA_SUCCESS;
}

CUresult cuGraphExecUpdate(CUgraphExec executable, CUgraph graph, CUgraphNode *culprit,
                           int *outcome) {
    return CALL_HIP(started, hipGraphExecUpdate(executable, graph, culprit, outcome));
}

CUresult cuGraphExecUpdate_v2(CUgraphExec executable, CUgraph graph,
                              CUgraphExecUpdateResultInfo *info) {
    if (!info) return CUDA_ERROR_INVALID_VALUE;
    *info = (CUgraphExecUpdateResultInfo){0};
    return cuGraphExecUpdate(executable, graph, &info->errorNode, &info->result);
}
