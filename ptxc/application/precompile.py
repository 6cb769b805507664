"""Compile into the store whatever of an application it lacks."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from ptxc.application.entries import EntryBuilder, Source, origin
from ptxc.binaries import BinaryError, Image
from ptxc.diagnostics import PtxError
from ptxc.driver.compiler import Compiler
from ptxc.driver.identity import own_code
from ptxc.driver.job import Job
from ptxc.driver.timing import StageTimes
from ptxc.store import BASE, WHOLE, KernelRecord, Manifest, Store, kernel_part
from ptxc.targets import Target

Work = tuple[Image, Target]


@dataclass
class Result:
    """What the store has for one image and target."""

    image: Image
    target: Target
    built: bool  # by this run
    error: str = ""
    kernels: list[KernelRecord] = field(default_factory=list)

    def add(self, part: str, manifest: Manifest) -> None:
        self.error = self.error or manifest.error
        if part != BASE:
            self.kernels += manifest.kernels


def shard(work: Iterable[Work], cc: int, number: int, count: int) -> list[Work]:
    """Share `number` of `count`, from 1: the largest goes to the least loaded, again and again.

    Only content decides, so machines agree whatever their paths, order of inputs and stores.
    """
    ordered = sorted(work, key=lambda each: (-each[0].ptx_size(cc), each[0].key, str(each[1])))
    loads = [(0, index) for index in range(1, min(count, len(ordered)) + 1)]
    share = []
    for image, target in ordered:
        load, index = loads[0]
        heapq.heapreplace(loads, (load + image.ptx_size(cc) + 1, index))
        if index == number:
            share.append((image, target))
    return share


class Precompilation:
    """Finds what is there when it is made. Each module is stored as soon as it is compiled."""

    def __init__(
        self,
        store: Store,
        compiler: Compiler,
        work: list[Work],
        cc: int,
        always_cooperative: bool = False,
    ) -> None:
        self._compiler, self._cc = compiler, cc
        self._missing: dict[str, list[EntryBuilder]] = {}
        self._results: dict[EntryBuilder, Result] = {}
        self.stages = StageTimes()
        for image, target in work:
            builder = EntryBuilder(store, compiler, image, target, cc, always_cooperative)
            parts = _present(builder)
            result = self._results[builder] = Result(image, target, built=not parts)
            for part, manifest in parts.items():
                result.add(part, manifest)
            if not parts:
                self._missing.setdefault(image.key, []).append(builder)

    @property
    def results(self) -> list[Result]:
        return list(self._results.values())

    @property
    def missing_bytes(self) -> int:
        """Of PTX, counted once for each target. `run` reports its progress in these."""
        return sum(self._size(each) for builders in self._missing.values() for each in builders)

    def run(self, advance: Callable[[float], None]) -> None:
        def progress(job: Job, share: float) -> None:
            builder, source, part = origin(job)
            jobs = 1 if part == WHOLE else len(source.kernels) + 1
            advance(share * self._size(builder) / jobs)

        for module in self._compiler.compile_all(self._jobs(), progress):
            builder, _, part = origin(module.job)
            self._results[builder].add(part, builder.save(module))
            self.stages.add(module.cpu_seconds)

    def _size(self, builder: EntryBuilder) -> int:
        return builder.image.ptx_size(self._cc) + 1

    def _jobs(self) -> Iterator[Job]:
        for builders in self._missing.values():
            try:
                source = Source(builders[0].image, self._cc)
            except PtxError as error:
                for builder in builders:
                    self._results[builder].error = str(error)
                    if not isinstance(error, BinaryError):  # which may be a passing fault of a disk
                        builder.save_error(error.diagnostics)
                continue
            for builder in builders:
                if source.always_apart:
                    yield builder.base_job(source)
                    yield from (builder.kernel_job(source, name) for name in source.kernels)
                else:
                    yield builder.whole_job(source)


def _current(builder: EntryBuilder, part: str) -> Manifest | None:
    """Between releases the version stays while the source changes, and that counts here too."""
    manifest = builder.current(part)
    if manifest is None or manifest.is_from_later_release or manifest.source == own_code():
        return manifest
    return None


def _present(builder: EntryBuilder) -> dict[str, Manifest]:
    """The manifests that make up a complete entry that needs no rebuilding, or none."""
    if whole := _current(builder, WHOLE):
        return {WHOLE: whole}
    base = _current(builder, BASE)
    if base is None or not any(variable.managed for variable in base.variables):
        return {}
    parts = {BASE: base}
    for part in (kernel_part(kernel.name) for kernel in base.kernels):
        if (manifest := _current(builder, part)) is None:
            return {}
        parts[part] = manifest
    return parts
