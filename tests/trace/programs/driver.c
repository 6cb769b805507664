/* A user of the driver API: driver WAY SCENE. WAY is how it comes by the functions. */
#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define HEAD ".version 7.0\n.target sm_80\n.address_size 64\n"
#define FILL(VALUE)                                                                      \
    ".visible .entry fill(.param .u32 first, .param .u64 out) {\n"                       \
    ".reg .b32 %r<4>; .reg .b64 %d<3>;\n"                                                \
    "ld.param.u32 %r0, [first]; ld.param.u64 %d0, [out]; mov.u32 %r1, %tid.x;\n" VALUE   \
    "mad.wide.u32 %d1, %r1, 4, %d0; st.global.u32 [%d1], %r2; ret;\n}\n"

static const char PLAIN[] = HEAD FILL("add.u32 %r2, %r0, %r1;\n");
static const char CALLER[] = HEAD ".extern .func (.param .b32 r) next(.param .b32 a);\n" FILL(
    "add.u32 %r3, %r0, %r1; { .param .b32 a; .param .b32 r; st.param.b32 [a], %r3;\n"
    "call (r), next, (a); ld.param.b32 %r2, [r]; }\n");
static const char CALLEE[] = HEAD ".visible .func (.param .b32 r) next(.param .b32 a) {\n"
    ".reg .b32 %x; ld.param.b32 %x, [a]; add.u32 %x, %x, 1; st.param.b32 [r], %x; ret;\n}\n";

static const char *way;

static void *find(const char *base, const char *symbol, void *linked) {
    if (!strcmp(way, "linked")) return linked;
    void *library = dlopen("libcuda.so.1", RTLD_NOW), *function = NULL;
    if (!strcmp(way, "dlsym")) return dlsym(library, symbol);
    __typeof__(cuGetProcAddress) *get = dlsym(library, "cuGetProcAddress_v2");
    get("cuGetProcAddress", (void **)&get, 12000, 0, NULL);
    get(base, &function, 12050, 0, NULL);
    return function;
}

#define SPELLED(name) #name
#define CALL(name, ...)                                                                     \
    do {                                                                                    \
        CUresult error = ((__typeof__(name) *)find(#name, SPELLED(name), name))(__VA_ARGS__); \
        if (error) printf("%s: %d\n", #name, error);                                        \
    } while (0)

static CUcontext context;
static CUfunction kernel;

static void launch(unsigned first, CUdeviceptr out, CUstream stream) {
    CALL(cuLaunchKernel, kernel, 1, 1, 1, 32, 1, 1, 0, stream, (void *[]){&first, &out}, NULL);
}

static void *launch_some(void *unused) {
    CUdeviceptr out;
    CALL(cuCtxSetCurrent, context);
    CALL(cuMemAlloc, &out, 128);
    for (unsigned i = 0; i < 5; i++) launch(i, out, NULL);
    return unused;
}

/* Two pieces side by side, and an address 64 bytes before the seam. */
static CUdeviceptr across_pieces(void) {
    CUmemAllocationProp kind = {.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location.type = CU_MEM_LOCATION_TYPE_DEVICE};
    CUmemAccessDesc access = {kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUdeviceptr base;
    size_t size;
    CALL(cuMemGetAllocationGranularity, &size, &kind, 0);
    CALL(cuMemAddressReserve, &base, 64 * size, 0, 0, 0);
    for (int i = 0; i < 2; i++) {
        CUmemGenericAllocationHandle piece;
        CALL(cuMemCreate, &piece, size, &kind, 0);
        CALL(cuMemMap, base + i * size, size, 0, piece, 0);
    }
    CALL(cuMemSetAccess, base, 2 * size, &access, 1);
    CALL(cuMemsetD8, base, 0, 2 * size);
    return base + size - 64;
}

int main(int count, char **words) {
    if (count != 3) return 2;
    way = words[1];
#define SCENE(name) !strcmp(words[2], name)
    if (SCENE("fork") && fork()) wait(NULL);
    CUmodule module;
    CUdeviceptr out;
    unsigned first = 7, last = 0;
    CALL(cuInit, 0);
    CALL(cuDevicePrimaryCtxRetain, &context, 0);
    CALL(cuCtxSetCurrent, context);
    if (SCENE("link")) {
        CUlinkState link;
        void *image;
        size_t size;
        CALL(cuLinkCreate, 0, NULL, NULL, &link);
        CALL(cuLinkAddData, link, CU_JIT_INPUT_PTX, (void *)CALLER, sizeof CALLER, "a\n\"b", 0, NULL, NULL);
        CALL(cuLinkAddData, link, CU_JIT_INPUT_PTX, (void *)CALLEE, sizeof CALLEE, NULL, 0, NULL, NULL);
        CALL(cuLinkComplete, link, &image, &size);
        image = memcpy(malloc(size), image, size);
        CALL(cuLinkDestroy, link);
        CALL(cuModuleLoadData, &module, image);
    } else {
        CALL(cuModuleLoadData, &module, PLAIN);
    }
    CALL(cuModuleGetFunction, &kernel, module, "fill");
    CALL(cuMemAlloc, &out, 128);
    CALL(cuMemsetD8, out, 0, 128);

    if (SCENE("forms")) {
        CUlibrary library;
        CUkernel loose;
        struct { unsigned first; CUdeviceptr out; } packed = {1, out};
        size_t size = sizeof packed;
        void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, NULL};
        void *arguments[] = {&first, &out};
        CALL(cuLaunchKernel, kernel, 1, 1, 1, 32, 1, 1, 0, NULL, NULL, extra);
        CALL(cuLaunchCooperativeKernel, kernel, 1, 1, 1, 32, 1, 1, 0, NULL, arguments);
        CALL(cuLibraryLoadData, &library, PLAIN, NULL, NULL, 0, NULL, NULL, 0);
        CALL(cuLibraryGetKernel, &loose, library, "fill");
        CUlaunchConfig config = {1, 1, 1, 16, 1, 1, 0, NULL, NULL, 0};
        first = 9;
        CALL(cuLaunchKernelEx, &config, (CUfunction)loose, arguments, NULL);
        out = across_pieces();
        launch(7, out, NULL);
    } else if (SCENE("graph")) {
        CUstream stream;
        CUgraph graph;
        CUgraphExec ready;
        CALL(cuStreamCreate, &stream, 0);
        CALL(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
        launch(7, out, stream);
        CALL(cuStreamEndCapture, stream, &graph);
        launch(1, out, stream);
        CALL(cuGraphInstantiateWithFlags, &ready, graph, 0);
        CALL(cuGraphLaunch, ready, stream);
    } else if (SCENE("threads")) {
        pthread_t threads[4];
        for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, launch_some, NULL);
        for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
    } else if (SCENE("mistakes")) {
        CALL(cuModuleLoadData, &module, "this is no PTX");
        CALL(cuModuleGetFunction, &kernel, module, NULL);
        CALL(cuLaunchKernel, kernel, 1, 1, 1, 4096, 1, 1, 0, NULL, (void *[]){&first, &out}, NULL);
        CALL(cuLaunchKernel, kernel, 1, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL);
    } else if (SCENE("fault")) {
        launch(7, 16, NULL);
        CALL(cuCtxSynchronize, );
        return 3;
    } else {
        launch(7, out, NULL);
    }
    CALL(cuCtxSynchronize, );
    CALL(cuMemcpyDtoH, &last, out + 124, sizeof last);
    printf("%u\n", last);
}
