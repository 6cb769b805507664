"""The bodies of the helpers that fetch from a texture. Each returns four channels' bits."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce

from ptxc.emit.code import Code
from ptxc.emit.images import formats, levels
from ptxc.emit.images.addressing import ONE, Span, span
from ptxc.emit.images.cube import Face
from ptxc.emit.images.descriptor import Descriptor, Geometry
from ptxc.emit.images.filtering import Blend, part, quad_weights
from ptxc.emit.values import FLOAT, I1, I32, Value, constant
from ptxc.ir.images import Flag

TEXEL = "<4 x i32>"
_ZERO, _NO, _YES = constant(I32, 0), constant(I1, 0), constant(I1, 1)


@dataclass(frozen=True)
class Request:
    """A fetch's operands. Those that an instruction lacks are zero."""

    geometry: Geometry
    handle: Value
    layer: Value
    coordinates: Sequence[Value]
    offsets: Sequence[Value]
    level: Value
    names_level: bool
    sampler: Value | None = None


@contextmanager
def _counting(c: Code, count: Value) -> Iterator[Value]:
    """Loops from 0 up to `count`, which is at least 1."""
    counter = c.cell(_ZERO)
    with c.loop() as leave_if:
        index = c.load(I32, counter)
        yield index
        c.store(c.add(index, 1), counter)
        leave_if(c.icmp("uge", c.add(index, 1), count))


def each_channel(d: Descriptor, result: Value, read: Callable[[Value], Value]) -> None:
    """Fill in the channels that the texture has; the others stay zero."""
    c = d.code
    with _counting(c, d.field("channels")) as channel:
        value = read(channel)
        parts = enumerate(c.unpack(c.load(TEXEL, result, 4)))
        c.store(
            c.pack([c.select(c.icmp("eq", channel, k), value, old) for k, old in parts]), result, 4
        )


def linear_channel(c: Code, handle: Value, index: Value, number: int) -> Value:
    """One channel of `tex1Dfetch`. With 32-bit channels it is a comparison and a load."""
    d, channel, result = Descriptor(c, handle), constant(I32, number), c.cell(_ZERO)
    # As on the hardware, this reads zeros from an array.
    present = c.and_(d.has(Flag.LINEAR_MEMORY), c.icmp("ugt", d.field("channels"), number))
    inside = c.and_(present, c.icmp("ult", index, d.field("extent")))
    texel, is_word = d.texel(index), d.equals("channel_bytes", 4)
    with c.when(c.and_(inside, is_word)):
        c.store(c.load(I32, c.offset(texel, 4 * number)), result)
    with c.when(c.and_(inside, c.not_(is_word))):
        (raw,) = formats.load_channels(d, [texel], channel)
        c.store(formats.decode(d, raw, channel), result)
    return c.load(I32, result)


def at_indices(c: Code, request: Request) -> Value:
    """Integer coordinates. Outside the image they read zeros, or clamp if a level is named."""
    base, result = Descriptor(c, request.handle, request.sampler), c.cell(constant(TEXEL, 0))
    with c.when(c.icmp("ult", request.level, base.field("levels"))):
        d = base.level(request.level)
        place = list(map(c.add, request.coordinates, request.offsets))
        if request.names_level:
            ends = (c.sub(d.field("extent", axis), 1) for axis in range(len(place)))
            place = [
                c.intrinsic("smax", c.intrinsic("smin", *pair), 0)
                for pair in zip(place, ends, strict=True)
            ]
        inside = [c.icmp("ult", k, d.field("extent", axis)) for axis, k in enumerate(place)]
        with c.when(reduce(c.and_, inside, c.icmp("ult", request.layer, d.field("layers")))):
            x, y, z = (*place, None, None)[:3]
            assert x is not None
            _read_texel(d, d.texel(x, y, z or request.layer), _NO, result)
    return c.load(TEXEL, result, 4)


def _read_texel(d: Descriptor, texel: Value, outside: Value, result: Value) -> None:
    def read(channel: Value) -> Value:
        return formats.decode(d, _raws(d, [texel], [outside], channel)[0], channel)

    each_channel(d, result, read)


def _raws(d: Descriptor, texels: list[Value], outside: list[Value], channel: Value) -> list[Value]:
    c, raws = d.code, formats.load_channels(d, texels, channel)
    if all(each is _NO for each in outside):
        return raws
    colour = c.cell(_ZERO)
    with c.when(reduce(c.or_, outside)):
        c.store(formats.border(d, channel), colour)
    border = c.load(I32, colour)
    return [c.select(out, border, raw) for out, raw in zip(outside, raws, strict=True)]


