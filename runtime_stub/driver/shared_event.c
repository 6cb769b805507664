/* Events that processes share. HIP's own never tell another process that work is pending, so such
 * an event is an ordinary one and a shared page. Each record takes the next number, and its stream
 * writes that into the page when it gets there. */
#include <string.h>
#include <sys/random.h>
#include <sys/shm.h>
#include <unistd.h>

#include "common/map.h"
#include "driver/driver.h"

enum { SLOTS = 500 };

struct page {
    struct ticket {
        uint64_t token; /* random, since a segment's number serves again */
        int segment;
    } ticket;
    _Atomic uint64_t last, reached[SLOTS];
};
_Static_assert(sizeof(struct ticket) <= sizeof(CUipcEventHandle), "a handle is a ticket");

static struct map pages; /* by event */

static bool set(struct map *map, const void *key, void *value) {
    pthread_mutex_lock(&registry_lock);
    bool is_set = map_set(map, key, value);
    pthread_mutex_unlock(&registry_lock);
    return is_set;
}

static struct page *attach(int segment) {
    struct shmid_ds facts;
    if (shmctl(segment, IPC_STAT, &facts) || facts.shm_segsz != sizeof(struct page)) return NULL;
    void *page = shmat(segment, NULL, 0);
    return page == (void *)-1 ? NULL : page;
}

static int adopt(CUevent event, struct page *page) {
    int error = hipHostRegister(page, sizeof *page,
                                CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP);
    if (!error && !set(&pages, event, page)) hipHostUnregister(page), error = hipErrorOutOfMemory;
    if (error) shmdt(page);
    return error;
}

/* A segment that is marked as removed can still be attached, and goes with its last user. */
int share_event(CUevent event) {
    struct ticket ticket = {.segment = shmget(IPC_PRIVATE, sizeof(struct page), 0600)};
    struct page *page = attach(ticket.segment);
    shmctl(ticket.segment, IPC_RMID, NULL);
    if (!page) return hipErrorOperatingSystem;
    if (getrandom(&ticket.token, sizeof ticket.token, 0) < 0)
        return shmdt(page), hipErrorOperatingSystem;
    page->ticket = ticket;
    return adopt(event, page);
}

int join_event(CUevent event, const CUipcEventHandle *handle) {
    struct ticket ticket;
    struct shmid_ds facts;
    memcpy(&ticket, handle, sizeof ticket);
    struct page *page = attach(ticket.segment);
    if (!page) return hipErrorMapFailed;
    if (page->ticket.token != ticket.token) return shmdt(page), hipErrorMapFailed;
    if (!shmctl(ticket.segment, IPC_STAT, &facts) && facts.shm_cpid == getpid())
        return shmdt(page), hipErrorInvalidContext;
    return adopt(event, page);
}

/* HIP waits for the card before it lets go of the page. */
void unshare_event(CUevent event) {
    struct page *page = map_get(&pages, event);
    if (page && set(&pages, event, NULL) && !hipHostUnregister(page)) shmdt(page);
}

CUresult cuIpcGetEventHandle(CUipcEventHandle *handle, CUevent event) {
    TRY(started());
    if (!handle || !event) return CUDA_ERROR_INVALID_VALUE;
    struct page *page = map_get(&pages, event);
    if (!page) return CUDA_ERROR_INVALID_HANDLE;
    *handle = (CUipcEventHandle){0};
    memcpy(handle, &page->ticket, sizeof page->ticket);
    return CUDA_SUCCESS;
}

static bool has_reached(struct page *page, uint64_t number) {
    return page->reached[number % SLOTS] >= number;
}

static void await(struct page *page, uint64_t number) {
    while (!has_reached(page, number) && !stopped_by) usleep(20);
}

int record_event(CUevent event, CUstream stream) {
    USING(stream);
    TRY(hipEventRecord(event, stream));
    struct page *page = map_get(&pages, event);
    if (!page) return 0;
    uint64_t number = ++page->last;
    if (number > SLOTS) await(page, number - SLOTS); /* or that record would seem to be reached */
    int error = hipStreamWriteValue64(stream, &page->reached[number % SLOTS], number, 0);
    if (error) page->reached[number % SLOTS] = number;
    return error;
}

int wait_for_event(CUstream stream, CUevent event) {
    TRY(hipStreamWaitEvent(stream, event, 0));
    struct page *page = map_get(&pages, event);
    uint64_t number = page ? page->last : 0;
    if (!number || has_reached(page, number)) return 0;
    return hipStreamWaitValue64(stream, &page->reached[number % SLOTS], number,
                                CU_STREAM_WAIT_VALUE_GEQ, UINT64_MAX);
}

/* The last record may be another process's. HIP is asked first, for its errors. */
CUresult cuEventQuery(CUevent event) {
    CUresult error = CALL_HIP(started, hipEventQuery(event));
    struct page *page = event ? map_get(&pages, event) : NULL;
    if (!page || (error && error != CUDA_ERROR_NOT_READY)) return error;
    return has_reached(page, page->last) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuEventSynchronize(CUevent event) {
    TRY(CALL_HIP(started, hipEventSynchronize(event)));
    struct page *page = map_get(&pages, event);
    if (page) await(page, page->last);
    return driver_error(0);
}
