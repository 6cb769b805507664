/* A manifest of the store (docs/formats.md), decoded. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The newest format of store and manifest that the stub reads. */
enum { STORE_FORMAT = 1 };

/* A msgpack value. A map's items are its keys and values in turn; a string ends with a NUL. */
struct value {
    enum { SCALAR, STRING, LIST } kind;
    uint64_t number; /* a scalar's value, or the count of items */
    char *text;
    struct value *items;
};

bool value_parse(struct value *value, const uint8_t *bytes, size_t size);
/* False where the bytes are damaged or of another format. */
bool manifest_parse(struct value *manifest, const uint8_t *bytes, size_t size);
void manifest_free(struct value *manifest);

/* These never fail: what is absent or of another kind reads as empty. */
const struct value *field(const struct value *map, const char *key);
const struct value *item(const struct value *list, size_t index);
size_t length_of(const struct value *list);
const char *text_of(const struct value *string);
uint64_t number_of(const struct value *scalar);

/* Whether a ptxc of an earlier release than the stub's built it. */
bool is_outdated(const struct value *manifest);

/* The map in the list that has this "name", or NULL. */
const struct value *named(const struct value *list, const char *name);
