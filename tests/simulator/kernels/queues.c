// Kernels that depend on other queues, other devices and the host.
#include "kernel.h"

KERNEL fill(u32 *to, u64 value) { to[ID] = value; }

KERNEL copy(u32 *to, const u32 *from) { to[ID] = from[ID]; }

// Waits until the word is `turn`, and passes the turn on.
KERNEL relay(u32 *word, u64 turn) {
  while (__atomic_load_n(word, __ATOMIC_ACQUIRE) != turn) continue;
  __atomic_store_n(word, turn + 1, __ATOMIC_RELEASE);
}

KERNEL trap(void) { __builtin_trap(); }
