// Memory, events and pools that two processes share, and memory that comes as a file descriptor.
// build: -lcudart
#include "family.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>

static int peer;
#define SEND(value) OK(write(peer, &value, sizeof value) != sizeof value)
#define RECEIVE(value) OK(recv(peer, &value, sizeof value, MSG_WAITALL) != sizeof value)
static char turn;

static int pass_descriptor(int descriptor) {
    union {
        struct cmsghdr head;
        char room[CMSG_SPACE(sizeof(int))];
    } control = {{CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
    struct iovec part = {&turn, 1};
    struct msghdr message = {NULL, 0, &part, 1, &control, sizeof control};
    memcpy(CMSG_DATA(&control.head), &descriptor, sizeof descriptor);
    OK((descriptor < 0 ? recvmsg(peer, &message, 0) : sendmsg(peer, &message, 0)) != 1);
    memcpy(&descriptor, CMSG_DATA(&control.head), sizeof descriptor);
    return descriptor;
}

static void give_memory(void) {
    char *memory, *other, *pooled, plain[8];
    void *opened;
    cudaIpcMemHandle_t handle, inner;
    OK(cudaMalloc((void **)&memory, 4 * MIB));
    OK(cudaMemcpy(memory, "\1\2\3\4", 4, cudaMemcpyDefault));
    SHOW(cudaIpcGetMemHandle(&handle, plain));
    OK(cudaMallocHost((void **)&other, 64));
    SHOW(cudaIpcGetMemHandle(&handle, other));
    OK(cudaMallocManaged((void **)&other, 64, cudaMemAttachGlobal));
    SHOW(cudaIpcGetMemHandle(&handle, other));
    OK(cudaMallocAsync((void **)&pooled, 64, 0));
    SHOW(cudaIpcGetMemHandle(&handle, pooled));
    SHOW(cudaIpcGetMemHandle(&handle, memory));
    SHOW(cudaIpcGetMemHandle(&inner, memory + 2));
    SHOW(cudaIpcOpenMemHandle(&opened, handle, cudaIpcMemLazyEnablePeerAccess));
    SHOW(cudaIpcCloseMemHandle(memory));
    SEND(handle);
    SEND(inner);
    RECEIVE(turn);
    show_bytes("written by the other", memory, 4);
    SHOW(cudaFree(memory));
}

static void take_memory(void) {
    cudaIpcMemHandle_t handle, inner, zeros = {0};
    char *memory, *again;
    struct cudaPointerAttributes found;
    RECEIVE(handle);
    RECEIVE(inner);
    SHOW(cudaIpcOpenMemHandle((void **)&memory, zeros, 1));
    SHOW(cudaIpcOpenMemHandle((void **)&memory, handle, 2));
    SHOW(cudaIpcOpenMemHandle(NULL, handle, 1));
    SHOW(cudaIpcOpenMemHandle((void **)&memory, handle, 1));
    show_bytes("opened", memory, 4);
    SHOW((cudaPointerGetAttributes(&found, memory + 1), found.type));
    SHOW(cudaIpcOpenMemHandle((void **)&again, inner, 1));
    SHOW(again - memory);
    SHOW(cudaIpcCloseMemHandle(again));
    SHOW(cudaMemset(memory + 1, 9, 2));
    SHOW(cudaDeviceSynchronize());
    SHOW(cudaIpcCloseMemHandle(NULL));
    SHOW(cudaIpcCloseMemHandle(memory));
    SHOW(cudaIpcCloseMemHandle(memory));
    SHOW(cudaIpcOpenMemHandle((void **)&memory, handle, 0));
    cudaIpcCloseMemHandle(memory);
    SEND(turn);
}

static void give_event(void) {
    cudaEvent_t event, plain, opened;
    cudaIpcEventHandle_t handle;
    cudaStream_t stream = new_stream();
    SHOW(cudaEventCreateWithFlags(&event, cudaEventInterprocess));
    SHOW(cudaEventCreateWithFlags(&event, 0x100));
    SHOW(cudaEventCreateWithFlags(&event, cudaEventInterprocess | cudaEventDisableTiming));
    OK(cudaEventCreate(&plain));
    SHOW(cudaIpcGetEventHandle(&handle, plain));
    SHOW(cudaIpcGetEventHandle(&handle, NULL));
    SHOW(cudaIpcGetEventHandle(&handle, event));
    SHOW(cudaIpcOpenEventHandle(&opened, handle));
    SEND(handle);
    for (int round = 0; round < 2; round++) {
        int go = 0;
        RECEIVE(turn);
        OK(cudaLaunchHostFunc(stream, hold, &go));
        OK(cudaEventRecord(event, stream));
        SEND(turn);
        RECEIVE(turn);
        go = 1;
        OK(cudaStreamSynchronize(stream));
    }
    RECEIVE(turn);
    SHOW(cudaEventDestroy(event));
}

static void take_event(void) {
    cudaIpcEventHandle_t handle;
    cudaEvent_t event;
    cudaStream_t stream = new_stream();
    RECEIVE(handle);
    SHOW(cudaIpcOpenEventHandle(NULL, handle));
    SHOW(cudaIpcOpenEventHandle(&event, handle));
    SHOW(cudaEventQuery(event));
    for (int round = 0; round < 2; round++) {
        SEND(turn);
        RECEIVE(turn);
        SHOW(cudaEventQuery(event));
        SEND(turn);
        SHOW(round ? cudaEventSynchronize(event) : cudaStreamWaitEvent(stream, event, 0));
        SHOW(cudaStreamSynchronize(stream));
        SHOW(cudaEventQuery(event));
    }
    SHOW(cudaEventDestroy(event));
    SEND(turn);
}

enum { FD = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR };

static void give_physical(void) {
    CUmemGenericAllocationHandle memory, private;
    CUmemAllocationProp kind = physical_kind(FD), plain = physical_kind(0);
    int descriptor, supported;
    OK(cuDeviceGetAttribute(&supported,
                            CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED, 0));
    SHOW(supported);
    OK(cuMemCreate(&memory, 2 * MIB, &kind, 0));
    OK(cuMemCreate(&private, 2 * MIB, &plain, 0));
    SHOW(cuMemExportToShareableHandle(&descriptor, private, (int)FD, 0));
    SHOW(cuMemExportToShareableHandle(&descriptor, memory, 0, 0));
    SHOW(cuMemExportToShareableHandle(&descriptor, memory, (int)FD, 1));
    SHOW(cuMemExportToShareableHandle(NULL, memory, (int)FD, 0));
    SHOW(cuMemExportToShareableHandle(&descriptor, memory, (int)FD, 0));
    char *bytes = map_whole(memory);
    OK(cudaMemcpy(bytes, "\5\6\7\10", 4, cudaMemcpyDefault));
    OK(cudaDeviceSynchronize());
    pass_descriptor(descriptor);
    RECEIVE(turn);
    show_bytes("written by the other", bytes, 4);
}

static void take_physical(void) {
    CUmemGenericAllocationHandle memory;
    CUmemAllocationProp kind;
    intptr_t descriptor = pass_descriptor(-1), other = open("/dev/null", O_RDONLY);
    SHOW(cuMemImportFromShareableHandle(&memory, (void *)other, (int)FD) != 0);
    SHOW(cuMemImportFromShareableHandle(&memory, (void *)descriptor, 0));
    SHOW(cuMemImportFromShareableHandle(NULL, (void *)descriptor, (int)FD));
    SHOW(cuMemImportFromShareableHandle(&memory, (void *)descriptor, (int)FD));
    SHOW(close(descriptor));
    SHOW(cuMemGetAllocationPropertiesFromHandle(&kind, memory));
    printf("type %d, handles %d, location %d %d\n", kind.type, kind.requestedHandleTypes,
           kind.location.type, kind.location.id);
    char *bytes = map_whole(memory);
    SHOW(cuMemRelease(memory));
    show_bytes("imported", bytes, 4);
    OK(cudaMemset(bytes, 0, 1));
    OK(cudaDeviceSynchronize());
    SHOW(cuMemUnmap((CUdeviceptr)bytes, 2 * MIB));
    SEND(turn);
}

static void give_pool(void) {
    struct cudaMemPoolProps kind = {
        cudaMemAllocationTypePinned, (int)FD, {cudaMemLocationTypeDevice}};
    cudaMemPool_t pool, standard;
    struct cudaMemPoolPtrExportData data;
    void *memory, *first, *other;
    int descriptor, second, types;
    OK(cudaDeviceGetAttribute(&types, cudaDevAttrMemoryPoolSupportedHandleTypes, 0));
    SHOW(types & FD);
    SHOW(cudaMemPoolCreate(&pool, &kind));
    OK(cudaDeviceGetDefaultMemPool(&standard, 0));
    SHOW(cudaMemPoolExportToShareableHandle(&descriptor, standard, (int)FD, 0));
    SHOW(cudaMemPoolExportToShareableHandle(&descriptor, pool, 0, 0));
    SHOW(cudaMemPoolExportToShareableHandle(&descriptor, pool, (int)FD, 1));
    SHOW(cudaMemPoolExportToShareableHandle(&descriptor, pool, (int)FD, 0));
    SHOW(cudaMemPoolExportToShareableHandle(&second, pool, (int)FD, 0));
    SHOW(second != descriptor && !close(second));
    OK(cudaMallocFromPoolAsync(&first, 256, pool, 0));
    OK(cudaMallocFromPoolAsync(&memory, 256, pool, 0));
    OK(cudaMemcpy(memory, "\11\12\13\14", 4, cudaMemcpyDefault));
    OK(cudaMallocAsync(&other, 256, 0));
    SHOW(cudaMemPoolExportPointer(&data, other));
    OK(cudaMalloc(&other, 256));
    SHOW(cudaMemPoolExportPointer(&data, other));
    SHOW(cudaMemPoolExportPointer(NULL, memory));
    SHOW(cudaMemPoolExportPointer(&data, memory));
    SHOW(cudaMemPoolImportPointer(&other, standard, &data));
    OK(cudaDeviceSynchronize());
    pass_descriptor(descriptor);
    SEND(data);
    RECEIVE(turn);
    show_bytes("written by the other", memory, 4);
    SHOW(cudaFreeAsync(memory, 0));
    SHOW(cudaMemPoolDestroy(pool));
}

static void take_pool(void) {
    cudaMemPool_t pool, found;
    struct cudaMemPoolPtrExportData data;
    enum cudaMemAccessFlags access;
    struct cudaMemAccessDesc grant = {{cudaMemLocationTypeDevice}, cudaMemAccessFlagsProtReadWrite};
    void *memory;
    intptr_t descriptor = pass_descriptor(-1), other = open("/dev/null", O_RDONLY);
    RECEIVE(data);
    SHOW(cudaMemPoolImportFromShareableHandle(&pool, (void *)other, (int)FD, 0) != 0);
    SHOW(cudaMemPoolImportFromShareableHandle(&pool, (void *)descriptor, 0, 0));
    SHOW(cudaMemPoolImportFromShareableHandle(&pool, (void *)descriptor, (int)FD, 0));
    SHOW(close(descriptor));
    SHOW((cudaMemPoolGetAccess(&access, pool, &grant.location), access));
    SHOW(cudaMemPoolSetAccess(pool, &grant, 1));
    SHOW(cudaMallocFromPoolAsync(&memory, 256, pool, 0));
    SHOW(cudaDeviceSetMemPool(0, pool));
    SHOW(cudaMemPoolImportPointer(&memory, pool, NULL));
    SHOW(cudaMemPoolImportPointer(&memory, pool, &data));
    SHOW((cuPointerGetAttribute(&found, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, (CUdeviceptr)memory),
          found == pool));
    show_bytes("imported", memory, 4);
    OK(cudaMemsetAsync(memory, 1, 2, 0));
    SHOW(cudaFreeAsync(memory, 0));
    SHOW(cudaDeviceSynchronize());
    SHOW(cudaMemPoolDestroy(pool));
    SEND(turn);
}

/* Graphics programs get the descriptor from Vulkan. */
static void external(void) {
    CUmemGenericAllocationHandle memory;
    CUmemAllocationProp kind = physical_kind(FD);
    struct cudaExternalMemoryHandleDesc handle = {cudaExternalMemoryHandleTypeOpaqueFd,
                                                  .size = 2 * MIB};
    cudaExternalMemory_t imported;
    void *mapped;
    OK(cuMemCreate(&memory, 2 * MIB, &kind, 0));
    char *bytes = map_whole(memory);
    OK(cudaMemcpy(bytes + 4096, "\1\3\5\7", 4, cudaMemcpyDefault));
    OK(cuMemExportToShareableHandle(&handle.handle.fd, memory, (int)FD, 0));
    SHOW(cudaImportExternalMemory(NULL, &handle));
    SHOW(cudaImportExternalMemory(&imported, NULL));
    int error = cudaImportExternalMemory(&imported, &handle);
    SHOW(error);
    if (error) return;
    struct cudaExternalMemoryBufferDesc part = {4096, 4096}, beyond = {MIB, 2 * MIB};
    SHOW(cudaExternalMemoryGetMappedBuffer(&mapped, imported, &beyond));
    SHOW(cudaExternalMemoryGetMappedBuffer(&mapped, imported, &part));
    show_bytes("external", mapped, 4);
    OK(cudaMemset(mapped, 2, 2));
    show_bytes("written through it", bytes + 4096, 4);
    part.offset = 0, part.size = 2 * MIB;
    SHOW(cudaExternalMemoryGetMappedBuffer((void **)&bytes, imported, &part));
    SHOW(cudaFree(mapped));
    show_bytes("in another buffer", bytes + 4096, 4);
    SHOW(cudaFree(bytes));
    SHOW(cudaDestroyExternalMemory(imported));
    SHOW(cudaDestroyExternalMemory(NULL));
}

static void nothing(void) {}

int main(int argc, char **argv) {
    int ends[2], status;
    OK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    int is_child = !fork();
    peer = ends[is_child], close(ends[!is_child]);
    if (is_child) {
        static char held[1 << 16]; /* its lines come after the parent's */
        setvbuf(stdout, held, _IOFBF, sizeof held);
        RUN(take_memory, take_event, take_physical, take_pool, nothing);
        RECEIVE(turn);
        return 0;
    }
    RUN(give_memory, give_event, give_physical, give_pool, external);
    fflush(stdout);
    SEND(turn);
    SHOW((wait(&status), status));
}
