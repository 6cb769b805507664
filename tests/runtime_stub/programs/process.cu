// A program that forks, ignores SIGCHLD and calls CUDA while it exits.
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

__global__ void set(int *out, int value) { *out = value; }

static void use(const char *label, int value) {
    int *out = on_device<int>(1);
    set<<<1, 1>>>(out, value);
    fetch(label, out, 1);
}

static void in_child(void (*action)()) {
    int status;
    if (!fork()) action(), exit(0);
    SHOW((wait(&status), status));
}

static int *kept;

static struct Early {
    ~Early() {
        int error = cudaFree(kept);
        SHOW(error == cudaSuccess || error == cudaErrorCudartUnloading);
    }
} early;

int main() {
    setvbuf(stdout, nullptr, _IONBF, 0);
    in_child([] { use("a child of an untouched parent", 1), _exit(0); });
    kept = on_device<int>(1);
    in_child([] { SHOW(cudaMalloc(&kept, 4)), _exit(0); });
    signal(SIGCHLD, SIG_IGN);
    use("the parent", 2);
    atexit([] { use("an exit handler", 3); });
}
