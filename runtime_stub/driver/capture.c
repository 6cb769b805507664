/* Ending a capture, and working beside one. */
#include "driver/driver.h"

/* HIP leaves the streams of a failed capture in it for good. It does let a spoilt one begin again,
 * and a capture that ends well frees them all. */
static void leave_failed_capture(CUstream stream) {
    int status = hipStreamCaptureStatusNone;
    Handle graph = NULL;
    if (hip.hipStreamIsCapturing(stream, &status) || status == hipStreamCaptureStatusNone) return;
    if (status == hipStreamCaptureStatusActive) hip.hipStreamQuery(stream); /* spoils it */
    if (hip.hipStreamBeginCapture(stream, hipStreamCaptureModeRelaxed)) return;
    hip.hipStreamUpdateCaptureDependencies(stream, NULL, 0, hipStreamSetCaptureDependencies);
    if (!hip.hipStreamEndCapture(stream, &graph)) hip.hipGraphDestroy(graph);
}

CUresult cuStreamEndCapture(CUstream stream, Handle *made) {
    Handle graph = NULL;
    TRY(started());
    int error = hip.hipStreamEndCapture(hip_stream(stream), &graph);
    if (error == hipErrorStreamCaptureInvalidated || error == hipErrorStreamCaptureUnjoined)
        leave_failed_capture(stream);
    if (made) *made = error ? NULL : graph;
    else if (!error) hip.hipGraphDestroy(graph);
    return driver_error(error);
}

bool legacy_stream_is_free(void) {
    int status;
    return !hip.hipStreamIsCapturing(NULL, &status);
}

int allocate_aside(CUdeviceptr *address, size_t size, size_t zeroed) {
    int mode = hipStreamCaptureModeRelaxed;
    CUstream stream = NULL;
    TRY(hip.hipThreadExchangeStreamCaptureMode(&mode));
    int error = hip.hipMalloc(address, size);
    if (error) *address = NULL;
    if (!error) error = hip.hipStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, 0);
    if (!error) error = hip.hipMemsetD8Async(*address, 0, zeroed, stream);
    if (!error) error = hip.hipStreamSynchronize(stream);
    if (stream) hip.hipStreamDestroy(stream);
    if (error && *address) hip.hipFree(*address);
    hip.hipThreadExchangeStreamCaptureMode(&mode);
    return error;
}
