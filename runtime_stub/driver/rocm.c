/* Finding ROCm's libraries. */
#include <dirent.h>
#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

#include "driver/driver.h"

enum { MODE = RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE };

struct search {
    const char *stem;
    const int *versions;
    char problem[512]; /* with a file that is there */
};

/* Without a folder, the loader looks. */
static void *open_under(struct search *search, const char *folder) {
    char path[4096];
    for (const int *version = search->versions; *version; version++) {
        snprintf(path, sizeof path, "%s%slib%s.so.%d", folder ?: "", folder ? "/lib/" : "",
                 search->stem, *version);
        void *library = dlopen(path, MODE);
        if (library) return library;
        if (folder && !access(path, F_OK))
            snprintf(search->problem, sizeof search->problem, ": %s", dlerror());
    }
    return NULL;
}

static int newest_first(const struct dirent **a, const struct dirent **b) {
    return strverscmp((*b)->d_name, (*a)->d_name);
}

static void *open_installation(struct search *search, const char *folder);

/* The installations in a folder whose names start so. */
static void *open_newest(struct search *search, const char *folder, const char *start) {
    struct dirent **entries = NULL;
    char path[4096];
    void *library = NULL;
    int count = scandir(folder, &entries, NULL, newest_first);
    for (int i = 0; i < count; free(entries[i++])) {
        if (library || strncmp(entries[i]->d_name, start, strlen(start))) continue;
        snprintf(path, sizeof path, "%s/%s", folder, entries[i]->d_name);
        library = open_installation(search, path);
    }
    free(entries);
    return library;
}

/* From ROCm 7.14 on, each release lies in a folder core-VERSION. */
static void *open_installation(struct search *search, const char *folder) {
    return open_under(search, folder) ?: open_newest(search, folder, "core-");
}

void *ptxc_open_rocm(const char *variable, const char *stem, const int *versions) {
    const char *chosen = getenv(variable), *root = getenv("ROCM_PATH");
    struct search search = {stem, versions, ""};
    void *library = NULL;
    if (chosen && *chosen) {
        if (!(library = dlopen(chosen, MODE)))
            ptxc_say("cannot open %s: %s\n  help: point it at ROCm's lib%s.so, or unset it",
                     variable, dlerror(), stem);
        return library;
    }
    if (root && *root) library = open_installation(&search, root);
    if (!library) library = open_under(&search, NULL);
    if (!library) library = open_installation(&search, "/opt/rocm");
    if (!library) library = open_newest(&search, "/opt", "rocm-");
    if (!library)
        ptxc_say("cannot find ROCm's lib%s.so%s\n"
                 "  help: install ROCm 6 or 7, or set ROCM_PATH to its folder or %s to that file%s",
                 stem, search.problem, variable, strcmp(stem, "amdhip64") ? "" : OR_SIMULATE);
    return library;
}
