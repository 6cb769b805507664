"""Errors that name a place in the PTX, and how they are shown."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Diagnostic:
    """One error. Lines and columns count from 1; 0 means that there is no such place."""

    message: str
    line: int = 0
    column: int = 0
    help: str = ""
    path: str = ""
    source_line: str = ""
    kernel: str = ""  # as the PTX spells it


class PtxError(Exception):
    """The input is wrong, or asks for something that ptxc cannot do."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(diagnostic.message for diagnostic in self.diagnostics)
