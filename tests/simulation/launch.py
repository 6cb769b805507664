"""launch.py FILE.ptx KERNEL...: run each in one block of 128 threads, on a buffer of 512 bytes."""

import ctypes as c
import sys

cuda = c.CDLL("libcuda.so.1")
context, module, kernel, buffer = (c.c_void_p() for _ in range(4))
assert cuda.cuInit(0) == 0
assert cuda.cuDevicePrimaryCtxRetain(c.byref(context), 0) == cuda.cuCtxSetCurrent(context) == 0
assert cuda.cuModuleLoad(c.byref(module), sys.argv[1].encode()) == 0
assert cuda.cuMemAlloc_v2(c.byref(buffer), c.c_size_t(512)) == 0
for name in sys.argv[2:]:
    assert cuda.cuMemsetD8_v2(buffer, 0, c.c_size_t(512)) == 0
    assert cuda.cuModuleGetFunction(c.byref(kernel), module, name.encode()) == 0
    arguments = (c.c_void_p * 1)(c.addressof(buffer))
    assert cuda.cuLaunchKernel(kernel, 1, 1, 1, 128, 1, 1, 0, None, arguments, None) == 0
    print(name, cuda.cuCtxSynchronize())
