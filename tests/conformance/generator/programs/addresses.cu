// Address arithmetic that crosses from one space to another, or hides that it is about addresses.
//#defaults group=addresses n=1024 grid=1 block=64 builds=O,G
#include "shorthand.cuh"
using u8 = unsigned char;
__constant__ u8 letters[64] = "the quick brown fox jumps over the lazy dog, and back once more";
__device__ u8 digits[64] = "314159265358979323846264338327950288419716939937510582097494459";
// A pointer that the compiler cannot follow.
template <class P> CALLED P hidden(P p, u32 zero) { return P(u64(p) + zero); }
#define SPACES \
  __shared__ __align__(8) u8 s[64]; alignas(8) u8 l[64]; \
  for (u32 i = 0; i < 64; i++) l[i] = in[i] >> TID % 24; \
  s[TID] = in[TID]; __syncthreads(); u32 x = in[TID], zero = out[1000]

//# end - p - 1 from each space into each other
template <int> CALLED u32 mirrored(const u8* to, const u8* p, const u8* end) { return to[end - p - 1]; }
KERNEL(u32, u32) {
  SPACES;
  const u8* all[] = {s, l, letters, digits, (const u8*)in};
  for (u32 i = 0; i < 5; i++) for (u32 j = 0; j < 5; j++) out[TID] = out[TID] * 3 + mirrored<0>(all[i], all[j] + x % 64, all[j] + 64);
  out[64 + TID] = mirrored<1>(s, letters + TID, letters + 64) + 256 * mirrored<2>(letters, l + TID, l + 64);
}

//# end - p - 1 of shared bytes, into the output
KERNEL(u32, u32) {
  SPACES;
  u8 *to = hidden((u8*)(out + 16 * TID % 960), zero), *end = hidden(s + 1 + x % 32, zero);
  if (TID < 60) for (u8* p = s; p != end; p++) to[end - p - 1] = *p;
}

//# end - p - 1 of constant bytes, into a local array
KERNEL(u32, u32) {
  SPACES;
  const u8* end = hidden(letters + 1 + x % 63, zero);
  for (const u8* p = letters + zero; p < end; p += 1 + *p % 3) l[end - p - 1] = *p;
  for (u32 i = 0; i < 64; i++) out[TID] = out[TID] * 3 + l[i];
}

//# moved between spaces by adding a complement
KERNEL(u32, u32) {
  SPACES;
  u64 away = hidden(~u64(digits), zero), back = hidden(~u64(s), zero);
  out[TID] = *(u8*)(u64(digits + TID) + away + u64(s) + 1) + 256 * *(u8*)(u64(s + TID) + back + u64(l) + 1);
}

//# list linked by xor through three spaces builds=O
struct Node { u64 both; u32 v; };
KERNEL(u32, u32) {
  __shared__ Node s[64][2]; Node l[2];
  Node* order[] = {nullptr, &s[TID][0], &l[0], (Node*)(out + 256) + TID, &l[1], &s[TID][1], nullptr};
  for (u32 i = 1; i < 6; i++) *order[i] = {u64(order[i - 1]) ^ u64(order[i + 1]), in[TID + i]};
  u32 v = 0;
  for (Node *last = nullptr, *p = in[TID] & 1 ? &s[TID][0] : &s[TID][1]; p;) {
    Node* next = (Node*)(p->both ^ u64(last));
    v = v * 3 + p->v; last = p; p = next;
  }
  out[TID] = v; order[3]->both = 0;
}

//# one cursor for two buffers, by their distance
KERNEL(u32, u32) {
  SPACES;
  long long apart = hidden(u64(l) - u64(s), zero), far = u64(letters) - u64(s);
  u32 v = 0;
  for (u64 p = u64(s) + x % 8; p < u64(s) + 64; p += 5) v = v * 3 + *(u8*)p * *(u8*)(p + apart) + *(u8*)(p + far);
  out[TID] = v;
}

//# distances kept in shared memory and in a shuffle
KERNEL(u32, u32) {
  SPACES;
  __shared__ u64 apart[2];
  if (TID == 0) apart[0] = u64(digits) - u64(s), apart[1] = u64(s) - u64(in);
  __syncthreads();
  u64 passed = __shfl_xor_sync(FULL, u64(letters) - u64(s + TID), 1);
  out[TID] = *(u8*)(u64(s + TID) + apart[0]) + 256 * *(u8*)(u64(in) + TID + apart[1]) + 65536 * *(u8*)(u64(s + (TID ^ 1)) + passed + TID);
}

//# halfway between two pointers
CALLED u32 search(const u8* low, const u8* high, u32 x) {
  u32 v = 0;
  while (low < high) { const u8* middle = (const u8*)((u64(low) + u64(high)) / 2); v = v * 3 + *middle; if (x & 1) low = middle + 1; else high = middle; x >>= 1; }
  return v;
}
KERNEL(u32, u32) { SPACES; out[TID] = search(s, s + 64, x) + search(l, l + 64, x >> 6) * 3 + search(letters, letters + 64, x >> 12) * 5; }

