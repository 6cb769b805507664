"""Declarations to variables: their types, sizes and initial values."""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from ptxc.grammar import constants, limits
from ptxc.grammar.constants import Constant
from ptxc.grammar.forms import refuse
from ptxc.grammar.mistakes import Mistake, suggestion
from ptxc.grammar.roles import SHORT_ADDRESS
from ptxc.grammar.syntax import Braces, Declarator, Literals, Symbol
from ptxc.ir import images
from ptxc.ir.nodes import Function, Relocation, Variable
from ptxc.ir.opcode import SPACES
from ptxc.ir.types import PRED, TYPES, Type

_LINKAGES = ("visible", "extern", "weak", "common")
_REFERENCES = ("texref", "samplerref", "surfref")
_DECLARABLE = [
    *(f"{kind}{bits}" for kind in "bus" for bits in (8, 16, 32, 64)),
    *("b128", "f16", "f16x2", "f32", "f64", "pred", *_REFERENCES),
]
_VECTORS = {"v2": 2, "v4": 4}
_FLOAT_FORMATS = {"f32": "<f", "f64": "<d", "b32": "<f", "b64": "<d"}
_PLAIN_DECIMALS = re.compile(r"(?:(?:-?[1-9][0-9]{0,17}|0),\s*+)++")


class Specifiers(NamedTuple):
    space: str  # a state space, or "reg"
    type: Type
    lanes: int
    align: int
    linkage: str
    managed: bool


@lru_cache(maxsize=1024)
def specifiers(text: str) -> Specifiers:
    space = linkage = ""
    type: Type | None = None
    lanes, align, managed, is_pointer = 1, 0, False, False
    for word, number in re.findall(r"\.(\w+)\s*(\w*)", text):
        if word == "ptr":
            is_pointer = True  # what follows describes the memory pointed to
        elif is_pointer and word in (*SPACES, *_REFERENCES, "align"):
            if word == "global" and type and type.bits < 64:
                raise refuse(SHORT_ADDRESS, "short_address")
        elif word == "tex" and not space:  # PTX 1.4 declares a texture as `.tex .u32`
            return Specifiers("global", TYPES["texref"], 1, 8, linkage, False)
        elif word == "align":
            align = _alignment(number, align)
        elif word in (*SPACES, "reg") and not space:
            space = word
        elif word in _DECLARABLE and not type:
            type = TYPES[word]
        elif word in _VECTORS:
            lanes = _VECTORS[word]
        elif word in _LINKAGES:
            linkage = word
        elif word in ("managed", "unified"):
            managed |= word == "managed"
        else:
            known = {*SPACES, *_DECLARABLE, *_VECTORS, "reg", "align", "pragma", "loc"} - {word}
            advice = suggestion(f".{word}", [f".{name}" for name in known])
            raise Mistake(f"unexpected `.{word}` in a declaration", advice, f".{word}")
    if not space or not type:
        raise Mistake("a declaration needs a state space and a type, as in `.reg .b32`")
    if type is PRED and (space != "reg" or lanes > 1):
        raise Mistake("a predicate must be a scalar in `.reg`", near=".pred")
    return Specifiers(space, type, lanes, align or type.size * lanes, linkage, managed)


def _alignment(number: str, earlier: int) -> int:
    align = constants.literal(number).as_integer() if number else 0
    if align.bit_count() != 1 or align > limits.ALIGNMENT:
        message = f"an alignment must be a power of two, at most {limits.ALIGNMENT:,}"
        raise Mistake(message, near=".align")
    return max(align, earlier)


def declared_names(declarator: Declarator) -> list[str]:
    if declarator.names is None:
        return [declarator.name]
    if declarator.names > limits.NAMES_IN_DECLARATION:
        limit = limits.NAMES_IN_DECLARATION
        raise Mistake(f"the declaration has more names than the limit of {limit:,}")
    return [f"{declarator.name}{index}" for index in range(declarator.names)]


def make_variable(name: str, kind: Specifiers, declarator: Declarator, line: int) -> Variable:
    """The variable without its initial value, which may name things not yet declared."""
    shape = _shape(kind, declarator)
    if kind.type.kind == "opaque":
        return _reference(name, kind, shape, line)
    size = math.prod(shape) * kind.type.size
    if size > limits.ARRAY_BYTES:
        limit = limits.ARRAY_BYTES >> 30
        raise Mistake(f"`{name}` is larger than the limit of {limit} GiB", near=declarator.name)
    if not size and kind.linkage != "extern" and kind.space != "param":
        raise Mistake(f"the array `{name}` needs a length", near=declarator.name)
    return Variable(
        name, kind.space, kind.type, size, kind.align, line, bool(shape), kind.linkage, kind.managed
    )


def _reference(name: str, kind: Specifiers, shape: list[int], line: int) -> Variable:
    if shape:
        raise refuse("an array of references", "reference_array")
    if kind.space != "global":
        raise Mistake(f"a {kind.type} must be in `.global`, or be a kernel's parameter")
    size = images.REFERENCE_BYTES
    return Variable(name, "global", kind.type, size, 16, line, linkage=kind.linkage)


