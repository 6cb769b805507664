"""Choose the cases that ship with ptxc, for `ptxc doctor --card`, and write their file."""

from __future__ import annotations

import random

from ptxc.conformance.card import SHIPPED
from tests.conformance.cases import Case, save
from tests.conformance.share import groups

# Most go where a card could differ from the simulator: approximations, denormals, lane moves,
# matrix units, and the order of memory accesses.
_COUNTS = {"approx": 20, "flush": 16, "rounding": 16, "warp": 20, "matrix": 20, "atomic": 20}
_COUNTS |= dict.fromkeys(("integer", "float", "half", "convert", "memory", "texture"), 14)
_COUNTS |= {"schedule": 10, "program": 10, "wmma": 8, "libraries": 0, "machine": 0, "twin": 0}
_OTHERWISE = 4
_MOST_PTX, _MOST_DATA = 12_000, 70_000  # bytes of a case


def _suits(case: Case) -> bool:
    """A trap is left out: on a card that drives a display, it may end the session."""
    data = sum(len(arg.data) for arg in case.args)
    return not case.aborts and len(case.ptx) <= _MOST_PTX and data <= _MOST_DATA


def chosen() -> list[Case]:
    found = []
    for group, cases in sorted(groups().items()):
        suitable = list(filter(_suits, cases))
        count = min(_COUNTS.get(group, _OTHERWISE), len(suitable))
        found += random.Random(group).sample(suitable, count)
    return found


if __name__ == "__main__":
    save(SHIPPED, chosen())
