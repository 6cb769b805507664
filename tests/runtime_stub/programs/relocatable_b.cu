__device__ int offset = 1000;
__device__ int shifted(int x) { return 10 * x + offset; }
__global__ void move() { offset += 1; }
void move_offset() { move<<<1, 1>>>(); }
