/* Backend descriptors: setting, finishing and asking. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "cudnn/backend.h"

#define KIND(name) CUDNN_BACKEND_##name##_DESCRIPTOR
#define IS(name) CUDNN_ATTR_##name

enum { DESCRIPTORS = CUDNN_TYPE_BACKEND_DESCRIPTOR, INTEGERS = CUDNN_TYPE_INT64 };

int value_size(int type) {
    switch (type) {
    case CUDNN_TYPE_BOOLEAN:
    case CUDNN_TYPE_CHAR: return 1;
    case CUDNN_TYPE_HANDLE:
    case CUDNN_TYPE_INT64:
    case CUDNN_TYPE_DOUBLE:
    case CUDNN_TYPE_VOID_PTR:
    case CUDNN_TYPE_BACKEND_DESCRIPTOR: return 8;
    case CUDNN_TYPE_FRACTION: return 16;
    default: return 4;
    }
}

/* Of the attributes that are read as arrays or pointers. Any other may have any type. */
static int type_of(int name) {
    switch (name) {
    case IS(TENSOR_DIMENSIONS):
    case IS(TENSOR_STRIDES):
    case IS(TENSOR_UNIQUE_ID):
    case IS(CONVOLUTION_DILATIONS)... IS(CONVOLUTION_SPATIAL_DIMS):
    case IS(VARIANT_PACK_UNIQUE_IDS): return INTEGERS;
    case IS(VARIANT_PACK_DATA_POINTERS):
    case IS(VARIANT_PACK_WORKSPACE): return CUDNN_TYPE_VOID_PTR;
    case IS(OPERATIONGRAPH_HANDLE):
    case IS(EXECUTION_PLAN_HANDLE): return CUDNN_TYPE_HANDLE;
    case IS(EXECUTION_PLAN_JSON_REPRESENTATION): return CUDNN_TYPE_CHAR;
    case IS(OPERATIONGRAPH_OPS): return DESCRIPTORS;
    default: return -1;
    }
}

const struct attribute *attribute_of(const Descriptor *d, int name) {
    const struct attribute *a = d ? d->attributes : NULL;
    while (a && a->name != name) a = a->next;
    return a && a->count ? a : NULL;
}

int64_t integer_of(const Descriptor *d, int name, int64_t otherwise) {
    const struct attribute *a = attribute_of(d, name);
    if (!a) return otherwise;
    int size = value_size(a->type);
    return size == 1 ? *a->values : size == 4 ? *(int32_t *)a->values : *(int64_t *)a->values;
}

double number_of(const Descriptor *d, int name, double otherwise) {
    const struct attribute *a = attribute_of(d, name);
    if (!a) return otherwise;
    return a->type == CUDNN_TYPE_DOUBLE  ? *(double *)a->values
           : a->type == CUDNN_TYPE_FLOAT ? *(float *)a->values
                                         : integer_of(d, name, 0);
}

void *pointer_of(const Descriptor *d, int name) {
    const struct attribute *a = attribute_of(d, name);
    int type = type_of(name) < 0 ? DESCRIPTORS : type_of(name);
    return a && a->type == type ? *(void **)a->values : NULL;
}

static void free_attribute(struct attribute *a) {
    for (int64_t i = 0; a->type == DESCRIPTORS && i < a->count; i++)
        cudnnBackendDestroyDescriptor(((void **)a->values)[i]);
    free(a);
}

static void clear(Descriptor *d) {
    for (struct attribute *a; (a = d->attributes); free_attribute(a)) d->attributes = a->next;
    free_graph_plan(d->plan);
    d->plan = NULL, d->is_final = false;
}

int cudnnBackendCreateDescriptor(int kind, void **made) {
    if (!made) return BAD;
    if (kind < 0) return REFUSED;
    Descriptor *d = *made = calloc(1, sizeof *d);
    return d ? (*d = (Descriptor){.users = 1, kind}, 0) : CUDNN_STATUS_ALLOC_FAILED;
}

int cudnnBackendDestroyDescriptor(void *given) {
    Descriptor *d = given;
    if (d && atomic_fetch_sub(&d->users, 1) == 1) clear(d), free(d);
    return 0;
}

int cudnnBackendInitialize(void *given) {
    Descriptor *d = given;
    return !d ? BAD : d->users > 1 ? REFUSED : (clear(d), 0);
}

static int put(Descriptor *d, int name, int type, int64_t count, const void *values) {
    struct attribute *a = malloc(sizeof *a + count * value_size(type)), **link = &d->attributes;
    if (!a) return CUDNN_STATUS_ALLOC_FAILED;
    *a = (struct attribute){NULL, name, type, count};
    if (count) memcpy(a->values, values, count * value_size(type));
    for (int64_t i = 0; type == DESCRIPTORS && i < count; i++)
        ((Descriptor *const *)values)[i]->users++;
    while (*link && (*link)->name != name) link = &(*link)->next;
    if (*link) a->next = (*link)->next, free_attribute(*link);
    return *link = a, 0;
}

