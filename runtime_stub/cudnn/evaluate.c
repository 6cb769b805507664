/* Fitting a formula to its operands, and launching it. */
#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "common/kernels.h"
#include "cudnn/formula.h"

extern struct own_module formula_ptx;
enum { THREADS = 256, MOST_BLOCKS = 1 << 14 };

union number {
    float single;
    double wide;
};

/* The kernel's argument. Dimensions that are folded come first, and the fastest of each kind. */
struct job {
    uint64_t results, terms;
    uint32_t lane_bits; /* 2 to this power is the number of threads that share a result */
    uint32_t rank, fold, unused;
    union number identity;
    uint32_t size[MOST_DIMENSIONS];
    struct step steps[MOST_STEPS];
    union number numbers[MOST_NUMBERS];
    struct {
        void *data;
        uint32_t kind, bytes;
        int64_t stride[MOST_DIMENSIONS];
    } operands[MOST_OPERANDS];
};
_Static_assert(offsetof(struct job, steps) == 80 && offsetof(struct job, numbers) == 720 &&
                   offsetof(struct job, operands) == 1040 && sizeof(struct job) == 2576,
               "formula.ptx has these offsets");

struct launching {
    struct job job;
    const struct program *program;
    const Tensor *operands;
    int step_count, number_count;
    bool in_double;
};

static int kind_of(int type) {
    static const int KINDS[] = {CUDNN_DATA_FLOAT,    CUDNN_DATA_DOUBLE, CUDNN_DATA_HALF,
                                CUDNN_DATA_BFLOAT16, CUDNN_DATA_INT8,   CUDNN_DATA_UINT8,
                                CUDNN_DATA_INT32,    OFFSETS,           RANDOM};
    for (size_t i = 0; i < LENGTH(KINDS); i++)
        if (KINDS[i] == (type == CUDNN_DATA_BOOLEAN ? CUDNN_DATA_UINT8 : type)) return (int)i;
    return -1;
}

static bool has_elements(const Tensor *t) {
    return t->type == OFFSETS || (t->type != CONSTANT && t->data);
}

static int64_t size_of(const Tensor *t, int axis) {
    return has_elements(t) && axis < t->rank ? t->size[axis] : 1;
}

static int64_t stride_of(const Tensor *t, int axis) {
    return size_of(t, axis) > 1 ? t->stride[axis] : 0;
}

struct dimension {
    int axis;
    bool is_folded;
    int64_t size, pace; /* the latter is the stride of the tensor that decides the order */
};

static int read_dimension(struct dimension *d, const struct launching *l) {
    const struct program *program = l->program;
    for (int i = program->operand_count; i--;) {
        int64_t size = size_of(&l->operands[i], d->axis);
        if (size == 1) continue;
        if (d->size != 1 && d->size != size) return BAD;
        d->size = size, d->pace = labs(l->operands[i].stride[d->axis]);
    }
    for (int i = 0; i < program->operand_count; i++) {
        if (!(program->written >> i & 1) || !has_elements(&l->operands[i])) continue;
        if (size_of(&l->operands[i], d->axis) < d->size) d->is_folded = true;
        else d->pace = labs(stride_of(&l->operands[i], d->axis));
    }
    return d->is_folded && !program->fold ? BAD : d->size > INT32_MAX ? REFUSED : 0;
}

static bool comes_before(const struct dimension *a, const struct dimension *b) {
    return a->is_folded != b->is_folded ? a->is_folded : a->pace < b->pace;
}

/* Joins it to the last one where every operand steps evenly across both. */
static void add_dimension(struct launching *l, const struct dimension *d, bool may_join) {
    struct job *job = &l->job;
    int last = (int)job->rank - 1;
    bool joins = may_join && job->size[last] * d->size <= INT32_MAX;
    for (int i = 0; i < l->program->operand_count; i++) {
        int64_t stride = stride_of(&l->operands[i], d->axis);
        joins = joins && stride == job->operands[i].stride[last] * job->size[last];
        job->operands[i].stride[job->rank] = stride;
    }
    if (joins) job->size[last] *= d->size;
    else job->size[job->rank++] = d->size;
    *(d->is_folded ? &job->terms : &job->results) *= d->size;
}

