"""Compile a captured launch's kernel, run it on the recorded input, and judge what it did."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from math import prod

from ptxc.diagnostics import Diagnostic, PtxError, ToolchainError
from ptxc.driver.compiler import Compiler
from ptxc.driver.job import SMALL_BLOCK_SUFFIX, CompiledModule, Job, Options
from ptxc.ir.outline import Outline
from ptxc.targets import TargetError, parse_target
from ptxc.trace import kernels
from ptxc.trace.comparison import Difference, Tolerance, differences
from ptxc.trace.dump import Dump, Launch
from ptxc.trace.element_types import Root, element_types
from ptxc.trace.hip import Device, Failed, Work


@dataclass(frozen=True)
class Verdict:
    differences: tuple[Difference, ...] = ()
    refusal: tuple[Diagnostic, ...] = ()  # why the kernel does not compile
    failure: str = ""  # why the launch cannot be compared

    @property
    def agrees(self) -> bool:
        return self == Verdict()


class Replayer:
    """`type`, if given, is that of every buffer's elements."""

    def __init__(
        self,
        dump: Dump,
        device: Device,
        compiler: Compiler,
        opt_level: int,
        tolerance: Tolerance,
        type: str | None,
    ) -> None:
        self._dump, self._device, self._compiler = dump, device, compiler
        self._tolerance, self._type = tolerance, type
        self._options = Options(opt_level=opt_level, small_blocks=True)  # as the stub runs it
        try:
            self.target = parse_target(device.arch)
        except TargetError as error:
            raise ToolchainError(f"cannot replay on this GPU: {error}") from error
        self._outline = lru_cache(4)(self._read)
        self._compiled = lru_cache(256)(self._compile)

    def replay(self, launch: Launch) -> Verdict:
        try:
            compiled, kept = self._compiled(launch.ptx, launch.kernel)
        except PtxError as error:
            return Verdict(refusal=error.diagnostics)
        (kernel,) = compiled.kernels
        assert compiled.code and kernel.resources
        offsets = [offset for offset, _ in kernel.resources.parameters]
        if [size for _, size in kernel.resources.parameters] != list(map(len, launch.arguments)):
            return Verdict(failure="the PTX's parameters do not fit the recorded arguments")
        is_small = kernel.small_block and prod(launch.block) <= kernel.small_block.max_threads
        symbol = launch.kernel + (SMALL_BLOCK_SUFFIX if is_small else "")
        recorded = f"when it was recorded ({launch.failure})"
        try:
            replayed = self._device.run(Work(launch, compiled.code, symbol, offsets, kept))
        except Failed as error:
            return Verdict(
                failure=str(error) + (f"; it also failed {recorded}" if launch.failure else "")
            )
        if launch.failure:
            return Verdict(failure=f"it runs to its end here, but failed {recorded}")
        if replayed == [each.after for each in launch.memory]:
            return Verdict()
        if self._type:
            types: dict[Root, str] = {None: self._type}
        else:
            types = element_types(*kernels.read_kernel(self._outline(launch.ptx), launch.kernel))
        return Verdict(tuple(differences(launch, offsets, replayed, types, self._tolerance)))

    def _read(self, files: tuple[str, ...]) -> Outline:
        return kernels.linked([self._dump.ptx_path(file) for file in files])

    def _compile(
        self, files: tuple[str, ...], kernel: str
    ) -> tuple[CompiledModule, dict[str, list[tuple[int, int]]]]:
        outline = self._outline(files)
        kernels.require(outline, kernel)
        compiled = self._compiler.compile(
            Job(outline, self.target, self._options, frozenset([kernel]))
        )
        if compiled.code is None or compiled.refused:
            raise PtxError(*compiled.diagnostics)
        return compiled, kernels.vendor_bytes(outline)
