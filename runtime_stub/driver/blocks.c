/* Pools of pinned host memory and of managed memory, which HIP lacks. Each allocation is a block of
 * HIP's, and one that is freed waits, with an event, to serve again. */
#include <string.h>

#include "driver/memory.h"

struct pool_block {
    CUdeviceptr address;
    size_t size;
    CUstream stream; /* in which it was freed */
    CUevent freed;
    struct pool_block *next;
};

struct blocks {
    CUmemPoolProps kind;
    pthread_mutex_t lock;
    struct pool_block *used, *idle;
    uint64_t values[CU_MEMPOOL_ATTR_USED_MEM_HIGH + 1]; /* by attribute */
};
#define VALUE(name) blocks->values[CU_MEMPOOL_ATTR_##name]

struct blocks *new_blocks(const CUmemPoolProps *kind) {
    struct blocks *blocks = malloc(sizeof *blocks);
    if (!blocks) return NULL;
    *blocks = (struct blocks){*kind, .lock = PTHREAD_MUTEX_INITIALIZER};
    VALUE(REUSE_FOLLOW_EVENT_DEPENDENCIES) = VALUE(REUSE_ALLOW_OPPORTUNISTIC) = 1;
    VALUE(REUSE_ALLOW_INTERNAL_DEPENDENCIES) = 1;
    return blocks;
}

static bool is_done(const struct pool_block *block) {
    return !block->freed || hipEventQuery(block->freed) != hipErrorNotReady;
}

/* HIP's frees wait for the card, so they are made without the lock. */
static void discard(struct pool_block *list, int type) {
    for (struct pool_block *next; list; list = next) {
        next = list->next;
        if (list->freed) hipEventSynchronize(list->freed), hipEventDestroy(list->freed);
        if (type == CU_MEM_ALLOCATION_TYPE_MANAGED) hipFree(list->address);
        else hipHostFree(list->address);
        free(list);
    }
}

void delete_blocks(struct blocks *blocks) {
    discard(blocks->idle, blocks->kind.allocType);
    free(blocks);
}

void trim_blocks(struct blocks *blocks, size_t kept) {
    struct pool_block *spare = NULL;
    pthread_mutex_lock(&blocks->lock);
    for (struct pool_block **place = &blocks->idle, *block; (block = *place);) {
        if (VALUE(RESERVED_MEM_CURRENT) - block->size < kept || !is_done(block)) {
            place = &block->next;
            continue;
        }
        VALUE(RESERVED_MEM_CURRENT) -= block->size;
        *place = block->next, block->next = spare, spare = block;
    }
    pthread_mutex_unlock(&blocks->lock);
    discard(spare, blocks->kind.allocType);
}

/* Adds to a current figure, whose highest is the next attribute. This needs the lock. */
static void count(uint64_t *figure, size_t size) {
    if ((figure[0] += size) > figure[1]) figure[1] = figure[0];
}

static struct pool_block *reuse(struct blocks *blocks, size_t size, CUstream stream) {
    struct pool_block **place = &blocks->idle, *block;
    pthread_mutex_lock(&blocks->lock);
    for (; (block = *place); place = &block->next)
        if (block->size >= size && block->size - size <= size / 8 &&
            (block->stream == stream || is_done(block)))
            break;
    /* The handle of a default stream stands for many, so even "the same" stream waits. */
    if (block && block->freed && hipStreamWaitEvent(stream, block->freed, 0)) block = NULL;
    if (block) *place = block->next;
    pthread_mutex_unlock(&blocks->lock);
    return block;
}

static int allocate(struct pool_block *block, const CUmemPoolProps *kind) {
    if (kind->allocType != CU_MEM_ALLOCATION_TYPE_MANAGED)
        return hipHostMalloc(&block->address, block->size, CU_MEMHOSTALLOC_DEVICEMAP);
    TRY(hipMallocManaged(&block->address, block->size, CU_MEM_ATTACH_GLOBAL));
    if (kind->location.type)
        cuMemAdvise_v2(block->address, block->size, CU_MEM_ADVISE_SET_PREFERRED_LOCATION,
                       kind->location);
    return 0;
}

static struct pool_block *grow(struct blocks *blocks, size_t size) {
    size_t most = blocks->kind.maxSize ?: SIZE_MAX;
    trim_blocks(blocks, blocks->kind.maxSize ? 0 : VALUE(RELEASE_THRESHOLD));
    struct pool_block *block = calloc(1, sizeof *block);
    if (!block) return NULL;
    block->size = size;
    pthread_mutex_lock(&blocks->lock);
    bool is_made = size <= most - VALUE(RESERVED_MEM_CURRENT) && !allocate(block, &blocks->kind);
    if (is_made) count(&VALUE(RESERVED_MEM_CURRENT), size);
    pthread_mutex_unlock(&blocks->lock);
    return is_made ? block : (free(block), NULL);
}

int take_block(CUdeviceptr *address, struct blocks *blocks, size_t size, CUstream stream) {
    struct pool_block *block = reuse(blocks, size, stream) ?: grow(blocks, size);
    if (!block) return CUDA_ERROR_OUT_OF_MEMORY;
    pthread_mutex_lock(&blocks->lock);
    block->next = blocks->used, blocks->used = block;
    count(&VALUE(USED_MEM_CURRENT), block->size);
    pthread_mutex_unlock(&blocks->lock);
    *address = block->address;
    return 0;
}

/* An event is of one device, which must be the stream's. */
static int mark(CUevent *event, CUstream stream) {
    CUcontext context;
    TRY(cuStreamGetCtx(stream, &context) ?: cuCtxPushCurrent_v2(context));
    int error = hipEventCreateWithFlags(event, CU_EVENT_DISABLE_TIMING);
    if (!error && (error = hipEventRecord(*event, stream))) hipEventDestroy(*event);
    cuCtxPopCurrent_v2(NULL);
    return error;
}

int return_block(struct blocks *blocks, CUdeviceptr address, const CUstream *stream) {
    CUevent event = NULL;
    TRY(stream ? mark(&event, *stream) : hipDeviceSynchronize());
    pthread_mutex_lock(&blocks->lock);
    struct pool_block **place = &blocks->used, *block;
    while ((block = *place)->address != address) place = &block->next;
    if (block->freed) hipEventDestroy(block->freed);
    block->freed = event, block->stream = stream ? *stream : NULL;
    *place = block->next, block->next = blocks->idle, blocks->idle = block;
    VALUE(USED_MEM_CURRENT) -= block->size;
    pthread_mutex_unlock(&blocks->lock);
    return 0;
}

/* CUDA gives back what is past the threshold at each wait. Here that is left until it would show.
 */
CUresult blocks_attribute(struct blocks *blocks, int attribute, void *value, bool sets) {
    size_t size = attribute < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD ? sizeof(int) : sizeof(uint64_t);
    uint64_t *place = &blocks->values[attribute];
    if (sets && attribute > CU_MEMPOOL_ATTR_RELEASE_THRESHOLD &&
        (*(uint64_t *)value || attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT ||
         attribute == CU_MEMPOOL_ATTR_USED_MEM_CURRENT))
        return CUDA_ERROR_INVALID_VALUE;
    if (attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)
        trim_blocks(blocks, VALUE(RELEASE_THRESHOLD));
    pthread_mutex_lock(&blocks->lock);
    memcpy(sets ? place : value, sets ? value : place, size);
    pthread_mutex_unlock(&blocks->lock);
    return CUDA_SUCCESS;
}
