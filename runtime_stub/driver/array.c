/* Arrays, which are plain device memory, row by row and without gaps. */
#include <stdlib.h>

#include "driver/driver.h"

enum { SIGNED, UNSIGNED, FLOAT };

const struct format ptxc_formats[8] = {
    {CU_AD_FORMAT_UNSIGNED_INT8, UNSIGNED, 1},
    {CU_AD_FORMAT_SIGNED_INT8, SIGNED, 1},
    {CU_AD_FORMAT_UNSIGNED_INT16, UNSIGNED, 2},
    {CU_AD_FORMAT_SIGNED_INT16, SIGNED, 2},
    {CU_AD_FORMAT_UNSIGNED_INT32, UNSIGNED, 4},
    {CU_AD_FORMAT_SIGNED_INT32, SIGNED, 4},
    {CU_AD_FORMAT_HALF, FLOAT, 2},
    {CU_AD_FORMAT_FLOAT, FLOAT, 4},
};

CUresult find_format(const struct format **found, int format, unsigned channels) {
    for (*found = ptxc_formats; *found < ptxc_formats + LENGTH(ptxc_formats); ++*found)
        if ((*found)->format == format)
            return channels == 1 || channels == 2 || channels == 4 ? CUDA_SUCCESS
                                                                   : CUDA_ERROR_INVALID_VALUE;
    if (format <= CU_AD_FORMAT_FLOAT) return CUDA_ERROR_INVALID_VALUE;
    return ptxc_unsupported("a compressed, planar, packed or normalized texel format");
}

CUresult cuDeviceGetTexture1DLinearMaxWidth(size_t *width, int format, unsigned channels,
                                            int ordinal) {
    struct device *device;
    const struct format *found;
    TRY(find_device(&device, ordinal) ?: find_format(&found, format, channels));
    if (!width) return CUDA_ERROR_INVALID_VALUE;
    *width = (size_t)device->properties.maxTexture1DLinear;
    return CUDA_SUCCESS;
}

static size_t at_least_one(size_t extent) { return extent ? extent : 1; }
static size_t halved(size_t extent) { return extent > 1 ? extent / 2 : extent; }

bool is_solid(const CUDA_ARRAY3D_DESCRIPTOR *shape) {
    return !(shape->Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP));
}

static CUresult check_array_shape(const CUDA_ARRAY3D_DESCRIPTOR *shape) {
    const unsigned known = CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_SURFACE_LDST | CUDA_ARRAY3D_CUBEMAP |
                           CUDA_ARRAY3D_TEXTURE_GATHER;
    const size_t limit = 1 << 17;
    if (!shape || !shape->Width || shape->Width > limit || shape->Height > limit ||
        shape->Depth > limit || (is_solid(shape) ? shape->Depth && !shape->Height : !shape->Depth))
        return CUDA_ERROR_INVALID_VALUE;
    if (shape->Flags & CUDA_ARRAY3D_CUBEMAP && (shape->Width != shape->Height || shape->Depth % 6))
        return CUDA_ERROR_INVALID_VALUE;
    return shape->Flags & ~known ? ptxc_unsupported("a sparse or shared array") : CUDA_SUCCESS;
}

static void free_levels(CUarray levels, unsigned count) {
    for (unsigned i = 0; i < count; i++) cuMemFree_v2(levels[i].data);
    free(levels);
}

static int destroy_array(void *array) { return free_levels(array, ((CUarray)array)->levels), 0; }

CUresult cuMipmappedArrayCreate(CUarray *made, const CUDA_ARRAY3D_DESCRIPTOR *given,
                                unsigned wanted) {
    const struct format *format;
    TRY(in_context());
    TRY(made ? check_array_shape(given) : CUDA_ERROR_INVALID_VALUE);
    TRY(find_format(&format, given->Format, given->NumChannels));
    CUDA_ARRAY3D_DESCRIPTOR shape = *given;
    /* The levels stop where the longest side is 1. */
    size_t sides = shape.Width | shape.Height | (is_solid(&shape) ? shape.Depth : 0);
    unsigned count = 1;
    while (count < wanted && sides >> count) count++;
    CUarray levels = calloc(count, sizeof *levels);
    if (!levels) return CUDA_ERROR_OUT_OF_MEMORY;
    for (CUarray level = levels; level < levels + count; level++) {
        level->shape = shape;
        level->row_pitch = shape.Width * shape.NumChannels * (size_t)format->bytes;
        level->slice_pitch = level->row_pitch * at_least_one(shape.Height);
        CUresult error =
            cuMemAlloc_v2(&level->data, level->slice_pitch * at_least_one(shape.Depth));
        if (error) {
            free_levels(levels, (unsigned)(level - levels));
            return error;
        }
        shape.Width = halved(shape.Width);
        shape.Height = halved(shape.Height);
        if (is_solid(&shape)) shape.Depth = halved(shape.Depth);
    }
    levels->levels = count;
    return own(*made = levels, destroy_array);
}

CUresult cuArrayCreate_v2(CUarray *made, const CUDA_ARRAY_DESCRIPTOR *flat) {
    if (!flat) return CUDA_ERROR_INVALID_VALUE;
    CUDA_ARRAY3D_DESCRIPTOR shape = {flat->Width,  flat->Height,      0,
                                     flat->Format, flat->NumChannels, 0};
    return cuArray3DCreate_v2(made, &shape);
}

CUresult cuArrayDestroy(CUarray array) { return destroy_owned(array, destroy_array); }

CUresult cuMipmappedArrayGetLevel(CUarray *level, CUarray levels, unsigned index) {
    if (!levels) return CUDA_ERROR_INVALID_HANDLE;
    if (!level || index >= levels->levels) return CUDA_ERROR_INVALID_VALUE;
    *level = &levels[index];
    return CUDA_SUCCESS;
}

CUresult cuArray3DGetDescriptor_v2(CUDA_ARRAY3D_DESCRIPTOR *shape, CUarray array) {
    if (!array) return CUDA_ERROR_INVALID_HANDLE;
    if (!shape) return CUDA_ERROR_INVALID_VALUE;
    *shape = array->shape;
    return CUDA_SUCCESS;
}

CUresult cuArrayGetDescriptor_v2(CUDA_ARRAY_DESCRIPTOR *flat, CUarray array) {
    CUDA_ARRAY3D_DESCRIPTOR shape;
    TRY(cuArray3DGetDescriptor_v2(flat ? &shape : NULL, array));
    *flat = (CUDA_ARRAY_DESCRIPTOR){shape.Width, shape.Height, shape.Format, shape.NumChannels};
    return CUDA_SUCCESS;
}
