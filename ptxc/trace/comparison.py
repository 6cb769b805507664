"""Compare the memory after a replayed launch with the recorded one, element by element."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ptxc.diagnostics import demangle
from ptxc.trace.dump import Launch, Memory
from ptxc.trace.element_types import Root
from ptxc.trace.pointers import Ranges, words

TYPES = (
    "f16",
    "bf16",
    "f32",
    "f64",
    *(f"{kind}{bits}" for kind in "us" for bits in (8, 16, 32, 64)),
)
SHOWN = 8


@dataclass(frozen=True)
class Tolerance:
    """A float passes within `absolute + relative * |recorded|`. Any NaN equals any other."""

    relative: float = 0
    absolute: float = 0


class Row(NamedTuple):
    element: int
    before: str
    recorded: str
    replayed: str


@dataclass(frozen=True)
class Difference:
    buffer: str
    type: str
    elements: int
    differing: int
    rows: tuple[Row, ...]  # the first few
    largest: tuple[float, float] | None  # absolute and relative, among finite floats


class _Part(NamedTuple):
    """Where an argument points into an allocation, a buffer begins."""

    start: int
    name: str
    root: Root


def differences(
    launch: Launch,
    offsets: Sequence[int],
    replayed: Sequence[bytes],
    types: Mapping[Root, str],
    tolerance: Tolerance,
) -> Iterator[Difference]:
    """`offsets` are the arguments'. A pointer that `types` lacks has the type of None."""
    for memory, ours in zip(launch.memory, replayed, strict=True):
        assert memory.after is not None
        if ours == memory.after:
            continue
        parts = _parts(launch, offsets, memory, types)
        for part, following in pairwise([*parts, _Part(len(ours), "", None)]):
            cut = slice(part.start, following.start)
            type = types.get(part.root) or types.get(None, "u32")
            versions = memory.before[cut], memory.after[cut], ours[cut]
            if found := compare(part.name, type, *versions, tolerance):
                yield found


def compare(
    buffer: str, type: str, before: bytes, recorded: bytes, replayed: bytes, tolerance: Tolerance
) -> Difference | None:
    size = int(type.lstrip("bfus")) // 8
    start, theirs, ours = (
        np.frombuffer(each + bytes(-len(each) % size), f"<u{size}")
        for each in (before, recorded, replayed)
    )
    wrong, largest = np.flatnonzero(theirs != ours), None
    if "f" in type:
        with np.errstate(all="ignore"):
            a, b = _values(theirs[wrong], type), _values(ours[wrong], type)
            finite, apart = np.isfinite(a) & np.isfinite(b), np.abs(a - b)
            agree = np.isnan(a) & np.isnan(b)
            if tolerance != Tolerance():  # else the sign of a zero counts too
                agree |= finite & (apart <= tolerance.absolute + tolerance.relative * np.abs(a))
            if (far := finite & ~agree & (apart > 0)).any():
                largest = float(apart[far].max()), float((apart[far] / np.abs(a[far])).max())
        wrong = wrong[~agree]
    if not wrong.size:
        return None
    rows = (
        Row(int(at), *(_shown(each, at, type) for each in (start, theirs, ours)))
        for at in wrong[:SHOWN]
    )
    return Difference(buffer, type, theirs.size, wrong.size, tuple(rows), largest)


def _values(bits: NDArray[Any], type: str) -> NDArray[np.float64]:
    if type == "bf16":
        bits = bits.astype("<u4") << 16
    return np.asarray(bits.view(f"<f{bits.itemsize}"), np.float64)


def _shown(bits: NDArray[Any], at: int, type: str) -> str:
    one = bits[at : at + 1]
    if "f" in type:
        with np.errstate(all="ignore"):
            value = f"{_values(one, type)[0]:.{ {2: 5, 4: 9, 8: 17}[bits.itemsize] }g}"
    else:
        value = str(one.view(f"<i{bits.itemsize}")[0] if type[0] == "s" else one[0])
    return f"{value} ({int(one[0]):#0{2 + 2 * bits.itemsize}x})"


def _pointing(launch: Launch, offsets: Sequence[int]) -> Iterator[tuple[int, str, int]]:
    """Each word of the arguments, with its name and its offset among them."""
    for index, (data, offset) in enumerate(zip(launch.arguments, offsets, strict=True)):
        for number, word in enumerate(words(data, offset)):
            within = -offset % 8 + 8 * number
            name = f"argument {index}" + (f" (at byte {within})" if len(data) > 8 else "")
            yield int(word), name, offset + within


def _parts(
    launch: Launch, offsets: Sequence[int], memory: Memory, types: Mapping[Root, str]
) -> list[_Part]:
    found: dict[int, list[tuple[str, Root]]] = {}
    if memory.variable:
        found[0] = [(f"variable {demangle(memory.variable)}", memory.variable)]
    for word, name, offset in _pointing(launch, offsets):
        if memory.address <= word < memory.end:
            found.setdefault(word - memory.address, []).append((name, offset))
    if 0 not in found:
        found[0] = [(_whence(launch, offsets, memory), None)]
    return [
        _Part(
            start,
            f"{' and '.join(name for name, _ in names)}, at {memory.address + start:#x}",
            next((root for _, root in names if root in types), None),
        )
        for start, names in sorted(found.items())
    ]


def _whence(launch: Launch, offsets: Sequence[int], target: Memory) -> str:
    """Describe an allocation to whose start no argument points."""
    ranges = Ranges([(target.address, target.end - 1, 0)])
    for holder in launch.memory:
        at = ranges.find(words(holder.before, holder.address))[0]
        if holder is not target and at.size:
            place = holder.address + -holder.address % 8 + 8 * int(at[0])
            starts = [
                each for each in _pointing(launch, offsets) if holder.address <= each[0] <= place
            ]
            own = (
                f"variable {demangle(holder.variable)}"
                if holder.variable
                else f"the buffer at {holder.address:#x}"
            )
            start, name, _ = max(starts, default=(holder.address, own, 0))
            return f"the buffer behind the pointer at byte {place - start} of {name}"
    inside = (
        name for word, name, _ in _pointing(launch, offsets) if target.address <= word <= target.end
    )
    return f"the allocation that {next(inside, 'the kernel')} points into"
