/* Sends the public functions of a statically linked CUDA runtime to the stub's, in memory, when the
 * loader has mapped its file and none of its code has run. NVIDIA's runtime works only with
 * NVIDIA's driver, so it must never be entered. x86-64 only. */
#ifdef __x86_64__
#include "audit/find.h"
#include "audit/system.h"
#include "common/static_copy.h"

#define LINKS " links the CUDA runtime statically, "

/* movabs $entry, %rax; jmp *(%rax) */
struct __attribute__((packed)) jump {
    uint16_t load;
    struct entry *entry;
    uint16_t jump;
};
_Static_assert(sizeof(struct jump) == JUMP_BYTES, "the rules leave room for a jump");

enum {
    COPY_BYTES = sizeof(struct static_copy) +
    MOST_FUNCTIONS * (sizeof(struct entry) + LONGEST_NAME + 1)
};

WARM static const char *program_name, *program_file;
WARM static bool is_verbose;
static struct static_copy *copies;

/* The object that is being loaded. The loader's lock is held. */
static struct elf elf;
static const char *name;
static uintptr_t base;
static Lmid_t space;

__attribute__((constructor)) static void read_start(int count, char **words, char **environment) {
    program_name = count > 0 ? words[0] : "the program";
    if (!environment) return;
    for (; *environment; environment++) is_verbose |= is_same(*environment, "PTXC_SHOW_STATIC=1");
    uint64_t loader = 0, segment_count = 0;
    const Elf64_Phdr *segments = NULL;
    for (const Elf64_auxv_t *each = (const void *)(environment + 1); each->a_type; each++) {
        if (each->a_type == AT_BASE) loader = each->a_un.a_val;
        if (each->a_type == AT_PHDR) segments = (const void *)each->a_un.a_val;
        if (each->a_type == AT_PHNUM) segment_count = each->a_un.a_val;
    }
    /* Under `ld.so PROGRAM`, the kernel started the loader, and /proc/self/exe names that. */
    if (!loader) program_file = program_name;
    /* Otherwise the headers that the loader has used spare most programs a slow look into /proc. */
    for (uint64_t i = 0; loader && i < segment_count && !program_file; i++)
        if (segments[i].p_type == PT_TLS && segments[i].p_memsz >= LEAST_STORAGE)
            program_file = "/proc/self/exe";
}

