// Each kind of node, the edges between them, and changes to graphs and to executable ones.
// build: -lcuda
#include <unistd.h>

#include "building.h"

__global__ void negate(int *value, int) { *value = -*value - 1; }
__device__ int symbol[4];
static int *values, *pinned;
static Node node;

static void edges() {
    cudaGraph_t graph = new_graph(), other = new_graph();
    Node a = kernel(graph, values, 1), b = kernel(graph, values, 2), c = kernel(graph, values, 3);
    Node d = empty(graph, {c, a}), stranger = empty(other), found[8], twice[] = {a, a};
    size_t count;
    SHOW(cudaGraphCreate(&other, 1));
    SHOW(cudaGraphAddEmptyNode(&node, graph, &stranger, 1));
    SHOW(cudaGraphAddEmptyNode(&node, graph, twice, 2));
    SHOW(cudaGraphAddEmptyNode(&node, graph, nullptr, 1));
    SHOW(cudaGraphAddEmptyNode(&node, nullptr, nullptr, 0));
    SHOW(cudaGraphAddDependencies(graph, &c, &b, nullptr, 1));
    SHOW(cudaGraphAddDependencies(graph, &c, &b, nullptr, 1));
    SHOW(cudaGraphAddDependencies(graph, &a, &a, nullptr, 1));
    SHOW(cudaGraphAddDependencies(graph, &a, &stranger, nullptr, 1));
    SHOW(cudaGraphAddDependencies(graph, nullptr, nullptr, nullptr, 0));
    SHOW(cudaGraphAddDependencies(graph, &b, &a, nullptr, 1));
    describe("built", graph);
    run("in order", instance(graph), values);
    memset(found, 1, sizeof found);
    SHOW(cudaGraphGetNodes(graph, found, &(count = 6))), SHOW(count), SHOW(found[5] == nullptr);
    SHOW(cudaGraphGetNodes(graph, found, &(count = 2))), SHOW(count);
    SHOW(cudaGraphGetNodes(graph, found, &(count = 0))), SHOW(count);
    SHOW(cudaGraphGetNodes(graph, found, nullptr));
    SHOW(cudaGraphGetRootNodes(graph, found, &(count = 8))), SHOW(count), SHOW(found[0] == c);
    SHOW(cudaGraphNodeGetDependencies(d, found, nullptr, &(count = 8))), SHOW(count),
        SHOW(found[0] == c);
    SHOW(cudaGraphNodeGetDependentNodes(c, found, nullptr, &(count = 8))), SHOW(count),
        SHOW(found[0] == d);
    SHOW(cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &count)), SHOW(count);
    SHOW(cudaGraphGetEdges(graph, found, nullptr, nullptr, &(count = 8)));
    SHOW(cudaGraphRemoveDependencies(graph, &a, &b, nullptr, 1));

    cudaGraphExec_t executable;
    cudaGraphInstantiateParams how = {};
    SHOW(cudaGraphAddDependencies(graph, &a, &c, nullptr, 1));
    SHOW(cudaGraphInstantiateWithParams(&executable, graph, &how)), SHOW(how.result_out);
    SHOW(cudaGraphRemoveDependencies(graph, &a, &c, nullptr, 1));

    cudaGraph_t clone;
    OK(cudaGraphClone(&clone, graph));
    describe("clone", clone);
    SHOW(cudaGraphNodeFindInClone(&node, b, clone)), SHOW(place(clone, node));
    SHOW(cudaGraphNodeFindInClone(&node, stranger, clone));
    SHOW(cudaGraphNodeFindInClone(&node, b, graph));
    SHOW(cudaGraphDestroyNode(b));
    SHOW(cudaGraphDestroyNode(nullptr));
    describe("without one", graph);
    OK(cudaGraphDestroy(graph));
    run("clone", instance(clone), values);
    run("nothing", instance(new_graph()), values);
    SHOW(cudaGraphDestroy(nullptr)), SHOW(cudaGraphExecDestroy(nullptr));
    SHOW(cudaGraphLaunch(nullptr, stream));
}

