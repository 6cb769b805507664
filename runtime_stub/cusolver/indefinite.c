/* Solving with sytrf's factors, for which ROCm has no routine. It is done on the host. */
#include "cusolver/cusolver.h"
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* The upper form is the lower one with every index counted from the other end. */
struct factors {
    int64_t n;
    bool is_upper;
    const Number *a;
    const int64_t *pivots;
};

static int64_t place(const struct factors *f, int64_t i) { return f->is_upper ? f->n - 1 - i : i; }
#define A(i, j) f->a[place(f, i) + place(f, j) * f->n]
#define X(i) x[place(f, i)]

/* A negative pivot marks both rows of a block of two. */
static int width(const struct factors *f, int64_t k) {
    return f->pivots && f->pivots[place(f, k)] < 0 ? 2 : 1;
}

static void interchange(const struct factors *f, Number *x, int64_t k) {
    if (!f->pivots) return;
    Number *other = &x[llabs(f->pivots[place(f, k)]) - 1], held = *other;
    *other = X(k), X(k) = held;
}

static int check_pivots(const struct factors *f) {
    for (int64_t k = 0; f->pivots && k < f->n; k++)
        if (!f->pivots[k] || f->pivots[k] > f->n || f->pivots[k] < -f->n) return INVALID;
    for (int64_t k = 0; k < f->n; k += width(f, k))
        if (width(f, k) == 2 && (k + 1 == f->n || width(f, k + 1) == 1)) return INVALID;
    return 0;
}

static void solve(const struct factors *f, Number *x) {
    for (int64_t k = 0, end; k < f->n; k = end) {
        end = k + width(f, k);
        interchange(f, x, end - 1);
        for (int64_t j = k; j < end; j++)
            for (int64_t i = end; i < f->n; i++) X(i) -= A(i, j) * X(j);
        if (end == k + 1) {
            X(k) /= A(k, k);
            continue;
        }
        /* The block's largest element is off its diagonal, so dividing by that cannot overflow. */
        Number off = A(k + 1, k), p = A(k, k) / off, q = A(k + 1, k + 1) / off;
        Number first = X(k) / off, second = X(k + 1) / off;
        X(k) = (q * first - second) / (p * q - 1);
        X(k + 1) = (p * second - first) / (p * q - 1);
    }
    for (int64_t end = f->n; end > 0; end -= width(f, end - 1)) {
        for (int64_t j = end - width(f, end - 1); j < end; j++)
            for (int64_t i = end; i < f->n; i++) X(j) -= A(i, j) * X(i);
        interchange(f, x, end - 1);
    }
}

static int check_fill(int fill) {
    return fill == CUBLAS_FILL_MODE_LOWER || fill == CUBLAS_FILL_MODE_UPPER ? 0 : INVALID;
}

#define SYTRS                                                                                \
    Solver solver, int fill, int64_t n, int64_t count, int type, const void *a, int64_t lda, \
        const int64_t *pivots, int b_type, void *b, int64_t ldb
#define CHECK_SYTRS (check_fill(fill) ?: ALIKE(type, b_type) ?: SIZES(n, count, lda, ldb))

int cusolverDnXsytrs_bufferSize(SYTRS, size_t *device, size_t *host) {
    return CHECK_SYTRS ?: ask_bytes(solver, 0, device, host);
}

int cusolverDnXsytrs(SYTRS, WORKSPACES, int *info) {
    OWNED Number *whole = NULL, *x = NULL;
    OWNED void *order = NULL;
    struct matrix sides = MATRIX(type, b, n, count, ldb);
    TRY(CHECK_SYTRS ?: download(solver, &whole, MATRIX(type, a, n, n, lda)));
    if (pivots) TRY(read_bytes(solver, &order, pivots, n * sizeof *pivots));
    struct factors f = {n, fill == CUBLAS_FILL_MODE_UPPER, whole, order};
    TRY(check_pivots(&f) ?: download(solver, &x, sides));
    for (int64_t j = 0; j < count; j++) solve(&f, x + j * n);
    return upload(solver, sides, x) ?: set_info(solver, info, 0);
}

static int invert(Solver solver, int fill, struct matrix a, const int *pivots, int *info) {
    const int64_t n = a.rows;
    OWNED Number *whole = NULL, *inverse = NULL;
    OWNED void *narrow = NULL;
    TRY(check_fill(fill) ?: SIZES(n) ?: read_bytes(solver, &narrow, pivots, n * sizeof *pivots));
    TRY(download(solver, &whole, a) ?: download(solver, &inverse, a));
    OWNED int64_t *order = calloc(n + 1, sizeof *order);
    OWNED Number *x = calloc(n + 1, sizeof *x);
    if (!order || !x) return NO_MEMORY;
    for (int64_t i = 0; i < n; i++) order[i] = ((int *)narrow)[i];
    const struct factors *f = &(struct factors){n, fill == CUBLAS_FILL_MODE_UPPER, whole, order};
    TRY(check_pivots(f));
    for (int64_t k = 0; k < n; k++)
        if (width(f, k) == 1 && A(k, k) == 0) return set_info(solver, info, place(f, k) + 1);
    for (int64_t j = 0; j < n; j++) {
        for (int64_t i = 0; i < n; i++) X(i) = i == j;
        solve(f, x);
        for (int64_t i = j; i < n; i++) inverse[place(f, i) + place(f, j) * n] = X(i);
    }
    return upload(solver, a, inverse) ?: set_info(solver, info, 0);
}

#define FORMS(L, T, R, TYPE)                                                                   \
    int cusolverDn##L##sytri_bufferSize(Solver solver, int fill, int n, T *a, int lda,         \
                                        const int *pivots, int *size) {                        \
        return ask_elements(solver, 0, TYPE, size);                                            \
    }                                                                                          \
    int cusolverDn##L##sytri(Solver solver, int fill, int n, T *a, int lda, const int *pivots, \
                             T *work, int size, int *info) {                                   \
        return invert(solver, fill, MATRIX(TYPE, a, n, n, lda), pivots, info);                 \
    }
EACH_TYPE(FORMS)
