/* The driver API. It runs in the folder of kernels.ptx and kernels.fatbin. */
#include <cuda.h>
#include <pthread.h>
#include <string.h>

#include "check.h"

#define HEADER ".version 7.0\n.target sm_75\n.address_size 64\n"
static const char STORE[] = HEADER ".visible .entry store(.param .u64 to) { .reg .u64 p; "
                                   "ld.param.u64 p, [to]; st.u32 [p], 42; ret; }\n";
static const char CALLER[] = HEADER
    ".extern .func (.param .b32 r) answer();\n"
    ".visible .entry store(.param .u64 to) { .reg .u64 p; .reg .b32 v; .param .b32 r;\n"
    "  call (r), answer, (); ld.param.b32 v, [r]; ld.param.u64 p, [to]; st.u32 [p], v; ret; }\n";
static const char CALLEE[] =
    HEADER ".visible .func (.param .b32 r) answer() { st.param.b32 [r], 43; ret; }\n";

static CUcontext context;
static CUdeviceptr out;

static void fetch(const char *label, CUdeviceptr from, int count) {
    int values[8] = {0};
    OK(cuMemcpyDtoH(values, from, count * sizeof(int)));
    printf("%s:", label);
    for (int i = 0; i < count; i++) printf(" %d", values[i]);
    printf("\n");
}

static void *other_thread(void *unused) {
    CUdeviceptr address;
    SHOW(cuMemAlloc(&address, 4));
    OK(cuCtxSetCurrent(context));
    SHOW(cuMemsetD32(out, 9, 8));
    return unused;
}

static void contexts(void) {
    int number, active;
    unsigned flags;
    CUdevice device;
    CUcontext own, found;
    const char *name;
    SHOW(cuDeviceGetCount(&number));
    SHOW(cuInit(1));
    OK(cuInit(0));
    OK(cuDeviceGetCount(&number));
    SHOW(cuDeviceGet(&device, number));
    OK(cuDeviceGet(&device, 0));
    SHOW((cuDeviceGetAttribute(&number, CU_DEVICE_ATTRIBUTE_WARP_SIZE, device), number));
    SHOW(cuMemAlloc(&out, 4)), SHOW(cuCtxSynchronize()), SHOW(cuCtxPopCurrent(&found));
    SHOW((cuDevicePrimaryCtxGetState(device, &flags, &active), active));
    OK(cuDevicePrimaryCtxRetain(&context, device));
    SHOW((cuDevicePrimaryCtxGetState(device, &flags, &active), active));
    OK(cuCtxSetCurrent(context));
    OK(cuCtxCreate(&own, NULL, CU_CTX_SCHED_BLOCKING_SYNC, device));
    SHOW((cuCtxGetCurrent(&found), found == own));
    SHOW((cuCtxGetFlags(&flags), flags & CU_CTX_SCHED_MASK));
    OK(cuMemAlloc(&out, 4));
    OK(cuCtxDestroy(own));
    SHOW((cuCtxGetCurrent(&found), found == context));
    SHOW(cuMemFree(out));
    SHOW(cuMemAlloc(&out, 0));
    OK(cuMemAlloc(&out, 32));
    pthread_t thread;
    pthread_create(&thread, NULL, other_thread, NULL);
    pthread_join(thread, NULL);
    fetch("filled by another thread", out, 2);
    puts((cuGetErrorName(CUDA_ERROR_INVALID_CONTEXT, &name), name));
    SHOW(cuGetErrorString((CUresult)12345, &name));
}

static void run_store(const char *label, const void *image) {
    CUmodule module;
    CUfunction store;
    OK(cuModuleLoadData(&module, image));
    OK(cuModuleGetFunction(&store, module, "store"));
    OK(cuLaunchKernel(store, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&out}, NULL));
    fetch(label, out, 1);
    OK(cuModuleUnload(module));
}

