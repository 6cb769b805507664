// cuSPARSE's older calls, which have a form for each type.
// build: -lcusparse
// cards: gfx1100 gfx942
// needs: rocm
#include "sparse.h"

const int m = 6, n = 12, k = 3;
constexpr auto LEVELS = CUSPARSE_SOLVE_POLICY_USE_LEVEL;
constexpr auto NUMERIC = CUSPARSE_ACTION_NUMERIC;

template <class T> void orders() {
    Matrix whole = scattered<T>(m, n);
    Sparse<T> a(whole, 1), b(n, m, a.nnz, 1);
    size_t size = 0;
#define TURN sparse, m, n, a.nnz, ARRAYS(a), ARRAYS(b), TYPE<T>, NUMERIC, ONE, CUSPARSE_CSR2CSC_ALG1
    OK(cusparseCsr2cscEx2_bufferSize(TURN, &size));
    OK(cusparseCsr2cscEx2(TURN, Array<char>(size)));
    NEAR(*b, transposed(whole));
    Array<int> rows(a.nnz), starts(m + 1), order(a.nnz);
    OK(cusparseXcsr2coo(sparse, a.starts, a.nnz, m, rows, ONE));
    TRUE(rows.get() == a.row_of.get());
    OK(cusparseXcoo2csr(sparse, rows, a.nnz, m, starts, ONE));
    TRUE(starts.get() == a.starts.get());

    Sparse<T> c(whole);
    std::vector<int> sorted = c.indices.get(), mixed = sorted, first = c.starts.get();
    for (int i = 0; i < m; i++) std::reverse(&mixed[0] + first[i], &mixed[0] + first[i + 1]);
    auto check = [&] {
        std::vector<int> moved = order.get();
        for (int &each : moved) each = mixed[unsigned(each) % mixed.size()];
        TRUE(c.indices.get() == sorted && moved == sorted);
    };
    auto mix = [&] {
        c.indices.set(mixed.data());
        OK(cusparseCreateIdentityPermutation(sparse, c.nnz, order));
    };
    mix();
    OK(cusparseXcsrsort_bufferSizeExt(sparse, m, n, c.nnz, c.starts, c.indices, &size));
    OK(cusparseXcsrsort(sparse, m, n, c.nnz, c.descr, c.starts, c.indices, order,
                        Array<char>(size)));
    check(), mix();
    OK(cusparseXcscsort_bufferSizeExt(sparse, n, m, c.nnz, c.starts, c.indices, &size));
    OK(cusparseXcscsort(sparse, n, m, c.nnz, c.descr, c.starts, c.indices, order,
                        Array<char>(size)));
    check(), mix();
    OK(cusparseXcoosort_bufferSizeExt(sparse, m, n, c.nnz, c.row_of, c.indices, &size));
    OK(cusparseXcoosortByColumn(sparse, m, n, c.nnz, c.row_of, c.indices, order,
                                Array<char>(size)));
    std::vector<int> columns = c.indices.get();
    TRUE(std::is_sorted(columns.begin(), columns.end()));
    OK(cusparseXcoosortByRow(sparse, m, n, c.nnz, c.row_of, c.indices, order, Array<char>(size)));
    check(), mix();

    csru2csrInfo_t info;
    Matrix meant = *c;
    OK(cusparseCreateCsru2csrInfo(&info));
    OK(OLD(csru2csr_bufferSizeExt)(sparse, m, n, c.nnz, ARRAYS(c), info, &size));
    Array<char> room(size);
    OK(OLD(csru2csr)(sparse, m, n, c.nnz, CSR(c), info, room));
    TRUE(c.indices.get() == sorted);
    NEAR(*c, meant);
    OK(OLD(csr2csru)(sparse, m, n, c.nnz, CSR(c), info, room));
    TRUE(c.indices.get() == mixed);
    NEAR(*c, meant);
    OK(cusparseDestroyCsru2csrInfo(info));
}

