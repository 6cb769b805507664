"""LLVM overwrites a scalar select's condition when an operand is an address in the frame.

Outside kernels that address is computed from the stack pointer, just before the select. LLVM 23 has
the fix for targets with flat scratch (llvm-project #193498), but not for the others (#223789).
"""

from __future__ import annotations

from ptxc.targets import Target
from ptxc.toolchain.text import Function
from ptxc.toolchain.text.instruction import CASTS
from ptxc.toolchain.workarounds.values import hide

# What the back end may see through, to find the bare address.
_DERIVING = CASTS | {"getelementptr", "add", "or", "and", "freeze", "phi"}


def guard(function: Function, target: Target) -> None:
    if function.is_kernel or not function.may_contain("select"):
        return
    pending = [each.result for each in function.find("alloca")]
    addresses = set(pending)
    for name in pending:
        for user in function.users[name]:
            if user.opcode in _DERIVING and user.result not in addresses:
                addresses.add(user.result)
                pending.append(user.result)
    for choice in function.find("select") if addresses else ():
        for operand in choice.operands[1:]:
            if operand.value in addresses:
                hide(function, choice, operand)
