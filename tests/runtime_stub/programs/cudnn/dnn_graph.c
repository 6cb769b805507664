/* The backend API, in the steps that cudnn-frontend takes. */
// build: -lcudnn -lcudart -lm
// cards: gfx1100 gfx942
// needs: rocm
#include "convolutions.h"

typedef cudnnBackendDescriptor_t D;

#define SET(d, name, kind, type, ...)                                    \
    OK(cudnnBackendSetAttribute(d, CUDNN_ATTR_##name, CUDNN_TYPE_##kind, \
                                LENGTH(((type[]){__VA_ARGS__})), (type[]){__VA_ARGS__}))
#define LINK(d, name, other) SET(d, name, BACKEND_DESCRIPTOR, D, other)
#define GET(d, name, kind, most, values) \
    OK(cudnnBackendGetAttribute(d, CUDNN_ATTR_##name, CUDNN_TYPE_##kind, most, &found, values))
#define NEW(kind) create(CUDNN_BACKEND_##kind##_DESCRIPTOR)

static int64_t found, ids[8], bound;
static void *pointers[8];

static D create(int kind) {
    D made;
    OK(cudnnBackendCreateDescriptor(kind, &made));
    return made;
}

static D finished(D d) {
    OK(cudnnBackendFinalize(d));
    return d;
}

static void set_numbers(D d, int name, int count, const int *values, int more) {
    int64_t wide[5];
    EACH(i, count) wide[i] = values[i] + more;
    OK(cudnnBackendSetAttribute(d, name, CUDNN_TYPE_INT64, count, wide));
}

/* One with no data is virtual. */
static D tensor(Tensor t, bool by_value) {
    static int64_t id = 100;
    D d = NEW(TENSOR);
    SET(d, TENSOR_DATA_TYPE, DATA_TYPE, int, t.type);
    set_numbers(d, CUDNN_ATTR_TENSOR_DIMENSIONS, t.rank, t.size, 0);
    set_numbers(d, CUDNN_ATTR_TENSOR_STRIDES, t.rank, t.stride, 0);
    SET(d, TENSOR_UNIQUE_ID, INT64, int64_t, ++id);
    SET(d, TENSOR_BYTE_ALIGNMENT, INT64, int64_t, 16);
    SET(d, TENSOR_IS_VIRTUAL, BOOLEAN, bool, !t.data);
    SET(d, TENSOR_IS_BY_VALUE, BOOLEAN, bool, by_value);
    if (t.data) ids[bound] = id, pointers[bound++] = t.data;
    return finished(d);
}

static D real(Tensor t) { return tensor(t, false); }
static D between(Tensor t) { return t.data = NULL, t.type = F32, tensor(t, false); }

static void set_factor(D d, int name, int type, double value) {
    int kind = type == F64 ? CUDNN_TYPE_DOUBLE : CUDNN_TYPE_FLOAT;
    OK(cudnnBackendSetAttribute(d, name, kind, 1, factor(type, value)));
}

static D convolution(const Case *c, int direction, D dx, D dw, D dy) {
#define NAMES(kind, stem, X, W, Y)                            \
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_##kind##_DESCRIPTOR, \
     stem##_##X,                                              \
     stem##_##W,                                              \
     stem##_##Y,                                              \
     stem##_CONV_DESC,                                        \
     stem##_ALPHA,                                            \
     stem##_BETA}
    static const int NAMED[][7] = {
        NAMES(FORWARD, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD, X, W, Y),
        NAMES(BACKWARD_DATA, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA, DX, W, DY),
        NAMES(BACKWARD_FILTER, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER, X, DW, DY)};
    const int *names = NAMED[direction], axes = x.rank - 2;
    D conv = NEW(CONVOLUTION), op = create(names[0]), parts[] = {dx, dw, dy, conv};
    SET(conv, CONVOLUTION_COMP_TYPE, DATA_TYPE, int, c->type == F64 ? F64 : F32);
    SET(conv, CONVOLUTION_CONV_MODE, CONVOLUTION_MODE, int, !c->flips);
    SET(conv, CONVOLUTION_SPATIAL_DIMS, INT64, int64_t, axes);
    set_numbers(conv, CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, axes, c->pad, 0);
    set_numbers(conv, CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, axes, c->pad, c->more_pad);
    set_numbers(conv, CUDNN_ATTR_CONVOLUTION_DILATIONS, axes, c->dilation, 0);
    set_numbers(conv, CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, axes, c->stride, 0);
    finished(conv);
    EACH(i, 4)
        OK(cudnnBackendSetAttribute(op, names[i + 1], CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &parts[i]));
    set_factor(op, names[5], c->type, c->alpha), set_factor(op, names[6], c->type, c->beta);
    return finished(op);
}

static D pointwise(int mode, D a, D b, double scale, D result) {
    D kind = NEW(POINTWISE), op = NEW(OPERATION_POINTWISE);
    SET(kind, POINTWISE_MODE, POINTWISE_MODE, int, mode);
    SET(kind, POINTWISE_MATH_PREC, DATA_TYPE, int, F32);
    if (mode == CUDNN_POINTWISE_RELU_FWD && scale != 1) {
        if (!scale) SET(kind, POINTWISE_RELU_UPPER_CLIP, DOUBLE, double, .5);
        SET(kind, POINTWISE_RELU_LOWER_CLIP_SLOPE, DOUBLE, double, scale);
    }
    LINK(op, OPERATION_POINTWISE_PW_DESCRIPTOR, finished(kind));
    LINK(op, OPERATION_POINTWISE_XDESC, a);
    if (mode >= CUDNN_POINTWISE_RELU_BWD && mode < CUDNN_POINTWISE_CMP_EQ) {
        LINK(op, OPERATION_POINTWISE_DYDESC, b);
        LINK(op, OPERATION_POINTWISE_DXDESC, result);
        return finished(op);
    }
    if (b) LINK(op, OPERATION_POINTWISE_BDESC, b);
    LINK(op, OPERATION_POINTWISE_YDESC, result);
    set_factor(op, CUDNN_ATTR_OPERATION_POINTWISE_ALPHA1, F32, 1);
    set_factor(op, CUDNN_ATTR_OPERATION_POINTWISE_ALPHA2, F32, b ? scale : 1);
    return finished(op);
}

/* The first engine that is offered and keeps all the bits of a float. */
static D plan_of(D graph, bool is_exact) {
    EACH(fallback, 2) {
        D heuristics = NEW(ENGINEHEUR), configs[64];
        LINK(heuristics, ENGINEHEUR_OPERATION_GRAPH, graph);
        SET(heuristics, ENGINEHEUR_MODE, HEUR_MODE, int, fallback *CUDNN_HEUR_MODE_FALLBACK);
        if (cudnnBackendFinalize(heuristics)) continue;
        EACH(i, 64) configs[i] = NEW(ENGINECFG);
        GET(heuristics, ENGINEHEUR_RESULTS, BACKEND_DESCRIPTOR, 64, configs);
        OK(cudnnBackendDestroyDescriptor(heuristics));
        for (int64_t i = 0, count = found; i < count; i++) {
            D engine = NEW(ENGINE), plan = NEW(EXECUTION_PLAN);
            int notes[CUDNN_NUMERICAL_NOTE_TYPE_COUNT], rounds = 0;
            GET(configs[i], ENGINECFG_ENGINE, BACKEND_DESCRIPTOR, 1, &engine);
            GET(engine, ENGINE_NUMERICAL_NOTE, NUMERICAL_NOTE, LENGTH(notes), notes);
            EACH(k, found) rounds |= notes[k] <= CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS;
            SET(plan, EXECUTION_PLAN_HANDLE, HANDLE, cudnnHandle_t, dnn);
            LINK(plan, EXECUTION_PLAN_ENGINE_CONFIG, configs[i]);
            if (!(rounds && is_exact) && !cudnnBackendFinalize(plan)) return plan;
        }
    }
    return NULL;
}

static D stored_and_read(D plan) {
    static char text[1 << 24];
    D again = NEW(EXECUTION_PLAN);
    GET(plan, EXECUTION_PLAN_JSON_REPRESENTATION, CHAR, 0, NULL);
    GET(plan, EXECUTION_PLAN_JSON_REPRESENTATION, CHAR, found, text);
    SET(again, EXECUTION_PLAN_HANDLE, HANDLE, cudnnHandle_t, dnn);
    OK(cudnnBackendSetAttribute(again, CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION,
                                CUDNN_TYPE_CHAR, found, text));
    return finished(again);
}

enum way { AT_ONCE, CAPTURED, STORED };

static void run(enum way way, int count, D *operations) {
    D graph = NEW(OPERATIONGRAPH), pack = NEW(VARIANT_PACK);
    int64_t size, tensors = bound;
    bound = 0;
    OK(cudnnBackendSetAttribute(graph, CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR,
                                count, operations));
    SET(graph, OPERATIONGRAPH_HANDLE, HANDLE, cudnnHandle_t, dnn);
    D plan = plan_of(finished(graph), x.type == F32);
    if (!plan) return (void)printf("%s: no engine\n", title);
    if (way == STORED) plan = stored_and_read(plan);
    GET(plan, EXECUTION_PLAN_WORKSPACE_SIZE, INT64, 1, &size);
    OK(cudnnBackendSetAttribute(pack, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR,
                                tensors, pointers));
    OK(cudnnBackendSetAttribute(pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, tensors,
                                ids));
    SET(pack, VARIANT_PACK_WORKSPACE, VOID_PTR, void *, room(size));
    if (way == CAPTURED) OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudnnBackendExecute(dnn, plan, finished(pack)));
    if (way == CAPTURED) {
        cudaGraph_t captured;
        cudaGraphExec_t executable;
        OK(cudaStreamEndCapture(stream, &captured));
        OK(cudaGraphInstantiateWithFlags(&executable, captured, 0));
        OK(cudaGraphLaunch(executable, stream));
    }
    OK(cudaStreamSynchronize(stream));
    OK(cudnnBackendDestroyDescriptor(plan));
    OK(cudnnBackendDestroyDescriptor(graph));
    OK(cudnnBackendDestroyDescriptor(pack));
}

static void all_directions(const Case *c, enum way way) {
    prepare(c);
    Tensor out = another(y, c), dx = another(x, c), dw = another(w, c);
    run(way, 1, (D[]){convolution(c, 0, real(x), real(w), real(out))});
    blended("forward", out, forward, c->alpha, c->beta, c->type);
    run(way, 1, (D[]){convolution(c, 1, real(dx), real(w), real(y))});
    blended("data", dx, data_gradient, c->alpha, c->beta, c->type);
    run(way, 1, (D[]){convolution(c, 2, real(x), real(dw), real(y))});
    blended("filter", dw, filter_gradient, c->alpha, c->beta, c->type);
}

/* As PyTorch and XLA fuse them, though not in the order in which they run. */
static void fused(const Case *c, enum way way) {
    prepare(c);
    Tensor z = another(y, c), out = another(y, c), b = MAKE(c->type, c->layout, 1, y.size[1], 1, 1);
    D product = between(y), sum = between(y), biased = between(y);
    run(way, 4,
        (D[]){pointwise(CUDNN_POINTWISE_RELU_FWD, biased, NULL, 1, real(out)),
              convolution(c, 0, real(x), real(w), product),
              pointwise(CUDNN_POINTWISE_ADD, product, real(z), 3, sum),
              pointwise(CUDNN_POINTWISE_ADD, sum, real(b), 1, biased)});
    double *want = zeros(y.count);
    EACH(i, y.count) want[i] = fmax(forward[i] + 3 * z.v[i] + b.v[beside(&b, &y, i)], 0);
    same("fused", out, want);
}

static double applied(int mode, double a, double b) {
#define MODE(name, value) \
    if (mode == CUDNN_POINTWISE_##name) return value;
    MODE(MUL, a * b)
    MODE(SUB, a - b)
    MODE(DIV, a / b)
    MODE(MAX, fmax(a, b))
    MODE(MIN, fmin(a, b));
    MODE(ADD_SQUARE, a + b * b)
    MODE(ABS, fabs(a))
    MODE(NEG, -a)
    MODE(EXP, exp(a));
    MODE(ERF, erf(a))
    MODE(TANH_FWD, tanh(a))
    MODE(SIGMOID_FWD, 1 / (1 + exp(-a)));
    MODE(RELU_FWD, a < 0 ? a / 4 : a)
    MODE(ELU_FWD, a < 0 ? expm1(a) : a);
    MODE(GELU_FWD, a * (1 + erf(a / sqrt(2))) / 2)
    MODE(SOFTPLUS_FWD, log1p(exp(a)));
    MODE(GELU_APPROX_TANH_FWD, a * (1 + tanh(sqrt(2 / M_PI) * (a + .044715 * a * a * a))) / 2);
    MODE(SWISH_FWD, a / (1 + exp(-a)))
    MODE(RELU_BWD, a > 0 ? b : 0)
    MODE(IDENTITY, a);
    MODE(CEIL, ceil(a))
    MODE(FLOOR, floor(a))
    MODE(LOG, log(a))
    MODE(SQRT, sqrt(a));
    MODE(RSQRT, 1 / sqrt(a))
    MODE(RECIPROCAL, 1 / a)
    MODE(CMP_EQ, a == b)
    MODE(CMP_NEQ, a != b);
    MODE(CMP_GT, a > b)
    MODE(CMP_GE, a >= b)
    MODE(CMP_LT, a < b)
    MODE(CMP_LE, a <= b);
    int plain = mode - CUDNN_POINTWISE_RELU_BWD + CUDNN_POINTWISE_RELU_FWD;
    return b * (applied(plain, a + 1e-6, 0) - applied(plain, a - 1e-6, 0)) / 2e-6;
}

/* Each follows a convolution, where NVIDIA's library has an engine for it. */
static void every_mode(const Case *c) {
#define BINARY(name) {#name, CUDNN_POINTWISE_##name, true}
#define UNARY(name) {#name, CUDNN_POINTWISE_##name, false}
#define BOTH(name) UNARY(name##_FWD), BINARY(name##_BWD)
    static const struct {
        const char *name;
        int mode;
        bool is_binary;
    } MODES[] = {BINARY(MUL),       BINARY(SUB),        BINARY(DIV),
                 BINARY(MAX),       BINARY(MIN),        UNARY(ABS),
                 UNARY(NEG),        BINARY(ADD_SQUARE), UNARY(EXP),
                 UNARY(ERF),        BOTH(RELU),         BOTH(TANH),
                 BOTH(SIGMOID),     BOTH(ELU),          BOTH(GELU),
                 BOTH(SWISH),       BOTH(SOFTPLUS),     BOTH(GELU_APPROX_TANH),
                 UNARY(IDENTITY),   UNARY(CEIL),        UNARY(FLOOR),
                 UNARY(LOG),        UNARY(SQRT),        UNARY(RSQRT),
                 UNARY(RECIPROCAL), BINARY(CMP_EQ),     BINARY(CMP_NEQ),
                 BINARY(CMP_GT),    BINARY(CMP_GE),     BINARY(CMP_LT),
                 BINARY(CMP_LE)};
    prepare(c);
    double *want = zeros(y.count);
    Tensor z = another(y, c), out = another(y, c);
    EACH(k, LENGTH(MODES)) {
        int mode = MODES[k].mode;
        bool is_slope = mode >= CUDNN_POINTWISE_RELU_BWD && mode < CUDNN_POINTWISE_CMP_EQ;
        D product = between(y), other = MODES[k].is_binary ? real(z) : NULL;
        run(AT_ONCE, 2,
            (D[]){convolution(c, 0, real(x), real(w), product),
                  pointwise(mode, is_slope ? other : product, is_slope ? product : other,
                            other ? 1 : .25, real(out))});
        EACH(i, y.count)
            want[i] =
                is_slope ? applied(mode, z.v[i], forward[i]) : applied(mode, forward[i], z.v[i]);
        same(MODES[k].name, out, want);
    }
    Tensor scalar = MAKE(F32, LAST, 1, 1, 1, 1);
    D product = between(y);
    scalar.data = (void *)factor(F32, 1.5);
    run(AT_ONCE, 2,
        (D[]){convolution(c, 0, real(x), real(w), product),
              pointwise(CUDNN_POINTWISE_MUL, product, tensor(scalar, true), 1, real(out))});
    blended("by value", out, forward, 1.5, 0, c->type);
    product = between(y);
    run(AT_ONCE, 2,
        (D[]){convolution(c, 0, real(x), real(w), product),
              pointwise(CUDNN_POINTWISE_RELU_FWD, product, NULL, 0, real(out))});
    EACH(i, y.count) want[i] = fmin(fmax(forward[i], 0), .5);
    same("ceiling", out, want);

    Tensor sums = MAKE(F32, LAST, 1, y.size[1], 1, 1);
    D kind = NEW(REDUCTION), op = NEW(OPERATION_REDUCTION);
    SET(kind, REDUCTION_OPERATOR, REDUCTION_OPERATOR_TYPE, int, CUDNN_REDUCE_TENSOR_ADD);
    SET(kind, REDUCTION_COMP_TYPE, DATA_TYPE, int, F32);
    sums.v = zeros(sums.count), upload(&sums);
    LINK(op, OPERATION_REDUCTION_DESC, finished(kind));
    LINK(op, OPERATION_REDUCTION_XDESC, product = between(y));
    LINK(op, OPERATION_REDUCTION_YDESC, real(sums));
    run(AT_ONCE, 2, (D[]){convolution(c, 0, real(x), real(w), product), finished(op)});
    want = zeros(sums.count);
    EACH(i, y.count) want[beside(&sums, &y, i)] += forward[i];
    blended("reduction", sums, want, 1, 0, c->type);
}

static void misuse(void) {
    D empty = NEW(TENSOR), op = NEW(OPERATION_POINTWISE), whole = between(y);
    int64_t one = 1, size[8];

    KIND(cudnnBackendFinalize(empty));
    KIND(cudnnBackendSetAttribute(whole, CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, 1, &one));
    KIND(cudnnBackendSetAttribute(empty, CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_FLOAT, 1, &one));
    KIND(cudnnBackendSetAttribute(op, CUDNN_ATTR_OPERATION_POINTWISE_XDESC,
                                  CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &empty));
    KIND(cudnnBackendExecute(dnn, whole, whole));
    GET(whole, TENSOR_DIMENSIONS, INT64, 8, size);
    SHOW(found), SHOW(size[1]);
}

int main(void) {
    static const Case UNEVEN = {
        "uneven", F16, {2, 8, 5, 4}, {8, 8, 3, 2}, LAST, {1, 0}, {1, 1}, {1, 1}, 0, 1, 0, 1};
    start();
    EACH(i, LENGTH(CASES))
        if (CASES[i].layout != GAPS) all_directions(&CASES[i], AT_ONCE);
    all_directions(&UNEVEN, AT_ONCE);
    all_directions(&CASES[0], CAPTURED);
    fused(&CASES[0], AT_ONCE), fused(&CASES[5], CAPTURED), fused(&CASES[5], STORED);
    misuse();
    every_mode(&CASES[5]);
}
