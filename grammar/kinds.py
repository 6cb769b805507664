"""What an operand is, apart from which one it is. Operand checks are cached by kinds."""

from __future__ import annotations

from functools import cache

from ptxc.ir.types import F32, F64, Type

_DESCRIPTIONS = {
    "integer": "an integer constant",
    "float": "a floating-point constant",
    "sink": "`_`",
    "not": "a negated predicate",
    "minus": "a negated register",
    "part": "a part of a register",
    "pair": "a pair `a|b`",
    "address": "an address in brackets",
    "texture": "a handle with coordinates",
    "element": "an array's element",
    "variable": "a variable",
    "offset": "a variable's address",
    "function": "a function",
    "label": "a label",
    "labels": "a list of branch targets",
}


class Kind:
    """One object for each distinct kind, so that a tuple of them hashes quickly."""

    __slots__ = ("items", "space", "type", "what")

    def __init__(self, what: str, type: Type | None, items: tuple[Kind, ...], space: str) -> None:
        self.what = what  # "register", "special", "vector", or a key of _DESCRIPTIONS
        self.type = type
        self.items = items
        self.space = space  # of the variable named; a part's selector

    def __str__(self) -> str:
        if self.what == "register":
            return f"a {self.type} register"
        if self.what == "special":
            return f"a {self.type} special register"
        if self.what == "vector":
            return f"a vector of {len(self.items)}"
        return _DESCRIPTIONS[self.what]


_interned = cache(Kind)


def kind(
    what: str, type: Type | None = None, items: tuple[Kind, ...] = (), space: str = ""
) -> Kind:
    return _interned(what, type, items, space)


INTEGER, SINGLE, DOUBLE = kind("integer"), kind("float", F32), kind("float", F64)
