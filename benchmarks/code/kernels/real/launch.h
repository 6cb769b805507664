// Each vendor's build has its own grid, block and shared size, and gives them out through `shape`.
#pragma once

// Taking a template kernel's address on the host instantiates it.
#define INSTANTIATE(...) const void *instantiated = (const void *)__VA_ARGS__

static __device__ void launch_with(unsigned *out, dim3 grid, dim3 block, unsigned shared = 0) {
  const unsigned all[] = {grid.x, grid.y, grid.z, block.x, block.y, block.z, shared};
  for (int i = 0; i < 7; i++) out[i] = all[i];
}
