"""Making and rewriting instructions, for the passes."""

from __future__ import annotations

from collections.abc import Callable

from ptxc.ir.nodes import (
    Address,
    Immediate,
    Instruction,
    Negated,
    Operand,
    Pair,
    Register,
    Selected,
    Variable,
    Vector,
)
from ptxc.ir.opcode import opcode


def compute(at: Instruction, spelling: str, *operands: Operand | int) -> Instruction:
    """An instruction that writes its first operand, with the source position of `at`."""
    made = perform(at, spelling, *operands)
    made.results = 1
    return made


def perform(at: Instruction, spelling: str, *operands: Operand | int) -> Instruction:
    """An instruction that writes no register, with the source position of `at`."""
    wrapped = tuple(Immediate(x) if isinstance(x, int) else x for x in operands)
    return Instruction(opcode(spelling), wrapped, 0, at.line, at.column, None, at.origin)


def substitute(operand: Operand, change: Callable[[Operand], Operand]) -> Operand:
    """The operand with `change` applied to each of its leaves."""
    if isinstance(operand, Vector):
        return Vector(tuple(substitute(item, change) for item in operand.items))
    if isinstance(operand, Pair):
        return Pair(substitute(operand.first, change), substitute(operand.second, change))
    if isinstance(operand, Negated):
        return Negated(substitute(operand.operand, change))
    if isinstance(operand, Selected):
        register = change(operand.register)
        assert isinstance(register, Register)
        return Selected(register, operand.selector)
    if isinstance(operand, Address):
        base = operand.base and change(operand.base)
        assert base is None or isinstance(base, Register | Variable)
        return Address(base, operand.offset, tuple(substitute(x, change) for x in operand.rest))
    return change(operand)
