/* What a stream has to itself: a handle of hipBLAS's, and scratch memory. */
#include <stdlib.h>

#include "algebra/algebra.h"

/* So many are their streams' for good. Any more are lent, and move on when their work is done. */
enum { KEPT = 8 };

static void release(void *argument) {
    struct lane *lane = argument;
    if (--lane->holders == 0) free(lane);
}

/* The stream cannot be asked later, since the program may have destroyed it by then. */
void note_work(struct lane *lane) {
    int capture;
    if (!lane->is_lent) return;
    lane->holders++;
    if (cuStreamIsCapturing(lane->stream, &capture) || capture ||
        cuLaunchHostFunc(lane->stream, release, lane))
        lane->holders--, lane->is_lent = false; /* a graph may run at any time */
}

static cublasStatus_t add_lane(struct lane **end, bool is_lent) {
    struct lane *lane = malloc(sizeof *lane);
    if (!lane) return CUBLAS_STATUS_ALLOC_FAILED;
    /* ROCm 6 begins with another mode for atomics than 7. */
    *lane = (struct lane){.atomics_mode = -1, .is_lent = is_lent, .holders = 1};
    int mode = exchange_capture_mode(CU_STREAM_CAPTURE_MODE_RELAXED);
    cublasStatus_t status = from_hipblas(hipblasCreate(&lane->hip), "cublasCreate");
    exchange_capture_mode(mode);
    if (status) free(lane);
    else *end = lane;
    return status;
}

/* Finds the link to an idle lane, or to a new one. */
static cublasStatus_t spare_lane(struct lane ***link, CUstream stream) {
    int count = 0;
    for (; **link && !((**link)->is_lent && (**link)->holders == 1); count++)
        *link = &(**link)->next;
    if (!**link) TRY(add_lane(*link, count >= KEPT));
    TRY(from_hipblas(hipblasSetStream((**link)->hip, stream), "cublasSetStream"));
    (**link)->stream = stream, (**link)->thread = pthread_self();
    return CUBLAS_STATUS_SUCCESS;
}

static bool serves(const struct lane *lane, CUstream stream) {
    return lane->stream == stream &&
           (stream != CU_STREAM_PER_THREAD || pthread_equal(lane->thread, pthread_self()));
}

cublasStatus_t choose_lane(struct lane **lanes, CUstream stream) {
    struct lane **link = lanes;
    stream = hip_stream(stream);
    while (*link && !serves(*link, stream)) link = &(*link)->next;
    if (!*link) {
        link = lanes;
        TRY(spare_lane(&link, stream));
    }
    struct lane *lane = *link;
    *link = lane->next, lane->next = *lanes, *lanes = lane;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t set_modes(struct lane *lane, int pointer_mode, int atomics_mode) {
    if (lane->pointer_mode != pointer_mode) {
        int mode = pointer_mode ? HIPBLAS_POINTER_MODE_DEVICE : HIPBLAS_POINTER_MODE_HOST;
        TRY(from_hipblas(hipblasSetPointerMode(lane->hip, mode), "cublasSetPointerMode"));
    }
    lane->pointer_mode = pointer_mode;
    if (lane->atomics_mode != atomics_mode && HAS(hipblasSetAtomicsMode)) {
        int mode = atomics_mode ? HIPBLAS_ATOMICS_ALLOWED : HIPBLAS_ATOMICS_NOT_ALLOWED;
        TRY(from_hipblas(hipblasSetAtomicsMode(lane->hip, mode), "cublasSetAtomicsMode"));
    }
    lane->atomics_mode = atomics_mode;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t destroy_lanes(struct lane *lanes) {
    cublasStatus_t first = CUBLAS_STATUS_SUCCESS;
    const bool is_running = !ptxc_enter(); /* during exit, hipBLAS may be gone already */
    for (struct lane *next; lanes; lanes = next) {
        if (is_running) {
            hipblasSetStream(lanes->hip, NULL); /* its own may be gone */
            cublasStatus_t status = from_hipblas(hipblasDestroy(lanes->hip), "cublasDestroy");
            first = first ?: status;
        }
        next = lanes->next;
        release(lanes);
    }
    return first;
}

cublasStatus_t take_scratch(struct scratch *scratch, void **taken, size_t size) {
    size_t gap = -(uintptr_t)scratch->workspace % SCRATCH_ALIGNMENT;
    if (scratch->workspace && scratch->left >= gap && scratch->left - gap >= size) {
        *taken = scratch->workspace + gap;
        scratch->workspace += gap + size, scratch->left -= gap + size;
        return CUBLAS_STATUS_SUCCESS;
    }
    if (scratch->count == LENGTH(scratch->allocated)) return CUBLAS_STATUS_INTERNAL_ERROR;
    TRY(from_driver(cuMemAllocAsync(taken, size ?: 1, scratch->stream)));
    scratch->allocated[scratch->count++] = *taken;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t end_scratch(struct scratch *scratch, cublasStatus_t status) {
    while (scratch->count) {
        CUresult error = cuMemFreeAsync(scratch->allocated[--scratch->count], scratch->stream);
        status = status ?: from_driver(error);
    }
    return status;
}
