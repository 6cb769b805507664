/* Copying matrices on the device, and to and from the host. */
#include "cusolver/cusolver.h"

int copy(Solver solver, struct matrix to, struct matrix from) {
    if (!solver) return CUSOLVER_STATUS_NOT_INITIALIZED;
    if (to.ld < to.rows || from.ld < to.rows) return INVALID;
    if (!to.rows || !to.cols) return 0;
    if (!to.at || !from.at) return INVALID;
    size_t size = size_of(to.type);
    CUDA_MEMCPY2D box = {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                         .srcDevice = from.at,
                         .srcPitch = from.ld * size,
                         .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                         .dstDevice = to.at,
                         .dstPitch = to.ld * size,
                         .WidthInBytes = to.rows * size,
                         .Height = to.cols};
    return from_driver(ptxc_enter() ?: cuMemcpy2DAsync_v2(&box, solver->stream));
}

int set_info(Solver solver, int *info, int value) {
    if (!solver) return CUSOLVER_STATUS_NOT_INITIALIZED;
    return info ? from_driver(ptxc_enter() ?: cuMemsetD32Async(info, value, 1, solver->stream))
                : INVALID;
}

static int wait_for(Solver solver) {
    if (!solver) return CUSOLVER_STATUS_NOT_INITIALIZED;
    return from_driver(ptxc_enter() ?: cuStreamSynchronize(solver->stream));
}

int read_bytes(Solver solver, void **made, const void *from, size_t size) {
    TRY(wait_for(solver));
    if (!(*made = malloc(size ?: 1))) return NO_MEMORY;
    if (!size || !from) return size ? INVALID : 0;
    return from_driver(cuMemcpyAsync(*made, (void *)from, size, solver->stream))
               ?: wait_for(solver);
}

int download(Solver solver, Number **made, struct matrix from) {
    TRY(wait_for(solver));
    size_t count = from.rows * from.cols, parts = 1 + is_complex(from.type);
    OWNED void *raw = calloc(count ?: 1, size_of(from.type));
    if (!raw || !(*made = calloc(count ?: 1, sizeof **made))) return NO_MEMORY;
    TRY(copy(solver, MATRIX(from.type, raw, from.rows, from.cols, from.rows), from)
            ?: wait_for(solver));
    bool is_single = real_type(from.type) == CUDA_R_32F;
    for (size_t i = 0; i < count * parts; i++)
        ((double *)*made)[i * (2 / parts)] = is_single ? ((float *)raw)[i] : ((double *)raw)[i];
    return 0;
}

int upload(Solver solver, struct matrix to, const Number *from) {
    size_t count = to.rows * to.cols, parts = 1 + is_complex(to.type);
    OWNED void *raw = calloc(count ?: 1, size_of(to.type));
    if (!raw) return NO_MEMORY;
    for (size_t i = 0; i < count * parts; i++) {
        double part = ((const double *)from)[i * (2 / parts)];
        if (real_type(to.type) == CUDA_R_32F) ((float *)raw)[i] = part;
        else ((double *)raw)[i] = part;
    }
    return copy(solver, to, MATRIX(to.type, raw, to.rows, to.cols, to.rows)) ?: wait_for(solver);
}
