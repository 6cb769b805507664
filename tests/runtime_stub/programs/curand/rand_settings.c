// build: -lcurand -lcudart -lm
// cards: gfx1100,gfx1100 gfx942
// needs: rocm
/* Seeds, offsets, dimensions, streams, generators on the host, and errors. */
#include "samples.h"

static curandGenerator_t generator;
static unsigned *out;

static unsigned word(int at) {
    OK(curandGenerate(generator, out, 16));
    OK(cudaMemcpy(&drawn, out, 64, cudaMemcpyDeviceToHost));
    return drawn.words[at];
}

static void versions(void) {
    int version, major, minor, patch;
    OK(curandGetVersion(&version));
    OK(curandGetProperty(MAJOR_VERSION, &major));
    OK(curandGetProperty(MINOR_VERSION, &minor));
    OK(curandGetProperty(PATCH_LEVEL, &patch));
    SHOW(major);
    SHOW(version == major * 1000 + minor * 100 + patch);
    SHOW(curandGetProperty(7, &major));
}

static void restart(unsigned long long seed, unsigned long long offset) {
    OK(curandSetPseudoRandomGeneratorSeed(generator, seed));
    OK(curandSetGeneratorOffset(generator, offset));
}

static void seeds(void) {
    OK(curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_PHILOX4_32_10));
    restart(1ull << 40, 0);
    OK(curandGenerateSeeds(generator));
    unsigned first = word(0), eighth = drawn.words[8], next = word(0);
    SHOW(next != first);
    restart(1ull << 40, 0);
    SHOW(word(0) == first);
    restart(1ull << 40, 8);
    SHOW(word(0) == eighth);
    restart(1ull << 41, 0);
    SHOW(word(0) != first);
    /* A seed alone does not go back to the start. */
    OK(curandSetPseudoRandomGeneratorSeed(generator, 1ull << 40));
    SHOW(word(0) == first);
    restart(1ull << 40, 0);
    word(0);
    OK(curandSetStream(generator, cudaStreamLegacy));
    SHOW(word(0) == next);
    OK(curandGeneratePoisson(generator, out, COUNT, 10000));
    OK(cudaMemcpy(&drawn, out, sizeof drawn, cudaMemcpyDeviceToHost));
    for (int i = 0; i < COUNT; i++) values[i] = drawn.words[i];
    SHOW(fits(10000, 100));

    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    OK(curandSetStream(generator, stream));
    restart(1ull << 40, 0);
    OK(curandGenerateSeeds(generator));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(curandGenerate(generator, out, 16));
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaMemsetAsync(out, 0, 64, stream));
    OK(cudaGraphInstantiate(&executable, graph, 0));
    OK(cudaGraphLaunch(executable, stream));
    OK(cudaStreamSynchronize(stream));
    OK(cudaMemcpy(&drawn, out, 64, cudaMemcpyDeviceToHost));
    SHOW(drawn.words[0] == first);
    OK(curandDestroyGenerator(generator));

    OK(curandCreateGeneratorHost(&generator, CURAND_RNG_PSEUDO_PHILOX4_32_10));
    restart(1ull << 40, 0);
    OK(curandGenerate(generator, drawn.words, 16));
    SHOW(drawn.words[8] == eighth);
    distributions("on the host", generator, &drawn);
    OK(curandDestroyGenerator(generator));
}

static void sobol(void) {
    OK(curandCreateGenerator(&generator, CURAND_RNG_QUASI_DEFAULT));
    OK(curandSetQuasiRandomGeneratorDimensions(generator, 4));
    OK(curandSetGeneratorOffset(generator, 5));
    for (int round = 0; round < 2; round++) {
        word(0);
        for (int i = 0; i < 16; i++) printf("%x%c", drawn.words[i] >> 24, i < 15 ? ' ' : '\n');
    }
    SHOW(curandGenerate(generator, out, 6));
    SHOW(curandSetQuasiRandomGeneratorDimensions(generator, 0));
    SHOW(curandSetQuasiRandomGeneratorDimensions(generator, 20001));
    OK(curandDestroyGenerator(generator));

    curandDirectionVectors32_t *narrow;
    curandDirectionVectors64_t *wide;
    unsigned *words;
    unsigned long long *longs;
    OK(curandGetDirectionVectors32(&narrow, CURAND_DIRECTION_VECTORS_32_JOEKUO6));
    OK(curandGetDirectionVectors64(&wide, CURAND_DIRECTION_VECTORS_64_JOEKUO6));
    printf("%x %llx\n", narrow[19999][31], wide[19999][63]);
    SHOW(curandGetDirectionVectors32(&narrow, CURAND_DIRECTION_VECTORS_64_JOEKUO6));
    OK(curandGetScrambleConstants32(&words));
    OK(curandGetScrambleConstants64(&longs));
    SHOW(words[0] != words[19999] && longs[0] != longs[19999]);
}

static void what_each_accepts(void) {
    for (int i = 0; i < KINDS; i++) {
        OK(curandCreateGenerator(&generator, GENERATORS[i].type));
        printf("%s: seed %d,", GENERATORS[i].name,
               curandSetPseudoRandomGeneratorSeed(generator, 1));
        printf(" offset %d,", curandSetGeneratorOffset(generator, 0));
        printf(" dimensions %d, orderings", curandSetQuasiRandomGeneratorDimensions(generator, 2));
        for (int ordering = 100; ordering <= 105; ordering++)
            printf(" %d", curandSetGeneratorOrdering(generator, ordering < 105 ? ordering : 201));
        printf("\n");
        OK(curandDestroyGenerator(generator));
    }
}

static void errors(void) {
    SHOW(curandCreateGenerator(&generator, 7));
    SHOW(curandGenerate(NULL, out, 4));
    SHOW(curandDestroyGenerator(NULL));
    OK(curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_PHILOX4_32_10));
    SHOW(curandGenerate(generator, out, 0));
    SHOW(curandGenerateNormal(generator, (float *)out, 3, 0, 1));
    SHOW(curandGenerateNormalDouble(generator, (double *)out, 3, 0, 1));
    SHOW(curandGenerateLogNormal(generator, (float *)out, 3, 0, 1));
    SHOW(curandGeneratePoisson(generator, out, 4, -1));
    SHOW(curandGeneratePoisson(generator, out, 4, 0));
    OK(curandDestroyGenerator(generator));
}

int main(void) {
    int count;
    setbuf(stdout, NULL);
    OK(cudaGetDeviceCount(&count));
    OK(cudaSetDevice(count - 1));
    OK(cudaMalloc((void **)&out, sizeof drawn));
    versions();
    seeds();
    sobol();
    what_each_accepts();
    errors();
}
