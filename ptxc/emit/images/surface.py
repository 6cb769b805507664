"""`suld`, `sust` and `sured`."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

from ptxc.emit.builder import Builder, lowers, unsupported
from ptxc.emit.code import Code
from ptxc.emit.images import formats
from ptxc.emit.images.descriptor import Descriptor, geometry_of, handle_of
from ptxc.emit.values import I32, I64, VOID, Value, constant, vector_of, width
from ptxc.ir.images import SIGNED
from ptxc.ir.nodes import Address, Instruction, Operand
from ptxc.ir.registers import items
from ptxc.ir.types import TYPES

# Given the descriptor, an address that is in range, and the instruction's values.
Access = Callable[[Descriptor, Value, list[Value]], Value | None]


@lowers("suld")
def load(b: Builder, op: Instruction) -> None:
    type = vector_of(op.opcode.vector, f"i{op.opcode.types[0].bits}")
    loaded = _access(b, op, op.operands[1], type, [], lambda d, at, _: d.code.load(type, at))
    b.write_all(op.operands[0], b.unpack(loaded))


@lowers("sust")
def store(b: Builder, op: Instruction) -> None:
    values = b.read_all(op.operands[1], op.opcode.types[0])
    if "b" in op.opcode.modifiers:
        _access(
            b,
            op,
            op.operands[0],
            VOID,
            values,
            lambda d, at, parts: d.code.store(d.code.pack(parts), at),
        )
    else:
        _access(b, op, op.operands[0], VOID, values, _store_formatted)


def _store_formatted(d: Descriptor, at: Value, values: list[Value]) -> None:
    """Channels that the instruction leaves out become zero."""
    c = d.code
    for channel, value in enumerate([*values, *[constant(I32, 0)] * (4 - len(values))]):
        with c.when(c.icmp("ugt", d.field("channels"), channel)):
            raw = formats.saturate(d, value)
            for size in (1, 2, 4):
                with c.when(d.equals("channel_bytes", size)):
                    c.store(c.resize(raw, f"i{8 * size}"), c.offset(at, channel * size))


@lowers("sured")
def reduction(b: Builder, op: Instruction) -> None:
    operation, type = op.opcode.which("add", "min", "max", "and", "or"), op.opcode.types[0]

    def update(d: Descriptor, at: Value, values: list[Value]) -> None:
        c = d.code

        def apply(name: str) -> None:
            c.emit(
                values[0].type, f'atomicrmw {name} {at}, {values[0]} syncscope("agent") monotonic'
            )

        if operation not in ("min", "max"):
            apply(operation)
        elif "b" in op.opcode.modifiers:
            apply(operation if type.kind == "s" else f"u{operation}")
        else:
            with c.when(d.equals("kind", SIGNED)):
                apply(operation)
            with c.when(c.not_(d.equals("kind", SIGNED))):
                apply(f"u{operation}")

    _access(b, op, op.operands[0], VOID, b.read_all(op.operands[1], type), update)


def _access(
    b: Builder, op: Instruction, address: Operand, result: str, values: list[Value], access: Access
) -> Value:
    """Check or clamp the coordinates, and run `access` if they are in range."""
    geometry, handle = geometry_of(op.opcode), handle_of(b, address)
    assert isinstance(address, Address)
    count = geometry.layered + geometry.axes
    given = [b.read(part, TYPES["s32"]) for part in items(address.rest[0])[:count]]
    if len(given) < count:
        raise unsupported(f"a .{geometry.name} surface needs {count} coordinates")
    size = op.opcode.vector * op.opcode.types[0].bits // 8
    mode, counts_bytes = op.opcode.which("trap", "clamp", "zero"), "b" in op.opcode.modifiers

    def define(c: Code, handle: Value, *rest: Value) -> Value | None:
        d, place = Descriptor(c, handle), list(rest[:count])
        limits = [d.field("extent", axis) for axis in range(geometry.axes)]
        if geometry.layered:
            place, limits = [*place[1:], place[0]], [*limits, d.field("layers")]
        if counts_bytes:  # in whole accesses, which must be aligned
            shift = size.bit_length() - 1
            place[0], limits[0] = (
                c.ashr(place[0], shift),
                c.lshr(c.mul(limits[0], d.texel_bytes()), shift),
            )
        if mode == "clamp":
            place = [
                c.intrinsic("smax", c.intrinsic("smin", k, c.sub(limit, 1)), 0)
                for k, limit in zip(place, limits, strict=True)
            ]
        inside = reduce(c.and_, (c.icmp("ult", *pair) for pair in zip(place, limits, strict=True)))
        if mode == "trap":
            with c.when(c.not_(inside)):
                c.trap()
        loaded = None if result == VOID else c.cell(constant(result, 0))
        with c.when(inside):
            y = place[1] if geometry.axes > 1 else None
            slice = place[-1] if geometry.layered or geometry.axes == 3 else None
            if counts_bytes:
                at = c.offset(d.row([y, slice]), c.mul(c.resize(place[0], I64), size))
            else:
                at = d.texel(place[0], y, slice)
            value = access(d, at, list(rest[count:]))
            if loaded and value:
                c.store(value, loaded, min(width(result) // 8, 4))
        return loaded and c.load(result, loaded, 1)

    return b.helper(op.opcode.spelling, result, [handle, *given, *values], define)
