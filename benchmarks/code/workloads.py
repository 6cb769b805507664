"""A launch of each kernel in kernels/, with the result that NumPy gives."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from tests.conformance.cases import Arg, Case

Workload = Callable[[Generator], Case]
WORKLOADS: dict[str, Workload] = {}


def case(name: str) -> Case:
    """The launch of kernels/`name`.cu, with neither PTX nor code yet."""
    return replace(WORKLOADS[name](np.random.default_rng(0)), name=name, kernel=name)


def workload(make: Workload) -> Workload:
    WORKLOADS[make.__name__] = make
    return make


def launch(
    grid: tuple[int, ...],
    block: tuple[int, ...],
    *values: Arg | np.ndarray | np.float64 | float,
    atol: float = 0,
    shared: int = 0,
) -> Case:
    """An array is an input buffer; Python's int and float are passed in 32 bits."""

    def arg(value: Arg | np.ndarray | np.float64 | float) -> Arg:
        if isinstance(value, np.ndarray | np.float64):
            return Arg(isinstance(value, np.ndarray), value.tobytes())
        if isinstance(value, Arg):
            return value
        return Arg(False, np.array(value, "i4" if isinstance(value, int) else "f4").tobytes())

    shape = (*grid, 1, 1)[:3], (*block, 1, 1)[:3]
    return Case("", "source", "", "", *shape, shared, tuple(map(arg, values)), atol=atol)


def result(expected: np.ndarray, element: str = "f32", start: np.ndarray | None = None) -> Arg:
    data = np.asarray(expected).astype(f"{element[0]}{int(element[1:]) // 8}").tobytes()
    return Arg(True, bytes(len(data)) if start is None else start.tobytes(), element, data)


def normal(rng: Generator, *shape: int, dtype: str = "f4") -> np.ndarray:
    return rng.standard_normal(shape).astype(dtype)


def softmax_of(x: np.ndarray) -> np.ndarray:
    e = np.exp(x.astype(float) - x.max(1, keepdims=True))
    return np.asarray(e / e.sum(1, keepdims=True))


@workload
def saxpy(rng: Generator) -> Case:
    x, y = normal(rng, 2, 4000)
    return launch((16,), (256,), x, result(1.5 * x + y, start=y), 1.5, x.size, atol=1e-5)


@workload
def triad(rng: Generator) -> Case:
    b, c = normal(rng, 2, 8192, 4)
    return launch((2,), (256,), b, c, result(b + 3 * c), 3.0, len(b), atol=1e-5)


@workload
def half_relu(rng: Generator) -> Case:
    x, (scale, bias) = normal(rng, 4, 4096, dtype="f2"), normal(rng, 2, 4096, dtype="f2")
    y = result(np.maximum(x.astype(float) * scale + bias, 0), "f16")
    return launch((4,), (256,), x, scale, bias, y, 2048, atol=1e-3)


@workload
def reduction(rng: Generator) -> Case:
    x = normal(rng, 32768)
    return launch((4,), (256,), x, result(x.sum(dtype=float)), x.size, atol=1e-3)


@workload
def scan(rng: Generator) -> Case:
    x = rng.integers(0, 1000, (4, 1024), "i4")
    return launch((4,), (256,), x, result(x.cumsum(1), "u32"))


@workload
def compaction(rng: Generator) -> Case:
    x = rng.integers(-1000, 1000, (16, 1000), "i4")
    kept = np.take_along_axis(np.maximum(x, 0), np.argsort(x <= 0, axis=1, kind="stable"), 1)
    return launch((2,), (256,), x, result(kept, "u32"), *x.shape)


@workload
def transpose(rng: Generator) -> Case:
    x = normal(rng, 96, 120)
    return launch((4, 3), (32, 8), x, result(x.T), 120, 96)


@workload
def stencil(rng: Generator) -> Case:
    x = normal(rng, 34, 16, 64, dtype="f8")
    around = sum(np.roll(x, step, axis) for axis in range(3) for step in (1, -1))
    y = np.pad((0.4 * x + 0.1 * around)[1:-1, 1:-1, 1:-1], 1)
    weights = np.float64(0.4), np.float64(0.1)
    return launch((2, 2), (32, 8), x, result(y, "f64"), *weights, 64, 16, 34, atol=1e-13)


