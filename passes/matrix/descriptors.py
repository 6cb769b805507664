"""Where a descriptor of `wgmma` puts a matrix in shared memory.

A matrix is made of tiles of 8 rows of 16 bytes, which is what `ldmatrix` loads. A tile's place is
its group along M or N, and its chunk along K. Of a descriptor's fields most are constants, though
the descriptor is not, and then neighbouring tiles differ by a constant too.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ptxc.ir.builder import Builder
from ptxc.ir.nodes import Address, Immediate, Operand, Register, Vector
from ptxc.ir.registers import items
from ptxc.ir.types import B32
from ptxc.passes.analysis.values import WORD, Values, is_plain_integer
from ptxc.passes.matrix.addresses import split_periods

Number = Register | int
_FOLDS: dict[str, Callable[[int, int], int]] = {
    "add.s32": operator.add,
    "sub.s32": operator.sub,
    "mul.lo.s32": operator.mul,
    "and.b32": operator.and_,
    "shl.b32": operator.lshift,
    "shr.u32": operator.rshift,
}


class Bits(NamedTuple):
    ones: int
    unknown: int


def known_bits(values: Values, operand: Operand, bits: int, depth: int = 14) -> Bits:
    whole = (1 << bits) - 1
    if (constant := values.constant(operand)) is not None:
        return Bits(constant & whole, 0)
    operand = values.original(operand)
    op = values.sources.get(operand)
    if (
        op
        and depth
        and op.opcode.spelling == "mov.b64"
        and len(halves := items(op.operands[0])) == 2
    ):
        at = 32 * halves.index(operand)
        return Bits(*(x >> at & whole for x in known_bits(values, op.operands[1], 64, depth - 1)))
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
    if y == 0 and spelling in ("mul.lo.s32", "and.b32"):
        return 0
    if x == 0 and spelling != "sub.s32":
        return y if spelling == "add.s32" else 0
    return x if y == 0 else b.make(spelling, x, y)


class Matrix:
    """`steps` has what each bit of `thread` adds to the row, group and chunk that a lane names."""

    def __init__(
        self,
        b: Builder,
        values: Values,
        descriptor: Operand,
        transposed: bool,
        thread: Register,
        steps: Sequence[tuple[int, int, int]],
    ) -> None:
        self._b, self._thread, self.transposed = b, thread, transposed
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
        pitch = fold(b, "shl.b32", 16, self._span)
        weights = (
            fold(b, "add.s32", fold(b, "mul.lo.s32", pitch, row), self._distance(*tile))
            for row, *tile in steps
        )
        self._weights = Vector(tuple(Immediate(x) if isinstance(x, int) else x for x in weights))
        self._swizzled: dict[Number, Register] = {}

    def rows(self, group: int, chunk: int) -> Address:
        """Both numbers are even, so that a lane's own can be added apart."""
        b, distance, periods = self._b, self._distance(group, chunk), 0
        if isinstance(distance, int) and isinstance(self._mask, int):
            distance, periods = split_periods(distance, self._mask)
        if distance not in self._swizzled:
            start = fold(b, "add.s32", self._start, distance)
            sources = self._thread, self._weights, start, self._mask, self._first_line
            self._swizzled[distance] = b.make("lanes.swizzle.b32", *sources)
        return Address(self._swizzled[distance], periods)

    def _distance(self, group: Number, chunk: Number) -> Number:
        b = self._b
        down, across = (chunk, group) if self.transposed else (group, chunk)
        inside = fold(b, "shl.b32", fold(b, "and.b32", across, self._mask), 4)
        spans = fold(b, "shr.u32", across, self._span)
        past = fold(b, "add.s32", inside, fold(b, "mul.lo.s32", spans, self._across))
        return fold(b, "add.s32", past, fold(b, "mul.lo.s32", down, self._down))
