// Relocatable device code: this file uses a function and a variable of relocatable_b.cu.
#include "check.h"

extern __device__ int offset;
__device__ int shifted(int);
void move_offset();

__global__ void apply(int *out) { out[threadIdx.x] = shifted(threadIdx.x) + offset; }

int main() {
    int *out = on_device<int>(4), value;
    move_offset();
    apply<<<1, 4>>>(out);
    fetch("applied", out, 4);
    SHOW((cudaMemcpyFromSymbol(&value, offset, sizeof value), value));
}
