"""From a floating-point coordinate to texel indices, in the hardware's fixed point."""

from __future__ import annotations

from dataclasses import dataclass

from ptxc.emit.code import Code
from ptxc.emit.images.descriptor import Descriptor
from ptxc.emit.values import FLOAT, I32, I64, Value, constant
from ptxc.ir.images import BORDER, MIRROR, WRAP, Flag

ONE = 256  # a filter's weights are 256ths
_FINE = 9  # bits after the point: one more than a weight has, to round it by


@dataclass(frozen=True)
class Span:
    """The two texels that a filter blends along one axis. Without a filter the first is the one."""

    indices: tuple[Value, Value]  # always in range
    outside: tuple[Value, Value]  # whether the border colour stands in for each
    weight: Value  # of the second


def span(d: Descriptor, axis: int, x: Value, offset: Value, filters: Value, cube: bool) -> Span:
    """A cube face's coordinates run from -1 to 1."""
    c, size = d.code, d.field("extent", axis)
    normalized, mode = d.has(Flag.NORMALIZED_COORDINATES), d.field("address_mode", axis)
    if cube:
        normalized = constant("i1", 1)
    repeats = c.and_(normalized, c.or_(c.icmp("eq", mode, WRAP), c.icmp("eq", mode, MIRROR)))
    bordered = c.icmp("eq", mode, BORDER)

    whole, fine = _position(d, size, x, normalized, repeats, cube)
    # A filter blends the texels whose centres, at halves, lie on either side.
    centred = c.select(filters, c.sub(c.lshr(c.add(fine, 1), 1), ONE // 2), 0)
    whole, weight = c.add(c.add(whole, offset), c.ashr(centred, 8)), c.and_(centred, ONE - 1)

    last, following = c.sub(size, 1), c.add(whole, 1)
    cells = [
        c.cell(c.intrinsic("smin", c.intrinsic("smax", k, 0), last)) for k in (whole, following)
    ]
    with c.when(repeats):
        period = c.select(c.icmp("eq", mode, MIRROR), c.shl(size, 1), size)
        first = _modulo(c, whole, period)
        second = c.select(c.icmp("eq", c.add(first, 1), period), 0, c.add(first, 1))
        for cell, k in zip(cells, (first, second), strict=True):
            c.store(c.select(c.icmp("ult", k, size), k, c.add(period, c.not_(k))), cell)
    # Clamping moves the coordinate itself, which shows in how the weights round.
    moved = c.and_(c.not_(c.or_(repeats, bordered)), c.icmp("uge", whole, last))
    return Span(
        (c.load(I32, cells[0]), c.load(I32, cells[1])),
        (
            c.and_(bordered, c.icmp("uge", whole, size)),
            c.and_(bordered, c.icmp("uge", following, size)),
        ),
        c.select(moved, 0, weight),
    )


def bounded(c: Code, x: Value, limit: float) -> Value:
    """`x` within the limit either way; a NaN or a subnormal is 0."""
    usable = c.fcmp("oge", c.intrinsic("fabs", x), 2.0**-126)
    return c.intrinsic("minnum", c.intrinsic("maxnum", c.select(usable, x, 0.0), -limit), limit)


def floor(c: Code, x: Value) -> Value:
    return c.convert("fptosi", c.intrinsic("floor", x), I32)


def _position(
    d: Descriptor, size: Value, x: Value, normalized: Value, repeats: Value, cube: bool
) -> tuple[Value, Value]:
    """The texel that `x` falls in, and how many 512ths into it."""
    c, x = d.code, bounded(d.code, x, 2.0**30)
    whole = floor(c, x)
    part = floor(c, c.fmul(c.fsub(x, c.intrinsic("floor", x)), 1 << _FINE))
    cells = c.cell(whole), c.cell(c.intrinsic("smin", part, (1 << _FINE) - 1))
    with c.when(normalized):
        bits = _precision(d)
        within_two = c.fsub(x, c.fmul(c.intrinsic("trunc", c.fmul(x, 0.5)), 2.0))
        near = c.select(repeats, within_two, bounded(c, x, 16.0))
        fixed = floor(c, c.call("llvm.ldexp.f32.i32", FLOAT, near, bits))
        if cube:
            fixed = c.ashr(c.add(fixed, c.shl(1, bits)), 1)
        product = c.mul(c.resize(fixed, I64, is_signed=True), c.resize(size, I64))
        place = c.resize(c.ashr(product, c.resize(c.sub(bits, _FINE), I64)), I32)
        c.store(c.ashr(place, _FINE), cells[0])
        c.store(c.and_(place, (1 << _FINE) - 1), cells[1])
    return c.load(I32, cells[0]), c.load(I32, cells[1])


def _precision(d: Descriptor) -> Value:
    """How many bits a normalised coordinate keeps after the point: more in a larger image."""
    c = d.code
    width, height, depth = (d.field("extent", axis) for axis in range(3))
    longest = c.intrinsic("umax", c.intrinsic("umax", width, height), c.shl(depth, 2))
    large, huge = (c.resize(c.icmp("ugt", longest, limit), I32) for limit in (8192, 65536))
    return c.add(c.add(large, huge), 21)


def _modulo(c: Code, k: Value, period: Value) -> Value:
    """`k` is within a few periods of zero, so a reciprocal finds the quotient exactly."""
    middle = c.fadd(c.convert("sitofp", k, FLOAT), 0.5)
    inverse = c.intrinsic("amdgcn.rcp", c.convert("uitofp", period, FLOAT))
    return c.sub(k, c.mul(floor(c, c.fmul(middle, inverse)), period))
