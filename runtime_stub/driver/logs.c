/* The driver's log, which holds the last of the stub's messages. */
#include <string.h>

#include "driver/driver.h"

enum { KEPT = 100 };
static char *lines[KEPT];
static unsigned logged; /* an iterator is the number of a line */

/* One that is given up stays in the list, where another thread may be, and serves again. */
static struct CUlogsCallbackEntry_st {
    CUlogsCallback function;
    void *data;
    CUlogsCallbackHandle next;
} *listeners;

void log_message(char *message) {
    int level = strncmp(message, "warning:", 8) ? CU_LOG_LEVEL_ERROR : CU_LOG_LEVEL_WARNING;
    char *line = strdup(message);
    if (!line) return;
    pthread_mutex_lock(&registry_lock);
    free(lines[logged % KEPT]);
    lines[logged++ % KEPT] = line;
    for (CUlogsCallbackHandle each = listeners; each; each = each->next) {
        struct CUlogsCallbackEntry_st copy = *each;
        pthread_mutex_unlock(&registry_lock);
        if (copy.function) copy.function(copy.data, level, message, strlen(message));
        pthread_mutex_lock(&registry_lock);
    }
    pthread_mutex_unlock(&registry_lock);
}

CUresult cuLogsRegisterCallback(CUlogsCallback function, void *data, CUlogsCallbackHandle *handle) {
    if (!function) return CUDA_ERROR_INVALID_VALUE;
    pthread_mutex_lock(&registry_lock);
    CUlogsCallbackHandle *place = &listeners;
    while (*place && (*place)->function) place = &(*place)->next;
    CUlogsCallbackHandle made = *place = *place ?: calloc(1, sizeof *made);
    if (made) made->function = function, made->data = data;
    pthread_mutex_unlock(&registry_lock);
    if (handle) *handle = made;
    return made ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuLogsUnregisterCallback(CUlogsCallbackHandle handle) {
    pthread_mutex_lock(&registry_lock);
    CUlogsCallbackHandle found = listeners;
    while (found && (found != handle || !found->function)) found = found->next;
    if (found) found->function = NULL;
    pthread_mutex_unlock(&registry_lock);
    return found ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuLogsCurrent(CUlogIterator *iterator, unsigned flags) {
    if (!iterator || flags) return CUDA_ERROR_INVALID_VALUE;
    pthread_mutex_lock(&registry_lock);
    *iterator = logged;
    pthread_mutex_unlock(&registry_lock);
    return CUDA_SUCCESS;
}

static const char LOST[] = "(earlier messages are left out)\n";

/* The first line of the longest ending that fits. This needs the lock. */
static unsigned first_fitting(unsigned from, size_t room) {
    unsigned first = logged;
    for (size_t used = 0; first > from && logged - first < KEPT; first--)
        if ((used += strlen(lines[(first - 1) % KEPT]) + 1) > room) break;
    return first;
}

/* Writes at most `room` bytes, and fails if that leaves out every line. */
static CUresult dump(FILE *to, CUlogIterator *iterator, size_t room) {
    pthread_mutex_lock(&registry_lock);
    unsigned from = iterator ? *iterator : 0, first = first_fitting(from, room);
    if (first > from) first = first_fitting(from, room > strlen(LOST) ? room - strlen(LOST) : 0);
    bool fails = first == logged && from != logged;
    if (!fails && first > from) fputs(LOST, to);
    for (unsigned i = first; i < logged; i++) fprintf(to, "%s\n", lines[i % KEPT]);
    if (!fails && iterator) *iterator = logged;
    pthread_mutex_unlock(&registry_lock);
    return fclose(to) ? CUDA_ERROR_OPERATING_SYSTEM : fails ? CUDA_ERROR_INVALID_VALUE : 0;
}

CUresult cuLogsDumpToFile(CUlogIterator *iterator, const char *path, unsigned flags) {
    FILE *file = path && !flags ? fopen(path, "we") : NULL;
    return file ? dump(file, iterator, SIZE_MAX) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuLogsDumpToMemory(CUlogIterator *iterator, char *buffer, size_t *size, unsigned flags) {
    if (!buffer || !size || !*size || flags) return CUDA_ERROR_INVALID_VALUE;
    *buffer = 0;
    FILE *file = fmemopen(buffer, *size, "w");
    CUresult error = file ? dump(file, iterator, *size - 1) : CUDA_ERROR_OUT_OF_MEMORY;
    *size = strlen(buffer);
    return error;
}
