// Kernels that rely on independent thread scheduling, or on warps that wait for each other.
//#defaults group=schedule n=1024
#include "shorthand.cuh"
__device__ inline void lock(u32* l) {
  while (atomicCAS(l, 0, 1)) {}
  __threadfence();
}
__device__ inline void unlock(u32* l) {
  __threadfence();
  atomicExch(l, 0);
}
__device__ inline void add(u32* p, u32 v) { *(volatile u32*)p = *(volatile u32*)p + v; }

//# spin lock in global memory block=64
KERNEL(u32, u32) {
  lock(out);
  add(out + 1, in[GID]);
  unlock(out);
}

//# spin locks in shared memory block=96
KERNEL(u32, u32) {
  __shared__ u32 locks[4], sums[4];
  if (TID < 4) locks[TID] = sums[TID] = 0;
  __syncthreads();
  for (u32 i = 0; i < in[GID] % 3; i++) {
    u32 v = in[GID + 256 * i], which = v >> 30;
    lock(locks + which);
    add(sums + which, v);
    unlock(locks + which);
  }
  __syncthreads();
  out[GID] = sums[TID % 4];
}

//# lock taken and released in called functions grid=1 block=64
CALLED void take(u32* l) { lock(l); }
CALLED void give(u32* l) { unlock(l); }
KERNEL(u32, u32) {
  take(out);
  add(out + 1, in[GID]);
  give(out);
}

//# critical section in a called function grid=1 block=64
CALLED u32 deposit(u32* account, u32 v) {
  lock(account);
  add(account + 1, v);
  unlock(account);
  return v >> 3;
}
KERNEL(u32, u32) { out[8 + GID] = in[GID] & 1 ? deposit(out, in[GID]) : deposit(out + 2, 5) + deposit(out, 1); }

//# lock behind a function pointer grid=1 block=64
CALLED void guarded(u32* p, u32 v) { lock(p); add(p + 1, v); unlock(p); }
CALLED void unguarded(u32* p, u32 v) { atomicAdd(p + 2, v); }
__device__ void (*ways[])(u32*, u32) = {guarded, unguarded};
KERNEL(u32, u32) { ways[in[GID] & 1](out, in[GID]); }

//# lock in a recursive function grid=1 block=40
CALLED u32 descend(u32* p, u32 depth) {
  if (!depth) return 1;
  u32 below = descend(p, depth - 1);
  lock(p);
  add(p + 1, below);
  unlock(p);
  return below * 3 + depth;
}
KERNEL(u32, u32) { out[8 + GID] = descend(out, in[GID] % 4); }

//# two nested locks grid=1 block=64
KERNEL(u32, u32) {
  u32 a = in[GID] % 3, b = 3 + in[GID] / 3 % 2;
  lock(out + a);
  lock(out + b);
  add(out + 8 + a, in[GID]);
  add(out + 8 + b, GID);
  unlock(out + b);
  unlock(out + a);
}

//# ticket lock with back-off block=48
KERNEL(u32, u32) {
  u32 ticket = atomicAdd(out, 1);
  while (*(volatile u32*)(out + 1) != ticket) __nanosleep(20);
  __threadfence();
  add(out + 2, in[GID]);
  __threadfence();
  atomicAdd(out + 1, 1);
}

//# lock released inside its loop block=64
KERNEL(u32, u32) {
  for (bool done = false; !done;)
    if (!atomicCAS(out, 0, 1)) {
      __threadfence();
      add(out + 1, in[GID]);
      unlock(out);
      done = true;
    }
}

//# each lane waits for the next block=64
KERNEL(u32, u32) {
  __shared__ volatile u32 box[65];
  box[TID] = 0;
  if (TID == 0) box[64] = 1;
  __syncthreads();
  u32 v;
  while (!(v = box[TID + 1])) {}
  box[TID] = v * 3 + in[GID] | 1;
  out[GID] = v;
}

//# producer and consumer lanes block=64
KERNEL(u32, u32) {
  __shared__ volatile u32 full[32], item[32];
  u32 pair = TID / 2, sum = 0;
  full[pair] = 0;
  __syncthreads();
  if (TID & 1)
    for (int i = 0; i < 4; i++) {
      while (full[pair]) {}
      item[pair] = in[GID + i];
      __threadfence_block();
      full[pair] = 1;
    }
  else
    for (int i = 0; i < 4; i++) {
      while (!full[pair]) {}
      sum = sum * 5 + item[pair];
      __threadfence_block();
      full[pair] = 0;
    }
  out[GID] = sum;
}

