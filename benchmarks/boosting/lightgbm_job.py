"""Train with LightGBM's C interface on the GPU and on the CPU."""

from __future__ import annotations

import ctypes
import sys
from ctypes import byref, c_int, c_int64, c_void_p

import numpy as np

from benchmarks.boosting.data import Array, compare, samples

FLOAT32, ROW_MAJOR = 0, 1


def call(name: str, *arguments: object) -> None:
    library = ctypes.CDLL("lib_lightgbm.so")
    library.LGBM_GetLastError.restype = ctypes.c_char_p
    if library[f"LGBM_{name}"](*arguments):
        sys.exit(f"{name}: {library.LGBM_GetLastError().decode()}")


def predictions(device: str, x: Array, y: Array, objective: str) -> Array:
    """LightGBM stops where it cannot use the device."""
    settings = f"device_type={device} objective={objective} num_leaves=8 verbosity=0".encode()
    data, model = c_void_p(), c_void_p()
    matrix = (c_void_p(x.ctypes.data), FLOAT32, *x.shape, ROW_MAJOR)
    call("DatasetCreateFromMat", *matrix, settings, None, byref(data))
    call("DatasetSetField", data, b"label", c_void_p(y.ctypes.data), len(y), FLOAT32)
    call("BoosterCreate", data, settings, byref(model))
    for _ in range(5):
        call("BoosterUpdateOneIter", model, byref(c_int()))
    out = np.zeros(len(y))
    results = (byref(c_int64()), c_void_p(out.ctypes.data))
    call("BoosterPredictForMat", model, *matrix, 0, 0, -1, b"", *results)
    call("BoosterFree", model)
    call("DatasetFree", data)
    return out.astype(np.float32)


def main() -> None:
    x, y = samples()
    for objective, labels in (("regression", y), ("binary", (y > 0).astype(np.float32))):
        compare(objective, *(predictions(each, x, labels, objective) for each in ("cuda", "cpu")))


if __name__ == "__main__":
    main()
