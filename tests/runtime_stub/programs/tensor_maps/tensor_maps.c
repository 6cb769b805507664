/* Tensor maps: which arguments the driver takes, and copies through the maps that it makes. */
#include <cuda.h>
#include <stdint.h>
#include <string.h>

#include "check.h"

static const char FETCH[] =
    ".version 8.0\n.target sm_90\n.address_size 64\n"
    ".visible .entry fetch(.param .u64 to, .param .align 64 .b8 map[128]) {\n"
    "  .shared .align 1024 .b8 box[512]; .shared .b64 bar; .reg .b64 m, p; .reg .pred done;\n"
    "  mov.u64 m, map; cvta.param.u64 m, m; ld.param.u64 p, [to];\n"
    "  mbarrier.init.shared.b64 [bar], 1; fence.proxy.async;\n"
    "  mbarrier.arrive.expect_tx.shared.b64 _, [bar], 192;\n"
    "  cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes\n"
    "      [box], [m, {16, 3}], [bar];\n"
    "WAIT: mbarrier.try_wait.parity.shared.b64 done, [bar], 0; @!done bra WAIT;\n"
    "  cp.async.bulk.global.shared::cta.bulk_group [p], [box], 192;\n"
    "  cp.async.bulk.commit_group; cp.async.bulk.wait_group 0; ret; }\n";

typedef struct {
    CUtensorMap *map;
    int type, rank;
    char *address;
    cuuint64_t sizes[6], strides[6];
    cuuint32_t box[6], steps[6];
    int interleave, swizzle, promotion, fill;
} Arguments;

static CUtensorMap maps[2];
static Arguments usual = {maps,
                          CU_TENSOR_MAP_DATA_TYPE_FLOAT16,
                          3,
                          (char *)4096,
                          {64, 8, 4, 2, 2, 2},
                          {128, 1024, 4096, 8192, 16384, 32768},
                          {16, 2, 2, 1, 1, 1},
                          {1, 1, 1, 1, 1, 1},
                          0,
                          0,
                          0,
                          0};

static CUresult encode(const Arguments *a) {
    return cuTensorMapEncodeTiled(a->map, a->type, a->rank, a->address, a->sizes, a->strides,
                                  a->box, a->steps, a->interleave, a->swizzle, a->promotion,
                                  a->fill);
}

