// What every program starts from. cuda_programs.py describes the `//#` lines.
#include <cstdint>
#define KERNEL(I, O, ...) extern "C" __global__ void k(const I* in, O* out, ##__VA_ARGS__)
#define GID (blockIdx.x * blockDim.x + threadIdx.x)
#define FULL 0xffffffffu
using u32 = uint32_t;
using u64 = uint64_t;
