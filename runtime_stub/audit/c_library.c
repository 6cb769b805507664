/* Borrowing dlopen's kin from the program's own C library. */
#include "audit/audit.h"

/* Before glibc 2.34, the functions are in libdl, which NVIDIA's code always links. */
WARM static const struct link_map *libc, *libdl;

void note_c_library(const struct link_map *map) {
    if (is_same(file_name(map->l_name), "libc.so.6")) libc = map;
    if (is_same(file_name(map->l_name), "libdl.so.2")) libdl = map;
}

static void *defined_in(const struct link_map *map, const char *name) {
    const char *strings = NULL;
    const Elf64_Sym *symbols = NULL;
    const uint32_t *table = NULL;
    for (const Elf64_Dyn *each = map ? map->l_ld : NULL; each && each->d_tag; each++) {
        /* The loader relocates these where the section can be written to. */
        uintptr_t at = each->d_un.d_ptr + (each->d_un.d_ptr < map->l_addr ? map->l_addr : 0);
        if (each->d_tag == DT_STRTAB) strings = (const void *)at;
        if (each->d_tag == DT_SYMTAB) symbols = (const void *)at;
        if (each->d_tag == DT_GNU_HASH) table = (const void *)at;
    }
    if (!strings || !symbols || !table) return NULL;
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++) hash = hash * 33 + (unsigned char)*at;
    const uint32_t *buckets = table + 4 + 2 * table[2], *chains = buckets + table[0];
    for (uint32_t i = buckets[hash % table[0]]; i; i = chains[i - table[1]] & 1 ? 0 : i + 1)
        if (symbols[i].st_shndx && is_same(strings + symbols[i].st_name, name))
            return (void *)(map->l_addr + symbols[i].st_value);
    return NULL;
}

void *from_c_library(const char *name) { return defined_in(libc, name) ?: defined_in(libdl, name); }
