"""Give the first value of a register that is written again a register of its own.

nvcc reuses `%tid.x`'s register as a later loop's counter. Divergence analysis has one verdict for
each register, so without this the counter's verdict would hold for the earlier reads too.
"""

from __future__ import annotations

from ptxc.ir.editing import compute, substitute
from ptxc.ir.flow import Flow
from ptxc.ir.nodes import Function, Instruction, Operand, Register
from ptxc.ir.registers import Definitions


def split_first_writes(function: Function, flow: Flow, defined: Definitions) -> None:
    home = {op: block for block in flow.order for op in block.instructions}

    def earliest_reached(op: Instruction) -> int:
        return flow.position[flow.enclosing.get(home[op], [home[op]])[0]]

    # For each register, its first value and the position of the first block that may see another.
    firsts: dict[Operand, tuple[Register, int]] = {}
    copies: dict[Instruction, Instruction] = {}
    for register, ops in defined.items():
        if len(ops) < 2 or register in function.parameters:
            continue
        first, *others = sorted(ops, key=lambda op: flow.position[home[op]])
        limit = min(map(earliest_reached, others))
        if first.operands[0] is register and flow.position[home[first]] < limit:
            own = Register(f"{register.name}.first", register.type, register.pointer)
            firsts[register] = own, limit
            first.operands = (own, *first.operands[1:])
            copies[first] = compute(first, f"mov.{register.type.name}", register, own)

    for position, block in enumerate(flow.order):

        def renamed(leaf: Operand, position: int = position) -> Operand:
            own, limit = firsts.get(leaf, (leaf, 0))
            return own if position < limit else leaf

        rewritten: list[Instruction] = []
        for op in block.instructions:
            sources = (substitute(operand, renamed) for operand in op.operands[op.results :])
            op.operands = (*op.operands[: op.results], *sources)
            rewritten += (op, copies[op]) if op in copies else (op,)
        block.instructions = rewritten
