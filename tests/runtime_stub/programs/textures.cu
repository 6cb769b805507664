// Arrays, and texture and surface objects over each kind of resource.
#include "check.h"

#define SAMPLER(name, expression)                             \
    __global__ void name(cudaTextureObject_t t, float *out) { \
        float x = threadIdx.x;                                \
        out[threadIdx.x] = expression;                        \
    }
SAMPLER(linear, tex1Dfetch<float>(t, threadIdx.x))
SAMPLER(flat, tex2D<float>(t, x - 1, 1.0f))
SAMPLER(pairs, tex2D<float2>(t, x * 0.5f + 0.1f, 0.75f).y)
SAMPLER(solid, tex3D<float>(t, x + 0.5f, 1.5f, 1.5f))
SAMPLER(layered, tex2DLayered<float>(t, 1.5f, 0.5f, threadIdx.x))
SAMPLER(cube, texCubemap<float>(t, (x == 0) - (x == 1), (x == 2) - (x == 3), (x == 4) - (x == 5)))
SAMPLER(levels, tex2DLod<float>(t, 0.1f, 0.1f, x))
__global__ void negate(cudaSurfaceObject_t s) {
    surf2Dwrite(-surf2Dread<float>(s, 4 * threadIdx.x, 1), s, 4 * threadIdx.x, 0);
}

static float numbers[24];
static const cudaChannelFormatDesc FLOAT = cudaCreateChannelDesc<float>();

static void sample(const char *label, void (*kernel)(cudaTextureObject_t, float *),
                   cudaResourceDesc resource, cudaTextureDesc settings = {}) {
    cudaTextureObject_t texture;
    float *out = on_device<float>(6);
    OK(cudaCreateTextureObject(&texture, &resource, &settings, nullptr));
    kernel<<<1, 6>>>(texture, out);
    fetch(label, out, 6);
    OK(cudaGetTextureObjectResourceDesc(&resource, texture));
    OK(cudaGetTextureObjectTextureDesc(&settings, texture));
    printf("  resource %d, read mode %d, filter %d\n", resource.resType, settings.readMode,
           settings.filterMode);
    OK(cudaDestroyTextureObject(texture));
}

static void fill(cudaArray_t array, const float *from) {
    cudaMemcpy3DParms copy = {};
    OK(cudaArrayGetInfo(nullptr, &copy.extent, nullptr, array));
    if (!copy.extent.depth) copy.extent.depth = 1;
    copy.srcPtr = make_cudaPitchedPtr((void *)from, 4 * copy.extent.width, copy.extent.width,
                                      copy.extent.height);
    copy.dstArray = array, copy.kind = cudaMemcpyHostToDevice;
    OK(cudaMemcpy3D(&copy));
}

static cudaResourceDesc array_of(cudaExtent extent, unsigned flags = 0) {
    cudaResourceDesc resource = {cudaResourceTypeArray};
    OK(cudaMalloc3DArray(&resource.res.array.array, &FLOAT, extent, flags));
    fill(resource.res.array.array, numbers);
    return resource;
}

int main() {
    for (int i = 0; i < 24; i++) numbers[i] = i + 1;
    cudaResourceDesc resource = {cudaResourceTypeLinear};
    resource.res.linear = {on_device(4, numbers), FLOAT, 16};
    sample("linear", linear, resource);

    unsigned char bytes[] = {0, 51, 0, 102, 0, 204, 0, 255};
    resource = {cudaResourceTypePitch2D};
    auto &pitched = resource.res.pitch2D;
    pitched = {nullptr, cudaCreateChannelDesc<uchar2>(), 2, 2};
    OK(cudaMallocPitch(&pitched.devPtr, &pitched.pitchInBytes, 4, 2));
    OK(cudaMemcpy2D(pitched.devPtr, pitched.pitchInBytes, bytes, 4, 4, 2, cudaMemcpyHostToDevice));
    cudaTextureDesc settings = {};
    cudaTextureObject_t texture;
    settings.filterMode = cudaFilterModeLinear;
    SHOW(cudaCreateTextureObject(&texture, &resource, &settings, nullptr));
    settings = {};
    settings.readMode = cudaReadModeNormalizedFloat, settings.normalizedCoords = 1;
    sample("pitched, wrapped", pairs, resource, settings);

    resource = array_of({4, 2, 0}, cudaArraySurfaceLoadStore);
    SHOW(cudaCreateTextureObject(&texture, &resource, &settings, nullptr));
    settings = {{cudaAddressModeBorder, cudaAddressModeBorder}, cudaFilterModeLinear};
    settings.borderColor[0] = 100;
    sample("filtered, with a border", flat, resource, settings);
    cudaSurfaceObject_t surface;
    float back[8];
    OK(cudaCreateSurfaceObject(&surface, &resource));
    negate<<<1, 4>>>(surface);
    OK(cudaMemcpy2DToArray(resource.res.array.array, 8, 1, numbers + 20, 8, 8, 1,
                           cudaMemcpyHostToDevice));
    OK(cudaMemcpy2DFromArray(back, 16, resource.res.array.array, 0, 0, 16, 2,
                             cudaMemcpyDeviceToHost));
    print("surface", back, 8);
    SHOW(cudaMemcpy2DToArray(resource.res.array.array, 8, 1, numbers, 16, 16, 1,
                             cudaMemcpyHostToDevice));
    OK(cudaDestroySurfaceObject(surface));
    OK(cudaFreeArray(resource.res.array.array));

    sample("solid", solid, array_of({4, 3, 2}));
    sample("layered", layered, array_of({2, 2, 3}, cudaArrayLayered));
    sample("cube", cube, array_of({1, 1, 6}, cudaArrayCubemap));

    resource = {cudaResourceTypeMipmappedArray};
    cudaArray_t level;
    OK(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &FLOAT, {4, 4, 0}, 3));
    for (int i = 0; i < 3; i++) {
        OK(cudaGetMipmappedArrayLevel(&level, resource.res.mipmap.mipmap, i));
        fill(level, numbers + 5 * i);
    }
    SHOW(cudaGetMipmappedArrayLevel(&level, resource.res.mipmap.mipmap, 3));
    settings = {};
    settings.normalizedCoords = 1, settings.maxMipmapLevelClamp = 2;
    sample("levels", levels, resource, settings);
    OK(cudaFreeMipmappedArray(resource.res.mipmap.mipmap));

    cudaChannelFormatDesc three = {8, 8, 8, 0, cudaChannelFormatKindUnsigned};
    SHOW(cudaMallocArray(&level, &three, 4, 4));
    SHOW(cudaMallocArray(&level, &FLOAT, 0, 4));
}
