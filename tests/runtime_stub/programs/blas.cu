// cuBLAS: products of every form, and triangular solves. All values are exact in half precision.
#include <cublas_v2.h>

#include "check.h"

static const float A[] = {1, 2, 3, 4, 5, 6, 2, 0, 1, 1, 3, 2},
                   B[] = {1, 0, 2, 1, 3, 1, 0, 2, 2, 1, 1, 0};

template <class T> T *converted(const float *values, int count) {
    T copy[12];
    for (int i = 0; i < count; i++) copy[i] = (T)values[i];
    return on_device(count, copy);
}

template <class T> T **listed(T *first, int stride) {
    T *pointers[] = {first, first + stride};
    return on_device(2, pointers);
}

static void products(cublasHandle_t blas) {
    const float one = 1, two = 2, zero = 0;
    const cublasOperation_t N = CUBLAS_OP_N, T = CUBLAS_OP_T;
    float *a = on_device(12, A), *b = on_device(12, B), *c = on_device<float>(9);
    OK(cublasSgemm(blas, N, N, 2, 2, 3, &two, a, 2, b, 3, &zero, c, 2));
    fetch("NN", c, 4);
    OK(cublasSgemm(blas, T, T, 2, 2, 3, &one, a, 3, b, 2, &one, c, 2));
    fetch("TT, added", c, 4);
    OK(cublasSgemmStridedBatched(blas, T, N, 2, 2, 3, &one, a, 3, 6, b, 3, 0, &zero, c, 2, 4, 2));
    fetch("strided", c, 8);

    __half *ha = converted<__half>(A, 12), *hb = converted<__half>(B, 12),
           *hc = on_device<__half>(8);
    const __half h_one = 1, h_zero = 0;
    OK(cublasGemmEx(blas, N, T, 2, 2, 3, &h_one, ha, CUDA_R_16F, 2, hb, CUDA_R_16F, 2, &h_zero, hc,
                    CUDA_R_16F, 2, CUBLAS_COMPUTE_16F, CUBLAS_GEMM_DEFAULT_TENSOR_OP));
    fetch("half", hc, 4);
    OK(cublasSgemmEx(blas, N, N, 2, 2, 3, &one, ha, CUDA_R_16F, 2, hb, CUDA_R_16F, 3, &zero, c,
                     CUDA_R_32F, 2));
    fetch("half into float", c, 4);
    OK(cublasGemmBatchedEx(blas, N, N, 2, 2, 3, &one, (void **)listed(ha, 6), CUDA_R_16F, 2,
                           (void **)listed(hb, 6), CUDA_R_16F, 3, &zero, (void **)listed(c, 4),
                           CUDA_R_32F, 2, 2, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
    fetch("batched", c, 8);
    __nv_bfloat16 *ba = converted<__nv_bfloat16>(A, 12), *bc = on_device<__nv_bfloat16>(8);
    OK(cublasGemmStridedBatchedEx(blas, T, N, 2, 2, 3, &one, ba, CUDA_R_16BF, 3, 6, ba, CUDA_R_16BF,
                                  3, 0, &zero, bc, CUDA_R_16BF, 2, 4, 2, CUBLAS_COMPUTE_32F,
                                  CUBLAS_GEMM_DEFAULT));
    fetch("bfloat16", bc, 8);
    signed char *ia = converted<signed char>(A, 12);
    int *ic = on_device<int>(4), i_one = 1, i_zero = 0;
    OK(cublasGemmEx(blas, T, N, 2, 2, 4, &i_one, ia, CUDA_R_8I, 4, ia, CUDA_R_8I, 4, &i_zero, ic,
                    CUDA_R_32I, 2, CUBLAS_COMPUTE_32I, CUBLAS_GEMM_DEFAULT));
    fetch("int8", ic, 4);

    double *da = converted<double>(A, 12), *dc = on_device<double>(4);
    OK(cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE));
    OK(cublasDgemm(blas, N, N, 2, 2, 2, da + 2, da, 2, da, 2, da + 7, dc, 2));
    OK(cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_HOST));
    fetch("double, scalars on the device", dc, 4);

    SHOW(cublasSgemm(blas, N, N, 2, 2, 3, &one, a, 1, b, 3, &zero, c, 2));
    SHOW(cublasSgemm(blas, (cublasOperation_t)9, N, 2, 2, 3, &one, a, 2, b, 3, &zero, c, 2));
    SHOW(cublasSgemm(nullptr, N, N, 2, 2, 3, &one, a, 2, b, 3, &zero, c, 2));
    SHOW(cublasGemmEx(blas, N, N, 2, 2, 3, &one, a, CUDA_R_32F, 2, hb, CUDA_R_16F, 3, &zero, c,
                      CUDA_R_32F, 2, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
}

static void solves(cublasHandle_t blas) {
    const float triangles[] = {2, 1, 3, 4, 1, 2, 5, 2}, eight = 8;
    float *a = on_device(8, triangles);
    for (int choice = 0; choice < 16; choice++) {
        float *b = on_device(8, A);
        OK(cublasStrsmBatched(blas, cublasSideMode_t(choice & 1), cublasFillMode_t(choice >> 1 & 1),
                              cublasOperation_t(choice >> 2 & 1), cublasDiagType_t(choice >> 3), 2,
                              2, &eight, listed(a, 4), 2, listed(b, 4), 2, 2));
        fetch("solved", b, 8);
    }
    float *b = on_device(6, A);
    OK(cublasStrsm(blas, CUBLAS_SIDE_RIGHT, CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_N,
                   CUBLAS_DIAG_NON_UNIT, 3, 2, &eight, a, 2, b, 3));
    fetch("one solved", b, 6);
}

int main() {
    cublasHandle_t blas;
    cudaStream_t stream, found;
    cublasMath_t mode;
    OK(cublasCreate(&blas));
    OK(cudaStreamCreate(&stream));
    OK(cublasSetStream(blas, stream));
    SHOW((cublasGetStream(blas, &found), found == stream));
    OK(cublasSetMathMode(blas, CUBLAS_TF32_TENSOR_OP_MATH));
    SHOW((cublasGetMathMode(blas, &mode), mode));
    products(blas);
    solves(blas);
    puts(cublasGetStatusName(CUBLAS_STATUS_NOT_SUPPORTED));
    OK(cublasDestroy(blas));
}
