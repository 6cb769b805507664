/* Recurrent networks. Built for cuDNN 8, it takes the calls that 9 has dropped. */
// build: -lcudnn -lcudart -lm
// cards: gfx1100 gfx942
// needs: rocm
#include "dnn.h"

enum { STEPS = 3, BATCH = 3, HIDDEN = 4, WIDEST = 16 };
enum { PADDED, PACKED, BY_BATCH };

static const struct net {
    const char *name;
    int type, cell, layers, directions, input, layout, length[BATCH], biases, projection;
    bool skips, is_bare; /* the latter has no first states */
    double clip;
} NETS[] =
    {
        {"LSTM", F32, CUDNN_LSTM, 1, 1, 3, PACKED, {3, 3, 3}, CUDNN_RNN_DOUBLE_BIAS, HIDDEN},
        {"deep LSTM", F32, CUDNN_LSTM, 2, 2, 3, PACKED, {3, 2, 1}, CUDNN_RNN_DOUBLE_BIAS, HIDDEN},
        {"projected", F64, CUDNN_LSTM, 2, 2, 5, PADDED, {2, 3, 1}, CUDNN_RNN_DOUBLE_BIAS, 2},
        {"GRU", F32, CUDNN_GRU, 2, 2, 3, BY_BATCH, {2, 1, 3}, CUDNN_RNN_DOUBLE_BIAS, HIDDEN},
        {"half GRU", F16, CUDNN_GRU, 1, 1, 3, PACKED, {3, 3, 3}, CUDNN_RNN_SINGLE_REC_BIAS, HIDDEN},
        {"tanh", F32, CUDNN_RNN_TANH, 2, 1, 3, PACKED, {3, 3, 2}, CUDNN_RNN_NO_BIAS, HIDDEN, 0, 1},
        {"ReLU",
         F32,
         CUDNN_RNN_RELU,
         1,
         2,
         2,
         PADDED,
         {3, 3, 3},
         CUDNN_RNN_SINGLE_INP_BIAS,
         HIDDEN},
        {"skipping", F32, CUDNN_LSTM, 2, 1, 4, PACKED, {3, 3, 3}, CUDNN_RNN_DOUBLE_BIAS, HIDDEN, 1},
        {"clipped", F32, CUDNN_LSTM, 1, 1, 3, PACKED, {3, 3, 3}, 2, HIDDEN, 0, 0, .3},
},
  *net;

static Tensor x, y, dy, dx, hx, cx, hy, cy, dhy, dcy, dhx, dcx, weights, dw;
static int matrices[4][9], biases[4][9], gates; /* places among the weights, or -1 */
static double out[STEPS * BATCH * WIDEST], last_h[64], last_c[64];

static int row(int t, int n) {
    int before = n;
    EACH(s, t)
        EACH(k, BATCH) before += s < net->length[k];
    return net->layout == PACKED ? before : net->layout == PADDED ? t * BATCH + n : n * STEPS + t;
}

static double affine(int layer, int id, int unit, const double *values, int width) {
    double sum = biases[layer][id] < 0 ? 0 : weights.v[biases[layer][id] + unit];
    if (matrices[layer][id] < 0) return sum + values[unit];
    EACH(k, width) sum += weights.v[matrices[layer][id] + unit * width + k] * values[k];
    return sum;
}

static double sigmoid(double value) { return 1 / (1 + exp(-value)); }

static double clipped(double c) { return net->clip ? fmax(fmin(c, net->clip), -net->clip) : c; }

static void step(int layer, const double *in, int width, double *h, double *c) {
    double next[HIDDEN], a[4], b[4];
    EACH(u, HIDDEN) {
        EACH(g, gates) a[g] = affine(layer, g, u, in, width);
        EACH(g, gates) b[g] = affine(layer, gates + g, u, h, net->projection);
        if (net->cell == CUDNN_LSTM) {
            c[u] = sigmoid(a[1] + b[1]) * clipped(c[u]) + sigmoid(a[0] + b[0]) * tanh(a[2] + b[2]);
            next[u] = sigmoid(a[3] + b[3]) * tanh(clipped(c[u]));
        } else if (net->cell == CUDNN_GRU) {
            double keep = sigmoid(a[1] + b[1]);
            next[u] = (1 - keep) * tanh(a[2] + sigmoid(a[0] + b[0]) * b[2]) + keep * h[u];
        } else next[u] = net->cell == CUDNN_RNN_TANH ? tanh(*a + *b) : fmax(*a + *b, 0);
    }
    EACH(u, net->projection)
        h[u] = net->projection < HIDDEN ? affine(layer, 8, u, next, HIDDEN) : next[u];
}

