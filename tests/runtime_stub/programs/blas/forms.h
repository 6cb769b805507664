/* Calling one routine in each of its forms, so that one test serves for them all. */
#pragma once
#include <cublasXt.h>
#include <dlfcn.h>
#include <stdarg.h>

#include "matrices.h"

/* The 64-bit form is captured, with its scalars in device memory. Xt gets most of its matrices in
 * the host's. */
enum { PLAIN, WIDE, LEGACY, XT, FORMS };
enum { M = 5, N = 4, K = 3, BATCH = 2 };

static cublasHandle_t blas;
static cublasXtHandle_t xt;
static int form, type, variant;
static void *function;
static cudaStream_t stream;
static bool is_captured;

static inline Matrix *shaped(Matrix m) {
    m.on_host = form == XT && matrix_count % 4 != 3;
    return make(m);
}
#define MATRIX(...) shaped((Matrix){type, __VA_ARGS__})
#define TYPED(...) shaped((Matrix){__VA_ARGS__})
#define OPERAND(t, op, r, c, n) TYPED(t, .rows = op ? c : r, .columns = op ? r : c, .batches = n)

static inline Matrix *vector_of(int type, long count, long step, long batches) {
    return TYPED(type, VECTOR, .rows = count, .ld = step, .batches = batches);
}

/* Values that lie where the pointer mode says. */
static inline Matrix *scalars(int type, long count, const Z *values) {
    Matrix *m = make((Matrix){type, VECTOR, .rows = count, .ld = 1, .on_host = form != WIDE});
    for (long i = 0; i < count; i++) m->want[i] = is_complex(type) ? values[i] : creal(values[i]);
    return upload(m);
}
static inline Matrix *scalar(int type, Z value) { return scalars(type, 1, &value); }

/* Ends the capture, and runs it. */
static inline int replay(cudaStream_t stream) {
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    return cudaStreamEndCapture(stream, &graph) ?: cudaGraphInstantiate(&ready, graph, 0) ?: cudaGraphLaunch(ready, stream)
        ?: cudaStreamSynchronize(stream) ?: cudaGraphExecDestroy(ready) ?: cudaGraphDestroy(graph);
}

/* A letter for each argument:
 *   i  an int    l  a long    o u d e  an operation, a fill mode, a diagonal and a side
 *   p  a pointer              s  a scalar, by value in the legacy form    r  a result, returned
 * there a  a matrix's address     m  that, and its ld     x  the address, the type and the ld t  a
 * matrix's type        n  its stride           M X  as m and x, with an array of pointers On
 * x86-64, integers and floats are passed apart, so one type of function serves for all. */
static inline void run(const char *letters, ...) {
    long ints[28] = {form == XT ? (long)xt : (long)blas}, *next = ints + (form != LEGACY);
    double floats[6] = {0}, *next_float = floats;
    Matrix *result = NULL;
    va_list given;
    va_start(given, letters);
    for (; *letters; letters++) {
        const char letter = *letters, *names = letter == 'o'   ? "NtC"
                                               : letter == 'u' ? "lU"
                                               : letter == 'd' ? "NU"
                                                               : "Lr";
        if (strchr("ioude", letter)) {
            int value = va_arg(given, int);
            *next++ = form == LEGACY && letter != 'i' ? names[value] : value;
            continue;
        }
        Matrix *m = va_arg(given, Matrix *);
        if (letter == 'l' || letter == 'p') *next++ = (long)m;
        else if (letter == 't') *next++ = m->type;
        else if (letter == 'n') *next++ = m->stride;
        else if (letter == 'r' && form == LEGACY) result = m;
        else if (letter == 's' && form == LEGACY)
            memcpy(next_float, m->data, size_of(m->type)), next_float += 1 + (m->type == ZZ);
        else *next++ = (long)(letter == 'M' || letter == 'X' ? listed(m) : m->data);
        if (letter == 'x' || letter == 'X') *next++ = m->type;
        if (strchr("mxMX", letter)) *next++ = m->ld;
    }
    va_end(given);
#define FOUR(x, i) x[i], x[i + 1], x[i + 2], x[i + 3]
#define CALL(Result)                                                                              \
    ((Result(*)(long, ...))function)(FOUR(ints, 0), FOUR(ints, 4), FOUR(ints, 8), FOUR(ints, 12), \
                                     FOUR(ints, 16), FOUR(ints, 20), FOUR(floats, 0))
    int status;
    if (is_captured) OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    if (result && result->type != I32) memcpy(result->data, (Z[]){CALL(Z)}, size_of(result->type));
    else if (status = CALL(int), result) *(int *)result->data = status;
    if (form == LEGACY) status = ((int (*)(void))dlsym(NULL, "cublasGetError"))();
    if (is_captured) {
        int error = replay(stream);
        status = status ?: error;
    }
    if (status) printf("\nFAILED with status %d: ", status);
}

/* The words are the routine's names, each after a letter for its type. */
typedef struct {
    const char *names;
    void (*test)(void);
    int variant;
} Routine;

static inline void *find(const char *format, const char *stem, char *name) {
    sprintf(name, format, stem);
    return dlsym(NULL, name);
}

static inline void test_each_form(const char *stem, const Routine *routine) {
    char name[64];
    bool is_v2 = find("cublas%s_v2", stem, name);
    const char *formats[] = {is_v2 ? "cublas%s_v2" : "cublas%s",
                             is_v2 ? "cublas%s_v2_64" : "cublas%s_64", is_v2 ? "cublas%s" : "no%s",
                             "cublasXt%s"};
    for (form = 0; form < FORMS; form++) {
        if (!(function = find(formats[form], stem, name))) continue;
        OK(cublasSetPointerMode(blas, form == WIDE ? CUBLAS_POINTER_MODE_DEVICE
                                                   : CUBLAS_POINTER_MODE_HOST));
        variant = routine->variant, is_captured = form == WIDE;
        routine->test();
        are_right(0);
        printf("%s ", name);
    }
}

/* "?" stands for each of the letters before the colon. Without one, they only give the types. */
static inline int test_routines(const Routine *routines, int count) {
    OK(cudaStreamCreate(&stream) ?: cublasCreate(&blas) ?: cublasSetStream(blas, stream));
    OK(((int (*)(void))dlsym(NULL, "cublasInit"))());
    OK(cublasXtCreate(&xt));
    OK(cublasXtDeviceSelect(xt, 1, (int[]){0}));
    for (const Routine *routine = routines; routine < routines + count; routine++) {
        const char *colon = strchr(routine->names, ':');
        for (const char *letter = routine->names; letter < colon; letter++) {
            char stem[48];
            strcpy(stem, colon + 1);
            if (strchr(stem, '?')) *strchr(stem, '?') = *letter;
            const char *letters = "SDCZHBIJ";
            type = (int[]){S, D, C, ZZ, H, BF, I8, CI8}[strchr(letters, *letter & ~32) - letters];
            test_each_form(stem, routine);
        }
        printf("\n"), fflush(stdout);
    }
    OK(cublasXtDestroy(xt));
    OK(((int (*)(void))dlsym(NULL, "cublasShutdown"))());
    OK(cublasDestroy(blas));
    return 0;
}
