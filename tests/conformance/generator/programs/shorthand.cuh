// Short names for the programs that include no library, whose own names they would clash with.
#include <initializer_list>
#include "prelude.cuh"
#define TID threadIdx.x
#define LANE (threadIdx.x % 32)
#define WARP (threadIdx.x / 32)
#define SHARED(p) u32(__cvta_generic_to_shared(p))
#define PTX(text, ...) asm volatile(text : __VA_ARGS__ : "memory")
#define CALLED __device__ __noinline__
