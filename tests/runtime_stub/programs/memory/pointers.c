// What a pointer or a range says of itself, advice, and the handles of virtual memory.
// build: -lcudart
#include "family.h"

#define AT(name) CU_POINTER_ATTRIBUTE_##name

static long long ask(int attribute, const void *address) {
    uint64_t value = 0;
    int error = cuPointerGetAttribute(&value, attribute, (CUdeviceptr)address);
    return error ? -error : (long long)value;
}

static void describe(const char *label, char *start, long long size) {
    char *inside = start + 8;
    CUcontext context;
    OK(cuCtxGetCurrent(&context));
    long long owner = ask(AT(CONTEXT), inside), pool = ask(AT(MEMPOOL_HANDLE), inside),
              id = ask(AT(BUFFER_ID), inside);
    printf("%s: context %lld, type %lld, managed %lld, device %lld, start %d, size %d, id %d\n",
           label, owner > 0 ? owner == (long long)context : owner, ask(AT(MEMORY_TYPE), inside),
           ask(AT(IS_MANAGED), inside), ask(AT(DEVICE_ORDINAL), inside),
           ask(AT(RANGE_START_ADDR), inside) == (long long)start,
           ask(AT(RANGE_SIZE), inside) == size, id > 0 && id == ask(AT(BUFFER_ID), start));
    long long base = ask(AT(MAPPING_BASE_ADDR), inside), length = ask(AT(MAPPING_SIZE), inside);
    printf("  ipc %lld, mapped %lld, handles %lld, access %lld, pool %lld, mapping %d, block %d\n",
           ask(AT(IS_LEGACY_CUDA_IPC_CAPABLE), inside), ask(AT(MAPPED), inside),
           ask(AT(ALLOWED_HANDLE_TYPES), inside), ask(AT(ACCESS_FLAGS), inside),
           pool > 0 ? 1 : pool,
           base > 0 && base <= (long long)start && base + length >= (long long)start + size,
           ask(AT(MEMORY_BLOCK_ID), inside) > 0);
    int yes = 1;
    printf("  waits %lld", ask(AT(SYNC_MEMOPS), inside));
    printf(", set %d", cuPointerSetAttribute(&yes, AT(SYNC_MEMOPS), (CUdeviceptr)inside));
    printf(", waits %lld\n", ask(AT(SYNC_MEMOPS), start));
}

static void kinds(void) {
    void *device, *other, *own = aligned_alloc(4096, 4096);
    char plain[64];
    OK(cudaMalloc(&device, 1000));
    describe("device", device, 1000);
    OK(cudaMallocHost(&other, 1000));
    describe("pinned", other, 1000);
    OK(cudaMallocManaged(&other, 1000, cudaMemAttachGlobal));
    describe("managed", other, 1000);
    OK(cudaMallocAsync(&other, 1000, 0));
    describe("pooled", other, 1000);
    OK(cudaHostRegister(own, 4096, 0));
    describe("registered", own, 4096);
    describe("plain", plain, 64);
    long long id = ask(AT(BUFFER_ID), device);
    OK(cudaFree(device));
    OK(cudaMalloc(&device, 1000));
    SHOW(ask(AT(BUFFER_ID), device) != id);
    SHOW(ask(0, device));
    SHOW(ask(99, device));
    SHOW(cuPointerSetAttribute(&id, AT(BUFFER_ID), (CUdeviceptr)device));
    SHOW(cuPointerSetAttribute(NULL, AT(SYNC_MEMOPS), (CUdeviceptr)device));
    for (CUpointer_attribute each = 1; each <= AT(MEMORY_BLOCK_ID); each++) {
        uint64_t value = 0x7777777777777777;
        void *place = &value;
        int error = cuPointerGetAttributes(1, &each, &place, (CUdeviceptr)plain), size = 8,
            known = 8;
        while (size && ((char *)place)[size - 1] == 0x77) size--;
        uint64_t low = size == 8 ? value : value & ((1ull << 8 * size) - 1);
        value = 0x7777777777777777;
        if (each != AT(P2P_TOKENS)) cuPointerGetAttributes(1, &each, &place, (CUdeviceptr)device);
        while (known && ((char *)place)[known - 1] == 0x77) known--;
        printf("attribute %d: error %d, %d bytes, %llx; of device memory %d bytes\n", each, error,
               size, low == (uint64_t)plain ? 0xadd : (long long)low, known);
    }
}

