/* Memory that comes from Vulkan or another API as a file descriptor. */
#include <unistd.h>

#include "driver/memory.h"

/* The import takes the descriptor over, and HIP does not close it. */
struct external {
    hipExternalMemoryHandleDesc handle;
};

static int destroy_external(void *memory) {
    close(((CUexternalMemory)memory)->handle.handle.fd);
    return free(memory), 0;
}

/* On AMD's cards an opaque descriptor is a dma-buf. HIP only tries it here. */
CUresult cuImportExternalMemory(CUexternalMemory *made,
                                const CUDA_EXTERNAL_MEMORY_HANDLE_DESC *given) {
    hipExternalMemory_t trial;
    TRY(in_context());
    if (!made || !given) return CUDA_ERROR_INVALID_VALUE;
    if (given->type != CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD &&
        given->type != CU_EXTERNAL_MEMORY_HANDLE_TYPE_DMABUF_FD)
        return ptxc_unsupported("external memory that is not a file descriptor");
    hipExternalMemoryHandleDesc handle = {hipExternalMemoryHandleTypeOpaqueFd,
                                          .handle.fd = given->handle.fd, .size = given->size,
                                          .flags = given->flags};
    TRY(driver_error(hipImportExternalMemory(&trial, &handle) ?: hipDestroyExternalMemory(trial)));
    if (!(*made = malloc(sizeof **made))) return CUDA_ERROR_OUT_OF_MEMORY;
    (*made)->handle = handle;
    return own(*made, destroy_external);
}

CUresult cuDestroyExternalMemory(CUexternalMemory memory) {
    return memory ? destroy_owned(memory, destroy_external) : CUDA_ERROR_INVALID_VALUE;
}

static int unmap_part(const struct allocation *part, const CUstream *unused) {
    return (void)unused, hipFree(part->origin);
}

/* HIP's copies miss a buffer's offset. So each buffer is part of a whole mapping of its own. */
CUresult cuExternalMemoryGetMappedBuffer(CUdeviceptr *address, CUexternalMemory memory,
                                         const CUDA_EXTERNAL_MEMORY_BUFFER_DESC *part) {
    hipExternalMemory_t imported;
    CUdeviceptr start;
    TRY(in_context());
    if (!owner_of(memory, destroy_external)) return CUDA_ERROR_INVALID_HANDLE;
    hipExternalMemoryBufferDesc whole = {.size = memory->handle.size};
    if (!address || !part || !part->size || part->flags || part->offset > whole.size ||
        part->size > whole.size - part->offset)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(driver_error(hipImportExternalMemory(&imported, &memory->handle)));
    int error = hipExternalMemoryGetMappedBuffer(&start, imported, &whole);
    hipDestroyExternalMemory(imported);
    TRY(driver_error(error));
    *address = start + part->offset;
    return remember((struct allocation){*address, part->size, DEVICE, home_of(current), unmap_part,
                                        .origin = start});
}
