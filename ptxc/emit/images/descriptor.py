"""Reads the descriptor that a texture or surface handle points at, and locates texels by it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from ptxc.emit.builder import Builder, unsupported
from ptxc.emit.code import Code
from ptxc.emit.values import CONSTANT, FLOAT, GLOBAL, I32, I64, Value
from ptxc.ir.nodes import Address, Operand, Register
from ptxc.ir.opcode import Opcode

SIZE = 128
SIGNED, UNSIGNED, FLOATING = range(3)
WRAP, CLAMP, MIRROR, BORDER = range(4)
# The offset and type of each field, or of the first of an array of them.
_FIELDS = {
    "flags": (4, I32),
    "data": (8, GLOBAL),
    "extent": (16, I32),
    "layers": (28, I32),
    "slice_pitch": (32, I64),
    "row_pitch": (40, I32),
    "channels": (44, I32),
    "channel_bytes": (48, I32),
    "kind": (52, I32),
    "address_mode": (56, I32),
    "levels": (68, I32),
    "level_bias": (72, FLOAT),
    "min_level": (76, FLOAT),
    "max_level": (80, FLOAT),
    "dimensions": (84, I32),
    "border": (96, FLOAT),
}


class Flag(IntEnum):
    NORMALIZED_COORDINATES = 0x01
    NORMALIZED_READ = 0x02
    LINEAR_FILTER = 0x04
    SRGB = 0x08
    LINEAR_MEMORY = 0x10
    LINEAR_LEVELS = 0x20
    LAYERED = 0x80


@dataclass(frozen=True)
class Geometry:
    name: str
    axes: int  # how many coordinates follow the layer
    layered: bool = False
    cube: bool = False


GEOMETRIES = {
    geometry.name: geometry
    for geometry in (
        Geometry("1d", 1),
        Geometry("2d", 2),
        Geometry("3d", 3),
        Geometry("a1d", 1, layered=True),
        Geometry("a2d", 2, layered=True),
        Geometry("cube", 3, cube=True),
        Geometry("acube", 3, layered=True, cube=True),
    )
}


def geometry_of(opcode: Opcode) -> Geometry:
    return GEOMETRIES[opcode.which(*GEOMETRIES)]


def handle_of(b: Builder, operand: Operand) -> Value:
    """The descriptor's address, from an instruction's `[handle, ...]`."""
    assert isinstance(operand, Address)
    if not isinstance(operand.base, Register) or len(operand.rest) > 1:
        raise unsupported(
            "texture, sampler and surface references are not supported",
            "CUDA 12 removed them; pass a texture or surface object instead",
        )
    return b.pointer(operand, "const")


@dataclass(frozen=True)
class Descriptor:
    """Each use loads its field anew, so it is valid in any block; LLVM merges the loads."""

    code: Code
    address: Value

    def field(self, name: str, index: Value | int = 0) -> Value:
        c, (offset, type) = self.code, _FIELDS[name]
        distance = 4 * index if isinstance(index, int) else c.shl(index, 2)
        at = c.offset(c.offset(self.address, offset), distance)
        return c.load(type, at, invariant=True)

    def has(self, flag: Flag) -> Value:
        return self.code.icmp("ne", self.code.and_(self.field("flags"), flag), 0)

    def equals(self, name: str, value: int, index: int = 0) -> Value:
        return self.code.icmp("eq", self.field(name, index), value)

    def level(self, number: Value) -> Descriptor:
        assert self.address.type == CONSTANT
        return Descriptor(self.code, self.code.offset(self.address, self.code.mul(number, SIZE)))

    def texel_bytes(self) -> Value:
        return self.code.mul(self.field("channels"), self.field("channel_bytes"))

    def row(self, rest: Sequence[Value | None]) -> Value:
        """Where a row starts, from its y and its slice; either may be None, for 0."""
        c, at = self.code, self.field("data")
        for index, pitch in zip(rest, ("row_pitch", "slice_pitch"), strict=True):
            if index is not None:
                at = c.offset(at, c.mul(c.resize(index, I64), c.resize(self.field(pitch), I64)))
        return at

    def texel(self, x: Value, y: Value | None = None, slice: Value | None = None) -> Value:
        c = self.code
        across = c.mul(c.resize(x, I64), c.resize(self.texel_bytes(), I64))
        return c.offset(self.row([y, slice]), across)
