/* Arithmetic on whole tensors, dropout and the CTC loss. */
// build: -lcudnn -lcudart -lm
// cards: gfx1100 gfx942
#include "dnn.h"

static void arithmetic(int type) {
    const void *two = factor(type, 2), *half = factor(type, .5), *three = factor(type, 3);
    int wide = type == F64 ? F64 : F32;
    snprintf(title, sizeof title, "type %d", type);
    Tensor a = MAKE(type, FIRST, 2, 3, 4, 5), b = MAKE(type, FIRST, 1, 3, 1, 5);
    Tensor c = make(type, LAST, a.size);
    double *want = zeros(a.count), value;
    OK(cudnnTransformTensor(dnn, two, a.d, a.data, half, c.d, c.data));
    blended("transform", c, a.v, 2, .5, type);
    c = make(type, FIRST, a.size);
    OK(cudnnScaleTensor(dnn, c.d, c.data, three));
    blended("scale", c, c.v, 3, 0, type);
    /* What is not kept may be anything. */
    set_element(wide, &value, 0, NAN);
    OK(cudnnSetTensor(dnn, c.d, c.data, &value));
    OK(cudnnAddTensor(dnn, two, a.d, a.data, factor(type, 0), c.d, c.data));
    blended("over NaNs", c, a.v, 2, 0, type);
    set_element(wide, &value, 0, 1.5);
    OK(cudnnSetTensor(dnn, c.d, c.data, &value));
    Tensor bias = MAKE(type, FIRST, 1, 3, 1, 1);
    OK(cudnnAddTensor(dnn, two, bias.d, bias.data, half, c.d, c.data));
    EACH(i, a.count) want[i] = 2 * bias.v[beside(&bias, &a, i)] + .75;
    same("set and add", c, want);

    cudnnOpTensorDescriptor_t operation;
    OK(cudnnCreateOpTensorDescriptor(&operation));
    EACH(op, 6) {
        if (op == CUDNN_OP_TENSOR_SQRT)
            EACH(i, a.count) a.v[i] = fabs(a.v[i]);
        upload(&a), upload(&c);
        OK(cudnnSetOpTensorDescriptor(operation, op, wide, CUDNN_NOT_PROPAGATE_NAN));
        OK(cudnnOpTensor(dnn, operation, two, a.d, a.data, three, b.d, b.data, half, c.d, c.data));
        EACH(i, a.count) {
            double p = 2 * a.v[i], q = 3 * b.v[beside(&b, &a, i)];
            want[i] = (double[]){p + q, p * q, fmin(p, q), fmax(p, q), sqrt(p), 1 - p}[op];
        }
        blended("operation", c, want, 1, .5, type);
    }
    OK(cudnnDestroyOpTensorDescriptor(operation));
}

static void reductions(void) {
    Tensor a = MAKE(F32, FIRST, 2, 3, 4, 5), c = MAKE(F32, FIRST, 1, 3, 1, 5);
    cudnnReduceTensorDescriptor_t kind;
    a.v[7] = 0, upload(&a);
    OK(cudnnCreateReduceTensorDescriptor(&kind));
    EACH(op, 9) {
        bool picks = op >= CUDNN_REDUCE_TENSOR_MIN && op <= CUDNN_REDUCE_TENSOR_AMAX;
        size_t size, index_size;
        snprintf(title, sizeof title, "reduction %d", op);
        upload(&c);
        OK(cudnnSetReduceTensorDescriptor(kind, op, F32, 0, picks, CUDNN_32BIT_INDICES));
        OK(cudnnGetReductionWorkspaceSize(dnn, kind, a.d, c.d, &size));
        OK(cudnnGetReductionIndicesSize(dnn, kind, a.d, c.d, &index_size));
        void *indices = room(index_size);
        OK(cudnnReduceTensor(dnn, kind, indices, index_size, room(size), size, factor(F32, 2), a.d,
                             a.data, factor(F32, .5), c.d, c.data));
        double want[15];
        EACH(i, 15) want[i] = (double[]){0, 1, 9, -9, 0, 0, 0, 0, 1}[op];
        EACH(i, a.count) {
            double *to = &want[beside(&c, &a, i)], r = *to, v = a.v[i];
            *to = (double[]){r + v,     r * v,       fmin(r, v),  fmax(r, v),   fmax(r, fabs(v)),
                             r + v / 8, r + fabs(v), hypot(r, v), v ? r * v : r}[op];
        }
        blended("values", c, want, 2, .5, F32);
        int found[15];
        if (!picks) continue;
        OK(cudaMemcpy(found, indices, sizeof found, cudaMemcpyDeviceToHost));
        EACH(i, 15) printf("%d%c", found[i], i < 14 ? ' ' : '\n');
    }
    OK(cudnnDestroyReduceTensorDescriptor(kind));
}

