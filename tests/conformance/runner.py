"""Compile cases, launch them through HIP and judge them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import get_ident
from typing import Self

from ptxc.conformance.batches import batches, compiled
from ptxc.conformance.judge import verdict
from ptxc.conformance.worker import Worker
from ptxc.driver.compiler import Compiler
from ptxc.toolchain.rocm import machine_target
from tests.conformance.cases import Case
from tests.conformance.hip import Hip
from tests.conformance.overflow import OverflowHip, variant

SIMULATOR = Path(__file__).parents[2] / "build/simulator/libamdhip64.so"
TARGETS = ("gfx1030", "gfx1100", "gfx1201", "gfx90a", "gfx942", "gfx950")
SECONDS_PER_CASE = 60


def library() -> str:
    return os.environ.get("PTXC_HIP_LIBRARY") or str(SIMULATOR)


def is_simulated() -> bool:
    return Path(library()).resolve() == SIMULATOR.resolve()


def default_targets() -> tuple[str, ...]:
    """The simulator's six, or those of the GPUs that PTXC_HIP_LIBRARY drives."""
    if is_simulated():
        return TARGETS
    if cards := os.environ.get("PTXC_SIM_ARCH"):  # AMD's HIP, over the simulated card
        return tuple(cards.split(","))
    target = machine_target()
    return (str(target).partition(":")[0],) if target else ()


@dataclass(frozen=True)
class Result:
    case: Case
    problem: str  # empty if the case passes under every seed


class Runner:
    """Runs cases on one target; each is compiled once and launched under each of `seeds`.

    With `lds`, shared memory past that many bytes is kept in device memory.
    """

    def __init__(
        self,
        arch: str,
        seeds: Sequence[int] = (1,),
        *,
        jobs: int = 1,
        seconds: float = SECONDS_PER_CASE,
        lds: int | None = None,
        **options: object,
    ) -> None:
        self._arch, self._seeds, self._seconds = arch, seeds, seconds
        self._jobs, self._lds, self._options = jobs, lds, options
        self._compilers: dict[int, Compiler] = {}
        self._workers: dict[tuple[int, int], Worker] = {}
        self._resources = ExitStack()
        self._threads = ThreadPoolExecutor(jobs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown(cancel_futures=True)
        self._resources.close()

    def run(self, cases: Iterable[Case]) -> Iterator[Result]:
        for results in self._threads.map(self._run_batch, batches(cases)):
            yield from results

    def _run_batch(self, batch: list[Case]) -> list[Result]:
        if self._lds is None:
            built = compiled(batch, self._arch, jobs=self._jobs, **self._options)
        else:
            settings = self._arch, self._lds
            built = [variant(self._compiler(), case, *settings, **self._options) for case in batch]
        # Only a batch of several is sure to have no variables that a launch leaves changed.
        return [
            Result(case, made if isinstance(made, str) else self._problem(made, len(batch) > 1))
            for case, made in zip(batch, built, strict=True)
        ]

    def _problem(self, case: Case, reuse: bool) -> str:
        for seed in self._seeds:
            if problem := verdict(case, self._worker(seed).launch(case, reuse)):
                return problem if seed == self._seeds[0] else f"under seed {seed}: {problem}"
        return ""

    def _compiler(self) -> Compiler:
        if get_ident() not in self._compilers:
            self._compilers[get_ident()] = self._resources.enter_context(Compiler(1))
        return self._compilers[get_ident()]

    def _worker(self, seed: int) -> Worker:
        key = get_ident(), seed
        if key not in self._workers:
            environment = {"PTXC_SIM_ARCH": self._arch, "PTXC_SIM_SEED": str(seed)}
            device = Hip if self._lds is None else OverflowHip
            worker = Worker(partial(device, library()), environment, self._seconds)
            self._workers[key] = self._resources.enter_context(worker)
        return self._workers[key]
