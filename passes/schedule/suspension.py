"""Keep what a suspended lane still needs in a few registers that all waiting points share.

Any lane may resume anywhere, so to LLVM a register that is live at one waiting point is live all
through the scheduler's loop. A kernel with hundreds of such points would spill, and take minutes.
"""

from __future__ import annotations

from ptxc.ir.builder import Builder, compute
from ptxc.ir.flow import successors
from ptxc.ir.nodes import Block, Immediate, Instruction, Register, Variable
from ptxc.ir.registers import definitions
from ptxc.passes.analysis.liveness import Liveness

Suspensions = dict[Block, Block]  # from the block that ends in each to one that only it resumes at


def share_registers(b: Builder, suspensions: Suspensions) -> None:
    """The function is cut and has no loop yet, so what the loop will write is left alone."""
    function = b.function
    defined, own = definitions(function), set(function.blocks)

    def as_if_unbroken(block: Block) -> list[Block]:
        if block in suspensions:
            return [suspensions[block]]
        return [successor for successor in successors(block) if successor in own]

    liveness = Liveness.of(function.blocks, as_if_unbroken)
    points: dict[Register, list[Block]] = {}
    for block, resumed in suspensions.items():
        for register in liveness.named(liveness.at_start[resumed]):
            points.setdefault(register, []).append(block)

    slots = _Slots(b)
    for register, blocks in points.items():
        first, *others = defined[register]
        if _is_constant(first) and not others and register not in function.parameters:
            move, source = first.opcode.spelling, first.operands[1]
        else:
            move, source = f"mov.{register.type.name}", slots.take(register, blocks)
            for ops in (block.instructions for block in blocks):
                ops.insert(-1, compute(ops[-1], move, source, register))
        for block in blocks:
            restore = compute(block.instructions[-1], move, register, source)
            suspensions[block].instructions.insert(0, restore)


class _Slots:
    def __init__(self, b: Builder) -> None:
        self._builder = b
        self._busy: dict[Register, set[Block]] = {}

    def take(self, register: Register, blocks: list[Block]) -> Register:
        """One like `register` that holds nothing else at these waiting points."""
        for slot, busy in self._busy.items():
            alike = slot.type is register.type and slot.pointer == register.pointer
            if alike and busy.isdisjoint(blocks):
                busy.update(blocks)
                return slot
        slot = self._builder.register(register.type, register.pointer)
        self._busy[slot] = set(blocks)
        return slot


def _is_constant(op: Instruction) -> bool:
    is_copy = op.opcode.name == "mov" and type(op.operands[0]) is Register
    return is_copy and type(op.operands[1]) in (Immediate, Variable)
