/* Finding ROCm's libraries, and their functions. */
#include <dirent.h>
#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

#include "driver/driver.h"

enum { MODE = RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE };

struct search {
    const char *sonames[2];
    char problem[512]; /* with a file that is there */
};

/* Without a folder, the loader looks. */
static void *open_under(struct search *search, const char *folder) {
    char path[4096];
    for (size_t i = 0; i < LENGTH(search->sonames); i++) {
        snprintf(path, sizeof path, "%s%s%s", folder ?: "", folder ? "/lib/" : "",
                 search->sonames[i]);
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

static void *find_library(const struct backend *backend) {
    const char *variable = backend->setting, *stem = backend->soname;
    const int length = (int)strcspn(stem, ".");
    const char *chosen = getenv(variable), *root = getenv("ROCM_PATH");
    struct search search = {{backend->soname, backend->old_soname}, ""};
    void *library = NULL;
    if (chosen && *chosen) {
        if (!(library = dlopen(chosen, MODE)))
            ptxc_say("cannot open %s: %s\n  help: point it at ROCm's %.*s.so, or unset it",
                     variable, dlerror(), length, stem);
        return library;
    }
    if (root && *root) library = open_installation(&search, root);
    if (!library) library = open_under(&search, NULL);
    if (!library) library = open_installation(&search, "/opt/rocm");
    if (!library) library = open_newest(&search, "/opt", "rocm-");
    if (!library)
        ptxc_say("cannot find ROCm's %.*s.so%s\n"
                 "  help: install ROCm 6 or 7 with the package %s\n"
                 "  help: or set ROCM_PATH to ROCm's folder, or %s to that file%s",
                 length, stem, search.problem, backend->package, variable,
                 backend == &hip_backend ? OR_SIMULATE : "");
    return library;
}

/* By its soname, by a function that only ROCm 6 has under that symbol, or else by HIP's release. */
static bool is_of_rocm_6(const struct backend *backend) {
    if (!strcmp(backend->soname, backend->old_soname)) return hip_version < 700;
    void *old = dlopen(backend->old_soname, RTLD_LAZY | RTLD_NOLOAD);
    if (old) dlclose(old);
    const struct callee *each = backend->callees, *end = each + backend->count;
    while (each < end &&
           !(each->symbol && each->old_symbol && strcmp(each->symbol, each->old_symbol)))
        each++;
    return old == backend->library || (each < end && dlsym(backend->library, each->old_symbol));
}

/* All are looked up now: a later call may hold a lock that a thread inside the loader waits for. */
static void find_functions(struct backend *backend) {
    backend->is_old = backend->has_old && is_of_rocm_6(backend);
    for (size_t i = 0; i < backend->count; i++) {
        const struct callee *callee = &backend->callees[i];
        const char *symbol = backend->is_old ? callee->old_symbol : callee->symbol;
        backend->functions[i] = symbol ? dlsym(backend->library, symbol) : NULL;
    }
    dlerror();
}

bool ptxc_open_backend(struct backend *backend) {
    pthread_mutex_lock(&backend->lock);
    if (!backend->was_tried && (backend->library = find_library(backend))) {
        find_functions(backend);
        backend->is_open = true;
    }
    backend->was_tried = true;
    pthread_mutex_unlock(&backend->lock);
    return backend->is_open;
}

static long nothing(void) { return 0; }

void *ptxc_lacking(const struct backend *backend, size_t index) {
    const struct callee *callee = &backend->callees[index];
    bool in_6 = callee->old_symbol && (backend->is_old || !callee->symbol);
    ptxc_say("%s, which this %s lacks, is not supported\n  help: ROCm %s has it",
             callee->symbol ?: callee->old_symbol, backend->title, in_6 ? "6.4" : "7.2");
    return callee->returns_status ? (void *)backend->lacks : (void *)nothing;
}

int ptxc_backend_failure(const struct backend *backend, const struct meaning *status,
                         const char *call, int unknown) {
    if (status && status->value == backend->lacks())
        ptxc_say("%s does not support this call of %s", backend->title, call);
    else if (!status || !status->exists)
        ptxc_say("%s failed in %s with %s", call, backend->title,
                 status ? status->name : "an unknown status");
    return status && status->exists ? status->counterpart : unknown;
}
