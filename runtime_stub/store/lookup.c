/* Choosing the entry that serves a device, and what happens when there is none. */
#include <dirent.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "store/store.h"

void entry_free(struct entry *entry) {
    manifest_free(&entry->manifest);
    free(entry->object.data);
    *entry = (struct entry){0};
}

static const char *entries_folder(void) { return always_cooperative() ? "cooperative" : "modules"; }

static bool read_object(struct entry *entry, const char *store) {
    const char *digest = text_of(field(&entry->manifest, "object"));
    char path[2 * PATH_MAX];
    if (!*digest) return true;
    if (strchr(digest, '/')) return false;
    snprintf(path, sizeof path, "%s/objects/%s.hsaco", store, digest);
    entry->object = read_file(path);
    if (!entry->object.data) return false;
    if (!strcmp(sha256_hex(sha256(entry->object.data, entry->object.size)).text, digest))
        return true;
    ptxc_say("%s is damaged, and was not loaded", path);
    return false;
}

static bool read_manifest(struct entry *entry, const char *store, const char *key,
                          const char *folder, const char *stem) {
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s/%s/%s/%s.manifest", store, entries_folder(), key, folder,
             stem);
    *entry = (struct entry){.apart = !strcmp(stem, "base")};
    snprintf(entry->folder, sizeof entry->folder, "%s", folder);
    struct bytes bytes = read_file(path);
    if (!bytes.data) return false;
    bool whole = manifest_parse(&entry->manifest, bytes.data, bytes.size) &&
                 !strcmp(text_of(field(&entry->manifest, "key")), key);
    free(bytes.data);
    if (!whole) ptxc_say("%s is damaged, and was not loaded", path);
    return whole;
}

/* Whether the word is one of those between the colons of the device's name. */
static bool device_has(const char *device, const struct value *word) {
    for (size_t length; *device; device += length + (device[length] == ':')) {
        length = strcspn(device, ":");
        if (length == strlen(text_of(word)) && !strncmp(device, text_of(word), length)) return true;
    }
    return false;
}

/* How well an entry suits the device: higher is better, and 0 is not at all. */
static size_t rank(const struct entry *entry, const char *device) {
    const struct value *processors = field(&entry->manifest, "processors");
    const struct value *features = field(&entry->manifest, "features");
    bool runs = false;
    for (size_t i = 0; i < length_of(processors); i++)
        runs |= device_has(device, item(processors, i));
    for (size_t i = 0; i < length_of(features); i++) runs &= device_has(device, item(features, i));
    return runs ? 1 + 100 * !entry->apart + 10 * (length_of(processors) == 1) + length_of(features)
                : 0;
}

static bool suits_cc(const char *folder) {
    const char *range = strstr(folder, ".cc");
    int low, high;
    return range && sscanf(range, ".cc%d-%d", &low, &high) == 2 && low <= store_cc() &&
           store_cc() <= high;
}

/* An entry's target, and the end of its range that the compute capability lies beyond. */
static void describe(struct bytes *text, const char *folder) {
    int low, high;
    char limit[48] = "";
    size_t length = strcspn(folder, ".");
    if (!suits_cc(folder) && sscanf(folder + length, ".cc%d-%d", &low, &high) == 2) {
        bool above = low > store_cc();
        int cc = above ? low : high;
        snprintf(limit, sizeof limit, " %s %d.%d", above ? "from" : "up to", cc / 10, cc % 10);
    }
    for (size_t i = 0; i < length; i++) append(text, folder[i] == '_' ? ":" : &folder[i], 1);
    append(text, limit, strlen(limit));
}

/* What a search found: the best entry so far, and the names of those for other devices. */
struct search {
    struct entry *best;
    size_t rank;
    struct bytes others;
};

static void consider(struct search *search, const struct request *request, const char *store,
                     const char *folder) {
    static const char *const STEMS[] = {"whole", "base"};
    bool foreign = !suits_cc(folder);
    for (size_t i = 0; i < LENGTH(STEMS) && !foreign; i++) {
        struct entry entry;
        bool read = read_manifest(&entry, store, request->key, folder, STEMS[i]);
        size_t merit = read ? rank(&entry, request->device) : 0;
        foreign = read && !merit;
        if (merit > search->rank && read_object(&entry, store)) {
            entry_free(search->best);
            *search->best = entry;
            search->rank = merit;
        } else {
            entry_free(&entry);
        }
    }
    if (!foreign) return;
    if (search->others.size) append(&search->others, ", ", 2);
    describe(&search->others, folder);
}

