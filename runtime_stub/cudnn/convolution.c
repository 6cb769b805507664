/* Convolutions. Each is brought into a form that MIOpen takes, or else summed by a formula. */
#include <stdlib.h>
#include <string.h>

#include "cudnn/formula.h"

enum { X, W, Y };
enum { SOLUTIONS = 8 };
static const int RESULT[] = {[FORWARD] = Y, [BACKWARD_DATA] = X, [BACKWARD_FILTER] = W};

/* What MIOpen is asked. It has no gaps, so that it can be compared as bytes. */
struct question {
    int direction, type, rank, groups, is_deterministic, channels_last;
    int pad[MOST_AXES], stride[MOST_AXES], dilation[MOST_AXES], unused;
    int64_t size[3][2 + MOST_AXES];
};

struct plan {
    struct plan *next;
    struct question question;
    miopenTensorDescriptor_t tensors[3];
    miopenConvolutionDescriptor_t convolution;
    miopenConvSolution_t solutions[SOLUTIONS + 2]; /* the best first */
    size_t count, chosen;
    bool is_built, has_last_resorts;
};

/* The immediate mode goes by AMD's tables and estimates, and tries nothing out. */
static int solve(struct plan *plan, miopenHandle_t miopen) {
    const struct question *q = &plan->question;
    for (int i = X; i <= Y; i++) {
        Tensor t = packed(q->type, q->rank, q->size[i], q->channels_last);
        if (!describe(&plan->tensors[i], &t, q->channels_last)) return miopenStatusBadParm;
    }
    TRY(miopenCreateConvolutionDescriptor(&plan->convolution));
    miopenTensorDescriptor_t x = plan->tensors[X], w = plan->tensors[W], y = plan->tensors[Y];
    miopenConvolutionDescriptor_t c = plan->convolution;
    TRY(miopenInitConvolutionNdDescriptor(c, q->rank - 2, q->pad, q->stride, q->dilation,
                                          miopenConvolution));
    TRY(miopenSetConvolutionGroupCount(c, q->groups));
    TRY(miopenSetConvolutionAttribute(c, MIOPEN_CONVOLUTION_ATTRIB_DETERMINISTIC,
                                      q->is_deterministic));
    size_t *count = &plan->count;
    if (q->direction == FORWARD)
        return miopenConvolutionForwardGetSolution(miopen, w, x, c, y, SOLUTIONS, count,
                                                   plan->solutions);
    if (q->direction == BACKWARD_DATA)
        return miopenConvolutionBackwardDataGetSolution(miopen, y, w, c, x, SOLUTIONS, count,
                                                        plan->solutions);
    return miopenConvolutionBackwardWeightsGetSolution(miopen, y, x, c, w, SOLUTIONS, count,
                                                       plan->solutions);
}

static const miopenConvSolution_t *solution_of(const struct plan *plan) {
    return &plan->solutions[plan->chosen];
}

/* Its solvers by matrix product and its naive ones, whose numbers are the same in every release. */
static void add_last_resorts(struct plan *plan, miopenHandle_t miopen) {
    static const uint64_t GENERAL[][2] = {
        [FORWARD] = {91, 85}, [BACKWARD_DATA] = {97, 86}, [BACKWARD_FILTER] = {102, 87}};
    miopenTensorDescriptor_t x = plan->tensors[X], w = plan->tensors[W], y = plan->tensors[Y];
    miopenConvolutionDescriptor_t c = plan->convolution;
    int direction = plan->question.direction;
    plan->has_last_resorts = true;
    for (int i = 0; i < 2; i++) {
        miopenConvSolution_t *next = &plan->solutions[plan->count];
        uint64_t id = next->solution_id = GENERAL[direction][i];
        size_t *size = &next->workspace_size;
        if (direction == FORWARD)
            plan->count +=
                !miopenConvolutionForwardGetSolutionWorkspaceSize(miopen, w, x, c, y, id, size);
        else if (direction == BACKWARD_DATA)
            plan->count += !miopenConvolutionBackwardDataGetSolutionWorkspaceSize(miopen, y, w, c,
                                                                                  x, id, size);
        else
            plan->count += !miopenConvolutionBackwardWeightsGetSolutionWorkspaceSize(
                miopen, y, x, c, w, id, size);
    }
}

/* MIOpen may offer kernels that its package leaves out, as Debian's does. */
static void build(struct plan *plan, miopenHandle_t miopen) {
    miopenTensorDescriptor_t x = plan->tensors[X], w = plan->tensors[W], y = plan->tensors[Y];
    miopenConvolutionDescriptor_t c = plan->convolution;
    for (; !plan->is_built && plan->chosen < plan->count; plan->chosen += !plan->is_built) {
        uint64_t id = solution_of(plan)->solution_id;
        if (plan->question.direction == FORWARD)
            plan->is_built = !miopenConvolutionForwardCompileSolution(miopen, w, x, c, y, id);
        else if (plan->question.direction == BACKWARD_DATA)
            plan->is_built = !miopenConvolutionBackwardDataCompileSolution(miopen, y, w, c, x, id);
        else
            plan->is_built =
                !miopenConvolutionBackwardWeightsCompileSolution(miopen, y, x, c, w, id);
    }
}

