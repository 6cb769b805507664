// Address arithmetic, frames and variables that a translator could misread.
//#defaults group=pointers n=1024 grid=1 block=64
#include "shorthand.cuh"

//# distance in shared memory applied to a global buffer
struct Span { char *from, *to; };
CALLED void mirror(Span* span, u32 v) {
  __shared__ char text[256];
  if (v == 0) { span->from = text; return; }
  char* at = text + TID * 4;
  *at = 1;
  span->to[at - span->from] = v;
}
KERNEL(u32, u32) {
  Span span{nullptr, (char*)out};
  mirror(&span, out[900]);
  mirror(&span, in[TID] | 1);
}

//# distance in a local array applied to a shared one
CALLED char* same(char* p, u32 zero) { return p + zero; }
KERNEL(u32, u32) {
  __shared__ char s[64 * 16];
  char own[16];
  char *from = same(own, out[900]), *to = same(s + TID * 16, out[901]);
  for (u32 i = 0; i < 16; i++) own[i] = in[TID] >> i, s[TID * 16 + i] = 0;
  for (char* p = own + in[TID] % 5; p < own + 16; p += 1 + (*p & 1)) to[p - from] = *p;
  __syncthreads();
  for (u32 i = 0; i < 16; i++) out[TID] = out[TID] * 3 + s[(63 - TID) * 16 + i];
}

//# distance between two shared arrays
KERNEL(u32, u32) {
  __shared__ u32 a[64], b[64];
  u32 at;
  asm("{ .reg .u32 d; sub.u32 d, %2, %1; mul.lo.u32 %0, %3, 4; add.u32 d, d, %0; add.u32 %0, %1, d; }" : "=r"(at) : "r"(SHARED(a)), "r"(SHARED(b)), "r"(TID));
  a[TID] = b[TID] = 1;
  asm volatile("st.shared.u32 [%0], %1;" ::"r"(at), "r"(in[TID]) : "memory");
  out[TID] = a[TID] + b[TID];
}

//# shared address rounded by division value=8
KERNEL(u32, u32, u64 any) {
  __shared__ char s[512];
  u64 at;
  asm("{ .reg .u64 q; add.u64 q, %1, 47; div.u64 q, q, 48; mul.lo.u64 q, q, 48; add.u64 q, q, %2; sub.u64 %0, q, %2; }" : "=l"(at) : "l"(s), "l"(any));
  asm volatile("st.u32 [%0], %1;" ::"l"(at + TID * 4), "r"(in[TID]) : "memory");
  __syncthreads();
  out[TID] = ((u32*)(s + (at - u64(s))))[63 - TID];
}

//# pointer walks down a local array
KERNEL(u32, u32) {
  u32 a[40], sum = 0;
  for (u32 i = 0; i < 40; i++) a[i] = in[TID + i];
  for (u32* p = a + in[TID] % 40; p >= a; p -= 1 + *p % 3) sum = sum * 3 + *p;
  out[TID] = sum;
}

//# pointer walks down a shared array
KERNEL(u32, u32) {
  __shared__ u32 s[64];
  u32 sum = 0;
  s[TID] = in[TID];
  __syncthreads();
  for (u32* p = s + TID; p >= s; p -= 1 + *p % 3) sum = sum * 3 + *p;
  out[TID] = sum;
}

//# insertion sort through pointers
KERNEL(u32, u32) {
  u32 a[24], n = 3 + in[TID] % 20;
  for (u32* p = a; p < a + n; p++) {
    u32 v = in[TID + 7 * (p - a)], *q = p - 1;
    for (; q >= a && *q > v; q--) q[1] = *q;
    q[1] = v;
  }
  out[TID] = a[n / 2] - a[0];
}

//# arrays indexed from one shared=512
CALLED u32 total(const u32* one_based, u32 n) { u32 s = 0; for (u32 i = 1; i <= n; i++) s = s * 3 + one_based[i]; return s; }
KERNEL(u32, u32) {
  extern __shared__ u32 s[];
  u32 own[9];
  for (u32 i = 0; i < 9; i++) own[i] = in[TID + i];
  s[TID] = in[TID];
  __syncthreads();
  out[TID] = total(s - 1, TID % 7) + total(own - 1, TID % 9) + total(in - 1, 3);
}

//# bytes indexed from one
CALLED u32 total(const unsigned char* one_based, u32 n) { u32 s = 0; for (u32 i = 1; i <= n; i++) s = s * 3 + one_based[i]; return s; }
KERNEL(u32, u32) {
  __shared__ unsigned char s[64];
  unsigned char own[9];
  for (u32 i = 0; i < 9; i++) own[i] = in[TID + i];
  s[TID] = in[TID];
  __syncthreads();
  out[TID] = total(s - 1, TID % 7) + total(own - 1, TID % 9);
}