def _shape(kind: Specifiers, declarator: Declarator) -> list[int]:
    if len(declarator.dimensions) > limits.NESTING:
        raise Mistake(f"the array has more dimensions than the limit of {limits.NESTING}")
    shape = [size or 0 for size in declarator.dimensions]
    if shape and not shape[0] and isinstance(declarator.initialiser, Braces):
        items = declarator.initialiser.items
        shape[0] = sum(x.text.count(",") if isinstance(x, Literals) else 1 for x in items)
    return [*shape, kind.lanes] if kind.lanes > 1 else shape


def initialise(
    variable: Variable,
    kind: Specifiers,
    declarator: Declarator,
    find: Callable[[str], Variable | Function],
) -> None:
    if kind.type.kind == "opaque":
        variable.data = images.unbound(kind.type, _fields(declarator.initialiser))
        return
    if declarator.initialiser is None:
        return
    if kind.space not in ("global", "const") or kind.linkage == "extern":
        what = "an `.extern`" if kind.linkage == "extern" else f"a `.{kind.space}`"
        raise Mistake(f"{what} variable cannot have an initialiser", near="=")
    writer = _Writer(kind.type, find)
    writer.write(declarator.initialiser, _shape(kind, declarator))
    variable.data, variable.relocations = bytes(writer.data), tuple(writer.relocations)


def _fields(initialiser: Any) -> dict[str, int]:
    if initialiser is None or initialiser == Braces(()):
        return {}
    if not isinstance(initialiser, dict):
        raise Mistake("a reference's initialiser names its fields", "write `{ width = 4 }`", "=")
    found = {}
    for text, value in initialiser.items():
        field = text.rstrip("= \t\n")
        if field not in images.FIELDS:
            raise Mistake(f"unknown field `{field}`", suggestion(field, images.FIELDS), field)
        names = images.FIELDS[field]
        number = names.index(value.name) if getattr(value, "name", "") in names else -1
        found[field] = value.as_integer() if isinstance(value, Constant) else number
        if not 0 <= found[field] < (len(names) or 1 << 32):
            advice = f"use {' or '.join(names)}" if names else ""
            raise Mistake(f"`{field}` cannot have this value", advice, field)
    return found


class _Writer:
    def __init__(self, type: Type, find: Callable[[str], Variable | Function]) -> None:
        self.type, self.find = type, find
        self.data = bytearray()
        self.relocations: list[Relocation] = []

    def write(self, value: Any, shape: list[int]) -> None:
        if isinstance(value, Braces) != bool(shape):
            raise Mistake("the initialiser's braces do not match the variable's shape", near="=")
        if not shape:
            self._scalar(value)
            return
        start, stride = len(self.data), math.prod(shape[1:]) * self.type.size
        count = 0
        for item in value.items:
            self._pad(start + count * stride)
            if isinstance(item, Literals) and len(shape) == 1:
                count += self._literals(item.text)
            else:
                self.write(item, shape[1:])
                count += 1
            if count > shape[0]:
                raise Mistake(f"the initialiser has more than {shape[0]} elements", near="=")

    def _pad(self, size: int) -> None:
        if size > limits.INITIALISER_BYTES:
            limit = limits.INITIALISER_BYTES >> 20
            raise Mistake(f"the initialiser is larger than the limit of {limit} MiB", near="=")
        self.data += bytes(size - len(self.data))

    def _literals(self, text: str) -> int:
        words = text.split(",")[:-1]
        if self.type.kind != "f" and _PLAIN_DECIMALS.fullmatch(text):
            size, mask = self.type.size, (1 << self.type.bits) - 1
            packed = {word: (int(word) & mask).to_bytes(size, "little") for word in set(words)}
        else:
            packed = {word: self._bytes(_signed_literal(word.strip())) for word in set(words)}
        self.data += b"".join(map(packed.__getitem__, words))
        return len(words)

    def _scalar(self, value: Any) -> None:
        if isinstance(value, Constant):
            self.data += self._bytes(value)
            return
        if not isinstance(value, Symbol) or value.negation or value.selector:
            raise Mistake("an initial value must be a constant or an address", near="=")
        size, target = self.type.size, self.find(value.name)
        if self.type.kind == "f" or (value.byte is None and size not in (4, 8)):
            raise Mistake(f"a {self.type} cannot hold an address", near=value.name)
        if isinstance(target, Variable) and target.space not in ("global", "const"):
            message = f"`{value.name}` is in `.{target.space}` and has no address before a launch"
            raise Mistake(message, near=value.name)
        self.relocations.append(
            Relocation(len(self.data), size, target, value.offset or 0, value.generic, value.byte)
        )
        self.data += bytes(size)

    def _bytes(self, value: Constant) -> bytes:
        type = self.type
        if not value.is_float and type.kind != "f":
            return (int(value.value) & (1 << type.bits) - 1).to_bytes(type.size, "little")
        if not value.is_float or type.name not in _FLOAT_FORMATS:
            what = "a floating-point" if value.is_float else "an integer"
            raise Mistake(f"{what} constant cannot initialise a {type}", near="=")
        if value.float_bits == type.bits:
            return int(value.value).to_bytes(type.size, "little")
        number = value.as_float()
        try:
            return struct.pack(_FLOAT_FORMATS[type.name], number)
        except OverflowError:
            return struct.pack("<f", math.copysign(math.inf, number))


def _signed_literal(text: str) -> Constant:
    value = constants.literal(text.lstrip("-"))
    return constants.unary("-", value) if text[0] == "-" else value
