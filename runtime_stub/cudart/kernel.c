/* What nvcc's generated code calls to register and launch kernels, and the calls about kernels. */
#include "cudart/runtime.h"

CUmodule __cudaRegisterFatBinary(const void *wrapper) { return ptxc_register_module(wrapper); }
void __cudaUnregisterFatBinary(CUmodule module) { ptxc_unregister_module(module); }

/* Loading waits for the module's first use, so its registration's end needs no action. */
void __cudaRegisterFatBinaryEnd(CUmodule module) { (void)module; }

/* The further arguments of these three repeat what the PTX says. */
void __cudaRegisterFunction(CUmodule module, const void *host, void *same, const char *name) {
    (void)same;
    ptxc_register_kernel(module, host, name);
}

void __cudaRegisterVar(CUmodule module, const void *host, void *same, const char *name,
                       int external, size_t size, int constant) {
    (void)same, (void)external, (void)size, (void)constant;
    ptxc_register_variable(module, host, name);
}

void __cudaRegisterManagedVar(CUmodule module, void *host, void *same, const char *name,
                              int external, size_t size, int constant) {
    (void)same, (void)external, (void)size, (void)constant;
    ptxc_register_managed(module, host, name);
}

/* The host calls this before it touches a managed variable. */
char __cudaInitModule(CUmodule module) { return !ENTER(ptxc_load_module(module)); }

/* `f<<<...>>>(arguments)` pushes a shape, and f's host function pops it. The arguments may launch
 * kernels themselves, hence a stack. */
static __thread struct shape {
    dim3 grid, block;
    size_t shared;
    CUstream stream;
} shapes[16];
static __thread unsigned depth;

cudaError_t __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, CUstream stream) {
    if (depth < LENGTH(shapes)) shapes[depth] = (struct shape){grid, block, shared, stream};
    return depth++, 0;
}

/* A shape that was not kept is empty, so its launch fails. */
cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, void *shared, void *stream) {
    static const struct shape none;
    if (!depth) return record(cudaErrorMissingConfiguration);
    const struct shape *shape = --depth < LENGTH(shapes) ? &shapes[depth] : &none;
    if (shape == &none) ptxc_unsupported("nesting 16 launches in each other's arguments");
    *grid = shape->grid, *block = shape->block;
    *(size_t *)shared = shape->shared, *(CUstream *)stream = shape->stream;
    return 0;
}

static cudaError_t find_kernel(CUfunction *kernel, const void *host) {
    if ((*kernel = ptxc_find_kernel(host))) return 0;
    return host && LIBRARY_MAJOR >= 12 ? cudaErrorInvalidResourceHandle
                                       : cudaErrorInvalidDeviceFunction;
}

/* Calls a driver function with the kernel that a host function stands for. */
#define WITH_KERNEL(host, call) \
    CUfunction kernel;          \
    return ENTER(find_kernel(&kernel, host) ?: call)

static inline cudaError_t launch_kernel(const void *host, struct launch *launch) {
    cudaError_t error = ptxc_enter() ?: find_kernel(&launch->kernel, host) ?: ptxc_launch(launch);
    if (LIBRARY_MAJOR >= 13 && error == cudaErrorInvalidConfiguration)
        error = cudaErrorInvalidValue;
    return record(error);
}

cudaError_t cudaLaunchKernel(const void *host, dim3 grid, dim3 block, void **arguments,
                             size_t shared, CUstream stream) {
    return launch_kernel(
        host, &(struct launch){NULL, grid, block, shared, stream, .arguments = arguments});
}

/* Each `<<<>>>` comes this way, so it is spared a forward. */
__typeof__(cudaLaunchKernel) __cudaLaunchKernel __attribute__((alias("cudaLaunchKernel")));

cudaError_t cudaLaunchCooperativeKernel(const void *host, dim3 grid, dim3 block, void **arguments,
                                        size_t shared, CUstream stream) {
    return launch_kernel(
        host, &(struct launch){NULL, grid, block, shared, stream, arguments, .cooperative = true});
}

/* Generated code passes this handle only to __cudaLaunchKernel. */
cudaError_t __cudaGetKernel(const void **handle, const void *host) {
    *handle = host;
    return 0;
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *c, const void *host, void **arguments) {
    if (!c) return record(cudaErrorInvalidValue);
    return launch_kernel(host, &(struct launch){NULL, c->gridDim, c->blockDim, c->dynamicSmemBytes,
                                                c->stream, arguments, NULL, false,
                                                (const CUlaunchAttribute *)c->attrs, c->numAttrs});
}

cudaError_t cudaLaunchKernelExC_ptsz(const cudaLaunchConfig_t *given, const void *host,
                                     void **arguments) {
    if (!given) return record(cudaErrorInvalidValue);
    cudaLaunchConfig_t config = *given;
    config.stream = own_stream(config.stream);
    return cudaLaunchKernelExC(&config, host, arguments);
}