//# structures of odd sizes passed and returned value=27
struct Three { char a, b, c; };
struct Six { short a; char b; short c; };
struct __align__(16) Wide { double d; Three t; float f; u32 rest[9]; };
struct Odd { unsigned char bytes[27]; };
CALLED Three turn(Three t, bool flip, signed char by) { return flip ? Three{t.c, char(t.a + by), t.b} : t; }
CALLED Six grow(Three t, short s) { return {short(t.a * s), t.b, short(t.c - s)}; }
CALLED Wide deepen(Wide w, u32 n) { w.rest[n % 9] += w.t.b; w.d += n; return n ? deepen(deepen(w, 0), n / 2) : w; }
CALLED u32 peek(const Odd& odd, u32 i) { return odd.bytes[i % 27]; }
KERNEL(u32, u32, const __grid_constant__ Odd odd) {
  u32 v = in[TID];
  Three t = turn({char(v), char(v >> 8), char(v >> 16)}, v >> 31, -3);
  Six s = grow(t, v >> 5);
  Wide w = deepen({1.5, t, 2.f, {v}}, v % 2);
  out[TID] = s.a + s.b * 3 + s.c * 5 + u32(w.d) + w.rest[v % 9] + peek(odd, v) + odd.bytes[v >> 28];
}

//# shared variables of functions that several kernels call shared=256
CALLED u32 exchange(u32 v) { __shared__ u32 s[64]; s[TID] = v; return ((volatile u32*)s)[TID] + 1; }
CALLED u32* dynamic() { extern __shared__ u32 d[]; return d; }
CALLED u32 other(u32 v) { __shared__ short s[70]; s[TID] = v; return ((volatile short*)s)[TID] + dynamic()[63 - TID]; }
__device__ u32 (*ways[])(u32) = {exchange, other};
__global__ void second(u32* p) { __shared__ u32 big[999]; big[*p] = 1; *p = exchange(big[p[1]]) + *dynamic(); }
__global__ void third(u32* p) { *p = ways[*p](3); }
KERNEL(u32, u32) {
  extern __shared__ double same[];
  __shared__ char three[3];
  u32 size;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(size));
  three[TID % 3] = 7;
  ((u32*)same)[TID] = in[TID];
  __syncthreads();
  out[TID] = ways[in[TID] & 1](TID) + exchange(three[in[TID] % 3]) + size;
}

//# objects with several bases on the heap and in variables
struct A { u32 a = 1; __device__ virtual u32 f(u32 v) { return v + a; } __device__ virtual ~A() {} };
struct B : virtual A { u32 b = 2; __device__ u32 f(u32 v) override { return v * b + a; } };
struct C : virtual A { u32 c = 3; __device__ virtual float g(float v, double w) { return v * c + w; } };
struct D : B, C { u32* note; __device__ D(u32* p) : note(p) {} __device__ float g(float v, double w) override { return f(v) - w; } __device__ ~D() { *note += 9; } };
struct Link { const Link* next; const char* name; u32 v; };
__device__ const Link last{nullptr, "last", 5}, first{&last, "first" + 1, 6};
KERNEL(u32, u32) {
  u32 v = in[TID] % 999;
  C* c = v & 1 ? new D(out + TID) : new C;
  out[TID] = c->f(v) + int(c->g(v, 2));
  delete static_cast<A*>(c);
  for (const Link* l = v & 2 ? &first : &last; l; l = l->next) out[TID] += l->v * l->name[v % 4];
}

//# printf of less usual formats prints=1 block=2
#include <cstdio>
KERNEL(u32, u32) {
  __shared__ char s[8];
  char own[] = {char('a' + TID), 'b', 0};
  for (u32 i = 0; i < 8; i++) s[i] = i < 7 ? 'k' + i : 0;
  u32 v = in[TID];
  printf("%u %s %s %c%c %%d %lu %#.3g %-8.2x| %08.3f %5c %i\n", TID, own, s + TID, 'x', v % 26 + 'A', u64(v) << 20, v / 7.0, v % 99, -1.5, 'q', -7);
  printf(v & 1 ? "%u odd %llx%%\n" : "%u even %lld%%\n", TID, -u64(v));
}

//# constant addresses of 32 bits
extern "C" { __constant__ u32 other[3] = {1, 2, 3}, table[8] = {11, 22, 33, 44, 55, 66, 77, 88}; }
KERNEL(u32, u32) {
  u32 a, b;
  asm("{ .reg .u32 at; .reg .u64 wide; mov.u32 at, table; mad.lo.u32 at, %2, 4, at; ld.const.u32 %0, [at+4];"
      "cvt.u64.u32 wide, at; cvta.const.u64 wide, wide; ld.u32 %1, [wide]; }" : "=r"(a), "=r"(b) : "r"(in[TID] % 7));
  out[TID] = a * 1000 + b + other[TID % 3] + table[TID % 8];
}

