"""Directed rounding with no change of the mode register, which LLVM would move code across.

Each operation is rounded to nearest. An exact error term then tells on which side of that result
the true value lies, and the result moves by at most one unit in the last place. An overflow to
infinity and an underflow to zero need no case of their own: the neighbouring bit pattern is right.
"""

from __future__ import annotations

from dataclasses import dataclass

from ptxc.emit.code import Code
from ptxc.emit.floats import PRECISION, sign_bit
from ptxc.emit.values import I1, I32, Value, constant, float_value, integer_like, suffix, width

DIRECTED = ("rz", "rm", "rp")
TO_ODD = "odd"  # a second rounding, to two or more bits fewer, is then as good as a single one


@dataclass(frozen=True)
class Side:
    """Where the true value lies from the rounded one; neither holds when they are equal."""

    below: Value
    above: Value


def side_of(b: Code, true: Value, rounded: Value | float) -> Side:
    return Side(b.fcmp("olt", true, rounded), b.fcmp("ogt", true, rounded))


def redirect(b: Code, nearest: Value, side: Side, mode: str) -> Value:
    """`nearest` is a float or the bits of one."""
    bits = b.cast(nearest, integer_like(nearest.type))
    negative = b.icmp("slt", bits, 0)
    if mode in ("rm", "rp"):
        step = b.select(negative, *((1, -1) if mode == "rm" else (-1, 1)), type=bits.type)
        moved = b.select(side.below if mode == "rm" else side.above, b.add(bits, step), bits)
    else:
        too_large = b.select(negative, side.above, side.below)
        moved = b.sub(bits, b.resize(too_large, bits.type))
        if mode == TO_ODD:
            moved = b.or_(moved, b.resize(b.or_(side.below, side.above), bits.type))
    return b.cast(moved, nearest.type)


def add(b: Code, x: Value, y: Value, mode: str) -> Value:
    total = b.fadd(x, y)
    # One of the two differences is exact, and rounding cannot put the other on the wrong side.
    side = _either(b, side_of(b, y, b.fsub(total, x)), side_of(b, x, b.fsub(total, y)))
    if mode == "rm":
        total = _zero_for_down(b, total, b.fcmp("oeq", x, b.fneg(y)), _bits(b, x), _bits(b, y))
    return redirect(b, total, side, mode)


def subtract(b: Code, x: Value, y: Value, mode: str) -> Value:
    return add(b, x, b.fneg(y), mode)


def multiply(b: Code, x: Value, y: Value, mode: str) -> Value:
    product = b.fmul(x, y)
    (mx, ex), (my, ey) = _decompose(b, x), _decompose(b, y)
    scaled = _scale(b, product, b.sub(0, b.add(ex, ey)))
    return redirect(b, product, side_of(b, b.intrinsic("fma", mx, my, b.fneg(scaled)), 0), mode)


def divide(b: Code, x: Value, y: Value, mode: str) -> Value:
    quotient = b.binary("fdiv", x, y)
    (mx, ex), (my, ey) = _decompose(b, x), _decompose(b, y)
    remainder = b.intrinsic("fma", b.fneg(_scale(b, quotient, b.sub(ey, ex))), my, mx)
    return redirect(b, quotient, side_of(b, b.fmul(remainder, my), 0), mode)


def square_root(b: Code, x: Value, mode: str) -> Value:
    root = b.intrinsic("sqrt", x)
    mantissa, exponent = _decompose(b, root)
    remainder = b.intrinsic("fma", b.fneg(mantissa), mantissa, _scale(b, x, b.mul(exponent, -2)))
    return redirect(b, root, side_of(b, remainder, 0), mode)


def fused(b: Code, x: Value, y: Value, z: Value, mode: str) -> Value:
    result = b.intrinsic("fma", x, y, z)
    if _addend_dominates(x, y, z):
        return redirect(b, result, side_of(b, b.intrinsic("fma", x, y, b.fsub(z, result)), 0), mode)
    side = side_of(b, _fused_error(b, x, y, z, result), 0)
    if mode == "rm":
        exact_zero = b.and_(b.fcmp("oeq", result, 0), b.not_(b.or_(side.below, side.above)))
        product = b.xor(_bits(b, x), _bits(b, y))
        result = _zero_for_down(b, result, exact_zero, product, _bits(b, z))
    return redirect(b, result, side, mode)


