"""Find the loops that may be waiting for another thread's write, and those that could starve it.

After ElTantawy and Aamodt, "MIMD synchronization on SIMT architectures" (MICRO 2016): a loop that
polls memory hangs a wave if the write that it waits for is to come from lanes that the wave has
set aside until the loop ends.
"""

from __future__ import annotations

from ptxc.ir.flow import Flow, reachable
from ptxc.ir.nodes import Address, Block, Instruction, Operand, Register
from ptxc.ir.registers import Definitions, constant, read
from ptxc.passes.synchronisation import Waits, is_visible_write, thread_count, waits
from ptxc.passes.uniformity import Uniformity


def polling_loops(
    flow: Flow, defined: Definitions, polls: dict[Instruction, Block]
) -> dict[Block, Instruction]:
    """The header of each such loop, with a poll that one of its branches depends on."""
    found = {}
    headers = {header for block in polls.values() for header in flow.enclosing.get(block, ())}
    for header in sorted(headers, key=flow.position.__getitem__):
        body = sorted(flow.loops[header], key=flow.position.__getitem__)
        ops = [op for block in body for op in block.instructions]
        for poll in _deciding(ops, defined):
            if poll in polls and not _makes_progress(poll, set(ops), defined):
                found[header] = poll
                break
    return found


def _deciding(ops: list[Instruction], defined: Definitions) -> list[Instruction]:
    """The instructions of a loop that its branches depend on, through the stack too."""
    inside = set(ops)
    found = [op for op in ops if op.opcode.name in ("branch", "brx")]
    seen = set(found)
    stores = [op for op in ops if op.opcode.name == "st" and op.opcode.space in ("", "local")]
    for op in found:
        sources = [s for register in read(op) for s in defined.get(register, ()) if s in inside]
        if op.opcode.name in ("ld", "call") and op.opcode.space in ("", "local"):
            sources, stores = sources + stores, []
        for source in sources:
            if source not in seen:
                seen.add(source)
                found.append(source)
    return found


def _makes_progress(poll: Instruction, inside: set[Instruction], defined: Definitions) -> bool:
    """Whether repeating an atomic operation needs no help from another thread."""
    if poll.opcode.name != "atom":
        return False
    address, operand = poll.operands[1:3]
    if "cas" in poll.opcode.modifiers:
        # It fails only because another thread succeeded. A lock compares with a fixed value.
        return _is_copy_of_memory(operand, defined, set())
    # A queue hands out numbers. Adding nothing is a load, and adding then undoing is a lock.
    alone = not any(
        op.opcode.name in ("atom", "red") and op.operands[op.results] == address
        for op in inside - {poll}
    )
    return bool(poll.opcode.which("add", "inc")) and constant(operand, defined) != 0 and alone


def _is_copy_of_memory(operand: Operand, defined: Definitions, seen: set[Register]) -> bool:
    """Whether the operand only ever holds, unchanged, what a load or an atomic returned."""
    if not isinstance(operand, Register) or operand not in defined:
        return False
    if operand in seen:
        return True
    seen.add(operand)
    for op in defined[operand]:
        if op.opcode.name in ("mov", "cvt") and (sources := read(op)):
            if not all(_is_copy_of_memory(source, defined, seen) for source in sources):
                return False
        elif op.opcode.name not in ("ld", "atom") or op.opcode.space not in (
            "",
            "global",
            "shared",
        ):
            return False
    return True


def releases_itself(flow: Flow, defined: Definitions, header: Block, poll: Instruction) -> bool:
    """Whether the code after a loop writes what the loop polls, as a lock's holder does."""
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
