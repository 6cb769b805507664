"""`ldmatrix`, `stmatrix` and `movmatrix`, on tiles of 8 by 8 elements of 16 bits."""

from __future__ import annotations

from functools import partial

from ptxc.emit.builder import Builder, lowers
from ptxc.emit.matrix.exchange import hardware_lane, has_bit, read_lanes, weigh_bits
from ptxc.emit.values import I16, I32, SHARED, Value
from ptxc.ir.nodes import Address, Instruction, Operand
from ptxc.ir.registers import items
from ptxc.ir.types import B32


def _places(b: Builder, op: Instruction, address: Operand, tile: int) -> list[Value]:
    """Where this lane's register of a tile lies: in one piece, or in two if it is transposed."""
    assert isinstance(address, Address)
    given, transposed = (
        b.pointer(Address(address.base), op.opcode.space),
        "trans" in op.opcode.modifiers,
    )
    row_weights = (2, 4, 0, 0, 0) if transposed else (0, 0, 1, 2, 4)
    column_weights = (0, 0, 2, 4, 8) if transposed else (4, 8)

    def start(row: int) -> Value:
        own = given if given.type == SHARED else b.convert("addrspacecast", given, SHARED)
        column = weigh_bits(b, hardware_lane(b), column_weights)
        return b.offset(read_lanes(b, own, row, row_weights), column)

    rows = range(8 * tile, 8 * tile + 1 + transposed)
    starts = (b.once(f"row {given.name} {row} {transposed}", partial(start, row)) for row in rows)
    return [b.offset(place, address.offset) for place in starts]


@lowers("ldmatrix")
def load_tiles(b: Builder, op: Instruction) -> None:
    words = []
    for tile in range(len(items(op.operands[0]))):
        places = _places(b, op, op.operands[1], tile)
        type = I32 if len(places) == 1 else I16
        words.append(b.cast(b.pack([b.load(type, place) for place in places]), I32))
    b.write_all(op.operands[0], words)


@lowers("stmatrix")
def store_tiles(b: Builder, op: Instruction) -> None:
    for tile, word in enumerate(b.read_all(op.operands[1], B32)):
        places = _places(b, op, op.operands[0], tile)
        for part, place in zip(b.split(word, f"i{32 // len(places)}"), places, strict=True):
            b.store(part, place)
    b.fence("acq_rel", "wavefront")


@lowers("movmatrix")
def transpose_tile(b: Builder, op: Instruction) -> None:
    word = b.read(op.operands[1], B32)
    low, high = (read_lanes(b, word, first, (8, 16, 0, 1, 2)) for first in (0, 4))
    selector = b.select(has_bit(b, 2), 0x07060302, 0x05040100)
    b.write(op.operands[0], b.call("llvm.amdgcn.perm", I32, high, low, selector))
