/* Loads PTX from a string, and launches it with the driver API.
 *
 * nvcc -cudart none driver_api.c -lcuda -o driver_api
 * ptxc precompile driver_api --arch gfx1100
 * ptxc run --no-jit -- ./driver_api */
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>

static const char PTX[] = ".version 7.0\n"
                          ".target sm_75\n"
                          ".address_size 64\n"
                          ".visible .entry squares(.param .u64 out) {\n"
                          "    .reg .u32 i, square;\n"
                          "    .reg .u64 at;\n"
                          "    mov.u32 i, %tid.x;\n"
                          "    mul.lo.u32 square, i, i;\n"
                          "    ld.param.u64 at, [out];\n"
                          "    mad.wide.u32 at, i, 4, at;\n"
                          "    st.u32 [at], square;\n"
                          "    ret;\n"
                          "}\n";

static void check(CUresult error) {
    const char *text = "unknown error";
    if (!error) return;
    cuGetErrorString(error, &text);
    fprintf(stderr, "driver_api: %s\n", text);
    exit(1);
}

int main(void) {
    CUdevice device;
    CUcontext context;
    CUmodule module;
    CUfunction squares;
    CUdeviceptr out;
    int results[8];
    check(cuInit(0));
    check(cuDeviceGet(&device, 0));
    check(cuDevicePrimaryCtxRetain(&context, device));
    check(cuCtxSetCurrent(context));
    check(cuModuleLoadData(&module, PTX));
    check(cuModuleGetFunction(&squares, module, "squares"));
    check(cuMemAlloc(&out, sizeof results));
    check(cuLaunchKernel(squares, 1, 1, 1, 8, 1, 1, 0, NULL, (void *[]){&out}, NULL));
    check(cuMemcpyDtoH(results, out, sizeof results));
    for (int i = 0; i < 8; i++) printf("%d%c", results[i], i < 7 ? ' ' : '\n');
    check(cuDevicePrimaryCtxRelease(device));
}
