"""Operand text to IR operands, within the scopes of one function."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from ptxc.grammar import constants, specials
from ptxc.grammar.constants import Constant
from ptxc.grammar.forms import refuse
from ptxc.grammar.kinds import DOUBLE, INTEGER, SINGLE, Kind, kind
from ptxc.grammar.mistakes import Mistake, suggestion
from ptxc.grammar.scopes import DIGITS, Entity, Scope
from ptxc.grammar.syntax import Both, Braces, Brackets, Element, Header, Symbol
from ptxc.ir.nodes import (
    Address,
    Block,
    Immediate,
    Instruction,
    Negated,
    Operand,
    Pair,
    Register,
    Selected,
    Sink,
    Special,
    Variable,
    Vector,
)
from ptxc.ir.opcode import opcode
from ptxc.ir.types import B64, PRED, U32, Type

Typed = tuple[Operand, Kind]

_LANES = {letter: index % 4 for index, letter in enumerate("xyzwrgba")}
_VIDEO_SELECTOR = re.compile(r"b[0-7]{1,4}|h[0-3]{1,2}")
_PLAIN_SYMBOL = re.compile(r"(!?)([A-Za-z_$%][A-Za-z0-9_$]*)(?:\.([a-z]))?")
_PLAIN_ADDRESS = re.compile(
    r"\[\s*([A-Za-z_$%][A-Za-z0-9_$]*)\s*(?:\+\s*(-?[1-9][0-9]{0,17}|0)\s*)?\]"
)
_ADDRESS, _SHORT_ADDRESS = kind("address"), kind("address", U32)


class NotPlain(Exception):
    """The operand needs the parser."""


class Undeclared(Mistake):
    def __init__(self, name: str) -> None:
        super().__init__(f"`{name}` is not declared", near=name)
        self.name = name


class Operands(dict[str, Typed]):
    """Maps the text of a plain operand to its meaning, decoding each distinct text once.

    Other operands go through the parser and then `resolve`. The few that need arithmetic at run
    time, such as `a[%r1]`, leave instructions in `prelude`.
    """

    def __init__(self, scope: Scope, module: Mapping[str, Entity | Mistake]) -> None:
        super().__init__()
        self.scope = self.function_scope = scope
        self.module = module
        self.unhidden = scope.numbered  # the function's, or none while an inner scope hides names
        self.prelude: list[Instruction] = []
        self._temporaries = 0
        self._inner = False  # whether the text being decoded names something in an inner scope

    def __missing__(self, text: str) -> Typed:
        prefix = text.rstrip(DIGITS)
        numbered = self.unhidden.get(prefix)
        if numbered and type(register := numbered.get(text[len(prefix) :])) is Register:
            self[text] = typed = (register, numbered.kind)
            return typed
        outer, self._inner = self._inner, False
        bare = text.strip()
        decoded = self._decode(text) if bare is text else self[bare]
        if not self._inner:
            self[text] = decoded
        self._inner |= outer
        return decoded

    def forget(self) -> None:
        """A declaration has changed what a name means."""
        self.clear()
        if self.scope is not self.function_scope:
            self.unhidden = {}

    def _decode(self, text: str) -> Typed:
        first = text[:1]
        if first == "[" and (match := _PLAIN_ADDRESS.fullmatch(text)):
            name, offset = match.groups()
            base = self[name][0] if name[0] == "%" else self.find(name)
            return self._address(base, name, int(offset or 0))
        if first.isdigit() or first == "-":
            return _plain_number(text)
        if first == "{" and text[-1] == "}" and text.count("{") == 1:
            return _vector([self[item] for item in text[1:-1].split(",")])
        if (local := self.scope.names.get(text)) and not isinstance(local, Header):
            self._inner = self.scope is not self.function_scope
            return local, _kind_of(local)
        if (match := _PLAIN_SYMBOL.fullmatch(text)) and match[2] != "WARP_SZ":
            return self._symbol(Symbol(match[2], match[3] or "", None, match[1]))
        if text.count("|") == 1 and first == "%":
            left, right = text.split("|")
            return _pair(self[left], self[right])
        raise NotPlain

    def find(self, name: str) -> Entity:
        if found := self.scope.find(name):
            self._inner |= found[1] is not self.function_scope
            return found[0]
        entity = self.module.get(name)
        if entity is None:
            raise Undeclared(name)
        if isinstance(entity, Mistake):
            raise entity.with_traceback(None)
        return entity

    def explain(self, name: str, spelling: str) -> Mistake:
        """The error for a name that is not declared."""
        prefix = name.rstrip(DIGITS)
        scopes = list(self.scope.outwards())
        visible = {key: value for scope in scopes for key, value in scope.names.items()}
        if spelling.partition(".")[0] == "bra":
            labels = [label for label, value in visible.items() if isinstance(value, Block)]
            return Mistake(f"the label `{name}` is not defined", suggestion(name, labels), name)
        known = [*visible, *self.module, *(f"%{x}" for x in (*specials.VECTORS, *specials.SCALARS))]
        ranges = [numbered for scope in scopes for numbered in scope.numbered.values()]
        same = next((numbered for numbered in ranges if numbered.prefix == prefix), None)
        if same and name != prefix:
            advice = f"`{prefix}<{same.count}>` declares `{prefix}0` to `{prefix}{same.count - 1}`"
        else:
            known += [numbered.prefix + (name[len(prefix) :] or "0") for numbered in ranges]
            advice = suggestion(name, set(known[:2000]) - {name})
        if name[0] != "%":
            return Mistake(f"`{name}` is not declared", advice, name)
        advice = advice or f"declare it before its first use, as in `.reg .b32 {name};`"
        return Mistake(f"the register `{name}` is not declared", advice, name)

    def resolve(self, node: Any, generic: bool = False) -> Typed:
        """The meaning of a parsed operand. `generic` says that an element's address is generic."""
        if isinstance(node, Constant):
            return _constant(node)
        if isinstance(node, Symbol):
            return self._symbol(node)
        if isinstance(node, Braces):
            return _vector([self.resolve(item) for item in node.items])
        if isinstance(node, Both):
            return _pair(self.resolve(node.first), self.resolve(node.second))
        if isinstance(node, Element):
            return self._element(node, generic)
        return self._brackets(node)

    def compute(self, spelling: str, type: Type, *sources: Operand) -> Register:
        self._temporaries += 1
        result = Register(f"%operand.{self._temporaries}.value", type)
        self.prelude.append(Instruction(opcode(spelling), (result, *sources), 1))
        return result

    def _symbol(self, symbol: Symbol) -> Typed:
        name = symbol.name
        if symbol.generic or symbol.byte is not None:
            advice = "use `cvta` for a generic address"
            raise Mistake("this may stand only in an initialiser", advice, name)
        operand, its_kind = self._named(name, symbol.selector)
        if symbol.offset is not None:
            operand, its_kind = self._sum(operand, symbol.offset, name)
        if symbol.negation:
            if its_kind.what not in ("register", "part") or (
                (symbol.negation == "!") != (its_kind.type is PRED)
            ):
                raise Mistake(f"`{symbol.negation}` cannot be applied to {its_kind}", near=name)
            what = "not" if symbol.negation == "!" else "minus"
            return Negated(operand), kind(what, its_kind.type, (its_kind,))
        return operand, its_kind

    def _sum(self, operand: Operand, offset: int, name: str) -> Typed:
        if isinstance(operand, Variable):
            return Address(operand, offset), kind("offset", space=operand.space)
        if isinstance(operand, Register) and _holds_integer(operand.type):
            type = operand.type
            total = self.compute(f"add.s{type.bits}", type, operand, Immediate(offset))
            return total, kind("register", type)
        raise Mistake(f"a constant cannot be added to `{name}`", near=name)

    def _named(self, name: str, selector: str) -> Typed:
        if name == "_" and not selector:
            return Sink(), kind("sink")
        try:
            entity = self.find(name)
        except Undeclared:
            if name[0] == "%" and (special := _special(name[1:], selector)):
                return special
            raise
        if isinstance(entity, Header):
            raise Mistake(f"`{name}` is a call prototype and has no value", near=name)
        if not selector:
            return entity, _kind_of(entity)
        if isinstance(entity, Vector) and _LANES.get(selector, 4) < len(entity.items):
            lane = entity.items[_LANES[selector]]
            return lane, _kind_of(lane)
        if isinstance(entity, Register) and _VIDEO_SELECTOR.fullmatch(selector):
            return Selected(entity, selector), kind("part", entity.type, space=selector)
        raise Mistake(f"`{name}` has no component `.{selector}`", near=name)

    def _address(self, base: object, name: str, offset: int) -> Typed:
        if isinstance(base, Register) and _holds_integer(base.type):
            return Address(base, offset), _ADDRESS if base.type.bits == 64 else _SHORT_ADDRESS
        if isinstance(base, Variable):
            opaque = base.type if base.type.kind == "opaque" else None
            return Address(base, offset), kind("address", opaque, space=base.space)
        advice = "an address is a variable or an integer register, with an optional `+OFFSET`"
        raise Mistake(f"`{name}` cannot be used as an address", advice, name)

    def _brackets(self, node: Brackets) -> Typed:
        base = node.base
        if isinstance(base, Constant) and not node.rest:
            return Address(None, base.as_integer()), _ADDRESS
        if not isinstance(base, Symbol) or base.negation:
            raise Mistake("an address is a name, with an optional `+OFFSET`", near="[")
        named = self._symbol(base._replace(offset=None))[0]
        address, its_kind = self._address(named, base.name, base.offset or 0)
        if not node.rest:
            return address, its_kind
        assert isinstance(address, Address)
        rest, kinds = zip(*map(self.resolve, node.rest), strict=True)
        return Address(address.base, address.offset, rest), kind(
            "texture", its_kind.type, kinds, its_kind.space
        )

    def _element(self, node: Element, generic: bool) -> Typed:
        array = self.find(node.array)
        if not isinstance(array, Variable) or not array.is_array:
            raise Mistake(f"`{node.array}` is not an array", near=node.array)
        its_kind, size = kind("element", space=array.space), array.type.size
        if isinstance(node.position, Constant):
            return Address(array, node.position.as_integer() * size), its_kind
        index = self.resolve(node.position)[0]
        if not isinstance(index, Register) or not _holds_integer(index.type):
            raise Mistake("an index is a constant or an integer register", near="[")
        if index.type.bits < 64:
            sign = "u" if index.type.kind == "u" else "s"
            index = self.compute(f"cvt.{sign}64.{sign}{index.type.bits}", B64, index)
        start = self.compute(f"cvta.{array.space}.u64" if generic else "mov.u64", B64, array)
        return Address(self.compute("mad.lo.s64", B64, index, Immediate(size), start)), its_kind


