/* The driver's life: opening HIP, finding the cards, and what a fork and an exit do to it. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/identity.h"
#include "driver/driver.h"

static atomic_bool hip_touched, forked;
static _Atomic CUresult hip_failure;

static void replace_in_environment(const char *entry, char *replacement) {
    for (char **at = environ; at && *at; at++)
        if (*at == entry) *at = replacement;
}

static int (*at_thread_exit)(void (*)(void *), void *, void *);

/* The main thread's variables would be destroyed before the exit handlers run, which use them: the
 * program's do, and HIP 6.3's own crashes if another thread has loaded it. */
static int at_other_threads_exit(void (*destroy)(void *), void *variable, void *library) {
    return syscall(SYS_gettid) == getpid() ? 0 : at_thread_exit(destroy, variable, library);
}

static void keep_main_threads_variables(void *library) {
    const struct diversion diversion = {"__cxa_thread_atexit", at_other_threads_exit};
    if ((at_thread_exit = dlsym(library, diversion.name))) divert(library, &diversion, 1);
}

static int list_cards(void) {
    if (!is_open(&hip_backend)) return CUDA_ERROR_NO_DEVICE;
    if (!HAS(hipGetDevicePropertiesR0600)) {
        ptxc_say("the HIP library is not that of ROCm 6 or 7\n"
                 "  help: install one of them, or set PTXC_HIP_LIBRARY to its libamdhip64.so");
        return CUDA_ERROR_NO_DEVICE;
    }
    divert_rocr(hip_backend.library);
    keep_main_threads_variables(hip_backend.library);
    int count = 0, version = 0, error = hipInit(0);
    if (!error) error = hipGetDeviceCount(&count);
    if (error || count < 1) {
        ptxc_say("HIP finds no AMD GPU (error %d)\n  help: check that `rocminfo` lists the card, "
                 "and that this user may open /dev/kfd" OR_SIMULATE,
                 error);
        return CUDA_ERROR_NO_DEVICE;
    }
    take_memory_faults();
    TRY(driver_error(hipRuntimeGetVersion(&version)));
    hip_version = version / 100000;
    cards = calloc((size_t)count, sizeof *cards);
    devices = calloc((size_t)count, sizeof *devices);
    if (!cards || !devices) return CUDA_ERROR_OUT_OF_MEMORY;
    size_t shared_limit;
    TRY(read_shared_limit(&shared_limit));
    choose_cc();
    for (int i = 0; i < count; i++) {
        cards[i] = (struct device){.card = i, .ordinal = -1, .primary.device = &cards[i]};
        TRY(driver_error(hipGetDevicePropertiesR0600(&cards[i].properties, i)));
        cards[i].lds = cards[i].properties.sharedMemPerBlock;
        cards[i].has_hostcalls = cards[i].properties.hostNativeAtomicSupported;
        default_limits(&cards[i]);
        adapt_properties(&cards[i].properties, shared_limit);
    }
    card_count = count;
    return CUDA_SUCCESS;
}

static void stop_serving(void) {
    if (!forked) let_families_end(), let_handlers_end();
    if (!forked && has_output) print_output(false);
    unavailable = hip_failure = CUDA_ERROR_DEINITIALIZED;
}

static void open_hip(void) {
    /* HIP reads CUDA_VISIBLE_DEVICES too, by other rules, so it must not see it. Swapping the entry
     * is safe beside other threads' getenv, as unsetenv is not. */
    static char hidden[] = "PTXC_STARTING=1";
    char *value = getenv("CUDA_VISIBLE_DEVICES");
    char *entry = value ? value - strlen("CUDA_VISIBLE_DEVICES=") : NULL;
    hip_touched = true;
    replace_in_environment(entry, hidden);
    hip_failure = list_cards();
    replace_in_environment(hidden, entry);
    /* Registered after HIP's own destructors, this runs before them. */
    if (!hip_failure) atexit(stop_serving);
}

CUresult ptxc_cards(int *count) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (forked) {
        ptxc_say(
            "a forked process cannot use the GPU that its parent had started\n"
            "  help: fork before the first CUDA call, or exec (Python's `spawn` start method)");
        return CUDA_ERROR_NOT_INITIALIZED;
    }
    pthread_once(&once, open_hip);
    *count = card_count;
    return hip_failure;
}

CUresult ptxc_card_memory(int card, size_t *available, size_t *total) {
    int before;
    TRY(ptxc_cards(&before));
    TRY(driver_error(hipGetDevice(&before)));
    TRY(driver_error(hipSetDevice(card)));
    int error = hipMemGetInfo(available, total);
    hipSetDevice(before);
    return driver_error(error);
}

/* The card that an item of CUDA_VISIBLE_DEVICES names, by number or by the start of its UUID. */
static struct device *named_card(const char *item, size_t length) {
    char *end;
    long number = strtol(item, &end, 10);
    if (end != item) return number >= 0 && number < card_count ? &cards[number] : NULL;
    struct device *found = NULL;
    for (int i = 0; i < card_count && length > strlen("GPU-"); i++) {
        if (strncasecmp(uuid_text(&cards[i].properties).text, item, length)) continue;
        if (found) return NULL;
        found = &cards[i];
    }
    return found;
}

static void add_device(struct device *device) {
    device->ordinal = device_count;
    devices[device_count++] = device;
}

static CUresult choice_failure = CUDA_ERROR_NO_DEVICE;

static void choose_devices(void) {
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    for (int i = 0; !list && i < card_count; i++) add_device(&cards[i]);
    /* The list ends at the first item that names no card, and must not name one twice. */
    for (size_t length; list && *list; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        struct device *device = named_card(list, length);
        if (!device) break;
        if (device->ordinal >= 0) {
            choice_failure = CUDA_ERROR_INVALID_DEVICE;
            return;
        }
        add_device(device);
    }
    if (device_count) unavailable = choice_failure = CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int count;
    if (flags) return CUDA_ERROR_INVALID_VALUE;
    TRY(ptxc_cards(&count));
    pthread_once(&once, choose_devices);
    return choice_failure;
}

static void before_fork(void) { pthread_mutex_lock(&registry_lock); }
static void after_fork(void) { pthread_mutex_unlock(&registry_lock); }

/* HIP's threads and queues do not cross a fork. Every call checks for that before it takes a lock.
 */
static void in_child(void) {
    after_fork();
    forked = hip_touched;
    if (forked) unavailable = CUDA_ERROR_NOT_INITIALIZED;
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(before_fork, after_fork, in_child);
}
