// Pools of stream-ordered memory: on a device, on the host and managed.
// build: -lcudart
#include "family.h"

typedef struct cudaMemLocation Location;
static Location gpu = {cudaMemLocationTypeDevice}, host = {cudaMemLocationTypeHost},
                node = {cudaMemLocationTypeHostNuma}, nowhere,
                absent = {cudaMemLocationTypeDevice, 99};
enum { PINNED = cudaMemAllocationTypePinned, MANAGED = cudaMemAllocationTypeManaged };

static long long attribute(cudaMemPool_t pool, int which) {
    uint64_t value = 0;
    int error = cudaMemPoolGetAttribute(pool, which, &value);
    return error ? -error : (long long)value;
}

static int set(cudaMemPool_t pool, int which, uint64_t value) {
    return cudaMemPoolSetAttribute(pool, which, &value);
}

static int access_of(cudaMemPool_t pool, Location location) {
    enum cudaMemAccessFlags flags;
    int error = cudaMemPoolGetAccess(&flags, pool, &location);
    return error ? -error : (int)flags;
}

static int grant(cudaMemPool_t pool, Location location, int flags) {
    return cudaMemPoolSetAccess(pool, &(struct cudaMemAccessDesc){location, flags}, 1);
}

static int create(cudaMemPool_t *pool, int type, Location location) {
    return cudaMemPoolCreate(pool, &(struct cudaMemPoolProps){type, 0, location});
}

static void try_pool(const char *label, int type, Location location) {
    cudaMemPool_t pool, found;
    cudaStream_t stream = new_stream();
    struct cudaPointerAttributes facts;
    char *memory, *again;
    printf("-- %s\n", label);
    int error = create(&pool, type, location);
    SHOW(error);
    if (error) return;
    printf("access: %d %d %d\n", access_of(pool, gpu), access_of(pool, location),
           access_of(pool, absent));
    printf("grants: %d", grant(pool, absent, 3));
    printf(" %d", grant(pool, gpu, 2));
    printf(" %d", grant(pool, gpu, 0));
    printf(" %d", grant(pool, gpu, 3));
    printf(", then %d\nattributes:", access_of(pool, gpu));
    for (int i = 0; i <= cudaMemPoolAttrUsedMemHigh; i++) printf(" %lld", attribute(pool, i));
    printf("\n");
    OK(set(pool, cudaMemPoolAttrReleaseThreshold, UINT64_MAX));
    SHOW(cudaMallocFromPoolAsync((void **)&memory, MIB, pool, stream));
    OK(cudaMemsetAsync(memory, 7, MIB, stream));
    OK(cudaStreamSynchronize(stream));
    show_bytes("filled", memory + MIB - 2, 2);
    OK(cudaPointerGetAttributes(&facts, memory + 1));
    OK(cuPointerGetAttribute(&found, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, (CUdeviceptr)memory));
    printf("type %d, pool %d, on the host %d\n", facts.type, found == pool,
           facts.hostPointer ? *(char *)facts.hostPointer : -1);
    SHOW(attribute(pool, cudaMemPoolAttrUsedMemCurrent));
    SHOW(cudaFreeAsync(memory + 8, stream));
    SHOW(cudaFreeHost(memory));
    SHOW(cudaFreeAsync(memory, stream));
    OK(cudaMallocFromPoolAsync((void **)&again, MIB, pool, stream));
    SHOW(again == memory);
    OK(cudaStreamSynchronize(stream));
    SHOW(cudaFreeAsync(again, stream));
    OK(cudaDeviceSynchronize());
    SHOW(attribute(pool, cudaMemPoolAttrUsedMemCurrent));
    SHOW(attribute(pool, cudaMemPoolAttrUsedMemHigh));
    SHOW(attribute(pool, cudaMemPoolAttrReservedMemCurrent) >= MIB);
    printf("resets: %d", set(pool, cudaMemPoolAttrUsedMemHigh, 1));
    printf(" %d", set(pool, cudaMemPoolAttrUsedMemCurrent, 0));
    printf(" %d", set(pool, cudaMemPoolAttrUsedMemHigh, 0));
    printf(", then %lld\n", attribute(pool, cudaMemPoolAttrUsedMemHigh));
    SHOW(cudaMemPoolTrimTo(pool, 0));
    SHOW(attribute(pool, cudaMemPoolAttrReservedMemCurrent));
    ANSWER(cudaMallocFromPoolAsync((void **)&memory, 0, pool, stream), memory != NULL);
    OK(cudaMallocFromPoolAsync((void **)&memory, 64, pool, stream));
    SHOW(cudaMemPoolDestroy(pool));
    OK(cudaMemsetAsync(memory, 8, 64, stream));
    OK(cudaStreamSynchronize(stream));
    show_bytes("after its pool", memory, 2);
    SHOW(cudaFree(memory));
}

