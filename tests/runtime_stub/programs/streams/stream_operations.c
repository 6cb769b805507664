// Streams' attributes and priorities, and the values that streams write and wait for.
#include <cuda.h>
#include <stdint.h>
#include <unistd.h>

#include "check.h"

static CUstream stream, other;

static void attributes(void) {
    CUstreamAttrValue value = {0};
    int least, greatest, priority;
    CUstream low, high;
    OK(cuCtxGetStreamPriorityRange(&least, &greatest));
    SHOW(least), SHOW(greatest < 0);
    OK(cuStreamCreateWithPriority(&low, 0, 1));
    OK(cuStreamCreateWithPriority(&high, 0, -100));
    SHOW((cuStreamGetPriority(low, &priority), priority));
    SHOW((cuStreamGetPriority(high, &priority), priority == greatest));
    SHOW(cuStreamCreate(&low, 8));
    SHOW(cuStreamGetAttribute(high, CU_STREAM_ATTRIBUTE_PRIORITY, &value)),
        SHOW(value.priority == greatest);
    SHOW(cuStreamGetAttribute(stream, CU_STREAM_ATTRIBUTE_SYNCHRONIZATION_POLICY, &value)),
        SHOW(value.syncPolicy);
    SHOW(cuStreamGetAttribute(stream, CU_STREAM_ATTRIBUTE_MEM_SYNC_DOMAIN, &value)),
        SHOW(value.memSyncDomain);
    SHOW(cuStreamGetAttribute(stream, CU_STREAM_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP, &value));
    SHOW(value.memSyncDomainMap.default_);
    SHOW(cuStreamGetAttribute(NULL, CU_STREAM_ATTRIBUTE_ACCESS_POLICY_WINDOW, &value));
    SHOW(value.accessPolicyWindow.num_bytes);
    SHOW(cuStreamGetAttribute(stream, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &value));
    SHOW(cuStreamSetAttribute(stream, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &value));
    value.syncPolicy = 99;
    SHOW(cuStreamSetAttribute(stream, CU_STREAM_ATTRIBUTE_SYNCHRONIZATION_POLICY, &value));
    value.syncPolicy = CU_SYNC_POLICY_YIELD;
    SHOW(cuStreamSetAttribute(stream, CU_STREAM_ATTRIBUTE_SYNCHRONIZATION_POLICY, &value));
    value.priority = -1;
    SHOW(cuStreamSetAttribute(stream, CU_STREAM_ATTRIBUTE_PRIORITY, &value));
    SHOW((cuStreamGetPriority(stream, &priority), priority));
    CUdeviceptr memory;
    OK(cuMemAlloc(&memory, 4096));
    value.accessPolicyWindow = (CUaccessPolicyWindow){
        (void *)memory, 4096, 2, CU_ACCESS_PROPERTY_STREAMING, CU_ACCESS_PROPERTY_NORMAL};
    SHOW(cuStreamSetAttribute(stream, CU_STREAM_ATTRIBUTE_ACCESS_POLICY_WINDOW, &value));
    value.accessPolicyWindow.hitRatio = 0.5;
    SHOW(cuStreamSetAttribute(stream, CU_STREAM_ATTRIBUTE_ACCESS_POLICY_WINDOW, &value));
    SHOW(cuStreamCopyAttributes(other, stream));
    SHOW(cuStreamGetAttribute(other, CU_STREAM_ATTRIBUTE_SYNCHRONIZATION_POLICY, &value)),
        SHOW(value.syncPolicy);
    SHOW(cuStreamGetAttribute(other, CU_STREAM_ATTRIBUTE_ACCESS_POLICY_WINDOW, &value));
    SHOW(value.accessPolicyWindow.num_bytes),
        SHOW((cuStreamGetPriority(other, &priority), priority));
    SHOW(cuStreamDestroy(NULL)), SHOW(cuStreamDestroy(CU_STREAM_PER_THREAD));
}

static void events(void) {
    CUevent timed, untimed, never;
    float time;
    SHOW(cuEventCreate(&timed, 64)), SHOW(cuEventCreate(&timed, CU_EVENT_INTERPROCESS));
    OK(cuEventCreate(&timed, CU_EVENT_BLOCKING_SYNC));
    OK(cuEventCreate(&untimed, CU_EVENT_DISABLE_TIMING));
    OK(cuEventCreate(&never, 0));
    SHOW(cuEventQuery(never)), SHOW(cuEventSynchronize(never)),
        SHOW(cuStreamWaitEvent(stream, never, 0));
    OK(cuEventRecord(timed, stream));
    OK(cuEventRecordWithFlags(untimed, stream, 0));
    OK(cuStreamSynchronize(stream));
    SHOW(cuEventElapsedTime(&time, timed, untimed)), SHOW(cuEventElapsedTime(&time, timed, never));
    SHOW(cuEventElapsedTime(&time, timed, timed)), SHOW(time == 0);
    SHOW(cuEventRecord(NULL, stream)), SHOW(cuStreamWaitEvent(stream, NULL, 0));
}

