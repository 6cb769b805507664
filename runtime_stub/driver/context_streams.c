/* A context's streams and events: making them, and ordering all of its work at once. */
#include "driver/driver.h"

CUresult cuStreamCreateWithPriority(CUstream *made, unsigned flags, int priority) {
    if (!(flags & CU_STREAM_NON_BLOCKING)) has_blocking_streams = true;
    TRY(CALL_HIP(in_context, hipStreamCreateWithPriority(made, flags, nearest_priority(priority))));
    TRY(own(*made, destroy_stream));
    for (CUcontext context = current; context; context = context->parent)
        if (context->gate && hipEventQuery(context->gate) == hipErrorNotReady)
            TRY(driver_error(hipStreamWaitEvent(*made, context->gate, 0)));
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy_v2(CUstream stream) { return destroy_owned(stream, destroy_stream); }

static int destroy_event(void *event) { return unshare_event(event), hipEventDestroy(event); }

static CUresult keep_event(CUevent event, int error) {
    return error ? (hipEventDestroy(event), driver_error(error)) : own(event, destroy_event);
}

CUresult cuEventCreate(CUevent *made, unsigned flags) {
    bool is_shared = flags & CU_EVENT_INTERPROCESS;
    if (is_shared && !(flags & CU_EVENT_DISABLE_TIMING)) return CUDA_ERROR_INVALID_VALUE;
    TRY(CALL_HIP(in_context, hipEventCreateWithFlags(made, flags & ~CU_EVENT_INTERPROCESS)));
    return keep_event(*made, is_shared ? share_event(*made) : 0);
}

CUresult cuIpcOpenEventHandle(CUevent *made, CUipcEventHandle handle) {
    TRY(CALL_HIP(in_context, hipEventCreateWithFlags(made, CU_EVENT_DISABLE_TIMING)));
    return keep_event(*made, join_event(*made, &handle));
}

CUresult cuEventDestroy_v2(CUevent event) { return destroy_owned(event, destroy_event); }

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context) {
    bool is_default = !hip_stream(stream) || stream == CU_STREAM_PER_THREAD;
    TRY(is_default ? in_context() : started());
    if (!context) return CUDA_ERROR_INVALID_VALUE;
    *context = is_default ? current : owner_of(stream, destroy_stream);
    return *context ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuStreamGetCtx_v2(CUstream stream, CUcontext *context, CUgreenCtx *green) {
    CUcontext owner;
    TRY(cuStreamGetCtx(stream, &owner));
    if (context) *context = home_of(owner);
    if (green) *green = owner->parent ? owner : NULL;
    return CUDA_SUCCESS;
}

/* Makes a stream of the stub's, which holds up none of the program's, and an event. */
static CUresult make_helpers(CUstream *stream, CUevent *event) {
    if (!*stream) TRY(hipStreamCreateWithPriority(stream, CU_STREAM_NON_BLOCKING, 0));
    return *event ? 0 : hipEventCreateWithFlags(event, CU_EVENT_DISABLE_TIMING);
}

void free_context_streams(CUcontext context) {
    if (context->joiner) hipStreamDestroy(context->joiner);
    if (context->gatekeeper) hipStreamDestroy(context->gatekeeper);
    if (context->joint) hipEventDestroy(context->joint);
    if (context->gate) hipEventDestroy(context->gate);
    context->joiner = context->gatekeeper = NULL, context->joint = context->gate = NULL;
}

/* In these two, the list's final null pointer is the legacy stream, which stands for the per-thread
 * ones as well. */
static int join(CUevent event, void **streams) {
    TRY(make_helpers(&current->joiner, &current->joint));
    do {
        TRY(hipEventRecord(current->joint, *streams));
        TRY(hipStreamWaitEvent(current->joiner, current->joint, 0));
    } while (*streams++);
    return cuEventRecord(event, current->joiner);
}

/* The gate is for streams that are made later, by when the event may stand for other work. */
static int hold_back(CUevent event, void **streams) {
    TRY(make_helpers(&current->gatekeeper, &current->gate));
    TRY(cuStreamWaitEvent(current->gatekeeper, event, 0));
    TRY(hipEventRecord(current->gate, current->gatekeeper));
    do TRY(hipStreamWaitEvent(*streams, current->gate, 0));
    while (*streams++);
    return 0;
}

/* As in CUDA, a capture in any of the streams forbids the call and is spoilt by it. */
static CUresult check_captures(void **streams) {
    CUresult error = CUDA_SUCCESS;
    for (int status; *streams; streams++)
        if (!cuStreamIsCapturing(*streams, &status) && status)
            cuStreamQuery(*streams), error = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    return error;
}

static CUresult order(CUcontext context, CUevent event, int (*how)(CUevent, void **)) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    void **streams = NULL;
    TRY(serving());
    if (!context) return CUDA_ERROR_INVALID_CONTEXT;
    if (!event) return CUDA_ERROR_INVALID_HANDLE;
    TRY(cuCtxPushCurrent_v2(context));
    pthread_mutex_lock(&lock);
    CUresult error = in_context() ?: list_owned(&streams, current, destroy_stream);
    if (!error) error = check_captures(streams) ?: driver_error(how(event, streams));
    pthread_mutex_unlock(&lock);
    free(streams);
    cuCtxPopCurrent_v2(NULL);
    return error;
}

CUresult cuCtxRecordEvent(CUcontext context, CUevent event) { return order(context, event, join); }

CUresult cuCtxWaitEvent(CUcontext context, CUevent event) {
    return order(context, event, hold_back);
}
