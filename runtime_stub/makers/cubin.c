/* Putting PTX into a cubin. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "makers/makers.h"
#include "store/sections.h"

/* The parts, the sections' names and a new section table go after the cubin's own bytes. */
static CUresult extend(struct bytes *out, const struct sections *old, struct bytes parts) {
    static const uint8_t PADDING[8];
    size_t index = section_named(old, PTX_SECTION) ?: old->count;
    size_t count = old->count + (index == old->count);
    Elf64_Shdr names = section_at(old, old->names);
    Elf64_Shdr own = {.sh_name = (Elf64_Word)names.sh_size,
                      .sh_type = SHT_PROGBITS,
                      .sh_offset = old->limit,
                      .sh_size = parts.size,
                      .sh_addralign = 1};
    TRY(append(out, old->file, old->limit));
    if (parts.size) TRY(append(out, parts.data, parts.size));
    TRY(append(out, old->file + names.sh_offset, names.sh_size));
    TRY(append(out, PTX_SECTION, sizeof PTX_SECTION));
    names.sh_offset = old->limit + parts.size;
    names.sh_size += sizeof PTX_SECTION;
    TRY(append(out, PADDING, -out->size % sizeof PADDING));

    Elf64_Ehdr header = old->header;
    header.e_shoff = out->size;
    header.e_shnum = count < SHN_LORESERVE ? (Elf64_Half)count : 0;
    memcpy(out->data, &header, sizeof header);
    for (size_t i = 0; i < count; i++) {
        Elf64_Shdr section = i == index ? own : i == old->names ? names : section_at(old, i);
        if (!i && !header.e_shnum) section.sh_size = count;
        TRY(append(out, &section, sizeof section));
    }
    return CUDA_SUCCESS;
}

CUresult carry_parts(struct bytes *cubin, struct bytes parts) {
    struct sections sections;
    if (!read_sections(&sections, cubin->data, cubin->size) ||
        sections.header.e_machine != NVIDIA_MACHINE)
        return CUDA_SUCCESS;
    struct bytes out = {0};
    CUresult error = extend(&out, &sections, parts);
    free(error ? out.data : cubin->data);
    if (!error) *cubin = out;
    return error;
}

/* A false match is harmless, since PTX never demands that instructions be fused. */
bool forbids_fusion(const char *option) {
    const char *name = option ? strstr(option, "-fma") : NULL;
    return name && (strstr(name, "false") || strstr(name, "=0"));
}

static bool skips(const char **at, const char *word) {
    size_t length = strlen(word);
    return !strncmp(*at, word, length) && (*at += length);
}

/* Whether the text starts with an add, sub or mul of floats that leaves its rounding open. */
static bool is_fusable(const char *at) {
    if (!skips(&at, "add") && !skips(&at, "sub") && !skips(&at, "mul")) return false;
    while (skips(&at, ".ftz") || skips(&at, ".sat")) continue;
    if (!skips(&at, ".f16") && !skips(&at, ".bf16") && !skips(&at, ".f32") && !skips(&at, ".f64"))
        return false;
    skips(&at, "x2");
    return !skips(&at, ".r");
}

/* PTX forbids fusing an instruction that states its rounding. */
CUresult add_text(struct bytes *parts, const char *text, bool fused) {
    const char *rest = text;
    for (const char *at = text; !fused && *at; at++) {
        bool in_word = at > text && (isalnum((unsigned char)at[-1]) || strchr("_$%.", at[-1]));
        if (in_word || !is_fusable(at)) continue;
        at += strlen("add");
        TRY(append(parts, rest, (size_t)(at - rest)));
        TRY(append(parts, ".rn", strlen(".rn")));
        rest = at;
    }
    return append(parts, rest, strlen(rest) + 1);
}
