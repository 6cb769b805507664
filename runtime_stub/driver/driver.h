/* What the files of libcuda.so.1 share. */
#pragma once
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/libcuda.h"

/* The version of CUDA that the driver claims. */
enum { DRIVER_VERSION = 13050 };

#define OR_SIMULATE "\n  help: `ptxc run --simulate gfx1100 -- PROGRAM` needs no card and no ROCm"

struct context {
    struct device *device;
    _Atomic unsigned flags;
    _Atomic int cache_preference;
    _Atomic int users;      /* of a primary context; any other has one until it is destroyed */
    atomic_bool retained;   /* by the runtime */
    _Atomic CUresult fault; /* of a kernel, which stays until the context is emptied */
    _Atomic CUdeviceptr overflow_pool;
    _Atomic uint64_t id;         /* once it has been asked for */
    CUcontext parent;            /* of a green context: the primary one */
    unsigned multiprocessors;    /* of a green context */
    CUstream joiner, gatekeeper; /* for an event that stands for all its work, or holds all up */
    CUevent joint, gate;
};

/* Memory and modules that are made in a green context are the primary one's. */
static inline CUcontext home_of(CUcontext context) { return context->parent ?: context; }

enum { KIB = 1024, LIMIT_COUNT = CU_LIMIT_PERSISTING_L2_CACHE_SIZE + 1 };

struct device {
    int card;    /* HIP's number */
    int ordinal; /* CUDA's number, or -1 where CUDA_VISIBLE_DEVICES hides it */
    size_t lds;  /* for one block, whatever the properties report */
    /* HIP serves a kernel's printf and malloc only where there are PCIe atomics. */
    bool has_hostcalls;
    hipDeviceProp_tR0600 properties;
    struct context primary;
    _Atomic size_t limits[LIMIT_COUNT];
    atomic_bool stack_refused; /* whether HIP has another limit for the stack than that */
    struct channel *_Atomic channel;
    uint64_t graph_peaks[2];     /* of allocation nodes' memory: reserved, and used */
    struct queue *_Atomic queue; /* of launches from the device */
    _Atomic uint64_t agent;      /* ROCr's handle for it, once that has been needed */
};

static inline unsigned multiprocessors_of(CUcontext context) {
    return context->multiprocessors ?: (unsigned)context->device->properties.multiProcessorCount;
}

/* state.c. The counts are fixed once cuInit has succeeded. */
extern struct device *cards, **devices;
extern int card_count, device_count;
extern int hip_version; /* 603 for 6.3 */
/* Why no call can be served: cuInit has not succeeded, or the process has forked or is exiting. */
extern _Atomic CUresult unavailable;
/* The fault that has stopped the cards, of which HIP may know nothing. */
extern _Atomic CUresult stopped_by;
/* Guards the lists and maps that all threads share. It is held briefly, and across a fork. */
extern pthread_mutex_t registry_lock;

/* The stub has no use for the primary context's count: a thread that holds it can go on. Every
 * call reads this, and the library's few thread-local bytes fit in the loader's static reserve. */
extern __thread CUcontext current __attribute__((tls_model("initial-exec")));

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

/* imports.c. `divert` takes all of the list or none. */
struct diversion {
    const char *name;
    void *function;
};
bool imports(void *library, const char *name);
bool divert(void *library, const struct diversion *list, size_t count);

/* survival.c. The first comes before hipInit, and the second after it. */
void divert_rocr(void *library);
void take_memory_faults(void);
/* At exit: a handler of HIP's for work that has ended crashes if HIP's destructors overtake it. */
void let_handlers_end(void);

/* legacy_stream.c. The macro is for a block that gives HIP work in a stream. */
extern atomic_bool has_blocking_streams;
bool begin_legacy_call(void);
void end_legacy_call(void);
int retire_stream(CUstream stream);
static inline void end_use(const bool *is_counted) {
    if (*is_counted) end_legacy_call();
}
#define USING(stream)                                                 \
    __attribute__((cleanup(end_use), unused)) const bool is_counted = \
        !hip_stream(stream) && has_blocking_streams && begin_legacy_call()

/* output.c. Output is printed only if `has_output`. */
extern atomic_bool has_output;
void print_output(bool faulted);
bool has_asserted(void);
/* channel.c */
void close_channel(void);
/* format.c */
void print_message(FILE *to, const uint64_t *words, size_t count);

/* errors.c. Whether an error is that of a running kernel. */
bool is_fault(int error);
/* Returns HIP's error, or the fault that HIP has missed. A kernel's is kept in the context. */
int keep_fault(int error);
/* The driver's error for one of HIP's or the runtime's. */
CUresult driver_error(int error);
#define CALL_HIP(needs, call) (needs() ?: driver_error(call))

/* current.c. The second runs a function with another context current. */
CUresult make_current(CUcontext context);
CUresult within(CUcontext context, CUresult (*function)(void));

