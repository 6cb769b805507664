/* Texture and surface references through the driver. */
// cards: gfx1100 gfx942
// headers: 11
// embeds: references.ptx
#define CUDA_ENABLE_DEPRECATED
#include <cuda.h>

#include "check.h"
#include "fatbin.h"

static CUmodule module;
static CUdeviceptr out, memory;
static CUtexref strip, picture, bytes;
static CUsurfref canvas;
static float numbers[1024];

static CUresult launch(const char *name, CUdeviceptr to, CUstream stream) {
    CUfunction kernel;
    OK(cuModuleGetFunction(&kernel, module, name));
    return cuLaunchKernel(kernel, 1, 1, 1, 6, 1, 1, 0, stream, (void *[]){&to}, NULL);
}

static void show(const char *label, CUdeviceptr from) {
    unsigned words[6];
    OK(cuCtxSynchronize());
    OK(cuMemcpyDtoH(words, from, sizeof words));
    printf("%s:", label);
    for (int i = 0; i < 6; i++) printf(" %x", words[i]);
    printf("\n");
}

static void run(const char *name, const char *label) {
    OK(cuMemsetD32(out, 7, 6));
    OK(launch(name, out, NULL));
    show(label, out);
}

static void state(const char *label, CUtexref texture) {
    CUaddress_mode modes[3] = {9, 9, 9};
    CUfilter_mode filter = 9, level_filter = 9;
    CUarray_format format = 0;
    int channels = 9, anisotropy = 9;
    unsigned flags = 9;
    float bias = 9, least = 9, most = 9, border[4] = {9, 9, 9, 9};
    CUdeviceptr address;
    CUarray array;
    CUmipmappedArray mipmaps;
    for (int i = 0; i < 3; i++) OK(cuTexRefGetAddressMode(&modes[i], texture, i));
    OK(cuTexRefGetFilterMode(&filter, texture));
    OK(cuTexRefGetMipmapFilterMode(&level_filter, texture));
    OK(cuTexRefGetFormat(&format, &channels, texture));
    OK(cuTexRefGetMaxAnisotropy(&anisotropy, texture));
    OK(cuTexRefGetFlags(&flags, texture));
    OK(cuTexRefGetMipmapLevelBias(&bias, texture));
    OK(cuTexRefGetMipmapLevelClamp(&least, &most, texture));
    OK(cuTexRefGetBorderColor(border, texture));
    printf("%s: modes %d %d %d, filters %d %d, format %d x %d, anisotropy %d, flags %u, ", label,
           modes[0], modes[1], modes[2], filter, level_filter, format, channels, anisotropy, flags);
    printf("levels %g %g %g, border %g, ", bias, least, most, border[0]);
    printf("address %d, array %d, mipmaps %d\n", cuTexRefGetAddress(&address, texture),
           cuTexRefGetArray(&array, texture), cuTexRefGetMipmappedArray(&mipmaps, texture));
}

static void fill(CUarray array, const float *from, size_t width, size_t height) {
    OK(cuMemcpy2D(&(CUDA_MEMCPY2D){.srcMemoryType = CU_MEMORYTYPE_HOST,
                                   .srcHost = from,
                                   .srcPitch = 4 * width,
                                   .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                                   .dstArray = array,
                                   .WidthInBytes = 4 * width,
                                   .Height = height}));
}

