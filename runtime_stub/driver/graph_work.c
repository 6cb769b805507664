/* Checking a node's parameters, and keeping them with all that they point to. */
#include "driver/graph.h"
#include "driver/module.h"

static CUresult new_work(struct work **made, const CUgraphNodeParams *is, size_t size) {
    if (!(*made = calloc(1, sizeof **made + size))) return CUDA_ERROR_OUT_OF_MEMORY;
    (*made)->users = 1;
    (*made)->is = *is, (*made)->size = size;
    return CUDA_SUCCESS;
}

void drop_holder(struct holder *holder) {
    if (!holder || --holder->users) return;
    if (holder->graph) hipGraphDestroy(holder->graph);
    free(holder);
}

void drop_work(struct work *work) {
    if (--work->users) return;
    drop_holder(work->holder);
    if (work->block) work->block->users--;
    free(work);
}

struct launch launch_of(const CUDA_KERNEL_NODE_PARAMS_v3 *kernel) {
    return (struct launch){
        .kernel = kernel->func,
        .grid = {kernel->gridDimX, kernel->gridDimY, kernel->gridDimZ},
        .block = {kernel->blockDimX, kernel->blockDimY, kernel->blockDimZ},
        .shared = kernel->sharedMemBytes,
        .arguments = kernel->kernelParams,
        .extra = kernel->extra,
    };
}

CUresult make_foreign_work(struct work **made, const hipKernelNodeParams *k,
                           struct holder *holder) {
    CUgraphNodeParams is = {.type = CU_GRAPH_NODE_TYPE_KERNEL};
    is.kernel = (CUDA_KERNEL_NODE_PARAMS_v3){
        NULL,          k->gridDim.x,  k->gridDim.y,      k->gridDim.z,    k->blockDim.x,
        k->blockDim.y, k->blockDim.z, k->sharedMemBytes, k->kernelParams, k->extra,
        NULL,          current};
    TRY(new_work(made, &is, 0));
    (*made)->foreign = k->func, (*made)->context = current;
    ((*made)->holder = holder)->users++;
    return CUDA_SUCCESS;
}

/* A bare code object has no list of parameters that the stub reads, so HIP copies the arguments. */
static CUresult hold_arguments(struct work **made, const struct launch *launch,
                               hipFunction_t function) {
    hipKernelNodeParams kernel = {launch->block, launch->extra,     function,
                                  launch->grid,  launch->arguments, (unsigned)launch->shared};
    hipGraphNode_t node;
    struct holder *holder = calloc(1, sizeof *holder);
    if (!holder) return CUDA_ERROR_OUT_OF_MEMORY;
    holder->users = 1;
    CUresult error = driver_error(hipGraphCreate(&holder->graph, 0)
                                      ?: hipGraphAddKernelNode(&node, holder->graph, NULL, 0, &kernel)
                                      ?: hipGraphKernelNodeGetParams(node, &kernel))
                         ?: make_foreign_work(made, &kernel, holder);
    drop_holder(holder);
    if (!error) (*made)->is.kernel.func = launch->kernel;
    return error;
}

/* A node keeps its arguments in the form in which they came. */
struct packed {
    void *extra[5];
    size_t size;
};

/* The data are the arguments in their places, and past `size` the pointers to them. */
static CUresult keep_arguments(struct work **made, const CUgraphNodeParams *given,
                               const struct launch *launch, const struct function *function) {
    const struct value *parameters = field(function->facts, "parameters");
    size_t count = length_of(parameters), end = parameter_bytes(function);
    size_t size = (end + 7) & ~(size_t)7, index = count * sizeof(void *);
    TRY(new_work(made, given, size + (given->kernel.extra ? sizeof(struct packed) : 0) + index));
    struct work *work = *made;
    void **pointers = (void **)(work->data + size);
    for (size_t i = 0; i < count; i++) {
        const struct value *parameter = item(parameters, i);
        pointers[i] = memcpy(work->data + number_of(item(parameter, 0)), launch->arguments[i],
                             number_of(item(parameter, 1)));
    }
    work->size = size;
    work->is.kernel.kernelParams = count ? pointers : NULL, work->is.kernel.extra = NULL;
    if (!count || given->kernel.kernelParams) return CUDA_SUCCESS;
    struct packed *packed = (struct packed *)(pointers + count);
    *packed = (struct packed){{CU_LAUNCH_PARAM_BUFFER_POINTER, work->data,
                               CU_LAUNCH_PARAM_BUFFER_SIZE, &packed->size, CU_LAUNCH_PARAM_END},
                              end};
    work->is.kernel.kernelParams = NULL, work->is.kernel.extra = packed->extra;
    return CUDA_SUCCESS;
}

