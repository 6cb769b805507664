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
from ptxc.ir.calls import CallGraph
from ptxc.ir.editing import compute, perform, substitute
from ptxc.ir.flow import Flow, successors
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
from ptxc.ir.registers import definitions, leaves, read, written
from ptxc.ir.types import PRED, TYPES, U32, U64, Type
from ptxc.passes.inline import move
from ptxc.passes.polling import polling_calls, polling_loops, releases_itself, watching_functions
from ptxc.passes.stack import STACK_OPERATIONS
from ptxc.passes.synchronisation import Waits, waits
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
    """A lock that a function both takes and releases is scheduled within the function."""
    polls = polling_calls(function, watching)
    for block in function.blocks:
        for op in block.instructions:
            if waits(op.opcode) is Waits.POLL:
                polls[op] = block
            elif waits(op.opcode) or op.opcode.name in ("exit", *STACK_OPERATIONS):
                return True
    if not polls:
        return False
    flow, defined = Flow(function), definitions(function)
    loops = polling_loops(flow, defined, polls)
    return not all(releases_itself(flow, defined, *loop) for loop in loops.items())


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


class _Absorber:
    def __init__(
        self,
        kernel: Function,
        functions: list[Function],
        addressed: list[Function],
        below: dict[Function, set[Function]],
    ) -> None:
        self.kernel, self.below, self.count = kernel, below, 0
        self.addressed = [function for function in functions if function in addressed]
        self.frame, self.limit = Register("%.frame", U64), Register("%.limit", U64)
        self.align = max(
            [_ALIGN, *(v.align for f in functions for v in f.variables if v.space == "local")]
        )
        self.routines = {function: self.copy(function) for function in functions}
        self.overflow = Block(".overflow", [perform(kernel.blocks[0].instructions[0], "trap")])

    def run(self) -> None:
        kernel = self.kernel
        first = next(op for op in instructions(kernel) if self.callees(op))
        outermost = _Routine(kernel, kernel.blocks, [], [], self.register(U32))
        blocks = [
            block
            for routine in (outermost, *self.routines.values())
            for block in self.expand(routine)
        ]
        for routine in self.routines.values():
            for block in routine.blocks:
                if (last := block.instructions[-1]).opcode.name == "ret":
                    back = Vector(tuple(routine.returns or [self.overflow]))
                    block.instructions[-1] = perform(last, "brx.idx", routine.site, back)
        for op in (op for block in blocks for op in block.instructions):
            if op.opcode.name == "exit":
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
        blocks[0].instructions[:0] = [
            compute(first, "mov.u64", self.frame, stack),
            compute(first, "add.u64", self.limit, self.frame, size),
        ]
        kernel.blocks = [*blocks, self.overflow]
        reached = Flow(kernel).position
        kernel.blocks = [block for block in kernel.blocks if block in reached]
        kernel.cooperative = (
            f"a recursive or indirect call that waits, exits or allocates at line {first.line}"
        )

    def register(self, type: Type) -> Register:
        self.count += 1
        return Register(f"%.call{self.count}", type)

    def block(self, *ops: Instruction) -> Block:
        self.count += 1
        return Block(f".call{self.count}", list(ops))

    def callees(self, op: Instruction) -> list[Function]:
        """The absorbed functions that an instruction may call."""
        if op.opcode.name != "call":
            return []
        callee = op.operands[1]
        if isinstance(callee, Function):
            return [callee] if callee in self.routines else []
        return self.addressed

    def copy(self, function: Function) -> _Routine:
        self.count += 1
        tag = f"{self.count}@@"
        copies: dict[Operand, Operand] = {b: Block(tag + b.name) for b in function.blocks}

        def own(leaf: Operand) -> Operand:
            if type(leaf) is Register and leaf not in copies:
                copies[leaf] = Register(f"%{tag}{leaf.name}", leaf.type)
            elif type(leaf) is Variable and leaf.space == "local" and leaf not in copies:
                copies[leaf] = replace(leaf, name=tag + leaf.name)
            return copies.get(leaf, leaf)

        blocks = [block for block in copies.values() if type(block) is Block]
        for original, block in zip(function.blocks, blocks, strict=True):
            for op in original.instructions:
                block.instructions.append(
                    replace(op, operands=tuple(substitute(x, own) for x in op.operands))
                )
        routine = _Routine(
            function,
            blocks,
            [*map(own, function.parameters)],
            [*map(own, function.results)],
            self.register(U32),
        )
        calls = [op for block in blocks for op in block.instructions if op.opcode.name == "call"]
        # What a call is given is filled just before it and read just after, so needs no frame.
        passed = {leaf: op for op in calls for leaf in leaves(op.operands)}
        for variable in (v for v in copies.values() if type(v) is Variable):
            if variable not in passed:
                routine.reserve(variable)
            elif variable in routine.parameters or variable in routine.results:
                raise passed[variable].error("copy this parameter before passing it on")
            else:
                self.kernel.variables.append(variable)
        if function in self.below[function]:
            for call, live in _live_across_calls(routine).items():
                routine.saved[call] = [
                    routine.site,
                    *sorted(live, key=lambda register: register.name),
                ]
                for register in routine.saved[call]:
                    routine.reserve(register)
        routine.size = _round_up(routine.size, self.align)
        return routine

    def expand(self, routine: _Routine) -> list[Block]:
        """Turn a routine's calls into branches, and its variables into places in its frame."""
        blocks = []
        for block in routine.blocks:
            remaining, block.instructions = block.instructions, []
            blocks.append(block)
            for op in remaining:
                if callees := self.callees(op):
                    blocks += self.dispatch(routine, op, callees, blocks[-1])
                else:
                    blocks[-1].instructions += self.in_frame(routine, [op])
        routine.blocks = blocks
        return blocks

    def dispatch(
        self, caller: _Routine, call: Instruction, callees: list[Function], at: Block
    ) -> list[Block]:
        """The new blocks, and last the one where the caller goes on."""
        blocks, after, target = [], self.block(), call.operands[1]
        if isinstance(target, Function):
            return [*self.enter(caller, call, self.routines[target], at, after), after]
        for callee in (callee for callee in callees if _fits(call, callee)):
            address, same = self.register(U64), self.register(PRED)
            taken, other = self.block(), self.block()
            at.instructions += [
                compute(call, "mov.u64", address, callee),
                compute(call, "setp.eq.u64", same, target, address),
                perform(call, "branch", same, taken, other),
            ]
            blocks += [taken, *self.enter(caller, call, self.routines[callee], taken, after), other]
            at = other
        at.instructions += [call, perform(call, "bra", after)]
        return [*blocks, after]

    def enter(
        self, caller: _Routine, call: Instruction, callee: _Routine, at: Block, after: Block
    ) -> list[Block]:
        results, _, arguments = call.operands
        assert isinstance(results, Vector) and isinstance(arguments, Vector)
        if len(arguments.items) != len(callee.parameters) or len(results.items) != len(
            callee.results
        ):
            raise call.error(f"the call does not match the declaration of {callee.source.name}")
        saved = caller.saved.get(call, []) if caller.source in self.below[callee.source] else []
        going, back = self.block(), self.block()
        for register in saved:
            at.instructions += self.spill(call, register, caller.offsets[register], restore=False)
        given = []
        for actual in arguments.items:  # in recursion, one argument may be another's parameter
            given.append(self.register(actual.type) if type(actual) is Register else actual)
            at.instructions += move(call, given[-1], actual, "") if given[-1] is not actual else []
        end, full = self.register(U64), self.register(PRED)
        at.instructions += [
            compute(call, "add.u64", self.frame, self.frame, caller.size),
            compute(call, "add.u64", end, self.frame, callee.size),
            compute(call, "setp.gt.u64", full, end, self.limit),
            perform(call, "branch", full, self.overflow, going),
        ]
        for block, pairs in (
            (going, zip(callee.parameters, given, strict=True)),
            (back, zip(results.items, callee.results, strict=True)),
        ):
            for target, source in pairs:
                block.instructions += self.in_frame(
                    callee, move(call, target, source, self.register(U32).name + ".")
                )
        going.instructions += [
            compute(call, "mov.u32", callee.site, len(callee.returns)),
            perform(call, "bra", callee.blocks[0]),
        ]
        callee.returns.append(back)
        back.instructions.append(compute(call, "add.s64", self.frame, self.frame, -caller.size))
        for register in saved:
            back.instructions += self.spill(call, register, caller.offsets[register], restore=True)
        back.instructions.append(perform(call, "bra", after))
        return [going, back]

    def spill(
        self, at: Instruction, register: Register, offset: int, restore: bool
    ) -> list[Instruction]:
        place = Address(self.frame, offset)
        word = self.register(U32) if register.type is PRED else register
        type = f"b{word.type.bits}"
        if restore:
            test = [compute(at, "setp.ne.u32", register, word, 0)] if word is not register else []
            return [compute(at, f"ld.local.{type}", word, place), *test]
        number = [compute(at, "selp.u32", word, 1, 0, register)] if word is not register else []
        return [*number, perform(at, f"st.local.{type}", place, word)]

    def in_frame(self, routine: _Routine, ops: list[Instruction]) -> list[Instruction]:
        """The instructions, with the routine's variables reached through the frame pointer."""
        done = []
        for op in ops:
            operands = list(op.operands)
            for index, operand in enumerate(operands):
                base, offset = (
                    (operand.base, operand.offset) if type(operand) is Address else (operand, 0)
                )
                if type(base) is Variable and base in routine.offsets:
                    address, takes_it = self.register(U64), op.opcode.name in ("mov", "cvta")
                    done.append(
                        compute(op, "add.u64", address, self.frame, routine.offsets[base] + offset)
                    )
                    if not takes_it and not op.opcode.space:
                        local, address = address, self.register(U64)
                        done.append(compute(op, "cvta.local.u64", address, local))
                    operands[index] = (
                        Address(address) if type(operand) is Address and not takes_it else address
                    )
            op.operands = tuple(operands)
            done.append(op)
        return done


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


def _live_across_calls(routine: _Routine) -> dict[Instruction, set[Register]]:
    """For each call, the registers that it does not write and that may be read after it."""
    at_entry: dict[Block, set[Register]] = {block: set() for block in routine.blocks}
    results = {result for result in routine.results if type(result) is Register}
    found, changed = {}, True
    while changed:
        changed = False
        for block in reversed(routine.blocks):
            live = set(results) if block.instructions[-1].opcode.name == "ret" else set()
            live = live.union(*(at_entry[successor] for successor in successors(block)))
            for op in reversed(block.instructions):
                live.difference_update(written(op))
                if op.opcode.name == "call":
                    found[op] = set(live)
                live.update(read(op))
            changed |= live != at_entry[block]
            at_entry[block] = live
    return found
