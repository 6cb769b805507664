// printf, assert, trap and the device's heap.
//#defaults group=printf prints=1 grid=1 block=1 n=256
#include <cassert>
#include <cstdio>
#include "shorthand.cuh"

//# printf without arguments
KERNEL(u32, u32) { out[0] = printf("plain text, 100%% of it\n"); }

//# printf integers block=4
KERNEL(u32, u32) {
  u32 v = in[TID];
  u64 wide = u64(v) * in[TID + 4];
  out[TID] = printf("%d %i %u %x %X %o|%lld %llu %llx %ld %lu\n", v, -v, v, v, v, v, -wide, wide, wide, wide, ~wide);
  printf("%hd %hu %c|%5d|%-5d|%05d|%+d|% d|%#x|%#o|%.4d\n", short(v), v & 0xffff, 'a' + v % 26, v % 99, v % 98, v % 97, v % 96, v % 95, v, v % 64, v % 50);
}

//# printf floats block=4 in=f32:within50
KERNEL(float, u32) {
  float v = in[TID];
  printf("%d %f %d %e %g %E %G|%.2f|%10.3f|%-10.1e|%+.0f|%lf|%a\n", TID, v, 1, v, v * 1e9, v, v * 1e-9, v, v, v, v, v / 3.0, v);
  if (TID == 0) printf("%f %f %f\n", v / 0.0, -0.0, 1e300 * (v * 0 + 1) / 1e290);
}

//# printf strings block=3
__device__ char changing[] = "global text";
__constant__ char fixed[] = "constant text";
KERNEL(u32, u32) {
  const char* words[] = {"zero", "", "a string that is longer than the fifty-six bytes that fit in one packet to the host"};
  printf("%d [%s] [%10s] [%-6s] [%.3s] %s %s %d\n", TID, words[TID], "right", "left", "cut off", changing + TID, "end", 7);
}

//# printf width from an argument block=2
KERNEL(u32, u32) { printf("[%*d] [%d]\n", 6 + TID, 42, 9); }

//# printf pointers
KERNEL(u32, u32) { printf("%p %p\n", (void*)0x1234abcd5678, (void*)u64(in[0])); }

//# printf many arguments
#define EIGHT(n) in[n], in[n + 1], in[n + 2], in[n + 3], double(in[n + 4]), in[n + 5], u64(in[n + 6]) << 9, in[n + 7]
#define FORMAT "%u %x %d %u %.1f %u %llu %u "
KERNEL(u32, u32) { out[0] = printf(FORMAT FORMAT FORMAT FORMAT "\n", EIGHT(0), EIGHT(8), EIGHT(16), EIGHT(24)); }

//# printf from divergent threads grid=2 block=72
CALLED void report(const char* format, u32 v) { printf(format, GID, v); }
KERNEL(u32, u32) {
  u32 v = in[GID];
  for (u32 i = 0; i < v % 3; i++) report(v & 8 ? "thread %d has %u\n" : "%03d: %#x\n", v + i);
  if (v % 7 == 0) printf("seven divides %u\n", v);
  __syncthreads();
  out[GID] = __shfl_xor_sync(__activemask(), v, 0);
}

//# assertion that holds block=64
KERNEL(u32, u32) {
  assert(in[GID] != 0);
  out[GID] = in[GID];
}

//# assertion that fails aborts=1 grid=2,2 block=8,4,2
#line 10
KERNEL(u32, u32) { assert(blockIdx.y != 1 || blockIdx.x || threadIdx.x + 8 * threadIdx.y + 32 * threadIdx.z != 53); }

//# assertion that fails in a called function aborts=1 block=64
#line 20
template <class T> CALLED T checked(T v) { assert(v % 64 != 40 && "100%d sure"); return v; }
KERNEL(u32, u32) { out[GID] = checked(GID); }

//# trap aborts=1 prints=0 block=64
KERNEL(u32, u32) {
  if (GID == 33) __trap();
  out[GID] = 1;
}

//# lists on the heap group=heap prints=0 grid=2 block=40
struct Node { Node* next; u32 value; };
KERNEL(u32, u32) {
  Node* head = nullptr;
  for (u32 i = 0; i < in[GID] % 4; i++) head = new Node{head, in[GID + i]};
  u32 sum = 0;
  while (Node* node = head) {
    sum = sum * 3 + node->value + u64(node) % 16;
    head = node->next;
    delete node;
  }
  free(nullptr);
  out[GID] = sum;
}

//# a block shares a large allocation group=heap prints=0 grid=2 block=64
KERNEL(u32, u32) {
  __shared__ u32* all;
  if (TID == 0) all = (u32*)malloc(100000);
  __syncthreads();
  all[TID * 390] = in[GID];
  __syncthreads();
  out[GID] = all[(63 - TID) * 390];
  __syncthreads();
  if (TID == 9) free(all);
}

//# allocations of every size are aligned to 16 bytes group=heap prints=0 block=128
KERNEL(u32, u32) {
  void* p = malloc(1 + TID / 2);
  out[TID] = 1 + u64(p) % 16 + 100 * !p;
  __syncthreads();
  free(p);
}

//# an allocation of nothing group=heap prints=0 block=4
KERNEL(u32, u32) {
  void* p = malloc(out[200]);
  out[TID] = 1 + !p;
  free(p);
}

//# aligned allocations group=heap prints=0 block=104
KERNEL(u32, u32) {
  u32 alignment = 1 << TID % 13, size = 1 + in[TID] % (3 * alignment + 20);
  char* p = (char*)__nv_aligned_device_malloc(size, alignment);
  p[0] = p[size - 1] = TID;
  __syncthreads();
  out[TID] = u64(p) % alignment * 256 + ((volatile char*)p)[size - 1];
  __syncthreads();
  free(p);
}
