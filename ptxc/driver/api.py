"""`ptxc.compile`: one module in, one code object out."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import cache as memoize

from ptxc.diagnostics import Diagnostic, PtxError
from ptxc.driver.compiler import Compiler
from ptxc.driver.job import Job, Options
from ptxc.driver.machine_limits import default_jobs
from ptxc.driver.pool import Pool
from ptxc.driver.sources import outline_of, read_file
from ptxc.targets import parse_target
from ptxc.toolchain.rocm import default_target


@dataclass(frozen=True)
class KernelInfo:
    """A kernel of a code object. Sizes are in bytes."""

    name: str
    parameters: tuple[tuple[int, int], ...]  # the offset and size of each
    vgprs: int
    sgprs: int
    lds: int
    scratch: int


class CodeObject(bytes):
    """The bytes of a code object, ready for a file or `hipModuleLoadData`."""

    arch: str
    kernels: dict[str, KernelInfo]
    refused: dict[str, tuple[Diagnostic, ...]]  # empty but for `keep_going`

    def __repr__(self) -> str:
        return f"<CodeObject for {self.arch}: {len(self.kernels)} kernels, {len(self)} bytes>"

    __str__ = __repr__


def compile(
    source: str | bytes | os.PathLike[str],
    arch: str | None = None,
    *,
    opt_level: int = 2,
    debug: bool = False,
    keep_going: bool = False,
    jobs: int | None = None,
    cache: bool = True,
    cooperative: str = "auto",
) -> CodeObject:
    """Compile PTX text, the bytes of a PTX or fatbin file, or the file at a `pathlib.Path`.

    `arch` defaults to this machine's AMD GPU, else gfx1100. Raises PtxError if the source is wrong
    or, unless `keep_going`, if a kernel is refused; ToolchainError if a tool is missing; and
    ValueError for a bad argument.
    """
    target = default_target() if arch is None else parse_target(arch)
    if opt_level not in range(4):
        raise ValueError(f"opt_level is {opt_level!r}; it must be 0, 1, 2 or 3")
    if jobs is not None and jobs < 1:
        raise ValueError(f"jobs is {jobs}; it must be at least 1")
    if cooperative not in ("auto", "always"):
        raise ValueError(f"cooperative is {cooperative!r}; it must be 'auto' or 'always'")
    if isinstance(source, os.PathLike):
        outline = outline_of(read_file(os.fspath(source)), os.fspath(source))
    else:
        outline = outline_of(source, "<source>")
    compiler = Compiler(cache=cache, pool=_shared_pool(os.getpid(), jobs or default_jobs()))
    options = Options(opt_level=opt_level, debug=debug, always_cooperative=cooperative == "always")
    module = compiler.compile(Job(outline, target, options))
    if module.code is None or (module.diagnostics and not keep_going):
        raise PtxError(*module.diagnostics)
    code = CodeObject(module.code)
    code.arch = str(target)
    code.refused = {kernel.name: kernel.errors for kernel in module.refused}
    code.kernels = {
        each.name: KernelInfo(
            each.name, used.parameters, used.vgprs, used.sgprs, used.lds, used.scratch
        )
        for each in module.kernels
        if (used := each.resources)
    }
    return code


@memoize
def _shared_pool(process: int, size: int) -> Pool:
    """Calls share their workers, which are slow to start; a forked `process` gets its own."""
    return Pool(size)
