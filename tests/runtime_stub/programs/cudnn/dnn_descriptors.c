/* What descriptors keep, and what they refuse. */
// build: -lcudnn -lcudart -lm
#include "dnn.h"

#define FIELD(i) ((void *)&n[i])

static int n[12];
static double real[3];
static size_t size;

static void forget(void) {
    EACH(i, 12) n[i] = real[i % 3] = -7;
}

static void show(const char *what) {
    printf("%s:", what);
    EACH(i, 12)
        if (n[i] != -7) printf(" %d", n[i]);
    EACH(i, 3)
        if (real[i] != -7) printf(" %g", real[i]);
    printf("\n"), forget();
}
#define ASK(function, ...) (function(__VA_ARGS__) ? (void)puts("failed") : (void)0, show(#function))

int main(void) {
    forget();
    start();
    cudaStream_t current;
    OK(cudnnGetStream(dnn, &current));
    SHOW(current == stream), SHOW(cudnnGetVersion() / 10000), SHOW(cudnnGetCudartVersion() > 11000);
    SHOW(cudnnGetMaxDeviceVersion() >= 900);
    ASK(cudnnGetProperty, MAJOR_VERSION, n);
    SHOW(cudnnGraphVersionCheck() | cudnnOpsVersionCheck() | cudnnCnnVersionCheck() |
         cudnnAdvVersionCheck());
    puts(cudnnGetErrorString(CUDNN_STATUS_BAD_PARAM)), puts(cudnnGetErrorString(0));
    ASK(cudnnQueryRuntimeError, dnn, FIELD(0), CUDNN_ERRQUERY_BLOCKING, NULL);
    ASK(cudnnGetConvolutionForwardAlgorithmMaxCount, dnn, n);
    ASK(cudnnGetConvolutionBackwardDataAlgorithmMaxCount, dnn, n);
    ASK(cudnnGetConvolutionBackwardFilterAlgorithmMaxCount, dnn, n);

    cudnnTensorDescriptor_t t;
    OK(cudnnCreateTensorDescriptor(&t));
#define TENSOR_4D                                                                                 \
    ASK(cudnnGetTensor4dDescriptor, t, FIELD(0), n + 1, n + 2, n + 3, n + 4, n + 5, n + 6, n + 7, \
        n + 8)
    OK(cudnnSetTensor4dDescriptor(t, CUDNN_TENSOR_NHWC, F16, 2, 3, 4, 5));
    TENSOR_4D;
    OK(cudnnSetTensor4dDescriptorEx(t, F32, 2, 4, 9, 8, 400, 90, 10, 1));
    TENSOR_4D;
    OK(cudnnGetTensorSizeInBytes(t, &size));
    SHOW(size);

    cudnnFilterDescriptor_t f;
    OK(cudnnCreateFilterDescriptor(&f));
    OK(cudnnSetFilter4dDescriptor(f, F32, CUDNN_TENSOR_NHWC, 6, 4, 3, 2));
    ASK(cudnnGetFilter4dDescriptor, f, FIELD(0), FIELD(1), n + 2, n + 3, n + 4, n + 5);
    ASK(cudnnGetFilterNdDescriptor, f, 4, FIELD(0), FIELD(1), n + 2, n + 3);
    OK(cudnnGetFilterSizeInBytes(f, &size));
    SHOW(size);

    cudnnConvolutionDescriptor_t c;
    OK(cudnnCreateConvolutionDescriptor(&c));
    ASK(cudnnGetConvolutionGroupCount, c, n);
    OK(cudnnSetConvolutionMathType(c, CUDNN_TENSOR_OP_MATH));
    OK(cudnnSetConvolutionReorderType(c, CUDNN_NO_REORDER));
    OK(cudnnSetConvolution2dDescriptor(c, 1, 0, 2, 3, 1, 4, CUDNN_CROSS_CORRELATION, F32));
    ASK(cudnnGetConvolution2dDescriptor, c, n, n + 1, n + 2, n + 3, n + 4, n + 5, FIELD(6),
        FIELD(7));
    ASK(cudnnGetConvolutionNdDescriptor, c, 2, n, n + 1, n + 3, n + 5, FIELD(7), FIELD(8));
    ASK(cudnnGetConvolution2dForwardOutputDim, c, t, f, n, n + 1, n + 2, n + 3);
    ASK(cudnnGetConvolutionMathType, c, FIELD(0));
    ASK(cudnnGetConvolutionReorderType, c, FIELD(0));
    KIND(cudnnSetConvolution2dDescriptor(c, -1, 0, 1, 1, 1, 1, 1, F32));
    KIND(cudnnSetConvolution2dDescriptor(c, 0, 0, 0, 1, 1, 1, 1, F32));

    cudnnPoolingDescriptor_t p;
    OK(cudnnCreatePoolingDescriptor(&p));
    OK(cudnnSetPooling2dDescriptor(p, 2, 1, 3, 4, 1, 0, 2, 5));
    ASK(cudnnGetPooling2dDescriptor, p, FIELD(0), FIELD(1), n + 2, n + 3, n + 4, n + 5, n + 6,
        n + 7);
    ASK(cudnnGetPoolingNdDescriptor, p, 2, FIELD(0), FIELD(1), n + 2, n + 3, n + 5, n + 7);
    ASK(cudnnGetPooling2dForwardOutputDim, p, t, n, n + 1, n + 2, n + 3);
    KIND(cudnnSetPooling2dDescriptor(p, 0, 0, 0, 2, 0, 0, 1, 1));

    OK(cudnnSetTensorNdDescriptorEx(t, CUDNN_TENSOR_NHWC, F64, 5, (int[]){2, 3, 4, 5, 6}));
    ASK(cudnnGetTensorNdDescriptor, t, 5, FIELD(0), n + 1, n + 2, n + 7);
    ASK(cudnnGetTensorNdDescriptor, t, 2, FIELD(0), n + 1, n + 2, n + 7);
    KIND(cudnnSetTensor4dDescriptor(t, CUDNN_TENSOR_NCHW, F32, 2, -1, 4, 5));
    KIND(cudnnSetTensor4dDescriptor(t, CUDNN_TENSOR_NCHW, 99, 2, 3, 4, 5));
    KIND(cudnnSetTensor4dDescriptor(NULL, CUDNN_TENSOR_NCHW, F32, 2, 3, 4, 5));
    KIND(cudnnSetTensorNdDescriptor(t, F32, 9, (int[9]){1, 1, 1, 1, 1, 1, 1, 1, 1},
                                    (int[9]){1, 1, 1, 1, 1, 1, 1, 1, 1}));
    OK(cudnnDestroyTensorDescriptor(t));

    cudnnActivationDescriptor_t a = activation(CUDNN_ACTIVATION_ELU, 1.5);
    ASK(cudnnGetActivationDescriptor, a, FIELD(0), FIELD(1), real);
    OK(cudnnSetActivationDescriptorSwishBeta(a, 3));
    ASK(cudnnGetActivationDescriptorSwishBeta, a, real);
    KIND(cudnnSetActivationDescriptor(a, 99, 0, 0));
    OK(cudnnDestroyActivationDescriptor(a));

    cudnnOpTensorDescriptor_t o;
    OK(cudnnCreateOpTensorDescriptor(&o) ?: cudnnSetOpTensorDescriptor(o, 3, F32, 1));
    ASK(cudnnGetOpTensorDescriptor, o, FIELD(0), FIELD(1), FIELD(2));
    cudnnReduceTensorDescriptor_t r;
    OK(cudnnCreateReduceTensorDescriptor(&r) ?: cudnnSetReduceTensorDescriptor(r, 3, F64, 0, 1, 0));
    ASK(cudnnGetReduceTensorDescriptor, r, FIELD(0), FIELD(1), FIELD(2), FIELD(3), FIELD(4));
    cudnnLRNDescriptor_t l;
    OK(cudnnCreateLRNDescriptor(&l) ?: cudnnSetLRNDescriptor(l, 5, .25, .75, 2));
    ASK(cudnnGetLRNDescriptor, l, FIELD(0), real, real + 1, real + 2);
    KIND(cudnnSetLRNDescriptor(l, 17, .25, .75, 2));
    cudnnCTCLossDescriptor_t k;
    OK(cudnnCreateCTCLossDescriptor(&k) ?: cudnnSetCTCLossDescriptor_v9(k, F32, 1, 1, 20));
    ASK(cudnnGetCTCLossDescriptor, k, FIELD(0));
    ASK(cudnnGetCTCLossDescriptorEx, k, FIELD(0), FIELD(1), FIELD(2));
    ASK(cudnnGetCTCLossDescriptor_v8, k, FIELD(0), FIELD(1), FIELD(2), n + 3);
    ASK(cudnnGetCTCLossDescriptor_v9, k, FIELD(0), FIELD(1), FIELD(2), n + 3);

    cudnnRNNDescriptor_t net;
    cudnnDropoutDescriptor_t dropout;
    OK(cudnnCreateRNNDescriptor(&net) ?: cudnnCreateDropoutDescriptor(&dropout));
    OK(cudnnSetDropoutDescriptor(dropout, dnn, 0, NULL, 0, 0));
    OK(cudnnSetRNNDescriptor_v8(net, 0, CUDNN_LSTM, 3, 1, 0, F16, F32, 1, 7, 6, 5, 4, dropout, 1));
    ASK(cudnnGetRNNDescriptor_v8, net, NULL, FIELD(0), FIELD(1), FIELD(2), FIELD(3), FIELD(4),
        FIELD(5), FIELD(6), n + 7, n + 8, n + 9, n + 10, NULL, FIELD(11));
    OK(cudnnRNNSetClip_v8(net, 1, 1, -2, 3));
    ASK(cudnnRNNGetClip_v8, net, FIELD(0), FIELD(1), real, real + 1);
    ASK(cudnnRNNGetClip_v9, net, FIELD(0), real, real + 1);
    KIND(
        cudnnSetRNNDescriptor_v8(net, 0, CUDNN_LSTM, 2, 0, 0, F32, F32, 0, 7, 6, 9, 1, dropout, 0));
    cudnnRNNDataDescriptor_t data;
    OK(cudnnCreateRNNDataDescriptor(&data));
    OK(cudnnSetRNNDataDescriptor(data, F64, 2, 5, 2, 7, (int[]){3, 5}, &(double){1.5}));
    ASK(cudnnGetRNNDataDescriptor, data, FIELD(0), FIELD(1), n + 2, n + 3, n + 4, 2, n + 5, real);
    KIND(cudnnSetRNNDataDescriptor(data, F32, 0, 5, 2, 7, (int[]){3, 6}, NULL));

    Tensor x = MAKE(F32, FIRST, 2, 3, 4, 5), y = MAKE(F32, FIRST, 2, 3, 4, 4);
    const void *one = factor(F32, 1);
    SHOW(!cudnnAddTensor(dnn, one, x.d, x.data, one, y.d, y.data));
    KIND(cudnnTransformTensor(dnn, one, x.d, x.data, one, y.d, y.data));
    KIND(cudnnSoftmaxForward(dnn, 1, 1, one, x.d, x.data, one, y.d, y.data));
    KIND(cudnnActivationForward(dnn, activation(1, 0), one, x.d, NULL, one, x.d, x.data));
    char text[256] = "?";
    cudnnGetLastErrorString(text, sizeof text);
    SHOW(*text != '?');
    OK(cudnnDestroy(dnn));
}
