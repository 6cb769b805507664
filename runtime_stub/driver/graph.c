/* A graph's shape: its nodes and edges, and its copies. */
#include "driver/graph.h"

CUresult cuGraphCreate(CUgraph *made, unsigned flags) {
    static _Atomic unsigned last_id;
    GIVEN(made && !flags);
    if (!(*made = calloc(1, sizeof **made))) return CUDA_ERROR_OUT_OF_MEMORY;
    (*made)->id = ++last_id;
    return CUDA_SUCCESS;
}

CUresult new_node(CUgraphNode *made, CUgraph graph, struct work *work) {
    CUgraphNode node = calloc(1, sizeof *node);
    if (!node || !APPEND(graph->nodes, node))
        return free(node), drop_work(work), CUDA_ERROR_OUT_OF_MEMORY;
    node->graph = graph, node->id = graph->next_id++, node->work = work;
    *made = node;
    return CUDA_SUCCESS;
}

static struct edge *edge_to(Edges edges, CUgraphNode node) {
    EACH (edge, edges)
        if (edge->node == node) return edge;
    return NULL;
}

static bool is_plain(const CUgraphEdgeData *data) {
    return !data || !memcmp(data, &(CUgraphEdgeData){0}, sizeof *data);
}

/* The data let a kernel start before the one ahead has ended. Here it never does. */
static bool may_join(CUgraphNode from, CUgraphNode to, const CUgraphEdgeData *data) {
    if (is_plain(data)) return true;
    CUgraphEdgeData rest = *data;
    rest.from_port = rest.type = 0;
    if (!is_plain(&rest) || data->from_port > CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER ||
        data->type > CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC)
        return false;
    return type_of(from) == CU_GRAPH_NODE_TYPE_KERNEL &&
           (!data->type || type_of(to) == CU_GRAPH_NODE_TYPE_KERNEL);
}

