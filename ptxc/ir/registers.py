"""Which registers an instruction reads and writes, and where a function defines each."""

from __future__ import annotations

from collections.abc import Iterable

from ptxc.ir.nodes import (
    Address,
    Block,
    Function,
    Immediate,
    Instruction,
    Negated,
    Operand,
    Pair,
    Register,
    Selected,
    Vector,
)

Definitions = dict[Register, list[Instruction]]


def items(operand: Operand) -> tuple[Operand, ...]:
    """Those of a vector, or a lone operand."""
    return operand.items if type(operand) is Vector else (operand,)


def leaves(operands: Iterable[Operand]) -> list[Operand]:
    """The operands with vectors, pairs, addresses and other wrappers opened up."""
    found: list[Operand] = []
    for operand in operands:
        if type(operand) is Register:
            found.append(operand)
        elif type(operand) is Address:
            if operand.base is not None:
                found.append(operand.base)
            if operand.rest:
                found += leaves(operand.rest)
        elif type(operand) is Vector:
            found += leaves(operand.items)
        elif type(operand) is Pair:
            found += leaves((operand.first, operand.second))
        elif type(operand) is Negated:
            found += leaves((operand.operand,))
        elif type(operand) is Selected:
            found.append(operand.register)
        else:
            found.append(operand)
    return found


def written(op: Instruction) -> list[Register]:
    if not op.results:
        return []
    result = op.operands[0]
    if type(result) is Register:
        return [result]
    return [leaf for leaf in leaves((result,)) if type(leaf) is Register]


def read(op: Instruction) -> list[Register]:
    """Guards are left out: after `normalize` there are none."""
    found = []
    for operand in op.operands[op.results :]:
        if type(operand) is Register:
            found.append(operand)
        elif type(operand) is not Immediate and type(operand) is not Block:
            found += (leaf for leaf in leaves((operand,)) if type(leaf) is Register)
    return found


def definitions(function: Function) -> Definitions:
    found: Definitions = {}
    for block in function.blocks:
        for op in block.instructions:
            if op.results:
                result = op.operands[0]
                for register in (result,) if type(result) is Register else written(op):
                    if register in found:
                        found[register].append(op)
                    else:
                        found[register] = [op]
    return found


def original(operand: Operand, defined: Definitions) -> Operand:
    """Follow plain copies between registers that are written once."""
    seen = set()
    while type(operand) is Register and operand not in seen:
        seen.add(operand)
        ops = defined.get(operand, ())
        if len(ops) != 1 or ops[0].opcode.name != "mov" or ops[0].operands[0] is not operand:
            break
        if not isinstance(ops[0].operands[1], Register | Immediate):
            break
        operand = ops[0].operands[1]
    return operand


def constant(operand: Operand, defined: Definitions) -> int | None:
    """The low 32 bits of an integer that the operand always holds."""
    source = original(operand, defined)
    if type(source) is Immediate and isinstance(source.value, int):
        return source.value & 0xFFFFFFFF
    return None
