/* Where an ELF file's functions lie, by its unwind index and its symbols. No code is read.
 * Everything is checked against the file's size, and what is damaged counts as absent.
 * ptxc/runtime/elf_functions.py has the same rules. */
#pragma once
#include "audit/audit.h"
#include "layouts.h" /* from the build */

enum { PAGE = 4096, MOST_SEGMENTS = 64 };

struct elf {
    const char *data;
    uint64_t size;
    Elf64_Ehdr header;
    Elf64_Phdr segments[MOST_SEGMENTS];
    /* The unwind index, which `strip` keeps: its address, and a row for each function. */
    uint64_t index;
    const struct __attribute__((packed)) index_row { int32_t start, description; } *rows;
    long row_count;
};

struct function {
    uint64_t address, size;
    const char *name;
};

/* The first segment of a type, or NULL. */
const Elf64_Phdr *segment(const struct elf *elf, uint32_t type);
/* The file's bytes that are loaded at an address, or NULL. */
const char *loaded(const struct elf *elf, uint64_t address, uint64_t size);
/* The executable segment that holds the range and has its pages to itself, or NULL. */
const Elf64_Phdr *code_segment(const struct elf *elf, uint64_t start, uint64_t end);

void read_index(struct elf *elf);
static inline uint64_t start_of(const struct elf *elf, long row) {
    return elf->index + (uint64_t)elf->rows[row].start;
}
/* 0 unless the function's own description agrees with the index on where it starts. */
long size_of(const struct elf *elf, long row);

/* Lists the functions of .symtab that are named like the runtime's, in order. Returns how many. */
int public_functions(const struct elf *elf, struct function list[MOST_SYMBOLS]);