static void edge_data() {
    cudaGraph_t graph = new_graph();
    Node a = kernel(graph, values, 1), b = kernel(graph, values + 1, 2), c = empty(graph), from[4],
         to[4];
    cudaGraphEdgeData early = {cudaGraphKernelNodePortProgrammatic, 0,
                               cudaGraphDependencyTypeProgrammatic};
    cudaGraphEdgeData no_port = {9}, to_port = {0, 1}, no_type = {0, 0, 9}, plain = {}, data[4];
    size_t count;
    SHOW(cudaGraphAddDependencies(graph, &a, &b, &no_port, 1));
    SHOW(cudaGraphAddDependencies(graph, &a, &b, &to_port, 1));
    SHOW(cudaGraphAddDependencies(graph, &a, &b, &no_type, 1));
    SHOW(cudaGraphAddDependencies(graph, &c, &b, &early, 1));
    SHOW(cudaGraphAddDependencies(graph, &a, &c, &early, 1));
    SHOW(cudaGraphAddDependencies(graph, &a, &b, &early, 1));
    SHOW(cudaGraphAddDependencies(graph, &b, &c, &plain, 1));
    describe("with data", graph);
    SHOW(cudaGraphGetEdges(graph, from, to, nullptr, &(count = 4)));
    SHOW(cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &count)), SHOW(count);
    SHOW(cudaGraphGetEdges(graph, nullptr, nullptr, data, &count));
    SHOW(cudaGraphNodeGetDependencies(b, from, nullptr, &(count = 4)));
    SHOW(cudaGraphNodeGetDependencies(b, from, data, &(count = 4))), SHOW(data[0].from_port);
    SHOW(cudaGraphNodeGetDependentNodes(b, from, nullptr, &(count = 4)));
    run("both", instance(graph), values, 2);
    SHOW(cudaGraphRemoveDependencies(graph, &a, &b, &plain, 1));
    SHOW(cudaGraphRemoveDependencies(graph, &a, &b, &early, 1));
    describe("removed", graph);
}

static void kernels() {
    cudaGraph_t graph = new_graph();
    Node a = kernel(graph, values, 1), b = kernel(graph, values, 2, {a}), nothing = empty(graph);
    Append launch(values, 7);
    cudaKernelNodeParams found;
    SHOW(cudaGraphKernelNodeGetParams(nothing, &found));
    SHOW(cudaGraphKernelNodeSetParams(nothing, &launch));
    launch.blockDim = 2000;
    SHOW(cudaGraphKernelNodeSetParams(a, &launch));
    launch.blockDim = 1;

    cudaLaunchAttributeValue value = {};
    for (int id : {1, 2, 8, 10})
        printf("attribute %d: %d", id,
               cudaGraphKernelNodeGetAttribute(a, (cudaLaunchAttributeID)id, &value)),
            printf(" %d\n", value.priority);
    SHOW(cudaGraphKernelNodeGetAttribute(a, cudaLaunchAttributeSynchronizationPolicy, &value));
    SHOW(cudaGraphKernelNodeGetAttribute(nothing, cudaLaunchAttributePriority, &value));
    value.priority = -1;
    SHOW(cudaGraphKernelNodeSetAttribute(a, cudaLaunchAttributePriority, &value));
    SHOW(cudaGraphKernelNodeSetAttribute(a, (cudaLaunchAttributeID)99, &value));
    SHOW(cuGraphKernelNodeCopyAttributes(b, a));
    SHOW(cudaGraphKernelNodeGetAttribute(b, cudaLaunchAttributePriority, &value)),
        SHOW(value.priority);
    Node third = kernel(graph, values, 3, {b});
    SHOW(cudaGraphKernelNodeCopyAttributes(third, a));
    SHOW(cudaGraphKernelNodeGetAttribute(third, cudaLaunchAttributePriority, &value)),
        SHOW(value.priority);
    value.cooperative = 1;
    SHOW(cudaGraphKernelNodeSetAttribute(third, cudaLaunchAttributeCooperative, &value));

    cudaGraphExec_t executable = instance(graph, cudaGraphInstantiateFlagUseNodePriority |
                                                     cudaGraphInstantiateFlagAutoFreeOnLaunch);
    unsigned enabled;
    unsigned long long flags;
    SHOW(cudaGraphExecGetFlags(executable, &flags)), SHOW(flags);
    OK(cudaGraphKernelNodeSetParams(a, &launch));
    run("as instantiated", executable, values);
    SHOW(cudaGraphNodeSetEnabled(executable, b, 0));
    SHOW(cudaGraphNodeGetEnabled(executable, b, &enabled)), SHOW(enabled);
    SHOW(cudaGraphNodeSetEnabled(executable, nothing, 0));
    SHOW(cudaGraphNodeGetEnabled(executable, nothing, &enabled));
    SHOW(cudaGraphExecKernelNodeSetParams(executable, b, &launch));
    run("disabled", executable, values);
    SHOW(cudaGraphNodeSetEnabled(executable, b, 5));
    SHOW(cudaGraphNodeGetEnabled(executable, b, &enabled)), SHOW(enabled);
    OK(cudaGraphLaunch(executable, stream));
    launch.func = (void *)negate;
    SHOW(cudaGraphExecKernelNodeSetParams(executable, b, &launch));
    run("changed between launches", executable, values);
    SHOW(cudaGraphExecKernelNodeSetParams(executable, kernel(graph, values, 1), &launch));
    SHOW(cudaGraphExecKernelNodeSetParams(executable, nothing, &launch));

    struct {
        int *value;
        int digit;
    } packed = {values, 6};
    size_t size = 12;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    CUDA_KERNEL_NODE_PARAMS described;
    OK(cuGraphKernelNodeGetParams(a, &described));
    described.kernelParams = nullptr, described.extra = extra;
    SHOW(cuGraphAddKernelNode(&node, graph = new_graph(), nullptr, 0, &described));
    packed.digit = 0;
    OK(cuGraphKernelNodeGetParams(node, &described));
    SHOW(described.extra != nullptr), SHOW(described.kernelParams != nullptr);
    run("from a buffer", instance(graph), values);
}

