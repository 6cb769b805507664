"""ROCm's own libraries compute on the simulated card what NumPy does. Run by `make test-rocm`."""

import ctypes as c
import os

import numpy as np
import pytest

from tests.simulator.gpu import TARGETS
from tests.simulator.scenarios import in_process

# Debian builds none of the libraries for gfx950.
BUILT_FOR = [target for target in TARGETS if target != "gfx950"]
PLAIN, TRANSPOSED = 111, 112


class Library:
    """Any function is a method that fails on a status other than zero."""

    def __init__(self, name):
        self.library = c.CDLL(f"{os.environ['ROCM_PATH']}/lib/lib{name}.so")

    def __getattr__(self, name):
        def call(*args):
            wide = [c.c_int64(arg) if isinstance(arg, int) else arg for arg in args]
            assert (status := getattr(self.library, name)(*wide)) == 0, f"{name}: {status}"

        return call

    def make(self, name, *args):
        made = c.c_uint64()
        getattr(self, name)(c.byref(made), *args)
        return made.value


def small_integers(*shape, dtype):
    """Their sums of products are exact in every type."""
    return np.random.default_rng(shape).integers(-2, 3, shape).astype(dtype)


def scalars(dtype):
    return [np.array([value], dtype).ctypes for value in (1, 0)]


def matrix_products(gpu):
    blas = Library("hipblas")
    handle = blas.make("hipblasCreate")
    # The inputs' and the result's types, each with hipBLAS's number, and the type to compute in.
    kinds = [("f4", 0, "f4", 0, 2), ("f8", 1, "f8", 1, 7), ("f2", 2, "f4", 0, 2)]
    kinds += [("f2", 2, "f2", 2, 0), ("i1", 3, "i4", 10, 9), ("c8", 4, "c8", 4, 2)]
    for given, given_code, result, result_code, compute in kinds:
        for m, n, k in ((33, 17, 40), (128, 64, 96)):
            a, b = small_integers(k, m, dtype=given), small_integers(n, k, dtype=given)
            for operation, stored in ((PLAIN, a), (TRANSPOSED, a.T.copy())):
                out, (one, zero) = gpu.upload(np.zeros((n, m), result)), scalars(result)
                left = gpu.upload(stored), given_code, stored.shape[1]
                right = gpu.upload(b), given_code, k
                factors = operation, PLAIN, m, n, k, one, *left, *right, zero
                blas.hipblasGemmEx(handle, *factors, out, result_code, m, compute, 160)
                expected = b.astype(result) @ a.astype(result)
                np.testing.assert_array_equal(gpu.download(out, (n, m), result), expected, given)


def vector_operations(gpu):
    blas = Library("hipblas")
    handle, (one, zero) = blas.make("hipblasCreate"), scalars("f4")
    a, x = small_integers(70, 300, dtype="f4"), small_integers(300, dtype="f4")
    on_card, y, number = gpu.upload(x), gpu.upload(np.zeros(70, "f4")), c.c_float()
    blas.hipblasSgemv(handle, TRANSPOSED, 300, 70, one, gpu.upload(a), 300, on_card, 1, zero, y, 1)
    np.testing.assert_array_equal(gpu.download(y, 70, "f4"), a @ x)
    blas.hipblasSnrm2(handle, 300, on_card, 1, c.byref(number))
    np.testing.assert_allclose(number.value, np.linalg.norm(x), rtol=1e-6)


def linear_solver(gpu):
    solver = Library("hipsolver")
    handle, n = solver.make("hipsolverCreate"), 40
    a, b = np.random.default_rng(1).normal(size=(n, n)), np.arange(n, dtype="f8")
    factors, x = gpu.upload(a.T.copy()), gpu.upload(b)
    pivots, info = gpu.upload(np.zeros(n, "i4")), gpu.upload(np.zeros(1, "i4"))
    solver.hipsolverDgetrf(handle, n, n, factors, n, None, 0, pivots, info)
    solver.hipsolverDgetrs(handle, PLAIN, n, 1, factors, n, pivots, x, n, None, 0, info)
    np.testing.assert_allclose(gpu.download(x, n, "f8"), np.linalg.solve(a, b), rtol=1e-9)


