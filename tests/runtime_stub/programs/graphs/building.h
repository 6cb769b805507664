/* What the programs about graphs share. */
#pragma once
#include <cuda.h>

#include <cstring>
#include <vector>

#include "check.h"

typedef cudaGraphNode_t Node;
static cudaStream_t stream;

// Digits show the order in which nodes ran.
__global__ void append(int *value, int digit) {
    value[threadIdx.x] = value[threadIdx.x] * 10 + digit;
}

inline cudaGraph_t new_graph() {
    cudaGraph_t graph;
    OK(cudaGraphCreate(&graph, 0));
    return graph;
}

inline Node empty(cudaGraph_t graph, std::vector<Node> after = {}) {
    Node node;
    OK(cudaGraphAddEmptyNode(&node, graph, after.data(), after.size()));
    return node;
}

struct Append : cudaKernelNodeParams {
    int *value, digit;
    void *arguments[2] = {&value, &digit};
    Append(int *value, int digit)
        : cudaKernelNodeParams{(void *)append, 1, 1, 0, arguments}, value(value), digit(digit) {}
};

inline Node kernel(cudaGraph_t graph, int *value, int digit, std::vector<Node> after = {}) {
    Node node;
    Append launch(value, digit);
    OK(cudaGraphAddKernelNode(&node, graph, after.data(), after.size(), &launch));
    return node;
}

inline std::vector<Node> nodes_of(cudaGraph_t graph) {
    size_t count = 0;
    OK(cudaGraphGetNodes(graph, nullptr, &count));
    std::vector<Node> nodes(count);
    if (count) OK(cudaGraphGetNodes(graph, nodes.data(), &count));
    return nodes;
}

inline int place(cudaGraph_t graph, Node node) {
    auto nodes = nodes_of(graph);
    for (size_t i = 0; i < nodes.size(); i++)
        if (nodes[i] == node) return i;
    return -1;
}

inline void describe(const char *label, cudaGraph_t graph) {
    Node from[32], to[32];
    cudaGraphEdgeData data[32];
    size_t count = 32;
    printf("%s: types", label);
    for (Node node : nodes_of(graph)) {
        cudaGraphNodeType type;
        OK(cudaGraphNodeGetType(node, &type));
        printf(" %d", type);
    }
    OK(cudaGraphGetEdges(graph, from, to, data, &count));
    printf(", edges");
    for (size_t i = 0; i < count; i++) {
        printf(" %d>%d", place(graph, from[i]), place(graph, to[i]));
        if (data[i].type || data[i].from_port) printf("(%d,%d)", data[i].from_port, data[i].type);
    }
    printf("\n");
}

inline cudaGraphExec_t instance(cudaGraph_t graph, int flags = 0) {
    cudaGraphExec_t executable = nullptr;
    OK(cudaGraphInstantiate(&executable, graph, flags));
    return executable;
}

// Shows the values after a launch, and clears them.
inline void run(const char *label, cudaGraphExec_t executable, int *values, int count = 1) {
    OK(cudaGraphLaunch(executable, stream));
    fetch(label, values, count);
    OK(cudaMemset(values, 0, count * sizeof *values));
}

#define SECTION(name) (printf("-- " #name "\n"), cudaGetLastError(), name())
