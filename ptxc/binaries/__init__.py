"""Find the PTX in programs and packages, without running or loading them."""

from __future__ import annotations

from ptxc.binaries import fatbin
from ptxc.binaries.modules import Image, Module
from ptxc.binaries.region import BinaryError, Region
from ptxc.binaries.scanner import Contents, scan, scan_bytes
from ptxc.diagnostics import Diagnostic
from ptxc.targets import DEFAULT_CC

__all__ = [
    "BinaryError",
    "Contents",
    "Image",
    "Module",
    "Region",
    "is_fatbin",
    "no_ptx",
    "ptx_flag",
    "ptx_of_fatbin",
    "scan",
    "scan_bytes",
    "way_to_ptx",
]


def is_fatbin(data: bytes) -> bool:
    return data.startswith(fatbin.MAGIC)


def ptx_flag(cc: int) -> str:
    return f"-gencode arch=compute_{cc},code=compute_{cc}"


def way_to_ptx(cc: int) -> str:
    """For one who installed the program, and for one who can build it."""
    return (
        "kernels run on an AMD card only from PTX: install a build that has it "
        f"(ptxc's docs/applications.md names some), or build with `nvcc {ptx_flag(cc)}`"
    )


def no_ptx(module: Module, cc: int = DEFAULT_CC) -> Diagnostic:
    """Why a module without PTX cannot be compiled, with the way out."""
    kinds = f" ({', '.join(module.machine_code)})" if module.machine_code else ""
    what = "machine code only"
    if module.lto_ir:
        what = "LTO IR only" if module.lto_ir == module.machine_code else "machine code and LTO IR"
    return Diagnostic(
        f"the module has {what}{kinds} and no PTX",
        help=way_to_ptx(cc),
        path=module.name,
    )


def ptx_of_fatbin(data: bytes, path: str, cc: int = DEFAULT_CC) -> bytes:
    """The chosen PTX of each container, one after another."""
    contents = scan_bytes(path, data)
    if contents.errors:
        raise contents.errors[0]
    texts = []
    for module in contents.modules():
        if not module.ptx:
            missing = no_ptx(module, cc)
            raise BinaryError(missing.path, missing.message, missing.help)
        texts += [ptx.read() for ptx in module.choose(cc)]
    return b"\n".join(texts)