static int arrange(struct launching *l) {
    struct dimension sorted[MOST_DIMENSIONS];
    int count = 0;
    for (int axis = 0; axis < MOST_DIMENSIONS; axis++) {
        struct dimension d = {axis, .size = 1};
        TRY(read_dimension(&d, l));
        if (d.size == 1) continue;
        int at = count++;
        for (; at && comes_before(&d, &sorted[at - 1]); at--) sorted[at] = sorted[at - 1];
        sorted[at] = d;
    }
    struct job *job = &l->job;
    job->results = job->terms = 1;
    for (int i = 0; i < count; i++)
        add_dimension(l, &sorted[i], i && sorted[i].is_folded == sorted[i - 1].is_folded);
    /* Threads share a result only where there are too few to fill a card, or many terms. */
    while (1u << job->lane_bits < THREADS && 2u << job->lane_bits <= job->terms &&
           (job->results << job->lane_bits < 1 << 16 || 64u << job->lane_bits <= job->terms))
        job->lane_bits++;
    return 0;
}

static union number in_type(const struct launching *l, double value) {
    return l->in_double ? (union number){.wide = value} : (union number){.single = (float)value};
}

static void add_step(struct launching *l, struct step step) {
    assert(l->step_count < MOST_STEPS);
    l->job.steps[l->step_count++] = step;
}

static void add_number(struct launching *l, int operation, int save, double value) {
    if (operation == SCALE && value == 1) return;
    assert(l->number_count < MOST_NUMBERS);
    l->job.numbers[l->number_count] = in_type(l, value);
    add_step(l, (struct step){operation, l->number_count++, save, 0});
}

/* Constants, absent tensors, alpha and beta become steps. What has a factor of 0 is not read. */
static void fit(struct launching *l, struct step step) {
    const Tensor *t =
        step.operation >= LOAD && step.operation <= STORE ? &l->operands[step.argument] : NULL;
    if (!t) return add_step(l, step);
    if (step.operation != STORE) {
        if (has_elements(t) && t->scale) add_step(l, step), add_number(l, SCALE, 0, t->scale);
        else add_number(l, NUMBER, step.save, t->type == CONSTANT ? t->scale : 0);
        return;
    }
    if (!has_elements(t)) return;
    add_number(l, SCALE, 0, t->scale);
    if (t->keep) {
        add_step(l, (struct step){LOAD, step.argument, SLOTS - 1, 0});
        add_number(l, SCALE, 0, t->keep);
        add_step(l, (struct step){ADD, 0, 0, SLOTS - 1});
    }
    add_step(l, step);
}

void evaluate(Call *call, struct formula *formula, const Tensor *operands) {
    if (call->status) return;
    const struct program *program = program_of(formula);
    if (!program) return (void)fail(call, CUDNN_STATUS_ALLOC_FAILED);
    struct launching l = {.program = program, operands, 0, program->number_count, call->in_double};
    struct job *job = &l.job;
    bool is_wanted = !program->written;
    for (int i = 0; i < program->operand_count; i++) {
        const Tensor *t = &operands[i];
        if (!has_elements(t)) continue;
        if (kind_of(t->type) < 0) return (void)fail(call, REFUSED);
        l.in_double |= t->type == CUDNN_DATA_DOUBLE || t->type == CUDNN_DATA_INT32;
        is_wanted |= program->written >> i & 1;
        job->operands[i].data = t->data;
        job->operands[i].kind = kind_of(t->type), job->operands[i].bytes = element_size(t->type);
    }
    call->status = arrange(&l);
    if (!runs(call) || !is_wanted || !job->results) return;

    for (int i = 0; i < program->number_count; i++)
        job->numbers[i] = in_type(&l, program->numbers[i]);
    for (int i = 0; i < program->step_count; i++) fit(&l, program->steps[i]);
    job->fold = program->fold;
    job->identity = in_type(&l, program->fold > 2 ? -INFINITY : program->fold == 2);
    uint64_t blocks = ((job->results << job->lane_bits) + THREADS - 1) / THREADS;
    dim3 grid = {blocks < MOST_BLOCKS ? blocks : MOST_BLOCKS, 1, 1};
    check_driver(call,
                 ptxc_launch_own(&formula_ptx, l.in_double ? "formula_f64" : "formula_f32", grid,
                                 (dim3){THREADS, 1, 1}, call->dnn->stream, (void *[]){job}));
}
