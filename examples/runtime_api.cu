// A dot product with the runtime API.
//
// nvcc runtime_api.cu -o runtime_api
// ptxc precompile runtime_api --arch gfx1100
// ptxc run --no-jit -- ./runtime_api
#include <cstdio>
#include <cstdlib>

__global__ void dot(const int *x, const int *y, int count, int *sum) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int product = i < count ? x[i] * y[i] : 0;
    for (int step = 16; step; step /= 2) product += __shfl_down_sync(~0u, product, step);
    if (threadIdx.x % 32 == 0) atomicAdd(sum, product);
}

static void check(cudaError_t error) {
    if (!error) return;
    fprintf(stderr, "runtime_api: %s\n", cudaGetErrorString(error));
    exit(1);
}

int main() {
    const int count = 1000;
    int numbers[count], *x, *sum;
    for (int i = 0; i < count; i++) numbers[i] = i;
    check(cudaMalloc(&x, sizeof numbers));
    check(cudaMemcpy(x, numbers, sizeof numbers, cudaMemcpyHostToDevice));
    check(cudaMallocManaged(&sum, sizeof *sum));
    *sum = 0;
    dot<<<(count + 255) / 256, 256>>>(x, x, count, sum);
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
    printf("The squares below %d add up to %d\n", count, *sum);
    check(cudaFree(x));
    check(cudaFree(sum));
}
