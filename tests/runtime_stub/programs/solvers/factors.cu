// cuSOLVER's factorisations, and the systems that they solve.
// build: -lcusolver -lcusparse
// cards: gfx1100,gfx942 gfx942
// needs: rocm
#define DISABLE_CUSPARSE_DEPRECATED
#include "solver.h"

#include <cusolverSp.h>

#include "sparse.h"

const int m = 7, n = 5, r = 3;

template <class T> void settings() {
    int version, major, minor, patch;
    OK(cusolverGetVersion(&version));
    OK(cusolverGetProperty(MAJOR_VERSION, &major));
    OK(cusolverGetProperty(MINOR_VERSION, &minor));
    OK(cusolverGetProperty(PATCH_LEVEL, &patch));
    SHOW(major);
    SAME(version, major * 1000 + minor * 100 + patch);
    cudaStream_t kept;
    for (cudaStream_t each : {cudaStreamLegacy, cudaStreamPerThread, stream}) {
        OK(cusolverDnSetStream(handle, each));
        OK(cusolverDnGetStream(handle, &kept));
        TRUE(kept == each);
    }
    cusolverDeterministicMode_t mode;
    OK(cusolverDnGetDeterministicMode(handle, &mode));
    SHOW(mode);
    for (auto each : {CUSOLVER_ALLOW_NON_DETERMINISTIC_RESULTS, CUSOLVER_DETERMINISTIC_RESULTS}) {
        OK(cusolverDnSetDeterministicMode(handle, each));
        OK(cusolverDnGetDeterministicMode(handle, &mode));
        SAME(mode, each);
    }
    cusolverMathMode_t math;
    OK(cusolverDnGetMathMode(handle, &math));
    SHOW(math);
    OK(cusolverDnSetMathMode(handle, math));
    cudaEmulationStrategy_t strategy;
    OK(cusolverDnSetEmulationStrategy(handle, CUDA_EMULATION_STRATEGY_EAGER));
    OK(cusolverDnGetEmulationStrategy(handle, &strategy));
    SHOW(strategy);
    OK(cusolverDnSetAdvOptions(params, CUSOLVERDN_GETRF, CUSOLVER_ALG_0));
    Dense<T> a(n, n);
    Array<int> info(1);
    SHOW(cusolverDnSgetrf(handle, n, n, a, n - 1, a, nullptr, info));
    SHOW(cusolverDnSpotrf(handle, LOWER, -1, a, n, a, 100, info));
    Room room;
    SHOW(cusolverDnXsyevd_bufferSize(handle, params, VECTORS, LOWER, n, CUDA_R_32F, a, n,
                                     CUDA_R_64F, a, CUDA_R_32F, SIZES(room)));
}

template <class T> void lu() {
    Matrix tall = random<T>(m, n), square = dominant<T>(n), x = random<T>(n, r);
    Array<int> info(1), pivots(n);
    int size;
    auto factor = [&](Dense<T> a, int *order) {
        OK(DN(getrf_bufferSize)(handle, a.rows, a.cols, a, a.ld, &size));
        OK(DN(getrf)(handle, a.rows, a.cols, a, a.ld, Array<T>(size), order, info));
        return a;
    };
    Matrix f = *factor(tall, pivots);
    INFO(0);
    NEAR(lu_product(f), swapped(tall, pivots.get()));
    Dense<T> rows(tall);
    OK(DN(laswp)(handle, n, rows, rows.ld, 1, n, pivots, 1));
    NEAR(*rows, swapped(tall, pivots.get()));
    NEAR(lu_product(*factor(square, nullptr)), square);
    factor(MATRIX(n, n, j == 2 ? 0 : square(i, j)), pivots);
    INFO(3);

    square = MATRIX(n, n, square((i + 2) % n, j));
    Dense<T> a = factor(square, pivots), wide(square);
    Array<int64_t> wide_pivots(n);
    Room room;
    OK(cusolverDnXgetrf_bufferSize(handle, params, n, n, TYPE<T>, wide, wide.ld, TYPE<T>,
                                   SIZES(room)));
    OK(cusolverDnXgetrf(handle, params, n, n, TYPE<T>, wide, wide.ld, wide_pivots, TYPE<T>,
                        ROOM(room), info));
    INFO(0);
    NEAR(lu_product(*wide), swapped(square, wide_pivots.get()));
    for (auto op : {CUBLAS_OP_N, CUBLAS_OP_T, ADJOINT<T>}) {
        Dense<T> b(operated(op, square) * x), c(*b);
        OK(DN(getrs)(handle, op, n, r, a, a.ld, pivots, b, b.ld, info));
        INFO(0);
        NEAR(*b, x);
        OK(cusolverDnXgetrs(handle, nullptr, op, n, r, TYPE<T>, wide, wide.ld, wide_pivots, TYPE<T>,
                            c, c.ld, info));
        INFO(0);
        NEAR(*c, x);
    }
}

