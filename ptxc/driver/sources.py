"""An input file, to the outline of its module."""

from __future__ import annotations

from typing import BinaryIO

from ptxc import grammar
from ptxc.diagnostics import Diagnostic, PtxError, with_source
from ptxc.driver import device_runtime, kernel_addresses
from ptxc.grammar.limits import FILE_BYTES
from ptxc.ir.outline import Outline

_FATBIN_MAGIC = b"\x50\xed\x55\xba"
_CHUNK = 1 << 24


def read_file(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return read_stream(file, path)
    except OSError as error:
        raise PtxError(Diagnostic(f"cannot read it: {error.strerror}", path=path)) from error


def read_stream(file: BinaryIO, path: str) -> bytes:
    """Refuse what is too large at once if it has a size, else when it passes the limit."""
    size = 0
    if file.seekable():
        start = file.tell()
        size = file.seek(0, 2) - start
        file.seek(start)
    chunks: list[bytes] = []
    total = 0
    while max(size, total) <= FILE_BYTES:
        if not (chunk := file.read(_CHUNK)):
            return b"".join(chunks)
        chunks.append(chunk)
        total += len(chunk)
    message = f"the file is larger than the limit of {FILE_BYTES >> 30} GiB"
    raise PtxError(Diagnostic(message, path=path, help="split it into several modules"))


def outline_of(source: str | bytes, path: str) -> Outline:
    """Cut PTX, in any encoding, or the PTX of a fatbin, and add what it expects of CUDA."""
    if not isinstance(source, str) and source[:4] == _FATBIN_MAGIC:
        from ptxc.binaries import ptx_of_fatbin

        source = ptx_of_fatbin(source, path)
    text = grammar.decode_source(source, path)
    try:
        outline = grammar.outline(text, path)
    except PtxError as error:
        raise PtxError(*with_source(error.diagnostics, text)) from None
    return kernel_addresses.through_variables(device_runtime.supply(outline))
