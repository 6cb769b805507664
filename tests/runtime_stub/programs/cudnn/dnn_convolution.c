/* Convolutions through the older API. */
// build: -lcudnn -lcudart -lm
// cards: gfx1100 gfx942
// needs: rocm
#include "convolutions.h"

static cudnnFilterDescriptor_t filter;
static cudnnConvolutionDescriptor_t conv;

static void describe(const Case *c) {
    int size[5], format = c->layout == LAST ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW;
    prepare(c);
    OK(cudnnSetFilterNdDescriptor(filter, c->type, format, w.rank, w.size));
    OK(cudnnSetConvolutionNdDescriptor(conv, w.rank - 2, c->pad, c->stride, c->dilation,
                                       c->flips ? CUDNN_CONVOLUTION : CUDNN_CROSS_CORRELATION,
                                       c->type == F64 ? F64 : F32));
    OK(cudnnSetConvolutionGroupCount(conv, c->x[1] / c->w[1]));
    OK(cudnnSetConvolutionMathType(conv, c->type == F32 ? CUDNN_FMA_MATH : CUDNN_DEFAULT_MATH));
    OK(cudnnGetConvolutionNdForwardOutputDim(conv, x.d, filter, x.rank, size));
    OK(memcmp(size, y.size, x.rank * sizeof *size));
}

static void all_directions(const Case *c) {
    const void *alpha = factor(c->type, c->alpha), *beta = factor(c->type, c->beta);
    Tensor out = another(y, c), dx = another(x, c), dw = another(w, c);
    size_t size;
    int count;

    cudnnConvolutionFwdAlgoPerf_t f[8];
    OK(cudnnGetConvolutionForwardAlgorithm_v7(dnn, x.d, filter, conv, y.d, 8, &count, f));
    OK(cudnnGetConvolutionForwardWorkspaceSize(dnn, x.d, filter, conv, y.d, f->algo, &size));
    OK(cudnnConvolutionForward(dnn, alpha, x.d, x.data, filter, w.data, conv, f->algo, room(size),
                               size, beta, y.d, out.data));
    blended("forward", out, forward, c->alpha, c->beta, c->type);

    cudnnConvolutionBwdDataAlgoPerf_t d[8];
    OK(cudnnGetConvolutionBackwardDataAlgorithm_v7(dnn, filter, y.d, conv, x.d, 8, &count, d));
    OK(cudnnGetConvolutionBackwardDataWorkspaceSize(dnn, filter, y.d, conv, x.d, d->algo, &size));
    OK(cudnnConvolutionBackwardData(dnn, alpha, filter, w.data, y.d, y.data, conv, d->algo,
                                    room(size), size, beta, x.d, dx.data));
    blended("data", dx, data_gradient, c->alpha, c->beta, c->type);

    cudnnConvolutionBwdFilterAlgoPerf_t g[8];
    OK(cudnnGetConvolutionBackwardFilterAlgorithm_v7(dnn, x.d, y.d, conv, filter, 8, &count, g));
    OK(cudnnGetConvolutionBackwardFilterWorkspaceSize(dnn, x.d, y.d, conv, filter, g->algo, &size));
    OK(cudnnConvolutionBackwardFilter(dnn, alpha, x.d, x.data, y.d, y.data, conv, g->algo,
                                      room(size), size, beta, filter, dw.data));
    blended("filter", dw, filter_gradient, c->alpha, c->beta, c->type);
}

static void with_bias(const Case *c) {
    Tensor z = another(y, c), out = another(y, c), bias = MAKE(F32, FIRST, 1, y.size[1], 1, 1);
    int algorithm = CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM;
    double *want = zeros(y.count), *sums = zeros(bias.count);
    size_t size;
    OK(cudnnGetConvolutionForwardWorkspaceSize(dnn, x.d, filter, conv, y.d, algorithm, &size));
    OK(cudnnConvolutionBiasActivationForward(dnn, factor(F32, 2), x.d, x.data, filter, w.data, conv,
                                             algorithm, room(size), size, factor(F32, 3), z.d,
                                             z.data, bias.d, bias.data,
                                             activation(CUDNN_ACTIVATION_RELU, 0), y.d, out.data));
    EACH(i, y.count) want[i] = fmax(2 * forward[i] + 3 * z.v[i] + bias.v[beside(&bias, &y, i)], 0);
    same("fused", out, want);
    /* The sum is added to in place. */
    OK(cudnnConvolutionBiasActivationForward(
        dnn, factor(F32, 1), x.d, x.data, filter, w.data, conv, algorithm, room(size), size,
        factor(F32, 1), z.d, z.data, bias.d, bias.data, activation(CUDNN_ACTIVATION_IDENTITY, 0),
        z.d, z.data));
    EACH(i, y.count) want[i] = forward[i] + z.v[i] + bias.v[beside(&bias, &y, i)];
    same("fused in place", z, want);

    OK(cudnnConvolutionBackwardBias(dnn, factor(F32, 2), y.d, y.data, factor(F32, 1), bias.d,
                                    bias.data));
    EACH(i, y.count) sums[beside(&bias, &y, i)] += y.v[i];
    blended("bias", bias, sums, 2, 1, F32);
}

