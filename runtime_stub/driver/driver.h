/* What the files of libcuda.so.1 share. */
#pragma once
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "common/libcuda.h"

/* The version of CUDA that the driver claims. */
enum { DRIVER_VERSION = 13050 };

/* HIP's functions. One that the library lacks says so and returns "not supported". */
extern struct hip {
#define HIP(name, ...) int (*name)(__VA_ARGS__);
#define FORWARD(needs, driver, runtime, ...) HIP(__VA_ARGS__)
#define FORWARD_STREAM FORWARD
#define SHARED(...)
#define SHARED_STREAM SHARED
#include "common/calls.def"
#undef HIP
#undef FORWARD
#undef FORWARD_STREAM
#undef SHARED
#undef SHARED_STREAM
} hip;

struct context {
    struct device *device;
    _Atomic unsigned flags;
    _Atomic int cache_preference;
    _Atomic int users;      /* of a primary context; any other has one until it is destroyed */
    atomic_bool retained;   /* by the runtime */
    _Atomic CUresult fault; /* of a kernel, which stays until the context is emptied */
    _Atomic CUdeviceptr overflow_pool;
};

struct device {
    int card;    /* HIP's number */
    int ordinal; /* CUDA's number, or -1 where CUDA_VISIBLE_DEVICES hides it */
    size_t lds;  /* for one block, whatever the properties report */
    hipDeviceProp_tR0600 properties;
    struct context primary;
};

/* start.c. The counts are fixed once cuInit has succeeded. */
extern struct device *cards, **devices;
extern int card_count, device_count;
/* Why no call can be served: cuInit has not succeeded, or the process has forked or is exiting. */
extern _Atomic CUresult unavailable;
/* Guards the lists and maps that all threads share. It is held briefly, and across a fork. */
extern pthread_mutex_t registry_lock;

/* The stub has no use for the primary context's count: a thread that holds it can go on. */
extern __thread CUcontext current;

/* These two are for the calls that choose or describe a device or a context. */
static inline CUresult serving(void) { return unavailable; }

static inline CUresult has_context(void) {
    TRY(serving());
    if (!current) return CUDA_ERROR_INVALID_CONTEXT;
    bool lives = current->users || current == &current->device->primary;
    return lives ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

/* These two are for all other calls, which fail once a kernel has. */
static inline CUresult started(void) { return serving() ?: current ? current->fault : 0; }
static inline CUresult in_context(void) { return has_context() ?: current->fault; }

/* errors.c. Returns HIP's error, and keeps it in the context if it is a kernel's. */
int keep_fault(int error);
/* The driver's error for one of HIP's or the runtime's. */
CUresult driver_error(int error);
#define CALL_HIP(needs, call) (needs() ? needs() : driver_error(hip.call))

/* registry.c: sets the compute capability by the modules that are registered so far. */
void choose_cc(void);

/* device.c */
/* `shared_limit` is the shared memory to report for a block, or 0 for the card's. */
void adapt_properties(hipDeviceProp_tR0600 *properties, size_t shared_limit);
CUresult find_device(struct device **device, int ordinal);
CUresult to_card(int *ordinal);

/* memory.c: frees what a context allocated; a primary one's memory goes with hipDeviceReset. */
void free_memory_of(CUcontext context);

/* array.c */
struct array {
    CUDA_ARRAY3D_DESCRIPTOR shape;
    CUdeviceptr data;
    size_t row_pitch, slice_pitch;
    unsigned levels; /* how many there are, in the first; else 0 */
};
/* Whether Depth is a third dimension, and not a count of layers or faces. */
bool is_solid(const CUDA_ARRAY3D_DESCRIPTOR *shape);
CUresult find_format(const struct format **found, int format, unsigned channels);

/* copy.c: the two ends of a copy, as addresses and pitches. */
struct end {
    CUdeviceptr at;
    size_t row_pitch, slice_pitch;
};
CUresult find_ends(struct end *to, struct end *from, const CUDA_MEMCPY3D *copy);

/* overflow.c */
CUresult read_shared_limit(size_t *limit);
void free_overflow_pool(void);

/* launch.c: checks a launch and finds its HIP function. The launch may then point into `room`. */
struct launch_room {
    void *extra[5];
    void **arguments; /* allocated, for an overflow variant alone */
};
static inline void free_room(struct launch_room *room) {
    if (room->arguments) free(room->arguments);
}
#define LAUNCH_ROOM(name) __attribute__((cleanup(free_room))) struct launch_room name = {0}
int prepare_launch(Handle *function, struct launch *launch, struct launch_room *room);
