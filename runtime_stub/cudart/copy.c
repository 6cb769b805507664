/* Copies. Each function here takes a pointer to a stream, and without one waits for its copy. */
#include "cudart/runtime.h"

typedef const CUstream *Queue;

static cudaError_t check_kind(int kind) {
    return kind < 0 || kind > cudaMemcpyDefault ? cudaErrorInvalidMemcpyDirection : 0;
}

static cudaError_t copy_1d(void *to, const void *from, size_t size, int kind, Queue queue) {
    TRY(check_kind(kind));
    return queue ? cuMemcpyHtoDAsync_v2(to, from, size, *queue) : cuMemcpyHtoD_v2(to, from, size);
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t size, int kind) {
    return ENTER(copy_1d(to, from, size, kind, NULL));
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, int kind, CUstream stream) {
    return ENTER(copy_1d(to, from, size, kind, &stream));
}

cudaError_t find_span(CUdeviceptr *address, const void *symbol, size_t offset, size_t size) {
    size_t total;
    TRY(ptxc_find_variable(address, &total, symbol));
    if (offset > total || size > total - offset) return cudaErrorInvalidValue;
    *address += offset;
    return 0;
}

static cudaError_t copy_to_symbol(const void *symbol, const void *from, size_t size, size_t offset,
                                  int kind, Queue queue) {
    CUdeviceptr to;
    return find_span(&to, symbol, offset, size) ?: copy_1d(to, from, size, kind, queue);
}

cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *from, size_t size, size_t offset,
                               int kind) {
    return ENTER(copy_to_symbol(symbol, from, size, offset, kind, NULL));
}

cudaError_t cudaMemcpyToSymbolAsync(const void *symbol, const void *from, size_t size,
                                    size_t offset, int kind, CUstream stream) {
    return ENTER(copy_to_symbol(symbol, from, size, offset, kind, &stream));
}

static cudaError_t copy_from_symbol(void *to, const void *symbol, size_t size, size_t offset,
                                    int kind, Queue queue) {
    CUdeviceptr from;
    return find_span(&from, symbol, offset, size) ?: copy_1d(to, from, size, kind, queue);
}

cudaError_t cudaMemcpyFromSymbol(void *to, const void *symbol, size_t size, size_t offset,
                                 int kind) {
    return ENTER(copy_from_symbol(to, symbol, size, offset, kind, NULL));
}

cudaError_t cudaMemcpyFromSymbolAsync(void *to, const void *symbol, size_t size, size_t offset,
                                      int kind, CUstream stream) {
    return ENTER(copy_from_symbol(to, symbol, size, offset, kind, &stream));
}

static cudaError_t copy_peer(void *to, int receiver, const void *from, int sender, size_t size,
                             Queue queue) {
    CUcontext there, here;
    TRY(ptxc_primary_context(&there, receiver) ?: ptxc_primary_context(&here, sender));
    return queue ? cuMemcpyPeerAsync(to, there, (void *)from, here, size, *queue)
                 : cuMemcpyPeer(to, there, (void *)from, here, size);
}

cudaError_t cudaMemcpyPeer(void *to, int receiver, const void *from, int sender, size_t size) {
    return ENTER(copy_peer(to, receiver, from, sender, size, NULL));
}

cudaError_t cudaMemcpyPeerAsync(void *to, int receiver, const void *from, int sender, size_t size,
                                CUstream stream) {
    return ENTER(copy_peer(to, receiver, from, sender, size, &stream));
}

/* The fields of a CUDA_MEMCPY3D for one end: memory with a pitch, or a place in an array. */
#define MEMORY(end, address, pitch)                                                \
    .end##MemoryType = CU_MEMORYTYPE_UNIFIED, .end##Device = (CUdeviceptr)address, \
    .end##Pitch = pitch
#define ARRAY(end, array, x, y)                                                               \
    .end##MemoryType = CU_MEMORYTYPE_ARRAY, .end##Array = (CUarray)array, .end##XInBytes = x, \
    .end##Y = y

static cudaError_t submit(const CUDA_MEMCPY3D *copy, Queue queue) {
    return queue ? cuMemcpy3DAsync_v2(copy, *queue) : cuMemcpy3D_v2(copy);
}

