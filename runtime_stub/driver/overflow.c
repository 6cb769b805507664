/* Launches with more shared memory than the card's LDS. They run a variant of the kernel that keeps
 * the rest in a slot of device memory (ptxc/emit/overflow.py).
 *
 * A block claims a free slot of its context's pool as it starts, and gives it back as it ends. It
 * also takes all of a block's LDS, so at most two run on a multiprocessor at once. One small pool
 * therefore serves any grid, stream or graph, and the host keeps no account of it. */
#include <stdlib.h>
#include <string.h>

#include "driver/module.h"

enum {
    LEAST_LDS = 64 * KIB,    /* a variant keeps at least this much in LDS */
    COMPILERS_OWN = 4 * KIB, /* its barriers and padding come before the program's bytes */
    USUAL_LIMIT = 48 * KIB,
    MOST_SHARED = 227 * KIB,
    SLOTS_EACH = 4, /* for a multiprocessor: twice the need, so that a free one is soon found */
};

/* The variant's last parameter. */
struct overflow_argument {
    CUdeviceptr flags, slots; /* for each slot, whether a block has it, and its bytes */
    uint32_t slot_count, slot_size, dynamic_size, unused;
};

CUresult read_shared_limit(size_t *limit) {
    const char *text = getenv("PTXC_SHARED_LIMIT");
    char *end;
    *limit = 0;
    if (!text || !*text) return CUDA_SUCCESS;
    size_t number = strtoul(text, &end, 10);
    *limit = number * (*end == 'K' || *end == 'k' ? (end++, KIB) : 1);
    if (!*end && number <= MOST_SHARED && *limit >= KIB && *limit <= MOST_SHARED)
        return CUDA_SUCCESS;
    ptxc_say("PTXC_SHARED_LIMIT is '%s'; it must be from 1K to 227K", text);
    return CUDA_ERROR_INVALID_VALUE;
}

/* For one block, from the table of compute capabilities in CUDA's programming guide. */
static size_t nvidias_limit(int cc) {
    if (cc == 80 || cc == 87) return 163 * KIB;
    if (cc >= 90 && cc < 120) return MOST_SHARED;
    return (cc >= 80 ? 99 : cc >= 75 ? 64 : cc >= 70 ? 96 : 48) * KIB;
}

size_t most_shared(void) {
    size_t most = nvidias_limit(store_cc());
    if (most < current->device->lds) most = current->device->lds;
    size_t reported = current->device->properties.sharedMemPerBlockOptin;
    return most > reported ? most : reported;
}

CUresult check_shared(CUfunction kernel, size_t bytes) {
    if (bytes <= most_shared()) return CUDA_SUCCESS;
    ptxc_say("kernel %s asks for %zu bytes of shared memory, and the most at compute capability "
             "%d.%d is %zu\n  help: %s",
             kernel->name, bytes, store_cc() / 10, store_cc() % 10, most_shared(),
             bytes <= MOST_SHARED ? "--shared-limit allows more"
                                  : "choose a smaller tile, if the program has such a setting");
    return CUDA_ERROR_INVALID_VALUE;
}

bool is_opted_in(CUfunction kernel, const struct function *function, size_t dynamic) {
    if (kernel->dynamic_shared_limit) return dynamic < (size_t)kernel->dynamic_shared_limit;
    /* To declare more than the usual limit is to opt in. */
    return function->static_shared > USUAL_LIMIT &&
           dynamic + function->static_shared <= most_shared();
}

static int find_pool(struct overflow_argument *argument) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    size_t count = SLOTS_EACH * (size_t)current->device->properties.multiProcessorCount;
    size_t size = (most_shared() + COMPILERS_OWN - LEAST_LDS + KIB - 1) / KIB * KIB;
    size_t header = (count * sizeof(uint32_t) + KIB - 1) / KIB * KIB;
    CUdeviceptr pool = current->overflow_pool;
    int error = 0;
    if (!pool) {
        pthread_mutex_lock(&lock);
        if (!(pool = current->overflow_pool))
            error = allocate_aside(&pool, header + count * size, header);
        if (!error) current->overflow_pool = pool;
        pthread_mutex_unlock(&lock);
    }
    if (error) return error;
    *argument = (struct overflow_argument){
        pool, (char *)pool + header, (uint32_t)count, (uint32_t)size, 0, 0};
    return 0;
}

void free_overflow_pool(void) {
    CUdeviceptr pool = atomic_exchange(&current->overflow_pool, NULL);
    if (pool) hipFree(pool);
}

int prepare_overflow(hipFunction_t *chosen, struct launch *launch, struct launch_room *room) {
    static atomic_bool announced;
    CUfunction kernel = launch->kernel;
    const size_t lds = current->device->lds;
    const struct function *variant;
    struct overflow_argument argument;
    TRY(check_shared(kernel, launch->shared));
    TRY(load_variant(&variant, kernel, OVERFLOW));
    size_t wanted = variant->static_shared + launch->shared;
    TRY(check_shared(kernel, wanted));
    if (wanted > lds && !is_opted_in(kernel, variant, launch->shared)) {
        ptxc_say("kernel %s asks for %zu bytes of shared memory, and the card has %zu\n"
                 "  help: as in CUDA, the program must first raise the kernel's "
                 "MaxDynamicSharedMemorySize",
                 kernel->name, wanted, lds);
        return cudaErrorInvalidValue;
    }
    if (variant->dynamic_frame) TRY(check_stack(kernel->name, variant->dynamic_frame));
    TRY(find_pool(&argument));
    if (variant->own_shared + wanted > LEAST_LDS + argument.slot_size)
        return ptxc_unsupported("shared memory past the card's with so large an alignment");
    argument.dynamic_size = (uint32_t)launch->shared;
    TRY(own_arguments(launch, variant, &argument, sizeof argument, room));
    launch->shared = lds - variant->own_shared;
    *chosen = variant->general;
    if (!atomic_exchange(&announced, true))
        ptxc_say("kernel %s needs more shared memory than the card's %zu bytes: such launches keep "
                 "the rest in device memory, which is slower",
                 kernel->name, lds);
    return 0;
}
