#include "audit/elf.h"

/* Version 1, and the 32-bit fields that every linker writes. */
enum { INDEX_ENCODINGS = 0x3b031b01 };

/* A damaged file may put its tables at any offset. */
#define UNALIGNED(type)              \
    struct __attribute__((packed)) { \
        type it;                     \
    }

static bool is_within(uint64_t offset, uint64_t size, uint64_t whole) {
    return size <= whole && offset <= whole - size;
}

static const void *bytes(const struct elf *elf, uint64_t offset, uint64_t size) {
    return is_within(offset, size, elf->size) ? elf->data + offset : NULL;
}

#define FOR_SEGMENTS(each, type)                                                             \
    for (const Elf64_Phdr *each = elf->segments; each < elf->segments + elf->header.e_phnum; \
         each++)                                                                             \
        if (each->p_type == (type))

const Elf64_Phdr *segment(const struct elf *elf, uint32_t type) {
    FOR_SEGMENTS(each, type) return each;
    return NULL;
}

const char *loaded(const struct elf *elf, uint64_t address, uint64_t size) {
    FOR_SEGMENTS(each, PT_LOAD) {
        if (address < each->p_vaddr || !is_within(address - each->p_vaddr, size, each->p_filesz))
            continue;
        const char *whole = bytes(elf, each->p_offset, each->p_filesz);
        return whole ? whole + (address - each->p_vaddr) : NULL;
    }
    return NULL;
}

const Elf64_Phdr *code_segment(const struct elf *elf, uint64_t start, uint64_t end) {
    if (start >= end || end > UINT64_MAX - PAGE) return NULL;
    uint64_t low = start & -PAGE, high = (end + PAGE - 1) & -PAGE;
    const Elf64_Phdr *found = NULL;
    FOR_SEGMENTS(each, PT_LOAD) {
        uint64_t size = each->p_memsz > each->p_filesz ? each->p_memsz : each->p_filesz;
        if (each->p_vaddr >= high || (low >= each->p_vaddr && low - each->p_vaddr >= size))
            continue;
        if (found) return NULL;
        found = each;
    }
    bool is_code = found && (found->p_flags & PF_R) && (found->p_flags & PF_X);
    return is_code && loaded(elf, start, end - start) ? found : NULL;
}

void read_index(struct elf *elf) {
    const Elf64_Phdr *index = segment(elf, PT_GNU_EH_FRAME);
    const UNALIGNED(uint32_t) *head = index ? (const void *)loaded(elf, index->p_vaddr, 12) : NULL;
    elf->row_count = 0;
    if (!head || head[0].it != INDEX_ENCODINGS) return;
    elf->index = index->p_vaddr;
    elf->rows = (const void *)loaded(elf, elf->index + 12, head[2].it * sizeof *elf->rows);
    if (elf->rows) elf->row_count = head[2].it;
}

long size_of(const struct elf *elf, long row) {
    uint64_t place = elf->index + (uint64_t)elf->rows[row].description + 8;
    const UNALIGNED(int32_t) *fields = (const void *)loaded(elf, place, 8);
    return fields && place + (uint64_t)fields[0].it == start_of(elf, row) ? (uint32_t)fields[1].it
                                                                          : 0;
}

static bool is_public(const char *name, uint64_t room) {
    if (room < 5 || (*name != 'c' && *name != '_')) return false;
    uint64_t length = 0;
    for (char c; length < room && length <= LONGEST_NAME && (c = name[length]); length++)
        if (c != '_' && (c < '0' || c > '9') && ((c | 32) < 'a' || (c | 32) > 'z')) return false;
    if (length == room || length > LONGEST_NAME) return false;
    const char *rest = after(name, "cuda") ?: after(name, "__cuda");
    return rest && *rest >= 'A' && *rest <= 'Z' && !after(name, "__cudaRegisterLinkedBinary");
}

int public_functions(const struct elf *elf, struct function list[MOST_SYMBOLS]) {
    uint64_t sections = elf->header.e_shnum, at = 0;
    const UNALIGNED(Elf64_Shdr) *table = bytes(elf, elf->header.e_shoff, sections * sizeof *table);
    if (!table || elf->header.e_shentsize != sizeof *table) return 0;
    while (at < sections && table[at].it.sh_type != SHT_SYMTAB) at++;
    if (at == sections || table[at].it.sh_link >= sections) return 0;

    uint64_t total = table[at].it.sh_size / sizeof(Elf64_Sym), link = table[at].it.sh_link;
    const UNALIGNED(Elf64_Sym) *symbols =
        bytes(elf, table[at].it.sh_offset, total * sizeof *symbols);
    uint64_t room = table[link].it.sh_size;
    const char *strings = bytes(elf, table[link].it.sh_offset, room);
    int count = 0;
    for (uint64_t i = 0; symbols && strings && i < total; i++) {
        uint64_t name = symbols[i].it.st_name, address = symbols[i].it.st_value;
        if (ELF64_ST_TYPE(symbols[i].it.st_info) != STT_FUNC || !symbols[i].it.st_shndx) continue;
        if (name >= room || !is_public(strings + name, room - name)) continue;
        if (count == MOST_SYMBOLS) return 0;
        int k = count++;
        for (; k && list[k - 1].address > address; k--) list[k] = list[k - 1];
        list[k] = (struct function){address, symbols[i].it.st_size, strings + name};
    }
    return count;
}
