/* Launches from the device: their order, their arguments, and the calls that go with them. */
// build: -rdc=true
// cards: gfx942
#include <cuda_runtime.h>
#include <string.h>
#include <unistd.h>

#include "check.h"

__managed__ int managed_total;
__device__ int counted;

/* Each appends a digit, so the number tells the order. */
__global__ void digit(int *number, int value) { *number = *number * 10 + value; }
__global__ void count(int *total) { atomicAdd(total, 1); }
__global__ void copy(int *to, const int *from) { *to = *from; }

__global__ void middle(int *number) {
    *number = *number * 10 + 2;
    digit<<<1, 1, 0, cudaStreamTailLaunch>>>(number, 4);
    digit<<<1, 1>>>(number, 3);
}

__global__ void ordered(int *number) {
    *number = 1;
    digit<<<1, 1, 0, cudaStreamTailLaunch>>>(number, 6);
    middle<<<1, 1>>>(number);
    digit<<<1, 1>>>(number, 5);
    digit<<<1, 1, 0, cudaStreamTailLaunch>>>(number, 7);
}

__global__ void forgetting(int *out) {
    if (!blockIdx.x && !threadIdx.x) copy<<<1, 1, 0, cudaStreamTailLaunch>>>(out + 1, out);
    count<<<2, 3, 0, cudaStreamFireAndForget>>>(out);
}

__global__ void events(int *number) {
    cudaStream_t one, two;
    cudaEvent_t event;
    int error = cudaStreamCreateWithFlags(&one, cudaStreamNonBlocking);
    error |= cudaStreamCreateWithFlags(&two, cudaStreamNonBlocking);
    error |= cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
    *number = 1;
    middle<<<1, 1, 0, one>>>(number);
    error |= cudaEventRecord(event, one);
    error |= cudaStreamWaitEvent(two, event, 0);
    digit<<<1, 1, 0, two>>>(number, 5);
    error |= cudaEventDestroy(event) | cudaStreamDestroy(one) | cudaStreamDestroy(two);
    number[1] = error, number[2] = one != two;
}

struct Mixed {
    char small;
    double real;
    short many[300];
};

__global__ void take(int *out, char first, Mixed mixed, short last) {
    extern __shared__ int passed[];
    int own = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
    passed[own] = own;
    __syncthreads();
    atomicAdd(out, passed[blockDim.x * blockDim.y * blockDim.z - 1 - own] + blockIdx.z);
    out[1] = first, out[2] = mixed.small, out[3] = mixed.real, out[4] = mixed.many[299];
    out[5] = last;
}

__global__ void give(int *out) {
    Mixed mixed = {'b', 2.5e3, {}};
    mixed.many[299] = -9;
    take<<<dim3(2, 1, 3), dim3(4, 3, 2), 24 * sizeof(int)>>>(out, 'a', mixed, -300);
}

__global__ void descend(int *depths, int left) {
    atomicAdd(depths, 1);
    if (left) descend<<<1, 1>>>(depths, left - 1);
}

__global__ void repeat(int *rounds, int left) {
    ++*rounds;
    if (left) repeat<<<1, 1, 0, cudaStreamTailLaunch>>>(rounds, left - 1);
}

__global__ void twice(int *number, int value) { *number = *number * 100 + 11 * value; }
__device__ void (*table[])(int *, int) = {digit, twice};

__device__ __noinline__ void launch_down(int *number, int left) {
    if (left) launch_down(number, left - 1);
    table[left & 1]<<<1, 1>>>(number, left + 1);
}

__global__ void by_address(int *number) {
    number[1] = table[0] == digit && table[1] != digit;
    launch_down(number, 2);
    void **buffer = (void **)cudaGetParameterBuffer(8, 12);
    buffer[0] = number, *(int *)(buffer + 1) = 9;
    number[2] = cudaLaunchDevice((void *)digit, buffer, dim3(1), dim3(1), 0, 0);
}

__global__ void note() { managed_total += 5, counted += 6; }
__global__ void variables() {
    managed_total = 10, counted = 20;
    note<<<1, 1>>>();
}

__global__ __launch_bounds__(128) void bounded(int *total) {
    __shared__ int staged[100];
    staged[threadIdx.x % 100] = 1;
    __syncthreads();
    atomicAdd(total, staged[0]);
}

