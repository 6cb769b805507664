/* Adding a node of any type, and reading and changing its parameters. */
#include "driver/graph.h"

/* What holds for a graph holds for those that contain it. */
static void make_unique(CUgraph graph, bool has_memory) {
    for (; graph; graph = graph->parent ? graph->parent->graph : NULL)
        graph->is_unique = true, graph->has_memory |= has_memory;
}

static bool lies_in(CUgraph graph, CUgraph outer) {
    return graph == outer || (graph->parent && lies_in(graph->parent->graph, outer));
}

static bool is_conditional(CUgraph graph) {
    CUgraphNode parent = graph->parent;
    return parent &&
           (type_of(parent) == CU_GRAPH_NODE_TYPE_CONDITIONAL || is_conditional(parent->graph));
}

/* It becomes the node's only body. */
static CUresult adopt_child(CUgraphNode node, CUDA_CHILD_GRAPH_NODE_PARAMS given) {
    CUgraph child = given.graph;
    bool moves = given.ownership == CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE;
    GIVEN(!lies_in(node->graph, child) && !(moves && child->parent));
    if (!node->bodies.count && !grow_list(&node->bodies.at, 0, sizeof child))
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (!moves) TRY(cuGraphClone(&child, child));
    if (node->bodies.count) delete_graph(*node->bodies.at);
    *node->bodies.at = child, node->bodies.count = 1;
    child->parent = node;
    if (child->is_unique) make_unique(node->graph, child->has_memory);
    return CUDA_SUCCESS;
}

