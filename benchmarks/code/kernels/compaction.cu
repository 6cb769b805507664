// Keep each row's positive elements, in order: a warp a row, with ballots.
#include "portable.h"

extern "C" __global__ void compaction(const int *in, int *out, int rows, int columns) {
  const int lane = threadIdx.x % WARP, warps = gridDim.x * blockDim.x / WARP;
  for (int row = (blockIdx.x * blockDim.x + threadIdx.x) / WARP; row < rows; row += warps) {
    int kept = 0;
    for (int first = 0; first < columns; first += WARP) {
      const int x = first + lane < columns ? in[row * columns + first + lane] : 0;
      const lane_mask keep = warp_ballot(x > 0);
      if (x > 0) out[row * columns + kept + count_lanes(keep & ((lane_mask(1) << lane) - 1))] = x;
      kept += count_lanes(keep);
    }
  }
}
