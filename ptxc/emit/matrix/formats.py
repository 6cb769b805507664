"""Changes of a fragment's element type that lose nothing, and the rounding of f16 sums."""

from __future__ import annotations

from collections.abc import Sequence

from ptxc.emit import minifloat
from ptxc.emit.code import Code
from ptxc.emit.values import FLOAT, HALF, I8, I16, I32, Value, constant
from ptxc.ir.fragments import Fragment, Layout
from ptxc.ir.types import F16, F32, TYPES, Type


def widened(fragment: Fragment) -> Fragment:
    """4-bit integers become bytes and 8-bit floats f16, in twice as many registers."""
    type, layout = fragment.type, fragment.layout
    if type.bits == 4:
        wide = Layout(layout.lanes, layout.packed[1:], layout.packed[:1] + layout.registers)
        return Fragment(TYPES[f"{type.kind}8"], wide)
    if type.name in minifloat.FORMATS:
        wide = Layout(layout.lanes, layout.packed[:1], layout.packed[1:] + layout.registers)
        return Fragment(F16, wide)
    return fragment


def widen(b: Code, words: Sequence[Value], type: Type) -> list[Value]:
    """The registers that `widened` describes. A tf32 loses the bits that NVIDIA ignores."""
    if type.bits == 4:
        words = [b.and_(b.lshr(word, shift), 0x0F0F0F0F) for word in words for shift in (0, 4)]
        if type.kind == "s":
            return [b.xor(b.add(b.xor(word, 0x08080808), 0x78787878), 0x80808080) for word in words]
    elif type.name in minifloat.FORMATS:
        codes = [b.resize(code, I16) for word in words for code in b.split(word, I8)]
        halves = [minifloat.decode(b, code, minifloat.FORMATS[type.name]) for code in codes]
        return [b.cast(b.pack(halves[k : k + 2]), I32) for k in range(0, len(halves), 2)]
    elif type.name == "tf32":
        return [b.and_(word, ~0x1FFF) for word in words]
    return list(words)


def summed_as(fragment: Fragment) -> Fragment:
    """Sums of f16 are kept in f32, one to a register."""
    layout = fragment.layout
    return Fragment(F32, Layout(layout.lanes, (), layout.slots)) if layout.packed else fragment


def from_halves(b: Code, words: Sequence[Value]) -> list[Value]:
    halves = [half for word in words for half in b.split(word, HALF)]
    return [constant(FLOAT, 0) if x.constant == 0 else b.convert("fpext", x, FLOAT) for x in halves]


def to_halves(b: Code, sums: Sequence[Value]) -> list[Value]:
    halves = [b.convert("fptrunc", b.cast(value, FLOAT), HALF) for value in sums]
    return [b.cast(b.pack(halves[k : k + 2]), I32) for k in range(0, len(halves), 2)]
