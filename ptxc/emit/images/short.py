"""The short way to a texel, for a texture of one level with no border colour and no sRGB.

It computes what `sampling.at_point` does, but loads whole texels and works nothing out twice. Its
tests follow one another with no `else`, for which the back end would keep flags.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce

from ptxc.emit.code import Code
from ptxc.emit.images import formats
from ptxc.emit.images.addressing import ONE, Span, span
from ptxc.emit.images.descriptor import Descriptor
from ptxc.emit.images.filtering import Blend, integer_result, part, quad_weights
from ptxc.emit.images.sampling import TEXEL, Footprint, Request, each_channel
from ptxc.emit.lanes import wave_ballot
from ptxc.emit.values import I1, I32, I64, Value, constant
from ptxc.ir.images import BORDER, FLOATING, UNSIGNED, Flag

ATTEMPT = "<5 x i32>"  # a texel, and whether it was found
_ZERO, _NO, _YES = constant(I32, 0), constant(I1, 0), constant(I1, 1)
_RARE = Flag.SRGB | Flag.LINEAR_MEMORY
_FIELDS = "flags data layers slice_pitch row_pitch channels channel_bytes kind levels"
_BYTES, _HALVES, _FLOATS = (1, UNSIGNED), (2, FLOATING), (4, FLOATING)
_ODD_BYTES = 0x0C030C01  # a selector of v_perm_b32
Quad = tuple[list[Value], list[Value]]  # texels and their weights


@dataclass(frozen=True)
class _Known(Descriptor):
    """Its fields are loaded together, before any branch, so that they can leave a loop."""

    fields: dict[tuple[str, int], Value] = field(default_factory=dict)

    @classmethod
    def read(cls, c: Code, handle: Value) -> _Known:
        keys = [(name, 0) for name in _FIELDS.split()]
        keys += ((name, axis) for name in ("extent", "address_mode") for axis in range(3))
        return cls(c, handle, fields={key: Descriptor(c, handle).field(*key) for key in keys})

    def field(self, name: str, index: Value | int = 0) -> Value:
        assert isinstance(index, int)
        return self.fields[name, index]

    def has(self, flag: Flag) -> Value:
        return _NO if flag & _RARE else super().has(flag)

    def is_of(self, format: tuple[int, int]) -> Value:
        c = self.code
        own = c.or_(c.shl(self.field("channel_bytes"), 2), self.field("kind"))
        return c.icmp("eq", own, format[0] << 2 | format[1])

    def is_colour(self) -> Value:
        return self.code.and_(self.is_of(_BYTES), self.has(Flag.NORMALIZED_READ))

    def given(self, format: tuple[int, int]) -> _Known:
        """In a branch that has tested it."""
        size, kind = (constant(I32, each) for each in format)
        return replace(self, fields=self.fields | {("channel_bytes", 0): size, ("kind", 0): kind})

    def obstacles(self, request: Request, flags: int) -> Value:
        """Zero if the short way serves. A 1D array is read as a 2D one."""
        c, geometry = self.code, request.geometry
        axes = range(2 if geometry.name == "1d" else geometry.axes)
        mode = reduce(partial(c.intrinsic, "umax"), (self.field("address_mode", k) for k in axes))
        bordered = c.lshr(c.add(mode, 4 - BORDER), 2)  # it is the highest mode
        flagged = c.and_(self.field("flags"), _RARE | flags)
        return c.or_(c.or_(flagged, c.sub(self.field("levels"), 1)), bordered)


def serves(request: Request) -> bool:
    is_plain = all(offset.constant == 0 for offset in request.offsets)
    return is_plain and not (request.names_level or request.sampler or request.geometry.cube)


def fetch(c: Code, request: Request, otherwise: Callable[[], Value]) -> Value:
    """What is worth inlining: texels of four bytes, without normalised coordinates."""
    d, result = _Known.read(c, request.handle), c.cell(constant(TEXEL, 0))
    obstacles = c.or_(d.obstacles(request, Flag.NORMALIZED_COORDINATES), c.xor(d.texel_bytes(), 4))
    is_word, filters = c.icmp("eq", obstacles, 0), d.has(Flag.LINEAR_FILTER)
    is_known = c.or_(d.equals("channel_bytes", 4), d.is_colour())
    takes_one = c.and_(c.and_(is_word, is_known), c.not_(filters))
    blends = c.and_(c.and_(is_word, d.is_colour()), filters)
    with c.when(takes_one):
        spans = [_clamped(d, axis, x, _ZERO, _NO) for axis, x in enumerate(request.coordinates)]
        word = c.load(I32, _first_texel(d, request, spans), 4)
        c.store(c.pack([word, _ZERO, _ZERO, _ZERO]), result, 4)
        with c.when(d.is_colour()):
            c.store(_colour(c, word), result, 4)
    with c.when(blends):
        texels, weights = _joined(_quads(d, request, _clamped))
        words = [c.load(I32, texel, 4) for texel in texels]
        c.store(_blended_bytes(d.given(_BYTES), words, weights), result, 4)
    with c.when(c.not_(c.or_(takes_one, blends))):
        c.store(otherwise(), result, 4)
    return c.load(TEXEL, result, 4)


def attempt(c: Code, request: Request) -> Value:
    """It needs one handle for the whole wave, so that the descriptor is in scalar registers."""
    first = c.intrinsic("amdgcn.readfirstlane", request.handle)
    d, result = _Known.read(c, first), c.cell(constant(TEXEL, 0))
    others = c.split(wave_ballot(c, c.icmp("ne", first, request.handle)), I32)
    found = c.icmp("eq", reduce(c.or_, others, d.obstacles(request, 0)), 0)
    with c.when(c.and_(found, d.has(Flag.LINEAR_FILTER))):
        _filtered(d, request, result)
    with c.when(c.and_(found, c.not_(d.has(Flag.LINEAR_FILTER)))):
        point = enumerate(request.coordinates)
        spans = [_span(d, axis, x, _ZERO, _NO, cube=False) for axis, x in point]
        _nearest(d, _first_texel(d, request, spans), result)
    return c.pack([*c.unpack(c.load(TEXEL, result, 4)), c.resize(found, I32)])


def _clamped(
    d: Descriptor, axis: int, x: Value, offset: Value, filters: Value, cube: bool = False
) -> Span:
    """Of a coordinate that is not normalised. The conversion saturates, and a NaN gives 0."""
    assert offset.constant == 0 and not cube
    c, last = d.code, d.code.sub(d.field("extent", axis), 1)
    if filters is _NO:
        index = c.intrinsic("umin", c.call("llvm.fptoui.sat.i32.f32", I32, x), last)
        return Span((index, index), (_NO, _NO), _ZERO)
    fine = c.call("llvm.fptoui.sat.i32.f32", I32, c.fmul(x, 2 * ONE))
    fine = c.intrinsic("umin", fine, c.add(c.mul(last, 2 * ONE), ONE))
    place = c.lshr(c.intrinsic("usub.sat", fine, ONE - 1), 1)  # from the first texel's centre
    first = c.lshr(place, 8)
    second = c.intrinsic("umin", c.add(first, 1), last)
    return Span((first, second), (_NO, _NO), c.and_(place, ONE - 1))


def _span(d: Descriptor, axis: int, x: Value, offset: Value, filters: Value, cube: bool) -> Span:
    c, plain = d.code, _clamped(d, axis, x, offset, filters)
    cells = [c.cell(value) for value in (*plain.indices, plain.weight)]
    with c.when(d.has(Flag.NORMALIZED_COORDINATES)):
        found = span(d, axis, x, offset, filters, cube)
        for cell, value in zip(cells, (*found.indices, found.weight), strict=True):
            c.store(value, cell)
    first, second, weight = (c.load(I32, cell) for cell in cells)
    return Span((first, second), (_NO, _NO), weight)


def _load(d: _Known, texels: Sequence[Value], sizes: Sequence[int]) -> list[list[Value]]:
    """Each texel's words, with zeros past its end. It has one of the sizes."""
    c, own = d.code, d.texel_bytes()
    cells = [[c.cell(_ZERO) for _ in range(max(sizes) // 4)] for _ in texels]

    def load(size: int) -> None:
        with c.when(c.icmp("eq", own, size)):
            for words, texel in zip(cells, texels, strict=True):
                bits = c.resize(c.load(f"i{8 * size}", texel, size), f"i{8 * max(size, 4)}")
                for cell, word in zip(words, c.split(bits, I32), strict=False):
                    c.store(word, cell)

    for size in sizes:
        load(size)
    return [[c.load(I32, cell) for cell in words] for words in cells]


def _first_texel(d: _Known, request: Request, spans: list[Span]) -> Value:
    c, indices = d.code, [each.indices[0] for each in spans]
    y, z = (*indices[1:], None, None)[:2]
    if request.geometry.layered:
        z = c.intrinsic("umin", request.layer, c.sub(d.field("layers"), 1))
    return d.texel(indices[0], y, z)


def _colour(c: Code, word: Value) -> Value:
    channels = (c.and_(c.lshr(word, 8 * k), 255) for k in range(4))
    return c.pack([formats.fraction(c, each, constant(I32, 255)) for each in channels])


def _nearest(d: _Known, texel: Value, result: Value) -> None:
    c, (words,) = d.code, _load(d, [texel], (1, 2, 4, 8, 16))
    c.store(c.pack(words), result, 4)
    with c.when(d.is_colour()):
        c.store(_colour(c, words[0]), result, 4)
    with c.when(d.is_of(_HALVES)):
        halves = (c.lshr(words[k // 2], k % 2 * 16) for k in range(4))
        c.store(c.pack([formats.as_float(d.given(_HALVES), each) for each in halves]), result, 4)
    is_done = c.or_(d.equals("channel_bytes", 4), c.or_(d.is_colour(), d.is_of(_HALVES)))
    with c.when(c.not_(is_done)):
        bits, pair = c.shl(d.field("channel_bytes"), 3), c.cast(c.pack(words[:2]), I64)
        shifted = (c.resize(c.lshr(pair, c.resize(c.mul(bits, k), I64)), I32) for k in range(4))
        whole = [formats.as_integer(d, c.and_(each, c.sub(c.shl(1, bits), 1))) for each in shifted]
        c.store(c.pack(whole), result, 4)
        with c.when(d.has(Flag.NORMALIZED_READ)):
            most = formats.greatest(d)
            c.store(c.pack([formats.fraction(c, each, most) for each in whole]), result, 4)


def _quads(d: _Known, request: Request, locate: Callable[..., Span]) -> list[Quad]:
    c, around = d.code, Footprint(d, request, _YES, locate)
    sides = [(_NO, constant(I32, ONE))]
    if request.geometry.name == "3d":
        near = part(c, constant(I32, ONE), c.sub(ONE, around.z.weight))
        sides = [(_NO, near), (_YES, c.sub(ONE, near))]
    return [
        (around.quad(far)[0], quad_weights(c, total, around.x.weight, around.y.weight))
        for far, total in sides
    ]


def _joined(quads: list[Quad]) -> Quad:
    return [x for quad in quads for x in quad[0]], [x for quad in quads for x in quad[1]]


def _filtered(d: _Known, request: Request, result: Value) -> None:
    c, quads = d.code, _quads(d, request, _span)
    with c.when(d.is_of(_BYTES)):
        known, (texels, weights) = d.given(_BYTES), _joined(quads)
        words = [word for (word,) in _load(known, texels, (1, 2, 4))]
        c.store(_blended_bytes(known, words, weights), result, 4)
    with c.when(c.not_(d.is_of(_BYTES))):
        tests = [d.is_of(format) for format in (_FLOATS, _HALVES)]
        for test, format in zip(tests, (_FLOATS, _HALVES), strict=True):
            with c.when(test):
                each_channel(d, result, partial(_blended, d.given(format), quads))
        with c.when(c.not_(c.or_(*tests))):
            each_channel(d, result, partial(_blended, d, quads))


def _blended(d: _Known, quads: list[Quad], channel: Value) -> Value:
    blend = Blend(d, channel)
    for texels, weights in quads:
        blend.add(formats.load_channels(d, texels, channel), weights)
    return blend.result()


def _blended_bytes(d: _Known, words: list[Value], weights: list[Value]) -> Value:
    """Two channels share each product: with weights that add up to 256, neither carries."""
    c, totals = d.code, [_ZERO, _ZERO]
    for word, weight in zip(words, weights, strict=True):
        pairs = c.and_(word, 0xFF00FF), c.call("llvm.amdgcn.perm", I32, word, word, _ODD_BYTES)
        products = (c.call("llvm.amdgcn.mul.u24.i32", I32, pair, weight) for pair in pairs)
        totals = list(map(c.add, totals, products))
    sums = [*(c.and_(each, 0xFFFF) for each in totals), *(c.lshr(each, 16) for each in totals)]
    return c.pack([integer_result(d, each) for each in sums])
