/* Every form of launch: its kernel and arguments go into the log, and a wanted one is captured. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "trace/trace.h"

struct traced_launch {
    const void *handle;
    struct shape shape;
    void **arguments, **extra;
    const CUlaunchAttribute *attributes;
    unsigned attribute_count;
};

/* The kernel's parameter space. No data where the program's arguments cannot be read. */
static struct bytes gather(const struct traced_kernel *kernel, const struct traced_launch *launch) {
    const struct parameter *all = kernel->parameters, *end = all + kernel->parameter_count;
    struct bytes block = {.size = all == end ? 0 : end[-1].offset + end[-1].size};
    const char *packed = NULL;
    for (void **word = launch->extra; word && *word != CU_LAUNCH_PARAM_END; word += 2)
        if (*word == CU_LAUNCH_PARAM_BUFFER_POINTER) packed = word[1];
    block.data = calloc(block.size + 1, 1);
    for (const struct parameter *each = all; block.data && each < end; each++) {
        const void *value = packed ? packed + each->offset : NULL;
        if (launch->arguments) peek(&value, launch->arguments + (each - all), sizeof value);
        if (each->size && !peek(block.data + each->offset, value, each->size)) return free(block.data), (struct bytes){0};
    }
    return block;
}

/* A scalar is shown as a number, and anything larger as its bytes in order. */
static void print_arguments(FILE *line, const struct traced_kernel *kernel, const uint8_t *block) {
    fputc('(', line);
    for (size_t i = 0; i < kernel->parameter_count; i++) {
        struct parameter each = kernel->parameters[i];
        uint64_t number = 0;
        if (i) fputs(", ", line);
        if (each.size <= sizeof number) {
            memcpy(&number, block + each.offset, each.size);
            fprintf(line, "%#" PRIx64, number);
        } else {
            for (uint32_t k = 0; k < each.size; k++)
                fprintf(line, "%s%02x", !k ? "{" : k % 8 ? "" : " ", block[each.offset + k]);
            fputc('}', line);
        }
    }
    fputc(')', line);
}

/* Why the launch cannot be captured, or NULL. */
static const char *apply_attributes(struct traced_launch *launch) {
    for (unsigned i = 0; launch->attributes && i < launch->attribute_count; i++) {
        const CUlaunchAttribute *each = &launch->attributes[i];
        __auto_type cluster = each->value.clusterDim;
        if (each->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) launch->shape.cooperative = !!each->value.cooperative;
        if (each->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION && (cluster.x > 1 || cluster.y > 1 || cluster.z > 1))
            return "it is launched in clusters";
    }
    return NULL;
}

static void launching(struct call *call, struct traced_launch launch) {
    const struct traced_kernel *kernel = kernel_of(launch.handle);
    struct bytes block = kernel && kernel->parameters ? gather(kernel, &launch) : (struct bytes){0};
    const char *obstacle = apply_attributes(&launch);
    dim3 g = launch.shape.grid, b = launch.shape.block;
    fputs(" [", call->line);
    if (kernel) print_quoted(call->line, kernel->name);
    else fputs("unknown kernel", call->line);
    fprintf(call->line, " <<<(%u,%u,%u), (%u,%u,%u), %u>>> ", g.x, g.y, g.z, b.x, b.y, b.z, launch.shape.shared);
    if (block.data) print_arguments(call->line, kernel, block.data);
    else fputs("(?)", call->line);
    fputc(']', call->line);

    if (!kernel) obstacle = "its handle is invalid, or came from a call that cannot be traced";
    else if (!kernel->parameters) obstacle = "its module has no PTX for it";
    else if (!block.data) obstacle = "its arguments cannot be read";
    if (kernel ? kernel->wanted : settings()->captures) {
        if (obstacle) capture_missed(call, kernel, obstacle);
        else call->state = capture_begin(call, kernel, launch.handle, launch.shape, block);
    }
    if (!call->state) hold_captures();
    free(block.data);
}

static void launched(struct call *call) {
    if (call->state) capture_end(call, call->state);
    else release_captures();
}

static bool is_cooperative(const struct call *call) { return strstr(call->binding->signature->name, "Cooperative"); }

static void driver_launching(struct call *call) {
    const union argument *a = call->arguments;
    unsigned n[8];
    for (int i = 1; i < 8; i++) n[i] = (unsigned)a[i].number;
    struct shape shape = {{n[1], n[2], n[3]}, {n[4], n[5], n[6]}, n[7], is_cooperative(call)};
    launching(call, (struct traced_launch){a[0].pointer, shape, a[9].pointer, .extra = a[10].pointer});
}

static void runtime_launching(struct call *call) {
    const union argument *a = call->arguments;
    struct shape shape = {a[1].extents, a[2].extents, (uint32_t)a[4].number, is_cooperative(call)};
    launching(call, (struct traced_launch){a[0].pointer, shape, .arguments = a[3].pointer});
}

static void driver_launching_configured(struct call *call) {
    const union argument *a = call->arguments;
    CUlaunchConfig c = {0};
    peek(&c, a[0].pointer, sizeof c);
    struct shape shape = {{c.gridDimX, c.gridDimY, c.gridDimZ}, {c.blockDimX, c.blockDimY, c.blockDimZ}, c.sharedMemBytes, 0};
    launching(call, (struct traced_launch){a[1].pointer, shape, a[2].pointer, a[3].pointer, c.attrs, c.numAttrs});
}

static void runtime_launching_configured(struct call *call) {
    const union argument *a = call->arguments;
    cudaLaunchConfig_t c = {0};
    peek(&c, a[0].pointer, sizeof c);
    struct shape shape = {c.gridDim, c.blockDim, (uint32_t)c.dynamicSmemBytes, 0};
    launching(call, (struct traced_launch){a[1].pointer, shape, a[2].pointer, NULL, (const CUlaunchAttribute *)c.attrs, c.numAttrs});
}

static void out_of_reach(struct call *call, const void *handle, const char *reason) {
    const struct traced_kernel *kernel = kernel_of(handle);
    if (!kernel) return;
    fputs(" [", call->line);
    print_quoted(call->line, kernel->name);
    fputc(']', call->line);
    if (kernel->wanted) capture_missed(call, kernel, reason);
}

/* Both APIs' parameters of a node begin with the kernel. */
static void adding_node(struct call *call) {
    const void *handle = NULL;
    peek(&handle, call->arguments[4].pointer, sizeof handle);
    out_of_reach(call, handle, "it is a node of a graph");
}

static void launching_in_steps(struct call *call) {
    out_of_reach(call, call->arguments[0].pointer, "it is launched with cuParamSet and cuLaunchGrid");
}

const struct hook launch_hooks[] = {
    {"cuLaunchKernel", driver_launching, launched},
    {"cuLaunchCooperativeKernel", driver_launching, launched},
    {"cuLaunchKernelEx", driver_launching_configured, launched},
    {"cudaLaunchKernel", runtime_launching, launched},
    {"__cudaLaunchKernel", runtime_launching, launched},
    {"cudaLaunchCooperativeKernel", runtime_launching, launched},
    {"cudaLaunchKernelExC", runtime_launching_configured, launched},
    {"cuGraphAddKernelNode", adding_node, NULL},
    {"cudaGraphAddKernelNode", adding_node, NULL},
    {"cuLaunch", launching_in_steps, NULL},
    {"cuLaunchGrid", launching_in_steps, NULL},
    {"cuLaunchGridAsync", launching_in_steps, NULL},
    {0},
};
