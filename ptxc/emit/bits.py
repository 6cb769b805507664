"""Logic, shifts, bit fields and byte permutation."""

from __future__ import annotations

from functools import cache
from itertools import product

from ptxc.emit.builder import Builder, lowers
from ptxc.emit.code import Code
from ptxc.emit.lanes import FALSE
from ptxc.emit.values import I32, I64, Value, constant, width
from ptxc.ir.nodes import Instruction, Pair
from ptxc.ir.types import B32, PRED, U32

# For each of prmt's modes, the four selectors that the low bits of its last operand choose from.
_PERMUTE_MODES = {
    "f4e": 0x6543_5432_4321_3210,
    "b4e": 0x0123_7012_6701_5670,
    "rc8": 0x3333_2222_1111_0000,
    "ecl": 0x3333_3222_3211_3210,
    "ecr": 0x3210_2210_1110_0000,
    "rc16": 0x3232_1010_3232_1010,
}
_LOP3_INPUTS = (0xF0, 0xCC, 0xAA)


@lowers("and", "or", "xor")
def logic(b: Builder, op: Instruction) -> Value:
    return b.binary(op.opcode.name, *b.operands(op))


@lowers("not")
def complement(b: Builder, op: Instruction) -> Value:
    return b.not_(b.operands(op)[0])


@lowers("cnot")
def logical_not(b: Builder, op: Instruction) -> Value:
    (x,) = b.operands(op)
    return b.resize(b.icmp("eq", x, 0), x.type)


@lowers("lop3")
def three_input_logic(b: Builder, op: Instruction) -> None:
    inputs = [b.read(operand, B32) for operand in op.operands[1:4]]
    table = b.read(op.operands[4], B32).constant
    if table is None:
        raise op.error("lop3 needs a constant truth table")

    def build(table: int) -> Value:
        if table in (0, 0xFF):
            return constant(I32, -1 if table else 0)
        if table in _LOP3_INPUTS:
            return inputs[_LOP3_INPUTS.index(table)]
        operation, left, right = _shortest_formulas()[table]
        return b.binary(operation, build(left), build(right))

    result, target = build(table & 0xFF), op.operands[0]
    if isinstance(target, Pair):
        other = b.read(op.operands[5], PRED)
        b.write(
            target.second, b.binary(op.opcode.which("and", "or"), b.icmp("ne", result, 0), other)
        )
        target = target.first
    b.write(target, result)


@cache
def _shortest_formulas() -> dict[int, tuple[str, int, int]]:
    """For each truth table, the last operation of a shortest formula and its operands' tables."""
    by_cost: list[list[int]] = [[0, 0xFF, *_LOP3_INPUTS]]
    formulas: dict[int, tuple[str, int, int]] = {}
    while len(formulas) + len(by_cost[0]) < 256:
        known = len(formulas)
        for lefts, rights in zip(by_cost, reversed(by_cost), strict=True):
            for x, y in product(lefts, rights):
                for operation, table in (("and", x & y), ("or", x | y), ("xor", x ^ y)):
                    if table not in by_cost[0]:
                        formulas.setdefault(table, (operation, x, y))
        by_cost.append(list(formulas)[known:])
    return formulas


def shift(b: Code, operation: str, value: Value, amount: Value) -> Value:
    """PTX clamps the i32 amount; LLVM makes an oversized one poison."""
    size = width(value.type)
    if operation == "ashr":
        return b.ashr(value, b.resize(b.at_most(amount, size - 1), value.type))
    shifted = b.binary(operation, value, b.resize(b.and_(amount, size - 1), value.type))
    return b.select(b.icmp("ult", amount, size), shifted, 0)


@lowers("shl", "shr")
def plain_shift(b: Builder, op: Instruction) -> Value:
    type = op.opcode.types[0]
    operation = "shl" if op.opcode.name == "shl" else "ashr" if type.kind == "s" else "lshr"
    return shift(b, operation, b.read(op.operands[1], type), b.read(op.operands[2], U32))


@lowers("shf")
def funnel_shift(b: Builder, op: Instruction) -> Value:
    low, high, amount = b.operands(op)
    left = "l" in op.opcode.modifiers
    result = b.intrinsic("fshl" if left else "fshr", high, low, amount)
    if "clamp" in op.opcode.modifiers:
        return b.select(b.icmp("ult", amount, 32), result, low if left else high)
    return result


@lowers("popc")
def count_ones(b: Builder, op: Instruction) -> Value:
    return b.resize(b.intrinsic("ctpop", b.operands(op)[0]), I32)


@lowers("clz")
def count_leading_zeros(b: Builder, op: Instruction) -> Value:
    return b.resize(b.intrinsic("ctlz", b.operands(op)[0], FALSE), I32)


@lowers("brev")
def reverse(b: Builder, op: Instruction) -> Value:
    return b.intrinsic("bitreverse", b.operands(op)[0])


