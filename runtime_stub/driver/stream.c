/* The calls on streams and events that HIP does not take as they are. */
#include <stdlib.h>

#include "common/map.h"
#include "driver/driver.h"

/* A stream gets its number when that is first asked for, and no other ever has the same. */
static struct map numbers;

CUresult cuStreamGetId(CUstream stream, uint64_t *id) {
    static uintptr_t last;
    static __thread uintptr_t threads_own;
    bool is_own = stream == CU_STREAM_PER_THREAD, is_default = is_own || !hip_stream(stream);
    TRY(is_default ? in_context() : started());
    if (!id) return CUDA_ERROR_INVALID_VALUE;
    const void *key = is_default ? (void *)current->device : stream;
    pthread_mutex_lock(&registry_lock);
    uintptr_t number = is_own ? threads_own : (uintptr_t)map_get(&numbers, key);
    if (!number) {
        number = ++last;
        if (is_own) threads_own = number;
        else if (!map_set(&numbers, key, (void *)number)) number = 0;
    }
    pthread_mutex_unlock(&registry_lock);
    /* A thread has a stream of its own on each device. */
    *id = number | (is_own ? (uint64_t)current->device->ordinal << 48 : 0);
    return number ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

int destroy_stream(void *stream) {
    pthread_mutex_lock(&registry_lock);
    if (map_get(&numbers, stream)) map_set(&numbers, stream, NULL);
    pthread_mutex_unlock(&registry_lock);
    return hipStreamDestroy(stream);
}

/* HIP will not describe the null stream, which has no flags and the default priority. */
#define DESCRIBE(name, type)                                 \
    CUresult cuStream##name(CUstream stream, type *value) {  \
        TRY(started());                                      \
        if (!value) return CUDA_ERROR_INVALID_VALUE;         \
        *value = 0;                                          \
        if (!hip_stream(stream)) return CUDA_SUCCESS;        \
        return driver_error(hipStream##name(stream, value)); \
    }
DESCRIBE(GetFlags, unsigned)
DESCRIBE(GetPriority, int)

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
    bool in_graph; /* so it may be called again, and is never freed */
};

/* After a fault, HIP goes on as if the work before this had been done. */
static void call_back(void *argument) {
    struct callback callback = *(struct callback *)argument;
    if (!callback.in_graph) free(argument);
    CUresult error = driver_error(0);
    if (callback.told) callback.told(callback.stream, error, callback.data);
    else if (!error) callback.plain(callback.data);
}

static CUresult add_callback(struct callback given) {
    int capturing;
    if (!given.plain && !given.told) return CUDA_ERROR_INVALID_VALUE;
    TRY(cuStreamIsCapturing(given.stream, &capturing));
    if (capturing && given.told) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    struct callback *callback = malloc(sizeof *callback);
    if (!callback) return CUDA_ERROR_OUT_OF_MEMORY;
    given.in_graph = capturing;
    *callback = given;
    int error = hipLaunchHostFunc(hip_stream(given.stream), call_back, callback);
    if (error) free(callback);
    return driver_error(error);
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data) {
    return add_callback((struct callback){.plain = function, .stream = stream, .data = data});
}

CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback function, void *data,
                             unsigned flags) {
    if (flags) return CUDA_ERROR_INVALID_VALUE;
    return add_callback((struct callback){.told = function, .stream = stream, .data = data});
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags) {
    if (flags) return ptxc_unsupported("recording an external event");
    return CALL_HIP(started, record_event(event, hip_stream(stream)));
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    if (flags) return CALL_HIP(started, hipStreamWaitEvent(hip_stream(stream), event, flags));
    return CALL_HIP(started, wait_for_event(hip_stream(stream), event));
}
