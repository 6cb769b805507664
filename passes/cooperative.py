"""Give the cooperative schedule to the kernels that lockstep execution would get wrong.

Needs waiting functions inlined and special registers lowered. Such a kernel, or a function that
could not be inlined, is cut wherever a thread may have to wait, and `Scheduler` runs the pieces.
Afterwards every barrier that is left is for the whole block, and the lanes that a warp operation
names reach it together.
"""

from __future__ import annotations

import math

from ptxc.diagnostics import PtxError
from ptxc.ir.calls import CallGraph
from ptxc.ir.flow import reachable, successors
from ptxc.ir.nodes import Block, Function, Immediate, Instruction, Module
from ptxc.passes.hazards import Hazards
from ptxc.passes.polling import releases_itself
from ptxc.passes.scheduler import Scheduler
from ptxc.passes.synchronisation import FULL_MASK, Waits, is_aligned, thread_count, waits
from ptxc.passes.traversal import instructions, refuse, sound_functions
from ptxc.targets import Target

_OUT_OF_REACH = "in a function that is recursive or called by address"
_ADVICE = "threads can be rescheduled only in a kernel and the functions that it calls directly"


def schedule_cooperatively(module: Module, target: Target) -> None:
    hidden = _waits_behind_calls(module)
    for function in sound_functions(module):
        _drop_needless_counts(function)
        as_barriers = {call for call, kinds in hidden.items() if Waits.BARRIER in kinds}
        hazards = Hazards(function, target.wave_size, as_barriers)
        if not (found := hazards.find()):
            continue
        op, reason = found
        try:
            if not function.is_kernel:
                _check_self_contained(hazards)
            _reschedule(function, hazards, hidden)
            function.cooperative = f"{reason} at line {op.line}"
        except PtxError as error:
            refuse(function, error)


def _check_self_contained(hazards: Hazards) -> None:
    """A function's schedule takes in only the lanes that made the call, until all have returned."""
    if hazards.counted:
        raise hazards.counted[0].error(f"a barrier with a thread count, {_OUT_OF_REACH}", _ADVICE)
    for header, poll in hazards.polling.items():
        if not releases_itself(hazards.flow, hazards.defined, header, poll):
            raise poll.error(f"a loop that waits for other code, {_OUT_OF_REACH}", _ADVICE)


def _waits_behind_calls(module: Module) -> dict[Instruction, set[Waits | None]]:
    """For each call that is left, how what it reaches may wait."""
    callees = [function for function in sound_functions(module) if not function.is_kernel]
    kinds = {f: {waits(op.opcode) for op in instructions(f)} - {None} for f in callees}
    if not any(kinds.values()):
        return {}
    calls, found = CallGraph(module), {}
    for op in (op for f in sound_functions(module) for op in instructions(f)):
        if op.opcode.name == "call":
            direct = (
                [op.operands[1]] if isinstance(op.operands[1], Function) else calls.address_taken
            )
            reached = {below for callee in direct for below in (callee, *calls.below(callee))}
            found[op] = {kind for callee in reached for kind in kinds.get(callee, ())}
    return found


def _drop_needless_counts(function: Function) -> None:
    if "reqntid" not in function.directives:
        return
    barriers = [op for op in instructions(function) if waits(op.opcode) is Waits.BARRIER]
    if any("arrive" in op.opcode.modifiers for op in barriers):
        return
    for op in barriers:
        count = thread_count(op)
        if isinstance(count, Immediate) and count.value >= math.prod(
            function.directives["reqntid"]
        ):
            op.operands = (*op.operands[: op.results + 1], *op.operands[op.results + 2 :])


def _reschedule(
    kernel: Function, hazards: Hazards, hidden: dict[Instruction, set[Waits | None]]
) -> None:
    cuts, split = _choose_cuts(hazards)
    for op in instructions(kernel):
        kinds = hidden.get(op, set())
        if Waits.BARRIER in kinds or (op in split and kinds & {Waits.MEMBERS, Waits.WARP}):
            raise op.error(
                f"threads on different paths wait for one another {_OUT_OF_REACH}", _ADVICE
            )
        if op.opcode.name == "alloca":
            message = "alloca is not supported in a kernel whose threads wait for one another"
            raise op.error(message, "a wave has one stack pointer; use an array of a fixed size")
    flow = hazards.flow
    scheduler = Scheduler(kernel, software_barriers=bool(hazards.counted))
    pieces = {block: scheduler.cut(block, cuts) for block in flow.order}
    for header, body in reversed(flow.loops.items()):
        # A loop that is entered in the middle, where a thread resumes, must not stay a loop.
        parts = {piece for block in body for piece in pieces[block]}
        resumed = len(parts) > len(body) or any(b in hazards.polling for b in body)
        if resumed and _is_on_cycle(header, parts):
            latches = [
                pieces[b][-1] for b in flow.predecessors[header] if flow.goes_back(b, header)
            ]
            scheduler.yield_before(header, latches)
    scheduler.finish()


def _is_on_cycle(header: Block, parts: set[Block]) -> bool:
    def inside(block: Block) -> set[Block]:
        return parts.intersection(successors(block))

    return header in reachable(inside(header), inside)


def _choose_cuts(hazards: Hazards) -> tuple[set[Instruction], set[Instruction]]:
    """Where threads must stop and wait, and the instructions that a split warp may reach.

    A warp that waits as one stays in step, so its warp operations need no cut until it is split.
    """
    flow = hazards.flow
    warps = hazards.uniformity()
    waiting = {block for sites in hazards.sites.values() for block in sites.values()}
    splitting = {
        header
        for header, body in flow.loops.items()
        if body & waiting and header in warps.divided and not hazards.holds_whole_warp(header)
    }
    cuts, split = set(hazards.sites[Waits.BARRIER]) | hazards.meeting, set()
    arrives_split = dict.fromkeys(flow.order, False)
    work = flow.order[::-1]
    while work:
        block = work.pop()
        apart = arrives_split[block]
        for op in block.instructions:
            kind = waits(op.opcode)
            if apart:
                split.add(op)
                if kind in (Waits.MEMBERS, Waits.WARP):
                    cuts.add(op)
            if op in cuts and kind is Waits.MEMBERS:
                apart = op in hazards.meeting or hazards.mask(op) != FULL_MASK
            elif op in cuts:
                apart = kind is Waits.BARRIER and not is_aligned(op.opcode)
        for successor in flow.successors[block]:
            # Lanes that leave such a loop go on ahead of those that yield in it.
            if (apart or successor in splitting) and not arrives_split[successor]:
                arrives_split[successor] = True
                work.append(successor)
    return cuts, split
