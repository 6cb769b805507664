/* The memory of allocation nodes. Each has its block from the start, so a launch only keeps
 * account. A node takes over a block that its graph has freed before it. One that nothing needs any
 * more is given back by a trim, or when the next is made. */
#include "driver/graph.h"

static pthread_mutex_t blocks_lock = PTHREAD_MUTEX_INITIALIZER;
static struct block *_Atomic blocks;

static uint64_t bytes_on(struct device *device, bool only_used) {
    uint64_t sum = 0;
    for (struct block *block = blocks; block; block = block->next)
        if (block->device == device && (!only_used || block->users || block->is_allocated))
            sum += block->size;
    return sum;
}

/* HIP's frees wait for the device, so no lock is held over them. */
static void free_unused_blocks(void) {
    struct block *unused = NULL, *kept = NULL;
    pthread_mutex_lock(&blocks_lock);
    for (struct block *block = blocks, *next; block; block = next) {
        struct block **list = block->users || block->is_allocated ? &kept : &unused;
        next = block->next, block->next = *list, *list = block;
    }
    blocks = kept;
    pthread_mutex_unlock(&blocks_lock);
    BESIDE_CAPTURES;
    for (struct block *next; unused; unused = next) {
        next = unused->next;
        (unused->device ? hipFree : hipHostFree)(unused->address);
        free(unused);
    }
}

static int allocate_block(struct block *block) {
    int card;
    if (!block->device) return allocate_pinned(&block->address, block->size);
    BESIDE_CAPTURES;
    TRY(hipGetDevice(&card) ?: hipSetDevice(block->device->card));
    int error = hipMalloc(&block->address, block->size);
    hipSetDevice(card);
    return error;
}

CUresult new_block(struct block **made, size_t size, struct device *device) {
    free_unused_blocks();
    struct block *block = malloc(sizeof *block);
    if (!block) return CUDA_ERROR_OUT_OF_MEMORY;
    *block = (struct block){.size = size, .device = device, .users = 1};
    int error = allocate_block(block);
    if (error) return free(block), driver_error(error);
    pthread_mutex_lock(&blocks_lock);
    block->next = blocks;
    blocks = *made = block;
    for (int used = 0; device && used < 2; used++)
        if (bytes_on(device, used) > device->graph_peaks[used])
            device->graph_peaks[used] = bytes_on(device, used);
    pthread_mutex_unlock(&blocks_lock);
    return CUDA_SUCCESS;
}

/* The smallest that fits, of those that are free whenever the node runs. */
static struct block *block_freed_before(CUgraphNode node, size_t size, struct device *device) {
    struct block *best = NULL;
    Nodes found = {0};
    EACH (each, node->graph->nodes) (*each)->mark = false;
    bool has_room = APPEND(found, node);
    for (size_t i = 0; i < found.count; i++) {
        CUgraphNode earlier = found.at[i];
        struct block *block = earlier->work->block;
        if (block && block->freed_by == earlier && block->device == device && block->size >= size &&
            (!best || block->size < best->size))
            best = block;
        EACH (edge, earlier->before) {
            if (has_room && !edge->node->mark) has_room = APPEND(found, edge->node);
            edge->node->mark = true;
        }
    }
    free(found.at);
    return best;
}

CUresult place_allocation(CUgraphNode node) {
    struct work *work = node->work;
    CUDA_MEM_ALLOC_NODE_PARAMS_v2 *wanted = &work->is.alloc;
    CUmemLocation where = wanted->poolProps.location;
    struct device *device = NULL;
    if (where.type == CU_MEM_LOCATION_TYPE_DEVICE) {
        if (find_device(&device, where.id)) return CUDA_ERROR_INVALID_VALUE;
        for (size_t i = 0; i < wanted->accessDescCount; i++)
            if (wanted->accessDescs[i].flags && wanted->accessDescs[i].location.id != where.id)
                return ptxc_unsupported("an allocation node that gives other devices access");
    }
    if ((work->block = block_freed_before(node, wanted->bytesize, device))) work->block->users++;
    else TRY(new_block(&work->block, wanted->bytesize, device));
    work->block->graph = node->graph->id;
    work->block->freed_by = NULL;
    wanted->dptr = work->block->address;
    return CUDA_SUCCESS;
}

