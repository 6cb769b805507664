/* Beginning and ending a capture, and working beside one. */
#include "driver/driver.h"

static atomic_bool has_captured;

CUresult cuStreamBeginCapture_v2(CUstream stream, int mode) {
    has_captured = true;
    return CALL_HIP(started, hipStreamBeginCapture(hip_stream(stream), mode));
}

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

/* HIP would run the work at once, and leave it out of the graph without a word. A copy that waits
 * is what it does refuse, and that spoils the capture as CUDA does. */
int check_stream(CUstream stream) {
    int status;
    if (stream || !has_captured || !hip.hipStreamIsCapturing(NULL, &status)) return 0;
    hip.hipMemcpy(NULL, NULL, 0, hipMemcpyDefault);
    return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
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
