// nvcc hello.cu -o hello
// ptxc precompile hello --arch gfx1100
// ptxc run --no-jit -- ./hello
#include <cstdio>

__global__ void hello(int number) {
    printf("Hello from kernel %d, in a warp of %d\n", number, warpSize);
}

int main() {
    for (int number = 0; number < 2; number++) hello<<<1, 1>>>(number);
    cudaError_t error = cudaGetLastError();
    if (!error) error = cudaDeviceSynchronize();
    if (error) fprintf(stderr, "hello: %s\n", cudaGetErrorString(error));
    return error != cudaSuccess;
}
