/* Plans' handles, and their settings. */
#include <stdlib.h>

#include "cufft/plan.h"

/* A handle is a place here, plus one: programs keep 0 for "no plan". */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct plan **plans;
static int places;

static struct plan *look_up(cufftHandle handle, bool removes) {
    pthread_mutex_lock(&lock);
    struct plan *plan = handle > 0 && handle <= places ? plans[handle - 1] : NULL;
    if (plan && removes) plans[handle - 1] = NULL;
    pthread_mutex_unlock(&lock);
    return plan;
}

struct plan *find_plan(cufftHandle handle) { return look_up(handle, false); }

static bool add(cufftHandle *handle, struct plan *plan) {
    int at = 0;
    pthread_mutex_lock(&lock);
    while (at < places && plans[at]) at++;
    struct plan **grown = at < places ? plans : realloc(plans, (at + 1) * sizeof *plans);
    if (grown) (plans = grown)[at] = plan, places += at == places, *handle = at + 1;
    pthread_mutex_unlock(&lock);
    return grown;
}

struct visit visit_device(int device) {
    CUcontext context;
    int now;
    cufftResult error = enter_hipfft();
    if (error || (!cuCtxGetDevice(&now) && now == device)) return (struct visit){error, false};
    bool fails = ptxc_primary_context(&context, device) || cuCtxPushCurrent_v2(context);
    return (struct visit){fails ? CUFFT_INVALID_DEVICE : CUFFT_SUCCESS, !fails};
}

void end_visit(struct visit *visit) {
    if (visit->was_pushed) cuCtxPopCurrent_v2(NULL);
}

#define CALL_FFT(call) (enter_hipfft() ?: from_hipfft(call, __func__))

cufftResult cufftCreate(cufftHandle *handle) {
    if (!handle) return CUFFT_INVALID_VALUE;
    struct plan *plan = calloc(1, sizeof *plan);
    if (!plan) return CUFFT_ALLOC_FAILED;
    cufftResult error = CALL_FFT(hipfftCreate(&plan->hip));
    if (!error) hipfftSetAutoAllocation(plan->hip, false);
    if (!error && !add(handle, plan)) hipfftDestroy(plan->hip), error = CUFFT_ALLOC_FAILED;
    if (error) free(plan);
    return error;
}

cufftResult cufftDestroy(cufftHandle handle) {
    struct plan *plan = look_up(handle, true);
    if (!plan) return CUFFT_INVALID_PLAN;
    /* During exit, hipFFT may be gone already, and the plan with it. */
    cufftResult error = ptxc_enter() ? CUFFT_SUCCESS : CALL_FFT(hipfftDestroy(plan->hip));
    if (plan->owns_area) cuMemFree_v2(plan->area);
    free(plan);
    return error;
}

cufftResult cufftSetStream(cufftHandle handle, CUstream stream) {
    PLAN(handle);
    TRY(CALL_FFT(hipfftSetStream(plan->hip, hip_stream(stream))));
    plan->stream = stream;
    return CUFFT_SUCCESS;
}

cufftResult cufftSetAutoAllocation(cufftHandle handle, int allocates) {
    PLAN(handle);
    plan->is_manual = !allocates;
    return CUFFT_SUCCESS;
}

static cufftResult set_area(struct plan *plan, void *area, bool is_own) {
    if (plan->owns_area) cuMemFree_v2(plan->area);
    plan->area = area, plan->owns_area = is_own;
    return area && plan->hip_size ? CALL_FFT(hipfftSetWorkArea(plan->hip, area)) : CUFFT_SUCCESS;
}

cufftResult provide_area(struct plan *plan) {
    void *area;
    if (plan->area || !plan->work_size) return CUFFT_SUCCESS;
    return from_driver(cuMemAlloc_v2(&area, plan->work_size)) ?: set_area(plan, area, true);
}

cufftResult cufftSetWorkArea(cufftHandle handle, void *area) {
    MADE_PLAN(handle);
    return set_area(plan, area, false);
}

cufftResult cufftGetSize(cufftHandle handle, size_t *sizes) {
    MADE_PLAN(handle);
    if (!sizes) return CUFFT_INVALID_VALUE;
    for (int i = 0; i < plan->device_count; i++) sizes[i] = i ? 0 : plan->work_size;
    return CUFFT_SUCCESS;
}

/* rocFFT has one way to do a transform, so the answer is the size that it needs. */
cufftResult cufftXtSetWorkAreaPolicy(cufftHandle handle, int policy, size_t *size) {
    MADE_PLAN(handle);
    if (policy != CUFFT_WORKAREA_MINIMAL) return CUFFT_INVALID_PLAN;
    return size ? cufftGetSize(handle, size) : CUFFT_SUCCESS;
}

/* Each property only guides NVIDIA's planner. */
static cufftResult find_property(int64_t **value, cufftHandle handle, int property) {
    PLAN(handle);
    if (property < 1 || property > (int)LENGTH(plan->properties)) return CUFFT_INVALID_VALUE;
    if (property == NVFFT_PLAN_PROPERTY_INT64_MAX_NUM_HOST_THREADS && plan->device_count < 2)
        return CUFFT_NOT_SUPPORTED;
    return *value = &plan->properties[property - 1], CUFFT_SUCCESS;
}

cufftResult cufftSetPlanPropertyInt64(cufftHandle handle, int property, int64_t value) {
    int64_t *kept;
    return find_property(&kept, handle, property) ?: (*kept = value, CUFFT_SUCCESS);
}

cufftResult cufftGetPlanPropertyInt64(cufftHandle handle, int property, int64_t *value) {
    int64_t *kept;
    TRY(find_property(&kept, handle, property));
    return value ? (*value = *kept, CUFFT_SUCCESS) : CUFFT_INVALID_VALUE;
}

cufftResult cufftResetPlanProperty(cufftHandle handle, int property) {
    return cufftSetPlanPropertyInt64(handle, property, 0);
}

cufftResult cufftGetVersion(int *version) {
    return version ? (*version = CUFFT_VERSION, CUFFT_SUCCESS) : CUFFT_INVALID_VALUE;
}

cufftResult cufftGetProperty(libraryPropertyType type, int *value) {
    const int parts[] = {CUFFT_VER_MAJOR, CUFFT_VER_MINOR, CUFFT_VER_PATCH};
    if (type < MAJOR_VERSION || type > PATCH_LEVEL) return CUFFT_INVALID_TYPE;
    return value ? (*value = parts[type], CUFFT_SUCCESS) : CUFFT_INVALID_VALUE;
}
