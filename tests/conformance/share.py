"""The seeded part of the suites that `make test` runs."""

from __future__ import annotations

import math
import random
from collections import defaultdict
from functools import cache

from tests.conformance import cases
from tests.conformance.cases import Case
from tests.conformance.runner import TARGETS

# The most cases of a group that one target runs. Whole programs take longer to compile.
_MOST = {"debug": 6, "lineinfo": 2, "fastmath": 2, "program": 12, "random": 16, "machine": 6}
_MOST |= {"waits": 2, "pointers": 2, "libraries": 1}
_MOST |= {"hazard": 4, "addresses": 1, "routes": 4, "waiting": 8}
_MOST |= {"tensor": 3, "wgmma": 2, "triton": 1}
_MOST |= {"old": 5, "reference": 2}
_MOST_OTHERWISE = 40


@cache
def groups() -> dict[str, list[Case]]:
    found = defaultdict(list)
    for name in cases.suite_names():
        for case in cases.suite(name):
            found[case.group].append(case)
    del found[cases.UNPROMISED_GROUP]
    return dict(found)


def share(group: str, arch: str, seed: int) -> list[Case]:
    """Each target takes its own stretch of the shuffled group, so together they cover the most."""
    eligible = [case for case in groups()[group] if case.arch in ("", arch)]
    random.Random(f"{seed} {group}").shuffle(eligible)
    ways = 1 if group == "machine" else 3  # each wave size sees all of a small group
    count = min(_MOST.get(group, _MOST_OTHERWISE), math.ceil(len(eligible) / ways))
    start = count * (TARGETS.index(arch) if arch in TARGETS else 0)
    return [eligible[(start + k) % len(eligible)] for k in range(count)]
