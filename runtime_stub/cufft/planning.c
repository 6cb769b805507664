/* Making plans and sizing them. Each form of the arguments becomes a shape. */
#include "cufft/plan.h"

static const struct kind {
    cufftType type;
    cudaDataType in, out;
} KINDS[] = {
    {CUFFT_C2C, CUDA_C_32F, CUDA_C_32F}, {CUFFT_R2C, CUDA_R_32F, CUDA_C_32F},
    {CUFFT_C2R, CUDA_C_32F, CUDA_R_32F}, {CUFFT_Z2Z, CUDA_C_64F, CUDA_C_64F},
    {CUFFT_D2Z, CUDA_R_64F, CUDA_C_64F}, {CUFFT_Z2D, CUDA_C_64F, CUDA_R_64F},
    {0, CUDA_C_16F, CUDA_C_16F},         {0, CUDA_R_16F, CUDA_C_16F},
    {0, CUDA_C_16F, CUDA_R_16F},
};

/* As the program gives it. */
struct layout {
    const int64_t *embed;
    int64_t stride, distance;
};

static cufftResult set_side(struct side *side, struct layout given, const struct shape *shape) {
    int64_t span = side->stride = given.stride;
    /* cuFFT never reads the first embedding, nor the distance in a batch of one. rocFFT does. */
    for (int i = 0; i < shape->rank; i++) {
        side->embed[i] = i ? given.embed[i] : shape->n[0];
        if (side->embed[i] < 1 || __builtin_mul_overflow(span, side->embed[i], &span))
            return CUFFT_INVALID_SIZE;
    }
    side->distance = shape->batch > 1 ? given.distance : span;
    return side->stride < 1 || side->distance < 0 ? CUFFT_INVALID_VALUE : CUFFT_SUCCESS;
}

static struct shape shape_of(int rank, const int64_t *n, struct layout in, struct layout out,
                             const struct kind *kind, int64_t batch) {
    struct shape shape = {.rank = rank, .batch = batch, .is_advanced = in.embed};
    if (rank < 1 || rank > MOST_DIMENSIONS || !n || !in.embed != !out.embed)
        return (struct shape){.error = CUFFT_INVALID_VALUE};
    if (!kind) return (struct shape){.error = CUFFT_INVALID_TYPE};
    shape.in.type = kind->in, shape.out.type = kind->out;
    for (int i = 0; i < rank; i++)
        if ((shape.n[i] = n[i]) < 1 || batch < 1) shape.error = CUFFT_INVALID_SIZE;
    if (shape.is_advanced && !shape.error)
        shape.error = set_side(&shape.in, in, &shape) ?: set_side(&shape.out, out, &shape);
    return shape;
}

static const struct kind *kind_of(cufftType type) {
    for (size_t i = 0; type && i < LENGTH(KINDS); i++)
        if (KINDS[i].type == type) return &KINDS[i];
    return NULL;
}

static const struct kind *kind_between(cudaDataType in, cudaDataType out, cudaDataType execution) {
    for (size_t i = 0; i < LENGTH(KINDS); i++)
        if (KINDS[i].in == in && KINDS[i].out == out && (execution == in || execution == out))
            return &KINDS[i];
    return NULL;
}

static const int64_t *widened(int64_t wide[MOST_DIMENSIONS], const int *given, int rank) {
    for (int i = 0; given && i < rank && i < MOST_DIMENSIONS; i++) wide[i] = given[i];
    return given ? wide : NULL;
}

/* Whether a complex transform's figures only spell out the basic layout. */
static bool is_dense(const struct shape *shape) {
    const struct side *in = &shape->in, *out = &shape->out;
    int64_t points = 1;
    for (int i = 0; i < shape->rank; points *= shape->n[i++])
        if (in->embed[i] != shape->n[i] || out->embed[i] != shape->n[i]) return false;
    return in->type == out->type && in->stride == 1 && out->stride == 1 && in->distance == points &&
           out->distance == points;
}

/* rocFFT takes an even number of adjacent real numbers for half as many complex ones, and gives a
 * wrong result if the rows or the transforms are an odd number apart. */
static bool needs_staging(const struct shape *shape) {
    const struct side *real = is_real(shape->in.type) ? &shape->in : &shape->out;
    int last = shape->rank - 1;
    return shape->is_advanced && is_real(real->type) && real->stride == 1 &&
           shape->n[last] % 2 == 0 && (real->distance % 2 || real->embed[last] % 2);
}

/* Gives the real side the basic layout, and returns its size. */
static size_t pack(struct shape *shape) {
    struct side *real = is_real(shape->in.type) ? &shape->in : &shape->out;
    real->distance = 1;
    for (int i = 0; i < shape->rank; i++) real->distance *= real->embed[i] = shape->n[i];
    return real->distance * shape->batch * real_size(real->type);
}

