// Contexts and what they own, green contexts, the oldest launch calls, limits and logs.
// build: -lcudart
#include "family.h"

/* Each thread writes its block's place, the block's shape and the arguments. */
static const char PTX[] =
    ".version 7.0\n.target sm_70\n.address_size 64\n"
    ".entry note(.param .u64 out, .param .u32 n, .param .f32 f) {\n"
    "  .reg .b32 %r<5>; .reg .b64 %p; .reg .f32 %f;\n"
    "  ld.param.u64 %p, [out]; ld.param.u32 %r0, [n]; ld.param.f32 %f, [f];\n"
    "  st.u8 [%p], %r0; cvt.rzi.u32.f32 %r0, %f; st.u8 [%p+1], %r0;\n"
    "  mov.u32 %r0, %ntid.x; st.u8 [%p+2], %r0; mov.u32 %r0, %ntid.z; st.u8 [%p+3], %r0;\n"
    "  mov.u32 %r0, %nctaid.x; st.u8 [%p+4], %r0; mov.u32 %r0, %nctaid.y; st.u8 [%p+5], %r0;\n"
    "  mov.u32 %r0, %dynamic_smem_size; st.u8 [%p+6], %r0;\n"
    "}\n";

static CUfunction load(void) {
    CUmodule module;
    CUfunction function;
    OK(cuModuleLoadData(&module, PTX));
    OK(cuModuleGetFunction(&function, module, "note"));
    return function;
}

static void old_launches(void) {
    CUfunction function = load();
    CUfunctionLoadingState state;
    CUstream stream = new_stream();
    void *out;
    OK(cudaMalloc(&out, 8));
    SHOW(cuFuncLoad(function));
    ANSWER(cuFuncIsLoaded(&state, function), state);
    SHOW(cuFuncIsLoaded(NULL, function));
    SHOW(cuFuncLoad(NULL));
    SHOW(cuParamSetv(function, 0, &out, sizeof out));
    SHOW(cuParamSeti(function, 8, 42));
    SHOW(cuParamSetf(function, 12, 7.5f));
    SHOW(cuParamSetSize(function, 16));
    SHOW(cuFuncSetBlockShape(function, 4, 1, 2));
    SHOW(cuFuncSetSharedSize(function, 96));
    SHOW(cuLaunch(function));
    show_bytes("one block", out, 7);
    SHOW(cuLaunchGrid(function, 3, 2));
    show_bytes("a grid", out, 7);
    OK(cuParamSeti(function, 8, 43));
    SHOW(cuLaunchGridAsync(function, 2, 5, stream));
    OK(cuParamSeti(function, 8, 44));
    OK(cuStreamSynchronize(stream));
    show_bytes("in a stream", out, 7);
    SHOW(cuLaunch(function));
    show_bytes("one block again", out, 7);
    SHOW(cuFuncSetBlockShape(function, 0, 1, 1));
    SHOW(cuFuncSetBlockShape(function, -1, 1, 1));
    SHOW(cuFuncSetBlockShape(function, 2048, 1, 1));
    SHOW(cuFuncSetBlockShape(function, 64, 64, 1));
    SHOW(cuFuncSetBlockShape(NULL, 1, 1, 1));
    OK(cuFuncSetBlockShape(function, 1, 1, 1));
    SHOW(cuLaunchGrid(function, 0, 1));
    SHOW(cuLaunchGrid(function, 1, 70000));
    SHOW(cuLaunch(NULL));
    SHOW(cuParamSeti(function, 16, 0));
    SHOW(cuParamSetSize(function, 40000));
    SHOW(cuParamSetSize(function, 32));
    SHOW(cuLaunch(function));
    OK(cuParamSetSize(function, 16));
    SHOW(cuFuncSetSharedSize(function, 1 << 20));
    SHOW(cuLaunch(function));
    SHOW(cuCtxSynchronize());
}