template <class T> void cholesky() {
    Matrix whole = positive<T>(n), other = positive<T>(n), x = random<T>(n, r);
    for (auto fill : {LOWER, UPPER}) {
        Array<int> info(1);
        bool upper = fill == UPPER;
        Dense<T> a(triangle(whole, upper)), b(whole * x), wide(*a), c(*b), bad(-1.0 * whole);
        WORKING(potrf, potrf, info, fill, n, a, a.ld);
        INFO(0);
        NEAR(cholesky_product(*a, upper), whole);
        OK(DN(potrs)(handle, fill, n, r, a, a.ld, b, b.ld, info));
        INFO(0);
        NEAR(*b, x);
        WORKING(potri, potri, info, fill, n, a, a.ld);
        Matrix inverse = *a;
        NEAR(whole * MATRIX(n, n, (i < j) == upper ? inverse(i, j) : conj(inverse(j, i))),
             identity(n));
        WORKING(potrf, potrf, info, fill, n, bad, bad.ld);
        INFO(1);

        GENERIC(potrf, (info), params, fill, n, TYPE<T>, wide, wide.ld, TYPE<T>);
        INFO(0);
        OK(cusolverDnXpotrs(handle, nullptr, fill, n, r, TYPE<T>, wide, wide.ld, TYPE<T>, c, c.ld,
                            info));
        NEAR(*c, x);

        Dense<T> both(beside(whole, other)), sides(beside(whole * x, other * x));
        Array<T *> matrices({both.at, both + n * both.ld});
        Array<T *> vectors({sides.at, sides + r * sides.ld});
        Array<int> infos(2);
        OK(DN(potrfBatched)(handle, fill, n, matrices, both.ld, infos, 2));
        SAME(infos.get()[1], 0);
        NEAR(cholesky_product(part(*both, n, n, n), upper), other);
        OK(DN(potrsBatched)(handle, fill, n, 1, matrices, both.ld, vectors, sides.ld, info, 2));
        INFO(0);
        NEAR(part(*sides, n, 1, r), part(x, n, 1));
    }
}

template <class T> void triangles() {
    Array<int> info(1);
    for (auto fill : {LOWER, UPPER}) {
        bool upper = fill == UPPER;
        Matrix whole = positive<T>(n), t = triangle(whole, upper);
        Dense<T> a(whole);
        WORKING(lauum, lauum, info, fill, n, a, a.ld);
        INFO(0);
        NEAR(triangle(*a, upper), triangle(upper ? t * adjoint(t) : adjoint(t) * t, upper));
        for (auto unit : {CUBLAS_DIAG_NON_UNIT, CUBLAS_DIAG_UNIT}) {
            Dense<T> b(whole);
            GENERIC(trtri, (info), fill, unit, n, TYPE<T>, b, b.ld);
            INFO(0);
            NEAR(triangle(*b, upper, unit) * triangle(whole, upper, unit), identity(n));
        }
    }
}

