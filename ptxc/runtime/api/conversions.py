"""Proving that a value of one API's type can be given as another's, and the C that converts it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import takewhile

from ptxc.runtime.api.facts import Enum
from ptxc.runtime.api.policy import Policy
from ptxc.runtime.api.scope import SIZES, Scope, function_parts, is_integer

_VENDOR = re.compile(r"^(cudnn|miopen|cuda|nccl|rccl|hip|cu)")


class UnprovedError(Exception):
    """Why two types are not known to mean the same."""


@dataclass(frozen=True)
class Meaning:
    name: str
    value: int
    counterpart: int | None


def _keys(enum: Enum) -> list[tuple[str, str, str, int]]:
    """Each member's name, then that less its vendor, and less what all the members begin with."""
    keys = [_VENDOR.sub("", name.lower().replace("_", "")) for name, _ in enum.members]
    columns = zip(*keys, strict=False)
    shared = len(list(takewhile(lambda letters: len(set(letters)) == 1, columns)))
    return [
        (n, key, key[shared:] or key, v) for (n, v), key in zip(enum.members, keys, strict=True)
    ]


class Conversions:
    """`scopes` has the types with ROCm 7's libraries, and then with ROCm 6's."""

    def __init__(self, policy: Policy, scopes: list[Scope], backend_of: dict[str, str]) -> None:
        self.policy, self.scopes, self.backend_of = policy, scopes, backend_of
        self.scope = scopes[0]
        self.code: list[str] = []
        self._mappers: dict[tuple[str, str], str] = {}
        self._identities: dict[tuple[str, str], bool] = {}
        self._renamed = [*policy.renamed, *((b, a) for a, b in policy.renamed)]
        for (a, b), statement in policy.same.items():
            if not all(self._is_known(each) for each in (a, b)):
                statement.refuse(f"{a} or {b} is no type")
            if problem := self._difference(a, b):
                statement.refuse(f"{a} and {b} are not the same: {problem}")
        for (a, b), statement in policy.maps.items():
            if not self.scope.enum(a) or not self.scope.enum(b):
                statement.refuse(f"{a} and {b} are not both enumerations")
            call = f"return {self.mapper(a, b)}(out, value);"
            self.code.append(f"int {statement.target}(int *out, int value) {{ {call} }}")

    def _is_known(self, type_: str) -> bool:
        return bool(self.scope.size(type_) or self.scope.record(type_))

    def meanings(self, scope: Scope, a: str, b: str) -> list[Meaning]:
        """For each number of the first enumeration, that of the same name in the second."""
        ours, theirs = (_keys(scope.enum(each) or Enum(())) for each in (a, b))
        by_name, by_key, by_ending = ({row[k]: row[3] for row in theirs} for k in range(3))
        chosen = {left: by_name[right] for left, right in self._renamed if right in by_name}
        found: dict[int, Meaning] = {}
        for name, key, ending, value in ours:
            counterpart = chosen.get(name, by_key.get(key, by_ending.get(ending)))
            if value not in found or (found[value].counterpart is None and counterpart is not None):
                found[value] = Meaning(name, value, counterpart)
        return list(found.values())

    def _difference(self, a: str, b: str) -> str:
        """What belies a `same` statement. One side may use fields that the other reserves."""
        for scope in self.scopes:
            if scope.size(a) != scope.size(b):
                return f"they take {scope.size(a)} and {scope.size(b)} bytes"
            places = [
                {(at, scope.size(t), scope.resolve(t) in ("f32", "f64")): t for _, at, t in leaves}
                for leaves in (scope.leaves(a), scope.leaves(b))
            ]
            if not (places[0].keys() <= places[1].keys() or places[0].keys() >= places[1].keys()):
                return "their fields lie differently"
            for place in places[0].keys() & places[1].keys():
                for each in self.meanings(scope, places[0][place], places[1][place]):
                    is_bound = each.name.lower().endswith("max")  # it only counts the others
                    if each.counterpart not in (None, each.value) and not is_bound:
                        return f"{each.name} is {each.value}, and {each.counterpart} there"
        return ""

    def _pairs(self, a: str, b: str) -> list[tuple[str, str]]:
        return [(x, y) for x in self.scope.chain(a) for y in self.scope.chain(b)]

    def _is_declared_same(self, a: str, b: str) -> bool:
        same = self.policy.same
        return any((x, y) in same or (y, x) in same for x, y in self._pairs(a, b))

    def _converter(self, a: str, b: str) -> str:
        known = self.policy.converters
        return next((known[pair].target for pair in self._pairs(a, b) if pair in known), "")

    def is_identical(self, a: str, b: str) -> bool:
        """Whether the same bits mean the same, whichever way they go."""
        if (a, b) not in self._identities:
            self._identities[a, b] = self._is_identical(a, b)
        return self._identities[a, b]

    def _is_identical(self, a: str, b: str) -> bool:
        scope = self.scope
        if a.removesuffix("!") == b.removesuffix("!"):
            return True
        if self._converter(a, b) or self._converter(b, a):
            return False
        if self._is_declared_same(a, b):
            return True
        a, b = scope.resolve(a), scope.resolve(b)
        if a.endswith("*") and b.endswith("*"):
            if scope.resolve(b[:-1]) == "void" and scope.resolve(a[:-1]) != "void":
                return scope.resolve(a[:-1]) in (*SIZES, "void*")
            return self.is_identical(a[:-1], b[:-1])
        if a.endswith(")") and b.endswith(")"):
            ours, theirs = function_parts(a), function_parts(b)
            return len(ours) == len(theirs) and all(map(self.is_identical, ours, theirs))
        if scope.enum(a) and scope.enum(b):
            both = [self.meanings(each, *pair) for each in self.scopes for pair in ((a, b), (b, a))]
            return all(each.counterpart == each.value for rows in both for each in rows)
        return a == b or (is_integer(a) and is_integer(b) and scope.size(a) == scope.size(b))

    def function_for(self, a: str, b: str) -> str:
        """The C function that converts a value, or nothing where it is passed as it is."""
        if self.is_identical(a, b):
            return ""
        if converter := self._converter(a, b):
            return converter
        if self._is_declared_same(a, b):
            return ""
        if self.scope.enum(a) and self.scope.enum(b):
            return self.mapper(a, b)
        ours, theirs = self.scope.resolve(a), self.scope.resolve(b)
        widens = is_integer(ours) and is_integer(theirs) and self.scope.size(a) < self.scope.size(b)
        if widens and not self._converter(b, a):
            return ""
        raise UnprovedError(f"nothing says how {a} becomes {b}")

    def mapper(self, a: str, b: str) -> str:
        """A function that maps an enumeration by its members' names, or names what it cannot."""
        pair = a, b = self.scope.resolve(a), self.scope.resolve(b)
        if pair in self._mappers:
            return self._mappers[pair]
        name, settings = f"{a}_to_{b}", self.policy.settings
        self.code.append(
            f"__attribute__((unused)) static int {name}(int *out, int value) {{\n{self.table(a, b)}"
            f"    if (!row) return {settings['invalid']};\n"
            "    if (row->exists) return *out = row->counterpart, 0;\n"
            f"    return ptxc_unsupported(row->name), {settings['unsupported']};\n}}"
        )
        return self._mappers.setdefault(pair, name)

    def table(self, a: str, b: str) -> str:
        """Statements that set `row` to the meaning of `value`."""
        tables = [self.meanings(scope, a, b) for scope in self.scopes]
        if all(each.counterpart is None for each in tables[0]):
            raise UnprovedError(f"{a} and {b} have no name in common")
        lines, chosen = [], "ROWS_0"
        if tables[-1] == tables[0]:
            del tables[1:]
        else:
            backend = self.backend_of.get(self.scope.resolve(b))
            backend = backend or self.backend_of[self.scope.resolve(a)]
            chosen = f"{backend}.is_old ? ROWS_1 : ROWS_0"
        for index, table in enumerate(tables):
            rows = (
                f'{{"{m.name}", (int){m.value}, (int){m.counterpart or 0}, '
                f"{int(m.counterpart is not None)}}}, "
                for m in table
            )
            lines.append(f"static const struct meaning ROWS_{index}[] = {{{''.join(rows)}{{0}}}};")
        lines.append(f"const struct meaning *row = meaning_of({chosen}, value);")
        return "".join(f"    {line}\n" for line in lines)
