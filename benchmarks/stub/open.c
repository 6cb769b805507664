/* Prints the milliseconds of CPU time to open each library and make its first call. */
#include <dlfcn.h>
#include <stdio.h>
#include <time.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

int main(int count, char **words) {
    for (int i = 1; i < count; i++) {
        double start = now();
        void *library = dlopen(words[i], RTLD_NOW);
        int (*call)(void) = library ? (int (*)(void))dlsym(library, "first_call") : NULL;
        if (!call || call()) return 1;
        printf("%f\n", now() - start);
    }
}
