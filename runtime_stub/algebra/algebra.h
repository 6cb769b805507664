/* What cuBLAS and cuBLASLt share: hipBLAS's handles, and products of matrices of any layout. */
#pragma once
#include <pthread.h>

#include "common/libcuda.h"

/* The release of the toolkit that has this version of the library. */
#define TOOLKIT_VERSION (LIBRARY_MAJOR == 11 ? 11080 : LIBRARY_MAJOR == 12 ? 12090 : 13020)
const char *status_name(cublasStatus_t status);
const char *status_text(cublasStatus_t status);
cublasStatus_t version_part(int which, int *value);
cublasStatus_t from_driver(CUresult error);

/* lanes.c. A handle of hipBLAS's has working memory, so streams that run at once cannot share one.
 */
struct lane {
    hipblasHandle_t hip;
    CUstream stream;
    pthread_t thread; /* whose per-thread stream that is */
    int pointer_mode, atomics_mode;
    bool is_lent;
    _Atomic int holders; /* its list, and for one that is lent, each call whose work is not done */
    struct lane *next;
};

/* Puts the stream's lane first in the list. The caller holds the list's lock. */
cublasStatus_t choose_lane(struct lane **lanes, CUstream stream);
/* To be called after work is put in a lane, before the lock is given up. */
void note_work(struct lane *lane);
cublasStatus_t set_modes(struct lane *lane, int pointer_mode, int atomics_mode);
cublasStatus_t destroy_lanes(struct lane *lanes);

/* Between two of these, the thread may allocate and wait without spoiling a capture. */
static inline int exchange_capture_mode(int mode) {
    cuThreadExchangeStreamCaptureMode(&mode);
    return mode;
}

/* Device memory for one call: the program's workspace while that lasts, then the stream's pool. */
struct scratch {
    CUstream stream;
    char *workspace;
    size_t left;
    void *allocated[4];
    size_t count;
};

enum { SCRATCH_ALIGNMENT = 256 };
cublasStatus_t take_scratch(struct scratch *scratch, void **taken, size_t size);
/* Frees it after the work that is in the stream, and passes the status on. */
cublasStatus_t end_scratch(struct scratch *scratch, cublasStatus_t status);

/* views.c. Where the elements of a batch of matrices lie. elements.ptx reads this layout. */
struct view {
    void *data;                                /* or NULL, and every element is `value` */
    int64_t row_step, column_step, batch_step; /* in elements */
    int64_t imaginary;                         /* in bytes from the real part; 0 if there is none */
    double value[2];
    uint8_t part, size; /* the type of a real or imaginary part, and the bytes of a step */
    uint8_t order;      /* with tiles, the column step is that of 32 columns */
    bool is_listed;     /* data has a pointer for each matrix, and batch_step is added to that */
    bool is_conjugated, is_swapped; /* the latter transposes an order other than LINEAR */
    uint8_t type;
};
_Static_assert(sizeof(struct view) == 64, "a kernel's parameter");

/* The orders between these are cuBLASLt's tiles. A packed triangle's column step is its size. */
enum { LINEAR, PACKED_LOWER = 5, PACKED_UPPER };

static inline int part_of(int type) {
    switch (type) {
    case CUDA_C_8I: return CUDA_R_8I;
    case CUDA_C_16F: return CUDA_R_16F;
    case CUDA_C_16BF: return CUDA_R_16BF;
    case CUDA_C_32F: return CUDA_R_32F;
    case CUDA_C_64F: return CUDA_R_64F;
    default: return type;
    }
}

/* 0 for a type that the kernels cannot read and write. */
static inline int size_of(int type) {
    int parts = part_of(type) == type ? 1 : 2;
    switch (part_of(type)) {
    case CUDA_R_8I:
    case CUDA_R_8F_E4M3:
    case CUDA_R_8F_E5M2: return parts;
    case CUDA_R_16F:
    case CUDA_R_16BF: return 2 * parts;
    case CUDA_R_32I:
    case CUDA_R_32F: return 4 * parts;
    case CUDA_R_64F: return 8 * parts;
    default: return 0;
    }
}