template <class T> void qr() {
    Matrix tall = random<T>(m, n), x = random<T>(m, r);
    Dense<T> a(tall), tau(n, 1), wide(tall), wide_tau(n, 1), t(n, n);
    Array<int> info(1);
    int size;
    OK(DN(geqrf_bufferSize)(handle, m, n, a, a.ld, &size));
    OK(DN(geqrf)(handle, m, n, a, a.ld, tau, Array<T>(size), size, info));
    INFO(0);
    Matrix q = reflectors(*a, *tau), v = triangle(*a, false, true);
    NEAR(q * triangle(*a, true), tall);
    Dense<T> left(x), right(transposed(x));
    WORKING(ormqr, unmqr, info, CUBLAS_SIDE_LEFT, ADJOINT<T>, m, r, n, a, a.ld, tau, left, left.ld);
    INFO(0);
    NEAR(*left, adjoint(q) * x);
    WORKING(ormqr, unmqr, info, CUBLAS_SIDE_RIGHT, CUBLAS_OP_N, r, m, n, a, a.ld, tau, right,
            right.ld);
    NEAR(*right, transposed(x) * q);

    Dense<T> vectors(v);
    Room room;
#define LARFT                                                                                \
    handle, params, CUBLAS_DIRECT_FORWARD, CUBLAS_STOREV_COLUMNWISE, m, n, TYPE<T>, vectors, \
        vectors.ld, TYPE<T>, tau, TYPE<T>, t, t.ld, TYPE<T>
    OK(cusolverDnXlarft_bufferSize(LARFT, SIZES(room)));
    OK(cusolverDnXlarft(LARFT, ROOM(room)));
    NEAR(identity(m) + -1.0 * (v * triangle(*t, true) * adjoint(v)), q);

    Matrix fewer = reflectors(*a, part(*tau, n - 1, 1));
    WORKING(orgqr, ungqr, info, m, n, n - 1, a, a.ld, tau);
    INFO(0);
    NEAR(*a, part(fewer, m, n));
    GENERIC(geqrf, (info), nullptr, m, n, TYPE<T>, wide, wide.ld, TYPE<T>, wide_tau, TYPE<T>);
    INFO(0);
    NEAR(reflectors(*wide, *wide_tau) * triangle(*wide, true), tall);
}

/* The zeros on the diagonal call for pivots of two rows. */
template <class T> void indefinite(bool inverts) {
    const int n = 8;
    Array<int> info(1), pivots(n);
    for (auto fill : {LOWER, UPPER}) {
        Matrix half = random<T>(n, n), x = random<T>(n, r);
        Matrix whole = MATRIX(n, n, i == j && i % 4 != 1 ? 0 : half(i, j) + half(j, i));
        Dense<T> a(triangle(whole, fill == UPPER)), b(whole * x);
        int size;
        OK(DN(sytrf_bufferSize)(handle, n, a, a.ld, &size));
        OK(DN(sytrf)(handle, fill, n, a, a.ld, pivots, Array<T>(size), size, info));
        INFO(0);
        std::vector<int> order = pivots.get();
        TRUE(*std::min_element(order.begin(), order.end()) < 0);
        Array<int64_t> wide(std::vector<int64_t>(order.begin(), order.end()));
        GENERIC(sytrs, (info), fill, n, r, TYPE<T>, a, a.ld, wide, TYPE<T>, b, b.ld);
        INFO(0);
        NEAR(*b, x);
        if (!inverts) continue;
        WORKING(sytri, sytri, info, fill, n, a, a.ld, pivots);
        INFO(0);
        Matrix inverse = *a;
        NEAR(whole * MATRIX(n, n, (i < j) == (fill == UPPER) ? inverse(i, j) : inverse(j, i)),
             identity(n));
    }
}

template <class T> void ldl() { indefinite<T>(false); }
/* cuSOLVER 12.0's sytri returns success, and changes nothing. */
template <class T> void ldl_inverse() { indefinite<T>(true); }

