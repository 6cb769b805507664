"""Comparisons and tests of floating-point classes."""

from __future__ import annotations

from functools import cache

from ptxc.emit.builder import Builder, lowers
from ptxc.emit.floats import flush_input, read_float
from ptxc.emit.values import I1, Value, suffix
from ptxc.ir.nodes import Instruction, Pair
from ptxc.ir.opcode import Opcode
from ptxc.ir.types import PRED

_ORDERED = ("eq", "ne", "lt", "le", "gt", "ge")
_FLOAT_TESTS = {
    **{test: f"o{test}" for test in _ORDERED},
    **{f"{test}u": f"u{test}" for test in _ORDERED},
    "num": "ord",
    "nan": "uno",
}
_UNSIGNED_TESTS = {"lo": "ult", "ls": "ule", "hi": "ugt", "hs": "uge"}
_ONES = {"f16": 0x3C00, "bf16": 0x3F80, "f32": 0x3F800000}
# Bits of llvm.is.fpclass. PTX counts zero as normal.
_CLASSES = {
    "finite": 0x1F8,
    "infinite": 0x204,
    "number": 0x3FC,
    "notanumber": 0x3,
    "normal": 0x168,
    "subnormal": 0x90,
}


@cache
def _test(opcode: Opcode) -> str:
    kind = opcode.types[-1].kind
    if kind == "f":
        return _FLOAT_TESTS[opcode.which(*_FLOAT_TESTS)]
    test = opcode.which(*_ORDERED, *_UNSIGNED_TESTS)
    if test in ("eq", "ne"):
        return test
    return _UNSIGNED_TESTS.get(test) or ("s" if kind == "s" else "u") + test


def _compare(b: Builder, op: Instruction) -> list[Value]:
    """One outcome for each lane."""
    type = op.opcode.types[-1]
    if type.kind != "f":
        x, y = b.read(op.operands[1], type), b.read(op.operands[2], type)
        return b.unpack(b.icmp(_test(op.opcode), x, y))
    x, y = (flush_input(b, op, read_float(b, operand, type)) for operand in op.operands[1:3])
    return b.unpack(b.fcmp(_test(op.opcode), x, y))


def _combine(b: Builder, op: Instruction, outcome: Value) -> Value:
    if len(op.operands) < 4:
        return outcome
    return b.binary(op.opcode.which("and", "or", "xor"), outcome, b.read(op.operands[3], PRED))


@lowers("setp")
def set_predicate(b: Builder, op: Instruction) -> None:
    first, *upper = _compare(b, op)
    target = op.operands[0]
    if isinstance(target, Pair):
        second = _combine(b, op, upper[0] if upper else b.not_(first))
        b.write(target.first, _combine(b, op, first))
        b.write(target.second, second)
    else:
        b.write(target, _combine(b, op, first))


@lowers("set")
def set_value(b: Builder, op: Instruction) -> Value:
    type = op.opcode.types[0]
    outcomes = [_combine(b, op, outcome) for outcome in _compare(b, op)]
    true, lane = _ONES.get(type.element.name, -1), f"i{type.bits // len(outcomes)}"
    return b.pack([b.select(outcome, true, 0, lane) for outcome in outcomes])


@lowers("testp")
def test_class(b: Builder, op: Instruction) -> Value:
    (x,) = b.operands(op)
    return b.call(f"llvm.is.fpclass.{suffix(x.type)}", I1, x, _CLASSES[op.opcode.which(*_CLASSES)])