/* These convert for devices without double precision, and so leave the number as it is. */
cudaError_t cudaSetDoubleForDevice(double *value) { return (void)value, ENTER(0); }
cudaError_t cudaSetDoubleForHost(double *value) { return cudaSetDoubleForDevice(value); }

cudaError_t cudaGetKernel(CUfunction *kernel, const void *host) {
    if (!kernel) return record(cudaErrorInvalidValue);
    return ENTER((*kernel = ptxc_hand_out_kernel(host)) ? 0 : cudaErrorInvalidDeviceFunction);
}

static cudaError_t get_attributes(struct cudaFuncAttributes *out, CUfunction kernel) {
    int v[CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT + 1];
    if (!out) return cudaErrorInvalidValue;
    for (int i = 0; i < (int)LENGTH(v); i++) TRY(cuFuncGetAttribute(&v[i], i, kernel));
    *out = (struct cudaFuncAttributes){
        .sharedSizeBytes = (size_t)v[CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES],
        .constSizeBytes = (size_t)v[CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES],
        .localSizeBytes = (size_t)v[CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES],
        .maxThreadsPerBlock = v[CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK],
        .numRegs = v[CU_FUNC_ATTRIBUTE_NUM_REGS],
        .ptxVersion = v[CU_FUNC_ATTRIBUTE_PTX_VERSION],
        .binaryVersion = v[CU_FUNC_ATTRIBUTE_BINARY_VERSION],
        .cacheModeCA = v[CU_FUNC_ATTRIBUTE_CACHE_MODE_CA],
        .maxDynamicSharedSizeBytes = v[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES],
        .preferredShmemCarveout = v[CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT],
    };
    return 0;
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *out, const void *host) {
    WITH_KERNEL(host, get_attributes(out, kernel));
}

cudaError_t cudaFuncSetAttribute(const void *host, int attribute, int value) {
    WITH_KERNEL(host, cuFuncSetAttribute(kernel, attribute, value));
}

cudaError_t cudaKernelSetAttributeForDevice(CUfunction kernel, int attribute, int value,
                                            int device) {
    return ENTER(cuKernelSetAttribute(attribute, value, kernel, device));
}

cudaError_t cudaFuncSetCacheConfig(const void *host, int preference) {
    WITH_KERNEL(host, cuFuncSetCacheConfig(kernel, preference));
}

cudaError_t cudaFuncSetSharedMemConfig(const void *host, int banks) {
    WITH_KERNEL(host, cuFuncSetSharedMemConfig(kernel, banks));
}

cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t *bytes, const void *host, int blocks,
                                                      int threads) {
    WITH_KERNEL(host, cuOccupancyAvailableDynamicSMemPerBlock(bytes, kernel, blocks, threads));
}

cudaError_t cudaFuncGetName(const char **name, const void *host) {
    WITH_KERNEL(host, cuFuncGetName(name, kernel));
}

cudaError_t cudaFuncGetParamInfo(const void *host, size_t index, size_t *offset, size_t *size) {
    WITH_KERNEL(host, cuFuncGetParamInfo(kernel, index, offset, size));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, const void *host,
                                                                   int threads, size_t shared,
                                                                   unsigned flags) {
    WITH_KERNEL(host, cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, kernel, threads,
                                                                           shared, flags));
}

cudaError_t cudaFuncGetParamCount(const void *host, size_t *count) {
    WITH_KERNEL(host, cuFuncGetParamCount(kernel, count));
}

/* What occupancy depends on, of a launch's configuration. */
#define FOR_OCCUPANCY(c)                                                    \
    (c ? &(CUlaunchConfig){.blockDimX = c->blockDim.x,                      \
                           .blockDimY = c->blockDim.y,                      \
                           .blockDimZ = c->blockDim.z,                      \
                           .sharedMemBytes = (unsigned)c->dynamicSmemBytes, \
                           .attrs = (CUlaunchAttribute *)c->attrs,          \
                           .numAttrs = c->numAttrs}                         \
       : NULL)

cudaError_t cudaOccupancyMaxActiveClusters(int *clusters, const void *host,
                                           const cudaLaunchConfig_t *config) {
    WITH_KERNEL(host, cuOccupancyMaxActiveClusters(clusters, kernel, FOR_OCCUPANCY(config)));
}

cudaError_t cudaOccupancyMaxPotentialClusterSize(int *size, const void *host,
                                                 const cudaLaunchConfig_t *config) {
    WITH_KERNEL(host, cuOccupancyMaxPotentialClusterSize(size, kernel, FOR_OCCUPANCY(config)));
}
