"""LLVM 22 folds a 16-bit arithmetic shift by 8 into its user as a signed byte.

GCN and CDNA clear the upper half after that shift, and a 32-bit user may count on it
(llvm-project #198491).
"""

from __future__ import annotations

from ptxc.targets import Target
from ptxc.toolchain.text import Function
from ptxc.toolchain.workarounds.values import hide_result


def guard(function: Function, target: Target) -> None:
    if target.generation != 9:
        return
    for each in function.find("ashr", "sext") if function.may_contain("i16") else ():
        # The back end may make that shift of another, or of the extension of an upper byte.
        source = function.definitions.get(each.operands[0].value)
        is_loaded = each.opcode == "sext" and source is not None and source.opcode == "load"
        if each.type == "i16" and each.operands[0].bits > 1 and not is_loaded:
            hide_result(function, each)