static const struct plan *plan_for(Call *call, const struct question *question) {
    uint64_t hash = 0;
    for (size_t i = 0; i < sizeof *question; i++) hash = hash * 31 + ((const uint8_t *)question)[i];
    struct plan **first = &call->dnn->plans[hash % 251], *plan = *first;
    while (plan && memcmp(&plan->question, question, sizeof *question)) plan = plan->next;
    if (!plan && (plan = malloc(sizeof *plan))) {
        *plan = (struct plan){*first, *question, .count = 0};
        *first = plan;
        if (solve(plan, call->dnn->miopen)) plan->count = 0;
    }
    if (!plan) return NULL;
    if (runs(call)) build(plan, call->dnn->miopen);
    if (plan->chosen == plan->count && plan->convolution && !plan->has_last_resorts &&
        !question->channels_last) {
        add_last_resorts(plan, call->dnn->miopen);
        return plan_for(call, question);
    }
    return plan->chosen < plan->count ? plan : NULL;
}

void forget_plans(struct dnn *dnn) {
    for (size_t i = 0; i < LENGTH(dnn->plans); i++)
        for (struct plan *plan; (plan = dnn->plans[i]); free(plan)) {
            dnn->plans[i] = plan->next;
            for (int k = X; k <= Y; k++)
                if (plan->tensors[k]) miopenDestroyTensorDescriptor(plan->tensors[k]);
            if (plan->convolution) miopenDestroyConvolutionDescriptor(plan->convolution);
        }
}

/* MIOpen pads both ends alike. What the far end has beyond that is added beforehand. */
static struct window unevenness(const struct window *window) {
    struct window rest = *window;
    for (int i = 0; i < window->axes; i++) {
        int64_t even = window->before[i] < window->after[i] ? window->before[i] : window->after[i];
        rest.before[i] -= even, rest.after[i] -= even;
    }
    return rest;
}

static const struct plan *choose(Call *call, const struct problem *p, const Tensor t[3]) {
    const struct window *window = &p->kind.window, rest = unevenness(window);
    bool is_mixed = t[X].type != t[W].type;
    if (p->direction != FORWARD) is_mixed = t[Y].type != t[X + W - RESULT[p->direction]].type;
    int type = is_mixed ? CUDNN_DATA_FLOAT : t[p->direction == FORWARD ? X : Y].type;
    if (t[RESULT[p->direction]].type != type && !p->may_round) type = CUDNN_DATA_FLOAT;
    for (int i = X; i <= Y; i++)
        if (!miopen_has(t[i].type)) return NULL;
    if (call->in_double || !miopen_of(call)) return NULL;

    struct question q = {p->direction,      type, t[X].rank, p->kind.groups, p->is_deterministic,
                         .channels_last = 0};
    for (int i = 0; i < window->axes; i++) {
        q.pad[i] = (int)(window->before[i] - rest.before[i]);
        q.stride[i] = (int)window->stride[i], q.dilation[i] = (int)window->dilation[i];
    }
    Tensor x = padded_shape(&t[X], &rest, type, false);
    for (int i = X; i <= Y; i++) memcpy(q.size[i], (i == X ? x : t[i]).size, sizeof q.size[i]);

    /* With the channels last, its only direct kernels are the naive ones. Transposing is faster. */
    q.channels_last = is_packed(&t[X], true) && is_packed(&t[Y], true) &&
                      !(is_packed(&t[X], false) && is_packed(&t[Y], false));
    const struct plan *plan = q.channels_last ? plan_for(call, &q) : NULL;
    if (plan && solution_of(plan)->algorithm != miopenConvolutionAlgoDirect) return plan;
    q.channels_last = false;
    if (!(plan = plan_for(call, &q)))
        ptxc_say("warning: MIOpen has no kernel for a convolution, which takes a slow one");
    return plan;
}

static int execute(Call *call, const struct plan *plan, void *const data[3]) {
    size_t size = solution_of(plan)->workspace_size;
    void *work = size ? take(call, size) : NULL;
    if (!runs(call)) return 0;
    miopenHandle_t miopen = call->dnn->miopen;
    miopenTensorDescriptor_t x = plan->tensors[X], w = plan->tensors[W], y = plan->tensors[Y];
    miopenConvolutionDescriptor_t c = plan->convolution;
    uint64_t id = solution_of(plan)->solution_id;
    if (plan->question.direction == FORWARD)
        return miopenConvolutionForwardImmediate(miopen, w, data[W], x, data[X], c, y, data[Y],
                                                 work, size, id);
    if (plan->question.direction == BACKWARD_DATA)
        return miopenConvolutionBackwardDataImmediate(miopen, y, data[Y], w, data[W], c, x, data[X],
                                                      work, size, id);
    return miopenConvolutionBackwardWeightsImmediate(miopen, y, data[Y], x, data[X], c, w, data[W],
                                                     work, size, id);
}

