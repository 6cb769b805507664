/* Pools of stream-ordered memory. They and their memory belong to no context. */
#include <unistd.h>

#include "driver/memory.h"

enum { PINNED_TYPE = CU_MEM_ALLOCATION_TYPE_PINNED, MANAGED_TYPE = CU_MEM_ALLOCATION_TYPE_MANAGED };

/* Also gives the location its plain form, in which it can be compared. */
static CUresult check_location(CUmemLocation *location) {
    char node[64];
    int card;
    TRY(serving());
    switch (location->type) {
    case CU_MEM_LOCATION_TYPE_DEVICE: return card_of(&card, location->id);
    case CU_MEM_LOCATION_TYPE_NONE:
    case CU_MEM_LOCATION_TYPE_HOST: return location->id = 0, CUDA_SUCCESS;
    case CU_MEM_LOCATION_TYPE_HOST_NUMA:
        snprintf(node, sizeof node, "/sys/devices/system/node/node%d", location->id);
        return location->id && access(node, F_OK) ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
    default: return CUDA_ERROR_INVALID_VALUE;
    }
}

static CUresult check_place(CUmemLocation *location, int type) {
    if (type != MANAGED_TYPE && (type != PINNED_TYPE || !location->type))
        return CUDA_ERROR_INVALID_VALUE;
    return check_location(location) ? serving() ?: CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

static bool is_on_device(const CUmemPoolProps *kind) {
    return kind->allocType == PINNED_TYPE && kind->location.type == CU_MEM_LOCATION_TYPE_DEVICE;
}

static int back(CUmemoryPool pool) {
    const CUmemPoolProps *kind = &pool->kind;
    if (!is_on_device(kind)) return (pool->blocks = new_blocks(kind)) ? 0 : hipErrorOutOfMemory;
    int card = devices[kind->location.id]->card;
    if (pool->is_default) return hipDeviceGetDefaultMemPool(&pool->hip, card);
    hipMemPoolProps converted = {hipMemAllocationTypePinned, kind->handleTypes,
                                 .location = {hipMemLocationTypeDevice, card},
                                 .maxSize = kind->maxSize};
    return hipMemPoolCreate(&pool->hip, &converted);
}

CUresult new_pool(CUmemoryPool *made, const CUmemPoolProps *kind) {
    CUmemoryPool pool = *made = calloc(1, sizeof *pool + (size_t)device_count);
    if (!pool) return CUDA_ERROR_OUT_OF_MEMORY;
    pool->kind = *kind, pool->users = 1;
    if (is_on_device(kind)) pool->access[kind->location.id] = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    return CUDA_SUCCESS;
}

void leave_pool(CUmemoryPool pool) {
    if (--pool->users) return;
    if (pool->blocks) delete_blocks(pool->blocks);
    if (pool->hip && !pool->is_default) hipMemPoolDestroy(pool->hip);
    free(pool);
}

static CUresult create(CUmemoryPool *made, const CUmemPoolProps *kind, bool is_default) {
    CUmemoryPool pool;
    TRY(new_pool(&pool, kind));
    pool->is_default = is_default;
    int error = back(pool);
    if (error) free(pool);
    else *made = pool;
    return driver_error(error);
}

CUresult cuMemPoolCreate(CUmemoryPool *made, const CUmemPoolProps *given) {
    TRY(started());
    if (!made || !given) return CUDA_ERROR_INVALID_VALUE;
    CUmemPoolProps kind = *given;
    TRY(check_place(&kind.location, kind.allocType));
    if (kind.usage) return ptxc_unsupported("a memory pool for NVIDIA's decompression engine");
    if (kind.handleTypes & ~CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR)
        return ptxc_unsupported("sharing memory by anything but a file descriptor");
    if (kind.handleTypes && !is_on_device(&kind))
        return ptxc_unsupported("sharing a pool of host or managed memory");
    return create(made, &kind, false);
}

/* For each kind of memory that has been asked about: its default pool, and the one in use. */
static struct pool_place {
    CUmemoryPool standard;
    CUmemoryPool _Atomic chosen;
    struct pool_place *next;
} *_Atomic places;

static bool is_at(CUmemoryPool pool, CUmemLocation location, int type) {
    return pool->kind.allocType == (int)type && pool->kind.location.type == location.type &&
           pool->kind.location.id == location.id;
}

static CUresult find_place(struct pool_place **found, const CUmemLocation *given, int type) {
    if (!given) return CUDA_ERROR_INVALID_VALUE;
    CUmemPoolProps kind = {type, .location = *given};
    TRY(check_place(&kind.location, type));
    for (;;) {
        struct pool_place *first = places;
        for (*found = first; *found; *found = (*found)->next)
            if (is_at((*found)->standard, kind.location, type)) return CUDA_SUCCESS;
        CUmemoryPool pool;
        TRY(create(&pool, &kind, true));
        struct pool_place *made = malloc(sizeof *made);
        if (!made) return leave_pool(pool), CUDA_ERROR_OUT_OF_MEMORY;
        *made = (struct pool_place){pool, pool, first};
        if (!atomic_compare_exchange_strong(&places, &first, made)) leave_pool(pool), free(made);
    }
}

CUresult cuMemGetDefaultMemPool(CUmemoryPool *pool, CUmemLocation *location, int type) {
    struct pool_place *place;
    TRY(find_place(&place, pool ? location : NULL, type));
    return *pool = place->standard, CUDA_SUCCESS;
}

CUresult cuMemGetMemPool(CUmemoryPool *pool, CUmemLocation *location, int type) {
    struct pool_place *place;
    TRY(find_place(&place, pool ? location : NULL, type));
    return *pool = place->chosen, CUDA_SUCCESS;
}

static bool is_imported(CUmemoryPool pool) { return !pool->hip && !pool->blocks; }

CUresult cuMemSetMemPool(CUmemLocation *location, int type, CUmemoryPool pool) {
    struct pool_place *place;
    TRY(find_place(&place, pool ? location : NULL, type));
    if (is_imported(pool) || !is_at(pool, place->standard->kind.location, type))
        return CUDA_ERROR_INVALID_VALUE;
    place->chosen = pool;
    return CUDA_SUCCESS;
}

#define OF_DEVICE(ordinal) &(CUmemLocation){CU_MEM_LOCATION_TYPE_DEVICE, .id = ordinal}, PINNED_TYPE

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool, int ordinal) {
    return to_card(&(int){ordinal}) ?: cuMemGetDefaultMemPool(pool, OF_DEVICE(ordinal));
}

