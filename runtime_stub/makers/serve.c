/* The calls that the audit module has taken from NVRTC and nvJitLink. */
#include <stdlib.h>
#include <string.h>

#include "makers/makers.h"

int fetch_result(struct bytes *result, const struct maker *maker, enum maker_function size,
                 enum maker_function bytes, void *handle) {
    *result = (struct bytes){0};
    TRY(OWN(maker, size, void *, size_t *)(handle, &result->size));
    if (!(result->data = calloc(result->size + 1, 1))) return MAKER_FAILURE;
    int error = result->size ? OWN(maker, bytes, void *, void *)(handle, result->data) : 0;
    if (error) free(result->data), *result = (struct bytes){0};
    return error;
}

void hand_out(struct bytes result, size_t *size, void *to) {
    if (size) *size = result.size;
    else memcpy(to, result.data, result.size);
    free(result.data);
}

int ptxc_serve_maker(const struct maker *maker, enum maker_function function, void *const *given) {
    void *handle = given[0];
    int number = (int)(intptr_t)given[1];
    /* Each library has its own answer to a null pointer. */
    bool is_getter = function == nvrtcGetCUBINSize || function == nvrtcGetCUBIN ||
                     function == nvJitLinkGetLinkedCubinSize || function == nvJitLinkGetLinkedCubin;
    if (is_getter && !given[1]) return OWN(maker, function, void *, void *)(handle, NULL);
    switch (function) {
    case nvrtcCompileProgram: return compile_program(maker, handle, number, given[2]);
    case nvrtcGetCUBINSize: return get_program_cubin(maker, handle, given[1], NULL);
    case nvrtcGetCUBIN: return get_program_cubin(maker, handle, NULL, given[1]);
    case nvJitLinkCreate: return create_link(maker, handle, (uint32_t)number, given[2]);
    case nvJitLinkDestroy: return destroy_link(maker, handle);
    case nvJitLinkAddData:
        return add_link_data(maker, handle, number, given[2], (size_t)given[3], given[4]);
    case nvJitLinkAddFile: return add_link_file(maker, handle, number, given[2]);
    case nvJitLinkGetLinkedCubinSize: return get_link_cubin(maker, handle, given[1], NULL);
    case nvJitLinkGetLinkedCubin: return get_link_cubin(maker, handle, NULL, given[1]);
    default: abort(); /* no other function is hooked */
    }
}
