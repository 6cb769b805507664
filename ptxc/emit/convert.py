"""`cvt`: between integers and every floating-point format."""

from __future__ import annotations

from ptxc.emit import minifloat, rounding
from ptxc.emit.builder import Builder, lowers
from ptxc.emit.floats import (
    flush,
    flush_input,
    flush_rounded,
    from_bfloat,
    is_nan,
    limit,
    read_float,
    to_bfloat,
    truncate_to_bfloat,
)
from ptxc.emit.values import DOUBLE, FLOAT, HALF, I16, I32, I64, LLVM_TYPES, Value, suffix, width
from ptxc.ir.nodes import Instruction, Operand, Register
from ptxc.ir.types import B8, B16, BF16, F16, F32, F64, S32, U32, Type

_ONE_SCALE, _TWO_SCALES = "scaled::n1::ue8m0", "scaled::n2::ue8m0"
_TO_INTEGRAL = {"rni": "rint", "rzi": "trunc", "rmi": "floor", "rpi": "ceil"}


@lowers("cvt")
def convert(b: Builder, op: Instruction) -> Value:
    target, source = op.opcode.types[:2]
    if source.kind != "f":
        result = op.operands[0]
        if isinstance(result, Register) and result.pointer is not None:
            return b.pointer(op.operands[1], result.pointer)
        value = b.read(op.operands[1], source)
        if target.kind == "f":
            return _integer_to_float(b, op, value)
        return _between_integers(b, op, value)
    # The first operand of a packing conversion goes to the upper lane.
    operands = op.operands[1 : 1 + target.lanes // source.lanes]
    lanes = [lane for item in reversed(operands) for lane in _read_lanes(b, item, source)]
    if target.kind != "f":
        return _float_to_integer(b, op, lanes[0])
    if "rs" in op.opcode.modifiers:
        randoms = b.split(b.read(op.operands[-1], U32), I16)
        lanes = [
            minifloat.round_randomly(b, lane, random, target.element is F16)
            for lane, random in zip(lanes, randoms, strict=True)
        ]
    elif op.opcode.which(_ONE_SCALE, _TWO_SCALES):
        lanes = _scale(b, op, lanes)
    results = [_float_to_float(b, op, lane) for lane in lanes]
    if "pzo" in op.opcode.modifiers:
        results = [_without_negative_zero(b, result, target.element) for result in results]
    return b.pack(results)


def _scale(b: Builder, op: Instruction, lanes: list[Value]) -> list[Value]:
    """Narrowing divides both lanes by one scale; widening multiplies each by its own."""
    divides = _ONE_SCALE in op.opcode.modifiers
    codes = b.split(b.read(op.operands[-1], B8 if divides else B16), "i8") * 2
    return [
        minifloat.apply_scale(b, _widen(b, lane), code, divides)
        for lane, code in zip(lanes, codes, strict=False)
    ]


def _without_negative_zero(b: Builder, x: Value, type: Type) -> Value:
    format = minifloat.FORMATS.get(type.name)
    bits = b.cast(x, f"i{type.bits}")
    sign = 1 << (format.sign_position if format else type.bits - 1)
    return b.cast(b.select(b.icmp("eq", bits, sign), 0, bits), x.type)


@lowers("cvt", when=lambda opcode: "pack" in opcode.modifiers)
def pack(b: Builder, op: Instruction) -> Value:
    type = op.opcode.types[0]
    high, low = (
        b.and_(b.clamp(b.read(operand, S32), *_range(type)), (1 << type.bits) - 1)
        for operand in op.operands[1:3]
    )
    result = b.or_(b.shl(high, type.bits), low)
    if type.bits < 16:
        result = b.or_(result, b.shl(b.read(op.operands[3], U32), 2 * type.bits))
    return result


def _range(type: Type) -> tuple[int, int]:
    low = -(1 << (type.bits - 1)) if type.kind == "s" else 0
    return low, low + (1 << type.bits) - 1


def _between_integers(b: Builder, op: Instruction, value: Value) -> Value:
    target, source = op.opcode.types
    if "sat" in op.opcode.modifiers:
        (low, high), (least, most) = _range(target), _range(source)
        if least < low:
            value = b.intrinsic("smax", value, low)
        if most > high:
            value = b.intrinsic(f"{source.kind}min", value, high)
    return b.resize(value, LLVM_TYPES[target], source.kind == "s")


def _integer_to_float(b: Builder, op: Instruction, value: Value) -> Value:
    target, source = op.opcode.types
    mode, is_signed = op.opcode.which(*rounding.DIRECTED) or "rn", source.kind == "s"
    if target.bits > 16:
        result = rounding.from_integer(b, value, is_signed, LLVM_TYPES[target], mode)
        result.flushed = True
        return limit(b, op, result)
    # An integer that f32 cannot hold is far beyond f16 already.
    single = rounding.from_integer(b, value, is_signed, FLOAT, "rn" if target is F16 else "odd")
    return _narrow(b, limit(b, op, single), target, mode)


def _read_lanes(b: Builder, operand: Operand, type: Type) -> list[Value]:
    element = type.element
    if element.bits >= 16:
        return b.unpack(read_float(b, operand, type))
    codes = b.resize(b.read(operand, type), I16)
    codes_by_lane = [b.lshr(codes, k * element.bits) for k in range(type.lanes)]
    if element.name == "ue8m0":
        return [from_bfloat(b, minifloat.decode_scale(b, code)) for code in codes_by_lane]
    return [minifloat.decode(b, code, minifloat.FORMATS[element.name]) for code in codes_by_lane]


def _float_to_integer(b: Builder, op: Instruction, x: Value) -> Value:
    target, source = op.opcode.types
    mode = op.opcode.which(*_TO_INTEGRAL)
    x = _widen(b, x)
    if mode in ("rmi", "rpi") and source is F32:
        x = flush_input(b, op, x)
    whole = x if mode == "rzi" else b.intrinsic(_TO_INTEGRAL[mode], x)
    operation, type = "fptosi" if target.kind == "s" else "fptoui", LLVM_TYPES[target]
    if target.bits == 64:
        result = b.call(f"llvm.{operation}.sat.i64.{suffix(x.type)}", I64, whole)
    else:
        # The GPU's 32-bit conversion saturates and turns NaN into 0, as PTX does, yet LLVM spends
        # six more instructions on `.sat`. The copy hides the operand, so that LLVM cannot find
        # it out of range, and the freeze rules out poison.
        converted = b.convert(operation, b.opaque(whole), I32)
        result = b.emit(I32, f"freeze {converted}")
        if target.bits < 32:
            low, high = _range(target)
            result = b.resize(b.clamp(result, low, high) if low else b.at_most(result, high), type)
    if source is F64 or target.bits == 64:
        result = b.select(is_nan(b, x), 1 << (target.bits - 1), result)
    return result


def _float_to_float(b: Builder, op: Instruction, x: Value) -> Value:
    opcode = op.opcode
    target, source = opcode.types[0].element, opcode.types[1].element
    flushes, finite = "ftz" in opcode.modifiers, "satfinite" in opcode.modifiers
    mode = opcode.which("rna", *rounding.DIRECTED) or "rn"
    if integral := opcode.which(*_TO_INTEGRAL):
        x = b.intrinsic(_TO_INTEGRAL[integral], flush_input(b, op, x) if source is F32 else x)
    elif flushes and source is F32 and target is not F16:
        # On the way to f16, NVIDIA's GPUs let a subnormal round away from zero.
        x = flush(b, x)
    if target is BF16 and source is BF16:
        return truncate_to_bfloat(b, limit(b, op, x))
    if target.name == "tf32":
        return minifloat.to_tf32(b, limit(b, op, x), mode, finite)
    if target.name == "ue8m0":
        return b.resize(minifloat.encode_scale(b, x, mode == "rp", finite), "i8")
    if target.name in minifloat.FORMATS:
        format = minifloat.FORMATS[target.name]
        code = minifloat.encode(b, limit(b, op, _widen(b, x)), format, truncates=mode == "rz")
        return b.resize(code, f"i{target.bits}")
    if target is BF16:
        result = _narrow(b, limit(b, op, _widen(b, x)), target, mode)
    elif target.bits < width(x.type):
        result = _narrow(b, x, target, mode)
        if flushes and target is F32:
            result = flush_rounded(b, result, _narrow(b, b.fmul(x, 2), target, mode))
        result = limit(b, op, result)
    else:
        if flushes and source is BF16 and target is F32:
            x = flush(b, x)
        result = x if x.type == LLVM_TYPES[target] else b.convert("fpext", x, LLVM_TYPES[target])
        result.flushed = x.flushed or (x.type == HALF and target is not F16)
        result = limit(b, op, result)
    return _keep_finite(b, result, target) if finite else result


def _widen(b: Builder, x: Value) -> Value:
    return b.convert("fpext", x, FLOAT) if x.type == HALF else x


def _narrow(b: Builder, x: Value, target: Type, mode: str) -> Value:
    if target is BF16:
        if x.type == DOUBLE:
            x = _narrow(b, x, F32, rounding.TO_ODD)
        nearest = to_bfloat(b, x)
    else:
        if target is F16 and x.constant is None:
            # Fused with the multiplication before it, this would round once and lose a zero's sign.
            x = b.opaque(x)
        nearest = b.convert("fptrunc", x, LLVM_TYPES[target])
    if mode == "rn":
        return nearest
    back = from_bfloat(b, nearest) if target is BF16 else b.convert("fpext", nearest, x.type)
    return rounding.redirect(b, nearest, rounding.side_of(b, x, back), mode)


def _keep_finite(b: Builder, x: Value, type: Type) -> Value:
    bits = b.cast(x, I16)
    infinite = b.icmp("eq", b.and_(bits, 0x7FFF), 0x7C00 if type is F16 else 0x7F80)
    return b.cast(b.sub(bits, b.resize(infinite, I16)), x.type)
