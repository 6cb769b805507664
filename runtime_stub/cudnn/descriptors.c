/* The descriptors of tensors and filters. */
#include <stdlib.h>

#include "cudnn/cudnn.h"

DESCRIPTOR(Tensor, Tensor, 0)
DESCRIPTOR(Filter, Tensor, 0)

static int set(Tensor *t, int type, int format, int rank, const int *size, const int *stride) {
    if (!t || !size || rank < 1 || !IN_RANGE(type, CUDNN_DATA_FAST_FLOAT_FOR_FP8) ||
        !IN_RANGE(format, CUDNN_TENSOR_NCHW_VECT_C))
        return BAD;
    if (rank > CUDNN_DIM_MAX || !element_size(type) || format == CUDNN_TENSOR_NCHW_VECT_C)
        return REFUSED;
    int64_t sizes[CUDNN_DIM_MAX];
    double count = 1;
    for (int i = 0; i < rank; i++) {
        if (size[i] < 1 || (stride && stride[i] < (size[i] > 1))) return BAD;
        count *= sizes[i] = size[i];
    }
    if (count > 0x1p48) return REFUSED;
    *t = packed(type, rank, sizes, format == CUDNN_TENSOR_NHWC);
    t->format = format;
    for (int i = 0; stride && i < rank; i++) t->stride[i] = stride[i];
    return 0;
}

int cudnnSetTensorNdDescriptor(Tensor *t, int type, int rank, const int *size, const int *stride) {
    return stride ? set(t, type, CUDNN_TENSOR_NCHW, rank, size, stride) : BAD;
}

int cudnnSetTensorNdDescriptorEx(Tensor *t, int format, int type, int rank, const int *size) {
    return set(t, type, format, rank, size, NULL);
}

int cudnnSetTensor4dDescriptor(Tensor *t, int format, int type, int n, int c, int h, int w) {
    return set(t, type, format, 4, (int[]){n, c, h, w}, NULL);
}

int cudnnSetTensor4dDescriptorEx(Tensor *t, int type, int n, int c, int h, int w, int n_stride,
                                 int c_stride, int h_stride, int w_stride) {
    return set(t, type, CUDNN_TENSOR_NCHW, 4, (int[]){n, c, h, w},
               (int[]){n_stride, c_stride, h_stride, w_stride});
}

int cudnnSetFilterNdDescriptor(Tensor *t, int type, int format, int rank, const int *size) {
    return set(t, type, format, rank, size, NULL);
}

int cudnnSetFilter4dDescriptor(Tensor *t, int type, int format, int k, int c, int h, int w) {
    return set(t, type, format, 4, (int[]){k, c, h, w}, NULL);
}

int cudnnGetTensorNdDescriptor(Tensor *t, int room, int *type, int *rank, int *size, int *stride) {
    if (!t || room < 0) return BAD;
    PUT(type, t->type), PUT(rank, t->rank);
    for (int i = 0; i < room && i < t->rank; i++) {
        if (size) size[i] = (int)t->size[i];
        if (stride) stride[i] = (int)t->stride[i];
    }
    return 0;
}

int cudnnGetTensor4dDescriptor(Tensor *t, int *type, int *n, int *c, int *h, int *w, int *n_stride,
                               int *c_stride, int *h_stride, int *w_stride) {
    int *sizes[] = {n, c, h, w}, *strides[] = {n_stride, c_stride, h_stride, w_stride};
    if (!t) return BAD;
    PUT(type, t->type);
    for (int i = 0; i < 4; i++) PUT(sizes[i], (int)t->size[i]), PUT(strides[i], (int)t->stride[i]);
    return 0;
}

int cudnnGetFilterNdDescriptor(Tensor *t, int room, int *type, int *format, int *rank, int *size) {
    TRY(cudnnGetTensorNdDescriptor(t, room, type, rank, size, NULL));
    return PUT(format, t->format), 0;
}

int cudnnGetFilter4dDescriptor(Tensor *t, int *type, int *format, int *k, int *c, int *h, int *w) {
    TRY(cudnnGetTensor4dDescriptor(t, type, k, c, h, w, NULL, NULL, NULL, NULL));
    return PUT(format, t->format), 0;
}

int cudnnGetTensorSizeInBytes(Tensor *t, size_t *size) {
    return t && size ? (*size = t->rank ? bytes_of(t) : 0, 0) : BAD;
}