int cudnnBackendSetAttribute(void *given, int name, int type, int64_t count, const void *values) {
    Descriptor *d = given;
    if (!d || d->is_final || count < 0 || count > INT32_MAX || (count && !values)) return BAD;
    if (type_of(name) >= 0 && type != type_of(name)) return BAD;
    for (int64_t i = 0; type == DESCRIPTORS && i < count; i++)
        if (!((void *const *)values)[i] || ((void *const *)values)[i] == d) return BAD;
    return put(d, name, type, count, values);
}

static const Descriptor *inner(const Descriptor *d, int name, int kind) {
    const Descriptor *found = pointer_of(d, name);
    return found && found->kind == kind && found->is_final ? found : NULL;
}

/* The engine of a plan or a configuration, or the engine itself. */
static const Descriptor *engine_of(const Descriptor *d) {
    if (d && d->kind == KIND(EXECUTION_PLAN))
        d = inner(d, IS(EXECUTION_PLAN_ENGINE_CONFIG), KIND(ENGINECFG));
    if (d && d->kind == KIND(ENGINECFG)) d = inner(d, IS(ENGINECFG_ENGINE), KIND(ENGINE));
    return d && d->kind == KIND(ENGINE) ? d : NULL;
}

static const struct graph_plan *plan_of(const Descriptor *d) {
    int name =
        d->kind == KIND(ENGINEHEUR) ? IS(ENGINEHEUR_OPERATION_GRAPH) : IS(ENGINE_OPERATION_GRAPH);
    if (d->kind != KIND(OPERATIONGRAPH)) d = inner(engine_of(d) ?: d, name, KIND(OPERATIONGRAPH));
    return d ? d->plan : NULL;
}

static int64_t index_of(const Descriptor *d) {
    return integer_of(engine_of(d), IS(ENGINE_GLOBAL_INDEX), -1);
}

static bool has_as_many(const Descriptor *d, int one, int other) {
    const struct attribute *a = attribute_of(d, one), *b = attribute_of(d, other);
    return a && b && a->count == b->count;
}

static int load_plan(Descriptor *d) {
    const struct attribute *text = attribute_of(d, IS(EXECUTION_PLAN_JSON_REPRESENTATION));
    void *config = NULL;
    if (!text) return 0;
    int status = read_back(&config, text->values, text->count)
                     ?: put(d, IS(EXECUTION_PLAN_ENGINE_CONFIG), DESCRIPTORS, 1, &config);
    return cudnnBackendDestroyDescriptor(config), status;
}

static int check(Descriptor *d) {
    switch (d->kind) {
    case KIND(TENSOR):
        return has_as_many(d, IS(TENSOR_DIMENSIONS), IS(TENSOR_STRIDES)) &&
                       has_as_many(d, IS(TENSOR_DATA_TYPE), IS(TENSOR_UNIQUE_ID))
                   ? 0
                   : BAD;
    case KIND(VARIANT_PACK):
        return has_as_many(d, IS(VARIANT_PACK_UNIQUE_IDS), IS(VARIANT_PACK_DATA_POINTERS)) ? 0
                                                                                           : BAD;
    case KIND(OPERATIONGRAPH): return plan_graph(d);
    case KIND(ENGINEHEUR): return plan_of(d) ? 0 : BAD;
    case KIND(EXECUTION_PLAN): TRY(load_plan(d)); /* falls through */
    case KIND(ENGINE):
    case KIND(ENGINECFG):
        return !plan_of(d) || index_of(d) < 0      ? BAD
               : index_of(d) < plan_of(d)->engines ? 0
                                                   : REFUSED;
    default: return 0;
    }
}

int cudnnBackendFinalize(void *given) {
    Descriptor *d = given;
    if (!d) return BAD;
    if (!d->is_final) TRY(check(d));
    return d->is_final = true, 0;
}

/* The program gives descriptors of its own to be filled. */
static int fill(Descriptor *to, const Descriptor *from) {
    if (!to || to->kind != from->kind || to->users > 1) return BAD;
    clear(to);
    for (const struct attribute *a = from->attributes; a; a = a->next)
        if (a->type != CUDNN_TYPE_HANDLE) TRY(put(to, a->name, a->type, a->count, a->values));
    return from->is_final ? cudnnBackendFinalize(to) : 0;
}

static int configure(Descriptor *config, const Descriptor *heuristics, int64_t index) {
    void *engine, *graph = pointer_of(heuristics, IS(ENGINEHEUR_OPERATION_GRAPH));
    if (!config || config->kind != KIND(ENGINECFG)) return BAD;
    TRY(cudnnBackendInitialize(config) ?: cudnnBackendCreateDescriptor(KIND(ENGINE), &engine));
    int status = put(engine, IS(ENGINE_OPERATION_GRAPH), DESCRIPTORS, 1, &graph)
                     ?: put(engine, IS(ENGINE_GLOBAL_INDEX), INTEGERS, 1, &index)
                     ?: cudnnBackendFinalize(engine)
                     ?: put(config, IS(ENGINECFG_ENGINE), DESCRIPTORS, 1, &engine)
                     ?: cudnnBackendFinalize(config);
    return cudnnBackendDestroyDescriptor(engine), status;
}

