/* NVRTC keeps a program's PTX beside its cubin. */
#include <stdlib.h>

#include "common/map.h"
#include "driver/driver.h"
#include "makers/makers.h"

/* The programs that were last compiled with `--fmad=false`. NVRTC's own instructions then state
 * their rounding, but inline assembly, such as the half type's, does not. */
static struct map unfused;

int compile_program(const struct maker *maker, void *program, int count,
                    const char *const *options) {
    TRY(OWN(maker, nvrtcCompileProgram, void *, int, const char *const *)(program, count, options));
    bool forbidden = false;
    for (int i = 0; i < count; i++) forbidden |= forbids_fusion(options[i]);
    pthread_mutex_lock(&registry_lock);
    bool noted = map_set(&unfused, program, forbidden ? program : NULL);
    pthread_mutex_unlock(&registry_lock);
    return noted ? 0 : MAKER_FAILURE;
}

static int add_ptx(struct bytes *cubin, const struct maker *maker, void *program) {
    struct bytes ptx, parts = {0};
    TRY(fetch_result(&ptx, maker, nvrtcGetPTXSize, nvrtcGetPTX, program));
    bool failed = add_text(&parts, (char *)ptx.data, !map_get(&unfused, program)) ||
                  carry_parts(cubin, parts);
    free(ptx.data);
    free(parts.data);
    return failed ? MAKER_FAILURE : 0;
}

int get_program_cubin(const struct maker *maker, void *program, size_t *size, void *to) {
    struct bytes cubin;
    TRY(fetch_result(&cubin, maker, nvrtcGetCUBINSize, nvrtcGetCUBIN, program));
    /* For a virtual architecture, or for LTO, there is none. */
    int error = cubin.size ? add_ptx(&cubin, maker, program) : 0;
    if (error) free(cubin.data);
    else hand_out(cubin, size, to);
    return error;
}
