"""LLVM lets one MFMA read the sums of another kind of MFMA too soon (llvm-project #218363).

The card passes sums straight on only from an instruction to its like. Others must wait, and LLVM
knows that of ordinary instructions alone, so the sums go through one.
"""

from __future__ import annotations

from ptxc.targets import Target
from ptxc.toolchain.text import Function, Operand
from ptxc.toolchain.workarounds.values import hidden

_PRODUCT = "@llvm.amdgcn.mfma."


def guard(function: Function, target: Target) -> None:
    if len({name for name in function.mentions if name.startswith(_PRODUCT)}) < 2:
        return
    for call in function.calls(_PRODUCT):
        sums = call.operands[2]
        if _makers(function, sums, set()) - {call.callee}:
            count, _, element = sums.type[1:-1].partition(" x ")
            words = f"<{int(count) * (2 if element == 'double' else 1)} x i32>"
            zero = hidden(function, call, Operand(words, "zeroinitializer"))
            bits = function.insert(call, words, f"bitcast {sums} to {words}")
            bits = function.insert(call, words, f"xor {bits}, {zero.value}")
            call.rename(
                sums.value, function.insert(call, "", f"bitcast {bits} to {sums.type}").value
            )


def _makers(function: Function, value: Operand, seen: set[str]) -> set[str]:
    """The kinds of MFMA whose result `value` may be, in the same registers."""
    made = function.definitions.get(value.value)
    if made is None or made.result in seen:
        return set()
    seen.add(made.result)
    if made.opcode in ("phi", "bitcast", "freeze", "insertelement", "extractelement"):
        return {kind for each in made.operands for kind in _makers(function, each, seen)}
    return {made.callee} if made.callee.startswith(_PRODUCT) else set()