static void copies() {
    cudaGraph_t graph = new_graph();
    Node fill, rows, to, from, line;
    for (int i = 0; i < 16; i++) pinned[i] = i + 1;
    cudaMemsetParams set = {values, 16, 9, 4, 2, 2}, bad = set, seen;
    bad.elementSize = 3;
    SHOW(cudaGraphAddMemsetNode(&node, graph, nullptr, 0, &bad));
    bad = set, bad.width = 0;
    SHOW(cudaGraphAddMemsetNode(&node, graph, nullptr, 0, &bad));
    bad = set, bad.pitch = 4;
    SHOW(cudaGraphAddMemsetNode(&node, graph, nullptr, 0, &bad));
    bad = set, bad.dst = nullptr;
    SHOW(cudaGraphAddMemsetNode(&node, graph, nullptr, 0, &bad));
    SHOW(cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, values, pinned, 0, cudaMemcpyDefault));
    SHOW(cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, nullptr, pinned, 4, cudaMemcpyDefault));
    SHOW(cudaGraphAddMemcpyNodeToSymbol(&node, graph, nullptr, 0, symbol, pinned, 16, 4,
                                        cudaMemcpyDefault));
    OK(cudaGraphAddMemsetNode(&fill, graph = new_graph(), nullptr, 0, &set));
    SHOW(cudaGraphMemsetNodeGetParams(fill, &seen)), SHOW(seen.pitch), SHOW(seen.value),
        SHOW(seen.height);
    cudaMemcpy3DParms copy = {}, found;
    copy.srcPtr = {pinned, 8, 8, 2}, copy.dstPtr = {values, 16, 16, 2}, copy.dstPos = {8, 0, 0};
    copy.extent = {4, 2, 2}, copy.kind = cudaMemcpyHostToDevice;
    SHOW(cudaGraphAddMemcpyNode(&rows, graph, &fill, 1, &copy));
    SHOW(cudaGraphMemcpyNodeGetParams(rows, &found)), SHOW(found.kind), SHOW(found.dstPos.x);
    SHOW(found.dstPtr.pitch), SHOW(found.dstPtr.ysize), SHOW(found.dstPtr.xsize),
        SHOW(found.extent.depth);
    SHOW(found.srcPtr.ptr == pinned), SHOW(cudaGraphMemcpyNodeGetParams(fill, &found));
    OK(cudaGraphAddMemcpyNodeToSymbol(&to, graph, &rows, 1, symbol, pinned, 16, 0,
                                      cudaMemcpyHostToDevice));
    OK(cudaGraphAddMemcpyNodeFromSymbol(&from, graph, &to, 1, values + 3, symbol, 4, 4,
                                        cudaMemcpyDeviceToDevice));
    OK(cudaGraphAddMemcpyNode1D(&line, graph, &from, 1, values + 7, values, 4, cudaMemcpyDefault));
    SHOW(cudaGraphMemcpyNodeGetParams(line, &found)), SHOW(found.kind), SHOW(found.extent.width);
    SHOW(found.extent.height), SHOW(found.srcPtr.pitch), SHOW(found.dstPtr.ptr == values + 7);
    cudaGraphExec_t executable = instance(graph);
    run("copied", executable, values, 16);

    set.value = 8, copy.dstPos.x = 4;
    SHOW(cudaGraphExecMemsetNodeSetParams(executable, fill, &set));
    SHOW(cudaGraphExecMemcpyNodeSetParams(executable, rows, &copy));
    SHOW(cudaGraphExecMemcpyNodeSetParams1D(executable, line, values + 8, values, 8,
                                            cudaMemcpyDefault));
    SHOW(cudaGraphExecMemcpyNodeSetParams1D(executable, line, values + 8, values, 0,
                                            cudaMemcpyDefault));
    SHOW(cudaGraphExecMemcpyNodeSetParams1D(executable, fill, values + 8, values, 8,
                                            cudaMemcpyDefault));
    SHOW(cudaGraphExecMemcpyNodeSetParamsToSymbol(executable, to, symbol, pinned + 8, 16, 0,
                                                  cudaMemcpyHostToDevice));
    SHOW(cudaGraphExecMemcpyNodeSetParamsFromSymbol(executable, from, values + 3, symbol, 4, 8,
                                                    cudaMemcpyDeviceToDevice));
    run("executable changed", executable, values, 16);
    SHOW(cudaGraphNodeSetEnabled(executable, fill, 0)),
        SHOW(cudaGraphNodeSetEnabled(executable, rows, 0));
    run("disabled", executable, values, 16);
    set = {values, 0, 0x0102, 2, 3, 1};
    SHOW(cudaGraphMemsetNodeSetParams(fill, &set)), SHOW(cudaGraphMemcpyNodeSetParams(rows, &copy));
    SHOW(cudaGraphMemcpyNodeSetParams1D(line, values + 15, pinned + 15, 4, cudaMemcpyHostToDevice));
    SHOW(cudaGraphMemcpyNodeSetParamsToSymbol(to, symbol, pinned + 4, 16, 0,
                                              cudaMemcpyHostToDevice));
    SHOW(
        cudaGraphMemcpyNodeSetParamsFromSymbol(from, values + 3, symbol, 4, 12, cudaMemcpyDefault));
    run("graph changed", instance(graph), values, 16);

    cudaArray_t array;
    cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
    OK(cudaMallocArray(&array, &format, 4, 4));
    cudaMemcpy3DParms in = {}, out = {};
    in.srcPtr = {pinned, 16, 16, 4}, in.dstArray = array, in.extent = {4, 4, 1};
    out.srcArray = array, out.srcPos = {1, 1, 0}, out.dstPtr = {values, 8, 8, 2},
    out.extent = {2, 2, 1};
    in.kind = cudaMemcpyHostToDevice, out.kind = cudaMemcpyDeviceToDevice;
    OK(cudaGraphAddMemcpyNode(&to, graph = new_graph(), nullptr, 0, &in));
    OK(cudaGraphAddMemcpyNode(&from, graph, &to, 1, &out));
    SHOW(cudaGraphMemcpyNodeGetParams(from, &found)), SHOW(found.srcArray == array),
        SHOW(found.kind);
    SHOW(found.srcPos.x), SHOW(found.extent.width);
    run("through an array", instance(graph), values, 4);
}

