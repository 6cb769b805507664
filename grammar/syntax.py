"""What the parser builds: small records whose names are not yet resolved.

`Builder` has one method for each rule of ptx.lark. It folds constants as they are parsed.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from ptxc.grammar import constants
from ptxc.grammar.constants import Constant
from ptxc.grammar.mistakes import Mistake

WARP_SIZE = 32


class Symbol(NamedTuple):
    name: str
    selector: str = ""  # the x of `%tid.x`
    offset: int | None = None  # `name+4`
    negation: str = ""  # "!" or "-"
    generic: bool = False
    byte: int | None = None  # `0xFF00(name)` is byte 1


class Braces(NamedTuple):
    items: tuple[Any, ...]


class Literals(NamedTuple):
    """A run of plain numbers in an initialiser, left as text because there may be millions."""

    text: str


class Brackets(NamedTuple):
    base: Symbol | Constant
    rest: tuple[Any, ...]


class Element(NamedTuple):
    array: str
    position: Symbol | Constant


class Both(NamedTuple):
    first: Symbol | Braces
    second: Symbol


class Declarator(NamedTuple):
    name: str
    names: int | None = None  # the N of `name<N>`
    dimensions: tuple[int | None, ...] = ()
    initialiser: Any = None


class Declaration(NamedTuple):
    specifiers: str  # ".global .align 4 .b8"
    declarators: tuple[Declarator, ...]


class Header(NamedTuple):
    name: str
    results: tuple[Declaration, ...]
    parameters: tuple[Declaration, ...]
    directives: dict[str, tuple[int, ...]]


class Call(NamedTuple):
    results: tuple[Any, ...]
    callee: str
    arguments: tuple[Any, ...]
    targets: str  # the label of an indirect call's prototype or list


class Targets(NamedTuple):
    label: str
    names: tuple[Declarator, ...]
    are_labels: bool


def _integer(token: str) -> int:
    return constants.literal(str(token)).as_integer()


def _constant(value: object) -> Constant:
    if isinstance(value, Constant):
        return value
    name = value.name if isinstance(value, Symbol) else ""
    raise Mistake("only a constant may stand in this expression", near=name)


def _length(value: object) -> int:
    if (length := _constant(value).as_integer()) < 0:
        raise Mistake("an array's length cannot be negative", near="[")
    return length


def _combine(sign: str, left: Any, right: Any) -> Any:
    if isinstance(left, Symbol) and not left.negation and left.byte is None:
        if sign == "|" and isinstance(right, Symbol):
            return Both(left, right)
        if sign in ("+", "-"):
            step = _constant(right).as_integer()
            offset = (left.offset or 0) + (step if sign == "+" else -step)
            return left._replace(offset=(offset + (1 << 63)) % (1 << 64) - (1 << 63))
    return constants.binary(sign, _constant(left), _constant(right))


class Builder:
    def header(self, parts: list[Any]) -> Header:
        _, _, results, name, parameters, directives = parts
        return Header(str(name), results or (), parameters or (), directives)

    def prototype(self, parts: list[Any]) -> Header:
        label, results, _, parameters, directives = parts
        return Header(str(label), results or (), parameters or (), directives)

    def branch_targets(self, parts: list[Any]) -> Targets:
        return Targets(str(parts[0]), tuple(parts[1:]), True)

    def call_targets(self, parts: list[Any]) -> Targets:
        return Targets(str(parts[0]), tuple(Declarator(str(name)) for name in parts[1:]), False)

    def directives(self, parts: list[Any]) -> dict[str, tuple[int, ...]]:
        return dict(parts)

    def directive(self, parts: list[Any]) -> tuple[str, tuple[int, ...]]:
        return parts[0][1:], tuple(_integer(part) for part in parts[1:] if part.type == "NUMBER")

    def _sequence(self, parts: list[Any]) -> tuple[Any, ...]:
        return tuple(parts)

    alias = parameters = body = operands = arguments = _sequence

    def declaration(self, parts: list[Any]) -> Declaration:
        return Declaration(parts[0], tuple(parts[1:]))

    parameter = declaration

    def specifiers(self, parts: list[str]) -> str:
        return " ".join(map(str, parts))

    attribute = specifiers

    def directive_call(self, parts: list[str]) -> str:
        return str(parts[0])

    def plain_name(self, parts: list[Any]) -> Declarator:
        return Declarator(str(parts[0]))

    def numbered_names(self, parts: list[Any]) -> Declarator:
        return Declarator(str(parts[0]), _integer(parts[1]))

    def array(self, parts: list[Any]) -> Declarator:
        return Declarator(str(parts[0]), None, tuple(size for (size,) in parts[1:-1]), parts[-1])

    def dimension(self, parts: list[Any]) -> tuple[int | None]:
        return (None if parts[0] is None else _length(parts[0]),)

    def initialised(self, parts: list[Any]) -> Declarator:
        return Declarator(str(parts[0]), None, (), parts[1])

    def initialiser_list(self, parts: list[Any]) -> Braces:
        return Braces(tuple(Literals(str(x)) if isinstance(x, str) else x for x in parts))

    def fields(self, parts: list[Any]) -> dict[str, Any]:
        return dict(zip(parts[::2], parts[1::2], strict=True))

    def call(self, parts: list[Any]) -> Call:
        results, callee, arguments, targets = parts
        return Call(results or (), str(callee), arguments or (), str(targets or ""))

    def vector(self, parts: list[Any]) -> Braces:
        return Braces(tuple(parts))

    def pair(self, parts: list[Any]) -> Both:
        return Both(*parts)

    def address(self, parts: list[Any]) -> Brackets:
        if parts[-1] not in (None, ".unified"):
            raise Mistake(f"unexpected `{parts[-1]}` after an address", near=parts[-1])
        return Brackets(parts[0], tuple(parts[1:-1]))

    def element(self, parts: list[Any]) -> Element:
        return Element(str(parts[0]), parts[1])

    def conditional(self, parts: list[Any]) -> Constant:
        return constants.conditional(*map(_constant, parts))

    def chain(self, parts: list[Any]) -> Any:
        values: list[Any] = [parts[0]]
        signs: list[str] = []

        def reduce(level: int) -> None:
            while signs and constants.PRECEDENCE[signs[-1]] >= level:
                values[-2:] = [_combine(signs.pop(), *values[-2:])]

        for sign, value in zip(parts[1::2], parts[2::2], strict=True):
            reduce(constants.PRECEDENCE[sign])
            signs.append(str(sign))
            values.append(value)
        reduce(0)
        return values[0]

    def prefixed(self, parts: list[Any]) -> Any:
        sign, value = str(parts[0]), parts[1]
        if isinstance(value, Symbol) and sign in "!-" and not value.negation:
            return value._replace(negation=sign)
        return constants.unary(sign, _constant(value))

    def number(self, parts: list[str]) -> Constant:
        return constants.literal(str(parts[0]))

    def symbol(self, parts: list[Any]) -> Symbol | Constant:
        name, selector = parts
        if name == "WARP_SZ" and not selector:
            return Constant(WARP_SIZE)
        return Symbol(str(name), selector[1:] if selector else "")

    def generic(self, parts: list[Any]) -> Symbol:
        if parts[0] != "generic" or not isinstance(parts[1], Symbol):
            raise Mistake("syntax error: only `generic(VARIABLE)` has this shape", near=parts[0])
        return parts[1]._replace(generic=True)

    def masked(self, parts: list[Any]) -> Symbol | Constant:
        mask, value = _integer(parts[0]), parts[1]
        byte = mask.bit_length() // 8 - 1
        if byte < 0 or mask != 0xFF << 8 * byte:
            raise Mistake("a mask must select one byte, as `0xFF00` does", near=parts[0])
        if isinstance(value, Symbol):
            return value._replace(byte=byte)
        return Constant(_constant(value).as_integer() >> 8 * byte & 0xFF)