static CUresult keep_kernel(struct work **made, const CUgraphNodeParams *given) {
    struct launch launch = launch_of(&given->kernel);
    const struct function *function;
    hipFunction_t chosen;
    LAUNCH_ROOM(room);
    TRY(driver_error(prepare_launch(&chosen, &launch, &room)));
    TRY(find_compiled(&function, launch.kernel));
    if (!function->facts)
        return chosen
                   ? hold_arguments(made, &launch, chosen)
                   : ptxc_unsupported("a bare code object's launch that needs several dispatches");
    if (launch.extra) TRY(driver_error(own_arguments(&launch, function, NULL, 0, &room)));
    for (size_t i = 0; i < length_of(field(function->facts, "parameters")); i++)
        GIVEN(launch.arguments[i]);
    return keep_arguments(made, given, &launch, function);
}

static CUresult make_kernel(struct work **made, CUgraphNodeParams *is) {
    CUcontext before = current;
    if (is->kernel.func || !is->kernel.ctx) is->kernel.ctx = current;
    if (!is->kernel.func) is->kernel.func = is->kernel.kern;
    is->kernel.kern = NULL;
    if (is->kernel.ctx != before) TRY(make_current(is->kernel.ctx));
    CUresult error = is->kernel.func ? keep_kernel(made, is) : CUDA_ERROR_INVALID_VALUE;
    if (!error) (*made)->context = current;
    if (current != before) make_current(before);
    return error;
}

struct array_field {
    size_t offset, size; /* of the pointer in the parameters, and of what it points to */
};
#define ARRAY(member, count) \
    ((struct array_field){offsetof(CUgraphNodeParams, member), (count) * sizeof *is->member})

/* A size of 0 ends the list. */
typedef struct {
    struct array_field at[4];
} ArrayFields;

static ArrayFields arrays_of(const CUgraphNodeParams *is) {
    switch (is->type) {
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
        return (ArrayFields){{ARRAY(alloc.accessDescs, is->alloc.accessDescCount)}};
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
        return (ArrayFields){{ARRAY(memOp.paramArray, is->memOp.count)}};
    case CU_GRAPH_NODE_TYPE_MEMCPY_BATCH:
        return (ArrayFields){{ARRAY(memcpyBatch.dsts, is->memcpyBatch.count),
                              ARRAY(memcpyBatch.srcs, is->memcpyBatch.count),
                              ARRAY(memcpyBatch.sizes, is->memcpyBatch.count)}};
    default: return (ArrayFields){0};
    }
}

static void **pointer_in(CUgraphNodeParams *is, size_t offset) {
    return (void **)((char *)is + offset);
}

static CUresult keep_arrays(struct work **made, CUgraphNodeParams *is) {
    ArrayFields arrays = arrays_of(is);
    size_t size = 0;
    for (struct array_field *array = arrays.at; array->size; size += array++->size)
        if (!*pointer_in(is, array->offset)) return CUDA_ERROR_INVALID_VALUE;
    TRY(new_work(made, is, size));
    char *room = (*made)->data;
    for (struct array_field *array = arrays.at; array->size; room += array++->size) {
        void **pointer = pointer_in(&(*made)->is, array->offset);
        *pointer = memcpy(room, *pointer, array->size);
    }
    return CUDA_SUCCESS;
}

