/* The calls for one type of node, each of which is a case of the call for any. */
#include "driver/graph.h"

/* These structures are the starts of those in a CUgraphNodeParams. */
static CUgraphNodeParams *widen(CUgraphNodeParams *room, int type, const void *given, size_t size,
                                CUcontext context) {
    if (!given) return NULL;
    memset(room, 0, sizeof *room);
    room->type = type;
    bool copies = type == CU_GRAPH_NODE_TYPE_MEMCPY;
    memcpy(copies ? (void *)&room->memcpy.copyParams : room->asBytes, given, size);
    if (copies) room->memcpy.copyCtx = context;
    if (type == CU_GRAPH_NODE_TYPE_MEMSET) room->memset.ctx = context;
    return room;
}

static CUresult narrow(void *out, size_t size, CUgraphNode node, int type) {
    CUgraphNodeParams is;
    GIVEN(node && out && type_of(node) == type);
    TRY(cuGraphNodeGetParams(node, &is));
    memcpy(out, type == CU_GRAPH_NODE_TYPE_MEMCPY ? (void *)&is.memcpy.copyParams : is.asBytes,
           size);
    return CUDA_SUCCESS;
}

#define PLACED CUgraphNode *made, CUgraph graph, const CUgraphNode *after, size_t count
#define WIDE(type, given, context) \
    widen(&(CUgraphNodeParams){0}, type, given, sizeof *(given), context)
#define ADDED(wide) cuGraphAddNode_v3(made, graph, after, NULL, count, wide)

#define GET(name, type, Type) \
    CUresult name(CUgraphNode node, Type *out) { return narrow(out, sizeof *out, node, type); }

/* `wide` makes a CUgraphNodeParams of the call's last parameters, which follow it. */
#define ADD(name, wide, ...) \
    CUresult name(PLACED, __VA_ARGS__) { return ADDED(wide); }
#define SET(name, wide, ...) \
    CUresult name(CUgraphNode node, __VA_ARGS__) { return cuGraphNodeSetParams_v2(node, wide); }
#define UPDATE(name, wide, ...)                                            \
    CUresult name(CUgraphExec executable, CUgraphNode node, __VA_ARGS__) { \
        return cuGraphExecNodeSetParams(executable, node, wide);           \
    }

#define WITH_STRUCTURE(Kind, revision, type, Type)                                          \
    ADD(cuGraphAdd##Kind##Node##revision, WIDE(type, given, NULL), const Type *given)       \
    GET(cuGraph##Kind##NodeGetParams##revision, type, Type)                                 \
    SET(cuGraph##Kind##NodeSetParams##revision, WIDE(type, given, NULL), const Type *given) \
    UPDATE(cuGraphExec##Kind##NodeSetParams##revision, WIDE(type, given, NULL), const Type *given)
WITH_STRUCTURE(Kernel, , CU_GRAPH_NODE_TYPE_KERNEL, CUDA_KERNEL_NODE_PARAMS_v1)
WITH_STRUCTURE(Kernel, _v2, CU_GRAPH_NODE_TYPE_KERNEL, CUDA_KERNEL_NODE_PARAMS)
WITH_STRUCTURE(Host, , CU_GRAPH_NODE_TYPE_HOST, CUDA_HOST_NODE_PARAMS)
WITH_STRUCTURE(BatchMemOp, , CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, CUDA_BATCH_MEM_OP_NODE_PARAMS)

#define WITH_CONTEXT(Kind, type, Type)                                                            \
    ADD(cuGraphAdd##Kind##Node, WIDE(type, given, context), const Type *given, CUcontext context) \
    GET(cuGraph##Kind##NodeGetParams, type, Type)                                                 \
    SET(cuGraph##Kind##NodeSetParams, WIDE(type, given, NULL), const Type *given)                 \
    UPDATE(cuGraphExec##Kind##NodeSetParams, WIDE(type, given, context), const Type *given,       \
           CUcontext context)
WITH_CONTEXT(Memcpy, CU_GRAPH_NODE_TYPE_MEMCPY, CUDA_MEMCPY3D)
WITH_CONTEXT(Memset, CU_GRAPH_NODE_TYPE_MEMSET, CUDA_MEMSET_NODE_PARAMS)

#define WITH_EVENT(Kind, type)                                                \
    ADD(cuGraphAdd##Kind##Node, WIDE(type, &event, NULL), CUevent event)      \
    GET(cuGraph##Kind##NodeGetEvent, type, CUevent)                           \
    SET(cuGraph##Kind##NodeSetEvent, WIDE(type, &event, NULL), CUevent event) \
    UPDATE(cuGraphExec##Kind##NodeSetEvent, WIDE(type, &event, NULL), CUevent event)
WITH_EVENT(EventRecord, CU_GRAPH_NODE_TYPE_EVENT_RECORD)
WITH_EVENT(EventWait, CU_GRAPH_NODE_TYPE_WAIT_EVENT)

ADD(cuGraphAddChildGraphNode, WIDE(CU_GRAPH_NODE_TYPE_GRAPH, &child, NULL), CUgraph child)
GET(cuGraphChildGraphNodeGetGraph, CU_GRAPH_NODE_TYPE_GRAPH, CUgraph)
UPDATE(cuGraphExecChildGraphNodeSetParams, WIDE(CU_GRAPH_NODE_TYPE_GRAPH, &child, NULL),
       CUgraph child)

ADD(cuGraphAddMemFreeNode, WIDE(CU_GRAPH_NODE_TYPE_MEM_FREE, &address, NULL), CUdeviceptr address)
GET(cuGraphMemFreeNodeGetParams, CU_GRAPH_NODE_TYPE_MEM_FREE, CUdeviceptr)
GET(cuGraphMemAllocNodeGetParams, CU_GRAPH_NODE_TYPE_MEM_ALLOC, CUDA_MEM_ALLOC_NODE_PARAMS)

CUresult cuGraphAddMemAllocNode(PLACED, CUDA_MEM_ALLOC_NODE_PARAMS *wanted) {
    CUgraphNodeParams *wide = WIDE(CU_GRAPH_NODE_TYPE_MEM_ALLOC, wanted, NULL);
    TRY(ADDED(wide));
    wanted->dptr = wide->alloc.dptr;
    return CUDA_SUCCESS;
}

CUresult cuGraphAddEmptyNode(PLACED) {
    return ADDED(&(CUgraphNodeParams){.type = CU_GRAPH_NODE_TYPE_EMPTY});
}
