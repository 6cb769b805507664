// A matrix of 4-bit weights times a vector of 8-bit ones, in blocks of 32, a warp a row.
#include "reductions.h"

struct Weights {  // element i is the low half of byte i, and element i + 16 its high half; less 8
  half scale;
  unsigned short nibbles[8];
};

struct Activations {
  half scale, sum;
  int bytes[8];
};

extern "C" __global__ void quantised_dot(const Weights *__restrict__ w, const Activations *__restrict__ x,
                                         float *__restrict__ y, int rows, int blocks) {
  const int lane = threadIdx.x % WARP, warps = gridDim.x * blockDim.x / WARP;
  for (int row = (blockIdx.x * blockDim.x + threadIdx.x) / WARP; row < rows; row += warps) {
    float total = 0;
    for (int b = lane; b < blocks; b += WARP) {
      const Weights &weights = w[row * blocks + b];
      int sum = 0;
#pragma unroll
      for (int i = 0; i < 4; i++) {
        const unsigned packed = weights.nibbles[2 * i] | unsigned(weights.nibbles[2 * i + 1]) << 16;
        sum = dot4(packed & 0x0f0f0f0f, x[b].bytes[i], sum);
        sum = dot4(packed >> 4 & 0x0f0f0f0f, x[b].bytes[i + 4], sum);
      }
      total += float(weights.scale) * float(x[b].scale) * (sum - 8 * float(x[b].sum));
    }
    total = warp_reduce(total, Sum());
    if (lane == 0) y[row] = total;
  }
}