static bool is_fill(const CUDA_MEMSET_NODE_PARAMS_v2 *fill) {
    unsigned element = fill->elementSize;
    return (element == 1 || element == 2 || element == 4) && fill->dst &&
           !((uintptr_t)fill->dst % element) && fill->width && fill->height &&
           (fill->height == 1 || fill->pitch / element >= fill->width);
}

static bool is_allocation(const CUDA_MEM_ALLOC_NODE_PARAMS_v2 *wanted) {
    int where = wanted->poolProps.location.type;
    return wanted->bytesize && wanted->accessDescCount <= UINT16_MAX &&
           wanted->poolProps.allocType == CU_MEM_ALLOCATION_TYPE_PINNED &&
           !wanted->poolProps.handleTypes && where >= CU_MEM_LOCATION_TYPE_DEVICE &&
           where <= CU_MEM_LOCATION_TYPE_HOST_NUMA;
}

/* It fills in the context, for a node that needs its own device. */
static CUresult check_work(CUgraphNodeParams *is, CUcontext *context) {
    const CUDA_MEMCPY3D *copy = &is->memcpy.copyParams;
    struct end to, from;
    switch (is->type) {
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        GIVEN(!is->memcpy.flags && copy->WidthInBytes && copy->Height && copy->Depth);
        return find_ends(&to, &from, copy);
    case CU_GRAPH_NODE_TYPE_MEMCPY_BATCH:
        GIVEN(is->memcpyBatch.count && is->memcpyBatch.count <= UINT32_MAX);
        /* They say when a source may be read and where the ends lie, and are only hints. */
        is->memcpyBatch.attrs = NULL, is->memcpyBatch.attrsIdxs = NULL;
        is->memcpyBatch.numAttrs = 0;
        return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_MEMSET:
        GIVEN(is_fill(&is->memset));
        *context = is->memset.ctx = is->memset.ctx ?: current;
        return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
        *context = is->memOp.ctx = is->memOp.ctx ?: current;
        return check_operations(is->memOp.count, is->memOp.paramArray, is->memOp.flags);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        *context = is->eventRecord.ctx ?: current;
        GIVEN(is->eventRecord.event);
        return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT: GIVEN(is->eventWait.event); return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_HOST: GIVEN(is->host.fn); return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_GRAPH:
        GIVEN(is->graph.graph &&
              (unsigned)is->graph.ownership <= CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE);
        return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC: GIVEN(is_allocation(&is->alloc)); return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_EMPTY:
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
    case CU_GRAPH_NODE_TYPE_CONDITIONAL: return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
        return ptxc_unsupported("a graph node for external semaphores");
    case CU_GRAPH_NODE_TYPE_EXTERNAL_ENGINE:
    case CU_GRAPH_NODE_TYPE_FABRIC_CPY_BATCH:
        return ptxc_unsupported("a graph node for NVIDIA's NVLink fabric or other engines");
    default: return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult make_work(struct work **made, const CUgraphNodeParams *given) {
    GIVEN(given && !given->reserved2);
    CUgraphNodeParams is = *given;
    CUcontext context = NULL;
    if (is.type == CU_GRAPH_NODE_TYPE_KERNEL) return make_kernel(made, &is);
    TRY(check_work(&is, &context) ?: keep_arrays(made, &is));
    (*made)->context = context;
    return CUDA_SUCCESS;
}

/* The parameters, less what tells only where their arrays are kept. */
static CUgraphNodeParams bare_parameters(const struct work *work) {
    CUgraphNodeParams is = work->is;
    ArrayFields arrays = arrays_of(&is);
    for (struct array_field *array = arrays.at; array->size; array++)
        *pointer_in(&is, array->offset) = NULL;
    if (is.type == CU_GRAPH_NODE_TYPE_KERNEL && !work->foreign)
        is.kernel.kernelParams = is.kernel.extra = NULL;
    return is;
}

/* Work that is the same may be taken for different, as by its padding. */
bool is_same_work(const struct work *a, const struct work *b) {
    CUgraphNodeParams first = bare_parameters(a), second = bare_parameters(b);
    return a->foreign == b->foreign && a->size == b->size && !memcmp(a->data, b->data, a->size) &&
           !memcmp(&first, &second, sizeof first);
}
