// cuSOLVER's singular values and eigenvalues.
// build: -lcusolver
// cards: gfx1100 gfx942
// needs: rocm
#include "solver.h"

const int m = 6, n = 4;

template <class T> void svd() {
    Matrix tall = random<T>(m, n);
    Array<int> info(1);
    Dense<Real<T>> s(n, 1), values(n, 1);
    int size;
    OK(DN(gesvd_bufferSize)(handle, m, n, &size));
    for (char job : {'A', 'S'}) {
        Dense<T> a(tall), u(m, job == 'A' ? m : n), vt(n, n), wide(tall);
        OK(DN(gesvd)(handle, job, job, m, n, a, a.ld, s, u, u.ld, vt, vt.ld, Array<T>(size), size,
                     job == 'A' ? nullptr : Array<Real<T>>(n - 1).at, info));
        INFO(0);
        check_svd<T>(tall, *s, *u, adjoint(*vt));
        u.put(0.0 * *u), vt.put(0.0 * *vt);
        GENERIC(gesvd, (info), params, job, job, m, n, TYPE<T>, wide, wide.ld, TYPE<Real<T>>,
                values, TYPE<T>, u, u.ld, TYPE<T>, vt, vt.ld, TYPE<T>);
        INFO(0);
        check_svd<T>(tall, *values, *u, adjoint(*vt));
    }
    Dense<T> a(tall);
    values.put(0.0 * *s);
    OK(DN(gesvd)(handle, 'N', 'N', m, n, a, a.ld, values, nullptr, m, nullptr, n, Array<T>(size),
                 size, nullptr, info));
    NEAR(*values, *s);

    Dense<T> b(tall), u(m, n), v(n, n);
    Dense<Real<T>> few(n, 1);
    GENERIC(gesvdr, (info), params, 'S', 'S', m, n, 2, 2, 2, TYPE<T>, b, b.ld, TYPE<Real<T>>, few,
            TYPE<T>, u, u.ld, TYPE<T>, v, v.ld, TYPE<T>);
    INFO(0);
    NEAR(part(*few, 2, 1), part(*s, 2, 1));
    check_svd<T>(tall, part(*few, 2, 1), part(*u, m, 2), part(*v, n, 2));
}

template <class T> void jacobi_svd() {
    gesvdjInfo_t how;
    OK(cusolverDnCreateGesvdjInfo(&how));
    OK(cusolverDnXgesvdjSetTolerance(how, KIND<T> % 2 ? 1e-14 : 1e-7));
    OK(cusolverDnXgesvdjSetMaxSweeps(how, 50));
    OK(cusolverDnXgesvdjSetSortEig(how, 1));
    for (int form = 0; form < 4; form++) {
        int economy = form % 2, rows = form < 2 ? m : n, cols = m + n - rows, sweeps = -1;
        Matrix whole = random<T>(rows, cols);
        Dense<T> a(whole), u(rows, economy ? n : rows), v(cols, economy ? n : cols), b(whole);
        Dense<Real<T>> s(n, 1), values(n, 1);
        Array<int> info(1);
        double residual = 9, error = 9;
        JACOBI(gesvdj, gesvdj, (how), VECTORS, economy, rows, cols, a, a.ld, s, u, u.ld, v, v.ld);
        INFO(0);
        check_svd<T>(whole, *s, *u, *v);
        OK(cusolverDnXgesvdjGetSweeps(handle, how, &sweeps));
        OK(cusolverDnXgesvdjGetResidual(handle, how, &residual));
        TRUE(sweeps >= 0 && sweeps <= 50 && residual < 1e-3);
        a.put(whole);
        JACOBI(gesvdj, gesvdj, (how), VALUES, economy, rows, cols, a, a.ld, values, u, u.ld, v,
               v.ld);
        NEAR(*values, *s);
        if (rows < cols) continue;
        u.put(0.0 * *u), v.put(0.0 * *v);
        GENERIC(gesvdp, (info, &error), params, VECTORS, economy, rows, cols, TYPE<T>, b, b.ld,
                TYPE<Real<T>>, values, TYPE<T>, u, u.ld, TYPE<T>, v, v.ld, TYPE<T>);
        INFO(0);
        check_svd<T>(whole, *values, *u, *v);
        TRUE(error < 1e-3);
    }

    Matrix both = random<T>(m, 2 * n);
    Dense<T> a(both), u(m, 2 * m), v(n, 2 * n);
    Dense<Real<T>> s(n, 2, n);
    Array<int> info(2);
    JACOBI(gesvdjBatched, gesvdjBatched, (how, 2), VECTORS, m, n, a, a.ld, s, u, u.ld, v, v.ld);
    INFO(0);
    for (int k = 0; k < 2; k++)
        check_svd<T>(part(both, m, n, k * n), part(*s, n, 1, k), part(*u, m, m, k * m),
                     part(*v, n, n, k * n));
    OK(cusolverDnDestroyGesvdjInfo(how));

    for (int rank : {n, n - 1}) {
        Dense<T> a(both), u(m, 2 * n), v(n, 2 * n);
        Dense<Real<T>> values(n, 2);
        double norms[2] = {9, 9};
        int size;
#define APPROXIMATE                                                                              \
    handle, VECTORS, rank, m, n, a, a.ld, n *a.ld, values, values.ld, u, u.ld, n *u.ld, v, v.ld, \
        n *v.ld
        OK(DN(gesvdaStridedBatched_bufferSize)(APPROXIMATE, &size, 2));
        OK(DN(gesvdaStridedBatched)(APPROXIMATE, Array<T>(size), size, info, norms, 2));
        INFO(0);
        NEAR(*a, both);
        NEAR(part(*values, rank, 2), part(*s, rank, 2));
        check_svd<T>(part(both, m, n, n), part(*values, rank, 1, 1), part(*u, m, rank, n),
                     part(*v, n, rank, n));
        TRUE(norms[0] < 1e-3 && norms[1] < 1e-3);
    }
}

