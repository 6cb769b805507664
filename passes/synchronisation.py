"""Which instructions make threads wait for one another, and how."""

from __future__ import annotations

from enum import Enum, auto
from functools import cache

from ptxc.ir.calls import runs_own_code
from ptxc.ir.nodes import Instruction, Operand
from ptxc.ir.opcode import Opcode

FULL_MASK = 0xFFFFFFFF


class Waits(Enum):
    BARRIER = auto()  # for the block, or a counted part of it
    MEMBERS = auto()  # for the lanes in its mask, at this instruction or another like it
    WARP = auto()  # for the whole warp, at this very instruction
    POLL = auto()  # not by itself, but it sees other threads' writes, so a loop on it may


_WITH_MASK = ("shfl", "vote", "match", "redux", "elect")
_MATRIX = ("mma", "wmma", "ldmatrix", "stmatrix", "movmatrix")
_WRITES = frozenset(("st", "atom", "red", "mbarrier", "cp", "sust", "sured", "stmatrix"))
_FRESH_LOADS = frozenset(("volatile", "relaxed", "acquire", "mmio", "cg", "cv"))


@cache
def waits(opcode: Opcode) -> Waits | None:
    name, modifiers = opcode.name, opcode.modifiers
    if name in ("bar", "barrier"):
        if "warp" in modifiers:
            return Waits.MEMBERS
        return None if {"cluster", "arrive"} <= modifiers else Waits.BARRIER
    if name in _WITH_MASK and "sync" in modifiers:
        return Waits.MEMBERS
    if name in _MATRIX:
        return Waits.WARP
    if name == "atom" or (name == "mbarrier" and opcode.which("test_wait", "try_wait")):
        return Waits.POLL
    if name == "ld" and modifiers & _FRESH_LOADS and "nc" not in modifiers:
        return Waits.POLL if opcode.space in ("", "global", "shared") else None
    return None


def is_aligned(barrier: Opcode) -> bool:
    """Whether all of a warp's threads promise to be at the same instruction."""
    return barrier.name == "bar" or "aligned" in barrier.modifiers


def thread_count(barrier: Instruction) -> Operand | None:
    """The operand that limits a barrier to some of the block's threads."""
    sources = barrier.operands[barrier.results :]
    return sources[1] if len(sources) > 1 + barrier.results else None


def is_visible_write(op: Instruction) -> bool:
    """Whether it may write memory that another thread can read."""
    if op.opcode.name == "call":
        return runs_own_code(op)
    return op.opcode.name in _WRITES and op.opcode.space != "local"