#define MIXED(name)                                                            \
    std::make_tuple(cusolverDn##name##gesv_bufferSize, cusolverDn##name##gesv, \
                    cusolverDn##name##gels_bufferSize, cusolverDn##name##gels)

template <class T> void refined() {
    Matrix square = dominant<T>(n), x = random<T>(n, r), noise = random<T>(m, r);
    Matrix tall = MATRIX(m, n, i < n ? square(i, j) : any<T>());
    Array<int> info(1), pivots(n);
    auto forms = PICK(std::vector{MIXED(SS), MIXED(SH), MIXED(SB), MIXED(SX)},
                      std::vector{MIXED(DD), MIXED(DS), MIXED(DH), MIXED(DB), MIXED(DX)},
                      std::vector{MIXED(CC), MIXED(CK), MIXED(CE), MIXED(CY)},
                      std::vector{MIXED(ZZ), MIXED(ZC), MIXED(ZK), MIXED(ZE), MIXED(ZY)});
    size_t size;
    int steps;
    for (auto [gesv_size, gesv, gels_size, gels] : forms) {
        Dense<T> a(square), b(square * x), y(n, r), c(tall), d(tall * x), z(n, r);
        OK(gesv_size(handle, n, r, a, a.ld, pivots, b, b.ld, y, y.ld, nullptr, &size));
        OK(gesv(handle, n, r, a, a.ld, pivots, b, b.ld, y, y.ld, Array<char>(size), size,
                &(steps = -99), info));
        INFO(0);
        NEAR(*y, x);
        NEAR(*b, square * x);
        TRUE(steps != -99);
        if (gesv != std::get<1>(forms[0])) NEAR(steps < 0 ? square : *a, square);
        OK(gels_size(handle, m, n, r, c, c.ld, d, d.ld, z, z.ld, nullptr, &size));
        OK(gels(handle, m, n, r, c, c.ld, d, d.ld, z, z.ld, Array<char>(size), size, &steps, info));
        INFO(0);
        NEAR(*z, x);
    }

    cusolverDnIRSParams_t how;
    cusolverDnIRSInfos_t told;
    auto precision = PICK(CUSOLVER_R_32F, CUSOLVER_R_64F, CUSOLVER_C_32F, CUSOLVER_C_64F);
    OK(cusolverDnIRSParamsCreate(&how));
    OK(cusolverDnIRSInfosCreate(&told));
    OK(cusolverDnIRSParamsSetSolverPrecisions(how, precision, precision));
    OK(cusolverDnIRSParamsSetSolverMainPrecision(how, precision));
    OK(cusolverDnIRSParamsSetSolverLowestPrecision(how, precision));
    OK(cusolverDnIRSParamsSetRefinementSolver(how, CUSOLVER_IRS_REFINE_CLASSICAL));
    OK(cusolverDnIRSParamsSetMaxIters(how, 9));
    OK(cusolverDnIRSParamsGetMaxIters(how, &steps));
    SAME(steps, 9);
    Dense<T> a(square), b(square * x), y(n, r), c(tall), d(noise), z(n, r);
    OK(cusolverDnIRSXgesv_bufferSize(handle, how, n, r, &size));
    OK(cusolverDnIRSXgesv(handle, how, told, n, r, a, a.ld, b, b.ld, y, y.ld, Array<char>(size),
                          size, &steps, info));
    NEAR(*y, x);
    OK(cusolverDnIRSInfosGetMaxIters(told, &steps));
    SAME(steps, 9);
    OK(cusolverDnIRSInfosGetNiters(told, &steps));
    OK(cusolverDnIRSInfosGetOuterNiters(told, &steps));
    OK(cusolverDnIRSXgels_bufferSize(handle, how, m, n, r, &size));
    OK(cusolverDnIRSXgels(handle, how, told, m, n, r, c, c.ld, d, d.ld, z, z.ld, Array<char>(size),
                          size, &steps, info));
    NEAR(adjoint(tall) * tall * *z, adjoint(tall) * noise);
    OK(cusolverDnIRSInfosDestroy(told));
    OK(cusolverDnIRSParamsDestroy(how));
}

#define SP(name) TYPED(cusolverSp, name, name)

template <class T> void sparse_systems() {
    cusolverSpHandle_t solver;
    cudaStream_t kept;
    OK(cusolverSpCreate(&solver));
    OK(cusolverSpSetStream(solver, stream));
    OK(cusolverSpGetStream(solver, &kept));
    TRUE(kept == stream);
    Matrix general = scattered<T>(n, n) + n * identity(n), x = random<T>(n, 1);
    Matrix hermitian = general + adjoint(general), singular = diagonal(MATRIX(n, 1, i != 3));
    int where;
    auto solve = [&](auto function, In whole, bool on_host) {
        Sparse<T> a(whole, on_host);
        Dense<T> b(whole * x), y(n, 1);
        std::vector<T> host = y.get();
        if (on_host) {
            OK(function(solver, n, a.nnz, a.descr, a.values.get().data(), a.starts.get().data(),
                        a.indices.get().data(), b.get().data(), 1e-6, 0, host.data(), &where));
            y.set(host.data());
        } else {
            OK(function(solver, n, a.nnz, CSR(a), b, 1e-6, 0, y, &where));
        }
        if (where == -1) NEAR(*y, x);
        return where;
    };
    auto check = [&](auto function, In whole, bool on_host) {
        SAME(solve(function, whole, on_host), -1);
        SAME(solve(function, singular + 1e-20 * identity(n), on_host), 3);
    };
    check(SP(csrlsvqr), general, false);
    check(SP(csrlsvqrHost), general, true);
    check(SP(csrlsvluHost), general, true);
    check(SP(csrlsvchol), hermitian, false);
    check(SP(csrlsvcholHost), hermitian, true);
    OK(cusolverSpDestroy(solver));
}

template <class T> void capture() {
    Matrix whole = positive<T>(n), x = random<T>(n, r);
    Dense<T> a(whole), b(whole * x), c(whole), d(*b);
    Array<int> info(1), pivots(n);
    int lu_size, cholesky_size;
    OK(DN(getrf_bufferSize)(handle, n, n, a, a.ld, &lu_size));
    OK(DN(potrf_bufferSize)(handle, LOWER, n, c, c.ld, &cholesky_size));
    Array<T> work(std::max(lu_size, cholesky_size));
    auto solve = [&] {
        OK(DN(getrf)(handle, n, n, a, a.ld, work, pivots, info));
        OK(DN(getrs)(handle, CUBLAS_OP_N, n, r, a, a.ld, pivots, b, b.ld, info));
        OK(DN(potrf)(handle, LOWER, n, c, c.ld, work, cholesky_size, info));
        OK(DN(potrs)(handle, LOWER, n, r, c, c.ld, d, d.ld, info));
    };
    solve();
    cudaGraphExec_t graph = captured(solve);
    NEAR(*b, x);
    for (int turn = 0; turn < 2; turn++) {
        x = random<T>(n, r);
        a.put(whole), b.put(whole * x), c.put(whole), d.put(whole * x);
        OK(cudaGraphLaunch(graph, stream));
        NEAR(*b, x);
        NEAR(*d, x);
    }
}

template <class T> void threads() {
    in_threads([] { open_solver(), lu<T>(), close_solver(); });
}

int main(int count, char **words) {
    begin(count, words);
    open_solver();
    RUN_ONCE(settings);
    RUN(lu), RUN(cholesky), RUN(triangles), RUN(qr), RUN(ldl), RUN(refined);
    RUN(sparse_systems), RUN_ASKED(ldl_inverse);
    RUN_ONCE(capture), RUN_ONCE(threads);
    close_solver();
}
