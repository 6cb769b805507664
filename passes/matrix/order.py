"""Chooses where in its block each carried couple is computed.

Pairing gives some sums long before the program wants them. So work on sums is done as soon as it
can be, which frees their registers, and what that work needs is done just before it.
"""

from __future__ import annotations

from collections import defaultdict

from ptxc.ir.nodes import Instruction
from ptxc.passes.analysis.values import Values
from ptxc.passes.matrix.couples import Couples, Kind, Node

_MOVABLE = Kind.ALIKE, Kind.LOAD, Kind.SHUFFLE


def anchors(chosen: list[Node], couples: Couples, values: Values) -> dict[Instruction, list[Node]]:
    """The nodes to do after each instruction, in order."""
    position, home = couples.position, values.home
    spots = {node: max(position[op] for op in node.makers) for node in chosen}
    ordered = sorted(chosen, key=spots.__getitem__)
    earliest: dict[Node, int] = {}
    on_sums: set[Node] = set()

    def nearby(node: Node) -> list[Node]:
        block = home[node.makers[0]]
        return [x for x in node.operands if x in spots and home[x.makers[0]] is block]

    for node in ordered:
        if node.kind not in _MOVABLE:
            earliest[node] = spots[node]
            on_sums.update([node] if node.kind is Kind.SUMS else ())
            continue
        given = (values.sources.get(r) for x in node.operands if x not in spots for r in x.members)
        bounds = [position[op] for op in given if op and home[op] is home[node.makers[0]]]
        bounds += (earliest[x] for x in nearby(node))
        earliest[node] = max([couples.epochs.get(node.makers[0], 0), *bounds])
        if not on_sums.isdisjoint(nearby(node)):
            on_sums.add(node)
            spots[node] = earliest[node]
    for node in reversed(ordered):
        for operand in nearby(node) if node.kind in _MOVABLE else ():
            spots[operand] = min(spots[operand], spots[node])
    found: dict[Instruction, list[Node]] = defaultdict(list)
    for node in ordered:
        found[home[node.makers[0]].instructions[spots[node]]].append(node)
    return found
