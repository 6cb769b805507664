// ggml's quantised matrix times one column: most of the time of generating a token.
#include "mmvq-kernel.cuh"

#include "launch.h"

INSTANTIATE(mul_mat_vec_q<TYPE, 1, false>);

extern "C" __global__ void shape(unsigned *out) {
  const int warps = calc_nwarps(TYPE, 1, get_device_table_id());
  launch_with(out, ROWS, dim3(ggml_cuda_get_physical_warp_size(), warps));
}
