/* What the audit module's files share. It is loaded into every process, so it uses no C library. */
#pragma once
#include <link.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/macros.h"

/* For what every process writes: it then shares a page, away from the large zeroed arrays. */
#define WARM __attribute__((section(".data")))

/* The text after the prefix, or NULL. */
static inline const char *after(const char *text, const char *prefix) {
    while (*prefix)
        if (*text++ != *prefix++) return NULL;
    return text;
}

static inline bool is_same(const char *text, const char *other) {
    return (text = after(text, other)) && !*text;
}

static inline const char *file_name(const char *path) {
    for (const char *at = path; *at; at++)
        if (*at == '/') path = at + 1;
    return path;
}

/* The stub's library whose soname begins so, or NULL. */
const char *library_path(const char *soname);

/* Has ptxc build one of the stub's libraries, unless it is there. */
void build_if_missing(const char *path, char **environment);

/* These two see each object when it is mapped, before any of its code has run. */
void note_c_library(const struct link_map *map);
void redirect_static_runtimes(const struct link_map *map, Lmid_t loaded_into);

/* One of dlopen's kin, or NULL. */
void *from_c_library(const char *name);
