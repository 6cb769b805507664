// ggml's attention for one token.
#include "fattn-vec.cuh"

#include "launch.h"

INSTANTIATE(flash_attn_ext_vec<HEAD, 1, GGML_TYPE_F16, GGML_TYPE_F16, false>);

extern "C" __global__ void shape(unsigned *out) {
  launch_with(out, dim3(1, 1, 4), dim3(32, ggml_cuda_fattn_vec_get_nthreads_device() / 32));
}
