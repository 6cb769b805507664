/* Plans over several devices. Their data are divided as cuFFT's manual says, and the first device
 * gathers them, does all the work, and hands out the result. */
#include <stdlib.h>

#include "cufft/plan.h"

typedef cudaLibXtDesc *Data;

/* The whole is `slabs` times `rows` rows, and each device has its share of each slab's rows. */
struct division {
    size_t slabs, rows, row_size;
};

static size_t whole_size(struct division of) { return of.slabs * of.rows * of.row_size; }

static size_t share(struct division of, int device, int devices) {
    return (of.rows / devices + ((size_t)device < of.rows % devices)) * of.row_size;
}

static struct division division_of(const struct shape *shape, int format) {
    size_t n[MOST_DIMENSIONS], last = shape->rank - 1, size = real_size(shape->in.type);
    for (size_t i = 0; i <= last; i++) n[i] = shape->n[i];
    /* In place, real numbers are padded to the complex ones' room. */
    bool has_reals = (format == CUFFT_XT_FORMAT_INPUT && is_real(shape->in.type)) ||
                     (format == CUFFT_XT_FORMAT_OUTPUT && is_real(shape->out.type));
    if (!has_reals) n[last] = last_complex(shape), size *= 2;
    for (size_t i = 0; i <= last; i++) size *= n[i];
    if (shape->batch > 1) return (struct division){1, shape->batch, size};
    if (format == CUFFT_XT_FORMAT_INPLACE_SHUFFLED && last)
        return (struct division){n[0], n[1], size / n[0] / n[1]};
    return (struct division){1, n[0], size / n[0]};
}

static cufftResult wait_for(int device) {
    ON_DEVICE(device);
    return from_driver(cuCtxSynchronize());
}

static cufftResult copy_part(CUDA_MEMCPY2D *copy, int device) {
    ON_DEVICE(device);
    copy->srcMemoryType = copy->dstMemoryType = CU_MEMORYTYPE_UNIFIED;
    return from_driver(cuCtxSynchronize() ?: cuMemcpy2D_v2(copy) ?: cuCtxSynchronize());
}

static cufftResult move(const struct plan *plan, Data data, char *whole, bool gathers) {
    const cudaXtDesc *parts = data->descriptor;
    if (!parts || parts->nGPUs != plan->device_count) return CUFFT_INVALID_VALUE;
    struct division of = division_of(&plan->shape, data->subFormat);
    for (int i = 0; i < parts->nGPUs; i++) {
        size_t width = share(of, i, parts->nGPUs), pitch = of.rows * of.row_size;
        if (parts->size[i] < width * of.slabs) return CUFFT_INVALID_VALUE;
        CUDA_MEMCPY2D copy = {.WidthInBytes = width, .Height = of.slabs};
        copy.srcDevice = gathers ? parts->data[i] : whole, copy.srcPitch = gathers ? width : pitch;
        copy.dstDevice = gathers ? whole : parts->data[i], copy.dstPitch = gathers ? pitch : width;
        if (width) TRY(copy_part(&copy, parts->GPUs[i]));
        whole += width;
    }
    return CUFFT_SUCCESS;
}

static cufftResult allocate_on(int device, void **memory, size_t size) {
    ON_DEVICE(device);
    return size ? from_driver(cuMemAlloc_v2(memory, size)) : CUFFT_SUCCESS;
}

static void release(void **memory) { cuMemFree_v2(*memory); }

/* Room for all of the data on the first device, until the variable goes. */
#define WHOLE(name, data)                                \
    __attribute__((cleanup(release))) void *name = NULL; \
    TRY(allocate_on(plan->devices[0], &name,             \
                    whole_size(division_of(&plan->shape, data->subFormat))))

#define DENSE_PLAN(handle) \
    MADE_PLAN(handle);     \
    if (plan->shape.is_advanced) return CUFFT_NOT_SUPPORTED

cufftResult cufftXtSetGPUs(cufftHandle handle, int count, int *devices) {
    int present;
    PLAN(handle);
    if (plan->shape.rank) return CUFFT_INVALID_PLAN;
    if (count < 2 || count > MOST_DEVICES || !devices) return CUFFT_INVALID_VALUE;
    TRY(from_driver(cuDeviceGetCount(&present)));
    for (int i = 0; i < count; i++)
        if ((plan->devices[i] = devices[i]) < 0 || devices[i] >= present)
            return CUFFT_INVALID_DEVICE;
    plan->device_count = count;
    return CUFFT_SUCCESS;
}

