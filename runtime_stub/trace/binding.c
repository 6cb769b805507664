/* Which real function each thunk stands for, however the program came by it: by linking, dlsym or
 * cuGetProcAddress. A process may hold several versions of the runtime, so the caller decides. */
#include <ctype.h>
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "trace/trace.h"

enum { THUNK_BYTES = 16 };
extern char thunks[] __attribute__((visibility("hidden")));

/* What an exported name means to each object that has called it. */
static struct use {
    uintptr_t object;
    struct binding binding;
    struct use *next;
} *_Atomic uses[SIGNATURES];

static struct binding spares[SPARE_THUNKS];
static unsigned spare_count;
static pthread_mutex_t spare_lock = PTHREAD_MUTEX_INITIALIZER;

typedef void *Lookup(void *, const char *);

static Lookup *system_dlsym(void) {
    static Lookup *_Atomic found;
    if (!found) found = (Lookup *)dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5");
    return found;
}

static bool is_thunk(const void *address) {
    return (uintptr_t)address - (uintptr_t)thunks < (SIGNATURES + SPARE_THUNKS) * THUNK_BYTES;
}

/* The library then stays loaded, since a binding holds the address. */
static void *lookup_in(const char *library, const char *name) {
    void *handle = library && *library ? dlopen(library, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *function = handle ? system_dlsym()(handle, name) : NULL;
    Dl_info home;
    if (is_thunk(function)) function = NULL;
    if (function && dladdr(function, &home)) dlopen(home.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    if (handle) dlclose(handle);
    if (!function) dlerror();
    return function;
}

void *function_beside(const void *sibling, const char *name) {
    Dl_info home;
    return dladdr(sibling, &home) ? lookup_in(home.dli_fname, name) : NULL;
}

void *driver_function(const char *name) {
    static void *_Atomic driver;
    if (!driver) driver = dlopen("libcuda.so.1", RTLD_LAZY);
    void *function = driver ? system_dlsym()(driver, name) : NULL;
    if (!function) dlerror();
    return function;
}

struct object { uintptr_t address, base; const char *name; };

static int holds_address(struct dl_phdr_info *info, size_t size, void *wanted) {
    struct object *object = wanted;
    (void)size;
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum; part++)
        if (part->p_type == PT_LOAD && object->address - info->dlpi_addr - part->p_vaddr < part->p_memsz) {
            object->base = info->dlpi_addr;
            object->name = info->dlpi_name;
            return 1;
        }
    return 0;
}

static int is_runtime(struct dl_phdr_info *info, size_t size, void *name) {
    (void)size;
    return strstr(info->dlpi_name, "/libcudart") && (*(const char **)name = info->dlpi_name);
}

static bool in_runtime_api(const char *name) { return *name == '_' || !strncmp(name, "cuda", 4); }

/* After a tail call, the caller that the stack shows may know nothing of CUDA. */
static void *find_function(const char *name, const char *caller) {
    void *function = lookup_in(caller, name) ?: system_dlsym()(RTLD_NEXT, name);
    if (function) return function;
    if (!in_runtime_api(name)) return driver_function(name);
    const char *runtime = NULL;
    dl_iterate_phdr(is_runtime, &runtime);
    return lookup_in(runtime, name);
}

static const struct signature *first_row(const char *name) {
    unsigned low = 0, high = SIGNATURES;
    while (low < high) {
        unsigned middle = (low + high) / 2;
        if (strcmp(signatures[middle].name, name) < 0) low = middle + 1;
        else high = middle;
    }
    return low < SIGNATURES && !strcmp(signatures[low].name, name) ? &signatures[low] : NULL;
}

static const struct hook *hook_for(const char *name) {
    const struct hook *tables[] = {binding_hooks, module_hooks, launch_hooks, capture_hooks};
    for (size_t i = 0; i < LENGTH(tables); i++)
        for (const struct hook *hook = tables[i]; hook->name; hook++) {
            size_t length = strlen(hook->name);
            if (!strncmp(name, hook->name, length) && (!name[length] || name[length] == '_')) return hook;
        }
    return NULL;
}

static bool has_later_row(const struct signature *row) {
    return row + 1 < signatures + SIGNATURES && !strcmp(row->name, row[1].name);
}

static struct binding bind_row(const struct signature *row, void *function) {
    /* A few functions of the runtime have changed their parameters and kept their name. */
    int version = 0, (*get_version)(int *);
    if (has_later_row(row) && (get_version = function_beside(function, "cudaRuntimeGetVersion"))) {
        bool was_inside = inside;
        inside = true;
        get_version(&version);
        inside = was_inside;
    }
    while (has_later_row(row) && row[1].since <= version) row++;
    struct binding binding = {row, hook_for(row->name), function, false};
    const char *words[] = {"Memcpy", "Memset", "Free", "Unmap", "GraphLaunch", "BeginCapture"};
    for (size_t i = 0; i < LENGTH(words); i++) binding.touches_memory |= !!strstr(row->name, words[i]);
    return binding;
}

const struct binding *binding_at(unsigned index, const void *caller) {
    if (index >= SIGNATURES) return &spares[index - SIGNATURES];
    struct object object = {.address = (uintptr_t)caller};
    dl_iterate_phdr(holds_address, &object);
    for (struct use *use = uses[index]; use; use = use->next)
        if (use->object == object.base) return &use->binding;
    void *function = find_function(signatures[index].name, object.name);
    struct use *use = function ? malloc(sizeof *use) : NULL;
    if (!use) return NULL;
    *use = (struct use){object.base, bind_row(&signatures[index], function), uses[index]};
    while (!atomic_compare_exchange_weak(&uses[index], &use->next, use)) {}
    return &use->binding;
}

/* A thunk that calls the function. A name that is newer than the table gets a row of its own. */
static void *wrap(const char *name, void *function) {
    if (!function || is_thunk(function)) return function;
    const struct signature *row = first_row(name);
    struct binding binding = row ? bind_row(row, function) : (struct binding){.function = function};
    pthread_mutex_lock(&spare_lock);
    unsigned at = 0;
    while (at < spare_count && (spares[at].function != function || strcmp(spares[at].signature->name, name)))
        at++;
    if (at == spare_count && at < SPARE_THUNKS) {
        static struct signature unknown[SPARE_THUNKS];
        if (!row) {
            unknown[at] = (struct signature){.name = strdup(name) ?: "?", .result = 'e'};
            binding.signature = &unknown[at];
        }
        spares[spare_count++] = binding;
    }
    pthread_mutex_unlock(&spare_lock);
    if (at < SPARE_THUNKS) return thunks + (SIGNATURES + at) * THUNK_BYTES;
    log_write(name, "# too many functions were looked up: this one's calls are not logged", true);
    return function;
}

static void *traced_dlsym(void *handle, const char *name) {
    void *function = system_dlsym()(handle, name);
    /* A program that asks whether CUDA is loaded must not find the tracer instead. */
    if (is_thunk(function)) function = system_dlsym()(RTLD_NEXT, name);
    Dl_info home;
    if (!function || !dladdr(function, &home)) return function;
    const char *file = strrchr(home.dli_fname, '/');
    if (strncmp(file ? file + 1 : home.dli_fname, "libcuda", 7)) return function;
    function = wrap(name, function);
    dlerror();
    return function;
}

Lookup *choose_dlsym(void *handle, const char *name) {
    if (inside || handle == RTLD_NEXT || !name) return system_dlsym();
    const char *word = name + strspn(name, "_");
    bool is_cuda = !strncmp(word, "cu", 2) && isupper((unsigned char)word[strncmp(word, "cuda", 4) ? 2 : 4]);
    return is_cuda && (handle != RTLD_DEFAULT || first_row(name)) ? traced_dlsym : system_dlsym();
}

/* The driver hands out the form of a function that was current in `version`. */
static void wrap_entry_point(struct call *call, int version) {
    void **function = call->arguments[1].pointer;
    const char *base = call->arguments[0].pointer;
    if (call->status || !function || !base) return;
    const char *name = base;
    char symbol[128];
    for (int revision = 2; revision < 10; revision++) {
        snprintf(symbol, sizeof symbol, "%s_v%d", base, revision);
        const struct signature *row = first_row(symbol);
        if (row && row->since <= version) name = row->name;
    }
    *function = wrap(name, *function);
}

static void got_entry_point(struct call *call) { wrap_entry_point(call, (int)call->arguments[2].number); }

static void got_runtime_entry_point(struct call *call) {
    int version = 0, (*get_version)(int *) = function_beside(call->binding->function, "cudaRuntimeGetVersion");
    if (get_version) get_version(&version);
    wrap_entry_point(call, version);
}

const struct hook binding_hooks[] = {
    {"cuGetProcAddress", NULL, got_entry_point},
    {"cudaGetDriverEntryPointByVersion", NULL, got_entry_point},
    {"cudaGetDriverEntryPoint", NULL, got_runtime_entry_point},
    {0},
};
