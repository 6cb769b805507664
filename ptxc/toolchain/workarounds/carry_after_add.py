"""LLVM 22 folds a plain sum into the addition of a carry that follows it (llvm-project #204362).

The carry out then includes the plain sum's wrap, and likewise for differences. It needs an addition
whose carry out is used. The back end gets those from intrinsics, from comparing a sum with its own
operand, and from `~x < y`, which the optimiser makes of that where the sum has no other use. It
splits 64-bit ones, so the plain sum may be any operand's upper half.
"""

from __future__ import annotations

from ptxc.targets import Target
from ptxc.toolchain.text import Function, Instruction, Operand
from ptxc.toolchain.workarounds.values import hide, may_be_merged

_CARRYING = ("@llvm.uadd.with.overflow.", "@llvm.usub.with.overflow.")
_SATURATING = ("@llvm.uadd.sat.", "@llvm.usub.sat.")  # in 64 bits they go by the carry


def guard(function: Function, target: Target) -> None:
    for call in function.calls(*_CARRYING, *_SATURATING):
        if call.callee.startswith(_CARRYING) or call.operands[0].bits > 32:
            for operand in call.operands:
                if not _is_link_of_a_chain(function, call, operand):
                    hide(function, call, operand)
    for test in function.find("icmp"):
        x, y = test.operands
        if x.bits >= 32:
            for result, other in ((x, y), (y, x)):
                if _asks_for_a_carry(function, test.keywords[-1], result, other):
                    hide(function, test, result)


def _is_link_of_a_chain(function: Function, call: Instruction, operand: Operand) -> bool:
    """A carry in is no sum. And where a sum's own carry counts too, so may its wrap."""
    made = function.definitions.get(operand.value)
    if made is None or made.opcode not in ("zext", "extractvalue"):
        return False
    source = made.operands[0]
    if made.opcode == "zext":
        return source.bits == 1
    earlier = function.definitions.get(source.value)
    if earlier is None or earlier.callee != call.callee:
        return False
    theirs = set(_carries(function, earlier))
    return all(
        user.opcode == "or" and any(each.value in theirs for each in user.operands)
        for carry in _carries(function, call)
        for user in function.users[carry]
    )


def _carries(function: Function, call: Instruction) -> list[str]:
    return [user.result for user in function.users[call.result] if user.indices != ("0",)]


def _asks_for_a_carry(function: Function, predicate: str, result: Operand, other: Operand) -> bool:
    made = function.definitions.get(result.value)
    is_sum = made is not None and made.opcode in ("add", "sub")
    if predicate in ("eq", "ne"):  # whether adding one wraps
        wraps = other.value == "-1" or (is_sum and other.value == "0")
        return result.bits > 32 and wraps
    if made is None or predicate[0] != "u":
        return False
    if made.opcode == "xor":
        return any(each.value == "-1" for each in made.operands)
    return is_sum and any(may_be_merged(function, each, other) for each in made.operands)
