// ggml's attention with matrix instructions, on tiles of TILE tokens and 4 heads.
#include "fattn-mma-f16.cuh"

#include "launch.h"

INSTANTIATE(flash_attn_ext_f16<HEAD, HEAD, TILE, 4, false, false>);

extern "C" __global__ void shape(unsigned *out) {
  constexpr fattn_mma_config c = ggml_cuda_fattn_mma_get_config(HEAD, HEAD, 4 * TILE);
  const int lanes = ggml_cuda_get_physical_warp_size(), warps = c.nthreads / lanes;
  // In words, with four of padding to a row. The three uses follow one another in time.
  const int key = c.nbatch_K2 + 4, value = c.nbatch_V2 + 4;
  const bool both = ggml_cuda_fattn_mma_get_nstages(HEAD, HEAD, TILE, 4) > 1;
  const int loop = c.nbatch_fa * (both ? key + value : max(key, value)) + TILE * (c.nbatch_fa / 2 + 4);
  const int start = 4 * TILE * (HEAD / 2 + 4), end = warps * 16 * (c.nbatch_combine + 4);
  static_assert(c.Q_in_reg || !c.nbatch_fa);
  launch_with(out, TOKENS / TILE, dim3(lanes, warps), 4 * max(loop, max(start, end)));
}