//# acquire loop on a flag that another branch sets
KERNEL(u32, u32) {
  u32* flag = out + 512 + blockIdx.x * 2;
  if (TID != 37) {
    u32 seen;
    do PTX("ld.acquire.gpu.u32 %0, [%1];", "=r"(seen) : "l"(flag)); while (!seen);
    out[GID] = flag[1] + TID;
  } else {
    flag[1] = in[GID];
    PTX("st.release.gpu.u32 [%0], 1;", : "l"(flag));
  }
}

//# blocks pass a sum along grid=4 block=64
KERNEL(u32, u32) {
  __shared__ u32 turn, before;
  volatile u32* chain = out + 512;
  if (TID == 0) {
    turn = atomicAdd(out + 600, 1);
    before = 1;
    if (turn) while (!(before = chain[turn - 1])) {}
    chain[turn] = before + in[turn] | 1;
  }
  __syncthreads();
  out[turn * 64 + TID] = before + TID;
}

//# barrier made of atomics block=96
KERNEL(u32, u32) {
  __shared__ u32 count;
  __shared__ volatile u32 box[96];
  if (TID == 0) count = 0;
  __syncthreads();
  box[TID] = in[GID];
  __threadfence_block();
  atomicAdd(&count, 1);
  while (atomicAdd(&count, 0) < 96) {}
  out[GID] = box[95 - TID];
}

//# compare-and-swap loop
KERNEL(u32, u32) {
  u32* p = out + in[GID] % 3;
  u32 old = *p, seen;
  while ((seen = atomicCAS(p, old, old + in[GID])) != old) old = seen;
}

//# shuffles meet across branches
KERNEL(u32, u32) {
  u32 v = in[GID], r;
  if (v & 1) {
    PTX("shfl.sync.bfly.b32 %0, %1, 1, 31, -1;", "=r"(r) : "r"(v * 3));
    out[GID] = r + 1;
  } else {
    out[GID + 256] = v;
    PTX("shfl.sync.bfly.b32 %0, %1, 5, 31, 0xffffffff;", "=r"(r) : "r"(v ^ 77));
    out[GID + 512] = r * 7;
  }
}

//# votes meet across branches
KERNEL(u32, u32) {
  u32 v = in[GID];
  if (LANE < 11) {
    out[GID] = __ballot_sync(FULL, v & 1);
    out[GID + 256] = __reduce_add_sync(FULL, v);
    out[GID + 512] = __match_any_sync(FULL, v % 3);
  } else {
    out[GID + 768] = v;
    out[GID] = ~__ballot_sync(FULL, v & 2);
    out[GID + 256] = __reduce_add_sync(FULL, v >> 9) * 3;
    out[GID + 512] = __match_any_sync(FULL, v % 5) + 1;
  }
}

//# syncwarp meets across branches
KERNEL(u32, u32) {
  __shared__ u32 box[128];
  if (TID & 1) {
    box[TID] = in[GID];
    __syncwarp();
    out[GID] = box[TID - 1];
  } else {
    box[TID] = in[GID + 256] * 3;
    __syncwarp();
    out[GID + 256] = box[TID + 1] + 1;
  }
}

//# shuffle in a function called from both branches
CALLED u32 neighbour(u32 v) { return __shfl_xor_sync(FULL, v, 1) + 1; }
KERNEL(u32, u32) {
  u32 v = in[GID];
  if (v & 4) out[GID] = neighbour(v * 3);
  else out[GID + 256] = neighbour(v + 9) ^ v;
}

//# shuffles meet across two functions
CALLED u32 left(u32 v) { return __shfl_sync(FULL, v, LANE + 1) * 3; }
CALLED u32 right(u32 v) { return __shfl_sync(FULL, ~v, 31 - LANE) + 5; }
KERNEL(u32, u32) { out[GID] = in[GID] & 8 ? left(in[GID]) : right(in[GID + 1]); }

//# shuffle in different trips of a loop
KERNEL(u32, u32) {
  u32 v = in[GID], turn = v % 4;
#pragma unroll 1
  for (u32 i = 0; i < 4; i++) {
    v = v * 3 + i;
    if (i == turn) v += __shfl_xor_sync(FULL, v, 3);
  }
  out[GID] = v;
}

//# shuffle after a loop of uneven length
KERNEL(u32, u32) {
  u32 v = in[GID];
  for (u32 i = 0; i < in[GID + 256] % 7; i++) {
    if (v % 5 == 0) break;
    v = v * 7 + in[i];
  }
  out[GID] = __shfl_down_sync(FULL, v, 1) + __ballot_sync(FULL, v & 1);
}

//# half warps shuffle apart
KERNEL(u32, u32) {
  u32 v = in[GID];
  if (LANE < 16)
    for (int d = 8; d; d /= 2) v += __shfl_xor_sync(0xffff, v, d);
  else
    v = __shfl_sync(0xffff0000, v, 20) ^ __ballot_sync(0xffff0000, v & 1);
  out[GID] = v + __shfl_xor_sync(FULL, v, 16);
}

