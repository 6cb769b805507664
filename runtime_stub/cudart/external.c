/* External memory, whose descriptions were shorter before CUDA 13. */
#include "cudart/runtime.h"

cudaError_t cudaImportExternalMemory(CUexternalMemory *made,
                                     const struct cudaExternalMemoryHandleDesc *given) {
    if (!given) return record(cudaErrorInvalidValue);
    CUDA_EXTERNAL_MEMORY_HANDLE_DESC handle = {given->type, .handle.fd = given->handle.fd,
                                               .size = given->size, .flags = given->flags};
    return ENTER(cuImportExternalMemory(made, &handle));
}

cudaError_t cudaExternalMemoryGetMappedBuffer(void **address, CUexternalMemory memory,
                                              const struct cudaExternalMemoryBufferDesc *given) {
    if (!given) return record(cudaErrorInvalidValue);
    CUDA_EXTERNAL_MEMORY_BUFFER_DESC part = {given->offset, given->size, .flags = given->flags};
    return ENTER(cuExternalMemoryGetMappedBuffer(address, memory, &part));
}
