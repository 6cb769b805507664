// build: -lcurand -lcudart -lm
// cards: gfx1100 gfx942
// needs: rocm
/* Each generator's distributions on the device. */
#include "samples.h"

int main(void) {
    void *out;
    OK(cudaMalloc(&out, sizeof drawn));
    for (int i = 0; i < KINDS; i++) {
        curandGenerator_t generator;
        /* rocRAND's seeding of it takes more instructions than a simulator can run. */
        if (GENERATORS[i].type == CURAND_RNG_PSEUDO_MT19937) continue;
        OK(curandCreateGenerator(&generator, GENERATORS[i].type));
        distributions(GENERATORS[i].name, generator, out);
        OK(curandDestroyGenerator(generator));
    }
}