/* Two rank-deficient matrices: one of rank 1, and one whose singular values span six decades. */
template <class T> void hard_svd() {
    gesvdjInfo_t how;
    OK(cusolverDnCreateGesvdjInfo(&how));
    Matrix scales = diagonal(MATRIX(n, 1, pow(100, -i)));
    for (Matrix whole :
         {random<T>(m, 1) * random<T>(1, n), random<T>(m, n) * scales * random<T>(n, n)}) {
        Dense<T> a(whole), u(m, n), v(n, n);
        Dense<Real<T>> s(n, 1);
        Array<int> info(1);
        JACOBI(gesvdj, gesvdj, (how), VECTORS, 1, m, n, a, a.ld, s, u, u.ld, v, v.ld);
        INFO(0);
        check_svd<T>(whole, *s, *u, *v);
        compare(__LINE__, *u * diagonal(*s) * adjoint(*v), whole, KIND<T> % 2 ? 1e-13 : 1e-5);
    }
    OK(cusolverDnDestroyGesvdjInfo(how));
}

template <class T> void reductions() {
    Matrix tall = random<T>(m, n), whole = positive<T>(n), x = random<T>(n, 3);
    Dense<T> a(tall), left(n, 1), right(n, 1);
    Dense<Real<T>> d(n, 1), e(n, 1);
    Array<int> info(1);
    int size;
    OK(DN(gebrd_bufferSize)(handle, m, n, &size));
    OK(DN(gebrd)(handle, m, n, a, a.ld, d, e, left, right, Array<T>(size), size, info));
    INFO(0);
    Dense<T> pt(part(*a, n, n));
    WORKING(orgbr, ungbr, info, CUBLAS_SIDE_LEFT, m, n, n, a, a.ld, left);
    WORKING(orgbr, ungbr, info, CUBLAS_SIDE_RIGHT, n, n, m, pt, pt.ld, right);
    INFO(0);
    Matrix on = *d, off = *e;
    NEAR(*a * MATRIX(n, n, i == j ? on(i) : i + 1 == j ? off(i) : 0) * *pt, tall);
    for (auto fill : {LOWER, UPPER}) {
        Dense<T> b(triangle(whole, fill == UPPER)), tau(n, 1), c(x);
        WORKING(sytrd, hetrd, info, fill, n, b, b.ld, d, e, tau);
        INFO(0);
        WORKING(ormtr, unmtr, info, CUBLAS_SIDE_LEFT, fill, CUBLAS_OP_N, n, 3, b, b.ld, tau, c,
                c.ld);
        WORKING(orgtr, ungtr, info, fill, n, b, b.ld, tau);
        on = *d, off = *e;
        Matrix t = MATRIX(n, n, i == j ? on(i) : abs(i - j) == 1 ? off(std::min(i, j)) : 0);
        NEAR(*b * t * adjoint(*b), whole);
        NEAR(*c, *b * x);
    }
}

