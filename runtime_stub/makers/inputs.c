/* Finding the PTX in a link's inputs, for cuLink* and nvJitLink. */
#include <ar.h>
#include <stdlib.h>
#include <string.h>

#include "makers/makers.h"
#include "store/sections.h"

/* NVIDIA's linkers take only relocatable device code from a host object. */
static const char RELOCATABLE_SECTION[] = "__nv_relfatbin";
/* libcudadevrt.a's one member. It needs NVIDIA's driver; the compiler has what can be had of it. */
static const char DEVICE_RUNTIME[] = "cuda_device_runtime.o/";

enum { ENTRY_LTO_IR = 8 };
struct container_entry {
    uint16_t kind, version;
    uint32_t header_size;
    uint64_t size;
};

static bool begins(struct bytes bytes, const char *text) {
    return bytes.size >= strlen(text) && !memcmp(bytes.data, text, strlen(text));
}

static struct bytes after(struct bytes bytes, size_t count) {
    if (count > bytes.size) count = bytes.size;
    return (struct bytes){bytes.data + count, bytes.size - count};
}

static bool has_lto_ir(struct bytes container) {
    struct container header;
    struct container_entry entry;
    memcpy(&header, container.data, sizeof header);
    for (struct bytes rest = after(container, header.header_size); rest.size >= sizeof entry;) {
        memcpy(&entry, rest.data, sizeof entry);
        if (entry.kind == ENTRY_LTO_IR) return true;
        if (!entry.header_size) break;
        rest = after(after(rest, entry.header_size), entry.size);
    }
    return false;
}

/* Adds what the stub could load by itself. `taken` is how many of the bytes a container took. */
static CUresult add_image(struct inputs *inputs, struct bytes input, const char *path,
                          size_t *taken) {
    struct image image;
    TRY(image_read(&image, input.data, input.size, false, path));
    struct bytes found = image.bytes;
    bool is_single = image.kind == SINGLE;
    CUresult error;
    if (image.kind == CODE_OBJECT) error = ptxc_unsupported("linking a bare code object");
    else if (is_single && !image_is_fatbin(&image))
        error = add_text(&inputs->parts, (char *)found.data, !inputs->unfused);
    else if (is_single && inputs->take_lto && has_lto_ir(found))
        error = inputs->take_lto(inputs, found);
    else error = append(&inputs->parts, found.data, found.size);
    *taken = found.size;
    image_free(&image);
    return error;
}

static CUresult add_object(struct inputs *inputs, const struct sections *object, const char *path) {
    struct bytes rest = section_bytes(object, RELOCATABLE_SECTION);
    for (size_t taken; rest.size; rest = after(rest, taken)) {
        taken = 1; /* of padding */
        if (*rest.data) TRY(add_image(inputs, rest, path, &taken));
    }
    return CUDA_SUCCESS;
}

static CUresult add_file(struct inputs *inputs, struct bytes file, const char *path) {
    struct sections object;
    size_t taken;
    bool is_host = read_sections(&object, file.data, file.size) &&
                   object.header.e_machine != NVIDIA_MACHINE &&
                   object.header.e_machine != AMD_MACHINE;
    return is_host ? add_object(inputs, &object, path) : add_image(inputs, file, path, &taken);
}

static size_t decimal(const char *field, size_t width) {
    size_t value = 0;
    for (; width-- && *field >= '0' && *field <= '9'; field++)
        value = 10 * value + (size_t)(*field - '0');
    return value;
}

/* Every member is linked, and not only those that something refers to. */
static CUresult add_archive(struct inputs *inputs, struct bytes rest, const char *path) {
    struct bytes long_names = {rest.data, 0};
    for (struct ar_hdr header; rest.size;) {
        if (rest.size < sizeof header) return CUDA_ERROR_INVALID_IMAGE;
        memcpy(&header, rest.data, sizeof header);
        rest = after(rest, sizeof header);
        struct bytes member = {rest.data, decimal(header.ar_size, sizeof header.ar_size)};
        if (member.size > rest.size) return CUDA_ERROR_INVALID_IMAGE;
        rest = after(rest, member.size + member.size % 2);
        const char *name = header.ar_name;
        if (*name == '/' && name[1] == '/') long_names = member;
        size_t name_at = decimal(name + 1, sizeof header.ar_name - 1);
        if (*name == '/' && begins(after(long_names, name_at), DEVICE_RUNTIME)) continue;
        if (begins(member, ELFMAG)) TRY(add_file(inputs, member, path));
    }
    return CUDA_SUCCESS;
}

CUresult add_input(struct inputs *inputs, struct bytes input, const char *path) {
    if (begins(input, "!<thin>\n")) return ptxc_unsupported("linking a thin archive");
    return begins(input, ARMAG) ? add_archive(inputs, after(input, SARMAG), path)
                                : add_file(inputs, input, path);
}
