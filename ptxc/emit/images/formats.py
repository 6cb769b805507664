"""Texel formats: a channel's stored bits, to and from the value that a kernel sees.

A raw channel is an i32 that holds the stored bits, extended with zeros.
"""

from __future__ import annotations

import struct
from collections.abc import Sequence

from ptxc.emit.code import Code
from ptxc.emit.images.descriptor import Descriptor
from ptxc.emit.values import CONSTANT, FLOAT, HALF, I1, I16, I32, I64, Value, constant
from ptxc.ir.images import FLOATING, SIGNED, Flag

# What an H200 reads from each sRGB byte, in 16384ths. It is close to the standard's curve.
_SRGB = """
0 5 10 15 20 25 30 35 40 45 50 55 60 66 72 78 85 92 99 107 115 123 131 140 150 159 169 180 190 201
213 224 236 250 262 276 290 304 318 332 348 364 380 396 412 430 448 466 484 504 524 544 564 584 604
624 648 672 692 716 740 764 788 816 840 864 896 920 944 976 1000 1032 1064 1088 1120 1152 1184 1216
1248 1280 1312 1352 1384 1416 1456 1488 1528 1560 1600 1640 1672 1712 1752 1792 1832 1872 1920 1952
2000 2048 2080 2128 2176 2224 2272 2320 2368 2416 2464 2512 2560 2608 2656 2704 2752 2816 2864 2912
2976 3024 3072 3136 3184 3248 3296 3360 3424 3472 3536 3600 3664 3712 3776 3840 3904 3968 4032 4096
4160 4224 4288 4352 4416 4512 4576 4640 4704 4768 4864 4928 4992 5056 5152 5216 5280 5376 5440 5536
5600 5696 5760 5824 5920 6016 6080 6176 6240 6336 6400 6496 6592 6688 6752 6848 6944 7008 7104 7200
7296 7392 7488 7584 7680 7744 7872 7936 8064 8128 8256 8320 8448 8512 8640 8768 8832 8960 9024 9152
9280 9344 9472 9600 9664 9792 9920 9984 10112 10240 10304 10432 10560 10688 10816 10880 11008 11136
11264 11392 11456 11584 11712 11840 11968 12096 12224 12352 12480 12608 12736 12864 12992 13120
13248 13376 13504 13632 13760 13888 14016 14144 14272 14400 14528 14656 14848 14976 15104 15232
15360 15488 15616 15744 16000 16128 16256 16384
"""


def load_channels(d: Descriptor, texels: Sequence[Value], channel: Value) -> list[Value]:
    """One raw channel of each texel. The loads share a branch, so that they overlap."""
    c = d.code
    cells = [c.cell(constant(I32, 0)) for _ in texels]
    for size in (4, 2, 1):
        with c.when(d.equals("channel_bytes", size)):
            for cell, texel in zip(cells, texels, strict=True):
                bits = c.load(f"i{8 * size}", c.offset(texel, c.mul(channel, size)))
                c.store(c.resize(bits, I32), cell)
    return [c.load(I32, cell) for cell in cells]


def _spare_bits(d: Descriptor) -> Value:
    return d.code.sub(32, d.code.shl(d.field("channel_bytes"), 3))


def greatest(d: Descriptor) -> Value:
    """The largest value of an integer channel."""
    c = d.code
    return c.lshr(-1, c.add(_spare_bits(d), c.resize(d.equals("kind", SIGNED), I32)))


def as_integer(d: Descriptor, raw: Value) -> Value:
    c, spare = d.code, _spare_bits(d)
    return c.select(d.equals("kind", SIGNED), c.ashr(c.shl(raw, spare), spare), raw)


def as_float(d: Descriptor, raw: Value) -> Value:
    """The f32 bits of a floating-point channel."""
    c = d.code
    half = c.convert("fpext", c.cast(c.resize(raw, I16), HALF), FLOAT)
    return c.select(d.equals("channel_bytes", 2), c.cast(half, I32), raw)


def is_srgb(d: Descriptor, channel: Value) -> Value:
    c = d.code
    bytes_ = c.and_(d.equals("channel_bytes", 1), c.not_(d.equals("kind", SIGNED)))
    flagged = c.and_(d.has(Flag.SRGB), d.has(Flag.NORMALIZED_READ))
    # The last of two or four channels is alpha, which is linear.
    colours = c.intrinsic("umax", c.sub(d.field("channels"), 1), 1)
    return c.and_(c.and_(flagged, bytes_), c.icmp("ult", channel, colours))


