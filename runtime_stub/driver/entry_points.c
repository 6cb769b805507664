/* Handing out the driver's functions by name. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "driver/driver.h"

static int by_symbol(const void *symbol, const void *entry) {
    return strcmp(symbol, ((const struct entry_point *)entry)->symbol);
}

static const struct entry_point *find_entry_point(const char *name, const char *suffix) {
    char symbol[160];
    snprintf(symbol, sizeof symbol, "%s%s", name, suffix);
    return bsearch(symbol, entry_points, entry_point_count, sizeof *entry_points, by_symbol);
}

/* The last revision that this version of CUDA had, or else the first. */
static void *function_for(const char *name, int version, bool per_thread) {
    const struct entry_point *chosen = find_entry_point(name, ""), *twin = NULL;
    for (char suffix[] = "_v2"; suffix[2] <= '9'; suffix[2]++) {
        const struct entry_point *revised = find_entry_point(name, suffix);
        if (revised && (!chosen || revised->since <= version)) chosen = revised;
    }
    if (chosen && per_thread)
        twin =
            find_entry_point(chosen->symbol, "_ptsz") ?: find_entry_point(chosen->symbol, "_ptds");
    return twin ? twin->function : chosen ? chosen->function : NULL;
}

CUresult cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags,
                             int *status) {
    if (!name || !function) return CUDA_ERROR_INVALID_VALUE;
    *function = function_for(name, version, flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
    if (status)
        *status = *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}

CUresult cuGetProcAddress(const char *name, void **function, int version, uint64_t flags) {
    TRY(cuGetProcAddress_v2(name, function, version, flags, NULL));
    return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

/* Only NVIDIA's own code asks for these undocumented tables. Its compilers do without them. */
CUresult cuGetExportTable(const void **table, const CUuuid *id) {
    (void)id;
    if (table) *table = NULL;
    Dl_info caller;
    const char *file =
        dladdr(__builtin_return_address(0), &caller) ? caller.dli_fname : "a library";
    if (!strstr(file, "libnvrtc") && !strstr(file, "libnvJitLink"))
        ptxc_say("%s asks for a private table of NVIDIA's driver, which is not supported", file);
    return CUDA_ERROR_NOT_SUPPORTED;
}
