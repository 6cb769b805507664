/* A library with a copy of the runtime of its own, for copies.c. */
#include <cuda_runtime_api.h>

int fail(void) { return cudaSetDevice(99); }
int peek(void) { return cudaPeekAtLastError(); }
int take(void) { return cudaGetLastError(); }

int version(void) {
    int number = 0;
    cudaRuntimeGetVersion(&number);
    return number;
}

/* Both structures are passed on the stack. */
int fill(void *memory, int byte) {
    struct cudaPitchedPtr rows = {memory, 4, 4, 1};
    return cudaMemset3DAsync(rows, byte, (struct cudaExtent){4, 1, 1}, NULL);
}