static void say(void *text) { printf("host node: %s\n", (char *)text); }

static void others() {
    cudaGraph_t graph = new_graph(), inner = new_graph(), held;
    cudaEvent_t first, second, found;
    OK(cudaEventCreate(&first));
    OK(cudaEventCreate(&second));
    Node child, record, wait, host;
    kernel(inner, values, 2, {kernel(inner, values, 1)});
    OK(cudaGraphAddChildGraphNode(&child, graph, nullptr, 0, inner));
    SHOW(cudaGraphChildGraphNodeGetGraph(child, &held)), SHOW(held == inner);
    SHOW(cudaGraphDestroy(held));
    Append launch(values, 5);
    OK(cudaGraphKernelNodeSetParams(nodes_of(held)[0], &launch));
    OK(cudaGraphAddEventRecordNode(&record, graph, &child, 1, first));
    OK(cudaGraphAddEventWaitNode(&wait, graph, &record, 1, first));
    cudaHostNodeParams call = {nullptr, (void *)"one"}, seen;
    SHOW(cudaGraphAddHostNode(&host, graph, &wait, 1, &call));
    call.fn = say;
    OK(cudaGraphAddHostNode(&host, graph, &wait, 1, &call));
    SHOW(cudaGraphHostNodeGetParams(host, &seen)), SHOW(seen.fn == say);
    SHOW(cudaGraphEventRecordNodeGetEvent(record, &found)), SHOW(found == first);
    SHOW(cudaGraphEventRecordNodeGetEvent(wait, &found)),
        SHOW(cudaGraphChildGraphNodeGetGraph(wait, &held));
    describe("others", graph);
    cudaGraphExec_t executable = instance(graph);
    run("child", executable, values);
    SHOW(cudaEventQuery(first));
    call.userData = (void *)"two", launch.digit = 6;
    SHOW(cudaGraphExecHostNodeSetParams(executable, host, &call));
    SHOW(cudaGraphExecEventRecordNodeSetEvent(executable, record, second));
    SHOW(cudaGraphExecEventWaitNodeSetEvent(executable, wait, second));
    SHOW(cudaGraphExecKernelNodeSetParams(executable, nodes_of(held)[1], &launch));
    run("a child's node changed", executable, values);
    float time;
    SHOW(cudaEventElapsedTime(&time, first, second)), SHOW(time > 0);
    SHOW(cudaGraphExecChildGraphNodeSetParams(executable, child, inner));
    empty(inner);
    SHOW(cudaGraphExecChildGraphNodeSetParams(executable, child, inner));
    run("child changed", executable, values);
    SHOW(cudaGraphEventWaitNodeSetEvent(wait, second)),
        SHOW(cudaGraphEventRecordNodeSetEvent(record, second));
    SHOW(cudaGraphEventWaitNodeGetEvent(wait, &found)), SHOW(found == second);
    SHOW(cudaGraphHostNodeSetParams(host, &call));

    char path[] = "/tmp/graph-XXXXXX", text[8192] = {};
    int file = mkstemp(path);
    SHOW(cudaGraphDebugDotPrint(graph, path, cudaGraphDebugDotFlagsVerbose));
    SHOW(read(file, text, sizeof text - 1) > 0), SHOW(!strncmp(text, "digraph", 7));
    SHOW(strstr(text, "append") && strstr(text, "->") && strstr(text, "EVENT_RECORD"));
    unlink(path);
    SHOW(cudaGraphDebugDotPrint(graph, "/no/such/folder", 0)),
        SHOW(cudaGraphDebugDotPrint(graph, nullptr, 0));
}

