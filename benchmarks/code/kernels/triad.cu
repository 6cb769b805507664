// The STREAM triad in a grid-stride loop, four floats an access.
#include "portable.h"

extern "C" __global__ void triad(const float4 *__restrict__ b, const float4 *__restrict__ c,
                                 float4 *__restrict__ a, float scale, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    const float4 x = b[i], y = c[i];
    a[i] = make_float4(x.x + scale * y.x, x.y + scale * y.y, x.z + scale * y.z, x.w + scale * y.w);
  }
}
