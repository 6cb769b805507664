"""Find the branches after which threads may wait for one another in different places.

A wave runs each block once in a round of its loops, with all the lanes that come to it in that
round. So lanes that part at a branch are together again at the first block which all their paths
share. Only an operation before that block can run without its partners, and it does so only if
they are on their way to one of its kind. Lanes that will wait at none do not count.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import permutations

from ptxc.ir.flow import Flow, reachable
from ptxc.ir.nodes import Block, Instruction
from ptxc.passes.analysis.liveness import members


@dataclass(frozen=True)
class Parting:
    """Some threads of a branch go to `side`, and some to `other`."""

    branch: Block
    side: Block
    other: Block
    early: list[Instruction]  # where those of `side` may wait before the two have met again
    awaited: list[Instruction]  # where the others may wait next
    repeated: set[Instruction]  # those of `early` that the two may reach in different rounds


class Partings:
    def __init__(
        self,
        flow: Flow,
        waits: dict[Block, list[Instruction]],
        needs_all: Callable[[Instruction], bool],
    ) -> None:
        """No thread passes an instruction that `needs_all` while another waits elsewhere."""
        self._flow = flow
        self._steps = list(flow.rounds())
        self._index = {step: index for index, step in enumerate(self._steps)}
        self._ops: list[Instruction] = []  # each has a bit, in the order of the steps
        self._starts = []
        own: dict[Block, int] = {}
        stopping: set[Block] = set()
        for block, again in self._steps:
            self._starts.append(len(self._ops))
            for op in () if again else waits.get(block, ()):
                if block not in stopping:
                    own[block] = own.get(block, 0) | 1 << len(self._ops)
                    stopping.update([block] if needs_all(op) else ())
                self._ops.append(op)
        self._starts.append(len(self._ops))
        self._bits = {op: 1 << index for index, op in enumerate(self._ops)}
        # Where a thread that enters each block may wait, up to where it must wait for all.
        self._next = {block: own.get(block, 0) for block in flow.order}
        changed = True
        while changed:
            changed = False
            for block in reversed(flow.order):
                found = self._next[block]
                for successor in () if block in stopping else flow.successors[block]:
                    found |= self._next[successor]
                changed |= found != self._next[block] and block in flow.loops
                self._next[block] = found

    def of(self, family: Iterable[Instruction]) -> Iterator[Parting]:
        """For instructions that can meet one another."""
        flow, kind = self._flow, sum(self._bits[op] for op in family)
        ahead = {block: bits & kind for block, bits in self._next.items() if bits & kind}
        meetings: list[int] = []
        for branch in flow.order:
            sides = [side for side in flow.successors[branch] if side in ahead]
            if len(sides) < 2:
                continue
            early = repeated = kind
            if flow.is_reducible:
                meetings = meetings or self._meetings(ahead)
                early, repeated = self._before_meeting(branch, meetings)
                if any(ahead[side] & early for side in sides):
                    early &= self._on_the_way(branch, meetings)
            for side, other in permutations(sides, 2):
                if first := ahead[side] & early:
                    lists = (list(members(bits, self._ops)) for bits in (first, ahead[other]))
                    again = set(members(first & repeated, self._ops))
                    yield Parting(branch, side, other, next(lists), next(lists), again)

    def _meetings(self, ahead: dict[Block, int]) -> list[int]:
        """For each step, the next one that all paths from it share, of those to such a wait."""
        flow, end = self._flow, len(self._steps)
        found = [end] * end
        for index in reversed(range(end)):
            block, again = self._steps[index]
            edges = flow.exits(block) if again else [(block, to) for to in flow.successors[block]]
            first, *others = [
                self._index[to, flow.goes_back(source, to)] for source, to in edges if to in ahead
            ] or [end]
            for other in others:
                while first != other:
                    first, other = found[min(first, other)], max(first, other)
            found[index] = first
        return found

    def _before_meeting(self, branch: Block, meetings: list[int]) -> tuple[int, int]:
        """The waits before a branch's sides meet, and those in the loops around it."""
        index = self._index[branch, False]
        meeting = meetings[index]

        def between(first: int, end: int) -> int:
            return (1 << self._starts[end]) - (1 << self._starts[first])

        first, repeated = index + 1, 0
        for header in self._flow.enclosing.get(branch, ()):
            start, again = self._index[header, False], self._index[header, True]
            repeated |= between(start, again)
            first = min(first, start) if again < meeting else first
        return between(first, meeting), repeated

    def _on_the_way(self, branch: Block, meetings: list[int]) -> int:
        """The order also puts between a branch and its meeting what is on no path between them."""
        flow, index = self._flow, meetings[self._index[branch, False]]
        if index == len(self._steps):
            return -1
        meeting = self._steps[index][0]

        def onward(block: Block) -> list[Block]:
            return [to for to in flow.successors[block] if to is not meeting]

        steps = (self._index[block, False] for block in reachable(onward(branch), onward))
        return sum((1 << self._starts[k + 1]) - (1 << self._starts[k]) for k in steps)
