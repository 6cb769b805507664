/* Graphs are the stub's own, since HIP's differ from CUDA's in most details and lack several kinds
 * of node. An executable graph is a copy, whose nodes are put in the stream one after another. */
#pragma once
#include <string.h>

#include "common/list.h"
#include "driver/attributes.h"

/* A graph of HIP's, kept for the arguments of kernels whose parameters only HIP knows. */
struct holder {
    _Atomic int users;
    hipGraph_t graph; /* NULL until its capture has ended */
    bool is_lost;     /* with a capture that failed */
};

/* Memory of allocation nodes, or the word of a condition. */
struct block {
    struct block *next;
    CUdeviceptr address;
    size_t size;
    struct device *device; /* NULL for the host's */
    _Atomic int users;
    /* Of the last allocation node that has it: its graph, and where it is freed. */
    unsigned graph;
    CUgraphNode freed_by;
    bool is_freed_elsewhere;
    bool is_allocated, will_be; /* by the launches so far, and by the one that is being checked */
};

/* What a node does. It never changes, so copies of a node share it. */
struct work {
    _Atomic int users;
    CUgraphNodeParams is;
    CUcontext context;     /* NULL where any device will do */
    hipFunction_t foreign; /* a kernel of ROCm's libraries, in place of `is.kernel.func` */
    struct holder *holder;
    struct block *block;
    size_t size; /* of the data, which are the arrays that `is` points to */
    _Alignas(16) char data[];
};

struct edge {
    CUgraphNode node;
    CUgraphEdgeData data;
};
typedef LIST(struct edge) Edges;
typedef LIST(CUgraphNode) Nodes;
typedef LIST(CUuserObject) Objects;

struct graph_node {
    CUgraph graph;
    unsigned id; /* within the graph; its copies have the same */
    struct work *work;
    Edges before, after;
    LIST(CUgraph) bodies; /* a child graph, or a conditional node's */
    Attributes attributes;
    size_t mark; /* for any one walk over the graph */
    /* In a capture: the node that stands for it in HIP's graph, and the next edge from it. */
    hipGraphNode_t twin;
    CUgraphEdgeData next_edge;
    /* In an executable graph. A restless node has been changed lately. */
    bool is_disabled, is_restless;
    hipGraphExec_t batch; /* does the work of `batch_length` nodes from this one on */
    size_t batch_length;
};

struct condition {
    struct block *word; /* its address is the handle */
    unsigned initial, flags;
    bool is_used;
};

struct recapture {
    CUgraphRecaptureCallback callback;
    void *data;
    size_t next;
    bool has_failed;
};

struct graph {
    unsigned id, original, next_id;
    CUgraphNode parent;
    Nodes nodes;     /* as they were added, and so by their ids */
    Objects objects; /* one entry for each reference */
    LIST(struct condition) conditions;
    bool is_capturing;
    struct recapture *recapture;
    /* Whether it has allocation, free or conditional nodes, or a graph that was moved into it. Such
     * a graph cannot be copied, and has one executable at a time. */
    bool is_unique, has_memory;
    struct executable *instance;
    /* In an executable graph. The counts are of launches. */
    Nodes order;
    uint64_t since_unbatched, since_changed;
};

struct executable {
    pthread_mutex_t lock;
    CUgraph graph, source; /* the second only while a unique one lives */
    uint64_t flags;
    CUstream last; /* the last launch's stream, and the event after it */
    CUevent ended;
    struct lane {
        CUstream stream; /* for nodes that are launched in another card's */
        CUevent event;
    } lanes[]; /* for each card */
};

/* graph_memory.c */
CUresult new_block(struct block **made, size_t size, struct device *device);
/* Gives the work of a new allocation or free node its block. */
CUresult place_allocation(CUgraphNode node);
CUresult place_free(CUgraphNode node);
/* Accounts for a launch's allocations and frees, if they are all allowed. */
CUresult launch_memory(CUgraph graph, bool frees_first);

/* graph_objects.c. The first adds a reference to each object in `from`. */
CUresult share_objects(Objects *to, Objects from);
void release_objects(Objects *objects);

/* graph_work.c. Work that is made has one user. */
CUresult make_work(struct work **made, const CUgraphNodeParams *given);
CUresult make_foreign_work(struct work **made, const hipKernelNodeParams *kernel,
                           struct holder *holder);
bool is_same_work(const struct work *a, const struct work *b);
void drop_work(struct work *work);
void drop_holder(struct holder *holder);
struct launch launch_of(const CUDA_KERNEL_NODE_PARAMS_v3 *kernel);

/* graph.c. `new_node` takes the work over, even if it fails. */
CUresult new_node(CUgraphNode *made, CUgraph graph, struct work *work);
CUresult add_edge(CUgraphNode from, CUgraphNode to, const CUgraphEdgeData *data);
void delete_node(CUgraphNode node);
void delete_graph(CUgraph graph);
CUresult copy_graph(CUgraph *made, CUgraph graph);
/* The node's copy, in this copy of its graph or in one that lies within it. */
CUgraphNode find_copy(CUgraph copy, CUgraphNode node);
void unbatch(CUgraph graph);

/* graph_node.c. It takes the work over, even if it fails. */
CUresult add_work(CUgraphNode *made, CUgraph graph, const CUgraphNode *after,
                  const CUgraphEdgeData *edges, size_t count, struct work *work);
/* Gives the results of adding a node: an allocation's address, or the bodies. */
void report_node(CUgraphNodeParams *out, CUgraphNode node);

/* graph_run.c: notes that a node of an executable graph is to do something else. */
void disturb(CUgraphNode node);

static inline int type_of(CUgraphNode node) { return node->work->is.type; }

/* The start of a call that takes these arguments to be there. */
#define GIVEN(condition) TRY(started() ?: (condition) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE)
