"""Linear filtering, with the weights and the rounding that an H200 shows.

Texels are blended a quad at a time, by integer weights that add up to 256 over all quads. Floats
are first cut to a grid set by the quad's largest texel, four bits finer than its last place.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from ptxc.emit.code import Code
from ptxc.emit.images import formats
from ptxc.emit.images.addressing import ONE
from ptxc.emit.images.descriptor import Descriptor
from ptxc.emit.values import FLOAT, I1, I32, I64, Value, constant
from ptxc.ir.images import FLOATING, SIGNED

_GUARD = 4  # bits kept below a texel's last place
_STEP = 4  # the sum of quads has an exponent that moves in such steps


def part(c: Code, total: Value, weight: Value) -> Value:
    return c.lshr(c.add(c.mul(total, weight), ONE // 2), 8)


def quad_weights(c: Code, total: Value, across: Value, down: Value) -> list[Value]:
    """Share `total` out, row by row: first between the columns, then within each."""

    right = part(c, total, across)
    left = c.sub(total, right)
    upper_left, lower_right = part(c, left, c.sub(ONE, down)), part(c, right, down)
    return [upper_left, c.sub(right, lower_right), c.sub(left, upper_left), lower_right]


class Blend:
    """One channel's weighted sum."""

    def __init__(self, d: Descriptor, channel: Value) -> None:
        c = self._code = d.code
        self._d = d
        self._srgb = formats.is_srgb(d, channel)
        self._floating = c.or_(d.equals("kind", FLOATING), self._srgb)
        # Significant bits, and the least exponent of a normal number, biased as an f32's.
        single = d.equals("channel_bytes", 4)
        self._bits, self._least = c.select(single, 24, 11), c.select(single, 1, 113)
        self._sum, self._exponent = c.cell(constant(I64, 0)), c.cell(constant(I32, 0))
        self._special = c.cell(constant(FLOAT, 0))  # the sum of the infinities and NaNs
        self._signs = c.cell(constant(I32, -1))  # negative while every texel is

    def add(self, raws: Sequence[Value], weights: Sequence[Value]) -> None:
        c, d = self._code, self._d
        with c.when(c.not_(self._floating)):
            terms = (
                c.mul(formats.as_integer(d, raw), w) for raw, w in zip(raws, weights, strict=True)
            )
            total = c.resize(reduce(c.add, terms), I64, is_signed=True)
            c.store(c.add(c.load(I64, self._sum), total), self._sum)
        with c.when(self._floating):
            cells = [c.cell(formats.as_float(d, raw)) for raw in raws]
            with c.when(self._srgb):
                counted = (
                    c.select(c.icmp("ne", w, 0), raw, 0)
                    for raw, w in zip(raws, weights, strict=True)
                )
                largest = reduce(lambda x, y: c.intrinsic("umax", x, y), counted)
                for cell, value in zip(cells, formats.from_srgb(c, raws, largest), strict=True):
                    c.store(value, cell)
            self._add_floats([c.load(I32, cell) for cell in cells], weights)

    def _add_floats(self, texels: list[Value], weights: Sequence[Value]) -> None:
        c, top = self._code, self._least
        special, signs = c.load(FLOAT, self._special), c.load(I32, self._signs)
        finite = []
        for bits, weight in zip(texels, weights, strict=True):
            counts, exponent = c.icmp("ne", weight, 0), c.and_(c.lshr(bits, 23), 255)
            odd = c.and_(counts, c.icmp("eq", exponent, 255))
            plain = c.and_(counts, c.icmp("ult", c.sub(exponent, 1), 254))  # subnormals flush
            special = c.fadd(special, c.select(odd, c.cast(bits, FLOAT), 0.0))
            signs = c.and_(signs, c.select(counts, bits, -1))
            top = c.intrinsic("umax", top, c.select(plain, exponent, 0))
            finite.append(c.cast(c.select(plain, bits, 0), FLOAT))
        c.store(special, self._special)
        c.store(signs, self._signs)
        scale, total = c.sub(c.add(self._bits, 126 + _GUARD), top), constant(I64, 0)
        for value, weight in zip(finite, weights, strict=True):
            cut = c.convert("fptosi", c.call("llvm.ldexp.f32.i32", FLOAT, value, scale), I32)
            total = c.add(total, c.mul(c.resize(cut, I64, is_signed=True), c.resize(weight, I64)))
        before = c.load(I32, self._exponent)
        exponent = c.intrinsic("umax", before, c.or_(top, _STEP - 1))

        def aligned(value: Value, own: Value) -> Value:
            return c.ashr(value, c.resize(c.intrinsic("umin", c.sub(exponent, own), 63), I64))

        kept = aligned(c.load(I64, self._sum), before)
        c.store(c.add(kept, aligned(c.shl(total, _STEP - 1), top)), self._sum)
        c.store(exponent, self._exponent)

    def result(self) -> Value:
        """The f32 bits."""
        c = self._code
        result = c.cell(constant(I32, 0))
        with c.when(self._floating):
            c.store(self._float_result(), result)
        with c.when(c.not_(self._floating)):
            c.store(integer_result(self._d, c.resize(c.load(I64, self._sum), I32)), result)
        return c.load(I32, result)

    def _float_result(self) -> Value:
        """Rounded to the texels' own format, ties away from zero."""
        c, total = self._code, self._code.load(I64, self._sum)
        size = c.call("llvm.abs.i64", I64, total, constant(I1, 0))
        unit = c.sub(c.load(I32, self._exponent), c.add(self._bits, 126 + _GUARD + 8 + _STEP - 1))
        length = c.sub(64, c.resize(c.call("llvm.ctlz.i64", I64, size, constant(I1, 0)), I32))
        subnormal = c.sub(c.sub(self._least, c.add(self._bits, 126)), unit)
        dropped = c.intrinsic("smax", c.intrinsic("smax", c.sub(length, self._bits), subnormal), 0)
        rounded = c.lshr(c.add(c.lshr(c.shl(size, 1), c.resize(dropped, I64)), 1), 1)
        significand = c.convert("uitofp", c.resize(rounded, I32), FLOAT)
        value = c.call("llvm.ldexp.f32.i32", FLOAT, significand, c.add(unit, dropped))
        value = c.select(c.fcmp("olt", value, 2.0**-126), 0.0, value)
        negative = c.or_(c.icmp("slt", total, 0), c.icmp("slt", c.load(I32, self._signs), 0))
        special = c.load(FLOAT, self._special)
        value = c.select(negative, c.fneg(value), value)
        return c.cast(c.select(c.fcmp("une", special, 0.0), special, value), I32)


def integer_result(d: Descriptor, total: Value) -> Value:
    """A weighted sum of integers, rounded to a 16-bit fraction."""
    c, signed = d.code, d.equals("kind", SIGNED)
    # Bytes widen by 65535 / 255, and by about 32767 / 127.
    widening = c.ashr(c.add(c.add(c.ashr(total, 4), c.ashr(total, 12)), 4), 3)
    scaled = c.select(d.equals("channel_bytes", 1), c.mul(total, 257), total)
    rounded = c.ashr(c.add(scaled, ONE // 2), 8)
    value = c.select(c.and_(signed, d.equals("channel_bytes", 1)), c.add(total, widening), rounded)
    return formats.fraction(c, value, c.select(signed, 32767, 65535))