template <class T> void symmetric() {
    constexpr auto REAL = TYPE<Real<T>>;
    Matrix whole = positive<T>(n) + -2.0 * identity(n), other = positive<T>(n), one = identity(n);
    syevjInfo_t how;
    OK(cusolverDnCreateSyevjInfo(&how));
    OK(cusolverDnXsyevjSetTolerance(how, KIND<T> % 2 ? 1e-14 : 1e-7));
    OK(cusolverDnXsyevjSetMaxSweeps(how, 50));
    OK(cusolverDnXsyevjSetSortEig(how, 1));
    for (auto fill : {LOWER, UPPER}) {
        Matrix stored = triangle(whole, fill == UPPER), metric = triangle(other, fill == UPPER);
        Dense<T> a(stored), b(metric);
        Dense<Real<T>> w(n, 1);
        Array<int> info(1);
        int found = n;
        auto check = [&](In right) {
            Matrix values = part(*w, found, 1);
            INFO(0);
            check_eigen<T>(whole, right, values, *a);
            a.put(stored), b.put(metric), w.put(Matrix(n, 1)), found = n;
            return values;
        };
        WORKING(syevd, heevd, info, VECTORS, fill, n, a, a.ld, w);
        Matrix all = check(one);
        WORKING(syevd, heevd, info, VALUES, fill, n, a, a.ld, w);
        NEAR(*w, all);
        a.put(stored);
        GENERIC(syevd, (info), params, VECTORS, fill, n, TYPE<T>, a, a.ld, REAL, w, TYPE<T>);
        check(one);
        JACOBI(syevj, heevj, (how), VECTORS, fill, n, a, a.ld, w);
        check(one);
        int sweeps = -1;
        double residual = 9;
        OK(cusolverDnXsyevjGetSweeps(handle, how, &sweeps));
        OK(cusolverDnXsyevjGetResidual(handle, how, &residual));
        TRUE(sweeps >= 0 && sweeps <= 50 && residual < 1e-3);

        Real<T> low = (all(0) + all(1)).real() / 2, high = (all(2) + all(3)).real() / 2;
        auto range = fill == UPPER ? CUSOLVER_EIG_RANGE_V : CUSOLVER_EIG_RANGE_I;
        WORKING(syevdx, heevdx, info, VECTORS, range, fill, n, a, a.ld, low, high, 2, 3, &found, w);
        NEAR(check(one), MATRIX(2, 1, all(i + 1)));
        int64_t wide = -1;
        GENERIC(syevdx, (info), params, VECTORS, range, fill, n, TYPE<T>, a, a.ld, &low, &high, 2,
                3, &wide, REAL, w, TYPE<T>);
        found = wide;
        NEAR(check(one), MATRIX(2, 1, all(i + 1)));

        const auto FIRST = CUSOLVER_EIG_TYPE_1;
        WORKING(sygvd, hegvd, info, FIRST, VECTORS, fill, n, a, a.ld, b, b.ld, w);
        all = check(other);
        JACOBI(sygvj, hegvj, (how), FIRST, VECTORS, fill, n, a, a.ld, b, b.ld, w);
        check(other);
        low = (all(0) + all(1)).real() / 2, high = (all(2) + all(3)).real() / 2;
        WORKING(sygvdx, hegvdx, info, FIRST, VECTORS, range, fill, n, a, a.ld, b, b.ld, low, high,
                2, 3, &found, w);
        NEAR(check(other), MATRIX(2, 1, all(i + 1)));
        auto kind = fill == UPPER ? CUSOLVER_EIG_TYPE_2 : CUSOLVER_EIG_TYPE_3;
        WORKING(sygvd, hegvd, info, kind, VECTORS, fill, n, a, a.ld, b, b.ld, w);
        NEAR((fill == UPPER ? whole * other : other * whole) * *a, *a * diagonal(*w));
    }
    for (int form = 0; form < 2; form++) {
        Dense<T> a(beside(triangle(whole, false), triangle(other, false)));
        Dense<Real<T>> w(n, 2, n);
        Array<int> info(2);
        Room room;
#define BATCH handle, params, VECTORS, LOWER, n, TYPE<T>, a, a.ld, REAL, w, TYPE<T>
        OK(cusolverDnXsyevBatched_bufferSize(BATCH, SIZES(room), 2));
        if (form) OK(cusolverDnXsyevBatched(BATCH, ROOM(room), info, 2));
        else JACOBI(syevjBatched, heevjBatched, (how, 2), VECTORS, LOWER, n, a, a.ld, w);
        INFO(0);
        check_eigen<T>(whole, one, part(*w, n, 1), *a);
        check_eigen<T>(other, one, part(*w, n, 1, 1), part(*a, n, n, n));
    }
    OK(cusolverDnDestroySyevjInfo(how));
}

