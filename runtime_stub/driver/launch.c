/* Launches. After a kernel's first, one that fits the card takes no lock and allocates nothing. */
#include "driver/module.h"

static int check_shape(const struct launch *launch, const struct function *function) {
    const hipDeviceProp_tR0600 *card = &current->device->properties;
    const unsigned grid[] = {launch->grid.x, launch->grid.y, launch->grid.z};
    const unsigned block[] = {launch->block.x, launch->block.y, launch->block.z};
    for (int i = 0; i < 3; i++)
        if (grid[i] - 1 >= (unsigned)card->maxGridSize[i] ||
            block[i] - 1 >= (unsigned)card->maxThreadsDim[i])
            return cudaErrorInvalidConfiguration;
    unsigned threads = block[0] * block[1] * block[2];
    if (threads > (unsigned)card->maxThreadsPerBlock) return cudaErrorInvalidConfiguration;
    if (threads > function->max_threads) return cudaErrorInvalidValue;
    /* An AMD dispatch counts threads, not blocks, and in 32 bits. */
    if ((uint64_t)grid[0] * block[0] > UINT32_MAX) {
        ptxc_say(
            "kernel %s is launched with %u blocks of %u threads along x, and HIP can express "
            "only 2^32 - 1 threads\n  help: split the work, with a smaller batch or problem size",
            launch->kernel->name, grid[0], block[0]);
        return cudaErrorNotSupported;
    }
    return launch->shared > UINT32_MAX ? cudaErrorInvalidValue : 0;
}

static int apply_attribute(struct launch *launch, const CUlaunchAttribute *attribute) {
    __auto_type cluster = attribute->value.clusterDim;
    switch (attribute->id) {
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
        launch->cooperative = attribute->value.cooperative;
        return 0;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
        if (cluster.x <= 1 && cluster.y <= 1 && cluster.z <= 1) return 0;
        ptxc_say("kernel %s is launched in clusters of several blocks, which HIP cannot express\n"
                 "  help: report a compute capability below 9.0 with --cc",
                 launch->kernel->name);
        return cudaErrorNotSupported;
    /* These permit an optimisation, and a launch is correct without it. */
    case CU_LAUNCH_ATTRIBUTE_IGNORE:
    case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
    case CU_LAUNCH_ATTRIBUTE_PRIORITY:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN:
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT: return 0;
    default:
        ptxc_say("launch attribute %d is not supported", attribute->id);
        return cudaErrorNotSupported;
    }
}

/* HIP wants the buffer, then its size, and ends the list with another mark. */
static int convert_extra(struct launch *launch, struct launch_room *room) {
    void *buffer = NULL, *size = NULL;
    for (void **word = launch->extra; *word != CU_LAUNCH_PARAM_END; word += 2) {
        if (*word == CU_LAUNCH_PARAM_BUFFER_POINTER) buffer = word[1];
        else if (*word == CU_LAUNCH_PARAM_BUFFER_SIZE) size = word[1];
        else return cudaErrorInvalidValue;
    }
    if (buffer && (!size || launch->arguments)) return cudaErrorInvalidValue;
    *room =
        (struct launch_room){.extra = {HIP_LAUNCH_PARAM_BUFFER_POINTER, buffer,
                                       HIP_LAUNCH_PARAM_BUFFER_SIZE, size, HIP_LAUNCH_PARAM_END}};
    launch->extra = buffer ? room->extra : NULL;
    return 0;
}

int prepare_launch(hipFunction_t *chosen, struct launch *launch, struct launch_room *room) {
    const struct function *function;
    TRY(find_compiled(&function, launch->kernel));
    TRY(check_shape(launch, function));
    if (function->dynamic_frame) TRY(check_stack(launch->kernel->name, function->dynamic_frame));
    for (unsigned i = 0; i < launch->attribute_count; i++)
        TRY(apply_attribute(launch, &launch->attributes[i]));
    if (launch->extra) TRY(convert_extra(launch, room));
    if (!launch->arguments && !launch->extra && length_of(field(function->facts, "parameters")))
        return cudaErrorInvalidValue;
    if (!fits_lds(function, launch->shared)) return prepare_overflow(chosen, launch, room);
    *chosen = for_block(function, launch->block.x * launch->block.y * launch->block.z);
    return 0;
}

static int submit(struct launch *launch) {
    hipFunction_t function;
    LAUNCH_ROOM(room);
    TRY(prepare_launch(&function, launch, &room));
    TRY(check_stream(hip_stream(launch->stream)));
    dim3 grid = launch->grid, block = launch->block;
    if (!launch->cooperative)
        return hipModuleLaunchKernel(function, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                                     (unsigned)launch->shared, hip_stream(launch->stream),
                                     launch->arguments, launch->extra);
    if (launch->extra)
        return ptxc_unsupported("a cooperative launch with its arguments in a buffer");
    return hipModuleLaunchCooperativeKernel(function, grid.x, grid.y, grid.z, block.x, block.y,
                                            block.z, (unsigned)launch->shared,
                                            hip_stream(launch->stream), launch->arguments);
}

int ptxc_launch(struct launch *launch) { return keep_fault(submit(launch)); }

#define SHAPE unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz

CUresult cuLaunchKernel(CUfunction kernel, SHAPE, unsigned shared, CUstream stream,
                        void **arguments, void **extra) {
    return driver_error(ptxc_launch(&(struct launch){
        kernel, {gx, gy, gz}, {bx, by, bz}, shared, stream, arguments, .extra = extra}));
}

CUresult cuLaunchCooperativeKernel(CUfunction kernel, SHAPE, unsigned shared, CUstream stream,
                                   void **arguments) {
    return driver_error(ptxc_launch(&(struct launch){
        kernel, {gx, gy, gz}, {bx, by, bz}, shared, stream, arguments, .cooperative = true}));
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *c, CUfunction kernel, void **arguments,
                          void **extra) {
    if (!c) return CUDA_ERROR_INVALID_VALUE;
    return driver_error(ptxc_launch(&(struct launch){kernel,
                                                     {c->gridDimX, c->gridDimY, c->gridDimZ},
                                                     {c->blockDimX, c->blockDimY, c->blockDimZ},
                                                     c->sharedMemBytes,
                                                     c->hStream,
                                                     arguments,
                                                     extra,
                                                     false,
                                                     c->attrs,
                                                     c->numAttrs}));
}

CUresult cuLaunchKernelEx_ptsz(const CUlaunchConfig *given, CUfunction kernel, void **arguments,
                               void **extra) {
    if (!given) return CUDA_ERROR_INVALID_VALUE;
    CUlaunchConfig config = *given;
    config.hStream = own_stream(config.hStream);
    return cuLaunchKernelEx(&config, kernel, arguments, extra);
}
