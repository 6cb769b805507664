/* Copying a launch's arguments, to keep them or to add one. */
#include <string.h>

#include "driver/module.h"

size_t parameter_bytes(const struct function *function) {
    const struct value *parameters = field(function->facts, "parameters");
    const struct value *last = item(parameters, length_of(parameters) - 1);
    return last ? number_of(item(last, 0)) + number_of(item(last, 1)) : 0;
}

int own_arguments(struct launch *launch, const struct function *function, const void *added,
                  size_t size, struct launch_room *room) {
    const struct value *parameters = field(function->facts, "parameters");
    size_t count = length_of(parameters), end = parameter_bytes(function);
    const char *buffer = launch->extra ? launch->extra[1] : NULL;
    size_t buffer_size = buffer ? *(size_t *)launch->extra[3] : 0;
    void **pointers = room->arguments = calloc(1, (count + 1) * sizeof(void *) + size + end);
    if (!pointers) return cudaErrorMemoryAllocation;
    if (added) pointers[count] = memcpy(pointers + count + 1, added, size);
    char *values = (char *)(pointers + count + 1) + size;
    if (buffer) memcpy(values, buffer, buffer_size < end ? buffer_size : end);
    for (size_t i = 0; i < count; i++) {
        const struct value *parameter = item(parameters, i);
        pointers[i] = values + number_of(item(parameter, 0));
        if (buffer) continue;
        if (!launch->arguments[i]) return cudaErrorInvalidValue;
        memcpy(pointers[i], launch->arguments[i], number_of(item(parameter, 1)));
    }
    launch->arguments = pointers;
    launch->extra = NULL;
    return 0;
}
