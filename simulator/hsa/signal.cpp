#include "hsa/signal.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

#include "hsa/engine.h"
#include "hsa/pages.h"

namespace sim {
namespace {

constexpr u64 SIGNALS_IN_A_BLOCK = 512;
// A kernel may change a signal without an interrupt, so waits look again by themselves.
constexpr u64 LONGEST_SLEEP = 100'000'000;

struct Handler {
  Signal *signal;
  hsa_signal_condition_t condition;
  i64 operand;
  hsa_amd_signal_handler call;
  void *argument;
};

std::vector<Signal *> freeSignals;
Bell changed;
std::mutex handlerLock;
std::vector<Handler> newHandlers;

// As in ROCr, one thread calls all handlers, and keeps those that return true.
void callHandlers() {
  std::vector<Handler> handlers;
  while (true) {
    const u32 seen = changed.count();
    {
      const std::lock_guard guard(handlerLock);
      handlers.insert(handlers.end(), newHandlers.begin(), newHandlers.end());
      newHandlers.clear();
    }
    bool called = false;
    std::erase_if(handlers, [&](const Handler &handler) {
      const i64 value = handler.signal->value;
      if (!satisfies(value, handler.condition, handler.operand)) return false;
      called = true;
      if (handler.call(value, handler.argument)) return false;
      return handler.signal->watchers--, true;
    });
    if (!called) changed.await(seen, handlers.empty() ? UINT64_MAX : LONGEST_SLEEP);
  }
}

void announce(Signal &signal) {
  if (signal.kind == Signal::Doorbell) return ringDoorbell(*signal.queue);
  if (signal.watchers) changed.ring();
  engine::stir();
}

i64 await(Signal &signal, u32 condition, i64 operand, u64 timeout) {
  i64 value = signal.value;
  if (satisfies(value, condition, operand)) return value;
  signal.watchers++;
  // A thread that comes back to wait for hostcalls has just answered one.
  signal.marksWorkDone ? engine::urge() : engine::stir();
  for (const u64 start = now();;) {
    const u32 seen = changed.count();
    const u64 waited = now() - start;
    value = signal.value;
    if (satisfies(value, condition, operand) || waited >= timeout) break;
    // After a fault the work never ends. HIP asks for errors when its seconds of patience run out.
    if (engine::hasFailed() && signal.marksWorkDone && timeout != UINT64_MAX) timeout = 1'000'000;
    changed.await(seen, std::min(timeout - std::min(waited, timeout), LONGEST_SLEEP));
  }
  signal.watchers--;
  return value;
}

// A thread that reads one unfinished signal over and over is waiting for it.
i64 poll(Signal &signal) {
  static thread_local const Signal *last;
  static thread_local u32 repeats;
  const i64 value = signal.value;
  repeats = last == &signal ? repeats + 1 : 0, last = &signal;
  if (repeats >= 16 && value > 0 && signal.marksWorkDone) engine::urge();
  return value;
}

}  // namespace

void Bell::ring() {
  rings++;
  if (sleepers) syscall(SYS_futex, &rings, FUTEX_WAKE_PRIVATE, INT_MAX);
}

void Bell::await(u32 seen, u64 nanoseconds) {
  const timespec span = {time_t(nanoseconds / 1'000'000'000), long(nanoseconds % 1'000'000'000)};
  sleepers++;
  syscall(SYS_futex, &rings, FUTEX_WAIT_PRIVATE, seen, nanoseconds == UINT64_MAX ? nullptr : &span);
  sleepers--;
}

// Blocks are never given back, so a late look at a destroyed signal does no harm.
Signal &Signal::create(i64 value) {
  if (freeSignals.empty()) {
    constexpr u64 BYTES = SIGNALS_IN_A_BLOCK * sizeof(Signal);
    u8 *block = mapPages(BYTES);
    runtime().memory.add({u64(block), BYTES, Region::Pinned});
    for (u64 at = 0; at < BYTES; at += sizeof(Signal))
      freeSignals.push_back(new (block + at) Signal);
  }
  Signal &signal = *freeSignals.back();
  freeSignals.pop_back();
  signal.kind = User, signal.value = value, signal.marksWorkDone = false;
  signal.startTime = signal.endTime = 0;
  return signal;
}

// One that a handler still watches must keep its value, and is not used again.
void Signal::destroy() {
  kind = Free;
  if (!watchers) freeSignals.push_back(this);
}

bool satisfies(i64 value, u32 condition, i64 operand) {
  switch (condition) {
    case HSA_SIGNAL_CONDITION_EQ: return value == operand;
    case HSA_SIGNAL_CONDITION_NE: return value != operand;
    case HSA_SIGNAL_CONDITION_LT: return value < operand;
    default: return value >= operand;
  }
}

void wakeWatchers() { changed.ring(); }

}  // namespace sim

