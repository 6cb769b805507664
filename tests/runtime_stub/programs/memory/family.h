/* What this family's programs share. */
#pragma once
#define _GNU_SOURCE
#define CUDA_ENABLE_DEPRECATED
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include "check.h"

enum { MIB = 1 << 20 };

/* Prints a call's result, and then something that it has set. */
#define ANSWER(call, value)                                                \
    do {                                                                   \
        int error_ = (call);                                               \
        printf("%s = %d, %s = %d\n", #call, error_, #value, (int)(value)); \
    } while (0)

static inline void show_bytes(const char *label, const void *from, int count) {
    unsigned char copy[64] = {0};
    OK(cudaMemcpy(copy, from, count, cudaMemcpyDefault));
    printf("%s:", label);
    for (int i = 0; i < count; i++) printf(" %d", copy[i]);
    printf("\n");
}

static inline cudaStream_t new_stream(void) {
    cudaStream_t stream;
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

/* A host function that holds its stream until the flag is set. */
static inline void hold(void *flag) {
    while (!*(volatile int *)flag) usleep(1000);
}

static inline CUmemAllocationProp physical_kind(int handles) {
    return (CUmemAllocationProp){
        CU_MEM_ALLOCATION_TYPE_PINNED, handles, {CU_MEM_LOCATION_TYPE_DEVICE}};
}

static inline void *map_whole(CUmemGenericAllocationHandle memory) {
    CUdeviceptr address;
    CUmemAccessDesc access = {{CU_MEM_LOCATION_TYPE_DEVICE}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    OK(cuMemAddressReserve(&address, 2 * MIB, 0, 0, 0));
    OK(cuMemMap(address, 2 * MIB, 0, memory, 0));
    OK(cuMemSetAccess(address, 2 * MIB, &access, 1));
    return (void *)address;
}

/* Runs the parts in turn, or the one whose number is the program's argument. */
#define RUN(...)                                                  \
    void (*parts[])(void) = {__VA_ARGS__};                        \
    OK(cudaSetDevice(0));                                         \
    for (int i = 0; i < (int)(sizeof parts / sizeof *parts); i++) \
        if (argc < 2 || atoi(argv[1]) == i) parts[i]()