def _holds_integer(type: Type) -> bool:
    return type.kind in ("b", "u", "s") and 16 <= type.bits <= 64


def _kind_of(operand: Operand) -> Kind:
    if isinstance(operand, Register):
        return kind("register", operand.type)
    if isinstance(operand, Variable):
        return kind("variable", operand.type, space=operand.space)
    if isinstance(operand, Vector):
        if isinstance(operand.items[0], Block):
            return kind("labels")
        return kind("vector", items=tuple(map(_kind_of, operand.items)))
    return kind("label" if isinstance(operand, Block) else "function")


def _vector(items: list[Typed]) -> Typed:
    operands, kinds = zip(*items, strict=True)
    return Vector(operands), kind("vector", items=kinds)


def _pair(first: Typed, second: Typed) -> Typed:
    return Pair(first[0], second[0]), kind("pair", items=(first[1], second[1]))


def _constant(value: Constant) -> Typed:
    if not value.is_float:
        return value.immediate(), INTEGER
    return value.immediate(), SINGLE if value.float_bits == 32 else DOUBLE


@lru_cache(maxsize=1 << 14)
def _plain_number(text: str) -> Typed:
    try:
        value = constants.literal(text.removeprefix("-"))
    except Mistake:
        raise NotPlain from None
    return _constant(constants.unary("-", value) if text[0] == "-" else value)


def _special(name: str, selector: str) -> Typed | None:
    if name in specials.REFUSED:
        raise refuse(f"%{name}", specials.REFUSED[name])
    if name in specials.SCALARS and not selector:
        return Special(name), kind("special", specials.SCALARS[name])
    if name not in specials.VECTORS:
        return None
    lanes: list[Typed] = [(Special(f"{name}.{axis}"), kind("special", U32)) for axis in "xyz"]
    lanes.append((Immediate(0), INTEGER))
    if not selector:
        return _vector(lanes)
    if selector not in _LANES:
        raise Mistake(f"`%{name}` has no component `.{selector}`", "use `.x`, `.y` or `.z`", name)
    return lanes[_LANES[selector]]
