/* Texture and surface references, which the runtime had up to CUDA 11, over the driver's. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "cudart/runtime.h"

typedef const struct textureReference *Texture;
typedef const struct cudaChannelFormatDesc *Texel;

/* The newest comes first, and so hides that of a library which was closed. */
static struct registration {
    struct registration *next;
    CUmodule module;
    const void *host;
    const char *name;
    bool is_surface, normalizes;
    size_t offset; /* that the last binding reported */
} *_Atomic registrations;

static void enrol(struct registration given) {
    struct registration *made = malloc(sizeof *made);
    if (!made) return;
    *made = given;
    while (!atomic_compare_exchange_weak(&registrations, &made->next, made)) continue;
}

void __cudaRegisterTexture(CUmodule module, const void *host, void *same, const char *name,
                           int dimensions, int normalizes) {
    (void)same, (void)dimensions;
    enrol((struct registration){NULL, module, host, name, .normalizes = normalizes});
}

void __cudaRegisterSurface(CUmodule module, const void *host, void *same, const char *name,
                           int dimensions) {
    (void)same, (void)dimensions;
    enrol((struct registration){NULL, module, host, name, .is_surface = true});
}

/* A registered reference, and the driver's for it on the current device. */
struct found {
    struct registration *known;
    CUtexref r;
};

static cudaError_t find(struct found *found, const void *host, bool is_surface) {
    struct registration *known = registrations;
    while (known && (known->host != host || known->is_surface != is_surface)) known = known->next;
    cudaError_t unknown = is_surface ? cudaErrorInvalidSurface : cudaErrorInvalidTexture;
    if (!(found->known = known)) return unknown;
    CUresult error = (is_surface ? cuModuleGetSurfRef : cuModuleGetTexRef)(&found->r, known->module,
                                                                           known->name);
    return error == CUDA_ERROR_NOT_FOUND ? unknown : error;
}

/* Programs assign to the host's structure, before they bind it or after. */
static void settings_of(CUDA_TEXTURE_DESC *out, const void *registration) {
    const struct registration *known = registration;
    Texture host = known->host;
    memcpy(out->addressMode, host->addressMode, sizeof out->addressMode);
    out->flags = (known->normalizes ? 0 : CU_TRSF_READ_AS_INTEGER) |
                 (host->sRGB ? CU_TRSF_SRGB : 0) |
                 (host->normalized ? CU_TRSF_NORMALIZED_COORDINATES : 0);
    out->filterMode = host->filterMode;
    out->maxAnisotropy = host->maxAnisotropy;
    out->mipmapFilterMode = host->mipmapFilterMode;
    out->mipmapLevelBias = host->mipmapLevelBias;
    out->minMipmapLevelClamp = host->minMipmapLevelClamp;
    out->maxMipmapLevelClamp = host->maxMipmapLevelClamp;
}

static int count_of(Texel channels) { return !!channels->y + !!channels->z + !!channels->w + 1; }

/* Finds the texture, and checks that it can be read with these channels. */
static cudaError_t prepare(struct found *found, CUDA_ARRAY_DESCRIPTOR *shape, Texture host,
                           Texel channels) {
    TRY(find(found, host, false));
    TRY(to_format(&shape->Format, &shape->NumChannels, channels));
    if (count_of(channels) != count_of(&host->channelDesc)) return cudaErrorInvalidValue;
    if (found->known->normalizes && channels->x == 32) return cudaErrorInvalidNormSetting;
    return ptxc_follow_settings(found->r, settings_of, found->known);
}

/* For all but linear memory, which is never filtered. */
static cudaError_t check_filter(struct found found, Texture host, Texel channels) {
    bool integers = channels->f != cudaChannelFormatKindFloat && !found.known->normalizes;
    return integers && host->filterMode ? cudaErrorInvalidFilterSetting : 0;
}

/* How far the address is past the one where its texture must start. */
static cudaError_t find_offset(size_t *before, const void *address, const size_t *offset) {
    int device, alignment;
    TRY(cuCtxGetDevice(&device));
    TRY(cuDeviceGetAttribute(&alignment, CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT, device));
    *before = (uintptr_t)address % (unsigned)alignment;
    return *before && !offset ? cudaErrorInvalidValue : 0;
}

static cudaError_t bound_at(struct found found, size_t *offset, size_t before) {
    found.known->offset = before;
    if (offset) *offset = before;
    return 0;
}

