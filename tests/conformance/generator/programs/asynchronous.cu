// mbarrier objects, asynchronous copies, and clusters of one block.
//#defaults group=mbarrier arch=sm_90 n=2048
#include "shorthand.cuh"
__shared__ u64 gates[4];
__shared__ __align__(128) u32 box[1024];
#define GATE(n) SHARED(gates + (n))
// Evaluates an instruction whose first operand is the predicate p.
#define TEST(text, ...) ({ u32 yes; PTX("{ .reg .pred p; " text " selp.u32 %0, 1, 0, p; }", "=r"(yes) : __VA_ARGS__); yes; })
__device__ inline void init(u32 count) {
  if (TID < 4) PTX("mbarrier.init.shared.b64 [%0], %1;", : "r"(GATE(TID)), "r"(count));
  __syncthreads();
}
__device__ inline u64 arrive(u32 gate) {
  u64 state;
  PTX("mbarrier.arrive.shared.b64 %0, [%1];", "=l"(state) : "r"(gate));
  return state;
}
__device__ inline u32 passed(u32 gate, u64 state) { return TEST("mbarrier.test_wait.shared.b64 p, [%1], %2;", "r"(gate), "l"(state)); }
__device__ inline u32 over(u32 gate, u32 parity) { return TEST("mbarrier.test_wait.parity.shared.b64 p, [%1], %2;", "r"(gate), "r"(parity)); }
__device__ inline void await(u32 gate, u32 parity) { while (!over(gate, parity)) {} }

//# mbarrier phases arch=sm_80
KERNEL(u32, u32) {
  init(128);
  u32 v = in[GID];
  for (int i = 0; i < 4; i++) {
    box[i % 2 * 128 + TID] = v;
    for (u64 state = arrive(GATE(0)); !passed(GATE(0), state);) {}
    v = v * 3 + box[i % 2 * 128 + 127 - TID];
  }
  __syncthreads();
  if (TID == 0) PTX("mbarrier.inval.shared.b64 [%0];", : "r"(GATE(0)));
  out[GID] = v;
}

//# mbarrier through generic addresses arch=sm_80 block=72
KERNEL(u32, u32) {
  if (TID == 0) PTX("mbarrier.init.b64 [%0], 72;", : "l"(gates));
  __syncthreads();
  box[TID] = in[GID];
  u64 state;
  PTX("mbarrier.arrive.b64 %0, [%1];", "=l"(state) : "l"(gates));
  while (!TEST("mbarrier.test_wait.b64 p, [%1], %2;", "l"(gates), "l"(state))) {}
  out[GID] = box[71 - TID];
}

//# mbarrier counts seen by one thread block=1
KERNEL(u32, u32) {
  u32 gate = GATE(0), *o = out + GID * 16;
  u64 state;
  init(9);
  o[0] = over(gate, 0), o[1] = over(gate, 1);
  PTX("mbarrier.arrive.noComplete.shared.b64 %0, [%1], 3;", "=l"(state) : "r"(gate));
  PTX("mbarrier.pending_count.b64 %0, %1;", "=r"(o[2]) : "l"(state));
  PTX("mbarrier.arrive_drop.noComplete.shared.b64 %0, [%1], 2;", "=l"(state) : "r"(gate));
  PTX("mbarrier.pending_count.b64 %0, %1;", "=r"(o[3]) : "l"(state));
  o[4] = passed(gate, state);
  PTX("mbarrier.arrive.shared.b64 _, [%0], 4;", : "r"(gate));
  o[5] = passed(gate, state), o[6] = over(gate, 0), o[7] = over(gate, 1);
  PTX("mbarrier.arrive.noComplete.shared.b64 %0, [%1], 1;", "=l"(state) : "r"(gate));
  PTX("mbarrier.pending_count.b64 %0, %1;", "=r"(o[8]) : "l"(state));
  PTX("mbarrier.expect_tx.shared.b64 [%0], 100;", : "r"(gate));
  PTX("mbarrier.arrive.shared.b64 _, [%0], 6;", : "r"(gate));
  o[9] = over(gate, 1);
  PTX("mbarrier.complete_tx.shared.b64 [%0], 60;", : "r"(gate));
  o[10] = over(gate, 1);
  PTX("mbarrier.complete_tx.relaxed.cta.shared::cta.b64 [%0], 40;", : "r"(gate));
  o[11] = over(gate, 1);
}

