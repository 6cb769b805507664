"""Drops what the rewriting has left unread."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from ptxc.grammar.effects import effects
from ptxc.ir.nodes import Function, Instruction, Register
from ptxc.ir.registers import read
from ptxc.passes.matrix.contents import is_plain_load
from ptxc.passes.traversal import instructions


def sweep(
    function: Function,
    source: Callable[[Register, Instruction], Iterable[Instruction]],
    replaced: Iterable[Instruction] = (),
) -> set[Instruction]:
    """`source` tells what an instruction needs for a register that it reads. Those `replaced` may
    go whatever their effects. Gives what stays."""
    spare = set(replaced)

    def may_go(op: Instruction) -> bool:
        moves = op.opcode.name in ("relayout", "ldmatrix")
        return moves or effects(op.opcode).is_pure or is_plain_load(op) or op in spare

    found = [op for op in instructions(function) if not may_go(op)]
    needed = set(found)
    for op in found:
        for register in read(op):
            for each in source(register, op):
                if each not in needed:
                    needed.add(each)
                    found.append(each)
    for block in function.blocks:
        block.instructions = [op for op in block.instructions if op in needed]
    return needed
