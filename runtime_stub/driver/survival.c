/* Lets a process outlive a kernel's fault, as it does in CUDA.
 *
 * When a queue reports an error HIP 6 aborts, and HIP 7 writes on the program's standard output.
 * ROCr aborts when nobody takes a memory fault. So the stub takes both. The card's queues stay
 * stopped then, and whatever HIP waits for must count as done, as HIP 7 has it too. For that, four
 * of HIP's imports from ROCr lead here. */
#include <dlfcn.h>
#include <inttypes.h>
#include <unistd.h>

#include "abi/hsa.h"
#include "driver/driver.h"

typedef uint64_t Signal;
typedef bool (*Handler)(int64_t value, void *data);

static struct {
    int (*hsa_queue_create)(uint64_t, uint32_t, uint32_t, void (*)(int, void *, void *), void *,
                            uint32_t, uint32_t, void **);
    uint64_t (*hsa_queue_load_read_index_scacquire)(const void *);
    uint64_t (*hsa_queue_load_write_index_relaxed)(const void *);
    int64_t (*hsa_signal_wait_scacquire)(Signal, int, int64_t, uint64_t, int);
    int64_t (*hsa_signal_load_relaxed)(Signal);
    void (*hsa_signal_store_screlease)(Signal, int64_t);
    int (*hsa_amd_signal_async_handler)(Signal, int, int64_t, Handler, void *);
    int (*hsa_amd_register_system_event_handler)(int (*)(const hsa_amd_event_t *, void *), void *);
    int (*hsa_status_string)(int, const char **);
} rocr;

/* The handlers that wait for work to end. */
static struct watch {
    Signal signal;
    int64_t bound;
    Handler handler;
    void *data;
    struct watch *next, **previous;
} *watches;
static _Atomic int running_handlers;
static pthread_mutex_t watches_lock = PTHREAD_MUTEX_INITIALIZER;

static void stop(CUresult error) {
    pthread_mutex_lock(&watches_lock);
    if (!stopped_by) stopped_by = error;
    for (struct watch *watch = watches; watch; watch = watch->next)
        rocr.hsa_signal_store_screlease(watch->signal, 0);
    pthread_mutex_unlock(&watches_lock);
}

static int on_event(const hsa_amd_event_t *event, void *data) {
    (void)data;
    if (event->event_type != HSA_AMD_GPU_MEMORY_FAULT_EVENT) return HSA_STATUS_ERROR;
    ptxc_say("a kernel made an illegal memory access in the page at 0x%" PRIx64,
             event->memory_fault.virtual_address);
    stop(CUDA_ERROR_ILLEGAL_ADDRESS);
    return HSA_STATUS_SUCCESS;
}

static void on_queue_error(int status, void *queue, void *data) {
    (void)queue, (void)data;
    const char *text = "";
    if (status == HSA_STATUS_SUCCESS || status == HSA_STATUS_INFO_BREAK) return;
    rocr.hsa_status_string(status, &text);
    if (!has_asserted()) ptxc_say("a kernel failed: %s", text);
    bool of_memory = status == HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION ||
                     status == HSA_STATUS_ERROR_MEMORY_FAULT;
    stop(of_memory ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_ERROR_LAUNCH_FAILED);
}

static int create_queue(uint64_t agent, uint32_t size, uint32_t type, void *aborting, void *data,
                        uint32_t scratch, uint32_t lds, void **queue) {
    (void)aborting;
    return rocr.hsa_queue_create(agent, size, type, on_queue_error, data, scratch, lds, queue);
}

/* HIP spins on this while a queue is full. The last packet is the one that it is adding. */
static uint64_t read_index(const void *queue) {
    return stopped_by ? rocr.hsa_queue_load_write_index_relaxed(queue) - 1
                      : rocr.hsa_queue_load_read_index_scacquire(queue);
}

