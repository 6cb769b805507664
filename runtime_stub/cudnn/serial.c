/* A stored plan is the descriptors that it was made of, as a JSON array of numbers: the format's
 * version, and then a descriptor. That is its kind, and for each attribute its name, type, count
 * and bytes or descriptors, and -1. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cudnn/backend.h"

enum { FORMAT = 0x70747801, DEEPEST = 8 };

static void write_to(FILE *out, const Descriptor *d) {
    fprintf(out, ",%d", d->kind);
    for (const struct attribute *a = d->attributes; a; a = a->next) {
        if (a->type == CUDNN_TYPE_HANDLE || a->type == CUDNN_TYPE_VOID_PTR) continue;
        fprintf(out, ",%d,%d,%d", a->name, a->type, (int)a->count);
        if (a->type == CUDNN_TYPE_BACKEND_DESCRIPTOR)
            for (int64_t i = 0; i < a->count; i++) write_to(out, ((Descriptor **)a->values)[i]);
        else
            for (int64_t i = 0; i < a->count * value_size(a->type); i++)
                fprintf(out, ",%d", a->values[i]);
    }
    fputs(",-1", out);
}

char *written(const Descriptor *d) {
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out) return NULL;
    fprintf(out, "[%d", FORMAT), write_to(out, d), fputc(']', out);
    return fclose(out) ? (free(text), NULL) : text;
}

struct reader {
    FILE *in;
    size_t length;
};

static int next(struct reader *r, int *value) {
    return fscanf(r->in, " ,%9d", value) == 1 ? 0 : BAD;
}

static int read_from(struct reader *r, void **made, int depth);

static int read_attribute(struct reader *r, Descriptor *d, int name, int depth) {
    int type, count, status = 0, byte;
    TRY(next(r, &type) ?: next(r, &count));
    if (count < 0 || (size_t)count > r->length || type == CUDNN_TYPE_HANDLE) return BAD;
    bool nests = type == CUDNN_TYPE_BACKEND_DESCRIPTOR;
    void **values = calloc(count + 1, value_size(type));
    if (!values) return CUDNN_STATUS_ALLOC_FAILED;
    for (int64_t i = 0; !status && i < (int64_t)count * (nests ? 1 : value_size(type)); i++)
        if (nests) status = read_from(r, &values[i], depth + 1);
        else if (!(status = next(r, &byte))) ((char *)values)[i] = (char)byte;
    status = status ?: cudnnBackendSetAttribute(d, name, type, count, values);
    for (int i = 0; nests && i < count; i++) cudnnBackendDestroyDescriptor(values[i]);
    return free(values), status;
}

static int read_from(struct reader *r, void **made, int depth) {
    int kind, name;
    TRY(next(r, &kind));
    if (depth > DEEPEST || kind == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR) return BAD;
    TRY(cudnnBackendCreateDescriptor(kind, made));
    for (;;) {
        TRY(next(r, &name));
        if (name < 0) return cudnnBackendFinalize(*made);
        TRY(read_attribute(r, *made, name, depth));
    }
}

int read_back(void **made, const char *text, size_t length) {
    struct reader r = {fmemopen((void *)text, length, "r"), length};
    long long format = 0;
    if (!r.in) return CUDNN_STATUS_ALLOC_FAILED;
    bool is_ours = fscanf(r.in, " [%12lld", &format) == 1 && format == FORMAT;
    if (!is_ours)
        ptxc_say(
            "a stored cuDNN plan was not made under ptxc\n  help: have the program make it again");
    int status = is_ours ? read_from(&r, made, 0) : REFUSED;
    return fclose(r.in), status;
}
