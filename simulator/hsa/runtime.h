// The state behind ROCr's calls: the agents, their pools and the map of memory, under one lock.
#pragma once

#include <mutex>
#include <new>

#include "hsa/rocm7.h"
#include "machine/dispatch.h"

namespace sim {

// AMD's additions to an enumeration of the HSA standard have types of their own.
template <class Error = hsa_status_t>
void require(bool condition, Error error = HSA_STATUS_ERROR_INVALID_ARGUMENT) {
  if (!condition) throw hsa_status_t(error);
}

struct Agent;

struct Pool {
  Agent *agent;
  hsa_amd_segment_t segment;
  u32 flags;
  u64 size;
};

struct Agent : DeviceState {
  const Target *target = nullptr;  // none for the CPU
  int device = 0;
  u64 usedBytes = 0, scratchLimit = 128 << 20;
  u32 flushRegisters[2] = {};
  std::vector<Pool> pools;

  hsa_agent_t handle() const { return {u64(this)}; }
  u64 bit() const { return target ? 1ull << device : 0; }
};

// What PTXC_SIM_WITHOUT can take from the machine.
struct Features {
  bool pcieAtomics = true, hmm = true, largeBar = true, peers = true;
};

// Lets waiting threads in before the one that has just let go.
class FairMutex {
 public:
  void lock() {
    const std::lock_guard next(turnstile);
    held.lock();
  }
  void unlock() { held.unlock(); }

 private:
  std::mutex turnstile, held;
};

// Never destroyed, as programs call HIP while they exit. The same goes for every static object of
// this library: see __cxa_atexit in system.cpp.
struct Runtime {
  Runtime();
  Agent &cpu() { return agents.front(); }
  Agent &gpu(int device) { return agents[device + 1]; }

  FairMutex lock;
  Memory memory;
  Features features;
  std::deque<Agent> agents;                                        // the CPU, then the GPUs
  std::unordered_map<u64, std::shared_ptr<const Kernel>> kernels;  // by descriptor address
};

Runtime &runtime();
Agent &agentOf(hsa_agent_t);
Agent &gpuOf(hsa_agent_t);
Pool &poolOf(hsa_amd_memory_pool_t);
// The bits of the GPUs among these agents.
u64 devicesAmong(const hsa_agent_t *, u32 count);
// The system's clock, in nanoseconds.
u64 now();
// Prints the message, and keeps it for ptxcSimLastFault.
void report(const std::string &);

// The frame of a call that needs no lock, or takes it by itself.
template <class F>
hsa_status_t guarded(F body) {
  try {
    body();
    return HSA_STATUS_SUCCESS;
  } catch (hsa_status_t error) {
    return error;
  } catch (const std::bad_alloc &) {
    return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  }
}

// The frame of every other call.
template <class F>
hsa_status_t api(F body) {
  const std::lock_guard guard(runtime().lock);
  return guarded(body);
}

// Ends an iteration with what its callback returned, unless that is success.
inline void proceed(hsa_status_t status) { require(status == HSA_STATUS_SUCCESS, status); }

}  // namespace sim