//# chosen without a branch
KERNEL(u32, u32) {
  SPACES;
  u64 all = hidden(0 - u64(x & 1), zero), a = u64(s + TID), b = u64(l + TID), c = u64(letters + TID);
  out[TID] = *(u8*)(a ^ ((a ^ b) & all)) + 256 * *(u8*)((a & all) | (c & ~all)) + 65536 * *(u8*)(b + (c - b) * (x >> 31));
}

//# tags that say which space
KERNEL(u32, u32) {
  SPACES;
  __shared__ u64 tagged[64];
  tagged[TID] = x % 3 == 0 ? u64(s + TID / 4 * 4) + 1 : x % 3 == 1 ? u64(in + TID) + 2 : u64(letters) * 4 + 3;
  __syncthreads();
  u64 t = tagged[63 - TID];
  out[TID] = t % 4 == 1 ? *(u32*)(t - 1) : t % 4 == 2 ? *(u32*)(t ^ 2) : ((u8*)(t / 4))[TID];
}

//# in two halves and in a double
KERNEL(u32, u32) {
  SPACES;
  u64 p = u64(x & 1 ? s : x & 2 ? l : letters);
  volatile u32 low = p, high = p >> 32; volatile double d = __longlong_as_double(p);
  out[TID] = ((u8*)(u64(high) << 32 | low))[TID] + 256 * ((u8*)__double_as_longlong(d))[63 - TID];
}

//# offsets of 32 bits from a base in each space
KERNEL(u32, u32) {
  SPACES;
  u32 in_s = hidden(u32(u64(s + TID)), zero) - u32(u64(s)), in_l = hidden(u32(u64(l + x % 64)), zero) - u32(u64(l));
  out[TID] = letters[in_s] + 256 * s[in_l] + 65536 * l[u32(__cvta_generic_to_constant(letters + TID)) - u32(__cvta_generic_to_constant(letters))];
}

//# parameter bytes mirrored and measured value=64 builds=G
// The plain build faults on NVIDIA's hardware.
struct Bytes { u8 b[64]; };
KERNEL(u32, u32, const __grid_constant__ Bytes p) {
  SPACES;
  const u8 *at = hidden(p.b + x % 64, zero), *end = p.b + 64;
  out[TID] = s[end - at - 1] + 256 * p.b[s + 64 - hidden(s + TID, zero) - 1] + 65536 * *(u8*)(u64(at) - u64(p.b) + u64(letters));
  out[64 + TID] = *(u8*)(u64(l + TID) + hidden(u64(p.b) - u64(l), zero));
}

//# a table of pointers into constant and global variables
__constant__ const u8* starts[4] = {letters + 4, digits + 9, letters + 16, digits};
KERNEL(u32, u32) {
  SPACES;
  const u8* p = starts[x % 4];
  out[TID] = p[TID % 32] + 256 * s[p - (x & 1 ? digits : letters)];
}

//# reused register in= n=64
.version 8.0
.target sm_80
.address_size 64
.visible .entry k(.param .u64 out) {
  .shared .align 4 .b32 a[16];
  .reg .pred %p; .reg .b32 %t, %i, %v, %base, %at; .reg .b64 %o;
  mov.u32 %t, %tid.x; ld.param.u64 %o, [out]; mad.wide.u32 %o, %t, 4, %o;
  mov.u32 %base, a; st.shared.u32 [%base], %t;
  and.b32 %v, %t, 3; mad.lo.u32 %at, %v, 4, %base; add.u32 %at, %at, 32; mov.u32 %i, 0;
L:
  ld.shared.u32 %v, [%at]; add.u32 %i, %i, 1; sub.u32 %at, %at, 16;
  setp.ge.u32 %p, %at, %base; setp.lt.and.u32 %p, %i, 9, %p; @%p bra L;
  mul.lo.u32 %at, %i, 1; st.global.u32 [%o], %at;
}

//# copied const address in= n=64
.version 8.0
.target sm_80
.address_size 64
.const .align 4 .b32 table[4] = {11, 22, 33, 44};
.visible .entry k(.param .u64 out) {
  .reg .b32 %t, %r, %s; .reg .b64 %o, %c, %w;
  mov.u32 %t, %tid.x; ld.param.u64 %o, [out]; mad.wide.u32 %o, %t, 4, %o;
  mov.u32 %r, table; and.b32 %s, %t, 3; mad.lo.u32 %r, %s, 4, %r; cvt.u64.u32 %c, %r;
  mov.u64 %w, %c; ld.const.u32 %r, [%w]; st.global.u32 [%o], %r;
}
