/* OpenGL's buffers and images. The stub's arrays are plain memory, so an image is copied into one
 * when it is mapped, and back when it is unmapped. */
#include <dlfcn.h>

#include "common/map.h"
#include "driver/driver.h"

enum { GL_TEXTURE_2D = 0x0DE1, GL_TEXTURE_RECTANGLE = 0x84F5, GL_RENDERBUFFER = 0x8D41 };
enum { GL_TEXTURE_RED_SIZE = 0x805C, GL_RENDERBUFFER_RED_SIZE = 0x8D50 };
enum { USES = CU_GRAPHICS_REGISTER_FLAGS_READ_ONLY | CU_GRAPHICS_REGISTER_FLAGS_WRITE_DISCARD };

struct resource {
    hipGraphicsResource_t hip;
    unsigned use; /* the flags of registering and of mapping have the same numbers */
    bool is_mapped;
    int red_bits; /* of an image, and so 0 for a buffer */
    hipArray_t image;
    CUarray copy;
};

CUresult cuGLGetDevices_v2(unsigned *count, int *ordinals, unsigned room, int list) {
    TRY(started());
    if (!count || (room && !ordinals)) return CUDA_ERROR_INVALID_VALUE;
    int found[card_count];
    unsigned total;
    /* One card draws all frames. HIP looks at only as many cards as there is room for. */
    if (list == CU_GL_DEVICE_LIST_NEXT_FRAME) list = CU_GL_DEVICE_LIST_CURRENT_FRAME;
    if (list != CU_GL_DEVICE_LIST_ALL && list != CU_GL_DEVICE_LIST_CURRENT_FRAME)
        return CUDA_ERROR_INVALID_VALUE;
    int error = hipGLGetDevices(&total, found, (unsigned)card_count, list);
    if (error == hipErrorInvalidValue) {
        ptxc_say("HIP finds no OpenGL context\n  help: it needs one of GLX's, from Mesa, on the "
                 "same card");
        return CUDA_ERROR_INVALID_GRAPHICS_CONTEXT;
    }
    TRY(driver_error(error));
    *count = 0;
    for (unsigned i = 0; i < total; i++) {
        if (cards[found[i]].ordinal < 0) continue;
        if (*count < room) ordinals[*count] = cards[found[i]].ordinal;
        ++*count;
    }
    return *count ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuGLInit(void) { return in_context(); }

static int destroy_resource(void *handle) {
    struct resource resource = *(struct resource *)handle;
    free(handle);
    if (resource.is_mapped) hipGraphicsUnmapResources(1, &resource.hip, NULL);
    if (resource.copy) cuArrayDestroy(resource.copy);
    if (resource.image) hipFreeArray(resource.image);
    return hipGraphicsUnregisterResource(resource.hip);
}

/* HIP meets OpenGL only when it is asked for the devices. */
static CUresult prepare(const void *made, unsigned flags, unsigned known) {
    TRY(in_context());
    if (!made || flags & ~known || (flags & USES) == USES) return CUDA_ERROR_INVALID_VALUE;
    return cuGLGetDevices_v2(&(unsigned){0}, NULL, 0, CU_GL_DEVICE_LIST_ALL);
}

static CUresult keep_resource(CUgraphicsResource *made, struct resource resource) {
    if (!(*made = malloc(sizeof resource)))
        return hipGraphicsUnregisterResource(resource.hip), CUDA_ERROR_OUT_OF_MEMORY;
    **made = resource;
    return own(*made, destroy_resource);
}

/* HIP is told no use, since the program may change it later. */
CUresult cuGraphicsGLRegisterBuffer(CUgraphicsResource *made, unsigned buffer, unsigned flags) {
    struct resource resource = {.use = flags};
    TRY(prepare(made, flags, USES));
    TRY(driver_error(hipGraphicsGLRegisterBuffer(&resource.hip, buffer, 0)));
    return keep_resource(made, resource);
}

/* HIP takes the channels of some formats for bytes, so OpenGL is asked. 0 if it cannot say. */
static int red_bits(unsigned image, unsigned target) {
    void *library = dlopen("libGL.so.1", RTLD_LAZY);
    void *(*find)(const char *) = library ? dlsym(library, "glXGetProcAddress") : NULL;
    int bits = 0;
    if (!find) return 0;
    void (*of_texture)(unsigned, int, unsigned, int *) = find("glGetTextureLevelParameteriv");
    void (*of_buffer)(unsigned, unsigned, int *) = find("glGetNamedRenderbufferParameteriv");
    if (target == GL_RENDERBUFFER && of_buffer) of_buffer(image, GL_RENDERBUFFER_RED_SIZE, &bits);
    if (target != GL_RENDERBUFFER && of_texture) of_texture(image, 0, GL_TEXTURE_RED_SIZE, &bits);
    return bits;
}

CUresult cuGraphicsGLRegisterImage(CUgraphicsResource *made, unsigned image, unsigned target,
                                   unsigned flags) {
    struct resource resource = {.use = flags & USES};
    TRY(prepare(made, flags,
                USES | CU_GRAPHICS_REGISTER_FLAGS_SURFACE_LDST |
                    CU_GRAPHICS_REGISTER_FLAGS_TEXTURE_GATHER));
    if (target != GL_TEXTURE_2D && target != GL_TEXTURE_RECTANGLE && target != GL_RENDERBUFFER)
        return ptxc_unsupported("an OpenGL image that has layers, faces or depth");
    TRY(driver_error(hipGraphicsGLRegisterImage(&resource.hip, image, target, 0)));
    resource.red_bits = red_bits(image, target) ?: -1;
    return keep_resource(made, resource);
}

CUresult cuGraphicsUnregisterResource(CUgraphicsResource resource) {
    return destroy_owned(resource, destroy_resource);
}

static CUresult check_resource(CUgraphicsResource resource, bool is_mapped) {
    TRY(in_context());
    if (!owner_of(resource, destroy_resource)) return CUDA_ERROR_INVALID_HANDLE;
    if (resource->is_mapped == is_mapped) return CUDA_SUCCESS;
    return is_mapped ? CUDA_ERROR_NOT_MAPPED : CUDA_ERROR_ALREADY_MAPPED;
}

CUresult cuGraphicsResourceSetMapFlags_v2(CUgraphicsResource resource, unsigned flags) {
    TRY(check_resource(resource, false));
    if (flags >= USES) return CUDA_ERROR_INVALID_VALUE;
    resource->use = flags;
    return CUDA_SUCCESS;
}

static CUresult make_copy(CUgraphicsResource resource) {
    hipChannelFormatDesc texel;
    hipExtent extent;
    if (!resource->image)
        TRY(driver_error(
            hipGraphicsSubResourceGetMappedArray(&resource->image, resource->hip, 0, 0)));
    TRY(driver_error(hipArrayGetInfo(&texel, &extent, NULL, resource->image)));
    CUDA_ARRAY3D_DESCRIPTOR shape = {extent.width, extent.height,
                                     .Flags = CUDA_ARRAY3D_SURFACE_LDST,
                                     .NumChannels = texel.w   ? 4
                                                    : texel.y ? 2
                                                              : 1};
    for (size_t i = 0; i < LENGTH(ptxc_formats); i++)
        if (ptxc_formats[i].kind == texel.f && 8 * ptxc_formats[i].bytes == texel.x)
            shape.Format = ptxc_formats[i].format;
    if (!shape.Format || texel.x != resource->red_bits || !texel.z != !texel.w)
        return ptxc_unsupported("an OpenGL image whose format HIP cannot describe");
    return cuArray3DCreate_v2(&resource->copy, &shape);
}

static CUresult transfer(CUgraphicsResource resource, bool is_back, CUstream stream) {
    unsigned needless = is_back ? CU_GRAPHICS_MAP_RESOURCE_FLAGS_READ_ONLY
                                : CU_GRAPHICS_MAP_RESOURCE_FLAGS_WRITE_DISCARD;
    if (!resource->red_bits) return CUDA_SUCCESS;
    if (!resource->copy) TRY(make_copy(resource));
    if (resource->use == needless) return CUDA_SUCCESS;
    void *data = resource->copy->data;
    size_t row = resource->copy->row_pitch, rows = resource->copy->slice_pitch / row;
    int kind = hipMemcpyDeviceToDevice;
    return driver_error(
        is_back
            ? hipMemcpy2DToArrayAsync(resource->image, 0, 0, data, row, row, rows, kind, stream)
            : hipMemcpy2DFromArrayAsync(data, row, resource->image, 0, 0, row, rows, kind, stream));
}

static CUresult check_all(unsigned count, CUgraphicsResource *list, bool is_mapped) {
    if (!count || !list) return CUDA_ERROR_INVALID_VALUE;
    for (unsigned i = 0; i < count; i++) {
        TRY(check_resource(list[i], is_mapped));
        for (unsigned k = 0; k < i; k++)
            if (list[k] == list[i]) return CUDA_ERROR_INVALID_HANDLE;
    }
    return CUDA_SUCCESS;
}

CUresult cuGraphicsMapResources(unsigned count, CUgraphicsResource *list, CUstream stream) {
    TRY(check_all(count, list, false));
    for (unsigned i = 0; i < count; i++) {
        TRY(driver_error(hipGraphicsMapResources(1, &list[i]->hip, hip_stream(stream))));
        CUresult error = transfer(list[i], false, hip_stream(stream));
        if (error) return hipGraphicsUnmapResources(1, &list[i]->hip, hip_stream(stream)), error;
        list[i]->is_mapped = true;
    }
    return CUDA_SUCCESS;
}

CUresult cuGraphicsUnmapResources(unsigned count, CUgraphicsResource *list, CUstream stream) {
    TRY(check_all(count, list, true));
    for (unsigned i = 0; i < count; i++) {
        TRY(transfer(list[i], true, hip_stream(stream)));
        TRY(driver_error(hipGraphicsUnmapResources(1, &list[i]->hip, hip_stream(stream))));
        list[i]->is_mapped = false;
    }
    return CUDA_SUCCESS;
}

CUresult cuGraphicsResourceGetMappedPointer_v2(CUdeviceptr *address, size_t *size,
                                               CUgraphicsResource resource) {
    TRY(check_resource(resource, true));
    if (resource->red_bits) return CUDA_ERROR_NOT_MAPPED_AS_POINTER;
    return driver_error(hipGraphicsResourceGetMappedPointer(address ?: &(CUdeviceptr){0},
                                                            size ?: &(size_t){0}, resource->hip));
}

CUresult cuGraphicsSubResourceGetMappedArray(CUarray *array, CUgraphicsResource resource,
                                             unsigned layer, unsigned level) {
    TRY(check_resource(resource, true));
    if (!resource->red_bits) return CUDA_ERROR_NOT_MAPPED_AS_ARRAY;
    if (!array || layer) return CUDA_ERROR_INVALID_VALUE;
    if (level) return ptxc_unsupported("a level of an OpenGL texture past the first");
    *array = resource->copy;
    return CUDA_SUCCESS;
}

/* The calls from before CUDA 3 know a resource by its buffer's name. */
static struct map buffers;

static const void *key_of(unsigned buffer) { return (void *)(((uintptr_t)buffer + 1) << 4); }
static CUgraphicsResource named_buffer(unsigned buffer) {
    return map_get(&buffers, key_of(buffer));
}

static bool name_buffer(unsigned buffer, CUgraphicsResource resource) {
    pthread_mutex_lock(&registry_lock);
    bool is_set = map_set(&buffers, key_of(buffer), resource);
    pthread_mutex_unlock(&registry_lock);
    return is_set;
}

CUresult cuGLRegisterBufferObject(unsigned buffer) {
    CUgraphicsResource resource;
    if (owner_of(named_buffer(buffer), destroy_resource)) return CUDA_ERROR_ALREADY_MAPPED;
    TRY(cuGraphicsGLRegisterBuffer(&resource, buffer, 0));
    if (name_buffer(buffer, resource)) return CUDA_SUCCESS;
    return cuGraphicsUnregisterResource(resource), CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuGLUnregisterBufferObject(unsigned buffer) {
    TRY(cuGraphicsUnregisterResource(named_buffer(buffer)));
    name_buffer(buffer, NULL);
    return CUDA_SUCCESS;
}

CUresult cuGLSetBufferObjectMapFlags(unsigned buffer, unsigned flags) {
    return cuGraphicsResourceSetMapFlags_v2(named_buffer(buffer), flags);
}

CUresult cuGLMapBufferObjectAsync_v2(CUdeviceptr *address, size_t *size, unsigned buffer,
                                     CUstream stream) {
    CUgraphicsResource resource = named_buffer(buffer);
    TRY(cuGraphicsMapResources(1, &resource, stream));
    return cuGraphicsResourceGetMappedPointer_v2(address, size, resource);
}

CUresult cuGLUnmapBufferObjectAsync(unsigned buffer, CUstream stream) {
    return cuGraphicsUnmapResources(1, &(CUgraphicsResource){named_buffer(buffer)}, stream);
}
