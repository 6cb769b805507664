/* Fitting a code object to this machine before HIP loads it, and reading what HIP does not tell. */
#include <string.h>

#include "driver/module.h"
#include "store/sections.h"

enum { MACHINE_MASK = 0xff, GENERIC_VERSION_SHIFT = 24, CODE_OBJECT_5 = 3 };

/* ELF's numbers for the processors that have a generic target, and for that. From LLVM's guide. */
static const struct {
    const char *name;
    uint8_t own, generic;
} PROCESSORS[] = {
    {"gfx900", 0x2c, 0x51},  {"gfx902", 0x2d, 0x51},  {"gfx904", 0x2e, 0x51},
    {"gfx906", 0x2f, 0x51},  {"gfx909", 0x31, 0x51},  {"gfx90c", 0x32, 0x51},
    {"gfx942", 0x4c, 0x5f},  {"gfx950", 0x4f, 0x5f},  {"gfx1010", 0x33, 0x52},
    {"gfx1011", 0x34, 0x52}, {"gfx1012", 0x35, 0x52}, {"gfx1013", 0x42, 0x52},
    {"gfx1030", 0x36, 0x53}, {"gfx1031", 0x37, 0x53}, {"gfx1032", 0x38, 0x53},
    {"gfx1033", 0x39, 0x53}, {"gfx1034", 0x3e, 0x53}, {"gfx1035", 0x3d, 0x53},
    {"gfx1036", 0x45, 0x53}, {"gfx1100", 0x41, 0x54}, {"gfx1101", 0x46, 0x54},
    {"gfx1102", 0x47, 0x54}, {"gfx1103", 0x44, 0x54}, {"gfx1150", 0x43, 0x54},
    {"gfx1151", 0x4a, 0x54}, {"gfx1152", 0x55, 0x54}, {"gfx1153", 0x58, 0x54},
    {"gfx1200", 0x48, 0x59}, {"gfx1201", 0x4e, 0x59},
};

/* HIP 6 does not load generic code. Version 6 of the format adds nothing else to version 5, so the
 * header alone makes it code for the card's own processor. */
static void name_processor(struct bytes object, Elf64_Ehdr header) {
    const char *card = current->device->properties.gcnArchName;
    for (size_t i = 0; i < LENGTH(PROCESSORS); i++) {
        size_t length = strlen(PROCESSORS[i].name);
        if ((header.e_flags & MACHINE_MASK) != PROCESSORS[i].generic ||
            strcspn(card, ":") != length || strncmp(card, PROCESSORS[i].name, length))
            continue;
        header.e_flags &= ((1u << GENERIC_VERSION_SHIFT) - 1) & ~MACHINE_MASK;
        header.e_flags |= PROCESSORS[i].own;
        header.e_ident[EI_ABIVERSION] = CODE_OBJECT_5;
        memcpy(object.data, &header, sizeof header);
    }
}

/* HIP launches no kernel that has this argument without PCIe atomics. The other is always 0. */
static bool remove_hostcalls(struct bytes note) {
    static const char HOSTCALL[] = "\xab.value_kind\xb6hidden_hostcall_buffer";
    static const char NOTHING[sizeof HOSTCALL] = "\xab.value_kind\xb6hidden_global_offset_x";
    const size_t size = sizeof HOSTCALL - 1;
    uint8_t *at = note.data, *end = at + note.size;
    bool found = false;
    for (; at && (at = memmem(at, (size_t)(end - at), HOSTCALL, size)); found = true)
        memcpy(at, NOTHING, size);
    return found;
}

CUresult fit_object(struct bytes object, const char *name) {
    struct sections sections;
    if (!read_sections(&sections, object.data, object.size)) return CUDA_SUCCESS; /* HIP refuses */
    if (hip_version < 700) name_processor(object, sections.header);
    struct bytes places = section_bytes(&sections, ".ptxc.channel");
    if (!current->device->has_hostcalls && remove_hostcalls(section_bytes(&sections, ".note")) &&
        !places.size)
        ptxc_say("warning: this machine has no PCIe atomics, so a kernel of %s faults if it prints "
                 "or allocates\n  help: compile it again with this ptxc",
                 name);
    struct bytes queues = section_bytes(&sections, ".ptxc.launches");
    if (queues.size) TRY(connect_queue(queues));
    return places.size ? connect_channel(places) : CUDA_SUCCESS;
}

CUresult read_stack_notes(struct value *parsed, struct bytes object) {
    static const char MARK[] = "\xb3.uses_dynamic_stack\xc3";
    enum { NT_AMDGPU_METADATA = 32 };
    struct sections sections;
    if (!read_sections(&sections, object.data, object.size)) return CUDA_SUCCESS;
    struct bytes notes = section_bytes(&sections, ".note");
    if (!notes.size || !memmem(notes.data, notes.size, MARK, sizeof MARK - 1)) return CUDA_SUCCESS;
    /* An object that was linked from several has a note for each. */
    Elf64_Nhdr note;
    for (size_t at = 0; at + sizeof note <= notes.size; at += (note.n_descsz + 3ul) / 4 * 4) {
        memcpy(&note, notes.data + at, sizeof note);
        at += sizeof note + (note.n_namesz + 3ul) / 4 * 4;
        if (at + note.n_descsz > notes.size) return CUDA_ERROR_INVALID_IMAGE;
        if (note.n_type != NT_AMDGPU_METADATA) continue;
        struct value *grown = realloc(parsed->items, (parsed->number + 1) * sizeof *grown);
        if (!grown) return CUDA_ERROR_OUT_OF_MEMORY;
        *parsed = (struct value){LIST, parsed->number + 1, NULL, grown};
        if (!value_parse(&grown[parsed->number - 1], notes.data + at, note.n_descsz))
            return CUDA_ERROR_INVALID_IMAGE;
    }
    return CUDA_SUCCESS;
}

unsigned dynamic_frame(const struct value *notes, const char *name) {
    for (size_t n = 0; n < length_of(notes); n++) {
        const struct value *kernels = field(item(notes, n), "amdhsa.kernels");
        for (size_t i = 0; i < length_of(kernels); i++) {
            const struct value *kernel = item(kernels, i);
            if (number_of(field(kernel, ".uses_dynamic_stack")) &&
                !strcmp(text_of(field(kernel, ".name")), name))
                return (unsigned)number_of(field(kernel, ".private_segment_fixed_size")) ?: 1;
        }
    }
    return 0;
}
