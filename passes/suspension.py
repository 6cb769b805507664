"""Keep what a suspended lane still needs in a few registers that all waiting points share.

Any lane may resume anywhere, so to LLVM a register that is live at one waiting point is live all
through the scheduler's loop. A kernel with hundreds of such points would spill, and take minutes.
"""

from __future__ import annotations

from dataclasses import replace

from ptxc.ir.editing import compute
from ptxc.ir.flow import successors
from ptxc.ir.nodes import Block, Function, Immediate, Instruction, Register, Variable
from ptxc.ir.registers import definitions, read, written

Suspensions = dict[Block, Block]  # from the block that ends in each to one that only it resumes at


def share_registers(function: Function, suspensions: Suspensions) -> None:
    """The function is cut and has no loop yet, so what the loop will write is left alone."""
    defined = definitions(function)
    live = _live_registers(function, suspensions, [r for r in defined if r not in function.results])
    points: dict[Register, list[Block]] = {}
    for block, resumed in suspensions.items():
        for register in live[resumed]:
            points.setdefault(register, []).append(block)

    slots = _Slots()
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
    def __init__(self) -> None:
        self._busy: dict[Register, set[Block]] = {}

    def take(self, register: Register, blocks: list[Block]) -> Register:
        """One like `register` that holds nothing else at these waiting points."""
        for slot, busy in self._busy.items():
            alike = slot.type is register.type and slot.pointer == register.pointer
            if alike and busy.isdisjoint(blocks):
                busy.update(blocks)
                return slot
        slot = replace(register, name=f"%.kept{len(self._busy)}")
        self._busy[slot] = set(blocks)
        return slot


def _is_constant(op: Instruction) -> bool:
    is_copy = op.opcode.name == "mov" and type(op.operands[0]) is Register
    return is_copy and type(op.operands[1]) in (Immediate, Variable)


def _live_registers(
    function: Function, suspensions: Suspensions, registers: list[Register]
) -> dict[Block, list[Register]]:
    """Those of `registers` that are live where a lane resumes, as if it had never stopped."""
    bits = {register: 1 << index for index, register in enumerate(registers)}
    live, killed = dict.fromkeys(function.blocks, 0), dict.fromkeys(function.blocks, 0)
    sources: dict[Block, list[Block]] = {}
    for block in function.blocks:
        for op in block.instructions:
            live[block] |= sum(bits.get(r, 0) for r in set(read(op))) & ~killed[block]
            killed[block] |= sum(bits.get(r, 0) for r in set(written(op)))
        for successor in [suspensions[block]] if block in suspensions else successors(block):
            sources.setdefault(successor, []).append(block)
    work = dict.fromkeys(function.blocks)
    while work:
        block, _ = work.popitem()
        for source in sources.get(block, ()):
            if new := live[block] & ~killed[source] & ~live[source]:
                live[source] |= new
                work[source] = None
    return {
        block: [
            registers[index] for index, bit in enumerate(f"{live[block]:b}"[::-1]) if bit == "1"
        ]
        for block in suspensions.values()
    }
