"""What a vendor's headers declare, as runtime_stub/facts/ keeps it.

A line is `VERSIONS KIND NAME ...`, where `*` is every version. A type is one word, read from its
end: `T*` points to T, `T!` is a constant T, `T[4]` an array, and `R(A,B)` a function.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).resolve().parents[2] / "runtime_stub" / "facts"
TWINS = ("_ptsz", "_ptds")  # the forms of a function for per-thread default streams


class Field(NamedTuple):
    name: str  # empty for a union or structure that has none
    type: str
    offset: int = 0
    bits: int = 0


@dataclass(frozen=True)
class Function:
    result: str
    parameters: tuple[Field, ...]
    symbol: str = ""  # where a macro leads the name to another
    since: int = 0  # the first version of CUDA in which cuGetProcAddress means this form


@dataclass(frozen=True)
class Twin:
    """A function with the signature of the one that lacks its suffix."""


@dataclass(frozen=True)
class Record:
    keyword: str  # struct or union
    size: int = 0  # 0 where it is opaque
    alignment: int = 0
    fields: tuple[Field, ...] = ()


@dataclass(frozen=True)
class Enum:
    members: tuple[tuple[str, int], ...]


@dataclass(frozen=True)
class Constant:
    value: int
    type: str = ""  # of one that is a pointer


Type = Record | Enum | str  # the last is what a typedef stands for
Fact = Function | Twin | Constant | Type


@dataclass
class Api:
    """One version's facts, and then those that only its other versions have."""

    functions: dict[str, Function] = field(default_factory=dict)
    types: dict[str, Type] = field(default_factory=dict)
    constants: dict[str, Constant] = field(default_factory=dict)
    borrowed: set[str] = field(default_factory=set)


def plain_name(name: str) -> str:
    return name[:-5] if name.endswith(TWINS) else name


def revision(name: str) -> tuple[str, int]:
    """`cuCtxCreate_v3` is revision 3 of `cuCtxCreate`."""
    found = re.search(r"_v(\d+)(?=_|$)", name)
    return (name.replace(found[0], "", 1), int(found[1])) if found else (name, 1)


def spelled(name: str, fact: Fact) -> str:
    """The fact's line, less its versions."""
    match fact:
        case Function():
            words = ["function", name, fact.result]
            words += [f"{each.name}:{each.type}" for each in fact.parameters]
            words += [f"symbol={fact.symbol}"] * bool(fact.symbol)
            words += [f"since={fact.since}"] * bool(fact.since)
        case Twin():
            words = ["twin", name]
        case Record():
            words = [fact.keyword, name, *map(str, filter(None, (fact.size, fact.alignment)))]
            words += [":".join(map(str, each)).removesuffix(":0") for each in fact.fields]
        case Enum():
            words, following = ["enum", name], 0
            for member, value in fact.members:
                words.append(member if value == following else f"{member}={value}")
                following = value + 1
        case Constant():
            words = ["constant", name, str(fact.value), fact.type]
        case str():
            words = ["type", name, fact]
    return " ".join(filter(None, words))


def _fields(words: list[str]) -> tuple[Field, ...]:
    parts = (word.split(":") for word in words)
    return tuple(Field(name, type_, *map(int, numbers)) for name, type_, *numbers in parts)


def _parsed(kind: str, words: list[str]) -> Fact:
    if kind == "function":
        notes = dict(word.split("=") for word in words if "=" in word)
        parameters = _fields(words[1 : len(words) - len(notes)])
        return Function(words[0], parameters, notes.get("symbol", ""), int(notes.get("since", 0)))
    if kind == "enum":
        members, value = [], -1
        for name, _, given in (word.partition("=") for word in words):
            members.append((name, value := int(given) if given else value + 1))
        return Enum(tuple(members))
    if kind == "constant":
        return Constant(int(words[0]), *words[1:])
    if kind in ("struct", "union"):
        size, alignment = map(int, words[:2] or "00")
        return Record(kind, size, alignment, _fields(words[2:]))
    return Twin() if kind == "twin" else words[0]


@cache
def _versions(api: str) -> Mapping[int, list[tuple[str, Fact]]]:
    lines = [line for line in (FOLDER / f"{api}.txt").read_text().splitlines() if line[0] != "#"]
    known: dict[int, list[tuple[str, Fact]]] = {int(each): [] for each in lines[0].split()[1:]}
    for versions, kind, name, *words in map(str.split, lines[1:]):
        entry = name, _parsed(kind, words)
        for version in known if versions == "*" else map(int, versions.split(",")):
            known[version].append(entry)
    return known


def versions(api: str) -> list[int]:
    return sorted(_versions(api))


def _nearest_first(api: str, version: int) -> Iterator[tuple[bool, str, Fact]]:
    for each in sorted(versions(api), key=lambda each: (each > version, abs(each - version))):
        yield from ((each != version, *entry) for entry in _versions(api)[each])


@cache
def load(api: str, version: int | None = None) -> Api:
    """By default the newest version."""
    made, seen, twins = Api(), set(), []
    for is_borrowed, name, fact in _nearest_first(api, version or versions(api)[-1]):
        if name in seen:
            continue
        seen.add(name)
        if is_borrowed:
            made.borrowed.add(name)
        match fact:
            case Function():
                made.functions[name] = fact
            case Twin():
                twins.append(name)
            case Constant():
                made.constants[name] = fact
            case _:
                made.types[name] = fact
    made.functions |= {name: made.functions[plain_name(name)] for name in twins}
    return made
