/* Allocating, registering and freeing memory. HIP frees whatever holds an address, by any of its
 * calls, so the stub keeps its own account. That also tells what goes with a context. */
#include "common/tree.h"

#include "driver/memory.h"

static struct allocation *allocations;
static void *by_address;

/* Ranges that overlap are equal. */
static int compare_ranges(const void *a, const void *b) {
    const struct allocation *left = a, *right = b;
    uintptr_t first = (uintptr_t)left->address, second = (uintptr_t)right->address;
    return first < second ? -(second - first >= left->size) : first - second >= right->size;
}

/* These two need the lock. */
static struct allocation *find_range(CUdeviceptr address, size_t size) {
    struct allocation **found =
        tfind(&(struct allocation){.address = address, .size = size}, &by_address, compare_ranges);
    return found ? *found : NULL;
}

static void forget_range(struct allocation *allocation) {
    tdelete(allocation, &by_address, compare_ranges);
    *allocation->previous = allocation->next;
    if (allocation->next) allocation->next->previous = allocation->previous;
    free(allocation);
}

static int release(const struct allocation *memory, const CUstream *stream) {
    if (memory->release) return memory->release(memory, stream);
    if (stream) return hipFreeAsync(memory->address, *stream);
    if (memory->kind == REGISTERED) return hipHostUnregister(memory->address);
    return memory->kind == PINNED ? hipHostFree(memory->address) : hipFree(memory->address);
}

static bool add_range(struct allocation given) {
    struct allocation *allocation = malloc(sizeof *allocation);
    if (!allocation) return false;
    *allocation = given;
    pthread_mutex_lock(&registry_lock);
    /* A program may unmap memory that it has not unregistered. */
    for (struct allocation *stale; (stale = find_range(given.address, given.size));)
        forget_range(stale);
    bool kept = tsearch(allocation, &by_address, compare_ranges);
    if (kept) {
        allocation->next = allocations, allocation->previous = &allocations;
        if (allocations) allocations->previous = &allocation->next;
        allocations = allocation;
    }
    pthread_mutex_unlock(&registry_lock);
    if (!kept) free(allocation);
    return kept;
}

static atomic_bool has_mapped;

