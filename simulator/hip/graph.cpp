// HIP's calls that build, instantiate, update and launch graphs.
#include "hip/graph.h"

#include <algorithm>

namespace sim {

Graphs &graphs() {
  static Graphs &instance = *new Graphs;
  return instance;
}

Graph::Graph(const Graph &other) {
  for (hipGraphNode_t node : other.nodes)
    nodes.push_back(graphs().nodes.add(std::make_shared<Node>(graphs().nodes[node])));
}

Graph::~Graph() {
  // Out of the table before it dies: a child graph's node removes more nodes.
  for (hipGraphNode_t node : nodes) graphs().nodes.objects.extract(node);
}

size_t Graph::placeOf(hipGraphNode_t node) const {
  const auto found = std::find(nodes.rbegin(), nodes.rend(), node);
  require(found != nodes.rend());
  return nodes.rend() - found - 1;
}

hipGraphNode_t Graph::add(Work work, const hipGraphNode_t *dependencies, size_t count) {
  require(dependencies || !count);
  Node node{std::move(work)};
  for (size_t i = 0; i < count; i++) node.after.push_back(placeOf(dependencies[i]));
  return nodes.emplace_back(graphs().nodes.add(std::make_shared<Node>(std::move(node))));
}

std::vector<size_t> Graph::order() const {
  std::vector<std::vector<size_t>> followers(nodes.size());
  std::vector<size_t> waitsFor(nodes.size()), ready, ordered;
  for (size_t i = 0; i < nodes.size(); i++) {
    for (size_t before : graphs().nodes[nodes[i]].after)
      followers[before].push_back(i), waitsFor[i]++;
    if (!waitsFor[i]) ready.push_back(i);
  }
  for (Random random(setting("PTXC_SIM_SEED", 0)); !ready.empty();) {
    std::swap(ready[random.next() % ready.size()], ready.back());
    ordered.push_back(ready.back());
    ready.pop_back();
    for (size_t follower : followers[ordered.back()])
      if (!--waitsFor[follower]) ready.push_back(follower);
  }
  require(ordered.size() == nodes.size());  // else there is a cycle
  return ordered;
}

void Graph::run() const {
  for (size_t place : order()) graphs().nodes[nodes[place]].work.run();
}

}  // namespace sim

using namespace sim;

namespace {

struct Executable {
  Graph graph;
  std::vector<hipGraphNode_t> originals;
};

auto &executables() {
  static auto &instance = *new Handles<Executable, hipGraphExec_t, hipErrorInvalidValue>;
  return instance;
}

Work workOf(const hipKernelNodeParams *p, bool cooperative = false) {
  require(p);
  return kernelWork(static_cast<hipFunction_t>(p->func), {p->gridDim.x, p->gridDim.y, p->gridDim.z},
                    {p->blockDim.x, p->blockDim.y, p->blockDim.z}, p->sharedMemBytes,
                    p->kernelParams, p->extra, cooperative);
}

Work workOf(const Graph &graph) {
  return {hipGraphNodeTypeGraph, [copy = std::make_shared<Graph>(graph)] { copy->run(); }};
}

Node &kernelNode(hipGraphNode_t handle) {
  Node &node = graphs().nodes[handle];
  require(node.work.type == hipGraphNodeTypeKernel);
  return node;
}

// In place where it can be, since the caller may hold pointers to the arguments.
void setKernel(hipGraphNode_t handle, const hipKernelNodeParams *parameters) {
  Work &work = kernelNode(handle).work;
  const Work changed = workOf(parameters, work.launch.cooperative);
  work = changed;
}

template <class F>
hipError_t addNode(hipGraphNode_t *node, hipGraph_t graph, const hipGraphNode_t *dependencies,
                   size_t count, F work) {
  return query(node, [&] { return graphs().graphs[graph].add(work(), dependencies, count); });
}

}  // namespace

hipError_t hipGraphCreate(hipGraph_t *graph, unsigned flags) {
  return query(graph,
               [&] { return require(!flags), graphs().graphs.add(std::make_shared<Graph>()); });
}
hipError_t hipGraphClone(hipGraph_t *clone, hipGraph_t graph) {
  return query(
      clone, [&] { return graphs().graphs.add(std::make_shared<Graph>(graphs().graphs[graph])); });
}
hipError_t hipGraphDestroy(hipGraph_t graph) {
  return api([&] { graphs().graphs.remove(graph); });
}

hipError_t hipGraphGetNodes(hipGraph_t graph, hipGraphNode_t *nodes, size_t *count) {
  return query(count, [&] {
    const auto &all = graphs().graphs[graph].nodes;
    for (size_t i = 0; nodes && i < *count; i++) nodes[i] = i < all.size() ? all[i] : nullptr;
    return nodes ? std::min(*count, all.size()) : all.size();
  });
}

hipError_t hipGraphNodeGetType(hipGraphNode_t node, hipGraphNodeType *type) {
  return query(type, [&] { return graphs().nodes[node].work.type; });
}

hipError_t hipGraphAddDependencies(hipGraph_t handle, const hipGraphNode_t *from,
                                   const hipGraphNode_t *to, size_t count) {
  return api([&] {
    const Graph &graph = graphs().graphs[handle];
    require(!count || (from && to));
    for (size_t i = 0; i < count; i++) {
      const size_t before = graph.placeOf(from[i]);
      std::vector<size_t> &after = graphs().nodes[to[i]].after;
      require(graph.placeOf(to[i]) != before && !std::ranges::count(after, before));
      after.push_back(before);
    }
  });
}

