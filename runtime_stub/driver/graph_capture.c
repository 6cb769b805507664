/* Capturing streams into a graph. HIP keeps the rules: which streams take part, what each waits
 * for, and what spoils a capture. Each of the stub's nodes has a twin in HIP's graph, a host node
 * that never runs. Nodes that ROCm's libraries add there are taken over once they are met. */
#include "common/tree.h"
#include <dlfcn.h>
#include <link.h>

#include "driver/graph.h"

/* What cuStreamGetCaptureInfo has last answered for a stream. */
struct frontier {
    CUstream stream;
    Nodes nodes;
    LIST(CUgraphEdgeData) edges;
};

static struct capture {
    struct capture *next;
    uint64_t id;
    CUstream origin;
    pthread_t thread;
    CUgraph graph;
    bool made_graph;
    hipGraph_t theirs;
    struct holder *holder;
    void *by_twin;
    LIST(struct frontier) frontiers;
    LIST(CUstream) forks; /* the other streams that have added a node */
    struct recapture recapture;
} *captures;

/* Over all captures. A recapture's callback may come back in. */
static pthread_mutex_t capture_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static void unlock_captures(int *unused) { (void)unused, pthread_mutex_unlock(&capture_lock); }
#define LOCK_CAPTURES \
    __attribute__((cleanup(unlock_captures), unused)) int held = pthread_mutex_lock(&capture_lock)

void ptxc_unless_capturing(void (*call)(void)) {
    LOCK_CAPTURES;
    if (!captures) call();
}

static void stand_in(void *unused) { (void)unused; }

static int by_twin(const void *a, const void *b) {
    uintptr_t first = (uintptr_t)((CUgraphNode)a)->twin, second = (uintptr_t)((CUgraphNode)b)->twin;
    return (first > second) - (first < second);
}

static CUgraphNode node_of_twin(struct capture *capture, hipGraphNode_t twin) {
    CUgraphNode *found = tfind(&(struct graph_node){.twin = twin}, &capture->by_twin, by_twin);
    return found ? *found : NULL;
}

