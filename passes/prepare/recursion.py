"""Move into each kernel the functions that should have been inlined and could not be.

Needs inlining done. What is left is recursive or called by address. A kernel gets one copy of each
such function, and enters and leaves it by branches, with a stack of its own in local memory. Lanes
then pass the same code at different depths and times, so the kernel is marked for the cooperative
schedule. The original functions remain only as addresses to compare with.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from ptxc.diagnostics import PtxError
from ptxc.grammar.effects import effects
from ptxc.ir.builder import Builder, compute, perform
from ptxc.ir.calls import CallGraph
from ptxc.ir.editing import Copier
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
from ptxc.ir.registers import items, leaves, written
from ptxc.ir.types import PRED, TYPES, U32, U64
from ptxc.passes.analysis.liveness import Liveness
from ptxc.passes.analysis.values import Values
from ptxc.passes.prepare.inline import move
from ptxc.passes.prepare.ssa import enter_ssa
from ptxc.passes.schedule.polling import polling_loops, watchers, watching_functions
from ptxc.passes.traversal import instructions, refuse, sound_functions
from ptxc.targets import Target

# The stack has room for this many of the largest frame, within these bytes. Overflow traps.
_DEPTH, _LEAST_BYTES, _MOST_BYTES = 64, 2048, 16384
_ALIGN = 16


def absorb_waiting_functions(module: Module, target: Target) -> None:
    sound = list(sound_functions(module))
    if all(function.is_kernel for function in sound):
        return
    calls = CallGraph(module)
    kernels = [function for function in sound if function.is_kernel]
    called = {callee for kernel in kernels for callee in calls.below(kernel)}
    watching = watching_functions(module)
    waiting = {f for f in sound if f in called and not f.is_kernel and _needs_schedule(f, watching)}
    if not waiting:
        return
    below = {f: set(calls.below(f)) for f in sound if f in called and not f.is_kernel}
    chosen = [function for function in below if waiting & {function, *below[function]}]
    for kernel in kernels:
        reached = set(calls.below(kernel))
        if own := [function for function in chosen if function in reached]:
            try:
                _Absorber(kernel, own, calls.address_taken, below).run()
            except PtxError as error:
                refuse(kernel, error)
    for function in chosen:
        function.blocks = [Block(".entry", [perform(function.blocks[0].instructions[0], "trap")])]


def _needs_schedule(function: Function, watching: set[Function]) -> bool:
    """A loop that polls may wait for lanes that its caller has set aside."""
    if any(
        (does := effects(op.opcode)).waits or does.exits or does.stack
        for op in instructions(function)
    ):
        return True
    if not watchers(function, watching):
        return False
    copier = Copier("")
    copier.copies.update((each, each) for each in (*function.parameters, *function.results))
    enter_ssa(copy := replace(function, blocks=copier.blocks(function.blocks)))
    return bool(polling_loops(Values(copy), watchers(copy, watching)))


@dataclass(eq=False)
class _Routine:
    """A function's copy in a kernel. Its frame holds its variables, then the registers it saves."""

    source: Function
    blocks: list[Block]
    parameters: list[Operand]
    results: list[Operand]
    site: Register  # which of `returns` this activation goes back to
    offsets: dict[Variable | Register, int] = field(default_factory=dict)
    saved: dict[Instruction, list[Register]] = field(default_factory=dict)
    returns: list[Block] = field(default_factory=list)
    size: int = 0

    def reserve(self, item: Variable | Register) -> None:
        if item not in self.offsets:
            size = item.size if isinstance(item, Variable) else max(item.type.size, 4)
            align = max(item.align, 4) if isinstance(item, Variable) else size
            self.offsets[item] = _round_up(self.size, align)
            self.size = self.offsets[item] + _round_up(size, 4)


