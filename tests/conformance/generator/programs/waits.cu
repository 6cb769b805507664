// Waits between threads that are written in less usual ways.
//#defaults group=waits n=1024 grid=1 block=64
#include "shorthand.cuh"
__device__ inline void add(u32* p, u32 v) {
  __threadfence();
  *(volatile u32*)p = *(volatile u32*)p + v;
  __threadfence();
}

//# ticket awaited with compare-and-swap
KERNEL(u32, u32) {
  u32 mine = atomicAdd(out, 1);
  while (atomicCAS(out + 1, mine, mine) != mine) {}
  add(out + 2, in[TID]);
  atomicAdd(out + 1, 1);
}

//# semaphore that swaps what it last saw
KERNEL(u32, u32) {
  for (u32 old = out[0];;) {
    u32 seen = atomicCAS(out, old, old | 1);
    if (seen == old && !(old & 1)) break;
    old = seen;
  }
  add(out + 1, in[TID]);
  atomicAdd(out, 1);
}

//# lock around a retry loop
__device__ inline u32 fetch_or(u32* p, u32 bits) {
  u32 old = *p, assumed;
  do old = atomicCAS(p, assumed = old, old | bits);
  while (old != assumed);
  return old;
}
KERNEL(u32, u32) {
  while (fetch_or(out, 4) & 4) __threadfence();
  add(out + 1, in[TID]);
  atomicAnd(out, ~4u);
}

//# lock taken by adding one
KERNEL(u32, u32) {
  while (atomicAdd(out, 1) != 0) {}
  add(out + 1, in[TID]);
  atomicExch(out, 0);
}

//# lock taken by a saturating increment
KERNEL(u32, u32) {
  while (atomicInc(out, 0x7fffffff) > 0) {}
  add(out + 1, in[TID]);
  atomicExch(out, 0);
}

//# flag read by adding a zero from memory
KERNEL(u32, u32) {
  u32 zero = out[900];
  while (atomicAdd(out, zero) != 63 - TID) {}
  add(out + 1, in[TID] ^ out[1]);
  atomicExch(out, 64 - TID);
}

//# condition read by a virtual call
struct Gate { __device__ virtual bool open(u32* p) = 0; };
struct Mine : Gate { __device__ bool open(u32* p) override { return *(volatile u32*)p == TID; } };
struct Same : Gate { __device__ bool open(u32* p) override { return atomicOr(p, 0) == TID; } };
CALLED Gate* pick(Gate* a, Gate* b, u32 v) { return v & 1 ? a : b; }
KERNEL(u32, u32) {
  Mine mine;
  Same same;
  Gate* gate = pick(&mine, &same, in[TID]);
  while (!gate->open(out)) {}
  add(out + 1, in[TID] ^ *(volatile u32*)(out + 1) >> 1);
  *(volatile u32*)out = TID + 1;
}

//# try-lock behind a pointer in a function behind a pointer
CALLED bool by_swap(u32* p) { return !atomicCAS(p, 0, 1); }
CALLED bool by_exchange(u32* p) { return !atomicExch(p, 1); }
__device__ bool (*tries[])(u32*) = {by_swap, by_exchange};
CALLED void take(u32* p, u32 v) { while (!tries[v & 1](p)) {} }
CALLED void take_other(u32* p, u32 v) { while (!tries[v >> 1 & 1](p)) {} }
__device__ void (*takes[])(u32*, u32) = {take, take_other};
KERNEL(u32, u32) {
  takes[in[TID] >> 31](out, in[TID]);
  add(out + 1, in[TID]);
  atomicExch(out, 0);
}

//# active lanes meet across a later branch
KERNEL(u32, u32) {
  u32 v = in[TID], mask = __activemask();
  if (v & 1) {
    out[64 + TID] = v;
    v = __shfl_xor_sync(mask, v * 3, 1) + 1;
    out[192 + TID] = v;
  } else {
    v = __shfl_xor_sync(mask, v + in[v % 512], 1) * 5;
    atomicAdd(out + 128, v);
  }
  out[TID] = v;
}