static void counting(void) {
    CUcontext primary, made, found;
    unsigned long long first, second;
    unsigned flags;
    OK(cuCtxGetCurrent(&primary));
    OK(cuCtxGetId(NULL, &first));
    ANSWER(cuCtxGetId(primary, &second), first == second);
    SHOW(cuCtxGetId(primary, NULL));
    SHOW(cuCtxCreate(&made, NULL, 3, 0));
    SHOW(cuCtxCreate(&made, NULL, 0x1000, 0));
    OK(cuCtxCreate(&made, NULL, CU_CTX_SCHED_YIELD, 0));
    ANSWER(cuCtxGetId(made, &second), first != second);
    ANSWER(cuCtxGetFlags(&flags), flags);
    SHOW(cuCtxSetFlags(CU_CTX_SCHED_BLOCKING_SYNC | CU_CTX_SYNC_MEMOPS));
    ANSWER(cuCtxGetFlags(&flags), flags);
    SHOW(cuCtxSetFlags(3));
    SHOW(cuCtxSetFlags(0x1000));
    SHOW(cuCtxAttach(&found, 1));
    ANSWER(cuCtxAttach(&found, 0), found == made);
    SHOW(cuCtxDetach(made));
    ANSWER(cuCtxGetCurrent(&found), found == made);
    OK(cuCtxPushCurrent(primary));
    SHOW(cuCtxDetach(made));
    OK(cuCtxPopCurrent(NULL));
    SHOW(cuCtxDetach(NULL));
    SHOW(cuCtxDetach(made));
    ANSWER(cuCtxGetCurrent(&found), found == primary);
    ANSWER(cuCtxAttach(&found, 0), found == primary);
    SHOW(cuCtxDetach(primary));
    ANSWER(cuCtxGetCurrent(&found), found == primary);
}

static void owning(void) {
    CUcontext primary, made, found;
    CUstream stream, outer = new_stream();
    CUevent event;
    CUdeviceptr memory, pooled, kept;
    CUmemoryPool pool;
    CUarray array;
    int type;
    OK(cuCtxGetCurrent(&primary));
    OK(cuMemAlloc(&kept, 64));
    OK(cuCtxCreate(&made, NULL, 0, 0));
    OK(cuStreamCreate(&stream, 0));
    OK(cuEventCreate(&event, 0));
    OK(cuMemAlloc(&memory, 64));
    OK(cuArrayCreate(&array, &(CUDA_ARRAY_DESCRIPTOR){8, 8, CU_AD_FORMAT_FLOAT, 1}));
    OK(cuMemPoolCreate(
        &pool, &(CUmemPoolProps){CU_MEM_ALLOCATION_TYPE_PINNED, 0, {CU_MEM_LOCATION_TYPE_DEVICE}}));
    OK(cuMemAllocFromPoolAsync(&pooled, 64, pool, stream));
    OK(cuMemsetD8Async(pooled, 6, 64, stream));
    ANSWER(cuStreamGetCtx(outer, &found), found == primary);
    ANSWER(cuStreamGetCtx(NULL, &found), found == made);
    ANSWER(cuPointerGetAttribute(&found, CU_POINTER_ATTRIBUTE_CONTEXT, kept), found == primary);
    OK(cuCtxSynchronize());
    OK(cuCtxPopCurrent(NULL));
    ANSWER(cuStreamGetCtx(stream, &found), found == made);
    SHOW(cuCtxDestroy(made));
    SHOW(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, memory));
    show_bytes("a pool's memory stays", (void *)pooled, 2);
    SHOW(cuMemFreeAsync(pooled, outer));
    SHOW(cuMemPoolDestroy(pool));
    SHOW(cuStreamDestroy(outer));
    SHOW(cuStreamDestroy(NULL));
    SHOW(cuStreamDestroy(CU_STREAM_PER_THREAD));
    SHOW(cuEventDestroy(NULL));
    SHOW(cuStreamCreate(&stream, 8));
}

static void whole_context(void) {
    CUcontext context;
    CUevent event, done;
    CUstream held = new_stream(), other = new_stream();
    CUgraph graph;
    int go = 0;
    OK(cuCtxGetCurrent(&context));
    OK(cuEventCreate(&event, 0));
    OK(cuEventCreate(&done, 0));
    OK(cuLaunchHostFunc(held, hold, &go));
    SHOW(cuCtxRecordEvent(context, event));
    SHOW(cuEventQuery(event));
    SHOW(cuCtxWaitEvent(context, event));
    OK(cuEventRecord(done, other));
    usleep(50000);
    SHOW(cuEventQuery(done));
    go = 1;
    SHOW(cuEventSynchronize(done));
    SHOW(cuEventQuery(event));
    SHOW(cuCtxRecordEvent(NULL, event));
    SHOW(cuCtxRecordEvent(context, NULL));
    SHOW(cuCtxWaitEvent(context, NULL));
    OK(cuStreamBeginCapture(other, CU_STREAM_CAPTURE_MODE_RELAXED));
    SHOW(cuCtxRecordEvent(context, event));
    SHOW(cuCtxWaitEvent(context, event));
    SHOW(cuStreamEndCapture(other, &graph));
}

