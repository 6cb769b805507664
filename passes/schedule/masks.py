"""What is known of the lanes that a warp operation's mask names."""

from __future__ import annotations

from collections.abc import Iterator

from ptxc.grammar.effects import effects
from ptxc.ir.flow import reachable
from ptxc.ir.nodes import Block, Instruction, Operand, Register
from ptxc.passes.analysis.uniformity import Uniformity
from ptxc.passes.analysis.values import WARP, Table, Tables, Values

_MOST_THREADS = 1024


class Masks:
    def __init__(self, values: Values, width: int) -> None:
        """`width` divides %ntid.x."""
        self._values = values
        self._tables = Tables(values, _MOST_THREADS if width % WARP == 0 else 0)
        self._live: dict[tuple[Instruction, Block], set[Block]] = {}
        self._tiles: dict[Operand, int] = {}

    def of(self, op: Instruction) -> Operand:
        return self._values.original(op.operands[-1])

    def _table(self, op: Instruction) -> Table | None:
        return self._tables.of(self.of(op))

    def may_be_equal(self, one: Instruction, other: Instruction) -> bool:
        """Whether some thread may have the mask at one that a thread has at the other."""
        first, second = self._table(one), self._table(other)
        return first is None or second is None or not set(first).isdisjoint(second)

    def tile(self, op: Instruction) -> int:
        """The size of the aligned group of lanes that each thread's mask stays inside."""
        if (mask := self.of(op)) not in self._tiles:
            named = set(self._table(op) or [-1 % (1 << WARP)]) - {0}
            spans = (((x & -x).bit_length() - 1) ^ (x.bit_length() - 1) for x in named)
            self._tiles[mask] = 1 << max(spans, default=0).bit_length()
        return self._tiles[mask]

    def is_agreed(self, op: Instruction, warps: Uniformity) -> bool:
        """Whether the lanes that a thread names all have its mask, when they are here with it."""
        mask, block = self.of(op), self._values.home[op]
        if warps.is_uniform(op.operands[-1], block):
            return True
        if (source := self._values.maker(mask)) and _counts_lanes(source):
            return warps.is_simultaneous(mask, block)
        table = self._table(op)
        return table is not None and all(
            table[thread & -WARP | lane] == named
            for thread, named in enumerate(table)
            for lane in range(WARP)
            if named >> lane & named >> thread % WARP & 1
        )

    def is_for_life(self, op: Instruction) -> bool:
        """Whether a thread has one value of the mask, however often it comes here."""
        source = self._values.sources.get(self.of(op))
        return not source or self._values.home[source] not in self._values.flow.enclosing

    def stays_on(self, op: Instruction, branch: Block, side: Block) -> bool:
        """Whether threads that take one side of a branch name none there that took another."""
        last, original = branch.instructions[-1], self._values.original
        for census in self._censuses(self.of(op)):
            if side not in self._blocks_between(census, self._values.home[op]):
                return True  # the lanes that it names were together after the branch
            takes_yes = last.opcode.name == "branch" and side is last.operands[1]
            votes = takes_yes and "ballot" in census.opcode.modifiers
            if votes and original(census.operands[1]) is original(last.operands[0]):
                return True
        return False

    def _censuses(self, mask: Operand, depth: int = 4) -> Iterator[Instruction]:
        """The operations whose result has every bit that the mask has."""
        source = self._values.maker(mask) if type(mask) is Register else None
        if source and _counts_lanes(source):
            yield source
        elif source and source.opcode.spelling == "and.b32" and depth:
            for operand in source.operands[1:]:
                yield from self._censuses(self._values.original(operand), depth - 1)

    def _blocks_between(self, census: Instruction, user: Block) -> set[Block]:
        """Those from which a thread can come to `user` without a new census."""
        if (census, user) not in self._live:
            home, sources = self._values.home[census], self._values.flow.predecessors
            self._live[census, user] = reachable(
                {user} - {home}, lambda b: set(sources[b]) - {home}
            )
        return self._live[census, user]


def _counts_lanes(op: Instruction) -> bool:
    """Whether the result names lanes that took part, each of which gets the same result."""
    opcode = op.opcode
    gives_mask = opcode.name in ("activemask", "match") or "ballot" in opcode.modifiers
    return gives_mask and effects(opcode).lanes