/* HIP waits for work to end with "less than", and for a hostcall with another condition. */
static int64_t wait_for(Signal signal, int condition, int64_t bound, uint64_t ticks, int how) {
    const uint64_t slice = 50 * 1000 * 1000; /* 50 ms on ROCr's usual clock */
    if (condition != HSA_SIGNAL_CONDITION_LT)
        return rocr.hsa_signal_wait_scacquire(signal, condition, bound, ticks, how);
    for (;; ticks -= slice) {
        if (stopped_by) rocr.hsa_signal_store_screlease(signal, 0);
        int64_t value = rocr.hsa_signal_wait_scacquire(signal, condition, bound,
                                                       ticks < slice ? ticks : slice, how);
        if (value < bound || ticks <= slice) return value;
    }
}

static void remember_watch(struct watch *watch) {
    pthread_mutex_lock(&watches_lock);
    watch->next = watches, watch->previous = &watches;
    if (watches) watches->previous = &watch->next;
    watches = watch;
    if (stopped_by) rocr.hsa_signal_store_screlease(watch->signal, 0);
    pthread_mutex_unlock(&watches_lock);
}

static void forget_watch(struct watch *watch) {
    pthread_mutex_lock(&watches_lock);
    *watch->previous = watch->next;
    if (watch->next) watch->next->previous = watch->previous;
    pthread_mutex_unlock(&watches_lock);
}

/* The handler may destroy its signal, or ask to be called again. */
static bool on_signal(int64_t value, void *data) {
    struct watch *watch = data;
    running_handlers++;
    forget_watch(watch);
    bool again = watch->handler(value, watch->data);
    if (again) remember_watch(watch);
    else free(watch);
    running_handlers--;
    return again;
}

static int add_handler(Signal signal, int condition, int64_t bound, Handler handler, void *data) {
    if (condition != HSA_SIGNAL_CONDITION_LT)
        return rocr.hsa_amd_signal_async_handler(signal, condition, bound, handler, data);
    struct watch *watch = malloc(sizeof *watch);
    if (!watch) return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
    *watch = (struct watch){signal, bound, handler, data, NULL, NULL};
    remember_watch(watch);
    int status = rocr.hsa_amd_signal_async_handler(signal, condition, bound, on_signal, watch);
    if (status) forget_watch(watch), free(watch);
    return status;
}

void let_handlers_end(void) {
    for (int milliseconds = 0; milliseconds < 1000; milliseconds++, usleep(1000)) {
        pthread_mutex_lock(&watches_lock);
        bool due = running_handlers;
        for (struct watch *watch = watches; watch && !due; watch = watch->next)
            due = rocr.hsa_signal_load_relaxed(watch->signal) < watch->bound;
        pthread_mutex_unlock(&watches_lock);
        if (!due) return;
    }
}

#define FIND(name) (*(void **)&rocr.name = dlsym(library, #name))

void divert_rocr(void *library) {
    if (!FIND(hsa_queue_create) || !FIND(hsa_queue_load_read_index_scacquire) ||
        !FIND(hsa_queue_load_write_index_relaxed) || !FIND(hsa_signal_wait_scacquire) ||
        !FIND(hsa_signal_store_screlease) || !FIND(hsa_signal_load_relaxed) ||
        !FIND(hsa_amd_signal_async_handler) || !FIND(hsa_status_string))
        return;
    /* To take a fault and then wait for ever would be worse than what HIP does. So it is left alone
     * if it has another way to wait, or if any of these cannot be diverted. */
    if (imports(library, "hsa_signal_wait_relaxed") ||
        imports(library, "hsa_amd_signal_wait_any") || imports(library, "hsa_amd_signal_wait_all"))
        return;
    const struct diversion diverted[] = {
        {"hsa_queue_create", create_queue},
        {"hsa_queue_load_read_index_scacquire", read_index},
        {"hsa_signal_wait_scacquire", wait_for},
        {"hsa_amd_signal_async_handler", add_handler},
    };
    if (divert(library, diverted, LENGTH(diverted))) FIND(hsa_amd_register_system_event_handler);
}

void take_memory_faults(void) {
    if (rocr.hsa_amd_register_system_event_handler)
        rocr.hsa_amd_register_system_event_handler(on_event, NULL);
}