static cudaError_t copy_rectangle(CUDA_MEMCPY3D copy, size_t width, size_t height, int kind,
                                  Queue queue) {
    TRY(check_kind(kind));
    /* The driver checks a single row, whose pitch may be 0. */
    if (height > 1 &&
        ((!copy.dstArray && copy.dstPitch < width) || (!copy.srcArray && copy.srcPitch < width)))
        return cudaErrorInvalidPitchValue;
    copy.WidthInBytes = width, copy.Height = height, copy.Depth = 1;
    return submit(&copy, queue);
}

static cudaError_t copy_2d(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                           size_t width, size_t height, int kind, Queue queue) {
    CUDA_MEMCPY3D copy = {MEMORY(dst, to, to_pitch), MEMORY(src, from, from_pitch)};
    return copy_rectangle(copy, width, height, kind, queue);
}

cudaError_t cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                         size_t width, size_t height, int kind) {
    return ENTER(copy_2d(to, to_pitch, from, from_pitch, width, height, kind, NULL));
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                              size_t width, size_t height, int kind, CUstream stream) {
    return ENTER(copy_2d(to, to_pitch, from, from_pitch, width, height, kind, &stream));
}

static cudaError_t copy_to_array(CUarray to, size_t x, size_t y, const void *from, size_t pitch,
                                 size_t width, size_t height, int kind, Queue queue) {
    CUDA_MEMCPY3D copy = {ARRAY(dst, to, x, y), MEMORY(src, from, pitch)};
    return copy_rectangle(copy, width, height, kind, queue);
}

cudaError_t cudaMemcpy2DToArray(CUarray to, size_t x, size_t y, const void *from, size_t pitch,
                                size_t width, size_t height, int kind) {
    return ENTER(copy_to_array(to, x, y, from, pitch, width, height, kind, NULL));
}

cudaError_t cudaMemcpy2DToArrayAsync(CUarray to, size_t x, size_t y, const void *from, size_t pitch,
                                     size_t width, size_t height, int kind, CUstream stream) {
    return ENTER(copy_to_array(to, x, y, from, pitch, width, height, kind, &stream));
}

static cudaError_t copy_from_array(void *to, size_t pitch, cudaArray_const_t from, size_t x,
                                   size_t y, size_t width, size_t height, int kind, Queue queue) {
    CUDA_MEMCPY3D copy = {MEMORY(dst, to, pitch), ARRAY(src, from, x, y)};
    return copy_rectangle(copy, width, height, kind, queue);
}

cudaError_t cudaMemcpy2DFromArray(void *to, size_t pitch, cudaArray_const_t from, size_t x,
                                  size_t y, size_t width, size_t height, int kind) {
    return ENTER(copy_from_array(to, pitch, from, x, y, width, height, kind, NULL));
}

cudaError_t cudaMemcpy2DFromArrayAsync(void *to, size_t pitch, cudaArray_const_t from, size_t x,
                                       size_t y, size_t width, size_t height, int kind,
                                       CUstream stream) {
    return ENTER(copy_from_array(to, pitch, from, x, y, width, height, kind, &stream));
}

cudaError_t cudaMemcpy2DArrayToArray(CUarray to, size_t to_x, size_t to_y, cudaArray_const_t from,
                                     size_t x, size_t y, size_t width, size_t height, int kind) {
    CUDA_MEMCPY3D copy = {ARRAY(dst, to, to_x, to_y), ARRAY(src, from, x, y)};
    return ENTER(copy_rectangle(copy, width, height, kind, NULL));
}

/* The oldest calls run on from one row of an array into the next. */
static cudaError_t add_rows(size_t *offset, size_t rows, CUarray array, int kind) {
    CUDA_ARRAY3D_DESCRIPTOR shape;
    size_t texel;
    TRY(check_kind(kind) ?: cuArray3DGetDescriptor_v2(&shape, array) ?: texel_size(&texel, array));
    *offset += rows * shape.Width * texel;
    return 0;
}

cudaError_t cudaMemcpyToArray(CUarray to, size_t x, size_t y, const void *from, size_t size,
                              int kind) {
    return ENTER(add_rows(&x, y, to, kind) ?: cuMemcpyHtoA_v2(to, x, from, size));
}