static void any_kind() {
    cudaGraph_t graph = new_graph(), inner = new_graph(), held;
    Node fill, launch, copy, child;
    Append arguments(values, 4);
    cudaGraphNodeParams set = {cudaGraphNodeTypeMemset}, call = {cudaGraphNodeTypeKernel};
    cudaGraphNodeParams move = {cudaGraphNodeTypeMemcpy}, nested = {cudaGraphNodeTypeGraph};
    cudaGraphNodeParams nothing = {cudaGraphNodeTypeEmpty}, unknown = {(cudaGraphNodeType)99};
    set.memset = {values, 0, 3, 4, 1, 1};
    call.kernel.func = (void *)append, call.kernel.gridDim = call.kernel.blockDim = dim3(1);
    call.kernel.kernelParams = arguments.arguments;
    move.memcpy.copyParams.srcPtr = {values, 4, 4, 1},
    move.memcpy.copyParams.dstPtr = {values + 1, 4, 4, 1};
    move.memcpy.copyParams.extent = {4, 1, 1}, move.memcpy.copyParams.kind = cudaMemcpyDefault;
    kernel(inner, values, 9);
    nested.graph = {inner, cudaGraphChildGraphOwnershipMove};
    SHOW(cudaGraphAddNode(&fill, graph, nullptr, nullptr, 0, &set));
    SHOW(cudaGraphAddNode(&launch, graph, &fill, nullptr, 1, &call));
    SHOW(cudaGraphAddNode(&copy, graph, &launch, nullptr, 1, &move));
    SHOW(cudaGraphAddNode(&child, graph, &copy, nullptr, 1, &nested));
    SHOW(cudaGraphChildGraphNodeGetGraph(child, &held)), SHOW(held == inner);
    SHOW(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &nothing));
    SHOW(cudaGraphNodeSetParams(node, &nothing));
    SHOW(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &unknown));
    SHOW(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, nullptr));
    nothing.reserved2 = 1;
    SHOW(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &nothing));
    SHOW(cudaGraphNodeSetParams(fill, &call));
    set.memset.value = 2;
    SHOW(cudaGraphNodeSetParams(fill, &set));
    cudaGraphExec_t executable = instance(graph);
    run("of any kind", executable, values, 2);
    arguments.digit = 5;
    SHOW(cudaGraphExecNodeSetParams(executable, launch, &call));
    SHOW(cudaGraphExecNodeSetParams(executable, launch, &set));
    run("changed", executable, values, 2);
}

