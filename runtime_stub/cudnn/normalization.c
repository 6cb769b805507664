/* Batch normalisation, with the addition and the activation that may follow it. */
#include "cudnn/formula.h"

/* The arguments of all the calls. What a call lacks is NULL. */
struct norm {
    int mode, steps; /* a cudnnBatchNormMode_t and a cudnnBatchNormOps_t */
    const Tensor *parameters;
    const void *scale, *bias;
    void *mean, *variance, *saved_mean, *saved_inverse;
    double momentum, epsilon;
    const struct activation *activation;
    bool trains;
};

int cudnnDeriveBNTensorDescriptor(Tensor *derived, Tensor *x, int mode) {
    if (!derived || !x || x->rank < 3 || !IN_RANGE(mode, CUDNN_BATCHNORM_SPATIAL_PERSISTENT))
        return BAD;
    Tensor shape = *x;
    for (int i = 0; i < x->rank; i++)
        if (!i || (i > 1 && mode != CUDNN_BATCHNORM_PER_ACTIVATION)) shape.size[i] = 1;
    return *derived = packed(wide_type(x->type), x->rank, shape.size, false), 0;
}

static Tensor parameters_of(Call *call, const struct norm *n, Tensor *x, const Tensor *y) {
    Tensor right, given = input(call, n->parameters, n->scale);
    require(call, !cudnnDeriveBNTensorDescriptor(&right, x, n->mode) && same_shape(&right, &given));
    require(call, same_shape(x, y) && n->epsilon >= 0 && !n->saved_mean == !n->saved_inverse);
    require(call, IN_RANGE(n->steps, 2) && (!n->steps || n->activation));
    return given;
}

/* Then the first descriptor is that of all the tensors, and the second that of the parameters. */
static bool suits_miopen(Call *call, const struct norm *n, const Tensor *p,
                         const Tensor *const all[3]) {
    const Tensor *x = all[0];
    bool last = !is_packed(x, false);
    for (int i = 0; i < 3; i++)
        if (all[i]->type != x->type || !is_plain(all[i]) || !is_packed(all[i], last)) return false;
    return runs(call) && miopen_has(x->type) && p->type == CUDNN_DATA_FLOAT &&
           is_packed(p, false) && n->mode != CUDNN_BATCHNORM_PER_ACTIVATION &&
           (!n->trains || count_of(x) > count_of(p)) && miopen_of(call) &&
           describe(&call->dnn->described[0], x, last) &&
           describe(&call->dnn->described[1], p, last);
}

static bool forward_on_miopen(Call *call, const struct norm *n, const Tensor *p, Tensor x,
                              Tensor y) {
    if (!suits_miopen(call, n, p, (const Tensor *[]){&x, &x, &y})) return false;
    miopenTensorDescriptor_t *d = call->dnn->described;
    void *one = (void *)&ONE, *zero = (void *)&ZERO, *scale = (void *)n->scale,
         *bias = (void *)n->bias;
    if (!n->trains)
        return !miopenBatchNormalizationForwardInference(
            call->dnn->miopen, miopenBNSpatial, one, zero, d[0], x.data, d[0], y.data, d[1], scale,
            bias, n->mean, n->variance, n->epsilon);
    return !miopenBatchNormalizationForwardTraining(
        call->dnn->miopen, miopenBNSpatial, one, zero, d[0], x.data, d[0], y.data, d[1], scale,
        bias, n->momentum, n->mean, n->variance, n->epsilon, n->saved_mean, n->saved_inverse);
}

static Tensor saved(Call *call, const Tensor *p, void *data) {
    return data ? placed(*p, data) : temporary_like(call, p, p->type);
}

/* Also moves the running statistics, if there are any. */
static void measure(Call *call, const struct norm *n, const Tensor *p, Tensor x, Tensor mean,
                    Tensor inverse) {
    Tensor count = constant(count_of(&x) / count_of(p)), epsilon = constant(n->epsilon);
    Tensor running = scaled(placed(*p, n->mean), n->momentum, 1 - n->momentum);
    COMPUTE(call, "m = sum(x) / count; mean = m; running = m", x, mean, running, count);
    running.data = n->variance;
    COMPUTE(call,
            "s = sum((x - mean) * (x - mean)); inverse = 1 / sqrt(s / count + epsilon);"
            "running = s / max(count - 1, 1)",
            x, mean, inverse, running, count, epsilon);
}

