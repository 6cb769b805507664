/* Handles, and the life of a call: its status, its workspace and the libraries beneath it. */
#include <stdlib.h>

#include "cudnn/cudnn.h"

enum { ALIGNMENT = 256 };

size_t cudnnGetVersion(void) { return CUDNN_VERSION; }
size_t cudnnGetMaxDeviceVersion(void) { return CUDNN_MAX_DEVICE_VERSION; }

size_t cudnnGetCudartVersion(void) {
    int version = 0;
    return cuDriverGetVersion(&version), version;
}

int cudnnGetProperty(int which, int *value) {
    if (!value || !IN_RANGE(which, PATCH_LEVEL)) return BAD;
    return *value = (int[]){CUDNN_MAJOR, CUDNN_MINOR, CUDNN_PATCHLEVEL}[which], 0;
}

const char *cudnnGetErrorString(int status) {
#define NAME(name) \
    if (status == name) return #name;
    EACH_STATUS(NAME)
    return "CUDNN_UNKNOWN_STATUS";
}

/* What there is to say goes to standard error. */
void cudnnGetLastErrorString(char *message, size_t size) {
    if (message && size) *message = '\0';
}

/* Only NVIDIA's persistent batch norm leaves an error for this. */
int cudnnQueryRuntimeError(struct dnn *dnn, int *status, int mode, struct cudnnRuntimeTag_t *tag) {
    (void)tag;
    if (!dnn || !status) return BAD;
    if (mode == CUDNN_ERRQUERY_BLOCKING && cuStreamSynchronize(dnn->stream))
        return CUDNN_STATUS_EXECUTION_FAILED;
    return *status = 0;
}

int cudnnCreate(struct dnn **made) {
    if (!made) return BAD;
    if (ptxc_enter()) return CUDNN_STATUS_NOT_INITIALIZED;
    return (*made = calloc(1, sizeof **made)) ? 0 : CUDNN_STATUS_ALLOC_FAILED;
}

int cudnnDestroy(struct dnn *dnn) {
    if (!dnn) return 0;
    /* During exit, ROCm's libraries may be gone already. */
    if (dnn->blas && !enter_hipblas()) hipblasDestroy(dnn->blas);
    if (dnn->miopen && !enter_miopen()) {
        forget_plans(dnn);
        for (size_t i = 0; i < LENGTH(dnn->described); i++)
            if (dnn->described[i]) miopenDestroyTensorDescriptor(dnn->described[i]);
        if (dnn->pooling) miopenDestroyPoolingDescriptor(dnn->pooling);
        miopenDestroy(dnn->miopen);
    }
    return free(dnn), 0;
}

int cudnnSetStream(struct dnn *dnn, CUstream stream) {
    if (!dnn) return BAD;
    if (stream == dnn->stream) return 0;
    if (dnn->miopen)
        TRY(enter_miopen()
                ?: from_miopen(miopenSetStream(dnn->miopen, hip_stream(stream)), __func__));
    if (dnn->blas)
        TRY(enter_hipblas()
                ?: from_hipblas(hipblasSetStream(dnn->blas, hip_stream(stream)), __func__));
    return dnn->stream = stream, 0;
}

int cudnnGetStream(struct dnn *dnn, CUstream *stream) {
    return dnn && stream ? (*stream = dnn->stream, 0) : BAD;
}

bool fail(Call *call, int status) { return call->status = call->status ?: status, false; }

void check_driver(Call *call, CUresult error) {
    if (error == CUDA_ERROR_OUT_OF_MEMORY) fail(call, CUDNN_STATUS_ALLOC_FAILED);
    else if (error) fail(call, CUDNN_STATUS_EXECUTION_FAILED);
}

Call begin(struct dnn *dnn, void *workspace, size_t size) {
    int status = !dnn ? BAD : ptxc_enter() ? CUDNN_STATUS_NOT_INITIALIZED : 0;
    size_t skipped = -(uintptr_t)workspace % ALIGNMENT;
    if (!workspace || size < skipped) return (Call){dnn, .status = status};
    return (Call){dnn, status, .workspace = {(char *)workspace + skipped, size - skipped, 0}};
}

Call begin_dry(struct dnn *dnn) {
    Call call = begin(dnn, (void *)ALIGNMENT, SIZE_MAX);
    return call.is_dry = true, call;
}

int end(Call *call) {
    for (size_t i = 0; i < call->borrowed_count; i++)
        check_driver(call, cuMemFreeAsync(call->borrowed[i], call->dnn->stream));
    return free(call->borrowed), call->status;
}

int end_dry(Call *call, size_t *workspace) {
    if (require(call, workspace))
        *workspace = call->workspace.used + (call->workspace.used ? ALIGNMENT : 0);
    return call->status;
}

void *take_from(struct arena *arena, size_t bytes) {
    size_t start = arena->used + -arena->used % ALIGNMENT;
    if (!arena->start || start > arena->size || bytes > arena->size - start) return NULL;
    arena->used = start + bytes;
    return (void *)((uintptr_t)arena->start + start);
}

/* Many calls have no workspace, and some programs know that NVIDIA's algorithm needs none. */
void *take(Call *call, size_t bytes) {
    void *taken = take_from(&call->workspace, bytes);
    if (taken || !bytes || !runs(call)) return taken;
    void **list = realloc(call->borrowed, (call->borrowed_count + 1) * sizeof *list);
    if (!list) return fail(call, CUDNN_STATUS_ALLOC_FAILED), NULL;
    call->borrowed = list;
    check_driver(call, cuMemAllocAsync(&taken, bytes, call->dnn->stream));
    return call->status ? NULL : (list[call->borrowed_count++] = taken);
}

/* Making a handle allocates, which must not spoil a capture. */
#define ASIDE(call, make)                          \
    do {                                           \
        int mode = CU_STREAM_CAPTURE_MODE_RELAXED; \
        cuThreadExchangeStreamCaptureMode(&mode);  \
        fail(call, make);                          \
        cuThreadExchangeStreamCaptureMode(&mode);  \
    } while (0)

static bool can_open(Call *call, struct backend *backend) {
    if (call->status || is_open(backend)) return !call->status;
    ptxc_say("warning: without %s, cuDNN's calls take slow kernels", backend->title);
    return false;
}

miopenHandle_t miopen_of(Call *call) {
    if (!can_open(call, &miopen_backend)) return NULL;
    struct dnn *dnn = call->dnn;
    if (!dnn->miopen)
        ASIDE(call, from_miopen(miopenCreateWithStream(&dnn->miopen, hip_stream(dnn->stream)),
                                "cudnnCreate"));
    return dnn->miopen;
}

hipblasHandle_t blas_of(Call *call) {
    if (!can_open(call, &hipblas_backend)) return NULL;
    struct dnn *dnn = call->dnn;
    if (!dnn->blas)
        ASIDE(call, from_hipblas(hipblasCreate(&dnn->blas)
                                     ?: hipblasSetStream(dnn->blas, hip_stream(dnn->stream)),
                                 "cudnnCreate"));
    return dnn->blas;
}
