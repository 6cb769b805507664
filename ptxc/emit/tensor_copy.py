"""Tiled `cp.async.bulk.tensor` and its reductions, which are complete where they are issued.

A box is moved in chunks of 16 bytes, by all the lanes that are at the instruction, even those
whose guard is false. Where the manual is silent, the rules are those recorded on an H200.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial, reduce
from typing import NamedTuple

from ptxc.emit import atomic, mbarrier
from ptxc.emit.barrier import synchronise
from ptxc.emit.builder import Builder, lowers
from ptxc.emit.code import Code
from ptxc.emit.lanes import TRUE, hardware_lane, wave_ballot
from ptxc.emit.tensor_map import OUT_OF_BOUNDS, TYPES, stored
from ptxc.emit.values import GLOBAL, I1, I8, I32, I64, LLVM_TYPES, SHARED, VOID, Value, constant
from ptxc.ir.nodes import Instruction
from ptxc.ir.opcode import opcode
from ptxc.ir.types import PRED, U32, U64

_CHUNK = "<4 x i32>"
_IN_FLIGHT = 4  # loads of one lane
# For each reduction, the type that it works in, with the element types that this serves.
_BITWISE = {"b32": "u32 s32 u64"}
_EXTREMES = {name: name for name in ("u32", "s32", "u64", "s64")} | {
    "f16x2": "f16",
    "bf16x2": "bf16",
}
_REDUCTIONS = {
    "add": {"u32": "u32 s32", "u64": "u64", "f16x2": "f16", "bf16x2": "bf16", "f64": "f64"}
    | {"noftz.f32": "f32 tf32", "f32": "ftz.f32 ftz.tf32"},
    **dict.fromkeys(("min", "max"), _EXTREMES),
    **dict.fromkeys(("inc", "dec"), {"u32": "u32"}),  # noqa: RUF024
    **dict.fromkeys(("and", "or", "xor"), _BITWISE),
}


@lowers("box")
def copy(b: Builder, op: Instruction) -> None:
    types = (PRED, U64, *[U32] * (len(op.operands) - 2))
    arguments = [b.read(*pair) for pair in zip(op.operands, types, strict=True)]
    b.helper(op.opcode.spelling, VOID, arguments, partial(_serve, op.opcode.words[0]))


def _serve(action: str, b: Code, wanted: Value, *own: Value) -> None:
    """Do the copy of each lane that wants one, in turn."""
    synchronise(b, "wavefront")
    waiting = b.cell(asked := wave_ballot(b, wanted))
    with b.loop() as leave_if:
        left = b.load(asked.type, waiting)
        leave_if(b.icmp("eq", left, 0))
        b.store(b.and_(left, b.sub(left, 1)), waiting)
        lane = b.resize(b.intrinsic("cttz", left, TRUE), I32)
        map, address, barrier, *start = (b.intrinsic("amdgcn.readlane", x, lane) for x in own)
        box = _Box(b, b.cast(map, GLOBAL), address, start)
        with b.when(box.is_illegal(action)):
            b.trap()
        (_load if action == "load" else partial(_store, action))(b, box)
        synchronise(b, "wavefront")
        if action == "load":
            with b.when(b.icmp("eq", hardware_lane(b), lane)):
                mbarrier.change(b, b.cast(barrier, SHARED), expected=b.mul(box.chunks, -16))


class _Chunk(NamedTuple):
    near: Value  # in shared memory
    far: Value  # in the tensor
    valid: Value  # how many of its bytes are within the tensor's bounds


class _Box:
    def __init__(self, b: Code, map: Value, address: Value, start: list[Value]) -> None:
        self.b, self.map, self.address, self.start = b, map, address, start
        field, axes = partial(stored, b, map), range(len(start))
        self.type, self.base = field("elemtype"), field("global_address")
        self.fill = b.mul(field("fill_mode"), OUT_OF_BOUNDS * 0x10001)
        self.lasts = [b.at_most(field("global_dim", axis), 2**31 - 1) for axis in axes]
        self.strides = [field("global_stride", axis) for axis in axes[:-1]]
        self.steps = [b.add(field("element_stride", axis), 1) for axis in axes]
        extents = [field("box_dim", axis) for axis in axes]
        self.counts = [
            b.add(b.binary("udiv", *pair), 1) for pair in zip(extents, self.steps, strict=True)
        ]
        swizzle = field("swizzle_mode")
        self.flips = b.sub(b.shl(16, swizzle), 16)

        # A row is of whole elements, and takes no steps. Under a swizzle it is padded to the span.
        powers = [opcode(f"mov.{name}").types[0].size.bit_length() - 1 for name in TYPES]
        table = sum(power << 2 * number for number, power in enumerate(powers))
        self.power = b.and_(b.lshr(table, b.shl(b.and_(self.type, 15), 1)), 3)
        across = b.lshr(b.shl(b.add(extents[0], 1), self.power), 4)
        self.pitch = b.intrinsic("umax", b.shl(across, 4), b.shl(16, swizzle))
        self.advance, self.halved = constant(I32, 16), constant(I32, 0)
        if len(start) >= 3:
            # An interleaved one is of units of 16 or 32 bytes, and takes one slice of channels.
            interleave = field("interleave_layout")
            woven = partial(b.select, b.icmp("ne", interleave, 0))
            self.power, self.halved = woven(b.add(interleave, 3), self.power), b.lshr(interleave, 1)
            self.advance = woven(b.shl(self.steps[0], self.power), 16)
            across = woven(b.shl(self.counts[0], self.halved), across)
            self.pitch = woven(b.shl(across, 4), self.pitch)
            self.counts[-2] = woven(1, self.counts[-2])
        self.counts[0] = across
        self.first, self.end = (
            b.shl(b.resize(x, I64, is_signed), b.resize(self.power, I64))
            for x, is_signed in ((start[0], True), (b.add(self.lasts[0], 1), False))
        )
        self.chunks = reduce(b.mul, self.counts)

    def has_type(self, names: str) -> Value:
        mask = sum(1 << TYPES.index(name) for name in names.split())
        return self.b.resize(self.b.lshr(mask, self.b.and_(self.type, 31)), I1)

    def is_illegal(self, action: str) -> Value:
        """What ends the launch on NVIDIA's GPUs."""
        b = self.b
        wrong = b.xor(stored(b, self.map, "rank"), len(self.start) - 1)
        wrong = b.or_(wrong, b.and_(b.resize(self.first, I32), 15))
        wrong = b.or_(wrong, b.and_(self.address, 127))
        if action != "load":
            wrong = b.or_(wrong, b.lshr(reduce(b.or_, self.start), 31))
        allowed = _REDUCTIONS[action].values() if action in _REDUCTIONS else TYPES
        return b.or_(b.icmp("ne", wrong, 0), b.not_(self.has_type(" ".join(allowed))))

    def chunk(self, number: Value) -> _Chunk:
        b, indices, rest = self.b, [], [number]
        for count in self.counts[:-1]:
            rest.append(b.binary("udiv", rest[-1], count))
            indices.append(b.sub(rest[-2], b.mul(rest[-1], count)))
        column, *indices = *indices, rest[-1]
        near = b.add(self.address, b.shl(column, 4))
        near = b.add(near, b.mul(rest[1], self.pitch)) if indices else near
        near = b.xor(near, b.and_(b.lshr(near, 3), self.flips))
        along = b.mul(b.lshr(column, self.halved), self.advance)
        along = b.add(along, b.shl(b.and_(column, self.halved), 4))
        at = b.add(self.first, b.resize(along, I64))
        inside, far = b.icmp("ult", at, self.end), b.add(self.base, at)
        for axis, index in enumerate(indices, 1):
            place = b.add(self.start[axis], b.mul(index, self.steps[axis]))
            inside = b.and_(inside, b.icmp("ule", place, self.lasts[axis]))
            far = b.add(far, b.mul(b.resize(place, I64), self.strides[axis - 1]))
        valid = b.select(inside, b.resize(b.at_most(b.sub(self.end, at), 16), I32), 0)
        return _Chunk(b.cast(near, SHARED), b.cast(far, GLOBAL), valid)

    @contextmanager
    def each_chunk(self, at_once: int = 1) -> Iterator[list[tuple[Value, _Chunk]]]:
        """A loop that gives each lane its next chunks, with whether the box has that many."""
        b = self.b
        present = wave_ballot(b, TRUE)
        crew, own = b.resize(b.intrinsic("ctpop", present), I32), constant(I32, 0)
        for half, word in zip(("lo", "hi"), b.split(present, I32), strict=False):
            own = b.call(f"llvm.amdgcn.mbcnt.{half}", I32, word, own)
        with b.counting(self.chunks, b.mul(crew, at_once)) as done:
            numbers = [b.add(b.add(done, own), b.mul(crew, k)) for k in range(at_once)]
            yield [(b.icmp("ult", x, self.chunks), self.chunk(x)) for x in numbers]


