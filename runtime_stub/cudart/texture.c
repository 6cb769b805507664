/* Arrays, textures and surfaces: the runtime's descriptions as the driver's, and back. */
#include <string.h>

#include "cudart/runtime.h"

typedef struct cudaChannelFormatDesc Channels;

Channels cudaCreateChannelDesc(int x, int y, int z, int w, int kind) {
    return (Channels){x, y, z, w, kind};
}

cudaError_t to_format(int *format, unsigned *count, const Channels *given) {
    if (!given) return cudaErrorInvalidValue;
    if (given->f > cudaChannelFormatKindNone)
        return ptxc_unsupported("a compressed, planar, packed or normalized texel format");
    *count = given->w ? 4 : given->y ? 2 : 1;
    if (given->y != (*count > 1) * given->x || given->z != (*count > 2) * given->x ||
        given->w != given->z)
        return cudaErrorInvalidChannelDescriptor;
    for (size_t i = 0; i < LENGTH(ptxc_formats); i++) {
        *format = ptxc_formats[i].format;
        if (ptxc_formats[i].kind == given->f && 8 * ptxc_formats[i].bytes == given->x) return 0;
    }
    return cudaErrorInvalidChannelDescriptor;
}

/* The format is one that the driver has accepted. */
static Channels to_channels(int format, unsigned count) {
    const struct format *found = ptxc_formats;
    while (found->format != format) found++;
    int bits = 8 * found->bytes;
    return (Channels){bits, (count > 1) * bits, (count > 2) * bits, (count > 2) * bits,
                      found->kind};
}

static cudaError_t describe_array(Channels *channels, struct cudaExtent *extent, unsigned *flags,
                                  CUarray array) {
    CUDA_ARRAY3D_DESCRIPTOR shape;
    TRY(cuArray3DGetDescriptor_v2(&shape, array));
    if (channels) *channels = to_channels(shape.Format, shape.NumChannels);
    if (extent) *extent = (struct cudaExtent){shape.Width, shape.Height, shape.Depth};
    if (flags) *flags = shape.Flags;
    return 0;
}

cudaError_t cudaArrayGetInfo(Channels *channels, cudaExtent *extent, unsigned *flags,
                             CUarray array) {
    return ENTER(describe_array(channels, extent, flags, array));
}

cudaError_t texel_size(size_t *size, CUarray array) {
    Channels channels;
    TRY(describe_array(&channels, NULL, NULL, array));
    *size = (size_t)(channels.x + channels.y + channels.z + channels.w) / 8;
    return 0;
}

cudaError_t cudaMallocMipmappedArray(CUarray *made, const Channels *channels,
                                     struct cudaExtent extent, unsigned levels, unsigned flags) {
    CUDA_ARRAY3D_DESCRIPTOR shape = {extent.width, extent.height, extent.depth, .Flags = flags};
    return ENTER(to_format(&shape.Format, &shape.NumChannels, channels)
                     ?: cuMipmappedArrayCreate(made, &shape, levels));
}

cudaError_t cudaMallocArray(CUarray *made, const Channels *channels, size_t width, size_t height,
                            unsigned flags) {
    return cudaMalloc3DArray(made, channels, (struct cudaExtent){width, height, 0}, flags);
}

cudaError_t cudaDeviceGetTexture1DLinearMaxWidth(size_t *width, const Channels *channels,
                                                 int device) {
    int format;
    unsigned count;
    return ENTER(to_format(&format, &count, channels)
                     ?: cuDeviceGetTexture1DLinearMaxWidth(width, format, count, device));
}

cudaError_t cudaFreeArray(CUarray array) { return ENTER(array ? cuArrayDestroy(array) : 0); }

static bool is_memory(int type) {
    return type == CU_RESOURCE_TYPE_LINEAR || type == CU_RESOURCE_TYPE_PITCH2D;
}

/* A pitched resource's fields begin with a linear one's, whose size is where the width is. */
static cudaError_t to_driver_resource(CUDA_RESOURCE_DESC *out, Channels *channels,
                                      const struct cudaResourceDesc *given) {
    if (!given) return cudaErrorInvalidValue;
    *out = (CUDA_RESOURCE_DESC){given->resType, .res.array.hArray = given->res.array.array};
    if (!is_memory(given->resType))
        return describe_array(channels, NULL, NULL, given->res.array.array);
    *channels = given->res.pitch2D.desc;
    out->res.pitch2D.width = given->res.pitch2D.width;
    out->res.pitch2D.height = given->res.pitch2D.height;
    out->res.pitch2D.pitchInBytes = given->res.pitch2D.pitchInBytes;
    return to_format(&out->res.pitch2D.format, &out->res.pitch2D.numChannels, channels);
}

/* The two APIs' fields of these names mean the same. */
#define COPY_SAMPLING(to, from)                                              \
    memcpy((to)->addressMode, (from)->addressMode, sizeof(to)->addressMode); \
    memcpy((to)->borderColor, (from)->borderColor, sizeof(to)->borderColor); \
    (to)->filterMode = (from)->filterMode;                                   \
    (to)->maxAnisotropy = (from)->maxAnisotropy;                             \
    (to)->mipmapFilterMode = (from)->mipmapFilterMode;                       \
    (to)->mipmapLevelBias = (from)->mipmapLevelBias;                         \
    (to)->minMipmapLevelClamp = (from)->minMipmapLevelClamp;                 \
    (to)->maxMipmapLevelClamp = (from)->maxMipmapLevelClamp

