/* Hands each module to `ptxc trace`, and follows handles to the module and kernel they stand for. */
#include <elf.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "common/map.h"
#include "trace/trace.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map modules; /* to the number that `ptxc trace` has given */
static struct map kernels; /* to a struct traced_kernel */
static struct map links;   /* to the struct bytes of a link's inputs so far */

/* NVIDIA's linker makes a cubin, which the program may copy before it loads it. */
static struct cubin {
    struct bytes bytes;
    void *module;
    struct cubin *next;
} *_Atomic cubins;

static void remember(struct map *map, const void *handle, void *value) {
    pthread_mutex_lock(&lock);
    if (handle) map_set(map, handle, value);
    pthread_mutex_unlock(&lock);
}

static void *made(const struct call *call, int argument) {
    void **handle = call->arguments[argument].pointer;
    return call->status || !handle ? NULL : *handle;
}

/* Leaves the module's number in the call's state. An image with no bytes is one without PTX. */
static void save(struct call *call, const struct image *image) {
    struct bytes request = {0};
    const char *name = image_name(image);
    size_t size = image->kind == CODE_OBJECT ? 0 : image->bytes.size;
    char *reply = NULL;
    struct message message = {.kind = MODULE, .a = image->kind == LINKED};
    if (!append(&request, name, strlen(name) + 1) && !append(&request, size ? image->bytes.data : (void *)"", size)) {
        message.size = request.size;
        reply = ask(&message, request.data);
    }
    call->state = reply ? (void *)message.a : NULL;
    fprintf(call->line, " [%s]", reply ?: "not saved: ptxc trace does not answer");
    free(reply);
    free(request.data);
}

static void save_memory(struct call *call, const void *data) {
    struct image image;
    char first;
    if (!peek(&first, data, 1)) return;
    for (struct cubin *cubin = cubins; cubin && first == *ELFMAG; cubin = cubin->next)
        if (!memcmp(data, cubin->bytes.data, sizeof(Elf64_Ehdr)) && !memcmp(data, cubin->bytes.data, cubin->bytes.size)) {
            call->state = cubin->module;
            return;
        }
    image_read(&image, data, SIZE_MAX, false, NULL);
    save(call, &image);
    image_free(&image);
}

static void registering(struct call *call) { save_memory(call, call->arguments[0].pointer); }
static void registered(struct call *call) { remember(&modules, call->returned, call->state); }
static void loading(struct call *call) { save_memory(call, call->arguments[1].pointer); }
static void loaded(struct call *call) { remember(&modules, made(call, 0), call->state); }

static void loading_file(struct call *call) {
    struct image image = {0};
    const char *path = call->arguments[1].pointer;
    if (!path || image_read_file(&image, path) == CUDA_ERROR_FILE_NOT_FOUND) return;
    save(call, &image);
    image_free(&image);
}

static void got_module(struct call *call) {
    remember(&modules, made(call, 0), map_get(&modules, call->arguments[1].pointer));
}

static void link_created(struct call *call) { remember(&links, made(call, 3), calloc(1, sizeof(struct bytes))); }

static void link_destroyed(struct call *call) {
    struct bytes *inputs = map_get(&links, call->arguments[0].pointer);
    if (!inputs) return;
    remember(&links, call->arguments[0].pointer, NULL);
    free(inputs->data);
    free(inputs);
}

static void link_added(struct call *call) {
    struct bytes *inputs = map_get(&links, call->arguments[0].pointer);
    const void *data = call->arguments[2].pointer;
    struct image image;
    if (!inputs || !data || (int)call->arguments[1].number > CU_JIT_INPUT_FATBINARY) return;
    if (strstr(call->binding->signature->name, "File") ? image_read_file(&image, data)
                                                       : image_read(&image, data, call->arguments[3].number, false, NULL))
        return;
    if (image.kind != CODE_OBJECT) append(inputs, image.bytes.data, image.bytes.size);
    image_free(&image);
}

static void link_completing(struct call *call) {
    struct bytes *inputs = map_get(&links, call->arguments[0].pointer);
    if (inputs) save(call, &(struct image){.kind = LINKED, .bytes = *inputs});
}

static void link_completed(struct call *call) {
    const size_t *size = call->arguments[2].pointer;
    struct cubin *cubin;
    if (!made(call, 1) || !size || *size < sizeof(Elf64_Ehdr) || !(cubin = calloc(1, sizeof *cubin))) return;
    if (append(&cubin->bytes, made(call, 1), *size)) return free(cubin);
    cubin->module = call->state;
    pthread_mutex_lock(&lock);
    cubin->next = cubins;
    cubins = cubin;
    pthread_mutex_unlock(&lock);
}