/* The stream goes on at `opens`, and not at `shut`. */
static void gate(volatile uint64_t *words, int bits, unsigned test, uint64_t value, uint64_t shut,
                 uint64_t opens) {
    CUdeviceptr address = (CUdeviceptr)words;
    words[0] = shut, words[1] = 0;
    OK(bits == 32 ? cuStreamWaitValue32(stream, address, value, test)
                  : cuStreamWaitValue64(stream, address, value, test));
    OK(cuStreamWriteValue64(stream, address + 8, 1ull << 40, 0));
    usleep(20000);
    printf("test %u of %d bits: %d %llx", test, bits, cuStreamQuery(stream), (long long)words[1]);
    words[0] = opens;
    OK(cuStreamSynchronize(stream));
    printf(", then %llx\n", (long long)words[1]);
}

static void values(void) {
    uint64_t *words, copy[2];
    CUdeviceptr memory;
    OK(cuMemHostAlloc((void **)&words, 16, CU_MEMHOSTALLOC_DEVICEMAP));
    OK(cuMemAlloc(&memory, 16));
    OK(cuMemsetD8(memory, 0, 16));
    SHOW(cuStreamWriteValue32(stream, 0, 1, 0)),
        SHOW(cuStreamWriteValue32(stream, memory + 2, 1, 0));
    SHOW(cuStreamWriteValue64(stream, memory + 4, 0, 0)),
        SHOW(cuStreamWriteValue32(stream, memory, 0, 64));
    SHOW(cuStreamWaitValue32(stream, memory, 0, 64));
    CUstreamBatchMemOpParams steps[4] = {
        {.writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_32, memory + 4, {7}}},
        {.memoryBarrier = {CU_STREAM_MEM_OP_BARRIER, CU_STREAM_MEMORY_BARRIER_TYPE_SYS}},
        {.waitValue = {CU_STREAM_MEM_OP_WAIT_VALUE_64,
                       memory,
                       {.value64 = 7ull << 32},
                       CU_STREAM_WAIT_VALUE_EQ}},
        {.writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_64, memory + 8, {.value64 = 0x123456789}}}};
    SHOW(cuStreamBatchMemOp(stream, 4, steps, 1)), SHOW(cuStreamBatchMemOp(stream, 0, steps, 0));
    SHOW(cuStreamBatchMemOp(stream, 1, steps, 0)),
        SHOW(cuStreamBatchMemOp(stream, 1, steps + 1, 0));
    SHOW(cuStreamBatchMemOp(stream, 4, steps, 0));
    steps[0].writeValue.value = 8, steps[1].operation = 99;
    SHOW(cuStreamBatchMemOp(stream, 2, steps, 0));
    OK(cuMemcpyDtoH(copy, memory, 16));
    printf("written: %llx %llx\n", (long long)copy[0], (long long)copy[1]);
    gate(words, 32, CU_STREAM_WAIT_VALUE_EQ, 5, 6, 5 | 1ull << 32);
    gate(words, 32, CU_STREAM_WAIT_VALUE_GEQ, 5, 4, 9);
    gate(words, 32, CU_STREAM_WAIT_VALUE_AND, 6, 9, 2);
    gate(words, 32, CU_STREAM_WAIT_VALUE_NOR, 0xfffffff0, 0xf, 0xe);
    gate(words, 64, CU_STREAM_WAIT_VALUE_GEQ, 1ull << 33, 1ull << 32, 1ull << 34);
    gate(words, 64, CU_STREAM_WAIT_VALUE_EQ, 1ull << 33, 0, 1ull << 33);
    /* The comparison goes round. */
    gate(words, 32, CU_STREAM_WAIT_VALUE_GEQ, 2, 0xfffffffe, 3);
    gate(words, 32, CU_STREAM_WAIT_VALUE_GEQ, 0xfffffffe, 0xfffffffd, 1);
}

int main(void) {
    CUcontext context;
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuCtxSetCurrent(context));
    OK(cuStreamCreate(&stream, 0));
    OK(cuStreamCreate(&other, 0));
    attributes();
    events();
    values();
}
