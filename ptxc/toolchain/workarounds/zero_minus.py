"""Instruction selection takes `0 - x` for `-x` where it feeds other arithmetic.

For x = 0 that gives -0 in place of 0: only `-0 - x` is a negation. The back end also makes such a
difference of `0 + -x`. The fault is in `SelectVOP3ModsImpl`, and has no upstream number yet.
"""

from __future__ import annotations

from ptxc.targets import Target
from ptxc.toolchain.text import Function
from ptxc.toolchain.workarounds.values import hide_result, with_a_constant


def guard(function: Function, target: Target) -> None:
    for each in with_a_constant(function.find("fsub", "fadd")):
        if any(0 in operand.reals for operand in each.operands):
            hide_result(function, each)
