/* Calls that come through a redirected static runtime. As with NVIDIA's, each copy has a last error
 * and a version of its own. x86-64 only. */
#ifdef __x86_64__
#include "common/static_copy.h"

#include <dlfcn.h>
#include <string.h>

#include "cudart/runtime.h"

/* More than any implemented function takes on the stack. None takes floating-point arguments. */
struct stack {
    uint64_t words[12];
};
typedef uint64_t Any(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, struct stack);

__attribute__((used, no_sanitize("address"))) static uint64_t
call_for_copy(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f,
              const struct entry *entry, const struct stack *stack) {
    const struct static_copy *copy = entry->copy;
    cudaError_t outer_error = last_error;
    int outer_version = linked_version;
    if (copy->has_key) last_error = (cudaError_t)(uintptr_t)pthread_getspecific(copy->key);
    cudaError_t before = last_error;
    linked_version = copy->version;

    uint64_t result = entry->function
                          ? ((Any *)entry->function)(a, b, c, d, e, f, *stack)
                          : (uint64_t)runtime_refuse(entry->name, "no header declares it");

    linked_version = outer_version;
    if (!copy->has_key) return result;
    if (last_error != before) pthread_setspecific(copy->key, (void *)(uintptr_t)last_error);
    last_error = outer_error;
    return result;
}

/* Adds the entry and the address of the caller's stack arguments to those in registers. */
__attribute__((visibility("hidden"))) void enter_from_copy(void);
__asm__(".pushsection .text\n"
        "enter_from_copy: .cfi_startproc; endbr64\n"
        "lea 8(%rsp), %r11\n"
        ".irp r, r11, r11, rax\n push %\\r; .cfi_adjust_cfa_offset 8\n.endr\n"
        "call call_for_copy\n"
        "add $24, %rsp; .cfi_adjust_cfa_offset -24\n"
        "ret; .cfi_endproc\n"
        ".popsection\n");

/* Several threads may get here at once. No lock is held over dlsym, which takes the loader's, and
 * which `ptxc trace` replaces to see the calls. */
EXPORT BindCopy ptxc_bind_copy;
void ptxc_bind_copy(struct static_copy *copy, void *library) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    struct entry *end = copy->entries + copy->count;
    for (struct entry *entry = copy->entries; entry < end; entry++) {
        void *function = dlsym(library, entry->name);
        if (!function) dlerror();
        __atomic_store_n(&entry->function, function, __ATOMIC_RELAXED);
    }
    pthread_mutex_lock(&lock);
    if (!copy->is_bound) {
        if (copy->has_key) pthread_key_delete(copy->key); /* an unloaded copy's */
        copy->has_key = !pthread_key_create(&copy->key, NULL);
        copy->is_bound = true;
    }
    pthread_mutex_unlock(&lock);
    for (struct entry *entry = copy->entries; entry < end; entry++) {
        /* The two calls around a launch's shape fail in no code that nvcc writes. */
        bool is_direct = entry->function && strstr(entry->name, "CallConfiguration");
        void *jump = is_direct ? entry->function : (void *)enter_from_copy;
        __atomic_store_n(&entry->jump, jump, __ATOMIC_RELEASE);
    }
}
#endif
