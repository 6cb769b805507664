/* Launching an executable graph. Its nodes go into the stream in a row, by the calls that a program
 * would make. From its second launch on, each long run of kernels goes as one graph of HIP's, which
 * has the packets ready. */
#include "driver/graph.h"

enum {
    SHORTEST_BATCH = 8, /* each of HIP's graphs ends with a round trip to the host */
    SETTLED = 16,       /* launches with no change, after which no node is restless */
};

void disturb(CUgraphNode node) {
    node->graph->since_changed = 0;
    if (!node->is_restless) unbatch(node->graph);
    node->is_restless = true;
}

static struct launch node_launch(CUgraphNode node, CUstream stream) {
    struct launch launch = launch_of(&node->work->is.kernel);
    launch.stream = stream;
    launch.attributes = node->attributes.at;
    launch.attribute_count = (unsigned)node->attributes.count;
    return launch;
}

static bool is_cooperative(CUgraphNode node) {
    CUlaunchAttributeValue value;
    get_attribute(&value, node->attributes, KERNEL_NODE, CU_LAUNCH_ATTRIBUTE_COOPERATIVE);
    return value.cooperative;
}

static bool fits_batch(CUgraphNode node) {
    struct work *work = node->work;
    return type_of(node) == CU_GRAPH_NODE_TYPE_KERNEL && !node->is_restless &&
           !is_cooperative(node) && work->context->device == current->device &&
           !(work->holder && work->holder->is_lost);
}

static int add_to_batch(hipGraph_t batch, hipGraphNode_t *last, CUgraphNode node) {
    struct launch launch = node_launch(node, NULL);
    hipFunction_t function = node->work->foreign;
    hipGraphNode_t before = *last;
    LAUNCH_ROOM(room);
    if (node->is_disabled) return 0;
    if (!function) TRY(prepare_launch(&function, &launch, &room));
    if (!function) return hipErrorNotSupported;
    hipKernelNodeParams kernel = {launch.block, launch.extra,     function,
                                  launch.grid,  launch.arguments, (unsigned)launch.shared};
    return hipGraphAddKernelNode(last, batch, before ? &before : NULL, before != NULL, &kernel);
}

/* Nodes that HIP does not take as a batch go on being launched singly. */
static void make_batch(CUgraphNode *nodes, size_t count) {
    hipGraph_t batch;
    hipGraphNode_t last = NULL;
    hipGraphExec_t made;
    int error = hipGraphCreate(&batch, 0);
    if (error) return;
    for (size_t i = 0; i < count && !error; i++) error = add_to_batch(batch, &last, nodes[i]);
    BESIDE_CAPTURES;
    if (!error && last && !hipGraphInstantiateWithFlags(&made, batch, 0))
        nodes[0]->batch = made, nodes[0]->batch_length = count;
    hipGraphDestroy(batch);
}

static void tend_batches(CUgraph graph) {
    Nodes order = graph->order;
    if (++graph->since_changed == SETTLED)
        EACH (each, order) {
            if ((*each)->is_restless && graph->since_unbatched) unbatch(graph);
            (*each)->is_restless = false;
        }
    if (++graph->since_unbatched != 2) return;
    for (size_t start = 0, end; start < order.count; start = end + 1) {
        for (end = start; end < order.count && fits_batch(order.at[end]);) end++;
        if (end - start >= SHORTEST_BATCH) make_batch(order.at + start, end - start);
    }
}

static CUresult run_kernel(CUgraphNode node, CUstream stream) {
    struct launch launch = node_launch(node, stream);
    struct work *work = node->work;
    dim3 grid = launch.grid, block = launch.block;
    if (!work->foreign) return driver_error(ptxc_launch(&launch));
    if (work->holder->is_lost) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    if (is_cooperative(node))
        return driver_error(hipModuleLaunchCooperativeKernel(
            work->foreign, grid.x, grid.y, grid.z, block.x, block.y, block.z,
            (unsigned)launch.shared, stream, launch.arguments));
    return driver_error(hipModuleLaunchKernel(work->foreign, grid.x, grid.y, grid.z, block.x,
                                              block.y, block.z, (unsigned)launch.shared, stream,
                                              launch.arguments, launch.extra));
}

