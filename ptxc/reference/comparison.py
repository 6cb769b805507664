"""Find where two modules of LLVM IR differ in more than names, comments and order."""

from __future__ import annotations

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from ptxc.reference.listing import MODULE, Line, Listing, read_listing


class Change(NamedTuple):
    """Neighbouring lines of the reference, and those that stand in their place now."""

    removed: list[Line]
    added: list[Line]
    origins: list[int]  # the lines of the PTX, as it is now


def compare(reference: str, current: str) -> dict[str, list[Change]]:
    """The changes in each function or declaration; empty if the two are the same."""
    old, new = read_listing(reference), read_listing(current)
    if _canonical(old) == _canonical(new):
        return {}
    types = _types(old) | _types(new)
    return {
        name: list(_changes(old.get(name, []), new.get(name, []), types))
        for name in {**new, **old}
        if _renumbered(old.get(name, []), types) != _renumbered(new.get(name, []), types)
    }


def _types(listing: Listing) -> set[str]:
    """Named types are spelt like values, and are not renamed."""
    return {line.tokens[0] for line in listing[MODULE] if line.tokens[1:3] == ("=", "type")}


def _is_value(token: str, types: set[str]) -> bool:
    return token[0] == "%" and token not in types


def _renumbered(lines: list[Line], types: set[str]) -> list[str]:
    """The tokens, with values and labels numbered as they first appear."""
    numbers: dict[str, str] = {}
    return [
        numbers.setdefault(token, f"%{len(numbers)}") if _is_value(token, types) else token
        for line in lines
        for token in line.tokens
    ]


def _canonical(listing: Listing) -> dict[str, list[str]]:
    """Internal symbols are numbered too, as they are first reached from the exported ones."""
    internal = {
        name
        for name, lines in listing.items()
        if name != MODULE and {"internal", "private"} & set(lines[0].tokens[1:3])
    }
    types = _types(listing)
    bodies = {name: _renumbered(lines, types) for name, lines in listing.items()}
    numbers: dict[str, str] = {}
    reached = sorted(listing.keys() - internal)
    for name in reached:
        for token in bodies[name]:
            if token in internal and token not in numbers:
                numbers[token] = f"internal {len(numbers)}"
                reached.append(token)
    return {
        numbers.get(name, name): [numbers.get(token, token) for token in body]
        for name, body in bodies.items()
    }


def _changes(old: list[Line], new: list[Line], types: set[str]) -> Iterator[Change]:
    """Align lines by shape, so that one new value does not make every later line differ."""

    def shape(line: Line) -> tuple[str, ...]:
        return tuple("%" if _is_value(token, types) else token for token in line.tokens)

    steps = SequenceMatcher(None, [*map(shape, old)], [*map(shape, new)]).get_opcodes()
    partners: dict[str, str] = {}
    for _, old_start, old_end, new_start, new_end in steps:
        for before, after in zip(old[old_start:old_end], new[new_start:new_end], strict=False):
            partners.update(zip(_defined(before, types), _defined(after, types), strict=False))
    for step, old_start, old_end, new_start, new_end in steps:
        removed, added = old[old_start:old_end], new[new_start:new_end]
        if step != "equal":
            yield Change(removed, added, _origins(added or new[new_start - 1 : new_start]))
            continue
        for before, after in zip(removed, added, strict=True):
            if tuple(partners.get(token, token) for token in before.tokens) != after.tokens:
                yield Change([before], [after], _origins([after]))


def _defined(line: Line, types: set[str]) -> list[str]:
    """A function's parameters, a label, or an instruction's result."""
    tokens = line.tokens if line.tokens[0] == "define" else line.tokens[:1]
    return [token for token in tokens if _is_value(token, types)]


def _origins(lines: list[Line]) -> list[int]:
    return sorted({line.origin for line in lines} - {0})
