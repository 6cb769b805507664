// build: -lcurand
/* A distribution that the library makes, and that the program's own kernel draws from. */
#include <curand_kernel.h>

#include "check.h"

enum { COUNT = 2048 };

__global__ void draw(unsigned *out, curandDiscreteDistribution_t distribution) {
    curandStatePhilox4_32_10_t state;
    curand_init(1, threadIdx.x, 0, &state);
    for (int i = threadIdx.x; i < COUNT; i += blockDim.x)
        out[i] = curand_discrete(&state, distribution);
}

int main() {
    unsigned *out = on_device<unsigned>(COUNT), drawn[COUNT];
    curandDiscreteDistribution_t distribution;
    for (double lambda : {0.25, 9., 1000., 300000.}) {
        OK(curandCreatePoissonDistribution(lambda, &distribution));
        draw<<<1, 64>>>(out, distribution);
        OK(cudaMemcpy(drawn, out, sizeof drawn, cudaMemcpyDeviceToHost));
        double mean = 0, variance = 0, error = sqrt(lambda / COUNT);
        for (unsigned each : drawn) mean += each, variance += pow(each - lambda, 2);
        printf("%g: the mean fits %d, the deviation %d\n", lambda,
               fabs(mean / COUNT - lambda) < 5 * error,
               fabs(sqrt(variance / COUNT) - sqrt(lambda)) < 5 * error);
        OK(curandDestroyDistribution(distribution));
    }
    SHOW(curandCreatePoissonDistribution(0, &distribution));
    SHOW(curandCreatePoissonDistribution(400001, &distribution));
    SHOW(curandCreatePoissonDistribution(1, NULL));
    SHOW(curandDestroyDistribution(NULL));
}
