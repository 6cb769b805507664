// What graphs own (memory and user objects), and captures that are looked into and edited.
// build: -lcuda
#include <unistd.h>

#include <atomic>

#include "building.h"

static int *values;
static Node node;
static cudaStream_t side;

static cudaMemAllocNodeParams allocation(size_t size) {
    cudaMemAllocNodeParams wanted = {};
    wanted.poolProps.allocType = cudaMemAllocationTypePinned;
    wanted.poolProps.location.type = cudaMemLocationTypeDevice;
    wanted.bytesize = size;
    return wanted;
}

static bool has(cudaGraphMemAttributeType attribute) {
    uint64_t bytes = 0;
    OK(cudaDeviceGetGraphMemAttribute(0, attribute, &bytes));
    return bytes;
}

static void memory() {
    cudaGraph_t graph = new_graph(), other = new_graph(), clone;
    cudaGraphExec_t executable, second;
    Node allocate, fill, copy, release;
    auto wanted = allocation(64), none = allocation(0), elsewhere = wanted, seen = none;
    elsewhere.poolProps.location.id = 99;
    SHOW(has(cudaGraphMemAttrReservedMemCurrent));
    SHOW(cudaGraphAddMemAllocNode(&node, other, nullptr, 0, &none));
    SHOW(cudaGraphAddMemAllocNode(&node, other, nullptr, 0, &elsewhere));
    SHOW(cudaGraphAddMemFreeNode(&node, other, nullptr, 0, values));
    SHOW(cudaGraphAddMemAllocNode(&allocate, graph, nullptr, 0, &wanted));
    SHOW(cudaGraphMemAllocNodeGetParams(allocate, &seen)), SHOW(seen.bytesize),
        SHOW(seen.dptr == wanted.dptr);
    cudaMemsetParams set = {wanted.dptr, 0, 4, 4, 16, 1};
    OK(cudaGraphAddMemsetNode(&fill, graph, &allocate, 1, &set));
    Node work = kernel(graph, (int *)wanted.dptr, 2, {fill});
    OK(cudaGraphAddMemcpyNode1D(&copy, graph, &work, 1, values, wanted.dptr, 8, cudaMemcpyDefault));
    SHOW(cudaGraphAddMemFreeNode(&release, graph, &copy, 1, wanted.dptr));
    SHOW(cudaGraphAddMemFreeNode(&node, graph, &release, 1, wanted.dptr));
    SHOW(cudaGraphAddMemFreeNode(&node, other, nullptr, 0, wanted.dptr));
    void *freed;
    SHOW(cudaGraphMemFreeNodeGetParams(release, &freed)), SHOW(freed == wanted.dptr);
    SHOW(cudaGraphClone(&clone, graph));
    SHOW(cudaGraphAddChildGraphNode(&node, other, nullptr, 0, graph));
    SHOW(cudaGraphDestroyNode(empty(graph)));
    SHOW(cudaGraphRemoveDependencies(graph, &fill, &work, nullptr, 1));
    executable = instance(graph);
    SHOW(cudaGraphInstantiate(&second, graph));
    OK(cudaGraphDestroy(graph));
    for (int i = 0; i < 2; i++) run("allocated and freed", executable, values, 2);
    SHOW(has(cudaGraphMemAttrReservedMemCurrent)), SHOW(has(cudaGraphMemAttrUsedMemHigh));
    OK(cudaGraphExecDestroy(executable));
    SHOW(cudaDeviceGraphMemTrim(0)), SHOW(cudaDeviceGraphMemTrim(99));
    SHOW(has(cudaGraphMemAttrReservedMemCurrent)), SHOW(has(cudaGraphMemAttrUsedMemCurrent));
    uint64_t zero = 0, one = 1;
    SHOW(cudaDeviceSetGraphMemAttribute(0, cudaGraphMemAttrUsedMemHigh, &one));
    SHOW(cudaDeviceSetGraphMemAttribute(0, cudaGraphMemAttrUsedMemCurrent, &zero));
    SHOW(cudaDeviceSetGraphMemAttribute(0, cudaGraphMemAttrUsedMemHigh, &zero));
    SHOW(has(cudaGraphMemAttrUsedMemHigh)), SHOW(has(cudaGraphMemAttrReservedMemHigh));
}

