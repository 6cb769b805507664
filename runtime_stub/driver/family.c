/* The host's launch of a kernel that launches others. Its stream tells a thread of the stub's when
 * its turn has come, and is then held until that thread has run the whole family. */
#include <time.h>

#include "driver/queue.h"

enum { MOST_PENDING = 256, EXIT_SECONDS = 2 };

struct family {
    struct family *next; /* among the idle or the ready */
    struct queue *queue;
    CUcontext context;
    struct launch launch;
    struct launch_room room;
    _Atomic uint32_t *ended; /* how often it has run, in pinned memory */
};

struct nursery {
    struct family *idle, *ready, **last_ready;
    bool is_running;
    struct family families[MOST_PENDING];
};

static void end_family(struct family *family) {
    struct queue *queue = family->queue;
    free_room(&family->room);
    family->room = (struct launch_room){0};
    pthread_mutex_lock(&queue->lock);
    ++*family->ended;
    family->next = queue->nursery->idle;
    queue->nursery->idle = family;
    queue->pending--;
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
}

static void make_ready(void *argument) {
    struct family *family = argument;
    struct queue *queue = family->queue;
    pthread_mutex_lock(&queue->lock);
    family->next = NULL;
    *queue->nursery->last_ready = family;
    queue->nursery->last_ready = &family->next;
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
}

static struct family *next_ready(struct queue *queue) {
    struct nursery *nursery = queue->nursery;
    pthread_mutex_lock(&queue->lock);
    nursery->is_running = false;
    pthread_cond_broadcast(&queue->changed);
    while (!nursery->ready) pthread_cond_wait(&queue->changed, &queue->lock);
    struct family *family = nursery->ready;
    if (!(nursery->ready = family->next)) nursery->last_ready = &nursery->ready;
    nursery->is_running = true;
    pthread_mutex_unlock(&queue->lock);
    return family;
}

/* A child that cannot be run is a fault of its family's, since no call is there to fail. */
static void *serve(void *queue) {
    int mode = hipStreamCaptureModeRelaxed;
    hipThreadExchangeStreamCaptureMode(&mode);
    for (struct family *family; (family = next_ready(queue)); end_family(family)) {
        int error = serving() ?: make_current(family->context) ?: run_family(queue, &family->launch);
        if (error && !serving()) keep_fault(is_fault(error) ? error : CUDA_ERROR_LAUNCH_FAILED);
    }
    return NULL;
}

/* With the queue's lock held. */
static int open_nursery(struct queue *queue) {
    _Atomic uint32_t *counts;
    pthread_t thread;
    if (!queue->stream) TRY(open_queue(queue));
    TRY(allocate_pinned((void **)&counts, MOST_PENDING * sizeof *counts));
    struct nursery *nursery = calloc(1, sizeof *nursery);
    if (!nursery) return CUDA_ERROR_OUT_OF_MEMORY;
    nursery->last_ready = &nursery->ready;
    for (int i = 0; i < MOST_PENDING; i++) {
        nursery->families[i] = (struct family){nursery->idle, queue, .ended = counts + i};
        nursery->idle = &nursery->families[i];
    }
    queue->nursery = nursery;
    if (!pthread_create(&thread, NULL, serve, queue)) return pthread_detach(thread), 0;
    queue->nursery = NULL;
    free(nursery);
    return CUDA_ERROR_OPERATING_SYSTEM;
}

static int take_family(struct family **taken, struct queue *queue) {
    pthread_mutex_lock(&queue->lock);
    int error = queue->nursery ? 0 : open_nursery(queue);
    while (!error && !queue->nursery->idle) pthread_cond_wait(&queue->changed, &queue->lock);
    if (!error) {
        *taken = queue->nursery->idle;
        queue->nursery->idle = (*taken)->next;
        queue->pending++;
    }
    pthread_mutex_unlock(&queue->lock);
    return error;
}

/* Where HIP cannot hold the stream, the caller waits in its place. */
static int hold(CUstream stream, struct family *family, uint32_t round) {
    struct queue *queue = family->queue;
    if (HAS(hipStreamWaitValue32) &&
        !hipStreamWaitValue32(stream, family->ended, round, CU_STREAM_WAIT_VALUE_GEQ, ~0u))
        return 0;
    TRY(hipStreamSynchronize(stream));
    pthread_mutex_lock(&queue->lock);
    while (*family->ended < round) pthread_cond_wait(&queue->changed, &queue->lock);
    pthread_mutex_unlock(&queue->lock);
    return 0;
}

int launch_family(struct launch *launch, const struct function *function) {
    CUstream stream = hip_stream(launch->stream);
    struct family *family;
    if (!function->facts)
        return ptxc_unsupported("launching from the device in a bare code object");
    TRY(check_stream(stream));
    LAUNCH_ROOM(room);
    TRY(check_launch(launch, function, &room));
    TRY(take_family(&family, current->device->queue));
    load_addressed(family->queue);
    uint32_t round = *family->ended + 1;
    family->context = current, family->launch = *launch, family->launch.attribute_count = 0;
    int error = own_arguments(&family->launch, function, NULL, 0, &family->room)
                    ?: hipLaunchHostFunc(stream, make_ready, family);
    if (error) end_family(family);
    return error ?: hold(stream, family, round);
}

void let_families_end(void) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += EXIT_SECONDS;
    for (int i = 0; i < device_count; i++) {
        struct queue *queue = devices[i]->queue;
        if (!queue) continue;
        pthread_mutex_lock(&queue->lock);
        while (queue->nursery && queue->nursery->is_running &&
               !pthread_cond_timedwait(&queue->changed, &queue->lock, &until)) {
        }
        pthread_mutex_unlock(&queue->lock);
    }
}
