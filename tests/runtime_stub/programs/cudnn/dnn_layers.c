/* The layers other than convolutions and recurrent networks. */
// build: -lcudnn -lcudart -lm
// cards: gfx1100 gfx942
// needs: rocm
#include "dnn.h"

static const struct form {
    const char *name;
    int type;
    enum layout layout;
    double alpha, beta;
} FORMS[] = {{"float", F32, FIRST, 1, 0}, {"half", F16, LAST, 1, 0}, {"double", F64, FIRST, 2, .5}},
  *form;

static Tensor x, y, dx, dy, scale, bias, grid;
static const void *alpha, *beta, *one, *zero;
static double *(*model)(void);
static int mode, variant;

static double loss(void) {
    double *result = model(), sum = dot(result, dy);
    return free(result), sum;
}

static void begin(const char *name, double *(*layer)(void), const int in[5], const int out[5]) {
    snprintf(title, sizeof title, "%s %s %d %d", form->name, name, mode, variant);
    x = make(form->type, form->layout, in), dx = make(form->type, form->layout, in);
    y = make(form->type, form->layout, out), dy = make(form->type, form->layout, out);
    model = layer;
}

/* Leaves the plain result in y, for the backward pass. */
static void check_forward(void) {
    double *want = model();
    blended("forward", y, want, form->alpha, form->beta, form->type);
    if (form->beta) y.v = want, upload(&y);
}

static void check_backward(const char *what, Tensor result, Tensor input) {
    blended(what, result, gradient(loss, input), form->alpha, form->beta, form->type);
}

static const int SIZE[5] = {3, 4, 5, 6};

static double *activated(void) {
    double *out = zeros(x.count);
    EACH(i, x.count) {
        double v = x.v[i];
        out[i] = (double[]){1 / (1 + exp(-v)),
                            fmax(v, 0),
                            tanh(v),
                            fmin(fmax(v, 0), .3),
                            v > 0 ? v : .3 * expm1(v),
                            v,
                            v / (1 + exp(-2 * v))}[mode];
    }
    return out;
}

static void activations(void) {
    for (mode = 0; mode <= CUDNN_ACTIVATION_SWISH; mode++) {
        if (mode == CUDNN_ACTIVATION_IDENTITY) continue;
        cudnnActivationDescriptor_t kind = activation(mode, .3);
        OK(cudnnSetActivationDescriptorSwishBeta(kind, 2));
        begin("activation", activated, SIZE, SIZE);
        EACH(i, x.count) x.v[i] = (floor(x.v[i] * 64) + .5) / 64; /* away from the kinks */
        upload(&x);
        OK(cudnnActivationForward(dnn, kind, alpha, x.d, x.data, beta, y.d, y.data));
        check_forward();
        OK(cudnnActivationBackward(dnn, kind, alpha, y.d, y.data, dy.d, dy.data, x.d, x.data, beta,
                                   dx.d, dx.data));
        check_backward("backward", dx, x);
    }
}

static double *softened(void) {
    bool whole = mode == CUDNN_SOFTMAX_MODE_INSTANCE;
    Tensor sums = {.rank = 4, .size = {x.size[0], 1, whole ? 1 : x.size[2], whole ? 1 : x.size[3]}};
    double *out = zeros(x.count), sum[128] = {0};
    EACH(i, x.count) sum[beside(&sums, &x, i)] += exp(x.v[i]);
    EACH(i, x.count) out[i] = exp(x.v[i]) / sum[beside(&sums, &x, i)];
    EACH(i, x.count)
        if (variant == CUDNN_SOFTMAX_LOG) out[i] = log(out[i]);
    return out;
}

static void softmaxes(void) {
    for (mode = 0; mode < 2; mode++) {
        variant = mode ? CUDNN_SOFTMAX_ACCURATE : CUDNN_SOFTMAX_LOG;
        begin("softmax", softened, SIZE, SIZE);
        OK(cudnnSoftmaxForward(dnn, variant, mode, alpha, x.d, x.data, beta, y.d, y.data));
        check_forward();
        OK(cudnnSoftmaxBackward(dnn, variant, mode, alpha, y.d, y.data, dy.d, dy.data, beta, dx.d,
                                dx.data));
        check_backward("backward", dx, x);
    }
}