static void memory_that_outlives() {
    cudaGraph_t graph = new_graph(), other = new_graph();
    auto wanted = allocation(64);
    OK(cudaGraphAddMemAllocNode(&node, graph, nullptr, 0, &wanted));
    cudaMemsetParams set = {wanted.dptr, 0, 5, 4, 16, 1};
    OK(cudaGraphAddMemsetNode(&node, graph, &node, 1, &set));
    cudaGraphExec_t executable = instance(graph);
    SHOW(cudaGraphLaunch(executable, stream));
    fetch("outside", (int *)wanted.dptr, 2);
    SHOW(cudaGraphLaunch(executable, stream));
    SHOW(cudaFreeAsync(wanted.dptr, stream)), SHOW(cudaGraphLaunch(executable, stream));
    SHOW(cudaFree(wanted.dptr)), SHOW(cudaFree(wanted.dptr)),
        SHOW(cudaGraphLaunch(executable, stream));
    SHOW(cudaGraphAddMemFreeNode(&node, other, nullptr, 0, wanted.dptr));
    cudaGraphExec_t freeing = instance(other);
    SHOW(cudaGraphLaunch(freeing, stream)), SHOW(cudaGraphLaunch(freeing, stream));
    OK(cudaGraphExecDestroy(executable));
    executable = instance(graph, cudaGraphInstantiateFlagAutoFreeOnLaunch);
    SHOW(cudaGraphLaunch(executable, stream)), SHOW(cudaGraphLaunch(executable, stream));
    OK(cudaGraphExecDestroy(executable));
    OK(cudaGraphDestroy(graph));
    fetch("after its graph", (int *)wanted.dptr, 2);
    SHOW(cudaFree(wanted.dptr));
}

static cudaGraph_t captured_memory(int digit) {
    cudaGraph_t graph;
    int *scratch;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaMallocAsync(&scratch, 64, stream));
    OK(cudaMemsetAsync(scratch, 0, 64, stream));
    append<<<1, 2, 0, stream>>>(scratch, digit);
    OK(cudaMemcpyAsync(values, scratch, 8, cudaMemcpyDeviceToDevice, stream));
    OK(cudaFreeAsync(scratch, stream));
    OK(cudaStreamEndCapture(stream, &graph));
    return graph;
}

static void captured_nodes() {
    cudaGraph_t graph = captured_memory(3);
    describe("captured", graph);
    auto nodes = nodes_of(graph);
    cudaMemAllocNodeParams allocated;
    cudaMemsetParams set;
    cudaKernelNodeParams launch;
    cudaMemcpy3DParms copy;
    SHOW(cudaGraphMemAllocNodeGetParams(nodes[0], &allocated)), SHOW(allocated.bytesize);
    SHOW(cudaGraphMemsetNodeGetParams(nodes[1], &set)), SHOW(set.width * set.elementSize),
        SHOW(set.height);
    SHOW(cudaGraphKernelNodeGetParams(nodes[2], &launch)), SHOW(launch.func == (void *)append),
        SHOW(*(int *)launch.kernelParams[1]);
    SHOW(cudaGraphMemcpyNodeGetParams(nodes[3], &copy)), SHOW(copy.extent.width), SHOW(copy.kind);
    SHOW(copy.srcPtr.ptr == allocated.dptr && copy.dstPtr.ptr == values);
    cudaGraphExec_t executable = instance(graph);
    for (int i = 0; i < 2; i++) run("captured", executable, values, 2);

    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaMemset2DAsync(values, 8, 1, 1, 2, stream));
    OK(cudaMemcpy2DAsync(values + 1, 8, values, 8, 4, 2, cudaMemcpyDeviceToDevice, stream));
    OK(cudaLaunchHostFunc(stream, [](void *) { printf("called\n"); }, values));
    OK(cudaStreamEndCapture(stream, &graph));
    describe("rows", graph);
    cudaHostNodeParams call;
    SHOW(cudaGraphHostNodeGetParams(nodes_of(graph)[2], &call)), SHOW(call.userData == values);
    run("rows", instance(graph), values, 4);
    executable = instance(graph);
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    SHOW(cudaGraphLaunch(executable, stream));
    SHOW(cudaStreamEndCapture(stream, &graph));
}

static cudaGraph_t temporaries(int digit, int **places) {
    cudaGraph_t graph;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < 2; i++) {
        OK(cudaMallocAsync(&places[i], 64, stream));
        append<<<1, 1, 0, stream>>>(places[i], 0);
        OK(cudaFreeAsync(places[i], stream));
    }
    void *arguments[] = {&values, &digit};
    OK(cudaLaunchCooperativeKernel((void *)append, 1, 1, arguments, 0, stream));
    OK(cudaStreamEndCapture(stream, &graph));
    return graph;
}

