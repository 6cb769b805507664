/* Matrices of any type and storage, each with a copy in which the CPU works out what to expect. */
#pragma once
#include <complex.h>
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "check.h"

typedef double complex Z;
enum { S = CUDA_R_32F, D = CUDA_R_64F, C = CUDA_C_32F, ZZ = CUDA_C_64F, H = CUDA_R_16F };
enum { BF = CUDA_R_16BF, I8 = CUDA_R_8I, CI8 = CUDA_C_8I, I32 = CUDA_R_32I };
enum { E4M3 = CUDA_R_8F_E4M3, E5M2 = CUDA_R_8F_E5M2 };
enum { COL, ROW, COL32, COL4_4R2_8C, COL32_2R_4R4, BAND, PACKED, VECTOR }; /* first, cuBLASLt's */
enum { GENERAL, SYMMETRIC, HERMITIAN, TRIANGULAR };

typedef struct {
    int type, storage, kind, upper, unit;
    bool on_host;
    long rows, columns, batches, below, above; /* the last two count a band's diagonals */
    long ld, stride, size;                     /* a vector's ld is its increment */
    void *data, **list;
    Z *want; /* NaN where anything will do */
} Matrix;

static _Thread_local Matrix matrices[48];
static _Thread_local int matrix_count;
static _Thread_local unsigned seed;

static inline int pick(int count) { return ((seed = seed * 1664525 + 1013904223) >> 16) % count; }
static inline bool is_complex(int type) { return type == C || type == ZZ || type == CI8; }
static inline int real_of(int type) {
    return type == C ? S : type == ZZ ? D : type == CI8 ? I8 : type;
}

static inline int size_of(int type) {
    if (is_complex(type)) return 2 * size_of(real_of(type));
    return type == D ? 8 : type == S || type == I32 ? 4 : type == H || type == BF ? 2 : 1;
}

static inline double load(int type, const void *at) {
    if (type == S) return *(const float *)at;
    if (type == D) return *(const double *)at;
    if (type == I32) return *(const int *)at;
    if (type == I8) return *(const int8_t *)at;
    int width = 8 * size_of(type), digits = type == H ? 10 : type == BF ? 7 : type == E4M3 ? 3 : 2;
    int bits = width == 8 ? *(const uint8_t *)at : *(const uint16_t *)at;
    int exponent = (bits & ((1 << (width - 1)) - 1)) >> digits,
        bias = (1 << (width - digits - 2)) - 1;
    double size = ldexp((bits & ((1 << digits) - 1)) + (exponent ? 1 << digits : 0),
                        (exponent ?: 1) - bias - digits);
    return bits >> (width - 1) ? -size : size;
}

static inline void store(int type, void *at, double value) {
    if (type == S) *(float *)at = value;
    else if (type == D) *(double *)at = value;
    else if (type == I32) *(int *)at = value;
    else if (type == I8) *(int8_t *)at = value;
    else { /* a narrow float's bits rise with its size */
        uint16_t bits = 0, sign = 1 << (8 * size_of(type) - 1);
        for (uint16_t bit = sign / 2; bit; bit /= 2)
            if (load(type, &(uint16_t){bits | bit}) <= fabs(value)) bits |= bit;
        memcpy(at, &(uint16_t){bits | (value < 0 ? sign : 0)}, size_of(type));
    }
}

/* NULL for an element that is not stored. */
static inline Z *place(const Matrix *m, long batch, long i, long j) {
    Z *first = m->want + batch * m->stride, *group = first + j / 32 * m->ld;
    if (m->kind != GENERAL && (m->upper ? i > j : i < j)) return NULL;
    switch (m->storage) {
    case ROW: return first + i * m->ld + j;
    case COL32: return group + i * 32 + j % 32;
    case COL4_4R2_8C:
        return group + i / 8 * 256 + i % 2 * 128 + j % 32 / 4 * 16 + i % 8 / 2 * 4 + j % 4;
    case COL32_2R_4R4:
        return group + i / 32 * 1024 + ((i % 8 / 2 * 4 + i % 32 / 8) * 2 + i % 2) * 32 + j % 32;
    case BAND:
        return i - j > m->below || j - i > m->above ? NULL : first + j * m->ld + m->above + i - j;
    case PACKED: return first + i + (m->upper ? j * (j + 1) : j * (2 * m->rows - j - 1)) / 2;
    case VECTOR: return first + (m->ld < 0 ? i + 1 - m->rows : i) * m->ld;
    default: return first + j * m->ld + i;
    }
}

static inline Z at(const Matrix *m, int op, long batch, long i, long j) {
    if (op) return op == CUBLAS_OP_T ? at(m, 0, batch, j, i) : conj(at(m, 0, batch, j, i));
    Z *here = place(m, batch, i, j), *mirror = m->kind ? place(m, batch, j, i) : NULL;
    if (here) return i == j && m->unit ? 1 : *here;
    return !mirror || m->kind == TRIANGULAR ? 0 : m->kind == HERMITIAN ? conj(*mirror) : *mirror;
}

