"""Inline the functions that wait for other threads, end the thread or use `alloca`.

Needs normalized functions with their call parameters lowered. Afterwards a kernel's barriers, warp
operations, polls and exits are all in its own body, where the cooperative schedule can see them,
except for those in functions that are recursive or called by address. Other inlining is LLVM's.
"""

from __future__ import annotations

from dataclasses import replace

from ptxc.ir.calls import CallGraph
from ptxc.ir.editing import compute, perform, substitute
from ptxc.ir.flow import Flow
from ptxc.ir.nodes import (
    Address,
    Block,
    Function,
    Instruction,
    Module,
    Operand,
    Register,
    Variable,
    Vector,
)
from ptxc.ir.opcode import opcode
from ptxc.ir.types import TYPES
from ptxc.passes.stack import STACK_OPERATIONS
from ptxc.passes.synchronisation import waits
from ptxc.passes.traversal import instructions, sound_functions
from ptxc.targets import Target

_MOST_INSTRUCTIONS = 1_000_000  # that inlining may add to a function


def inline_waiting_functions(module: Module, target: Target) -> None:
    sound = list(sound_functions(module))
    waiting = {f for f in sound if not f.is_kernel and any(map(_must_be_seen, instructions(f)))}
    if not waiting:
        return
    calls = CallGraph(module)
    below = {function: set(calls.below(function)) for function in sound}
    chosen = {
        f for f in sound if not f.is_kernel and f not in below[f] and waiting & {f, *below[f]}
    }
    # A callee has fewer functions below it than its caller, and so is finished first.
    for function in sorted(sound, key=lambda f: len(below[f] | {f})):
        if chosen & below[function]:
            _Inliner(function).run(chosen)


def _must_be_seen(op: Instruction) -> bool:
    return op.opcode.name in ("exit", *STACK_OPERATIONS) or waits(op.opcode) is not None


class _Inliner:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.sites = self.added = 0
        self.frames: dict[Variable, Variable] = {}  # calls never overlap, so they share one frame

    def run(self, chosen: set[Function]) -> None:
        blocks = []
        for block in self.function.blocks:
            remaining, block.instructions = block.instructions, []
            blocks.append(block)
            for op in remaining:
                callee = op.operands[1] if op.opcode.name == "call" else None
                if (
                    isinstance(callee, Function)
                    and callee in chosen
                    and self.added < _MOST_INSTRUCTIONS
                ):
                    blocks += self.expand(op, callee, blocks[-1])
                else:
                    blocks[-1].instructions.append(op)
        self.function.blocks = blocks
        reached = Flow(self.function).position
        self.function.blocks = [block for block in blocks if block in reached]

    def expand(self, call: Instruction, callee: Function, before: Block) -> list[Block]:
        """The callee's blocks, and last the one where the caller goes on."""
        self.sites += 1
        tag = f"{self.sites}@"
        copies: dict[Operand, Operand] = {}
        body = [Block(tag + block.name) for block in callee.blocks]
        copies.update(zip(callee.blocks, body, strict=True))
        after = Block(f"{tag}return")

        def own(leaf: Operand) -> Operand:
            if type(leaf) is Register and leaf not in copies:
                copies[leaf] = Register(f"%{tag}{leaf.name}", leaf.type)
            elif type(leaf) is Variable and leaf.space == "local":
                return self.frame(leaf, tag)
            return copies.get(leaf, leaf)

        for block, copy in zip(callee.blocks, body, strict=True):
            for op in block.instructions:
                if op.opcode.name == "ret":
                    copy.instructions.append(perform(op, "bra", after))
                elif op.opcode.name == "exit" and self.function.is_kernel:
                    copy.instructions.append(replace(op, opcode=opcode("ret")))
                else:
                    operands = tuple(substitute(operand, own) for operand in op.operands)
                    copy.instructions.append(replace(op, operands=operands))
            self.added += len(block.instructions)
        results, _, arguments = call.operands
        assert isinstance(results, Vector) and isinstance(arguments, Vector)
        for formal, actual in zip(callee.parameters, arguments.items, strict=True):
            before.instructions += move(call, own(formal), actual, f"%{tag}{formal.name}.word")
        for actual, formal in zip(results.items, callee.results, strict=True):
            after.instructions += move(call, actual, own(formal), f"%{tag}{formal.name}.word")
        before.instructions.append(perform(call, "bra", body[0]))
        return [*body, after]

    def frame(self, variable: Variable, tag: str) -> Variable:
        if variable not in self.frames:
            self.frames[variable] = replace(variable, name=tag + variable.name)
            self.function.variables.append(self.frames[variable])
        return self.frames[variable]


def move(at: Instruction, target: Operand, source: Operand, spare: str) -> list[Instruction]:
    """Copy an argument or a result between registers and frames."""
    sizes = [
        x.size if isinstance(x, Variable) else x.type.size
        for x in (target, source)
        if isinstance(x, Register | Variable)
    ]
    size = min(sizes)
    if isinstance(target, Variable) and isinstance(source, Variable):
        moves = []
        for offset in range(0, size, 4):
            word = Register(f"{spare}{offset}", TYPES["b32"])
            moves.append(compute(at, "ld.local.b32", word, Address(source, offset)))
            moves.append(perform(at, "st.local.b32", Address(target, offset), word))
        return moves
    type = f"b{8 * size}"
    if isinstance(target, Variable):
        return [perform(at, f"st.local.{type}", Address(target), source)]
    if isinstance(source, Variable):
        return [compute(at, f"ld.local.{type}", target, Address(source))]
    if isinstance(target, Register) and target.type.kind in ("pred", "f"):
        type = target.type.name
    return [compute(at, f"mov.{type}", target, source)]
