"""Makes sure that a whole wave is at each instruction of the matrix unit.

The unit ignores EXEC. On a wave of 64 it reads one warp's operands from the lanes of both, and
writes all 64 lanes, so the other warp must be at the same instruction.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from ptxc.ir.editing import compute, perform
from ptxc.ir.flow import Flow, reachable
from ptxc.ir.nodes import Block, Function, Instruction, Register
from ptxc.ir.registers import definitions
from ptxc.ir.types import PRED, U32
from ptxc.passes.traversal import instructions
from ptxc.passes.uniformity import Uniformity

WAVE = 64
# What would show if two lanes did the work of one thread, or could tell them apart.
_COUNTED = frozenset(("atom", "red", "sured", "call", "mbarrier", "named"))
_COUNTING = frozenset(("popc", "mbarrier", "bulk", "volatile", "mmio", "relaxed", "acquire"))


class Paths:
    """Where the lanes of a wave may not all be together."""

    def __init__(self, function: Function, flow: Flow, wave: int) -> None:
        self._two_warps, self._scheduled = wave == WAVE, bool(function.cooperative)
        may_lack_warp = self._two_warps and not _starts_whole(function)
        self.fills = may_lack_warp and _can_fill(function)
        self._diverging, self.apart = set(flow.order), set(flow.order)
        if not self._scheduled and (self.fills or not may_lack_warp):
            self._diverging = Uniformity(function, flow, definitions(function), wave).diverging
            if function.is_kernel:
                self.apart = _blocks_apart(flow, self._diverging)

    @property
    def partial(self) -> set[Block]:
        """Where that holds even at a matrix instruction, which a warp always reaches as one."""
        return self.apart if self._two_warps else set()

    def stays_whole(self, flow: Flow, hosts: list[Block], header: Block) -> bool:
        """Whether the wave enters and leaves a loop as one. `hosts` have the products."""
        if header not in self.apart or self._two_warps or self._scheduled:
            return header not in self.apart
        # Whoever enters does a product, so all do; and they cannot leave by different ways.
        body, spans = flow.loops[header], flow.dominated
        exits = [b for b in body for to in flow.successors[b] if to not in body]
        certain = all(any(spans[b].start in spans[h] for h in hosts if h in body) for b in exits)
        return certain and (len(exits) == 1 or self._diverging.isdisjoint(body))


def _blocks_apart(flow: Flow, diverging: set[Block]) -> set[Block]:
    """Those between a branch that may split a wave and the block where all its paths meet."""
    ending = reachable(
        (b for b in flow.order if not flow.successors[b]), flow.predecessors.__getitem__
    )
    # The blocks on every path from each one to the end, as a bit for each position.
    ahead = {b: -1 if b in ending else 0 for b in flow.order}
    changed = bool(diverging)
    while changed:
        changed = False
        for block in reversed(flow.order):
            common = -1 if flow.successors[block] else 0
            for successor in flow.successors[block]:
                common &= ahead[successor]
            common = (common if block in ending else 0) | 1 << flow.position[block]
            changed |= common != ahead[block]
            ahead[block] = common
    apart: set[Block] = set()
    for branch in diverging:
        meeting = ahead[branch] & ~(1 << flow.position[branch])

        def before_meeting(block: Block, meeting: int = meeting) -> list[Block]:
            return [b for b in flow.successors[block] if not meeting >> flow.position[b] & 1]

        apart |= reachable(before_meeting(branch), before_meeting)
    return apart


def _starts_whole(function: Function) -> bool:
    return function.is_kernel and math.prod(function.directives.get("reqntid", (1,))) % WAVE == 0


def _can_fill(function: Function) -> bool:
    if not function.is_kernel or function.cooperative:
        return False
    opcodes = {op.opcode for op in instructions(function)}
    return not any(x.name in _COUNTED or x.modifiers & _COUNTING for x in opcodes)


def fill_waves(kernel: Function) -> None:
    """Where a block's last wave has one warp, the idle half runs as a copy of it.

    Both halves then take the same branches and store the same values to the same addresses.
    """
    first, at = kernel.blocks[0], kernel.blocks[0].instructions[0]
    model, needed = Register("%.model", U32), Register("%.needed", PRED)
    entry = Block(".fill", [compute(at, "lanes.fill.b32", model)])
    if "reqntid" in kernel.directives:
        # Given the block's shape, LLVM takes lane numbers from thread numbers that idle lanes lack.
        kernel.directives = kernel.directives.copy()
        kernel.directives["maxntid"] = kernel.directives.pop("reqntid")
    most = math.prod(kernel.directives.get("maxntid", (1024,)))
    known: dict[str, Register] = {}
    for op in instructions(kernel):
        if op.opcode.name == "sreg" and op.opcode.words[0] == "tid":
            axis = op.opcode.words[1]
            if axis not in known:
                own, copied, known[axis] = (Register(f"%.tid.{axis}.{k}", U32) for k in range(3))
                entry.instructions += (
                    compute(op, op.opcode.spelling, own),
                    compute(op, "lanes.copy.b32", copied, own, model),
                    compute(op, "and.b32", known[axis], copied, (1 << (most - 1).bit_length()) - 1),
                )
            copy = compute(op, "mov.u32", op.operands[0], known[axis])
            op.opcode, op.operands = copy.opcode, copy.operands
    idle = Block(".idle", [perform(at, "ret")])
    entry.instructions += (
        compute(at, "setp.ge.s32", needed, model, 0),
        perform(at, "branch", needed, first, idle),
    )
    kernel.blocks[:] = [entry, *kernel.blocks, idle]


@dataclass
class Guarded:
    """The matrix instructions of a block that may run with half a wave, cut out of it."""

    head: Block
    body: Block
    originals: list[Instruction]

    def add_fallback(self, function: Function, ops: list[Instruction]) -> None:
        """Run copies of these instructions unless the wave turns out to be whole."""
        ops = [replace(op) for op in ops]
        fallback, whole = (
            Block(f"{self.head.name}.half", ops),
            Register(f"%.{self.body.name}", PRED),
        )
        self.head.instructions[-1:] = (
            compute(ops[0], "lanes.whole.pred", whole),
            perform(ops[0], "branch", whole, self.body, fallback),
        )
        function.blocks.append(fallback)


def cut_out(
    function: Function, block: Block, is_product: Callable[[Instruction], object]
) -> Guarded:
    ops = block.instructions
    first = next(k for k, op in enumerate(ops) if op.opcode.name == "ldmatrix" or is_product(op))
    end = max(k for k, op in enumerate(ops) if is_product(op)) + 1
    tail = Block(f"{block.name}.rest", ops[end:])
    body = Block(f"{block.name}.whole", [*ops[first:end], perform(ops[end - 1], "bra", tail)])
    block.instructions = [*ops[:first], perform(ops[first], "bra", body)]
    function.blocks += (body, tail)
    return Guarded(block, body, list(body.instructions))
