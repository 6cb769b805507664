"""A module cut into its top-level items, with their bodies still unread.

Cutting is cheap, so the parent process does it and workers do the parsing. A unit of compilation
is an outline with fewer items.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple


class Dialect(NamedTuple):
    """What an old module's header changes. Linked modules may differ, so each item has its own."""

    version: tuple[int, int] = (3, 2)  # no later one has changed what a text means
    flushes: bool = False  # sm_1x: f32 arithmetic has no subnormals


@dataclass(frozen=True, slots=True)
class Item:
    kind: str  # "kernel", "function", "variable" or "alias"
    name: str
    text: str  # from its first word to its closing `;` or `}`
    path: str
    line: int
    column: int
    linkage: str = ""  # "", "visible", "weak", "common" or "extern"
    space: str = ""  # of a variable
    defined: bool = True  # False for a prototype or an `.extern`
    references: frozenset[str] = frozenset()  # the other items that its text names
    addresses: frozenset[str] = frozenset()  # the functions among them that it names but to call
    calls_indirectly: bool = False
    dialect: Dialect = Dialect()  # noqa: RUF009 (a tuple)

    @property
    def is_code(self) -> bool:
        return self.defined and self.kind in ("kernel", "function")


@dataclass(frozen=True, slots=True)
class Outline:
    path: str
    version: tuple[int, int]
    target: str  # "sm_80", "sm_90a"
    items: tuple[Item, ...]  # one for each name: a definition replaces its prototypes
    files: dict[int, str] = field(default_factory=dict)  # from `.file`
