#include "common/map.h"

#include <stdint.h>
#include <stdlib.h>

struct slot {
    const void *_Atomic key;
    void *_Atomic value;
};

struct table {
    size_t size, used;
    struct table *outgrown; /* kept, since a reader may still be in it */
    struct slot slots[];
};

static struct slot *slot_for(struct table *table, const void *key) {
    for (size_t at = (uintptr_t)key * 0x9e3779b97f4a7c15u >> 32;; at++) {
        struct slot *slot = &table->slots[at & (table->size - 1)];
        const void *found = slot->key;
        if (!found || found == key) return slot;
    }
}

void *map_get(const struct map *map, const void *key) {
    struct table *table = map->table;
    if (!table || !key) return NULL;
    struct slot *slot = slot_for(table, key);
    return slot->key == key ? slot->value : NULL;
}

static void put(struct table *table, const void *key, void *value) {
    struct slot *slot = slot_for(table, key);
    table->used += !slot->key;
    slot->value = value;
    slot->key = key;
}

bool map_set(struct map *map, const void *key, void *value) {
    struct table *table = map->table;
    if (!table || 2 * table->used >= table->size) {
        size_t size = table ? 4 * table->size : 256;
        struct table *larger = calloc(1, sizeof *larger + size * sizeof(struct slot));
        if (!larger) return false;
        larger->size = size;
        larger->outgrown = table;
        for (size_t i = 0; table && i < table->size; i++)
            if (table->slots[i].value) put(larger, table->slots[i].key, table->slots[i].value);
        map->table = table = larger;
    }
    put(table, key, value);
    return true;
}
