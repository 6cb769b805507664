/* What the test programs share. They print only what must be the same on every GPU. */
#pragma once
#include <stdio.h>
#include <stdlib.h>

/* Prints a call's result, or any other number. */
#define SHOW(...) printf("%s = %lld\n", #__VA_ARGS__, (long long)(__VA_ARGS__))

#define OK(...)                                                         \
    do {                                                                \
        int result_ = (int)(__VA_ARGS__);                               \
        if (result_) printf("FAILED %s = %d\n", #__VA_ARGS__, result_); \
    } while (0)

#ifdef __cplusplus
template <class T> void print(const char *label, const T *values, int count) {
    printf("%s:", label);
    for (int i = 0; i < count; i++) printf(" %g", (double)values[i]);
    printf("\n");
}
#endif

#if defined __cplusplus && defined CUDART_VERSION
template <class T> T *on_device(int count, const T *values = nullptr) {
    T *made;
    OK(cudaMalloc(&made, count * sizeof(T)));
    OK(values ? cudaMemcpy(made, values, count * sizeof(T), cudaMemcpyHostToDevice)
              : cudaMemset(made, 0, count * sizeof(T)));
    return made;
}

template <class T> void fetch(const char *label, const T *values, int count) {
    T copy[64] = {};
    OK(cudaDeviceSynchronize());
    OK(cudaMemcpy(copy, values, count * sizeof(T), cudaMemcpyDeviceToHost));
    print(label, copy, count);
}
#endif