/* Of a real matrix, a pair's vector is in two columns, and W may hold two real halves. */
template <class T> void check_general(In whole, bool halves) {
    using Pair = std::conditional_t<KIND<T> % 2 != 0, double2, float2>;
    const int n = whole.rows;
    Dense<T> a(whole), packed(n, n), parts(2 * n, 1);
    Dense<Pair> pairs(n, 1), alone(n, 1);
    Array<int> info(1);
    GENERIC(geev, (info), params, VALUES, VECTORS, n, TYPE<T>, a, a.ld,
            halves ? TYPE<T> : TYPE<Pair>, halves ? (void *)parts.at : pairs.at, TYPE<T>, nullptr,
            1, TYPE<T>, packed, packed.ld, TYPE<T>);
    INFO(0);
    Matrix w = *pairs, p = *packed, v = p, h = *parts;
    if (halves) w = MATRIX(n, 1, h(i).real(), h(n + i).real());
    for (int j = 0; !COMPLEX<T> && j < n - 1; j++)
        for (int i = 0; w(j).imag() > 0 && i < n; i++)
            v(i, j + 1) = conj(v(i, j) = Number(p(i, j).real(), p(i, j + 1).real()));
    NEAR(whole * v, v * diagonal(w));
    Matrix lengths = adjoint(v) * v, ones = MATRIX(n, 1, 1);
    NEAR(MATRIX(n, 1, lengths(i, i)), ones);
    Matrix trace = transposed(ones) * MATRIX(n, 1, whole(i, i));
    NEAR(transposed(ones) * w, trace);
    a.put(whole);
    GENERIC(geev, (info), params, VALUES, VALUES, n, TYPE<T>, a, a.ld, TYPE<Pair>, alone, TYPE<T>,
            nullptr, 1, TYPE<T>, nullptr, 1, TYPE<T>);
    NEAR(transposed(ones) * *alone, trace);
}

template <class T> void general() {
    for (int size : {1, 2, 3, 7, 24})
        check_general<T>(random<T>(size, size), !COMPLEX<T> && size % 2);
    check_general<T>(MATRIX(5, 5, i == (j + 1) % 5), false);     /* plain shifts get nowhere */
    check_general<T>(MATRIX(4, 4, i == j || i + 1 == j), false); /* defective */
    check_general<T>(MATRIX(4, 4, i / 2 == j / 2 ? i - j : 0), false); /* one pair twice */
    check_general<T>(Matrix(3, 3), false);
    check_general<T>(positive<T>(5), false);
}

/* These came with cuSOLVER 12.1. */
template <class T> void generalised() {
#if CUSOLVER_VERSION >= 12100
    Matrix whole = positive<T>(n), other = positive<T>(n);
    Dense<T> a(whole), b(other), c(whole), d(other);
    Dense<Real<T>> w(n, 1), few(n, 1);
    Array<int> info(1);
    const auto FIRST = CUSOLVER_EIG_TYPE_1;
    GENERIC(sygvd, (info), params, FIRST, VECTORS, LOWER, n, TYPE<T>, a, a.ld, TYPE<T>, b, b.ld,
            TYPE<Real<T>>, w, TYPE<T>);
    INFO(0);
    check_eigen<T>(whole, other, *w, *a);
    int64_t found = 0;
    Room room;
#define SOME                                                                                     \
    UPPER, n, TYPE<T>, c, c.ld, TYPE<T>, d, d.ld, nullptr, nullptr, 1, 2, &found, TYPE<Real<T>>, \
        few, TYPE<T>
    OK(cusolverDnXsygvdx_bufferSize(handle, params, FIRST, VECTORS, SOME, SIZES(room)));
    OK(cusolverDnXsygvdx(handle, params, FIRST, VECTORS, CUSOLVER_EIG_RANGE_I, SOME, ROOM(room),
                         info));
    NEAR(part(*few, found, 1), part(*w, 2, 1));
    check_eigen<T>(whole, other, part(*few, found, 1), *c);
#endif
}

int main(int count, char **words) {
    begin(count, words);
    open_solver();
    RUN(svd), RUN(jacobi_svd), RUN(hard_svd), RUN(reductions), RUN(symmetric), RUN(general);
    RUN_ASKED(generalised);
    close_solver();
}
