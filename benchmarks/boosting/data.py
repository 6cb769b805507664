"""What both packages learn, and when two sets of predictions are the same."""

from __future__ import annotations

import sys

import numpy as np
from numpy.typing import NDArray

TOLERANCE = 1e-4
# LightGBM 4.6 sizes a buffer by the root's number of blocks, and overruns it where a smaller leaf
# has more. No leaf has more than 80, which is what this many rows give the root.
ROWS = 2560
Array = NDArray[np.float32]


def samples() -> tuple[Array, Array]:
    """Features with so few values that the GPU and the CPU put them in the same bins."""
    random = np.random.default_rng(1)
    x = random.integers(0, 24, (ROWS, 6)).astype(np.float32)
    y = np.sin(x[:, 0] / 4) + x[:, 1] * x[:, 2] / 200 - (x[:, 3] > 12) + random.normal(0, 0.1, ROWS)
    return x, y.astype(np.float32)


def compare(name: str, gpu: Array, cpu: Array) -> None:
    error, spread = np.abs(gpu - cpu).max(), cpu.std()
    print(f"  {name:16} largest difference {error:.1e}, in predictions that vary by {spread:.2f}")
    if not (error <= TOLERANCE and spread > 0.05):
        sys.exit(f"{name}: the GPU's model is not the CPU's")
