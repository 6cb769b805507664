"""The one list of elements whose result the PTX manual leaves open.

An entry excludes elements, never a case, and names the manual's section. Add one only where
matching the hardware would cost something on the usual path.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from tests.conformance.cases import Case


@dataclass(frozen=True)
class Exclusion:
    cases: str  # a regular expression for the whole name
    section: str  # of the PTX manual, with what it says
    # From the bit patterns of the inputs to which threads' results are open.
    threads: Callable[[list[np.ndarray]], np.ndarray]
    arg: int = 0


EXCLUSIONS: list[Exclusion] = []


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