/* A copy from pageable memory may read it at once, and a node must read it in its turn. */
static CUresult await_source(const void *source, CUstream stream) {
    hipPointerAttribute_t known;
    if (!hipPointerGetAttributes(&known, source) && known.type) return CUDA_SUCCESS;
    BESIDE_CAPTURES;
    return driver_error(hipStreamSynchronize(stream));
}

static CUresult run_copy(const CUDA_MEMCPY3D *copy, CUstream stream) {
    struct end to, from;
    TRY(find_ends(&to, &from, copy) ?: await_source(from.at, stream));
    if (copy->Height > 1 || copy->Depth > 1) return cuMemcpy3DAsync_v2(copy, stream);
    return cuMemcpyAsync(to.at, from.at, copy->WidthInBytes, stream);
}

static CUresult run_copies(const CUDA_MEMCPY_BATCH_NODE_PARAMS *batch, CUstream stream) {
    for (size_t i = 0; i < batch->count; i++)
        TRY(await_source(batch->srcs[i], stream)
                ?: cuMemcpyAsync(batch->dsts[i], batch->srcs[i], batch->sizes[i], stream));
    return CUDA_SUCCESS;
}

static CUresult run_fill(const CUDA_MEMSET_NODE_PARAMS_v2 *f, CUstream stream) {
    if (f->elementSize == 1)
        return cuMemsetD2D8Async(f->dst, f->pitch, (uint8_t)f->value, f->width, f->height, stream);
    if (f->elementSize == 2)
        return cuMemsetD2D16Async(f->dst, f->pitch, (uint16_t)f->value, f->width, f->height,
                                  stream);
    return cuMemsetD2D32Async(f->dst, f->pitch, f->value, f->width, f->height, stream);
}

static CUresult run_graph(CUgraphExec executable, CUgraph graph, CUstream stream);

/* The launching thread makes the choice, once the work before it has been done. */
static CUresult run_conditional(CUgraphExec executable, CUgraphNode node, CUstream stream) {
    const CUDA_CONDITIONAL_NODE_PARAMS *is = &node->work->is.conditional;
    for (;;) {
        BESIDE_CAPTURES;
        TRY(driver_error(hipStreamSynchronize(stream)));
        unsigned value = *(volatile unsigned *)(uintptr_t)is->handle;
        size_t chosen = is->type == CU_GRAPH_COND_TYPE_SWITCH ? value : !value;
        if (chosen >= node->bodies.count) return CUDA_SUCCESS;
        TRY(run_graph(executable, node->bodies.at[chosen], stream));
        if (is->type != CU_GRAPH_COND_TYPE_WHILE) return CUDA_SUCCESS;
    }
}

static CUresult run_node(CUgraphExec executable, CUgraphNode node, CUstream stream) {
    const CUgraphNodeParams *is = &node->work->is;
    if (node->batch) return driver_error(hipGraphLaunch(node->batch, stream));
    switch (is->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL: return run_kernel(node, stream);
    case CU_GRAPH_NODE_TYPE_MEMCPY: return run_copy(&is->memcpy.copyParams, stream);
    case CU_GRAPH_NODE_TYPE_MEMCPY_BATCH: return run_copies(&is->memcpyBatch, stream);
    case CU_GRAPH_NODE_TYPE_MEMSET: return run_fill(&is->memset, stream);
    case CU_GRAPH_NODE_TYPE_HOST: return cuLaunchHostFunc(stream, is->host.fn, is->host.userData);
    case CU_GRAPH_NODE_TYPE_GRAPH: return run_graph(executable, *node->bodies.at, stream);
    case CU_GRAPH_NODE_TYPE_CONDITIONAL: return run_conditional(executable, node, stream);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT: return cuStreamWaitEvent(stream, is->eventWait.event, 0);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD: return cuEventRecord(is->eventRecord.event, stream);
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
        return cuStreamBatchMemOp_v2(stream, is->memOp.count, is->memOp.paramArray, 0);
    default: return CUDA_SUCCESS; /* empty, or in the account of memory */
    }
}