#define TRIED(...) (*out++ = (__VA_ARGS__), *out++ = cudaGetLastError())
#define LAUNCHED(...) (__VA_ARGS__, *out++ = cudaPeekAtLastError(), *out++ = cudaGetLastError())

__global__ void bad_launches(int *out, int *total) {
    LAUNCHED(count<<<0, 1>>>(total));
    LAUNCHED(count<<<1, 0>>>(total));
    LAUNCHED(count<<<1, 1025>>>(total));
    LAUNCHED(count<<<1, dim3(32, 32, 2)>>>(total));
    LAUNCHED(count<<<1, dim3(1, 1, 65)>>>(total));
    LAUNCHED(count<<<dim3(1, 65536), 1>>>(total));
    LAUNCHED(count<<<1, 1, 300 << 10>>>(total));
    LAUNCHED(bounded<<<1, 129>>>(total));
    LAUNCHED(bounded<<<1, 128>>>(total));
    *out++ = cudaGetLastError();
}

__global__ void bad_calls(int *out, int *total) {
    cudaStream_t stream;
    cudaEvent_t event;
    void *block;
    size_t limit;
    TRIED(cudaStreamCreateWithFlags(&stream, cudaStreamDefault));
    TRIED(cudaEventCreateWithFlags(&event, cudaEventDefault));
    TRIED(cudaMalloc(&block, 1ull << 46));
    TRIED(cudaMemcpyAsync(total, total + 1, 4, cudaMemcpyHostToDevice));
    TRIED(cudaMemcpyAsync(total, total + 1, 4, cudaMemcpyDefault));
    TRIED(cudaDeviceGetAttribute(total, (cudaDeviceAttr)5000, 0));
    TRIED(cudaDeviceGetAttribute(total, cudaDevAttrWarpSize, 70));
    TRIED(cudaDeviceGetLimit(&limit, (cudaLimit)99));
    TRIED(cudaFree(nullptr));
    TRIED(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    TRIED(cudaEventRecord(event, cudaStreamTailLaunch));
    TRIED(cudaEventRecord(event, cudaStreamFireAndForget));
    TRIED(cudaStreamWaitEvent(cudaStreamTailLaunch, event, 0));
    TRIED(cudaStreamWaitEvent(0, event, 0));
    TRIED(cudaStreamDestroy(0));
}

__global__ void own_errors(int *out, int *total) {
    count<<<1, threadIdx.x % 3 ? 1 : 2000>>>(total);
    __syncthreads();
    out[threadIdx.x] = cudaGetLastError();
}

__global__ void name(char *out, cudaError_t error) {
    const char *text = cudaGetErrorName(error);
    while ((*out++ = *text++)) {}
    *out = *cudaGetErrorString(error) != 0;
}

__global__ void asking(int *out) {
    size_t limit;
    cudaFuncAttributes facts;
    cudaFuncCache cache;
    int error = cudaGetDevice(out) | cudaGetDeviceCount(out + 1);
    error |= cudaDeviceGetAttribute(out + 2, cudaDevAttrWarpSize, 0);
    error |= cudaDeviceGetAttribute(out + 3, cudaDevAttrMaxThreadsPerBlock, 0);
    error |= cudaDeviceGetLimit(&limit, cudaLimitDevRuntimePendingLaunchCount);
    error |= cudaFuncGetAttributes(&facts, bounded) | cudaDeviceGetCacheConfig(&cache);
    out[4] = limit, out[5] = facts.maxThreadsPerBlock, out[6] = facts.sharedSizeBytes;
    out[7] = cache, out[8] = error;
    out[9] = cudaDeviceGetAttribute(out + 12, cudaDevAttrMultiProcessorCount, 0);
    out[10] = cudaOccupancyMaxActiveBlocksPerMultiprocessor(out + 13, (void *)bounded, 128, 0);
    out[11] = cudaRuntimeGetVersion(out + 14);
}

/* Tail launches cannot start, so all of them are pending together. */
__global__ void flood(int *out, int launches) {
    for (int i = 0; i < launches; i++) {
        count<<<1, 1, 0, cudaStreamTailLaunch>>>(out);
        cudaError_t error = cudaGetLastError();
        if (error) out[2] = error;
        else out[1]++;
    }
}

/* These can start, so the limit does not hold them up. */
__global__ void many(int *out) {
    for (int i = 0; i < 150; i++) count<<<1, 1>>>(out), out[1] |= cudaGetLastError();
}

__global__ void speak(int number) { printf("child %d speaks\n", number); }
__global__ void ask_to_speak() { speak<<<1, 1>>>(3); }

static void hold(void *flag) {
    while (!__atomic_load_n((int *)flag, __ATOMIC_ACQUIRE)) usleep(1000);
}

static void show(const char *label, const int *values, int count) {
    int copy[64];
    OK(cudaDeviceSynchronize());
    OK(cudaMemcpy(copy, values, count * sizeof(int), cudaMemcpyDeviceToHost));
    printf("%s:", label);
    for (int i = 0; i < count; i++) printf(" %d", copy[i]);
    printf("\n");
}

template <class... Given, class... Wanted>
static void run(const char *label, int shown, void (*kernel)(int *, Wanted...), dim3 grid,
                dim3 block, Given... rest) {
    int *out = on_device<int>(64);
    kernel<<<grid, block>>>(out, rest...);
    OK(cudaGetLastError());
    show(label, out, shown);
}

static void host_streams(void) {
    cudaStream_t one, two;
    int go = 0, *numbers = on_device<int>(2);
    OK(cudaStreamCreateWithFlags(&one, cudaStreamNonBlocking));
    OK(cudaStreamCreateWithFlags(&two, cudaStreamNonBlocking));
    OK(cudaDeviceSynchronize());
    OK(cudaLaunchHostFunc(one, hold, &go));
    ordered<<<1, 1, 0, one>>>(numbers);
    SHOW(cudaStreamQuery(one));
    __atomic_store_n(&go, 1, __ATOMIC_RELEASE);
    ordered<<<1, 1, 0, two>>>(numbers + 1);
    digit<<<1, 1, 0, one>>>(numbers, 8);
    digit<<<1, 1, 0, two>>>(numbers + 1, 9);
    show("the host's streams go on after the children", numbers, 2);
}

static void questions(void) {
    int *out = on_device<int>(16), got[16], processors, blocks, devices;
    asking<<<1, 1>>>(out);
    OK(cudaMemcpy(got, out, sizeof got, cudaMemcpyDeviceToHost));
    OK(cudaGetDeviceCount(&devices));
    got[1] = got[1] == devices;
    print("asking", got, 12);
    OK(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, bounded, 128, 0));
    SHOW(got[12] == processors);
    SHOW(got[13] == blocks);
    SHOW(got[14] > 0);
    for (int error : {0, 1, 2, 9, 69, 600, 719, 5555}) {
        char *text = on_device<char>(64), copied[64];
        name<<<1, 1>>>(text, (cudaError_t)error);
        OK(cudaMemcpy(copied, text, sizeof copied, cudaMemcpyDeviceToHost));
        printf("%d is %s, %d\n", error, copied, copied[strlen(copied) + 1]);
    }
}

