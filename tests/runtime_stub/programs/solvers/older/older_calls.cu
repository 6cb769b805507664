// What only cuSPARSE 11 and cuSOLVER 11 have. It has no recording: test_solvers.py runs it.
#include "../solver.h"
#include "../sparse.h"

const int m = 6, n = 5, k = 3;
constexpr auto LEVELS = CUSPARSE_SOLVE_POLICY_USE_LEVEL;

template <class T> void versions() {
    int version;
    OK(cusparseGetVersion(sparse, &version));
    SAME(version, CUSPARSE_VERSION);
    OK(cusolverGetVersion(&version));
    SAME(version, CUSOLVER_VERSION);
}

template <class T> void vectors() {
    Matrix few = MATRIX(m, 1, i % 3 != 1 ? any<T>() : 0), all = random<T>(m, 1);
    Sparse<T> x(transposed(few), 1);
    Dense<T> y(all);
    Scalar<T> alpha, c(0.6), s(0.8);
    OK(OLD(axpyi)(sparse, x.nnz, alpha, x.values, x.indices, y, ONE));
    NEAR(*y, alpha.is * few + all);
    y.put(all);
    if constexpr (!COMPLEX<T>) {
        OK(PICK(cusparseSroti, cusparseDroti)(sparse, x.nnz, x.values, x.indices, y, c, s, ONE));
        NEAR(transposed(*x), masked(c.is * few + s.is * all, few));
        y.put(all);
    }
    OK(OLD(gthr)(sparse, x.nnz, y, x.values, x.indices, ONE));
    NEAR(transposed(*x), masked(all, few));
    OK(OLD(gthrz)(sparse, x.nnz, y, x.values, x.indices, ONE));
    NEAR(*y + masked(all, few), all);
    OK(OLD(sctr)(sparse, x.nnz, x.values, x.indices, y, ONE));
    NEAR(*y, all);
}

template <class T> void densities() {
    Matrix whole = scattered<T>(m, n);
    Dense<T> full(whole), out(m, n), again(m, n);
    Array<int> each(m);
    int count = 0;
    Sparse<T> a(m, n, 0), b(n, m, 0);
    OK(OLD(nnz)(sparse, BY_ROW, m, n, a.descr, full, full.ld, each, &count));
    a.resize(count), b.resize(count);
    OK(OLD(dense2csr)(sparse, m, n, a.descr, full, full.ld, each, ARRAYS(a)));
    NEAR(*a, whole);
    OK(OLD(csr2dense)(sparse, m, n, CSR(a), out, out.ld));
    NEAR(*out, whole);
    OK(OLD(nnz)(sparse, BY_COLUMN, m, n, a.descr, full, full.ld, each, &count));
    OK(OLD(dense2csc)(sparse, m, n, b.descr, full, full.ld, each, b.values, b.indices, b.starts));
    NEAR(*b, transposed(whole));
    OK(OLD(csc2dense)(sparse, m, n, b.descr, b.values, b.indices, b.starts, again, again.ld));
    NEAR(*again, whole);
}

