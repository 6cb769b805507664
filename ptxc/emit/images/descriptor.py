"""Reads the descriptor that a texture or surface handle points at, and locates texels by it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ptxc.emit.builder import Builder
from ptxc.emit.code import Code
from ptxc.emit.values import CONSTANT, FLOAT, GENERIC, GLOBAL, I32, I64, Value
from ptxc.ir.images import OFFSETS, SIZE, Flag
from ptxc.ir.nodes import Address, Operand
from ptxc.ir.opcode import Opcode
from ptxc.ir.types import U64

_TYPES = {"data": GLOBAL, "slice_pitch": I64}
_TYPES |= dict.fromkeys(("level_bias", "min_level", "max_level", "border"), FLOAT)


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
    # Not `b.pointer`, which takes an address of constants to be near the module's own.
    value = b.held((operand.base or operand) if isinstance(operand, Address) else operand, U64)
    if value.type in (GLOBAL, GENERIC):
        return b.convert("addrspacecast", value, CONSTANT)
    return b.cast(value, CONSTANT)


@dataclass(frozen=True)
class Descriptor:
    """Each use loads its field anew, so it is valid in any block; LLVM merges the loads."""

    code: Code
    address: Value
    sampler: Value | None = None  # a `.samplerref`, whose filter and address modes count instead

    def field(self, name: str, index: Value | int = 0) -> Value:
        c, offset, type = self.code, OFFSETS[name], _TYPES.get(name, I32)
        address = self.sampler if self.sampler and name == "address_mode" else self.address
        distance = 4 * index if isinstance(index, int) else c.shl(index, 2)
        at = c.offset(c.offset(address, offset), distance)
        return c.load(type, at, invariant=True)

    def has(self, flag: Flag) -> Value:
        c = self.code
        if self.sampler and flag is Flag.LINEAR_FILTER:
            return Descriptor(c, self.sampler).has(flag)
        own = c.icmp("ne", c.and_(self.field("flags"), flag), 0)
        if self.sampler and flag is Flag.NORMALIZED_COORDINATES:
            return c.and_(own, c.not_(Descriptor(c, self.sampler).has(Flag.FORCE_UNNORMALIZED)))
        return own

    def equals(self, name: str, value: int, index: int = 0) -> Value:
        return self.code.icmp("eq", self.field(name, index), value)

    def level(self, number: Value) -> Descriptor:
        assert self.address.type == CONSTANT
        return replace(self, address=self.code.offset(self.address, self.code.mul(number, SIZE)))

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