static void pending_limit(void) {
    OK(cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, 64));
    run("past the limit", 2, many, 1, 1);
    for (int limit : {2048, 64, 100}) {
        int *out = on_device<int>(3), got[3];
        OK(cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, limit));
        flood<<<1, 1>>>(out, limit == 2048 ? 70 : limit + 50);
        OK(cudaMemcpy(got, out, sizeof got, cudaMemcpyDeviceToHost));
        printf("limit %d: %d ran, %d were taken, error %d\n", limit, got[0], got[1], got[2]);
    }
}

int main() {
    int *total = on_device<int>(2), value;
    run("in order", 1, ordered, 1, 1);
    run("fire and forget", 2, forgetting, 3, 5);
    run("events", 3, events, 1, 1);
    run("arguments", 6, give, 1, 1);
    run("nested", 1, descend, 1, 1, 20);
    run("a chain of tails", 1, repeat, 1, 1, 100);
    run("by address", 3, by_address, 1, 1);
    variables<<<1, 1>>>();
    OK(cudaMemcpyFromSymbol(&value, counted, sizeof value));
    SHOW(managed_total * 100 + value);
    run("bad launches", 19, bad_launches, 1, 1, total);
    fetch("of which ran", total, 1);
    run("bad calls", 30, bad_calls, 1, 1, total);
    run("each thread's own error", 7, own_errors, 1, 7, total);
    fflush(stdout);
    ask_to_speak<<<1, 1>>>();
    OK(cudaDeviceSynchronize());
    host_streams();
    questions();
    pending_limit();
}
