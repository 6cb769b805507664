"""The operand column of the instruction table, and whether operands of given kinds fill it."""

from __future__ import annotations

import itertools
import re
from functools import cache
from typing import NamedTuple

from ptxc.grammar.forms import expand, refuse
from ptxc.grammar.kinds import DOUBLE, SINGLE, Kind
from ptxc.grammar.mistakes import Mistake
from ptxc.ir.opcode import Opcode
from ptxc.ir.types import B32, F32, F64, PRED, TYPES, Type

# What the reader must do to an operand: "" nothing, "wrap" or "unwrap" a vector of one, "value"
# take an element's address, or "u32" or "u64" first move an address into a register of that type.
# "specials" moves those into registers. A tuple holds the values that a constant may have.
Fit = str | tuple[int, ...]

SHORT_ADDRESS = "a global or generic address in 32 bits, as under `.address_size 32`,"
_ROLE = re.compile(
    r"(?P<opening>[\[{#]?)(?P<allows>[-%&]*)(?P<name>\w+)(?P<coordinates>\{c\})?"
    r"(?P<selects>\.sel)?(?::(?P<type>\w+))?(?P<wider>\+)?(?:\*(?P<count>\w+))?[\]}]?"
    r"(?:=(?P<values>[-|\w]+))?(?P<pair>[|&]p)?(?:(?P<optional>\?)(?P<when>.*))?"
)
_DERIVED = {"wide": (2, 1), "half": (1, 2), "quarter": (1, 4)}
_UNTYPED = ("any", "integer", "label", "labels", "call", "rest")
_COORDINATES = {"1d": (1, 2, 4), "2d": (2, 4), "a1d": (2, 4)}
_SELECTORS = {
    "": ("b[0-3]|h[01]", "b[0-3]|h[01]"),
    "2": ("h0|h1|h10", "h[0-3]{2}"),
    "4": ("b(?=.)3?2?1?0?", "b[0-7]{4}"),
}


class Role(NamedTuple):
    """One operand of one spelling."""

    name: str
    shape: str  # "value", "constant", "address", "texture", or one of _UNTYPED
    type: Type | None
    space: str  # of an address
    length: int  # of a vector; 0 for a scalar
    wider: bool
    allows: str  # of "-%&", and "." for selectors
    pair: str  # "", "|" or "&"
    optional: bool
    values: tuple[int, ...]  # those that a constant may have, if not all

    @property
    def is_result(self) -> bool:
        return self.name in ("d", "d_")


class _Misfit(Exception):
    """Holds what the operand should have been."""


@cache
def roles(opcode: Opcode, column: str) -> tuple[Role, ...]:
    found = []
    for text in filter(None, map(str.strip, column.split(","))):
        match = _ROLE.fullmatch(text)
        assert match, f"bad operand {text} in the instruction table"
        if not match["when"] or opcode.which(*expand(match["when"])):
            found.append(_role(opcode, match))
    return tuple(found)


def _role(opcode: Opcode, match: re.Match[str]) -> Role:
    word, type, space = match["type"] or "", None, ""
    if match["opening"] == "[":
        shape, space = "texture" if match["coordinates"] else "address", word or opcode.space
    elif match["opening"] == "#" or word in _UNTYPED:
        shape = word or "constant"
    else:
        shape, type = "value", _type(opcode, word)
    return Role(
        match["name"],
        shape,
        type,
        space,
        _length(opcode, match["count"] or "0"),
        bool(match["wider"]),
        match["allows"] + ("." if match["selects"] else ""),
        (match["pair"] or "")[:1],
        bool(match["optional"]) and not match["when"],
        _values(match["values"] or ""),
    )


def _length(opcode: Opcode, count: str) -> int:
    if count == "n":  # 128 threads hold 64 rows
        columns = re.search(r"m64n(\d+)", opcode.spelling)
        return int(columns[1]) * opcode.types[0].bits // 64 if columns and opcode.types else 4
    return opcode.vector // 2 * 2 if count == "v" else int(count)


def _values(text: str) -> tuple[int, ...]:
    if "-" in text:
        first, last = map(int, text.split("-"))
        return tuple(range(first, last + 1))
    return tuple(int(value) for value in expand(text) if value)


def _type(opcode: Opcode, word: str) -> Type:
    if word in _DERIVED:
        first, (times, parts) = opcode.types[0], _DERIVED[word]
        return TYPES[f"{first.kind}{first.bits * times // parts}"]
    return TYPES[word] if word in TYPES else opcode.types[int(word or 1) - 1]


