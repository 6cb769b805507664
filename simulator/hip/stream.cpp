// HIP's streams, events and stream capture.
#include <algorithm>
#include <chrono>

#include "hip/graph.h"

namespace sim {

void Work::run() const {
  if (type == hipGraphNodeTypeKernel) execute(launch);
  else if (action) action();
}

// Work is done by the time its call returns, so the built-in streams differ only in capture.
Stream &streamOf(hipStream_t handle) {
  if (handle && handle != hipStreamLegacy && handle != hipStreamPerThread)
    return runtime().streams[handle];
  static Stream &legacy = *new Stream;
  static thread_local Stream *perThread;
  if (handle == hipStreamPerThread && !perThread) {
    static auto &kept = *new std::deque<Stream>;
    perThread = &kept.emplace_back();
  }
  Stream &stream = handle == hipStreamPerThread ? *perThread : legacy;
  stream.device = currentDevice;
  return stream;
}

void submit(hipStream_t handle, Work work) {
  Stream &stream = streamOf(handle);
  if (!stream.capture) return work.run();
  require(!stream.capture->spoilt, hipErrorStreamCaptureInvalidated);
  Graph &graph = graphs().graphs[stream.capture->graph];
  stream.frontier = {graph.add(std::move(work), stream.frontier.data(), stream.frontier.size())};
}

void forbidCapture(Stream &stream) {
  if (stream.capture) stream.capture->spoilt = true, throw hipErrorStreamCaptureUnsupported;
}

}  // namespace sim

using namespace sim;

namespace {

constexpr int LEAST_PRIORITY = 1, GREATEST_PRIORITY = -1;

struct Event {
  unsigned flags;
  int device;
  std::optional<std::chrono::steady_clock::time_point> time = {};
  std::shared_ptr<Capture> capture = {};  // in which it was last recorded, and where
  std::vector<hipGraphNode_t> frontier = {};

  bool isCaptured() const { return capture && !capture->ended; }
};

auto &events() {
  static auto &instance = *new Handles<Event, hipEvent_t, hipErrorInvalidHandle>;
  return instance;
}

// Whether all that the other streams captured comes before the end of the first.
bool isJoined(const Capture &capture) {
  const Graph &graph = graphs().graphs[capture.graph];
  std::vector<bool> reached(graph.nodes.size());
  for (hipGraphNode_t node : capture.origin->frontier) reached[graph.placeOf(node)] = true;
  for (size_t i = reached.size(); i--;)
    for (size_t before : graphs().nodes[graph.nodes[i]].after)
      reached[before] = reached[before] || reached[i];
  return std::ranges::all_of(capture.members, [&](const Stream *stream) {
    return std::ranges::all_of(
        stream->frontier, [&](hipGraphNode_t node) { return bool(reached[graph.placeOf(node)]); });
  });
}

void endCapture(std::shared_ptr<Capture> capture) {
  capture->ended = true;
  for (Stream *member : capture->members) member->capture = nullptr, member->frontier.clear();
}

}  // namespace

hipError_t hipStreamCreateWithPriority(hipStream_t *stream, unsigned flags, int priority) {
  return query(stream, [&] {
    require(flags <= hipStreamNonBlocking);
    return runtime().streams.add(std::make_shared<Stream>(
        currentDevice, flags, std::clamp(priority, GREATEST_PRIORITY, LEAST_PRIORITY)));
  });
}
hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags) {
  return hipStreamCreateWithPriority(stream, flags, 0);
}
hipError_t hipStreamCreate(hipStream_t *stream) { return hipStreamCreateWithFlags(stream, 0); }

hipError_t hipStreamDestroy(hipStream_t handle) {
  return api([&] {
    Stream &stream = runtime().streams[handle];
    if (stream.capture && stream.capture->origin == &stream) endCapture(stream.capture);
    if (stream.capture) std::erase(stream.capture->members, &stream);
    runtime().streams.remove(handle);
  });
}

hipError_t hipDeviceGetStreamPriorityRange(int *least, int *greatest) {
  return api([&] {
    if (least) *least = LEAST_PRIORITY;
    if (greatest) *greatest = GREATEST_PRIORITY;
  });
}
hipError_t hipStreamGetFlags(hipStream_t stream, unsigned *flags) {
  return query(flags, [&] { return streamOf(stream).flags; });
}
hipError_t hipStreamGetDevice(hipStream_t stream, hipDevice_t *device) {
  return query(device, [&] { return streamOf(stream).device; });
}

hipError_t hipStreamGetPriority(hipStream_t stream, int *priority) {
  return query(priority, [&] { return streamOf(stream).priority; });
}
hipError_t hipStreamSynchronize(hipStream_t stream) {
  return api([&] { forbidCapture(streamOf(stream)), synchronise(streamOf(stream).device); });
}
hipError_t hipStreamQuery(hipStream_t stream) { return hipStreamSynchronize(stream); }

hipError_t hipLaunchHostFunc(hipStream_t stream, hipHostFn_t function, void *data) {
  return api(
      [&] { require(function), submit(stream, {hipGraphNodeTypeHost, [=] { function(data); }}); });
}
hipError_t hipStreamAddCallback(hipStream_t stream, hipStreamCallback_t callback, void *data,
                                unsigned flags) {
  return api([&] {
    require(callback && !flags);
    forbidCapture(streamOf(stream));
    callback(stream, deviceAt(streamOf(stream).device).failure, data);
  });
}

hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags) {
  return query(event, [&] {
    return require(!(flags & 0x1ffffff8)),
           events().add(std::make_shared<Event>(flags, currentDevice));
  });
}
hipError_t hipEventCreate(hipEvent_t *event) { return hipEventCreateWithFlags(event, 0); }
hipError_t hipEventDestroy(hipEvent_t event) {
  return api([&] { events().remove(event); });
}

hipError_t hipEventRecord(hipEvent_t handle, hipStream_t on) {
  return api([&] {
    Event &event = events()[handle];
    const Stream &stream = streamOf(on);
    require(event.device == stream.device, hipErrorInvalidHandle);
    event.capture = stream.capture, event.frontier = stream.frontier;
    if (!stream.capture) event.time = std::chrono::steady_clock::now();
  });
}

hipError_t hipEventSynchronize(hipEvent_t event) {
  return api([&] {
    require(!events()[event].isCaptured(), hipErrorCapturedEvent),
        synchronise(events()[event].device);
  });
}
hipError_t hipEventQuery(hipEvent_t event) { return hipEventSynchronize(event); }

hipError_t hipEventElapsedTime(float *milliseconds, hipEvent_t start, hipEvent_t stop) {
  return query(milliseconds, [&] {
    const Event &a = events()[start], &b = events()[stop];
    require(
        a.time && b.time && !((a.flags | b.flags) & hipEventDisableTiming) && a.device == b.device,
        hipErrorInvalidHandle);
    return std::chrono::duration<float, std::milli>(*b.time - *a.time).count();
  });
}

// Waiting for a captured event draws the stream into the capture.
hipError_t hipStreamWaitEvent(hipStream_t handle, hipEvent_t awaited, unsigned) {
  return api([&] {
    Stream &stream = streamOf(handle);
    const Event &event = events()[awaited];
    if (!event.isCaptured()) return;
    require(&stream != &streamOf(nullptr), hipErrorStreamCaptureImplicit);
    require(!stream.capture || stream.capture == event.capture, hipErrorStreamCaptureMerge);
    if (!stream.capture) (stream.capture = event.capture)->members.push_back(&stream);
    for (hipGraphNode_t node : event.frontier)
      if (!std::ranges::count(stream.frontier, node)) stream.frontier.push_back(node);
  });
}

hipError_t hipStreamBeginCapture(hipStream_t handle, hipStreamCaptureMode mode) {
  return api([&] {
    static u64 captures = 0;
    Stream &stream = streamOf(handle);
    require(unsigned(mode) <= hipStreamCaptureModeRelaxed);
    require(&stream != &streamOf(nullptr), hipErrorStreamCaptureUnsupported);
    require(!stream.capture || stream.capture->spoilt, hipErrorIllegalState);
    if (stream.capture) endCapture(stream.capture);
    stream.capture = std::make_shared<Capture>(graphs().graphs.add(std::make_shared<Graph>()),
                                               &stream, ++captures);
    stream.capture->members = {&stream};
  });
}

hipError_t hipStreamUpdateCaptureDependencies(hipStream_t handle, hipGraphNode_t *nodes,
                                              size_t count, unsigned flags) {
  return api([&] {
    Stream &stream = streamOf(handle);
    require(stream.capture != nullptr, hipErrorIllegalState);
    if (flags == hipStreamSetCaptureDependencies) stream.frontier.clear();
    stream.frontier.insert(stream.frontier.end(), nodes, nodes + count);
  });
}

hipError_t hipStreamEndCapture(hipStream_t handle, hipGraph_t *graph) {
  return query(graph, [&] {
    *graph = nullptr;
    const std::shared_ptr<Capture> capture = streamOf(handle).capture;
    require(capture != nullptr, hipErrorIllegalState);
    require(capture->origin == &streamOf(handle), hipErrorStreamCaptureUnmatched);
    // As in ROCm, the streams stay in a capture that has failed.
    require(!capture->spoilt, hipErrorStreamCaptureInvalidated);
    require(isJoined(*capture), hipErrorStreamCaptureUnjoined);
    endCapture(capture);
    return capture->graph;
  });
}

hipError_t hipStreamGetCaptureInfo_v2(hipStream_t handle, hipStreamCaptureStatus *status,
                                      unsigned long long *id, hipGraph_t *graph,
                                      const hipGraphNode_t **dependencies, size_t *count) {
  return query(status, [&] {
    const Stream &stream = streamOf(handle);
    if (!stream.capture) return hipStreamCaptureStatusNone;
    if (id) *id = stream.capture->id;
    if (graph) *graph = stream.capture->graph;
    if (dependencies) *dependencies = stream.frontier.data();
    if (count) *count = stream.frontier.size();
    return stream.capture->spoilt ? hipStreamCaptureStatusInvalidated
                                  : hipStreamCaptureStatusActive;
  });
}
hipError_t hipStreamGetCaptureInfo(hipStream_t stream, hipStreamCaptureStatus *status,
                                   unsigned long long *id) {
  return hipStreamGetCaptureInfo_v2(stream, status, id, nullptr, nullptr, nullptr);
}
hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus *status) {
  return hipStreamGetCaptureInfo(stream, status, nullptr);
}

hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode *mode) {
  static thread_local hipStreamCaptureMode current = hipStreamCaptureModeGlobal;
  return query(mode, [&] {
    return require(unsigned(*mode) <= hipStreamCaptureModeRelaxed), std::exchange(current, *mode);
  });
}