CUresult remember(struct allocation memory) {
    static _Atomic uint64_t last;
    if (memory.kind == MAPPED) has_mapped = true;
    memory.id = ++last;
    if (add_range(memory)) return CUDA_SUCCESS;
    release(&memory, NULL);
    return CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult keep_range(CUdeviceptr address, size_t size, enum kind kind) {
    return remember((struct allocation){address, size, kind, .context = home_of(current)});
}

/* A copy of what overlaps the range. It is forgotten if it starts there and is of that kind. */
static struct allocation take_range(CUdeviceptr address, size_t size, enum kind kind) {
    pthread_mutex_lock(&registry_lock);
    struct allocation *found = find_range(address, size);
    struct allocation copy = found ? *found : (struct allocation){.kind = UNKNOWN};
    if (found && copy.address == address && copy.kind == kind) forget_range(found);
    pthread_mutex_unlock(&registry_lock);
    return copy;
}

struct allocation allocation_at(const void *address) {
    return take_range((void *)address, 1, UNKNOWN);
}

struct allocation take_allocation(CUdeviceptr address, enum kind kind) {
    return take_range(address, 1, kind);
}

bool set_synchronous(CUdeviceptr address, bool is_synchronous) {
    pthread_mutex_lock(&registry_lock);
    struct allocation *found = find_range(address, 1);
    if (found) found->is_synchronous = is_synchronous;
    pthread_mutex_unlock(&registry_lock);
    return found;
}

/* `stream` is for a free in a stream's order. */
static CUresult give_back(CUdeviceptr address, enum kind kind, const CUstream *stream) {
    TRY(started());
    if (!address) return kind == REGISTERED ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
    CUresult freed;
    if (stream && is_capturing(*stream))
        return CAPTURE(*stream, CU_GRAPH_NODE_TYPE_MEM_FREE, .free.dptr = address);
    if (kind == DEVICE && free_graph_memory(&freed, address))
        return freed ?: stream ? CUDA_SUCCESS : driver_error(hipDeviceSynchronize());
    struct allocation known = take_range(address, 1, kind);
    size_t size;
    if (kind == DEVICE && known.kind == POOLED) known = take_range(address, 1, kind = POOLED);
    if (known.kind == UNKNOWN) {
        if (kind == REGISTERED) return CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
        if (kind != DEVICE) return CUDA_ERROR_INVALID_VALUE;
        /* It may be one that a library of ROCm's made. */
        if (hipMemGetAddressRange(&known.address, &size, address)) known.address = address;
    }
    if (known.address != address || (known.kind != kind && known.kind != UNKNOWN))
        return CUDA_ERROR_INVALID_VALUE;
    int error = release(&known, stream ? &(CUstream){hip_stream(*stream)} : NULL);
    if (error && known.kind != UNKNOWN) add_range(known); /* as during a capture */
    return driver_error(error);
}

size_t within_mapping(CUdeviceptr address, size_t size) {
    if (!has_mapped) return size;
    struct allocation found = take_range(address, 1, UNKNOWN);
    size_t left = found.size - ((uintptr_t)address - (uintptr_t)found.address);
    return found.kind == MAPPED && left < size ? left : size;
}

void free_memory_of(CUcontext context) {
    for (;;) {
        pthread_mutex_lock(&registry_lock);
        struct allocation *found = allocations;
        while (found && found->context != context) found = found->next;
        struct allocation copy = found ? *found : (struct allocation){0};
        if (found) forget_range(found);
        pthread_mutex_unlock(&registry_lock);
        if (!copy.address) return;
        release(&copy, NULL);
    }
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size) {
    TRY(in_context());
    if (!address || !size) return CUDA_ERROR_INVALID_VALUE;
    TRY(driver_error(hipMalloc(address, size)));
    return keep_range(*address, size, DEVICE);
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t size, unsigned flags) {
    TRY(in_context());
    if (!address || !size) return CUDA_ERROR_INVALID_VALUE;
    TRY(driver_error(hipMallocManaged(address, size, flags)));
    return keep_range(*address, size, DEVICE);
}

CUresult cuMemAllocPitch_v2(CUdeviceptr *address, size_t *pitch, size_t width, size_t height,
                            unsigned element) {
    enum { ALIGNMENT = 512 };
    size_t size;
    if (!pitch || (element != 4 && element != 8 && element != 16)) return CUDA_ERROR_INVALID_VALUE;
    *pitch = (width + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (*pitch < width || __builtin_mul_overflow(*pitch, height, &size))
        return CUDA_ERROR_OUT_OF_MEMORY;
    return cuMemAlloc_v2(address, size);
}

/* All pinned memory is portable and mapped, and HIP's is coherent only if it is told the latter. */
CUresult cuMemHostAlloc(void **address, size_t size, unsigned flags) {
    const unsigned always = CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP;
    TRY(in_context());
    flags &= ~always;
    if (!address || flags & ~CU_MEMHOSTALLOC_WRITECOMBINED) return CUDA_ERROR_INVALID_VALUE;
    *address = NULL;
    if (!size) return CUDA_SUCCESS;
    TRY(driver_error(hipHostMalloc(address, size, flags | CU_MEMHOSTALLOC_DEVICEMAP)));
    return keep_range(*address, size, PINNED);
}

CUresult cuMemAllocHost_v2(void **address, size_t size) { return cuMemHostAlloc(address, size, 0); }

CUresult cuMemHostRegister_v2(void *address, size_t size, unsigned flags) {
    TRY(in_context());
    if (!address || !size) return CUDA_ERROR_INVALID_VALUE;
    enum kind there = take_range(address, size, UNKNOWN).kind;
    if (there == REGISTERED) return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    if (there != UNKNOWN) return CUDA_ERROR_INVALID_VALUE;
    TRY(driver_error(hipHostRegister(address, size, flags)));
    return keep_range(address, size, REGISTERED);
}

CUresult cuMemFree_v2(CUdeviceptr address) { return give_back(address, DEVICE, NULL); }
CUresult cuMemFreeHost(void *address) { return give_back(address, PINNED, NULL); }
CUresult cuMemHostUnregister(void *address) { return give_back(address, REGISTERED, NULL); }

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
    return give_back(address, DEVICE, &stream);
}
