// Division and square roots: long sequences that come out right only if each step does.
#include "kernel.h"

KERNEL rounded(const u64 *in, u64 *out) {
  for (u32 i = 256 * ID; i < 256 * ID + 256; i++) {
    const f64 a = AS(f64, in[2 * i]), b = AS(f64, in[2 * i + 1]);
    const f32 x = AS(f32, (u32)(in[2 * i] >> 32)), y = AS(f32, (u32)(in[2 * i + 1] >> 32));
    const f64 results[] = {a / b, __builtin_sqrt(a), x / y, __builtin_sqrtf(x)};
    for (u32 j = 0; j < 4; j++) out[4 * i + j] = results[j] == results[j] ? AS(u64, results[j]) : 1;
  }
}