static void green(void) {
    CUdevResource all, part, rest, found;
    CUdevResourceDesc description;
    CUgreenCtx made, seen;
    CUcontext primary, context, owner;
    CUstream stream, inner;
    CUevent event;
    CUdeviceptr memory;
    unsigned groups = 0;
    unsigned long long first, second;
    int count;
    OK(cuCtxGetCurrent(&primary));
    OK(cuDeviceGetAttribute(&count, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 0));
    SHOW(cuDeviceGetDevResource(0, &all, CU_DEV_RESOURCE_TYPE_INVALID));
    SHOW(cuDeviceGetDevResource(99, &all, CU_DEV_RESOURCE_TYPE_SM));
    ANSWER(cuDeviceGetDevResource(0, &all, CU_DEV_RESOURCE_TYPE_SM),
           all.sm.smCount == (unsigned)count);
    ANSWER(cuCtxGetDevResource(primary, &found, CU_DEV_RESOURCE_TYPE_SM),
           found.sm.smCount == all.sm.smCount);
    ANSWER(cuDevSmResourceSplitByCount(NULL, &groups, &all, NULL, 0, 1), groups > 0);
    SHOW(cuDevSmResourceSplitByCount(NULL, &groups, &all, NULL, 0, count + 1));
    SHOW(cuDevSmResourceSplitByCount(NULL, NULL, &all, NULL, 0, 1));
    groups = 0;
    SHOW(cuDevSmResourceSplitByCount(&part, &groups, &all, &rest, 0, 1));
    groups = 1;
    ANSWER(cuDevSmResourceSplitByCount(&part, &groups, &all, &rest, 0, 1), groups);
    SHOW(part.sm.smCount == all.sm.minSmPartitionSize &&
         part.sm.smCount + rest.sm.smCount == all.sm.smCount);
    SHOW(cuDevSmResourceSplitByCount(&found, &groups, &part, NULL, 0, 1));
    SHOW(cuDevResourceGenerateDesc(&description, &part, 1));
    SHOW(cuGreenCtxCreate(&made, description, 0, 8));
    SHOW(cuGreenCtxCreate(&made, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
    ANSWER(cuGreenCtxGetDevResource(made, &found, CU_DEV_RESOURCE_TYPE_SM),
           found.sm.smCount == part.sm.smCount);
    OK(cuCtxGetId(primary, &second));
    ANSWER(cuGreenCtxGetId(made, &first), first != second);
    SHOW(cuGreenCtxStreamCreate(&stream, made, 0, 0));
    SHOW(cuGreenCtxStreamCreate(&stream, made, CU_STREAM_NON_BLOCKING, 0));
    ANSWER(cuStreamGetGreenCtx(stream, &seen), seen == made);
    ANSWER(cuStreamGetGreenCtx(NULL, &seen), seen == NULL);
    ANSWER(cuCtxFromGreenCtx(&context, made), context != primary);
    ANSWER(cuStreamGetCtx_v2(stream, &owner, &seen), owner == primary && seen == made);
    ANSWER(cuStreamGetCtx(stream, &owner), owner == context);
    OK(cuCtxPushCurrent(context));
    OK(cuMemAlloc(&memory, 64));
    OK(cuStreamCreate(&inner, CU_STREAM_NON_BLOCKING));
    ANSWER(cuStreamGetGreenCtx(inner, &seen), seen == made);
    ANSWER(cuCtxGetDevResource(context, &found, CU_DEV_RESOURCE_TYPE_SM),
           found.sm.smCount == part.sm.smCount);
    OK(cuCtxPopCurrent(NULL));
    OK(cuEventCreate(&event, 0));
    OK(cuMemsetD8Async(memory, 3, 64, stream));
    SHOW(cuGreenCtxRecordEvent(made, event));
    SHOW(cuGreenCtxWaitEvent(made, event));
    SHOW(cuEventSynchronize(event));
    SHOW(cuStreamDestroy(stream));
    SHOW(cuStreamDestroy(inner));
    SHOW(cuGreenCtxDestroy(made));
    show_bytes("its memory stays", (void *)memory, 2);
}

static void notified(CUasyncNotificationInfo *info, void *data, CUasyncCallbackHandle handle) {
    (void)info, (void)data, (void)handle;
}

static void devices(void) {
    CUdevprop old;
    CUasyncCallbackHandle handle;
    CUexecAffinityParam affinity;
    CUatomicOperation operations[] = {CU_ATOMIC_OPERATION_CAS, 99};
    unsigned capabilities[2];
    size_t limit;
    int value;
    SHOW(cuDeviceGetProperties(&old, 0));
    printf("threads %d, warp %d, grid %d\n", old.maxThreadsPerBlock, old.SIMDWidth,
           old.maxGridSize[1]);
    SHOW(cuDeviceGetProperties(&old, 99));
    ANSWER(cuDeviceGetExecAffinitySupport(&value, CU_EXEC_AFFINITY_TYPE_SM_COUNT, 0), value);
    ANSWER(cuDeviceGetExecAffinitySupport(&value, 7, 0), value);
    OK(cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 0));
    ANSWER(cuCtxGetExecAffinity(&affinity, CU_EXEC_AFFINITY_TYPE_SM_COUNT),
           (int)affinity.param.smCount.val == value);
    SHOW(cuCtxGetExecAffinity(&affinity, 7));
    SHOW(cuDeviceGetHostAtomicCapabilities(capabilities, operations, 1, 0));
    SHOW(cuDeviceGetHostAtomicCapabilities(capabilities, operations, 2, 0));
    SHOW(cuDeviceGetHostAtomicCapabilities(capabilities, operations, 0, 0));
    SHOW(cuDeviceGetHostAtomicCapabilities(capabilities, operations, 1, 99));
    SHOW(cuDeviceGetP2PAtomicCapabilities(capabilities, operations, 1, 0, 0));
    SHOW(cuDeviceRegisterAsyncNotification(0, NULL, NULL, &handle));
    SHOW(cuDeviceRegisterAsyncNotification(99, notified, NULL, &handle));
    SHOW(cuDeviceRegisterAsyncNotification(0, notified, NULL, &handle));
    SHOW(cuDeviceUnregisterAsyncNotification(0, NULL));
    SHOW(cuDeviceUnregisterAsyncNotification(0, handle));
    SHOW((cudaDeviceGetAttribute(&value, cudaDevAttrIpcEventSupport, 0), value));
    for (size_t wanted = 0; wanted < 40; wanted += 11) {
        OK(cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, wanted));
        OK(cudaDeviceGetLimit(&limit, cudaLimitDevRuntimePendingLaunchCount));
        printf("%zu pending launches become %zu\n", wanted, limit);
    }
}

