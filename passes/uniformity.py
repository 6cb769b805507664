"""Which branches may send the threads of one warp, or of one wave, different ways.

This is divergence analysis (after Coutinho et al., PACT 2011) on registers that are not in SSA
form: a register varies if a varying value flows into it, or if threads that took different paths
meet while it is live. Only what some branch depends on is analysed.
"""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Iterable
from enum import Enum, auto
from functools import cache

from ptxc.ir.flow import Flow, reachable
from ptxc.ir.nodes import Block, Function, Immediate, Instruction, Register
from ptxc.ir.opcode import Opcode
from ptxc.ir.registers import Definitions, constant, read, written
from ptxc.passes.multiples import WarpMultiples
from ptxc.passes.synchronisation import FULL_MASK, Waits, waits

WARP = 32
# Of a LANE and a LINEAR, the low five bits are all that vary within a warp. A LANE is %laneid plus
# a multiple of 32; a LINEAR is %tid.x plus what is known, or trusted, to be one.
_UNIFORM, _LANE, _LINEAR, _VARYING = range(4)
_ALWAYS_VARYING = frozenset(("atom", "call", "addc", "subc", "madc", "elect", "named"))
Edge = tuple[Block, Block]


class _Role(Enum):
    """What an instruction's result depends on."""

    PLAIN = auto()  # its operands
    UNIFORM = auto()
    VARYING = auto()
    THREAD_INDEX = auto()
    LANE_INDEX = auto()
    ACROSS_WARP = auto()


@cache
def _role(opcode: Opcode) -> _Role:
    name, kind = opcode.name, waits(opcode)
    if name == "sreg":
        roles = {"tid": _Role.THREAD_INDEX, "laneid": _Role.LANE_INDEX}
        return roles.get(opcode.words[0], _Role.UNIFORM)
    own_memory = name == "ld" and opcode.space in ("", "local")
    if name in _ALWAYS_VARYING or kind is Waits.WARP or own_memory:
        return _Role.VARYING
    if name == "mbarrier" and kind is None:
        return _Role.VARYING
    if name in ("vote", "shfl", "match", "redux", "activemask"):
        return _Role.ACROSS_WARP
    return _Role.UNIFORM if kind is Waits.BARRIER or name == "wave" else _Role.PLAIN


