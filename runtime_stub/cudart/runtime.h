/* The runtime API, on top of libcuda.so.1. It is built once for each LIBRARY_MAJOR. */
#pragma once
#include "common/libcuda.h"

extern __thread cudaError_t last_error;
/* The release of the static runtime through which the call came, or 0. */
extern __thread int linked_version;

/* For the functions that the policy refuses. */
cudaError_t runtime_refuse(const char *name, const char *reason);

/* Keeps an error for cudaGetLastError. "Not ready" is an answer, not an error. */
static inline cudaError_t record(cudaError_t error) {
    if (error && error != cudaErrorNotReady) last_error = error;
    return error;
}

/* For the calls that work with no device. */
static inline cudaError_t no_check(void) { return 0; }

/* What a call returns: the expression's result, evaluated once the thread has a context. */
#define ENTER(expression) record(ptxc_enter() ?: (expression))

/* texture.c */
cudaError_t to_format(int *format, unsigned *count, const struct cudaChannelFormatDesc *given);
cudaError_t texel_size(size_t *size, CUarray array);

/* copy.c */
cudaError_t to_driver_copy(CUDA_MEMCPY3D *copy, const struct cudaMemcpy3DParms *given);
/* The address of part of a variable. */
cudaError_t find_span(CUdeviceptr *address, const void *symbol, size_t offset, size_t size);