/* owned.c. A handle's destructor also tells its kind. */
typedef int destructor(void *handle);
/* Gives the handle to the current context, or else destroys it. */
CUresult own(void *handle, destructor *destroy);
CUcontext owner_of(void *handle, destructor *destroy);
CUresult destroy_owned(void *handle, destructor *destroy);
/* These two take in what its green contexts own. The list ends with NULL, and is to be freed. */
CUresult list_owned(void ***handles, CUcontext context, destructor *destroy);
void destroy_all_of(CUcontext context);

/* stream.c and context_streams.c */
destructor destroy_stream;
void free_context_streams(CUcontext context);

/* shared_event.c. The first two make an event one that processes share. */
int share_event(CUevent event);
int join_event(CUevent event, const CUipcEventHandle *handle);
void unshare_event(CUevent event);
/* These serve any event, and take a stream as HIP knows it. */
int record_event(CUevent event, CUstream stream);
int wait_for_event(CUstream stream, CUevent event);

/* logs.c */
void log_message(char *message);

/* Generated, and sorted by symbol. `since` is the version of CUDA from which a revision is meant.
 */
extern const struct entry_point {
    const char *symbol;
    int since;
    void *function;
} entry_points[];
extern const size_t entry_point_count;

/* registry.c: sets the compute capability by the modules that are registered so far. */
void choose_cc(void);

/* device.c */
/* `shared_limit` is the shared memory to report for a block, or 0 for the card's. */
void adapt_properties(hipDeviceProp_tR0600 *properties, size_t shared_limit);
CUresult find_device(struct device **device, int ordinal);
CUresult card_of(int *card, int ordinal);
static inline CUresult to_card(int *ordinal) { return card_of(ordinal, *ordinal); }

/* limits.c. The last is for a kernel whose stack is as deep as the limit or its own frame. */
void default_limits(struct device *device);
void reset_limits(void);
CUresult check_stack(const char *kernel, size_t frame);

/* capture.c. Before work is put in a stream, as HIP knows it: the legacy stream takes none while a
 * stream that it waits for is capturing. */
int check_stream(CUstream stream);
/* Work for a stream that is capturing becomes a node, by `capture_node`. The first capture sets
 * that, as graphs are built on the calls that use it. The launch may be NULL. */
extern _Atomic int open_captures;
bool is_in_capture(CUstream stream);
static inline bool is_capturing(CUstream stream) { return open_captures && is_in_capture(stream); }
extern CUresult (*_Atomic capture_node)(CUstream, CUgraphNodeParams *, const struct launch *);
#define CAPTURE(stream, kind, ...) \
    capture_node(stream, &(CUgraphNodeParams){.type = kind, __VA_ARGS__}, NULL)
int capture_launch(const struct launch *launch);
CUresult capture_copy(const CUDA_MEMCPY3D *copy, CUstream stream);
CUresult capture_span(void *to, void *from, size_t size, CUstream stream);
CUresult capture_allocation(CUdeviceptr *address, size_t size, CUmemLocation where,
                            CUstream stream);
/* For a call that no capture allows. It returns the error. */
CUresult spoil_capture(CUstream stream);
/* To the end of the block, HIP allows calls that it forbids while any stream is capturing. */
int relax_capture_mode(void);
void restore_capture_mode(int *mode);
#define BESIDE_CAPTURES \
    __attribute__((cleanup(restore_capture_mode))) int capture_mode = relax_capture_mode()
/* Device memory that starts with zeros, made so that no capture is joined or spoilt. */
int allocate_aside(CUdeviceptr *address, size_t size, size_t zeroed);
int allocate_pinned(void **address, size_t size); /* likewise, and all zeros */

/* graph_memory.c: whether the address is an allocation node's, and if so what freeing it gave. */
bool free_graph_memory(CUresult *error, CUdeviceptr address);

/* attributes.c: the priority that a program gets for this one. */
int nearest_priority(int priority);

/* stream_values.c */
CUresult check_operations(unsigned count, const CUstreamBatchMemOpParams *list, unsigned flags);

/* allocation.c: frees what a context allocated or registered. */
void free_memory_of(CUcontext context);
/* How much of a range comes before the end of the mapping that it starts in. */
size_t within_mapping(CUdeviceptr address, size_t size);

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

/* batch.c: checks the places in a batch at which each of its settings begins to hold. */
CUresult check_runs(const size_t *starts, size_t runs, size_t count);

/* overflow.c */
CUresult read_shared_limit(size_t *limit);
void free_overflow_pool(void);

/* family.c: at exit, before HIP's destructors. */
void let_families_end(void);

/* dispatch.c: checks a launch and finds its HIP function, or NULL if it takes more than one
 * dispatch. The launch may then point into `room`. */
struct launch_room {
    void *extra[5];
    void **arguments; /* allocated, by own_arguments alone */
};
static inline void free_room(struct launch_room *room) {
    if (room->arguments) free(room->arguments);
}
#define LAUNCH_ROOM(name) __attribute__((cleanup(free_room))) struct launch_room name = {0}
int prepare_launch(hipFunction_t *function, struct launch *launch, struct launch_room *room);