template <class T> void products() {
    Matrix left = scattered<T>(m, k), right = scattered<T>(k, n), added = scattered<T>(m, n);
    Sparse<T> a(left), b(right), d(added), c(m, n, 0), columns(transposed(right));
    Scalar<T> alpha, beta;
    Matrix wanted = alpha.is * (left * right) + beta.is * added;
    Dense<T> full(left), out(added);
    OK(OLD(gemmi)(sparse, m, n, k, b.nnz, alpha, full, full.ld, ARRAYS(columns), beta, out,
                  out.ld));
    NEAR(*out, wanted);
    csrgemm2Info_t info;
    size_t size = 0;
    int count = 0;
#define PATTERN(x) x.descr, x.nnz, x.starts, x.indices
#define WHOLE(x) x.descr, x.nnz, ARRAYS(x)
    OK(cusparseCreateCsrgemm2Info(&info));
    OK(OLD(csrgemm2_bufferSizeExt)(sparse, m, n, k, alpha, PATTERN(a), PATTERN(b), beta, PATTERN(d),
                                   info, &size));
    Array<char> room(size);
    OK(cusparseXcsrgemm2Nnz(sparse, m, n, k, PATTERN(a), PATTERN(b), PATTERN(d), c.descr, c.starts,
                            &count, info, room));
    c.resize(count);
    OK(OLD(csrgemm2)(sparse, m, n, k, alpha, WHOLE(a), WHOLE(b), beta, WHOLE(d), CSR(c), info,
                     room));
    NEAR(*c, wanted);
    OK(cusparseDestroyCsrgemm2Info(info));

    Dense<T> other(right);
    cusparseDnMatDescr_t x, y;
    OK(cusparseCreateDnMat(&x, m, k, full.ld, full, TYPE<T>, CUSPARSE_ORDER_COL));
    OK(cusparseCreateDnMat(&y, k, n, other.ld, other, TYPE<T>, CUSPARSE_ORDER_COL));
    auto z = d.generic();
    OK(cusparseConstrainedGeMM_bufferSize(sparse, PLAIN, PLAIN, alpha, x, y, beta, z, TYPE<T>,
                                          &size));
    OK(cusparseConstrainedGeMM(sparse, PLAIN, PLAIN, alpha, x, y, beta, z, TYPE<T>,
                               Array<char>(size)));
    NEAR(*d, masked(wanted, added));
    OK(cusparseSpMatSetStridedBatch(z, 2));
    OK(cusparseSpMatGetStridedBatch(z, &count));
    SAME(count, 2);
}

template <class T> void pairs() {
    Array<int> places(std::vector{0, 2, 1, 0});
    Dense<T> values(MATRIX(2, 1, 3 + i)), x(MATRIX(3, 1, 1 + i)), y(Matrix(2, 1));
    cusparseSpMatDescr_t a;
    cusparseDnVecDescr_t from, to;
    OK(cusparseCreateCooAoS(&a, 2, 3, 2, places, values, I32, ZERO, TYPE<T>));
    OK(cusparseCreateDnVec(&from, 3, x, TYPE<T>));
    OK(cusparseCreateDnVec(&to, 2, y, TYPE<T>));
    size_t size = 0;
#define PRODUCT \
    sparse, PLAIN, Scalar<T>(1), a, from, Scalar<T>(0), to, TYPE<T>, CUSPARSE_MV_ALG_DEFAULT
    OK(cusparseSpMV_bufferSize(PRODUCT, &size));
    OK(cusparseSpMV(PRODUCT, Array<char>(size)));
    NEAR(*y, MATRIX(2, 1, i ? 4 : 9));
    int64_t rows, cols, nnz;
    void *at[2];
    cusparseIndexType_t index;
    cusparseIndexBase_t base;
    cudaDataType type;
    OK(cusparseCooAoSGet(a, &rows, &cols, &nnz, at, at + 1, &index, &base, &type));
    TRUE(rows == 2 && cols == 3 && at[0] == places && at[1] == values && type == TYPE<T>);
}

