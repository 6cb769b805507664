"""PTX text to IR: decode the file, cut it into items, then read the items that a unit needs.

Only `read` loads the parser and only `refusal` the instruction table, so a process that just cuts
modules starts quickly.
"""

from __future__ import annotations

from ptxc.grammar.cutter import outline
from ptxc.grammar.source import decode_source

__all__ = ["decode_source", "outline"]
