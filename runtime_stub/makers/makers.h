/* NVRTC, nvJitLink, ptxas and nvlink make their cubins as they always do, and the stub adds the PTX
 * that each came from. NVIDIA's driver loads the one, and the stub the other.
 *
 * "Parts" are what a cubin then carries: fatbin containers and texts with their NUL, in a row. */
#pragma once
#include "makers/hooks.h"
#include "store/image.h"

/* cubin.c. Puts the parts in the cubin. Any other file stays as it is. */
CUresult carry_parts(struct bytes *cubin, struct bytes parts);
/* Whether a compiler's option is `--fmad=false`, in any spelling. */
bool forbids_fusion(const char *option);
/* Adds PTX to the parts. Where `fused` is false, it says in PTX what that option said. */
CUresult add_text(struct bytes *parts, const char *text, bool fused);

/* inputs.c: what a link has been given. */
struct inputs {
    struct bytes parts;
    bool unfused;
    /* Where it is set, this takes the containers that have LTO IR. */
    CUresult (*take_lto)(struct inputs *, struct bytes container);
};
/* Adds PTX, a fatbin, a cubin that carries PTX, a host object or an archive of those. */
CUresult add_input(struct inputs *inputs, struct bytes input, const char *path);

/* Both libraries hand out their results by a pair of functions: one for the size, one for the
 * bytes. This calls such a pair and returns the library's status. A NUL follows the bytes. */
int fetch_result(struct bytes *result, const struct maker *, enum maker_function size,
                 enum maker_function bytes, void *handle);
/* Answers one call of such a pair, which gave one of the two pointers, and frees the result. */
void hand_out(struct bytes result, size_t *size, void *to);

/* nvrtc.c */
int compile_program(const struct maker *, void *program, int count, const char *const *options);
int get_program_cubin(const struct maker *, void *program, size_t *size, void *to);

/* jitlink.c */
int create_link(const struct maker *, void **link, uint32_t count, const char *const *options);
int destroy_link(const struct maker *, void **link);
int add_link_data(const struct maker *, void *link, int type, const void *data, size_t size,
                  const char *name);
int add_link_file(const struct maker *, void *link, int type, const char *path);
int get_link_cubin(const struct maker *, void *link, size_t *size, void *to);

/* The library's own function, as one that takes arguments of these types. */
#define OWN(maker, function, ...) ((int (*)(__VA_ARGS__))(maker)->own[function])
