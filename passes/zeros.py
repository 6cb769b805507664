"""Read the constant 0 in place of a register that is known to hold it.

nvcc often keeps a kernel's zero in a register that an `mma` later takes as its accumulator. To an
analysis that looks at all of a register's definitions at once, every loop counter that starts from
that zero then seems to differ between threads. Needs a normalized function.
"""

from __future__ import annotations

from ptxc.ir.editing import substitute
from ptxc.ir.flow import Flow
from ptxc.ir.nodes import Block, Function, Immediate, Instruction, Operand, Register
from ptxc.ir.registers import written
from ptxc.passes.traversal import each_function, instructions

ZERO = Immediate(0)
_TAKE_CONSTANTS = frozenset(("mov", "add", "sub", "setp", "selp", "min", "max", "mad", "cvt"))


def is_zero(operand: Operand) -> bool:
    """Not -0.0, which compares equal."""
    return type(operand) is Immediate and repr(operand.value) in ("0", "0.0")


def _advance(op: Instruction, zeros: set[Operand]) -> None:
    if op.opcode.name == "mov" and type(target := op.operands[0]) is Register:
        source = op.operands[1]
        if target.type.bits == 32 and (source in zeros or is_zero(source)):
            zeros.add(target)
            return
    zeros.difference_update(written(op))


def _replace(op: Instruction, zeros: set[Operand]) -> None:
    if op.opcode.name in _TAKE_CONSTANTS:
        op.operands = (op.operands[0], *(ZERO if x in zeros else x for x in op.operands[1:]))
    elif op.opcode.name == "mma":
        addend = substitute(op.operands[3], lambda x: ZERO if x in zeros else x)
        op.operands = (*op.operands[:3], addend, *op.operands[4:])


@each_function
def propagate_zeros(function: Function) -> None:
    if not any(op.opcode.name == "mma" for op in instructions(function)):
        return
    flow = Flow(function)
    # At each block's end. A block that is not here yet is taken to agree with any other.
    known: dict[Block, set[Operand]] = {}

    def at_start(block: Block) -> set[Operand]:
        given = [known[source] for source in flow.predecessors[block] if source in known]
        return set() if block is flow.order[0] else set.intersection(*given)

    stale = set(flow.order)
    while stale:
        for block in flow.order:
            if block in stale:
                stale.remove(block)
                zeros = at_start(block)
                for op in block.instructions:
                    _advance(op, zeros)
                if known.get(block) != zeros:
                    known[block] = zeros
                    stale.update(flow.successors[block])
    for block in flow.order:
        zeros = at_start(block)
        for op in block.instructions:
            _replace(op, zeros)
            _advance(op, zeros)
