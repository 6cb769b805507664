"""Give the cooperative schedule to the kernels that lockstep execution would get wrong.

Needs waiting functions moved into their kernels, and special registers lowered. Such a kernel, or
one that an earlier pass marked, is cut wherever a thread may wait, and `Scheduler` runs the pieces.
Afterwards every barrier that is left is for the whole block, and the lanes that a warp operation
names reach it together.
"""

from __future__ import annotations

import math

from ptxc.diagnostics import PtxError
from ptxc.ir.flow import reachable, successors
from ptxc.ir.nodes import Block, Function, Immediate, Instruction, Module
from ptxc.passes.first_writes import split_first_writes
from ptxc.passes.hazards import Hazards
from ptxc.passes.polling import polling_calls, watching_functions
from ptxc.passes.scheduler import Scheduler
from ptxc.passes.synchronisation import FULL_MASK, Waits, is_aligned, thread_count, waits
from ptxc.passes.traversal import instructions, refuse, sound_functions
from ptxc.targets import Target


def schedule_cooperatively(module: Module, target: Target) -> None:
    watching = watching_functions(module)
    for function in sound_functions(module):
        _drop_needless_counts(function)
        hazards = _hazards(function, target, watching)
        # All that still runs in a function of its own is a lock that the function itself releases.
        if not function.is_kernel and not hazards.polling:
            continue
        if module.always_cooperative and function.is_kernel and any(hazards.sites.values()):
            function.cooperative = function.cooperative or "--cooperative always"
            hazards.polling = {
                header: poll
                for poll, block in hazards.sites[Waits.POLL].items()
                for header in hazards.flow.enclosing.get(block, ())
            }
        try:
            if function.cooperative:
                _reschedule(function, hazards, _every_wait(hazards))
            elif hazards.find():
                # Few kernels get this far, so only they pay for a closer look.
                split_first_writes(function, hazards.flow, hazards.defined)
                hazards = _hazards(function, target, watching)
                if found := hazards.find():
                    op, reason = found
                    _reschedule(function, hazards, _choose_cuts(hazards))
                    function.cooperative = f"{reason} at line {op.line}"
        except PtxError as error:
            refuse(function, error)


def _hazards(function: Function, target: Target, watching: set[Function]) -> Hazards:
    hazards = Hazards(function, target.wave_size)
    hazards.sites[Waits.POLL] |= polling_calls(function, watching)
    return hazards


def _every_wait(hazards: Hazards) -> set[Instruction]:
    return {op for kind, sites in hazards.sites.items() if kind is not Waits.POLL for op in sites}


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


def _reschedule(kernel: Function, hazards: Hazards, cuts: set[Instruction]) -> None:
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


def _choose_cuts(hazards: Hazards) -> set[Instruction]:
    """Where threads must stop and wait.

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
    cuts = set(hazards.sites[Waits.BARRIER]) | hazards.meeting
    arrives_split = dict.fromkeys(flow.order, False)
    work = flow.order[::-1]
    while work:
        block = work.pop()
        apart = arrives_split[block]
        for op in block.instructions:
            kind = waits(op.opcode)
            if apart and kind in (Waits.MEMBERS, Waits.WARP):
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
    return cuts
