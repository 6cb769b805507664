// Functions that -use_fast_math replaces, on the ranges for which CUDA states their error.
//#defaults n=2048 out=f32
#include "prelude.cuh"

//# trigonometry in=f32:within3.14 atol=4e-6
KERNEL(float, float) {
  float x = in[GID], *o = out + GID * 4;
  o[0] = sinf(x), o[1] = cosf(x), o[2] = tanf(x / 4), o[3] = logf(fabsf(x) + 0.5f);
}

//# powers and quotients in=f32:within8 ulps=64
KERNEL(float, float) {
  float x = in[GID], a = fabsf(x) + 2, *o = out + GID * 8;
  o[0] = expf(x), o[1] = exp10f(x / 2), o[2] = powf(a, 1.7f), o[3] = x / a;
  o[4] = sqrtf(a), o[5] = rsqrtf(a), o[6] = 1 / (1 + expf(-x)), o[7] = log2f(a);
}