static void linear_memory(void) {
    size_t offset = 9;
    CUdeviceptr address;
    state("new", strip);
    run("line", "unbound");
    OK(cuTexRefSetAddress(&offset, strip, memory, 16));
    run("line", "no format");
    OK(cuTexRefSetFormat(strip, CU_AD_FORMAT_FLOAT, 1));
    run("line", "format after address");
    state("linear", strip);
    OK(cuTexRefSetFormat(strip, CU_AD_FORMAT_FLOAT, 2));
    run("line", "two channels");
    OK(cuTexRefSetFormat(strip, CU_AD_FORMAT_FLOAT, 1));
    SHOW(cuTexRefSetAddress(&offset, strip, memory + 520, 12)), SHOW(offset);
    run("line", "unaligned");
    OK(cuTexRefGetAddress(&address, strip));
    SHOW(address - memory);
    SHOW(cuTexRefSetAddress(NULL, strip, memory + 8, 12));
    run("line", "unaligned with no offset");
    SHOW(cuTexRefSetAddress(&offset, strip, memory, (size_t)1 << 40));
    SHOW(cuTexRefSetAddress(&offset, strip, memory, 0));
    run("line", "empty");
    SHOW(cuTexRefSetAddress(&offset, strip, 0, 0));
    state("null", strip);

    /* A launch keeps the binding that it was made with. */
    CUstream streams[2];
    for (int i = 0; i < 2; i++) OK(cuStreamCreate(&streams[i], CU_STREAM_NON_BLOCKING));
    for (int i = 0; i < 4; i++) {
        OK(cuTexRefSetAddress(NULL, strip, memory + 512 * i, 64));
        OK(launch("line", out + 32 * i, streams[i % 2]));
    }
    for (int i = 0; i < 4; i++) show("in turn", out + 32 * i);

    OK(cuTexRefSetFormat(bytes, CU_AD_FORMAT_UNSIGNED_INT8, 4));
    OK(cuTexRefSetAddress(NULL, bytes, memory + 2048, 64));
    run("pixels", "normalised");
    OK(cuTexRefSetFlags(bytes, CU_TRSF_READ_AS_INTEGER));
    run("pixels", "integers");
}

static void images(void) {
    CUDA_ARRAY3D_DESCRIPTOR shape = {4, 2, 0, CU_AD_FORMAT_FLOAT, 1, CUDA_ARRAY3D_SURFACE_LDST};
    CUarray array, plain, found;
    OK(cuArray3DCreate(&array, &shape));
    fill(array, numbers, 4, 2);
    run("flat", "unbound");
    OK(cuTexRefSetFormat(picture, CU_AD_FORMAT_SIGNED_INT16, 2));
    OK(cuTexRefSetArray(picture, array, CU_TRSA_OVERRIDE_FORMAT));
    run("flat", "array");
    state("array", picture);
    SHOW((cuTexRefGetArray(&found, picture), found == array));
    OK(cuTexRefSetFilterMode(picture, CU_TR_FILTER_MODE_LINEAR));
    run("flat", "filtered");
    OK(cuTexRefSetFlags(picture, CU_TRSF_NORMALIZED_COORDINATES));
    run("flat", "normalised coordinates");
    OK(cuTexRefSetAddressMode(picture, 0, CU_TR_ADDRESS_MODE_BORDER));
    OK(cuTexRefSetBorderColor(picture, (float[]){0.5f, 1, 2, 3}));
    run("flat", "border");
    OK(cuTexRefSetFlags(picture, 0));
    OK(cuTexRefSetFilterMode(picture, CU_TR_FILTER_MODE_POINT));

    SHOW(cuSurfRefGetArray(&found, canvas));
    OK(cuSurfRefSetArray(canvas, array, 0));
    SHOW((cuSurfRefGetArray(&found, canvas), found == array));
    run("negate", "surface");
    run("flat", "negated");
    shape.Flags = 0;
    OK(cuArray3DCreate(&plain, &shape));
    SHOW(cuSurfRefSetArray(canvas, plain, 0));
    SHOW(cuSurfRefSetArray(canvas, array, 1));

    CUDA_ARRAY_DESCRIPTOR rows = {3, 2, CU_AD_FORMAT_FLOAT, 1};
    OK(cuTexRefSetAddress2D(picture, &rows, memory + 512, 64));
    run("flat", "pitched");
    state("pitched", picture);
    SHOW(cuTexRefSetAddress2D(picture, &rows, memory + 4, 64));
    SHOW(cuTexRefSetAddress2D(picture, &rows, memory, 20));

    CUmipmappedArray mipmaps;
    shape.Height = 4;
    OK(cuMipmappedArrayCreate(&mipmaps, &shape, 3));
    for (int i = 0; i < 3; i++) {
        OK(cuMipmappedArrayGetLevel(&found, mipmaps, i));
        fill(found, numbers + 100 * i, 4 >> i, 4 >> i);
    }
    OK(cuTexRefSetMipmappedArray(picture, mipmaps, CU_TRSA_OVERRIDE_FORMAT));
    OK(cuTexRefSetFlags(picture, CU_TRSF_NORMALIZED_COORDINATES));
    run("levels", "mipmaps");
    OK(cuTexRefSetMipmapLevelClamp(picture, 0, 2));
    run("levels", "all levels");
    OK(cuTexRefSetMipmapFilterMode(picture, CU_TR_FILTER_MODE_LINEAR));
    OK(cuTexRefSetMipmapLevelBias(picture, 0.25f));
    OK(cuTexRefSetMaxAnisotropy(picture, 1));
    run("levels", "blended");
    state("mipmaps", picture);

    /* What a kernel does not use may be gone. */
    OK(cuMipmappedArrayDestroy(mipmaps));
    run("line", "after the array");
}

