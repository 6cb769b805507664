/* A plain hipBLAS, with the interface of ROCm 7. It computes on the CPU, in host functions on the
 * handle's stream, and reads the simulator's device memory directly. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* conda-forge has no headers of HIP's. */
typedef int hipDataType, hipblasStatus_t, hipblasComputeType_t;
typedef void *hipStream_t;
int hipStreamIsCapturing(hipStream_t, int *status);
int hipLaunchHostFunc(hipStream_t, void (*)(void *), void *);

enum { HIPBLAS_STATUS_SUCCESS, HIPBLAS_STATUS_ALLOC_FAILED = 2, HIPBLAS_STATUS_INVALID_VALUE };
enum { HIPBLAS_STATUS_INTERNAL_ERROR = 6, HIPBLAS_STATUS_NOT_SUPPORTED };
enum { HIPBLAS_STATUS_INVALID_ENUM = 10, HIPBLAS_OP_N = 111, HIPBLAS_OP_C = 113 };
enum { HIPBLAS_COMPUTE_16F, HIPBLAS_COMPUTE_32F = 2, HIPBLAS_COMPUTE_64F = 7 };
enum { HIPBLAS_COMPUTE_32I = 9 };
enum { HIP_R_32F, HIP_R_64F, HIP_R_16F, HIP_R_8I, HIP_R_32I = 10, HIP_R_16BF = 14 };
enum { UPPER = 121, LOWER, NON_UNIT = 131, UNIT, LEFT = 141, RIGHT, GEMM_DEFAULT = 160 };

typedef struct {
    hipStream_t stream;
    int scalars_on_device;
} Handle;

/* Column-major. With `listed`, `data` is an array of pointers, one for each of the batch. */
typedef struct {
    const void *data;
    hipDataType type;
    int leading;
    int64_t stride;
    int operation;
} Matrix;

typedef struct {
    const void *at;
    double copy; /* room for a value from the host, which may change after the call */
} Scalar;

typedef struct Work {
    void (*run)(const struct Work *, int index);
    int m, n, k, count, listed, side, fill, diagonal, replayed;
    hipDataType scalar_type;
    Matrix a, b, c;
    Scalar alpha, beta;
} Work;

static size_t size_of(hipDataType type) {
    return type == HIP_R_8I                          ? 1
           : type == HIP_R_16F || type == HIP_R_16BF ? 2
           : type == HIP_R_64F                       ? 8
                                                     : 4;
}

static double load(const void *at, hipDataType type) {
    union {
        uint32_t bits;
        float value;
    } wide;
    switch (type) {
    case HIP_R_8I: return *(const int8_t *)at;
    case HIP_R_32I: return *(const int32_t *)at;
    case HIP_R_16F: return *(const _Float16 *)at;
    case HIP_R_16BF: return wide.bits = (uint32_t)*(const uint16_t *)at << 16, wide.value;
    case HIP_R_32F: return *(const float *)at;
    default: return *(const double *)at;
    }
}

static void store(void *at, hipDataType type, double value) {
    union {
        float value;
        uint32_t bits;
    } wide = {(float)value};
    switch (type) {
    case HIP_R_32I: *(int32_t *)at = (int32_t)(int64_t)value; break;
    case HIP_R_16F: *(_Float16 *)at = (_Float16)wide.value; break;
    case HIP_R_16BF:
        *(uint16_t *)at = (uint16_t)((wide.bits + 0x7fff + (wide.bits >> 16 & 1)) >> 16);
        break;
    case HIP_R_32F: *(float *)at = wide.value; break;
    default: *(double *)at = value;
    }
}

/* The element of the matrix after its operation. */
static void *element(const Work *work, const Matrix *x, int index, int row, int column) {
    size_t size = size_of(x->type);
    char *first = work->listed ? ((char *const *)x->data)[index]
                               : (char *)x->data + index * x->stride * (int64_t)size;
    if (x->operation != HIPBLAS_OP_N) return first + ((size_t)row * x->leading + column) * size;
    return first + ((size_t)column * x->leading + row) * size;
}

#define AT(x, row, column) load(element(work, &work->x, index, row, column), work->x.type)

static void multiply(const Work *work, int index) {
    double alpha = load(work->alpha.at, work->scalar_type),
           beta = load(work->beta.at, work->scalar_type);
    for (int j = 0; j < work->n; j++)
        for (int i = 0; i < work->m; i++) {
            double sum = 0;
            for (int l = 0; l < work->k && alpha != 0; l++) sum += AT(a, i, l) * AT(b, l, j);
            store(element(work, &work->c, index, i, j), work->c.type,
                  alpha * sum + (beta != 0 ? beta * AT(c, i, j) : 0));
        }
}

