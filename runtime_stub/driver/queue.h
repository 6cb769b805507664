/* The queue of launches from the device (docs/formats.md, ptxc/driver/device_runtime.ptx). */
#pragma once
#include "driver/module.h"

/* In pinned memory, so that the host needs no copy: one might wait behind a stream that is held. */
struct queue_header {
    CUdeviceptr counters; /* in the card's memory, as there may be no atomics on the host's */
    uint32_t over_limit, full;
    char *records;
    uint32_t room, limit;
    uint64_t unused;
    int ordinal, device_count, runtime_version, cache_preference;
    int *attributes;
    uint64_t limits[LIMIT_COUNT];
    uint32_t *error_texts;
};

/* A kernel whose address is taken. That is the address of its description. */
struct addressed {
    struct addressed *next;
    CUdeviceptr address;
    CUmodule module;
    const char *variable;
    CUfunction _Atomic kernel; /* once it is loaded */
    int described;             /* 1 more than its dynamic_shared_limit when it was described */
};

struct queue {
    struct queue_header *header;
    CUstream stream; /* in which the grids run */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    /* Only a family's launch and run read the list, and nothing leaves it while one is pending. */
    struct addressed *_Atomic addressed;
    unsigned pending;
    struct nursery *nursery;
};

/* descriptions.c. The first two come before a family is queued, and the last before it runs. */
int open_queue(struct queue *queue);
void load_addressed(struct queue *queue);
int describe(struct queue *queue);

/* offspring.c: runs a grid in the queue's stream, and then all that it launches. */
int run_family(struct queue *queue, struct launch *launch);
