/* NVRTC's and nvJitLink's functions are replaced in a copy of each library's symbol table, which
 * the loader then uses. That serves every way to bind; la_symbind64 misses `-fno-plt`, a function's
 * address and, before glibc 2.35, BIND_NOW. */
#include "audit/makers.h"

#include <dlfcn.h>
#include <stdbool.h>

#include "audit/audit.h"
#include "makers/hooks.h"

enum { MOST_MAKER_SYMBOLS = 2048 };

WARM static char **arguments;
WARM static const char *driver_path;
WARM static struct link_map *program;

struct symbols {
    Elf64_Dyn *entry; /* of the dynamic section, which points to the table */
    const Elf64_Sym *table;
    const char *names;
    size_t count;
};

/* The last symbol ends the chain that starts last. */
static size_t count_hashed(const uint32_t *hash) {
    const uint32_t *buckets = hash + 4 + 2 * hash[2], *chains = buckets + hash[0] - hash[1];
    uint32_t last = 0;
    for (uint32_t i = 0; i < hash[0]; i++)
        if (buckets[i] > last) last = buckets[i];
    while (last && !(chains[last] & 1)) last++;
    return last + 1;
}

/* None unless the loader has made the dynamic section's addresses absolute, as it does wherever
 * that section is writable. */
static struct symbols symbols_of(struct link_map *object) {
    struct symbols found = {0};
    for (Elf64_Dyn *entry = object->l_ld; entry && entry->d_tag; entry++) {
        void *at = (void *)entry->d_un.d_ptr;
        if (entry->d_un.d_ptr < object->l_addr) continue;
        if (entry->d_tag == DT_SYMTAB) found.entry = entry, found.table = at;
        if (entry->d_tag == DT_STRTAB) found.names = at;
        if (entry->d_tag == DT_HASH) found.count = ((uint32_t *)at)[1];
        if (entry->d_tag == DT_GNU_HASH && !found.count) found.count = count_hashed(at);
    }
    if (!found.table || !found.names) found.count = 0;
    return found;
}

static void *from_driver(const char *name) {
    void *(*open)(Lmid_t, const char *, int) = from_c_library("dlmopen");
    void *(*find)(void *, const char *) = from_c_library("dlsym");
    void *driver = open && find ? open(LM_ID_BASE, driver_path, RTLD_NOW) : NULL;
    return driver ? find(driver, name) : NULL;
}

/* A process may hold several releases of each library, so each copy has hooks of its own. */
#define EACH_COPY(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)
#define COUNT_(copy) +1
static struct copy {
    struct link_map *object;
    struct maker maker;
    Elf64_Sym symbols[MOST_MAKER_SYMBOLS];
} maker_copies[EACH_COPY(COUNT_)];

static int serve(int copy, enum maker_function function, void *const *given) {
    static __typeof__(ptxc_serve_maker) *_Atomic server;
    if (!server) server = from_driver("ptxc_serve_maker");
    return server ? server(&maker_copies[copy].maker, function, given) : MAKER_FAILURE;
}

#define HOOK_(name, copy)                                                   \
    static int name##copy(void *a, void *b, void *c, void *d, void *e) {    \
        return serve(copy, name, (void *[MAKER_ARGUMENTS]){a, b, c, d, e}); \
    }
#define HOOKS_(copy) HOOKED_FUNCTIONS(HOOK_, copy)
EACH_COPY(HOOKS_)

#define ADDRESS_(name, copy) name##copy,
#define ADDRESSES_(copy) {HOOKED_FUNCTIONS(ADDRESS_, copy)},
static const void *const HOOKS[][MAKER_FUNCTIONS] = {EACH_COPY(ADDRESSES_)};

#define NAME_(name, ...) #name,
static const char *const MAKER_NAMES[] = {HOOKED_FUNCTIONS(NAME_, ) CALLED_FUNCTIONS(NAME_, )};

/* nvJitLink exports each function once for each release as well: __nvJitLinkCreate_12_4. */
static bool is_name_of(const char *symbol, const char *function) {
    const char *versioned = after(symbol, "__"), *rest = after(versioned ?: symbol, function);
    return rest && *rest == (versioned ? '_' : '\0');
}

static bool is_loaded(const struct link_map *wanted) {
    const struct link_map *object = program;
    while (object && object != wanted) object = object->l_next;
    return object;
}

void hook_makers(struct link_map *object) {
    if (!program) program = object;
    const char *file = file_name(object->l_name);
    if (!*driver_path || (!after(file, "libnvrtc") && !after(file, "libnvJitLink"))) return;
    struct symbols symbols = symbols_of(object);
    size_t slot = 0;
    while (slot < LENGTH(maker_copies) && maker_copies[slot].object != object &&
           is_loaded(maker_copies[slot].object))
        slot++;
    if (slot == LENGTH(maker_copies) || symbols.count > MOST_MAKER_SYMBOLS) return;
    struct copy *copy = &maker_copies[slot];
    copy->object = NULL;
    for (size_t k = 0; k < MAKER_FUNCTIONS; k++) copy->maker.own[k] = NULL;
    for (size_t i = 0; i < symbols.count; i++) {
        Elf64_Sym *symbol = &copy->symbols[i];
        *symbol = symbols.table[i];
        const char *name = symbols.names + symbol->st_name;
        for (size_t k = 0; k < MAKER_FUNCTIONS && symbol->st_shndx; k++) {
            if (!is_name_of(name, MAKER_NAMES[k])) continue;
            /* The plain name is the one that the others call. */
            if (!copy->maker.own[k] || *name != '_')
                copy->maker.own[k] = (void *)(object->l_addr + symbol->st_value);
            if (!HOOKS[slot][k]) continue;
            symbol->st_value = (uintptr_t)HOOKS[slot][k] - object->l_addr;
            copy->object = object;
        }
    }
    if (copy->object) symbols.entry->d_un.d_ptr = (uintptr_t)copy->symbols;
}

void note_process(char **words, const char *driver) { arguments = words, driver_path = driver; }

/* Triton calls its second copy ptxas-blackwell. */
static void watch_if(const char *tool, const char *watcher) {
    const char *rest = after(file_name(*arguments), tool);
    if (!rest || (*rest && *rest != '-')) return;
    __typeof__(ptxc_watch_ptxas) *watch = from_driver(watcher);
    if (watch) watch(arguments);
}

/* The loader calls this before main. */
EXPORT void la_preinit(uintptr_t *cookie) {
    (void)cookie;
    if (!*driver_path || !arguments || !*arguments) return;
    watch_if("ptxas", "ptxc_watch_ptxas");
    watch_if("nvlink", "ptxc_watch_nvlink");
}