template <class T> void solves() {
    Matrix whole = triangle(scattered<T>(m, m) + 2.0 * identity(m), true), x = random<T>(m, k);
    Sparse<T> a(whole), model(whole);
    OK(cusparseSetMatFillMode(model.descr, CUSPARSE_FILL_MODE_UPPER));
    OK(cusparseCopyMatDescr(a.descr, model.descr));
    Dense<T> b(0.5 * (transposed(whole) * x)), y(m, 1);
    Scalar<T> alpha(2);
    int narrow = 0, where = 0;
    size_t size = 0;
    csrsv2Info_t one;
    OK(cusparseCreateCsrsv2Info(&one));
    OK(OLD(csrsv2_bufferSize)(sparse, TURNED, m, a.nnz, CSR(a), one, &narrow));
    OK(OLD(csrsv2_bufferSizeExt)(sparse, TURNED, m, a.nnz, CSR(a), one, &size));
    SAME(narrow, size);
    Array<char> room(size);
    OK(OLD(csrsv2_analysis)(sparse, TURNED, m, a.nnz, CSR(a), one, LEVELS, room));
    OK(OLD(csrsv2_solve)(sparse, TURNED, m, a.nnz, alpha, CSR(a), one, b, y, LEVELS, room));
    OK(cusparseXcsrsv2_zeroPivot(sparse, one, &where));
    NEAR(*y, part(x, m, 1));
    OK(cusparseDestroyCsrsv2Info(one));
    csrsm2Info_t many;
    OK(cusparseCreateCsrsm2Info(&many));
#define SIDES sparse, 0, TURNED, PLAIN, m, k, a.nnz, alpha, CSR(a), b, b.ld, many, LEVELS
    OK(OLD(csrsm2_bufferSizeExt)(SIDES, &size));
    room = Array<char>(size);
    OK(OLD(csrsm2_analysis)(SIDES, room));
    OK(OLD(csrsm2_solve)(SIDES, room));
    OK(cusparseXcsrsm2_zeroPivot(sparse, many, &where));
    SAME(where, -1);
    NEAR(*b, x);
    OK(cusparseDestroyCsrsm2Info(many));
}

#define FIRST_NAME(name, ...)                                                             \
    do {                                                                                  \
        OK(cusolverDn##name##_bufferSize(handle, params, __VA_ARGS__, &size));            \
        OK(cusolverDn##name(handle, params, __VA_ARGS__, Array<char>(size), size, info)); \
        INFO(0);                                                                          \
    } while (0)

template <class T> void renamed() {
    constexpr auto IS = TYPE<T>, REAL = TYPE<Real<T>>;
    Matrix whole = positive<T>(n), tall = random<T>(m, n), x = random<T>(n, k);
    Dense<T> a(whole), b(whole * x), c(tall), tau(n, 1), u(m, m), vt(n, n);
    Dense<Real<T>> w(n, 1);
    Array<int> info(1);
    Array<int64_t> pivots(n);
    size_t size = 0;
    OK(cusolverDnGetrf_bufferSize(handle, params, n, n, IS, a, a.ld, IS, &size));
    OK(cusolverDnGetrf(handle, params, n, n, IS, a, a.ld, pivots, IS, Array<char>(size), size,
                       info));
    OK(cusolverDnGetrs(handle, params, CUBLAS_OP_N, n, k, IS, a, a.ld, pivots, IS, b, b.ld, info));
    NEAR(*b, x);
    a.put(whole), b.put(whole * x);
    FIRST_NAME(Potrf, UPPER, n, IS, a, a.ld, IS);
    OK(cusolverDnPotrs(handle, params, UPPER, n, k, IS, a, a.ld, IS, b, b.ld, info));
    NEAR(*b, x);
    FIRST_NAME(Geqrf, m, n, IS, c, c.ld, IS, tau, IS);
    NEAR(reflectors(*c, *tau) * triangle(*c, true), tall);
    a.put(whole), c.put(tall);
    FIRST_NAME(Gesvd, 'A', 'A', m, n, IS, c, c.ld, REAL, w, IS, u, u.ld, IS, vt, vt.ld, IS);
    check_svd<T>(tall, *w, *u, adjoint(*vt));
    FIRST_NAME(Syevd, VECTORS, LOWER, n, IS, a, a.ld, REAL, w, IS);
    check_eigen<T>(whole, identity(n), *w, *a);
    Matrix all = *w;
    int64_t found = 0;
    a.put(whole);
    FIRST_NAME(Syevdx, VALUES, CUSOLVER_EIG_RANGE_I, LOWER, n, IS, a, a.ld, nullptr, nullptr, 2, 3,
               &found, REAL, w, IS);
    NEAR(part(*w, found, 1), MATRIX(2, 1, all(i + 1)));
}

int main(int count, char **words) {
    begin(count, words);
    open_sparse(), open_solver();
    RUN_ONCE(versions), RUN(vectors), RUN(densities), RUN(products), RUN(pairs), RUN(solves);
    RUN_ONCE(renamed);
}