using namespace sim;

hsa_status_t hsa_amd_signal_create(hsa_signal_value_t value, uint32_t, const hsa_agent_t *,
                                   uint64_t, hsa_signal_t *signal) {
  return api([&] { require(signal), *signal = Signal::create(value).handle(); });
}

hsa_status_t hsa_signal_create(hsa_signal_value_t value, uint32_t count,
                               const hsa_agent_t *consumers, hsa_signal_t *signal) {
  return hsa_amd_signal_create(value, count, consumers, 0, signal);
}

hsa_status_t hsa_signal_destroy(hsa_signal_t signal) {
  return api([&] {
    require(signal.handle);
    require(signalOf(signal).kind == Signal::User, HSA_STATUS_ERROR_INVALID_SIGNAL);
    signalOf(signal).destroy();
  });
}

hsa_status_t hsa_amd_signal_value_pointer(hsa_signal_t signal,
                                          volatile hsa_signal_value_t **pointer) {
  return guarded([&] {
    require(signal.handle && pointer);
    *pointer = reinterpret_cast<i64 *>(&signalOf(signal).value);
  });
}

hsa_status_t hsa_amd_signal_async_handler(hsa_signal_t handle, hsa_signal_condition_t condition,
                                          hsa_signal_value_t operand, hsa_amd_signal_handler call,
                                          void *argument) {
  return guarded([&] {
    require(handle.handle && call);
    [[maybe_unused]] static const bool started = (startThread(callHandlers), true);
    Signal &signal = signalOf(handle);
    signal.watchers++;
    {
      const std::lock_guard guard(handlerLock);
      newHandlers.push_back({&signal, condition, operand, call, argument});
    }
    changed.ring();
    if (signal.marksWorkDone) engine::urge();
  });
}

// Every order of memory gets the strongest.
#define READS(order)                                                                           \
  hsa_signal_value_t hsa_signal_load_##order(hsa_signal_t s) { return poll(signalOf(s)); }     \
  hsa_signal_value_t hsa_signal_wait_##order(hsa_signal_t s, hsa_signal_condition_t condition, \
                                             hsa_signal_value_t operand, uint64_t timeout,     \
                                             hsa_wait_state_t) {                               \
    return await(signalOf(s), condition, operand, timeout);                                    \
  }
#define WRITE(verb, operator, order)                                       \
  void hsa_signal_##verb##_##order(hsa_signal_t s, hsa_signal_value_t v) { \
    signalOf(s).value operator v, announce(signalOf(s));                   \
  }
#define WRITES(order)                                                          \
  WRITE(store, =, order)                                                       \
  WRITE(add, +=, order)                                                        \
  WRITE(subtract, -=, order)                                                   \
  void hsa_signal_silent_store_##order(hsa_signal_t s, hsa_signal_value_t v) { \
    signalOf(s).value = v;                                                     \
  }

READS(relaxed)
READS(scacquire)
WRITES(relaxed)
WRITES(screlease)

hsa_status_t hsa_amd_profiling_get_dispatch_time(hsa_agent_t, hsa_signal_t signal,
                                                 hsa_amd_profiling_dispatch_time_t *time) {
  return guarded([&] {
    require(signal.handle && time);
    *time = {signalOf(signal).startTime, signalOf(signal).endTime};
  });
}

hsa_status_t hsa_amd_profiling_get_async_copy_time(hsa_signal_t signal,
                                                   hsa_amd_profiling_async_copy_time_t *time) {
  return guarded([&] {
    require(signal.handle && time);
    *time = {signalOf(signal).startTime, signalOf(signal).endTime};
  });
}

// Times are always taken.
hsa_status_t hsa_amd_profiling_async_copy_enable(bool) { return HSA_STATUS_SUCCESS; }
hsa_status_t hsa_amd_profiling_set_profiler_enabled(hsa_queue_t *, int) {
  return HSA_STATUS_SUCCESS;
}
