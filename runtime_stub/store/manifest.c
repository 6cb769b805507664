#include "store/manifest.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "store/sha256.h"

enum { MAX_DEPTH = 16 };

struct reader {
    const uint8_t *at, *end;
};

static bool read_number(struct reader *in, int bytes, uint64_t *number) {
    if (in->end - in->at < bytes) return false;
    for (*number = 0; bytes; bytes--) *number = *number << 8 | *in->at++;
    return true;
}

static bool read_string(struct reader *in, struct value *value, uint64_t size) {
    if (size > (uint64_t)(in->end - in->at) || !(value->text = calloc(size + 1, 1))) return false;
    value->kind = STRING;
    memcpy(value->text, in->at, size);
    in->at += size;
    return true;
}

static bool read_value(struct reader *in, struct value *value, int depth);

static bool read_items(struct reader *in, struct value *value, uint64_t count, int depth) {
    if (count > (uint64_t)(in->end - in->at) || depth == MAX_DEPTH) return false;
    if (!(value->items = calloc(count + 1, sizeof *value))) return false;
    value->kind = LIST;
    value->number = count;
    for (uint64_t i = 0; i < count; i++)
        if (!read_value(in, &value->items[i], depth + 1)) return false;
    return true;
}

static bool read_value(struct reader *in, struct value *value, int depth) {
    uint64_t tag, n;
    if (!read_number(in, 1, &tag)) return false;
    switch (tag) {
    case 0x00 ... 0x7f:
    case 0xe0 ... 0xff: value->number = tag; return true;
    case 0x80 ... 0x8f: return read_items(in, value, 2 * (tag & 15), depth);
    case 0x90 ... 0x9f: return read_items(in, value, tag & 15, depth);
    case 0xa0 ... 0xbf: return read_string(in, value, tag & 31);
    case 0xc0: /* nil */
    case 0xc2 ... 0xc3: value->number = tag == 0xc3; return true;
    case 0xc4 ... 0xc6: return read_number(in, 1 << (tag - 0xc4), &n) && read_string(in, value, n);
    case 0xca ... 0xd3: return read_number(in, 1 << (tag & 3), &value->number);
    case 0xd9 ... 0xdb: return read_number(in, 1 << (tag - 0xd9), &n) && read_string(in, value, n);
    case 0xdc ... 0xdd:
        return read_number(in, 2 << (tag & 1), &n) && read_items(in, value, n, depth);
    case 0xde ... 0xdf:
        return read_number(in, 2 << (tag & 1), &n) && read_items(in, value, 2 * n, depth);
    default: return false;
    }
}

bool value_parse(struct value *value, const uint8_t *bytes, size_t size) {
    *value = (struct value){0};
    if (read_value(&(struct reader){bytes, bytes + size}, value, 0)) return true;
    manifest_free(value);
    return false;
}

bool manifest_parse(struct value *manifest, const uint8_t *bytes, size_t size) {
    static const uint8_t START[] = {0x93, STORE_FORMAT, 0xc4, sizeof(struct digest)};
    const size_t body = sizeof START + sizeof(struct digest);
    *manifest = (struct value){0};
    if (size <= body || memcmp(bytes, START, sizeof START)) return false;
    struct digest digest = sha256(bytes + body, size - body);
    if (memcmp(bytes + sizeof START, digest.bytes, sizeof digest)) return false;
    return value_parse(manifest, bytes + body, size - body);
}

void manifest_free(struct value *value) {
    for (size_t i = 0; i < length_of(value); i++) manifest_free(&value->items[i]);
    free(value->items);
    free(value->text);
    *value = (struct value){0};
}

size_t length_of(const struct value *list) { return list && list->kind == LIST ? list->number : 0; }
const char *text_of(const struct value *string) {
    return string && string->text ? string->text : "";
}

uint64_t number_of(const struct value *scalar) {
    return scalar && scalar->kind == SCALAR ? scalar->number : 0;
}

const struct value *item(const struct value *list, size_t index) {
    return index < length_of(list) ? &list->items[index] : NULL;
}

const struct value *field(const struct value *map, const char *key) {
    for (size_t i = 0; i < length_of(map); i += 2)
        if (!strcmp(text_of(item(map, i)), key)) return item(map, i + 1);
    return NULL;
}

bool is_outdated(const struct value *manifest) {
    const char *versions[] = {text_of(field(manifest, "compiler")), PTXC_VERSION};
    unsigned n[2][3];
    for (int i = 0; i < 2; i++)
        if (sscanf(versions[i], "%9u.%9u.%9u", &n[i][0], &n[i][1], &n[i][2]) != 3) return true;
    for (int i = 0; i < 3; i++)
        if (n[0][i] != n[1][i]) return n[0][i] < n[1][i];
    return false;
}

const struct value *named(const struct value *list, const char *name) {
    for (size_t i = 0; i < length_of(list); i++)
        if (!strcmp(text_of(field(item(list, i), "name")), name)) return item(list, i);
    return NULL;
}