static void reused_memory() {
    int *places[2];
    cudaGraph_t graph = temporaries(1, places);
    cudaLaunchAttributeValue value;
    cudaGraphExecUpdateResultInfo info;
    SHOW(places[0] == places[1]);
    fetch("not yet", values, 1);
    OK(cudaGraphKernelNodeGetAttribute(nodes_of(graph).back(), cudaLaunchAttributeCooperative,
                                       &value));
    SHOW(value.cooperative);
    cudaGraphExec_t executable = instance(graph);
    run("cooperative", executable, values);
    SHOW(cudaGraphExecUpdate(executable, graph, &info)), SHOW(info.result);
    SHOW(cudaGraphExecUpdate(executable, temporaries(2, places), &info)), SHOW(info.result);
    run("updated", executable, values);
}

static void edited_captures() {
    cudaGraph_t graph = new_graph(), found;
    Node first = kernel(graph, values, 1);
    cudaStreamCaptureStatus status;
    const Node *last;
    const cudaGraphEdgeData *data;
    size_t count;
    unsigned long long id;
    SHOW(cudaStreamUpdateCaptureDependencies(stream, &first, nullptr, 1, 0));
    SHOW(cudaStreamBeginCaptureToGraph(stream, nullptr, nullptr, nullptr, 0,
                                       cudaStreamCaptureModeGlobal));
    SHOW(cudaStreamBeginCaptureToGraph(stream, graph, &first, nullptr, 1,
                                       cudaStreamCaptureModeGlobal));
    SHOW(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    SHOW(cudaStreamGetCaptureInfo(stream, &status, &id, &found, &last, &data, &count));
    SHOW(found == graph), SHOW(count), SHOW(last[0] == first), SHOW(data[0].type);
    append<<<1, 1, 0, stream>>>(values, 2);
    SHOW(nodes_of(graph).size());
    OK(cudaStreamGetCaptureInfo(stream, &status, &id, &found, &last, nullptr, &count));
    Node added = kernel(graph, values, 3, {last[0]}), aside = kernel(graph, values + 1, 7);
    SHOW(cudaStreamUpdateCaptureDependencies(stream, &added, nullptr, 1, 9));
    SHOW(cudaStreamUpdateCaptureDependencies(stream, &added, nullptr, 1,
                                             cudaStreamSetCaptureDependencies));
    SHOW(cudaStreamUpdateCaptureDependencies(stream, &aside, nullptr, 1,
                                             cudaStreamAddCaptureDependencies));
    SHOW((cudaStreamGetCaptureInfo(stream, &status, &id, &found, &last, nullptr, &count), count));
    append<<<1, 2, 0, stream>>>(values, 4);
    SHOW(cudaGraphDestroy(graph));
    SHOW(cudaStreamEndCapture(stream, &found)), SHOW(found == graph);
    describe("edited", graph);
    run("edited", instance(graph), values, 2);
    Node end = nodes_of(graph).back();
    OK(cudaStreamBeginCaptureToGraph(stream, graph, &end, nullptr, 1,
                                     cudaStreamCaptureModeRelaxed));
    append<<<1, 1, 0, stream>>>(values, 5);
    SHOW(cudaStreamEndCapture(stream, nullptr));
    run("captured into twice", instance(graph), values, 2);
}

static void external_events() {
    cudaGraph_t graph;
    cudaEvent_t before, inside;
    OK(cudaEventCreate(&before));
    OK(cudaEventCreate(&inside));
    SHOW(cudaEventRecordWithFlags(inside, stream, cudaEventRecordExternal));
    SHOW(cudaEventRecordWithFlags(inside, stream, 8));
    SHOW(cudaStreamWaitEvent(stream, before, cudaEventWaitExternal));
    SHOW(cudaStreamWaitEvent(stream, before, 8));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    SHOW(cudaStreamWaitEvent(stream, before, cudaEventWaitExternal));
    append<<<1, 1, 0, stream>>>(values, 2);
    SHOW(cudaEventRecordWithFlags(inside, stream, cudaEventRecordExternal));
    OK(cudaStreamEndCapture(stream, &graph));
    describe("external", graph);
    cudaGraphExec_t executable = instance(graph);
    append<<<1, 1, 0, side>>>(values, 1);
    OK(cudaEventRecord(before, side));
    OK(cudaGraphLaunch(executable, stream));
    OK(cudaStreamWaitEvent(side, inside));
    append<<<1, 1, 0, side>>>(values, 3);
    run("around a graph", instance(new_graph()), values);
}

static std::atomic<int> destroyed;

// A destructor is called some time later, from another thread.
static int destroyed_soon(int expected) {
    OK(cudaDeviceSynchronize());
    for (int i = 0; i < 2000 && (i < 20 || destroyed < expected); i++) usleep(1000);
    return destroyed;
}

static void user_objects() {
    cudaUserObject_t object;
    cudaHostFn_t destroy = [](void *counter) { ++*(std::atomic<int> *)counter; };
    const int flags = cudaUserObjectNoDestructorSync;
    SHOW(cudaUserObjectCreate(&object, &destroyed, destroy, 0, flags));
    SHOW(cudaUserObjectCreate(&object, &destroyed, destroy, 1, 0));
    SHOW(cudaUserObjectCreate(&object, &destroyed, (cudaHostFn_t) nullptr, 1, flags));
    SHOW(cudaUserObjectCreate(&object, &destroyed, destroy, 1, flags));
    SHOW(cudaUserObjectRetain(object, 0)), SHOW(cudaUserObjectRetain(object, 2));
    SHOW(cudaUserObjectRelease(object, 2)), SHOW(destroyed_soon(0));
    SHOW(cudaUserObjectRelease(object, 1)), SHOW(destroyed_soon(1));

    cudaGraph_t graph = new_graph(), clone, parent = new_graph();
    kernel(graph, values, 1);
    OK(cudaUserObjectCreate(&object, &destroyed, destroy, 1, flags));
    SHOW(cudaGraphRetainUserObject(graph, object, 1, 8)),
        SHOW(cudaGraphRetainUserObject(graph, object, 0, 0));
    SHOW(cudaGraphRetainUserObject(graph, object, 2, 0));
    SHOW(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove));
    SHOW(cudaGraphReleaseUserObject(graph, object, 2));
    OK(cudaGraphClone(&clone, graph));
    SHOW(cudaGraphDestroy(graph)), SHOW(destroyed_soon(1));
    OK(cudaGraphAddChildGraphNode(&node, parent, nullptr, 0, clone));
    SHOW(cudaGraphDestroy(clone)), SHOW(destroyed_soon(1));
    cudaGraphExec_t executable = instance(parent);
    SHOW(cudaGraphDestroy(parent)), SHOW(destroyed_soon(1));
    OK(cudaGraphLaunch(executable, stream));
    SHOW(cudaGraphExecDestroy(executable)), SHOW(destroyed_soon(2));
    run("launched before it was destroyed", instance(new_graph()), values);
}