cudaError_t cudaMemcpyFromArray(void *to, cudaArray_const_t from, size_t x, size_t y, size_t size,
                                int kind) {
    return ENTER(add_rows(&x, y, (CUarray)from, kind)
                     ?: cuMemcpyAtoH_v2(to, (CUarray)from, x, size));
}

cudaError_t cudaMemcpyToArrayAsync(CUarray to, size_t x, size_t y, const void *from, size_t size,
                                   int kind, CUstream stream) {
    return ENTER(add_rows(&x, y, to, kind) ?: cuMemcpyHtoAAsync_v2(to, x, from, size, stream));
}

cudaError_t cudaMemcpyFromArrayAsync(void *to, cudaArray_const_t from, size_t x, size_t y,
                                     size_t size, int kind, CUstream stream) {
    return ENTER(add_rows(&x, y, (CUarray)from, kind)
                     ?: cuMemcpyAtoHAsync_v2(to, (CUarray)from, x, size, stream));
}

cudaError_t cudaMemcpyArrayToArray(CUarray to, size_t to_x, size_t to_y, cudaArray_const_t from,
                                   size_t x, size_t y, size_t size, int kind) {
    TRY(ENTER(add_rows(&to_x, to_y, to, kind) ?: add_rows(&x, y, (CUarray)from, kind)));
    return record(cuMemcpyAtoA_v2(to, to_x, (CUarray)from, x, size));
}

#define END(end, texel)                                                                 \
    .end##MemoryType = given->end##Array ? CU_MEMORYTYPE_ARRAY : CU_MEMORYTYPE_UNIFIED, \
    .end##Array = given->end##Array, .end##Device = given->end##Ptr.ptr,                \
    .end##Pitch = given->end##Ptr.pitch, .end##Height = given->end##Ptr.ysize,          \
    .end##XInBytes = given->end##Pos.x * texel, .end##Y = given->end##Pos.y,            \
    .end##Z = given->end##Pos.z

/* Widths and positions count an array's texels, and otherwise bytes. */
cudaError_t to_driver_copy(CUDA_MEMCPY3D *copy, const struct cudaMemcpy3DParms *given) {
    size_t to = 1, from = 1;
    if (!given || !given->srcArray == !given->srcPtr.ptr || !given->dstArray == !given->dstPtr.ptr)
        return cudaErrorInvalidValue;
    TRY(check_kind(given->kind));
    if (given->dstArray) TRY(texel_size(&to, given->dstArray));
    if (given->srcArray) TRY(texel_size(&from, given->srcArray));
    *copy = (CUDA_MEMCPY3D){END(dst, to), END(src, from),
                            .WidthInBytes = given->extent.width * (to > from ? to : from),
                            .Height = given->extent.height, .Depth = given->extent.depth};
    return 0;
}

static cudaError_t copy_3d(const struct cudaMemcpy3DParms *given, Queue queue) {
    CUDA_MEMCPY3D copy;
    return to_driver_copy(&copy, given) ?: submit(&copy, queue);
}

cudaError_t cudaMemcpy3D(const struct cudaMemcpy3DParms *given) {
    return ENTER(copy_3d(given, NULL));
}

cudaError_t cudaMemcpy3DAsync(const struct cudaMemcpy3DParms *given, CUstream stream) {
    return ENTER(copy_3d(given, &stream));
}

static cudaError_t copy_3d_peer(const struct cudaMemcpy3DPeerParms *p, Queue queue) {
    CUcontext there, here;
    if (!p) return cudaErrorInvalidValue;
    TRY(ptxc_primary_context(&there, p->dstDevice) ?: ptxc_primary_context(&here, p->srcDevice));
    if (!queue) TRY(cuCtxSynchronize_v2(there) ?: cuCtxSynchronize_v2(here));
    return copy_3d(&(struct cudaMemcpy3DParms){p->srcArray, p->srcPos, p->srcPtr, p->dstArray,
                                               p->dstPos, p->dstPtr, p->extent, cudaMemcpyDefault},
                   queue);
}

cudaError_t cudaMemcpy3DPeer(const struct cudaMemcpy3DPeerParms *p) {
    return ENTER(copy_3d_peer(p, NULL));
}

cudaError_t cudaMemcpy3DPeerAsync(const struct cudaMemcpy3DPeerParms *p, CUstream stream) {
    return ENTER(copy_3d_peer(p, &stream));
}
