"""Find the loops that may be waiting for another thread's write, and those that could starve it.

After ElTantawy and Aamodt, "MIMD synchronization on SIMT architectures" (MICRO 2016): a loop that
polls memory hangs a wave if the write that it waits for is to come from lanes that the wave has
set aside until the loop ends.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

from ptxc.ir.calls import CallGraph
from ptxc.ir.flow import Flow, reachable
from ptxc.ir.nodes import Address, Block, Function, Instruction, Module, Negated, Operand, Register
from ptxc.ir.registers import Definitions, constant, read, written
from ptxc.passes.synchronisation import Waits, is_visible_write, thread_count, waits
from ptxc.passes.traversal import instructions
from ptxc.passes.uniformity import Uniformity


def watching_functions(module: Module) -> set[Function]:
    """The functions that may tell their caller what another thread has written."""
    direct = {f for f in module.functions if not f.is_kernel and _uses_a_poll(f)}
    if not direct:
        return direct
    calls = CallGraph(module)
    return {f for f in module.functions if not f.is_kernel and direct & {f, *calls.below(f)}}


def _uses_a_poll(function: Function) -> bool:
    ops = list(instructions(function))
    polled = {r for op in ops if waits(op.opcode) is Waits.POLL for r in written(op)}
    return bool(polled) and not polled.isdisjoint(
        (*function.results, *(register for op in ops for register in read(op)))
    )


def polling_calls(function: Function, watching: set[Function]) -> dict[Instruction, Block]:
    """The calls that may reach one of `watching`, and so poll as a load does."""
    return {
        op: block
        for block in (function.blocks if watching else ())
        for op in block.instructions
        if op.opcode.name == "call"
        and (not isinstance(op.operands[1], Function) or op.operands[1] in watching)
    }


def polling_loops(
    flow: Flow, defined: Definitions, polls: dict[Instruction, Block]
) -> dict[Block, Instruction]:
    """The header of each such loop, with a poll that one of its branches depends on."""
    found = {}
    headers = {header for block in polls.values() for header in flow.enclosing.get(block, ())}
    for header in sorted(headers, key=flow.position.__getitem__):
        body = sorted(flow.loops[header], key=flow.position.__getitem__)
        for poll in _deciding(body, body, defined):
            if poll not in polls:
                continue
            nearest = flow.loops[flow.enclosing[polls[poll]][-1]]
            if _hands_out_numbers(poll, body, defined):
                continue
            # A loop around a retry loop may still wait for the value that it returns.
            around = [block for block in body if block not in nearest]
            if not _retries(poll, nearest, defined) or poll in _deciding(around, body, defined):
                found[header] = poll
                break
    return found


def _deciding(blocks: list[Block], body: list[Block], defined: Definitions) -> list[Instruction]:
    """The instructions of a loop that these blocks' branches depend on, through the stack too."""
    ops = [op for block in body for op in block.instructions]
    inside = set(ops)
    found = [op for b in blocks if (op := b.instructions[-1]).opcode.name in ("branch", "brx")]
    seen = set(found)
    stores = [op for op in ops if op.opcode.name in ("st", "call") and _may_be_own(op)]
    for op in found:
        sources = [s for register in read(op) for s in defined.get(register, ()) if s in inside]
        if op.opcode.name in ("ld", "call") and _may_be_own(op):
            sources, stores = sources + stores, []
        for source in sources:
            if source not in seen:
                seen.add(source)
                found.append(source)
    return found


def _may_be_own(op: Instruction) -> bool:
    return op.opcode.space in ("", "local")


def _hands_out_numbers(poll: Instruction, body: list[Block], defined: Definitions) -> bool:
    """Whether it is a queue's counter, which ends a loop by passing a limit.

    Adding nothing is a load. Adding and then undoing, or until it finds zero, is a lock.
    """
    if poll.opcode.name != "atom" or not poll.opcode.which("add", "inc"):
        return False
    address, operand = poll.operands[1:3]
    others = (op for block in body for op in block.instructions if op is not poll)
    if constant(operand, defined) == 0 or any(
        op.opcode.name in ("atom", "red") and op.operands[op.results] == address for op in others
    ):
        return False

    def seeks_one_value(test: Instruction) -> bool | None:
        pair = test.operands[1:3]
        exact = test.opcode.which("eq", "ne") or any(constant(x, defined) in (0, 1) for x in pair)
        return True if exact and any(poll in _copied_from(x, defined) for x in pair) else None

    tests = (test for test, _ in _exits(set(body)))
    return all(_outcome(test, seeks_one_value, defined) is None for test in tests)


