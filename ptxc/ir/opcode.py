"""An instruction's name with its modifiers, decoded once for each distinct spelling."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

from ptxc.ir.types import TYPES, Type

SPACES = ("global", "shared", "local", "const", "param")
_VECTORS = {"v2": 2, "v4": 4, "v8": 8}


@dataclass(frozen=True, eq=False, slots=True)
class Opcode:
    spelling: str  # "ld.global.nc.v2.f32"
    name: str  # the first word: "ld"
    modifiers: frozenset[str]  # every later word that is not a type: global, nc, v2
    words: tuple[str, ...]  # the same in order, for the few opcodes where order has a meaning
    types: tuple[Type, ...]
    space: str  # the first state space named, without its `::` qualifier; "" is generic
    vector: int

    def which(self, *choices: str) -> str:
        """The one of `choices` that is present, or ""."""
        for choice in choices:
            if choice in self.modifiers:
                return choice
        return ""

    def __repr__(self) -> str:
        return self.spelling


@cache
def opcode(spelling: str) -> Opcode:
    """Split a spelling. Whether PTX allows it is the instruction table's business."""
    name, *rest = spelling.split(".")
    words = tuple(word for word in rest if word not in TYPES)
    types = tuple(TYPES[word] for word in rest if word in TYPES)
    spaces = (word.partition("::")[0] for word in words)
    space = next((space for space in spaces if space in SPACES), "")
    vector = next((_VECTORS[word] for word in words if word in _VECTORS), 1)
    return Opcode(spelling, name, frozenset(words), words, types, space, vector)