/* A copy that began at the same address has been unloaded, and leaves its place to the new one. */
static struct static_copy *place_for(uintptr_t first) {
    struct static_copy *copy = copies;
    while (copy && copy->entries[0].address != first) copy = copy->next;
    if (copy && copy->space == space) return copy;
    long made =
        SYSTEM(mmap, 0, COPY_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (made < 0) return NULL;
    copy = (struct static_copy *)made;
    copy->next = copies, copy->space = space;
    return copies = copy;
}

static bool write_jumps(const struct found *found) {
    struct static_copy *copy = place_for(base + found->functions[0].address);
    if (!copy) return false;
    copy->version = found->version, copy->count = found->count, copy->is_bound = false;
    char *text = (char *)(copy->entries + found->count);
    for (int i = 0; i < found->count; i++) {
        const struct function *function = &found->functions[i];
        struct entry *entry = &copy->entries[i];
        *entry = (struct entry){(void *)first_call, copy, NULL, text, base + function->address};
        for (const char *at = function->name; (*text++ = *at++);) continue;
        *(struct jump *)entry->address = (struct jump){0xb848, entry, 0x20ff};
    }
    return true;
}

/* Another file may have taken the name since the loader opened it. */
static bool is_as_mapped(const struct found *found) {
    for (int i = 0; i < found->count; i++) {
        uint64_t address = found->functions[i].address;
        const char *read = loaded(&elf, address, JUMP_BYTES), *mapped = (char *)(base + address);
        for (int k = 0; k < JUMP_BYTES; k++)
            if (!read || read[k] != mapped[k]) return false;
    }
    return true;
}

static void report(const struct found *found) {
    char text[64], *at = text;
    int major = found->version / 1000, minor = found->version % 1000 / 10;
    *at++ = (char)('0' + major / 10), *at++ = (char)('0' + major % 10), *at++ = '.';
    if (minor > 9) *at++ = (char)('0' + minor / 10);
    *at++ = (char)('0' + minor % 10);
    for (const char *rest = found->by_symbols ? " or later in " : " in "; (*at++ = *rest++);)
        continue;
    say("redirected the static CUDA runtime ", text, name);
}

static void redirect(const struct found *found) {
    const struct function *first = found->functions, *last = first + found->count - 1;
    const Elf64_Phdr *code = code_segment(&elf, first->address, last->address + JUMP_BYTES);
    for (const struct function *each = first; each < last; each++)
        if (each[1].address < each->address || each[1].address - each->address < JUMP_BYTES)
            code = NULL;
    if (!code) return say("", name, LINKS "but its code is not where the file's segments say");

    long low = (long)((base + first->address) & -PAGE);
    long size = (long)(base + last->address + JUMP_BYTES) - low;
    /* Execution is kept meanwhile: a system that forbids regaining it then refuses now, and leaves
     * the code as it was. */
    if (SYSTEM(mprotect, low, size, PROT_READ | PROT_WRITE | PROT_EXEC))
        return say("", name,
                   LINKS "and this process may not change its own code to redirect it\n"
                         "  help: allow that (in systemd, MemoryDenyWriteExecute=no; in SELinux, "
                         "execmod), or get a build with `nvcc -cudart shared`");
    if (!is_as_mapped(found)) say("", name, " changed while it was being loaded");
    else if (!write_jumps(found)) say("no memory is left to redirect ", name, "");
    else if (is_verbose) report(found);
    SYSTEM(mprotect, low, size, PROT_READ | PROT_EXEC | (code->p_flags & PF_W ? PROT_WRITE : 0));
}

/* Reads the headers, which is all that most files cost. */
static bool may_hold_runtime(long file, const struct link_map *map) {
    const Elf64_Ehdr *header = &elf.header;
    if (SYSTEM(pread64, file, (long)header, sizeof *header) != sizeof *header ||
        header->e_phnum > MOST_SEGMENTS)
        return false;
    long size = header->e_phnum * (long)sizeof *elf.segments;
    if (SYSTEM(pread64, file, (long)elf.segments, size, (long)header->e_phoff) != size)
        return false;
    const Elf64_Phdr *storage = segment(&elf, PT_TLS), *dynamic = segment(&elf, PT_DYNAMIC);
    return storage && storage->p_memsz >= LEAST_STORAGE && dynamic &&
           map->l_addr + dynamic->p_vaddr == (uintptr_t)map->l_ld;
}

void redirect_static_runtimes(const struct link_map *map, Lmid_t loaded_into) {
    bool is_program = !*map->l_name;
    const char *own = file_name(map->l_name);
    if (after(own, "linux-vdso.so.") || after(own, "ld-linux-x86-64.so.") || after(own, "libc.so."))
        return;
    const char *path = is_program ? program_file : map->l_name;
    long file = path ? SYSTEM(open, (long)path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (file < 0) return;
    long size = may_hold_runtime(file, map) ? SYSTEM(lseek, file, 0, SEEK_END) : 0;
    long data = size > 0 ? SYSTEM(mmap, 0, size, PROT_READ, MAP_PRIVATE, file) : -1;
    SYSTEM(close, file);
    if (data < 0) return;

    elf.data = (const char *)data, elf.size = (uint64_t)size;
    name = is_program ? program_name : path, base = map->l_addr, space = loaded_into;
    if (!find_copies(&elf, redirect))
        say("", name,
            LINKS "but it is of a release that ptxc does not know\n"
                  "  help: run `ptxc runtimes add` on that release's libcudart.so; "
                  "CUDA 11 to 13 can be served");
    SYSTEM(munmap, data, size);
}
#endif
