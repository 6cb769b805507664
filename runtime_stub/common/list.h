/* Arrays that grow. One of all zeros is empty, and `free(list.at)` ends it. */
#pragma once
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define LIST(type)    \
    struct {          \
        type *at;     \
        size_t count; \
    }

/* The room is at least the next power of two, so it can be full only at one. */
static inline bool grow_list(void *array, size_t count, size_t item) {
    void *items;
    if (count & (count - 1)) return true;
    memcpy(&items, array, sizeof items);
    if (!(items = realloc(items, (count ? 2 * count : 1) * item))) return false;
    return memcpy(array, &items, sizeof items);
}

/* False when out of memory. */
#define APPEND(list, ...)                                      \
    (grow_list(&(list).at, (list).count, sizeof *(list).at) && \
     ((list).at[(list).count++] = (__VA_ARGS__), true))

/* `item` points into the list, whose order is kept. */
#define REMOVE(list, item) \
    memmove(item, (item) + 1, (size_t)((list).at + --(list).count - (item)) * sizeof *(item))

/* `item` points to each in turn. */
#define EACH(item, list) \
    for (__auto_type item = (list).at; item && item < (list).at + (list).count; item++)