static void operations() {
    CUcontext context;
    OK(cuCtxGetCurrent(&context));
    CUstreamBatchMemOpParams steps[2] = {};
    steps[0].writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_32, (CUdeviceptr)values, {4}};
    steps[1].waitValue = {
        CU_STREAM_MEM_OP_WAIT_VALUE_32, (CUdeviceptr)values, {4}, CU_STREAM_WAIT_VALUE_GEQ};
    CUDA_BATCH_MEM_OP_NODE_PARAMS batch = {context, 2, steps, 0}, seen;
    cudaGraph_t graph = new_graph();
    SHOW(cuGraphAddBatchMemOpNode(&node, graph, nullptr, 0, &batch));
    kernel(graph, values, 1, {node});
    SHOW(cuGraphBatchMemOpNodeGetParams(node, &seen)), SHOW(seen.count),
        SHOW(seen.paramArray[0].writeValue.value);
    cudaGraphExec_t executable = instance(graph);
    run("written", executable, values);
    steps[0].writeValue.value = 5;
    SHOW(cuGraphExecBatchMemOpNodeSetParams(executable, node, &batch));
    run("executable changed", executable, values);
    steps[0].writeValue.value = 6;
    SHOW(cuGraphBatchMemOpNodeSetParams(node, &batch));
    run("graph changed", instance(graph), values);
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    SHOW(cuStreamWriteValue32(stream, (CUdeviceptr)values, 7, 0));
    SHOW(cuStreamWaitValue32(stream, (CUdeviceptr)values, 7, CU_STREAM_WAIT_VALUE_EQ));
    append<<<1, 1, 0, stream>>>(values, 1);
    OK(cudaStreamEndCapture(stream, &graph));
    CUgraphNodeType type;
    SHOW(nodes_of(graph).size()), SHOW((cuGraphNodeGetType(nodes_of(graph)[0], &type), type));
    run("captured", instance(graph), values);
}

int main() {
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamCreate(&side));
    values = on_device<int>(16);
    SECTION(memory), SECTION(memory_that_outlives), SECTION(captured_nodes),
        SECTION(edited_captures);
    SECTION(external_events), SECTION(user_objects), SECTION(operations), SECTION(reused_memory);
}
