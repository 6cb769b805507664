/* Texture and surface references through CUDA 11's runtime, registered as its nvcc does. */
// build: -l:libcudart.so.11.0
// cards: gfx1201 gfx90a
// headers: 11
// embeds: references.ptx
#define CUDA_ENABLE_DEPRECATED
#include <cuda_runtime_api.h>
#include <limits.h>

#include "check.h"
#include "fatbin.h"

void **__cudaRegisterFatBinary(void *);
void __cudaRegisterFatBinaryEnd(void **);
void __cudaRegisterFunction(void **, const void *, const char *, const char *, int, void *, void *,
                            void *, void *, int *);
void __cudaRegisterTexture(void **, const void *, const void **, const char *, int, int, int);
void __cudaRegisterSurface(void **, const void *, const void **, const char *, int, int);

static struct {
    int magic, version;
    const void *data, *more;
} wrapper __attribute__((section(".nvFatBinSegment"))) = {0x466243b1, 1, fatbin, NULL};

#define FLOAT {32, 0, 0, 0, cudaChannelFormatKindFloat}
#define CLAMPED {cudaAddressModeClamp, cudaAddressModeClamp, cudaAddressModeClamp}
static const struct cudaChannelFormatDesc floats = FLOAT;
static const struct cudaChannelFormatDesc quads = {8, 8, 8, 8, cudaChannelFormatKindUnsigned};
static struct textureReference strip = {.addressMode = CLAMPED, .channelDesc = FLOAT},
                               picture = {.addressMode = CLAMPED, .channelDesc = FLOAT},
                               bytes = {.channelDesc = {8, 8, 8, 8, cudaChannelFormatKindUnsigned}},
                               unused = {.channelDesc = FLOAT}, stranger;
static struct surfaceReference canvas = {FLOAT};
static const char line[] = "line", pixels[] = "pixels", flat[] = "flat", levels[] = "levels",
                  negate[] = "negate";
static unsigned *out;
static float numbers[1024], *memory;

static void enrol(void) {
    void **module = __cudaRegisterFatBinary(&wrapper);
    const char *kernels[] = {line, pixels, flat, levels, negate};
    for (int i = 0; i < 5; i++)
        __cudaRegisterFunction(module, kernels[i], kernels[i], kernels[i], -1, 0, 0, 0, 0, 0);
    __cudaRegisterTexture(module, &strip, (const void **)"strip", "strip", 1, 0, 0);
    __cudaRegisterTexture(module, &picture, (const void **)"picture", "picture", 2, 0, 0);
    __cudaRegisterTexture(module, &bytes, (const void **)"bytes", "bytes", 1, 1, 0);
    __cudaRegisterTexture(module, &unused, (const void **)"unused", "unused", 1, 0, 0);
    __cudaRegisterSurface(module, &canvas, (const void **)"canvas", "canvas", 2, 0);
    __cudaRegisterFatBinaryEnd(module);
}

static void run(const char *kernel, const char *label) {
    unsigned words[6];
    OK(cudaMemset(out, 7, sizeof words));
    OK(cudaLaunchKernel(kernel, (dim3){1, 1, 1}, (dim3){6, 1, 1}, (void *[]){&out}, 0, NULL));
    OK(cudaMemcpy(words, out, sizeof words, cudaMemcpyDeviceToHost));
    printf("%s:", label);
    for (int i = 0; i < 6; i++) printf(" %x", words[i]);
    printf("\n");
}

static void upload(void) {
    OK(cudaMalloc((void **)&out, 256));
    OK(cudaMalloc((void **)&memory, sizeof numbers));
    OK(cudaMemcpy(memory, numbers, sizeof numbers, cudaMemcpyHostToDevice));
}

