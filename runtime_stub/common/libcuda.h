/* What libcuda.so.1 offers the stub's other libraries: the driver API, and a few private calls. */
#pragma once
#include <stdbool.h>

#include "api.h" /* generated: the vendors' types, constants and prototypes */

/* HIP before 6.2 knows the legacy stream only as the null one. */
static inline CUstream hip_stream(CUstream stream) {
    return stream == CU_STREAM_LEGACY ? NULL : stream;
}

static inline int to_hip_stream(CUstream *converted, CUstream stream) {
    return *converted = hip_stream(stream), 0;
}

/* The stream that is meant in code built with `--default-stream per-thread`. */
static inline CUstream own_stream(CUstream stream) { return stream ?: CU_STREAM_PER_THREAD; }

/* Makes a call that takes no stream, for such code. */
#define IN_OWN_STREAM(call)                        \
    ({                                             \
        CUstream *implied = ptxc_implied_stream(); \
        *implied = CU_STREAM_PER_THREAD;           \
        __auto_type result = call;                 \
        *implied = NULL;                           \
        result;                                    \
    })

#pragma GCC visibility push(default)

/* The stream of this thread's waiting copies and fills: the legacy one, but for the above. */
CUstream *ptxc_implied_stream(void);

/* Writes "ptxc: " and the message on standard error, unless the process has said it before. */
__attribute__((format(printf, 1, 2))) void ptxc_say(const char *format, ...);
/* Says that something is not supported, and returns CUDA's error for that. */
CUresult ptxc_unsupported(const char *what);
/* The same for a function that the policy refuses. */
CUresult ptxc_refuse(const char *name, const char *reason);
/* An error's name in the runtime API, or its text. NULL for an unknown one. */
const char *ptxc_error_name(int error);
const char *ptxc_error_text(int error);

/* Starts the driver if need be, and gives the thread the default device's primary context if it
 * has none. Every call of the runtime begins with this. */
CUresult ptxc_enter(void);
CUresult ptxc_set_default_device(int device);
/* The device's primary context, which the runtime retains once. */
CUresult ptxc_primary_context(CUcontext *context, int device);
/* The device as CUDA programs should see it. */
CUresult ptxc_properties(const hipDeviceProp_tR0600 **properties, int device);

/* HIP's number for the device. */
CUresult ptxc_card_of(int *card, int device);

/* Every card that HIP has, whatever CUDA_VISIBLE_DEVICES says. */
CUresult ptxc_cards(int *count);
const hipDeviceProp_tR0600 *ptxc_card_properties(int card);
CUresult ptxc_card_memory(int card, size_t *available, size_t *total);

/* Registration reads nothing of the image: that waits for the module's first use. */
CUmodule ptxc_register_module(const void *image);
void ptxc_register_kernel(CUmodule module, const void *host, const char *name);
void ptxc_register_variable(CUmodule module, const void *host, const char *name);
void ptxc_register_managed(CUmodule module, void **host, const char *name);
void ptxc_unregister_module(CUmodule module);
/* Loads the module, so that the host's pointers to its managed variables are set. */
CUresult ptxc_load_module(CUmodule module);
/* The kernel with this host function or this handle, and back. */
CUfunction ptxc_find_kernel(const void *host);
const void *ptxc_host_function(CUfunction kernel);
/* Finds a kernel whose handle the program may then use in place of the host function. */
CUfunction ptxc_hand_out_kernel(const void *host);
int ptxc_find_variable(CUdeviceptr *address, size_t *size, const void *host);

/* Has each launch read a texture reference's settings anew, from `followed`. */
typedef void settings_reader(CUDA_TEXTURE_DESC *settings, const void *followed);
CUresult ptxc_follow_settings(CUtexref texture, settings_reader *follow, const void *followed);

struct launch {
    CUfunction kernel;
    dim3 grid, block;
    size_t shared;
    CUstream stream;
    void **arguments, **extra;
    bool cooperative;
    const CUlaunchAttribute *attributes; /* the runtime's have the same layout */
    unsigned attribute_count;
};

/* Returns the runtime's errors, which tell more apart than the driver's. */
int ptxc_launch(struct launch *launch);

/* Makes a call that would spoil any capture, unless one is open. None begins meanwhile. */
void ptxc_unless_capturing(void (*call)(void));

/* The formats of texels: an array format, its cudaChannelFormatKind and a channel's size. */
struct format {
    int format, kind, bytes;
};
extern const struct format ptxc_formats[8];

#pragma GCC visibility pop
