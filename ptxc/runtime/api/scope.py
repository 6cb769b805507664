"""Several APIs' types as one set: what a name stands for, its layout, and its spelling in C."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from ptxc.runtime.api.facts import Api, Enum, Function, Record, Type
from ptxc.runtime.api.policy import Statement

_INTEGERS = {f"{sign}{bits}": bits // 8 for sign in "iu" for bits in (8, 16, 32, 64)}
SIZES = _INTEGERS | {"char": 1, "bool": 1, "f32": 4, "f64": 8, "void": 0}
_IN_C = {"f32": "float", "f64": "double", "bool": "_Bool"}
_IN_C |= {name: f"{name[0].replace('i', '')}int{name[1:]}_t" for name in _INTEGERS}
_UNUSED = re.compile(r"reserved|pad|unused", re.IGNORECASE)


class Leaf(NamedTuple):
    path: str
    offset: int
    type: str


def is_integer(type_: str) -> bool:
    return type_ in _INTEGERS or type_ in ("char", "bool")


def names_in(type_: str) -> list[str]:
    return [name for name in re.findall(r"[A-Za-z_]\w*", type_) if name not in SIZES]


def array_parts(type_: str) -> tuple[str, int]:
    element, _, count = type_[:-1].rpartition("[")
    return element, int(count)


def function_parts(type_: str) -> list[str]:
    """The result, and then the parameters."""
    parts, depth, end = [], 0, len(type_) - 1
    for at in range(end, 0, -1):
        depth += (type_[at] == ")") - (type_[at] == "(")
        if not depth or (depth == 1 and type_[at] == ","):
            parts.append(type_[at + 1 : end])
            end = at
        if not depth:
            break
    return [type_[:end], *filter(None, reversed(parts))]


def signature(function: Function) -> str:
    return f"{function.result}({','.join(each.type for each in function.parameters)})"


class Scope:
    """Where two APIs have a name, the first one's meaning holds."""

    def __init__(self, apis: Iterable[Api], own_types: Mapping[str, Statement]) -> None:
        self.types: dict[str, Type] = {}
        for api in apis:
            self.types = api.types | self.types
        for name, statement in own_types.items():
            if name in self.types:
                self._retype(name, statement)

    def _retype(self, name: str, statement: Statement) -> None:
        old, new = self.resolve(name), statement.target
        if not new.endswith("*") or not (old.endswith("*") or old == "u64"):
            statement.refuse(f"{name} and {new} are not both pointers or as wide as one")
        if new != "void*":
            self.types.setdefault(new[:-1], Record("struct"))
        # Other types may name what a handle points to, so that is what changes.
        tag = self.resolve(old[:-1]) if old.endswith("*") else ""
        if not self.is_opaque(tag):
            self.types[name] = new
        elif tag != new[:-1]:
            self.types[tag] = new[:-1]

    def chain(self, type_: str) -> list[str]:
        """The type, and then what each typedef stands for."""
        chain = [type_.removesuffix("!")]
        while isinstance(meant := self.types.get(chain[-1]), str):
            chain.append(meant.removesuffix("!"))
        return chain

    def resolve(self, type_: str) -> str:
        return self.chain(type_)[-1]

    def enum(self, type_: str) -> Enum | None:
        return found if isinstance(found := self.types.get(self.resolve(type_)), Enum) else None

    def record(self, type_: str) -> Record | None:
        return found if isinstance(found := self.types.get(self.resolve(type_)), Record) else None

    def is_opaque(self, name: str) -> bool:
        return isinstance(found := self.types.get(name), Record) and not found.size

    def size(self, type_: str) -> int:
        type_ = self.resolve(type_)
        if type_.endswith("]"):
            element, count = array_parts(type_)
            return count * self.size(element)
        if record := self.record(type_):
            return record.size
        return 8 if type_.endswith("*") else 4 if self.enum(type_) else SIZES.get(type_, 0)

    def leaves(self, type_: str, path: str = "", offset: int = 0) -> Iterator[Leaf]:
        """The numbers and pointers in a value, but for its reserved ones."""
        if record := self.record(type_):
            for each in record.fields:
                if not _UNUSED.search(each.name):
                    inner = f"{path}.{each.name}" if each.name else path
                    yield from self.leaves(each.type, inner, offset + each.offset)
        elif (resolved := self.resolve(type_)).endswith("]"):
            element, count = array_parts(resolved)
            step = self.size(element)
            for index in range(count):
                yield from self.leaves(element, f"{path}[{index}]", offset + index * step)
        else:
            yield Leaf(path, offset, type_)

    def declare(self, type_: str, inner: str = "") -> str:
        """C's declaration of `inner`."""
        if type_.endswith("!"):
            return self.declare(type_[:-1], f"const {inner}")
        if type_.endswith("*"):
            return self.declare(type_[:-1], f"(*{inner})" if type_[-2] in ")]" else f"*{inner}")
        if type_.endswith("]"):
            element, count = array_parts(type_)
            return self.declare(element, f"{inner}[{count}]")
        if type_.endswith(")"):
            result, *parameters = function_parts(type_)
            listed = ", ".join(map(self.declare, parameters)) or "void"
            return self.declare(result, f"{inner}({listed})")
        name = f"struct {type_}" if self.is_opaque(type_) else _IN_C.get(type_, type_)
        return f"{name} {inner}".rstrip()


def is_unchanged(old: Scope, before: str, new: Scope, now: str, depth: int = 4) -> bool:
    """Whether code that was written for a type as it is now can call what expects the old one.

    Enumerations need not keep their numbers, since the generated constants follow the library.
    """
    before, now = old.resolve(before), new.resolve(now)
    if old.size(before) != new.size(now):
        return False
    if old.enum(before) or new.enum(now):
        return before == now
    if before.endswith("*") and now.endswith("*"):
        return not depth or is_unchanged(old, before[:-1], new, now[:-1], depth - 1)
    if before.endswith(")") and now.endswith(")"):
        earlier, later = function_parts(before), function_parts(now)
        pairs = zip(earlier, later, strict=False)
        return len(earlier) == len(later) and all(
            is_unchanged(old, a, new, b, depth) for a, b in pairs
        )
    if old.record(before) and new.record(now) and old.size(before):
        fields = {(each.path, each.offset): each.type for each in new.leaves(now)}
        return all(
            (path, offset) in fields and is_unchanged(old, type_, new, fields[path, offset], depth)
            for path, offset, type_ in old.leaves(before)
        )
    return before == now or (is_integer(before) and is_integer(now))
