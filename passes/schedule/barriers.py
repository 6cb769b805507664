"""Make one barrier of two that stand on the two sides of a branch.

The two warps of a wave of 64 cannot wait at different barriers, and the cooperative schedule that
would otherwise step in is slow. `if (c) { A; bar; B } else { C; bar; D }` becomes
`if (c) A else C; bar; if (c) B else D`. Needs SSA form.
"""

from __future__ import annotations

from ptxc.grammar.effects import effects
from ptxc.ir.builder import Builder
from ptxc.ir.flow import Flow
from ptxc.ir.nodes import Block, Function, Immediate, Instruction, Module
from ptxc.ir.types import PRED
from ptxc.passes.analysis.uniformity import Uniformity, row_width
from ptxc.passes.analysis.values import WARP, Values
from ptxc.passes.prepare.ssa import outside_ssa
from ptxc.passes.traversal import sound_functions
from ptxc.targets import Target

Site = tuple[Block, Instruction]
_LARGEST = 64  # blocks between the branch and a barrier


def join_barriers(module: Module, target: Target) -> None:
    for function in sound_functions(module) if target.wave_size > WARP else ():
        while function.is_kernel and not function.cooperative and _join_some(function, target):
            pass


def _join_some(function: Function, target: Target) -> bool:
    first: dict[Block, Instruction] = {}
    for block in function.blocks:
        for op in block.instructions:
            if effects(op.opcode).barrier:
                first.setdefault(block, op)
    if len(first) < 2:
        return False
    flow = Flow(function)
    pairs = {}
    for block in flow.order:
        if len(flow.successors[block]) == 2:
            one, other = (_next_barrier(flow, side, first) for side in flow.successors[block])
            if one and other and _alike(one[1], other[1]):
                pairs[block] = one, other
    if not pairs:
        return False
    diverging = Uniformity(Values(function), target.wave_size, row_width(function)).diverging
    chosen = [pair for block, pair in pairs.items() if block in diverging]
    if chosen:
        with outside_ssa(function):
            for pair in chosen:
                _join(function, *pair)
    return bool(chosen)


def _alike(one: Instruction, other: Instruction) -> bool:
    plain = "sync" in one.opcode.modifiers and [type(x) for x in one.operands] == [Immediate]
    return plain and (one.opcode, one.operands) == (other.opcode, other.operands)


def _next_barrier(flow: Flow, side: Block, first: dict[Block, Instruction]) -> Site | None:
    """The one barrier that every thread which takes this side, and no other, comes to next."""
    if len(flow.predecessors[side]) > 1:
        return None
    blocks, own = [side], flow.dominated[side]
    for block in blocks:
        if flow.dominated[block].start not in own or len(blocks) > _LARGEST:
            return None
        if block not in first:
            if not flow.successors[block]:
                return None
            blocks += (b for b in flow.successors[block] if b not in blocks)
    found = [block for block in blocks if block in first]
    if len(found) != 1 or flow.enclosing.get(found[0]) != flow.enclosing.get(side):
        return None
    return found[0], first[found[0]]


def _join(function: Function, one: Site, other: Site) -> None:
    b = Builder(function, one[1])
    common, came_first, rests = b.block(), b.register(PRED), [b.block(), b.block()]
    for flag, (block, barrier), rest in zip((1, 0), (one, other), rests, strict=True):
        index = block.instructions.index(barrier)
        rest.instructions = block.instructions[index + 1 :]
        del block.instructions[index:]
        b.enter(block)
        b.copy(came_first, flag)
        b.do("bra", common)
    b.enter(common)
    b.ops.append(one[1])
    b.do("branch", came_first, *rests)