static void on_device(void) { try_pool("device", PINNED, gpu); }
static void on_host(void) { try_pool("host", PINNED, host); }
static void on_node(void) { try_pool("node", PINNED, node); }
static void managed(void) { try_pool("managed", MANAGED, gpu); }

/* Memory that one stream has yet to free is not given to another. */
static void order(void) {
    cudaMemPool_t pool;
    cudaStream_t first = new_stream(), second = new_stream();
    void *memory, *other;
    int go = 0, no = 0;
    OK(create(&pool, PINNED, node));
    OK(cudaMemPoolSetAttribute(pool, cudaMemPoolReuseAllowInternalDependencies, &no));
    OK(cudaMallocFromPoolAsync(&memory, MIB, pool, first));
    OK(cudaLaunchHostFunc(first, hold, &go));
    OK(cudaFreeAsync(memory, first));
    OK(cudaMallocFromPoolAsync(&other, MIB, pool, second));
    SHOW(other != memory);
    go = 1;
    OK(cudaFreeAsync(other, second));
    OK(cudaDeviceSynchronize());
    SHOW(attribute(pool, cudaMemPoolAttrReservedMemCurrent));
}

static void defaults(void) {
    cudaMemPool_t pool, standard, found;
    void *memory;
    int value;
    SHOW((cudaDeviceGetAttribute(&value, cudaDevAttrHostMemoryPoolsSupported, 0), value));
    SHOW((cudaDeviceGetAttribute(&value, cudaDevAttrHostNumaMemoryPoolsSupported, 0), value));
    SHOW(create(&pool, 0, gpu));
    SHOW(create(&pool, PINNED, nowhere));
    SHOW(create(&pool, PINNED, absent));
    SHOW(create(&pool, PINNED, (Location){cudaMemLocationTypeHostNuma, 999}));
    SHOW(create(&pool, PINNED, (Location){cudaMemLocationTypeHostNumaCurrent}));
    SHOW(create(&pool, MANAGED, nowhere));
    SHOW(create(NULL, PINNED, gpu));
    OK(cudaDeviceGetDefaultMemPool(&standard, 0));
    SHOW(cudaDeviceGetDefaultMemPool(&found, 99));
    SHOW(cudaDeviceGetMemPool(&found, 99));
    ANSWER(cudaMemGetDefaultMemPool(&found, &gpu, (int)PINNED), found == standard);
    SHOW(cudaMemGetDefaultMemPool(&found, &absent, (int)PINNED));
    SHOW(cudaMemGetDefaultMemPool(&found, &nowhere, (int)PINNED));
    SHOW(cudaMemGetDefaultMemPool(&found, &gpu, 0));
    SHOW(cudaMemGetDefaultMemPool(&found, NULL, (int)PINNED));
    SHOW(cudaMemPoolDestroy(standard));
    SHOW(cudaMemPoolDestroy(NULL));
    SHOW(cudaMemPoolTrimTo(NULL, 0));
    OK(create(&pool, PINNED, gpu));
    SHOW(cudaMemSetMemPool(&host, (int)PINNED, pool));
    SHOW(cudaMemSetMemPool(&gpu, (int)MANAGED, pool));
    SHOW(cudaMemSetMemPool(&gpu, (int)PINNED, NULL));
    SHOW(cudaMemSetMemPool(&gpu, (int)PINNED, pool));
    ANSWER(cudaDeviceGetMemPool(&found, 0), found == pool);
    OK(cudaMallocAsync(&memory, 512, 0));
    SHOW(attribute(pool, cudaMemPoolAttrUsedMemCurrent));
    OK(cudaFreeAsync(memory, 0));
    SHOW(cudaMemPoolDestroy(pool));
    ANSWER(cudaMemGetMemPool(&found, &gpu, (int)PINNED), found == standard);
    SHOW(cudaMemGetDefaultMemPool(&standard, &host, (int)PINNED));
    ANSWER(cudaMemGetMemPool(&found, &host, (int)PINNED), found == standard);
    SHOW(cudaDeviceSetMemPool(0, standard));
    SHOW(cudaMemPoolDestroy(standard));
    ANSWER(cudaMemGetMemPool(&found, &nowhere, (int)MANAGED), found == standard);
    OK(cudaMemPoolCreate(&pool,
                         &(struct cudaMemPoolProps){(int)PINNED, 0, node, .maxSize = 32 * MIB}));
    SHOW(cudaMallocFromPoolAsync(&memory, 64 * MIB, pool, 0));
}

int main(int argc, char **argv) { RUN(on_device, on_host, on_node, managed, order, defaults); }
