// build: -lnccl -lcudart
// cards: gfx1100,gfx1100 gfx942,gfx942
// needs: rocm
/* Collectives, sends and receives between two ranks, each a thread with a device.
 *
 * With ONE_DEVICE set they are processes that pose as two hosts, so that one GPU can record it. */
#include <pthread.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "loopback.h"

static struct {
    ncclUniqueId id;
    pthread_barrier_t has_id;
    char text[2][4096];
} *shared;

static bool is_one_device;
static _Thread_local FILE *out;
static _Thread_local int *given, *got;
static _Thread_local cudaStream_t stream;

static void report(const char *name, ncclResult_t status) {
    int values[4];
    OK(cudaMemcpyAsync(values, got, sizeof values, cudaMemcpyDeviceToHost, stream));
    OK(cudaMemsetAsync(got, 0, sizeof values, stream));
    OK(cudaStreamSynchronize(stream));
    fprintf(out, "%s = %d: %d %d %d %d\n", name, status, values[0], values[1], values[2],
            values[3]);
}
#define RUN(function, ...) report(#function, function(__VA_ARGS__, comm, stream))

/* The executable outlives its graph, and then other work of the communicator's. */
static void replay(ncclComm_t comm) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    OK(ncclAllReduce(given, got, 3, ncclInt32, ncclSum, comm, stream));
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&executable, graph, 0));
    OK(cudaGraphDestroy(graph));
    for (int round = 0; round < 2; round++) {
        RUN(ncclAllReduce, given, got, 2, ncclInt32, ncclMin);
        OK(cudaGraphLaunch(executable, stream));
        report("replayed", ncclSuccess);
    }
    OK(cudaGraphExecDestroy(executable));
}

static void *run(void *number) {
    int rank = (int)(size_t)number, count = 0, device = -1;
    ncclComm_t comm, rest;
    out = fmemopen(shared->text[rank], sizeof *shared->text, "w");
    OK(cudaSetDevice(is_one_device ? 0 : rank));
    if (!rank) OK(ncclGetUniqueId(&shared->id));
    pthread_barrier_wait(&shared->has_id);
    OK(ncclCommInitRank(&comm, 2, shared->id, rank));
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    OK(cudaMalloc((void **)&given, 128));
    got = given + 16;
    const int values[2][32] = {{1, -2, 30, 4}, {10, 20, -3, 40}};
    OK(cudaMemcpyAsync(given, values[rank], 128, cudaMemcpyHostToDevice, stream));

    for (int op = ncclSum; op <= ncclAvg; op++) RUN(ncclAllReduce, given, got, 3, ncclInt32, op);
    RUN(ncclAllReduce, given, got, 3, ncclUint32, ncclMax);
    RUN(ncclReduce, given, got, 3, ncclInt32, ncclSum, 1);
    RUN(ncclBroadcast, given, got, 3, ncclInt32, 1);
    RUN(ncclAllGather, given, got, 2, ncclInt32);
    RUN(ncclReduceScatter, given, got, 2, ncclInt32, ncclSum);
    RUN(ncclAlltoAll, given, got, 2, ncclInt32);
    RUN(ncclGather, given, got, 2, ncclInt32, 1);
    RUN(ncclScatter, given, got, 2, ncclInt32, 1);
    RUN(ncclBcast, rank ? got : given, 1, ncclInt64, 0);
    OK(ncclGroupStart());
    OK(ncclSend(given, 3, ncclInt32, !rank, comm, stream));
    OK(ncclRecv(got, 3, ncclInt32, !rank, comm, stream));
    report("exchange", ncclGroupEnd());
    replay(comm);

    if (rank) {
        OK(ncclCommShrink(comm, (int[]){0}, 1, &rest, NULL, NCCL_SHRINK_DEFAULT));
        OK(ncclCommCount(rest, &count));
        fprintf(out, "ranks after shrinking: %d\n", count);
        OK(ncclCommDestroy(rest));
    }
    pthread_barrier_wait(&shared->has_id);
    OK(ncclCommCuDevice(comm, &device));
    fprintf(out, "on its own device: %d\n", device == (is_one_device ? 0 : rank));
    OK(ncclCommDestroy(comm));
    fclose(out);
    return NULL;
}

int main(void) {
    pthread_barrierattr_t between;
    setbuf(stdout, NULL);
    stay_on_loopback();
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_barrierattr_init(&between);
    pthread_barrierattr_setpshared(&between, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&shared->has_id, &between, 2);
    if ((is_one_device = getenv("ONE_DEVICE"))) {
        bool is_child = !fork();
        setenv("NCCL_HOSTID", is_child ? "second" : "first", 1);
        run((void *)(size_t)is_child);
        if (is_child) return 0;
        wait(NULL);
    } else {
        pthread_t other;
        pthread_create(&other, NULL, run, (void *)1);
        run(NULL);
        pthread_join(other, NULL);
    }
    printf("rank 0\n%srank 1\n%s", shared->text[0], shared->text[1]);
}