//# votes after some lanes exit
KERNEL(u32, u32) {
  u32 v = in[GID];
  if (v % 3 == 0) return;
  out[GID] = __ballot_sync(FULL, v & 8) + __all_sync(FULL, v % 3) + __reduce_max_sync(FULL, v);
}

//# coalesced groups
#include <cooperative_groups.h>
KERNEL(u32, u32) {
  if (in[GID] & 1) {
    auto active = cooperative_groups::coalesced_threads();
    u32 base = 0;
    if (active.thread_rank() == 0) base = atomicAdd(out, active.size());
    atomicAdd(out + 1 + active.shfl(base, 0) + active.thread_rank(), 1);
  }
}

//# warps at different barrier instructions
KERNEL(u32, u32) {
  __shared__ u32 box[128];
  if (WARP & 1) {
    box[TID] = in[GID];
    PTX("bar.sync 0;", :);
    out[GID] = box[TID - 32];
  } else {
    box[TID] = in[GID + 256] + 1;
    PTX("bar.sync 0; // the other", :);
    out[GID + 256] = box[TID + 32] * 3;
  }
}

//# lanes at different barrier instructions
KERNEL(u32, u32) {
  __shared__ u32 box[128];
  if (in[GID] & 1) {
    box[TID] = in[GID];
    PTX("barrier.sync 0;", :);
    out[GID] = box[127 - TID];
  } else {
    box[TID] = TID;
    PTX("barrier.sync 0; // the other", :);
    out[GID + 256] = box[TID ^ 33] * 3;
  }
}

//# warps at barriers in different functions
__shared__ u32 box[128];
CALLED u32 first(u32 v) { box[TID] = v; __syncthreads(); return box[TID ^ 32]; }
CALLED u32 second(u32 v) { box[TID] = ~v; __syncthreads(); return box[127 - TID] + 1; }
KERNEL(u32, u32) { out[GID] = WARP & 1 ? first(in[GID]) : second(in[GID]); }

//# barrier in different trips of a loop
KERNEL(u32, u32) {
  __shared__ u32 box[128];
  u32 v = in[GID];
#pragma unroll 1
  for (u32 i = 0; i < 4; i++) {
    v = v * 3 + i;
    if (i == WARP) {
      box[TID] = v;
      __syncthreads();
      v ^= box[(TID + 32) % 128];
    }
  }
  out[GID] = v;
}

//# warps leave a loop of barriers one by one block=160
KERNEL(u32, u32) {
  __shared__ u32 box[160];
  u32 v = in[GID];
  for (u32 i = 0; i <= WARP; i++) {
    box[TID] = v;
    __syncthreads();
    v = v * 3 + box[159 - LANE];
    __syncthreads();
  }
  out[GID] = v;
}

//# barrier in a recursive function block=96
__shared__ u32 box[96];
CALLED u32 mix(u32 v, u32 depth) {
  if (!depth) return v;
  v = mix(v + 1, depth - 1);
  __syncthreads();
  box[TID] = v;
  __syncthreads();
  return v * 3 + box[(TID + 7 * depth) % 96];
}
KERNEL(u32, u32) { out[GID] = mix(in[GID], 2 + blockIdx.x); }

//# pairs of warps on their own barriers group=barrier
KERNEL(u32, u32) {
  __shared__ u32 box[128];
  u32 v = in[GID], team = WARP & 1;
  for (u32 i = 0; i < 2 + team; i++) {
    box[TID] = v;
    PTX("bar.sync %0, 64;", : "r"(team + 1));
    v = v * 3 + box[TID ^ 65];
    PTX("bar.sync %0, 64;", : "r"(team + 1));
  }
  out[GID] = v;
}

//# three warps of four at a barrier group=barrier
KERNEL(u32, u32) {
  __shared__ u32 box[128];
  if (WARP != 1) {
    box[TID] = in[GID];
    PTX("barrier.cta.sync.aligned 3, 96;", :);
    out[GID] = box[WARP ? LANE : 96 + LANE];
  }
  __syncthreads();
  out[GID + 256] = box[64 + LANE];
}

//# one warp feeds its neighbour through named barriers group=barrier block=64
CALLED void arrive(u32 id) { PTX("bar.arrive %0, 64;", : "r"(id)); }
CALLED void await(u32 id) { PTX("bar.sync %0, 64;", : "r"(id)); }
KERNEL(u32, u32) {
  __shared__ u32 box[2][32];
  u32 sum = 0;
  for (u32 i = 0; i < 5; i++)
    if (WARP) {
      if (i >= 2) await(4 + i % 2);
      box[i % 2][LANE] = in[GID + 128 * i];
      arrive(2 + i % 2);
    } else {
      await(2 + i % 2);
      sum = sum * 3 + box[i % 2][31 - LANE];
      if (i < 3) arrive(4 + i % 2);
    }
  out[GID] = sum;
}