CUresult cuGraphConditionalHandleCreate(uint64_t *handle, CUgraph graph, CUcontext context,
                                        unsigned initial, unsigned flags) {
    struct condition made = {.initial = initial, .flags = flags};
    (void)context; /* the word is the host's, which every device reaches */
    GIVEN(handle && graph && flags <= CU_GRAPH_COND_ASSIGN_DEFAULT);
    TRY(new_block(&made.word, sizeof initial, NULL));
    if (!APPEND(graph->conditions, made)) {
        made.word->users--;
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *(unsigned *)made.word->address = initial;
    *handle = (uintptr_t)made.word->address;
    return CUDA_SUCCESS;
}

static struct condition *find_condition(CUgraph graph, uint64_t handle) {
    EACH (each, graph->conditions)
        if ((uintptr_t)each->word->address == handle) return each;
    return graph->parent ? find_condition(graph->parent->graph, handle) : NULL;
}

static CUresult add_bodies(CUgraphNode node, CUDA_CONDITIONAL_NODE_PARAMS given) {
    const unsigned most[] = {[CU_GRAPH_COND_TYPE_IF] = 2,
                             [CU_GRAPH_COND_TYPE_WHILE] = 1,
                             [CU_GRAPH_COND_TYPE_SWITCH] = UINT32_MAX};
    struct condition *condition = find_condition(node->graph, given.handle);
    GIVEN(condition && !condition->is_used && (unsigned)given.type < LENGTH(most) && given.size &&
          given.size <= most[given.type]);
    for (unsigned i = 0; i < given.size; i++) {
        CUgraph body;
        TRY(cuGraphCreate(&body, 0));
        if (!APPEND(node->bodies, body)) return delete_graph(body), CUDA_ERROR_OUT_OF_MEMORY;
        body->parent = node;
    }
    condition->is_used = true;
    make_unique(node->graph, false);
    return CUDA_SUCCESS;
}

static CUresult equip(CUgraphNode node) {
    const CUgraphNodeParams *is = &node->work->is;
    if (is->type == CU_GRAPH_NODE_TYPE_GRAPH) return adopt_child(node, is->graph);
    if (is->type == CU_GRAPH_NODE_TYPE_CONDITIONAL) return add_bodies(node, is->conditional);
    bool allocates = is->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC;
    if (!allocates && is->type != CU_GRAPH_NODE_TYPE_MEM_FREE) return CUDA_SUCCESS;
    if (is_conditional(node->graph)) return CUDA_ERROR_NOT_SUPPORTED;
    TRY(allocates ? place_allocation(node) : place_free(node));
    make_unique(node->graph, true);
    return CUDA_SUCCESS;
}

static bool is_fixed(int type) {
    return type == CU_GRAPH_NODE_TYPE_MEM_ALLOC || type == CU_GRAPH_NODE_TYPE_MEM_FREE ||
           type == CU_GRAPH_NODE_TYPE_CONDITIONAL;
}

/* It takes the work over. */
static CUresult replace_work(CUgraphNode node, struct work *work) {
    CUresult error =
        work->is.type == CU_GRAPH_NODE_TYPE_GRAPH ? adopt_child(node, work->is.graph) : 0;
    drop_work(error ? work : node->work);
    if (!error) node->work = work;
    return error;
}

static bool is_recaptured(CUgraphNode node, const CUgraphNode *after, size_t count,
                          const CUgraphNodeParams *is) {
    const CUgraphNodeParams *was = &node->work->is;
    if (was->type != is->type || node->before.count != count) return false;
    for (size_t i = 0; i < count; i++)
        if (node->before.at[i].node != after[i]) return false;
    if (is->type == CU_GRAPH_NODE_TYPE_MEM_FREE) return was->free.dptr == is->free.dptr;
    return is->type != CU_GRAPH_NODE_TYPE_MEM_ALLOC ||
           (was->alloc.bytesize == is->alloc.bytesize &&
            !memcmp(&was->alloc.poolProps, &is->alloc.poolProps, sizeof is->alloc.poolProps));
}

/* In a recapture, the graph's next node takes the work, if it is that work's like. */
static CUresult recapture_node(CUgraphNode *made, CUgraph graph, const CUgraphNode *after,
                               size_t count, struct work *work) {
    struct recapture *state = graph->recapture;
    CUgraphNode node = state->next < graph->nodes.count ? graph->nodes.at[state->next++] : NULL;
    if (work->is.type == CU_GRAPH_NODE_TYPE_CONDITIONAL) {
        state->has_failed = true;
        return drop_work(work), ptxc_unsupported("recapturing a conditional node");
    }
    state->has_failed |= !node || !is_recaptured(node, after, count, &work->is);
    bool changes =
        !state->has_failed && !is_fixed(work->is.type) && !is_same_work(node->work, work);
    if (changes && state->callback)
        state->has_failed = state->callback(state->data, node, &node->work->is, &work->is,
                                            CU_GRAPH_RECAPTURE_ELIGIBLE_FOR_UPDATE);
    if (changes && !state->has_failed) state->has_failed = replace_work(node, work);
    else drop_work(work);
    *made = node;
    return state->has_failed ? CUDA_ERROR_GRAPH_RECAPTURE_FAILURE : CUDA_SUCCESS;
}

CUresult add_work(CUgraphNode *made, CUgraph graph, const CUgraphNode *after,
                  const CUgraphEdgeData *edges, size_t count, struct work *work) {
    CUgraphNode node;
    CUresult error = CUDA_SUCCESS;
    if (graph->recapture) return recapture_node(made, graph, after, count, work);
    TRY(new_node(&node, graph, work));
    for (size_t i = 0; i < count && !error; i++)
        error = add_edge(after[i], node, edges ? &edges[i] : NULL);
    if ((error = error ?: equip(node))) delete_node(node);
    else *made = node;
    return error;
}

void report_node(CUgraphNodeParams *out, CUgraphNode node) {
    if (out->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC) out->alloc.dptr = node->work->is.alloc.dptr;
    if (out->type == CU_GRAPH_NODE_TYPE_CONDITIONAL) out->conditional.phGraph_out = node->bodies.at;
}

CUresult cuGraphAddNode_v3(CUgraphNode *made, CUgraph graph, const CUgraphNode *after,
                           const CUgraphEdgeData *edges, size_t count, CUgraphNodeParams *given) {
    struct work *work;
    GIVEN(made && graph && (after || !count));
    TRY(make_work(&work, given) ?: add_work(made, graph, after, edges, count, work));
    report_node(given, *made);
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetParams(CUgraphNode node, CUgraphNodeParams *out) {
    GIVEN(node && out);
    if (node->work->foreign && !node->work->is.kernel.func)
        return ptxc_unsupported("describing a kernel node that one of ROCm's libraries made");
    *out = node->work->is;
    report_node(out, node);
    if (out->type == CU_GRAPH_NODE_TYPE_GRAPH)
        out->graph = (CUDA_CHILD_GRAPH_NODE_PARAMS){*node->bodies.at,
                                                    CU_GRAPH_CHILD_GRAPH_OWNERSHIP_INVALID};
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeSetParams_v2(CUgraphNode node, CUgraphNodeParams *given) {
    struct work *work;
    GIVEN(node && given && given->type == type_of(node));
    if (is_fixed(given->type)) return CUDA_ERROR_NOT_SUPPORTED;
    return make_work(&work, given) ?: replace_work(node, work);
}

static bool is_kernel(CUgraphNode node) {
    return node && type_of(node) == CU_GRAPH_NODE_TYPE_KERNEL;
}

CUresult cuGraphKernelNodeGetAttribute(CUgraphNode node, int id, CUlaunchAttributeValue *value) {
    GIVEN(is_kernel(node));
    return get_attribute(value, node->attributes, KERNEL_NODE, id);
}

CUresult cuGraphKernelNodeSetAttribute(CUgraphNode node, int id,
                                       const CUlaunchAttributeValue *value) {
    GIVEN(is_kernel(node));
    if (id == CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE)
        return ptxc_unsupported("a graph node that kernels update");
    return set_attribute(&node->attributes, KERNEL_NODE, id, value);
}

CUresult cuGraphKernelNodeCopyAttributes(CUgraphNode to, CUgraphNode from) {
    GIVEN(is_kernel(to) && is_kernel(from));
    return copy_attributes(&to->attributes, from->attributes);
}
