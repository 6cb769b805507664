"""The rows of instructions.table, and which spellings each one describes."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ptxc import ir
from ptxc.grammar.mistakes import Refusal
from ptxc.ir.opcode import Opcode
from ptxc.ir.types import TYPES

_ORDERED = (("row", "col"), ("global", "shared"))
_SERIES = re.compile(r"<(\d+)-(\d+)/(\d+)>")
_GROUP = re.compile(r"\{([^}]*)\}|\.([^.{]+)")


class Row(NamedTuple):
    section: str
    pattern: str  # without the opcode's name
    operands: str


class Reason(NamedTuple):
    why: str
    advice: str


class Table(NamedTuple):
    rows: dict[str, list[Row]]  # by opcode, in the manual's order
    sections: list[str]
    sets: dict[str, tuple[str, ...]]
    reasons: dict[str, Reason]
    effects: dict[str, list[Row]]  # with the effects in place of operands


class Slot(NamedTuple):
    choices: tuple[str, ...]
    required: bool


@dataclass(frozen=True)
class Form:
    name: str
    slots: tuple[Slot, ...]  # types and other modifiers, as the row orders them
    operands: str
    refusal: str  # a key of Table.reasons; a refused form matches whatever else is in a spelling

    def mismatch(self, opcode: Opcode) -> tuple[list[str], list[Slot]]:
        """The words of `opcode` that have no place here, and the slots that it must still fill."""
        words = list(opcode.words)
        types = [type.name for type in opcode.types]
        extra: list[str] = []
        missing: list[Slot] = []
        for slot in sorted(self.slots, key=lambda slot: not slot.required):
            if slot.choices[0] in TYPES and not self.refusal:
                if not types or types[0] not in slot.choices:
                    missing.append(slot)
                    extra += types[:1]
                del types[:1]
            elif found := [word for word in (*words, *types) if word in slot.choices]:
                (types if found[0] in TYPES else words).remove(found[0])
            elif slot.required:
                missing.append(slot)
        if not (extra or missing or words or types or self.refusal):
            return self._out_of_order(opcode)
        return ([] if self.refusal else extra + words + types), missing

    def _out_of_order(self, opcode: Opcode) -> tuple[list[str], list[Slot]]:
        """Two layouts, or two state spaces, mean something else the other way round."""
        for group in _ORDERED:
            slots = [slot for slot in self.slots if slot.choices[0].partition("::")[0] in group]
            words = [word for word in opcode.words if word.partition("::")[0] in group]
            if len(words) == 2 and words[0] not in slots[0].choices:
                return words[:1], slots[:1]
        return [], []

    def matches(self, opcode: Opcode) -> bool:
        return not any(self.mismatch(opcode))


@cache
def table() -> Table:
    """What PTX may contain."""
    return _load(Path(__file__).with_name("instructions.table"))


@cache
def internal_table() -> Table:
    """What only the passes make."""
    return _load(Path(ir.__file__).with_name("internal.table"))


def _load(path: Path) -> Table:
    loaded = Table({}, [], {}, {}, {})
    for line in path.read_text("utf-8").replace("\n ", " ").splitlines():
        first, _, rest = line.partition(" ")
        if first == "==":
            loaded.sections.append(rest)
        elif first == "let":
            name, *members = rest.split()
            loaded.sets[name] = tuple(y for x in members for y in loaded.sets.get(x) or _series(x))
        elif first == "refuse":
            name, *words = rest.split()
            loaded.reasons[name] = Reason(*" ".join(words).split(" -> "))
        elif first and first != "#":
            rows = loaded.rows
            if first == "effect":
                rows, (first, _, rest) = loaded.effects, rest.partition(" ")
            names = first.partition(".")[0].rstrip("{")
            for name in names.split("|"):
                row = Row(loaded.sections[-1], first[len(names) :], rest.strip())
                rows.setdefault(name, []).append(row)
    return loaded


def _series(word: str) -> list[str]:
    if not (found := _SERIES.search(word)):
        return [word]
    first, last, step = map(int, found.groups())
    return [word.replace(found[0], str(number)) for number in range(first, last + 1, step)]


def refuse(what: str, key: str) -> Refusal:
    reason = table().reasons[key]
    return Refusal(f"{what} is not supported: {reason.why}", reason.advice)


def expand(words: str) -> tuple[str, ...]:
    """The members of `a|b|SET`."""
    sets = table().sets
    return tuple(member for word in words.split("|") for member in sets.get(word, (word,)))


@cache
def forms(name: str) -> tuple[Form, ...]:
    return tuple(form for row in table().rows[name] for form in row_forms(name, row))


def row_forms(name: str, row: Row) -> list[Form]:
    """One form, or two where the row has modifiers that come together or not at all."""
    variants: list[tuple[Slot, ...]] = [()]
    for optional, required in _GROUP.findall(row.pattern):
        slots = tuple(Slot(expand(words), True) for words in (optional or required).split(".")[-2:])
        if optional.count(".") > 1:
            variants += [(*variant, *slots) for variant in variants]
        else:
            slot = slots[-1]._replace(required=not optional)
            variants = [(*variant, slot) for variant in variants]
    refusal = row.operands[1:].strip() if row.operands.startswith("!") else ""
    return [Form(name, variant, "" if refusal else row.operands, refusal) for variant in variants]
