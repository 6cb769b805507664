// Kernels that a careless machine would let pass.
#include "kernel.h"

KERNEL read_at(u32 *buffer, u32 index) { buffer[0] = buffer[index]; }
KERNEL write_at(u32 *buffer, u32 index) { buffer[index + THREAD] = 1; }
KERNEL add_float(f32 *sum) {
  [[clang::atomic(no_fine_grained_memory, no_remote_memory, ignore_denormal_mode)]] {
    __scoped_atomic_fetch_add(sum + THREAD, 1, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
  }
}

KERNEL read_scratch(u32 *out, u32 index) {
  volatile u32 own[16];
  own[THREAD % 2] = 1;
  out[THREAD] = own[index];
}

KERNEL read_lds(u32 *out, u32 index) {
  SHARED volatile u32 shared[16];
  shared[0] = 1;
  out[THREAD] = shared[index];
}

NOINLINE static u32 descend(u32 depth) {
  volatile u32 frame = depth;
  return depth ? descend(depth - 1) + frame : 0;
}
KERNEL recurse(u32 *out, u32 depth) { *out = descend(depth); }

static const u32 constant[2] = {1, 2};
KERNEL write_constant(u64 *out) {
  *out = (u64)constant;
  **(u32 *volatile *)out = 3;
}

KERNEL trap(u32 *flag) {
  if (*flag == 0) __builtin_trap();
}

KERNEL call_data(void (*function)(void)) { function(); }

// The lanes that lose the lock keep the winner from reaching the unlock.
KERNEL lock_in_wave(u32 *lock) {
  while (__atomic_exchange_n(lock, 1, __ATOMIC_ACQUIRE)) {
  }
  __builtin_amdgcn_wave_barrier();
  __atomic_store_n(lock, 0, __ATOMIC_RELEASE);
}

KERNEL wait_for_last_block(u32 *flag, u32 last) {
  if (BLOCK == last) __atomic_store_n(flag, 1, __ATOMIC_RELAXED);
  while (!__atomic_load_n(flag, __ATOMIC_RELAXED)) {
  }
}

KERNEL count_to(volatile u32 *count, u32 limit) {
  while (*count < limit) ++*count;
}

KERNEL race(u32 *order) {
  for (volatile u32 i = 0; i < 40; i++) {
  }
  if (THREAD % 64 == 0) order[1 + __atomic_fetch_add(order, 1, __ATOMIC_RELAXED)] = ID / 64;
}

KERNEL where(u32 (*out)[7]) {
  const u32 x = THREAD, y = __builtin_amdgcn_workitem_id_y(), z = __builtin_amdgcn_workitem_id_z();
  const u32 row = __builtin_amdgcn_workgroup_id_y(), slice = __builtin_amdgcn_workgroup_id_z();
  const u32 values[] = {slice, row, BLOCK, z, y, x, __builtin_amdgcn_grid_size_z()};
  for (u32 i = 0; i < 7; i++)
    out[((((slice * 3 + row) * 2 + BLOCK) * 3 + z) * 5 + y) * 7 + x][i] = values[i];
}

u32 counter = 40, *counter_at = &counter;
KERNEL bump(u8 small, u64 large) { *counter_at += small + (large >> 32); }
