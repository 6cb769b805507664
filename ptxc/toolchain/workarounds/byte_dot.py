"""LLVM takes sums of narrow products for dot products of bytes, and gets many of them wrong.

It follows the chain through nodes that are no sums, so that `a * b * c + d * e` becomes
`a * b + c + d * e` (llvm-project #198412), cuts a 64-bit total to 32 bits (#216015), and takes a
factor whose upper bytes it does not know for one byte. It looks for dot products only where the
processor has both the unsigned and a signed instruction, so each function is denied one of the two.
"""

from __future__ import annotations

from ptxc.targets import Target
from ptxc.toolchain.text import Function, Instruction, Operand

FEATURE = "dot7-insts"  # the unsigned instruction
_SIGNED_FEATURES = ("-dot1-insts", "-dot8-insts")
_SIGNS = Operand("i32", str(0x80808080 - (1 << 32)))


def guard(function: Function, target: Target) -> None:
    """Give the unsigned instruction back to a function that asks for it."""
    unsigned = function.calls("@llvm.amdgcn.udot4")
    if unsigned and function.calls("@llvm.amdgcn.sdot4", "@llvm.amdgcn.sudot4"):
        for call in unsigned:
            _by_signed_products(function, call)
    elif unsigned:
        features = ",".join((*target.llvm_features, *_SIGNED_FEATURES))
        function.add_attribute(f'"target-features"="{features}"')


def _by_signed_products(function: Function, call: Instruction) -> None:
    """With a = x - 128 and b = y - 128, x * y is a * b + 128 * (a + b) + 128 * 128."""

    def dot(a: Operand, b: Operand, total: Operand) -> str:
        return f"call i32 @llvm.amdgcn.sdot4({a}, {b}, {total}, i1 false)"

    x, y, total, _ = call.operands
    a, b = (function.insert(call, "i32", f"xor {each}, {_SIGNS.value}") for each in (x, y))
    excess = Operand("i32", str(-4 * 128 * 128))
    for factor in (a, b):
        excess = function.insert(call, "i32", dot(factor, _SIGNS, excess))
    total = function.insert(call, "i32", f"sub {total}, {excess.value}")
    call.become(f"  {call.result} = {dot(a, b, total)}")
