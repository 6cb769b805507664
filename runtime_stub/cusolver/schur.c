/* The eigenvalues and eigenvectors of a general matrix, on the host.
 *
 * Francis's double shifts keep a real matrix real, so its pairs come out as exact conjugates. */
#include <float.h>
#include <math.h>

#include "cusolver/cusolver.h"

/* The given matrix is Z H Z' throughout. Without Z, only the active block of H is kept up. */
struct schur {
    size_t n;
    Number *h, *z;
    size_t first, end; /* the rows and columns that are kept up */
    Number *spare;
};
#define H(i, j) s->h[(i) + (j) * s->n]

static double magnitude(Number x) { return fabs(creal(x)) + fabs(cimag(x)); }

/* Scales to unit length, and returns the length that it had. */
static double normalise(Number *x, size_t count) {
    double largest = 0, sum = 0;
    for (size_t i = 0; i < count; i++) largest = fmax(largest, magnitude(x[i]));
    if (!largest) return 0;
    for (size_t i = 0; i < count; i++) x[i] /= largest, sum += creal(x[i] * conj(x[i]));
    for (size_t i = 0; i < count; i++) x[i] /= sqrt(sum);
    return largest * sqrt(sum);
}

static void reflect_columns(const struct schur *s, Number *columns, size_t first, size_t end,
                            const Number *u, size_t count) {
    Number *sums = s->spare;
    for (size_t i = first; i < end; i++) sums[i] = 0;
    for (size_t j = 0; j < count; j++)
        for (size_t i = first; i < end; i++) sums[i] += columns[i + j * s->n] * u[j];
    for (size_t j = 0; j < count; j++) {
        const Number factor = 2 * conj(u[j]);
        for (size_t i = first; i < end; i++) columns[i + j * s->n] -= sums[i] * factor;
    }
}

/* Applies to rows and columns `at` onward the reflection that takes u to its first axis. Those
 * rows are zero before column `from`, and those columns from row `below` on. */
static void reflect(const struct schur *s, Number *u, size_t count, size_t at, size_t from,
                    size_t below) {
    size_t used = count;
    while (used > 1 && u[used - 1] == 0) used--;
    if (used == 1) return;
    normalise(u, used);
    u[0] += u[0] == 0 ? 1 : u[0] / cabs(u[0]);
    normalise(u, used);
    for (size_t j = from; j < s->end; j++) {
        Number sum = 0, *column = &H(at, j);
        for (size_t i = 0; i < used; i++) sum += conj(u[i]) * column[i];
        for (size_t i = 0; i < used; i++) column[i] -= 2 * sum * u[i];
    }
    reflect_columns(s, &H(0, at), s->first, below, u, used);
    if (s->z) reflect_columns(s, s->z + at * s->n, 0, s->n, u, used);
}

/* Makes zeros of all but the first of the `count` elements under a column's diagonal. */
static void clear_column(const struct schur *s, size_t column, size_t count, size_t below) {
    Number *u = s->spare + s->n;
    for (size_t i = 0; i < count; i++) u[i] = H(column + 1 + i, column);
    reflect(s, u, count, column + 1, column, below);
    for (size_t i = 1; i < count; i++) H(column + 1 + i, column) = 0;
}

/* Evens out each row against its column, by powers of two, which lose nothing. */
static void balance(const struct schur *s, double *scales) {
    for (size_t i = 0; i < s->n; i++) scales[i] = 1;
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (size_t i = 0; i < s->n; i++) {
            double column = 0, row = 0;
            for (size_t j = 0; j < s->n; j++)
                column += magnitude(H(j, i)), row += magnitude(H(i, j));
            if (!column || !row) continue;
            double factor = ldexp(1, (ilogb(row) - ilogb(column)) / 2);
            if (column * factor + row / factor >= 0.95 * (column + row)) continue;
            if (abs(ilogb(scales[i]) + ilogb(factor)) > 400) continue;
            for (size_t j = 0; j < s->n; j++)
                if (j != i) H(j, i) *= factor, H(i, j) /= factor;
            scales[i] *= factor, has_changed = true;
        }
    }
}

/* One step on the rows from `top` to `last`. Every tenth takes other shifts, to break a cycle. */
static void francis_step(const struct schur *s, size_t top, size_t last, int step) {
    Number a = H(last - 1, last - 1), d = H(last, last),
           off = H(last - 1, last) * H(last, last - 1);
    if (step % 10 == 0) {
        double size = magnitude(H(last, last - 1)) + magnitude(H(last - 1, last - 2));
        a = d = d + 0.75 * size, off = -0.4375 * size * size;
    }
    const Number corner = H(top, top), under = H(top + 1, top);
    Number u[3] = {(corner - a) * (corner - d) - off + H(top, top + 1) * under,
                   under * ((corner - a) + (H(top + 1, top + 1) - d)), under * H(top + 2, top + 1)};
    reflect(s, u, 3, top, top, (top + 3 < last ? top + 3 : last) + 1);
    for (size_t k = top; k + 2 <= last; k++)
        clear_column(s, k, k + 3 <= last ? 3 : 2, (k + 4 < last ? k + 4 : last) + 1);
}