static void search_store(struct search *search, const struct request *request, const char *store) {
    if (request->base) {
        if (search->rank) return;
        struct hex stem = sha256_hex(sha256(request->kernel, strlen(request->kernel)));
        search->rank =
            read_manifest(search->best, store, request->key, request->base->folder, stem.text) &&
            read_object(search->best, store);
        if (!search->rank) entry_free(search->best);
        return;
    }
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s/%s", store, entries_folder(), request->key);
    DIR *folders = opendir(path);
    for (struct dirent *folder; folders && (folder = readdir(folders));)
        if (folder->d_name[0] != '.') consider(search, request, store, folder->d_name);
    if (folders) closedir(folders);
}

static bool find(struct entry *entry, const struct request *request, const char *target) {
    struct search search = {.best = entry};
    search_store(&search, request, store_path());
    if (strcmp(store_path(), writable_store_path()))
        search_store(&search, request, writable_store_path());
    if (!search.rank && search.others.size)
        ptxc_say("the store has %s for another GPU or compute capability (%s), not for %s at %d.%d",
                 image_name(request->image), (char *)search.others.data, target, store_cc() / 10,
                 store_cc() % 10);
    free(search.others.data);
    return search.rank;
}

static void append_word(struct bytes *command, const char *word) {
    const char *plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-./:_";
    bool quoted = word[strspn(word, plain)];
    append(command, " '", 1 + quoted);
    for (; *word; word++) append(command, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
    append(command, "'", quoted);
}

static void report_miss(const struct request *request, const char *target) {
    static atomic_bool announced;
    const char *file = request->image->file, *name = image_name(request->image);
    char cc[32];
    snprintf(cc, sizeof cc, "%d.%d", store_cc() / 10, store_cc() % 10);
    const char *words[] = {"ptxc", "precompile", file ? file : "FILE", "--arch", target, "--cc",
                           cc,     "--store",    store_path()};
    struct bytes command = {0};
    for (size_t i = 0; i < LENGTH(words); i++) append_word(&command, words[i]);
    if (always_cooperative()) append_word(&command, "--cooperative=always");
    const char *note = file
                           ? ""
                           : "\n  where FILE holds the PTX that the program loads; for PTX that it "
                             "generates or links, run it once without --no-jit";
    if (!compiles_misses())
        ptxc_say("the store lacks code from %s for %s, and compiling at run time is off\n"
                 "  help: run%s%s",
                 name, target, (char *)command.data, note);
    else if (!atomic_exchange(&announced, true))
        ptxc_say("the store lacks code from %s for %s: compiling kernels as they are needed\n"
                 "  help: to do that beforehand, run%s",
                 name, target, (char *)command.data);
    free(command.data);
}

CUresult store_fetch(struct entry *entry, const struct request *request) {
    char target[64];
    if (request->base)
        snprintf(target, sizeof target, "%s", text_of(field(&request->base->manifest, "target")));
    else
        snprintf(target, sizeof target, "%.*s", (int)strcspn(request->device, ":"),
                 request->device);
    *entry = (struct entry){0};
    TRY(check_settings());
    if (find(entry, request, target)) return CUDA_SUCCESS;
    report_miss(request, target);
    if (!compiles_misses() || *request->gave_up) return CUDA_ERROR_NO_BINARY_FOR_GPU;

    /* The store tells whether ptxc succeeded: its exit status is lost if SIGCHLD is ignored. */
    char *complaint = run_compiler(request, target);
    *request->gave_up = !find(entry, request, target);
    if (*request->gave_up)
        ptxc_say("compiling code from %s failed\n%s", image_name(request->image),
                 complaint ? complaint : "");
    free(complaint);
    return *request->gave_up ? CUDA_ERROR_NO_BINARY_FOR_GPU : CUDA_SUCCESS;
}
