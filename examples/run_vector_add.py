"""Launch vector_add.ptx through CUDA's driver API. Unlike the other programs, it needs no nvcc.

ptxc run --simulate gfx1100 -- python run_vector_add.py
"""

import ctypes as c
import sys
from pathlib import Path

cuda = c.CDLL("libcuda.so.1")


def call(name, *arguments):
    if status := getattr(cuda, name)(*arguments):
        sys.exit(f"{name} returned {status}")


def make(name, *arguments):
    call(name, c.byref(made := c.c_void_p()), *arguments)
    return made


call("cuInit", 0)
call("cuCtxSetCurrent", make("cuDevicePrimaryCtxRetain", 0))
module = make("cuModuleLoad", bytes(Path(__file__).with_name("vector_add.ptx")))
kernel = make("cuModuleGetFunction", module, b"vector_add")

Vector = c.c_float * 4
size = c.c_size_t(c.sizeof(Vector))
a, b, total = Vector(1, 2, 3, 4), Vector(10, 20, 30, 40), Vector()
buffers = [make("cuMemAlloc_v2", size) for _ in range(3)]
call("cuMemcpyHtoD_v2", buffers[0], a, size)
call("cuMemcpyHtoD_v2", buffers[1], b, size)
values = [*buffers, c.c_uint(len(a))]
parameters = (c.c_void_p * len(values))(*map(c.addressof, values))
call("cuLaunchKernel", kernel, 1, 1, 1, 32, 1, 1, 0, None, parameters, None)
call("cuMemcpyDtoH_v2", total, buffers[2], size)
print(f"{list(a)} + {list(b)} = {list(total)}")
