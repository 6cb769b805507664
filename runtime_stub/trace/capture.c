/* A captured launch runs alone, and before and after it `ptxc trace` asks for what it wants to read. */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "trace/trace.h"

struct capture { int channel; CUmodule module; };

static pthread_rwlock_t turn = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static _Atomic int streams_in_capture;
/* A fault that the tracer's own wait has met. The program is owed it, where it is reported once. */
static _Atomic int fault;

/* Virtual memory is mapped piece by piece, and a buffer may run on from one piece into the next. */
static pthread_mutex_t piece_lock = PTHREAD_MUTEX_INITIALIZER;
static struct piece { uint64_t start, end; } *pieces;
static size_t piece_count;

void hold_captures(void) {
    if (settings()->captures) pthread_rwlock_rdlock(&turn);
}

void release_captures(void) {
    if (settings()->captures) pthread_rwlock_unlock(&turn);
}

static void mapped(struct call *call) {
    if (call->status) return;
    uint64_t start = call->arguments[0].number;
    pthread_mutex_lock(&piece_lock);
    struct piece *grown = realloc(pieces, (piece_count + 1) * sizeof *pieces);
    if (grown) (pieces = grown)[piece_count++] = (struct piece){start, start + call->arguments[1].number};
    pthread_mutex_unlock(&piece_lock);
}

static void unmapped(struct call *call) {
    pthread_mutex_lock(&piece_lock);
    for (size_t i = piece_count; !call->status && i--;)
        if (pieces[i].start - call->arguments[0].number < call->arguments[1].number) pieces[i] = pieces[--piece_count];
    pthread_mutex_unlock(&piece_lock);
}

/* The allocation that holds the address: its start in `a`, and its size, or 0, in `b`. */
static struct message range_of(uint64_t address) {
    struct piece range = {address, address};
    pthread_mutex_lock(&piece_lock);
    for (bool grew = true; grew;) {
        grew = false;
        for (const struct piece *each = pieces; each < pieces + piece_count; each++) {
            if (each->start <= range.end && range.end < each->end) range.end = each->end, grew = true;
            if (range.start < range.end && each->start < range.start && range.start <= each->end)
                range.start = each->start, grew = true;
        }
    }
    pthread_mutex_unlock(&piece_lock);
    struct message reply = {REPLY, range.start, range.end - range.start, 0};
    if (!reply.b && DRIVER(cuMemGetAddressRange_v2, &reply.a, &reply.b, address)) reply.b = 0;
    return reply;
}

static struct bytes own_maps(void) {
    struct bytes maps = {0};
    char part[4096];
    int file = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    for (ssize_t count; file >= 0 && (count = read(file, part, sizeof part)) > 0;) append(&maps, part, (size_t)count);
    if (file >= 0) close(file);
    return maps;
}

/* Answers requests. True if it is told to run the launch. */
static bool serve(struct call *call, const struct capture *capture) {
    struct message request;
    for (char *text; (text = channel_receive(capture->channel, &request)); free(text)) {
        struct message reply = {.kind = REPLY};
        struct bytes payload = {0};
        switch (request.kind) {
        case READ:
            payload.data = malloc(request.b);
            reply.a = (uint64_t)(payload.data ? DRIVER(cuMemcpy, payload.data, request.a, request.b)
                                              : CUDA_ERROR_OUT_OF_MEMORY);
            payload.size = reply.a ? 0 : request.b;
            break;
        case VARIABLE:
            if (DRIVER(cuModuleGetGlobal_v2, &reply.a, &reply.b, capture->module, text)) reply.b = 0;
            break;
        case RANGE: reply = range_of(request.a); break;
        case MAPS: payload = own_maps(); break;
        default:
            if (*text) fprintf(call->line, " [%s]", text);
            free(text);
            return request.kind == RUN;
        }
        reply.size = payload.size;
        channel_send(capture->channel, reply, payload.data);
        free(payload.data);
    }
    fputs(" [not captured: ptxc trace does not answer]", call->line);
    return false;
}

void capture_missed(struct call *call, const struct traced_kernel *kernel, const char *reason) {
    char *request;
    int size = asprintf(&request, "%s%c%s", reason, 0, kernel ? kernel->name : "");
    if (size < 0) return;
    free(ask(&(struct message){.kind = MISSED, .size = (uint64_t)size}, request));
    free(request);
    fprintf(call->line, " [not captured: %s]", reason);
}

