/* Solving a dense system in one call: in its own precision, with no refining. */
#include "cusolver/cusolver.h"
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* The caller's A and B stay as they are, so the workspace has copies, and room for pivots. */
static size_t bytes_of(int type, size_t rows, size_t cols) {
    return aligned(rows * cols * size_of(type));
}

static size_t room(int type, int m, int n, int count) {
    return bytes_of(type, m, n) + bytes_of(type, m, count) + n * sizeof(int);
}

static int ask(Solver solver, int type, int m, int n, int count, size_t *size) {
    TRY(ALIKE(type) ?: SIZES(m, n, count));
    if (m < n) return CUSOLVER_STATUS_NOT_SUPPORTED;
    return ask_bytes(solver, room(type, m, n, count), size, &(size_t){0});
}

int least_squares(Solver solver, struct matrix a, struct matrix b, int *info) {
    int steps;
    return from_hipsolver(BY_TYPE(a.type, hipsolverDnSSgels, hipsolverDnDDgels, hipsolverDnCCgels,
                                  hipsolverDnZZgels, solver->hip, a.rows, a.cols, b.cols, a.at,
                                  a.ld, b.at, b.ld, b.at, b.ld, NULL, 0, &steps, info),
                          "gels");
}

static int solve(Solver solver, bool by_lu, struct matrix a, int *pivots, struct matrix b,
                 struct matrix x, char *work, size_t size, int *steps, int *info) {
    const int type = a.type, m = a.rows, n = a.cols, count = b.cols, ld = m ?: 1;
    TRY(ask(solver, type, m, n, count, &(size_t){0}));
    if (!work || !steps || size < room(type, m, n, count)) return INVALID;
    struct matrix factors = MATRIX(type, work, m, n, ld);
    struct matrix sides = MATRIX(type, work += bytes_of(type, m, n), m, count, ld);
    pivots = pivots ?: (int *)(work + bytes_of(type, m, count));
    *steps = 0;
    TRY(copy(solver, factors, a) ?: copy(solver, sides, b));
    TRY(!by_lu
            ? least_squares(solver, factors, sides, info)
            : from_hipsolver(BY_TYPE(type, hipsolverDnSSgesv, hipsolverDnDDgesv, hipsolverDnCCgesv,
                                     hipsolverDnZZgesv, solver->hip, n, count, factors.at, ld,
                                     pivots, sides.at, ld, sides.at, ld, NULL, 0, steps, info),
                             "gesv"));
    return copy(solver, x, sides);
}

#define SIDES(T) T *b, int ldb, T *x, int ldx
#define RESULTS void *work, size_t size, int *steps, int *info
#define SOLVE(type, by_lu, m, pivots)                                                        \
    solve(solver, by_lu, MATRIX(type, a, m, n, lda), pivots, MATRIX(type, b, m, count, ldb), \
          MATRIX(type, x, n, count, ldx), work, size, steps, info)

#define FORMS(L, T, R, TYPE)                                                                     \
    int cusolverDn##L##L##gesv_bufferSize(Solver solver, int n, int count, T *a, int lda,        \
                                          int *pivots, SIDES(T), void *work, size_t *size) {     \
        return ask(solver, TYPE, n, n, count, size);                                             \
    }                                                                                            \
    int cusolverDn##L##L##gesv(Solver solver, int n, int count, T *a, int lda, int *pivots,      \
                               SIDES(T), RESULTS) {                                              \
        return SOLVE(TYPE, true, n, pivots);                                                     \
    }                                                                                            \
    int cusolverDn##L##L##gels_bufferSize(Solver solver, int m, int n, int count, T *a, int lda, \
                                          SIDES(T), void *work, size_t *size) {                  \
        return ask(solver, TYPE, m, n, count, size);                                             \
    }                                                                                            \
    int cusolverDn##L##L##gels(Solver solver, int m, int n, int count, T *a, int lda, SIDES(T),  \
                               RESULTS) {                                                        \
        return SOLVE(TYPE, false, m, NULL);                                                      \
    }
EACH_TYPE(FORMS)

typedef struct cusolverDnIRSParams {
    int type, most_steps;
} *How;
typedef struct cusolverDnIRSInfos {
    int most_steps;
} *Told;
enum {
    NO_HOW = CUSOLVER_STATUS_IRS_PARAMS_NOT_INITIALIZED,
    NO_TOLD = CUSOLVER_STATUS_IRS_INFOS_NOT_INITIALIZED,
};

int cusolverDnIRSParamsCreate(How *made) {
    if (!made) return INVALID;
    if (!(*made = malloc(sizeof **made))) return NO_MEMORY;
    return **made = (struct cusolverDnIRSParams){.type = -1, .most_steps = 50}, 0;
}

int cusolverDnIRSInfosCreate(Told *made) {
    return !made ? INVALID : (*made = calloc(1, sizeof **made)) ? 0 : NO_MEMORY;
}

int cusolverDnIRSParamsDestroy(How how) { return how ? free(how), 0 : NO_HOW; }
int cusolverDnIRSInfosDestroy(Told told) { return told ? free(told), 0 : NO_TOLD; }

int cusolverDnIRSParamsSetSolverMainPrecision(How how, int precision) {
    if (!how) return NO_HOW;
    how->type = precision == CUSOLVER_R_32F   ? CUDA_R_32F
                : precision == CUSOLVER_R_64F ? CUDA_R_64F
                : precision == CUSOLVER_C_32F ? CUDA_C_32F
                : precision == CUSOLVER_C_64F ? CUDA_C_64F
                                              : -1;
    return 0;
}

int cusolverDnIRSParamsSetSolverPrecisions(How how, int precision, int lowest) {
    return cusolverDnIRSParamsSetSolverMainPrecision(how, precision);
}

static int give(int *out, int value) { return out ? *out = value, 0 : INVALID; }
int cusolverDnIRSParamsSetMaxIters(How how, int n) {
    return how ? give(&how->most_steps, n) : NO_HOW;
}
int cusolverDnIRSParamsGetMaxIters(How how, int *n) {
    return how ? give(n, how->most_steps) : NO_HOW;
}
int cusolverDnIRSInfosGetMaxIters(Told told, int *n) {
    return told ? give(n, told->most_steps) : NO_TOLD;
}
int cusolverDnIRSInfosGetNiters(Told told, int *n) { return told ? give(n, 0) : NO_TOLD; }
int cusolverDnIRSInfosGetOuterNiters(Told told, int *n) { return told ? give(n, 0) : NO_TOLD; }

static int check(How how) {
    return !how ? NO_HOW : how->type < 0 ? CUSOLVER_STATUS_IRS_PARAMS_INVALID_PREC : 0;
}

static int begin(How how, Told told) {
    return check(how) ?: told ? give(&told->most_steps, how->most_steps) : NO_TOLD;
}

int cusolverDnIRSXgels_bufferSize(Solver solver, How how, int m, int n, int count, size_t *size) {
    return check(how) ?: ask(solver, how->type, m, n, count, size);
}

int cusolverDnIRSXgesv_bufferSize(Solver solver, How how, int n, int count, size_t *size) {
    return cusolverDnIRSXgels_bufferSize(solver, how, n, n, count, size);
}

int cusolverDnIRSXgels(Solver solver, How how, Told told, int m, int n, int count, void *a, int lda,
                       SIDES(void), RESULTS) {
    return begin(how, told) ?: SOLVE(how->type, false, m, NULL);
}

int cusolverDnIRSXgesv(Solver solver, How how, Told told, int n, int count, void *a, int lda,
                       SIDES(void), RESULTS) {
    return begin(how, told) ?: SOLVE(how->type, true, n, NULL);
}
