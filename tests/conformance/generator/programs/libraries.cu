// CUB, cooperative groups and libcu++, as applications use them.
//#defaults group=libraries n=4096
#include "prelude.cuh"

//# decoupled look-back grid=7 block=64
#include <cub/agent/single_pass_scan_operators.cuh>
#include <cub/block/block_scan.cuh>
using State = cub::ScanTileState<u32>;
using Prefix = cub::TilePrefixCallbackOp<u32, cuda::std::plus<>, State>;
using Scan = cub::BlockScan<u32, 64>;
__device__ uint2 words[64];
__device__ u32 prepared;
KERNEL(u32, u32) {
  __shared__ Scan::TempStorage scan;
  __shared__ Prefix::TempStorage prefix;
  State state;
  state.d_tile_descriptors = words;
  if (blockIdx.x == 0) {
    state.InitializeStatus(gridDim.x);
    __threadfence();
    __syncthreads();
    atomicExch(&prepared, 1);
  }
  while (!*(volatile u32*)&prepared) {}
  __syncthreads();
  u32 v = in[GID], total;
  if (blockIdx.x == 0) {
    Scan(scan).ExclusiveSum(v, v, total);
    if (threadIdx.x == 0) state.SetInclusive(0, total);
  } else {
    Prefix before(state, prefix, {}, blockIdx.x);
    Scan(scan).ExclusiveSum(v, v, before);
  }
  out[GID] = v;
}

//# logical warps of cub block=96
#include <cub/warp/warp_merge_sort.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>
KERNEL(u32, u32) {
  using Sort = cub::WarpMergeSort<u32, 3, 8>;
  using Seven = cub::WarpScan<u32, 7>;
  using Reduce = cub::WarpReduce<u64>;
  __shared__ Sort::TempStorage sort[12];
  __shared__ Seven::TempStorage seven[3];
  __shared__ Reduce::TempStorage reduce[3];
  u32 t = threadIdx.x, keys[] = {in[GID], in[GID + 512], in[GID + 1024]};
  if (t / 8 % 3) Sort(sort[t / 8]).Sort(keys, [](u32 a, u32 b) { return a < b; });
  if (t % 32 < 7) Seven(seven[t / 32]).InclusiveSum(keys[0], keys[0]);
  bool head = keys[2] % 5 == 0 || t % 32 == 0;
  u64 sum = Reduce(reduce[t / 32]).HeadSegmentedSum(u64(keys[1]) << 7, head);
  out[GID] = keys[0] + (head ? sum >> 9 : 0);
}

//# partitions by label block=72
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
namespace cg = cooperative_groups;
KERNEL(u32, u32) {
  u32 v = in[GID];
  auto part = cg::labeled_partition(cg::coalesced_threads(), v % 3);
  u32 r = cg::inclusive_scan(part, v) + cg::reduce(part, u64(v) << 3, cg::greater<u64>());
  auto half = cg::binary_partition(part, v & 8);
  if (v & 8) r += half.shfl(v, half.size() - 1);
  else r ^= half.ballot(v & 16) + cg::exclusive_scan(half, v);
  out[GID] = r;
}

//# tiles of several warps block=256
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
namespace cg = cooperative_groups;
KERNEL(u32, u32) {
  auto tile = cg::tiled_partition<128>(cg::this_thread_block());
  u32 v = in[GID];
  for (u32 i = 0; i <= tile.meta_group_rank(); i++) v += cg::reduce(tile, v, cg::plus<u32>()) + tile.shfl(v, 77);
  auto pair = cg::tiled_partition<64>(tile);
  out[GID] = cg::inclusive_scan(pair, v) + pair.any(v % 61 == 0);
}

//# semaphore and latch block=80
#include <cuda/latch>
#include <cuda/semaphore>
#include <new>
KERNEL(u32, u32) {
  using Semaphore = cuda::binary_semaphore<cuda::thread_scope_block>;
  using Counting = cuda::counting_semaphore<cuda::thread_scope_block, 3>;
  using Latch = cuda::latch<cuda::thread_scope_block>;
  __shared__ u64 room[3][2];
  __shared__ u32 sum, count;
  auto one = (Semaphore*)room[0];
  auto few = (Counting*)room[1];
  auto latch = (Latch*)room[2];
  if (threadIdx.x == 0) new (one) Semaphore(1), new (few) Counting(3), new (latch) Latch(80), sum = count = 0;
  __syncthreads();
  few->acquire();
  atomicAdd(&count, 1);
  few->release();
  one->acquire();
  sum += in[GID];
  one->release();
  latch->arrive_and_wait();
  out[GID] = sum + count;
}

//# atomics of each size wait and notify grid=1 block=64
#include <cuda/atomic>
KERNEL(u32, u32) {
  cuda::atomic_ref<u32, cuda::thread_scope_device> turn(out[0]);
  for (u32 seen; (seen = turn.load(cuda::memory_order_acquire)) != 63 - threadIdx.x;) turn.wait(seen);
  out[1] = out[1] * 3 + in[GID];
  turn.fetch_add(1, cuda::memory_order_release);
  turn.notify_all();
  cuda::atomic_ref<unsigned char>(((unsigned char*)(out + 2))[GID % 7]).fetch_add(in[GID]);
  cuda::atomic_ref<short>(((short*)(out + 4))[GID % 3]).fetch_max(in[GID]);
  cuda::atomic_ref<float>(*(float*)(out + 8)).fetch_max(in[GID] % 1000);
}

//# pipeline with producers and consumers block=96
#include <cooperative_groups.h>
#include <cuda/pipeline>
KERNEL(u32, u32) {
  __shared__ u32 s[2][32];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  bool producer = threadIdx.x < 32;
  auto pipe = cuda::make_pipeline(cooperative_groups::this_thread_block(), &state, producer ? cuda::pipeline_role::producer : cuda::pipeline_role::consumer);
  u32 sum = 0;
  for (u32 i = 0; i < 5; i++) {
    if (producer) {
      pipe.producer_acquire();
      cuda::memcpy_async(&s[i % 2][threadIdx.x], in + i * 200 + GID, cuda::aligned_size_t<4>(4), pipe);
      pipe.producer_commit();
    } else {
      pipe.consumer_wait();
      sum = sum * 3 + s[i % 2][(threadIdx.x + i) % 32];
      pipe.consumer_release();
    }
  }
  out[GID] = sum;
}

//# barrier with a completion step block=72
#include <cuda/barrier>
#include <new>
struct Step { u32* p; __device__ void operator()() noexcept { p[1] = p[1] * 3 + p[0]; } };
KERNEL(u32, u32) {
  using Barrier = cuda::barrier<cuda::thread_scope_block, Step>;
  __shared__ u64 room[8];
  __shared__ u32 s[2];
  auto barrier = (Barrier*)room;
  if (threadIdx.x == 0) new (barrier) Barrier(72, Step{s}), s[0] = s[1] = 0;
  __syncthreads();
  for (u32 i = 0; i < 1 + in[GID] % 3; i++) {
    atomicAdd(s, in[GID + i]);
    barrier->arrive_and_wait();
    out[GID] += s[1];
  }
  barrier->arrive_and_drop();
}
