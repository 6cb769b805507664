"""Drive the simulator from Python, with one device for each target."""

import ctypes as c
import os
import shutil
from pathlib import Path
from unittest import mock

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
LIBRARY = ROOT / "build/simulator/libamdhip64.so"
TARGETS = ("gfx1030", "gfx1100", "gfx1201", "gfx90a", "gfx942", "gfx950")
DEFAULT_KIND = 4


class HipError(Exception):
    def __init__(self, status, message):
        super().__init__(f"{status}: {message}")
        self.status = status


class Gpu:
    """Any HIP call is a method that raises on an error: `gpu.hipSetDevice(0)`."""

    def __init__(self, folder, targets=TARGETS, library=None):
        # A copy has its own state, whatever else this process has loaded.
        self.library = c.CDLL(library or shutil.copy(LIBRARY, folder))
        self.library.ptxcSimLastFault.restype = c.c_char_p
        self.targets = targets
        with mock.patch.dict(os.environ, PTXC_SIM_ARCH=",".join(targets)):
            self.library.hipInit(0)

    def __getattr__(self, name):
        def call(*args):
            # Integers go as 64 bits, which serves for int, size_t and pointers alike.
            wide = [c.c_int64(arg) if isinstance(arg, int) else arg for arg in args]
            if status := getattr(self.library, name)(*wide):
                raise HipError(status, self.library.ptxcSimLastFault().decode())

        return call

    def make(self, name, *args, kind=c.c_uint64):
        """The result of a call that stores one through its first argument."""
        result = kind()
        getattr(self, name)(c.byref(result), *args)
        return result.value

    def select(self, target):
        self.hipSetDevice(self.targets.index(target))

    def upload(self, array):
        address = self.make("hipMalloc", array.nbytes)
        self.hipMemcpy(address, array.tobytes(), array.nbytes, DEFAULT_KIND)
        return address

    def download(self, address, count, dtype=np.uint32):
        array = np.empty(count, dtype)
        self.hipMemcpy(array.ctypes.data, address, array.nbytes, DEFAULT_KIND)
        return array

    def function(self, code, name="k"):
        module = self.make("hipModuleLoadData", code)
        return self.make("hipModuleGetFunction", module, name.encode())

    def launch(self, function, *args, grid=1, block=64, lds=0, stream=0, cooperative=False):
        shape = [(*np.atleast_1d(size).tolist(), 1, 1)[:3] for size in (grid, block)]
        call = "hipModuleLaunchCooperativeKernel" if cooperative else "hipModuleLaunchKernel"
        getattr(self, call)(function, *shape[0], *shape[1], lds, stream, parameters(*args), None)

    def run(self, code, *args, name="k", **shape):
        """Launch with each array as a buffer, and return the arrays as the kernel left them."""
        given = [self.upload(arg) if isinstance(arg, np.ndarray) else arg for arg in args]
        self.launch(self.function(code, name), *given, **shape)
        self.hipDeviceSynchronize()
        after = []
        for arg, address in zip(args, given, strict=True):
            if isinstance(arg, np.ndarray):
                after.append(self.download(address, arg.shape, arg.dtype))
                self.hipFree(address)
        return after


def parameters(*args):
    values = [c.c_uint64(arg) if isinstance(arg, int) else arg for arg in args]
    pointers = (c.c_void_p * len(values))(*map(c.addressof, values))
    pointers.values = values
    return pointers


def wave_size(target):
    return 64 if target.startswith("gfx9") else 32
