"""Run cases as the stub runs a kernel with more shared memory than the card, on a tiny LDS."""

from __future__ import annotations

import ctypes as c
import struct
from dataclasses import dataclass, replace

from ptxc.conformance.batches import refusal
from ptxc.conformance.worker import DeviceError
from ptxc.driver.compiler import Compiler
from ptxc.driver.job import Job, Options
from ptxc.driver.sources import outline_of
from ptxc.targets import parse_target
from tests.conformance.cases import Case
from tests.conformance.hip import Hip

_SLOTS = 5  # few, so that blocks wait for one and take it over
_COMPILERS_OWN = 4096


@dataclass(frozen=True)
class Variant(Case):
    slot_size: int = 0
    dynamic_size: int = 0


def variant(
    compiler: Compiler, case: Case, arch: str, lds: int, opt_level: int = 2, cooperative: str = ""
) -> Variant | str:
    """The launch gets no more LDS than that, so the simulator stops an access that goes past it."""
    always = cooperative == "always"
    options = Options(opt_level=opt_level, always_cooperative=always, overflow="all")
    target = replace(parse_target(arch), lds_size=lds)
    module = compiler.compile(Job(outline_of(case.ptx, "<source>"), target, options))
    if module.diagnostics:
        return refusal(module.diagnostics)
    kernel = next(each for each in module.kernels if each.name == case.kernel)
    size = (kernel.overflow + case.shared_bytes + _COMPILERS_OWN) & -1024
    changes = {"code": module.code, "shared_bytes": max(lds - kernel.resources.lds, 0)}
    return Variant(**vars(case) | changes, slot_size=size, dynamic_size=case.shared_bytes)


class OverflowHip(Hip):
    def launch(self, case: Variant, reuse: bool = False) -> tuple[bytes, ...]:
        flags = self._upload(bytes(4 * _SLOTS))
        slots = self._make("hipMalloc", c.c_size_t(_SLOTS * case.slot_size))
        fields = (flags.value, slots.value, _SLOTS, case.slot_size, case.dynamic_size)
        after = super().launch(case, reuse, struct.pack("<2Q3I4x", *fields))
        if any(self._download(flags, 4 * _SLOTS)):
            raise DeviceError("a slot that was not given back", 1)
        self._call("hipFree", flags)
        self._call("hipFree", slots)
        return after
