"""LLVM 22 loses the sign bytes of an arithmetic shift when it gathers bytes for `v_perm_b32`.

It takes them for zeros, or for bytes past the end of the shifted value (llvm-project #198708). So
such a shift is hidden from the logic that could gather one of its sign bytes.
"""

from __future__ import annotations

from ptxc.targets import Target
from ptxc.toolchain.text import Function, Instruction, Operand
from ptxc.toolchain.workarounds.values import hide

_GATHERING = ("@llvm.fshl.", "@llvm.fshr.", "@llvm.bswap.", "@llvm.amdgcn.perm")
_REGROUPING = ("bitcast", "extractelement", "insertelement", "shufflevector", "freeze")
_ALL, _DEPTH = -1, 8


def guard(function: Function, target: Target) -> None:
    if not any(_fills_with_sign(function, each) for each in function.find("ashr", "sext")):
        return
    for root in (*function.find("or", "and"), *function.calls(*_GATHERING)):
        # A masked value that is added to another is or-ed to it, if no bit can carry.
        wanted = (root.operands[1].integer or 0) if root.opcode == "and" else _ALL
        for operand in root.operands:
            _follow(function, root, operand, wanted, _DEPTH)


def _fills_with_sign(function: Function, made: Instruction) -> int:
    """The bits that are whole bytes of sign, if the back end may see an arithmetic shift here."""
    source = made.operands[0]
    if made.opcode == "sext":
        inner = function.definitions.get(source.value)
        is_part = inner is not None and inner.opcode in ("trunc", "lshr", "ashr", *_REGROUPING)
        return _ALL << source.bits if is_part and source.bits in (8, 16) else 0
    amount = made.operands[1]
    if amount.integer is None:
        return _ALL if amount.type[0] == "<" else 0
    return _ALL << source.bits - amount.integer if amount.integer in range(8, source.bits, 8) else 0


def _follow(function: Function, user: Instruction, value: Operand, wanted: int, depth: int) -> None:
    """`wanted` has the bits of `value` that reach the gathering."""
    made = function.definitions.get(value.value)
    if value.type[0] == "i":
        wanted &= (1 << value.bits) - 1
    if made is None or not wanted or not depth:
        return
    opcode = made.opcode
    if opcode in ("ashr", "sext") and wanted & _fills_with_sign(function, made):
        hide(function, user, value)
    elif opcode in ("shl", "lshr", "ashr"):
        amount = made.operands[1].integer
        if amount is not None and amount % 8 == 0 and amount < value.bits:
            moved = wanted >> amount if opcode == "shl" else wanted << amount
            _follow(function, made, made.operands[0], moved, depth - 1)
    elif opcode in ("trunc", "zext", "sext"):
        _follow(function, made, made.operands[0], wanted, depth - 1)
    elif opcode in _REGROUPING:
        for operand in made.operands:
            _follow(function, made, operand, _ALL, depth - 1)
