/* What loading and unloading a module mean for a device's queue of launches. */
#include "driver/queue.h"

#include <string.h>

enum { COUNTER_BYTES = 24 };

static int make_queue(struct queue *queue) {
    *queue = (struct queue){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    TRY(allocate_pinned((void **)&queue->header, sizeof *queue->header));
    return allocate_aside(&queue->header->counters, COUNTER_BYTES, COUNTER_BYTES);
}

/* It lasts as long as the process. */
static CUresult find_queue(struct queue **found) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    int error = 0;
    pthread_mutex_lock(&lock);
    if (!(*found = current->device->queue)) {
        error = (*found = malloc(sizeof **found)) ? make_queue(*found) : CUDA_ERROR_OUT_OF_MEMORY;
        if (error) free(*found);
        else current->device->queue = *found;
    }
    pthread_mutex_unlock(&lock);
    return driver_error(error);
}

CUresult connect_queue(struct bytes places) {
    struct queue *queue;
    TRY(find_queue(&queue));
    for (size_t at = 0; at + sizeof queue->header <= places.size; at += sizeof queue->header)
        memcpy(places.data + at, &queue->header, sizeof queue->header);
    return CUDA_SUCCESS;
}

/* Where this fails, a launch of the kernel says that it knows no such address. */
void note_addressed(const struct instance *instance, CUmodule module, const char *variable) {
    const char *suffix = strrchr(variable, '$');
    CUdeviceptr address;
    size_t size;
    struct queue *queue;
    if (!suffix || strcmp(suffix, "$kernel")) return;
    if (hipModuleGetGlobal(&address, &size, instance->code, variable) || find_queue(&queue)) return;
    struct addressed *added = malloc(sizeof *added);
    if (!added) return;
    pthread_mutex_lock(&queue->lock);
    *added = (struct addressed){queue->addressed, address, module, variable, NULL, 0};
    queue->addressed = added;
    pthread_mutex_unlock(&queue->lock);
}

bool uses_queue(const struct instance *instance, const char *kernel) {
    CUdeviceptr address;
    size_t size;
    char *mark;
    if (!current->device->queue || asprintf(&mark, "%s.launches", kernel) < 0) return false;
    bool found = !hipModuleGetGlobal(&address, &size, instance->code, mark);
    free(mark);
    return found;
}

void forget_addressed(CUmodule module, int ordinal) {
    struct queue *queue = devices[ordinal]->queue;
    if (!queue || serving()) return;
    pthread_mutex_lock(&queue->lock);
    while (queue->pending && !stopped_by) pthread_cond_wait(&queue->changed, &queue->lock);
    struct addressed *kept = NULL;
    for (struct addressed *each = queue->addressed, *next; each; each = next) {
        next = each->next;
        if (each->module == module) free(each);
        else each->next = kept, kept = each;
    }
    queue->addressed = kept;
    pthread_mutex_unlock(&queue->lock);
}