#define EACH(m)                                 \
    for (long b = 0; b < (m)->batches; b++)     \
        for (long j = 0; j < (m)->columns; j++) \
            for (long i = 0; i < (m)->rows; i++)

static inline Matrix *upload(Matrix *m) {
    int part = real_of(m->type), size = size_of(m->type);
    char *bytes = malloc(m->size * size);
    for (long i = 0; i < m->size; i++) {
        store(part, bytes + i * size, creal(m->want[i]));
        if (part != m->type) store(part, bytes + i * size + size / 2, cimag(m->want[i]));
    }
    OK(cudaMemcpy(m->data, bytes, m->size * size, cudaMemcpyDefault) ?: cudaStreamSynchronize(0));
    free(bytes);
    return m;
}

/* Of small integers. No two have the same leading dimension, unless one is asked for. */
static inline Matrix *make(Matrix given) {
    Matrix *m = &matrices[matrix_count++];
    *m = given, m->columns = m->columns ?: 1, m->batches = m->batches ?: 1;
    long lines = m->storage == ROW || m->storage == VECTOR ? m->rows : m->columns;
    long least = m->storage == ROW    ? m->columns
                 : m->storage == BAND ? m->below + m->above + 1
                                      : m->rows;
    if (m->storage >= COL32 && m->storage <= COL32_2R_4R4)
        lines = (m->columns + 31) / 32, m->ld = (m->rows + 31) / 32 * 1024;
    m->ld = m->ld ?: least + 16 * matrix_count;
    m->stride = labs(m->ld) * lines + 16 * matrix_count, m->size = m->stride * m->batches;
    m->want = malloc(m->size * sizeof(Z));
    for (long i = 0; i < m->size; i++)
        m->want[i] = pick(5) - 2 + is_complex(m->type) * (pick(5) - 2) * I;
    for (long b = 0; b < m->batches && m->kind >= HERMITIAN; b++)
        for (long i = 0; i < m->rows; i++) *place(m, b, i, i) = 2 << pick(2);
    /* On gfx942 rocBLAS reads past a batch that it is given as pointers, and discards that. */
    long room = m->size + (m->batches - 1) * m->stride;
    if (m->on_host) m->data = malloc(room * size_of(m->type));
    else OK(cudaMalloc(&m->data, room * size_of(m->type)));
    return upload(m);
}

/* The batch as an array of pointers on the device. */
static inline void *listed(Matrix *m) {
    void *pointers[8];
    for (long b = 0; b < m->batches; b++)
        pointers[b] = (char *)m->data + b * m->stride * size_of(m->type);
    OK(cudaMalloc((void **)&m->list, sizeof pointers));
    OK(cudaMemcpy(m->list, pointers, sizeof pointers, cudaMemcpyDefault)
           ?: cudaStreamSynchronize(0));
    return m->list;
}

/* c = alpha op(a) op(x) + beta c, where c is stored. It may be one of the factors. */
static inline void multiply(Matrix *c, Z alpha, const Matrix *a, int op_a, const Matrix *x,
                            int op_x, Z beta) {
    Z *sums = calloc(c->size, sizeof(Z));
    EACH (c) {
        for (long l = 0; place(c, b, i, j) && l < (op_a ? a->rows : a->columns); l++)
            sums[place(c, b, i, j) - c->want] += at(a, op_a, b, i, l) * at(x, op_x, b, l, j);
    }
    EACH (c) {
        Z *to = place(c, b, i, j);
        if (to) *to = alpha * sums[to - c->want] + beta * *to;
    }
    free(sums);
}

/* Whether all matrices, inputs and padding too, hold what is expected. It frees them. */
static inline bool are_right(double slack) {
    bool right = true;
    OK(cudaStreamSynchronize(0));
    for (Matrix *m = matrices; m < matrices + matrix_count; m++) {
        int part = real_of(m->type), size = size_of(m->type);
        double error = part == D    ? 1e-10
                       : part == S  ? 1e-4
                       : part == H  ? 1e-3
                       : part == BF ? 8e-3
                                    : 0;
        if (part == E4M3 || part == E5M2) error = part == E4M3 ? 1. / 16 : 1. / 8;
        char *bytes = malloc(m->size * size);
        OK(cudaMemcpy(bytes, m->data, m->size * size, cudaMemcpyDefault));
        for (long i = 0; i < m->size && right; i++) {
            Z got = load(part, bytes + i * size), want = m->want[i];
            if (part != m->type) got += load(part, bytes + i * size + size / 2) * I;
            right = isnan(creal(want)) || cabs(got - want) <= (error + slack) * (1 + cabs(want));
            if (!right)
                printf("\nFAILED: matrix %td has %g%+gi at %ld, not %g%+gi: ", m - matrices,
                       creal(got), cimag(got), i, creal(want), cimag(want));
        }
        free(bytes), free(m->want);
        if (m->on_host) free(m->data);
        else OK(cudaFree(m->data) ?: cudaFree(m->list));
    }
    matrix_count = 0;
    return right;
}
