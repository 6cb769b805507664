/* Making an executable graph, and changing what its nodes do. */
#include "driver/graph.h"

/* Puts the nodes in an order that runs each after those that it depends on. */
static int arrange(CUgraph graph) {
    EACH (each, graph->nodes) {
        EACH (body, (*each)->bodies) TRY(arrange(*body));
        (*each)->mark = (*each)->before.count;
        if (!(*each)->mark && !APPEND(graph->order, *each)) return CUDA_GRAPH_INSTANTIATE_ERROR;
    }
    for (size_t i = 0; i < graph->order.count; i++) {
        CUgraphNode node = graph->order.at[i];
        EACH (edge, node->after) {
            if (!--edge->node->mark && !APPEND(graph->order, edge->node))
                return CUDA_GRAPH_INSTANTIATE_ERROR;
        }
    }
    if (graph->order.count < graph->nodes.count) return CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE;
    EACH (condition, graph->conditions) {
        if (!condition->is_used) return CUDA_GRAPH_INSTANTIATE_CONDITIONAL_HANDLE_UNUSED;
    }
    return CUDA_GRAPH_INSTANTIATE_SUCCESS;
}

/* A unique graph is tied to its executable, until either is destroyed. */
static bool tie(CUgraphExec executable, CUgraph graph) {
    pthread_mutex_lock(&registry_lock);
    bool is_free = !graph || !graph->instance || graph->instance == executable;
    if (is_free) {
        if (executable->source) executable->source->instance = NULL;
        executable->source = graph && graph->is_unique ? graph : NULL;
        if (executable->source) graph->instance = executable;
    }
    pthread_mutex_unlock(&registry_lock);
    return is_free;
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
    GIVEN(executable);
    tie(executable, NULL);
    if (executable->graph) delete_graph(executable->graph);
    for (struct lane *lane = executable->lanes; lane < executable->lanes + card_count; lane++) {
        if (lane->stream) hipStreamDestroy(lane->stream);
        if (lane->event) hipEventDestroy(lane->event);
    }
    free(executable);
    return CUDA_SUCCESS;
}

static CUresult instantiate(CUgraphExec *made, CUgraph graph, uint64_t flags, int *outcome) {
    const uint64_t known = CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH |
                           CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY;
    *outcome = CUDA_GRAPH_INSTANTIATE_ERROR;
    TRY(in_context());
    if (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH)
        return ptxc_unsupported("a graph that kernels launch");
    GIVEN(made && graph && !(flags & ~known));
    CUgraphExec executable = calloc(1, sizeof *executable + card_count * sizeof(struct lane));
    if (!executable) return CUDA_ERROR_OUT_OF_MEMORY;
    pthread_mutex_init(&executable->lock, NULL);
    executable->flags = flags & ~(uint64_t)CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY;
    CUresult error =
        tie(executable, graph) ? copy_graph(&executable->graph, graph) : CUDA_ERROR_NOT_SUPPORTED;
    if (!error && (*outcome = arrange(executable->graph))) error = CUDA_ERROR_INVALID_VALUE;
    if (error) cuGraphExecDestroy(executable);
    else *made = executable;
    return error;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *made, CUgraph graph, uint64_t flags) {
    return instantiate(made, graph, flags, &(int){0});
}

CUresult cuGraphInstantiate_v2(CUgraphExec *made, CUgraph graph, CUgraphNode *culprit, char *log,
                               size_t log_size) {
    if (culprit) *culprit = NULL;
    if (log && log_size) *log = '\0';
    return cuGraphInstantiateWithFlags(made, graph, 0);
}

CUresult cuGraphInstantiateWithParams(CUgraphExec *made, CUgraph graph,
                                      CUDA_GRAPH_INSTANTIATE_PARAMS *how) {
    const uint64_t upload = CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD;
    GIVEN(how);
    how->hErrNode_out = NULL;
    TRY(instantiate(made, graph, how->flags & ~upload, &how->result_out));
    return how->flags & upload ? cuGraphUpload(*made, how->hUploadStream) : CUDA_SUCCESS;
}

static void give_work(CUgraphNode node, struct work *work) {
    if (is_same_work(node->work, work)) return;
    disturb(node);
    work->users++;
    drop_work(node->work);
    node->work = work;
}

static CUresult mismatch(CUgraphExecUpdateResultInfo *info, int result, CUgraphNode node,
                         CUgraphNode from) {
    *info = (CUgraphExecUpdateResultInfo){result, node, from};
    return CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
}

/* In both graphs, a node's mark is its partner in the other. */

static bool pair(CUgraphNode old, CUgraphNode new) {
    if (!old->mark && !new->mark) old->mark = (uintptr_t)new, new->mark = (uintptr_t)old;
    return old->mark == (uintptr_t)new;
}

/* As in CUDA, the last nodes are paired in the order of their making, and the rest by the order of
 * the dependencies that lead back from them. */