static struct block *block_at(CUdeviceptr address) {
    struct block *block = blocks;
    while (block && (block->address != address || !block->graph)) block = block->next;
    return block;
}

/* An allocation is freed in its own graph or in others, and once in each. */
static bool may_free(CUgraphNode node, struct block *block) {
    if (!block || block->freed_by) return false;
    if (block->graph == node->graph->id) return !block->is_freed_elsewhere;
    EACH (each, node->graph->nodes)
        if ((*each)->work->block == block) return false;
    return true;
}

CUresult place_free(CUgraphNode node) {
    pthread_mutex_lock(&blocks_lock);
    struct block *block = block_at(node->work->is.free.dptr);
    bool allowed = may_free(node, block);
    if (allowed) {
        (node->work->block = block)->users++;
        if (block->graph == node->graph->id) block->freed_by = node;
        else block->is_freed_elsewhere = true;
    }
    pthread_mutex_unlock(&blocks_lock);
    return allowed ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static bool plan_memory(CUgraph graph, bool frees_first) {
    EACH (each, graph->order) {
        struct block *block = (*each)->work->block;
        bool allocates = type_of(*each) == CU_GRAPH_NODE_TYPE_MEM_ALLOC;
        if (block && block->will_be == allocates && !(allocates && frees_first)) return false;
        if (block) block->will_be = allocates;
        EACH (body, (*each)->bodies)
            if (!plan_memory(*body, frees_first)) return false;
    }
    return true;
}

CUresult launch_memory(CUgraph graph, bool frees_first) {
    pthread_mutex_lock(&blocks_lock);
    for (struct block *each = blocks; each; each = each->next) each->will_be = each->is_allocated;
    bool allowed = plan_memory(graph, frees_first);
    for (struct block *each = blocks; each && allowed; each = each->next)
        each->is_allocated = each->will_be;
    pthread_mutex_unlock(&blocks_lock);
    return allowed ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

bool free_graph_memory(CUresult *error, CUdeviceptr address) {
    if (!blocks) return false;
    pthread_mutex_lock(&blocks_lock);
    struct block *block = block_at(address);
    if (block) {
        *error = block->is_allocated ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
        block->is_allocated = false;
    }
    pthread_mutex_unlock(&blocks_lock);
    return block;
}

CUresult cuDeviceGraphMemTrim(int ordinal) {
    struct device *device;
    TRY(find_device(&device, ordinal));
    free_unused_blocks();
    return CUDA_SUCCESS;
}

static bool is_peak(int attribute) {
    return attribute == CU_GRAPH_MEM_ATTR_USED_MEM_HIGH ||
           attribute == CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH;
}

CUresult cuDeviceGetGraphMemAttribute(int ordinal, int attribute, void *value) {
    struct device *device;
    TRY(find_device(&device, ordinal));
    GIVEN(value && (unsigned)attribute <= CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH);
    bool used = attribute <= CU_GRAPH_MEM_ATTR_USED_MEM_HIGH;
    pthread_mutex_lock(&blocks_lock);
    *(uint64_t *)value = is_peak(attribute) ? device->graph_peaks[used] : bytes_on(device, used);
    pthread_mutex_unlock(&blocks_lock);
    return CUDA_SUCCESS;
}

CUresult cuDeviceSetGraphMemAttribute(int ordinal, int attribute, void *value) {
    struct device *device;
    TRY(find_device(&device, ordinal));
    GIVEN(value && is_peak(attribute) && !*(uint64_t *)value);
    bool used = attribute == CU_GRAPH_MEM_ATTR_USED_MEM_HIGH;
    pthread_mutex_lock(&blocks_lock);
    device->graph_peaks[used] = bytes_on(device, used);
    pthread_mutex_unlock(&blocks_lock);
    return CUDA_SUCCESS;
}
