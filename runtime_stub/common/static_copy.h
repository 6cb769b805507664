/* A static copy of NVIDIA's runtime. The audit module redirects it; libcudart serves it. */
#pragma once
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* The function's first bytes become a jump to `jump`, with this structure's address in %rax. */
struct entry {
    void *jump;
    struct static_copy *copy;
    void *function; /* the stub's, if it has one of that name */
    const char *name;
    uintptr_t address;
};

struct static_copy {
    struct static_copy *next;
    long space; /* the loader's namespace */
    int version, count;
    bool is_bound, has_key;
    pthread_key_t key; /* to each thread's last error */
    struct entry entries[];
};

/* libcudart's `ptxc_bind_copy`, which is given its own handle. It sets every `jump`. */
typedef void BindCopy(struct static_copy *copy, void *library);
