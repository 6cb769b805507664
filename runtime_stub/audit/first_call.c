/* A redirected copy's first call loads the stub's libcudart, with the program's own C library. */
#ifdef __x86_64__
#include <dlfcn.h>

#include "audit/system.h"
#include "common/static_copy.h"

#define FROM_C_LIBRARY(name) ((__typeof__(name) *)from_c_library(#name))

static void give_up(const char *reason) {
    say("cannot load the stub for a static CUDA runtime: ", reason, "");
    SYSTEM(exit_group, 127);
}

__attribute__((used)) static void bind_copy(const struct entry *entry) {
    struct static_copy *copy = entry->copy;
    int major = copy->version / 1000;
    const char *path = library_path(major == 11   ? "libcudart.so.11"
                                    : major == 12 ? "libcudart.so.12"
                                                  : "libcudart.so.13");
    if (!path) give_up("LD_AUDIT does not name its folder");
    if (!FROM_C_LIBRARY(dlmopen)) give_up("the process has no dlmopen");
    void *library = FROM_C_LIBRARY(dlmopen)(copy->space, path, RTLD_NOW);
    BindCopy *bind = library ? (BindCopy *)FROM_C_LIBRARY(dlsym)(library, "ptxc_bind_copy") : NULL;
    if (bind) bind(copy, library);
    else give_up(FROM_C_LIBRARY(dlerror)() ?: path);
}

/* Keeps the arguments, binds the copy, and takes the entry's jump again. */
__asm__(".pushsection .text\n"
        ".globl first_call; .hidden first_call\n"
        "first_call: .cfi_startproc; endbr64\n"
        ".irp r, rdi, rsi, rdx, rcx, r8, r9, rax\n push %\\r; .cfi_adjust_cfa_offset 8\n.endr\n"
        "mov %rax, %rdi; call bind_copy\n"
        ".irp r, rax, r9, r8, rcx, rdx, rsi, rdi\n pop %\\r; .cfi_adjust_cfa_offset -8\n.endr\n"
        "jmp *(%rax); .cfi_endproc\n"
        ".popsection\n");
#endif
