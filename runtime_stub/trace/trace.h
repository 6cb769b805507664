/* The tracer: a preloaded library that stands between a program and libcuda or libcudart, NVIDIA's
 * or the stub's. It writes the log itself, and leaves modules and captures to `ptxc trace`. */
#pragma once
#include <stdio.h>

#include "store/image.h"

/* entry.S fills this in. No function of CUDA takes more of the stack, or more floats. */
struct frame {
    uint64_t registers[6];
    double floats[2];
    uint64_t padding;
    const void *caller;
    struct stack { uint64_t words[16]; } stack;
};

/* Generated from the facts by ptxc/trace/signatures.py, which sorts them by name, then by `since`. */
struct signature {
    const char *name;
    int since;
    char result;
    const char *parameters; /* NULL where they are not known */
};
extern const struct signature signatures[];

/* One function of one library. */
struct binding {
    const struct signature *signature;
    const struct hook *hook;
    void *function;
    bool touches_memory; /* so that it must not overlap another thread's capture */
};

struct call {
    const struct binding *binding;
    union argument {
        uint64_t number;
        void *pointer;
        dim3 extents;
    } arguments[24];
    int status;
    void *returned;
    FILE *line; /* hooks add to it */
    void *state;
};

/* Runs around every function of that name, whatever its _v2 or _ptsz. */
struct hook {
    const char *name;
    void (*before)(struct call *);
    void (*after)(struct call *);
};
extern const struct hook binding_hooks[], module_hooks[], launch_hooks[], capture_hooks[];

/* Whether the thread is inside a traced call. What CUDA's libraries call there is not logged. */
extern __thread bool inside __attribute__((tls_model("initial-exec")));

/* binding.c */
const struct binding *binding_at(unsigned index, const void *caller);
/* A function of the driver, or of the library that has `sibling`. NULL if there is none. */
void *driver_function(const char *name);
void *function_beside(const void *sibling, const char *name);
#define DRIVER(name, ...) \
    ({ int (*f_)(uintptr_t, ...) = driver_function(#name); f_ ? f_((uintptr_t)__VA_ARGS__) : CUDA_ERROR_NOT_FOUND; })

/* log.c */
void print_call(struct call *call, const struct frame *frame);
void print_result(struct call *call);
void print_quoted(FILE *line, const char *text);
/* Copies from the program's memory. False where it is not readable. */
bool peek(void *to, const void *from, size_t size);
void log_write(const char *name, const char *text, bool finished);

/* channel.c. ptxc/trace/protocol.py says what each message holds. */
enum { MODULE = 1, KERNEL, MISSED, LAUNCH, REPLY, READ, RANGE, VARIABLE, MAPS, RUN, DONE };
struct message { uint64_t kind, a, b, size; };
struct settings { char *folder, *socket; bool captures; };
const struct settings *settings(void);
int channel_open(void);
bool channel_send(int channel, struct message message, const void *payload);
/* The payload has a NUL after it, and is the caller's to free. NULL once the channel is closed. */
char *channel_receive(int channel, struct message *message);
/* One request and its reply, on a channel of their own. */
char *ask(struct message *message, const void *payload);

/* modules.c */
struct parameter { uint32_t offset, size; };
struct traced_kernel {
    uint64_t module; /* as `ptxc trace` numbers it; 0 where its loading was not seen */
    char *name;
    const void *host;       /* the runtime's host function, if it has one */
    const void *in_library; /* its CUkernel, if it came out of a library */
    _Atomic bool described;
    bool wanted;
    struct parameter *parameters; /* NULL without PTX */
    size_t parameter_count;
};
/* By host function, CUfunction or CUkernel. */
struct traced_kernel *kernel_of(const void *handle);

/* capture.c */
struct shape { dim3 grid, block; uint32_t shared, cooperative; };
/* Serves the memory as it is before the launch. Unless NULL comes back, `capture_end` must follow. */
struct capture *capture_begin(struct call *, const struct traced_kernel *, const void *handle, struct shape,
                              struct bytes arguments);
void capture_end(struct call *, struct capture *);
void capture_missed(struct call *, const struct traced_kernel *, const char *reason);
/* No capture runs between these two. */
void hold_captures(void);
void release_captures(void);
