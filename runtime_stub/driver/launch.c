/* The calls that launch a kernel. */
#include "driver/module.h"

/* It is checked here too, for the runtime's errors. */
__attribute__((noinline)) static int capture(const struct launch *launch,
                                             const struct function *function) {
    struct launch checked = *launch;
    LAUNCH_ROOM(room);
    return check_launch(&checked, function, &room) ?: capture_launch(launch);
}

static int submit(struct launch *launch) {
    const struct function *function;
    TRY(find_compiled(&function, launch->kernel));
    if (is_capturing(launch->stream)) return capture(launch, function);
    if (launch->kernel->module->has_references) TRY(write_references(launch->kernel->module));
    return function->uses_queue ? launch_family(launch, function) : dispatch(launch, function);
}

/* As one function, it finds the thread's context once. */
__attribute__((flatten)) int ptxc_launch(struct launch *launch) {
    return keep_fault(submit(launch));
}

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
