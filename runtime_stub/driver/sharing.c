/* Memory and pools that processes share. Both must run on the stub. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "driver/memory.h"

_Static_assert(sizeof(hipIpcMemHandle_t) == sizeof(CUipcMemHandle) &&
                   sizeof(hipIpcMemHandle_t) == sizeof(CUmemPoolPtrExportData),
               "HIP's handles serve as CUDA's");

/* A handle stands for a whole allocation, whichever of its addresses is given. */
static CUresult describe_shared(void *handle, CUdeviceptr start) {
    hipIpcMemHandle_t made = {0};
    TRY(driver_error(hipIpcGetMemHandle(&made, start)));
    memcpy(handle, &made, sizeof made);
    return CUDA_SUCCESS;
}

CUresult cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr address) {
    int is_able = 0;
    TRY(in_context());
    cuPointerGetAttribute(&is_able, CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE, address);
    if (!handle || !is_able) return CUDA_ERROR_INVALID_VALUE;
    struct allocation memory = allocation_at(address);
    TRY(cuCtxPushCurrent_v2(memory.context));
    CUresult error = describe_shared(handle, memory.address);
    cuCtxPopCurrent_v2(NULL);
    return error;
}

/* A context that opens a handle again gets the same address, and must close it as often. */
static struct opening {
    CUipcMemHandle handle;
    CUcontext context;
    CUdeviceptr address;
    int count;
    struct opening *next;
} *openings;
static pthread_mutex_t sharing_lock = PTHREAD_MUTEX_INITIALIZER;

/* This needs the lock. */
static int shut(struct opening *opening) {
    struct opening **place = &openings;
    while (*place != opening) place = &(*place)->next;
    *place = opening->next;
    int error = hipIpcCloseMemHandle(opening->address);
    free(opening);
    return error;
}

static int close_with_context(const struct allocation *memory, const CUstream *unused) {
    (void)unused;
    pthread_mutex_lock(&sharing_lock);
    int error = shut(memory->origin);
    pthread_mutex_unlock(&sharing_lock);
    return error;
}

static CUresult attach_memory(struct allocation *memory, const void *bytes) {
    hipIpcMemHandle_t handle;
    memcpy(&handle, bytes, sizeof handle);
    TRY(driver_error(hipIpcOpenMemHandle(&memory->address, handle, hipIpcMemLazyEnablePeerAccess)));
    if (hipMemGetAddressRange(&(CUdeviceptr){0}, &memory->size, memory->address)) memory->size = 1;
    return CUDA_SUCCESS;
}

CUresult cuIpcOpenMemHandle_v2(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags) {
    TRY(in_context());
    if (!address || flags != CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS) return CUDA_ERROR_INVALID_VALUE;
    struct allocation memory = {.kind = OPENED, home_of(current), close_with_context};
    CUresult error = CUDA_SUCCESS;
    pthread_mutex_lock(&sharing_lock);
    struct opening *found = openings;
    while (found &&
           (found->context != memory.context || memcmp(&found->handle, &handle, sizeof handle)))
        found = found->next;
    if (!found) {
        memory.origin = found = malloc(sizeof *found);
        error = found ? attach_memory(&memory, &handle) : CUDA_ERROR_OUT_OF_MEMORY;
        if (error) free(found);
        else
            *found = (struct opening){handle, memory.context, memory.address, 0, openings},
            openings = found;
    }
    if (!error) found->count++, *address = found->address;
    pthread_mutex_unlock(&sharing_lock);
    return error ?: memory.origin ? remember(memory) : CUDA_SUCCESS;
}

CUresult cuIpcCloseMemHandle(CUdeviceptr address) {
    TRY(in_context());
    pthread_mutex_lock(&sharing_lock);
    struct opening *found = openings;
    while (found && found->address != address) found = found->next;
    int error = found ? 0 : hipErrorInvalidValue;
    if (found && !--found->count) take_allocation(address, OPENED), error = shut(found);
    pthread_mutex_unlock(&sharing_lock);
    return driver_error(error);
}