def _retries(poll: Instruction, body: set[Block], defined: Definitions) -> bool:
    """Whether it is a compare-and-swap that repeats only because another thread's succeeded.

    It expects what the loop last saw, and the loop ends when that is what it finds.
    """
    if poll.opcode.name != "atom" or "cas" not in poll.opcode.modifiers:
        return False
    expected = _copied_from(poll.operands[2], defined)
    if not any(op in expected for block in body for op in block.instructions):
        return False

    def on_success(test: Instruction) -> bool | None:
        sides = [_copied_from(operand, defined) for operand in test.operands[1:3]]
        relation = test.opcode.which("eq", "ne", "equ", "neu")
        compares = relation and any(poll in x and y == expected for x, y in (sides, sides[::-1]))
        return relation.startswith("eq") if compares else None

    return any(_outcome(test, on_success, defined) is leaves for test, leaves in _exits(body))


def _exits(body: set[Block]) -> Iterator[tuple[Operand, bool]]:
    """The predicate of each branch out of a loop, and the value with which it leaves."""
    for block in body:
        if (last := block.instructions[-1]).opcode.name == "branch":
            test, *sides = last.operands
            yield from ((test, k == 0) for k, side in enumerate(sides) if side not in body)


def _outcome(
    test: Operand,
    assume: Callable[[Instruction], bool | None],
    defined: Definitions,
    depth: int = 8,
) -> bool | None:
    """A predicate's value, if it follows from what `assume` says of each `setp`."""
    if isinstance(test, Negated):
        value = _outcome(test.operand, assume, defined, depth)
        return None if value is None else not value
    if not depth or not isinstance(test, Register) or len(defined.get(test, ())) != 1:
        return None
    (op,) = defined[test]
    name = op.opcode.name
    if name == "setp":
        return assume(op) if len(op.operands) == 3 and op.operands[0] is test else None
    if name not in ("mov", "not", "and", "or"):
        return None
    values = {_outcome(source, assume, defined, depth - 1) for source in op.operands[1:]}
    if name in ("and", "or") and (name == "or") in values:
        return name == "or"
    return None if None in values else values.pop() != (name == "not")


def _copied_from(operand: Operand, defined: Definitions) -> set[Instruction]:
    """The loads and atomics whose results the operand holds unchanged; none if it holds others."""
    found = set()
    holders = [operand]
    for holder in holders:
        if not isinstance(holder, Register) or holder not in defined:
            return set()
        for op in defined[holder]:
            if op.opcode.name in ("mov", "cvt") and (sources := read(op)):
                holders += (source for source in sources if source not in holders)
            elif op.opcode.name in ("ld", "atom") and op.opcode.space in ("", "global", "shared"):
                found.add(op)
            else:
                return set()
    return found


def releases_itself(flow: Flow, defined: Definitions, header: Block, poll: Instruction) -> bool:
    """Whether the code after a loop writes what the loop polls, as a lock's holder does."""
    if poll.opcode.name == "call":
        return False
    polled = _place(poll.operands[poll.results], defined)
    for block in reachable([header], flow.successors.__getitem__):
        for op in block.instructions:
            writes = op is not poll and op.opcode.name in ("st", "atom", "red")
            if writes and _place(op.operands[op.results], defined) == polled:
                return True
    return False


def _place(address: Operand, defined: Definitions) -> tuple[Operand | None, int]:
    """An address as the value that it was first computed from, and a constant."""
    assert isinstance(address, Address)
    base: Operand | None = address.base
    offset, seen = address.offset, set()
    while isinstance(base, Register) and base not in seen and len(defined.get(base, ())) == 1:
        seen.add(base)
        (op,) = defined[base]
        step = constant(op.operands[2], defined) if op.opcode.name in ("add", "offset") else None
        if step is None and op.opcode.name not in ("mov", "cvta"):
            break
        base, offset = op.operands[1], offset + (step or 0)
    return base, offset


def may_starve(flow: Flow, header: Block, uniformity: Uniformity) -> bool:
    """Whether lanes that are set aside while this loop runs have a write still to make."""
    body = flow.loops[header]
    before = reachable(
        [header], lambda b: (p for p in flow.predecessors[b] if not flow.goes_back(p, b))
    )
    parked = [
        successor
        for block in before - body
        if block in uniformity.diverging or block in uniformity.divided
        for successor in flow.successors[block]
        if successor not in before or flow.goes_back(block, successor)
    ]
    if body & uniformity.diverging:
        parked.append(header)
    for outer in uniformity.ragged_loops.intersection(flow.enclosing[header]):
        around = flow.loops[outer]
        parked += (to for block in around for to in flow.successors[block] if to not in around)
    writing = False

    def onward(block: Block) -> list[Block]:
        nonlocal writing
        for op in block.instructions:
            # They could not pass a barrier before the loop ended on NVIDIA either.
            if waits(op.opcode) is Waits.BARRIER and thread_count(op) is None:
                return []
            writing |= is_visible_write(op)
        return flow.successors[block]

    reachable(parked, onward)
    return writing
