// ggml's attention without matrix instructions, on tiles of 8 tokens and 4 heads.
#include "fattn-tile.cuh"

#include "launch.h"

INSTANTIATE(flash_attn_tile<HEAD, HEAD, 8, 4, false>);

extern "C" __global__ void shape(unsigned *out) {
  launch_with(out, TOKENS / 8, dim3(32, ggml_cuda_fattn_tile_get_nthreads(HEAD, HEAD, 32) / 32));
}
