/* Running a grid and its descendants, one grid after another.
 *
 * A grid's children go in the order in which they were launched, each followed by its own, and its
 * tail launches last. That is an order which all of CUDA's streams and events allow. */
#include <string.h>

#include "driver/queue.h"

enum { GRID_COUNTER_BYTES = 12 };

struct launch_record {
    uint32_t ticket; /* from 1; 0 where the buffer was never launched */
    uint32_t is_tail;
    CUdeviceptr kernel;
    dim3 grid, block;
    uint32_t shared, size, unused[4];
    char parameters[];
};

/* The last goes first, as the list is a stack. */
static int by_turn(const void *one, const void *other) {
    const struct launch_record *a = *(struct launch_record *const *)one,
                               *b = *(struct launch_record *const *)other;
    if (!a->is_tail != !b->is_tail) return a->is_tail ? -1 : 1;
    return (a->ticket < b->ticket) - (a->ticket > b->ticket);
}

static void report_refusals(struct queue_header *header, CUfunction parent) {
    if (header->over_limit || header->full)
        ptxc_say("kernel %s had too many launches pending, and some failed\n  help: the program "
                 "must raise cudaLimitDevRuntimePendingLaunchCount before it launches",
                 parent->name);
    header->over_limit = header->full = 0;
}

/* Moves the records of a grid that has ended to the stack, and leaves the queue empty. */
static int take_records(struct bytes *stack, struct queue_header *header) {
    size_t at = 0, before = stack->size;
    int error = 0;
    while (at + sizeof(struct launch_record) <= header->room) {
        struct launch_record *record = (struct launch_record *)(header->records + at), *copy;
        size_t size = record->size;
        if (!size) break;
        if (size % sizeof *record || size > header->room - at) {
            at = header->room, error = CUDA_ERROR_ILLEGAL_ADDRESS; /* a kernel wrote over it */
            break;
        }
        at += size;
        if (!record->ticket || error) continue;
        error =
            (copy = malloc(size)) ? append(stack, &copy, sizeof copy) : CUDA_ERROR_OUT_OF_MEMORY;
        if (error) free(copy);
        else memcpy(copy, record, size);
    }
    memset(header->records, 0, at);
    size_t count = (stack->size - before) / sizeof(void *);
    if (count) qsort(stack->data + before, count, sizeof(void *), by_turn);
    return error;
}

static int run_grid(struct queue *queue, struct launch *launch, struct bytes *stack) {
    const struct function *function;
    TRY(find_compiled(&function, launch->kernel));
    launch->stream = queue->stream;
    if (!function->uses_queue) return dispatch(launch, function);
    TRY(hipMemsetD8Async(queue->header->counters, 0, GRID_COUNTER_BYTES, queue->stream));
    int error = dispatch(launch, function) ?: hipStreamSynchronize(queue->stream);
    report_refusals(queue->header, launch->kernel);
    int untaken = take_records(stack, queue->header);
    return error ?: untaken;
}

static int run_child(struct queue *queue, struct launch_record *record, struct bytes *stack) {
    struct addressed *found = queue->addressed;
    while (found && found->address != record->kernel) found = found->next;
    if (!found || !found->kernel) {
        if (!found) ptxc_say("a kernel launched %p, which is no kernel's address", record->kernel);
        return CUDA_ERROR_LAUNCH_FAILED;
    }
    const struct function *function;
    TRY(find_compiled(&function, found->kernel));
    size_t size = parameter_bytes(function);
    if (size > record->size - sizeof *record) {
        ptxc_say("kernel %s is launched with too small a parameter buffer", found->kernel->name);
        return CUDA_ERROR_LAUNCH_FAILED;
    }
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, record->parameters,
                     CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
    struct launch launch = {found->kernel, record->grid, record->block, record->shared,
                            .extra = size ? extra : NULL};
    return run_grid(queue, &launch, stack);
}

int run_family(struct queue *queue, struct launch *launch) {
    struct bytes stack = {0};
    int error = describe(queue) ?: run_grid(queue, launch, &stack);
    while (stack.size) {
        struct launch_record *record =
            *(struct launch_record **)(stack.data + (stack.size -= sizeof record));
        if (!error) error = run_child(queue, record, &stack);
        free(record);
    }
    free(stack.data);
    int ended = hipStreamSynchronize(queue->stream);
    return error ?: ended;
}
