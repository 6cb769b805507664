/* The CPU's side of the programs for cuSOLVER and cuSPARSE: matrices, and checks against them.
 *
 * A program runs its parts in each type, or only those that its arguments name. */
#pragma once
#include <cuComplex.h>
#include <cuda_runtime.h>
#include <string.h>

#include <algorithm>
#include <complex>
#include <thread>
#include <tuple>
#include <vector>

#include "check.h"

/* A call's text would be too long to print, and is the same in each type. */
#undef OK
#define OK(...)                                                                             \
    do {                                                                                    \
        if (int status_ = (__VA_ARGS__)) printf("FAILED line %d: %d\n", __LINE__, status_); \
    } while (0)

using Number = std::complex<double>;

template <class T, class U> constexpr bool is = std::is_same<T, U>::value;
template <class T> constexpr int KIND = is<T, double> + 2 * is<T, float2> + 3 * is<T, double2>;
template <class T> constexpr bool COMPLEX = KIND<T> >= 2;
template <class T> using Real = std::conditional_t<KIND<T> % 2 != 0, double, float>;
template <class T> constexpr auto TYPE = cudaDataType(KIND<T> % 2 + 4 * COMPLEX<T>);

/* The function for the type T, of four that are given or named. */
#define PICK(...) std::get<KIND<T>>(std::make_tuple(__VA_ARGS__))
#define TYPED(start, real, complex) \
    PICK(start##S##real, start##D##real, start##C##complex, start##Z##complex)

template <class T> T as(Number x) {
    if constexpr (COMPLEX<T>) return T{Real<T>(x.real()), Real<T>(x.imag())};
    else return T(x.real());
}

template <class T> Number number(T x) {
    if constexpr (COMPLEX<T>) return Number(x.x, x.y);
    else return double(x);
}

struct Matrix {
    int rows, cols;
    std::vector<Number> all;
    Matrix(int rows, int cols) : rows(rows), cols(cols), all(rows * cols) {}
    Number &operator()(int i, int j = 0) { return all[i + j * rows]; }
    Number operator()(int i, int j = 0) const { return all[i + j * rows]; }
};

template <class F> Matrix make(int rows, int cols, F element) {
    Matrix made(rows, cols);
    for (int at = 0; at < rows * cols; at++) made.all[at] = element(at % rows, at / rows);
    return made;
}
#define MATRIX(rows, cols, ...) \
    make(rows, cols, [&](int i, int j) { return (void)i, (void)j, Number(__VA_ARGS__); })

using In = const Matrix &;
inline Matrix operator+(In a, In b) { return MATRIX(a.rows, a.cols, a(i, j) + b(i, j)); }
inline Matrix operator*(Number s, In a) { return MATRIX(a.rows, a.cols, s * a(i, j)); }
inline Matrix operator*(In a, In b) {
    Matrix c(a.rows, b.cols);
    for (int k = 0; k < a.cols; k++) c = c + MATRIX(a.rows, b.cols, a(i, k) * b(k, j));
    return c;
}
inline Matrix identity(int n) { return MATRIX(n, n, i == j); }
inline Matrix transposed(In a) { return MATRIX(a.cols, a.rows, a(j, i)); }
inline Matrix adjoint(In a) { return MATRIX(a.cols, a.rows, conj(a(j, i))); }
/* Both libraries number their operations so. */
inline Matrix operated(int op, In a) { return op == 0 ? a : op == 1 ? transposed(a) : adjoint(a); }
inline Matrix part(In a, int rows, int cols, int from = 0) {
    return MATRIX(rows, cols, a(i, from + j));
}
inline Matrix beside(In a, In b) {
    return MATRIX(a.rows, a.cols + b.cols, j < a.cols ? a(i, j) : b(i, j - a.cols));
}
inline Matrix diagonal(In d) { return MATRIX(d.rows, d.rows, i == j ? d(i) : 0); }
inline Matrix triangle(In a, bool upper, bool unit = false) {
    return MATRIX(a.rows, a.cols, i == j && unit ? 1 : i == j || (i < j) == upper ? a(i, j) : 0);
}
inline Matrix masked(In a, In mask) {
    return MATRIX(a.rows, a.cols, abs(mask(i, j)) ? a(i, j) : 0);
}

inline thread_local unsigned seed;
inline thread_local int checks;
inline thread_local cudaStream_t stream;

inline int draw(int below) { return ((seed = seed * 1664525 + 1013904223) >> 16) % below; }
/* Never zero, and exact in half precision. */
template <class T> Number any() {
    double real = (draw(32) - 15.5) / 16, imaginary = (draw(32) - 15.5) / 16;
    return Number(real, COMPLEX<T> ? imaginary : 0);
}
template <class T> Matrix random(int rows, int cols) { return MATRIX(rows, cols, any<T>()); }
template <class T> Matrix dominant(int n) { return random<T>(n, n) + n * identity(n); }
template <class T> Matrix positive(int n) {
    Matrix a = random<T>(n, n);
    return a * adjoint(a) + identity(n);
}

/* Device memory, which starts as NaNs. It is read after the handle's stream alone has ended. */
template <class T> struct Array {
    T *at = nullptr;
    size_t count;
    explicit Array(size_t count) : count(count) {
        OK(cudaMalloc(&at, std::max<size_t>(count, 1) * sizeof(T)));
        set(std::vector<char>(count * sizeof(T), -1).data());
    }
    Array(const std::vector<T> &values) : Array(values.size()) { set(values.data()); }
    operator T *() const { return at; }
    void set(const void *values) {
        OK(cudaMemcpyAsync(at, values, count * sizeof(T), cudaMemcpyDefault, stream));
        OK(cudaStreamSynchronize(stream));
    }
    std::vector<T> get() const {
        std::vector<T> values(count);
        OK(cudaStreamSynchronize(stream));
        OK(cudaMemcpy(values.data(), at, count * sizeof(T), cudaMemcpyDefault));
        return values;
    }
};

/* By columns. Neighbours get different padding, so that a swapped leading dimension shows. */
template <class T> struct Dense : Array<T> {
    int rows, cols, ld;
    static int padded(int rows, int cols) {
        static thread_local int made;
        return cols > 1 ? rows + 1 + made++ % 3 : rows;
    }
    Dense(int rows, int cols, int ld) : Array<T>(ld * cols), rows(rows), cols(cols), ld(ld) {}
    Dense(int rows, int cols) : Dense(rows, cols, padded(rows, cols)) {}
    Dense(In a, int ld) : Dense(a.rows, a.cols, ld) { put(a); }
    Dense(In a) : Dense(a, padded(a.rows, a.cols)) {}
    void put(In a) {
        std::vector<T> values(this->count);
        for (int k = 0; k < rows * cols; k++) values[k % rows + k / rows * ld] = as<T>(a.all[k]);
        this->set(values.data());
    }
    Matrix operator*() const {
        std::vector<T> values = this->get();
        return MATRIX(rows, cols, number(values[i + j * ld]));
    }
};

inline void compare(int line, In got, In wanted, double tolerance) {
    bool is_near = got.rows == wanted.rows && got.cols == wanted.cols;
    size_t at = 0;
    for (; is_near && at < got.all.size(); at++)
        is_near = abs(got.all[at] - wanted.all[at]) <= tolerance * (1 + abs(wanted.all[at]));
    checks++;
    if (is_near) return;
    Number a = at ? got.all[at - 1] : 0, b = at ? wanted.all[at - 1] : 0;
    printf("FAILED check %d, line %d: element %zd is %g%+gi, not %g%+gi\n", checks, line, at - 1,
           a.real(), a.imag(), b.real(), b.imag());
}
#define NEAR(got, wanted) compare(__LINE__, got, wanted, KIND<T> % 2 ? 1e-9 : 5e-4)
inline Matrix lone(Number x) { return MATRIX(1, 1, x); }
#define SAME(got, wanted) compare(__LINE__, lone(double(got)), lone(double(wanted)), 0)
#define TRUE(...) SAME(bool(__VA_ARGS__), true)

inline std::vector<const char *> chosen;

inline void begin(int count, char **words) {
    chosen.assign(words + 1, words + count);
    setvbuf(stdout, nullptr, _IOLBF, 0);
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
}

inline void run(const char *name, std::vector<void (*)()> forms, bool by_default = true) {
    auto is_it = [&](const char *word) { return !strcmp(word, name); };
    if (chosen.empty() ? !by_default : std::none_of(chosen.begin(), chosen.end(), is_it)) return;
    for (size_t k = 0; k < forms.size(); k++) {
        seed = k + 1, checks = 0;
        forms[k]();
        printf("%s %c: %d checks\n", name, "SDCZ"[k], checks);
    }
}
#define RUN(name) run(#name, {name<float>, name<double>, name<float2>, name<double2>})
/* For what no recording shows. test_solvers.py asks for such a part by name. */
#define RUN_ASKED(name) run(#name, {name<float>, name<double>, name<float2>, name<double2>}, false)
#define RUN_REAL(name) run(#name, {name<float>, name<double>})
#define RUN_ONCE(name) run(#name, {name<float>})

/* Two threads do the work at once, each in a stream of its own and on the first or last device. */
template <class F> void in_threads(F work) {
    int devices, counts[2];
    OK(cudaGetDeviceCount(&devices));
    auto body = [&](int k) {
        OK(cudaSetDevice(k * (devices - 1)));
        OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        seed = k;
        work();
        counts[k] = checks;
    };
    std::thread first(body, 0), second(body, 1);
    first.join(), second.join();
    checks += counts[0] + counts[1];
}

template <class F> cudaGraphExec_t captured(F work) {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t ready = nullptr;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    work();
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiateWithFlags(&ready, graph, 0));
    return ready;
}
