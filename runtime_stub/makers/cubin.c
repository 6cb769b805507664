/* Putting PTX into a cubin. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "makers/makers.h"
#include "store/sections.h"

/* The parts, their footer and a copy of the section table go after the cubin's own bytes, so no
 * reader of ELF meets anything new. A new section would crash NVIDIA's linker from sm_100 on. */
static CUresult extend(struct bytes *out, const struct sections *old, struct bytes parts) {
    static const uint8_t PADDING[8];
    struct link_header footer = {.size = parts.size};
    memcpy(footer.magic, CARRIED_MAGIC, sizeof footer.magic);
    TRY(append(out, old->file, old->limit));
    TRY(append(out, PADDING, -(out->size + parts.size) % sizeof PADDING));
    TRY(append(out, parts.data, parts.size));
    TRY(append(out, &footer, sizeof footer));
    Elf64_Ehdr header = old->header;
    header.e_shoff = out->size;
    memcpy(out->data, &header, sizeof header);
    return append(out, old->file + old->header.e_shoff, old->count * sizeof(Elf64_Shdr));
}

CUresult carry_parts(struct bytes *cubin, struct bytes parts) {
    struct sections sections;
    if (!parts.size || !read_sections(&sections, cubin->data, cubin->size) ||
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
