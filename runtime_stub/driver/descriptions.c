/* The answers that the device runtime gives to kernels: about devices, errors and other kernels. */
#include <string.h>

#include "driver/queue.h"

enum { ATTRIBUTES = 256, ERROR_NUMBERS = 1001, WARP = 32, MOST_THREADS = 1024 };
enum { LEAST_ROOM = 16 << 20, MOST_ROOM = 1 << 30, USUAL_RECORD = 256, MOST_PARAMETERS = 32764 };

/* It begins as a cudaFuncAttributes does. */
struct description {
    uint64_t static_shared, constant, local;
    int max_threads, registers, ptx_version, binary_version, cache_mode, dynamic_shared, carveout;
    uint32_t parameter_bytes, shared_of_processor, unused;
    uint8_t blocks[MOST_THREADS / WARP]; /* on a multiprocessor, for each number of warps */
};

static int list_attributes(int **made) {
    TRY(allocate_pinned((void **)made, (size_t)device_count * ATTRIBUTES * sizeof **made));
    for (int i = 0; i < device_count * ATTRIBUTES; i++)
        if (cuDeviceGetAttribute(*made + i, i % ATTRIBUTES, i / ATTRIBUTES)) (*made)[i] = INT_MIN;
    return 0;
}

/* The offsets of each error's name and text, and then the strings. */
static int list_errors(uint32_t **made) {
    static const char UNKNOWN[] = "unrecognized error code";
    uint32_t offsets[2 * ERROR_NUMBERS];
    struct bytes texts = {0};
    int error = append(&texts, UNKNOWN, sizeof UNKNOWN);
    for (int i = 0; i < 2 * ERROR_NUMBERS && !error; i++) {
        const char *text = i % 2 ? ptxc_error_text(i / 2) : ptxc_error_name(i / 2);
        offsets[i] = (uint32_t)(sizeof offsets + (text ? texts.size : 0));
        if (text) error = append(&texts, text, strlen(text) + 1);
    }
    if (!error && !(error = allocate_pinned((void **)made, sizeof offsets + texts.size))) {
        memcpy(*made, offsets, sizeof offsets);
        memcpy(*made + LENGTH(offsets), texts.data, texts.size);
    }
    free(texts.data);
    return error;
}

/* HIP lets streams of one priority share a hardware queue, and a stream that is held would stop
 * its neighbours. CUDA has no priority as low as HIP's least, so there this one has none. */
int open_queue(struct queue *queue) {
    struct queue_header *header = queue->header;
    size_t room = current->device->limits[CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT];
    room = room < MOST_ROOM / USUAL_RECORD ? LEAST_ROOM + room * USUAL_RECORD : MOST_ROOM;
    int least, greatest;
    if (!header->attributes) TRY(list_attributes(&header->attributes));
    if (!header->error_texts) TRY(list_errors(&header->error_texts));
    if (!header->records) TRY(allocate_pinned((void **)&header->records, header->room = room));
    header->ordinal = current->device->ordinal, header->device_count = device_count;
    header->runtime_version = DRIVER_VERSION;
    TRY(hipDeviceGetStreamPriorityRange(&least, &greatest));
    return hipStreamCreateWithPriority(&queue->stream, CU_STREAM_NON_BLOCKING, least);
}

/* Loading may wait for the card, which a family that holds a stream must not. */
void load_addressed(struct queue *queue) {
    for (struct addressed *each = queue->addressed; each; each = each->next) {
        if (each->kernel || each->module->is_retired) continue;
        char *name =
            strndup(each->variable, (size_t)(strrchr(each->variable, '$') - each->variable));
        CUfunction kernel = name ? kernel_named(each->module, name) : NULL;
        const struct function *function;
        free(name);
        if (kernel && !find_function(&function, kernel)) each->kernel = kernel;
    }
}

static int attribute(CUfunction kernel, int which) {
    int value = 0;
    cuFuncGetAttribute(&value, which, kernel);
    return value;
}

/* One that has no code takes any launch, so that the host comes to say why it cannot run. */
static struct description description_of(CUfunction kernel) {
    const struct function *function;
    if (!kernel || find_function(&function, kernel) || !function->general)
        return (struct description){.max_threads = MOST_THREADS,
                                    .dynamic_shared = INT_MAX,
                                    .parameter_bytes = MOST_PARAMETERS};
    struct description made = {
        function->static_shared,
        (uint64_t)attribute(kernel, CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES),
        (uint64_t)attribute(kernel, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
        (int)function->max_threads,
        attribute(kernel, CU_FUNC_ATTRIBUTE_NUM_REGS),
        attribute(kernel, CU_FUNC_ATTRIBUTE_PTX_VERSION),
        attribute(kernel, CU_FUNC_ATTRIBUTE_BINARY_VERSION),
        .dynamic_shared = attribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES),
        .carveout = kernel->carveout - 1,
        .parameter_bytes = (uint32_t)parameter_bytes(function),
        .shared_of_processor = (uint32_t)current->device->properties.sharedMemPerMultiprocessor,
    };
    for (int i = 0, blocks; i < (int)LENGTH(made.blocks); i++)
        if (!cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, (i + 1) * WARP, 0))
            made.blocks[i] = (uint8_t)blocks;
    return made;
}

int describe(struct queue *queue) {
    struct queue_header *header = queue->header;
    for (int i = 0; i < LIMIT_COUNT; i++) header->limits[i] = current->device->limits[i];
    uint64_t limit = header->limits[CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT];
    header->limit = limit < UINT32_MAX ? (uint32_t)limit : UINT32_MAX;
    header->cache_preference = current->cache_preference;
    for (struct addressed *each = queue->addressed; each; each = each->next) {
        CUfunction kernel = each->kernel;
        int state = kernel ? kernel->dynamic_shared_limit + 1 : -1;
        if (each->described == state) continue;
        union {
            struct description whole;
            int words[sizeof(struct description) / sizeof(int)];
        } made = {description_of(kernel)};
        /* A fill is a kernel. A copy might go to an engine that a held stream has stopped. */
        for (size_t i = 0; i < LENGTH(made.words); i++)
            TRY(hipMemsetD32Async((int *)each->address + i, made.words[i], 1, queue->stream));
        each->described = state;
    }
    return 0;
}