hipError_t hipGraphAddEmptyNode(hipGraphNode_t *node, hipGraph_t graph, const hipGraphNode_t *after,
                                size_t count) {
  return addNode(node, graph, after, count, [] { return Work(); });
}
hipError_t hipGraphAddKernelNode(hipGraphNode_t *node, hipGraph_t graph,
                                 const hipGraphNode_t *after, size_t count,
                                 const hipKernelNodeParams *p) {
  return addNode(node, graph, after, count, [&] { return workOf(p); });
}
hipError_t hipGraphAddHostNode(hipGraphNode_t *node, hipGraph_t graph, const hipGraphNode_t *after,
                               size_t count, const hipHostNodeParams *p) {
  return addNode(node, graph, after, count, [&] {
    require(p && p->fn);
    return Work{hipGraphNodeTypeHost, [call = *p] { call.fn(call.userData); }};
  });
}
hipError_t hipGraphAddMemsetNode(hipGraphNode_t *node, hipGraph_t graph,
                                 const hipGraphNode_t *after, size_t count,
                                 const hipMemsetParams *p) {
  return addNode(node, graph, after, count, [&] { return require(p), fillWork(*p); });
}
hipError_t hipGraphAddMemcpyNode1D(hipGraphNode_t *node, hipGraph_t graph,
                                   const hipGraphNode_t *after, size_t count, void *to,
                                   const void *from, size_t size, hipMemcpyKind kind) {
  return addNode(node, graph, after, count, [&] { return copyWork(to, from, size, kind); });
}
hipError_t hipGraphAddChildGraphNode(hipGraphNode_t *node, hipGraph_t graph,
                                     const hipGraphNode_t *after, size_t count, hipGraph_t child) {
  return addNode(node, graph, after, count, [&] { return workOf(graphs().graphs[child]); });
}

hipError_t hipGraphKernelNodeGetParams(hipGraphNode_t handle, hipKernelNodeParams *p) {
  return query(p, [&]() -> hipKernelNodeParams {
    Node &node = kernelNode(handle);
    Request &r = node.work.launch;
    node.pointers.clear();
    for (const Kernel::Argument &argument : r.kernel->arguments)
      if (!argument.isHidden()) node.pointers.push_back(r.arguments.data() + argument.offset);
    return {dim3(r.block[0], r.block[1], r.block[2]),
            nullptr,
            const_cast<Kernel *>(r.kernel.get()),
            dim3(r.grid[0], r.grid[1], r.grid[2]),
            node.pointers.data(),
            r.dynamicLds};
  });
}

hipError_t hipGraphKernelNodeSetParams(hipGraphNode_t node, const hipKernelNodeParams *p) {
  return api([&] { setKernel(node, p); });
}

hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t *executable, hipGraph_t handle,
                                        unsigned long long flags) {
  return query(executable, [&] {
    require(!flags || flags == hipGraphInstantiateFlagAutoFreeOnLaunch ||
            flags == hipGraphInstantiateFlagUseNodePriority);
    const Graph &graph = graphs().graphs[handle];
    graph.order();
    return executables().add(std::make_shared<Executable>(graph, graph.nodes));
  });
}
hipError_t hipGraphInstantiate(hipGraphExec_t *executable, hipGraph_t graph, hipGraphNode_t *,
                               char *, size_t) {
  return hipGraphInstantiateWithFlags(executable, graph, 0);
}
hipError_t hipGraphExecDestroy(hipGraphExec_t executable) {
  return api([&] { executables().remove(executable); });
}
hipError_t hipGraphUpload(hipGraphExec_t executable, hipStream_t stream) {
  return api([&] { executables()[executable], streamOf(stream); });
}

hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t stream) {
  return api([&] {
    const Graph &graph = executables()[executable].graph;
    streamOf(stream).capture ? submit(stream, workOf(graph)) : graph.run();
  });
}

hipError_t hipGraphExecKernelNodeSetParams(hipGraphExec_t handle, hipGraphNode_t node,
                                           const hipKernelNodeParams *p) {
  return api([&] {
    const Executable &executable = executables()[handle];
    const auto found = std::ranges::find(executable.originals, node);
    require(found != executable.originals.end());
    setKernel(executable.graph.nodes[found - executable.originals.begin()], p);
  });
}

hipError_t hipGraphExecUpdate(hipGraphExec_t executable, hipGraph_t graph, hipGraphNode_t *culprit,
                              hipGraphExecUpdateResult *result) {
  return api([&] {
    require(culprit && result);
    const auto &own = executables()[executable].graph.nodes, &given = graphs().graphs[graph].nodes;
    auto expect = [&](bool same, hipGraphNode_t node, hipGraphExecUpdateResult otherwise) {
      *culprit = same ? nullptr : node;
      *result = same ? hipGraphExecUpdateSuccess : otherwise;
      require(same, hipErrorGraphExecUpdateFailure);
    };
    expect(own.size() == given.size(), nullptr, hipGraphExecUpdateErrorTopologyChanged);
    const auto &nodes = graphs().nodes;
    for (size_t i = 0; i < own.size(); i++) {
      expect(nodes[own[i]].work.type == nodes[given[i]].work.type, given[i],
             hipGraphExecUpdateErrorNodeTypeChanged);
      expect(nodes[own[i]].after == nodes[given[i]].after, given[i],
             hipGraphExecUpdateErrorTopologyChanged);
    }
    for (size_t i = 0; i < own.size(); i++) nodes[own[i]].work = nodes[given[i]].work;
  });
}
