/* What a terminal shows while the program waits for the compiler. */
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "store/store.h"

static atomic_uint finished;
static _Atomic uint64_t waited; /* in milliseconds */

static uint64_t milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

/* A job in the background keeps off the line that its user is typing. */
static void draw(const char *text) {
    const char *terminal = getenv("TERM");
    if (!isatty(STDERR_FILENO) || (terminal && !strcmp(terminal, "dumb"))) return;
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (foreground > 0 && foreground != getpgrp()) return;
    while (write(STDERR_FILENO, text, strlen(text)) < 0 && errno == EINTR) continue;
}

/* The program may be in the middle of a line. So the note stands after the cursor, which is saved
 * and put back, and does not wrap. */
uint64_t show_progress(void) {
    char note[128];
    snprintf(note, sizeof note,
             "\0337\033[?7l [ptxc: compiling; %u done in %u s]\033[K\033[?7h\0338",
             (unsigned)finished, (unsigned)(waited / 1000));
    draw(note);
    return milliseconds();
}

void hide_progress(uint64_t shown) {
    finished++;
    waited += milliseconds() - shown;
    draw("\033[K");
}
