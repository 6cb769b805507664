"""`txq`, `suq` and `istypep`."""

from __future__ import annotations

from ptxc.emit.builder import Builder, lowers
from ptxc.emit.code import Code
from ptxc.emit.images.descriptor import Descriptor, handle_of
from ptxc.emit.values import CONSTANT, I1, I32, Value, constant
from ptxc.ir.images import FLOATING, MODES, UNSIGNED, Flag
from ptxc.ir.nodes import Instruction, Variable
from ptxc.ir.types import TYPES, U64

_FLAGS = {
    "normalized_coords": Flag.NORMALIZED_COORDINATES,
    "force_unnormalized_coords": Flag.FORCE_UNNORMALIZED,
    "filter_mode": Flag.LINEAR_FILTER,
}
# OpenCL's numbers, the only ones that the manual gives. Each is the first of a run by size.
_RED, _RED_GREEN, _ALL_FOUR = 0x10B0, 0x10B2, 0x10B5
_SNORM, _UNORM, _SIGNED, _UNSIGNED, _HALF = 0x10D0, 0x10D2, 0x10D7, 0x10DA, 0x10DD
_LOWEST_ADDRESS = 1 << 16  # Linux maps nothing below, so a smaller number is no handle


@lowers("txq", "suq")
def query(b: Builder, op: Instruction) -> Value:
    d, asked = Descriptor(b, handle_of(b, op.operands[1])), op.opcode.words[-1]
    if "level" in op.opcode.modifiers:
        last = b.sub(d.field("levels"), 1)
        d = d.level(b.intrinsic("umin", b.read(op.operands[2], TYPES["u32"]), last))
    layers = b.select(d.has(Flag.LAYERED), d.field("layers"), 0)
    if asked == "width":
        return d.field("extent")
    if asked in ("height", "depth"):
        # The hardware reports the layers as the dimension after the last.
        axis = 1 if asked == "height" else 2
        absent = b.select(d.equals("dimensions", axis), layers, 0)
        if op.opcode.name == "txq" and asked == "height":  # a 1D array has one row
            absent = b.select(d.has(Flag.LINEAR_MEMORY), 0, d.field("layers"))
        return b.select(b.icmp("ugt", d.field("dimensions"), axis), d.field("extent", axis), absent)
    if asked in _FLAGS:
        return b.resize(d.has(_FLAGS[asked]), I32)
    if asked.startswith("addr_mode"):
        numbers = {mode: number for number, mode in enumerate(MODES.values())}
        return _looked_up(b, d.field("address_mode", int(asked[-1])), numbers)
    if asked == "channel_order":
        return _looked_up(b, d.field("channels"), {1: _RED, 2: _RED_GREEN, 4: _ALL_FOUR})
    if asked == "channel_data_type":
        return _data_type(b, d)
    if asked in ("num_samples", "memory_layout"):  # CUDA has no multisample or linear surface
        return constant(I32, 0)
    return {"array_size": layers, "num_mipmap_levels": d.field("levels")}[asked]


def _looked_up(b: Builder, key: Value, table: dict[int, int]) -> Value:
    found = constant(I32, 0)
    for candidate, value in table.items():
        found = b.select(b.icmp("eq", key, candidate), constant(I32, value), found)
    return found


def _data_type(b: Builder, d: Descriptor) -> Value:
    def by_sign(signed: int, unsigned: int) -> Value:
        return b.select(d.equals("kind", UNSIGNED), constant(I32, unsigned), signed)

    first = b.select(
        d.has(Flag.NORMALIZED_READ), by_sign(_SNORM, _UNORM), by_sign(_SIGNED, _UNSIGNED)
    )
    first = b.select(d.equals("kind", FLOATING), _HALF - 1, first)
    return b.add(first, b.lshr(d.field("channel_bytes"), 1))


@lowers("istypep")
def is_reference(b: Builder, op: Instruction) -> None:
    """An object's handle is no reference of any type, as on the hardware."""
    subject, type = op.operands[1], op.opcode.types[0]

    def define(c: Code, handle: Value) -> Value:
        found = c.cell(constant(I32, 0))
        with c.when(c.icmp("uge", handle, _LOWEST_ADDRESS)):
            flag = Descriptor(c, c.cast(handle, CONSTANT)).has(Flag[type.name.upper()])
            c.store(c.resize(flag, I32), found)
        return c.icmp("ne", c.load(I32, found), 0)

    if isinstance(subject, Variable):
        b.write(op.operands[0], constant(I1, subject.type is type))
    else:
        b.write(op.operands[0], b.helper(op.opcode.spelling, I1, [b.read(subject, U64)], define))
