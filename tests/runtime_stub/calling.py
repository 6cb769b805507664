"""What a test's script uses to call the stub. It runs in the process under test."""

import ctypes as C
import os  # noqa: F401

HEADER = ".version 7.8\n.target sm_75\n.address_size 64\n"
cuda = C.CDLL("libcuda.so.1")


def ok(error):
    assert error == 0, error


def made(function, *arguments, kind=C.c_void_p):
    """What a call returns through its first argument."""
    result = kind()
    ok(function(C.byref(result), *arguments))
    return result


def start(device=0):
    ok(cuda.cuInit(0))
    context = made(cuda.cuDevicePrimaryCtxRetain, device)
    ok(cuda.cuCtxSetCurrent(context))
    return context


def load(image):
    return made(cuda.cuModuleLoadData, image if isinstance(image, bytes) else image.encode())


def allocate(size=4):
    address = made(cuda.cuMemAlloc_v2, C.c_size_t(size))
    ok(cuda.cuMemsetD8_v2(address, 0, C.c_size_t(size)))
    return address


def read(address):
    return made(cuda.cuMemcpyDtoH_v2, address, C.c_size_t(4), kind=C.c_int).value


def launch(module, name, *arguments, blocks=1, threads=1, stream=None):
    kernel = made(cuda.cuModuleGetFunction, module, name.encode())
    pointers = (C.c_void_p * len(arguments))(*map(C.addressof, arguments))
    return cuda.cuLaunchKernel(kernel, blocks, 1, 1, threads, 1, 1, 0, stream, pointers, None)


def captured(stream, work):
    graph = C.c_void_p()
    ok(cuda.cuStreamBeginCapture_v2(stream, 0))
    work()
    ok(cuda.cuStreamEndCapture(stream, C.byref(graph)))
    return graph


def instantiate(graph):
    return made(cuda.cuGraphInstantiateWithFlags, graph, C.c_uint64(0))


def attribute(number, device=0):
    return made(cuda.cuDeviceGetAttribute, number, device, kind=C.c_int).value


def storing(value, name="store"):
    """A kernel that writes the value where its argument points."""
    body = f".reg .u64 p; ld.param.u64 p, [to]; st.u32 [p], {value}; ret;"
    return f".visible .entry {name}(.param .u64 to) {{ {body} }}\n"


def stored(module, name="store", **shape):
    out = allocate()
    ok(launch(module, name, out, **shape))
    return read(out)