template <class T> void blocks() {
    Matrix whole = scattered<T>(m, n);
    Sparse<T> a(whole, 1);
    auto order = KIND<T> % 2 ? BY_ROW : BY_COLUMN;
    int count = 0, size = 0;
    Sparse<T> b(m / 2, n / 2, 0, 0, {2, 2, order});
    OK(cusparseXcsr2bsrNnz(sparse, order, m, n, a.descr, a.starts, a.indices, 2, b.descr, b.starts,
                           &count));
    b.resize(count);
    OK(OLD(csr2bsr)(sparse, order, m, n, CSR(a), 2, CSR(b)));
    NEAR(*b, whole);
    Sparse<T> c(m, n, b.nnz * 4, 1);
    OK(OLD(bsr2csr)(sparse, order, b.rows, b.cols, CSR(b), 2, CSR(c)));
    NEAR(*c, whole);

    Sparse<T> d(m / 2, n / 3, 0, 0, {2, 3, order});
    OK(OLD(csr2gebsr_bufferSize)(sparse, order, m, n, CSR(a), 2, 3, &size));
    Array<char> room(size);
    OK(cusparseXcsr2gebsrNnz(sparse, order, m, n, a.descr, a.starts, a.indices, d.descr, d.starts,
                             2, 3, &count, room));
    d.resize(count);
    OK(OLD(csr2gebsr)(sparse, order, m, n, CSR(a), CSR(d), 2, 3, room));
    NEAR(*d, whole);
    Sparse<T> e(m, n, d.nnz * 6);
    OK(OLD(gebsr2csr)(sparse, order, d.rows, d.cols, CSR(d), 2, 3, CSR(e)));
    NEAR(*e, whole);

    Sparse<T> f(m / 3, n / 4, 0, 1, {3, 4, order});
    OK(OLD(gebsr2gebsr_bufferSize)(sparse, order, d.rows, d.cols, d.nnz, CSR(d), 2, 3, 3, 4,
                                   &size));
    room = Array<char>(size);
    OK(cusparseXgebsr2gebsrNnz(sparse, order, d.rows, d.cols, d.nnz, d.descr, d.starts, d.indices,
                               2, 3, f.descr, f.starts, 3, 4, &count, room));
    f.resize(count);
    OK(OLD(gebsr2gebsr)(sparse, order, d.rows, d.cols, d.nnz, CSR(d), 2, 3, CSR(f), 3, 4, room));
    NEAR(*f, whole);

    Sparse<T> g(d.cols, d.rows, d.nnz, 0, {3, 2, order == BY_ROW ? BY_COLUMN : BY_ROW});
    OK(OLD(gebsr2gebsc_bufferSize)(sparse, d.rows, d.cols, d.nnz, ARRAYS(d), 2, 3, &size));
    OK(OLD(gebsr2gebsc)(sparse, d.rows, d.cols, d.nnz, ARRAYS(d), 2, 3, g.values, g.indices,
                        g.starts, NUMERIC, ZERO, Array<char>(size)));
    NEAR(*g, transposed(whole));
}

template <class T> void counts() {
    /* NVIDIA's two calls disagree on a negative real number. */
    Matrix whole = scattered<T>(m, n);
    if (!COMPLEX<T>) whole = MATRIX(m, n, abs(whole(i, j)));
    Matrix large = MATRIX(m, n, abs(whole(i, j)) > 0.5 ? whole(i, j) : 0);
    Sparse<T> a(whole), b(m, n, 0);
    Dense<T> full(whole);
    Dense<int> each(m, 1);
    int count = 0;
    OK(OLD(nnz)(sparse, BY_ROW, m, n, a.descr, full, full.ld, each, &count));
    SAME(count, a.nnz);
    NEAR(*each, MATRIX(m, n, whole(i, j) != 0.0) * MATRIX(n, 1, 1));
    OK(OLD(nnz_compress)(sparse, m, a.descr, a.values, a.starts, each, &count, as<T>(0.5)));
    b.resize(count);
    OK(OLD(csr2csr_compress)(sparse, m, n, a.descr, a.values, a.indices, a.starts, a.nnz, each,
                             b.values, b.indices, b.starts, as<T>(0.5)));
    NEAR(*b, large);
}

#define PRUNE(name) PICK(cusparseSprune##name, cusparseDprune##name)