static cudaError_t bind_memory(size_t *offset, Texture host, char *address, Texel channels,
                               size_t size) {
    struct found found;
    CUDA_ARRAY_DESCRIPTOR shape;
    CUdeviceptr start;
    size_t before, whole;
    TRY(prepare(&found, &shape, host, channels));
    TRY(find_offset(&before, address, offset));
    if (!address) return cudaErrorSymbolNotFound; /* CUDA's word for an address in no allocation */
    /* The default size is UINT_MAX, which means all that there is. */
    size_t most = (size_t)channels->x / 8 * shape.NumChannels << 28;
    if (!cuMemGetAddressRange_v2(&start, &whole, address))
        most = whole - (size_t)(address - (char *)start);
    TRY(cuTexRefSetFormat(found.r, shape.Format, (int)shape.NumChannels));
    TRY(cuTexRefSetAddress_v2(&before, found.r, address, size < most ? size : most));
    return bound_at(found, offset, before);
}

cudaError_t cudaBindTexture(size_t *offset, Texture host, const void *address, Texel channels,
                            size_t size) {
    return ENTER(bind_memory(offset, host, (char *)address, channels, size));
}

static cudaError_t bind_rows(size_t *offset, Texture host, char *address, Texel channels,
                             CUDA_ARRAY_DESCRIPTOR shape, size_t pitch) {
    struct found found;
    size_t before;
    TRY(prepare(&found, &shape, host, channels) ?: check_filter(found, host, channels));
    TRY(find_offset(&before, address, offset));
    TRY(cuTexRefSetAddress2D_v3(found.r, &shape, address - before, pitch));
    return bound_at(found, offset, before);
}

cudaError_t cudaBindTexture2D(size_t *offset, Texture host, const void *address, Texel channels,
                              size_t width, size_t height, size_t pitch) {
    CUDA_ARRAY_DESCRIPTOR shape = {.Width = width, .Height = height};
    return ENTER(bind_rows(offset, host, (char *)address, channels, shape, pitch));
}

static cudaError_t bind_array(Texture host, CUarray array, Texel channels,
                              CUresult (*set)(CUtexref, CUarray, unsigned)) {
    struct found found;
    CUDA_ARRAY_DESCRIPTOR shape;
    TRY(prepare(&found, &shape, host, channels) ?: check_filter(found, host, channels));
    TRY(array ? set(found.r, array, CU_TRSA_OVERRIDE_FORMAT) : cudaErrorInvalidResourceHandle);
    return bound_at(found, NULL, 0);
}

cudaError_t cudaBindTextureToArray(Texture host, const struct array *array, Texel channels) {
    return ENTER(bind_array(host, (CUarray)array, channels, cuTexRefSetArray));
}

cudaError_t cudaBindTextureToMipmappedArray(Texture host, const struct array *array,
                                            Texel channels) {
    return ENTER(bind_array(host, (CUarray)array, channels, cuTexRefSetMipmappedArray));
}

/* A surface is read as bytes, so its format is the array's. */
cudaError_t cudaBindSurfaceToArray(const struct surfaceReference *host, const struct array *array,
                                   Texel channels) {
    struct found found;
    (void)channels;
    return ENTER(find(&found, host, true) ?: cuSurfRefSetArray(found.r, (CUarray)array, 0));
}

cudaError_t cudaUnbindTexture(Texture host) {
    struct found found;
    return ENTER(find(&found, host, false) ?: cuTexRefSetAddress_v2(NULL, found.r, NULL, 0));
}

static cudaError_t offset_of(size_t *offset, struct found found) {
    CUdeviceptr address;
    CUarray array;
    bool is_bound =
        cuTexRefGetAddress_v2(&address, found.r)
            ? !cuTexRefGetArray(&array, found.r) || !cuTexRefGetMipmappedArray(&array, found.r)
            : address != NULL;
    if (!is_bound) return cudaErrorInvalidTextureBinding;
    return offset ? (*offset = found.known->offset, 0) : cudaErrorInvalidValue;
}

cudaError_t cudaGetTextureAlignmentOffset(size_t *offset, Texture host) {
    struct found found;
    return ENTER(find(&found, host, false) ?: offset_of(offset, found));
}

/* The symbol is the host's structure itself. */
cudaError_t cudaGetTextureReference(Texture *out, const void *symbol) {
    struct found found;
    return ENTER(find(&found, symbol, false) ?: out ? (*out = symbol, 0) : cudaErrorInvalidValue);
}

cudaError_t cudaGetSurfaceReference(const struct surfaceReference **out, const void *symbol) {
    struct found found;
    return ENTER(find(&found, symbol, true) ?: out ? (*out = symbol, 0) : cudaErrorInvalidValue);
}
