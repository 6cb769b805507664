/* What the programs for cuSOLVER share. */
#pragma once
#define DISABLE_CUSOLVER_DEPRECATED
#include <cusolverDn.h>

#include "algebra.h"

inline thread_local cusolverDnHandle_t handle;
inline thread_local cusolverDnParams_t params;
constexpr auto VECTORS = CUSOLVER_EIG_MODE_VECTOR, VALUES = CUSOLVER_EIG_MODE_NOVECTOR;
constexpr auto LOWER = CUBLAS_FILL_MODE_LOWER, UPPER = CUBLAS_FILL_MODE_UPPER;
template <class T> constexpr auto ADJOINT = COMPLEX<T> ? CUBLAS_OP_C : CUBLAS_OP_T;

#define DN(name) TYPED(cusolverDn, name, name)
#define DN2(real, complex) TYPED(cusolverDn, real, complex)

inline void open_solver() {
    OK(cusolverDnCreate(&handle));
    OK(cusolverDnSetStream(handle, stream));
    OK(cusolverDnCreateParams(&params));
}

inline void close_solver() {
    OK(cusolverDnDestroyParams(params));
    OK(cusolverDnDestroy(handle));
}

/* Asks for the size of the workspace, and calls with that. Most take the same arguments first. */
#define WORKING(real, complex, after, ...)                                            \
    do {                                                                              \
        int size = 0;                                                                 \
        OK(DN2(real##_bufferSize, complex##_bufferSize)(handle, __VA_ARGS__, &size)); \
        OK(DN2(real, complex)(handle, __VA_ARGS__, Array<T>(size), size, after));     \
    } while (0)
#define JACOBI(real, complex, after, ...)                                                         \
    do {                                                                                          \
        int size = 0;                                                                             \
        OK(DN2(real##_bufferSize, complex##_bufferSize)(handle, __VA_ARGS__, &size, LIST after)); \
        OK(DN2(real, complex)(handle, __VA_ARGS__, Array<T>(size), size, info, LIST after));      \
    } while (0)
#define LIST(...) __VA_ARGS__

/* The workspaces of a call on any type. */
struct Room {
    size_t device = 0, host = 0;
};
#define SIZES(room) &room.device, &room.host
#define ROOM(room) \
    Array<char>(room.device).at, room.device, std::vector<char>(room.host + 1).data(), room.host
#define GENERIC(name, after, ...)                                             \
    do {                                                                      \
        Room room;                                                            \
        OK(cusolverDnX##name##_bufferSize(handle, __VA_ARGS__, SIZES(room))); \
        OK(cusolverDnX##name(handle, __VA_ARGS__, ROOM(room), LIST after));   \
    } while (0)

/* Checks `info`, and spoils it for the next call. */
#define INFO(wanted)                                        \
    do {                                                    \
        for (int each : info.get()) SAME(each, wanted);     \
        info.set(std::vector<int>(info.count, -99).data()); \
    } while (0)

template <class I> Matrix swapped(Matrix a, const std::vector<I> &pivots) {
    for (size_t i = 0; i < pivots.size(); i++)
        for (int j = 0; j < a.cols; j++) std::swap(a(i, j), a(pivots[i] - 1, j));
    return a;
}

inline Matrix lu_product(In f) {
    return triangle(f, false, true) * triangle(part(f, f.cols, f.cols), true);
}

inline Matrix cholesky_product(In f, bool upper) {
    Matrix t = triangle(f, upper);
    return upper ? adjoint(t) * t : t * adjoint(t);
}

inline Matrix reflectors(In f, In tau) {
    Matrix q = identity(f.rows), all = triangle(f, false, true);
    for (int k = 0; k < tau.rows; k++) {
        Matrix v = part(all, f.rows, 1, k);
        q = q * (identity(f.rows) + -tau(k) * (v * adjoint(v)));
    }
    return q;
}

template <class T> void check_svd(In a, In s, In u, In v) {
    NEAR(a * part(v, v.rows, s.rows), part(u, u.rows, s.rows) * diagonal(s));
    NEAR(adjoint(a) * part(u, u.rows, s.rows), part(v, v.rows, s.rows) * diagonal(s));
    NEAR(adjoint(u) * u, identity(u.cols));
    NEAR(adjoint(v) * v, identity(v.cols));
    for (int i = 1; i < s.rows; i++) TRUE(s(i - 1).real() >= s(i).real());
}

template <class T> void check_eigen(In a, In b, In w, In all) {
    Matrix v = part(all, a.rows, w.rows);
    NEAR(a * v, b * v * diagonal(w));
    NEAR(adjoint(v) * b * v, identity(w.rows));
    for (int i = 1; i < w.rows; i++) TRUE(w(i - 1).real() <= w(i).real());
}
