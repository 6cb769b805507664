/* cuSOLVER, on hipSOLVER and on the rocSOLVER beneath it. */
#pragma once
#include <complex.h>
#include <stdlib.h>

#include "common/libcuda.h"

enum { INVALID = CUSOLVER_STATUS_INVALID_VALUE, NO_MEMORY = CUSOLVER_STATUS_ALLOC_FAILED };

typedef struct solver {
    hipsolverHandle_t hip;
    CUstream stream;
    int math_mode, strategy, special_values, mantissa_control, mantissa_bits, mantissa_offset;
} *Solver;
typedef cusolverDnParams_t Params;

static inline int hip_handle(hipsolverHandle_t *converted, Solver solver) {
    return solver ? (*converted = solver->hip, 0) : CUSOLVER_STATUS_NOT_INITIALIZED;
}
int hip_params(hipsolverDnParams_t *converted, Params params);

/* A direct call of rocSOLVER. It is made twice: to measure its workspace, and to work in one. */
#define ROC(call)                                                                        \
    ({                                                                                   \
        CUdeviceptr lent_ = NULL;                                                        \
        begin_measuring(solver) ?: lend(solver, call, &lent_, __func__)                \
                                ?: take_back(solver, from_rocsolver(call, __func__), lent_); \
    })
int begin_measuring(Solver solver);
int lend(Solver solver, rocblas_status measured, CUdeviceptr *lent, const char *call);
int take_back(Solver solver, int status, CUdeviceptr lent);

static inline int from_driver(CUresult error) {
    if (error == CUDA_ERROR_OUT_OF_MEMORY) return NO_MEMORY;
    return error ? CUSOLVER_STATUS_EXECUTION_FAILED : 0;
}

/* A letter in names, an element, its real part, and its number. */
#define EACH_TYPE(X)                   \
    X(S, float, float, CUDA_R_32F)     \
    X(D, double, double, CUDA_R_64F)   \
    X(C, cuComplex, float, CUDA_C_32F) \
    X(Z, cuDoubleComplex, double, CUDA_C_64F)

/* Calls the form for a type. Arrays must come as `void *`. */
#define BY_TYPE(type, s, d, c, z, ...)       \
    ((type) == CUDA_R_32F   ? s(__VA_ARGS__) \
     : (type) == CUDA_R_64F ? d(__VA_ARGS__) \
     : (type) == CUDA_C_32F ? c(__VA_ARGS__) \
                            : z(__VA_ARGS__))
#define TYPED_ROC(type, name, ...)                                                                \
    ROC(BY_TYPE(type, rocsolver_s##name, rocsolver_d##name, rocsolver_c##name, rocsolver_z##name, \
                solver->hip, __VA_ARGS__))
#define TYPED(type, real, complex, ...)                                       \
    BY_TYPE(type, cusolverDnS##real, cusolverDnD##real, cusolverDnC##complex, \
            cusolverDnZ##complex, solver, __VA_ARGS__)

static inline bool is_complex(int type) { return type == CUDA_C_32F || type == CUDA_C_64F; }
static inline int real_type(int type) {
    return type == CUDA_C_32F ? CUDA_R_32F : type == CUDA_C_64F ? CUDA_R_64F : type;
}
/* Zero for a type that cuSOLVER does not take. */
static inline size_t size_of(int type) {
    return (real_type(type) == CUDA_R_32F   ? 4
            : real_type(type) == CUDA_R_64F ? 8
                                            : 0)
           << is_complex(type);
}

#define LIST(type, ...) (type[]){__VA_ARGS__}, LENGTH(((type[]){__VA_ARGS__}))
/* The first is one of cuSOLVER's types, and the others are the same. */
#define ALIKE(...) are_alike(LIST(int, __VA_ARGS__))
int are_alike(const int *types, size_t count);
/* None is negative, and each fits ROCm's 32 bits. */
#define SIZES(...) are_sizes(LIST(int64_t, __VA_ARGS__))
int are_sizes(const int64_t *sizes, size_t count);

#define WORKSPACES void *work, size_t work_size, void *host_work, size_t host_size
/* Answers a query for a workspace: in bytes on the device and the host, or in elements. */
int ask_bytes(Solver solver, size_t bytes, size_t *device, size_t *host);
int ask_elements(Solver solver, size_t bytes, int type, int *count);
static inline size_t aligned(size_t bytes) { return (bytes + 255) & -256; }

/* A matrix by columns, anywhere. In a batch, `stride` elements lie between starts. */
struct matrix {
    int type;
    void *at;
    int64_t rows, cols, ld, stride;
};
#define MATRIX(type, at, rows, cols, ld) ((struct matrix){type, (void *)(at), rows, cols, ld, 0})

static inline struct matrix nth(struct matrix batch, int64_t index) {
    batch.at = (char *)batch.at + index * batch.stride * size_of(batch.type);
    return batch;
}

typedef double complex Number;

/* In the handle's stream, by the shape of `to`. */
int copy(Solver solver, struct matrix to, struct matrix from);
int set_info(Solver solver, int *info, int value);
/* These wait for the stream. The host's copies have no padding, and the caller frees them. */
int read_bytes(Solver solver, void **made, const void *from, size_t size);
int download(Solver solver, Number **made, struct matrix from);
int upload(Solver solver, struct matrix to, const Number *from);

static inline void free_pointed(void *pointer) { free(*(void **)pointer); }
#define OWNED __attribute__((cleanup(free_pointed)))

/* The eigenvalues of a matrix, which it spoils, and unit vectors unless that is NULL. A real
 * matrix's pairs are neighbours, the upper first. Returns how many were not found, or -1 for lack
 * of memory. */
int eigenpairs(int n, Number *matrix, bool is_real, Number *values, Number *vectors);

/* Leaves A's QR factors in A, and the solutions in B's first rows. */
int least_squares(Solver solver, struct matrix a, struct matrix b, int *info);