//# mbarrier at its largest counts block=1
KERNEL(u32, u32) {
  u32 gate = GATE(0), *o = out + GID * 4;
  init(0xfffff);
  PTX("mbarrier.arrive.shared.b64 _, [%0], 0xffffe;", : "r"(gate));
  PTX("mbarrier.complete_tx.shared.b64 [%0], 5;", : "r"(gate));
  o[0] = over(gate, 0);
  PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 0xfffff;", : "r"(gate));
  o[1] = over(gate, 0);
  PTX("mbarrier.complete_tx.shared.b64 [%0], 0xffffa;", : "r"(gate));
  o[2] = over(gate, 0);
}

//# mbarrier threads drop out arch=sm_80
KERNEL(u32, u32) {
  init(128);
  u32 v = in[GID], rounds = TID ? v % 4 : 4;
  for (u32 i = 0; i < rounds; i++) {
    if (TID == 0) box[i] = v;
    arrive(GATE(0));
    await(GATE(0), i % 2);
    v += box[i];
  }
  PTX("mbarrier.arrive_drop.shared.b64 _, [%0];", : "r"(GATE(0)));
  out[GID] = v;
}

//# mbarrier try_wait
KERNEL(u32, u32) {
  init(128);
  u64 state;
  box[TID] = in[GID];
  PTX("mbarrier.arrive.release.cta.shared::cta.b64 %0, [%1];", "=l"(state) : "r"(GATE(0)));
  while (!TEST("mbarrier.try_wait.acquire.cta.shared::cta.b64 p, [%1], %2;", "r"(GATE(0)), "l"(state))) {}
  box[128 + TID] = box[TID ^ 77] + 1;
  PTX("mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%0];", : "r"(GATE(1)));
  while (!TEST("mbarrier.try_wait.parity.shared.b64 p, [%1], 0, 1000;", "r"(GATE(1)))) {}
  out[GID] = box[255 - TID];
}

//# mbarrier pipeline between two warps arch=sm_80 block=64
KERNEL(u32, u32) {
  init(32);
  u32 sum = 0;
  for (u32 i = 0; i < 6; i++) {
    u32 stage = i % 2, phase = i / 2 % 2;
    if (WARP) {
      await(GATE(2 + stage), phase ^ 1);
      box[stage * 32 + LANE] = in[GID + 128 * i];
      arrive(GATE(stage));
    } else {
      await(GATE(stage), phase);
      sum = sum * 3 + box[stage * 32 + 31 - LANE];
      arrive(GATE(2 + stage));
    }
  }
  out[GID] = sum;
}

//# mbarrier between lanes of a warp arch=sm_80 block=32
CALLED void wait_for(u32 gate) { await(gate, 0); }
KERNEL(u32, u32) {
  init(16);
  if (TID & 1) {
    wait_for(GATE(0));
    box[TID] = box[TID - 1] * 3;
    arrive(GATE(1));
  } else {
    box[TID] = in[GID];
    arrive(GATE(0));
    wait_for(GATE(1));
    out[GID] = box[31 - TID];
  }
}

