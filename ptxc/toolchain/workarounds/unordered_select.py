"""LLVM turns `x != K ? y : K` into `x != K ? y : x`, to load K once (llvm-project #213029).

The ordered comparison is false for a NaN too, which then comes out in place of K.
"""

from __future__ import annotations

import math

from ptxc.targets import Target
from ptxc.toolchain.text import Function
from ptxc.toolchain.workarounds.values import hidden


def guard(function: Function, target: Target) -> None:
    if not function.may_contain(" one ", " ueq "):
        return
    for test in function.find("fcmp"):
        (x, y), predicate = test.operands, test.keywords[-1]
        if predicate in ("one", "ueq") and any(0 < abs(k) < math.inf for k in x.reals + y.reals):
            x, y = (each if each.is_local else hidden(function, test, each) for each in (x, y))
            test.become(f"  {test.result} = fcmp {predicate} {x}, {y.value}")
