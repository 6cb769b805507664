/* The calls on streams and events that HIP does not take as they are. */
#include <stdlib.h>

#include "common/map.h"
#include "driver/attributes.h"

/* What the stub keeps of a stream, from when that is first needed. No other has its number. Its
 * attributes are hints, which are reported and have no effect. */
struct notes {
    uint64_t number;
    Attributes attributes;
};
static struct map stream_notes;

static void unlock_notes(struct notes **held) {
    if (*held) pthread_mutex_unlock(&registry_lock);
}

/* If it gives notes, it has taken the lock. */
static CUresult lock_notes(struct notes **held, CUstream stream) {
    static uint64_t last;
    static __thread struct notes threads_own;
    bool is_own = stream == CU_STREAM_PER_THREAD, is_default = is_own || !hip_stream(stream);
    TRY(is_default ? in_context() : started());
    const void *key = is_default ? (void *)current->device : stream;
    pthread_mutex_lock(&registry_lock);
    struct notes *notes = is_own ? &threads_own : map_get(&stream_notes, key);
    if (!notes && (!(notes = calloc(1, sizeof *notes)) || !map_set(&stream_notes, key, notes))) {
        pthread_mutex_unlock(&registry_lock);
        return free(notes), CUDA_ERROR_OUT_OF_MEMORY;
    }
    if (!notes->number) notes->number = ++last;
    *held = notes;
    return CUDA_SUCCESS;
}
#define NOTES(name, stream)                                           \
    __attribute__((cleanup(unlock_notes))) struct notes *name = NULL; \
    TRY(lock_notes(&name, stream))

CUresult cuStreamGetId(CUstream stream, uint64_t *id) {
    NOTES(notes, stream);
    if (!id) return CUDA_ERROR_INVALID_VALUE;
    /* A thread has a stream of its own on each device. */
    bool is_own = stream == CU_STREAM_PER_THREAD;
    *id = notes->number | (is_own ? (uint64_t)current->device->ordinal << 48 : 0);
    return CUDA_SUCCESS;
}

int destroy_stream(void *stream) {
    pthread_mutex_lock(&registry_lock);
    struct notes *notes = map_get(&stream_notes, stream);
    if (notes) map_set(&stream_notes, stream, NULL), free(notes->attributes.at), free(notes);
    pthread_mutex_unlock(&registry_lock);
    return retire_stream(stream);
}

CUresult cuStreamSynchronize(CUstream stream) {
    TRY(started());
    USING(stream);
    return driver_error(hipStreamSynchronize(hip_stream(stream)));
}

/* HIP will not describe the null stream, which has no flags and the default priority. */
CUresult cuStreamGetFlags(CUstream stream, unsigned *flags) {
    TRY(started());
    if (!flags) return CUDA_ERROR_INVALID_VALUE;
    *flags = 0;
    return hip_stream(stream) ? driver_error(hipStreamGetFlags(stream, flags)) : CUDA_SUCCESS;
}

CUresult cuStreamGetAttribute(CUstream stream, int id, CUlaunchAttributeValue *value) {
    int made_with = 0;
    if (id == CU_LAUNCH_ATTRIBUTE_PRIORITY && hip_stream(stream))
        TRY(CALL_HIP(started, hipStreamGetPriority(stream, &made_with)));
    NOTES(notes, stream);
    TRY(get_attribute(value, notes->attributes, STREAM, id));
    if (made_with && !attribute_in(notes->attributes, id)) value->priority = made_with;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetPriority(CUstream stream, int *priority) {
    CUlaunchAttributeValue value;
    TRY(cuStreamGetAttribute(stream, CU_LAUNCH_ATTRIBUTE_PRIORITY, priority ? &value : NULL));
    *priority = value.priority;
    return CUDA_SUCCESS;
}

CUresult cuStreamSetAttribute(CUstream stream, int id, const CUlaunchAttributeValue *value) {
    NOTES(notes, stream);
    return set_attribute(&notes->attributes, STREAM, id, value);
}

CUresult cuStreamCopyAttributes(CUstream to, CUstream from) {
    for (int id = 0; id <= CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN; id++) {
        CUlaunchAttributeValue value;
        if (!bears(STREAM, id)) continue;
        TRY(cuStreamGetAttribute(from, id, &value) ?: cuStreamSetAttribute(to, id, &value));
    }
    return CUDA_SUCCESS;
}

CUresult cuStreamGetDevice(CUstream stream, int *ordinal) {
    int card;
    if (!ordinal || !hip_stream(stream) || stream == CU_STREAM_PER_THREAD)
        return cuCtxGetDevice(ordinal);
    TRY(CALL_HIP(started, hipStreamGetDevice(stream, &card)));
    *ordinal = cards[card].ordinal;
    return CUDA_SUCCESS;
}

/* Either kind of function that a stream calls on the host. */
struct callback {
    CUhostFn plain;
    CUstreamCallback told;
    CUstream stream;
    void *data;
};

/* After a fault, HIP goes on as if the work before this had been done. */
static void call_back(void *argument) {
    struct callback callback = *(struct callback *)argument;
    free(argument);
    CUresult error = driver_error(0);
    if (callback.told) callback.told(callback.stream, error, callback.data);
    else if (!error) callback.plain(callback.data);
}

static CUresult add_callback(struct callback given) {
    int capturing;
    if (!given.plain && !given.told) return CUDA_ERROR_INVALID_VALUE;
    TRY(cuStreamIsCapturing(given.stream, &capturing));
    if (capturing && given.told) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (capturing)
        return CAPTURE(given.stream, CU_GRAPH_NODE_TYPE_HOST, .host.fn = given.plain,
                       .host.userData = given.data);
    struct callback *callback = malloc(sizeof *callback);
    if (!callback) return CUDA_ERROR_OUT_OF_MEMORY;
    *callback = given;
    int error = hipLaunchHostFunc(hip_stream(given.stream), call_back, callback);
    if (error) free(callback);
    return driver_error(error);
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data) {
    return add_callback((struct callback){.plain = function, .stream = stream, .data = data});
}

/* The mode says how the thread that calls the function waits for its turn, which is HIP's affair.
 */
CUresult cuLaunchHostFunc_v2(CUstream stream, CUhostFn function, void *data, unsigned mode) {
    if (mode > CU_HOST_TASK_SPINWAIT) return CUDA_ERROR_INVALID_VALUE;
    return cuLaunchHostFunc(stream, function, data);
}

CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback function, void *data,
                             unsigned flags) {
    if (flags) return CUDA_ERROR_INVALID_VALUE;
    return add_callback((struct callback){.told = function, .stream = stream, .data = data});
}

/* An external event is a node of the graph that is being captured, and no edge. */
static CUresult check_external(CUevent event, CUstream stream, unsigned flags) {
    TRY(started());
    if (!event) return CUDA_ERROR_INVALID_HANDLE;
    if (flags > CU_EVENT_RECORD_EXTERNAL) return CUDA_ERROR_INVALID_VALUE;
    return flags && !is_capturing(stream) ? CUDA_ERROR_ILLEGAL_STATE : CUDA_SUCCESS;
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags) {
    TRY(check_external(event, stream, flags));
    if (flags) return CAPTURE(stream, CU_GRAPH_NODE_TYPE_EVENT_RECORD, .eventRecord.event = event);
    return driver_error(record_event(event, hip_stream(stream)));
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    TRY(check_external(event, stream, flags));
    if (flags) return CAPTURE(stream, CU_GRAPH_NODE_TYPE_WAIT_EVENT, .eventWait.event = event);
    return driver_error(wait_for_event(hip_stream(stream), event));
}