//# cp.async arrives on an mbarrier arch=sm_80 group=copy
KERNEL(u32, u32) {
  init(128);
  PTX("cp.async.ca.shared.global [%0], [%1], 8;", : "r"(SHARED(box + TID * 2)), "l"(in + GID * 2));
  PTX("cp.async.mbarrier.arrive.shared.b64 [%0];", : "r"(GATE(0)));
  arrive(GATE(0));
  await(GATE(0), 0);
  PTX("cp.async.ca.shared::cta.global.L2::128B [%0], [%1], 4;", : "r"(SHARED(box + 256 + TID)), "l"(in + 600 + GID));
  PTX("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];", : "r"(GATE(1)));
  await(GATE(1), 0);
  out[GID] = box[255 - TID] + box[383 - TID];
}

//# cp.async in stages arch=sm_80 group=copy block=64
KERNEL(u32, u32) {
  auto fetch = [&](u32 i) {
    u32 size = i < 5 ? in[GID] % 17 : 0;
    PTX("cp.async.cg.shared.global [%0], [%1], 16, %2;", : "r"(SHARED(box + i % 3 * 256 + TID * 4)), "l"(in + i * 256 + TID * 4), "r"(size));
    PTX("cp.async.commit_group;", :);
  };
  u32 sum = 0;
  fetch(0), fetch(1);
  for (u32 i = 0; i < 5; i++) {
    PTX("cp.async.wait_group 1;", :);
    __syncthreads();
    fetch(i + 2);
    for (int j = 0; j < 4; j++) sum = sum * 3 + box[i % 3 * 256 + (63 - TID) * 4 + j];
  }
  PTX("cp.async.wait_all;", :);
  out[GID] = sum;
}

//# cp.async of nothing from a null address arch=sm_80 group=copy
KERNEL(u32, u32) {
  bool real = in[GID] & 1;
  box[TID] = 7;
  PTX("cp.async.ca.shared.global [%0], [%1], 4, %2; cp.async.wait_all;", : "r"(SHARED(box + TID)), "l"(real ? in + GID : nullptr), "r"(real * 4));
  out[GID] = box[TID];
}

//# bulk copy into shared memory group=copy
KERNEL(u32, u32) {
  init(1);
  PTX("fence.mbarrier_init.release.cluster; fence.proxy.async.shared::cta;", :);
  if (TID == 77) {
    PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 2064;", : "r"(GATE(0)));
    PTX("cp.async.bulk.prefetch.L2.global [%0], 64;", : "l"(in));
    PTX("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 2048, [%2];", : "r"(SHARED(box)), "l"(in + blockIdx.x * 512), "r"(GATE(0)));
    PTX("cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [%0], [%1], %3, [%2];", : "r"(SHARED(box + 512)), "l"(in + 4), "r"(GATE(0)), "r"(gridDim.x * 8));
  }
  await(GATE(0), 0);
  out[GID] = box[TID * 4 + 1] + box[512 + TID % 4];
}

//# bulk copies by every thread group=copy block=64
KERNEL(u32, u32) {
  init(64);
  u32 size = 16 + in[GID] % 2 * 16;
  PTX("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %3, [%2];", : "r"(SHARED(box + TID * 8)), "l"(in + GID * 8), "r"(GATE(0)), "r"(size));
  PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;", : "r"(GATE(0)), "r"(size));
  await(GATE(0), 0);
  PTX("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 16;", : "l"(out + GID * 4), "r"(SHARED(box + (63 - TID) * 8)));
  PTX("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0; cp.async.bulk.wait_group 0;", :);
}

//# bulk reductions into global memory group=copy
#define REDUCE(op, at) PTX("cp.reduce.async.bulk.global.shared::cta.bulk_group." op " [%0], [%1], 128;", : "l"(out + at * 32), "r"(SHARED(box + (at < 9 ? 0 : 128))))
KERNEL(u32, u32) {
  box[TID] = in[GID];
  box[128 + TID] = in[GID] & 0x80000000 | 0x40004000;
  PTX("fence.proxy.async;", :);
  __syncthreads();
  if (TID == 0) {
    REDUCE("add.u32", 0); REDUCE("min.s32", 1); REDUCE("max.u64", 2); REDUCE("xor.b32", 3); REDUCE("or.b64", 4);
    REDUCE("add.u64", 5); REDUCE("inc.u32", 6); REDUCE("and.b32", 7); REDUCE("max.s64", 8);
    REDUCE("add.f32", 9); REDUCE("add.noftz.f16", 10); REDUCE("max.bf16", 11); REDUCE("add.f64", 12);
    PTX("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;", :);
  }
}