//# parameter and local addresses of 32 bits value=32
struct Eight { u32 v[8]; };
KERNEL(u32, u32, Eight eight) {
  asm volatile("{ .reg .u32 at, v; .local .u32 own[8]; mov.u32 at, k_param_2; mad.lo.u32 at, %1, 4, at; ld.param.u32 v, [at];"
      "mov.u32 at, own; mad.lo.u32 at, %1, 4, at; st.local.u32 [at], v; ld.local.u32 %0, [at]; }" : "=r"(out[TID]) : "r"(in[TID] % 8));
}

//# alignments and tags in addresses shared=600
CALLED u32 untag(u64 tagged) { return *(u32*)(tagged & ~3ull) + (tagged & 3); }
KERNEL(u32, u32) {
  __shared__ char one;
  __shared__ __align__(256) u32 s[64];
  extern __shared__ __align__(128) u32 d[];
  u32 own[4];
  one = 1;
  own[in[TID] % 4] = s[TID] = d[TID] = in[TID];
  __syncthreads();
  u64 at[] = {u64(own + in[TID] % 4) | 1, u64(s + 63 - TID) | 2, u64(d + TID / 2) | 3, u64(in + 5)};
  u64 p = at[in[TID] >> 30];
  out[TID] = untag(p) + u64(s) % 256 + u64(d) % 128 + one;
  out[64 + TID] = __isLocal((void*)p) + 2 * __isShared((void*)p) + 4 * __isGlobal((void*)p);
}

//# buffers swapped by their sum and difference shared=512
KERNEL(u32, u32) {
  __shared__ u32 a[64];
  extern __shared__ u32 b[];
  char *now = (char*)a, *next = (char*)b;
  a[TID] = in[TID];
  for (u32 i = 0; i < 3 + out[900]; i++) {
    __syncthreads();
    ((u32*)next)[TID] = ((u32*)now)[TID] * 3 + ((u32*)now)[(TID + 1) % 64];
    u64 step = u64(next) - u64(now);
    now = (char*)(u64(now) + step), next = (char*)(u64(next) - step);
  }
  out[TID] = a[TID] ^ b[TID];
}

//# pointer walks down in a called function
CALLED u32 back(const u32* begin, const u32* p) { u32 sum = 0; for (; p >= begin; p -= 1 + *p % 3) sum = sum * 3 + *p; return sum; }
KERNEL(u32, u32) {
  __shared__ u32 s[64];
  u32 own[9];
  for (u32 i = 0; i < 9; i++) own[i] = in[TID + i];
  s[TID] = in[TID];
  __syncthreads();
  out[TID] = back(s, s + TID) + back(own, own + TID % 9) + back(s, s + TID % 3 - 1) + back(own, own - 1 + TID % 2);
}

//# names that mean something to a compiler
extern "C" {
__device__ u32 grid = 3, tally = 4, __ocml_sin_f32 = 5, zeros[4] = {6};
CALLED u32 __ockl_dm_alloc(u32 v) { return v * grid; }
__global__ void __muldi3(u32* p) { *p = tally; }
}
KERNEL(u32, u32) {
  u32* p = (u32*)malloc(4);
  *p = __ockl_dm_alloc(in[TID]) + __ocml_sin_f32 + zeros[TID % 4];
  out[TID] = *(volatile u32*)p + __syncthreads_count(in[TID] & tally);
  free(p);
}

//# computed shared address added to an argument value=8
KERNEL(u32, u32, u64 any) {
  __shared__ u32 s[128];
  u64 at;
  asm("{ .reg .u64 d, q; sub.u64 d, %1, %2; div.u64 q, d, 1; add.u64 %0, %2, q; }" : "=l"(at) : "l"(s), "l"(any));
  asm volatile("st.u32 [%0], %1;" ::"l"(at + TID * 4), "r"(in[TID]) : "memory");
  __syncthreads();
  out[TID] = s[63 - TID];
}

//# shared array reached in words from a global one
KERNEL(u32, u32) {
  __shared__ u32 s[64];
  u64 at;
  asm("{ .reg .u64 f, g, d, q; cvta.to.global.u64 f, %2; cvta.global.u64 g, f; sub.u64 d, %1, g; shr.s64 q, d, 2; mad.lo.s64 %0, q, 4, g; }" : "=l"(at) : "l"(s + TID), "l"(out));
  asm volatile("st.u32 [%0], %1;" ::"l"(at), "r"(in[TID]) : "memory");
  __syncthreads();
  out[TID] = s[63 - TID];
}

//# local array reached by a masked distance from a shared one
KERNEL(u32, u32) {
  __shared__ u32 s[64];
  u32 own[4] = {1, 2, 3, 4};
  u64 at;
  asm("{ .reg .u64 d, q; sub.u64 d, %1, %2; and.b64 q, d, -4; add.u64 %0, %2, q; }" : "=l"(at) : "l"(own + TID % 4), "l"(s + TID));
  s[TID] = 9;
  asm volatile("st.u32 [%0], %1;" ::"l"(at), "r"(in[TID]) : "memory");
  out[TID] = own[in[TID] % 4] + own[TID % 4] + s[TID];
}
