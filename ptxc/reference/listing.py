"""LLVM IR text as its top-level entities, each a list of lines of tokens.

It is read as text, not by LLVM, which would quietly upgrade an old reference.
"""

from __future__ import annotations

import re
from typing import NamedTuple

_NAME = r'(?:"[^"\n]*"|[-\w$.]+)'
_TOKEN = re.compile(rf';.*|[%@]{_NAME}|[!#][-\w$.]+|c?"[^"\n]*"|[-+\w$.]+|\S')
_QUOTED_NEEDLESSLY = re.compile(r'([%@])"([-A-Za-z$._][-\w$.]*)"')
_ORIGIN = re.compile(r"; ptx:(\d{1,12})\b")
_NUMBERED = re.compile(r"[!#]\d+")
_DEEPEST_METADATA = 16
MODULE = "the module's settings"


class Line(NamedTuple):
    tokens: tuple[str, ...]
    text: str
    origin: int  # the PTX line that it came from, or 0


Listing = dict[str, list[Line]]  # by "@name", with all that has no name under MODULE


def read_listing(text: str) -> Listing:
    """Comments are dropped, and numbered attributes and metadata are written out where used."""
    listing: Listing = {MODULE: []}
    numbered: dict[str, tuple[str, ...]] = {}
    body: list[Line] | None = None
    origin = 0
    for source in text.split("\n"):
        tokens = [_QUOTED_NEEDLESSLY.sub(r"\1\2", token) for token in _TOKEN.findall(source)]
        if tokens and tokens[-1].startswith(";"):
            comment = tokens.pop()
            source = source.removesuffix(comment)
            origin = int(found[1]) if (found := _ORIGIN.match(comment)) else origin
        if not tokens or tokens[0] == "source_filename":
            continue
        if body is not None and tokens[1:2] == [":"]:
            tokens[0] = _QUOTED_NEEDLESSLY.sub(r"\1\2", f"%{tokens[0]}")
        line = Line(tuple(tokens), source.rstrip(), origin if body is not None else 0)
        if body is not None:
            body.append(line)
            body = None if tokens == ["}"] else body
        elif tokens[0] == "attributes" and len(tokens) > 1:
            numbered[tokens[1]] = line.tokens[4:-1]
        elif _NUMBERED.fullmatch(tokens[0]):
            numbered[tokens[0]] = line.tokens[2:]
        else:
            is_named = tokens[0] in ("define", "declare") or tokens[0].startswith("@")
            name = next((each for each in tokens if each[0] == "@" and is_named), MODULE)
            listing.setdefault(name, []).append(line)
            if tokens[0] == "define" and tokens[-1] != "}":
                body, origin = listing[name], 0
    listing = {
        name: [_written_out(line, numbered) for line in lines] for name, lines in listing.items()
    }
    listing[MODULE].sort()
    return listing


def _written_out(line: Line, numbered: dict[str, tuple[str, ...]]) -> Line:
    open_names: list[str] = []

    def expand(tokens: tuple[str, ...]) -> list[str]:
        expanded = []
        for token in tokens:
            if token in open_names:  # a loop's metadata names itself
                expanded.append(f"!^{open_names.index(token)}")
            elif token in numbered and len(open_names) < _DEEPEST_METADATA:
                open_names.append(token)
                expanded += expand(numbered[token])
                open_names.pop()
            else:
                expanded.append(token)
        return expanded

    if numbered.keys().isdisjoint(line.tokens):
        return line
    text = _TOKEN.sub(lambda token: " ".join(expand((token[0],))), line.text)
    return Line(tuple(expand(line.tokens)), text, line.origin)