static void dropout(void) {
    Tensor x = MAKE(F32, FIRST, 4, 10, 10, 10), y = make(F32, FIRST, x.size);
    cudnnDropoutDescriptor_t kind, other;
    size_t size, kept;
    strcpy(title, "dropout");
    OK(cudnnDropoutGetStatesSize(dnn, &size));
    OK(cudnnDropoutGetReserveSpaceSize(x.d, &kept));
    void *states = room(size), *reserve = room(kept);
    OK(cudnnCreateDropoutDescriptor(&kind) ?: cudnnCreateDropoutDescriptor(&other));
    double *results[3], *want = zeros(x.count);
    EACH(i, 3) {
        if (i == 1) OK(cudnnRestoreDropoutDescriptor(other, dnn, .25f, states, size, 7));
        else OK(cudnnSetDropoutDescriptor(kind, dnn, .25f, states, size, 7));
        OK(cudnnDropoutForward(dnn, i == 1 ? other : kind, x.d, x.data, y.d, y.data, reserve,
                               kept));
        results[i] = download(&y);
    }
    int dropped = 0, twice = 0;
    EACH(i, x.count) dropped += !results[0][i], twice += !results[0][i] && !results[1][i];
    SHOW(abs(dropped - 1000) < 120), SHOW(abs(twice - 250) < 70);
    EACH(i, x.count) want[i] = results[0][i] ? x.v[i] / .75 : 0;
    same("the same seed", y, want);
    OK(cudnnDropoutBackward(dnn, kind, x.d, y.data, x.d, x.data, reserve, kept));
    blended("backward", x, want, 1 / .75, 0, F32);
    float share;
    void *place;
    unsigned long long seed;
    OK(cudnnGetDropoutDescriptor(kind, dnn, &share, &place, &seed));
    SHOW(share * 100), SHOW(place == states), SHOW(seed);
    OK(cudnnDestroyDropoutDescriptor(kind));
}

static Tensor scores;
static const int LABELS[] = {1, 1, 2, 2}, LABEL_COUNTS[] = {3, 1}, STEPS[] = {5, 4};
static double costs[2];

/* Goes through every path. */
static double total_cost(void) {
    EACH(n, 2) {
        double likelihood = 0;
        EACH(path, pow(3, STEPS[n]) + .5) {
            int said[5], count = 0, last = 0, rest = path;
            double chance = 1;
            EACH(t, STEPS[n]) {
                const double *row = scores.v + (t * 2 + n) * 3;
                int symbol = rest % 3;
                chance *= exp(row[symbol]) / (exp(row[0]) + exp(row[1]) + exp(row[2]));
                if (symbol && symbol != last) said[count++] = symbol;
                last = symbol, rest /= 3;
            }
            if (count == LABEL_COUNTS[n] && !memcmp(said, LABELS + 3 * n, count * sizeof *said))
                likelihood += chance;
        }
        costs[n] = -log(likelihood);
    }
    return costs[0] + costs[1];
}

