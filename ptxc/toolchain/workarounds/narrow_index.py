"""LLVM moves a constant out of an address's index as if a truncation in it could not wrap.

In `p + sext(trunc(x + 3))` it trusts flags that hold for the wide sum only (llvm-project #221381).
"""

from __future__ import annotations

from ptxc.targets import Target
from ptxc.toolchain.text import Function, Instruction
from ptxc.toolchain.workarounds.values import hide

_SUMS = ("add", "sub", "or", "xor")
_DEPTH = 6


def guard(function: Function, target: Target) -> None:
    suspects = {
        each for each in function.find("trunc") if _holds_a_constant(function, each, _DEPTH)
    }
    for extension in function.find("sext", "zext") if suspects else ():
        pending = [(extension, _DEPTH)]
        for user, depth in pending:
            for made in filter(None, (function.definitions.get(x.value) for x in user.operands)):
                if made in suspects:
                    suspects.remove(made)
                    hide(function, made, made.operands[0])
                elif depth and made.opcode in _SUMS:
                    pending.append((made, depth - 1))


def _holds_a_constant(function: Function, user: Instruction, depth: int) -> bool:
    for operand in user.operands:
        made = function.definitions.get(operand.value)
        if not operand.is_local or not depth:
            return True
        is_traced = made is not None and made.opcode in (*_SUMS, "sext", "zext", "trunc")
        if made and is_traced and _holds_a_constant(function, made, depth - 1):
            return True
    return False
