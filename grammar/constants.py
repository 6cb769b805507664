"""Literals and constant expressions, by the manual's rules: 64-bit integers and doubles."""

from __future__ import annotations

import operator
import re
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

from ptxc.grammar import limits
from ptxc.grammar.mistakes import Mistake
from ptxc.ir.nodes import Immediate

_MASK = (1 << 64) - 1
_INTEGER = re.compile(r"(?:0[xX]([0-9a-fA-F]+)|0[bB]([01]+)|(0[0-7]*)|([1-9][0-9]*))(U?)")
_BASES = (16, 2, 8, 10)
_EXACT_FLOAT = re.compile(r"0[fF][0-9a-fA-F]{8}|0[dD][0-9a-fA-F]{16}")
_DECIMAL_FLOAT = re.compile(r"(?:[0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))(?:[eE][-+]?[0-9]+)?")

_TIGHTEST_LAST = ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
PRECEDENCE = {sign: level for level, signs in enumerate(_TIGHTEST_LAST) for sign in signs.split()}
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
}
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
}
_BITWISE = {"&": operator.and_, "|": operator.or_, "^": operator.xor}


class Constant(NamedTuple):
    value: int | float
    float_bits: int = 0  # 32 or 64 where `value` holds the bits of a `0f` or `0d` literal
    unsigned: bool = False

    @property
    def is_float(self) -> bool:
        return bool(self.float_bits) or isinstance(self.value, float)

    def as_float(self) -> float:
        if not self.float_bits:
            return float(self.value)
        bits = int(self.value).to_bytes(self.float_bits // 8, "little")
        return float(struct.unpack("<f" if self.float_bits == 32 else "<d", bits)[0])

    def as_integer(self) -> int:
        if self.is_float:
            raise Mistake("expected an integer, found a floating-point constant")
        return int(self.value)

    def immediate(self) -> Immediate:
        return Immediate(self.value, self.float_bits)


def _wrap(value: int, unsigned: bool) -> Constant:
    value &= _MASK
    return Constant(value if unsigned or value < 1 << 63 else value - (1 << 64), 0, unsigned)


def literal(text: str) -> Constant:
    if len(text) > limits.NUMBER_DIGITS:
        raise Mistake(f"the number has more digits than the limit of {limits.NUMBER_DIGITS}")
    if match := _INTEGER.fullmatch(text):
        digits, base = next(pair for pair in zip(match.groups(), _BASES, strict=False) if pair[0])
        value = int(digits, base)
        if value > _MASK:
            raise Mistake(f"`{text}` does not fit in 64 bits", near=text)
        return Constant(value, 0, bool(match[5]) or value >= 1 << 63)
    if _EXACT_FLOAT.fullmatch(text):
        return Constant(int(text[2:], 16), 4 * (len(text) - 2))
    if _DECIMAL_FLOAT.fullmatch(text):
        return Constant(float(text))
    advice = "`0f` takes 8 hexadecimal digits and `0d` takes 16" if text[1:2] in "fFdD" else ""
    raise Mistake(f"`{text}` is not a number", advice, text)


def unary(sign: str, operand: Constant) -> Constant:
    if sign == "+":
        return operand
    if sign == "-" and operand.float_bits:
        return operand._replace(value=int(operand.value) ^ 1 << operand.float_bits - 1)
    if sign == "-" and operand.is_float:
        return Constant(-operand.value)
    value = operand.as_integer()
    if sign == "-":
        return _wrap(-value, operand.unsigned)
    if sign == "!":
        return Constant(int(not value))
    if sign == "~":
        return _wrap(~value, True)
    return _wrap(value, "u" in sign)  # a cast


def binary(sign: str, left: Constant, right: Constant) -> Constant:
    if sign in "/%" and right.as_float() == 0:
        raise Mistake("the constant expression divides by zero")
    if left.is_float and right.is_float:
        x, y = left.as_float(), right.as_float()
        if sign in _COMPARISONS:
            return Constant(int(_COMPARISONS[sign](x, y)))
        if sign in _ARITHMETIC or sign == "/":
            return Constant(x / y if sign == "/" else _ARITHMETIC[sign](x, y))
    a, b = left.as_integer(), right.as_integer()
    if sign in ("<<", ">>"):
        return _wrap(a << (b & 63) if sign == "<<" else a >> (b & 63), left.unsigned)
    if sign in ("&&", "||"):
        return Constant(int(bool(a and b if sign == "&&" else a or b)))
    if sign == "%":
        return _wrap((a & _MASK) % (b & _MASK), False)
    unsigned = left.unsigned or right.unsigned
    if unsigned:
        a, b = a & _MASK, b & _MASK
    if sign in _COMPARISONS:
        return Constant(int(_COMPARISONS[sign](a, b)))
    if sign == "/":
        return _wrap(abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1), unsigned)
    return _wrap((_BITWISE.get(sign) or _ARITHMETIC[sign])(a, b), unsigned)


def conditional(condition: Constant, yes: Constant, no: Constant) -> Constant:
    chosen = yes if condition.as_integer() else no
    if yes.is_float and no.is_float:
        return chosen
    return _wrap(chosen.as_integer(), yes.unsigned or no.unsigned)
