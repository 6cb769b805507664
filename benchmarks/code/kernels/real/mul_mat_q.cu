// ggml's quantised matrix times 128 columns: most of the time of reading a prompt.
#include "mmq.cuh"

#include "launch.h"

INSTANTIATE(mul_mat_q<TYPE, 128, false>);

extern "C" __global__ void shape(unsigned *out) {
  const dim3 block(ggml_cuda_get_physical_warp_size(), mmq_get_nwarps_device());
  const int rows = get_mmq_y_device();
  const int words = 128 + rows * mmq_get_mma_tile_x_k(TYPE) +
                    GGML_PAD(128 * MMQ_TILE_Y_K, block.x * block.y);
  launch_with(out, ROWS / rows, block, 4 * words);
}
