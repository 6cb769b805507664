// Prints the nanoseconds of a launch: straight to HIP, by the driver API, and with <<<>>>.
#include <cuda.h>
#include <dlfcn.h>

#include <cstdio>

#include "timing.h"

__global__ void kernel(int *out, int value, float scale) { *out = value * scale; }

int main() {
    CUfunction f;
    if (cudaGetFuncBySymbol(&f, (void *)kernel)) return 1;
    void *hip = dlopen(getenv("PTXC_HIP_LIBRARY"), RTLD_NOW);
    auto direct = (decltype(&cuLaunchKernel))dlsym(hip, "hipModuleLaunchKernel");
    int *out = nullptr, value = 1;
    float scale = 2;
    void *arguments[] = {&out, &value, &scale};
    printf("%f\n", nanoseconds([&] { return direct(f, 8, 1, 1, 256, 1, 1, 0, 0, arguments, 0); }));
    printf("%f\n",
           nanoseconds([&] { return cuLaunchKernel(f, 8, 1, 1, 256, 1, 1, 0, 0, arguments, 0); }));
    printf("%f\n", nanoseconds([&] { return kernel<<<8, 256>>>(out, value, scale), 0; }));
    return cudaGetLastError();
}