CUresult cuDeviceGetMemPool(CUmemoryPool *pool, int ordinal) {
    return cuMemGetMemPool(pool, OF_DEVICE(ordinal));
}

CUresult cuDeviceSetMemPool(int ordinal, CUmemoryPool pool) {
    return to_card(&(int){ordinal}) ?: cuMemSetMemPool(OF_DEVICE(ordinal), pool);
}

static CUresult check_pool(CUmemoryPool pool, const void *other) {
    return started() ?: pool && other ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

/* It lasts for as long as any of its memory is in use. */
CUresult cuMemPoolDestroy(CUmemoryPool pool) {
    TRY(check_pool(pool, pool));
    if (pool->is_default) return CUDA_ERROR_INVALID_VALUE;
    for (struct pool_place *place = places; place; place = place->next)
        atomic_compare_exchange_strong(&place->chosen, &(CUmemoryPool){pool}, place->standard);
    leave_pool(pool);
    return CUDA_SUCCESS;
}

static int release_pooled(const struct allocation *memory, const CUstream *stream) {
    CUmemoryPool pool = memory->origin;
    if (pool->blocks) TRY(return_block(pool->blocks, memory->address, stream));
    else TRY(stream ? hipFreeAsync(memory->address, *stream) : hipFree(memory->address));
    leave_pool(pool);
    return 0;
}

/* The memory is then the graph's, and the pool says only where it lies. */
static CUresult capture_from(CUmemoryPool pool, CUdeviceptr *address, size_t size,
                             CUstream stream) {
    if (pool->blocks) return ptxc_unsupported("capturing an allocation of host or managed memory");
    for (int i = 0; i < device_count; i++)
        if (pool->access[i] && i != pool->kind.location.id)
            return ptxc_unsupported("capturing an allocation that gives other devices access");
    return capture_allocation(address, size, pool->kind.location, stream);
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t size, CUmemoryPool pool,
                                 CUstream stream) {
    TRY(check_pool(pool, address));
    if (is_imported(pool)) return CUDA_ERROR_INVALID_VALUE;
    if (!size) return *address = NULL, CUDA_SUCCESS;
    if (is_capturing(stream)) return capture_from(pool, address, size, stream);
    TRY(check_stream(stream = hip_stream(stream)));
    TRY(driver_error(pool->blocks ? take_block(address, pool->blocks, size, stream)
                                  : hipMallocFromPoolAsync(address, size, pool->hip, stream)));
    pool->users++;
    return remember(
        (struct allocation){*address, size, POOLED, .release = release_pooled, .origin = pool});
}

CUresult cuMemAllocAsync(CUdeviceptr *address, size_t size, CUstream stream) {
    CUmemoryPool pool;
    int ordinal;
    TRY(cuStreamGetDevice(stream, &ordinal) ?: cuDeviceGetMemPool(&pool, ordinal));
    return cuMemAllocFromPoolAsync(address, size, pool, stream);
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t kept) {
    TRY(check_pool(pool, pool));
    if (pool->blocks) trim_blocks(pool->blocks, kept);
    return pool->hip ? driver_error(hipMemPoolTrimTo(pool->hip, kept)) : CUDA_SUCCESS;
}

/* The attributes that HIP has too, with the same numbers. */
static CUresult pass_attribute(CUmemoryPool pool, int attribute, void *value, bool sets) {
    if (attribute < 1 || attribute > CU_MEMPOOL_ATTR_USED_MEM_HIGH) return CUDA_ERROR_INVALID_VALUE;
    if (pool->blocks) return blocks_attribute(pool->blocks, attribute, value, sets);
    if (!pool->hip) return ptxc_unsupported("a setting or a figure of an imported pool");
    return driver_error(sets ? hipMemPoolSetAttribute(pool->hip, attribute, value)
                             : hipMemPoolGetAttribute(pool->hip, attribute, value));
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, int attribute, void *value) {
    return check_pool(pool, value) ?: pass_attribute(pool, attribute, value, true);
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, int attribute, void *value) {
    TRY(check_pool(pool, value));
    int *number = value;
    switch (attribute) {
    case CU_MEMPOOL_ATTR_ALLOCATION_TYPE: *number = pool->kind.allocType; break;
    case CU_MEMPOOL_ATTR_EXPORT_HANDLE_TYPES:
        *number = pool->hip ? pool->kind.handleTypes : 0;
        break;
    case CU_MEMPOOL_ATTR_LOCATION_ID: *number = pool->kind.location.id; break;
    case CU_MEMPOOL_ATTR_LOCATION_TYPE: *number = pool->kind.location.type; break;
    case CU_MEMPOOL_ATTR_MAX_POOL_SIZE: *(uint64_t *)value = pool->kind.maxSize; break;
    case CU_MEMPOOL_ATTR_HW_DECOMPRESS_ENABLED: *number = 0; break;
    default: return pass_attribute(pool, attribute, value, false);
    }
    return CUDA_SUCCESS;
}

/* Access is granted, but never taken away: HIP has no call for that. */
static CUresult grant(CUmemoryPool pool, CUmemAccessDesc access) {
    int ordinal = access.location.id;
    hipMemAccessDesc converted = {.location.type = hipMemLocationTypeDevice, .flags = access.flags};
    if (access.location.type != CU_MEM_LOCATION_TYPE_DEVICE) return CUDA_ERROR_INVALID_VALUE;
    TRY(card_of(&converted.location.id, ordinal));
    if (access.flags && access.flags != CU_MEM_ACCESS_FLAGS_PROT_READ &&
        access.flags != CU_MEM_ACCESS_FLAGS_PROT_READWRITE)
        return CUDA_ERROR_INVALID_VALUE;
    bool is_home = is_on_device(&pool->kind) && ordinal == pool->kind.location.id;
    if (is_home && access.flags != CU_MEM_ACCESS_FLAGS_PROT_READWRITE)
        return CUDA_ERROR_INVALID_DEVICE;
    if (is_on_device(&pool->kind) && !is_home && access.flags) {
        int reaches;
        TRY(cuDeviceCanAccessPeer(&reaches, ordinal, pool->kind.location.id));
        if (!reaches) return CUDA_ERROR_INVALID_DEVICE;
        if (!pool->hip) return ptxc_unsupported("another device's access to an imported pool");
        TRY(driver_error(hipMemPoolSetAccess(pool->hip, &converted, 1)));
    }
    pool->access[ordinal] = (uint8_t)access.flags;
    return CUDA_SUCCESS;
}

CUresult cuMemPoolSetAccess(CUmemoryPool pool, const CUmemAccessDesc *accesses, size_t count) {
    TRY(check_pool(pool, accesses));
    for (size_t i = 0; i < count; i++) TRY(grant(pool, accesses[i]));
    return CUDA_SUCCESS;
}

CUresult cuMemPoolGetAccess(int *flags, CUmemoryPool pool, CUmemLocation *given) {
    TRY(check_pool(pool, flags ? given : NULL));
    CUmemLocation location = *given;
    TRY(check_place(&location, PINNED_TYPE));
    if (location.type == CU_MEM_LOCATION_TYPE_DEVICE) *flags = pool->access[location.id];
    else *flags = pool->blocks ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : 0;
    return CUDA_SUCCESS;
}
