/* A graph in Graphviz's language. */
#include <inttypes.h>

#include "driver/graph.h"
#include "driver/module.h"

static const struct {
    const char *name;
    unsigned flag; /* that asks for its parameters */
} node_types[] = {
    [CU_GRAPH_NODE_TYPE_KERNEL] = {"KERNEL", CU_GRAPH_DEBUG_DOT_FLAGS_KERNEL_NODE_PARAMS},
    [CU_GRAPH_NODE_TYPE_MEMCPY] = {"MEMCPY", CU_GRAPH_DEBUG_DOT_FLAGS_MEMCPY_NODE_PARAMS},
    [CU_GRAPH_NODE_TYPE_MEMSET] = {"MEMSET", CU_GRAPH_DEBUG_DOT_FLAGS_MEMSET_NODE_PARAMS},
    [CU_GRAPH_NODE_TYPE_HOST] = {"HOST", CU_GRAPH_DEBUG_DOT_FLAGS_HOST_NODE_PARAMS},
    [CU_GRAPH_NODE_TYPE_GRAPH] = {"GRAPH", 0},
    [CU_GRAPH_NODE_TYPE_EMPTY] = {"EMPTY", 0},
    [CU_GRAPH_NODE_TYPE_WAIT_EVENT] = {"EVENT_WAIT", CU_GRAPH_DEBUG_DOT_FLAGS_EVENT_NODE_PARAMS},
    [CU_GRAPH_NODE_TYPE_EVENT_RECORD] = {"EVENT_RECORD",
                                         CU_GRAPH_DEBUG_DOT_FLAGS_EVENT_NODE_PARAMS},
    [CU_GRAPH_NODE_TYPE_MEM_ALLOC] = {"MEM_ALLOC", CU_GRAPH_DEBUG_DOT_FLAGS_MEM_ALLOC_NODE_PARAMS},
    [CU_GRAPH_NODE_TYPE_MEM_FREE] = {"MEM_FREE", CU_GRAPH_DEBUG_DOT_FLAGS_MEM_FREE_NODE_PARAMS},
    [CU_GRAPH_NODE_TYPE_BATCH_MEM_OP] = {"BATCH_MEM_OP", 0},
    [CU_GRAPH_NODE_TYPE_CONDITIONAL] = {"CONDITIONAL",
                                        CU_GRAPH_DEBUG_DOT_FLAGS_CONDITIONAL_NODE_PARAMS},
    [CU_GRAPH_NODE_TYPE_MEMCPY_BATCH] = {"MEMCPY_BATCH", 0},
};

static void draw_parameters(FILE *to, const CUgraphNodeParams *is) {
    const CUDA_KERNEL_NODE_PARAMS_v3 *k = &is->kernel;
    const CUDA_MEMCPY3D *copy = &is->memcpy.copyParams;
    const CUDA_MEMSET_NODE_PARAMS_v2 *fill = &is->memset;
    switch (is->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        fprintf(to, "<<<(%u,%u,%u),(%u,%u,%u),%u>>>", k->gridDimX, k->gridDimY, k->gridDimZ,
                k->blockDimX, k->blockDimY, k->blockDimZ, k->sharedMemBytes);
        break;
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        fprintf(to, "%zu x %zu x %zu bytes", copy->WidthInBytes, copy->Height, copy->Depth);
        break;
    case CU_GRAPH_NODE_TYPE_MEMSET:
        fprintf(to, "%zu x %zu of %u bytes at %p to %u", fill->width, fill->height,
                fill->elementSize, fill->dst, fill->value);
        break;
    case CU_GRAPH_NODE_TYPE_HOST:
        fprintf(to, "%p(%p)", (void *)is->host.fn, is->host.userData);
        break;
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT: fprintf(to, "%p", (void *)is->eventWait.event); break;
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD: fprintf(to, "%p", (void *)is->eventRecord.event); break;
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
        fprintf(to, "%zu bytes at %p", is->alloc.bytesize, is->alloc.dptr);
        break;
    case CU_GRAPH_NODE_TYPE_MEM_FREE: fprintf(to, "%p", is->free.dptr); break;
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
        fprintf(to, "%s %#" PRIx64, (const char *[]){"IF", "WHILE", "SWITCH"}[is->conditional.type],
                is->conditional.handle);
    }
}

static void draw_node(FILE *to, CUgraphNode node, unsigned flags) {
    const CUgraphNodeParams *is = &node->work->is;
    fprintf(to, "\"graph_%u_node_%u\"[shape=\"box\" label=\"%u\\n%s\\n", node->graph->id, node->id,
            node->id, node_types[is->type].name);
    if (is->type == CU_GRAPH_NODE_TYPE_KERNEL && is->kernel.func)
        for (const char *c = is->kernel.func->name; *c; c++)
            fprintf(to, "%s%c", *c == '"' || *c == '\\' ? "\\" : "", *c);
    EACH (body, node->bodies) fprintf(to, "graph_%u\\n", (*body)->id);
    if (flags & node_types[is->type].flag) draw_parameters(to, is);
    if (flags & CU_GRAPH_DEBUG_DOT_FLAGS_HANDLES) fprintf(to, "\\nnode handle %p", (void *)node);
    fputs("\"];\n", to);
}

static void draw_graph(FILE *to, CUgraph graph, unsigned flags) {
    unsigned id = graph->id;
    fprintf(to, "subgraph cluster_%u {\nlabel=\"graph_%u\" graph[style=\"dashed\"];\n", id, id);
    EACH (each, graph->nodes) draw_node(to, *each, flags);
    EACH (each, graph->nodes)
        EACH (edge, (*each)->after) {
            fprintf(to, "\"graph_%u_node_%u\" -> \"graph_%u_node_%u\";\n", id, (*each)->id, id,
                    edge->node->id);
        }
    fputs("}\n", to);
    EACH (each, graph->nodes)
        EACH (body, (*each)->bodies) draw_graph(to, *body, flags);
}

CUresult cuGraphDebugDotPrint(CUgraph graph, const char *path, unsigned flags) {
    GIVEN(graph && path);
    FILE *to = fopen(path, "we");
    if (!to) return CUDA_ERROR_OPERATING_SYSTEM;
    fputs("digraph dot {\n", to);
    draw_graph(to, graph, flags & CU_GRAPH_DEBUG_DOT_FLAGS_VERBOSE ? ~0u : flags);
    fputs("}\n", to);
    return ferror(to) | fclose(to) ? CUDA_ERROR_OPERATING_SYSTEM : CUDA_SUCCESS;
}
