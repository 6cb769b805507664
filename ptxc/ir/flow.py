"""The control-flow graph of a normalized function: order, dominators and loops."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TypeVar

from ptxc.ir.nodes import Block, Function, Vector

Node = TypeVar("Node")


def successors(block: Block) -> list[Block]:
    last = block.instructions[-1]
    if last.opcode.name == "brx":
        assert isinstance(last.operands[1], Vector)
        return list(dict.fromkeys(b for b in last.operands[1].items if type(b) is Block))
    return [operand for operand in last.operands if type(operand) is Block]


def reachable(starts: Iterable[Node], edges: Callable[[Node], Iterable[Node]]) -> set[Node]:
    seen = set(starts)
    work = list(seen)
    while work:
        for node in edges(work.pop()):
            if node not in seen:
                seen.add(node)
                work.append(node)
    return seen


class Flow:
    """Covers the blocks that the entry reaches. `order` is a reverse postorder."""

    def __init__(self, function: Function) -> None:
        entry = function.blocks[0]
        self.successors = {entry: successors(entry)}
        self.order: list[Block] = []
        stack = [(entry, iter(self.successors[entry]))]
        while stack:
            block, rest = stack[-1]
            for successor in rest:
                if successor not in self.successors:
                    self.successors[successor] = successors(successor)
                    stack.append((successor, iter(self.successors[successor])))
                    break
            else:
                self.order.append(block)
                stack.pop()
        self.order.reverse()
        self.position = {block: index for index, block in enumerate(self.order)}

    @cached_property
    def predecessors(self) -> dict[Block, list[Block]]:
        found: dict[Block, list[Block]] = {block: [] for block in self.order}
        for block in self.order:
            for successor in self.successors[block]:
                found[successor].append(block)
        return found

    def goes_back(self, source: Block, target: Block) -> bool:
        return self.position[target] <= self.position[source]

    @cached_property
    def loops(self) -> dict[Block, set[Block]]:
        """For the target of each backward edge, the blocks on a cycle through such an edge.

        An irreducible loop counts too: its header is the entry that `order` meets first.
        """
        found = {}
        for header in self.order:
            if latches := self.latches(header):
                found[header] = self._loop(header, latches)
        return found

    @cached_property
    def enclosing(self) -> dict[Block, list[Block]]:
        """The headers of the loops that hold each block, outermost first."""
        found: dict[Block, list[Block]] = {}
        for header, body in self.loops.items():
            for block in body:
                found.setdefault(block, []).append(header)
        return found

    def _loop(self, header: Block, latches: list[Block]) -> set[Block]:
        first = self.position[header]

        def earlier(block: Block) -> list[Block]:
            sources = () if block is header else self.predecessors[block]
            return [source for source in sources if self.position[source] >= first]

        leading = reachable([header, *latches], earlier)
        return reachable([header], lambda block: leading.intersection(self.successors[block]))

    @cached_property
    def is_reducible(self) -> bool:
        """Whether every loop is entered at its header alone."""
        return all(
            self.dominates(header, latch) for header in self.loops for latch in self.latches(header)
        )

    def latches(self, header: Block) -> list[Block]:
        return [block for block in self.predecessors[header] if self.goes_back(block, header)]

    def exits(self, header: Block) -> list[tuple[Block, Block]]:
        """The edges that leave a loop."""
        body = self.loops[header]
        blocks = sorted(body, key=self.position.__getitem__)
        return [(block, to) for block in blocks for to in self.successors[block] if to not in body]

    def rounds(self) -> Iterator[tuple[Block, bool]]:
        """An order in which a wave may run a reducible graph: each loop's blocks lie together.

        After them comes its header again, with True, which stands for all later rounds.
        """

        def place(step: tuple[Block, bool]) -> list[int]:
            block, again = step
            around = [self.position[header] for header in self.enclosing.get(block, ())]
            return [*around, len(self.order) if again else self.position[block]]

        steps = [(block, False) for block in self.order] + [(each, True) for each in self.loops]
        return iter(sorted(steps, key=place))

    def dominates(self, first: Block, second: Block) -> bool:
        return self.dominated[second].start in self.dominated[first]

    def dominator(self, block: Block) -> Block:
        """The nearest block that every path to this one passes; the entry is its own."""
        return self.order[self._parents[self.position[block]]]

    @cached_property
    def dominated(self) -> dict[Block, range]:
        """Block `a` dominates `b` when `dominated[b].start in dominated[a]`."""
        parents = self._parents
        sizes = [1] * len(parents)
        for index in range(len(parents) - 1, 0, -1):
            sizes[parents[index]] += sizes[index]
        starts, free = [0] * len(parents), [1] * len(parents)
        for index in range(1, len(parents)):
            starts[index] = free[parents[index]]
            free[parents[index]] += sizes[index]
            free[index] = starts[index] + 1
        return {b: range(starts[i], starts[i] + sizes[i]) for i, b in enumerate(self.order)}

    @cached_property
    def _parents(self) -> list[int]:
        # Cooper, Harvey and Kennedy's iteration, on positions in `order`.
        sources = [[self.position[p] for p in self.predecessors[block]] for block in self.order]
        parents = [0] + [-1] * (len(sources) - 1)
        changed = True
        while changed:
            changed = False
            for index in range(1, len(sources)):
                common = -1
                for other in reversed(sources[index]):
                    if parents[other] < 0:
                        continue
                    while common >= 0 and other != common:
                        if other > common:
                            other = parents[other]
                        else:
                            common = parents[common]
                    common = other
                if parents[index] != common:
                    parents[index], changed = common, True
        return parents