@lowers("bfind")
def find_top_bit(b: Builder, op: Instruction) -> Value:
    type = op.opcode.types[0]
    (x,) = b.operands(op)
    if type.kind == "s":
        x = b.xor(x, b.ashr(x, type.bits - 1))
    zeros = b.resize(b.intrinsic("ctlz", x, FALSE), I32)
    if "shiftamt" in op.opcode.modifiers:
        return b.select(b.icmp("eq", x, 0), -1, zeros)
    return b.sub(type.bits - 1, zeros)


@lowers("fns")
def find_nth_set(b: Builder, op: Instruction) -> Value:
    mask, base, offset = b.operands(op)
    # Searching down is searching up in the mirrored mask. The n-th bit is found by bisection.
    down = b.icmp("slt", offset, 0)
    bits = b.select(down, b.intrinsic("bitreverse", mask), mask)
    start = b.select(down, b.sub(31, base), base)
    bits = b.and_(bits, shift(b, "shl", b.select(b.icmp("eq", offset, 0), 1, -1), start))
    wanted = b.intrinsic("umax", b.intrinsic("abs", offset, FALSE), 1)
    position = constant(I32, 0)
    for step in (16, 8, 4, 2, 1):
        further = b.add(position, step)
        before = b.intrinsic("ctpop", b.and_(bits, b.sub(b.shl(1, further), 1)))
        position = b.select(b.icmp("ult", before, wanted), further, position)
    found = b.icmp("uge", b.intrinsic("ctpop", bits), wanted)
    return b.select(found, b.select(down, b.sub(31, position), position), -1)


def _low_bits(b: Code, type: str, count: Value) -> Value:
    return b.not_(shift(b, "shl", constant(type, -1), count))


def _extend(b: Code, value: Value, count: Value, is_signed: bool) -> Value:
    """The low `count` bits, extended; 0 when there are none."""
    if not is_signed:
        return b.and_(value, _low_bits(b, value.type, count))
    spare = b.sub(width(value.type), b.at_most(count, width(value.type)))
    return shift(b, "ashr", shift(b, "shl", value, spare), spare)


def _field(b: Builder, op: Instruction) -> list[Value]:
    """The last two operands: a position and a length. Only the 32-bit forms wrap them at 256."""
    values = [b.read(operand, U32) for operand in op.operands[-2:]]
    return [b.and_(value, 0xFF) for value in values] if op.opcode.types[0].bits == 32 else values


@lowers("bfe")
def extract_field(b: Builder, op: Instruction) -> Value:
    type = op.opcode.types[0]
    position, length = _field(b, op)
    moved = shift(b, "ashr" if type.kind == "s" else "lshr", b.read(op.operands[1], type), position)
    return _extend(b, moved, length, type.kind == "s")


@lowers("bfi")
def insert_field(b: Builder, op: Instruction) -> Value:
    field, base = (b.read(operand, op.opcode.types[0]) for operand in op.operands[1:3])
    position, length = _field(b, op)
    mask = shift(b, "shl", _low_bits(b, base.type, length), position)
    return b.or_(b.and_(shift(b, "shl", field, position), mask), b.and_(base, b.not_(mask)))


@lowers("szext")
def extend_field(b: Builder, op: Instruction) -> Value:
    value, count = b.operands(op)
    count = b.and_(count, 31) if "wrap" in op.opcode.modifiers else count
    return _extend(b, value, count, op.opcode.types[0].kind == "s")


@lowers("bmsk")
def make_mask(b: Builder, op: Instruction) -> Value:
    position, length = b.operands(op)
    if "wrap" in op.opcode.modifiers:
        position, length = b.and_(position, 31), b.and_(length, 31)
    return shift(b, "shl", _low_bits(b, I32, length), position)


@lowers("prmt")
def permute_bytes(b: Builder, op: Instruction) -> Value:
    low, high, selector = b.operands(op)
    if mode := op.opcode.which(*_PERMUTE_MODES):
        choice = b.resize(b.shl(b.and_(selector, 3), 4), I64)
        selector = b.and_(b.resize(b.lshr(_PERMUTE_MODES[mode], choice), I32), 0x7777)
    # v_perm_b32 has a byte for each of PTX's nibbles.
    pairs = b.or_(b.and_(selector, 0xFF), b.shl(b.and_(selector, 0xFF00), 8))
    nibbles = b.or_(pairs, b.shl(pairs, 4))
    result = b.call("llvm.amdgcn.perm", I32, high, low, b.and_(nibbles, 0x07070707))
    signs_wanted = b.mul(b.and_(b.lshr(nibbles, 3), 0x01010101), 0xFF)
    if mode or signs_wanted.constant == 0:
        return result
    signs = b.mul(b.and_(b.lshr(result, 7), 0x01010101), 0xFF)
    return b.or_(b.and_(signs, signs_wanted), b.and_(result, b.not_(signs_wanted)))