cufftResult cufftXtSetWorkArea(cufftHandle handle, void **areas) {
    return areas ? cufftSetWorkArea(handle, areas[0]) : CUFFT_INVALID_VALUE;
}

cufftResult cufftXtFree(Data data) {
    if (!data) return CUFFT_SUCCESS;
    for (int i = 0; i < data->descriptor->nGPUs; i++) cuMemFree_v2(data->descriptor->data[i]);
    free(data);
    return CUFFT_SUCCESS;
}

cufftResult cufftXtMalloc(cufftHandle handle, Data *made, int format) {
    DENSE_PLAN(handle);
    if (!made || format < 0 || format > CUFFT_XT_FORMAT_1D_INPUT_SHUFFLED)
        return CUFFT_INVALID_VALUE;
    Data data = calloc(1, sizeof *data + sizeof *data->descriptor);
    if (!data) return CUFFT_ALLOC_FAILED;
    cudaXtDesc *parts = data->descriptor = (cudaXtDesc *)(data + 1);
    data->subFormat = format, parts->nGPUs = plan->device_count;
    cufftResult error = CUFFT_SUCCESS;
    for (int i = 0; i < parts->nGPUs && !error; i++) {
        /* A transform in place changes between two formats. */
        bool changes = format >= CUFFT_XT_FORMAT_INPLACE;
        const int formats[] = {changes ? CUFFT_XT_FORMAT_INPLACE : format,
                               changes ? CUFFT_XT_FORMAT_INPLACE_SHUFFLED : format};
        for (size_t k = 0; k < LENGTH(formats); k++) {
            struct division of = division_of(&plan->shape, formats[k]);
            size_t size = share(of, i, parts->nGPUs) * of.slabs;
            if (size > parts->size[i]) parts->size[i] = size;
        }
        error = allocate_on(parts->GPUs[i] = plan->devices[i], &parts->data[i], parts->size[i]);
    }
    if (error) cufftXtFree(data);
    else *made = data;
    return error;
}

cufftResult cufftXtMemcpy(cufftHandle handle, void *to, void *from, int type) {
    DENSE_PLAN(handle);
    if (!to || !from) return CUFFT_INVALID_VALUE;
    if (type == CUFFT_COPY_HOST_TO_DEVICE) return move(plan, to, from, false);
    if (type == CUFFT_COPY_DEVICE_TO_HOST) return move(plan, from, to, true);
    Data source = from, target = to;
    if (type != CUFFT_COPY_DEVICE_TO_DEVICE ||
        whole_size(division_of(&plan->shape, source->subFormat)) !=
            whole_size(division_of(&plan->shape, target->subFormat)))
        return CUFFT_INVALID_VALUE;
    WHOLE(whole, source);
    return move(plan, source, whole, true) ?: move(plan, target, whole, false);
}

cufftResult cufftXtExecDescriptor(cufftHandle handle, Data in, Data out, int direction) {
    DENSE_PLAN(handle);
    if (!in || !out) return CUFFT_INVALID_VALUE;
    /* A real transform's layout differs in place, and the formats must agree with that. */
    bool fits = in == out ? in->subFormat >= CUFFT_XT_FORMAT_INPLACE
                          : in->subFormat == CUFFT_XT_FORMAT_INPUT &&
                                out->subFormat == CUFFT_XT_FORMAT_OUTPUT;
    if (!fits && plan->shape.in.type != plan->shape.out.type) return CUFFT_INVALID_VALUE;
    WHOLE(given, in);
    TRY(move(plan, in, given, true));
    if (in != out) {
        WHOLE(result, out);
        return execute(plan, given, result, direction)
                   ?: wait_for(plan->devices[0]) ?: move(plan, out, result, false);
    }
    TRY(execute(plan, given, given, direction) ?: wait_for(plan->devices[0]));
    if (plan->shape.batch == 1 && in->subFormat >= CUFFT_XT_FORMAT_INPLACE)
        in->subFormat = in->subFormat == CUFFT_XT_FORMAT_INPLACE ? CUFFT_XT_FORMAT_INPLACE_SHUFFLED
                                                                 : CUFFT_XT_FORMAT_INPLACE;
    return move(plan, in, given, false);
}
