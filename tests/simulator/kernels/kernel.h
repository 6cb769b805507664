// Lets one C source be a kernel for an AMD GPU and a function for the host.
#pragma once

typedef __UINT8_TYPE__ u8;
typedef __UINT16_TYPE__ u16;
typedef __UINT32_TYPE__ u32;
typedef __UINT64_TYPE__ u64;
typedef __INT8_TYPE__ i8;
typedef __INT16_TYPE__ i16;
typedef __INT32_TYPE__ i32;
typedef __INT64_TYPE__ i64;
typedef _Float16 f16;
typedef float f32;
typedef double f64;

#define AS(type, ...)          \
  ((union {                    \
     typeof(__VA_ARGS__) from; \
     type to;                  \
   }){__VA_ARGS__}             \
       .to)
#define NOINLINE __attribute__((noinline))

#ifdef __AMDGCN__
#define KERNEL __attribute__((amdgpu_kernel)) void
#define SHARED static __attribute__((loader_uninitialized, address_space(3)))
#define THREAD __builtin_amdgcn_workitem_id_x()
#define BLOCK __builtin_amdgcn_workgroup_id_x()
#define BLOCK_SIZE __builtin_amdgcn_workgroup_size_x()
static inline void barrier(void) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
#else
#define KERNEL void
#define SHARED static
extern _Thread_local u32 THREAD;
extern u32 BLOCK, BLOCK_SIZE;
void barrier(void);
#endif

#define ID (BLOCK * BLOCK_SIZE + THREAD)