class Uniformity:
    """`threads` is 32 for a warp and 64 for a wave that holds two.

    `trusting` assumes that a block is laid out as its code suggests: that rows are whole warps,
    so that `%tid.y` or `%tid.x / 32` numbers a warp. `.reqntid` can prove the same.
    """

    def __init__(
        self,
        function: Function,
        flow: Flow,
        defined: Definitions,
        threads: int,
        trusting: bool = False,
    ) -> None:
        self.diverging: set[Block] = set()  # end in a branch that may split the threads
        self.divided: set[Block] = set()  # may run while threads that have not exited are elsewhere
        self.ragged_loops: set[Block] = (
            set()
        )  # headers of loops that threads leave at different times
        self._flow, self._defined, self._threads = flow, defined, threads
        width, *rows = function.directives.get("reqntid", (1, 0))
        self._whole_rows = threads == WARP and (trusting or width % WARP == 0 or set(rows) <= {1})
        self._trusting = trusting
        self._multiples = WarpMultiples(function, defined, trusting)
        self._levels: dict[Register, int] = {}
        self._users: dict[Register, list[Instruction]] = defaultdict(list)
        self._sources: dict[Instruction, list[Register]] = {}
        self._home = {op: block for block in flow.order for op in block.instructions}
        self._written_in: dict[Block, list[Register]] = defaultdict(list)
        self._live: dict[Register, set[Block]] = {}
        self._settled: dict[Block, set[tuple[Instruction, Register]]] = {}
        self._work = self._slice()
        for parameter in function.parameters:
            if isinstance(parameter, Register) and not function.is_kernel:
                self._raise(parameter, _VARYING)
        while self._work:
            self._visit(self._work.pop())

    def _slice(self) -> list[Instruction]:
        """Note what the branches depend on; returns the instructions where variation may start."""
        flow, users, sources_of = self._flow, self._users, self._sources
        found = [block.instructions[-1] for block in flow.order if len(flow.successors[block]) > 1]
        seen, seeds = set(found), []
        for op in found:
            role = _role(op.opcode)
            if role is not _Role.PLAIN:
                seeds.append(op)
            sources_of[op] = [] if role is _Role.VARYING else self._unsettled_reads(op)
            for register in sources_of[op]:
                if register not in users:
                    for source in self._defined.get(register, ()):
                        self._written_in[self._home[source]].append(register)
                        if source not in seen:
                            seen.add(source)
                            found.append(source)
                users[register].append(op)
        return seeds

    def _unsettled_reads(self, op: Instruction) -> list[Register]:
        """nvcc copies its zero from any register just set to it, though that one may vary later."""
        registers, block = read(op), self._home[op]
        if all(len(self._defined.get(register, ())) < 2 for register in registers):
            return registers
        if block not in self._settled:
            self._settled[block] = _reads_of_constants(block)
        return [register for register in registers if (op, register) not in self._settled[block]]

    def _raise(self, register: Register, level: int) -> None:
        if level > self._levels.get(register, _UNIFORM):
            self._levels[register] = level
            self._work += self._users.get(register, ())

    def _visit(self, op: Instruction) -> None:
        if op.results and type(result := op.operands[0]) is Register:
            if self._levels.get(result) != _VARYING:
                self._raise(result, self._level(op))
            return
        level = self._level(op)
        if op.results:
            for register in written(op) if level else ():
                self._raise(register, level)
        elif level and (block := self._home[op]) not in self.diverging:
            self.diverging.add(block)
            self._spread(
                [(block, to) for to in self._flow.successors[block]], self._loop_around(block)
            )

    # Values

    def _level(self, op: Instruction) -> int:
        role = _role(op.opcode)
        if role is _Role.VARYING or role is _Role.UNIFORM:
            return _VARYING if role is _Role.VARYING else _UNIFORM
        if role is _Role.THREAD_INDEX:
            row_level = _LINEAR if op.opcode.words[1] == "x" else _UNIFORM
            return row_level if self._whole_rows else _VARYING
        if role is _Role.LANE_INDEX:
            return _LANE if self._threads == WARP else _VARYING
        levels = [self._levels.get(register, _UNIFORM) for register in self._sources[op]]
        if role is _Role.ACROSS_WARP:
            return _UNIFORM if self._same_in_warp(op, any(levels)) else _VARYING
        if _VARYING in levels:
            return _VARYING
        return self._from_linear(op, levels) if any(levels) else _UNIFORM

    def _same_in_warp(self, op: Instruction, operands_vary: bool) -> bool:
        name = op.opcode.name
        if self._threads > WARP or (name == "shfl" and not isinstance(op.operands[0], Register)):
            return self._threads == WARP and self._broadcasts(op)
        if name == "shfl":
            return not operands_vary or self._broadcasts(op)
        whole = (
            "sync" not in op.opcode.modifiers
            or constant(op.operands[-1], self._defined) == FULL_MASK
        )
        return whole and not (name == "match" and operands_vary)

    def _broadcasts(self, shuffle: Instruction) -> bool:
        index = shuffle.operands[2]
        same_index = not isinstance(index, Register) or not self._levels.get(index)
        whole_warp = constant(shuffle.operands[3], self._defined) == WARP - 1
        return "idx" in shuffle.opcode.modifiers and same_index and whole_warp

    def _from_linear(self, op: Instruction, levels: list[int]) -> int:
        name, operands, level = op.opcode.name, op.operands, max(levels)
        integral = op.results and all(type.kind != "f" for type in op.opcode.types)
        if sum(levels) > level or not integral or not isinstance(operands[0], Register):
            return _VARYING
        if name in ("mov", "cvt"):
            return level
        trusted = self._trusting and level == _LINEAR
        if trusted and (name == "add" or (name == "mad" and operands[3] in self._levels)):
            return level
        if len(operands) != 3:
            return _VARYING
        comes_first = operands[1] in self._levels
        other = operands[2 if comes_first else 1]
        known = constant(other, self._defined)
        if name == "add":
            return level if other in self._multiples else _VARYING
        if name == "setp":
            # x < 64 and x <= 63 fall between two warps.
            includes = bool(op.opcode.which("le", "ls", "gt", "hi")) == comes_first
            same = (
                known is not None and known % WARP == WARP - 1
                if includes
                else other in self._multiples
            )
            return _UNIFORM if same and not op.opcode.which("eq", "ne") else _VARYING
        if known is None or not comes_first:
            return _VARYING
        if (name, known) in (("and", WARP - 1), ("rem", WARP)):
            return _LANE
        same = known >= 5 if name == "shr" else name in ("and", "div") and known % WARP == 0
        return _UNIFORM if same else _VARYING

    # Paths

    def _loop_around(self, block: Block, outside: Block | None = None) -> Block | None:
        """The header of the innermost loop that holds the block, other than `outside`."""
        headers = self._flow.enclosing.get(block, ())
        return next((header for header in reversed(headers) if header is not outside), None)

    def _spread(self, edges: Iterable[Edge], header: Block | None) -> None:
        """Threads set out along these edges: follow them through one round of the loop."""
        flow = self._flow
        body = flow.loops[header] if header else flow.position
        arriving: dict[Block, set[object]] = defaultdict(set)
        groups: dict[object, int] = defaultdict(
            int
        )  # of threads still apart, and how many edges each holds
        repeating: set[object] = set()
        queue: list[int] = []
        leaves = False

        def follow(source: Block, target: Block, group: object) -> None:
            nonlocal leaves
            if not flow.successors[target]:
                self.divided.add(target)  # these threads end, and meet nobody
                return
            if target is header or target not in body:
                leaves |= target is not header
                repeating.update([group] if target is header else ())
                groups[group] += 1
            elif not flow.goes_back(source, target) and group not in arriving[target]:
                if not arriving[target]:
                    heapq.heappush(queue, flow.position[target])
                arriving[target].add(group)
                groups[group] += 1

        for edge in edges:
            follow(*edge, edge)
        region: list[Register] = []
        while queue and len(groups) > 1:
            block = flow.order[heapq.heappop(queue)]
            met = arriving[block]
            group = next(iter(met)) if len(met) == 1 else block
            if len(met) > 1:
                self._meet(block, region)
            for each in met:
                groups[each] -= 1
                if not groups[each]:
                    del groups[each]
            if groups:
                self.divided.update(flow.loops.get(block, (block,)))
            for member in flow.loops.get(block, (block,)):
                region += (r for r in self._written_in.get(member, ()) if len(self._defined[r]) > 1)
            for successor in flow.successors[block]:
                follow(block, successor, group)
        if header and len(repeating) > 1:
            self._meet(header, region)
        if header and leaves and len(groups) > 1:
            self._leave_apart(header)

    def _leave_apart(self, header: Block) -> None:
        if header in self.ragged_loops:
            return
        self.ragged_loops.add(header)
        body = self._flow.loops[header]
        self.divided |= body
        exits = [(b, to) for b in body for to in self._flow.successors[b] if to not in body]
        inside = [register for block in body for register in self._written_in.get(block, ())]
        for target in {target for _, target in exits}:
            self._meet(target, inside)
        self._spread(exits, self._loop_around(header, outside=header))

    def _meet(self, join: Block, registers: list[Register]) -> None:
        for register in registers:
            if self._levels.get(register) != _VARYING and join in self._live_in(register):
                self._raise(register, _VARYING)

    def _live_in(self, register: Register) -> set[Block]:
        if register not in self._live:
            writers = self._defined[register]
            killing = {self._home[op] for op in writers}
            exposed = set()
            for user in self._users[register]:
                block = self._home[user]
                if block not in killing or _comes_first(user, writers, block):
                    exposed.add(block)
            sources = self._flow.predecessors
            self._live[register] = reachable(exposed, lambda b: set(sources[b]) - killing)
        return self._live[register]


def _reads_of_constants(block: Block) -> set[tuple[Instruction, Register]]:
    """The reads of a register whose last write, in the same block, was of a constant."""
    found: set[tuple[Instruction, Register]] = set()
    constants: set[Register] = set()
    for op in block.instructions:
        if constants:
            found.update((op, register) for register in read(op) if register in constants)
            constants.difference_update(written(op))
        if op.opcode.name == "mov" and type(op.operands[1]) is Immediate:
            constants.update(written(op))
    return found


def _comes_first(user: Instruction, writers: list[Instruction], block: Block) -> bool:
    return next(op for op in block.instructions if op is user or op in writers) is user