def _load(b: Code, box: _Box) -> None:
    fill = b.pack([box.fill] * 4)
    with box.each_chunk(_IN_FLIGHT) as chunks:
        # The map is a place that can always be read, so no load needs a branch.
        wholes = [b.and_(exists, b.icmp("eq", chunk.valid, 16)) for exists, chunk in chunks]
        pairs = list(zip(wholes, chunks, strict=True))
        values = [b.load(_CHUNK, b.select(whole, x.far, box.map)) for whole, (_, x) in pairs]
        for value, (whole, (exists, chunk)) in zip(values, pairs, strict=True):
            with b.when(exists):
                b.store(b.select(whole, value, fill), chunk.near)
    rounds = box.has_type("tf32 ftz.tf32")
    ragged = b.icmp("ne", b.and_(box.end, 15), 0)
    with b.when(b.or_(rounds, ragged)), box.each_chunk() as [(exists, chunk)], b.when(exists):
        with b.counting(b.and_(chunk.valid, 15), 1) as at:
            b.store(b.load(I8, b.offset(chunk.far, at)), b.offset(chunk.near, at))
        with b.counting(b.select(rounds, chunk.valid, 0), 4) as at:
            word = b.offset(chunk.near, at)
            b.store(_to_tf32(b, b.load(I32, word)), word)


def _to_tf32(b: Code, bits: Value) -> Value:
    nearest = b.add(b.add(bits, 0xFFF), b.and_(b.lshr(bits, 13), 1))
    is_nan = b.icmp("ugt", b.and_(bits, 0x7FFFFFFF), 0x7F800000)
    return b.and_(b.select(is_nan, 0x7FFFFFFF, nearest), -1 << 13)


def _store(action: str, b: Code, box: _Box) -> None:
    """A chunk that starts within the bounds is written whole, as NVIDIA's GPUs do."""
    with (
        box.each_chunk() as [(exists, chunk)],
        b.when(b.and_(exists, b.icmp("ne", chunk.valid, 0))),
    ):
        if action == "store":
            b.store(b.load(_CHUNK, chunk.near), chunk.far)
        for words, served in _REDUCTIONS.get(action, {}).items():
            update = opcode(f"red.global.{action}.{words}")
            type = update.types[0]
            with b.when(box.has_type(served)), b.counting(constant(I32, 16), type.size) as at:
                value = b.load(LLVM_TYPES[type], b.offset(chunk.near, at))
                atomic.update(b, update, type, b.offset(chunk.far, at), value)
