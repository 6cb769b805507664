/* The calls on streams and events that HIP does not take as they are. */
#include <stdlib.h>

#include "driver/driver.h"

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    return cuStreamCreateWithPriority(stream, flags, 0);
}

/* HIP will not describe the null stream, which has no flags and the default priority. */
#define DESCRIBE(name, type)                                     \
    CUresult cuStream##name(CUstream stream, type *value) {      \
        TRY(started());                                          \
        if (!value) return CUDA_ERROR_INVALID_VALUE;             \
        *value = 0;                                              \
        if (!hip_stream(stream)) return CUDA_SUCCESS;            \
        return driver_error(hip.hipStream##name(stream, value)); \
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

/* A device's contexts share their streams, so the current one is named where it will do. */
CUresult cuStreamGetCtx(CUstream stream, CUcontext *context) {
    int ordinal;
    TRY(cuStreamGetDevice(stream, context ? &ordinal : NULL));
    struct device *device = devices[ordinal];
    *context = current && current->device == device ? current : &device->primary;
    return CUDA_SUCCESS;
}
PER_THREAD(cuStreamGetCtx, CUstream, CUcontext *)

/* The third argument is for a green context, of which there are none. */
EXPORT CUresult cuStreamGetCtx_v2(CUstream stream, CUcontext *context, Handle *green) {
    CUcontext unwanted;
    if (green) *green = NULL;
    return cuStreamGetCtx(stream, context ? context : &unwanted);
}
PER_THREAD(cuStreamGetCtx_v2, CUstream, CUcontext *, Handle *)

struct callback {
    CUstreamCallback function;
    CUstream stream;
    void *data;
};

static void call_back(void *argument) {
    struct callback callback = *(struct callback *)argument;
    free(argument);
    callback.function(callback.stream, CUDA_SUCCESS, callback.data);
}

CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback function, void *data,
                             unsigned flags) {
    int capturing;
    if (!function || flags) return CUDA_ERROR_INVALID_VALUE;
    TRY(cuStreamIsCapturing(stream, &capturing));
    if (capturing) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    struct callback *callback = malloc(sizeof *callback);
    if (!callback) return CUDA_ERROR_OUT_OF_MEMORY;
    *callback = (struct callback){function, stream, data};
    CUresult error = cuLaunchHostFunc(stream, call_back, callback);
    if (error) free(callback);
    return error;
}

CUresult cuEventElapsedTime_v2(float *milliseconds, Handle start, Handle end) {
    return cuEventElapsedTime(milliseconds, start, end);
}

CUresult cuEventRecordWithFlags(Handle event, CUstream stream, unsigned flags) {
    if (flags) return ptxc_unsupported("recording an external event");
    return cuEventRecord(event, stream);
}

CUresult cuStreamGetCaptureInfo_v2(CUstream stream, int *status, uint64_t *id, Handle *graph,
                                   const Handle **nodes, size_t *count) {
    return CALL_HIP(
        started, hipStreamGetCaptureInfo_v2(hip_stream(stream), status, id, graph, nodes, count));
}

CUresult cuStreamGetCaptureInfo(CUstream stream, int *status, uint64_t *id) {
    return cuStreamGetCaptureInfo_v2(stream, status, id, NULL, NULL, NULL);
}
PER_THREAD(cuStreamGetCaptureInfo, CUstream, int *, uint64_t *)

CUresult cuStreamGetCaptureInfo_v3(CUstream stream, int *status, uint64_t *id, Handle *graph,
                                   const Handle **nodes, const void **edges, size_t *count) {
    if (edges) return ptxc_unsupported("data on a graph's edges");
    return cuStreamGetCaptureInfo_v2(stream, status, id, graph, nodes, count);
}