def fourier_transforms(gpu):
    fft, complex_to_complex, forward = Library("hipfft"), 0x29, -1
    for n in (256, 360):
        given = small_integers(3, 2 * n, dtype="f4").view("c8")
        plan, data = fft.make("hipfftPlan1d", n, complex_to_complex, 3), gpu.upload(given)
        fft.hipfftExecC2C(plan, data, data, forward)
        np.testing.assert_allclose(gpu.download(data, (3, n), "c8"), np.fft.fft(given), atol=1e-3)


def random_numbers(gpu):
    """rocRAND's generators for the host give the same numbers."""
    rand, philox, count = Library("rocrand"), 404, 4096
    out, expected = gpu.upload(np.zeros(count, "u4")), np.zeros(count, "u4")
    rand.rocrand_generate(rand.make("rocrand_create_generator", philox), out, count)
    on_host = rand.make("rocrand_create_generator_host_blocking", philox)
    rand.rocrand_generate(on_host, expected.ctypes, count)
    assert len(set(expected)) > count - 4
    np.testing.assert_array_equal(gpu.download(out, count), expected)


def sparse_product(gpu):
    sparse = Library("hipsparse")
    handle, layout = sparse.make("hipsparseCreate"), sparse.make("hipsparseCreateMatDescr")
    a, x = small_integers(50, 90, dtype="f4").clip(0), small_integers(90, dtype="f4")
    starts = np.concatenate([[0], np.count_nonzero(a, 1).cumsum()]).astype("i4")
    matrix = map(gpu.upload, (a[a != 0], starts, a.nonzero()[1].astype("i4")))
    y, (one, zero) = gpu.upload(np.zeros(50, "f4")), scalars("f4")
    shape = 0, 50, 90, int(starts[-1])
    sparse.hipsparseScsrmv(handle, *shape, one, layout, *matrix, gpu.upload(x), zero, y)
    np.testing.assert_array_equal(gpu.download(y, 50, "f4"), a @ x)


def fused_product(gpu):
    lt, half, single, (m, n, k) = Library("hipblaslt"), 2, 0, (96, 48, 64)
    handle, product = lt.make("hipblasLtCreate"), lt.make("hipblasLtMatmulDescCreate", 2, single)
    a, b = small_integers(k, m, dtype="f2"), small_integers(n, k, dtype="f2")
    shapes = (m, k, m), (k, n, k), (m, n, m)
    left, right, result = (lt.make("hipblasLtMatrixLayoutCreate", half, *each) for each in shapes)
    out, (one, zero) = gpu.upload(np.zeros((n, m), "f2")), scalars("f4")
    factors = one, gpu.upload(a), left, gpu.upload(b), right, zero
    lt.hipblasLtMatmul(handle, product, *factors, out, result, out, result, None, None, 0, None)
    np.testing.assert_array_equal(gpu.download(out, (n, m), "f2"), b @ a)


def softmax(gpu):
    miopen, single = Library("MIOpen"), 1
    handle, tensor = miopen.make("miopenCreate"), miopen.make("miopenCreateTensorDescriptor")
    miopen.miopenSet4dTensorDescriptor(tensor, single, 5, 70, 1, 1)
    x, (one, zero) = small_integers(5, 70, dtype="f4"), scalars("f4")
    y = gpu.upload(np.zeros_like(x))
    miopen.miopenSoftmaxForward(handle, one, tensor, gpu.upload(x), zero, tensor, y)
    expected = np.exp(x) / np.exp(x).sum(1, keepdims=True)
    np.testing.assert_allclose(gpu.download(y, x.shape, "f4"), expected, rtol=1e-5)


SCENARIOS = (matrix_products, vector_operations, linear_solver, fourier_transforms)
SCENARIOS += (random_numbers, sparse_product, softmax)
CASES = [(scenario, target) for scenario in SCENARIOS for target in BUILT_FOR]
CASES += [(fused_product, target) for target in ("gfx1100", "gfx1201", "gfx90a")]


@pytest.mark.parametrize(("scenario", "target"), CASES)
def test_a_library_computes_what_numpy_does(scenario, target):
    done = in_process(scenario, targets=[target])
    assert done.returncode == 0, done.stderr
