"""Prove that a loop around an atomic operation ends even if no other thread runs."""

from __future__ import annotations

from collections.abc import Callable

from ptxc.grammar.effects import effects
from ptxc.ir.flow import reachable
from ptxc.ir.nodes import Address, Block, Immediate, Instruction, Negated, Operand, Register
from ptxc.ir.registers import incoming, leaves
from ptxc.passes.analysis.values import Values

# The outcome of a `setp` that follows from some assumption, if any does.
Assumption = Callable[[Instruction], bool | None]
_DEEPEST = 12


def makes_progress(values: Values, header: Block, poll: Instruction) -> bool:
    if poll.opcode.name != "atom" or type(poll.operands[0]) is not Register:
        return False
    loop = _Loop(values, header, poll)
    if "cas" in poll.opcode.modifiers:
        return loop.is_alone() and loop.retries()
    return "add" in poll.opcode.modifiers and loop.is_alone() and loop.counts_up()


class _Loop:
    def __init__(self, values: Values, header: Block, poll: Instruction) -> None:
        self._values, self._flow, self._header, self._poll = values, values.flow, header, poll
        self._body = self._flow.loops[header]
        self._found, self._address, self._given = poll.operands[:3]

    def is_alone(self) -> bool:
        """Whether the loop keeps to one address, and could undo nothing that it does there.

        A plain store to a word that other threads update atomically would be a race.
        """
        space = self._poll.opcode.space
        for op in (op for block in self._body for op in block.instructions):
            does = effects(op.opcode)
            elsewhere = (
                space and op.opcode.space and op.opcode.space != space and op.opcode.name != "cp"
            )
            if op is not self._poll and (does.signals or does.calls) and not elsewhere:
                return False
        return self._is_fixed(self._address)

    def retries(self) -> bool:
        """A compare-and-swap that expects what was last seen there, and ends the loop if it is."""
        same, expected = self._same, self._same(self._given)
        pair = {self._found, expected}

        def if_swap(succeeds: bool) -> Assumption:
            def outcome(test: Instruction) -> bool | None:
                relation = test.opcode.which("eq", "ne")
                exact = relation and test.opcode.types[0].kind != "f"
                whole = test.opcode.types[0].bits == self._poll.opcode.types[0].bits
                compares = exact and whole and {same(x) for x in test.operands[1:3]} == pair
                return (relation == "eq") == succeeds if compares else None

            return outcome

        source = self._values.maker(expected)
        if not source or not self._is_inside(expected) or self._goes_round(if_swap(True)):
            return False
        if source.opcode.name != "phi":
            return self._is_seen(expected)
        again = [value for value, block in incoming(source) if block in self._body]
        seen = all(self._is_seen(self._same(value, if_swap(False))) for value in again)
        return seen and self._values.home[source] is self._header

    def counts_up(self) -> bool:
        """A queue's counter: each round adds to it, and the loop ends once it passes a limit."""
        values, flow = self._values, self._flow
        block = values.home[self._poll]
        step = values.word(self._given) if self._poll.opcode.types[0].kind != "f" else None
        if (
            not step
            or step >> 16
            or not all(flow.dominates(block, b) for b in flow.latches(self._header))
        ):
            return False

        def is_count(operand: Operand) -> bool:
            source = values.maker(operand := self._same(operand))
            if source and source.opcode.name == "phi" and values.home[source] is self._header:
                again = (value for value, last in incoming(source) if last in self._body)
                return all(self._same(value) is self._found for value in again)
            return operand is self._found

        def once_past(test: Instruction) -> bool | None:
            first, second = test.operands[1:3]
            order = test.opcode.which("lt", "le", "lo", "ls", "gt", "ge", "hi", "hs")
            if order and test.opcode.types[0].kind != "f":
                for count, limit in ((first, second), (second, first)):
                    if is_count(count) and self._is_fixed(limit):
                        return order.startswith("l") != (count is first)
            return None

        return not self._goes_round(once_past)

    def _is_inside(self, operand: Operand) -> bool:
        source = self._values.sources.get(operand)
        return source is not None and self._values.home[source] in self._body

    def _is_fixed(self, operand: Operand, depth: int = _DEEPEST) -> bool:
        """Whether it is the same in every round."""
        for leaf in filter(self._is_inside, leaves([operand])):
            source = self._values.sources[leaf]
            does = effects(source.opcode)
            if not depth or source.opcode.name == "phi" or not (does.is_pure or does.constant):
                return False
            if not all(self._is_fixed(each, depth - 1) for each in source.operands[1:]):
                return False
        return True

    def _is_seen(self, value: Operand) -> bool:
        """Whether this round found it at the address."""
        source = self._values.maker(value)
        if source is None or source.opcode.name != "ld" or not self._is_inside(value):
            return value is self._found
        places = [x for x in (source.operands[1], self._address) if type(x) is Address]
        one_place = len({(x.base and self._same(x.base), x.offset) for x in places}) == 1
        sizes = {op.opcode.types[0].bits for op in (source, self._poll)}
        return one_place and len(sizes) == 1 and not effects(source.opcode).constant

    def _same(self, operand: Operand, assume: Assumption | None = None) -> Operand:
        """What an operand is a copy of."""
        operand = self._values.original(operand)
        source = self._values.maker(operand)
        if assume and source and source.opcode.name == "selp":
            choice = self._outcome(source.operands[3], assume)
            return operand if choice is None else self._same(source.operands[2 - choice], assume)
        return operand

    def _goes_round(self, assume: Assumption) -> bool:
        def possible(block: Block) -> list[Block]:
            test, *sides = (last := block.instructions[-1]).operands or (None,)
            known = self._outcome(test, assume) if test and last.opcode.name == "branch" else None
            taken = self._flow.successors[block]
            return [
                b for b in taken if b in self._body and (known is None or b is sides[not known])
            ]

        return self._header in reachable(possible(self._header), possible)

    def _outcome(self, test: Operand, assume: Assumption, depth: int = _DEEPEST) -> bool | None:
        if type(test) is Negated:
            value = self._outcome(test.operand, assume, depth)
            return None if value is None else not value
        test = self._values.original(test)
        op = self._values.maker(test)
        if type(test) is Immediate:
            return bool(test.value)
        if not depth or op is None:
            return None
        name = op.opcode.name
        if name == "setp":
            return assume(op) if len(op.operands) == 3 else None
        if name not in ("not", "and", "or"):
            return None
        known = {self._outcome(source, assume, depth - 1) for source in op.operands[1:]}
        if name != "not" and (name == "or") in known:
            return name == "or"
        return None if None in known else known.pop() != (name == "not")
