"""Pointers in memory: any aligned 64-bit word that lies in an allocation, or just past its end."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

Words = NDArray[np.uint64]


def words(data: bytes | bytearray, address: int) -> Words:
    """A view of the aligned words of data that lies at `address`."""
    skipped = min(-address % 8, len(data))
    return np.frombuffer(data, np.uint64, (len(data) - skipped) // 8, skipped)


class Ranges:
    """Addresses from `start` to `end` inclusive, each with a start that it may be moved to."""

    def __init__(self, ranges: Iterable[tuple[int, int, int]]) -> None:
        self._starts, self._ends, self._moved = np.array(sorted(ranges), np.uint64).reshape(-1, 3).T

    def find(self, values: Words) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The indices of the values that lie in a range, and of the range of each."""
        if not self._starts.size:
            return np.zeros(0, np.intp), np.zeros(0, np.intp)
        near = np.flatnonzero((values >= self._starts[0]) & (values <= self._ends.max()))
        which = np.searchsorted(self._starts, values[near], "right") - 1
        inside = values[near] <= self._ends[which]
        return near[inside], which[inside]

    def move(self, data: bytes, address: int) -> bytearray:
        """A copy of the data, with every pointer moved."""
        copy = bytearray(data)
        values = words(copy, address)
        at, which = self.find(values)
        values[at] += self._moved[which] - self._starts[which]
        return copy