@workload
def histogram(rng: Generator) -> Case:
    x = rng.integers(0, 256, 65536, "u1")
    return launch((4,), (256,), x, result(np.bincount(x, minlength=256), "u32"), x.size // 4)


@workload
def sort(rng: Generator) -> Case:
    x = rng.integers(0, 1 << 32, (2, 512), "u4")
    return launch((2,), (256,), result(np.sort(x), "u32", start=x), shared=2048)


@workload
def spmv(rng: Generator) -> Case:
    starts = np.append(0, rng.integers(8, 40, 500).cumsum()).astype("i4")
    columns = rng.integers(0, 500, starts[-1], "i4")
    values, x = normal(rng, starts[-1]), normal(rng, 500)
    y = result(np.add.reduceat(values.astype(float) * x[columns], starts[:-1]))
    return launch((4,), (128,), starts, columns, values, x, y, 500, atol=1e-4)


@workload
def sgemm(rng: Generator) -> Case:
    a, b = normal(rng, 32, 256), normal(rng, 256, 32)
    return launch((2, 2), (16, 16), a, b, result(a.astype(float) @ b), 32, 256, atol=1e-3)


@workload
def sgemm_blocked(rng: Generator) -> Case:
    a, b = normal(rng, 128, 128), normal(rng, 128, 128)
    return launch((1,), (256,), a, b, result(a.astype(float) @ b), 128, 128, atol=1e-3)


@workload
def softmax(rng: Generator) -> Case:
    x = normal(rng, 4, 4096)
    return launch((4,), (256,), x, result(softmax_of(x)), 4096, atol=2e-8)


@workload
def layer_norm(rng: Generator) -> Case:
    x, (weight, bias) = normal(rng, 4, 4096) + 0.5, normal(rng, 2, 4096)
    mean, variance = (each(1, dtype=float, keepdims=True) for each in (x.mean, x.var))
    y = result((x - mean) / np.sqrt(variance + 1e-5) * weight + bias)
    return launch((4,), (256,), x, weight, bias, y, 4096, 1e-5, atol=1e-4)


@workload
def quantised_dot(rng: Generator) -> Case:
    rows, blocks = 32, 128
    w = np.zeros((rows, blocks), [("scale", "f2"), ("nibbles", "u1", 16)])
    x = np.zeros(blocks, [("scale", "f2"), ("sum", "f2"), ("bytes", "i1", 32)])
    w["scale"], x["scale"] = normal(rng, rows, blocks) / 8, normal(rng, blocks) / 64
    w["nibbles"] = rng.integers(0, 256, (rows, blocks, 16))
    x["bytes"] = rng.integers(-64, 64, (blocks, 32))
    x["sum"] = x["bytes"].sum(1)
    weights = np.concatenate([w["nibbles"] & 15, w["nibbles"] >> 4], 2) - 8.0
    y = np.einsum("rbi,bi,rb,b->r", weights, x["bytes"], w["scale"], x["scale"])
    return launch((4,), (256,), w, x, result(y), rows, blocks, atol=1e-3)


@workload
def nbody(rng: Generator) -> Case:
    bodies = rng.random((256, 4), "f4")
    apart = (bodies[None] - bodies[:, None]).astype(float) * (1, 1, 1, 0)
    pull = bodies[:, 3] * ((apart**2).sum(2) + 0.01) ** -1.5
    return launch(
        (2,), (128,), bodies, result((apart * pull[..., None]).sum(1)), 256, 0.01, atol=2e-3
    )


@workload
def attention(rng: Generator) -> Case:
    q, (k, v) = normal(rng, 128, 32), normal(rng, 2, 128, 32, dtype="f2")
    out = result(softmax_of(q @ k.astype(float).T * 0.125) @ v)
    return launch((2,), (64,), q, k, v, out, 128, 0.125, atol=1e-5)
