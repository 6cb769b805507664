// A seven-point stencil in double precision; each thread walks one column along z.
#include "portable.h"

extern "C" __global__ void stencil(const double *__restrict__ in, double *__restrict__ out,
                                   double centre, double around, int nx, int ny, int nz) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 1 || x >= nx - 1 || y < 1 || y >= ny - 1) return;
  const int plane = nx * ny;
  int i = plane + y * nx + x;
  double below = in[i - plane], here = in[i];
  for (int z = 1; z < nz - 1; z++, i += plane) {
    const double above = in[i + plane];
    out[i] = centre * here + around * (in[i - 1] + in[i + 1] + in[i - nx] + in[i + nx] + below + above);
    below = here;
    here = above;
  }
}
