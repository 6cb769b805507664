"""The one list of elements whose result the PTX manual leaves open.

An entry excludes elements, never a case, and names the manual's section. Add one only where
matching the hardware would cost something on the usual path.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from ptxc.conformance.cases import Case


@dataclass(frozen=True)
class Exclusion:
    cases: str  # a regular expression for the whole name
    section: str  # of the PTX manual, with what it says
    # From the bit patterns of the inputs to which threads' results are open.
    threads: Callable[[list[np.ndarray]], np.ndarray]
    arg: int = 0


def _rounds_up_to_normal(inputs: list[np.ndarray]) -> np.ndarray:
    """Subnormal when rounded to 24 bits, yet the smallest normal on the subnormal grid."""
    with np.errstate(all="ignore"):
        a, b, *addend = (bits.view("<f4").astype(float) for bits in inputs)
        size = np.abs(a * b + sum(np.where(np.abs(c) < 2.0**-126, 0, c) for c in addend))
    return np.asarray((size >= 2.0**-126 - 2.0**-150) & (size < 2.0**-126 - 2.0**-151))


def _near_smallest_normal(inputs: list[np.ndarray]) -> np.ndarray:
    with np.errstate(all="ignore"):
        a, b = (bits.view("<f4").astype(float) for bits in inputs[:2])
        return np.asarray(np.abs(np.abs(a / b) - 2.0**-126) <= 2 * 2.0**-149)


EXCLUSIONS: list[Exclusion] = [
    Exclusion(
        r"div\.full\.ftz\.f32 among gradual instructions",
        "Floating-Point Instructions, div: .full is within 2 ulp, so a quotient that near the "
        "smallest normal number may or may not be flushed",
        _near_smallest_normal,
    ),
    Exclusion(
        r"mul\.ftz\.f32|mul\.f32 in 1\.4 for sm_13|fma\.rn\.ftz\.f32 at the boundaries",
        "Floating-Point Instructions, mul and fma: .ftz flushes subnormal results, and the manual "
        "does not say at which precision a result is rounded before that test",
        _rounds_up_to_normal,
    ),
]


def entries(case: Case) -> list[Exclusion]:
    return [entry for entry in EXCLUSIONS if re.fullmatch(entry.cases, case.name)]


def excluded(case: Case, index: int) -> np.ndarray:
    """Which elements of an argument count as passing, whatever they hold."""
    mask = np.zeros(_patterns(case, index).size, bool)
    for entry in entries(case):
        if entry.arg == index:
            given = [k for k, arg in enumerate(case.args) if arg.expected is None and not arg.image]
            threads = entry.threads([_patterns(case, k) for k in given])
            mask |= np.repeat(threads, mask.size // threads.size)
    return mask


def count(cases: Iterable[Case]) -> int:
    """How many elements of these cases the list excludes."""
    return sum(
        int(excluded(case, index).sum())
        for case in cases
        for index in {entry.arg for entry in entries(case)}
    )


def _patterns(case: Case, index: int) -> np.ndarray:
    arg = case.args[index]
    return np.frombuffer(arg.data, f"<u{int(arg.element.lstrip('ubf')) // 8}")
