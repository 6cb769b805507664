/* The sections of a 64-bit ELF file in memory, which need not be aligned or sound. */
#pragma once
#include <elf.h>

#include "store/image.h"

enum { NVIDIA_MACHINE = 190, AMD_MACHINE = 224 };

struct sections {
    const uint8_t *file;
    size_t limit;
    Elf64_Ehdr header;
    size_t count, names;
};

/* False unless the table and the names lie within `limit` bytes. */
bool read_sections(struct sections *sections, const uint8_t *file, size_t limit);
Elf64_Shdr section_at(const struct sections *sections, size_t index);
/* None where it is absent or out of bounds. */
struct bytes section_bytes(const struct sections *sections, const char *name);
