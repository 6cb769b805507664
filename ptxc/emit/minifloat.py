"""The floating-point formats of 8 bits and fewer, and tf32, to and from f32."""

from __future__ import annotations

from dataclasses import dataclass

from ptxc.emit.code import Code
from ptxc.emit.floats import is_nan
from ptxc.emit.values import FLOAT, HALF, I16, I32, Value, constant, float_bits


@dataclass(frozen=True)
class Format:
    exponent_bits: int
    mantissa_bits: int
    largest: float
    nan: int  # what a NaN becomes; formats without one take their largest value

    @property
    def bias(self) -> int:
        return (1 << (self.exponent_bits - 1)) - 1

    @property
    def sign_position(self) -> int:
        return self.exponent_bits + self.mantissa_bits


FORMATS = {
    "e4m3": Format(4, 3, 448.0, 0x7F),
    "e5m2": Format(5, 2, 57344.0, 0x7F),
    "e2m3": Format(2, 3, 7.5, 0x1F),
    "e3m2": Format(3, 2, 28.0, 0x1F),
    "e2m1": Format(2, 1, 6.0, 0x7),
}


def encode(b: Code, x: Value, format: Format, truncates: bool = False) -> Value:
    """The nearest finite code, or the nearest towards zero, as an i32."""
    size = b.intrinsic("minimumnum", b.intrinsic("fabs", x), format.largest)
    dropped = 23 - format.mantissa_bits
    bits = b.cast(size, I32)
    rounded = b.lshr(bits if truncates else _add_half_to_even(b, bits, dropped), dropped)
    normal = b.sub(rounded, (127 - format.bias) << format.mantissa_bits)
    # Adding this leaves the format's subnormal unit as the sum's last place.
    anchor = 2.0 ** (24 - format.bias - format.mantissa_bits)
    if truncates:
        subnormal = b.convert("fptoui", b.fmul(size, 2.0**23 / anchor), I32)
    else:
        subnormal = b.sub(b.cast(b.fadd(size, anchor), I32), float_bits(FLOAT, anchor))
    code = b.select(b.fcmp("olt", size, 2.0 ** (1 - format.bias)), subnormal, normal)
    sign = b.shl(b.lshr(b.cast(x, I32), 31), format.sign_position)
    return b.select(is_nan(b, x), format.nan, b.or_(code, sign))


def decode(b: Code, code: Value, format: Format) -> Value:
    """The f16 of a code in the low bits of an i16. Every value fits."""
    magnitude = b.and_(code, (1 << format.sign_position) - 1)
    sign = b.shl(b.lshr(code, format.sign_position), 15)
    value = b.cast(b.or_(b.shl(magnitude, 10 - format.mantissa_bits), sign), HALF)
    if format.exponent_bits == 5:
        return value
    value = b.fmul(value, 2.0 ** (15 - format.bias))
    if format.sign_position < 7:
        return value
    return b.cast(b.select(b.icmp("eq", magnitude, 0x7F), 0x7FFF, b.cast(value, I16)), HALF)


def encode_scale(b: Code, x: Value, up: bool, finite: bool) -> Value:
    """ue8m0, a bare power of two, as an i32."""
    size = b.and_(b.cast(x, I32), 0x7FFFFFFF)
    code = b.lshr(size, 23)
    if up:
        # Code 0 stands for 2^-127, which is a subnormal f32.
        code = b.select(b.icmp("ule", size, 1 << 22), 0, b.lshr(b.add(size, 0x7FFFFF), 23))
    return b.select(is_nan(b, x), 0xFF, b.at_most(code, 0xFE if finite else 0xFF))


def decode_scale(b: Code, code: Value) -> Value:
    """The bf16 bits of a ue8m0 code in the low bits of an i16."""
    code = b.and_(code, 0xFF)
    bits = b.select(b.icmp("eq", code, 0), 0x40, b.shl(code, 7))
    return b.select(b.icmp("eq", code, 0xFF), 0x7FFF, bits)


def apply_scale(b: Code, x: Value, code: Value, divides: bool) -> Value:
    """An f32 times or over a ue8m0."""
    exponent = b.sub(b.resize(code, I32), 127)
    scaled = b.call("llvm.ldexp.f32.i32", FLOAT, x, b.sub(0, exponent) if divides else exponent)
    return b.select(b.icmp("eq", code, 0xFF), constant(FLOAT, 0x7FFFFFFF), scaled)


def round_randomly(b: Code, x: Value, random: Value, to_half: bool) -> Value:
    """The f32 of a bf16 or an f16: `random` is added to the bits that are then dropped."""
    dropped = (1 << (13 if to_half else 16)) - 1
    noise = b.and_(b.resize(random, I32), dropped)
    rounded = b.cast(b.and_(b.add(b.cast(x, I32), noise), ~dropped), FLOAT)
    if to_half:
        # A subnormal f16 counts units of 2^-24, with 13 bits below them here.
        size = b.intrinsic("fabs", x)
        units = b.and_(b.add(b.convert("fptoui", b.fmul(size, 2.0**37), I32), noise), ~dropped)
        small = b.intrinsic("copysign", b.fmul(b.convert("uitofp", units, FLOAT), 2.0**-37), x)
        rounded = b.select(b.fcmp("olt", size, 2.0**-14), small, rounded)
    return b.select(is_nan(b, x), x, rounded)


def to_tf32(b: Code, x: Value, mode: str, finite: bool) -> Value:
    bits = b.cast(x, I32)
    size = b.and_(bits, 0x7FFFFFFF)
    if mode != "rz":
        size = b.add(size, 0x1000) if mode == "rna" else _add_half_to_even(b, size, 13)
    size = b.and_(size, ~0x1FFF)
    if finite:
        size = b.at_most(size, 0x7F7FE000)
    return b.select(is_nan(b, x), 0x7FFFE000, b.or_(size, b.and_(bits, 1 << 31)))


def _add_half_to_even(b: Code, bits: Value, dropped: int) -> Value:
    return b.add(b.add(bits, b.and_(b.lshr(bits, dropped), 1)), (1 << (dropped - 1)) - 1)
