"""Collects the instructions that this pass makes for one block."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from ptxc.ir.editing import compute, perform
from ptxc.ir.fragments import Layout
from ptxc.ir.matrix_units import spell
from ptxc.ir.nodes import Immediate, Instruction, Operand, Register, Vector
from ptxc.ir.types import B32, Type

Registers = tuple[Register, ...]


class Names:
    """Makes registers whose names are unique in one function."""

    def __init__(self) -> None:
        self._numbers: Iterator[int] = itertools.count()

    def register(self, type: Type = B32, pointer: str | None = None) -> Register:
        return Register(f"%.unit{next(self._numbers)}", type, pointer)

    def fragment(self, layout: Layout, word: Type) -> Registers:
        return tuple(self.register(word) for _ in range(1 << len(layout.registers)))


class Writer:
    def __init__(self, names: Names, at: Instruction) -> None:
        self.names = names
        self.at = at  # gives its source position to what is made
        self.ops: list[Instruction] = []
        self._known: dict[tuple[object, ...], Register] = {}
        self._unordered = "store"  # the kind of access that no barrier has followed yet

    def keep(self, op: Instruction) -> None:
        """An instruction of the original block."""
        if op.opcode.name == "st" and op.opcode.space in ("", "shared"):
            self.order("store")
        elif op.opcode.name in ("bar", "barrier"):
            self._unordered = ""
        self.ops.append(op)

    def order(self, kind: str) -> None:
        """A "load" of what other lanes hold, or a "store", comes next. LLVM would see no reason
        to keep the two in order, since it looks at one thread alone."""
        if self._unordered not in ("", kind):
            self.ops.append(perform(self.at, "bar.warp.sync", -1))
        self._unordered = kind

    def add(self, spelling: str, *operands: Operand | int) -> None:
        self.ops.append(compute(self.at, spelling, *operands))

    def value(
        self, spelling: str, *sources: Operand | int, type: Type = B32, pointer: str | None = None
    ) -> Register:
        """Computed once a block, so the sources must not change."""
        key = (spelling, *sources)
        if key not in self._known:
            self._known[key] = self.names.register(type, pointer)
            self.add(spelling, self._known[key], *sources)
        return self._known[key]

    def relayout(
        self,
        results: Sequence[Operand],
        values: Sequence[Operand],
        have: Layout,
        want: Layout,
        word: Type,
    ) -> None:
        spelling = f"relayout.{spell(have)}.{spell(want)}.{word.name}"
        self.add(spelling, Vector(tuple(results)), Vector(tuple(values)))

    def copy(self, results: Registers, values: Sequence[Operand]) -> None:
        for result, value in zip(results, values, strict=True):
            self.add(f"mov.{result.type.name}", result, value)


def numbers(values: Sequence[int]) -> Vector:
    return Vector(tuple(map(Immediate, values)))
