/* The course of one call: log it, run its hooks, and pass it on unchanged. */
#include <errno.h>
#include <stdlib.h>

#include "trace/trace.h"

__thread bool inside;

static uint64_t forward(void *function, const struct frame *frame) {
    typedef uint64_t Any(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, double, double,
                         struct stack);
    const uint64_t *r = frame->registers;
    return ((Any *)function)(r[0], r[1], r[2], r[3], r[4], r[5], frame->floats[0], frame->floats[1],
                             frame->stack);
}

/* store/image.c explains a cubin to the user of the stub. Here `ptxc trace` says that it has no PTX. */
void ptxc_say(const char *format, ...) { (void)format; }
void report_cubin(const struct image *image, const void *header) { (void)image, (void)header; }

uint64_t dispatch(const struct frame *frame, unsigned index) {
    int error_number = errno;
    const struct binding *binding = binding_at(index, frame->caller);
    if (!binding) {
        log_write(signatures[index].name, "# no library has this function", true);
        return CUDA_ERROR_NOT_FOUND;
    }
    char *text = NULL;
    size_t length = 0;
    struct call call = {.binding = binding};
    if (inside || !settings()->folder || !(call.line = open_memstream(&text, &length)))
        return forward(binding->function, frame);

    inside = true;
    const struct hook *hook = binding->hook;
    print_call(&call, frame);
    if (hook && hook->before) hook->before(&call);
    fflush(call.line);
    size_t logged = length;
    log_write(binding->signature->name, text ?: "", false);

    if (binding->touches_memory) hold_captures();
    errno = error_number;
    uint64_t result = forward(binding->function, frame);
    error_number = errno;
    call.status = (int)result;
    call.returned = (void *)result;
    print_result(&call);
    if (hook && hook->after) hook->after(&call);
    if (binding->touches_memory) release_captures();

    fclose(call.line);
    log_write(binding->signature->name, text ? text + logged : "", true);
    free(text);
    inside = false;
    errno = error_number;
    return call.status == (int)result ? result : (uint64_t)call.status;
}