static cudaError_t create_texture(uint64_t *handle, const struct cudaResourceDesc *given,
                                  const struct cudaTextureDesc *settings, bool is_seamless,
                                  const void *view) {
    CUDA_RESOURCE_DESC resource;
    Channels channels;
    TRY(settings ? to_driver_resource(&resource, &channels, given) : cudaErrorInvalidValue);
    bool normalizes = settings->readMode == cudaReadModeNormalizedFloat;
    bool integers = channels.f != cudaChannelFormatKindFloat;
    if (normalizes && channels.x == 32) return cudaErrorInvalidNormSetting;
    if (integers && !normalizes && settings->filterMode &&
        given->resType != CU_RESOURCE_TYPE_LINEAR)
        return cudaErrorInvalidFilterSetting;
    CUDA_TEXTURE_DESC texture = {
        .flags = (normalizes ? 0 : CU_TRSF_READ_AS_INTEGER) | (settings->sRGB ? CU_TRSF_SRGB : 0) |
                 (settings->normalizedCoords ? CU_TRSF_NORMALIZED_COORDINATES : 0)};
    if (is_seamless) texture.flags |= CU_TRSF_SEAMLESS_CUBEMAP;
    COPY_SAMPLING(&texture, settings);
    return cuTexObjectCreate(handle, &resource, &texture, view);
}

/* The two APIs' views have the same layout. */
cudaError_t cudaCreateTextureObject(uint64_t *handle, const cudaResourceDesc *given,
                                    const cudaTextureDesc *settings,
                                    const cudaResourceViewDesc *view) {
#if LIBRARY_MAJOR >= 12
    return cudaCreateTextureObject_v2(handle, given, (const cudaTextureDesc_v2 *)settings, view);
#else
    return ENTER(create_texture(handle, given, settings, false, view));
#endif
}

/* These settings are CUDA 11's with one more field, as later versions' are. */
cudaError_t cudaCreateTextureObject_v2(uint64_t *handle, const cudaResourceDesc *given,
                                       const cudaTextureDesc_v2 *settings,
                                       const cudaResourceViewDesc *view) {
    bool is_seamless = settings && settings->seamlessCubemap;
    return ENTER(create_texture(handle, given, (const void *)settings, is_seamless, view));
}

cudaError_t cudaCreateSurfaceObject(uint64_t *handle, const struct cudaResourceDesc *given) {
    CUDA_RESOURCE_DESC resource;
    Channels channels;
    return ENTER(to_driver_resource(&resource, &channels, given)
                     ?: cuSurfObjectCreate(handle, &resource));
}

cudaError_t cudaGetTextureObjectResourceDesc(struct cudaResourceDesc *out, uint64_t handle) {
    CUDA_RESOURCE_DESC found;
    TRY(ENTER(cuTexObjectGetResourceDesc(out ? &found : NULL, handle)));
    *out = (struct cudaResourceDesc){found.resType, .res.array.array = found.res.array.hArray};
    if (!is_memory(found.resType)) return 0;
    out->res.pitch2D.desc = to_channels(found.res.pitch2D.format, found.res.pitch2D.numChannels);
    out->res.pitch2D.width = found.res.pitch2D.width;
    out->res.pitch2D.height = found.res.pitch2D.height;
    out->res.pitch2D.pitchInBytes = found.res.pitch2D.pitchInBytes;
    return 0;
}

cudaError_t cudaGetTextureObjectTextureDesc(struct cudaTextureDesc *out, uint64_t handle) {
    CUDA_TEXTURE_DESC found;
    TRY(ENTER(cuTexObjectGetTextureDesc(out ? &found : NULL, handle)));
    *out = (struct cudaTextureDesc){.readMode = !(found.flags & CU_TRSF_READ_AS_INTEGER),
                                    .sRGB = !!(found.flags & CU_TRSF_SRGB),
                                    .normalizedCoords =
                                        !!(found.flags & CU_TRSF_NORMALIZED_COORDINATES)};
    COPY_SAMPLING(out, &found);
    return 0;
}

cudaError_t cudaGetTextureObjectTextureDesc_v2(cudaTextureDesc_v2 *out, uint64_t handle) {
    if (out) out->seamlessCubemap = 0;
    return cudaGetTextureObjectTextureDesc((void *)out, handle);
}

/* The runtime's view may be the shorter. */
cudaError_t cudaGetTextureObjectResourceViewDesc(cudaResourceViewDesc *out, uint64_t handle) {
    CUDA_RESOURCE_VIEW_DESC found;
    _Static_assert(sizeof *out <= sizeof found, "the two views begin alike");
    TRY(ENTER(cuTexObjectGetResourceViewDesc(out ? &found : NULL, handle)));
    memcpy(out, &found, sizeof *out);
    return 0;
}