static void forward(Call *call, struct norm n, Tensor x, const Tensor *z_kind, const void *z_data,
                    Tensor result) {
    Tensor scale = parameters_of(call, &n, &x, &result), bias = input(call, &scale, n.bias);
    Tensor z = n.steps == CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION ? input(call, z_kind, z_data)
                                                                : constant(0);
    if (!require(call, !n.mean == !n.variance && (n.trains || n.mean))) return;
    Tensor y = n.steps && (!is_plain(&result) || z.data == result.data)
                   ? temporary_like(call, &result, result.type)
                   : result;
    if (forward_on_miopen(call, &n, &scale, x, y)) {
        if (z.data) copy(call, scaled(y, 1, 1), z);
    } else if (n.trains) {
        Tensor mean = saved(call, &scale, n.saved_mean),
               inverse = saved(call, &scale, n.saved_inverse);
        measure(call, &n, &scale, x, mean, inverse);
        COMPUTE(call, "y = (x - mean) * inverse * scale + bias + z", x, y, z, mean, inverse, scale,
                bias);
    } else {
        Tensor mean = placed(scale, n.mean), variance = placed(scale, n.variance);
        Tensor epsilon = constant(n.epsilon);
        COMPUTE(call, "y = (x - mean) / sqrt(variance + epsilon) * scale + bias + z", x, y, z, mean,
                variance, epsilon, scale, bias);
    }
    if (n.steps) activate(call, n.activation, y, result);
}

/* The gradient at the activation's input, which is also that of what was added. */
static Tensor before_activation(Call *call, const struct norm *n, Tensor y, Tensor dy, Tensor dz) {
    if (!require(call, n->activation)) return dy;
    if (n->activation->mode == CUDNN_ACTIVATION_SWISH) fail(call, REFUSED);
    Tensor slope = temporary_like(call, &dy, dy.type);
    activate_back(call, n->activation, y, y, dy, slope);
    return copy(call, dz, slope), slope;
}

static void backward(Call *call, struct norm n, Tensor x, Tensor dy, Tensor dx, Tensor dscale,
                     Tensor dbias) {
    Tensor scale = parameters_of(call, &n, &x, &dx);
    if (!require(call, same_shape(&x, &dy))) return;
    miopenTensorDescriptor_t *d = call->dnn->described;
    if (is_plain(&dscale) && n.saved_mean &&
        suits_miopen(call, &n, &scale, (const Tensor *[]){&x, &dy, &dx}) &&
        !miopenBatchNormalizationBackward(call->dnn->miopen, miopenBNSpatial, &ONE, &ZERO, &ONE,
                                          &ZERO, d[0], x.data, d[0], dy.data, d[0], dx.data, d[1],
                                          n.scale, dscale.data, dbias.data, n.epsilon, n.saved_mean,
                                          n.saved_inverse))
        return;
    Tensor mean = saved(call, &scale, n.saved_mean), inverse = saved(call, &scale, n.saved_inverse);
    if (!n.saved_mean) measure(call, &n, &scale, x, mean, inverse);
    Tensor a = saved(call, &scale, NULL), b = saved(call, &scale, NULL);
    Tensor count = constant(count_of(&x) / count_of(&scale));
    COMPUTE(call, "s = sum(dy); dbias = s; b = s / count", dy, dbias, b, count);
    COMPUTE(call, "s = sum(dy * (x - mean)) * inverse; dscale = s; a = s * inverse / count", x, dy,
            dscale, a, mean, inverse, count);
    COMPUTE(call, "dx = (dy - b - (x - mean) * a) * inverse * scale", x, dy, dx, a, b, mean,
            inverse, scale);
}

/* The later calls number their modes and steps as the earlier ones do, and add these arguments. */
static int check_norm(int algorithm, const Tensor *parameters, const Tensor *statistics,
                      int groups) {
    if (!IN_RANGE(algorithm, 1) || !parameters || !statistics) return BAD;
    bool agree = same_shape(parameters, statistics) && parameters->type == statistics->type;
    return groups == 1 && agree ? 0 : REFUSED;
}

int cudnnNormalizationForwardInference(struct dnn *dnn, int mode, int steps, int algorithm,
                                       const void *alpha, const void *beta, Tensor *x,
                                       const void *x_data, Tensor *parameters, const void *scale,
                                       const void *bias, Tensor *statistics, const void *mean,
                                       const void *variance, Tensor *z, const void *z_data,
                                       struct activation *activation, Tensor *y, void *y_data,
                                       double epsilon, int groups) {
    TRY(check_norm(algorithm, parameters, statistics, groups));
    Call call = begin(dnn, NULL, 0);
    struct norm n = {mode,      steps,        parameters,       scale,
                     bias,      (void *)mean, (void *)variance, .epsilon = epsilon,
                     activation};
    forward(&call, n, input(&call, x, x_data), z, z_data, output(&call, y, y_data, alpha, beta));
    return end(&call);
}