class _Absorber(Builder):
    def __init__(
        self,
        kernel: Function,
        functions: list[Function],
        addressed: list[Function],
        below: dict[Function, set[Function]],
    ) -> None:
        super().__init__(kernel)
        self.below = below
        self.addressed = [function for function in functions if function in addressed]
        self.frame, self.limit = self.register(U64), self.register(U64)
        self.align = max(
            [_ALIGN, *(v.align for f in functions for v in f.variables if v.space == "local")]
        )
        self.routines = {function: self.routine(function) for function in functions}
        self.overflow = self.block()
        self.overflow.instructions.append(perform(self.at, "trap"))

    def run(self) -> None:
        kernel = self.function
        first = next(op for op in instructions(kernel) if self.callees(op))
        self.expand(_Routine(kernel, list(kernel.blocks), [], [], self.register(U32)))
        endings = {routine: self.expand(routine) for routine in self.routines.values()}
        for routine, blocks in endings.items():
            kernel.blocks += routine.blocks
            for ops in (block.instructions for block in blocks):
                back = Vector(tuple(routine.returns or [self.overflow]))
                ops[-1] = perform(ops[-1], "brx.idx", routine.site, back)
        for op in instructions(kernel):
            if effects(op.opcode).exits:
                op.opcode = opcode("ret")
        largest = max(routine.size for routine in self.routines.values())
        size = max(
            min(_DEPTH * largest, _MOST_BYTES),
            _LEAST_BYTES,
            sum(r.size for r in self.routines.values()),
        )
        stack = Variable(
            ".stack", "local", TYPES["b8"], size, self.align, kernel.line, is_array=True
        )
        kernel.variables.append(stack)
        kernel.blocks[0].instructions[:0] = [
            compute(first, "mov.u64", self.frame, stack),
            compute(first, "add.u64", self.limit, self.frame, size),
        ]
        reached = Flow(kernel).position
        kernel.blocks = [block for block in kernel.blocks if block in reached]
        kernel.cooperative = (
            f"a recursive or indirect call that waits, exits or allocates at line {first.line}"
        )

    def callees(self, op: Instruction) -> list[Function]:
        """The absorbed functions that an instruction may call."""
        if op.opcode.name != "call":
            return []
        callee = op.operands[1]
        if isinstance(callee, Function):
            return [callee] if callee in self.routines else []
        return self.addressed

    def routine(self, function: Function) -> _Routine:
        tag = f"{self.number()}@@"
        copier = Copier(tag, lambda variable: replace(variable, name=tag + variable.name))
        blocks = copier.blocks(function.blocks)
        parameters, results = (
            [*map(copier.leaf, x)] for x in (function.parameters, function.results)
        )
        routine = _Routine(function, blocks, parameters, results, self.register(U32))
        calls = [op for block in blocks for op in block.instructions if op.opcode.name == "call"]
        # What a call is given is filled just before it and read just after, so needs no frame.
        passed = {leaf: op for op in calls for leaf in leaves(op.operands)}
        for variable in (v for v in copier.copies.values() if type(v) is Variable):
            if variable not in passed:
                routine.reserve(variable)
            elif variable in routine.parameters or variable in routine.results:
                raise passed[variable].error("copy this parameter before passing it on")
            else:
                self.function.variables.append(variable)
        if function in self.below[function]:
            for call, live in _live_across_calls(routine).items():
                routine.saved[call] = [routine.site, *live]
                for register in routine.saved[call]:
                    routine.reserve(register)
        routine.size = _round_up(routine.size, self.align)
        return routine

    def expand(self, routine: _Routine) -> list[Block]:
        """Turn a routine's calls into branches, and its variables into places in its frame.

        Returns the blocks that end in `ret`.
        """
        endings = []
        for op in (op for block in routine.blocks for op in self.reopen(block)):
            if callees := self.callees(op):
                self.dispatch(routine, op, callees)
            else:
                self.add_in_frame(routine, op)
                endings += [self.current] if op.opcode.name == "ret" else []
        return endings

    def dispatch(self, caller: _Routine, call: Instruction, callees: list[Function]) -> None:
        after, target = self.block(), call.operands[1]
        if isinstance(target, Function):
            self.call(caller, call, self.routines[target], after)
        else:
            for callee in (callee for callee in callees if _fits(call, callee)):
                other = self.block()
                self.leave_if(self.test("ne.u64", target, self.make("mov.u64", callee)), other)
                self.call(caller, call, self.routines[callee], after)
                self.enter(other)
            self.ops.append(call)
            self.do("bra", after)
        self.enter(after)

    def call(self, caller: _Routine, call: Instruction, callee: _Routine, after: Block) -> None:
        results, arguments = items(call.operands[0]), items(call.operands[2])
        if len(arguments) != len(callee.parameters) or len(results) != len(callee.results):
            raise call.error(f"the call does not match the declaration of {callee.source.name}")
        saved = caller.saved.get(call, []) if caller.source in self.below[callee.source] else []
        for register in saved:
            word = self.make("selp.u32", 1, 0, register) if register.type is PRED else register
            self.do(
                f"st.local.b{word.type.bits}", Address(self.frame, caller.offsets[register]), word
            )
        # In recursion, one argument may be another's parameter.
        given = [
            self.make(f"mov.{x.type.name}", x) if type(x) is Register else x for x in arguments
        ]
        self.write("add.u64", self.frame, self.frame, caller.size)
        end = self.make("add.u64", self.frame, callee.size)
        self.leave_if(self.test("gt.u64", end, self.limit), self.overflow)
        self.move_in_frame(callee, zip(callee.parameters, given, strict=True))
        self.copy(callee.site, len(callee.returns))
        self.do("bra", callee.blocks[0])

        self.enter(self.block())
        callee.returns.append(self.current)
        self.move_in_frame(callee, zip(results, callee.results, strict=True))
        self.write("add.s64", self.frame, self.frame, -caller.size)
        for register in saved:
            place = Address(self.frame, caller.offsets[register])
            if register.type is PRED:
                self.write("setp.ne.u32", register, self.make("ld.local.b32", place), 0)
            else:
                self.write(f"ld.local.b{register.type.bits}", register, place)
        self.do("bra", after)

    def move_in_frame(self, routine: _Routine, pairs: Iterable[tuple[Operand, Operand]]) -> None:
        moves = Builder(self.function, self.at)
        for target, source in pairs:
            move(moves, target, source)
        for op in moves.ops:
            self.add_in_frame(routine, op)

    def add_in_frame(self, routine: _Routine, op: Instruction) -> None:
        """Add an instruction, with the routine's variables reached through the frame pointer."""
        operands = list(op.operands)
        for index, operand in enumerate(operands):
            base, offset = (
                (operand.base, operand.offset) if type(operand) is Address else (operand, 0)
            )
            if type(base) is Variable and base in routine.offsets:
                address = self.make("add.u64", self.frame, routine.offsets[base] + offset)
                takes_it = op.opcode.name in ("mov", "cvta")
                if not takes_it and not op.opcode.space:
                    address = self.make("cvta.local.u64", address)
                accesses = type(operand) is Address and not takes_it
                operands[index] = Address(address) if accesses else address
        op.operands = tuple(operands)
        self.ops.append(op)


def _round_up(size: int, align: int) -> int:
    return -(-size // align) * align


def _fits(call: Instruction, callee: Function) -> bool:
    def words(items: Iterable[Operand]) -> list[int]:
        return [
            _round_up(
                x.size if type(x) is Variable else x.type.size if type(x) is Register else 0, 4
            )
            for x in items
        ]

    results, _, arguments = call.operands
    return words(leaves([results])) == words(callee.results) and words(
        leaves([arguments])
    ) == words(callee.parameters)


def _live_across_calls(routine: _Routine) -> dict[Instruction, list[Register]]:
    """For each call, the registers that it does not write and that may be read after it."""
    returns = [
        b.instructions[-1] for b in routine.blocks if b.instructions[-1].opcode.name == "ret"
    ]
    for op in returns:
        op.operands = tuple(result for result in routine.results if type(result) is Register)
    parameters = (each for each in routine.parameters if type(each) is Register)
    liveness = Liveness.of(routine.blocks, also=parameters)
    return {
        op: liveness.named(live & ~liveness.bits(written(op)))
        for block in routine.blocks
        for op, live in liveness.backwards(block)
        if effects(op.opcode).calls
    }
