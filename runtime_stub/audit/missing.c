/* `ptxc run` leaves most of the stub's libraries to be built when they are first loaded. */
#ifdef __x86_64__
#include <errno.h>

#include "audit/system.h"

/* The child shares this stack until it starts the program, so it runs nothing that C has made. */
static long spawn(const char *const *words, const char *const *environment) {
    long result = SYS_vfork;
    __asm__ volatile("syscall; test %%rax, %%rax; jnz 1f\n"
                     "mov %[execve], %%eax; syscall\n"
                     "mov %[exit], %%eax; mov $127, %%edi; syscall\n1:"
                     : "+a"(result)
                     : "D"(*words), "S"(words),
                       "d"(environment), [execve] "i"(SYS_execve), [exit] "i"(SYS_exit)
                     : "rcx", "r11", "cc", "memory");
    return result;
}

void build_if_missing(const char *path, char **environment) {
    if (SYSTEM(access, (long)path, F_OK) != -ENOENT) return;
    size_t count = 0, kept = 0;
    while (environment && environment[count]) count++;
    /* The program's LD_* settings are for it, and one of them would start this module again. */
    const char *clean[count + 1], *python = NULL;
    for (size_t i = 0; i < count; i++) {
        python = python ?: after(environment[i], "PTXC_PYTHON=");
        if (!after(environment[i], "LD_")) clean[kept++] = environment[i];
    }
    clean[kept] = NULL;
    const char *words[] = {python, "-E", "-P", "-m", "ptxc.runtime", path, NULL};
    long child = python ? spawn(words, clean) : -1;
    while (child > 0 && SYSTEM(wait4, child) == -EINTR) continue;
    if (SYSTEM(access, (long)path, F_OK))
        say("the stub's ", file_name(path),
            " could not be built\n  help: `ptxc env` builds all of the stub beforehand");
}
#endif
