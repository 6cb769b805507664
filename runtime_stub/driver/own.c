/* The kernels of the stub's own libraries. No context owns them, so they outlive a reset. */
#include "common/kernels.h"
#include "driver/module.h"

CUresult ptxc_launch_own(struct own_module *own, const char *name, dim3 grid, dim3 block,
                         CUstream stream, void **arguments) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (!own->module) {
        pthread_mutex_lock(&lock);
        if (!own->module) own->module = ptxc_register_module(own->text);
        pthread_mutex_unlock(&lock);
    }
    CUfunction kernel = own->module ? kernel_named(own->module, name) : NULL;
    if (!kernel) return CUDA_ERROR_OUT_OF_MEMORY;
    return cuLaunchKernel(kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z, 0, stream,
                          arguments, NULL);
}
