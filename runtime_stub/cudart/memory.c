/* Allocating and filling memory, and asking about it. */
#include "cudart/runtime.h"

/* Unlike the driver, the runtime allocates nothing without complaint. */
static cudaError_t nothing(CUdeviceptr *address) {
    if (!address) return cudaErrorInvalidValue;
    *address = NULL;
    return 0;
}

cudaError_t cudaMalloc(CUdeviceptr *address, size_t size) {
    return ENTER(size ? cuMemAlloc_v2(address, size) : nothing(address));
}

cudaError_t cudaMallocManaged(CUdeviceptr *address, size_t size, unsigned flags) {
    return ENTER(size ? cuMemAllocManaged(address, size, flags) : nothing(address));
}

cudaError_t cudaMallocPitch(CUdeviceptr *address, size_t *pitch, size_t width, size_t height) {
    if (pitch) *pitch = 0;
    return ENTER(width && height ? cuMemAllocPitch_v2(address, pitch, width, height, 16)
                                 : nothing(address));
}

cudaError_t cudaMalloc3D(struct cudaPitchedPtr *made, struct cudaExtent extent) {
    size_t rows;
    if (!made || __builtin_mul_overflow(extent.height, extent.depth, &rows))
        return record(cudaErrorInvalidValue);
    *made = (struct cudaPitchedPtr){.xsize = extent.width, .ysize = extent.height};
    CUdeviceptr address;
    TRY(cudaMallocPitch(&address, &made->pitch, extent.width, rows));
    made->ptr = address;
    return 0;
}

static cudaError_t fill_2d(void *to, size_t pitch, int value, size_t width, size_t height,
                           CUstream stream) {
    return cuMemsetD2D8Async(to, pitch, (unsigned char)value, width, height, stream);
}

static cudaError_t fill_1d(void *to, int value, size_t size, CUstream stream) {
    return fill_2d(to, size, value, size, 1, stream);
}

static cudaError_t fill_3d(struct cudaPitchedPtr to, int value, struct cudaExtent extent,
                           CUstream stream) {
    for (size_t z = 0; z < extent.depth; z++)
        TRY(fill_2d((char *)to.ptr + z * to.pitch * to.ysize, to.pitch, value, extent.width,
                    extent.height, stream));
    return 0;
}

cudaError_t cudaMemset(void *to, int value, size_t size) {
    CUstream stream = *ptxc_implied_stream();
    return ENTER(fill_1d(to, value, size, stream) ?: cuStreamSynchronize(stream));
}

cudaError_t cudaMemsetAsync(void *to, int value, size_t size, CUstream stream) {
    return ENTER(fill_1d(to, value, size, stream));
}

cudaError_t cudaMemset2D(void *to, size_t pitch, int value, size_t width, size_t height) {
    CUstream stream = *ptxc_implied_stream();
    return ENTER(fill_2d(to, pitch, value, width, height, stream) ?: cuStreamSynchronize(stream));
}

cudaError_t cudaMemset2DAsync(void *to, size_t pitch, int value, size_t width, size_t height,
                              CUstream stream) {
    return ENTER(fill_2d(to, pitch, value, width, height, stream));
}

cudaError_t cudaMemset3D(struct cudaPitchedPtr to, int value, struct cudaExtent extent) {
    CUstream stream = *ptxc_implied_stream();
    return ENTER(fill_3d(to, value, extent, stream) ?: cuStreamSynchronize(stream));
}

cudaError_t cudaMemset3DAsync(struct cudaPitchedPtr to, int value, struct cudaExtent extent,
                              CUstream stream) {
    return ENTER(fill_3d(to, value, extent, stream));
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *out, const void *address) {
    int asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                   CU_POINTER_ATTRIBUTE_DEVICE_POINTER, CU_POINTER_ATTRIBUTE_HOST_POINTER,
                   CU_POINTER_ATTRIBUTE_IS_MANAGED};
    if (!out) return record(cudaErrorInvalidValue);
    int managed;
    void *answers[] = {&out->type, &out->device, &out->devicePointer, &out->hostPointer, &managed};
    TRY(ENTER(cuPointerGetAttributes(LENGTH(asked), asked, answers, (void *)address)));
    if (managed) out->type = cudaMemoryTypeManaged;
    return 0;
}

cudaError_t cudaGetSymbolAddress(CUdeviceptr *address, const void *symbol) {
    size_t size;
    return ENTER(address ? ptxc_find_variable(address, &size, symbol) : cudaErrorInvalidValue);
}

cudaError_t cudaGetSymbolSize(size_t *size, const void *symbol) {
    CUdeviceptr address;
    return ENTER(size ? ptxc_find_variable(&address, size, symbol) : cudaErrorInvalidValue);
}
