/* cuLink*: the inputs are only gathered here. ptxc links them when their image is loaded. */
#include <stdlib.h>
#include <string.h>

#include "driver/module.h"
#include "makers/makers.h"

struct link {
    struct jit_options options; /* the program keeps these alive, as CUDA demands */
    struct inputs inputs;       /* whose parts start with a link_header */
};

CUresult cuLinkCreate_v2(unsigned count, int *names, void **values, struct link **made) {
    TRY(in_context());
    if (!made) return CUDA_ERROR_INVALID_VALUE;
    if (!(*made = calloc(1, sizeof **made))) return CUDA_ERROR_OUT_OF_MEMORY;
    (*made)->options = (struct jit_options){count, names, values};
    return append(&(*made)->inputs.parts, &(struct link_header){0}, sizeof(struct link_header));
}

static CUresult add_to_link(struct link *link, int type, const void *data, size_t size,
                            const char *path) {
    if (!link) return CUDA_ERROR_INVALID_HANDLE;
    if (!data && !path) return CUDA_ERROR_INVALID_VALUE;
    if (type > CU_JIT_INPUT_LIBRARY) return ptxc_unsupported("linking NVVM IR with cuLink*");
    struct bytes input = path ? read_file(path) : (struct bytes){(uint8_t *)data, size};
    if (!input.data) return CUDA_ERROR_FILE_NOT_FOUND;
    size_t before = link->inputs.parts.size;
    CUresult error = add_input(&link->inputs, input, path);
    if (error) link->inputs.parts.size = before;
    if (path) free(input.data);
    return error;
}

/* An input's name and options only concern NVIDIA's optimiser and its messages. */
CUresult cuLinkAddData_v2(struct link *link, int type, void *data, size_t size, const char *name,
                          unsigned count, int *names, void **values) {
    (void)name, (void)count, (void)names, (void)values;
    return add_to_link(link, type, data, size, NULL);
}

CUresult cuLinkAddFile_v2(struct link *link, int type, const char *path, unsigned count, int *names,
                          void **values) {
    (void)count, (void)names, (void)values;
    return add_to_link(link, type, NULL, 0, path);
}

CUresult cuLinkComplete(struct link *link, void **image, size_t *size) {
    if (!link) return CUDA_ERROR_INVALID_HANDLE;
    struct link_header header = {.size = link->inputs.parts.size - sizeof header};
    if (!image || !header.size) return CUDA_ERROR_INVALID_VALUE;
    memcpy(header.magic, LINK_MAGIC, sizeof header.magic);
    memcpy(link->inputs.parts.data, &header, sizeof header);
    /* A trial load brings out the link's errors now. */
    CUmodule trial;
    struct jit_options options = link->options;
    TRY(cuModuleLoadDataEx(&trial, link->inputs.parts.data, options.count, options.names,
                           options.values));
    delete_module(trial);
    *image = link->inputs.parts.data;
    if (size) *size = link->inputs.parts.size;
    return CUDA_SUCCESS;
}

CUresult cuLinkDestroy(struct link *link) {
    if (!link) return CUDA_ERROR_INVALID_HANDLE;
    free(link->inputs.parts.data);
    free(link);
    return CUDA_SUCCESS;
}
