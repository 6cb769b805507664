"""LLVM 22 folds `x | -1` to `x` where it finds the -1 only in machine code (llvm-project #189655).

Instruction selection keeps a 64-bit `or` whole, and so misses a word of an operand that is all
ones, as in `x | ~u64(y)`. It also misses a constant that another block computes, which only
unoptimised IR has.
"""

from __future__ import annotations

from ptxc.targets import Target
from ptxc.toolchain.text import Function, Operand
from ptxc.toolchain.workarounds.values import hide

_LOW, _HIGH, _BOTH = 1, 2, 3  # sets of words
_ONES, _DEPTH = 0xFFFFFFFF, 4


def guard(function: Function, target: Target) -> None:
    for each in function.find("or"):
        if each.type == "i64":
            x, y = each.operands
            for value, other in ((x, y), (y, x)):
                # A constant's word of zeros is gone before then.
                if _full_words(function, value, _DEPTH) & ~_words_that_are(0, other):
                    hide(function, each, value)
        elif _size(each.value) > 32:
            for value in each.operands:
                hide(function, each, value)


def guard_unoptimised(function: Function, target: Target) -> None:
    """Here the back end may also make an `or` of a sum whose operands share no bit."""
    for each in function.find("or", "add", "xor"):
        if each.opcode == "or" or each.type == "i64":
            for value in each.operands:
                hide(function, each, value)


def _size(value: Operand) -> int:
    return value.bits * int(value.type.strip("<>").rpartition(" x ")[0] or 1)


def _words_that_are(word: int, value: Operand) -> int:
    if (known := value.integer) is None:
        return 0
    return _LOW * (known & _ONES == word) | _HIGH * (known >> 32 == word)


def _full_words(function: Function, value: Operand, depth: int) -> int:
    """The words of a 64-bit value that the back end may find to be all ones."""
    if value.integer is not None:
        return _words_that_are(_ONES, value)
    made = function.definitions.get(value.value)
    if made is None or made.opcode == "zext":
        return 0
    if not depth or made.opcode not in ("and", "shl", "lshr"):
        return _BOTH
    x, y = made.operands
    inner = _full_words(function, x, depth - 1)
    if made.opcode == "and":
        return inner & _full_words(function, y, depth - 1)
    if not y.integer:
        return _BOTH
    if y.integer == 32:
        return inner << 1 & _HIGH if made.opcode == "shl" else inner >> 1
    # Any other shift puts zeros into one word, or into both.
    return 0 if y.integer > 32 else _HIGH if made.opcode == "shl" else _LOW