static const int WINDOW[] = {3, 2, 2}, PAD[] = {1, 0, 1}, STRIDE[] = {2, 2, 1};

static double *pooled(void) {
    double *out = zeros(y.count);
    Tensor window = {.rank = x.rank, .size = {1, 1, WINDOW[0], WINDOW[1], WINDOW[2]}};
    int taps = x.rank == 4 ? 6 : 12;
    EACH(o, y.count) {
        double most = -INFINITY, sum = 0, inside = 0;
        EACH(k, taps) {
            int at[5], tap[5], counts = 1;
            coordinates(at, &y, o), coordinates(tap, &window, k);
            for (int i = 2; i < x.rank; i++) {
                at[i] = at[i] * STRIDE[i - 2] - PAD[i - 2] + tap[i];
                counts &= at[i] >= 0 && at[i] < x.size[i];
            }
            if (counts) most = fmax(most, x.v[index_of(&x, at)]), sum += x.v[index_of(&x, at)];
            inside += counts;
        }
        out[o] = (double[]){most, sum / taps, sum / inside, most}[mode];
    }
    return out;
}

static void poolings(void) {
    cudnnPoolingDescriptor_t pool;
    OK(cudnnCreatePoolingDescriptor(&pool));
    for (mode = 0; mode < 4; mode++) {
        int size[5] = {2, 3, 5, 6, mode == 3 ? 3 : 0}, result[5] = {0};
        x = make(F32, FIRST, size);
        OK(cudnnSetPoolingNdDescriptor(pool, mode, 0, x.rank - 2, WINDOW, PAD, STRIDE));
        OK(cudnnGetPoolingNdForwardOutputDim(pool, x.d, x.rank, result));
        begin("pooling", pooled, size, result);
        EACH(i, x.count) x.v[i] = i * 101 % 541 / 256.0 - 1; /* no two are equal */
        upload(&x);
        OK(cudnnPoolingForward(dnn, pool, alpha, x.d, x.data, beta, y.d, y.data));
        check_forward();
        OK(cudnnPoolingBackward(dnn, pool, alpha, y.d, y.data, dy.d, dy.data, x.d, x.data, beta,
                                dx.d, dx.data));
        check_backward("backward", dx, x);
    }
    /* Of equal elements one takes the gradient, and a result may be rounded up in size. */
    for (mode = 0; mode < 4; mode++) {
        x = MAKE(form->type, form->layout, 1, 1, 3, 3), dx = make(x.type, form->layout, x.size);
        y = MAKE(form->type, form->layout, 1, 1, 2, 2), dy = make(x.type, form->layout, y.size);
        EACH(i, 9) x.v[i] = dy.v[i % 4] = 1;
        upload(&x), upload(&dy);
        OK(cudnnSetPooling2dDescriptor(pool, mode, 0, 2, 2, 0, 0, 2, 2));
        OK(cudnnPoolingForward(dnn, pool, one, x.d, x.data, zero, y.d, y.data));
        OK(cudnnPoolingBackward(dnn, pool, one, y.d, y.data, dy.d, dy.data, x.d, x.data, zero, dx.d,
                                dx.data));
        EACH(i, 13)
            printf("%g%c", i < 4 ? download(&y)[i] : download(&dx)[i - 4], i < 12 ? ' ' : '\n');
    }
    OK(cudnnDestroyPoolingDescriptor(pool));
}

static double mean[128], variance[128];
static const double EPSILON = 1e-3;

/* The variant is cudnnBatchNormOps_t; `grid` is what is added. */
static double *with_statistics(void) {
    double *out = zeros(x.count);
    EACH(i, x.count) {
        int c = beside(&scale, &x, i);
        out[i] = (x.v[i] - mean[c]) / sqrt(variance[c] + EPSILON) * scale.v[c] + bias.v[c];
        if (variant) out[i] = fmax(out[i] + (variant == 2 ? grid.v[i] : 0), 0);
    }
    return out;
}

