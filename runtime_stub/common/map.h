/* A map from addresses to pointers. Readers take no lock; writers must take turns. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

struct map {
    struct table *_Atomic table;
};

void *map_get(const struct map *map, const void *key);
/* A NULL value removes the key. False when out of memory. */
bool map_set(struct map *map, const void *key, void *value);
