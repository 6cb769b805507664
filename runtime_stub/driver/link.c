/* cuLink*: the inputs are only gathered here. ptxc links them when their image is loaded. */
#include <stdlib.h>
#include <string.h>

#include "driver/module.h"

struct link {
    struct jit_options options; /* the program keeps these alive, as CUDA demands */
    struct bytes output;        /* a link_header, then the inputs */
};

EXPORT CUresult cuLinkCreate_v2(unsigned count, const int *names, void **values,
                                struct link **made) {
    TRY(in_context());
    if (!made) return CUDA_ERROR_INVALID_VALUE;
    if (!(*made = calloc(1, sizeof **made))) return CUDA_ERROR_OUT_OF_MEMORY;
    (*made)->options = (struct jit_options){count, names, values};
    return append(&(*made)->output, &(struct link_header){0}, sizeof(struct link_header));
}
ALIAS(cuLinkCreate, cuLinkCreate_v2);

static CUresult add(struct link *link, int type, const void *data, size_t size, const char *path) {
    if (!link) return CUDA_ERROR_INVALID_HANDLE;
    if (!data && !path) return CUDA_ERROR_INVALID_VALUE;
    if (type > CU_JIT_INPUT_FATBINARY)
        return ptxc_unsupported(
            "linking a host object, a library or NVVM IR (PTX and fatbins work)");
    struct image image;
    TRY(path ? image_read_file(&image, path) : image_read(&image, data, size, false, NULL));
    CUresult error = image.kind == CODE_OBJECT
                         ? ptxc_unsupported("linking a bare code object")
                         : append(&link->output, image.bytes.data, image.bytes.size);
    image_free(&image);
    return error;
}

/* An input's name and options only concern NVIDIA's optimiser and its messages. */
EXPORT CUresult cuLinkAddData_v2(struct link *link, int type, void *data, size_t size,
                                 const char *name, unsigned count, int *names, void **values) {
    (void)name, (void)count, (void)names, (void)values;
    return add(link, type, data, size, NULL);
}
ALIAS(cuLinkAddData, cuLinkAddData_v2);

EXPORT CUresult cuLinkAddFile_v2(struct link *link, int type, const char *path, unsigned count,
                                 int *names, void **values) {
    (void)count, (void)names, (void)values;
    return add(link, type, NULL, 0, path);
}
ALIAS(cuLinkAddFile, cuLinkAddFile_v2);

EXPORT CUresult cuLinkComplete(struct link *link, void **image, size_t *size) {
    if (!link) return CUDA_ERROR_INVALID_HANDLE;
    struct link_header header = {.size = link->output.size - sizeof header};
    if (!image || !header.size) return CUDA_ERROR_INVALID_VALUE;
    memcpy(header.magic, LINK_MAGIC, sizeof header.magic);
    memcpy(link->output.data, &header, sizeof header);
    /* A trial load brings out the link's errors now. */
    CUmodule trial;
    struct jit_options options = link->options;
    TRY(cuModuleLoadDataEx(&trial, link->output.data, options.count, options.names,
                           options.values));
    delete_module(trial);
    *image = link->output.data;
    if (size) *size = link->output.size;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuLinkDestroy(struct link *link) {
    if (!link) return CUDA_ERROR_INVALID_HANDLE;
    free(link->output.data);
    free(link);
    return CUDA_SUCCESS;
}
