"""The 128 bytes of a tensor map, and the instructions that change them.

PTX leaves them opaque, and docs/formats.md gives ptxc's layout, which the stub writes too. A count
is stored less one, so that zeros mean what they do on NVIDIA's GPUs: Triton starts from those.
"""

from __future__ import annotations

from typing import NamedTuple

from ptxc.emit import lanes
from ptxc.emit.barrier import synchronise
from ptxc.emit.builder import Builder, lowers
from ptxc.emit.code import Code
from ptxc.emit.memory import scope
from ptxc.emit.values import I8, I32, I64, Value, width
from ptxc.ir.nodes import Instruction
from ptxc.ir.types import U32

# The values of `.elemtype`.
TYPES = (
    *("u8", "u16", "u32", "s32", "u64", "s64", "f16", "f32", "ftz.f32", "f64", "bf16"),
    *("tf32", "ftz.tf32"),
)
OUT_OF_BOUNDS = 0x7FF7  # the NaN that fills a box, in every 16 bits of any float type


class _Field(NamedTuple):
    offset: int
    type: str  # of each axis, where it has one for each
    less: int = 0


_FIELDS = {
    "global_address": _Field(0, I64),
    "global_stride": _Field(16, I64),
    "global_dim": _Field(56, I32, 1),
    "box_dim": _Field(76, I8, 1),
    "element_stride": _Field(81, I8, 1),
    "rank": _Field(86, I8),
    "elemtype": _Field(87, I8),
    "interleave_layout": _Field(88, I8),
    "swizzle_mode": _Field(89, I8),
    "fill_mode": _Field(90, I8),
    "swizzle_atomicity": _Field(91, I8),
}
# The values past these came with sm_100.
_MOST = {"elemtype": len(TYPES) - 1, "swizzle_mode": 3, "swizzle_atomicity": 0}


def stored(b: Code, map: Value, name: str, axis: int = 0) -> Value:
    """A field as it is stored, in at least 32 bits."""
    field = _FIELDS[name]
    at = field.offset + axis * width(field.type) // 8
    if field.type != I8:
        return b.load(field.type, b.offset(map, at))
    # Whole words can be scalar loads, and neighbours share one.
    return b.and_(b.lshr(b.load(I32, b.offset(map, at & -4)), at % 4 * 8), 255)


@lowers("tensormap", when=lambda opcode: "replace" in opcode.modifiers)
def replace_field(b: Builder, op: Instruction) -> None:
    name, (address, *axis, given) = op.opcode.which(*_FIELDS), op.operands
    field, value = _FIELDS[name], b.read(given, op.opcode.types[-1])
    if name in _MOST and (value.constant or 0) > _MOST[name]:
        raise op.error(
            f"the value {value.constant} of .{name} is not supported: ptxc has only the tensor "
            "maps of sm_90",
            "build for sm_90 or lower",
        )
    index = sum(b.read(each, U32).constant or 0 for each in axis)
    place = b.offset(
        b.pointer(address, op.opcode.space), field.offset + index * width(field.type) // 8
    )
    b.store(b.resize(b.sub(value, field.less), field.type), place)


@lowers("tensormap")
def copy_and_publish(b: Builder, op: Instruction) -> None:
    """`cp_fenceproxy`: each lane of the warp copies a word."""
    at = b.shl(lanes.lane(b), 2)
    synchronise(b, "wavefront")
    word = b.load(I32, b.offset(b.pointer(op.operands[1], "shared"), at))
    b.store(word, b.offset(b.pointer(op.operands[0], "global"), at))
    b.fence("release", scope(op.opcode))