int cudnnBatchNormalizationForwardInference(struct dnn *dnn, int mode, const void *alpha,
                                            const void *beta, Tensor *x, const void *x_data,
                                            Tensor *y, void *y_data, Tensor *parameters,
                                            const void *scale, const void *bias, const void *mean,
                                            const void *variance, double epsilon) {
    return cudnnNormalizationForwardInference(dnn, mode, 0, 0, alpha, beta, x, x_data, parameters,
                                              scale, bias, parameters, mean, variance, NULL, NULL,
                                              NULL, y, y_data, epsilon, 1);
}

int cudnnBatchNormalizationForwardTrainingEx(
    struct dnn *dnn, int mode, int steps, const void *alpha, const void *beta, Tensor *x,
    const void *x_data, Tensor *z, const void *z_data, Tensor *y, void *y_data, Tensor *parameters,
    const void *scale, const void *bias, double momentum, void *mean, void *variance,
    double epsilon, void *saved_mean, void *saved_inverse, struct activation *activation,
    void *workspace, size_t size, void *reserve, size_t reserve_size) {
    (void)reserve, (void)reserve_size;
    Call call = begin(dnn, workspace, size);
    struct norm n = {mode,       steps,         parameters, scale,   bias,       mean, variance,
                     saved_mean, saved_inverse, momentum,   epsilon, activation, true};
    forward(&call, n, input(&call, x, x_data), z, z_data, output(&call, y, y_data, alpha, beta));
    return end(&call);
}

int cudnnBatchNormalizationForwardTraining(struct dnn *dnn, int mode, const void *alpha,
                                           const void *beta, Tensor *x, const void *x_data,
                                           Tensor *y, void *y_data, Tensor *parameters,
                                           const void *scale, const void *bias, double momentum,
                                           void *mean, void *variance, double epsilon,
                                           void *saved_mean, void *saved_inverse) {
    return cudnnBatchNormalizationForwardTrainingEx(
        dnn, mode, 0, alpha, beta, x, x_data, NULL, NULL, y, y_data, parameters, scale, bias,
        momentum, mean, variance, epsilon, saved_mean, saved_inverse, NULL, NULL, 0, NULL, 0);
}

int cudnnNormalizationForwardTraining(struct dnn *dnn, int mode, int steps, int algorithm,
                                      const void *alpha, const void *beta, Tensor *x,
                                      const void *x_data, Tensor *parameters, const void *scale,
                                      const void *bias, double momentum, Tensor *statistics,
                                      void *mean, void *variance, double epsilon, void *saved_mean,
                                      void *saved_inverse, struct activation *activation, Tensor *z,
                                      const void *z_data, Tensor *y, void *y_data, void *workspace,
                                      size_t size, void *reserve, size_t reserve_size, int groups) {
    TRY(check_norm(algorithm, parameters, statistics, groups));
    return cudnnBatchNormalizationForwardTrainingEx(
        dnn, mode, steps, alpha, beta, x, x_data, z, z_data, y, y_data, parameters, scale, bias,
        momentum, mean, variance, epsilon, saved_mean, saved_inverse, activation, workspace, size,
        reserve, reserve_size);
}

int cudnnBatchNormalizationBackwardEx(struct dnn *dnn, int mode, int steps, const void *alpha,
                                      const void *beta, const void *parameter_alpha,
                                      const void *parameter_beta, Tensor *x, const void *x_data,
                                      Tensor *y, const void *y_data, Tensor *dy,
                                      const void *dy_data, Tensor *dz, void *dz_data, Tensor *dx,
                                      void *dx_data, Tensor *parameters, const void *scale,
                                      const void *bias, void *dscale, void *dbias, double epsilon,
                                      const void *mean, const void *inverse,
                                      struct activation *activation, void *workspace, size_t size,
                                      void *reserve, size_t reserve_size) {
    (void)reserve, (void)reserve_size;
    Call call = begin(dnn, workspace, size);
    struct norm n = {
        mode, steps,   parameters, scale, bias, .saved_mean = (void *)mean, (void *)inverse,
        0,    epsilon, activation, true};
    Tensor slope = input(&call, dy, dy_data);
    if (steps)
        slope = before_activation(&call, &n, input(&call, y, y_data), slope,
                                  steps == CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION
                                      ? output(&call, dz, dz_data, alpha, beta)
                                      : constant(0));
    backward(&call, n, input(&call, x, x_data), slope, output(&call, dx, dx_data, alpha, beta),
             output(&call, parameters, dscale, parameter_alpha, parameter_beta),
             output(&call, parameters, dbias, parameter_alpha, parameter_beta));
    return end(&call);
}

