/* What kernels tell the stub through pinned memory (docs/formats.md, ptxc/emit/channel.py): that an
 * assertion failed, and, where HIP has no hostcalls, what they print. */
#pragma once
#include "driver/driver.h"

struct record {
    uint64_t word;
    uint32_t message;       /* the ticket of its first record */
    _Atomic uint32_t stamp; /* its own ticket plus 1, and its kind */
};

struct pinned {
    _Atomic uint32_t asserted, wanted_heap;
    uint64_t unused;
    struct record ring[];
};

/* A message whose end has not come yet. */
struct message {
    struct message *next;
    uint32_t ticket;
    bool to_stderr;
    size_t count, room;
    uint64_t *words;
};

enum { BUCKETS = 4096 };

struct channel {
    struct pinned *pinned;
    struct {
        struct pinned *pinned;
        CUdeviceptr counter; /* of tickets; NULL where hostcalls print */
        uint64_t mask;
    } given;
    uint32_t next; /* ticket to read */
    struct message *open[BUCKETS];
};

/* output.c: takes the channel from the current device, and drops its unfinished messages. */
struct channel *detach_channel(void);
