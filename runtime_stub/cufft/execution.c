/* Running a plan on one device. */
#include <stdio.h>

#include "common/kernels.h"
#include "cufft/plan.h"

extern struct own_module layouts_ptx;

/* What a kernel goes over: each batch's rows and columns, and `length` items in each of those. */
struct walk {
    int64_t count, length, columns, rows;
    int64_t length_step, column_step, row_step, batch_step; /* in elements */
};

/* The layout of a complex side, or an advanced one. */
static struct walk walk_over(const struct shape *shape, const struct side *side, int64_t length) {
    int last = shape->rank - 1;
    bool is_given = shape->is_advanced;
    struct walk is = {.length = length, .length_step = is_given ? side->stride : 1};
    is.rows = last > 1 ? shape->n[0] : 1, is.columns = last ? shape->n[last - 1] : 1;
    is.count = shape->batch * is.rows * is.columns * length;
    is.column_step = is.length_step * (is_given ? side->embed[last] : last_complex(shape));
    is.row_step = is.column_step * (is_given && last ? side->embed[last - 1] : is.columns);
    is.batch_step = is_given ? side->distance : is.row_step * is.rows;
    return is;
}

static cufftResult launch(const struct plan *plan, const char *stem, struct walk walk, void *data) {
    char name[32], *packed = plan->is_staged ? plan->area + plan->hip_size : NULL;
    snprintf(name, sizeof name, "%s_f%d", stem, 8 * real_size(plan->shape.in.type));
    void *arguments[] = {&data, &packed, &walk};
    return from_driver(launch_over(&layouts_ptx, name, walk.count, plan->stream, arguments));
}

/* A real signal's spectrum is conjugate-symmetric in its planes of frequency 0 and n / 2. cuFFT
 * ignores whatever departs from that, and rocFFT does not, so it is taken out of the input, which
 * both libraries may overwrite in any case. */
static cufftResult make_symmetric(const struct plan *plan, void *spectrum) {
    int64_t n = plan->shape.n[plan->shape.rank - 1];
    struct walk planes = walk_over(&plan->shape, &plan->shape.in, n % 2 ? 1 : 2);
    planes.length_step *= n / 2;
    return launch(plan, "symmetric", planes, spectrum);
}

static cufftResult transform(struct plan *plan, void *in, void *out, int direction) {
    return from_hipfft(hipfftXtExec(plan->hip, in, out, direction), "the running of a plan");
}

cufftResult execute(struct plan *plan, void *in, void *out, int direction) {
    const struct shape *shape = &plan->shape;
    ON_DEVICE(plan->devices[0]);
    TRY(provide_area(plan)); /* for a program that knows that cuFFT would need none */
    if (shape->in.type == shape->out.type) {
        if (direction == CUFFT_FORWARD) return transform(plan, in, out, HIPFFT_FORWARD);
        if (direction == CUFFT_INVERSE) return transform(plan, in, out, HIPFFT_BACKWARD);
        return CUFFT_INVALID_VALUE;
    }
    bool from_real = is_real(shape->in.type);
    if (!from_real) TRY(make_symmetric(plan, in));
    if (!plan->is_staged)
        return transform(plan, in, out, from_real ? HIPFFT_FORWARD : HIPFFT_BACKWARD);
    void *packed = plan->area + plan->hip_size;
    struct walk reals =
        walk_over(shape, from_real ? &shape->in : &shape->out, shape->n[shape->rank - 1]);
    if (from_real)
        return launch(plan, "pack", reals, in) ?: transform(plan, packed, out, HIPFFT_FORWARD);
    return transform(plan, in, packed, HIPFFT_BACKWARD) ?: launch(plan, "unpack", reals, out);
}

/* As in cuFFT, the plan says what the types are, whichever of the calls is used. */
cufftResult cufftXtExec(cufftHandle handle, void *in, void *out, int direction) {
    MADE_PLAN(handle);
    if (plan->device_count > 1) return CUFFT_INVALID_PLAN;
    bool is_aligned = !(((uintptr_t)in | (uintptr_t)out) % (2 * real_size(plan->shape.in.type)));
    return in && out && is_aligned ? execute(plan, in, out, direction) : CUFFT_INVALID_VALUE;
}