/* A tensor that is not as the plan has it goes through a copy that is. */
static void on_miopen(Call *call, const struct plan *plan, const struct window *window,
                      const Tensor t[3]) {
    const struct question *q = &plan->question;
    const int64_t nothing[MOST_AXES] = {0};
    const struct window rest = unevenness(window);
    int result = RESULT[q->direction];
    Tensor staged[3];
    void *data[3];
    for (int i = X; i <= Y; i++) {
        Tensor shape = packed(q->type, q->rank, q->size[i], q->channels_last);
        bool is_padded = !same_shape(&t[i], &shape);
        data[i] = t[i].data, staged[i].data = NULL;
        if (!is_padded && t[i].type == q->type && is_plain(&t[i]) &&
            is_packed(&t[i], q->channels_last))
            continue;
        shape = temporary(call, shape), data[i] = shape.data;
        staged[i] = inside(shape, &t[i], i == X ? rest.before : nothing);
        if (i != result && is_padded) copy(call, shape, constant(0));
        if (i != result) copy(call, staged[i], t[i]);
    }
    fail(call, from_miopen(execute(call, plan, data), "a convolution"));
    if (staged[result].data) copy(call, t[result], staged[result]);
}

/* All three are viewed with the dimensions: image, group, filter, channel, positions, taps. */
static void by_formula(Call *call, const struct problem *p, const Tensor t[3]) {
    const struct window *window = &p->kind.window;
    int groups = p->kind.groups, wide = call->in_double ? CUDNN_DATA_DOUBLE : wide_type(t[X].type);
    Tensor whole = padded_shape(&t[X], window, wide, false);
    whole = p->direction == BACKWARD_DATA ? temporary(call, whole)
                                          : padded(call, t[X], whole, window->before, 0);
    Tensor x = windows(whole, window, t[Y].size + 2, t[W].size + 2);
    x = with_axis(split(x, 1, groups), 2, 1, 0);
    Tensor y = with_axis(split(t[Y], 1, groups), 3, 1, 0);
    Tensor w = with_axis(split(t[W], 0, groups), 0, 1, 0);
    for (int i = 0; i < window->axes; i++) w = with_axis(w, 4, 1, 0);
    if (p->direction == FORWARD) COMPUTE(call, "y = sum(x * w)", x, w, y);
    if (p->direction == BACKWARD_FILTER) COMPUTE(call, "w = sum(x * y)", x, y, w);
    if (p->direction != BACKWARD_DATA) return;
    copy(call, whole, constant(0));
    for (struct taps taps = {0}; !call->status && next_taps(&taps, window, &x);) {
        Tensor some = with_taps(w, &taps, window->axes);
        Tensor dx = scaled(with_taps(x, &taps, window->axes), 1, 1);
        COMPUTE(call, "dx = sum(y * some)", y, some, dx);
    }
    copy(call, t[X], inside(whole, &t[X], window->before));
}

static bool is_sound(const struct problem *p) {
    const struct window *window = &p->kind.window;
    int rank = window->axes + 2, groups = p->kind.groups;
    if (rank < 3 || p->x.rank != rank || p->w.rank != rank || p->y.rank != rank) return false;
    for (int i = 2; i < rank; i++)
        if (p->y.size[i] != positions(window, i - 2, p->x.size[i], p->w.size[i])) return false;
    return groups > 0 && p->x.size[0] == p->y.size[0] && p->x.size[1] == p->w.size[1] * groups &&
           p->y.size[1] == p->w.size[0] && p->w.size[0] % groups == 0;
}

uint64_t convolve(Call *call, struct problem p) {
    if (!require(call, is_sound(&p))) return 0;
    struct window *window = &p.kind.window;
    Tensor t[] = {p.x, p.w, p.y};
    if (p.kind.mode == CUDNN_CONVOLUTION) t[W] = flipped(p.w, 2);
    if (window->axes == 1) {
        for (int i = X; i <= Y; i++) t[i] = with_axis(t[i], 2, 1, 0);
        *window = (struct window){2,
                                  {0, *window->before},
                                  {0, *window->after},
                                  {1, *window->stride},
                                  {1, *window->dilation}};
    }
    /* A double holds every sum of 32-bit integers. */
    bool was_double = call->in_double;
    call->in_double = p.kind.type == CUDNN_DATA_DOUBLE || p.kind.type == CUDNN_DATA_INT32;
    const struct plan *plan = choose(call, &p, t);
    if (plan) on_miopen(call, plan, window, t);
    else by_formula(call, &p, t);
    call->in_double = was_double;
    return plan ? solution_of(plan)->solution_id + 1 : 0;
}
