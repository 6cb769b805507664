"""`txq`, `suq` and `istypep`."""

from __future__ import annotations

from ptxc.emit.builder import Builder, lowers
from ptxc.emit.images.descriptor import Descriptor, Flag, handle_of
from ptxc.emit.values import I1, I32, Value, constant
from ptxc.ir.nodes import Instruction, Variable
from ptxc.ir.types import TYPES

_FLAGS = {"normalized_coords": Flag.NORMALIZED_COORDINATES, "filter_mode": Flag.LINEAR_FILTER}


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
    return {"array_size": layers, "num_mipmap_levels": d.field("levels")}[asked]


@lowers("istypep")
def is_reference(b: Builder, op: Instruction) -> None:
    """An object's handle is no reference of any type, as on the hardware."""
    subject = op.operands[1]
    matches = isinstance(subject, Variable) and subject.type is op.opcode.types[0]
    b.write(op.operands[0], constant(I1, matches))
