/* User objects: a program's resources, which live as long as a graph or a launch needs them. */
#include "driver/graph.h"

struct user_object {
    _Atomic uint64_t references;
    CUhostFn destroy;
    void *data;
};

static void *destroy_object(void *argument) {
    CUuserObject object = argument;
    if (!serving()) object->destroy(object->data);
    free(object);
    return NULL;
}

/* As in CUDA, the destructor has a thread of its own: it may wait for a lock of the caller's. */
static void release_object(CUuserObject object, unsigned count) {
    pthread_t thread;
    if (object->references -= count) return;
    if (pthread_create(&thread, NULL, destroy_object, object)) destroy_object(object);
    else pthread_detach(thread);
}

CUresult share_objects(Objects *to, Objects from) {
    EACH (each, from) {
        if (!APPEND(*to, *each)) return CUDA_ERROR_OUT_OF_MEMORY;
        (*each)->references++;
    }
    return CUDA_SUCCESS;
}

void release_objects(Objects *objects) {
    EACH (each, *objects) release_object(*each, 1);
    free(objects->at);
    *objects = (Objects){0};
}

static bool is_count(unsigned count) { return count && count <= INT32_MAX; }

CUresult cuUserObjectCreate(CUuserObject *made, void *data, CUhostFn destroy, unsigned count,
                            unsigned flags) {
    GIVEN(made && destroy && is_count(count) && flags == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    if (!(*made = malloc(sizeof **made))) return CUDA_ERROR_OUT_OF_MEMORY;
    **made = (struct user_object){count, destroy, data};
    return CUDA_SUCCESS;
}

CUresult cuUserObjectRetain(CUuserObject object, unsigned count) {
    GIVEN(object && is_count(count));
    object->references += count;
    return CUDA_SUCCESS;
}

CUresult cuUserObjectRelease(CUuserObject object, unsigned count) {
    GIVEN(object && is_count(count) && count <= object->references);
    release_object(object, count);
    return CUDA_SUCCESS;
}

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned count,
                                 unsigned flags) {
    GIVEN(graph && object && is_count(count) && flags <= CU_GRAPH_USER_OBJECT_MOVE);
    size_t before = graph->objects.count;
    for (unsigned i = 0; i < count; i++)
        if (!APPEND(graph->objects, object))
            return graph->objects.count = before, CUDA_ERROR_OUT_OF_MEMORY;
    if (!flags) object->references += count;
    return CUDA_SUCCESS;
}

CUresult cuGraphReleaseUserObject(CUgraph graph, CUuserObject object, unsigned count) {
    GIVEN(graph && object && is_count(count));
    size_t held = 0, kept = 0;
    EACH (each, graph->objects) held += *each == object;
    if (held < count) return CUDA_ERROR_INVALID_VALUE;
    unsigned left = count;
    EACH (each, graph->objects) {
        if (*each == object && left) left--;
        else graph->objects.at[kept++] = *each;
    }
    graph->objects.count = kept;
    release_object(object, count);
    return CUDA_SUCCESS;
}
