// Launches whose memory is reached in every way that a capture must follow.
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <cstdio>

constexpr int N = 256;

struct Node { int value; Node *next; };
struct View { int count; const float *in; __half *out; };

__constant__ float weights[4];
__device__ unsigned launches = 100;
__device__ int *results;

__device__ __noinline__ int twice(int x) { return 2 * x; }
__device__ __noinline__ int square(int x) { return x * x; }
__device__ int (*operations[2])(int) = {twice, square};

__global__ void scale(const float *x, float *y, float a, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = __fadd_rn(__fmul_rn(a, x[i]), weights[i % 4]);
    if (i == 0) launches++;
}

// Sums a list that runs through several allocations, and reverses it.
__global__ void reverse(Node **head) {
    Node *before = nullptr;
    for (Node *node = *head, *next; node; before = node, node = next) {
        results[0] += node->value;
        next = node->next;
        node->next = before;
    }
    *head = before;
}

template <int STEP> __global__ void narrow(View view) {
    extern __shared__ float staged[];
    staged[threadIdx.x] = view.in[threadIdx.x];
    __syncthreads();
    view.out[threadIdx.x] = __float2half(staged[(threadIdx.x + STEP) % view.count]);
}

__global__ void apply(int *begin, int *end) {
    for (int *at = begin + threadIdx.x; at < end; at += blockDim.x) *at = operations[*at & 1](*at);
}

template <class T> static T *upload(const T *values, size_t count) {
    T *made;
    cudaMalloc(&made, count * sizeof(T));
    cudaMemcpy(made, values, count * sizeof(T), cudaMemcpyHostToDevice);
    return made;
}

int main() {
    float x[2 * N] = {}, w[4] = {0.5f, 0.25f, 0.125f, 0.1f};
    int numbers[N], zero = 0;
    for (int i = 0; i < N; i++) x[i] = float(i) / 3, numbers[i] = i;

    float *pool = upload(x, 2 * N);
    cudaMemcpyToSymbol(weights, w, sizeof w);
    scale<<<2, N / 2>>>(pool, pool + N, 1.5f, N);

    Node *list = nullptr;
    for (int value = 1; value <= 3; value++) {
        Node node = {value, list};
        list = upload(&node, 1);
    }
    int *sum = upload(&zero, 1);
    cudaMemcpyToSymbol(results, &sum, sizeof sum);
    reverse<<<1, 1>>>(upload(&list, 1));

    __half *halves;
    cudaStream_t stream;
    cudaMallocManaged(&halves, 64 * sizeof *halves);
    for (int i = 0; i < 64; i++) halves[i] = 0;
    cudaStreamCreate(&stream);
    narrow<3><<<1, 64, 64 * sizeof(float), stream>>>({64, pool + N, halves});

    int *applied;
    cudaMallocHost(&applied, sizeof numbers);
    for (int i = 0; i < N; i++) applied[i] = numbers[i];
    apply<<<1, 32>>>(applied, applied + N);

    unsigned count;
    cudaMemcpyFromSymbol(&count, launches, sizeof count);
    cudaMemcpy(&zero, sum, sizeof zero, cudaMemcpyDeviceToHost);
    cudaError_t error = cudaDeviceSynchronize();
    printf("%d %u %d %g %d %d\n", error, count, zero, float(halves[0]), applied[10], applied[11]);
}
