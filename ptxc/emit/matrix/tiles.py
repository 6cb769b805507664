"""`ldmatrix`, `stmatrix` and `movmatrix`, on tiles of 8 by 8 elements of 16 bits."""

from __future__ import annotations

from ptxc.emit import lanes
from ptxc.emit.builder import Builder, items, lowers
from ptxc.emit.lanes import WARP
from ptxc.emit.matrix.exchange import read_lanes
from ptxc.emit.values import I16, I32, SHARED, Value
from ptxc.ir.nodes import Address, Instruction, Operand
from ptxc.ir.types import B32


def _places(b: Builder, op: Instruction, address: Operand, tile: int) -> list[Value]:
    """Where this lane's register of a tile lies: in one piece, or in two if it is transposed."""
    assert isinstance(address, Address)
    own = b.pointer(Address(address.base), op.opcode.space)
    if own.type != SHARED:
        own = b.convert("addrspacecast", own, SHARED)
    lane = b.once("lane", lambda: lanes.lane(b))
    if "trans" in op.opcode.modifiers:
        rows = [[k % 4 * 2 + half for k in range(WARP)] for half in (0, 1)]
        column = b.shl(b.lshr(lane, 2), 1)
    else:
        rows, column = [[k // 4 for k in range(WARP)]], b.shl(b.and_(lane, 3), 2)
    starts = (read_lanes(b, b.cast(own, I32), [8 * tile + k for k in row]) for row in rows)
    return [b.offset(b.offset(b.cast(start, SHARED), column), address.offset) for start in starts]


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
    low, high = (
        read_lanes(b, word, [k % 4 * 8 + k // 8 + row for k in range(WARP)]) for row in (0, 4)
    )
    selector = b.select(lanes.in_lanes(b, 0xF0F0F0F0), 0x07060302, 0x05040100)
    b.write(op.operands[0], b.call("llvm.amdgcn.perm", I32, high, low, selector))