/* Leaves blocks of one or two rows on the diagonal. Returns how many rows it could not split. */
static size_t iterate(struct schur *s) {
    size_t end = s->n;
    for (int step = 1; end > 1 && step < 300; step++) {
        size_t top = end - 1;
        for (; top; top--) {
            /* Beside tiny eigenvalues a block may never get that exact; the matrix's norm is 1. */
            double near = magnitude(H(top - 1, top - 1)) + magnitude(H(top, top)) + (step > 30);
            if (magnitude(H(top, top - 1)) <= fmax(DBL_EPSILON * near, 1e-150)) break;
        }
        if (top) H(top, top - 1) = 0;
        if (!s->z) s->first = top, s->end = end;
        if (end - top <= 2) end = top, step = 0;
        else francis_step(s, top, end - 1, step);
    }
    return end > 1 ? end : 0;
}

/* Makes the block of two rows at k triangular. */
static void split(struct schur *s, size_t k, bool is_real) {
    const Number half = (H(k, k) - H(k + 1, k + 1)) / 2, mean = H(k + 1, k + 1) + half;
    const Number square = half * half + H(k, k + 1) * H(k + 1, k);
    const bool is_pair = is_real && creal(square) < 0;
    Number root = is_pair ? sqrt(-creal(square)) * I : csqrt(square);
    if (creal(conj(half) * root) < 0) root = -root;
    if (!s->z) s->first = k, s->end = k + 2;
    reflect(s, (Number[]){half + root, H(k + 1, k)}, 2, k, k, k + 2);
    H(k + 1, k) = 0;
    if (is_pair) H(k, k) = mean + root, H(k + 1, k + 1) = mean - root;
}

/* Puts the k-th eigenvector in Z's k-th column, which only the later ones needed. */
static void find_vector(const struct schur *s, size_t k, const double *scales, bool is_real) {
    Number *x = s->spare, *v = s->z + k * s->n;
    const double least = fmax(DBL_EPSILON * magnitude(H(k, k)), 1e-150);
    for (size_t i = 0; i <= k; i++) x[i] = i == k ? 1 : -H(i, k);
    for (size_t j = k; j--;) {
        Number gap = H(j, j) - H(k, k);
        x[j] /= magnitude(gap) < least ? least : gap;
        if (magnitude(x[j]) > 1e50) normalise(x, k + 1);
        for (size_t i = 0; i < j; i++) x[i] -= H(i, j) * x[j];
    }
    for (size_t i = 0; i < s->n; i++) v[i] *= x[k];
    for (size_t j = 0; j < k; j++)
        for (size_t i = 0; i < s->n; i++) v[i] += s->z[i + j * s->n] * x[j];

    /* As in LAPACK, the largest component is real. */
    size_t largest = 0;
    for (size_t i = 0; i < s->n; i++)
        if (cabs(v[i] *= scales[i]) > cabs(v[largest])) largest = i;
    const Number phase = conj(v[largest]) / cabs(v[largest]);
    for (size_t i = 0; i < s->n; i++) {
        v[i] *= phase;
        if (i == largest || (is_real && !cimag(H(k, k)))) v[i] = creal(v[i]);
    }
    normalise(v, s->n);
}

int eigenpairs(int count, Number *matrix, bool is_real, Number *values, Number *vectors) {
    const size_t n = count;
    OWNED Number *spare = calloc(2 * n + 1, sizeof *spare);
    OWNED double *scales = calloc(n + 1, sizeof *scales);
    if (!spare || !scales) return -1;
    struct schur *s = &(struct schur){n, matrix, vectors, 0, n, spare};
    for (size_t i = 0; i < n; i++) values[i] = NAN;
    for (size_t i = 0; i < n * n; i++)
        if (!isfinite(magnitude(matrix[i]) * n)) return count;
    balance(s, scales);
    double largest = DBL_MIN;
    for (size_t i = 0; i < n * n; i++) largest = fmax(largest, magnitude(matrix[i]));
    const double norm = ldexp(1, ilogb(largest));
    for (size_t i = 0; i < n * n; i++) matrix[i] /= norm;
    for (size_t i = 0; vectors && i < n * n; i++) vectors[i] = i % (n + 1) == 0;

    for (size_t k = 0; k + 2 < n; k++) clear_column(s, k, n - k - 1, n);
    const size_t missing = iterate(s);
    for (size_t k = missing; k + 1 < n; k++)
        if (H(k + 1, k) != 0) split(s, k, is_real);
    for (size_t k = n; k-- > missing;) {
        values[k] = H(k, k) * norm;
        if (vectors && !missing) find_vector(s, k, scales, is_real);
    }
    return missing;
}