static void modules(void) {
    CUmodule text, fatbin;
    CUfunction accumulate, bump, missing;
    CUdeviceptr total;
    size_t size, offset;
    int value, grid;
    unsigned count;
    run_store("a string", STORE);
    OK(cuModuleLoad(&text, "kernels.ptx"));
    OK(cuModuleLoad(&fatbin, "kernels.fatbin"));
    OK(cuModuleGetFunction(&accumulate, text, "accumulate"));
    OK(cuModuleGetFunction(&bump, text, "bump"));
    OK(cuLaunchKernel(bump, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
    short step = 2;
    long long extra = 1000;
    void *arguments[] = {&out, &step, &extra};
    OK(cuLaunchKernel(accumulate, 1, 1, 1, 4, 1, 1, 0, NULL, arguments, NULL));
    fetch("arguments", out, 4);
    struct {
        CUdeviceptr out;
        short step;
        long long extra;
    } packed = {out, 3, 2000};
    size = sizeof packed;
    void *buffer[] = {CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_BUFFER_POINTER, &packed,
                      CU_LAUNCH_PARAM_END};
    OK(cuLaunchKernel(accumulate, 1, 1, 1, 4, 1, 1, 0, NULL, NULL, buffer));
    fetch("a buffer", out, 4);
    SHOW(cuLaunchKernel(accumulate, 1, 1, 1, 4, 1, 1, 0, NULL, arguments, buffer));
    SHOW(cuLaunchKernel(accumulate, 1, 1, 1, 4, 1, 1, 0, NULL, NULL, NULL));
    SHOW(cuLaunchKernel(accumulate, 1, 1, 1, 0, 1, 1, 0, NULL, arguments, NULL));
    SHOW(cuLaunchKernel(NULL, 1, 1, 1, 1, 1, 1, 0, NULL, arguments, NULL));
    OK(cuModuleGetGlobal(&total, &size, fatbin, "total"));
    fetch("another module's variable", total, size / sizeof(int));
    SHOW((cuFuncGetParamInfo(accumulate, 2, &offset, &size), offset));
    SHOW(cuFuncGetParamInfo(accumulate, 3, &offset, &size));
    SHOW((cuFuncGetAttribute(&value, CU_FUNC_ATTRIBUTE_PTX_VERSION, bump), value));
    SHOW((cuOccupancyMaxPotentialBlockSize(&grid, &value, bump, NULL, 0, 128), value));
    SHOW((cuModuleGetFunctionCount(&count, fatbin), count));
    SHOW(cuModuleGetFunction(&missing, text, "absent"));
    SHOW(cuModuleGetGlobal(&total, NULL, text, "absent"));
    SHOW(cuModuleLoad(&text, "absent.ptx"));

    CUgraph graph;
    CUgraphNode node;
    CUgraphExec executable;
    CUDA_KERNEL_NODE_PARAMS launch = {accumulate, 1, 1, 1, 2, 1, 1, 0, arguments, NULL, NULL, NULL};
    OK(cuGraphCreate(&graph, 0));
    OK(cuGraphAddKernelNode(&node, graph, NULL, 0, &launch));
    OK(cuGraphInstantiate(&executable, graph, 0));
    OK(cuGraphLaunch(executable, NULL));
    fetch("a graph", out, 4);
}

static void libraries(void) {
    CUlibrary library;
    CUkernel kernel;
    CUfunction function;
    CUdeviceptr total;
    OK(cuLibraryLoadFromFile(&library, "kernels.fatbin", NULL, NULL, 0, NULL, NULL, 0));
    OK(cuLibraryGetKernel(&kernel, library, "bump"));
    OK(cuKernelGetFunction(&function, kernel));
    CUlaunchConfig config = {1, 1, 1, 1, 1, 1, 0, NULL, NULL, 0};
    OK(cuLaunchKernelEx(&config, function, NULL, NULL));
    OK(cuLaunchCooperativeKernel((CUfunction)kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL));
    OK(cuLibraryGetGlobal(&total, NULL, library, "total"));
    fetch("a library", total, 1);

    CUarray array;
    CUtexObject texture;
    float sampled[2];
    OK(cuArrayCreate(&array, &(CUDA_ARRAY_DESCRIPTOR){2, 0, CU_AD_FORMAT_UNSIGNED_INT8, 1}));
    OK(cuMemcpyHtoA(array, 0, (unsigned char[]){51, 255}, 2));
    CUDA_RESOURCE_DESC resource = {.resType = CU_RESOURCE_TYPE_ARRAY, .res.array.hArray = array};
    OK(cuTexObjectCreate(&texture, &resource, &(CUDA_TEXTURE_DESC){0}, NULL));
    OK(cuLibraryGetKernel(&kernel, library, "sample"));
    OK(cuLaunchKernel((CUfunction)kernel, 1, 1, 1, 2, 1, 1, 0, NULL, (void *[]){&texture, &out},
                      NULL));
    OK(cuMemcpyDtoH(sampled, out, sizeof sampled));
    printf("a texture: %g %g\n", sampled[0], sampled[1]);
    OK(cuTexObjectDestroy(texture));
    OK(cuArrayDestroy(array));
    OK(cuLibraryUnload(library));
}

static void links(void) {
    CUlinkState link;
    CUmodule module;
    void *image;
    size_t size;
    char log[2000] = "";
    CUjit_option names[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    SHOW(cuModuleLoadDataEx(&module, HEADER "nonsense", 2, names,
                            (void *[]){log, (void *)sizeof log}));
    SHOW(strlen(log) > 0);
    OK(cuLinkCreate(0, NULL, NULL, &link));
    OK(cuLinkAddData(link, CU_JIT_INPUT_PTX, (void *)CALLER, sizeof CALLER, "caller", 0, NULL,
                     NULL));
    OK(cuLinkAddData(link, CU_JIT_INPUT_PTX, (void *)CALLEE, sizeof CALLEE, "callee", 0, NULL,
                     NULL));
    OK(cuLinkAddFile(link, CU_JIT_INPUT_PTX, "kernels.ptx", 0, NULL, NULL));
    OK(cuLinkComplete(link, &image, &size));
    void *copy = memcpy(malloc(size), image, size);
    OK(cuLinkDestroy(link));
    run_store("linked", copy);
    free(copy);
}

static void memory(void) {
    CUmemAllocationProp kind = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
    CUmemAccessDesc access = {kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUdeviceptr range, base;
    size_t page, size;
    int type;
    SHOW((cuDeviceGetAttribute(&type, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, 0),
          type));
    OK(cuMemGetAllocationGranularity(&page, &kind, CU_MEM_ALLOC_GRANULARITY_RECOMMENDED));
    OK(cuMemAddressReserve(&range, 2 * page, 0, 0, 0));
    for (int i = 0; i < 2; i++) {
        CUmemGenericAllocationHandle piece;
        OK(cuMemCreate(&piece, page, &kind, 0));
        OK(cuMemMap(range + i * page, page, 0, piece, 0));
        OK(cuMemRelease(piece));
        OK(cuMemSetAccess(range + i * page, page, &access, 1));
        OK(cuMemsetD16(range + i * page, i + 1, page / 2));
    }
    fetch("across two mappings", range + page - 4, 2);
    OK(cuMemUnmap(range, 2 * page));
    OK(cuMemAddressFree(range, 2 * page));

    OK(cuMemsetD8(out, 0, 32));
    OK(cuMemsetD2D32(out + 4, 16, 5, 2, 2));
    CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                          .srcHost = (int[]){1, 2, 3, 4},
                          .srcPitch = 8,
                          .srcXInBytes = 4,
                          .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                          .dstDevice = out,
                          .dstPitch = 16,
                          .WidthInBytes = 4,
                          .Height = 2};
    OK(cuMemcpy2DUnaligned(&copy));
    fetch("rectangles", out, 8);
    SHOW(cuMemsetD32(out + 1, 0, 1));
    SHOW((cuMemGetAddressRange(&base, &size, out + 8), base == out && size == 32));
    SHOW((cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, out), type));
    SHOW(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (CUdeviceptr)&type));
}

static void entry_points(void) {
    CUresult (*allocate)(CUdeviceptr *, size_t), (*old_device)(CUdevice *),
        (*new_device)(CUdevice *, CUcontext);
    CUdriverProcAddressQueryResult status;
    CUdevice device;
    void *absent;
    OK(cuGetProcAddress("cuMemAlloc", (void **)&allocate, 12000, 0, &status));
    SHOW(allocate(&out, 4));
    OK(cuGetProcAddress("cuCtxGetDevice", (void **)&old_device, 12000, 0, &status));
    OK(cuGetProcAddress("cuCtxGetDevice", (void **)&new_device, 13000, 0, &status));
    OK(cuCtxSetCurrent(NULL));
    SHOW(old_device(&device)), SHOW(new_device(&device, context));
    SHOW(cuGetProcAddress("cuNothing", &absent, 12000, 0, &status)), SHOW(status),
        SHOW(absent == NULL);
}

int main(void) {
    contexts();
    modules();
    libraries();
    links();
    memory();
    entry_points();
    SHOW(cuDevicePrimaryCtxRelease(0));
    SHOW(cuDevicePrimaryCtxRelease(0));
}