def check(
    opcode: Opcode, columns: list[str], kinds: tuple[Kind, ...]
) -> tuple[int, tuple[Fit, ...]]:
    """The number of results and each operand's fit (none if all are ""), or raise Mistake."""
    lists = [each for column in columns for each in without_optional(roles(opcode, column))]
    furthest: tuple[int, str] | None = None
    for candidate in (each for each in lists if len(each) == len(kinds)):
        fits: list[Fit] = []
        try:
            for role, kind in zip(candidate, kinds, strict=True):
                fits.append(_fit(opcode, role, kind) or role.values)
        except _Misfit as misfit:
            if not furthest or len(fits) > furthest[0]:
                furthest = len(fits), str(misfit)
            continue
        return int(bool(candidate) and candidate[0].is_result), tuple(fits) if any(fits) else ()
    if furthest:
        raise OperandMistake(opcode, *furthest)
    counts = sorted({len(each) for each in lists})
    wanted = " or ".join(map(str, counts)) if counts != [0] else "no"
    usage = ", ".join(_usage(role) for role in roles(opcode, columns[0]))
    raise Mistake(
        f"`{opcode}` takes {wanted} operand{'' if counts == [1] else 's'}, not {len(kinds)}",
        f"write `{f'{opcode} {usage}'.strip()};`",
    )


class OperandMistake(Mistake):
    def __init__(self, opcode: Opcode, index: int, problem: str) -> None:
        super().__init__(f"operand {index + 1} of `{opcode}` must be {problem}")
        self.index = index


def _usage(role: Role) -> str:
    name = role.name.rstrip("_") + ("|p" if role.pair == "&" else "")
    if role.shape in ("address", "texture"):
        return f"[{name}]"
    return f"{{{name}, ...}}" if role.length else name


def without_optional(full: tuple[Role, ...]) -> list[tuple[Role, ...]]:
    """Optional operands are left out from the last to the first."""
    optional = [index for index, role in enumerate(full) if role.optional]
    dropped = itertools.accumulate(reversed(optional), lambda x, y: (*x, y), initial=tuple[int]())
    return [tuple(role for i, role in enumerate(full) if i not in gone) for gone in dropped]


def _require(condition: object, wanted: str, kind: Kind) -> None:
    if not condition:
        raise _Misfit(f"{wanted}, not {kind}")


def _fit(opcode: Opcode, role: Role, kind: Kind) -> Fit:
    if role.pair and kind.what == "pair":
        first, second = kind.items
        is_flag = second.what == "sink" or (second.what, second.type) == ("register", PRED)
        _require(is_flag, "a pair whose second is a predicate", second)
        _require(not _fit(opcode, role._replace(pair=""), first), "a register", first)
        return ""
    _require(role.pair != "&", "a pair `d|p`", kind)
    if role.shape == "value":
        return _vector(opcode, role, kind) if role.length else _scalar(opcode, role, kind)
    if role.shape == "address":
        _require(kind.what in ("address", "element"), "an address in brackets", kind)
        if role.space == "any":
            _handle(opcode, kind)
        elif kind.type and kind.type.kind == "opaque":
            raise _Misfit(f"an address in memory, not a {kind.type}")
        elif kind.type and role.space in ("", "global"):
            raise refuse(SHORT_ADDRESS, "short_address")
        if not _reaches(role.space, kind.space):
            space = f"in `.{role.space}`" if role.space else "generic"
            raise _Misfit(f"an address that is {space}, not a `.{kind.space}` variable")
    elif role.shape == "texture":
        _require(kind.what == "texture" and len(kind.items) <= 2, "`[handle, {x, ...}]`", kind)
        if opcode.name != "cp":
            _handle(opcode, kind)
        elif kind.type:  # of a tensor map's address
            raise refuse(SHORT_ADDRESS, "short_address")
        for sampler in kind.items[:-1]:
            is_sampler = sampler.type and sampler.type.name in ("samplerref", "u64", "b64", "s64")
            _require(is_sampler and opcode.name[0] == "t", "a texture with a sampler", sampler)
        _numbers(kind.items[-1])
        geometry = opcode.which(*_COORDINATES)
        lengths = _COORDINATES.get(geometry, (4,))
        if "tensor" in opcode.modifiers:
            _require(len(kind.items) == 1, "`[map, {x, ...}]`", kind)
            lengths = (int(opcode.which(*expand("RANK"))[0]),)
        if (len(kind.items[-1].items) or 1) not in lengths:
            raise _Misfit(f"a handle with a vector of {' or '.join(map(str, lengths))} coordinates")
        return _specials(kind.items[-1])
    elif role.shape == "any":
        _numbers(kind)
        return _specials(kind)
    elif role.shape == "integer":
        bits = kind.type.bits if kind.what == "register" and kind.type else 64
        return _scalar(opcode, role._replace(type=TYPES["u32" if bits == 32 else "u64"]), kind)
    elif role.shape == "constant":
        _require(kind.what == "integer", "an integer constant", kind)
    else:
        wanted = "a label" if role.shape == "label" else "the label of a `.branchtargets`"
        _require(kind.what == role.shape, wanted, kind)
    return ""


def _handle(opcode: Opcode, kind: Kind) -> None:
    allowed = {"t": ("texref", "samplerref")[: 1 + (opcode.name == "txq")], "s": ("surfref",)}
    wanted = allowed[opcode.name[0]]
    if (kind.type or kind.space) and not (kind.type and kind.type.name in wanted):
        raise _Misfit(f"a `.{wanted[0]}` or a 64-bit register in brackets")


