"""LLVM makes `v_dot2_f32_f16` of two products of halves that may fuse with their sums.

That instruction rounds in its own way, and flushes subnormals in any mode (llvm-project #205101).
Such a product is exact in f32, so fusing it changes nothing, and it loses the leave to fuse.
"""

from __future__ import annotations

from ptxc.targets import Target
from ptxc.toolchain.text import Function


def guard(function: Function, target: Target) -> None:
    if not function.may_contain("fpext"):
        return
    for product in function.find("fmul"):
        x, y = product.operands
        made = (function.definitions.get(each.value) for each in (x, y))
        if "contract" in product.keywords and all(each and each.opcode == "fpext" for each in made):
            product.become(f"  {product.result} = fmul {x}, {y.value}")
            function.is_changed = True