//# barrier number from a register block=192
KERNEL(u32, u32) {
  __shared__ u32 s[192];
  u32 v = in[TID], team = WARP % 3;
  for (u32 i = 0; i <= team; i++) {
    s[TID] = v;
    asm volatile("bar.sync %0, %1;" ::"r"(team + 1), "r"(blockDim.x / 3) : "memory");
    v = v * 3 + s[(TID + 96) % 192];
    asm volatile("bar.sync %0, 64;" ::"r"(team + 1) : "memory");
  }
  out[TID] = v + __syncthreads_count(v & 1);
}

//# rows of eight shuffle by themselves block=8,9
KERNEL(u32, u32) {
  u32 t = TID + 8 * threadIdx.y, v = in[t], mask = 0xffu << threadIdx.y % 4 * 8;
  for (u32 i = 0; i <= threadIdx.y; i++) v += __shfl_down_sync(mask, v, 1, 8) + __popc(__ballot_sync(mask, v & 2));
  if (threadIdx.y & 1) v = __reduce_add_sync(mask, v);
  out[t] = v;
}

//# rows of a warp synchronise on two paths block=16,4
KERNEL(u32, u32) {
  __shared__ u32 s[64];
  u32 t = TID + 16 * threadIdx.y;
  if (threadIdx.y & 1) {
    s[t] = in[t];
    __syncwarp();
    out[t] = s[t ^ 16] + 1;
  } else {
    s[t] = in[in[t] % 512];
    __syncwarp();
    atomicAdd(out + 64 + t, s[t ^ 16]);
  }
}

//# work queue with a lock for each bucket grid=2 block=80
KERNEL(u32, u32) {
  for (u32 i; (i = atomicAdd(out, 1)) < 300;) {
    u32* bucket = out + 2 + in[i] % 5 * 2;
    for (bool done = false; !done;)
      if (atomicExch(bucket, 1) == 0) add(bucket + 1, in[i]), atomicExch(bucket, 0), done = true;
  }
}

//# triangular solve without barriers grid=2 block=72
KERNEL(u32, u32) {
  volatile u32 *ready = out + 256, *x = out;
  u32 row = GID, sum = in[row];
  for (u32 j = 0; row && j < in[row] % 4; j++) {
    u32 column = row - 1 - in[row + 200 * j] % min(row, 6u);
    while (!ready[column]) {}
    __threadfence();
    sum += x[column] * 3;
  }
  x[row] = sum;
  __threadfence();
  ready[row] = 1;
}

//# ring buffer between two warps of a wave
KERNEL(u32, u32) {
  __shared__ volatile u32 ring[2][32], head, tail;
  head = tail = 0;
  __syncthreads();
  u32 sum = 0;
  for (u32 i = 0; i < 7; i++) {
    if (WARP) {
      if (!LANE) while (head - tail == 2) {}
      __syncwarp();
      ring[i % 2][LANE] = in[i * 32 + LANE];
      __threadfence_block();
      __syncwarp();
      if (!LANE) head = i + 1;
    } else {
      while (__any_sync(FULL, head == i)) {}
      sum = sum * 3 + ring[i % 2][31 - LANE];
      __syncwarp();
      if (!LANE) tail = i + 1;
    }
  }
  out[TID] = sum;
}

//# sums over a warp that is not full block=44
KERNEL(u32, u32) {
  u32 a = in[TID], b = a, c = a;
  for (int d = 16; d; d /= 2) a += __shfl_down_sync(FULL, a, d), b += __shfl_xor_sync(FULL, b, d);
  for (int d = 8; d; d /= 2) c += __shfl_down_sync(FULL, c, d, 16);
  if (!LANE) out[WARP] = a, out[2 + WARP] = b, out[4 + WARP] = c;
}

//# a warp that has left a loop releases one that has not
KERNEL(u32, u32) {
  u32 i = 0;
#pragma unroll 1
  do {
    while (*(volatile u32*)out < i) {}
  } while (++i < 1 + WARP + out[900]);
  out[1 + TID] = in[TID];
  atomicMax(out, 1 + WARP);
}