int cudnnBatchNormalizationBackward(struct dnn *dnn, int mode, const void *alpha, const void *beta,
                                    const void *parameter_alpha, const void *parameter_beta,
                                    Tensor *x, const void *x_data, Tensor *dy, const void *dy_data,
                                    Tensor *dx, void *dx_data, Tensor *parameters,
                                    const void *scale, void *dscale, void *dbias, double epsilon,
                                    const void *mean, const void *inverse) {
    return cudnnBatchNormalizationBackwardEx(
        dnn, mode, 0, alpha, beta, parameter_alpha, parameter_beta, x, x_data, NULL, NULL, dy,
        dy_data, NULL, NULL, dx, dx_data, parameters, scale, NULL, dscale, dbias, epsilon, mean,
        inverse, NULL, NULL, 0, NULL, 0);
}

int cudnnNormalizationBackward(struct dnn *dnn, int mode, int steps, int algorithm,
                               const void *alpha, const void *beta, const void *parameter_alpha,
                               const void *parameter_beta, Tensor *x, const void *x_data, Tensor *y,
                               const void *y_data, Tensor *dy, const void *dy_data, Tensor *dz,
                               void *dz_data, Tensor *dx, void *dx_data, Tensor *parameters,
                               const void *scale, const void *bias, void *dscale, void *dbias,
                               double epsilon, Tensor *statistics, const void *mean,
                               const void *inverse, struct activation *activation, void *workspace,
                               size_t size, void *reserve, size_t reserve_size, int groups) {
    TRY(check_norm(algorithm, parameters, statistics, groups));
    return cudnnBatchNormalizationBackwardEx(
        dnn, mode, steps, alpha, beta, parameter_alpha, parameter_beta, x, x_data, y, y_data, dy,
        dy_data, dz, dz_data, dx, dx_data, parameters, scale, bias, dscale, dbias, epsilon, mean,
        inverse, activation, workspace, size, reserve, reserve_size);
}

int cudnnDeriveNormTensorDescriptor(Tensor *parameters, Tensor *statistics, Tensor *x, int mode,
                                    int groups) {
    if (groups != 1) return REFUSED;
    return cudnnDeriveBNTensorDescriptor(parameters, x, mode)
               ?: cudnnDeriveBNTensorDescriptor(statistics, x, mode);
}

/* Room for four sets of statistics, and for a tensor between the steps. */
static int workspace_size(struct dnn *dnn, int mode, int steps, Tensor *x, size_t *size) {
    Call call = begin_dry(dnn);
    Tensor parameters;
    TRY(cudnnDeriveBNTensorDescriptor(&parameters, x, mode));
    for (int i = 0; i < 4; i++) temporary(&call, parameters);
    if (steps) temporary_like(&call, x, x->type);
    return end_dry(&call, size);
}

#pragma GCC diagnostic ignored "-Wunused-parameter"

int cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize(struct dnn *dnn, int mode, int steps,
                                                             Tensor *x, Tensor *z, Tensor *y,
                                                             Tensor *parameters,
                                                             struct activation *activation,
                                                             size_t *size) {
    return workspace_size(dnn, mode, steps, x, size);
}

int cudnnGetBatchNormalizationBackwardExWorkspaceSize(struct dnn *dnn, int mode, int steps,
                                                      Tensor *x, Tensor *y, Tensor *dy, Tensor *dz,
                                                      Tensor *dx, Tensor *parameters,
                                                      struct activation *activation, size_t *size) {
    return workspace_size(dnn, mode, steps, x, size);
}

int cudnnGetNormalizationForwardTrainingWorkspaceSize(struct dnn *dnn, int mode, int steps,
                                                      int algorithm, Tensor *x, Tensor *z,
                                                      Tensor *y, Tensor *parameters,
                                                      struct activation *activation,
                                                      Tensor *statistics, size_t *size,
                                                      int groups) {
    return workspace_size(dnn, mode, steps, x, size);
}

int cudnnGetNormalizationBackwardWorkspaceSize(struct dnn *dnn, int mode, int steps, int algorithm,
                                               Tensor *x, Tensor *y, Tensor *dy, Tensor *dz,
                                               Tensor *dx, Tensor *parameters,
                                               struct activation *activation, Tensor *statistics,
                                               size_t *size, int groups) {
    return workspace_size(dnn, mode, steps, x, size);
}

/* The backward pass needs nothing but its arguments. */
int cudnnGetBatchNormalizationTrainingExReserveSpaceSize(struct dnn *dnn, int mode, int steps,
                                                         struct activation *activation, Tensor *x,
                                                         size_t *size) {
    return dnn && x && size ? (*size = 0, 0) : BAD;
}

int cudnnGetNormalizationTrainingReserveSpaceSize(struct dnn *dnn, int mode, int steps,
                                                  int algorithm, struct activation *activation,
                                                  Tensor *x, size_t *size, int groups) {
    return dnn && x && size ? (*size = 0, 0) : BAD;
}
