"""The cheapest cut through a graph."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable

from ptxc.ir.flow import reachable

SOURCE, SINK = "source", "sink"


class Network:
    """Every path from the source to the sink must have an edge of finite cost."""

    def __init__(self) -> None:
        # What may still flow into each node, from each other.
        self._into: dict[Hashable, dict[Hashable, float]] = defaultdict(dict)

    def charge(self, inside: Hashable, outside: Hashable, cost: float = math.inf) -> None:
        """It costs so much to put the first on the source's side and not the second."""
        self._into[outside][inside] = self._into[outside].get(inside, 0) + cost

    def source_side(self) -> set[Hashable]:
        """The smallest of the cheapest ones, by Ford and Fulkerson's augmenting paths."""
        into, dry = self._into, set[Hashable]((SINK,))
        for last in list(into[SINK]):
            while into[SINK][last] and (path := self._path(last, dry)):
                amount = min(into[to][start] for start, to in path)
                for start, to in path:
                    into[to][start] -= amount
                    self.charge(to, start, amount)
        onward = defaultdict(list)
        for to, starts in into.items():
            for start in (start for start, room in starts.items() if room):
                onward[start].append(to)
        return reachable([SOURCE], onward.__getitem__)

    def _path(self, last: Hashable, dry: set[Hashable]) -> list[tuple[Hashable, Hashable]]:
        """The edges of a shortest one. What the source once cannot reach stays `dry`."""
        following: dict[Hashable, Hashable] = {last: SINK}
        found = [] if last in dry else [last]
        for node in found:
            if node is SOURCE:
                path: list[tuple[Hashable, Hashable]] = []
                while node is not SINK:
                    path.append((node, node := following[node]))
                return path
            for start, room in self._into[node].items():
                if room and start not in following and start not in dry:
                    following[start] = node
                    found.append(start)
        dry.update(found)
        return []