static int heard;
static void listen(void *data, CUlogLevel level, char *message, size_t length) {
    *(int *)data += level == CU_LOG_LEVEL_ERROR && length && strlen(message) == length;
}

static void logs(void) {
    static char text[25600];
    CUlogsCallbackHandle handle;
    CUlogIterator start, place;
    CUmodule module;
    size_t size = sizeof text;
    char path[] = "/tmp/log-XXXXXX";
    int file = mkstemp(path);
    SHOW(cuLogsRegisterCallback(NULL, NULL, &handle));
    SHOW(cuLogsCurrent(NULL, 0));
    SHOW(cuLogsRegisterCallback(listen, &heard, &handle));
    SHOW(cuLogsCurrent(&start, 0));
    place = start;
    ANSWER(cuLogsDumpToMemory(&place, text, &size, 0), size);
    SHOW(cuModuleLoadData(&module, ".version 7.0\n.target sm_70\nnonsense"));
    SHOW(heard > 0);
    SHOW(cuLogsUnregisterCallback(handle));
    size = sizeof text;
    SHOW(cuLogsDumpToMemory(&place, text, &size, 0));
    SHOW(size > 0 && size == strlen(text) && text[size - 1] == '\n' && place > start);
    place = start;
    SHOW(cuLogsDumpToFile(&place, path, 0));
    SHOW(lseek(file, 0, SEEK_END) == (off_t)size);
    unlink(path);
    size = sizeof text;
    ANSWER(cuLogsDumpToMemory(&place, text, &size, 0), size);
    size = 4;
    SHOW(cuLogsDumpToMemory(&start, text, &size, 0));
    SHOW(size);
    SHOW(cuLogsDumpToMemory(NULL, NULL, &size, 0));
    SHOW(cuLogsDumpToFile(NULL, "/no/such/folder", 0));
    SHOW(cuLogsUnregisterCallback(NULL));
    heard = 0;
    cuModuleLoadData(&module, ".version 7.0\n.target sm_70\nnonsense");
    SHOW(heard);
}

int main(int argc, char **argv) {
    RUN(old_launches, counting, owning, whole_context, green, devices, logs);
}