/* Records the executable's event for the current device. */
static CUresult mark_point(CUevent *event, CUgraphExec executable, CUstream stream) {
    struct lane *lane = &executable->lanes[current->device->card];
    if (!lane->event)
        TRY(driver_error(hipEventCreateWithFlags(&lane->event, CU_EVENT_DISABLE_TIMING)));
    return driver_error(hipEventRecord(*event = lane->event, stream));
}

static CUresult run_in_lane(CUevent *event, CUgraphExec executable, CUgraphNode node) {
    struct lane *lane = &executable->lanes[current->device->card];
    if (!lane->stream)
        TRY(driver_error(hipStreamCreateWithPriority(&lane->stream, CU_STREAM_NON_BLOCKING, 0)));
    TRY(driver_error(hipStreamWaitEvent(lane->stream, *event, 0)));
    return run_node(executable, node, lane->stream) ?: mark_point(event, executable, lane->stream);
}

static CUresult run_on_its_device(CUgraphExec executable, CUgraphNode node, CUstream stream) {
    CUcontext home = current, context = node->work->context;
    CUevent event;
    if (!context || context->device == home->device) return run_node(executable, node, stream);
    TRY(mark_point(&event, executable, stream) ?: make_current(context));
    CUresult error = run_in_lane(&event, executable, node);
    return make_current(home) ?: error ?: driver_error(hipStreamWaitEvent(stream, event, 0));
}

static CUresult run_graph(CUgraphExec executable, CUgraph graph, CUstream stream) {
    tend_batches(graph);
    for (size_t i = 0; i < graph->order.count;) {
        CUgraphNode node = graph->order.at[i];
        if (node->batch || !node->is_disabled) TRY(run_on_its_device(executable, node, stream));
        i += node->batch ? node->batch_length : 1;
    }
    return CUDA_SUCCESS;
}

/* Sets the conditions' first values, and takes the launch's references to the user objects. */
static CUresult begin_launch(CUgraph graph, Objects *objects, CUstream stream) {
    EACH (each, graph->conditions) {
        if (each->flags)
            TRY(cuStreamWriteValue32_v2(stream, each->word->address, each->initial, 0));
    }
    EACH (each, graph->nodes)
        EACH (body, (*each)->bodies) TRY(begin_launch(*body, objects, stream));
    return share_objects(objects, graph->objects);
}

static void end_launch(void *objects) { release_objects(objects), free(objects); }

/* As in CUDA, a launch comes after the same graph's last, in whatever stream that was. */
static CUresult launch_graph(CUgraphExec executable, CUstream stream) {
    CUgraph graph = executable->graph;
    bool frees_first = executable->flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
    TRY(check_stream(stream));
    if (graph->has_memory) TRY(launch_memory(graph, frees_first));
    bool is_in_order = executable->last == stream && stream != CU_STREAM_PER_THREAD &&
                       executable->ended == executable->lanes[current->device->card].event;
    if (executable->ended && !is_in_order)
        TRY(driver_error(hipStreamWaitEvent(stream, executable->ended, 0)));
    executable->last = stream;
    Objects *objects = calloc(1, sizeof *objects);
    if (!objects) return CUDA_ERROR_OUT_OF_MEMORY;
    CUresult error = begin_launch(graph, objects, stream) ?: run_graph(executable, graph, stream);
    if (!objects->count || hipLaunchHostFunc(stream, end_launch, objects)) end_launch(objects);
    return error ?: mark_point(&executable->ended, executable, stream);
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
    CUcontext before = current, home;
    GIVEN(executable);
    if (is_capturing(stream)) return spoil_capture(stream);
    TRY(cuStreamGetCtx(stream, &home));
    if (home != before) TRY(make_current(home));
    pthread_mutex_lock(&executable->lock);
    CUresult error = launch_graph(executable, hip_stream(stream));
    pthread_mutex_unlock(&executable->lock);
    if (home != before) make_current(before);
    return error;
}

/* The next launch then makes the batches. */
CUresult cuGraphUpload(CUgraphExec executable, CUstream stream) {
    GIVEN(executable);
    if (is_capturing(stream)) return spoil_capture(stream);
    pthread_mutex_lock(&executable->lock);
    if (!executable->graph->since_unbatched) executable->graph->since_unbatched = 1;
    pthread_mutex_unlock(&executable->lock);
    return CUDA_SUCCESS;
}
