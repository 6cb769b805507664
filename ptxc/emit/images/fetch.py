"""`tex` and `tld4`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice

from ptxc.emit.builder import Builder, lowers, unsupported
from ptxc.emit.code import Code
from ptxc.emit.images import levels, sampling, short
from ptxc.emit.images.cube import Face
from ptxc.emit.images.descriptor import Descriptor, Geometry, geometry_of, handle_of
from ptxc.emit.images.sampling import TEXEL, Request
from ptxc.emit.lanes import wave_ballot
from ptxc.emit.values import FLOAT, HALF, I1, I32, I64, LLVM_TYPES, Value, constant
from ptxc.ir.nodes import Address, Instruction, Operand, Pair, Vector
from ptxc.ir.registers import items, leaves
from ptxc.ir.types import TYPES, Type

_F32, _S32 = TYPES["f32"], TYPES["s32"]
_MOST_INLINED = (
    4  # fetches in a function: each copy costs about as much to compile as a small kernel
)


@lowers("tex")
def fetch(b: Builder, op: Instruction) -> None:
    request = _request(b, op)
    if op.opcode.types[-1] is _F32 and short.serves(request):
        texel = _by_either_way(b, request)
    elif op.opcode.types[-1] is _F32:
        texel = _call(b, "sample", sampling.at_point, request)
    elif request.geometry.name == "1d":
        texel = _from_linear_memory(b, op, request)
    else:
        texel = _call(b, "load", sampling.at_indices, request)
    _write(b, op, texel)


@lowers("tld4")
def gather(b: Builder, op: Instruction) -> None:
    channel = constant(I32, "rgba".index(op.opcode.which(*"rgba")))
    _write(b, op, _call(b, "gather", sampling.gathered, _request(b, op), channel))


def _from_linear_memory(b: Builder, op: Instruction, request: Request) -> list[Value]:
    """The common fetch. It is inlined, and reads only the channels that the kernel uses."""
    arguments = [request.handle, b.add(request.coordinates[0], request.offsets[0])]
    results, lanes = leaves(op.operands[:1]), op.opcode.types[0].lanes
    return [
        b.helper(f"tex.linear.{k}", I32, arguments, partial(sampling.linear_channel, number=k))
        if results[k // lanes] in b.used
        else constant(I32, 0)
        for k in range(4)
    ]


def _request(b: Builder, op: Instruction) -> Request:
    geometry, type = geometry_of(op.opcode), op.opcode.types[-1]
    _, address, *rest = op.operands
    handle = handle_of(b, address)
    assert isinstance(address, Address)
    given = list(items(address.rest[-1]))
    layer = b.read(given.pop(0), _S32) if geometry.layered else constant(I32, 0)
    coordinates = _read(b, Vector(tuple(given)), geometry, type)
    level = constant(LLVM_TYPES[type], 0)
    if "level" in op.opcode.modifiers:
        level = b.read(rest.pop(0), type)
    elif "grad" in op.opcode.modifiers:
        slopes = [_read(b, rest.pop(0), geometry, _F32) for _ in range(2)]
        flat = constant(I1, 1)
        if geometry.cube:
            slopes, flat = _on_face(b, coordinates, slopes)
        level = levels.from_slopes(Descriptor(b, handle), slopes[0], slopes[1], diagonals=flat)
    # What may follow the offsets is a depth to compare with, which CUDA's textures ignore.
    offsets = [constant(I32, 0)] * geometry.axes
    if rest and isinstance(rest[0], Vector):
        spare = 32 - (4 if op.opcode.name == "tex" else 6)  # the hardware keeps so many bits
        offsets = [b.ashr(b.shl(k, spare), spare) for k in _read(b, rest[0], geometry, _S32)]
    names_level = bool(op.opcode.which("level", "grad"))
    sampler = handle_of(b, address.rest[0]) if len(address.rest) > 1 else None
    return Request(geometry, handle, layer, coordinates, offsets, level, names_level, sampler)


def _read(b: Builder, vector: Operand, geometry: Geometry, type: Type) -> list[Value]:
    """One value for each axis; what pads the vector is not read."""
    parts = items(vector)
    if len(parts) < geometry.axes:
        raise unsupported(f"a .{geometry.name} fetch needs {geometry.axes} values in each vector")
    return [b.read(part, type) for part in parts[: geometry.axes]]


def _on_face(
    b: Builder, direction: list[Value], slopes: list[list[Value]]
) -> tuple[list[list[Value]], Value]:
    """How far each step of a direction moves its point, in faces, and whether both stay on one."""
    face, moves, stays = Face(b, direction), [], constant(I1, 1)
    start = face.unfolded(direction)
    for slope in slopes:
        end = list(map(b.fadd, direction, slope))
        moves.append(
            [b.fmul(b.fsub(to, at), 0.5) for at, to in zip(start, face.unfolded(end), strict=True)]
        )
        stays = b.and_(stays, b.icmp("eq", Face(b, end).number, face.number))
    return moves, stays


def _by_either_way(b: Builder, request: Request) -> list[Value]:
    name, layers = request.geometry.name, [request.layer] * request.geometry.layered

    def given(handle: Value, *rest: Value) -> Request:
        layer = rest[0] if layers else request.layer
        return replace(request, handle=handle, layer=layer, coordinates=rest[len(layers) :])

    def attempt(c: Code, *arguments: Value) -> Value:
        return short.attempt(c, given(*arguments))

    def rest(c: Code, *arguments: Value) -> Value:
        tried = c.helper(f"tex.short.{name}", short.ATTEMPT, arguments, attempt, inline=False)
        *texel, found = c.unpack(tried)
        result = c.cell(c.pack(texel))
        with c.when(c.icmp("eq", c.intrinsic("amdgcn.readfirstlane", found), 0)):
            c.store(c.pack(_call(c, "sample", sampling.at_point, given(*arguments))), result, 4)
        return c.load(TEXEL, result, 4)

    def with_nearest(c: Code, *arguments: Value) -> Value:
        return short.fetch(c, given(*arguments), lambda: rest(c, *arguments))

    arguments = [request.handle, *layers, *request.coordinates]
    ops = (op for block in b.function.blocks for op in block.instructions)
    if any(islice((op for op in ops if op.opcode.name == "tex"), _MOST_INLINED, None)):
        return b.unpack(b.helper(f"tex.called.{name}", TEXEL, arguments, rest))
    return b.unpack(b.helper(f"tex.inlined.{name}", TEXEL, arguments, with_nearest))


def _call(
    b: Code, name: str, body: Callable[..., Value], request: Request, *extra: Value
) -> list[Value]:
    """One copy of each kind of fetch serves the whole module: they are long."""
    axes, samplers = request.geometry.axes, [request.sampler] if request.sampler else []

    def define(c: Code, handle: Value, layer: Value, level: Value, *rest: Value) -> Value:
        inner = replace(request, coordinates=rest[:axes], offsets=rest[axes : 2 * axes])
        if samplers:
            inner, rest = replace(inner, sampler=rest[-1]), rest[:-1]
        result = c.cell(constant(TEXEL, 0))
        with _each_handle(c, handle) as shared:
            inner = replace(inner, handle=shared, layer=layer, level=level)
            c.store(body(c, inner, *rest[2 * axes :]), result, 4)
        return c.load(TEXEL, result, 4)

    arguments = [
        request.handle,
        request.layer,
        request.level,
        *request.coordinates,
        *request.offsets,
        *extra,
        *samplers,
    ]
    name = f"tex.{name}.{request.geometry.name}{'.level' * request.names_level}"
    name += ".sampler" * len(samplers)
    return b.unpack(b.helper(name, TEXEL, arguments, define, inline=False))


@contextmanager
def _each_handle(c: Code, handle: Value) -> Iterator[Value]:
    """Serves the lanes one handle at a time, so that the descriptor is in scalar registers."""
    pending = c.cell(constant(I32, 1))
    with c.loop() as leave_if:
        with c.when(c.icmp("ne", c.load(I32, pending), 0)):
            first = c.intrinsic("amdgcn.readfirstlane", handle)
            # Not an equality, or LLVM would put each lane's own pointer back in its place.
            with c.when(c.icmp("ult", c.xor(c.cast(first, I64), c.cast(handle, I64)), 16)):
                yield first
                c.store(constant(I32, 0), pending)
        leave_if(c.icmp("eq", wave_ballot(c, c.icmp("ne", c.load(I32, pending), 0)), 0))


def _write(b: Builder, op: Instruction, texel: list[Value]) -> None:
    results, type = op.operands[0], op.opcode.types[0]
    if isinstance(results, Pair):
        b.write(results.second, constant(I1, 1))  # every texel is resident
        results = results.first
    if type.name.startswith("f16"):
        texel = [b.convert("fptrunc", b.cast(channel, FLOAT), HALF) for channel in texel]
    b.write_all(results, [b.pack(texel[:2]), b.pack(texel[2:])] if type.lanes == 2 else texel)