//# lanes that have left a loop release those that have not block=32
KERNEL(u32, u32) {
  __shared__ volatile u32 done;
  done = 0;
  __syncthreads();
  u32 i = 0, sum = 0;
#pragma unroll 1
  do {
    while (done < i) {}
    sum = sum * 3 + in[i];
  } while (i++ < TID / 8);
  done = i;
  out[TID] = sum;
}

//# wait by recursion
CALLED u32 await(volatile u32* p, u32 v, u32 tries) {
  if (*p == v) return 1;
  if (!tries) return 0;
  return await(p, v, tries - 1) | await(p, v, tries / 2);
}
KERNEL(u32, u32) {
  while (!await(out, 63 - TID, 1)) {}
  add(out + 1, in[TID] ^ *(volatile u32*)(out + 1) >> 1);
  atomicAdd(out, 1);
}

//# lock made of a maximum and a minimum block=40
KERNEL(u32, u32) {
  if (TID % 13) return;
  while (atomicMax(out, 1)) __nanosleep(20);
  add(out + 1, in[TID]);
  atomicMin(out, 0);
}

//# warp-synchronous sum after a lock block=96
KERNEL(u32, u32) {
  __shared__ volatile u32 s[128];
  s[TID] = in[TID];
  if (TID % 5 == 0) {
    while (atomicCAS(out, 0, 1)) {}
    add(out + 1, in[TID]);
    atomicExch(out, 0);
  }
  __syncthreads();
  if (TID < 32) {
    for (u32 d = 32; d; d /= 2) {
      u32 other = s[TID + d];
      __syncwarp();
      s[TID] += other;
      __syncwarp();
    }
    if (!TID) out[2] = s[0];
  }
}

//# peers take turns by matching keys block=72
KERNEL(u32, u32) {
  __shared__ u32 s[3][4];
  u32 mask = WARP == 2 ? 0xff : FULL, key = in[TID] % 4;
  if (LANE < 4) s[WARP][LANE] = 0;
  __syncwarp(mask);
  u32 peers = __match_any_sync(mask, key);
  for (u32 left = peers; left; left &= left - 1) {
    if (LANE == __ffs(left) - 1) s[WARP][key] = s[WARP][key] * 3 + in[TID];
    __syncwarp(peers);
  }
  out[TID] = s[WARP][key] + __reduce_max_sync(peers, in[TID]);
}

//# block repeats until nothing changes block=10,7
KERNEL(u32, u32) {
  __shared__ u32 s[72];
  u32 t = TID + 10 * threadIdx.y, v = in[t] % 100, rounds = 0;
  if (t >= 67) return;
  for (bool changed = true; __syncthreads_or(changed); rounds++) {
    s[t] = v;
    __syncthreads();
    changed = t % 9 && s[t - 1] > v;
    if (changed) v = s[t - 1];
  }
  out[t] = v + 1000 * rounds;
}

//# sums after the upper lanes exit block=96
KERNEL(u32, u32) {
  if (LANE > 5 + 9 * WARP) return;
  u32 a = in[TID], b = a, c = a, d = a;
  for (int n = 16; n; n /= 2) a += __shfl_down_sync(FULL, a, n), b += __shfl_xor_sync(FULL, b, n);
  for (int n = 4; n; n /= 2) c += __shfl_down_sync(FULL, c, n, 8);
#pragma unroll 1
  for (int n = warpSize / 2 + out[900]; n; n /= 2) d += __shfl_down_sync(FULL, d, n);
  if (!LANE) out[WARP] = a, out[3 + WARP] = b, out[6 + WARP] = c, out[9 + WARP] = d;
}

//# retry loops for a sum and a maximum grid=2
KERNEL(u32, u32) {
  u64* wide = (u64*)out;
  for (u32 i = GID; i < 400; i += 128) {
    u64 old = *wide, assumed;
    do old = atomicCAS((unsigned long long*)wide, assumed = old, old + in[i]);
    while (assumed != old);
    float value = in[i] % 9999;
    for (u32 seen = out[2]; __uint_as_float(seen) < value;) {
      u32 was = seen;
      if ((seen = atomicCAS(out + 2, was, __float_as_uint(value))) == was) break;
    }
  }
}