static void update(const char *label, cudaGraphExec_t executable, cudaGraph_t graph) {
    cudaGraphExecUpdateResultInfo info = {};
    int error = cudaGraphExecUpdate(executable, graph, &info);
    printf("%s: %d, result %d at %d from %d\n", label, error, info.result,
           place(graph, info.errorNode), place(graph, info.errorFromNode));
}

static void updates() {
    cudaGraph_t graph = new_graph(), next;
    Node a = kernel(graph, values, 1), b = kernel(graph, values, 2, {a});
    kernel(graph, values, 3, {b});
    cudaGraphExec_t executable = instance(graph);
    next = new_graph(),
    kernel(next, values, 6, {kernel(next, values, 5, {kernel(next, values, 4)})});
    update("arguments", executable, next);
    Append launch(values, 0);
    launch.func = (void *)negate;
    OK(cudaGraphKernelNodeSetParams(nodes_of(next)[2], &launch));
    OK(cudaGraphNodeSetEnabled(executable, b, 0));
    update("function", executable, next);
    run("updated", executable, values);
    SHOW(cudaGraphExecKernelNodeSetParams(executable, nodes_of(next)[0], &launch));
    SHOW(cudaGraphNodeSetEnabled(executable, b, 1));
    empty(next);
    update("one more", executable, next);
    next = new_graph(), empty(next, {kernel(next, values, 8, {kernel(next, values, 7)})});
    update("another type", executable, next);
    next = new_graph(), a = kernel(next, values, 7), kernel(next, values, 8, {a}),
    kernel(next, values, 9, {a});
    update("another edge", executable, next);
    next = new_graph(), a = kernel(next, values, 7), b = kernel(next, values, 8, {a}),
    kernel(next, values, 9, {a, b});
    update("one more edge", executable, next);
    run("not updated", executable, values);
    next = new_graph(), a = kernel(next, values, 7), b = kernel(next, values, 8),
    node = kernel(next, values, 9);
    OK(cudaGraphAddDependencies(next, &node, &b, nullptr, 1));
    OK(cudaGraphAddDependencies(next, &b, &a, nullptr, 1));
    update("made in another order", executable, next);
    run("then", executable, values);
}

// Long runs of kernels, launched often enough to be made ready, and changed in between.
static void long_runs() {
    cudaGraph_t graph = new_graph();
    std::vector<Node> last;
    for (int i = 0; i < 20; i++) last = {kernel(graph, values + i / 4, i % 9 + 1, last)};
    auto nodes = nodes_of(graph);
    cudaGraphExec_t executable = instance(graph);
    cudaGraphExecUpdateResultInfo info;
    Append launch(values, 0);
    OK(cudaGraphUpload(executable, stream));
    for (int i = 0; i < 24; i++) {
        if (i == 2) OK(cudaGraphNodeSetEnabled(executable, nodes[9], 0));
        if (i == 4) OK(cudaGraphExecKernelNodeSetParams(executable, nodes[0], &launch));
        if (i == 23) OK(cudaGraphExecUpdate(executable, graph, &info));
        if (i < 6 || i > 20) run("long", executable, values, 5);
        else OK(cudaGraphLaunch(executable, stream) || cudaMemsetAsync(values, 0, 20, stream));
    }
    OK(cudaGraphLaunch(executable, stream));
    OK(cudaGraphExecDestroy(executable));
    fetch("destroyed at once", values, 5);
    OK(cudaMemset(values, 0, 20));
}

int main() {
    OK(cudaStreamCreate(&stream));
    OK(cudaMallocHost(&pinned, 64));
    values = on_device<int>(16);
    SECTION(edges), SECTION(edge_data), SECTION(kernels), SECTION(copies), SECTION(others);
    SECTION(any_kind), SECTION(updates), SECTION(long_runs);
}
