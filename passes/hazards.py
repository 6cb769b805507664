"""Find what lockstep execution of a wave would get wrong.

A wave runs the two sides of a branch one after the other, and a loop until its last lane leaves.
That differs from NVIDIA's independent threads only where lanes wait for lanes of their own wave
that are somewhere else: at another barrier, at another warp operation, or in a polling loop.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations, product

from ptxc.ir.flow import Flow, reachable
from ptxc.ir.nodes import Block, Function, Instruction, Operand, Register
from ptxc.ir.registers import Definitions, constant, definitions, original
from ptxc.passes.polling import may_starve, polling_loops
from ptxc.passes.synchronisation import (
    FULL_MASK,
    Waits,
    is_aligned,
    is_visible_write,
    thread_count,
    waits,
)
from ptxc.passes.uniformity import WARP, Uniformity

Sites = dict[Instruction, Block]
# Where a thread next waits: an instruction, or some instruction in the next round of a loop.
Stop = Instruction | Block


class Hazards:
    def __init__(self, function: Function, wave_size: int) -> None:
        self.function, self.wave_size = function, wave_size
        self.sites: dict[Waits, Sites] = {kind: {} for kind in Waits}
        for block in function.blocks:
            for op in block.instructions:
                if kind := waits(op.opcode):
                    self.sites[kind][op] = block
        self._uniformities: dict[tuple[int, bool], Uniformity] = {}

    @cached_property
    def flow(self) -> Flow:
        return Flow(self.function)

    @cached_property
    def defined(self) -> Definitions:
        return definitions(self.function)

    def uniformity(self, threads: int = WARP, trusting: bool = False) -> Uniformity:
        if (threads, trusting) not in self._uniformities:
            found = Uniformity(self.function, self.flow, self.defined, threads, trusting)
            self._uniformities[threads, trusting] = found
        return self._uniformities[threads, trusting]

    def find(self) -> tuple[Instruction, str] | None:
        """The first instruction that needs the cooperative schedule, and why."""
        return next(self._reasons(), None)

    def _reasons(self) -> Iterator[tuple[Instruction, str]]:
        if self.counted:
            yield self.counted[0], "a barrier for a part of the block"
        for header, poll in self.polling.items():
            within_warps = self.wave_size == WARP and self.holds_whole_warp(header)
            # What a function's caller has set aside cannot be seen from here.
            if not self.function.is_kernel or (
                not within_warps and may_starve(self.flow, header, self.uniformity(self.wave_size))
            ):
                yield poll, "a loop that waits for another thread"
        if self.meeting:
            yield (
                min(self.meeting, key=lambda op: op.line),
                "warp operations that meet across branches",
            )
        barriers = self.sites[Waits.BARRIER]
        if self.wave_size > WARP or not all(is_aligned(op.opcode) for op in barriers):
            for block, stops in self._partings(barriers):
                if block in self.uniformity(self.wave_size).diverging:
                    named = (
                        stop for pair in stops for stop in pair if isinstance(stop, Instruction)
                    )
                    yield (
                        next(named, block.instructions[-1]),
                        "threads of a wave at different barriers",
                    )
        for block, write in self._writes_before_exits():
            if block in self.uniformity(self.wave_size).diverging:
                yield write, "a write by threads that exit while others wait at a barrier"

    def _writes_before_exits(self) -> Iterator[tuple[Block, Instruction]]:
        """A barrier waits for threads to arrive or exit, so their last writes are seen after it."""
        waiting = set(self.sites[Waits.BARRIER].values())
        if not waiting:
            return
        flow = self.flow
        leading = reachable(waiting, flow.predecessors.__getitem__)
        following = reachable(waiting, flow.successors.__getitem__)
        for block in flow.order:
            sides = [side for side in flow.successors[block] if side not in leading]
            if sides and len(sides) < len(flow.successors[block]):
                apart = reachable(sides, lambda b: set(flow.successors[b]) - following) - following
                ops = (
                    op
                    for b in sorted(apart, key=flow.position.__getitem__)
                    for op in b.instructions
                )
                if write := next((op for op in ops if is_visible_write(op)), None):
                    yield block, write

    @cached_property
    def counted(self) -> list[Instruction]:
        return [op for op in self.sites[Waits.BARRIER] if thread_count(op) is not None]

    @cached_property
    def polling(self) -> dict[Block, Instruction]:
        polls = self.sites[Waits.POLL]
        return polling_loops(self.flow, self.defined, polls) if polls and self.flow.loops else {}

    def mask(self, op: Instruction) -> int | Operand:
        known = constant(op.operands[-1], self.defined)
        return original(op.operands[-1], self.defined) if known is None else known

    def holds_whole_warp(self, header: Block) -> bool:
        """Whether a loop has an operation of the whole warp, and all lanes leave it together."""
        members, body = self.sites[Waits.MEMBERS], self.flow.loops[header]
        whole = any(block in body and self.mask(op) == FULL_MASK for op, block in members.items())
        return whole and header not in self.uniformity(trusting=True).ragged_loops

    @cached_property
    def meeting(self) -> set[Instruction]:
        """The warp operations whose partners may be at another instruction, or in another round."""
        found: set[Instruction] = set()
        for sites in self._families():
            for block, stops in self._partings(sites):
                splits = block in self.uniformity().diverging
                if splits and any(self._may_meet(block, *pair, sites) for pair in stops):
                    found.update(sites)
                    break
        return found

    def _families(self) -> Iterator[Sites]:
        """Operations meet only their like, with the same mask."""
        alike: dict[object, dict[int | None, Sites]] = {}
        for op, block in self.sites[Waits.MEMBERS].items():
            mask = self.mask(op)
            own = mask if self._taken_at(op) else None
            kind = op.opcode.name, op.opcode.modifiers, op.opcode.types, own
            alike.setdefault(kind, {}).setdefault(mask if isinstance(mask, int) else None, {})[
                op
            ] = block
        for by_mask in alike.values():
            for known, sites in by_mask.items():
                if known is not None or len(by_mask) == 1:
                    yield sites | by_mask.get(None, {})

    def _taken_at(self, op: Instruction) -> list[Block]:
        """Where `activemask` gave the operation its mask, if nothing else does."""
        mask = self.mask(op)
        writers = self.defined.get(mask, []) if isinstance(mask, Register) else []
        if any(writer.opcode.name != "activemask" for writer in writers):
            return []
        return [self._active_masks[writer] for writer in writers]

    @cached_property
    def _active_masks(self) -> Sites:
        blocks = self.function.blocks
        return {op: b for b in blocks for op in b.instructions if op.opcode.name == "activemask"}

    def _may_meet(self, branch: Block, first: Stop, second: Stop, sites: Sites) -> bool:
        if taken := self._taken_at(next(iter(sites))):
            # It names lanes that were together then, so only a branch since can have parted them.
            rounds = [self.flow.loops[stop] for stop in (first, second) if isinstance(stop, Block)]
            if not any(
                self._leads_to(block, branch) and not any(block in body for body in rounds)
                for block in taken
            ):
                return False
        if isinstance(first, Instruction) and isinstance(second, Instruction):
            one, other = sites[first], sites[second]
            if not self._leads_to(one, other) and not self._leads_to(other, one):
                return True
            if self.mask(first) != self.mask(second):
                return False
        # One side only skips ahead. Nearly always it is whole warps that do.
        return branch in self.uniformity(trusting=True).diverging

    def _leads_to(self, source: Block, target: Block) -> bool:
        return bool(self._descendants[source] >> self.flow.position[target] & 1)

    @cached_property
    def _descendants(self) -> dict[Block, int]:
        found: dict[Block, int] = {}
        for block in reversed(self.flow.order):
            found[block] = 1 << self.flow.position[block]
            for successor in self.flow.successors[block]:
                if successor is not block:
                    found[block] |= found.get(successor, 0)
        return found

    def _partings(self, sites: Sites) -> Iterator[tuple[Block, Iterator[tuple[Stop, Stop]]]]:
        """The branches whose sides wait next in different places, each with such pairs of places.

        Sides that wait in the same places have met again by then, and one that ends waits nowhere.
        """
        if not sites:
            return
        flow = self.flow
        own: dict[Block, Instruction] = {}
        for op, block in sorted(sites.items(), key=lambda site: site[0].line):
            own.setdefault(block, op)
        repeating = {header for block in own for header in flow.enclosing.get(block, ())}
        stops: dict[Block, frozenset[Stop]] = {block: frozenset([op]) for block, op in own.items()}

        def along(source: Block, target: Block) -> frozenset[Stop]:
            if target in repeating and flow.goes_back(source, target):
                return frozenset([target])
            return stops.get(target, frozenset())

        changed = True
        while changed:
            changed = False
            for block in reversed(flow.order):
                if block not in own and flow.successors[block]:
                    first, *others = (along(block, to) for to in flow.successors[block])
                    merged = (
                        first if all(other is first for other in others) else first.union(*others)
                    )
                    if len(merged) > len(stops.get(block, ())):
                        # One sweep is enough unless a loop that does not wait leads back here.
                        stops[block] = merged
                        changed |= block in flow.loops and block not in repeating
        for block in flow.order:
            if len(flow.successors[block]) < 2:
                continue
            sides = dict.fromkeys(along(block, to) for to in flow.successors[block])
            for left, right in combinations(filter(None, sides), 2):
                yield block, _differing_pairs(left, right)


def _differing_pairs(left: frozenset[Stop], right: frozenset[Stop]) -> Iterator[tuple[Stop, Stop]]:
    for x, y in product(sorted(left, key=_place), sorted(right, key=_place)):
        if x is not y and (x not in right or y not in left):
            yield x, y


def _place(stop: Stop) -> int:
    return (stop if isinstance(stop, Instruction) else stop.instructions[0]).line
