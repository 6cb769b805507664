"""Moves the elements of a matrix between lanes and registers, from one layout to another."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, reduce

from ptxc.emit import lanes
from ptxc.emit.code import Code
from ptxc.emit.lanes import WARP
from ptxc.emit.values import I32, Value, constant, width
from ptxc.ir.fragments import COPY, Bits, Layout, coordinates, number_of


def pick_bits(b: Code, number: Value, have: Bits, want: Bits) -> Value:
    """Bit `i` of the result is the bit of `number` that `have` calls `want[i]`, or 0."""
    masks: dict[int, int] = {}
    for place, name in enumerate(want):
        if name != COPY and name in have:
            distance = place - have.index(name)
            masks[distance] = masks.get(distance, 0) | 1 << place
    parts = [
        b.and_(b.shl(number, distance) if distance >= 0 else b.lshr(number, -distance), mask)
        for distance, mask in masks.items()
    ]
    return reduce(b.or_, parts) if parts else constant(I32, 0)


def lanes_with(b: Code, names: Bits, name: str) -> Value:
    """Whether this lane's number has the bit that `names` calls `name`."""
    return lanes.in_lanes(b, sum((k >> names.index(name) & 1) << k for k in range(WARP)))


def gather(b: Code, values: Sequence[Value], have: Layout, want: Layout) -> list[Value]:
    """Each lane fetches what `want` gives it. `want` may repeat elements, or have lane bits
    that mean nothing to this matrix."""
    if have == want:
        return list(values)
    if have.packed != want.packed:
        element = f"i{32 >> len(have.packed)}"
        apart = [b.resize(x, I32) for value in values for x in b.split(value, element)]
        moved = gather(
            b, apart, Layout(have.lanes, (), have.slots), Layout(want.lanes, (), want.slots)
        )
        moved, each = [b.resize(x, element) for x in moved], 1 << len(want.packed)
        return [b.cast(b.pack(moved[k : k + each]), I32) for k in range(0, len(moved), each)]

    @cache
    def fetch(register: int, fixed: int) -> Value:
        sources = [number_of(have.lanes, coordinates(want.lanes, k)) | fixed for k in range(WARP)]
        return read_lanes(b, values[register], sources)

    def choose(known: dict[str, int], open: Bits) -> Value:
        if not open:
            return fetch(number_of(have.registers, known), number_of(have.lanes, known))
        low, high = (choose(known | {open[0]: bit}, open[1:]) for bit in (0, 1))
        return b.select(lanes_with(b, want.lanes, open[0]), high, low)

    by_lane = tuple(name for name in have.registers if name != COPY and name in want.lanes)
    count = 1 << len(want.registers)
    return [choose(coordinates(want.registers, k), by_lane) for k in range(count)]


def read_lanes(b: Code, value: Value, sources: Sequence[int]) -> Value:
    """Lane `i` of a warp gets the value of lane `sources[i]`, which only rearranges `i`'s bits
    and sets others."""
    if width(value.type) > 32:
        words = [read_lanes(b, word, sources) for word in b.split(value, I32)]
        return b.cast(b.pack(words), value.type)
    if value.constant is not None:
        return value
    word = b.cast(value, I32)
    return b.cast(
        lanes.permute(b, word, sources) or lanes.read_lane(b, word, source_lane(b, sources)),
        value.type,
    )


def source_lane(b: Code, sources: Sequence[int]) -> Value:
    """This lane's entry in such a list."""
    origin = {sources[1 << place] ^ sources[0]: str(place) for place in range(5)}
    want = tuple(origin.get(1 << place, COPY) for place in range(5))
    return b.or_(pick_bits(b, lanes.hardware_lane(b), tuple("01234"), want), sources[0])
