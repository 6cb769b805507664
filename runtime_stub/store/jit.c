/* Starting ptxc from inside someone else's process. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "store/store.h"

enum { MAX_COMPLAINT = 8192 };

/* Unlike a pipe, a file in memory raises no SIGPIPE and waits for no other holder to close it.
 * Its number is above the standard streams', which the program may have closed. */
static int memory_file(struct bytes content) {
    int first = memfd_create("ptxc", MFD_CLOEXEC);
    int file = first < 0 ? -1 : fcntl(first, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (first >= 0) close(first);
    for (size_t done = 0; file >= 0 && done < content.size;) {
        ssize_t count = pwrite(file, content.data + done, content.size - done, (off_t)done);
        if (count < 0 && errno != EINTR) return close(file), -1;
        if (count > 0) done += (size_t)count;
    }
    return file;
}

/* The program's LD_* and PYTHON* settings are for it, and would break another Python. */
static char **clean_environment(void) {
    size_t count = 0, kept = 0;
    while (environ && environ[count]) count++;
    char **clean = calloc(count + 1, sizeof *clean);
    for (size_t i = 0; clean && i < count; i++)
        if (strncmp(environ[i], "LD_", 3) && strncmp(environ[i], "PYTHON", 6))
            clean[kept++] = environ[i];
    return clean;
}

static int run(const char **words, int input, int errors) {
    char **environment = clean_environment();
    if (!environment) return ENOMEM;
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&files, errors, STDERR_FILENO);

    /* ptxc must be able to wait for its own children, whatever the program does with signals. */
    posix_spawnattr_t attributes;
    sigset_t signals;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigaddset(&signals, SIGCHLD);
    posix_spawnattr_setsigdefault(&attributes, &signals);

    pid_t child;
    int error = posix_spawn(&child, words[0], &files, &attributes, (char **)words, environment);
    while (!error && waitpid(child, NULL, 0) < 0 && errno == EINTR) continue;
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    free(environment);
    return error;
}

char *run_compiler(const struct request *request, const char *target, bool whole) {
    char cc[16], *complaint = calloc(MAX_COMPLAINT + 1, 1);
    if (!complaint) return NULL;
    snprintf(cc, sizeof cc, "%d", store_cc());
    const char *python = getenv("PTXC_PYTHON");
    const char *words[20] = {python,
                             "-P",
                             "-m",
                             "ptxc",
                             "jit",
                             "--store",
                             writable_store_path(),
                             "--arch",
                             target,
                             "--cc",
                             cc,
                             "--name",
                             image_name(request->image)};
    const char **next = words + 13;
    if (request->image->kind == LINKED) *next++ = "--link";
    if (always_cooperative()) *next++ = "--cooperative=always";
    if (request->form != ORDINARY) *next++ = request->form == OVERFLOW ? "--overflow" : "--slices";
    if (whole) *next++ = "--whole";
    else if (request->kernel) *next++ = "--kernel", *next++ = request->kernel;

    int input = memory_file(request->image->bytes), errors = memory_file((struct bytes){0});
    int error = input < 0 || errors < 0 ? errno : 0;
    if (!error) {
        uint64_t shown = show_progress();
        error = run(words, input, errors);
        hide_progress(shown);
    }
    if (error)
        snprintf(complaint, MAX_COMPLAINT,
                 "  cannot start %s: %s\n  help: run `ptxc env` again, "
                 "if ptxc has moved",
                 python, strerror(error));
    else if (pread(errors, complaint, MAX_COMPLAINT, 0) <= 0)
        strcpy(complaint, "  ptxc ended without a word");
    close(input);
    close(errors);
    return complaint;
}
