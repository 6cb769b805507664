"""`wmma.load` and `wmma.store`: each lane moves its own elements."""

from __future__ import annotations

from functools import cache

from ptxc.emit import lanes
from ptxc.emit.builder import Builder, lowers
from ptxc.emit.matrix.exchange import pick_bits
from ptxc.emit.values import I32, Value, constant
from ptxc.ir.fragments import axis, coordinates, fragment, number_of, shape_of
from ptxc.ir.nodes import Instruction, Operand
from ptxc.ir.types import B32, B64, U32


def _places(
    b: Builder, op: Instruction, address: Operand, stride: tuple[Operand, ...]
) -> tuple[list[tuple[Value, ...]], str]:
    """For each register the addresses of its pieces, and the type of a piece."""
    opcode, type = op.opcode, op.opcode.types[0]
    matrix, shape = opcode.which("a", "b", "c", "d"), shape_of(opcode)
    layout = fragment(matrix, shape, type, True).layout
    names = {"a": "mk", "b": "kn"}.get(matrix, "mn")[:: 1 if "row" in opcode.modifiers else -1]
    major, minor = (axis(name, shape["mnk".index(name)]) for name in names)

    def size(elements: Value) -> Value:
        return (
            b.mul(elements, type.size)
            if type.bits >= 8
            else b.lshr(elements, (8 // type.bits).bit_length() - 1)
        )

    step = size(b.read(stride[0], U32) if stride else constant(I32, 1 << len(minor)))
    lane, start = lanes.hardware_lane(b), b.pointer(address, opcode.space)
    line, within = (pick_bits(b, lane, layout.lanes, want) for want in (major, minor))
    wide = I32 if opcode.space == "shared" else "i64"
    step = b.resize(step, wide)
    start = b.offset(b.offset(start, b.mul(b.resize(line, wide), step)), size(within))

    @cache
    def place(line: int, within: int) -> Value:
        return b.offset(b.offset(start, b.mul(step, line)), within * type.bits // 8)

    whole = all(name in minor for name in layout.packed)
    pieces = () if whole else layout.packed
    found = []
    for register in range(1 << len(layout.registers)):
        known = coordinates(layout.registers, register)
        spots = (known | coordinates(pieces, k) for k in range(1 << len(pieces)))
        found.append(tuple(place(number_of(major, at), number_of(minor, at)) for at in spots))
    return found, f"i{max(type.bits, 32) >> len(pieces)}"


@lowers("wmma", when=lambda opcode: "load" in opcode.modifiers)
def load_fragment(b: Builder, op: Instruction) -> None:
    places, piece = _places(b, op, op.operands[1], op.operands[2:])
    word = f"i{max(op.opcode.types[0].bits, 32)}"
    loaded = {
        key: b.cast(b.pack([b.load(piece, at) for at in key]), word)
        for key in dict.fromkeys(places)
    }
    b.write_all(op.operands[0], [loaded[key] for key in places])


@lowers("wmma", when=lambda opcode: "store" in opcode.modifiers)
def store_fragment(b: Builder, op: Instruction) -> None:
    places, piece = _places(b, op, op.operands[0], op.operands[2:])
    words = b.read_all(op.operands[1], B64 if op.opcode.types[0].bits == 64 else B32)
    for word, pieces in zip(words, places, strict=True):
        for part, place in zip(b.split(word, piece), pieces, strict=True):
            b.store(part, place)
    # Other lanes may read what this one stored with no further synchronisation.
    b.fence("acq_rel", "wavefront")
