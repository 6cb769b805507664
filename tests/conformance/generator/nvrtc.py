"""Compile CUDA that includes no header, many times faster than nvcc does."""

from __future__ import annotations

import ctypes as c
from collections.abc import Sequence
from functools import cache


@cache
def _library() -> c.CDLL:
    return c.CDLL("libnvrtc.so.13")


def ptx(source: str, flags: Sequence[str]) -> str:
    library, program = _library(), c.c_void_p()
    library.nvrtcCreateProgram(c.byref(program), source.encode(), b"k.cu", 0, None, None)
    words = [word.encode() for word in ("-w", *flags)]
    failed = library.nvrtcCompileProgram(program, len(words), (c.c_char_p * len(words))(*words))
    name, size = "nvrtcGetProgramLog" if failed else "nvrtcGetPTX", c.c_size_t()
    getattr(library, f"{name}Size")(program, c.byref(size))
    text = c.create_string_buffer(size.value)
    getattr(library, name)(program, text)
    library.nvrtcDestroyProgram(c.byref(program))
    if failed:
        raise ValueError(f"NVRTC could not compile this:\n{source}\n{text.value.decode()}")
    return text.value.decode()
