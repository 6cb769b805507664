/* Three static copies of the runtime beside a shared one: what they share, and what they do not. */
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <pthread.h>

#include "check.h"

#define CALL(library, name, ...) ((int (*)())dlsym(library, #name))(__VA_ARGS__)

static void *open_copy(const char *name) {
    void *library = dlopen(name, RTLD_NOW);
    if (!library) puts(dlerror()), exit(1);
    return library;
}

static void *in_another_thread(void *library) {
    SHOW(CALL(library, peek));
    SHOW(CALL(library, fail));
    return NULL;
}

int main(void) {
    void *first = open_copy("./libcopy.13.so"), *twin = open_copy("./libcopy.13.so.stripped");
    void *older = open_copy("./libcopy.12.so");
    SHOW(CALL(first, version)), SHOW(CALL(twin, version)), SHOW(CALL(older, version));
    SHOW(CALL(first, bumped_total)), SHOW(CALL(first, bumped_total));
    SHOW(CALL(twin, bumped_total)), SHOW(CALL(older, bumped_total));

    SHOW(CALL(first, fail));
    SHOW(CALL(first, peek)), SHOW(CALL(twin, peek)), SHOW(CALL(older, peek));
    SHOW(cudaGetLastError());
    SHOW(cudaMalloc(NULL, 4));
    SHOW(CALL(twin, take)), SHOW(CALL(first, take)), SHOW(CALL(first, take));
    SHOW(cudaGetLastError());

    pthread_t thread;
    SHOW(CALL(older, fail));
    OK(pthread_create(&thread, NULL, in_another_thread, older) || pthread_join(thread, NULL));
    SHOW(CALL(older, take)), SHOW(CALL(older, take));

    void *memory;
    int value = 0;
    OK(cudaMalloc(&memory, 4));
    OK(CALL(older, fill, memory, 1));
    OK(cudaMemcpy(&value, memory, 4, cudaMemcpyDeviceToHost));
    SHOW(value);

    for (int round = 0; round < 2; round++) {
        SHOW(CALL(first, fail));
        OK(dlclose(first));
        SHOW(dlopen("./libcopy.13.so", RTLD_NOW | RTLD_NOLOAD) != NULL);
        first = open_copy("./libcopy.13.so");
        SHOW(CALL(first, peek)), SHOW(CALL(first, bumped_total));
    }
    SHOW(CALL(twin, bumped_total));
}
