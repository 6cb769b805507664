/* Handing out the driver's functions by name. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "driver/driver.h"

/* Functions that have changed since cuGetProcAddress came, with the version of CUDA from which
 * each later form is meant: _v2, _v3, _v4. For any other, _v2 is meant where it exists. */
static const struct {
    const char *name;
    int since[3];
} REVISIONS[] = {
    {"cuCtxCreate", {3020, 11040, 12050}},
    {"cuCtxGetDevice", {13000}},
    {"cuCtxSynchronize", {13000}},
    {"cuEventElapsedTime", {12080}},
    {"cuGetProcAddress", {12000}},
    {"cuGraphAddDependencies", {12030}},
    {"cuGraphAddKernelNode", {12000}},
    {"cuGraphExecKernelNodeSetParams", {12000}},
    {"cuGraphExecUpdate", {12000}},
    {"cuGraphKernelNodeGetParams", {12000}},
    {"cuGraphKernelNodeSetParams", {12000}},
    {"cuMemAdvise", {12020}},
    {"cuMemPrefetchAsync", {12020}},
    {"cuStreamBeginCapture", {10010}},
    {"cuStreamGetCaptureInfo", {11030, 12030}},
    {"cuStreamGetCtx", {12050}},
};

static void *exported(const char *name, int revision, const char *suffix) {
    char symbol[160];
    if (revision > 1) snprintf(symbol, sizeof symbol, "%s_v%d%s", name, revision, suffix);
    else snprintf(symbol, sizeof symbol, "%s%s", name, suffix);
    Dl_info self;
    void *library =
        dladdr(REVISIONS, &self) ? dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *function = library ? dlsym(library, symbol) : NULL;
    if (!function) dlerror();
    if (library) dlclose(library);
    return function;
}

static int revision_for(const char *name, int version) {
    for (size_t i = 0; i < LENGTH(REVISIONS); i++) {
        if (strcmp(REVISIONS[i].name, name)) continue;
        int revision = 1;
        for (int k = 0; k < 3; k++)
            revision += REVISIONS[i].since[k] && version >= REVISIONS[i].since[k];
        return revision;
    }
    return version >= 3020 && exported(name, 2, "") ? 2 : 1;
}

CUresult cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags,
                             int *status) {
    if (!name || !function) return CUDA_ERROR_INVALID_VALUE;
    *function = NULL;
    if (!strncmp(name, "cu", 2)) {
        int revision = revision_for(name, version);
        if (flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM)
            *function = exported(name, revision, "_ptsz");
        if (!*function) *function = exported(name, revision, "");
    }
    if (status)
        *status = *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuGetProcAddress(const char *name, void **function, int version, uint64_t flags) {
    TRY(cuGetProcAddress_v2(name, function, version, flags, NULL));
    return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

/* Only NVIDIA's own code asks for these undocumented tables. Its compilers do without them. */
EXPORT CUresult cuGetExportTable(const void **table, const CUuuid *id) {
    (void)id;
    if (table) *table = NULL;
    Dl_info caller;
    const char *file =
        dladdr(__builtin_return_address(0), &caller) ? caller.dli_fname : "a library";
    if (!strstr(file, "libnvrtc") && !strstr(file, "libnvJitLink"))
        ptxc_say("%s asks for a private table of NVIDIA's driver, which is not supported", file);
    return CUDA_ERROR_NOT_SUPPORTED;
}
