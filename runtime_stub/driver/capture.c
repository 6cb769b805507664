/* Beginning and ending a capture, and working beside one. */
#include <string.h>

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
    CUgraph graph = NULL;
    if (hipStreamIsCapturing(stream, &status) || status == hipStreamCaptureStatusNone) return;
    if (status == hipStreamCaptureStatusActive) hipStreamQuery(stream); /* spoils it */
    if (hipStreamBeginCapture(stream, hipStreamCaptureModeRelaxed)) return;
    hipStreamUpdateCaptureDependencies(stream, NULL, 0, hipStreamSetCaptureDependencies);
    if (!hipStreamEndCapture(stream, &graph)) hipGraphDestroy(graph);
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *made) {
    CUgraph graph = NULL;
    TRY(started());
    int error = hipStreamEndCapture(hip_stream(stream), &graph);
    if (error == hipErrorStreamCaptureInvalidated || error == hipErrorStreamCaptureUnjoined)
        leave_failed_capture(stream);
    if (made) *made = error ? NULL : graph;
    else if (!error) hipGraphDestroy(graph);
    return driver_error(error);
}

CUresult cuStreamGetCaptureInfo_v3(CUstream stream, int *status, uint64_t *id, CUgraph *graph,
                                   const CUgraphNode **nodes, const CUgraphEdgeData **edges,
                                   size_t *count) {
    if (edges) return ptxc_unsupported("data on a graph's edges");
    return cuStreamGetCaptureInfo_v2(stream, status, id, graph, nodes, count);
}

/* HIP would run the work at once, and leave it out of the graph without a word. A copy that waits
 * is what it does refuse, and that spoils the capture as CUDA does. */
int check_stream(CUstream stream) {
    int status;
    if (stream || !has_captured || !hipStreamIsCapturing(NULL, &status)) return 0;
    hipMemcpy(NULL, NULL, 0, hipMemcpyDefault);
    return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
}

int allocate_pinned(void **address, size_t size) {
    int mode = hipStreamCaptureModeRelaxed;
    TRY(hipThreadExchangeStreamCaptureMode(&mode));
    int error = hipHostMalloc(address, size, CU_MEMHOSTALLOC_DEVICEMAP);
    hipThreadExchangeStreamCaptureMode(&mode);
    if (!error) memset(*address, 0, size);
    return error;
}

int allocate_aside(CUdeviceptr *address, size_t size, size_t zeroed) {
    int mode = hipStreamCaptureModeRelaxed;
    CUstream stream = NULL;
    TRY(hipThreadExchangeStreamCaptureMode(&mode));
    int error = hipMalloc(address, size);
    if (error) *address = NULL;
    if (!error) error = hipStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, 0);
    if (!error) error = hipMemsetD8Async(*address, 0, zeroed, stream);
    if (!error) error = hipStreamSynchronize(stream);
    if (stream) hipStreamDestroy(stream);
    if (error && *address) hipFree(*address);
    hipThreadExchangeStreamCaptureMode(&mode);
    return error;
}
