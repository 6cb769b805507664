#include "driver/attributes.h"

#define SIZE(member) sizeof(((CUlaunchAttributeValue *)0)->member)

enum { UNSET_POLICY = -1 }; /* what CUDA reports for a stream that has none */

static const struct {
    int bearers;
    size_t size;
} known[] = {
    [CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW] = {STREAM | KERNEL_NODE, SIZE(accessPolicyWindow)},
    [CU_LAUNCH_ATTRIBUTE_COOPERATIVE] = {KERNEL_NODE, SIZE(cooperative)},
    [CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY] = {STREAM, SIZE(syncPolicy)},
    [CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION] = {KERNEL_NODE, SIZE(clusterDim)},
    [CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE] = {KERNEL_NODE, sizeof(int)},
    [CU_LAUNCH_ATTRIBUTE_PRIORITY] = {STREAM | KERNEL_NODE, SIZE(priority)},
    [CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP] = {STREAM | KERNEL_NODE, SIZE(memSyncDomainMap)},
    [CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN] = {STREAM | KERNEL_NODE, SIZE(memSyncDomain)},
    [CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT] = {KERNEL_NODE, SIZE(sharedMemCarveout)},
};

bool bears(enum bearer bearer, int id) {
    return (unsigned)id < LENGTH(known) && known[id].bearers & bearer;
}

/* CUDA's least priority is 0. HIP's low one is kept for launches from the device. */
int nearest_priority(int priority) {
    int least, greatest = 0;
    hipDeviceGetStreamPriorityRange(&least, &greatest);
    return priority > 0 ? 0 : priority < greatest ? greatest : priority;
}

CUresult cuCtxGetStreamPriorityRange(int *least, int *greatest) {
    TRY(in_context());
    if (least) *least = nearest_priority(INT32_MAX);
    if (greatest) *greatest = nearest_priority(INT32_MIN);
    return CUDA_SUCCESS;
}

CUlaunchAttribute *attribute_in(Attributes of, int id) {
    EACH (each, of)
        if (each->id == id) return each;
    return NULL;
}

CUresult get_attribute(CUlaunchAttributeValue *value, Attributes of, enum bearer bearer, int id) {
    if (!value || !bears(bearer, id)) return CUDA_ERROR_INVALID_VALUE;
    CUlaunchAttribute unset = {0}, *found = attribute_in(of, id) ?: &unset;
    if (id == CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY) unset.value.syncPolicy = UNSET_POLICY;
    memcpy(value, &found->value, known[id].size);
    return CUDA_SUCCESS;
}

static bool is_allowed(int id, const CUlaunchAttributeValue *value) {
    switch (id) {
    case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
        return value->accessPolicyWindow.hitRatio >= 0 && value->accessPolicyWindow.hitRatio <= 1;
    case CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY:
        return value->syncPolicy == UNSET_POLICY ||
               (value->syncPolicy >= CU_SYNC_POLICY_AUTO &&
                value->syncPolicy <= CU_SYNC_POLICY_BLOCKING_SYNC);
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN:
        return (unsigned)value->memSyncDomain <= CU_LAUNCH_MEM_SYNC_DOMAIN_REMOTE;
    default: return true;
    }
}

CUresult set_attribute(Attributes *of, enum bearer bearer, int id,
                       const CUlaunchAttributeValue *value) {
    if (!value || !bears(bearer, id) || !is_allowed(id, value)) return CUDA_ERROR_INVALID_VALUE;
    if (!attribute_in(*of, id) && !APPEND(*of, (CUlaunchAttribute){.id = id}))
        return CUDA_ERROR_OUT_OF_MEMORY;
    CUlaunchAttributeValue *kept = &attribute_in(*of, id)->value;
    memcpy(kept, value, known[id].size);
    if (id == CU_LAUNCH_ATTRIBUTE_PRIORITY) kept->priority = nearest_priority(kept->priority);
    return CUDA_SUCCESS;
}

CUresult copy_attributes(Attributes *to, Attributes from) {
    if (to->at == from.at) return CUDA_SUCCESS;
    to->count = 0;
    EACH (each, from)
        if (!APPEND(*to, *each)) return CUDA_ERROR_OUT_OF_MEMORY;
    return CUDA_SUCCESS;
}
