// A scale, a bias and a ReLU on rows of packed halves.
#include "portable.h"

extern "C" __global__ void half_relu(const half2 *__restrict__ x, const half2 *__restrict__ scale,
                                     const half2 *__restrict__ bias, half2 *__restrict__ y, int pairs) {
  const size_t row = size_t(blockIdx.x) * pairs;
  for (int i = threadIdx.x; i < pairs; i += blockDim.x)
    y[row + i] = relu2(fma2(x[row + i], scale[i], bias[i]));
}
