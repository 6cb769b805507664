"""Where a descriptor of `wgmma` puts a matrix in shared memory.

A matrix is made of tiles of 8 rows of 16 bytes, which is what `ldmatrix` loads. A tile's place is
its group along M or N, and its chunk along K. Of a descriptor's fields most are constants, though
the descriptor is not, and then neighbouring tiles differ by a constant too.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import NamedTuple

from ptxc.ir.builder import Builder
from ptxc.ir.nodes import Address, Operand, Register, Vector
from ptxc.ir.types import B32
from ptxc.passes.analysis.values import WORD, Values, is_plain_integer

Number = Register | int
_FOLDS: dict[str, Callable[[int, int], int]] = {
    "add.s32": operator.add,
    "sub.s32": operator.sub,
    "mul.lo.s32": operator.mul,
    "and.b32": operator.and_,
    "xor.b32": operator.xor,
    "shl.b32": operator.lshift,
    "shr.u32": operator.rshift,
}
_LINE = 7  # the swizzle moves chunks within a line of this many bits, by the line's number


class Bits(NamedTuple):
    ones: int
    unknown: int


def known_bits(values: Values, operand: Operand, bits: int, depth: int = 12) -> Bits:
    whole = (1 << bits) - 1
    if (constant := values.constant(operand)) is not None:
        return Bits(constant & whole, 0)
    op = values.maker(values.original(operand))
    if not op or not depth or not is_plain_integer(op) or not op.opcode.types:
        return Bits(0, whole)
    name, type, sources = op.opcode.name, op.opcode.types[-1], op.operands[1:]
    amounts = [values.word(x) for x in sources[1:]]

    def of(source: Operand, size: int = type.bits) -> Bits:
        return known_bits(values, source, size, depth - 1)

    found = Bits(0, whole)
    match name, sources, amounts:
        case "mov", [Vector([low, high])], _:
            half = type.bits // 2
            found = Bits(
                *(x | y << half for x, y in zip(of(low, half), of(high, half), strict=True))
            )
        case "cvt", [source], _ if type.kind == "u" and op.opcode.types[0].bits == bits:
            found = of(source)
        case "or" | "and" | "add", [first, second], _:
            found = _combined(name, of(first), of(second))
        case "shl", [source, _], [int(by)]:
            found = Bits(*(x << min(by, bits) for x in of(source)))
        case "shr", [source, _], [int(by)] if type.kind != "s":
            found = Bits(*(x >> by for x in of(source)))
        case "bfe", [source, _, _], [int(at), int(count)] if type.kind == "u":
            found = Bits(*(x >> (at & 255) & (1 << (count & 255)) - 1 for x in of(source)))
    return Bits(found.ones & whole, found.unknown & whole)


def _combined(name: str, x: Bits, y: Bits) -> Bits:
    least, most = (
        getattr(operator, f"__{name}__")(*pair) for pair in ((x.ones, y.ones), (sum(x), sum(y)))
    )
    # A carry can reach only the bits in which the least and the greatest sum differ.
    unknown = least ^ most | (x.unknown | y.unknown if name == "add" else 0)
    return Bits(least & ~unknown, unknown)


def fold(b: Builder, spelling: str, x: Number, y: Number) -> Number:
    if isinstance(x, int) and isinstance(y, int):
        return _FOLDS[spelling](x, y) & WORD
    if 0 in (x, y) and spelling in ("mul.lo.s32", "and.b32"):
        return 0
    return x if y == 0 else b.make(spelling, x, y)


class Matrix:
    """Each lane names a row of a tile that is its own distance from the one asked for."""

    def __init__(self, b: Builder, values: Values, descriptor: Operand, transposed: bool) -> None:
        self._b, self._transposed = b, transposed
        known, halves = known_bits(values, descriptor, 64), (b.register(B32), b.register(B32))
        b.write("mov.b64", Vector(halves), descriptor)

        def field(at: int, count: int) -> Number:
            mask = (1 << count) - 1
            if known.unknown >> at & mask:
                return b.make("bfe.u32", halves[at // 32], at % 32, count)
            return known.ones >> at & mask

        self._start, leading, stride = (fold(b, "shl.b32", field(at, 14), 4) for at in (0, 16, 32))
        self._first_line, mode = field(49, 3), field(62, 2)
        # A row has 1, 8, 4 or 2 chunks side by side, which the swizzle permutes.
        self._span = fold(b, "and.b32", fold(b, "sub.s32", 4, mode), 3)
        self._mask = fold(b, "sub.s32", fold(b, "shl.b32", 1, self._span), 1)
        # The distance to the next rows, and to the next chunks past a row's end.
        self._down, self._across = stride, leading
        if transposed and isinstance(mode, Register):
            plain = b.test("eq.u32", mode, 0)
            self._down = b.make("selp.b32", leading, stride, plain)
            self._across = b.make("selp.b32", stride, leading, plain)
        elif transposed and not mode:
            self._down, self._across = leading, stride
        self._own: Number = 0
        self._swizzled: dict[Number, Register] = {}

    def place_lanes(self, row: Number, groups: Number, chunks: Number) -> None:
        b = self._b
        within = fold(b, "shl.b32", row, fold(b, "add.s32", self._span, 4))
        own = fold(b, "add.s32", within, self._distance(groups, chunks))
        self._own = fold(b, "add.s32", own, self._start)

    def rows(self, group: int, chunk: int) -> Address:
        """Both numbers are even, so that a lane's own can be added apart."""
        distance, periods = self._distance(group, chunk), 0
        if isinstance(distance, int) and isinstance(self._span, int):
            period = 1 << _LINE + self._span if self._span else 1
            distance, periods = distance % period, distance - distance % period
        if distance not in self._swizzled:
            b = self._b
            plain = fold(b, "add.s32", self._own, distance)
            line = fold(b, "sub.s32", fold(b, "shr.u32", plain, _LINE), self._first_line)
            flips = fold(b, "shl.b32", fold(b, "and.b32", line, self._mask), 4)
            self._swizzled[distance] = b.make("xor.b32", plain, flips)
        return Address(self._swizzled[distance], periods)

    def _distance(self, group: Number, chunk: Number) -> Number:
        b = self._b
        down, across = (chunk, group) if self._transposed else (group, chunk)
        inside = fold(b, "shl.b32", fold(b, "and.b32", across, self._mask), 4)
        spans = fold(b, "shr.u32", across, self._span) if across else 0
        past = fold(b, "add.s32", inside, fold(b, "mul.lo.s32", spans, self._across))
        return fold(b, "add.s32", past, fold(b, "mul.lo.s32", down, self._down))
