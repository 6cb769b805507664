// Conditional nodes.
#include "building.h"

__global__ void choose(cudaGraphConditionalHandle handle, int *from) {
    cudaGraphSetConditional(handle, *from);
}
__global__ void count_down(cudaGraphConditionalHandle handle, int *left) {
    cudaGraphSetConditional(handle, --*left > 0);
}

static int *values;
static Node node;

static cudaGraph_t *conditional(cudaGraph_t graph, cudaGraphConditionalHandle handle,
                                cudaGraphConditionalNodeType type, unsigned size,
                                std::vector<Node> after = {}) {
    cudaGraphNodeParams made = {cudaGraphNodeTypeConditional};
    made.conditional = {handle, type, size};
    printf("type %d of %u: %d\n", type, size,
           cudaGraphAddNode(&node, graph, after.data(), nullptr, after.size(), &made));
    return made.conditional.phGraph_out;
}

static void branches(cudaGraphConditionalNodeType type, unsigned size) {
    cudaGraph_t graph = new_graph();
    cudaGraphConditionalHandle handle;
    OK(cudaGraphConditionalHandleCreate(&handle, graph));
    OK(cudaStreamBeginCaptureToGraph(stream, graph, nullptr, nullptr, 0,
                                     cudaStreamCaptureModeGlobal));
    choose<<<1, 1, 0, stream>>>(handle, values + 1);
    OK(cudaStreamEndCapture(stream, &graph));
    cudaGraph_t *bodies = conditional(graph, handle, type, size, nodes_of(graph));
    for (unsigned i = 0; i < size; i++) kernel(bodies[i], values, i + 1);
    kernel(graph, values, 9, {node});
    cudaGraphExec_t executable = instance(graph);
    for (int choice : {0, 1, 2, 3}) {
        OK(cudaMemcpy(values + 1, &choice, 4, cudaMemcpyHostToDevice));
        run("chosen", executable, values);
    }
}

static void loop() {
    cudaGraph_t graph = new_graph(), clone;
    cudaGraphConditionalHandle handle, inner;
    cudaGraphExec_t executable;
    cudaGraphInstantiateParams how = {};
    SHOW(cudaGraphConditionalHandleCreate(&handle, graph, 1, 8));
    OK(cudaGraphConditionalHandleCreate(&handle, graph, 1, cudaGraphCondAssignDefault));
    SHOW(cudaGraphInstantiateWithParams(&executable, graph, &how)), SHOW(how.result_out);
    conditional(graph, handle, cudaGraphCondTypeWhile, 2);
    conditional(graph, handle, cudaGraphCondTypeIf, 0);
    conditional(graph, 0, cudaGraphCondTypeIf, 1);
    cudaGraph_t body = conditional(graph, handle, cudaGraphCondTypeWhile, 1)[0];
    conditional(graph, handle, cudaGraphCondTypeIf, 1);
    SHOW(cudaGraphDestroy(body)), SHOW(cudaGraphClone(&clone, graph));
    OK(cudaGraphConditionalHandleCreate(&inner, body, 1, cudaGraphCondAssignDefault));
    kernel(conditional(body, inner, cudaGraphCondTypeIf, 1)[0], values, 7);
    OK(cudaStreamBeginCaptureToGraph(stream, body, &node, nullptr, 1, cudaStreamCaptureModeGlobal));
    count_down<<<1, 1, 0, stream>>>(handle, values + 1);
    OK(cudaStreamEndCapture(stream, nullptr));
    executable = instance(graph);
    for (int turns : {3, 1}) {
        OK(cudaMemcpy(values + 1, &turns, 4, cudaMemcpyHostToDevice));
        run("turns", executable, values);
    }
    SHOW(cudaGraphInstantiate(&executable, graph));
    SHOW(cudaGraphAddChildGraphNode(&node, new_graph(), nullptr, 0, graph));
}

int main() {
    OK(cudaStreamCreate(&stream));
    values = on_device<int>(2);
    branches(cudaGraphCondTypeIf, 1);
    branches(cudaGraphCondTypeIf, 2);
    branches(cudaGraphCondTypeSwitch, 3);
    SECTION(loop);
}
