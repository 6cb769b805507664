"""What the operands of a waiting instruction say about whom it waits for."""

from __future__ import annotations

from ptxc.grammar.effects import effects
from ptxc.ir.calls import runs_own_code
from ptxc.ir.nodes import Instruction, Operand
from ptxc.ir.opcode import Opcode
from ptxc.passes.analysis.values import WORD, Values

FULL_MASK = WORD


def is_aligned(opcode: Opcode) -> bool:
    """Whether all of a warp's threads promise to be at the same instruction."""
    does = effects(opcode)
    return does.warp or (does.barrier and (opcode.name == "bar" or "aligned" in opcode.modifiers))


def thread_count(barrier: Instruction) -> Operand | None:
    """The operand that limits a barrier to some of the block's threads."""
    sources = barrier.operands[barrier.results :]
    return sources[1] if len(sources) > 1 + barrier.results else None


def needs_block(op: Instruction) -> bool:
    """Whether no thread gets past it until every thread of the block has come, or exited."""
    return effects(op.opcode).barrier and thread_count(op) is None


def needs_warp(op: Instruction, values: Values) -> bool:
    """The same for the threads of its warp."""
    if effects(op.opcode).members:
        return values.word(op.operands[-1]) == FULL_MASK
    return is_aligned(op.opcode) or needs_block(op)


def is_visible_write(op: Instruction) -> bool:
    """Whether it may write memory that another thread can read."""
    does = effects(op.opcode)
    return runs_own_code(op) if does.calls else does.writes and op.opcode.space != "local"