/* An exported pool is a file in memory that names its card. Each allocation is then shared by a
 * handle of its own, as in HIP, whose imported pools are all taken to be the first card's. */
static const char MAGIC[8] = "ptxcpol1";
struct exported {
    char magic[sizeof MAGIC];
    int domain, bus, slot;
};

static struct exported exported_for(int ordinal) {
    const hipDeviceProp_tR0600 *card = &devices[ordinal]->properties;
    struct exported made = {.domain = card->pciDomainID, card->pciBusID, card->pciDeviceID};
    memcpy(made.magic, MAGIC, sizeof MAGIC);
    return made;
}

static bool is_shareable(CUmemoryPool pool) { return pool && pool->hip && pool->kind.handleTypes; }

CUresult cuMemPoolExportToShareableHandle(void *handle, CUmemoryPool pool, int type,
                                          uint64_t flags) {
    TRY(started());
    if (!handle || !is_shareable(pool) || type != pool->kind.handleTypes || flags)
        return CUDA_ERROR_INVALID_VALUE;
    struct exported content = exported_for(pool->kind.location.id);
    int file = memfd_create("ptxc pool", MFD_CLOEXEC);
    if (file < 0) return CUDA_ERROR_OPERATING_SYSTEM;
    if (write(file, &content, sizeof content) < 0) return close(file), CUDA_ERROR_OPERATING_SYSTEM;
    *(int *)handle = file;
    return CUDA_SUCCESS;
}

CUresult cuMemPoolImportFromShareableHandle(CUmemoryPool *made, void *handle, int type,
                                            uint64_t flags) {
    struct exported found;
    TRY(started());
    if (!made || type != CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR || flags ||
        pread((int)(intptr_t)handle, &found, sizeof found, 0) != sizeof found ||
        memcmp(found.magic, MAGIC, sizeof MAGIC))
        return CUDA_ERROR_INVALID_VALUE;
    CUmemPoolProps kind = {CU_MEM_ALLOCATION_TYPE_PINNED, type,
                           .location.type = CU_MEM_LOCATION_TYPE_DEVICE};
    for (; kind.location.id < device_count; kind.location.id++) {
        struct exported own = exported_for(kind.location.id);
        if (!memcmp(&own, &found, sizeof own)) return new_pool(made, &kind);
    }
    return CUDA_ERROR_INVALID_DEVICE;
}

/* Both ends of a pool work on its device, whatever the thread's is. */
static CUresult enter_device(CUmemoryPool pool) {
    return cuCtxPushCurrent_v2(&devices[pool->kind.location.id]->primary);
}

CUresult cuMemPoolExportPointer(CUmemPoolPtrExportData *data, CUdeviceptr address) {
    TRY(started());
    struct allocation memory = allocation_at(address);
    if (!data || memory.kind != POOLED || memory.address != address || !is_shareable(memory.origin))
        return CUDA_ERROR_INVALID_VALUE;
    TRY(enter_device(memory.origin));
    CUresult error = describe_shared(data, address);
    cuCtxPopCurrent_v2(NULL);
    return error;
}

/* HIP's closing waits for all of the device's work, and so for the stream's. */
static int close_imported(const struct allocation *memory, const CUstream *stream) {
    if (stream) TRY(hipStreamSynchronize(*stream));
    TRY(hipIpcCloseMemHandle(memory->address));
    leave_pool(memory->origin);
    return 0;
}

CUresult cuMemPoolImportPointer(CUdeviceptr *address, CUmemoryPool pool,
                                CUmemPoolPtrExportData *data) {
    TRY(started());
    if (!address || !pool || !data || pool->hip || pool->blocks) return CUDA_ERROR_INVALID_VALUE;
    struct allocation memory = {.kind = POOLED, .release = close_imported, .origin = pool};
    TRY(enter_device(pool));
    CUresult error = attach_memory(&memory, data);
    cuCtxPopCurrent_v2(NULL);
    if (error) return error;
    pool->users++;
    *address = memory.address;
    return remember(memory);
}