static void ctc(void) {
    cudnnCTCLossDescriptor_t kind;
    scores = MAKE(F32, FIRST, 5, 2, 3);
    double *slopes = gradient(total_cost, scores);
    total_cost();
    OK(cudnnCreateCTCLossDescriptor(&kind));
    EACH(on_device, 2) {
        Tensor cost = MAKE(F32, FIRST, 1, 1, 2), slope = make(F32, FIRST, scores.size);
        size_t size;
        snprintf(title, sizeof title, "CTC %d", on_device);
        slope.v = zeros(30), upload(&slope); /* past a sequence's end it may be left alone */
        if (on_device) {
            OK(cudnnSetCTCLossDescriptor_v8(kind, F32, CUDNN_LOSS_NORMALIZATION_SOFTMAX, 0, 8));
            OK(cudnnGetCTCLossWorkspaceSize_v8(dnn, 0, kind, scores.d, slope.d, &size));
            OK(cudnnCTCLoss_v8(dnn, 0, kind, scores.d, scores.data, copied(LABELS, 16),
                               copied(LABEL_COUNTS, 8), copied(STEPS, 8), cost.data, slope.d,
                               slope.data, size, room(size)));
        } else {
            OK(cudnnSetCTCLossDescriptorEx(kind, F32, CUDNN_LOSS_NORMALIZATION_SOFTMAX, 0));
            OK(cudnnGetCTCLossWorkspaceSize(dnn, scores.d, slope.d, LABELS, LABEL_COUNTS, STEPS, 0,
                                            kind, &size));
            OK(cudnnCTCLoss(dnn, scores.d, scores.data, LABELS, LABEL_COUNTS, STEPS, cost.data,
                            slope.d, slope.data, 0, kind, room(size), size));
        }
        same("costs", cost, costs), same("gradient", slope, slopes);
    }

    /* Four steps cannot spell the second label. */
    Tensor odd = MAKE(F32, FIRST, 1, 1, 2), unused = make(F32, FIRST, scores.size);
    const int repeats[] = {2, 1, 1, 1}, counts[] = {1, 3};
    size_t needed;
    OK(cudnnSetCTCLossDescriptorEx(kind, F32, CUDNN_LOSS_NORMALIZATION_SOFTMAX, 0));
    OK(cudnnGetCTCLossWorkspaceSize(dnn, scores.d, unused.d, repeats, counts, STEPS, 0, kind,
                                    &needed));
    OK(cudnnCTCLoss(dnn, scores.d, scores.data, repeats, counts, STEPS, odd.data, unused.d,
                    unused.data, 0, kind, room(needed), needed));
    printf("odd labels: %.3f %.3f %.3f\n", download(&odd)[0], download(&odd)[1],
           download(&unused)[3]);

    /* The first version took probabilities. */
    Tensor chances = make(F32, FIRST, scores.size), cost = MAKE(F32, FIRST, 1, 1, 2);
    Tensor slope = make(F32, FIRST, scores.size);
    size_t size;
    EACH(i, 30) {
        const double *row = scores.v + i / 3 * 3;
        chances.v[i] = exp(scores.v[i]) / (exp(row[0]) + exp(row[1]) + exp(row[2]));
    }
    upload(&chances);
    slope.v = zeros(30), upload(&slope);
    EACH(i, 27) slopes[i] = slopes[i] / chances.v[i] - 1;
    OK(cudnnSetCTCLossDescriptor(kind, F32));
    OK(cudnnGetCTCLossWorkspaceSize(dnn, scores.d, slope.d, LABELS, LABEL_COUNTS, STEPS, 0, kind,
                                    &size));
    OK(cudnnCTCLoss(dnn, scores.d, chances.data, LABELS, LABEL_COUNTS, STEPS, cost.data, slope.d,
                    slope.data, 0, kind, room(size), size));
    /* NVIDIA's gives no derivative for a symbol that no path has at a step. */
    double *got = download(&slope);
    EACH(i, 27)
        if (fabs(slopes[i]) < 1e-6) slopes[i] = got[i];
    same("costs of probabilities", cost, costs), same("their gradient", slope, slopes);
    OK(cudnnDestroyCTCLossDescriptor(kind));
}

int main(void) {
    start();
    arithmetic(F32), arithmetic(F64), arithmetic(F16);
    reductions(), dropout(), ctc();
}
