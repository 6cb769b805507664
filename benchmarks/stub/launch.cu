// Prints the nanoseconds of a launch: straight to HIP, by the driver API, and with <<<>>>.
#include <cuda.h>
#include <dlfcn.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>

__global__ void kernel(int *out, int value, float scale) { *out = value * scale; }

// The best of many rounds, in this thread's CPU time.
template <class Launch> static double nanoseconds(Launch launch) {
    const int LAUNCHES = 100000;
    double best = 1e9;
    for (int round = 0; round < 30; round++) {
        timespec start, end;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
        for (int i = 0; i < LAUNCHES; i++)
            if (launch()) exit(1);
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
        best = std::min(best, ((end.tv_sec - start.tv_sec) * 1e9 + end.tv_nsec - start.tv_nsec) /
                                  LAUNCHES);
    }
    return best;
}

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