static CUresult set_twin(struct capture *capture, CUgraphNode node, hipGraphNode_t twin) {
    if (node->twin) tdelete(node, &capture->by_twin, by_twin);
    node->twin = twin;
    return tsearch(node, &capture->by_twin, by_twin) ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

/* Adds the work after nodes whose twins these are, all of them known. It takes the work over. */
static CUresult add_after(CUgraphNode *made, struct capture *capture, const hipGraphNode_t *twins,
                          size_t count, struct work *work) {
    CUgraphNode *after = malloc((count + 1) * (sizeof *after + sizeof(CUgraphEdgeData)));
    if (!after) return drop_work(work), CUDA_ERROR_OUT_OF_MEMORY;
    CUgraphEdgeData *edges = (CUgraphEdgeData *)(after + count);
    for (size_t i = 0; i < count; i++) {
        after[i] = node_of_twin(capture, twins[i]);
        edges[i] = after[i]->next_edge, after[i]->next_edge = (CUgraphEdgeData){0};
    }
    CUresult error = add_work(made, capture->graph, after, edges, count, work);
    free(after);
    return error;
}

static int read_copy(CUgraphNodeParams *is, hipGraphNode_t node) {
    hipMemcpy3DParms p = {0};
    TRY(hipGraphMemcpyNodeGetParams(node, &p));
    if (!p.srcPtr.ptr || !p.dstPtr.ptr || p.srcArray || p.dstArray) return hipErrorNotSupported;
#define FROM_HIP(end)                                                        \
    .end##MemoryType = CU_MEMORYTYPE_UNIFIED, .end##Device = p.end##Ptr.ptr, \
    .end##Pitch = p.end##Ptr.pitch, .end##Height = p.end##Ptr.ysize,         \
    .end##XInBytes = p.end##Pos.x, .end##Y = p.end##Pos.y, .end##Z = p.end##Pos.z
    is->type = CU_GRAPH_NODE_TYPE_MEMCPY;
    is->memcpy.copyParams =
        (CUDA_MEMCPY3D){FROM_HIP(src), FROM_HIP(dst), .Depth = p.extent.depth,
                        .WidthInBytes = p.extent.width, .Height = p.extent.height};
    return 0;
}

static int read_node(CUgraphNodeParams *is, hipGraphNode_t node, int type) {
    hipMemsetParams fill;
    hipHostNodeParams call;
    switch (type) {
    case hipGraphNodeTypeEmpty: is->type = CU_GRAPH_NODE_TYPE_EMPTY; return 0;
    case hipGraphNodeTypeMemcpy: return read_copy(is, node);
    case hipGraphNodeTypeMemset:
        TRY(hipGraphMemsetNodeGetParams(node, &fill));
        is->type = CU_GRAPH_NODE_TYPE_MEMSET;
        is->memset = (CUDA_MEMSET_NODE_PARAMS_v2){
            fill.dst, fill.pitch, fill.value, fill.elementSize, fill.width, fill.height, NULL};
        return 0;
    case hipGraphNodeTypeHost:
        TRY(hipGraphHostNodeGetParams(node, &call));
        is->type = CU_GRAPH_NODE_TYPE_HOST, is->host.fn = call.fn,
        is->host.userData = call.userData;
        return 0;
    case hipGraphNodeTypeWaitEvent:
        is->type = CU_GRAPH_NODE_TYPE_WAIT_EVENT;
        return hipGraphEventWaitNodeGetEvent(node, &is->eventWait.event);
    case hipGraphNodeTypeEventRecord:
        is->type = CU_GRAPH_NODE_TYPE_EVENT_RECORD;
        return hipGraphEventRecordNodeGetEvent(node, &is->eventRecord.event);
    default: return hipErrorNotSupported;
    }
}

static CUresult read_work(struct work **work, struct capture *capture, hipGraphNode_t node) {
    CUgraphNodeParams is = {0};
    hipKernelNodeParams kernel;
    int type;
    TRY(driver_error(hipGraphNodeGetType(node, &type)));
    if (type == hipGraphNodeTypeKernel) {
        TRY(driver_error(hipGraphKernelNodeGetParams(node, &kernel)));
        /* It is a module's function, or else the host's function that stands for one. */
        hipFunction_t function;
        if (HAS(hipGetFuncBySymbol) && !hipGetFuncBySymbol(&function, kernel.func))
            kernel.func = function;
        hipGetLastError(); /* which the library would take for its own */
        return make_foreign_work(work, &kernel, capture->holder);
    }
    if (!read_node(&is, node, type)) return make_work(work, &is);
    ptxc_say("a library has captured work that HIP does not describe (its node type %d)", type);
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

/* Takes one of HIP's nodes over, or else names one that must come first. */
static CUresult take_over(struct capture *capture, hipGraphNode_t twin, hipGraphNode_t *first) {
    size_t count;
    struct work *work;
    CUgraphNode node;
    TRY(driver_error(hipGraphNodeGetDependencies(twin, NULL, &count)));
    hipGraphNode_t before[count + 1];
    if (count) TRY(driver_error(hipGraphNodeGetDependencies(twin, before, &count)));
    for (size_t i = 0; i < count; i++)
        if (!node_of_twin(capture, before[i])) return *first = before[i], CUDA_SUCCESS;
    TRY(read_work(&work, capture, twin) ?: add_after(&node, capture, before, count, work));
    return set_twin(capture, node, twin);
}

/* Afterwards each of these has a node of the stub's. */
static CUresult meet(struct capture *capture, const hipGraphNode_t *twins, size_t count) {
    LIST(hipGraphNode_t) waiting = {0};
    CUresult error = CUDA_SUCCESS;
    for (size_t i = 0; i < count && !error; i++)
        for (hipGraphNode_t twin = twins[i]; twin && !error;) {
            hipGraphNode_t first = NULL;
            if (!node_of_twin(capture, twin)) error = take_over(capture, twin, &first);
            if (first && !APPEND(waiting, twin)) error = CUDA_ERROR_OUT_OF_MEMORY;
            twin = first ?: waiting.count ? waiting.at[--waiting.count] : NULL;
        }
    free(waiting.at);
    return error;
}

/* Where a stream is in its capture. The last two are HIP's, and hold until its next call. */
struct position {
    int status;
    uint64_t id;
    hipGraph_t graph;
    struct capture *capture; /* NULL unless it is active */
    const hipGraphNode_t *twins;
    size_t count;
};

static CUresult locate(struct position *at, CUstream stream) {
    *at = (struct position){0};
    TRY(CALL_HIP(started, hipStreamGetCaptureInfo_v2(hip_stream(stream), &at->status, &at->id,
                                                     &at->graph, &at->twins, &at->count)));
    for (struct capture *each = captures; each; each = each->next)
        if (at->status == hipStreamCaptureStatusActive && each->id == at->id) at->capture = each;
    return CUDA_SUCCESS;
}

static CUresult locate_active(struct position *at, CUstream stream) {
    TRY(locate(at, stream));
    if (at->status == hipStreamCaptureStatusInvalidated)
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    return at->capture ? meet(at->capture, at->twins, at->count) : CUDA_ERROR_ILLEGAL_STATE;
}

static CUresult record_node(CUstream stream, CUgraphNodeParams *is, const struct launch *launch) {
    struct position at;
    struct work *work;
    CUgraphNode node;
    TRY(make_work(&work, is));
    LOCK_CAPTURES;
    CUresult error = locate_active(&at, stream);
    if (error) return drop_work(work), error;
    TRY(add_after(&node, at.capture, at.twins, at.count, work));
    report_node(is, node);
    bool is_known = stream == at.capture->origin;
    EACH (fork, at.capture->forks) is_known |= *fork == stream;
    if (!is_known && !APPEND(at.capture->forks, stream)) error = CUDA_ERROR_OUT_OF_MEMORY;
    for (unsigned i = 0; launch && i < launch->attribute_count; i++) {
        const CUlaunchAttribute *given = &launch->attributes[i];
        if (bears(KERNEL_NODE, given->id))
            error = error ?: cuGraphKernelNodeSetAttribute(node, given->id, &given->value);
    }
    if (launch && launch->cooperative)
        error = error
                    ?: cuGraphKernelNodeSetAttribute(node, CU_LAUNCH_ATTRIBUTE_COOPERATIVE,
                                                     &(CUlaunchAttributeValue){.cooperative = 1});
    error = error ?: driver_error(hipLaunchHostFunc(stream, stand_in, node)) ?: locate(&at, stream);
    if ((error = error ?: at.capture ? set_twin(at.capture, node, *at.twins) : 0))
        spoil_capture(stream);
    return error;
}

static CUresult give_twin(struct capture *capture, CUgraphNode node) {
    hipGraphNode_t twin, before[node->before.count + 1];
    size_t count = 0;
    EACH (edge, node->before)
        if (edge->node->twin) before[count++] = edge->node->twin;
    TRY(driver_error(hipGraphAddHostNode(&twin, capture->theirs, count ? before : NULL, count,
                                         &(hipHostNodeParams){stand_in, node})));
    return set_twin(capture, node, twin);
}

static bool are_in(CUgraph graph, const CUgraphNode *nodes, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!nodes || !nodes[i] || nodes[i]->graph != graph) return false;
    return true;
}

CUresult cuStreamUpdateCaptureDependencies_v2(CUstream stream, CUgraphNode *nodes,
                                              const CUgraphEdgeData *edges, size_t count,
                                              unsigned flags) {
    struct position at;
    LOCK_CAPTURES;
    TRY(locate_active(&at, stream));
    GIVEN(flags <= CU_STREAM_SET_CAPTURE_DEPENDENCIES && are_in(at.capture->graph, nodes, count));
    hipGraphNode_t twins[count + 1];
    for (size_t i = 0; i < count; i++) {
        if (!nodes[i]->twin) TRY(give_twin(at.capture, nodes[i]));
        twins[i] = nodes[i]->twin;
        nodes[i]->next_edge = edges ? edges[i] : (CUgraphEdgeData){0};
    }
    return driver_error(hipStreamUpdateCaptureDependencies(stream, twins, count, flags));
}

static CUresult find_frontier(struct frontier **found, struct position at, CUstream stream) {
    struct frontier *frontier = NULL;
    TRY(meet(at.capture, at.twins, at.count));
    EACH (each, at.capture->frontiers)
        if (each->stream == stream) frontier = each;
    if (!frontier) {
        if (!APPEND(at.capture->frontiers, (struct frontier){.stream = stream}))
            return CUDA_ERROR_OUT_OF_MEMORY;
        frontier = &at.capture->frontiers.at[at.capture->frontiers.count - 1];
    }
    bool is_same = frontier->nodes.count == at.count;
    for (size_t i = 0; i < at.count && is_same; i++) {
        is_same = frontier->nodes.at[i] == node_of_twin(at.capture, at.twins[i]);
        frontier->edges.at[i] = frontier->nodes.at[i]->next_edge;
    }
    if (!is_same) frontier->nodes.count = frontier->edges.count = 0;
    for (size_t i = 0; i < at.count && !is_same; i++) {
        CUgraphNode node = node_of_twin(at.capture, at.twins[i]);
        if (!APPEND(frontier->edges, node->next_edge) || !APPEND(frontier->nodes, node))
            return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *found = frontier;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCaptureInfo_v3(CUstream stream, int *status, uint64_t *id, CUgraph *graph,
                                   const CUgraphNode **nodes, const CUgraphEdgeData **edges,
                                   size_t *count) {
    struct position at;
    struct frontier *frontier;
    GIVEN(status && (nodes || !edges));
    LOCK_CAPTURES;
    TRY(locate(&at, stream));
    *status = at.status;
    if (!at.capture) return CUDA_SUCCESS;
    if (id) *id = at.id;
    if (graph) *graph = at.capture->graph;
    if (count) *count = at.count;
    if (!graph && !nodes) return CUDA_SUCCESS;
    TRY(find_frontier(&frontier, at, stream));
    if (nodes) *nodes = frontier->nodes.at;
    if (edges) *edges = frontier->edges.at;
    else if (nodes)
        EACH (edge, frontier->edges) {
            if (edge->from_port || edge->type) return CUDA_ERROR_LOSSY_QUERY;
        }
    return CUDA_SUCCESS;
}

/* HIP neither describes the copies that it captures nor lets its allocation nodes be used apart,
 * so in a capture these calls of ROCm's libraries come to the stub. */
static int library_copy(void *to, const void *from, size_t size, int kind, CUstream stream) {
    if (is_capturing(stream)) return cuMemcpyAsync(to, (void *)from, size, stream);
    return hipMemcpyAsync(to, from, size, kind, stream);
}

static int library_allocate(void **address, size_t size, CUstream stream) {
    if (is_capturing(stream)) return cuMemAllocAsync(address, size, stream);
    return hipMallocAsync(address, size, stream);
}

static int library_free(void *address, CUstream stream) {
    CUresult error;
    if (is_capturing(stream)) return cuMemFreeAsync(address, stream);
    return free_graph_memory(&error, address) ? error : hipFreeAsync(address, stream);
}

static int note_library(struct dl_phdr_info *library, size_t size, void *names) {
    LIST(char *) *list = names;
    const char *name = strrchr(library->dlpi_name, '/');
    const char *const prefixes[] = {"/libroc", "/libhip", "/libMIOpen", "/librccl"};
    (void)size;
    for (size_t i = 0; name && i < LENGTH(prefixes); i++)
        if (!strncmp(name, prefixes[i], strlen(prefixes[i])))
            return !APPEND(*list, strdup(library->dlpi_name));
    return 0;
}

static int count_loads(struct dl_phdr_info *library, size_t size, void *count) {
    return (void)size, *(uint64_t *)count = library->dlpi_adds, 1;
}

static void divert_libraries(void) {
    static const struct diversion calls[] = {{"hipMemcpyAsync", library_copy},
                                             {"hipMallocAsync", library_allocate},
                                             {"hipFreeAsync", library_free}};
    static _Atomic uint64_t loads_seen;
    uint64_t loads = 0;
    LIST(char *) names = {0};
    dl_iterate_phdr(count_loads, &loads);
    if (loads_seen == loads) return;
    dl_iterate_phdr(note_library, &names);
    EACH (name, names) {
        void *library = *name ? dlopen(*name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
        for (size_t i = 0; library && i < LENGTH(calls); i++) divert(library, &calls[i], 1);
        if (library) dlclose(library);
        free(*name);
    }
    free(names.at);
    loads_seen = loads;
}

static void forget_twin(void *node) { ((CUgraphNode)node)->twin = NULL; }

static void close_capture(struct capture *capture) {
    struct capture **link = &captures;
    while (*link && *link != capture) link = &(*link)->next;
    if (*link) *link = capture->next, open_captures--;
    tdestroy(capture->by_twin, forget_twin);
    EACH (each, capture->frontiers) free(each->nodes.at), free(each->edges.at);
    if (capture->graph) capture->graph->is_capturing = false, capture->graph->recapture = NULL;
    if (capture->made_graph) delete_graph(capture->graph);
    drop_holder(capture->holder);
    free(capture->frontiers.at), free(capture->forks.at), free(capture);
}

static CUresult open_capture(struct capture *capture, CUstream stream, int mode) {
    struct position at;
    if (!(capture->holder = calloc(1, sizeof *capture->holder))) return CUDA_ERROR_OUT_OF_MEMORY;
    capture->holder->users = 1;
    if (!capture->graph) TRY(cuGraphCreate(&capture->graph, 0) ?: (capture->made_graph = true, 0));
    capture_node = record_node;
    TRY(driver_error(hipStreamBeginCapture(hip_stream(stream), mode)) ?: locate(&at, stream));
    capture->id = at.id, capture->theirs = at.graph, capture->graph->is_capturing = true;
    capture->origin = stream, capture->thread = pthread_self();
    capture->next = captures, captures = capture, open_captures++;
    return CUDA_SUCCESS;
}

/* Into a new graph, if none is given. */
static CUresult begin_capture(CUstream stream, int mode, CUgraph graph,
                              const struct recapture *again) {
    TRY(started());
    divert_libraries();
    LOCK_CAPTURES;
    if (is_capturing(stream) || (graph && graph->is_capturing)) return CUDA_ERROR_ILLEGAL_STATE;
    struct capture *capture = calloc(1, sizeof *capture);
    if (!capture) return CUDA_ERROR_OUT_OF_MEMORY;
    capture->graph = graph;
    CUresult error = open_capture(capture, stream, mode);
    if (error) return close_capture(capture), error;
    if (again) {
        capture->recapture = *again, graph->recapture = &capture->recapture;
        release_objects(&graph->objects);
    }
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture_v2(CUstream stream, int mode) {
    return begin_capture(stream, mode, NULL, NULL);
}

CUresult cuStreamBeginCaptureToGraph(CUstream stream, CUgraph graph, const CUgraphNode *after,
                                     const CUgraphEdgeData *edges, size_t count, int mode) {
    GIVEN(graph && are_in(graph, after, count));
    TRY(begin_capture(stream, mode, graph, NULL));
    return cuStreamUpdateCaptureDependencies_v2(stream, (CUgraphNode *)after, edges, count,
                                                CU_STREAM_ADD_CAPTURE_DEPENDENCIES);
}

CUresult cuStreamBeginRecaptureToGraph(CUstream stream, int mode, CUgraph graph,
                                       CUgraphRecaptureCallback callback, void *data) {
    GIVEN(graph);
    return begin_capture(stream, mode, graph,
                         &(struct recapture){.callback = callback, .data = data});
}

/* HIP leaves the streams of a failed capture in it for good. It does let a spoilt one begin again,
 * and a capture that ends well frees them all. */
static void leave_failed_capture(CUstream stream) {
    int status = hipStreamCaptureStatusNone;
    hipGraph_t graph = NULL;
    if (hipStreamIsCapturing(stream, &status) || status == hipStreamCaptureStatusNone) return;
    if (status == hipStreamCaptureStatusActive) spoil_capture(stream);
    if (hipStreamBeginCapture(stream, hipStreamCaptureModeRelaxed)) return;
    hipStreamUpdateCaptureDependencies(stream, NULL, 0, hipStreamSetCaptureDependencies);
    if (!hipStreamEndCapture(stream, &graph)) hipGraphDestroy(graph);
}

static CUresult finish_graph(struct capture *capture) {
    size_t count;
    TRY(driver_error(hipGraphGetNodes(capture->theirs, NULL, &count)));
    hipGraphNode_t *twins = malloc((count + 1) * sizeof *twins);
    if (!twins) return CUDA_ERROR_OUT_OF_MEMORY;
    CUresult error = count ? driver_error(hipGraphGetNodes(capture->theirs, twins, &count)) : 0;
    error = error ?: meet(capture, twins, count);
    free(twins);
    struct recapture *again = capture->graph->recapture;
    if (again && (again->has_failed || again->next < capture->graph->nodes.count))
        return CUDA_ERROR_GRAPH_RECAPTURE_FAILURE;
    return error;
}

/* HIP gives no number for a capture that is spoilt. */
static struct capture *begun_in(CUstream stream) {
    struct capture *capture = captures;
    while (capture &&
           (capture->origin != stream ||
            (stream == CU_STREAM_PER_THREAD && !pthread_equal(capture->thread, pthread_self()))))
        capture = capture->next;
    return capture;
}

/* HIP 7 can miss this in a stream whose dependencies were once replaced. */
static bool has_loose_fork(struct capture *capture) {
    struct position origin, at;
    if (!HAS(hipGraphNodeGetDependentNodes) || locate(&origin, capture->origin) || !origin.capture)
        return false;
    EACH (fork, capture->forks)
        for (size_t i = 0; !locate(&at, *fork) && at.capture == capture && i < at.count; i++) {
            size_t later = 0;
            bool is_joined = hipGraphNodeGetDependentNodes(at.twins[i], NULL, &later) || later;
            for (size_t k = 0; k < origin.count; k++) is_joined |= origin.twins[k] == at.twins[i];
            if (!is_joined) return true;
        }
    return false;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *made) {
    hipGraph_t theirs = NULL;
    TRY(started());
    LOCK_CAPTURES;
    struct capture *capture = begun_in(stream);
    bool is_loose = capture && has_loose_fork(capture);
    if (is_loose) spoil_capture(stream);
    int error = hipStreamEndCapture(hip_stream(stream), &theirs);
    if (is_loose && error == hipErrorStreamCaptureInvalidated)
        error = hipErrorStreamCaptureUnjoined;
    bool is_spoilt =
        error == hipErrorStreamCaptureInvalidated || error == hipErrorStreamCaptureUnjoined;
    if (is_spoilt) leave_failed_capture(stream);
    if (made) *made = NULL;
    if (!capture || (error && !is_spoilt)) return driver_error(error ?: hipErrorIllegalState);
    capture->holder->graph = error ? NULL : theirs, capture->holder->is_lost = error;
    error = error ? driver_error(error) : finish_graph(capture);
    if (!error && made) *made = capture->graph, capture->made_graph = false;
    close_capture(capture);
    return error;
}
