/* An LD_AUDIT module that makes the dynamic loader take the stub's libraries for NVIDIA's, even
 * where an RPATH, a full path or a wheel's renamed copy would win over LD_LIBRARY_PATH.
 * It is loaded into every process of the program, so it uses no C library. */
#include "audit/audit.h"
#include "audit/makers.h"

/* SONAMES comes from the build: the stub's libraries, the newest version of each first. */
static const char *const LIBRARIES[] = {SONAMES};
static const char SELF[] = "/libptxc-audit.so";

/* The driver's path is made at the start, and the others' from it when they are wanted. */
WARM static char driver[512];
WARM static char **first_environment;
static char paths[LENGTH(LIBRARIES)][sizeof driver];

static char *set_path(char *path, size_t library, const char *folder, size_t length) {
    char *at = path;
    for (size_t k = 0; k < length; k++) *at++ = folder[k];
    for (const char *name = LIBRARIES[library]; *name;) *at++ = *name++;
    return path;
}

static char *path_of(size_t library) {
    char *path = set_path(paths[library], library, driver, (size_t)(file_name(driver) - driver));
#ifdef __x86_64__
    build_if_missing(path, first_environment);
#endif
    return path;
}

/* The libraries lie beside this module, which LD_AUDIT names. */
__attribute__((constructor)) static void find_folder(int count, char **words, char **environment) {
    (void)count;
    note_process(words, driver);
    first_environment = environment;
    for (; environment && *environment; environment++) {
        const char *start = after(*environment, "LD_AUDIT=");
        for (const char *at = start; at && *at; at++) {
            if (*at == ':') start = at + 1;
            size_t length = (size_t)(at + 1 - start);
            if (after(at, SELF) && length < sizeof driver - 64)
                return (void)set_path(driver, 0, start, length);
        }
    }
}

const char *library_path(const char *soname) {
    for (size_t i = 0; i < LENGTH(LIBRARIES) && *driver; i++)
        if (after(LIBRARIES[i], soname)) return path_of(i);
    return NULL;
}

/* Whether the file is a version of the library: libcudart.so.12.9.79, libcudart.so or
 * libcudart-d0da41ae.so.12 for libcudart.so.12. */
static bool is_copy_of(const char *file, const char *library, bool *renamed) {
    while (*library != '.')
        if (*file++ != *library++) return false;
    *renamed = *file == '-';
    for (file += *renamed;
         *renamed && ((*file >= '0' && *file <= '9') || (*file >= 'a' && *file <= 'f'));)
        file++;
    if (!(file = after(file, ".so"))) return false;
    if (!*file) return true;
    /* The major version decides. */
    library += sizeof ".so" - 1;
    do
        if (*file++ != *library++) return false;
    while (*library && *library != '.');
    return !*file || *file == '.';
}

EXPORT unsigned la_version(unsigned version) {
    return version < LAV_CURRENT ? version : LAV_CURRENT;
}

EXPORT unsigned la_objopen(struct link_map *object, Lmid_t space, uintptr_t *cookie) {
    (void)cookie;
    if (space == LM_ID_BASE) note_c_library(object), hook_makers(object);
#ifdef __x86_64__
    redirect_static_runtimes(object, space);
#endif
    return 0;
}

EXPORT char *la_objsearch(const char *name, uintptr_t *cookie, unsigned stage) {
    (void)cookie;
    const char *file = file_name(name);
    for (size_t i = 0; i < LENGTH(LIBRARIES) && *driver; i++) {
        bool renamed;
        if (!is_copy_of(file, LIBRARIES[i], &renamed)) continue;
        /* The loader must remember a renamed copy's name to check its symbol versions, and does so
         * only when the name is replaced in the course of a search. */
        if (renamed && file == name && stage == LA_SER_ORIG) break;
        return path_of(i);
    }
    return (char *)name;
}
