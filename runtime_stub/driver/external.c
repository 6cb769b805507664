/* Memory that comes from Vulkan or another API as a file descriptor. */
#include <unistd.h>

#include "driver/memory.h"

struct external {
    hipExternalMemory_t hip;
    size_t size;
    int file; /* the import takes it over, and HIP does not close it */
};

static int destroy(void *handle) {
    struct external memory = *(struct external *)handle;
    free(handle);
    int error = hipDestroyExternalMemory(memory.hip);
    close(memory.file);
    return error;
}

/* On AMD's cards an opaque descriptor is a dma-buf. */
CUresult cuImportExternalMemory(CUexternalMemory *made, const CUDA_EXTERNAL_MEMORY_HANDLE_DESC *given) {
    TRY(in_context());
    if (!made || !given) return CUDA_ERROR_INVALID_VALUE;
    if (given->type != CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD &&
        given->type != CU_EXTERNAL_MEMORY_HANDLE_TYPE_DMABUF_FD)
        return ptxc_unsupported("external memory that is not a file descriptor");
    struct external memory = {.size = given->size, given->handle.fd};
    hipExternalMemoryHandleDesc converted = {hipExternalMemoryHandleTypeOpaqueFd, .handle.fd = memory.file,
                                             .size = memory.size, .flags = given->flags};
    TRY(driver_error(hipImportExternalMemory(&memory.hip, &converted)));
    if (!(*made = malloc(sizeof memory)))
        return hipDestroyExternalMemory(memory.hip), CUDA_ERROR_OUT_OF_MEMORY;
    **made = memory;
    return own(*made, destroy);
}

CUresult cuDestroyExternalMemory(CUexternalMemory memory) { return destroy_owned(memory, destroy); }

CUresult cuExternalMemoryGetMappedBuffer(CUdeviceptr *address, CUexternalMemory memory,
                                         const CUDA_EXTERNAL_MEMORY_BUFFER_DESC *part) {
    TRY(in_context());
    if (!owner_of(memory, destroy)) return CUDA_ERROR_INVALID_HANDLE;
    if (!address || !part || !part->size || part->offset > memory->size ||
        part->size > memory->size - part->offset)
        return CUDA_ERROR_INVALID_VALUE;
    hipExternalMemoryBufferDesc converted = {part->offset, part->size, .flags = part->flags};
    TRY(driver_error(hipExternalMemoryGetMappedBuffer(address, memory->hip, &converted)));
    return remember((struct allocation){*address, part->size, DEVICE, .context = home_of(current)});
}