//# cluster barrier group=cluster
KERNEL(u32, u32) {
  box[TID] = in[GID];
  PTX("barrier.cluster.arrive;", :);
  u32 v = in[GID + 256];
  PTX("barrier.cluster.wait;", :);
  box[128 + TID] = v + box[127 - TID];
  PTX("fence.acq_rel.cluster; barrier.cluster.arrive.relaxed.aligned; barrier.cluster.wait.acquire.aligned;", :);
  out[GID] = box[128 + (TID ^ 45)];
}

//# cluster of one through cooperative groups group=cluster
#include <cooperative_groups.h>
extern "C" __global__ void __cluster_dims__(1, 1, 1) k(const u32* in, u32* out) {
  auto cluster = cooperative_groups::this_cluster();
  box[TID] = in[GID];
  cluster.sync();
  u32* theirs = cluster.map_shared_rank(box, 0);
  atomicAdd(theirs + 127 - TID, TID);
  cluster.sync();
  out[GID] = theirs[TID ^ 3] + cluster.num_blocks() + 2 * cluster.block_rank() + cluster.thread_rank() + cluster.query_shared_rank(theirs);
}

//# cluster addresses group=cluster
KERNEL(u32, u32) {
  u32 mapped, rank, v;
  u64 generic;
  PTX("mapa.shared::cluster.u32 %0, %1, 0;", "=r"(mapped) : "r"(SHARED(box + TID)));
  PTX("getctarank.shared::cluster.u32 %0, %1;", "=r"(rank) : "r"(mapped));
  PTX("st.shared::cluster.u32 [%0], %1;", : "r"(mapped), "r"(in[GID]));
  PTX("ld.shared::cluster.u32 %0, [%1];", "=r"(v) : "r"(mapped));
  PTX("cvta.shared::cluster.u64 %0, %1;", "=l"(generic) : "l"(u64(mapped)));
  out[GID] = v + rank + *(u32*)generic + TEST("isspacep.shared::cluster p, %1;", "l"(generic));
}

//# asynchronous stores within a cluster group=cluster
extern "C" __global__ void __cluster_dims__(1, 1, 1) k(const u32* in, u32* out) {
  box[512 + TID] = TID;
  init(128);
  PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 12;", : "r"(GATE(0)));
  PTX("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v2.b32 [%0], {%1, %2}, [%3];", : "r"(SHARED(box + TID * 2)), "r"(in[GID]), "r"(TID), "r"(GATE(0)));
  PTX("red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.add.u32 [%0], %1, [%2];", : "r"(SHARED(box + 512 + TID / 2)), "r"(in[GID]), "r"(GATE(0)));
  await(GATE(0), 0);
  out[GID] = box[255 - TID] + box[512 + TID];
}

//# bulk copy within shared memory group=cluster
extern "C" __global__ void __cluster_dims__(1, 1, 1) k(const u32* in, u32* out) {
  box[TID] = in[GID];
  box[256 + TID] = TID;
  PTX("fence.proxy.async;", :);
  init(1);
  if (TID == 0) {
    PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 1024;", : "r"(GATE(0)));
    PTX("cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [%0], [%1], 512, [%2];", : "r"(SHARED(box + 128)), "r"(SHARED(box)), "r"(GATE(0)));
    PTX("cp.reduce.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes.add.u32 [%0], [%1], 512, [%2];", : "r"(SHARED(box + 256)), "r"(SHARED(box)), "r"(GATE(0)));
  }
  await(GATE(0), 0);
  out[GID] = box[255 - TID] ^ box[256 + TID];
}