def from_srgb(c: Code, raws: Sequence[Value], largest: Value) -> list[Value]:
    """The f32 bits of sRGB bytes' linear values, as far as they count beside the `largest` byte.

    Each run of eight bytes shares an exponent, below which eight bits are kept.
    """
    entries = ", ".join(f"i16 {entry}" for entry in _SRGB.split())
    table = c.variable("srgb", CONSTANT, f"internal addrspace(4) constant [256 x i16] [{entries}]")

    def entry(raw: Value) -> Value:
        return c.resize(c.load(I16, c.offset(table, c.shl(c.and_(raw, 255), 1))), I32)

    zeros = c.call("llvm.ctlz.i32", I32, entry(c.or_(largest, 7)), constant(I1, 0))
    mask = c.shl(-1, c.intrinsic("smax", c.sub(32 - 8, zeros), 0))
    kept = (c.convert("uitofp", c.and_(entry(raw), mask), FLOAT) for raw in raws)
    return [c.cast(c.fmul(value, 2.0**-14), I32) for value in kept]


def fraction(c: Code, value: Value, most: Value) -> Value:
    """The f32 bits of `value / most`, correctly rounded and at least -1, for 16-bit integers."""
    top = c.convert("sitofp", value, FLOAT)
    if most.constant is None:
        quotient = c.binary("fdiv", top, c.convert("sitofp", most, FLOAT))
    else:  # the reciprocal in two parts gives the same for each value and width
        (high,) = struct.unpack("f", struct.pack("f", 1 / most.constant))
        quotient = c.intrinsic("fma", top, high, c.fmul(top, 1 / most.constant - high))
    is_unsigned = most.constant in (0xFF, 0xFFFF)
    return c.cast(quotient if is_unsigned else c.intrinsic("maxnum", quotient, -1.0), I32)


def decode(d: Descriptor, raw: Value, channel: Value) -> Value:
    """What an unfiltered fetch returns."""
    c, whole = d.code, as_integer(d, raw)
    result = c.cell(c.select(d.equals("kind", FLOATING), as_float(d, raw), whole))
    with c.when(d.has(Flag.NORMALIZED_READ)):
        c.store(fraction(c, whole, greatest(d)), result)
        with c.when(is_srgb(d, channel)):
            c.store(from_srgb(c, [raw], raw)[0], result)
    return c.load(I32, result)


def half_towards_zero(c: Code, value: Value) -> Value:
    pair = c.call("llvm.amdgcn.cvt.pkrtz", "<2 x half>", value, constant(FLOAT, 0))
    return c.cast(pair, I32)


def saturate(d: Descriptor, bits: Value) -> Value:
    """The raw channel that a formatted store makes of a 32-bit value."""
    c, most = d.code, greatest(d)
    signed = c.intrinsic("smax", c.intrinsic("smin", bits, most), c.not_(most))
    whole = c.select(d.equals("kind", SIGNED), signed, c.intrinsic("umin", bits, most))
    half = half_towards_zero(c, c.cast(bits, FLOAT))
    floating = c.select(d.equals("channel_bytes", 2), half, bits)
    return c.select(d.equals("kind", FLOATING), floating, whole)


def border(d: Descriptor, channel: Value) -> Value:
    """The border colour as a raw channel: the hardware stores it in the texture's own format."""
    c, colour = d.code, d.field("border", channel)
    is_half = c.and_(d.equals("kind", FLOATING), d.equals("channel_bytes", 2))
    result = c.cell(c.select(is_half, half_towards_zero(c, colour), c.cast(colour, I32)))
    with c.when(d.has(Flag.NORMALIZED_READ)):
        least = c.select(d.equals("kind", SIGNED), -1.0, 0.0, FLOAT)
        unit = c.intrinsic("minnum", c.intrinsic("maxnum", colour, least), 1.0)
        unit = c.select(is_srgb(d, channel), _to_srgb(c, unit), unit)
        # Cut to four bits more than the channel has, then scale and round, ties towards zero.
        most = greatest(d)
        bits = c.add(c.call("llvm.ctpop.i32", I32, most), 4)
        scaled = c.call("llvm.ldexp.f32.i32", FLOAT, c.intrinsic("fabs", unit), bits)
        wide = c.mul(c.resize(c.convert("fptoui", scaled, I32), I64), c.resize(most, I64))
        bias = c.resize(c.sub(c.shl(1, c.sub(bits, 1)), 1), I64)
        size = c.resize(c.lshr(c.add(wide, bias), c.resize(bits, I64)), I32)
        c.store(c.select(c.fcmp("olt", unit, 0.0), c.sub(0, size), size), result)
    return c.and_(c.load(I32, result), c.lshr(-1, _spare_bits(d)))


def _to_srgb(c: Code, linear: Value) -> Value:
    power = c.intrinsic("amdgcn.exp2", c.fmul(c.intrinsic("amdgcn.log", linear), 1 / 2.4))
    curve = c.fsub(c.fmul(power, 1.055), 0.055)
    return c.select(c.fcmp("olt", linear, 0.0031308), c.fmul(linear, 12.92), curve)