static void handles(void) {
    CUmemGenericAllocationHandle memory, again;
    CUmemAllocationProp kind = physical_kind(CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR), found;
    CUmemAccessDesc reading = {kind.location, CU_MEM_ACCESS_FLAGS_PROT_READ};
    unsigned long long access;
    CUdeviceptr bare;
    void *plain;
    OK(cuMemCreate(&memory, 2 * MIB, &kind, 0));
    char *bytes = map_whole(memory);
    describe("mapped", bytes, 2 * MIB);
    ANSWER(cuMemRetainAllocationHandle(&again, bytes + 5), again == memory);
    SHOW(cuMemRelease(again));
    SHOW(cuMemRelease(memory));
    ANSWER(cuMemRetainAllocationHandle(&again, bytes), again == memory);
    SHOW(cuMemGetAllocationPropertiesFromHandle(&found, again));
    printf("type %d, handles %d, location %d %d\n", found.type, found.requestedHandleTypes,
           found.location.type, found.location.id);
    SHOW(cuMemGetAllocationPropertiesFromHandle(NULL, again));
    SHOW(cuMemGetAllocationPropertiesFromHandle(&found, 0));
    SHOW(cuMemRelease(0));
    OK(cudaMemset(bytes, 4, 2));
    OK(cudaDeviceSynchronize());
    ANSWER(cuMemGetAccess(&access, &kind.location, (CUdeviceptr)bytes + 5), access);
    SHOW(cuMemUnmap((CUdeviceptr)bytes, 2 * MIB));
    SHOW(cuMemGetAccess(&access, &kind.location, (CUdeviceptr)bytes));
    SHOW(cuMemRetainAllocationHandle(&memory, bytes));
    OK(cuMemAddressReserve(&bare, 2 * MIB, 0, 0, 0));
    SHOW(cuMemMap(bare, 2 * MIB, 0, again, 0));
    ANSWER(cuMemGetAccess(&access, &kind.location, bare), access);
    OK(cuMemSetAccess(bare, 2 * MIB, &reading, 1));
    ANSWER(cuMemGetAccess(&access, &kind.location, bare), access);
    SHOW(ask(AT(ACCESS_FLAGS), (void *)bare));
    show_bytes("mapped again", (void *)bare, 2);
    SHOW(cuMemFree(bare));
    OK(cudaMalloc(&plain, 64));
    SHOW(cuMemRetainAllocationHandle(&memory, plain));
}

enum { PAGE = 64 << 10 };

static void range(const char *label, void *start, size_t size) {
    int values[8][2];
    void *places[8];
    size_t sizes[8];
    enum cudaMemRangeAttribute attributes[8];
    for (int i = 0; i < 8; i++) {
        attributes[i] = i + 1, places[i] = values[i], values[i][0] = values[i][1] = 77;
        sizes[i] = attributes[i] == cudaMemRangeAttributeAccessedBy ? 8 : 4;
    }
    printf("%s: error %d", label,
           cudaMemRangeGetAttributes(places, sizes, attributes, 8, start, size));
    printf(", mostly %d, preferred %d (%d %d), by %d %d, prefetched %d (%d %d)\n", *values[0],
           *values[1], *values[4], *values[5], values[2][0], values[2][1], *values[3], *values[6],
           *values[7]);
}