static double *normalised(void) {
    double share = (double)scale.count / x.count;
    EACH(c, scale.count) mean[c] = variance[c] = 0;
    EACH(i, x.count) mean[beside(&scale, &x, i)] += share * x.v[i];
    EACH(i, x.count)
        variance[beside(&scale, &x, i)] += share * pow(x.v[i] - mean[beside(&scale, &x, i)], 2);
    return with_statistics();
}

static void batch_norm(int given_mode, int given_variant) {
    mode = given_mode, variant = given_variant;
    begin("batch norm", normalised, SIZE, SIZE);
    int type = form->type == F64 ? F64 : F32, size[5] = {1, 4, mode ? 1 : 5, mode ? 1 : 6};
#define PARAMETER make(type, FIRST, size)
    scale = PARAMETER, bias = PARAMETER, grid = make(x.type, form->layout, SIZE);
    Tensor run_mean = PARAMETER, run_variance = PARAMETER, saved = PARAMETER, inverse = PARAMETER;
    Tensor dscale = PARAMETER, dbias = PARAMETER, dz = make(x.type, form->layout, SIZE);
    cudnnActivationDescriptor_t relu = variant ? activation(CUDNN_ACTIVATION_RELU, 0) : NULL;
    cudnnTensorDescriptor_t d = scale.d, z = variant == 2 ? x.d : NULL;
    size_t work, back, kept;
    OK(cudnnDeriveBNTensorDescriptor(d, x.d, mode));
    OK(cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize(dnn, mode, variant, x.d, z, y.d, d,
                                                                relu, &work));
    OK(cudnnGetBatchNormalizationBackwardExWorkspaceSize(dnn, mode, variant, x.d, y.d, y.d, z, x.d,
                                                         d, relu, &back));
    OK(cudnnGetBatchNormalizationTrainingExReserveSpaceSize(dnn, mode, variant, relu, x.d, &kept));
    void *reserve = room(kept);
    if (mode)
        OK(cudnnBatchNormalizationForwardTrainingEx(
            dnn, mode, variant, alpha, beta, x.d, x.data, z, z ? grid.data : NULL, y.d, y.data, d,
            scale.data, bias.data, .25, run_mean.data, run_variance.data, EPSILON, saved.data,
            inverse.data, relu, room(work), work, reserve, kept));
    else
        OK(cudnnBatchNormalizationForwardTraining(dnn, mode, alpha, beta, x.d, x.data, y.d, y.data,
                                                  d, scale.data, bias.data, .25, run_mean.data,
                                                  run_variance.data, EPSILON, NULL, NULL));
    check_forward();
    double count = x.count / scale.count, inverses[128];
    EACH(c, scale.count) inverses[c] = 1 / sqrt(variance[c] + EPSILON);
    blended("running mean", run_mean, mean, .25, .75, x.type);
    blended("running variance", run_variance, variance, .25 * count / (count - 1), .75, x.type);
    if (mode) blended("saved mean", saved, mean, 1, 0, x.type);
    if (mode) blended("saved inverse", inverse, inverses, 1, 0, x.type);

    if (mode)
        OK(cudnnBatchNormalizationBackwardEx(
            dnn, mode, variant, alpha, beta, alpha, beta, x.d, x.data, y.d, y.data, dy.d, dy.data,
            z, z ? dz.data : NULL, dx.d, dx.data, d, scale.data, bias.data, dscale.data, dbias.data,
            EPSILON, saved.data, inverse.data, relu, room(back), back, reserve, kept));
    else
        OK(cudnnBatchNormalizationBackward(dnn, mode, alpha, beta, alpha, beta, x.d, x.data, dy.d,
                                           dy.data, dx.d, dx.data, d, scale.data, dscale.data,
                                           dbias.data, EPSILON, NULL, NULL));
    check_backward("backward", dx, x);
    check_backward("scale", dscale, scale), check_backward("bias", dbias, bias);
    if (z) check_backward("addend", dz, grid);
    if (variant) return;

    EACH(c, scale.count) mean[c] = run_mean.v[c], run_variance.v[c] = variance[c];
    upload(&run_mean), upload(&run_variance), upload(&y);
    OK(cudnnBatchNormalizationForwardInference(dnn, mode, alpha, beta, x.d, x.data, y.d, y.data, d,
                                               scale.data, bias.data, run_mean.data,
                                               run_variance.data, EPSILON));
    blended("inference", y, with_statistics(), form->alpha, form->beta, x.type);
}

