"""CuPy against NumPy: its own kernels, and those of the libraries that it calls."""

from collections.abc import Callable
from typing import Any

import cupy
import numpy as np
from running import run_tasks, task

MATRIX = np.random.default_rng(0).standard_normal((12, 12), dtype=np.float32)


def same(work: Callable[[Any, Any], Any]) -> None:
    """`work` takes the array module and a matrix of that module's."""
    found = work(cupy, cupy.asarray(MATRIX)).get()
    np.testing.assert_allclose(found, work(np, MATRIX), rtol=1e-4, atol=1e-4)


@task
def elementwise_and_reduction() -> None:
    same(lambda xp, a: xp.tanh(a).sum(axis=0))


@task
def product() -> None:
    same(lambda xp, a: a @ a.T)


@task
def transform() -> None:
    same(lambda xp, a: xp.fft.rfft(a))


@task
def inverse() -> None:
    same(lambda xp, a: xp.linalg.inv(a + 8 * xp.eye(12, dtype=a.dtype)))


if __name__ == "__main__":
    run_tasks()