/* The result of the usual arguments with a change, and with one for each `n` in a range. */
#define WITH(...) EACH(0, 0, __VA_ARGS__)
#define EACH(first, last, ...)                \
    do {                                      \
        printf("%s:", #__VA_ARGS__);          \
        for (int n = first; n <= last; n++) { \
            Arguments a = usual;              \
            __VA_ARGS__;                      \
            printf(" %d", encode(&a));        \
        }                                     \
        printf("\n");                         \
    } while (0)

static void arguments(void) {
    EACH(-1, 17, a.type = n);
    EACH(13, 15, a.type = n, a.sizes[0] = a.box[0] = 128);
    EACH(0, 6, a.rank = n);
    EACH(1, 5, a.rank = n, a.interleave = 1);
    WITH(a.address = 0);
    EACH(0, 6, a.address += 1 << n);
    EACH(3, 6, a.address += 1 << n, a.interleave = 2, a.swizzle = 1);
    EACH(46, 63, a.address = (char *)(1ull << n));
    EACH(0, 3, a.sizes[n] = 0);
    EACH(-1, 1, a.sizes[0] = (1ull << 32) + n);
    EACH(-1, 1, a.sizes[2] = (1ull << 32) + n);
    EACH(0, 2, a.strides[n] = 0);
    EACH(0, 6, a.strides[0] = 1 << n);
    EACH(0, 2, a.strides[n] += 8);
    EACH(3, 6, a.strides[1] += 1 << n, a.interleave = 2, a.swizzle = 1);
    EACH(-1, 1, a.strides[1] = (1ull << 40) + 16 * n);
    EACH(0, 3, a.box[n] = 0);
    EACH(255, 257, a.box[1] = n);
    EACH(31, 33, a.box[0] = 8 * n);
    EACH(1, 16, a.box[0] = n);
    EACH(1, 16, a.box[0] = n, a.interleave = 1);
    EACH(1, 16, a.box[0] = n, a.interleave = 2, a.swizzle = 1);
    EACH(0, 12, a.type = n, a.box[0] = 8);
    EACH(0, 12, a.type = n, a.box[0] = 4);
    EACH(0, 12, a.type = n, a.box[0] = 2);
    EACH(224, 232, a.box[0] = 256, a.box[1] = n);
    EACH(224, 232, a.box[0] = 256, a.box[1] = n, a.box[2] = 4, a.steps[2] = 2);
    EACH(224, 232, a.box[0] = 256, a.box[1] = n, a.box[2] = 3, a.steps[2] = 2);
    EACH(224, 232, a.box[0] = 256, a.box[1] = n, a.box[2] = 4, a.steps[0] = 2);
    EACH(224, 232, a.box[0] = 256, a.box[1] = n, a.interleave = 1);
    EACH(224, 232, a.box[0] = 32, a.box[1] = n, a.interleave = 1);
    EACH(224, 232, a.box[0] = 8, a.box[1] = n, a.box[2] = 64, a.swizzle = 3);
    EACH(3, 5, a.rank = n, a.box[0] = a.box[1] = a.box[2] = a.box[3] = a.box[4] = 256);
    EACH(0, 9, a.steps[0] = n);
    EACH(0, 9, a.steps[0] = n, a.box[0] = 8);
    EACH(0, 9, a.steps[0] = n, a.interleave = 1);
    EACH(0, 9, a.steps[2] = n);
    WITH(a.steps[3] = 0);
    EACH(-1, 3, a.interleave = n, a.swizzle = 1);
    EACH(-1, 7, a.swizzle = n);
    EACH(0, 4, a.swizzle = n, a.interleave = 1);
    EACH(0, 4, a.swizzle = n, a.interleave = 2);
    EACH(1, 10, a.swizzle = 1, a.box[0] = 8 * n);
    EACH(1, 10, a.swizzle = 2, a.box[0] = 8 * n);
    EACH(1, 10, a.swizzle = 3, a.box[0] = 8 * n);
    EACH(1, 10, a.swizzle = 1, a.box[0] = 8 * n, a.steps[0] = 2);
    EACH(1, 10, a.swizzle = 1, a.box[0] = 8 * n, a.interleave = 1);
    EACH(-1, 4, a.promotion = n);
    EACH(-1, 2, a.fill = n);
    EACH(0, 12, a.type = n, a.fill = 1);
    OK(encode(&usual));
    SHOW(cuTensorMapReplaceAddress(maps, NULL));
    SHOW(cuTensorMapReplaceAddress(maps, usual.address + 8));
    SHOW(cuTensorMapReplaceAddress(maps, usual.address + 16));
    SHOW(cuTensorMapReplaceAddress(maps, (void *)(1ull << 56)));
    SHOW(cuTensorMapReplaceAddress(maps, (void *)(1ull << 57)));
    SHOW(cuTensorMapReplaceAddress((CUtensorMap *)((char *)maps + 32), usual.address));
    WITH(a.interleave = 2, a.swizzle = 1);
    SHOW(cuTensorMapReplaceAddress(maps, usual.address + 16));
    EACH(4, 7, a.map = (CUtensorMap *)((char *)maps + (1 << n)));
    EACH(7, 9, a.box[0] = 256, a.box[1] = 256, a.box[2] = n, a.steps[2] = 8);
    SHOW(cuTensorMapEncodeTiled(maps, 1, 1, NULL, usual.sizes, NULL, usual.box, usual.steps, 0, 0,
                                0, 0));
    SHOW(cuTensorMapEncodeTiled(maps, 1, 2, NULL, usual.sizes, NULL, usual.box, usual.steps, 0, 0,
                                0, 0));
    SHOW(cuTensorMapEncodeTiled(maps, 1, 2, NULL, NULL, usual.strides, usual.box, usual.steps, 0, 0,
                                0, 0));
    SHOW(cuTensorMapEncodeTiled(maps, 1, 2, NULL, usual.sizes, usual.strides, NULL, usual.steps, 0,
                                0, 0, 0));
    SHOW(cuTensorMapEncodeTiled(maps, 1, 2, NULL, usual.sizes, usual.strides, usual.box, NULL, 0, 0,
                                0, 0));
    WITH(a.map = 0);
}

static void fetch(CUfunction kernel, CUdeviceptr to) {
    uint32_t words[48];
    OK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&to, maps}, NULL));
    OK(cuMemcpyDtoH(words, to, sizeof words));
    for (int i = 0; i < 48; i += 2) printf("%x%c", words[i], i == 46 ? '\n' : ' ');
}

static void copies(void) {
    CUmodule module;
    CUfunction kernel;
    CUdeviceptr tensor, to;
    uint32_t words[1024];
    for (int i = 0; i < 1024; i++) words[i] = 0x3f800000 + 0x801 * i;
    OK(cuMemAlloc(&tensor, sizeof words));
    OK(cuMemAlloc(&to, 256));
    OK(cuMemcpyHtoD(tensor, words, sizeof words));
    OK(cuModuleLoadData(&module, FETCH));
    OK(cuModuleGetFunction(&kernel, module, "fetch"));
    static const int BYTES[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};
    for (int type = 0; type < 13; type++) {
        Arguments a = {maps,
                       type,
                       2,
                       (char *)tensor,
                       {16 + 24 / BYTES[type], 12},
                       {256},
                       {32 / BYTES[type], 11},
                       {1, 2},
                       0,
                       type % 2,
                       type % 4,
                       type >= 6};
        OK(encode(&a));
        fetch(kernel, to);
    }
    OK(cuTensorMapReplaceAddress(maps, (char *)tensor + 48));
    fetch(kernel, to);
}

int main(void) {
    CUcontext context;
    printf("before cuInit: %d\n", encode(&usual));
    SHOW(cuTensorMapReplaceAddress(maps, usual.address));
    OK(cuInit(0));
    printf("without a context: %d\n", encode(&usual));
    SHOW(cuTensorMapReplaceAddress(maps, usual.address));
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuCtxSetCurrent(context));
    copies();
    arguments();
    return 0;
}
