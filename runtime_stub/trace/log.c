/* The log: a line for each call, begun before it, so that a crash or a hang shows its place. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "trace/trace.h"

enum { LONGEST_TEXT = 4096 };

bool peek(void *to, const void *from, size_t size) {
    struct iovec ours = {to, size}, theirs = {(void *)from, size};
    if (!from) return false;
    ssize_t copied = process_vm_readv(getpid(), &ours, 1, &theirs, 1, 0);
    if (copied >= 0 || errno == EFAULT) return copied == (ssize_t)size;
    memcpy(to, from, size); /* a sandbox forbids the check */
    return true;
}

void print_quoted(FILE *line, const char *text) {
    char piece[64];
    size_t size = 0, at = 0;
    if (!peek(piece, text, 1)) return (void)fprintf(line, "%#" PRIxPTR, (uintptr_t)text);
    fputc('"', line);
    for (size_t length = 0;; length++, at++) {
        if (at == size) { /* no piece crosses into the next page */
            at = 0, size = sizeof piece - (uintptr_t)(text + length) % sizeof piece;
            if (length >= LONGEST_TEXT || !peek(piece, text + length, size)) return (void)fputs("\"...", line);
        }
        unsigned char c = (unsigned char)piece[at];
        if (!c) break;
        fprintf(line, c < ' ' || c > '~' ? "\\x%02x" : c == '"' || c == '\\' ? "\\%c" : "%c", c);
    }
    fputc('"', line);
}

static void print_value(FILE *line, char kind, union argument value) {
    float real;
    switch (kind) {
    case 'b': fprintf(line, "%u", (uint8_t)value.number); break;
    case 'h': fprintf(line, "%u", (uint16_t)value.number); break;
    case 'u': fprintf(line, "%u", (uint32_t)value.number); break;
    case 'i': fprintf(line, "%d", (int32_t)value.number); break;
    case 'z': fprintf(line, "%" PRIu64, value.number); break;
    case 'f': fprintf(line, "%.9g", *(float *)memcpy(&real, &value, sizeof real)); break;
    case 's': print_quoted(line, value.pointer); break;
    case 'd': fprintf(line, "(%u,%u,%u)", value.extents.x, value.extents.y, value.extents.z); break;
    default: fprintf(line, "%#" PRIx64, value.number);
    }
}

/* Steps to the next "kind:name" of a signature, and gives the name's length. */
static const char *next_parameter(const char *at, int *length) {
    at = at ? at + strspn(at, " ") : "";
    if (!*at) return NULL;
    *length = (int)strcspn(at + 2, " ");
    return at;
}
#define EACH_PARAMETER(at, length, call) \
    for (const char *at = call->binding->signature->parameters; (at = next_parameter(at, &length)); at += 2 + length)

/* Finds each argument where the System V convention has put it. */
void print_call(struct call *call, const struct frame *frame) {
    const uint64_t *registers = frame->registers, *end = registers + 6, *stack = frame->stack.words;
    const double *floats = frame->floats;
    union argument *argument = call->arguments;
    int length;
    fprintf(call->line, "%s(", call->binding->signature->name);
    EACH_PARAMETER(at, length, call) {
        fprintf(call->line, "%s%.*s=", argument == call->arguments ? "" : ", ", length, at + 2);
        if (*at >= '0' && *at <= '9') {
            for (int i = 0; i < *at - '0'; i++) fprintf(call->line, "%c%#" PRIx64, i ? ',' : '{', *stack++);
            fputc('}', call->line);
        } else if (*at == 'f') {
            memcpy(argument, floats++, sizeof *floats);
            print_value(call->line, *at, *argument);
        } else {
            int words = *at == 'd' ? 2 : 1;
            const uint64_t **from = end - registers >= words ? &registers : &stack;
            memcpy(argument, *from, (size_t)words * sizeof **from);
            *from += words;
            print_value(call->line, *at, *argument);
        }
        argument++;
    }
    if (!call->binding->signature->parameters) {
        while (registers < end) fprintf(call->line, "%#" PRIx64 "?, ", *registers++);
        fputs("...", call->line);
    }
    fputc(')', call->line);
}

static const char *error_name(int error, bool in_runtime) {
    switch (error) {
    case CUDA_SUCCESS: return in_runtime ? "cudaSuccess" : "CUDA_SUCCESS";
#define ERROR(driver, runtime, ...) \
    case cudaError##runtime: return in_runtime ? "cudaError" #runtime : "CUDA_ERROR_" #driver;
#define RUNTIME_ERROR(runtime, ...) \
    case cudaError##runtime: return in_runtime ? "cudaError" #runtime : "error";
#define CUDA_ERROR ERROR
#define STUB_ERROR RUNTIME_ERROR
#include "abi/errors.def"
    default: return "error";
    }
}

void print_result(struct call *call) {
    const struct signature *signature = call->binding->signature;
    const union argument *argument = call->arguments;
    int length;
    if (signature->result == 'v') return;
    fputs(" = ", call->line);
    if (signature->result != 'e')
        return print_value(call->line, signature->result, (union argument){.pointer = call->returned});
    fputs(error_name(call->status, strstr(signature->name, "cuda")), call->line);
    if (call->status) return (void)fprintf(call->line, " (%d)", call->status);
    EACH_PARAMETER(at, length, call) {
        union argument value = {0};
        const void *place = argument++->pointer;
        if (!strchr("UIFZXS", *at) || !peek(&value, place, strchr("UIF", *at) ? 4 : 8)) continue;
        fprintf(call->line, " *%.*s=", length, at + 2);
        print_value(call->line, (char)(*at - 'A' + 'a'), value);
    }
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static long unfinished; /* the thread whose line has no end yet */

static void start_anew(void) {
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    unfinished = 0;
}

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, start_anew); }

/* The file is opened for each write, since the program may fork, or close what it did not open. */
void log_write(const char *name, const char *text, bool finished) {
    static bool has_failed;
    char path[PATH_MAX], start[256] = "";
    if (!settings()->folder) return;
    snprintf(path, sizeof path, "%s/calls.%d.log", settings()->folder, getpid());
    long thread = syscall(SYS_gettid);
    pthread_mutex_lock(&lock);
    if (!finished || unfinished != thread)
        snprintf(start, sizeof start, "%s%ld %s%s%s", unfinished ? " ...\n" : "", thread,
                 finished ? "... " : "", finished ? name : "", finished && *text == '#' ? " " : "");
    unfinished = finished ? 0 : thread;
    struct iovec parts[] = {{start, strlen(start)}, {(void *)text, strlen(text)}, {"\n", finished}};
    int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if ((file < 0 || writev(file, parts, LENGTH(parts)) < 0) && !has_failed) {
        has_failed = true;
        dprintf(STDERR_FILENO, "ptxc: warning: calls are missing from %s: %m\n", path);
    }
    if (file >= 0) close(file);
    pthread_mutex_unlock(&lock);
}