/* The same through the calls that came with cuDNN 8. */
static void norm(void) {
    mode = CUDNN_NORM_PER_CHANNEL, variant = 0;
    begin("norm", normalised, SIZE, SIZE);
    int type = form->type == F64 ? F64 : F32, size[5] = {1, 4, 1, 1};
    scale = PARAMETER, bias = PARAMETER;
    Tensor saved = PARAMETER, inverse = PARAMETER, dscale = PARAMETER, dbias = PARAMETER;
    cudnnTensorDescriptor_t d = scale.d, m = saved.d;
    size_t work, back, kept;
    OK(cudnnDeriveNormTensorDescriptor(d, m, x.d, mode, 1));
    OK(cudnnGetNormalizationForwardTrainingWorkspaceSize(dnn, mode, 0, 0, x.d, NULL, y.d, d, NULL,
                                                         m, &work, 1));
    OK(cudnnGetNormalizationBackwardWorkspaceSize(dnn, mode, 0, 0, x.d, y.d, y.d, NULL, x.d, d,
                                                  NULL, m, &back, 1));
    OK(cudnnGetNormalizationTrainingReserveSpaceSize(dnn, mode, 0, 0, NULL, x.d, &kept, 1));
    void *reserve = room(kept);
    OK(cudnnNormalizationForwardTraining(dnn, mode, 0, 0, alpha, beta, x.d, x.data, d, scale.data,
                                         bias.data, 1, m, NULL, NULL, EPSILON, saved.data,
                                         inverse.data, NULL, NULL, NULL, y.d, y.data, room(work),
                                         work, reserve, kept, 1));
    check_forward();
    OK(cudnnNormalizationBackward(dnn, mode, 0, 0, alpha, beta, alpha, beta, x.d, x.data, y.d,
                                  y.data, dy.d, dy.data, NULL, NULL, dx.d, dx.data, d, scale.data,
                                  bias.data, dscale.data, dbias.data, EPSILON, m, saved.data,
                                  inverse.data, NULL, room(back), back, reserve, kept, 1));
    check_backward("backward", dx, x), check_backward("scale", dscale, scale);
    EACH(c, 4) mean[c] = saved.v[c], inverse.v[c] = variance[c];
    upload(&saved), upload(&inverse), upload(&y);
    OK(cudnnNormalizationForwardInference(dnn, mode, 0, 0, alpha, beta, x.d, x.data, d, scale.data,
                                          bias.data, m, saved.data, inverse.data, NULL, NULL, NULL,
                                          y.d, y.data, EPSILON, 1));
    blended("inference", y, with_statistics(), form->alpha, form->beta, x.type);
}

/* The mode is the window's width. */
static double *damped(void) {
    double *out = zeros(x.count);
    EACH(i, x.count) {
        int at[5];
        double sum = 0;
        coordinates(at, &x, i);
        for (int k = 0, first = at[1] - (mode - 1) / 2; k < mode; k++)
            if ((at[1] = first + k) >= 0 && at[1] < x.size[1]) sum += pow(x.v[index_of(&x, at)], 2);
        out[i] = x.v[i] / pow(2 + 1.5 / mode * sum, .75);
    }
    return out;
}

