// Graphs, and the capture of a stream into one.
#pragma once

#include "hip/runtime.h"

namespace sim {

struct Node {
  Work work;
  std::vector<size_t> after = {};     // the nodes that it depends on, by their place in the graph
  std::vector<void *> pointers = {};  // to its arguments, for hipGraphKernelNodeGetParams
};

struct Graph {
  Graph() = default;
  Graph(const Graph &);
  ~Graph();

  hipGraphNode_t add(Work, const hipGraphNode_t *dependencies, size_t count);
  size_t placeOf(hipGraphNode_t) const;
  // Places in an order that keeps the dependencies. PTXC_SIM_SEED picks among such orders.
  std::vector<size_t> order() const;
  void run() const;

  std::vector<hipGraphNode_t> nodes;
};

struct Capture {
  hipGraph_t graph;
  Stream *origin;
  u64 id;
  bool spoilt = false, ended = false;
  std::vector<Stream *> members = {};
};

struct Graphs {
  Handles<Graph, hipGraph_t, hipErrorInvalidValue> graphs;
  Handles<Node, hipGraphNode_t, hipErrorInvalidValue> nodes;
};
Graphs &graphs();

}  // namespace sim
