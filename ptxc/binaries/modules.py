"""What a program hands to CUDA, its key, and which of its PTX is chosen."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass

HIGHEST_CC = 9999


@dataclass(frozen=True, slots=True)
class Ptx:
    """One PTX text, not yet read."""

    target: int  # 80 for sm_80
    suffix: str  # "a", "f" or ""
    version: tuple[int, int]
    size: int
    read: Callable[[], bytes]


@dataclass(frozen=True, slots=True)
class Module:
    """One fatbin container or PTX string: a translation unit in all the forms that were shipped."""

    key: str
    name: str
    ptx: tuple[Ptx, ...]
    machine_code: tuple[str, ...] = ()  # "sm_80", "lto_80"
    empty: bool = False  # it has only machine code, with no function or variable in it
    cubin_target: int = 0  # of a file that is one cubin

    @property
    def lto_ir(self) -> tuple[str, ...]:
        """NVIDIA's compiler's own IR, which only its linker turns into PTX."""
        return tuple(kind for kind in self.machine_code if kind.startswith("lto_"))

    def choose(self, cc: int) -> list[Ptx]:
        """The highest target up to `cc`, else the lowest. `nvlink -r` leaves several for one."""
        if not self.ptx:
            return []
        target = _chosen_target({ptx.target for ptx in self.ptx}, cc)
        suffixes = {ptx.suffix for ptx in self.ptx if ptx.target == target}
        suffix = min(suffixes, key=("", "f", "a").index)
        return [ptx for ptx in self.ptx if (ptx.target, ptx.suffix) == (target, suffix)]


@dataclass(frozen=True, slots=True)
class Image:
    """What is loaded as one: a module, or the modules that a device link joins."""

    key: str
    name: str
    modules: tuple[Module, ...]

    @classmethod
    def single(cls, module: Module) -> Image:
        return cls(module.key, module.name, (module,))

    @classmethod
    def linked(cls, name: str, modules: Iterable[Module]) -> Image:
        """The order of the modules is the linker's whim, so the key does not depend on it."""
        distinct = {module.key: module for module in modules}
        key = hashlib.sha256(b"link" + bytes.fromhex("".join(sorted(distinct)))).hexdigest()
        return cls(key, name, tuple(distinct.values()))

    def ptx_size(self, cc: int) -> int:
        return sum(ptx.size for module in self.modules for ptx in module.choose(cc))

    def cc_range(self, cc: int) -> tuple[int, int]:
        """The compute capabilities for which the same PTX is chosen as for `cc`."""
        steps = [
            target
            for module in self.modules
            for target in sorted({ptx.target for ptx in module.ptx})[1:]
        ]
        low = max((step for step in steps if step <= cc), default=0)
        return low, min([HIGHEST_CC, *(step - 1 for step in steps if step > cc)])


def _chosen_target(targets: set[int], cc: int) -> int:
    return max((target for target in targets if target <= cc), default=min(targets))