static void responses(void) {
    cudnnLRNDescriptor_t lrn;
    OK(cudnnCreateLRNDescriptor(&lrn));
    for (mode = 3; mode < 5; mode++) {
        OK(cudnnSetLRNDescriptor(lrn, mode, 1.5, .75, 2));
        begin("response", damped, SIZE, SIZE);
        OK(cudnnLRNCrossChannelForward(dnn, lrn, 0, alpha, x.d, x.data, beta, y.d, y.data));
        check_forward();
        if (mode == 4) break;
        OK(cudnnLRNCrossChannelBackward(dnn, lrn, 0, alpha, y.d, y.data, dy.d, dy.data, x.d, x.data,
                                        beta, dx.d, dx.data));
        check_backward("backward", dx, x);
    }
    OK(cudnnDestroyLRNDescriptor(lrn));
}

static double *sampled(void) {
    double *out = zeros(y.count);
    EACH(o, y.count) {
        int at[5];
        coordinates(at, &y, o);
        const double *point = grid.v + index_of(&grid, (int[]){at[0], at[2], at[3], 0});
        double u = (point[0] + 1) * (x.size[3] - 1) / 2, v = (point[1] + 1) * (x.size[2] - 1) / 2;
        for (at[2] = 0; at[2] < x.size[2]; at[2]++)
            for (at[3] = 0; at[3] < x.size[3]; at[3]++)
                out[o] += x.v[index_of(&x, at)] * fmax(1 - fabs(u - at[3]), 0) *
                          fmax(1 - fabs(v - at[2]), 0);
    }
    return out;
}

/* `scale` holds the transforms. */
static double *transformed(void) {
    double *out = zeros(dy.count);
    EACH(i, dy.count) {
        int at[5];
        coordinates(at, &dy, i);
        const double *row = scale.v + at[0] * 6 + at[3] * 3;
        out[i] = row[0] * (2. * at[2] / 3 - 1) + row[1] * (2. * at[1] / 2 - 1) + row[2];
    }
    return out;
}

static void transformers(void) {
    cudnnSpatialTransformerDescriptor_t kind;
    int size[5] = {3, 4, 3, 4};
    OK(cudnnCreateSpatialTransformerDescriptor(&kind));
    OK(cudnnSetSpatialTransformerNdDescriptor(kind, 0, form->type, 4, size));
    begin("sampler", sampled, SIZE, size);
    grid = MAKE(x.type, FIRST, 3, 3, 4, 2);
    Tensor dgrid = make(x.type, FIRST, grid.size), dtheta = MAKE(x.type, FIRST, 3, 2, 3);
    EACH(i, grid.count) grid.v[i] *= 1.6;
    upload(&grid);
    OK(cudnnSpatialTfSamplerForward(dnn, kind, alpha, x.d, x.data, grid.data, beta, y.d, y.data));
    check_forward();
    OK(cudnnSpatialTfSamplerBackward(dnn, kind, one, x.d, x.data, zero, dx.d, dx.data, one, dy.d,
                                     dy.data, grid.data, zero, dgrid.data));
    same("backward", dx, gradient(loss, x)), same("points", dgrid, gradient(loss, grid));

    scale = MAKE(x.type, FIRST, 3, 2, 3), dy = grid, model = transformed;
    OK(cudnnSpatialTfGridGeneratorForward(dnn, kind, scale.data, dgrid.data));
    same("grid", dgrid, model());
    OK(cudnnSpatialTfGridGeneratorBackward(dnn, kind, dy.data, dtheta.data));
    same("transforms", dtheta, gradient(loss, scale));
    OK(cudnnDestroySpatialTransformerDescriptor(kind));
}

int main(void) {
    start();
    for (form = FORMS; form < FORMS + LENGTH(FORMS); form++) {
        alpha = factor(form->type, form->alpha), beta = factor(form->type, form->beta);
        one = factor(form->type, 1), zero = factor(form->type, 0);
        variant = 0, activations(), softmaxes();
        variant = 0, poolings();
        batch_norm(CUDNN_BATCHNORM_SPATIAL, 0), batch_norm(CUDNN_BATCHNORM_PER_ACTIVATION, 0);
        norm();
        if (form->type != F16) responses(), transformers();
        else
            EACH(i, 2) batch_norm(CUDNN_BATCHNORM_SPATIAL_PERSISTENT, i + 1);
    }
}