class Footprint:
    """The texels around a point in one level: a quad in each of one or two slices."""

    def __init__(
        self, d: Descriptor, request: Request, filters: Value, locate: Callable[..., Span] = span
    ) -> None:
        c, geometry = d.code, request.geometry
        point, offsets = list(request.coordinates), [*request.offsets, _ZERO]
        layer = c.intrinsic("umin", request.layer, c.sub(d.field("layers"), 1))
        if geometry.cube:
            face = Face(c, point)
            point, layer = face.point(point), c.add(c.mul(layer, 6), face.number)
        elif geometry.name == "1d":  # the hardware fetches at y = 0, so a border there shows
            point.append(constant(FLOAT, 0))
        spans = [
            locate(d, axis, x, offsets[axis], filters, geometry.cube)
            for axis, x in enumerate(point)
        ]
        if len(spans) == 1:
            spans.append(Span((_ZERO, _ZERO), (_NO, _NO), _ZERO))
        if len(spans) == 2:
            spans.append(Span((layer, layer), (_NO, _NO), _ZERO))
        self._d = d
        self.x, self.y, self.z = spans

    def quad(self, far: Value) -> tuple[list[Value], list[Value]]:
        """The texels of one slice, row by row, and which of them the border stands in for."""
        d, c, x, y = self._d, self._d.code, self.x, self.y
        slice, beyond = (
            c.select(far, pair[1], pair[0]) for pair in (self.z.indices, self.z.outside)
        )
        corners = [(column, row) for row in range(2) for column in range(2)]
        return (
            [d.texel(x.indices[i], y.indices[j], slice) for i, j in corners],
            [c.or_(c.or_(x.outside[i], y.outside[j]), beyond) for i, j in corners],
        )


def at_point(c: Code, request: Request) -> Value:
    """Floating-point coordinates. As on the hardware, these read zeros from linear memory."""
    base, result = Descriptor(c, request.handle, request.sampler), c.cell(constant(TEXEL, 0))
    with c.when(c.not_(base.has(Flag.LINEAR_MEMORY))):
        first, share = levels.choose(base, request.level if request.names_level else None)
        filters = base.has(Flag.LINEAR_FILTER)
        blends = c.or_(filters, c.icmp("ne", share, 0))
        with c.when(c.not_(blends)):
            d = base.level(first)
            texels, outside = Footprint(d, request, _NO).quad(_NO)
            _read_texel(d, texels[0], outside[0], result)
        with c.when(blends):
            each_channel(
                base, result, lambda channel: _blended(base, request, first, share, channel)
            )
    return c.load(TEXEL, result, 4)


def _blended(
    base: Descriptor, request: Request, first: Value, share: Value, channel: Value
) -> Value:
    """`share` is the weight of the level after `first`."""
    c, blend = base.code, Blend(base, channel)
    with _counting(c, c.select(c.icmp("ne", share, 0), 2, 1)) as step:
        d = base.level(c.add(first, step))
        total = c.select(c.icmp("ne", step, 0), share, c.sub(ONE, share))
        around = Footprint(d, request, base.has(Flag.LINEAR_FILTER))
        far_total = c.sub(total, part(c, total, c.sub(ONE, around.z.weight)))
        with _counting(c, c.select(c.icmp("ne", far_total, 0), 2, 1)) as side:
            far = c.icmp("ne", side, 0)
            own = c.select(far, far_total, c.sub(total, far_total))
            weights = quad_weights(c, own, around.x.weight, around.y.weight)
            blend.add(_raws(d, *around.quad(far), channel), weights)
    return blend.result()


def gathered(c: Code, request: Request, channel: Value) -> Value:
    """One channel of the four texels that a filter would blend, anticlockwise from lower left."""
    d, result = Descriptor(c, request.handle, request.sampler), c.cell(constant(TEXEL, 0))
    with c.when(c.icmp("ult", channel, d.field("channels"))):
        raws = _raws(d, *Footprint(d, request, _YES).quad(_NO), channel)
        c.store(c.pack([formats.decode(d, raws[k], channel) for k in (2, 3, 1, 0)]), result, 4)
    return c.load(TEXEL, result, 4)
