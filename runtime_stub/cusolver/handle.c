/* cuSOLVER's version, its handles with their modes, and the checks that its calls share. */
#include <limits.h>

#include "cusolver/cusolver.h"

int cusolverGetVersion(int *version) { return version ? *version = CUSOLVER_VERSION, 0 : INVALID; }

int cusolverGetProperty(int which, int *value) {
    const int parts[] = {[MAJOR_VERSION] = CUSOLVER_VER_MAJOR,
                         [MINOR_VERSION] = CUSOLVER_VER_MINOR,
                         [PATCH_LEVEL] = CUSOLVER_VER_PATCH};
    return value && (unsigned)which < LENGTH(parts) ? *value = parts[which], 0 : INVALID;
}

#define CALL(call) \
    (solver ? enter_hipsolver() ?: from_hipsolver(call, __func__) : CUSOLVER_STATUS_NOT_INITIALIZED)

int cusolverDnCreate(Solver *made) {
    if (!made) return INVALID;
    Solver solver = malloc(sizeof *solver);
    if (!solver) return NO_MEMORY;
    *solver = (struct solver){.math_mode = CUSOLVER_DEFAULT_MATH,
                              .special_values = CUDA_EMULATION_SPECIAL_VALUES_SUPPORT_DEFAULT};
    int status = CALL(hipsolverDnCreate(&solver->hip));
    if (status) free(solver);
    else *made = solver;
    return status;
}

int cusolverDnDestroy(Solver solver) {
    /* During exit, hipSOLVER may be gone already, and the handle with it. */
    int status = solver && ptxc_enter() ? 0 : CALL(hipsolverDnDestroy(solver->hip));
    free(solver);
    return status;
}

int cusolverDnSetStream(Solver solver, CUstream stream) {
    TRY(CALL(hipsolverDnSetStream(solver->hip, hip_stream(stream))));
    solver->stream = stream;
    return 0;
}

#define GETTER(name, type, field)                            \
    int name(Solver solver, type *out) {                     \
        if (!solver) return CUSOLVER_STATUS_NOT_INITIALIZED; \
        return out ? *out = solver->field, 0 : INVALID;      \
    }
#define MODE(name, field)                                                           \
    GETTER(cusolverDnGet##name, int, field)                                         \
    int cusolverDnSet##name(Solver solver, int value) {                             \
        return solver ? solver->field = value, 0 : CUSOLVER_STATUS_NOT_INITIALIZED; \
    }
GETTER(cusolverDnGetStream, CUstream, stream)
MODE(MathMode, math_mode)
MODE(EmulationStrategy, strategy)
MODE(EmulationSpecialValuesSupport, special_values)
MODE(FixedPointEmulationMantissaControl, mantissa_control)
MODE(FixedPointEmulationMaxMantissaBitCount, mantissa_bits)
MODE(FixedPointEmulationMantissaBitOffset, mantissa_offset)

int cusolverDnCreateParams(Params *made) {
    return !made ? INVALID : (*made = malloc(1)) ? 0 : NO_MEMORY;
}

int cusolverDnDestroyParams(Params params) { return free(params), 0; }

/* hipSOLVER's hold no choice, but it insists on having some, where cuSOLVER also takes none. */
int hip_params(hipsolverDnParams_t *converted, Params params) {
    static hipsolverDnParams_t _Atomic shared;
    (void)params;
    if ((*converted = shared)) return 0;
    TRY(from_hipsolver(hipsolverDnCreateParams(converted), "cusolverDnCreateParams"));
    shared = *converted;
    return 0;
}

/* hipSOLVER's handle is rocBLAS's. */
int begin_measuring(Solver solver) {
    if (!solver) return CUSOLVER_STATUS_NOT_INITIALIZED;
    TRY(enter_rocsolver());
    return from_rocsolver(rocblas_start_device_memory_size_query(solver->hip), __func__);
}

/* In the stream's order, so that nothing waits, and a capture or another stream has its own. */
int lend(Solver solver, rocblas_status measured, CUdeviceptr *lent, const char *call) {
    size_t size;
    TRY(from_rocsolver(rocblas_stop_device_memory_size_query(solver->hip, &size), call));
    if (measured != rocblas_status_size_increased && measured != rocblas_status_size_unchanged)
        TRY(from_rocsolver(measured, call));
    if (!size) return 0;
    TRY(from_driver(cuMemAllocAsync(lent, size, solver->stream)));
    int status = from_rocsolver(rocblas_set_workspace(solver->hip, *lent, size), call);
    return status ? take_back(solver, status, *lent) : 0;
}

int take_back(Solver solver, int status, CUdeviceptr lent) {
    int freed = lent ? from_driver(cuMemFreeAsync(lent, solver->stream)) : 0;
    return status ?: freed;
}

int are_alike(const int *types, size_t count) {
    while (count && types[count - 1] == types[0]) count--;
    return count || !size_of(types[0]) ? INVALID : 0;
}

int are_sizes(const int64_t *sizes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (sizes[i] < 0) return INVALID;
        if (sizes[i] > INT_MAX)
            return ptxc_unsupported("a size of 2^31 or more in this call of cuSOLVER"),
                   CUSOLVER_STATUS_NOT_SUPPORTED;
    }
    return 0;
}

/* Never none, since programs test what they allocate for being null. */
int ask_bytes(Solver solver, size_t bytes, size_t *device, size_t *host) {
    if (!solver) return CUSOLVER_STATUS_NOT_INITIALIZED;
    return device && host ? *device = aligned(bytes ?: 1), *host = 0 : INVALID;
}

int ask_elements(Solver solver, size_t bytes, int type, int *count) {
    TRY(ask_bytes(solver, bytes, &bytes, &(size_t){0}) ?: SIZES(bytes / size_of(type)));
    return count ? *count = bytes / size_of(type), 0 : INVALID;
}