static double loss(void) {
    int size = net->projection, wide = size * net->directions;
    memset(out, 0, sizeof out);
    EACH(n, BATCH) {
        double in[STEPS][WIDEST], result[STEPS][WIDEST];
        EACH(t, net->length[n])
            EACH(k, net->input) in[t][k] = x.v[row(t, n) * net->input + k];
        EACH(depth, net->layers) {
            EACH(back, net->directions) {
                int layer = depth * net->directions + back, state = layer * BATCH + n;
                double *h = last_h + state * size, *c = last_c + state * HIDDEN;
                EACH(u, size) h[u] = net->is_bare ? 0 : hx.v[state * size + u];
                EACH(u, HIDDEN) c[u] = cx.v[state * HIDDEN + u];
                EACH(s, net->length[n]) {
                    int t = back ? net->length[n] - 1 - s : s;
                    step(layer, in[t], depth ? wide : net->input, h, c);
                    EACH(u, size) result[t][back * size + u] = h[u];
                }
            }
            memcpy(in, result, sizeof in);
        }
        EACH(t, net->length[n])
            EACH(k, wide) out[row(t, n) * wide + k] = in[t][k];
    }
    return dot(out, dy) + (net->is_bare ? 0 : dot(last_h, dhy)) + (gates == 4) * dot(last_c, dcy);
}

static cudnnRNNDataDescriptor_t sequences(int width) {
    static double zero;
    cudnnRNNDataDescriptor_t made;
    OK(cudnnCreateRNNDataDescriptor(&made));
    OK(cudnnSetRNNDataDescriptor(made, net->type, net->layout, STEPS, BATCH, width, net->length,
                                 &zero));
    return made;
}

static int place_of(const void *address) {
    return address ? (int)((char *)address - (char *)weights.data) / bytes(net->type) : -1;
}

static cudnnRNNDescriptor_t rnn;
static size_t weight_bytes, work, kept;
#define STATE(t) (net->is_bare ? NULL : (t).data)

#if CUDNN_MAJOR == 8
#include "older_recurrent.h"
#else
static void describe(cudnnDropoutDescriptor_t dropout) {
    OK(cudnnSetRNNDescriptor_v8(
        rnn, CUDNN_RNN_ALGO_STANDARD, net->cell, net->biases, net->directions - 1, net->skips,
        net->type, net->type == F64 ? F64 : F32,
        net->type == F32 ? CUDNN_FMA_MATH : CUDNN_DEFAULT_MATH, net->input, HIDDEN, net->projection,
        net->layers, dropout, net->layout != PACKED));
    if (net->clip) OK(cudnnRNNSetClip_v9(rnn, CUDNN_RNN_CLIP_MINMAX, -net->clip, net->clip));
    OK(cudnnGetRNNWeightSpaceSize(dnn, rnn, &weight_bytes));
}

static void find(int layer, int id, void **matrix, void **bias) {
    cudnnTensorDescriptor_t m, b;
    int rank, size[3] = {0}, stride[3];
    cudnnDataType_t type;
    OK(cudnnCreateTensorDescriptor(&m) ?: cudnnCreateTensorDescriptor(&b));
    OK(cudnnGetRNNWeightParams(dnn, rnn, layer, weight_bytes, weights.data, id, m, matrix, b,
                               bias));
    if (!*matrix) return;
    OK(cudnnGetTensorNdDescriptor(m, 3, &type, &rank, size, stride));
    int width = layer < net->directions ? net->input : net->projection * net->directions;
    OK(rank != 3 || size[0] != 1 || size[1] != (id == 8 ? net->projection : HIDDEN));
    OK(size[2] != (id == 8 ? HIDDEN : id < gates ? width : net->projection));
}

static void run(bool trains) {
    cudnnRNNDataDescriptor_t in = sequences(net->input), result = sequences(y.size[2]);
    OK(cudnnGetRNNTempSpaceSizes(dnn, rnn, trains, in, &work, &kept));
    void *space = room(work), *reserve = room(kept), *lengths = copied(net->length, 4 * BATCH);
    OK(cudnnRNNForward(dnn, rnn, trains, lengths, in, x.data, result, y.data, hx.d, STATE(hx),
                       hy.data, cx.d, cx.data, cy.data, weight_bytes, weights.data, work, space,
                       kept, trains ? reserve : NULL));
    if (!trains) return;
    OK(cudnnRNNBackwardData_v8(dnn, rnn, lengths, result, y.data, dy.data, in, dx.data, hx.d,
                               STATE(hx), STATE(dhy), dhx.data, cx.d, cx.data, dcy.data, dcx.data,
                               weight_bytes, weights.data, work, space, kept, reserve));
    OK(cudnnRNNBackwardWeights_v8(dnn, rnn, CUDNN_WGRAD_MODE_ADD, lengths, in, x.data, hx.d,
                                  STATE(hx), result, y.data, weight_bytes, dw.data, work,
                                  room(work), kept, reserve));
    OK(cudnnDestroyRNNDataDescriptor(in));
}
#endif

