"""PTX text to IR: decode the file, cut it into items, then read the items that a unit needs.

Only `read` loads the parser and only `refusal` the instruction table, so a process that just cuts
modules starts quickly.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from ptxc.grammar.cutter import outline
from ptxc.grammar.source import decode_source

if TYPE_CHECKING:
    from ptxc.diagnostics import Diagnostic
    from ptxc.ir.nodes import Module
    from ptxc.ir.outline import Outline

__all__ = ["decode_source", "link", "outline", "read", "refusal"]


def link(outlines: Iterable[Outline]) -> Outline:
    """One outline of several modules of relocatable device code."""
    from ptxc.grammar import joining

    return joining.link(list(outlines), "link only one of them, or make the name `static`")


def read(outline: Outline) -> Module:
    """Parse the items of an outline. Errors go to the functions that they concern."""
    from ptxc.grammar.reader import ModuleReader

    return ModuleReader(outline).read()


def refusal(spelling: str) -> Diagnostic | None:
    """Why an opcode with these modifiers cannot be compiled, or None if it can."""
    from ptxc.grammar import table
    from ptxc.grammar.mistakes import Mistake

    try:
        table.entry(spelling)
    except Mistake as mistake:
        return mistake.at("", 0, 0)
    return None
