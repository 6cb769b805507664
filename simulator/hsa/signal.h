// Signals, and how threads sleep on them.
#pragma once

#include <atomic>

#include "hsa/runtime.h"

namespace sim {

// A count that threads can sleep on. Read it, look for what you want, then await a change.
class Bell {
 public:
  u32 count() const { return rings; }
  void ring();
  void await(u32 seen, u64 nanoseconds = UINT64_MAX);

 private:
  std::atomic<u32> rings = 0, sleepers = 0;
};

class Queue;

// The first 64 bytes are amd_signal_t, which the device library reads and writes.
struct alignas(64) Signal {
  enum : i64 { Free = 0, User = 1, Doorbell = -1 } kind = Free;
  std::atomic<i64> value = 0;
  u64 *mailboxAt = &mailbox;  // a kernel that finds one here sends an interrupt
  u32 event = 1, reserved1 = 0;
  u64 startTime = 0, endTime = 0;
  Queue *queue = nullptr;
  u64 reserved3 = 0;

  u64 mailbox = 0;
  std::atomic<u32> watchers = 0;            // waiting threads and handlers
  std::atomic<bool> marksWorkDone = false;  // it has been given as a completion signal

  // Both need the lock.
  static Signal &create(i64 value);
  void destroy();

  hsa_signal_t handle() const { return {u64(this)}; }
};

inline Signal &signalOf(hsa_signal_t signal) { return *reinterpret_cast<Signal *>(signal.handle); }
bool satisfies(i64 value, u32 condition, i64 operand);
// Has every waiting thread and handler look at its signal again.
void wakeWatchers();

}  // namespace sim