static CUresult pair_nodes(CUgraph old, CUgraph new, CUgraphExecUpdateResultInfo *info) {
    const int changed = CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
    size_t count = old->nodes.count, next = 0;
    if (count != new->nodes.count || old->conditions.count != new->conditions.count)
        return mismatch(info, changed, NULL, NULL);
    for (size_t i = 0; i < count; i++) old->nodes.at[i]->mark = new->nodes.at[i]->mark = 0;
    CUgraphNode first = NULL;
    EACH (last, new->nodes) {
        if ((*last)->after.count) continue;
        first = first ?: *last;
        while (next < count && old->nodes.at[next]->after.count) next++;
        if (next == count) return mismatch(info, changed, first, NULL);
        pair(old->nodes.at[next++], *last);
    }
    for (size_t i = count; i--;) {
        CUgraphNode node = old->order.at[i], partner = (CUgraphNode)node->mark;
        if (!partner || node->before.count != partner->before.count)
            return mismatch(info, changed, partner, NULL);
        if (type_of(node) != type_of(partner))
            return mismatch(info, CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED, partner, NULL);
        for (size_t k = 0; k < node->before.count; k++)
            if (!pair(node->before.at[k].node, partner->before.at[k].node))
                return mismatch(info, changed, partner, partner->before.at[k].node);
        if (node->bodies.count != partner->bodies.count)
            return mismatch(info, changed, partner, NULL);
        for (size_t k = 0; k < node->bodies.count; k++)
            TRY(pair_nodes(node->bodies.at[k], partner->bodies.at[k], info));
    }
    return CUDA_SUCCESS;
}

static bool are_same_attributes(Attributes a, Attributes b) {
    return a.count == b.count && (!a.count || !memcmp(a.at, b.at, a.count * sizeof *a.at));
}

static CUresult take_from_partners(CUgraph old, CUgraph new) {
    Objects objects = old->objects;
    old->objects = (Objects){0};
    CUresult error = share_objects(&old->objects, new->objects);
    release_objects(&objects);
    TRY(error);
    for (size_t i = 0; i < old->conditions.count; i++) {
        new->conditions.at[i].word->users++;
        old->conditions.at[i].word->users--;
        old->conditions.at[i] = new->conditions.at[i];
    }
    EACH (each, old->nodes) {
        CUgraphNode node = *each, partner = (CUgraphNode)node->mark;
        give_work(node, partner->work);
        if (!are_same_attributes(node->attributes, partner->attributes)) disturb(node);
        TRY(copy_attributes(&node->attributes, partner->attributes));
        for (size_t k = 0; k < node->bodies.count; k++)
            TRY(take_from_partners(node->bodies.at[k], partner->bodies.at[k]));
    }
    return CUDA_SUCCESS;
}

CUresult cuGraphExecUpdate_v2(CUgraphExec executable, CUgraph graph,
                              CUgraphExecUpdateResultInfo *info) {
    GIVEN(executable && graph && info);
    *info = (CUgraphExecUpdateResultInfo){0};
    pthread_mutex_lock(&executable->lock);
    CUresult error = pair_nodes(executable->graph, graph, info);
    if (!error && !tie(executable, graph))
        error = mismatch(info, CU_GRAPH_EXEC_UPDATE_ERROR_NOT_SUPPORTED, NULL, NULL);
    if (!error) error = take_from_partners(executable->graph, graph);
    pthread_mutex_unlock(&executable->lock);
    return error;
}

CUresult cuGraphExecUpdate(CUgraphExec executable, CUgraph graph, CUgraphNode *culprit,
                           int *outcome) {
    CUgraphExecUpdateResultInfo info = {.result = CU_GRAPH_EXEC_UPDATE_ERROR};
    CUresult error = cuGraphExecUpdate_v2(executable, graph, &info);
    if (culprit) *culprit = info.errorNode;
    if (outcome) *outcome = info.result;
    return error;
}

static bool is_line(const CUDA_MEMCPY3D *copy) { return copy->Height == 1 && copy->Depth == 1; }

static CUresult change_node(CUgraphNode node, struct work *work) {
    CUgraphExecUpdateResultInfo info;
    if (work->is.type == CU_GRAPH_NODE_TYPE_MEMCPY)
        GIVEN(is_line(&work->is.memcpy.copyParams) && is_line(&node->work->is.memcpy.copyParams));
    if (work->is.type != CU_GRAPH_NODE_TYPE_GRAPH) return give_work(node, work), CUDA_SUCCESS;
    if (work->is.graph.graph->is_unique) return CUDA_ERROR_NOT_SUPPORTED;
    TRY(pair_nodes(*node->bodies.at, work->is.graph.graph, &info));
    return take_from_partners(*node->bodies.at, work->is.graph.graph);
}

CUresult cuGraphExecNodeSetParams(CUgraphExec executable, CUgraphNode original,
                                  CUgraphNodeParams *given) {
    struct work *work;
    GIVEN(executable && original && given);
    CUgraphNode node = find_copy(executable->graph, original);
    GIVEN(node && given->type == type_of(node));
    if (node->work->block || given->type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
        return CUDA_ERROR_NOT_SUPPORTED;
    TRY(make_work(&work, given));
    pthread_mutex_lock(&executable->lock);
    CUresult error = change_node(node, work);
    pthread_mutex_unlock(&executable->lock);
    drop_work(work);
    return error;
}

static CUresult find_switch(CUgraphNode *node, CUgraphExec executable, CUgraphNode original) {
    GIVEN(executable && original && type_of(original) <= CU_GRAPH_NODE_TYPE_MEMSET);
    return (*node = find_copy(executable->graph, original)) ? 0 : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphNodeSetEnabled(CUgraphExec executable, CUgraphNode original, unsigned enabled) {
    CUgraphNode node;
    TRY(find_switch(&node, executable, original));
    pthread_mutex_lock(&executable->lock);
    if (node->is_disabled != !enabled) disturb(node);
    node->is_disabled = !enabled;
    pthread_mutex_unlock(&executable->lock);
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetEnabled(CUgraphExec executable, CUgraphNode original, unsigned *enabled) {
    CUgraphNode node;
    GIVEN(enabled);
    TRY(find_switch(&node, executable, original));
    *enabled = !node->is_disabled;
    return CUDA_SUCCESS;
}