/* The driver's module, which has the variables. This also makes the runtime start its context. */
static CUmodule module_of(const struct call *call, const struct traced_kernel *kernel, const void *handle) {
    CUmodule module = NULL;
    const void *function = handle;
    int (*by_symbol)(const void **, const void *) = function_beside(call->binding->function, "cudaGetFuncBySymbol");
    int (*start)(void *) = function_beside(call->binding->function, "cudaFree");
    if (start) start(NULL);
    if (kernel->host && by_symbol) by_symbol(&function, kernel->host);
    else if (handle == kernel->in_library) DRIVER(cuKernelGetFunction, &function, handle);
    return DRIVER(cuFuncGetModule, &module, function) ? NULL : module;
}

static int wait_for_device(void) {
    int error = DRIVER(cuCtxSynchronize, 0);
    if (error && error != CUDA_ERROR_INVALID_CONTEXT) fault = error;
    return error;
}

static void finish(struct capture *capture) {
    if (capture->channel >= 0) close(capture->channel);
    free(capture);
    pthread_rwlock_unlock(&turn);
}

static bool announce(struct capture *capture, const struct traced_kernel *kernel, struct shape shape, struct bytes block) {
    struct bytes request = {0};
    char card[256] = "";
    int device;
    if (!DRIVER(cuCtxGetDevice, &device)) DRIVER(cuDeviceGetName, card, (int)sizeof card - 1, device);
    bool sent = !append(&request, kernel->name, strlen(kernel->name) + 1) && !append(&request, card, strlen(card) + 1) &&
                !append(&request, &shape, sizeof shape) && !append(&request, block.data, block.size) &&
                (capture->channel = channel_open()) >= 0 &&
                channel_send(capture->channel, (struct message){LAUNCH, kernel->module, !!capture->module, request.size},
                             request.data);
    free(request.data);
    return sent;
}

struct capture *capture_begin(struct call *call, const struct traced_kernel *kernel, const void *handle,
                              struct shape shape, struct bytes block) {
    struct capture *capture = malloc(sizeof *capture);
    if (!capture) return capture_missed(call, kernel, "out of memory"), NULL;
    *capture = (struct capture){.channel = -1};
    pthread_rwlock_wrlock(&turn);
    /* Waiting for the device would spoil the graph. */
    const char *obstacle = streams_in_capture ? "it is launched while a graph is being recorded" : NULL;
    if (!obstacle) {
        capture->module = module_of(call, kernel, handle);
        if (fault || wait_for_device()) obstacle = "the device had already failed, or there was no context";
        else if (!announce(capture, kernel, shape, block)) obstacle = "ptxc trace does not answer";
    }
    if (obstacle) capture_missed(call, kernel, obstacle);
    else if (serve(call, capture)) return capture;
    finish(capture);
    return NULL;
}

void capture_end(struct call *call, struct capture *capture) {
    int error = call->status ? 0 : wait_for_device();
    if (error) fprintf(call->line, " [the kernel failed with error %d]", error);
    channel_send(capture->channel, (struct message){REPLY, (uint64_t)call->status, (uint64_t)error, 0}, NULL);
    serve(call, capture);
    finish(capture);
}

static void began_graph(struct call *call) { streams_in_capture += !call->status; }

static void ended_graph(struct call *call) {
    enum { INVALIDATED = 901, UNJOINED = 904 }; /* these end the recording too */
    if (!call->status || call->status == INVALIDATED || call->status == UNJOINED) streams_in_capture--;
}

static void waited(struct call *call) {
    int owed = atomic_exchange(&fault, 0);
    if (!owed || call->status) return;
    call->status = owed;
    fprintf(call->line, " [returns the captured launch's error %d]", owed);
}

const struct hook capture_hooks[] = {
    {"cuMemMap", NULL, mapped},
    {"cuMemUnmap", NULL, unmapped},
    {"cuStreamBeginCapture", NULL, began_graph},
    {"cuStreamBeginCaptureToGraph", NULL, began_graph},
    {"cuStreamBeginRecaptureToGraph", NULL, began_graph},
    {"cudaStreamBeginCapture", NULL, began_graph},
    {"cudaStreamBeginCaptureToGraph", NULL, began_graph},
    {"cudaStreamBeginRecaptureToGraph", NULL, began_graph},
    {"cuStreamEndCapture", NULL, ended_graph},
    {"cudaStreamEndCapture", NULL, ended_graph},
    {"cuCtxSynchronize", NULL, waited},
    {"cuStreamSynchronize", NULL, waited},
    {"cuEventSynchronize", NULL, waited},
    {"cuMemcpyDtoH", NULL, waited},
    {"cudaDeviceSynchronize", NULL, waited},
    {"cudaStreamSynchronize", NULL, waited},
    {"cudaEventSynchronize", NULL, waited},
    {"cudaMemcpy", NULL, waited},
    {0},
};