static void linear_memory(void) {
    size_t offset = 9;
    run(line, "unbound");
    SHOW(cudaGetTextureAlignmentOffset(&offset, &strip));
    OK(cudaBindTexture(NULL, &strip, memory, &floats, 16));
    run(line, "linear");
    SHOW(cudaBindTexture(&offset, &strip, memory + 130, &floats, 12)), SHOW(offset);
    run(line, "unaligned");
    SHOW((offset = 9, cudaGetTextureAlignmentOffset(&offset, &strip))), SHOW(offset);
    SHOW(cudaBindTexture(NULL, &strip, memory + 2, &floats, 12));
    run(line, "after a failure");
    SHOW(cudaBindTexture(NULL, &strip, memory + 128, &floats, UINT_MAX));
    run(line, "to its end");
    SHOW(cudaBindTexture(NULL, &strip, memory, &floats, 0));
    run(line, "empty");
    SHOW(cudaBindTexture(NULL, &strip, NULL, &floats, 16));
    SHOW(cudaBindTexture(NULL, &strip, NULL, &floats, 0));
    SHOW(cudaBindTexture(NULL, &strip, memory, &quads, 16));
    run(line, "another format");
    const struct cudaChannelFormatDesc halves = {16, 0, 0, 0, cudaChannelFormatKindFloat};
    SHOW(cudaBindTexture(NULL, &strip, memory, &halves, 16));
    run(line, "halves");
    OK(cudaBindTexture(NULL, &strip, memory, &floats, 16));
    OK(cudaUnbindTexture(&strip));
    SHOW(cudaUnbindTexture(&strip));
    SHOW(cudaBindTexture(NULL, &unused, memory, &floats, 16));
    SHOW(cudaBindTexture(NULL, &stranger, memory, &floats, 16));
    SHOW(cudaUnbindTexture(&stranger));
    OK(cudaBindTexture(NULL, &bytes, memory + 512, &quads, 64));
    run(pixels, "normalised");
    strip.channelDesc = (struct cudaChannelFormatDesc){8, 0, 0, 0, cudaChannelFormatKindSigned};
    OK(cudaBindTexture(NULL, &strip, memory + 512, &strip.channelDesc, 64));
    run(line, "integers");
    strip.filterMode = cudaFilterModeLinear;
    SHOW(cudaBindTexture(NULL, &strip, memory + 512, &strip.channelDesc, 64));
    strip.filterMode = cudaFilterModePoint, strip.channelDesc = floats;
    SHOW(cudaUnbindTexture(&strip));
}

static void images(void) {
    cudaArray_t array, level;
    OK(cudaMallocArray(&array, &floats, 4, 2, cudaArraySurfaceLoadStore));
    OK(cudaMemcpy2DToArray(array, 0, 0, numbers, 16, 16, 2, cudaMemcpyHostToDevice));
    OK(cudaBindTextureToArray(&picture, array, &floats));
    run(flat, "array");
    picture.filterMode = cudaFilterModeLinear;
    run(flat, "filtered after binding");
    OK(cudaBindTextureToArray(&picture, array, &floats));
    run(flat, "filtered");
    picture.normalized = 1, picture.addressMode[0] = cudaAddressModeWrap;
    run(flat, "wrapped after binding");
    OK(cudaBindTextureToArray(&picture, array, &floats));
    run(flat, "wrapped");
    picture.normalized = 0, picture.filterMode = cudaFilterModePoint;
    SHOW(cudaBindTextureToArray(&picture, array, &quads));
    OK(cudaBindTextureToArray(&picture, array, &floats));
    OK(cudaBindSurfaceToArray(&canvas, array, &floats));
    run(negate, "surface");
    run(flat, "negated");
    SHOW(cudaBindSurfaceToArray((void *)&stranger, array, &floats));
    OK(cudaFreeArray(array));
    run(pixels, "after the array");

    size_t offset = 9;
    SHOW(cudaBindTexture2D(&offset, &picture, memory + 128, &floats, 3, 2, 64)), SHOW(offset);
    run(flat, "pitched");
    SHOW(cudaBindTexture2D(&offset, &picture, memory + 130, &floats, 3, 2, 64)), SHOW(offset);
    run(flat, "pitched and unaligned");
    SHOW(cudaBindTexture2D(NULL, &picture, memory + 130, &floats, 3, 2, 64));
    SHOW(cudaBindTexture2D(NULL, &picture, memory, &floats, 3, 2, 20));

    cudaMipmappedArray_t mipmaps;
    OK(cudaMallocMipmappedArray(&mipmaps, &floats, (struct cudaExtent){4, 4, 0}, 3, 0));
    for (int i = 0; i < 3; i++) {
        OK(cudaGetMipmappedArrayLevel(&level, mipmaps, i));
        OK(cudaMemcpy2DToArray(level, 0, 0, numbers + 100 * i, 16, 16 >> i, 4 >> i,
                               cudaMemcpyHostToDevice));
    }
    picture.normalized = 1, picture.maxMipmapLevelClamp = 2, picture.mipmapLevelBias = 0.25f;
    picture.mipmapFilterMode = cudaFilterModeLinear;
    OK(cudaBindTextureToMipmappedArray(&picture, mipmaps, &floats));
    run(levels, "mipmaps");
}

static void lookups(void) {
    const struct textureReference *texture = NULL;
    const struct surfaceReference *surface = NULL;
    SHOW(cudaGetTextureReference(&texture, &strip)), SHOW(texture == &strip);
    SHOW(cudaGetTextureReference(&texture, &stranger));
    SHOW(cudaGetSurfaceReference(&surface, &canvas)), SHOW(surface == &canvas);
    SHOW(cudaGetSurfaceReference(&surface, &strip));

    OK(cudaBindTexture(NULL, &strip, memory, &floats, 16));
    OK(cudaDeviceReset());
    upload();
    run(line, "after a reset");
    OK(cudaBindTexture(NULL, &strip, memory, &floats, 16));
    run(line, "bound again");
}

int main(void) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (int i = 0; i < 1024; i++) numbers[i] = (float)i * 1.003f + 1;
    enrol();
    upload();
    linear_memory(), images(), lookups();
}
