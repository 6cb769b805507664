// Whole kernels for blocks of 96 threads. `in` has 8 words for each thread, and `out` 8 zeros.
#include "kernel.h"

KERNEL divergent_loops(const u64 *in, u64 *out) {
  u32 n = in[ID] % 1000 + 1, steps = 0;
  if (n % 7 == 0) return;
  while (n != 1 && steps < 200) {
    n = n % 2 ? 3 * n + 1 : n / 2;
    switch (n % 5) {
      case 0: steps += 2; continue;
      case 3: out[8 * ID + 1] += n; break;
    }
    steps++;
  }
  out[8 * ID] = steps;
}

KERNEL scan(const u64 *in, u64 *out) {
  SHARED u64 sums[96];
  SHARED i8 bytes[96];
  sums[THREAD] = in[ID];
  bytes[THREAD] = in[ID] >> 8;
  for (u32 step = 1; step < 96; step *= 2) {
    barrier();
    const u64 before = THREAD >= step ? sums[THREAD - step] : 0;
    barrier();
    sums[THREAD] += before;
  }
  out[8 * ID] = sums[THREAD];
  out[8 * ID + 1] = bytes[95 - THREAD];
}

KERNEL local_arrays(const u64 *in, u64 *out) {
  u16 large[300];
  u32 small[8];
  for (u32 i = 0; i < 300; i++) large[i] = in[ID] >> i % 48;
  for (u32 i = 0; i < 8; i++) small[i] = in[8 * ID + i];
  for (u32 i = 0; i < 20; i++) large[in[ID + i] % 300] += large[in[ID + i + 1] % 300];
  small[in[BLOCK] % 8] ^= 1;
  for (u32 i = 0; i < 7; i++) out[8 * ID + i] = large[in[ID + i] % 300];
  out[8 * ID + 7] = small[in[BLOCK + 1] % 8] + small[THREAD % 8];
}

NOINLINE static u32 fibonacci(u32 n) { return n < 2 ? n : fibonacci(n - 1) ^ 3 * fibonacci(n - 2); }
NOINLINE static u32 twice(u32 n) { return 2 * n; }
NOINLINE static u32 digits(u32 n) {
  volatile u8 kept[12];
  for (u32 i = 0; i < 12; i++) kept[i] = n * i;
  return kept[n % 12];
}
u32 (*table[])(u32) = {fibonacci, twice, digits};

KERNEL calls(const u64 *in, u64 *out) { out[8 * ID] = table[in[ID] % 3](in[ID + 1] % 9); }

NOINLINE static void add_to(u64 *anywhere, u64 value) { anywhere[1] += anywhere[0] * value; }

KERNEL flat_pointers(const u64 *in, u64 *out) {
  SHARED u64 shared[96][2];
  u64 own[2] = {3, 4}, *global = out + 8 * ID;
  shared[THREAD][0] = 5, shared[THREAD][1] = 6, global[0] = 7;
  add_to(THREAD % 3 == 0 ? own : THREAD % 3 == 1 ? (u64 *)shared[THREAD] : global, in[ID]);
  global[2] = own[1], global[3] = shared[THREAD][1];
}

#define ATOMICS(type, at, value)                                 \
  __atomic_fetch_add((type *)(at), value, __ATOMIC_RELAXED);     \
  __atomic_fetch_sub((type *)(at + 1), value, __ATOMIC_RELAXED); \
  __atomic_fetch_xor((type *)(at + 2), value, __ATOMIC_RELAXED); \
  __atomic_fetch_max((type *)(at + 3), value, __ATOMIC_RELAXED); \
  __atomic_fetch_min((type *)(at + 4), value, __ATOMIC_RELAXED); \
  __atomic_fetch_or((type *)(at + 5), value & 1 << THREAD % 29, __ATOMIC_RELAXED);

#define ALL_ATOMICS(at)                                                              \
  ATOMICS(u32, at, (u32)in[ID])                                                      \
  ATOMICS(i32, at + 6, (i32)in[ID]) ATOMICS(u64, at + 12, in[ID])                    \
      ATOMICS(i64, at + 18, (i64)in[ID]) ATOMICS(i16, at + 24, (i16)in[ID])          \
          __atomic_fetch_add((f32 *)(at + 30), in[ID] % 64 / 4.f, __ATOMIC_RELAXED); \
  __atomic_fetch_add((f64 *)(at + 31), in[ID] % 64 / 4., __ATOMIC_RELAXED);

KERNEL atomics(const u64 *in, u64 *out) {
  SHARED u64 shared[96];
  shared[THREAD] = 0;
  barrier();
  ALL_ATOMICS(out)
  ALL_ATOMICS((u64 *)shared)
  // Each thread draws another ticket, in whatever order.
  out[400 + __atomic_fetch_add((u32 *)(out + 32), 1 + (in[ID] == 12345), __ATOMIC_RELAXED)] = 1;
  barrier();
  out[100 + ID] = shared[THREAD];
}

// The first wave waits for the last, and a block for the one before it.
KERNEL waiting(const u64 *in, u64 *out) {
  u64 *flag = out + 8 * BLOCK;
  if (THREAD == 0) {
    while (!__atomic_load_n(flag, __ATOMIC_ACQUIRE)) {
    }
    while (BLOCK && !__atomic_load_n(flag - 7, __ATOMIC_ACQUIRE)) {
    }
    __atomic_store_n(flag + 1, (flag[0] + (BLOCK ? flag[-7] : 0)) | 1, __ATOMIC_RELEASE);
  }
  if (THREAD == 95) __atomic_store_n(flag, in[BLOCK] | 1, __ATOMIC_RELEASE);
}