static void prepare(float share) {
    cudnnDropoutDescriptor_t dropout;
    size_t size;
    int rows = net->layout == PACKED ? row(STEPS, 0) : STEPS * BATCH;
    int layers = net->layers * net->directions;
    gates = (int[]){1, 1, 4, 3}[net->cell];
    OK(cudnnCreateDropoutDescriptor(&dropout) ?: cudnnDropoutGetStatesSize(dnn, &size));
    OK(cudnnSetDropoutDescriptor(dropout, dnn, share, share ? room(size) : NULL, size, 1));
    OK(cudnnCreateRNNDescriptor(&rnn));
    Tensor *all[] = {&x, &dx, &y, &dy, &hx, &hy, &dhy, &dhx, &cx, &cy, &dcy, &dcx};
    EACH(i, 12) {
        int widths[] = {net->input, net->projection * net->directions, net->projection, HIDDEN};
        *all[i] = i < 4 ? MAKE(net->type, FIRST, 1, rows, widths[i / 2])
                        : MAKE(net->type, FIRST, layers, BATCH, widths[1 + i / 4]);
    }
    describe(dropout);
    weights = MAKE(net->type, FIRST, 1, 1, (int)weight_bytes / bytes(net->type));
    dw = make(net->type, FIRST, weights.size);
    EACH(layer, layers)
        EACH(id, 2 * gates + (net->projection < HIDDEN)) {
            void *matrix = NULL, *bias = NULL;
            find(layer, id, &matrix, &bias);
            matrices[layer][id] = place_of(matrix), biases[layer][id] = place_of(bias);
        }
}

static void check(void) {
    snprintf(title, sizeof title, "%s", net->name);
    prepare(0);
    printf("%s: %zu bytes of weights:", title, weight_bytes);
    EACH(layer, net->layers * net->directions)
        EACH(id, 2 * gates + (net->projection < HIDDEN)) {
            if (id % gates == 0) printf(" %d+%d", matrices[layer][id], biases[layer][id]);
        }
    printf("\n");
    loss();
    run(false), same("inference", y, out), upload(&y);
    run(true), same("y", y, out), same("hy", hy, last_h);
    if (gates == 4) same("cy", cy, last_c);
    double *slopes = gradient(loss, x), *got = download(&dx);
    EACH(i, x.count)
        if (!slopes[i]) slopes[i] = got[i]; /* nothing is promised of the padding */
    same("dx", dx, slopes);
    if (!net->is_bare) same("dhx", dhx, gradient(loss, hx));
    if (gates == 4) same("dcx", dcx, gradient(loss, cx));
    blended("dw", dw, gradient(loss, weights), 1, 1, net->type);
    OK(cudnnDestroyRNNDescriptor(rnn));
}

/* With ReLU and nothing added, the loss is the dot product of the input and its gradient. So both
 * passes must drop the same units. */
static void with_dropout(void) {
    net = &(struct net){"", F32, CUDNN_RNN_RELU, 3, 1, 3, PACKED, {3, 3, 3}, 0, HIDDEN, 0, 1};
    prepare(.3f);
    EACH(i, weights.count) weights.v[i] = fabs(weights.v[i]) / 2;
    EACH(i, x.count) x.v[i] = fabs(x.v[i]);
    upload(&weights), upload(&x);
    double plain = loss();
    run(false);
    SHOW(fabs(dot(download(&y), dy) - plain) < 1e-3);
    run(true);
    double dropped = dot(download(&y), dy);
    SHOW(fabs(dropped - plain) > 1e-2), SHOW(fabs(dot(download(&dx), x) - dropped) < 1e-3);
    double *slopes = download(&dw), first_layer = 0;
    EACH(i, HIDDEN * 3) first_layer += (slopes[i] - dw.v[i]) * weights.v[i];
    SHOW(fabs(first_layer - dropped) < 1e-3);
}

int main(void) {
    start();
    for (net = NETS; net < NETS + LENGTH(NETS); net++) check();
    with_dropout();
}