struct view view_of(const void *data, int type, int64_t row_step, int64_t column_step,
                    int64_t batch_step);
struct view operated(struct view view, int operation);
/* A vector as BLAS gives it, as one column. With a negative step it begins at its far end. */
struct view vector_view(const void *data, int type, int64_t count, int64_t step, int64_t batch_step,
                        bool is_listed);
/* A real number in the host's memory. */
double read_part(const void *at, int part);
/* One in the host's memory is read at once. */
struct view scalar_view(const void *at, int type, bool is_on_device);
static inline struct view constant(double value) { return (struct view){.value = {value}}; }
static inline bool is_zero(const struct view *view) {
    return !view->data && view->value[0] == 0 && view->value[1] == 0;
}

/* The bits of cuBLASLt's epilogues. */
enum { RELU = 2, BIAS = 4, DRELU = 8, BGRAD = 16, GELU = 32, DGELU = 64, AUX = 128 };
enum { BGRADA = 256, BGRADB = 512 };

/* out = activation(alpha x + beta y + bias), element by element. What is left out is zero. */
struct sum {
    int64_t rows, columns, batches;
    struct view out, alpha, x, beta, y, bias;
    int activation;
    bool is_lower, is_upper; /* whether only that triangle is made */
    const struct extras *extras;
};

/* For training and 8-bit floats. A scale that is left out is one. */
struct extras {
    struct view aux; /* the activation's input; for ReLU, a bit for each element */
    struct view row_scale, column_scale, y_scale, out_scale;
    float *largest; /* of the results' sizes, before out_scale */
};

cublasStatus_t add(const struct sum *sum, CUstream stream);
cublasStatus_t assign(struct view to, struct view from, int64_t rows, int64_t columns,
                      int64_t batches, CUstream stream);
/* Replaces the view by one of a column-major copy in that type. */
cublasStatus_t stage(struct view *view, int type, int64_t rows, int64_t columns, int64_t batches,
                     struct scratch *scratch);
/* An array on the device of `count` addresses that are `step` bytes apart. */
cublasStatus_t list_addresses(void **list, void *first, int64_t step, int64_t count,
                              struct scratch *scratch);

/* product.c. A batch of matrices as BLAS takes it. */
struct operand {
    const void *data;
    int type;
    int64_t ld, stride;
    int operation;
};

struct gemm {
    int64_t m, n, k, batches;
    struct operand a, b, c;
    bool is_listed;
    int sums; /* the type of the sums, and of the two scalars */
    const void *alpha, *beta;
};

/* The type to sum in, or -1 if these do not go together. Half-precision sums are widened. */
int sums_type(int compute, int a, int b, int out);
/* The compute type for sums of that type, as hipBLAS names it. */
int hip_compute_type(int sums);
/* Whether hipBLAS multiplies these types. */
bool is_native(int in, int out, int sums);
cublasStatus_t native_product(const struct lane *lane, const struct gemm *gemm, const char *call);

/* A sum whose x is the product of a and b. */
struct product {
    struct sum sum;
    struct view a, b;
    int64_t k;
    int sums;
};

/* False if BLAS cannot describe it. */
bool as_operand(struct operand *operand, const struct view *view, int64_t rows, int64_t columns);
/* Makes it the product of the transposes, if that makes the result column-major. */
void prefer_columns(struct product *product);
/* A constant as hipBLAS takes it from the host. */
union number {
    float narrow[2];
    double wide[2];
    int32_t integer;
};
union number number_of(const struct view *constant, int type);
/* The scratch memory that `multiply` takes. */
size_t scratch_for(struct product product);
/* It leaves the lane in the host's pointer mode. */
cublasStatus_t multiply(struct lane *lane, struct product product, void *workspace, size_t size,
                        const char *call);
