"""LLVM's faults that PTX can reach, a file each, and how ptxc keeps clear of them.

A guard rewrites optimised IR, so it goes by what the code means and not by how the PTX spelt it.
`tests/toolchain/test_workarounds.py` shows each fault with its guard left out.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ptxc.targets import Target
from ptxc.toolchain.text import Function
from ptxc.toolchain.workarounds import (
    byte_dot,
    carry_after_add,
    free_values,
    mul24_add64,
    narrow_division,
    sign_bytes,
)


class Workaround(NamedTuple):
    name: str
    fixed_in: int | None  # the first major version of LLVM that does not need it
    guard: Callable[[Function, Target], None] | None = None
    switch: str = ""  # an option of the back end, to turn off
    feature: str = ""  # a feature of the processor, to turn off for the back end

    def is_needed(self, major: int) -> bool:
        return self.fixed_in is None or major < self.fixed_in


# In the order in which they run. The last must see the casts that the others add.
WORKAROUNDS = (
    Workaround("narrow_division", 23, narrow_division.guard),
    Workaround("mul24_add64", 23, switch=mul24_add64.SWITCH),
    Workaround("carry_after_add", 23, carry_after_add.guard),
    Workaround("byte_dot", None, byte_dot.guard, feature=byte_dot.FEATURE),
    Workaround("sign_bytes", 23, sign_bytes.guard),
    Workaround("free_values", 23, free_values.guard),
)
