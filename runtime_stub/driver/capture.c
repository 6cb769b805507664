/* What the calls that put work in a stream need to know of captures. */
#include <string.h>

#include "driver/driver.h"

_Atomic int open_captures;
CUresult (*_Atomic capture_node)(CUstream, CUgraphNodeParams *, const struct launch *);

bool is_in_capture(CUstream stream) {
    int status;
    return hip_stream(stream) && !hipStreamIsCapturing(stream, &status) && status;
}

CUresult spoil_capture(CUstream stream) {
    hipStreamQuery(stream);
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

int capture_launch(const struct launch *l) {
    CUgraphNodeParams is = {.type = CU_GRAPH_NODE_TYPE_KERNEL};
    is.kernel.func = l->kernel, is.kernel.sharedMemBytes = (unsigned)l->shared;
    is.kernel.gridDimX = l->grid.x, is.kernel.gridDimY = l->grid.y, is.kernel.gridDimZ = l->grid.z;
    is.kernel.blockDimX = l->block.x, is.kernel.blockDimY = l->block.y;
    is.kernel.blockDimZ = l->block.z;
    is.kernel.kernelParams = l->arguments, is.kernel.extra = l->extra;
    return capture_node(l->stream, &is, l);
}

CUresult capture_allocation(CUdeviceptr *address, size_t size, CUmemLocation where,
                            CUstream stream) {
    CUgraphNodeParams is = {.type = CU_GRAPH_NODE_TYPE_MEM_ALLOC};
    is.alloc.poolProps.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    is.alloc.poolProps.location = where, is.alloc.bytesize = size;
    TRY(capture_node(stream, &is, NULL));
    *address = is.alloc.dptr;
    return CUDA_SUCCESS;
}

/* HIP would run the work at once, and leave it out of the graph without a word. A copy that waits
 * is what it does refuse, and that spoils the capture as CUDA does. */
int check_stream(CUstream stream) {
    int status;
    if (stream || !open_captures || !hipStreamIsCapturing(NULL, &status)) return 0;
    hipMemcpy(NULL, NULL, 0, hipMemcpyDefault);
    return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
}

int relax_capture_mode(void) {
    int mode = hipStreamCaptureModeRelaxed;
    hipThreadExchangeStreamCaptureMode(&mode);
    return mode;
}

void restore_capture_mode(int *mode) { hipThreadExchangeStreamCaptureMode(mode); }

int allocate_pinned(void **address, size_t size) {
    BESIDE_CAPTURES;
    TRY(hipHostMalloc(address, size, CU_MEMHOSTALLOC_DEVICEMAP));
    memset(*address, 0, size);
    return 0;
}

CUresult capture_copy(const CUDA_MEMCPY3D *copy, CUstream stream) {
    return CAPTURE(stream, CU_GRAPH_NODE_TYPE_MEMCPY, .memcpy.copyParams = *copy);
}

static int memory_type(const void *address) {
    hipPointerAttribute_t known;
    if (hipPointerGetAttributes(&known, address) || !known.type) return CU_MEMORYTYPE_HOST;
    return known.type == hipMemoryTypeHost ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
}

CUresult capture_span(void *to, void *from, size_t size, CUstream stream) {
    CUDA_MEMCPY3D copy = {.WidthInBytes = size, .Height = 1, .Depth = 1};
    copy.srcMemoryType = memory_type(from), copy.srcHost = copy.srcDevice = from;
    copy.dstMemoryType = memory_type(to), copy.dstHost = copy.dstDevice = to;
    return capture_copy(&copy, stream);
}

int allocate_aside(CUdeviceptr *address, size_t size, size_t zeroed) {
    CUstream stream = NULL;
    BESIDE_CAPTURES;
    int error = hipMalloc(address, size);
    if (error) *address = NULL;
    if (!error) error = hipStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, 0);
    if (!error) error = hipMemsetD8Async(*address, 0, zeroed, stream);
    if (!error) error = hipStreamSynchronize(stream);
    if (stream) hipStreamDestroy(stream);
    if (error && *address) hipFree(*address);
    return error;
}