def fused_short(b: Code, x: Value, y: Value, z: Value) -> Value:
    """Rounded to odd, for operands so short that their product is exact."""
    result = b.intrinsic("fma", x, y, z)
    first = side_of(b, b.intrinsic("fma", x, y, b.fsub(z, result)), 0)
    second = side_of(b, z, b.intrinsic("fma", b.fneg(x), y, result))
    return redirect(b, result, _either(b, first, second), TO_ODD)


def from_integer(b: Code, value: Value, is_signed: bool, type: str, mode: str) -> Value:
    """Clear the bits that do not fit, convert exactly, and step away from zero if need be."""
    size = width(value.type)
    if size <= PRECISION[type] or mode == "rn":
        return b.convert("sitofp" if is_signed else "uitofp", value, type)
    negative = b.icmp("slt", value, 0) if is_signed else constant(I1, 0)
    magnitude = b.select(negative, b.sub(0, value), value)
    zeros = b.intrinsic("ctlz", b.or_(magnitude, 1), constant(I1, 0))
    lost = b.and_(magnitude, b.lshr((1 << (size - PRECISION[type])) - 1, zeros))
    kept = b.convert("uitofp", b.sub(magnitude, lost), type)
    inexact = b.icmp("ne", lost, 0)
    side = Side(b.and_(inexact, negative), b.and_(inexact, b.not_(negative)))
    return redirect(b, b.select(negative, b.fneg(kept), kept), side, mode)


def _addend_dominates(x: Value, y: Value, z: Value) -> bool:
    """Whether `z - result` is exact and the error cannot underflow. `expf` rounds like this."""
    if not x.saturated or y.constant is None or z.constant is None:
        return False
    factor, addend = (abs(float_value(v.type, v.constant or 0)) for v in (y, z))
    return factor.is_integer() and 1 <= factor <= addend / 2 < 2**100


def _fused_error(b: Code, x: Value, y: Value, z: Value, result: Value) -> Value:
    """Has the sign of `x * y + z - result`, after Boldo and Muller's ErrFma, or is NaN."""
    precision = PRECISION[x.type]
    (mx, ex), (my, ey), (mz, ez) = (_decompose(b, v) for v in (x, y, z))
    # With the product scaled into [1/4, 1) nothing below can underflow or overflow.
    exponent = b.add(ex, ey)
    gap = b.sub(ez, exponent)
    addend = _scale(b, mz, b.intrinsic("smax", gap, -2 * precision - 4))
    high = b.fmul(mx, my)
    middle, low = _two_sum(b, addend, b.intrinsic("fma", mx, my, b.fneg(high)))
    top, rest = _two_sum(b, high, middle)
    error = b.fadd(b.fadd(b.fsub(top, _scale(b, result, b.sub(0, exponent))), rest), low)
    # A product too small to move the addend is all error. Adding 0 * mz keeps an infinity out.
    dwarfed = b.and_(b.icmp("sgt", gap, precision + 3), b.fcmp("one", z, 0))
    alone = b.fadd(high, b.fmul(b.fadd(high, mz), 0))
    return b.select(b.or_(dwarfed, b.fcmp("oeq", high, 0)), alone, error)


def _two_sum(b: Code, x: Value, y: Value) -> tuple[Value, Value]:
    total = b.fadd(x, y)
    part = b.fsub(total, x)
    return total, b.fadd(b.fsub(x, b.fsub(total, part)), b.fsub(y, part))


def _zero_for_down(b: Code, total: Value, is_zero: Value, x: Value, y: Value) -> Value:
    """Rounding down, an exact zero is negative unless both terms are positive."""
    zero = b.cast(b.and_(b.or_(x, y), sign_bit(total)), total.type)
    return b.select(b.and_(is_zero, b.fcmp("oeq", total, 0)), zero, total)


def _either(b: Code, first: Side, second: Side) -> Side:
    return Side(b.or_(first.below, second.below), b.or_(first.above, second.above))


def _bits(b: Code, x: Value) -> Value:
    return b.cast(x, integer_like(x.type))


def _decompose(b: Code, x: Value) -> tuple[Value, Value]:
    name = suffix(x.type)
    exponent = b.call(f"llvm.amdgcn.frexp.exp.i32.{name}", I32, x)
    return b.intrinsic("amdgcn.frexp.mant", x), exponent


def _scale(b: Code, x: Value, exponent: Value) -> Value:
    return b.call(f"llvm.ldexp.{suffix(x.type)}.i32", x.type, x, exponent)