template <class T> void pruning() {
    Matrix whole = MATRIX(m, n, (i + j * m) * 7 % (m * n) + 1);
    Matrix large = MATRIX(m, n, abs(whole(i, j)) > m * n / 2 ? whole(i, j) : 0);
    Sparse<T> a(whole);
    Dense<T> full(whole);
    Scalar<T> limit(m * n / 2 + 0.5);
    pruneInfo_t info;
    OK(cusparseCreatePruneInfo(&info));
#define PRUNED(name, by, after, ...)                                                            \
    do {                                                                                        \
        Sparse<T> c(m, n, 0);                                                                   \
        size_t size = 0;                                                                        \
        int count = 0;                                                                          \
        OK(PRUNE(name##by##_bufferSizeExt)(sparse, m, n, __VA_ARGS__, CSR(c), after() & size)); \
        Array<char> room(size);                                                                 \
        OK(PRUNE(name##Nnz##by)(sparse, m, n, __VA_ARGS__, c.descr, c.starts, &count,           \
                                after() room));                                                 \
        c.resize(count);                                                                        \
        OK(PRUNE(name##by)(sparse, m, n, __VA_ARGS__, CSR(c), after() room));                   \
        NEAR(*c, large);                                                                        \
    } while (0)
#define NOTHING()
#define WITH_INFO() info,
    PRUNED(Dense2csr, , NOTHING, full, full.ld, limit);
    PRUNED(Dense2csr, ByPercentage, WITH_INFO, full, full.ld, 50);
    PRUNED(Csr2csr, , NOTHING, a.nnz, CSR(a), limit);
    PRUNED(Csr2csr, ByPercentage, WITH_INFO, a.nnz, CSR(a), 50);
    OK(cusparseDestroyPruneInfo(info));
}

template <class T> void sums() {
    Matrix left = scattered<T>(m, n), right = scattered<T>(m, n);
    Sparse<T> a(left), b(right), c(m, n, 0);
    Scalar<T> alpha, beta;
    size_t size = 0;
    int count = 0;
#define TERMS \
    sparse, m, n, alpha, a.descr, a.nnz, ARRAYS(a), beta, b.descr, b.nnz, ARRAYS(b), CSR(c)
    OK(OLD(csrgeam2_bufferSizeExt)(TERMS, &size));
    Array<char> room(size);
    OK(cusparseXcsrgeam2Nnz(sparse, m, n, a.descr, a.nnz, a.starts, a.indices, b.descr, b.nnz,
                            b.starts, b.indices, c.descr, c.starts, &count, room));
    c.resize(count);
    OK(OLD(csrgeam2)(TERMS, room));
    NEAR(*c, alpha.is * left + beta.is * right);
}

template <class T> void products() {
    auto order = KIND<T> % 2 ? BY_ROW : BY_COLUMN;
    Matrix whole = scattered<T>(m, n), b = random<T>(n, k), c = random<T>(m, k);
    Matrix x = part(b, n, 1), y = part(c, m, 1);
    Sparse<T> a(whole, 1, {2, 2, order});
    Scalar<T> alpha, beta;
    Matrix wanted = alpha.is * (whole * b) + beta.is * c;
    Dense<T> in(x), out(y), some(y);
    OK(OLD(bsrmv)(sparse, order, PLAIN, a.rows, a.cols, a.nnz, alpha, CSR(a), 2, in, beta, out));
    NEAR(*out, part(wanted, m, 1));
    OK(OLD(bsrxmv)(sparse, order, PLAIN, 1, a.rows, a.cols, a.nnz, alpha, a.descr, a.values,
                   Array<int>(std::vector{2}), a.starts, a.starts + 1, a.indices, 2, in, beta,
                   some));
    NEAR(*some, MATRIX(m, 1, i / 2 == 1 ? wanted(i) : y(i)));
    for (auto op : {PLAIN, TURNED}) {
        Dense<T> right(operated(op, b)), result(c);
        OK(OLD(bsrmm)(sparse, order, PLAIN, op, a.rows, k, a.cols, a.nnz, alpha, CSR(a), 2, right,
                      right.ld, beta, result, result.ld));
        NEAR(*result, wanted);
    }
    Matrix few = MATRIX(n, 1, i % 3 ? x(i) : 0);
    Sparse<T> v(transposed(few), 1);
    Dense<T> full(whole), z(y);
    int size = 0;
    OK(OLD(gemvi_bufferSize)(sparse, PLAIN, m, n, v.nnz, &size));
    OK(OLD(gemvi)(sparse, PLAIN, m, n, alpha, full, full.ld, v.nnz, v.values, v.indices, beta, z,
                  ONE, Array<char>(size)));
    NEAR(*z, alpha.is * (whole * few) + beta.is * y);
}

template <class T> void block_solves() {
    for (bool upper : {false, true}) {
        auto order = upper ? BY_ROW : BY_COLUMN;
        auto op = upper ? TURNED : PLAIN;
        Matrix whole = triangle(scattered<T>(m, m) + 2.0 * identity(m), upper), x = random<T>(m, k);
        Sparse<T> a(whole, upper, {2, 2, order});
        OK(cusparseSetMatFillMode(a.descr, cusparseFillMode_t(upper)));
        Dense<T> b(0.5 * (operated(op, whole) * x)), y(m, 1), z(m, k);
        Scalar<T> alpha(2);
        int size = 0, where = 0;
        bsrsv2Info_t one;
        OK(cusparseCreateBsrsv2Info(&one));
        OK(OLD(bsrsv2_bufferSize)(sparse, order, op, a.rows, a.nnz, CSR(a), 2, one, &size));
        Array<char> room(size);
        OK(OLD(bsrsv2_analysis)(sparse, order, op, a.rows, a.nnz, CSR(a), 2, one, LEVELS, room));
        OK(OLD(bsrsv2_solve)(sparse, order, op, a.rows, a.nnz, alpha, CSR(a), 2, one, b, y, LEVELS,
                             room));
        OK(cusparseXbsrsv2_zeroPivot(sparse, one, &where));
        SAME(where, -1);
        NEAR(*y, part(x, m, 1));
        OK(cusparseDestroyBsrsv2Info(one));
        bsrsm2Info_t many;
        OK(cusparseCreateBsrsm2Info(&many));
#define SHAPE sparse, order, op, PLAIN, a.rows, k, a.nnz
        OK(OLD(bsrsm2_bufferSize)(SHAPE, CSR(a), 2, many, &size));
        room = Array<char>(size);
        OK(OLD(bsrsm2_analysis)(SHAPE, CSR(a), 2, many, LEVELS, room));
        OK(OLD(bsrsm2_solve)(SHAPE, alpha, CSR(a), 2, many, b, b.ld, z, z.ld, LEVELS, room));
        OK(cusparseXbsrsm2_zeroPivot(sparse, many, &where));
        NEAR(*z, x);
        OK(cusparseDestroyBsrsm2Info(many));
    }
}

#define FACTOR(name, Name, boost, ...)                                     \
    do {                                                                   \
        name##Info_t info;                                                 \
        int size = 0;                                                      \
        OK(cusparseCreate##Name##Info(&info));                             \
        boost;                                                             \
        OK(OLD(name##_bufferSize)(sparse, __VA_ARGS__, info, &size));      \
        Array<char> room(size);                                            \
        OK(OLD(name##_analysis)(sparse, __VA_ARGS__, info, LEVELS, room)); \
        OK(OLD(name)(sparse, __VA_ARGS__, info, LEVELS, room));            \
        status = cusparseX##name##_zeroPivot(sparse, info, &where);        \
        OK(cusparseDestroy##Name##Info(info));                             \
    } while (0)

/* A band's factors have no fill, so the incomplete ones are whole. */
template <class T> void incomplete() {
    Matrix half = MATRIX(m, m,
                         i == j       ? 2
                         : i == j + 1 ? any<T>()
                                      : 0),
           whole = half * adjoint(half);
    int status, where;
    double tolerance = 1e-3;
    T boost = as<T>(2);
    auto product = [](In f) { return triangle(f, false, true) * triangle(f, true); };
    Sparse<T> a(whole), b(whole, 1), c(whole, 0, {2, 2}), d(whole, 1, {2, 2, BY_COLUMN});
    FACTOR(csrilu02, Csrilu02, OK(OLD(csrilu02_numericBoost)(sparse, info, 1, &tolerance, &boost)),
           m, a.nnz, CSR(a));
    NEAR(product(*a), whole);
    FACTOR(csric02, Csric02, , m, b.nnz, CSR(b));
    NEAR(triangle(*b, false), half);
    FACTOR(bsrilu02, Bsrilu02, OK(OLD(bsrilu02_numericBoost)(sparse, info, 1, &tolerance, &boost)),
           BY_ROW, c.rows, c.nnz, CSR(c), 2);
    NEAR(product(*c), whole);
    FACTOR(bsric02, Bsric02, , BY_COLUMN, d.rows, d.nnz, CSR(d), 2);
    NEAR(triangle(*d, false), half);
    SAME(status, 0);
    SAME(where, -1);
    Sparse<T> e(MATRIX(m, m, i == j && i != 3));
    FACTOR(csrilu02, Csrilu02, , m, e.nnz, CSR(e));
    SAME(status, CUSPARSE_STATUS_ZERO_PIVOT);
    SAME(where, 3);
}

template <class T> void bands() {
    auto banded = [](int width) {
        return MATRIX(m, m, i == j ? 5 : abs(i - j) <= width ? any<T>() : 0);
    };
    /* A diagonal of two matrices, one after the other or interleaved. */
    auto band = [](In a, In b, int by, bool mixed) {
        Matrix two = MATRIX(m, 2, i + by < 0 || i + by >= m ? 0 : (j ? b : a)(i, i + by));
        return Dense<T>(operated(mixed, two), mixed ? 2 : m);
    };
    Matrix a = banded(1), b = banded(1), x = random<T>(m, 2), first = part(x, m, 1),
           second = part(x, m, 1, 1);
    size_t size = 0;
#define THREE(mixed) band(a, b, -1, mixed), band(a, b, 0, mixed), band(a, b, 1, mixed)
#define SOLVE(name, ...)                                           \
    do {                                                           \
        OK(OLD(name##_bufferSizeExt)(sparse, __VA_ARGS__, &size)); \
        OK(OLD(name)(sparse, __VA_ARGS__, Array<char>(size)));     \
    } while (0)
    Dense<T> y(a * x), z(a * x), apart(beside(a * first, b * second), m);
    SOLVE(gtsv2, m, 2, THREE(false), y, y.ld);
    NEAR(*y, x);
    SOLVE(gtsv2_nopivot, m, 2, THREE(false), z, z.ld);
    NEAR(*z, x);
    SOLVE(gtsv2StridedBatch, m, THREE(false), apart, 2, m);
    NEAR(*apart, x);
    for (int how = 0; how < 3; how++) {
        Dense<T> mixed(transposed(beside(a * first, b * second)), 2);
        SOLVE(gtsvInterleavedBatch, how, m, THREE(true), mixed, 2);
        NEAR(transposed(*mixed), x);
    }
    a = banded(2), b = banded(2);
    Dense<T> mixed(transposed(beside(a * first, b * second)), 2);
    SOLVE(gpsvInterleavedBatch, 0, m, band(a, b, -2, true), THREE(true), band(a, b, 2, true), mixed,
          2);
    NEAR(transposed(*mixed), x);
}

template <class T> void colours() {
    Matrix whole = MATRIX(m, m, abs(i - j) <= 1);
    Sparse<T> a(whole);
    Array<int> colour(m), order(m);
    cusparseColorInfo_t info;
    Real<T> all = 1;
    int count = 0;
    OK(cusparseCreateColorInfo(&info));
    OK(OLD(csrcolor)(sparse, m, a.nnz, CSR(a), &all, &count, colour, order, info));
    std::vector<int> given = colour.get(), sorted = order.get();
    std::sort(sorted.begin(), sorted.end());
    TRUE(count > 1 && std::adjacent_find(given.begin(), given.end()) == given.end());
    for (int i = 0; i < m; i++) SAME(sorted[i], i);
    OK(cusparseDestroyColorInfo(info));
}

/* cuSPARSE 12.6 crashes in the second. */
template <class T> void all_colours() { colours<T>(); }

int main(int count, char **words) {
    begin(count, words);
    open_sparse();
    RUN(orders), RUN(blocks), RUN(counts), RUN_REAL(pruning), RUN(sums), RUN(products);
    RUN(block_solves), RUN(incomplete), RUN(bands), RUN_ONCE(colours);
    RUN_ASKED(all_colours);
    OK(cusparseDestroy(sparse));
}