struct request {
    int type;
    int64_t room, *count;
    void *values;
};

/* With no room or no place for them, the answer is how many values there are. */
static int64_t taken(struct request *r, int64_t count) {
    bool only_counts = !r->room || !r->values;
    if (!only_counts && count > r->room) count = r->room;
    return PUT(r->count, count), only_counts ? 0 : count;
}

static int answer(struct request *r, int type, int64_t count, const void *values) {
    if (r->type != type) return BAD;
    count = taken(r, count);
    for (int64_t i = 0; type == DESCRIPTORS && i < count; i++)
        TRY(fill(((Descriptor **)r->values)[i], ((Descriptor *const *)values)[i]));
    if (type != DESCRIPTORS && count) memcpy(r->values, values, count * value_size(type));
    return 0;
}

static int answer_text(struct request *r, char *text) {
    int status =
        text ? answer(r, CUDNN_TYPE_CHAR, strlen(text) + 1, text) : CUDNN_STATUS_ALLOC_FAILED;
    return free(text), status;
}

static int answer_of_plan(struct request *r, const Descriptor *d, int name,
                          const struct graph_plan *plan) {
    switch (name) {
    case IS(OPERATIONGRAPH_ENGINE_GLOBAL_COUNT):
        return answer(r, INTEGERS, 1, &(int64_t){plan->engines});
    case IS(ENGINEHEUR_RESULTS):
        if (r->type != DESCRIPTORS) return BAD;
        for (int64_t i = 0, count = taken(r, plan->offered); i < count; i++)
            TRY(configure(((Descriptor **)r->values)[i], d, plan->offered - 1 - i));
        return 0;
    case IS(ENGINE_NUMERICAL_NOTE):
        return answer(r, CUDNN_TYPE_NUMERICAL_NOTE, index_of(d) == FIRST_CHOICE,
                      &(int){CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC});
    case IS(ENGINE_BEHAVIOR_NOTE):
    case IS(ENGINE_KNOB_INFO):
    case IS(ENGINE_LAYOUT_INFO):
    case IS(ENGINECFG_KNOB_CHOICES):
    case IS(ENGINECFG_INTERMEDIATE_INFO):
    case IS(EXECUTION_PLAN_COMPUTED_INTERMEDIATE_UIDS):
    case IS(EXECUTION_PLAN_RUN_ONLY_INTERMEDIATE_UIDS): return answer(r, r->type, 0, NULL);
#if LIBRARY_MAJOR > 8
    case IS(ENGINECFG_SHARED_MEMORY_USED): return answer(r, CUDNN_TYPE_INT32, 1, &(int){0});
    case IS(ENGINECFG_WORKSPACE_SIZE):
#endif
    case IS(EXECUTION_PLAN_WORKSPACE_SIZE):
        return engine_of(d) ? answer(r, INTEGERS, 1, &plan->workspace[index_of(d)]) : BAD;
    case IS(EXECUTION_PLAN_JSON_REPRESENTATION):
        return d->kind == KIND(EXECUTION_PLAN)
                   ? answer_text(r, written(pointer_of(d, IS(EXECUTION_PLAN_ENGINE_CONFIG))))
                   : BAD;
    default: return -1;
    }
}

int cudnnBackendGetAttribute(void *given, int name, int type, int64_t room, int64_t *count,
                             void *values) {
    const Descriptor *d = given;
    struct request r = {type, room, count, values};
    if (!d || room < 0) return BAD;
    if (!d->is_final) return CUDNN_STATUS_NOT_INITIALIZED;
    int status = plan_of(d) ? answer_of_plan(&r, d, name, plan_of(d)) : -1;
    if (status >= 0) return status;
#if LIBRARY_MAJOR > 8
    /* Nothing is kept of a device, or in a cache of kernels. */
    if (name == IS(DEVICEPROP_JSON_REPRESENTATION) || name == IS(KERNEL_CACHE_JSON_REPRESENTATION))
        return answer_text(&r, strdup("{}"));
#endif
    const struct attribute *a = attribute_of(d, name);
    return a ? answer(&r, a->type, a->count, a->values) : answer(&r, type, 0, NULL);
}

int cudnnBackendExecute(struct dnn *dnn, void *given_plan, void *given_pack) {
    const Descriptor *plan = given_plan, *pack = given_pack;
    if (!plan || plan->kind != KIND(EXECUTION_PLAN) || !plan->is_final || !pack ||
        pack->kind != KIND(VARIANT_PACK) || !pack->is_final)
        return BAD;
    return execute_graph(dnn, plan_of(plan), (int)index_of(plan), pack);
}
