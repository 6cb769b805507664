/* Finding static CUDA runtimes. ptxc/runtime/static.py has the same rules. */
#pragma once
#include "audit/elf.h"

struct found {
    int version, count;
    bool by_symbols;
    struct function functions[MOST_FUNCTIONS];
};

/* Hands each copy in a file with thread-local storage to `take`. Returns false if there is one of
 * an unknown release instead. */
bool find_copies(struct elf *elf, void (*take)(const struct found *));
