// build: -lnccl -lcudart
// cards: gfx1100 gfx942
// needs: rocm
/* Communicators of one rank: each way to make, ask and end one, and errors. */
#include "loopback.h"

static ncclComm_t comm;
static float *data;

static void show(const char *name, float *at) {
    float got[2];
    OK(cudaDeviceSynchronize());
    OK(cudaMemcpy(got, at, sizeof got, cudaMemcpyDeviceToHost));
    printf("%s: %g %g\n", name, got[0], got[1]);
}

static void describe(const char *name, ncclComm_t each) {
    int count = -1, rank = -1, device = -1;
    ncclResult_t state = ncclInternalError;
    OK(ncclCommCount(each, &count));
    OK(ncclCommUserRank(each, &rank));
    OK(ncclCommCuDevice(each, &device));
    OK(ncclCommGetAsyncError(each, &state));
    printf("%s: rank %d of %d on device %d, state %d\n", name, rank, count, device, state);
}

static void operations(void) {
    ncclRedOp_t scaled;
    OK(ncclRedOpCreatePreMulSum(&scaled, (float[]){3}, ncclFloat, ncclScalarHostImmediate, comm));
    OK(ncclAllReduce(data, data + 2, 2, ncclFloat, scaled, comm, cudaStreamLegacy));
    show("scaled from the host", data + 2);
    OK(ncclRedOpDestroy(scaled, comm));
    OK(ncclRedOpCreatePreMulSum(&scaled, data + 1, ncclFloat, ncclScalarDevice, comm));
    OK(ncclReduce(data, data + 4, 2, ncclFloat, scaled, 0, comm, cudaStreamPerThread));
    show("scaled from the device", data + 4);
    OK(ncclRedOpDestroy(scaled, comm));

    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    OK(ncclAllReduce(data, data + 6, 2, ncclFloat, ncclAvg, comm, stream));
    OK(cudaStreamEndCapture(stream, &graph));
    show("captured", data + 6);
    OK(cudaGraphInstantiate(&executable, graph, 0));
    OK(cudaGraphLaunch(executable, stream));
    show("replayed", data + 6);
    OK(cudaGraphExecDestroy(executable));
    OK(cudaGraphDestroy(graph));

    ncclSimInfo_t estimate = NCCL_SIM_INFO_INITIALIZER;
    OK(ncclGroupStart());
    SHOW(ncclGroupSimulateEnd(&estimate));
}

static void registration(void) {
    void *handle;
    ncclWindow_t window = NULL;
    OK(ncclCommRegister(comm, data, 4096, &handle));
    OK(ncclCommDeregister(comm, handle));
    OK(ncclCommWindowRegister(comm, data, 4096, &window, NCCL_WIN_COLL_SYMMETRIC));
    OK(ncclCommWindowDeregister(comm, window));
}

static void errors(void) {
    int count;
    ncclComm_t other;
    ncclUniqueId id = {0};
    SHOW(ncclAllReduce(data, data, 2, 99, ncclSum, comm, NULL));
    SHOW(ncclAllReduce(data, data, 2, ncclFloat, 99, comm, NULL));
    SHOW(ncclBroadcast(data, data, 2, ncclFloat, 1, comm, NULL));
    SHOW(ncclCommCount(NULL, &count));
    SHOW(ncclGroupEnd());
    SHOW(ncclCommInitRank(&other, 1, id, 1));
    SHOW(ncclCommDestroy(NULL));
    SHOW(ncclGetVersion(NULL));
    SHOW(*ncclGetErrorString(ncclInvalidUsage) != 0);
    SHOW(ncclGetLastError(comm) != NULL);
}

int main(void) {
    int version;
    ncclUniqueId id;
    ncclComm_t other;
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    setbuf(stdout, NULL);
    stay_on_loopback();
    OK(ncclGetVersion(&version));
    SHOW(version / 10000);
    OK(cudaSetDevice(0));
    OK(ncclMemAlloc((void **)&data, 4096));
    OK(cudaMemcpy(data, (float[8]){2, 5}, 32, cudaMemcpyHostToDevice));

    OK(ncclCommInitAll(&comm, 1, (int[]){0}));
    describe("all", comm);
    operations();
    registration();
    errors();
    config.blocking = 1;
    OK(ncclCommSplit(comm, 4, 9, &other, &config));
    describe("split", other);
    OK(ncclCommAbort(other));
    OK(ncclCommSplit(comm, NCCL_SPLIT_NOCOLOR, 0, &other, NULL));
    SHOW(other == NULL);
    OK(ncclCommFinalize(comm));
    OK(ncclCommDestroy(comm));

    OK(ncclGetUniqueId(&id));
    OK(ncclCommInitRankScalable(&comm, 1, 0, 1, &id, &config));
    describe("scalable", comm);
    OK(ncclCommDestroy(comm));
    OK(ncclGetUniqueId(&id));
    config.blocking = 7;
    SHOW(ncclCommInitRankConfig(&comm, 1, id, 0, &config));
    config.blocking = 0;
    ncclResult_t state = ncclCommInitRankConfig(&comm, 1, id, 0, &config);
    while (state == ncclInProgress) OK(ncclCommGetAsyncError(comm, &state));
    describe("without blocking", comm);
    OK(ncclCommAbort(comm));
    OK(ncclMemFree(data));
}