static cufftResult make(cufftHandle handle, struct shape shape, size_t *sizes) {
    PLAN(handle);
    TRY(shape.error);
    if (plan->shape.rank) return CUFFT_INVALID_PLAN;
    if (plan->device_count > 1 && is_dense(&shape)) shape.is_advanced = false;
    if (plan->device_count > 1 && shape.is_advanced)
        return ptxc_unsupported("an FFT with strides over several devices"), CUFFT_NOT_SUPPORTED;
    if (plan->device_count < 2) {
        TRY(enter_hipfft() ?: from_driver(cuCtxGetDevice(plan->devices)));
        plan->device_count = 1;
    }
    ON_DEVICE(plan->devices[0]);
    struct shape planned = shape;
    size_t staged = (plan->is_staged = needs_staging(&shape)) ? pack(&planned) : 0;
    struct side *in = &planned.in, *out = &planned.out;
    hipDataType from, to;
    TRY(to_hip_type(&from, in->type) ?: to_hip_type(&to, out->type));
    TRY(from_hipfft(hipfftXtMakePlanMany(plan->hip, shape.rank, shape.n,
                                         shape.is_advanced ? in->embed : NULL, in->stride,
                                         in->distance, from, shape.is_advanced ? out->embed : NULL,
                                         out->stride, out->distance, to, shape.batch,
                                         &plan->hip_size, is_real(in->type) ? to : from),
                    "the making of a plan"));
    plan->hip_size = (plan->hip_size + 255) & -256;
    plan->work_size = plan->hip_size + staged, plan->shape = shape;
    if (!plan->is_manual) TRY(provide_area(plan));
    return sizes ? cufftGetSize(handle, sizes) : CUFFT_SUCCESS;
}

static cufftResult create(cufftHandle *handle, struct shape shape) {
    TRY(shape.error ?: cufftCreate(handle));
    cufftResult error = make(*handle, shape, NULL);
    if (error) cufftDestroy(*handle), *handle = 0;
    return error;
}

/* Only a plan knows its size, so one is made, for the devices of `like`. */
static cufftResult measure(const struct plan *like, struct shape shape, size_t *sizes) {
    cufftHandle trial;
    TRY(shape.error ?: !sizes ? CUFFT_INVALID_VALUE : cufftCreate(&trial));
    cufftResult error = cufftSetAutoAllocation(trial, false);
    if (!error && like && like->device_count > 1)
        error = cufftXtSetGPUs(trial, like->device_count, (int *)like->devices);
    if (!error) error = make(trial, shape, sizes);
    cufftDestroy(trial);
    return error;
}

static cufftResult measure_for(cufftHandle handle, struct shape shape, size_t *sizes) {
    PLAN(handle);
    return measure(plan, shape, sizes);
}

#define LIST(...) __VA_ARGS__
#define MAKERS(name, parameters, shape)                                                  \
    cufftResult cufftMakePlan##name(cufftHandle handle, LIST parameters, size_t *size) { \
        return make(handle, shape, size);                                                \
    }                                                                                    \
    cufftResult cufftGetSize##name(cufftHandle handle, LIST parameters, size_t *size) {  \
        return measure_for(handle, shape, size);                                         \
    }
#define ALL_FORMS(name, parameters, shape)                              \
    MAKERS(name, parameters, shape)                                     \
    cufftResult cufftPlan##name(cufftHandle *handle, LIST parameters) { \
        return create(handle, shape);                                   \
    }                                                                   \
    cufftResult cufftEstimate##name(LIST parameters, size_t *size) {    \
        return measure(NULL, shape, size);                              \
    }

#define DENSE(rank, batch, ...)                                                      \
    shape_of(rank, (int64_t[]){__VA_ARGS__}, (struct layout){0}, (struct layout){0}, \
             kind_of(type), batch)
ALL_FORMS(1d, (int x, cufftType type, int batch), DENSE(1, batch, x))
ALL_FORMS(2d, (int x, int y, cufftType type), DENSE(2, 1, x, y))
ALL_FORMS(3d, (int x, int y, int z, cufftType type), DENSE(3, 1, x, y, z))

#define SIDE(T, side) T *side##_embed, T side##_stride, T side##_distance
#define MANY(T) (int rank, T *n, SIDE(T, in), SIDE(T, out), cufftType type, T batch)
#define WIDE(array) widened((int64_t[MOST_DIMENSIONS]){0}, array, rank)
#define SHAPE(read, kind)                                                            \
    shape_of(rank, read(n), (struct layout){read(in_embed), in_stride, in_distance}, \
             (struct layout){read(out_embed), out_stride, out_distance}, kind, batch)
ALL_FORMS(Many, MANY(int), SHAPE(WIDE, kind_of(type)))
MAKERS(Many64, MANY(int64_t), SHAPE(LIST, kind_of(type)))

#define TYPED(name, action)                                                                 \
    cufftResult name(cufftHandle handle, int rank, int64_t *n, SIDE(int64_t, in),           \
                     cudaDataType from, SIDE(int64_t, out), cudaDataType to, int64_t batch, \
                     size_t *size, cudaDataType execution) {                                \
        if (execution == CUDA_C_16BF)                                                       \
            return ptxc_unsupported("an FFT in bfloat16"), CUFFT_NOT_SUPPORTED;             \
        return action(handle, SHAPE(LIST, kind_between(from, to, execution)), size);        \
    }
TYPED(cufftXtMakePlanMany, make)
TYPED(cufftXtGetSizeMany, measure_for)
