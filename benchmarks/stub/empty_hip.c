/* A HIP with one device, whose calls do nothing. */
#include <limits.h>

#include "api.h"

int hipGetDeviceCount(int *count) { return *count = 1, 0; }

int hipGetDevicePropertiesR0600(hipDeviceProp_tR0600 *card) {
    *card = (hipDeviceProp_tR0600){.gcnArchName = "gfx1100",
                                   .sharedMemPerBlock = 65536,
                                   .warpSize = 32,
                                   .maxThreadsPerBlock = 1024,
                                   .maxThreadsDim = {1024, 1024, 1024},
                                   .maxGridSize = {INT_MAX, INT_MAX, INT_MAX}};
    return 0;
}

int hipModuleLoadData(void **made) { return *made = made, 0; }
int hipModuleGetFunction(void **made) { return *made = made, 0; }
int hipFuncGetAttribute(int *value) { return *value = 0; }
int hipRuntimeGetVersion(int *version) { return *version = 70200000, 0; }
int hipInit(void) { return 0; }
int hipSetDevice(void) { return 0; }
int hipModuleLaunchKernel(void) { return 0; }
int hipThreadExchangeStreamCaptureMode(void) { return 0; }
int hipStreamIsCapturing(void *stream, int *status) { return (void)stream, *status = 0; }
