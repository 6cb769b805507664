"""The few calls that ptxc makes into LLVM, which llvmlite and LLVM's C API both answer."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from functools import cache
from typing import NamedTuple, Protocol

from ptxc.toolchain.llvm_builds import Llvm


class Machine(NamedTuple):
    processor: str
    features: str
    level: int


class Program(Protocol):
    """A module, in a context of its own so that its code does not depend on earlier ones."""

    def text(self) -> str: ...

    def bitcode(self) -> bytes: ...

    def link(self, bitcode: bytes) -> None: ...

    def make_internal(self, functions: Iterable[str]) -> None: ...

    def run(self, passes: Sequence[str], machine: Machine) -> None:
        """`passes` have the names that `opt` gives them."""

    def run_standard(self, machine: Machine, pair_floats: bool) -> None:
        """LLVM's standard pipeline, without unrolling or vectorising loops."""

    def code(self, machine: Machine) -> bytes: ...

    def assembly(self, machine: Machine) -> str: ...

    def close(self) -> None: ...


class Binding(Hashable, Protocol):
    def set_option(self, option: str) -> None:
        """One of LLVM's command-line options. They belong to the process."""

    def parse(self, text: str) -> Program:
        """Raises RuntimeError unless `text` is valid."""


@cache
def load(llvm: Llvm) -> Binding:
    if llvm.library is None:
        from ptxc.toolchain.bindings.lite import Llvmlite

        return Llvmlite()
    from ptxc.toolchain.bindings.c_api import SharedLibrary

    return SharedLibrary(llvm.library)
