"""The video instructions: arithmetic on selected bytes and halves of registers.

No GPU since Volta has the scalar ones; NVIDIA's driver expands them, and the results depart from
the manual when a value overflows, is merged or is compared. These follow what an H200 computes.
"""

from __future__ import annotations

from ptxc.emit.builder import Builder, lowers
from ptxc.emit.lanes import FALSE
from ptxc.emit.values import I32, I64, Value
from ptxc.ir.nodes import Instruction, Negated, Operand, Selected
from ptxc.ir.types import B32

_OPERATIONS = ("vadd", "vsub", "vabsdiff", "vmin", "vmax", "vset")
_SHIFTS = ("vshl", "vshr")
_PACKED = [f"{name}{count}" for name in (*_OPERATIONS, "vavrg") for count in (2, 4)]


def _split(operand: Operand) -> tuple[Operand, str]:
    return (operand.register, operand.selector) if isinstance(operand, Selected) else (operand, "")


def _place(selector: str) -> tuple[int, int]:
    """The first bit and the width of `.b2`, `.h1` or the whole word."""
    size = {"b": 8, "h": 16, "": 32}[selector[:1]]
    return size * int(selector[1:] or 0), size


def _part(b: Builder, operand: Operand, is_signed: bool, type: str = I64) -> Value:
    source, selector = _split(operand)
    start, size = _place(selector)
    return b.resize(b.resize(b.lshr(b.read(source, B32), start), f"i{size}"), type, is_signed)


def _signs(op: Instruction) -> list[bool]:
    """Of the result and the two sources. A comparison's result is unsigned."""
    return [False, *(type.kind == "s" for type in op.opcode.types)][-3:]


def _saturate(b: Builder, value: Value, size: int, is_signed: bool) -> Value:
    low = -(1 << (size - 1)) if is_signed else 0
    return b.clamp(value, low, low + (1 << size) - 1)


def _operate(b: Builder, op: Instruction, x: Value, y: Value) -> Value:
    """On values wide enough that nothing overflows."""
    name = op.opcode.name[1:].rstrip("24")
    match name:
        case "add" | "sub":
            return b.binary(name, x, y)
        case "min" | "max":
            return b.intrinsic(f"s{name}", x, y)
        case "absdiff":
            return b.intrinsic("abs", b.sub(x, y), FALSE)
        case "avrg":
            total = b.add(x, y)
            return b.ashr(b.add(total, b.resize(b.icmp("sge", total, 0), x.type)), 1)
        case "set":
            test = op.opcode.which("eq", "ne", "lt", "le", "gt", "ge")
            return b.resize(b.icmp(test if test in ("eq", "ne") else f"s{test}", x, y), x.type)
    amount = b.at_most(y, 32) if "clamp" in op.opcode.modifiers else b.and_(y, 31)
    return b.shl(x, amount) if name == "shl" else b.ashr(x, amount)


@lowers(*_OPERATIONS, *_SHIFTS)
def scalar(b: Builder, op: Instruction) -> None:
    name, saturates = op.opcode.name, "sat" in op.opcode.modifiers
    result_signed, x_signed, y_signed = _signs(op)
    target, selector = _split(op.operands[0])
    start, size = _place(selector)
    result = _operate(b, op, _part(b, op.operands[1], x_signed), _part(b, op.operands[2], y_signed))
    if saturates:
        result = _saturate_scalar(b, name, result, size, result_signed)
    second = op.opcode.which("add", "min", "max")
    if second == "add":
        result = b.add(result, _part(b, op.operands[3], False))
    elif second:
        is_signed = x_signed if name == "vset" else result_signed
        if name in ("vadd", "vsub") or (saturates and name in _SHIFTS):
            result = _low_bits(b, result, 32)
        other = _part(b, op.operands[3], is_signed)
        result = b.intrinsic(("s" if is_signed else "u") + second, result, other)
    result = b.resize(result, I32)
    if selector:  # `.h1` takes the result's own upper half
        part = b.lshr(result, 16) if selector == "h1" else result
        result = _merge(b, b.read(op.operands[3], B32), part, start, size)
    b.write(target, result)


def _low_bits(b: Builder, value: Value, count: int) -> Value:
    """Those bits, extended with their sign."""
    return b.ashr(b.shl(value, 64 - count), 64 - count)


def _saturate_scalar(b: Builder, name: str, value: Value, size: int, is_signed: bool) -> Value:
    if name in _SHIFTS:
        return _saturate(b, _low_bits(b, value, 34), 32, is_signed)
    if size < 32:  # a negative value counts as a huge one
        return b.at_most(value, (1 << (size - is_signed)) - 1)
    return _saturate(b, value, 32, True) if is_signed else b.intrinsic("smax", value, 0)


def _merge(b: Builder, whole: Value, part: Value, start: int, size: int) -> Value:
    mask = ((1 << size) - 1) << start
    return b.or_(b.and_(b.shl(part, start), mask), b.and_(whole, ~mask))


@lowers("vmad")
def multiply_add(b: Builder, op: Instruction) -> Value:
    _, x_signed, y_signed = _signs(op)
    negated = [isinstance(operand, Negated) for operand in op.operands[1:]]
    x, y, z = (o.operand if isinstance(o, Negated) else o for o in op.operands[1:])
    minus = negated[0] != negated[1]
    is_signed = x_signed or y_signed or minus or negated[2]
    # A whole register counts as signed, whatever its type.
    factors = [_low_bits(b, _part(b, *pair), 32) for pair in ((x, x_signed), (y, y_signed))]
    product, addend = b.mul(*factors), _part(b, z, True)
    result = b.binary(
        "sub" if negated[2] else "add", b.sub(0, product) if minus else product, addend
    )
    result = b.add(result, int("po" in op.opcode.modifiers))
    places = int(op.opcode.which("shr7", "shr15")[3:] or 0)
    result = b.binary("ashr" if is_signed else "lshr", result, places)
    if "sat" in op.opcode.modifiers:
        result = _saturate(b, result, 32, is_signed)
    return b.resize(result, I32)


@lowers(*_PACKED)
def packed(b: Builder, op: Instruction) -> None:
    count = int(op.opcode.name[-1])
    size = 32 // count
    result_signed, x_signed, y_signed = _signs(op)
    (target, mask), (x, x_selector), (y, y_selector) = map(_split, op.operands[:3])
    parts = [part for source in (x, y) for part in b.split(b.read(source, B32), f"i{size}")]

    def pick(selector: str, lane: int, default: int, is_signed: bool) -> Value:
        return b.resize(parts[int(selector[-1 - lane]) if selector else default], I32, is_signed)

    result = b.read(op.operands[3], B32)
    for lane in map(int, mask[1:]) if mask else range(count):
        left, right = (
            pick(x_selector, lane, lane, x_signed),
            pick(y_selector, lane, count + lane, y_signed),
        )
        value = _operate(b, op, left, right)
        if "sat" in op.opcode.modifiers:
            value = _saturate(b, value, size, result_signed)
        if "add" in op.opcode.modifiers:
            result = b.add(result, value)
        else:
            result = _merge(b, result, value, lane * size, size)
    b.write(target, result)
