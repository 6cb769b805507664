#include "store/sections.h"

#include <string.h>

static bool fits(const struct sections *sections, size_t offset, size_t size) {
    return offset <= sections->limit && size <= sections->limit - offset;
}

Elf64_Shdr section_at(const struct sections *sections, size_t index) {
    Elf64_Shdr section;
    memcpy(&section, sections->file + sections->header.e_shoff + index * sizeof section,
           sizeof section);
    return section;
}

bool read_sections(struct sections *sections, const uint8_t *file, size_t limit) {
    *sections = (struct sections){.file = file, .limit = limit};
    Elf64_Ehdr *header = &sections->header;
    if (limit < sizeof *header || memcmp(file, ELFMAG, SELFMAG)) return false;
    memcpy(header, file, sizeof *header);
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || !header->e_shoff ||
        !fits(sections, header->e_shoff, sizeof(Elf64_Shdr)))
        return false;
    /* Numbers too large for the header stand in the first section's. */
    Elf64_Shdr first = section_at(sections, 0);
    sections->count = header->e_shnum ?: first.sh_size;
    sections->names = header->e_shstrndx == SHN_XINDEX ? first.sh_link : header->e_shstrndx;
    if (sections->count > (limit - header->e_shoff) / sizeof first ||
        sections->names >= sections->count)
        return false;
    Elf64_Shdr names = section_at(sections, sections->names);
    return fits(sections, names.sh_offset, names.sh_size);
}

/* Its index, or 0. */
static size_t section_named(const struct sections *sections, const char *name) {
    Elf64_Shdr names = section_at(sections, sections->names);
    size_t size = strlen(name) + 1;
    for (size_t i = 1; i < sections->count; i++) {
        size_t at = section_at(sections, i).sh_name;
        if (at + size > names.sh_size) continue;
        if (!memcmp(sections->file + names.sh_offset + at, name, size)) return i;
    }
    return 0;
}

struct bytes section_bytes(const struct sections *sections, const char *name) {
    size_t index = section_named(sections, name);
    Elf64_Shdr section = section_at(sections, index);
    if (!index || !fits(sections, section.sh_offset, section.sh_size)) return (struct bytes){0};
    return (struct bytes){(uint8_t *)sections->file + section.sh_offset, section.sh_size};
}