def _reaches(space: str, variable_space: str) -> bool:
    if not variable_space or space in ("any", variable_space):
        return True
    return not space and variable_space != "param"


def _numbers(kind: Kind) -> None:
    for item in kind.items if kind.what == "vector" else (kind,):
        is_word = item.what in ("register", "special") and item.type and item.type.bits == 32
        _require(is_word or item.what in ("integer", "float"), "made of 32-bit values", item)


def _specials(kind: Kind) -> Fit:
    """Any vector may hold special registers, which only `mov` and `cvt` read in the IR."""
    return "specials" if any(item.what == "special" for item in (kind, *kind.items)) else ""


def _vector(opcode: Opcode, role: Role, kind: Kind) -> Fit:
    if kind.what == "sink" and role.name == "d_":
        return ""
    if role.length == 1 and kind.what != "vector":
        _require(not _scalar(opcode, role, kind), "a register", kind)
        return "wrap"
    wanted = f"a vector of {role.length}"
    _require(kind.what == "vector" and len(kind.items) == role.length, wanted, kind)
    # ptxas checks only the size of the registers in a vector.
    assert role.type
    bits = role._replace(type=TYPES[f"b{max(8, role.type.bits)}"])
    for item in kind.items:
        # A store of 256 bits may skip elements.
        if item.what != "sink" or not (role.is_result or role.length * role.type.bits == 256):
            if item.what == "float":  # it takes the size of the vector's registers
                item = SINGLE if bits.type is B32 else DOUBLE
            if item.what == "special" and not opcode.spelling.startswith("mov.v"):
                item = Kind("register", item.type, (), "")  # here it cannot give its low half
            fit = _scalar(opcode, role if item.what == "integer" else bits, item)
            _require(not fit, "a vector of registers and constants", item)
    return "" if "%" in role.allows else _specials(kind)


def _scalar(opcode: Opcode, role: Role, kind: Kind) -> Fit:
    type, what = role.type, kind.what
    assert type
    wanted = _wanted(role, type)
    if what == "vector" and len(kind.items) == 1:
        _require(not _scalar(opcode, role, kind.items[0]), wanted, kind)
        return "unwrap"
    if what == "part" and "." in role.allows:
        pattern = _SELECTORS[opcode.name[-1].strip("abcdefghijklmnopqrstuvwxyz")]
        if not re.fullmatch(pattern[not role.is_result], kind.space):
            raise _Misfit(f"a register with a selector that `{opcode.name}` has, not .{kind.space}")
        what = "register"
    if what == "register":
        _require(kind.type and _holds(kind.type, type, role.wider), wanted, kind)
    elif role.is_result:
        _require(what == "sink" and role.name == "d_", wanted, kind)
    elif what == "not" or (what == "minus" and "-" in role.allows):
        return _scalar(opcode, role, kind.items[0])
    elif what == "special":
        _require("%" in role.allows, f"{wanted} (read a special register with `mov`)", kind)
        # Old PTX reads the low half of %tid, %gridid and their like.
        _require(kind.type and _holds(kind.type, type, True), wanted, kind)
    elif what == "integer":
        _require(type.kind != "f", wanted, kind)
    elif what == "float":
        same_size = type.kind == "b" and kind.type and kind.type.bits == type.bits
        _require(type in (F32, F64) or same_size, wanted, kind)
    else:
        is_address = what in ("offset", "function", "element") or (
            what == "variable" and "&" in role.allows
        )
        _require(
            is_address and type.kind in ("b", "u", "s") and 16 <= type.bits <= 64, wanted, kind
        )
        if kind.space == "global" and type.bits < 64:
            raise refuse(SHORT_ADDRESS, "short_address")
        if opcode.name == "cvta" and kind.space != opcode.space:
            raise _Misfit(f"a register or a variable in `.{opcode.space}`")
        if "&" not in role.allows:
            return f"u{type.bits}"
        return "value" if what == "element" else ""
    return ""


def _is_storage(type: Type) -> bool:
    """Whether registers of this type cannot be declared, so that any of its size holds it."""
    return type.lanes > 1 or (type.kind == "f" and type.name not in ("f16", "f32", "f64"))


def _holds(register: Type, type: Type, wider: bool) -> bool:
    if PRED in (register, type):
        return register is type
    if register.bits != type.bits and not (wider and register.bits > type.bits):
        return False
    if "b" in (register.kind, type.kind) or _is_storage(type):
        return True
    if type.kind == "f":
        return register is type
    return register.kind != "f" or register.lanes > 1


def _wanted(role: Role, type: Type) -> str:
    if type is PRED:
        return "a predicate"
    if type.kind == "b" or _is_storage(type):
        names = f"{'an' if type.bits == 8 else 'a'} {type.bits}-bit"
    else:
        names = f"a {type} or .b{type.bits}"
    constant = {"f": " or a floating-point constant"}.get(type.kind, " or an integer constant")
    has_constants = not role.is_result and (type.kind != "f" or type in (F32, F64))
    return f"{names} register{constant if has_constants else ''}"
