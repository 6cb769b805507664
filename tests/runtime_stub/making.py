"""What a test's script uses to call NVRTC and nvJitLink. It runs in the process under test."""

import ctypes as C
import os

_FOLDER = os.environ["MAKERS"]
C.CDLL(f"{_FOLDER}/libnvrtc-builtins.so.13.0")
nvrtc = C.CDLL(f"{_FOLDER}/libnvrtc.so.13")
jitlink = C.CDLL(f"{_FOLDER}/libnvJitLink.so.13")
CUBIN, PTX, LTO_IR, FATBIN, OBJECT, LIBRARY, ANY = 1, 2, 3, 4, 5, 6, 10

CALLER = '__device__ int value(); extern "C" __global__ void store(int *to) { *to = value(); }'


def callee(value):
    return f"__device__ int value() {{ return {value}; }}"


def _words(options):
    return len(options), (C.c_char_p * len(options))(*map(str.encode, options))


def _result(library, name, handle, suffix=""):
    size = C.c_size_t()
    assert not library[f"{name}Size{suffix}"](handle, C.byref(size))
    data = C.create_string_buffer(size.value)
    assert not library[name + suffix](handle, data)
    return data.raw


def compiled(source, kind, *options, arch="sm_89", library=nvrtc):
    program = C.c_void_p()
    assert not library.nvrtcCreateProgram(C.byref(program), source.encode(), b"k.cu", 0, None, None)
    assert not library.nvrtcCompileProgram(program, *_words([f"-arch={arch}", *options]))
    result = _result(library, f"nvrtcGet{kind}", program)
    assert not library.nvrtcDestroyProgram(C.byref(program))
    return result


def linked(inputs, *options):
    """Of (type, bytes or a path) pairs, by the names that nvJitLink.h uses. None if it fails."""
    link = C.c_void_p()
    assert not jitlink["__nvJitLinkCreate_13_0"](C.byref(link), *_words(["-arch=sm_89", *options]))
    for kind, data in inputs:
        if isinstance(data, str):
            assert not jitlink["__nvJitLinkAddFile_13_0"](link, kind, data.encode())
        else:
            add = jitlink["__nvJitLinkAddData_13_0"]
            assert not add(link, kind, data, C.c_size_t(len(data)), b"input")
    failed = jitlink["__nvJitLinkComplete_13_0"](link)
    cubin = None if failed else _result(jitlink, "__nvJitLinkGetLinkedCubin", link, "_13_0")
    assert not jitlink["__nvJitLinkDestroy_13_0"](C.byref(link))
    return cubin