static void advice(void) {
    struct cudaMemLocation gpu = {cudaMemLocationTypeDevice}, host = {cudaMemLocationTypeHost},
                           absent = {cudaMemLocationTypeDevice, 99}, nowhere = {0},
                           places[] = {host, gpu};
    cudaStream_t stream = new_stream();
    char *memory;
    void *device;
    int value[2];
    OK(cudaMallocManaged((void **)&memory, 2 * PAGE, cudaMemAttachGlobal));
    OK(cudaMalloc(&device, PAGE));
    memory[0] = 5;
    range("fresh", memory, PAGE);
    OK(cudaMemAdvise(memory, PAGE, cudaMemAdviseSetReadMostly, gpu));
    OK(cudaMemAdvise(memory, PAGE, cudaMemAdviseSetPreferredLocation, gpu));
    OK(cudaMemAdvise(memory, PAGE, cudaMemAdviseSetAccessedBy, gpu));
    OK(cudaMemPrefetchAsync(memory, PAGE, gpu, 0, stream));
    OK(cudaStreamSynchronize(stream));
    range("advised", memory, PAGE);
    range("mixed", memory, 2 * PAGE);
    OK(cudaMemAdvise(memory, PAGE, cudaMemAdviseUnsetReadMostly, gpu));
    OK(cudaMemAdvise(memory, PAGE, cudaMemAdviseSetPreferredLocation, host));
    OK(cudaMemAdvise(memory, PAGE, cudaMemAdviseUnsetAccessedBy, gpu));
    OK(cudaMemAdvise(memory, PAGE, cudaMemAdviseSetAccessedBy, host));
    range("changed", memory, PAGE);
    void *parts[] = {memory, memory + PAGE};
    size_t sizes[] = {PAGE, PAGE}, starts[] = {0, 1};
    SHOW(cudaMemPrefetchBatchAsync(parts, sizes, 2, places, starts, 2, 0, stream));
    OK(cudaStreamSynchronize(stream));
    range("second", memory + PAGE, PAGE);
    OK(cudaMemAdvise(memory, PAGE, cudaMemAdviseUnsetPreferredLocation, host));
    SHOW(cudaMemDiscardBatchAsync(parts + 1, sizes, 1, 0, stream));
    SHOW(cudaMemDiscardAndPrefetchBatchAsync(parts + 1, sizes, 1, places, starts, 1, 0, stream));
    OK(cudaStreamSynchronize(stream));
    OK(cudaMemPrefetchAsync(memory, PAGE, host, 0, stream));
    OK(cudaStreamSynchronize(stream));
    range("back", memory, PAGE);
    SHOW(memory[0]);
    SHOW(cudaMemPrefetchBatchAsync(parts, sizes, 2, places, starts, 2, 0, 0));
    SHOW(cudaMemPrefetchBatchAsync(parts, sizes, 2, places, starts, 2, 1, stream));
    SHOW(cudaMemPrefetchBatchAsync(parts, sizes, 2, places, starts + 1, 1, 0, stream));
    SHOW(cudaMemPrefetchBatchAsync(parts, sizes, 0, places, starts, 1, 0, stream));
    SHOW(cudaMemDiscardBatchAsync(&device, sizes, 1, 0, stream));
    SHOW(cudaMemDiscardBatchAsync(parts, sizes, 1, 0, 0));
    SHOW(cudaMemDiscardBatchAsync(parts, sizes, 1, 1, stream));
    SHOW(cudaMemAdvise(device, PAGE, cudaMemAdviseSetReadMostly, gpu));
    SHOW(cudaMemAdvise(memory, PAGE, 100, gpu));
    SHOW(cudaMemAdvise(memory, 0, cudaMemAdviseSetReadMostly, gpu));
    SHOW(cudaMemAdvise(memory, PAGE, cudaMemAdviseSetReadMostly, nowhere));
    SHOW(cudaMemAdvise(memory, PAGE, cudaMemAdviseSetPreferredLocation, nowhere));
    SHOW(cudaMemAdvise(memory, PAGE, cudaMemAdviseSetPreferredLocation, absent));
    SHOW(cudaMemPrefetchAsync(device, PAGE, gpu, 0, stream));
    SHOW(cudaMemPrefetchAsync(memory, PAGE, nowhere, 0, stream));
    SHOW(cudaMemPrefetchAsync(memory, PAGE, absent, 0, stream));
    SHOW(cudaMemPrefetchAsync(memory, 0, gpu, 0, stream));
    SHOW(cudaMemRangeGetAttribute(value, 4, cudaMemRangeAttributeReadMostly, device, PAGE));
    SHOW(cudaMemRangeGetAttribute(value, 8, cudaMemRangeAttributeReadMostly, memory, PAGE));
    SHOW(cudaMemRangeGetAttribute(value, 6, cudaMemRangeAttributeAccessedBy, memory, PAGE));
    SHOW(cudaMemRangeGetAttribute(value, 4, 100, memory, PAGE));
    SHOW(cudaMemRangeGetAttribute(value, 4, cudaMemRangeAttributeReadMostly, memory, 0));
    SHOW(cudaMemRangeGetAttribute(NULL, 4, cudaMemRangeAttributeReadMostly, memory, PAGE));
}

int main(int argc, char **argv) { RUN(kinds, handles, advice); }
