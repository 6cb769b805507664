/* System calls and messages, without a C library. x86-64 only. */
#pragma once
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "audit/audit.h"

/* Returns a negative errno on failure. */
#define SYSTEM(name, ...) system_call(SYS_##name, (const long[6]){__VA_ARGS__})

static inline __attribute__((always_inline)) long system_call(long number, const long given[6]) {
    register long r10 __asm__("r10") = given[3], r8 __asm__("r8") = given[4],
                      r9 __asm__("r9") = given[5];
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(given[0]), "S"(given[1]), "d"(given[2]), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

static inline size_t length_of(const char *text) {
    size_t length = 0;
    while (text[length]) length++;
    return length;
}

/* Writes "ptxc: ", the two texts with a name between them, and a newline, all at once. */
static inline void say(const char *before, const char *name, const char *rest) {
    struct iovec parts[5];
    int count = 0;
#define PART(text) parts[count++] = (struct iovec){(void *)(text), length_of(text)}
    PART("ptxc: "), PART(before), PART(name), PART(rest), PART("\n");
#undef PART
    SYSTEM(writev, STDERR_FILENO, (long)parts, count);
}

/* first_call.c */
void first_call(void) __attribute__((visibility("hidden")));