static CUresult link_nodes(CUgraphNode from, CUgraphNode to, CUgraphEdgeData data) {
    if (!APPEND(to->before, (struct edge){from, data})) return CUDA_ERROR_OUT_OF_MEMORY;
    if (APPEND(from->after, (struct edge){to, data})) return CUDA_SUCCESS;
    to->before.count--;
    return CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult add_edge(CUgraphNode from, CUgraphNode to, const CUgraphEdgeData *data) {
    if (!from || from == to || from->graph != to->graph || edge_to(to->before, from) ||
        !may_join(from, to, data))
        return CUDA_ERROR_INVALID_VALUE;
    return link_nodes(from, to, data ? *data : (CUgraphEdgeData){0});
}

static void remove_edge(CUgraphNode from, CUgraphNode to) {
    struct edge *out = edge_to(from->after, to), *in = edge_to(to->before, from);
    REMOVE(from->after, out);
    REMOVE(to->before, in);
}

void unbatch(CUgraph graph) {
    EACH (each, graph->order) {
        if ((*each)->batch) hipGraphExecDestroy((*each)->batch);
        (*each)->batch = NULL;
    }
    graph->since_unbatched = 0;
}

static void free_node(CUgraphNode node) {
    EACH (body, node->bodies) delete_graph(*body);
    drop_work(node->work);
    free(node->bodies.at), free(node->attributes.at), free(node->before.at), free(node->after.at);
    free(node);
}

void delete_node(CUgraphNode node) {
    while (node->before.count) remove_edge(node->before.at->node, node);
    while (node->after.count) remove_edge(node, node->after.at->node);
    CUgraphNode *place = node->graph->nodes.at;
    while (*place != node) place++;
    REMOVE(node->graph->nodes, place);
    free_node(node);
}

void delete_graph(CUgraph graph) {
    pthread_mutex_lock(&registry_lock);
    if (graph->instance) graph->instance->source = NULL;
    pthread_mutex_unlock(&registry_lock);
    unbatch(graph);
    EACH (each, graph->nodes) free_node(*each);
    EACH (condition, graph->conditions) condition->word->users--;
    release_objects(&graph->objects);
    free(graph->nodes.at), free(graph->order.at), free(graph->conditions.at), free(graph);
}

CUresult cuGraphDestroy(CUgraph graph) {
    GIVEN(graph && !graph->parent);
    if (graph->is_capturing) return CUDA_ERROR_ILLEGAL_STATE;
    delete_graph(graph);
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroyNode(CUgraphNode node) {
    GIVEN(node);
    if (node->graph->has_memory) return CUDA_ERROR_NOT_SUPPORTED;
    if (node->graph->is_capturing) return CUDA_ERROR_ILLEGAL_STATE;
    delete_node(node);
    return CUDA_SUCCESS;
}

CUresult cuGraphAddDependencies_v2(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                   const CUgraphEdgeData *data, size_t count) {
    GIVEN(graph && (!count || (from && to)));
    for (size_t i = 0; i < count; i++) {
        CUresult error = to[i] && to[i]->graph == graph
                             ? add_edge(from[i], to[i], data ? &data[i] : NULL)
                             : CUDA_ERROR_INVALID_VALUE;
        if (!error) continue;
        while (i--) remove_edge(from[i], to[i]);
        return error;
    }
    return CUDA_SUCCESS;
}

CUresult cuGraphRemoveDependencies_v2(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                      const CUgraphEdgeData *data, size_t count) {
    GIVEN(graph && (!count || (from && to)));
    (void)data; /* CUDA too removes an edge whose data differ */
    if (graph->has_memory) return CUDA_ERROR_NOT_SUPPORTED;
    for (size_t i = 0; i < count; i++) {
        GIVEN(to[i] && to[i]->graph == graph && edge_to(to[i]->before, from[i]));
        remove_edge(from[i], to[i]);
    }
    return CUDA_SUCCESS;
}

/* A query's arrays, which take as many answers as they have room for. */
struct answers {
    CUgraphNode *nodes, *others;
    CUgraphEdgeData *data;
    size_t *room, found;
    bool is_lossy;
};

static void answer(struct answers *to, CUgraphNode node, const struct edge *edge) {
    size_t at = to->found++;
    if (!to->nodes || at >= *to->room) return;
    to->nodes[at] = node;
    if (to->others) to->others[at] = edge->node;
    if (to->data) to->data[at] = edge->data;
    else if (edge && !is_plain(&edge->data)) to->is_lossy = true;
}

static CUresult end_answers(struct answers *to) {
    if (to->nodes ? !*to->room : !!to->data) return CUDA_ERROR_INVALID_VALUE;
    if (to->is_lossy) return CUDA_ERROR_LOSSY_QUERY;
    size_t count = to->found;
    if (to->nodes && count > *to->room) count = *to->room;
    while (to->nodes && to->found < *to->room) answer(to, NULL, &(struct edge){0});
    *to->room = count;
    return CUDA_SUCCESS;
}

static CUresult list_nodes(CUgraph graph, CUgraphNode *nodes, size_t *count, bool only_roots) {
    GIVEN(graph && count);
    struct answers to = {.nodes = nodes, .room = count};
    EACH (each, graph->nodes)
        if (!only_roots || !(*each)->before.count) answer(&to, *each, NULL);
    return end_answers(&to);
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count) {
    return list_nodes(graph, nodes, count, false);
}

CUresult cuGraphGetRootNodes(CUgraph graph, CUgraphNode *nodes, size_t *count) {
    return list_nodes(graph, nodes, count, true);
}

CUresult cuGraphGetEdges_v2(CUgraph graph, CUgraphNode *starts, CUgraphNode *ends,
                            CUgraphEdgeData *data, size_t *count) {
    GIVEN(graph && count && !starts == !ends);
    struct answers to = {.nodes = starts, .others = ends, .data = data, .room = count};
    EACH (each, graph->nodes)
        EACH (edge, (*each)->after) answer(&to, *each, edge);
    return end_answers(&to);
}

static CUresult list_edges(Edges edges, CUgraphNode *nodes, CUgraphEdgeData *data, size_t *count) {
    struct answers to = {.nodes = nodes, .data = data, .room = count};
    EACH (edge, edges) answer(&to, edge->node, edge);
    return end_answers(&to);
}

CUresult cuGraphNodeGetDependencies_v2(CUgraphNode node, CUgraphNode *nodes, CUgraphEdgeData *data,
                                       size_t *count) {
    GIVEN(node && count);
    return list_edges(node->before, nodes, data, count);
}

CUresult cuGraphNodeGetDependentNodes_v2(CUgraphNode node, CUgraphNode *nodes,
                                         CUgraphEdgeData *data, size_t *count) {
    GIVEN(node && count);
    return list_edges(node->after, nodes, data, count);
}

static int by_id(const void *id, const void *item) {
    unsigned wanted = *(const unsigned *)id, found = (*(const CUgraphNode *)item)->id;
    return (wanted > found) - (wanted < found);
}

static CUgraphNode node_with_id(CUgraph graph, unsigned id) {
    Nodes nodes = graph->nodes;
    CUgraphNode *found =
        nodes.count ? bsearch(&id, nodes.at, nodes.count, sizeof *nodes.at, by_id) : NULL;
    return found ? *found : NULL;
}

CUgraphNode find_copy(CUgraph copy, CUgraphNode node) {
    if (copy->original == node->graph->id) return node_with_id(copy, node->id);
    CUgraphNode parent = node->graph->parent ? find_copy(copy, node->graph->parent) : NULL;
    if (parent)
        EACH (body, parent->bodies) {
            if ((*body)->original == node->graph->id) return node_with_id(*body, node->id);
        }
    return NULL;
}

static CUresult copy_node(CUgraph copy, CUgraphNode node) {
    CUgraphNode made;
    node->work->users++;
    TRY(new_node(&made, copy, node->work) ?: copy_attributes(&made->attributes, node->attributes));
    made->id = node->id;
    EACH (body, node->bodies) {
        CUgraph inner;
        TRY(copy_graph(&inner, *body));
        if (!APPEND(made->bodies, inner)) return delete_graph(inner), CUDA_ERROR_OUT_OF_MEMORY;
        inner->parent = made;
    }
    return CUDA_SUCCESS;
}

static CUresult fill_copy(CUgraph copy, CUgraph graph) {
    EACH (each, graph->nodes) TRY(copy_node(copy, *each));
    for (size_t i = 0; i < graph->nodes.count; i++) {
        EACH (edge, graph->nodes.at[i]->before)
            TRY(link_nodes(node_with_id(copy, edge->node->id), copy->nodes.at[i], edge->data));
    }
    EACH (condition, graph->conditions) {
        if (!APPEND(copy->conditions, *condition)) return CUDA_ERROR_OUT_OF_MEMORY;
        condition->word->users++;
    }
    copy->original = graph->id, copy->next_id = graph->next_id;
    copy->is_unique = graph->is_unique, copy->has_memory = graph->has_memory;
    return share_objects(&copy->objects, graph->objects);
}

CUresult copy_graph(CUgraph *made, CUgraph graph) {
    CUgraph copy;
    TRY(cuGraphCreate(&copy, 0));
    CUresult error = fill_copy(copy, graph);
    if (error) delete_graph(copy);
    else *made = copy;
    return error;
}

CUresult cuGraphClone(CUgraph *made, CUgraph graph) {
    GIVEN(made && graph);
    return graph->is_unique ? CUDA_ERROR_NOT_SUPPORTED : copy_graph(made, graph);
}

CUresult cuGraphNodeFindInClone(CUgraphNode *found, CUgraphNode node, CUgraph copy) {
    GIVEN(found && node && copy && find_copy(copy, node));
    *found = find_copy(copy, node);
    return CUDA_SUCCESS;
}

#define QUERY(name, Subject, Answer, value)       \
    CUresult name(Subject subject, Answer *out) { \
        GIVEN(subject &&out);                     \
        *out = value;                             \
        return CUDA_SUCCESS;                      \
    }
QUERY(cuGraphGetId, CUgraph, unsigned, subject->id)
QUERY(cuGraphExecGetId, CUgraphExec, unsigned, subject->graph->id)
QUERY(cuGraphExecGetFlags, CUgraphExec, uint64_t, subject->flags)
QUERY(cuGraphNodeGetType, CUgraphNode, int, type_of(subject))
QUERY(cuGraphNodeGetContainingGraph, CUgraphNode, CUgraph, subject->graph)
QUERY(cuGraphNodeGetLocalId, CUgraphNode, unsigned, subject->id)
QUERY(cuGraphNodeGetToolsId, CUgraphNode, uint64_t,
      (uint64_t)subject->graph->id << 32 | subject->id)