//# counted barrier with a partial warp group=barrier block=72
KERNEL(u32, u32) {
  __shared__ u32 box[72];
  box[TID] = in[GID];
  if (WARP) {
    PTX("bar.sync 1, 64;", :);
    out[GID] = box[103 - TID];
  }
}

//# reductions at a barrier after exits group=barrier
KERNEL(u32, u32) {
  if (WARP == 2 || TID > 110) return;
  u32 v = in[GID];
  out[GID] = __syncthreads_count(v & 1) + 1000 * __syncthreads_and(TID < 111) + 2000 * __syncthreads_or(TID == 70);
}

//# contended atomics of each width group=atomic arch=sm_90
KERNEL(u32, u32) {
  __shared__ u32 box[16];
  if (TID < 16) box[TID] = 0;
  __syncthreads();
  u32 v = in[GID];
  for (u32* p : {out, box}) {
    atomicAdd((float*)p, float(v % 16));
    atomicAdd((double*)(p + 2), double(v));
    atomicMax((long long*)(p + 4), (long long)v * int(v >> 3));
    atomicInc(p + 6, 37);
    atomicDec(p + 7, 41);
    PTX("red.add.noftz.f16 [%0], %1;", : "l"((short*)(p + 8) + v % 4), "h"(short(0x3c00)));
    PTX("red.add.noftz.bf16x2 [%0], %1;", : "l"(p + 10 + v % 2), "r"(0x3f804000));
  }
  __syncthreads();
  if (TID < 16) out[16 + 16 * blockIdx.x + TID] = box[TID];
}

//# shuffles meet across virtual calls
struct Way { __device__ virtual u32 mix(u32 v) const = 0; };
struct Up : Way { CALLED u32 mix(u32 v) const override { return __shfl_sync(FULL, v, LANE + 1) * 3; } };
struct Over : Way { CALLED u32 mix(u32 v) const override { return __shfl_sync(FULL, ~v, 31 - LANE) + 5; } };
struct Alone : Way { CALLED u32 mix(u32 v) const override { return v / 7; } };
CALLED u32 apply(const Way* way, u32 v) { return way->mix(v); }
KERNEL(u32, u32) {
  Up up;
  Over over;
  Alone alone;
  out[GID] = apply(WARP == 2 ? (Way*)&alone : in[GID] & 8 ? (Way*)&up : &over, in[GID]);
}

//# votes at different depths of two recursive functions block=64
struct State { u32 words[5]; double scale; };
CALLED State odd(State s, u32* above, u32 depth);
CALLED State even(State s, u32* above, u32 depth) {
  u32 own[3] = {depth, s.words[depth % 5], 7};
  bool large = s.words[1] > 1u << 31;
  if (!depth) s.words[0] += __ballot_sync(FULL, large);
  else s = odd(s, own + depth % 3, depth - 1);
  *above += own[s.words[2] % 3] + large;
  s.scale += own[0];
  return s;
}
CALLED State odd(State s, u32* above, u32 depth) {
  s.words[depth % 5] ^= *above;
  State t = even(s, above, depth);
  t.words[4] += s.words[3] * *above;
  return t;
}
KERNEL(u32, u32) {
  u32 top = 3;
  State s = even({{in[GID], in[GID + 1], in[GID + 2], 4, 5}, 0.5}, &top, in[GID] % 6);
  out[GID] = s.words[0] + 3 * s.words[1] + 5 * s.words[4] + top + u32(s.scale * 2);
}

//# exit in a recursive function block=96
CALLED u32 search(u32* found, u32 v, u32 depth) {
  if (v % 5 == 0) {
    *found = v + depth;
    PTX("exit;", :);
  }
  return depth ? search(found, v / 3, depth - 1) * 3 + v : v;
}
KERNEL(u32, u32) {
  u32 v = search(out + 256 + GID, in[GID], 3);
  out[GID] = v + __syncthreads_count(v & 1);
}

//# flag awaited behind a function pointer block=64
__shared__ volatile u32 flags[32];
CALLED u32 await(u32 v) { while (!flags[TID / 2]) {} return flags[TID / 2] + v; }
CALLED u32 raise(u32 v) { return flags[TID / 2] = v | 1; }
__device__ u32 (*roles[])(u32) = {await, raise};
KERNEL(u32, u32) {
  flags[TID / 2] = 0;
  __syncthreads();
  out[GID] = roles[TID & 1](in[GID]);
}