static void formats(void) {
    CUarray array;
    OK(cuArrayCreate(&array, &(CUDA_ARRAY_DESCRIPTOR){4, 2, CU_AD_FORMAT_FLOAT, 1}));
    fill(array, numbers, 4, 2);
    OK(cuTexRefSetArray(picture, array, CU_TRSA_OVERRIDE_FORMAT));
    OK(cuTexRefSetFormat(picture, CU_AD_FORMAT_UNSIGNED_INT8, 4));
    run("flat", "another format");
    state("another format", picture);
    SHOW(cuTexRefSetArray(picture, array, 0));
    run("flat", "no override");
    state("no override", picture);
}

static void modules(void) {
    OK(cuTexRefSetAddress(NULL, strip, memory, 64));
    CUmodule first = module;
    OK(cuModuleLoadData(&module, fatbin));
    run("line", "in another module");
    OK(cuModuleUnload(module));
    module = first;
    run("line", "in the first");
    OK(cuModuleUnload(module));
}

static void mistakes(void) {
    CUtexref texture;
    CUsurfref surface;
    CUfunction kernel;
    SHOW(cuModuleGetTexRef(&texture, module, "missing"));
    SHOW(cuModuleGetTexRef(&texture, module, "number"));
    SHOW(cuModuleGetTexRef(&texture, module, "canvas"));
    SHOW(cuModuleGetTexRef(&texture, module, "unused"));
    SHOW(cuModuleGetSurfRef(&surface, module, "strip"));
    SHOW((cuModuleGetTexRef(&texture, module, "strip"), texture == strip));
    SHOW(cuTexRefSetAddressMode(strip, 3, CU_TR_ADDRESS_MODE_WRAP));
    SHOW(cuTexRefSetFormat(strip, CU_AD_FORMAT_FLOAT, 3));
    SHOW(cuTexRefSetFlags(strip, 0x1000));
    OK(cuModuleGetFunction(&kernel, module, "line"));
    SHOW(cuParamSetTexRef(kernel, CU_PARAM_TR_DEFAULT, strip));
    SHOW(cuParamSetTexRef(kernel, 0, strip));
    SHOW(cuTexRefSetAddress(NULL, strip, memory, 64));
    SHOW(cuParamSetTexRef(kernel, CU_PARAM_TR_DEFAULT, strip));
    SHOW(cuParamSetTexRef(kernel, CU_PARAM_TR_DEFAULT, picture));
    SHOW(cuTexRefCreate(&texture));
    state("made", texture);
    SHOW(cuTexRefSetFormat(texture, CU_AD_FORMAT_HALF, 2));
    SHOW(cuTexRefDestroy(texture));
    SHOW(cuTexRefSetFlags(NULL, 0));
    SHOW(cuTexRefGetFlags(NULL, strip));
    SHOW(cuModuleGetTexRef(NULL, module, "strip"));
    SHOW(cuModuleGetTexRef(&texture, NULL, "strip"));
    SHOW(cuTexRefDestroy(strip));
}

static void start(void) {
    CUcontext context;
    for (int i = 0; i < 1024; i++) numbers[i] = (float)i * 1.003f + 1;
    OK(cuInit(0));
    OK(cuCtxCreate(&context, 0, 0));
    OK(cuModuleLoadData(&module, fatbin));
    OK(cuModuleGetTexRef(&strip, module, "strip"));
    OK(cuModuleGetTexRef(&picture, module, "picture"));
    OK(cuModuleGetTexRef(&bytes, module, "bytes"));
    OK(cuModuleGetSurfRef(&canvas, module, "canvas"));
    OK(cuMemAlloc(&out, 256));
    OK(cuMemAlloc(&memory, sizeof numbers));
    OK(cuMemcpyHtoD(memory, numbers, sizeof numbers));
}

int main(void) {
    void (*parts[])(void) = {linear_memory, images, formats, modules, mistakes};
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (int i = 0; i < 5; i++) start(), parts[i]();
}
