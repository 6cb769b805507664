// Prints the nanoseconds of a call: straight to hipBLAS, and through cuBLAS and cuBLASLt. Last
// comes the number of hipBLASLt's searches.
#include <cublasLt.h>
#include <cublas_v2.h>
#include <dlfcn.h>

#include <cstdio>

#include "timing.h"

#define TIME(...) printf("%f\n", nanoseconds([&] { return __VA_ARGS__; }))

int main() {
    void *library = dlopen(getenv("PTXC_HIPBLAS_LIBRARY"), RTLD_NOW);
    auto direct = (decltype(&cublasSaxpy))dlsym(library, "hipblasSaxpy");
    const auto N = CUBLAS_OP_N;
    const float one = 1, zero = 0;
    alignas(16) float x[4], *bias = x;
    cublasHandle_t blas;
    if (cublasCreate(&blas)) return 1;
    TIME(direct(blas, 8, &one, x, 1, x, 1));
    TIME(cublasSaxpy(blas, 8, &one, x, 1, x, 1));
    TIME(cublasStrsm(blas, CUBLAS_SIDE_RIGHT, CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_C, CUBLAS_DIAG_UNIT,
                     8, 8, &one, x, 8, x, 8));
    TIME(cublasSgemm(blas, N, N, 8, 8, 8, &one, x, 8, x, 8, &zero, x, 8));

    cublasLtMatmulDescOpaque_t how;
    cublasLtMatrixLayoutOpaque_t m;
    const auto epilogue = CUBLASLT_EPILOGUE_BIAS;
    cublasLtMatmulDescInit(&how, CUBLAS_COMPUTE_32F, CUDA_R_32F);
    cublasLtMatmulDescSetAttribute(&how, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof epilogue);
    cublasLtMatmulDescSetAttribute(&how, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &bias, sizeof bias);
    cublasLtMatrixLayoutInit(&m, CUDA_R_16F, 8, 8, 8);
    auto lt = (cublasLtHandle_t)blas;
    TIME(cublasLtMatmul(lt, &how, &one, x, &m, x, &m, &zero, x, &m, x, &m, nullptr, nullptr, 0, 0));
    printf("%ld\n", *(long *)dlsym(library, "searches"));
}
