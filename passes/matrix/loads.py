"""Loads an operand from shared memory straight into the unit's layout, in place of `ldmatrix`."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

from ptxc.ir.fragments import Bits, coordinates, number_of
from ptxc.ir.matrix_units import Layouts
from ptxc.ir.nodes import Address, Immediate, Operand, Register, Variable, Vector
from ptxc.ir.types import B16, B32, B64, PRED
from ptxc.passes.matrix.addresses import Place, mixed
from ptxc.passes.matrix.writer import Registers, Writer, numbers

_HALF = "h"  # which 16 bits of a register


@dataclass(frozen=True)
class Source:
    """Tile `number` of an `ldmatrix`: lane `8 * number + row` has the address of each row."""

    place: Place
    number: int


def load_operand(
    w: Writer, sources: Sequence[Source], layouts: Layouts, transposed: bool
) -> Registers:
    """`sources` has the tile of each register that NVIDIA would fill."""
    native = layouts[1]
    loader, words = _Loader(w, sources, layouts, transposed), w.names.fragment(native, B32)
    if transposed:
        for index, word in enumerate(words):
            halves = w.names.register(B16), w.names.register(B16)
            for half, register in enumerate(halves):
                fixed = coordinates(native.registers, index) | {_HALF: half}
                w.add("ld.shared.b16", register, loader.address(fixed))
            w.add("mov.b32", word, Vector(halves))
        return words
    run = 4 if native.registers[:2] == ("k0", "k1") else 2 if native.registers[0] == "k0" else 1
    for index in range(0, len(words), run):
        address = loader.address(coordinates(native.registers, index))
        if run == 1:
            w.add("ld.shared.b32", words[index], address)
        else:
            w.add(f"ld.shared.v{run}.b32", Vector(words[index : index + run]), address)
    return words


def _slopes(values: list[int], undo: Callable[[int, int], int]) -> list[int] | None:
    """What each bit of the index changes in one, two or four values, if it always does the same."""
    if len(values) == 4 and undo(values[3], values[2]) != undo(values[1], values[0]):
        return None
    return [undo(value, values[0]) for value in values[1:3]]


class _Loader:
    def __init__(
        self, w: Writer, sources: Sequence[Source], layouts: Layouts, transposed: bool
    ) -> None:
        self.w, self.sources = w, sources
        self.tiles, self.lanes = layouts[0].registers, layouts[1].lanes
        # The bits of the lane that has the row's address, and of the byte in the row.
        rows = (_HALF, "k0", "k1") if transposed else ("r0", "r1", "r2")
        self.owner = (*rows, "-", "-", "w")
        self.column = ("-", "r0", "r1", "r2") if transposed else ("-", "-", "k0", "k1")

    def address(self, fixed: dict[str, int]) -> Address:
        """Of the element whose register has these coordinates, in every lane."""
        by_lane = tuple(name for name in self.tiles if name in self.lanes)
        return Address(*self._among(fixed, by_lane))

    def _among(self, fixed: dict[str, int], by_lane: Bits) -> tuple[Register, int]:
        indices = (
            number_of(self.tiles, fixed | coordinates(by_lane, k)) for k in range(1 << len(by_lane))
        )
        tiles = [self.sources[index] for index in indices]
        place = tiles[0].place
        alike = all(
            (t.place.roots, t.place.patterns) == (place.roots, place.patterns) for t in tiles
        )
        method = self._computed if place.patterns else self._exchanged
        steps = _slopes([tile.place.offset for tile in tiles], operator.sub)
        if alike and steps is not None and (found := method(fixed, by_lane, tiles, steps)):
            return found[0], found[1] + place.offset + number_of(self.column, fixed)
        (low, first), (high, second) = (
            self._among(fixed | {by_lane[0]: k}, by_lane[1:]) for k in (0, 1)
        )
        test = self.w.value("lanes.bit.pred", self.lanes.index(by_lane[0]), type=PRED)
        high = self._moved(high, Immediate(second - first))
        return self.w.value("selp.b32", high, low, test, pointer="shared"), first

    def _per_lane(self, names: Bits, by_lane: Bits, slopes: list[int]) -> list[int]:
        """For each lane bit, what it adds to the number that `names` spells, or its slope."""
        given = dict(zip(by_lane, slopes, strict=True))
        return [given.get(name) or number_of(names, {name: 1}) for name in self.lanes]

    def _moved(self, base: Operand, distance: Operand) -> Register:
        return self.w.value("offset.shared.s32", base, distance, pointer="shared")

    def _exchanged(
        self, fixed: dict[str, int], by_lane: Bits, tiles: list[Source], steps: list[int]
    ) -> tuple[Register, int] | None:
        """Ask the lane that has the row's address."""
        w, place = self.w, tiles[0].place
        owners = _slopes([8 * tile.number for tile in tiles], operator.sub)
        if owners is None:
            return None
        own = place.roots[0]
        if place.generic:
            own = w.value("cvta.to.shared.u64", own, type=B64, pointer="shared")
        first = 8 * tiles[0].number + number_of(self.owner, fixed)
        row = w.value(
            "lanes.read.b32", own, numbers([first, *self._per_lane(self.owner, by_lane, owners)])
        )
        within = w.value("lanes.weigh.b32", numbers(self._per_lane(self.column, by_lane, steps)))
        return self._moved(row, within), 0

    def _computed(
        self, fixed: dict[str, int], by_lane: Bits, tiles: list[Source], steps: list[int]
    ) -> tuple[Register, int] | None:
        """Work out the other lane's address, which is linear in this thread's number too."""
        w, place = self.w, tiles[0].place
        flips = [tile.place.flip ^ mixed(place.patterns, 8 * tile.number) for tile in tiles]
        changes = _slopes(flips, operator.xor)
        if changes is None:
            return None
        rows = self._per_lane(self.owner, (), [])
        rest = self._per_lane(self.column, by_lane, changes)
        patterns = [mixed(place.patterns, row) ^ x for row, x in zip(rows, rest, strict=True)]
        patterns += place.patterns[len(patterns) :]
        flip = flips[0] ^ mixed(place.patterns, number_of(self.owner, fixed))
        varying = reduce(operator.or_, patterns)
        distance = w.value("lanes.mix.b32", w.value("sreg.tid.x.u32"), numbers(patterns))
        if flip & varying:
            distance = w.value("xor.b32", distance, flip & varying)
        if any(steps):
            more = w.value("lanes.weigh.b32", numbers(self._per_lane((), by_lane, steps)))
            distance = w.value("add.s32", distance, more)
        base, *others = sorted(place.roots, key=_is_number) or [Immediate(0)]
        for root in others:
            base = self._moved(base, root)
        return self._moved(base, distance), flip & ~varying


def _is_number(root: Operand) -> bool:
    return not isinstance(root, Variable) and not (isinstance(root, Register) and root.pointer)
