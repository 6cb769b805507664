"""Where NVIDIA keeps each element of a matrix that is spread over a warp's registers.

Every such layout only permutes bits: each bit of the lane number, and of an element's position
in the lane, is one bit of a coordinate. A bit is named for its axis and place: "m3", "k0". The
manual gives the layouts of `mma`; those of `wmma` are the ones that an H200 was seen to use.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache

from ptxc.ir.opcode import Opcode
from ptxc.ir.types import F16, Type

COPY = "-"  # a bit that no coordinate depends on: the element is there twice
Bits = tuple[str, ...]
Shape = tuple[int, int, int]  # m, n and k


@dataclass(frozen=True)
class Layout:
    """Each tuple starts with the lowest bit."""

    lanes: Bits
    packed: Bits  # the position in a register
    registers: Bits

    @property
    def slots(self) -> Bits:
        return self.packed + self.registers


@dataclass(frozen=True)
class Fragment:
    type: Type
    layout: Layout


@dataclass(frozen=True)
class Product:
    """`d = a * b + c`. The axis "q" counts independent products."""

    shape: Shape
    a: Fragment
    b: Fragment
    c: Fragment
    d: Fragment


def bits(text: str) -> Bits:
    return tuple(text.split())


def axis(name: str, size: int) -> Bits:
    return tuple(f"{name}{place}" for place in range(size.bit_length() - 1))


def coordinates(names: Bits, number: int) -> dict[str, int]:
    return {name: number >> place & 1 for place, name in enumerate(names)}


def number_of(names: Bits, values: dict[str, int]) -> int:
    """The inverse of `coordinates`; a bit that is not given is 0."""
    return sum(values.get(name, 0) << place for place, name in enumerate(names) if name != COPY)


def shape_of(opcode: Opcode) -> Shape:
    found = next(filter(None, (re.fullmatch(r"m(\d+)n(\d+)k(\d+)", w) for w in opcode.words)))
    return int(found[1]), int(found[2]), int(found[3])


@cache
def fragment(matrix: str, shape: Shape, type: Type, wmma: bool) -> Fragment:
    """`matrix` is "a", "b", "c" or "d"."""
    m, n, k = (axis(name, size) for name, size in zip("mnk", shape, strict=True))
    inside = max(32 // type.bits, 1).bit_length() - 1
    if matrix in "cd":
        # A wide product is computed as its transpose.
        rows, columns = (n, m) if len(n) > len(m) else (m, n)
        slots = (columns[0], *rows[3:], *columns[3:])
        return Fragment(type, Layout(columns[1:3] + rows[:3], slots[:inside], slots[inside:]))
    own, depth = m if matrix == "a" else n, k[inside + 2 :]
    registers = depth + own[3:] if matrix == "b" and shape[1] < 32 else own[3:4] + depth + own[4:]
    if wmma and type.name == "f16":
        registers += (COPY,) * (3 - len(registers))
    return Fragment(type, Layout(k[inside : inside + 2] + own[:3], k[:inside], registers))


def _of_four(type: Type, low: str, high: str, slots: str) -> Fragment:
    """Of `mma.m8n8k4` on f16, where each two quads of lanes compute a product of their own."""
    names, inside = bits(slots), type.bits == 16
    return Fragment(type, Layout(bits(f"{low} q0 q1 {high}"), names[:inside], names[inside:]))


@cache
def product(opcode: Opcode) -> Product:
    """What an `mma` or a `wmma.mma` multiplies."""
    shape, types, wmma = shape_of(opcode), opcode.types, opcode.name == "wmma"
    if len(types) == 2:
        types = (types[0], F16, F16, types[1])
    d, a, b, c = types
    if shape != (8, 8, 4) or a.name != "f16":
        pairs = zip("abcd", (a, b, c, d), strict=True)
        return Product(shape, *(fragment(name, shape, type, wmma) for name, type in pairs))
    first, second = (word for word in opcode.words if word in ("row", "col"))
    sums = {16: ("m0 m1", "m2", "n0 n1 n2"), 32: ("m0 n1", "m2", "n0 m1 n2")}
    return Product(
        shape,
        _of_four(a, *(("m0 m1", "m2", "k0 k1") if first == "row" else ("k0 k1", "m2", "m0 m1"))),
        _of_four(b, *(("n0 n1", "n2", "k0 k1") if second == "col" else ("k0 k1", "n2", "n0 n1"))),
        _of_four(c, *sums[c.bits]),
        _of_four(d, *sums[d.bits]),
    )
