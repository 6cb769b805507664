"""Serve `alloca` from a fixed area of local memory, with a top for each thread.

Lowering needs the functions that allocate moved into their kernels. LLVM's own dynamic stack will
not do: a wave has one stack pointer, which threads on different paths cannot share, and LLVM 22
scales it wrongly on every target. A thread that overflows the area traps.
"""

from __future__ import annotations

from ptxc.ir.editing import compute, perform
from ptxc.ir.nodes import Block, Function, Immediate, Instruction, Register, Variable
from ptxc.ir.types import PRED, TYPES, U64
from ptxc.passes.traversal import each_function, instructions

ALLOCA_BYTES = 4096  # four times the stack that CUDA gives a thread unless asked for more
STACK_OPERATIONS = ("alloca", "stacksave", "stackrestore")


@each_function
def release_allocas_on_return(function: Function) -> None:
    """It comes before functions move into their callers, which forgets where they end."""
    if function.is_kernel or all(op.opcode.name != "alloca" for op in instructions(function)):
        return
    before, entry = Register("%.before", U64), function.blocks[0].instructions
    entry.insert(0, compute(entry[0], "stacksave.u64", before))
    for ops in (block.instructions for block in function.blocks):
        if ops[-1].opcode.name == "ret":
            ops.insert(-1, perform(ops[-1], "stackrestore.u64", before))


@each_function
def lower_allocas(function: Function) -> None:
    uses = [op for op in instructions(function) if op.opcode.name in STACK_OPERATIONS]
    if not uses:
        return
    align = max(map(_alignment, uses))
    area = Variable(".area", "local", TYPES["b8"], ALLOCA_BYTES, align, function.line, True)
    function.variables.append(area)
    top = Register("%.top", U64)  # an offset into the area
    overflow, blocks = Block(".area.overflow", [perform(uses[0], "trap")]), []
    function.blocks[0].instructions.insert(0, compute(uses[0], "mov.u64", top, 0))
    for block in function.blocks:
        remaining, block.instructions = block.instructions, []
        blocks.append(block)
        for op in remaining:
            name, ops = op.opcode.name, blocks[-1].instructions
            if name == "alloca":
                blocks.append(Block(f".area.{len(blocks)}"))
                ops += _allocate(op, area, top, overflow, blocks[-1])
            elif name == "stacksave":
                ops.append(compute(op, f"cvt.{op.opcode.types[0].name}.u64", op.operands[0], top))
            elif name == "stackrestore":
                ops.append(compute(op, f"cvt.u64.{op.opcode.types[0].name}", top, op.operands[0]))
            else:
                ops.append(op)
    function.blocks = blocks + [overflow] * any(op.opcode.name == "alloca" for op in uses)


def _alignment(op: Instruction) -> int:
    stated = op.operands[-1]
    return max(int(stated.value), 8) if len(op.operands) > 2 and type(stated) is Immediate else 8


def _allocate(
    op: Instruction, area: Variable, top: Register, overflow: Block, then: Block
) -> list[Instruction]:
    type, align = op.opcode.types[0].name, _alignment(op)
    base, address, size = (Register(f"%{then.name}.{role}", U64) for role in ("base", "at", "size"))
    full = Register(f"%{then.name}.full", PRED)
    return [
        compute(op, "add.u64", top, top, align - 1),
        compute(op, "and.b64", top, top, -align),
        compute(op, "mov.u64", base, area),
        compute(op, "add.u64", address, base, top),
        compute(op, f"cvt.u64.{type}", size, op.operands[1]),
        compute(op, "min.u64", size, size, 2 * ALLOCA_BYTES),
        compute(op, "add.u64", top, top, size),
        compute(op, "mov.u64" if type == "u64" else "cvt.u32.u64", op.operands[0], address),
        compute(op, "setp.gt.u64", full, top, ALLOCA_BYTES),
        perform(op, "branch", full, overflow, then),
    ]
