"""Choose the device functions to inline, from the text of a module as ptxc emits it.

llvmlite has LLVM's cost-driven inliner only as a part of the whole standard pipeline.
"""

from __future__ import annotations

import re
from collections import Counter

_SMALL = 200  # lines of IR: a function of this size is inlined at any number of calls
_GROWTH = 4000  # lines that the copies of a larger one may add
_NAME = r'@("[^"]*"|[-\w$.]+)\('
_UNDECIDED = re.compile(
    rf"^define internal (?!.* (?:alwaysinline|noinline) )[^@]*{_NAME}", re.MULTILINE
)
_CALL = re.compile(_NAME)


def worth_inlining(text: str) -> list[str]:
    """A function's size counts what is inlined into it, so nested calls cannot multiply it."""
    bodies = {
        head[1]: text[head.end() : text.index("\n}", head.end())]
        for head in _UNDECIDED.finditer(text)
    }
    if not bodies:
        return []
    mentions = Counter(_CALL.findall(text))  # the definition is one
    callees = {
        name: [callee for callee in _CALL.findall(body) if callee in bodies]
        for name, body in bodies.items()
    }
    chosen: dict[str, int] = {}
    # Callees come first. Those on a cycle, and their callers, never become ready.
    while ready := [name for name, calls in callees.items() if callees.keys().isdisjoint(calls)]:
        for name in ready:
            size = bodies[name].count("\n") + sum(chosen.get(each, 0) for each in callees.pop(name))
            if size <= _SMALL or size * (mentions[name] - 2) <= _GROWTH:
                chosen[name] = size
    return [name.strip('"') for name in chosen]
