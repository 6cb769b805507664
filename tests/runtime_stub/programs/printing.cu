// What a kernel's printf prints, and by when.
#include "check.h"

__global__ void formats(const char *none) {
    printf("plain\n");
    printf("%d %i %u %x %X %o %c|%5d|%-5d|%05d|%+d|%hd\n", -1, 2, -3, 255, 255, 8, 'c', 4, 5, 6, 7,
           8);
    printf("%ld %lu %llx %lld\n", -1l << 40, 1ul << 63, 0xfedcba9876543210ull, -5ll);
    printf("%f %.2e %g %10.3f %a %G 100%%\n", 1.5, 12345.678, 1e-5f, -2.0, 0.5, 1e20);
    printf("%s|%8s|%-8s|%.3s|%s|%s|%s\n", "", "right", "left", "cut short", "12345678", "1234567",
           none);
    printf("%p %#x\n", (void *)0x1234, 16);
    printf("a line in ");
    printf("two parts\n");
}

__global__ void each(int n) { printf("every thread prints %d\n", n); }

__global__ void maybe(int *value) {
    if (*value) printf("never\n");
    *value = 7;
}

int main() {
    cudaStream_t stream;
    cudaEvent_t event;
    int *value = on_device<int>(1), copy;
    OK(cudaStreamCreate(&stream));
    OK(cudaEventCreate(&event));
    maybe<<<1, 1>>>(value);
    fetch("value", value, 1);
    formats<<<1, 1>>>(nullptr);
    SHOW(cudaDeviceSynchronize());
    each<<<2, 2, 0, stream>>>(1);
    SHOW(cudaStreamSynchronize(stream));
    each<<<1, 1, 0, stream>>>(2);
    OK(cudaEventRecord(event, stream));
    SHOW(cudaEventSynchronize(event));
    each<<<1, 1>>>(3);
    SHOW(cudaMemcpy(&copy, value, sizeof copy, cudaMemcpyDeviceToHost));
    each<<<1, 1>>>(4);
    SHOW(cudaDeviceReset());
}