static void searches(const Case *c) {
    Tensor out = another(y, c), dx = another(x, c), dw = another(w, c);
    cudnnConvolutionFwdAlgoPerf_t f;
    cudnnConvolutionBwdDataAlgoPerf_t d;
    cudnnConvolutionBwdFilterAlgoPerf_t g;
    int count = 0, size = 1 << 20;
    void *work = room(size);
#define FOUND(result, call) printf(#result ": %d\n", !(call) && count == 1 && result.time > 0)
    FOUND(f, cudnnFindConvolutionForwardAlgorithm(dnn, x.d, filter, conv, y.d, 1, &count, &f));
    FOUND(d, cudnnFindConvolutionBackwardDataAlgorithm(dnn, filter, y.d, conv, x.d, 1, &count, &d));
    FOUND(g,
          cudnnFindConvolutionBackwardFilterAlgorithm(dnn, x.d, y.d, conv, filter, 1, &count, &g));
    FOUND(f, cudnnFindConvolutionForwardAlgorithmEx(dnn, x.d, x.data, filter, w.data, conv, y.d,
                                                    out.data, 1, &count, &f, work, size));
    FOUND(d, cudnnFindConvolutionBackwardDataAlgorithmEx(dnn, filter, w.data, y.d, y.data, conv,
                                                         x.d, dx.data, 1, &count, &d, work, size));
    FOUND(g, cudnnFindConvolutionBackwardFilterAlgorithmEx(
                 dnn, x.d, x.data, y.d, y.data, conv, filter, dw.data, 1, &count, &g, work, size));

    /* Programs that want no workspace name this algorithm, and ask for no size. */
    OK(cudnnConvolutionForward(dnn, factor(F32, 1), x.d, x.data, filter, w.data, conv, 0, NULL, 0,
                               factor(F32, 0), y.d, out.data));
    same("no workspace", out, forward);
    KIND(cudnnConvolutionForward(dnn, factor(F32, 1), x.d, x.data, filter, w.data, conv, 0, NULL, 0,
                                 factor(F32, 0), x.d, out.data));

    Tensor columns = MAKE(F32, FIRST, 1, w.count / w.size[0], y.size[0], y.size[2] * y.size[3]);
    OK(cudnnIm2Col(dnn, x.d, x.data, filter, conv, columns.data));
    double *rows = download(&columns), *product = zeros(y.count), error = 0;
    EACH(i, y.count)
        EACH(k, columns.size[1]) {
            int at[5];
            coordinates(at, &y, i);
            int column[] = {0, k, at[0], at[2] * y.size[3] + at[3]};
            product[i] += w.v[at[1] * columns.size[1] + k] * rows[index_of(&columns, column)];
        }
    EACH(i, y.count) error += fabs(product[i] - forward[i]);
    SHOW(error < 1e-9);
}

/* Sums of bytes are scaled, rounded and clamped. */
static void with_bytes(void) {
    signed char in[32], weights[16], out[32];
    cudnnTensorDescriptor_t t;
    EACH(i, 32) in[i] = i * 37 % 41 - 20, weights[i / 2] = i * 11 % 23 - 11;
    void *result = room(32);
    OK(cudnnCreateTensorDescriptor(&t));
    OK(cudnnSetTensor4dDescriptor(t, CUDNN_TENSOR_NHWC, CUDNN_DATA_INT8, 1, 4, 2, 4));
    OK(cudnnSetFilter4dDescriptor(filter, CUDNN_DATA_INT8, CUDNN_TENSOR_NHWC, 4, 4, 1, 1));
    OK(cudnnSetConvolution2dDescriptor(conv, 0, 0, 1, 1, 1, 1, 1, CUDNN_DATA_INT32));
    OK(cudnnSetConvolutionGroupCount(conv, 1));
    OK(cudnnConvolutionForward(dnn, factor(F32, .5), t, copied(in, 32), filter, copied(weights, 16),
                               conv, 1, room(1 << 20), 1 << 20, factor(F32, 0), t, result));
    OK(cudaStreamSynchronize(stream) ?: cudaMemcpy(out, result, 32, cudaMemcpyDeviceToHost));
    EACH(i, 32) printf("%d%c", out[i], i < 31 ? ' ' : '\n');
}

int main(void) {
    start();
    OK(cudnnCreateFilterDescriptor(&filter));
    OK(cudnnCreateConvolutionDescriptor(&conv));
    EACH(i, LENGTH(CASES)) {
        describe(&CASES[i]);
        all_directions(&CASES[i]);
        if (i == 0) with_bias(&CASES[i]), searches(&CASES[i]);
    }
    with_bytes();
    OK(cudnnDestroyFilterDescriptor(filter));
    OK(cudnnDestroyConvolutionDescriptor(conv));
    OK(cudnnDestroy(dnn));
}
