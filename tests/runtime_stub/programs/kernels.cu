// The module of the driver API's tests, and the library of the tests of each kind of input.
extern "C" {
__device__ int total = 7;
__global__ void accumulate(int *out, short step, long long extra) {
    out[threadIdx.x] = threadIdx.x * step + extra + total;
}
__global__ void bump() { total += 100; }
__global__ void sample(cudaTextureObject_t t, float *out) {
    out[threadIdx.x] = tex1D<float>(t, threadIdx.x + 0.5f);
}

int bumped_total() {
    int value = 0;
    bump<<<1, 1>>>();
    return cudaMemcpyFromSymbol(&value, total, sizeof value) ? -1 : value;
}
}
