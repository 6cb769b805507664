/* Leading a loaded library's calls of other libraries to functions of the stub's. */
#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "driver/driver.h"

/* The library's slot for a function that it calls, or NULL. */
static void **import_slot(void *handle, const char *name) {
    struct link_map *library;
    if (dlinfo(handle, RTLD_DI_LINKMAP, &library)) return NULL;
    uintptr_t tags[DT_NUM] = {0};
    for (const Elf64_Dyn *entry = library->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag < DT_NUM) tags[entry->d_tag] = entry->d_un.d_ptr;
    const Elf64_Sym *symbols = (const void *)tags[DT_SYMTAB];
    const int tables[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    for (size_t t = 0; t < LENGTH(tables); t++) {
        const Elf64_Rela *entries = (const void *)tags[tables[t][0]];
        for (size_t i = 0; i < tags[tables[t][1]] / sizeof *entries; i++) {
            const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(entries[i].r_info)];
            if (!strcmp((const char *)tags[DT_STRTAB] + symbol->st_name, name))
                return (void **)(library->l_addr + entries[i].r_offset);
        }
    }
    return NULL;
}

bool imports(void *library, const char *name) { return import_slot(library, name); }

bool divert(void *library, const struct diversion *list, size_t count) {
    uintptr_t page = (uintptr_t)getpagesize();
    for (size_t i = 0; i < count; i++) {
        uintptr_t slot = (uintptr_t)import_slot(library, list[i].name);
        if (!slot || mprotect((void *)(slot & -page), page, PROT_READ | PROT_WRITE)) return false;
    }
    for (size_t i = 0; i < count; i++) *import_slot(library, list[i].name) = list[i].function;
    return true;
}
