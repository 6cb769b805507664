"""LLVM 22 divides through f32 where it knows that both operands fit 24 bits.

Past 22 bits the quotient can come out one too large, the more often as the card's reciprocal may be
one unit off (llvm-project #201186, #202753). So LLVM may know of a dividend's range only where that
is proved to be within 22 bits. The divisor stays in sight, and its reciprocal can leave a loop.
"""

from __future__ import annotations

from ptxc.targets import Target
from ptxc.toolchain.text import Function
from ptxc.toolchain.workarounds.values import hidden, most

_SAFE = (1 << 22) - 1


def guard(function: Function, target: Target) -> None:
    for division in function.find("udiv", "urem", "sdiv", "srem"):
        name, (dividend, divisor) = division.opcode, division.operands
        # A constant makes a product of a 32-bit division, and a power of two a shift of any.
        known = divisor.integer or 0
        if not divisor.is_local and (divisor.bits <= 32 or known.bit_count() == 1):
            continue
        bound = most(function, dividend)
        if bound <= _SAFE:
            continue
        if known and max(known, bound) < 1 << 32:
            low = function.insert(division, "i32", f"trunc {dividend} to i32")
            result = function.insert(division, "i32", f"u{name[1:]} {low}, {known}")
            division.become(f"  {division.result} = zext {result} to {dividend.type}")
        else:
            copy = hidden(function, division, dividend)
            division.become(f"  {division.result} = {name} {copy}, {divisor.value}")