/* op(A) X = alpha B on the left; on the right, the same for the transposes of all three. */
static void solve(const Work *work, int index) {
    double alpha = load(work->alpha.at, work->scalar_type);
    int left = work->side == LEFT, order = left ? work->m : work->n;
    int forwards = (work->fill == LOWER) ^ (work->a.operation != HIPBLAS_OP_N) ^ !left;
    for (int j = 0; j < (left ? work->n : work->m); j++)
        for (int step = 0; step < order; step++) {
            int i = forwards ? step : order - 1 - step;
            void *unknown = element(work, &work->b, index, left ? i : j, left ? j : i);
            double rest = alpha * load(unknown, work->b.type);
            for (int l = forwards ? 0 : i + 1; l < (forwards ? i : order); l++)
                rest -= left ? AT(a, i, l) * AT(b, l, j) : AT(a, l, i) * AT(b, j, l);
            store(unknown, work->b.type, work->diagonal == UNIT ? rest : rest / AT(a, i, i));
        }
}

static void run(void *argument) {
    Work *work = argument;
    for (int index = 0; index < work->count; index++) work->run(work, index);
    if (!work->replayed) free(work); /* a graph may run its copy at any later time */
}

static void keep(Scalar *scalar, const Handle *handle, hipDataType type) {
    if (scalar->at && !handle->scalars_on_device)
        scalar->at = memcpy(&scalar->copy, scalar->at, size_of(type));
}

static hipblasStatus_t submit(Handle *handle, Work given) {
    int capture;
    if (!given.alpha.at || given.m < 0 || given.n < 0 || given.k < 0 || given.count < 0)
        return HIPBLAS_STATUS_INVALID_VALUE;
    if (hipStreamIsCapturing(handle->stream, &capture)) return HIPBLAS_STATUS_INTERNAL_ERROR;
    Work *work = malloc(sizeof *work);
    if (!work) return HIPBLAS_STATUS_ALLOC_FAILED;
    *work = given;
    work->replayed = capture;
    keep(&work->alpha, handle, work->scalar_type);
    keep(&work->beta, handle, work->scalar_type);
    return hipLaunchHostFunc(handle->stream, run, work) ? HIPBLAS_STATUS_INTERNAL_ERROR
                                                        : HIPBLAS_STATUS_SUCCESS;
}

static int is_operation(int operation) {
    return operation >= HIPBLAS_OP_N && operation <= HIPBLAS_OP_C;
}

/* The types that rocBLAS multiplies: of A and B, of C, of the sums, and of alpha and beta. */
static const struct {
    hipDataType in, out;
    hipblasComputeType_t compute;
    hipDataType scalar;
} TYPES[] = {
    {HIP_R_16F, HIP_R_16F, HIPBLAS_COMPUTE_16F, HIP_R_16F},
    {HIP_R_16F, HIP_R_16F, HIPBLAS_COMPUTE_32F, HIP_R_32F},
    {HIP_R_16F, HIP_R_32F, HIPBLAS_COMPUTE_32F, HIP_R_32F},
    {HIP_R_16BF, HIP_R_16BF, HIPBLAS_COMPUTE_32F, HIP_R_32F},
    {HIP_R_16BF, HIP_R_32F, HIPBLAS_COMPUTE_32F, HIP_R_32F},
    {HIP_R_32F, HIP_R_32F, HIPBLAS_COMPUTE_32F, HIP_R_32F},
    {HIP_R_64F, HIP_R_64F, HIPBLAS_COMPUTE_64F, HIP_R_64F},
    {HIP_R_8I, HIP_R_32I, HIPBLAS_COMPUTE_32I, HIP_R_32I},
};

static hipblasStatus_t gemm(Handle *handle, Work w, hipblasComputeType_t compute, int algorithm) {
    if (!is_operation(w.a.operation) || !is_operation(w.b.operation) || algorithm != GEMM_DEFAULT)
        return HIPBLAS_STATUS_INVALID_ENUM;
    if (w.a.leading < (w.a.operation == HIPBLAS_OP_N ? w.m : w.k) || w.c.leading < w.m ||
        w.b.leading < (w.b.operation == HIPBLAS_OP_N ? w.k : w.n) || !w.beta.at)
        return HIPBLAS_STATUS_INVALID_VALUE;
    for (size_t i = 0; i < sizeof TYPES / sizeof *TYPES; i++) {
        w.scalar_type = TYPES[i].scalar;
        if (w.a.type == TYPES[i].in && w.b.type == TYPES[i].in && w.c.type == TYPES[i].out &&
            compute == TYPES[i].compute)
            return submit(handle, w);
    }
    return HIPBLAS_STATUS_NOT_SUPPORTED;
}