static bool names_library(const struct call *call) { return strstr(call->binding->signature->name, "Library"); }

static void add_kernel(const struct call *call, const void *handle, const void *module, const char *name) {
    uint64_t number = (uint64_t)map_get(&modules, module);
    struct traced_kernel *kernel = map_get(&kernels, handle);
    if (!handle || !name || (kernel && kernel->module == number && !strcmp(kernel->name, name))) return;
    if (!(kernel = calloc(1, sizeof *kernel)) || !(kernel->name = strdup(name))) return free(kernel);
    kernel->module = number;
    if (*call->binding->signature->name == '_') kernel->host = handle;
    if (names_library(call)) kernel->in_library = handle;
    remember(&kernels, handle, kernel);
}

static void registered_kernel(struct call *call) {
    add_kernel(call, call->arguments[1].pointer, call->arguments[0].pointer, call->arguments[3].pointer);
}

static void got_kernel(struct call *call) {
    add_kernel(call, made(call, 0), call->arguments[1].pointer, call->arguments[2].pointer);
}

static void got_same_kernel(struct call *call) {
    remember(&kernels, made(call, 0), map_get(&kernels, call->arguments[1].pointer));
}

static void listed_kernels(struct call *call) {
    void **handles = call->arguments[0].pointer;
    bool in_library = names_library(call);
    unsigned count = 0;
    void *module = call->arguments[2].pointer;
    if (call->status || (in_library ? DRIVER(cuLibraryGetKernelCount, &count, module)
                                    : DRIVER(cuModuleGetFunctionCount, &count, module)))
        return;
    for (unsigned i = 0; i < count && i < (unsigned)call->arguments[1].number; i++) {
        const char *name = NULL;
        if (!(in_library ? DRIVER(cuKernelGetName, &name, handles[i]) : DRIVER(cuFuncGetName, &name, handles[i])))
            add_kernel(call, handles[i], module, name);
    }
}

struct traced_kernel *kernel_of(const void *handle) {
    struct traced_kernel *kernel = map_get(&kernels, handle);
    if (!kernel || kernel->described) return kernel;
    struct message message = {.kind = KERNEL, .a = kernel->module, .size = strlen(kernel->name)};
    char *reply = ask(&message, kernel->name);
    pthread_mutex_lock(&lock);
    if (reply && !kernel->described) {
        kernel->wanted = message.a;
        kernel->parameter_count = message.size / sizeof(struct parameter);
        if (message.b) kernel->parameters = (struct parameter *)reply, reply = NULL;
    }
    kernel->described = true;
    pthread_mutex_unlock(&lock);
    free(reply);
    return kernel;
}

const struct hook module_hooks[] = {
    {"__cudaRegisterFatBinary", registering, registered},
    {"cuModuleLoadData", loading, loaded},
    {"cuModuleLoadDataEx", loading, loaded},
    {"cuModuleLoadFatBinary", loading, loaded},
    {"cuLibraryLoadData", loading, loaded},
    {"cudaLibraryLoadData", loading, loaded},
    {"cuModuleLoad", loading_file, loaded},
    {"cuLibraryLoadFromFile", loading_file, loaded},
    {"cudaLibraryLoadFromFile", loading_file, loaded},
    {"cuLibraryGetModule", NULL, got_module},
    {"cuLinkCreate", NULL, link_created},
    {"cuLinkAddData", NULL, link_added},
    {"cuLinkAddFile", NULL, link_added},
    {"cuLinkComplete", link_completing, link_completed},
    {"cuLinkDestroy", link_destroyed, NULL},
    {"__cudaRegisterFunction", NULL, registered_kernel},
    {"cuModuleGetFunction", NULL, got_kernel},
    {"cuLibraryGetKernel", NULL, got_kernel},
    {"cudaLibraryGetKernel", NULL, got_kernel},
    {"cuModuleEnumerateFunctions", NULL, listed_kernels},
    {"cuLibraryEnumerateKernels", NULL, listed_kernels},
    {"cudaLibraryEnumerateKernels", NULL, listed_kernels},
    {"cuKernelGetFunction", NULL, got_same_kernel},
    {"cudaGetKernel", NULL, got_same_kernel},
    {"__cudaGetKernel", NULL, got_same_kernel},
    {"cudaGetFuncBySymbol", NULL, got_same_kernel},
    {0},
};
