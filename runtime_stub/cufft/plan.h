/* cuFFT, on hipFFT. */
#pragma once
#include "common/libcuda.h"

enum { MOST_DIMENSIONS = 3, MOST_DEVICES = 64 };

/* The input or the output. Its figures count elements, and hold where the layout is advanced. */
struct side {
    cudaDataType type;
    int64_t embed[MOST_DIMENSIONS], stride, distance;
};

struct shape {
    cufftResult error; /* what is wrong with the arguments that it was made of */
    int rank;
    int64_t n[MOST_DIMENSIONS], batch;
    bool is_advanced;
    struct side in, out;
};

struct plan {
    hipfftHandle hip;
    struct shape shape;         /* of rank 0 until the plan is made */
    size_t work_size, hip_size; /* the work area begins with hipFFT's part */
    char *area;
    bool is_manual, owns_area;
    bool is_staged; /* its real numbers go through the rest of the work area, packed */
    CUstream stream;
    int64_t properties[2];
    int device_count, devices[MOST_DEVICES]; /* the first does the work */
};

static inline bool is_real(cudaDataType type) {
    return type == CUDA_R_16F || type == CUDA_R_32F || type == CUDA_R_64F;
}

/* Of one real number of that precision. */
static inline int real_size(cudaDataType type) {
    return type == CUDA_R_16F || type == CUDA_C_16F   ? 2
           : type == CUDA_R_32F || type == CUDA_C_32F ? 4
                                                      : 8;
}

/* How many complex numbers there are along the last dimension. */
static inline int64_t last_complex(const struct shape *shape) {
    int64_t n = shape->n[shape->rank - 1];
    return shape->in.type == shape->out.type ? n : n / 2 + 1;
}

/* These two define `plan`, or return. */
#define PLAN(handle)                       \
    struct plan *plan = find_plan(handle); \
    if (!plan) return CUFFT_INVALID_PLAN
#define MADE_PLAN(handle) \
    PLAN(handle);         \
    if (!plan->shape.rank) return CUFFT_INVALID_PLAN

struct plan *find_plan(cufftHandle handle);

/* Makes a device current, if it is not, until the variable that holds the result goes. */
struct visit {
    cufftResult error;
    bool was_pushed;
};
struct visit visit_device(int device);
void end_visit(struct visit *visit);
#define ON_DEVICE(device)                                                           \
    __attribute__((cleanup(end_visit))) struct visit visit_ = visit_device(device); \
    TRY(visit_.error)

/* Gives the plan a work area of its own, if it needs one and has none. */
cufftResult provide_area(struct plan *plan);
cufftResult execute(struct plan *plan, void *in, void *out, int direction);

static inline cufftResult from_driver(CUresult error) {
    return !error ? 0 : error == CUDA_ERROR_OUT_OF_MEMORY ? CUFFT_ALLOC_FAILED : CUFFT_EXEC_FAILED;
}
