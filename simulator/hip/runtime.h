// The state behind the HIP calls. One lock guards it, and work runs when it is submitted.
#pragma once

#include <hip/hip_runtime_api.h>

#include <functional>
#include <mutex>
#include <new>
#include <utility>

#include "hip/hostcall.h"
#include "machine/dispatch.h"

namespace sim {

// Ends a HIP call with this error unless the condition holds.
inline void require(bool condition, hipError_t error = hipErrorInvalidValue) {
  if (!condition) throw error;
}

// Owns the objects behind one type of handle, so that a stale handle is an error and not a crash.
template <class T, class Handle, hipError_t INVALID>
class Handles {
 public:
  Handle add(std::shared_ptr<T> object) {
    const Handle handle = reinterpret_cast<Handle>(object.get());
    objects[handle] = std::move(object);
    return handle;
  }
  const std::shared_ptr<T> &share(Handle handle) const {
    const auto found = objects.find(handle);
    require(found != objects.end(), INVALID);
    return found->second;
  }
  T &operator[](Handle handle) const { return *share(handle); }
  void remove(Handle handle) { require(objects.erase(handle), INVALID); }

  std::unordered_map<Handle, std::shared_ptr<T>> objects;
};

struct Device : DeviceState {
  const Target *target = nullptr;
  unsigned flags = 0;
  u32 stackBytes = 1024;
  u64 heapBytes = 8 << 20;
  std::unique_ptr<Hostcalls> hostcalls;
  std::unique_ptr<RuntimeBuffer> heap;
  std::deque<Workgroup> groups;
  hipError_t failure = hipSuccess;  // of a launch, until a call that waits reports it
};

struct Request {
  std::shared_ptr<const Kernel> kernel = {};  // keeps its module loaded
  Extent grid = {}, block = {};
  u32 dynamicLds = 0;
  bool cooperative = false;
  std::vector<u8> arguments = {};  // the explicit ones, laid out
};

// Something that a stream or a graph does.
struct Work {
  hipGraphNodeType type = hipGraphNodeTypeEmpty;
  std::function<void()> action = {};
  Request launch = {};  // of a kernel node
  void run() const;
};

struct Capture;

struct Stream {
  int device = 0;
  unsigned flags = 0;
  int priority = 0;
  std::shared_ptr<Capture> capture = {};
  std::vector<hipGraphNode_t> frontier = {};  // what the next captured node depends on
};

struct Runtime {
  Runtime();

  std::recursive_mutex lock;
  Memory memory;
  std::vector<Device> devices;
  Handles<Module, hipModule_t, hipErrorInvalidResourceHandle> modules;
  Handles<Kernel, hipFunction_t, hipErrorInvalidResourceHandle> functions;
  Handles<Stream, hipStream_t, hipErrorInvalidHandle> streams;
  std::string lastFault;
};

Runtime &runtime();
inline thread_local int currentDevice = 0;
inline thread_local hipError_t lastError = hipSuccess;

Device &deviceAt(int index);
// Prints the fault and returns HIP's error for it.
hipError_t report(const Fault &);
// Throws the error of a launch that has failed since the last wait.
void synchronise(int device);

Stream &streamOf(hipStream_t);
// Runs the work, or adds it to the graph that the stream is capturing.
void submit(hipStream_t, Work);
// For calls that wait: they may not be made on a capturing stream, and spoil the capture.
void forbidCapture(Stream &);

Work kernelWork(hipFunction_t, Extent grid, Extent block, u32 dynamicLds, void **parameters,
                void **extra, bool cooperative);
void execute(const Request &);
Work copyWork(void *to, const void *from, size_t size, hipMemcpyKind);
Work fillWork(const hipMemsetParams &);

// The frame of every HIP call.
template <class F>
hipError_t api(F body) {
  Runtime &r = runtime();
  const std::lock_guard guard(r.lock);
  try {
    require(!r.devices.empty(), hipErrorNoDevice);
    body();
    return hipSuccess;
  } catch (hipError_t error) {
    return lastError = error;
  } catch (const Fault &fault) {
    return lastError = report(fault);
  } catch (const std::bad_alloc &) {
    return lastError = hipErrorOutOfMemory;
  }
}

// A call that only stores one value.
template <class T, class F>
hipError_t query(T *result, F value) {
  return api([&] { require(result), *result = value(); });
}

}  // namespace sim
