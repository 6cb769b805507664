/* The handles that go with a context. A program that destroys one later gets an error. */
#include "common/tree.h"

#include "driver/driver.h"

static struct owned {
    void *handle;
    CUcontext context;
    destructor *destroy;
    struct owned *next, **previous;
} *newest;
static void *by_handle;

static int compare_handles(const void *a, const void *b) {
    uintptr_t left = (uintptr_t)((const struct owned *)a)->handle;
    uintptr_t right = (uintptr_t)((const struct owned *)b)->handle;
    return (left > right) - (left < right);
}

/* These two need the lock. */
static struct owned *find_owned(void *handle) {
    struct owned **found = tfind(&(struct owned){.handle = handle}, &by_handle, compare_handles);
    return found ? *found : NULL;
}

static void forget_owned(struct owned *owned) {
    tdelete(owned, &by_handle, compare_handles);
    *owned->previous = owned->next;
    if (owned->next) owned->next->previous = owned->previous;
    free(owned);
}

CUresult own(void *handle, destructor *destroy) {
    struct owned *owned = malloc(sizeof *owned);
    pthread_mutex_lock(&registry_lock);
    if (owned) *owned = (struct owned){handle, current, destroy, newest, &newest};
    bool kept = owned && tsearch(owned, &by_handle, compare_handles);
    if (kept && newest) newest->previous = &owned->next;
    if (kept) newest = owned;
    pthread_mutex_unlock(&registry_lock);
    if (kept) return CUDA_SUCCESS;
    free(owned);
    destroy(handle);
    return CUDA_ERROR_OUT_OF_MEMORY;
}

CUcontext owner_of(void *handle, destructor *destroy) {
    pthread_mutex_lock(&registry_lock);
    struct owned *found = find_owned(handle);
    CUcontext context = found && found->destroy == destroy ? found->context : NULL;
    pthread_mutex_unlock(&registry_lock);
    return context;
}

CUresult destroy_owned(void *handle, destructor *destroy) {
    TRY(started());
    pthread_mutex_lock(&registry_lock);
    struct owned *found = find_owned(handle);
    bool is_known = found && found->destroy == destroy;
    if (is_known) forget_owned(found);
    pthread_mutex_unlock(&registry_lock);
    return is_known ? driver_error(destroy(handle)) : CUDA_ERROR_INVALID_HANDLE;
}

static bool belongs(const struct owned *owned, CUcontext context) {
    return owned->context == context || owned->context->parent == context;
}

CUresult list_owned(void ***handles, CUcontext context, destructor *destroy) {
    size_t count = 0;
    pthread_mutex_lock(&registry_lock);
    for (struct owned *each = newest; each; each = each->next) count += each->destroy == destroy;
    void **next = *handles = calloc(count + 1, sizeof *next);
    for (struct owned *each = newest; each && next; each = each->next)
        if (each->destroy == destroy && belongs(each, context)) *next++ = each->handle;
    pthread_mutex_unlock(&registry_lock);
    return next ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

void destroy_all_of(CUcontext context) {
    for (;;) {
        pthread_mutex_lock(&registry_lock);
        struct owned *found = newest;
        while (found && !belongs(found, context)) found = found->next;
        struct owned copy = found ? *found : (struct owned){0};
        if (found) forget_owned(found);
        pthread_mutex_unlock(&registry_lock);
        if (!copy.destroy) return;
        copy.destroy(copy.handle);
    }
}