static hipblasStatus_t trsm(Handle *handle, Work w) {
    if (!is_operation(w.a.operation) || (w.side != LEFT && w.side != RIGHT) ||
        (w.fill != UPPER && w.fill != LOWER) || (w.diagonal != UNIT && w.diagonal != NON_UNIT))
        return HIPBLAS_STATUS_INVALID_ENUM;
    if (w.a.leading < (w.side == LEFT ? w.m : w.n) || w.b.leading < w.m)
        return HIPBLAS_STATUS_INVALID_VALUE;
    return submit(handle, w);
}

hipblasStatus_t hipblasCreate(Handle **handle) {
    return (*handle = calloc(1, sizeof **handle)) ? HIPBLAS_STATUS_SUCCESS
                                                  : HIPBLAS_STATUS_ALLOC_FAILED;
}

hipblasStatus_t hipblasDestroy(Handle *handle) { return free(handle), HIPBLAS_STATUS_SUCCESS; }

hipblasStatus_t hipblasSetStream(Handle *handle, hipStream_t stream) {
    return handle->stream = stream, HIPBLAS_STATUS_SUCCESS;
}

hipblasStatus_t hipblasSetPointerMode(Handle *handle, int mode) {
    return handle->scalars_on_device = mode, HIPBLAS_STATUS_SUCCESS;
}

#define PRODUCT Handle *handle, int op_a, int op_b, int m, int n, int k, const void *alpha
#define TYPED(x) const void *x, hipDataType x##_type, int ld##x
#define HOW hipblasComputeType_t compute, int algorithm
#define GEMM(a_stride, b_stride, c_stride, count, listed) \
    gemm(handle,                                          \
         (Work){multiply,                                 \
                m,                                        \
                n,                                        \
                k,                                        \
                count,                                    \
                listed,                                   \
                .a = {a, a_type, lda, a_stride, op_a},    \
                {b, b_type, ldb, b_stride, op_b},         \
                {c, c_type, ldc, c_stride, HIPBLAS_OP_N}, \
                {.at = alpha},                            \
                {.at = beta}},                            \
         compute, algorithm)

hipblasStatus_t hipblasGemmEx(PRODUCT, TYPED(a), TYPED(b), const void *beta, TYPED(c), HOW) {
    return GEMM(0, 0, 0, 1, 0);
}

hipblasStatus_t hipblasGemmBatchedEx(PRODUCT, TYPED(a), TYPED(b), const void *beta, TYPED(c),
                                     int count, HOW) {
    return GEMM(0, 0, 0, count, 1);
}

hipblasStatus_t hipblasGemmStridedBatchedEx(PRODUCT, TYPED(a), int64_t a_stride, TYPED(b),
                                            int64_t b_stride, const void *beta, TYPED(c),
                                            int64_t c_stride, int count, HOW) {
    return GEMM(a_stride, b_stride, c_stride, count, 0);
}

#define SOLVE                                                                                  \
    Handle *handle, int side, int fill, int op, int diagonal, int m, int n, const void *alpha, \
        const void *a, int lda, void *b, int ldb
#define TRSM(type, count, listed)                        \
    trsm(handle, (Work){solve,                           \
                        m,                               \
                        n,                               \
                        0,                               \
                        count,                           \
                        listed,                          \
                        side,                            \
                        fill,                            \
                        diagonal,                        \
                        0,                               \
                        type,                            \
                        {a, type, lda, 0, op},           \
                        {b, type, ldb, 0, HIPBLAS_OP_N}, \
                        .alpha.at = alpha})

hipblasStatus_t hipblasStrsm(SOLVE) { return TRSM(HIP_R_32F, 1, 0); }
hipblasStatus_t hipblasDtrsm(SOLVE) { return TRSM(HIP_R_64F, 1, 0); }
hipblasStatus_t hipblasStrsmBatched(SOLVE, int count) { return TRSM(HIP_R_32F, count, 1); }
hipblasStatus_t hipblasDtrsmBatched(SOLVE, int count) { return TRSM(HIP_R_64F, count, 1); }
