"""Build a kernel both ways, run both builds in the simulator, and check and count them."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from pathlib import Path
from typing import NamedTuple

import ptxc
from benchmarks.code import compilers, workloads
from benchmarks.code.occupancy import occupancy
from ptxc.conformance.judge import verdict
from ptxc.conformance.worker import Worker
from ptxc.toolchain.code_object import read_kernels
from tests.conformance.cases import Case, suite
from tests.conformance.hip import Hip
from tests.conformance.runner import SIMULATOR

CLASSES = ("memory", "lds", "vector", "scalar", "matrix")
_TRITON = "triton "


class Wrong(Exception):
    """A build is missing or computes the wrong thing, so that its count would mean nothing."""


class Figures(NamedTuple):
    instructions: int
    memory: int
    lds: int
    vector: int
    scalar: int
    matrix: int
    vgprs: int
    sgprs: int
    spills: int
    scratch: int
    occupancy: int


@dataclass(frozen=True)
class Comparison:
    name: str
    ours: Figures
    native: Figures
    has_mma: bool  # in the PTX

    @property
    def ratio(self) -> float:
        return self.ours.instructions / self.native.instructions

    @property
    def has_matrix_instructions(self) -> bool:
        return self.has_mma or bool(self.ours.matrix or self.native.matrix)


def names() -> list[str]:
    twins = [case.name.removesuffix(" ptx") for case in suite("machine") if case.group == "twin"]
    return [*workloads.WORKLOADS, *(_TRITON + name for name in twins)]


def builds(name: str, arch: str) -> tuple[Case, Case]:
    """The launch with PTX, and the launch with the native compiler's code."""
    if name.startswith(_TRITON):
        cases = {case.name: case for case in suite("machine")}
        stem = name.removeprefix(_TRITON)
        return cases[f"{stem} ptx"], cases[f"{stem} {arch}"]
    case = workloads.case(name)
    return replace(case, ptx=compilers.ptx(name)), replace(case, code=compilers.native(name, arch))


class Bench:
    """One simulated card. `folder` is for scratch files; `save` gets each build's code."""

    def __init__(self, arch: str, folder: Path, save: Path | None = None) -> None:
        self._arch, self._save, self._counts = arch, save, folder / f"{arch}.jsonl"
        environment = {"PTXC_SIM_ARCH": arch, "PTXC_SIM_STATS": str(self._counts)}
        self.worker = Worker(partial(Hip, str(SIMULATOR)), environment, seconds=300)

    def compare(self, name: str) -> Comparison:
        ours, native = builds(name, self._arch)
        self._keep(name, "ptx", ours.ptx.encode())
        try:
            ours = replace(ours, code=bytes(ptxc.compile(ours.ptx, self._arch, jobs=1)))
        except ptxc.PtxError as error:
            raise Wrong(f"ptxc refused it:\n{error}") from error
        for side, case in ("ptxc", ours), ("native", native):
            if path := self._keep(name, f"{self._arch}.{side}.hsaco", case.code):
                path.with_suffix(".s").write_text(compilers.disassemble(path))
        theirs = self.figures(native, "the native build")
        has_mma = "mma.sync" in ours.ptx
        return Comparison(name, self.figures(ours, "ptxc's build"), theirs, has_mma)

    def figures(self, case: Case, whose: str) -> Figures:
        self._counts.write_text("")
        if problem := verdict(case, self.worker.launch(case)):
            raise Wrong(f"{whose} is wrong: {problem}")
        counts, used = json.loads(self._counts.read_text()), read_kernels(case.code)[case.kernel]
        return Figures(
            **{name: counts[name] for name in ("instructions", *CLASSES)},
            vgprs=used.vgprs,
            sgprs=used.sgprs,
            spills=used.vgpr_spills + used.sgpr_spills,
            scratch=used.scratch,
            occupancy=occupancy(self._arch, used, prod(case.block), case.shared_bytes),
        )

    def _keep(self, name: str, suffix: str, data: bytes) -> Path | None:
        if self._save is None:
            return None
        self._save.mkdir(parents=True, exist_ok=True)
        path = self._save / f"{name.replace(' ', '_')}.{suffix}"
        path.write_bytes(data)
        return path
