"""What an old `.version` or `.target` leaves unsaid, spelt out as today's PTX has it."""

from __future__ import annotations

from functools import cache

from ptxc.grammar import forms, table
from ptxc.ir.opcode import Opcode, opcode
from ptxc.ir.outline import Dialect
from ptxc.ir.types import F32, F64

_APPROXIMATE = ("div", "rcp", "sqrt", "rsqrt", "sin", "cos", "lg2", "ex2")


@cache
def known(dialect: Dialect) -> dict[str, table.Entry]:
    """The valid spellings seen so far."""
    return table.KNOWN if dialect == Dialect() else {}


def entry(spelling: str, dialect: Dialect) -> table.Entry:
    if dialect == Dialect():
        return table.entry(spelling)
    decoded = opcode("".join(spelling.split()))
    if decoded.space == "const" and not decoded.types:  # the spelling ended at `[`
        raise forms.refuse("a constant bank other than 0", "constant_bank")
    return known(dialect).setdefault(spelling, table.entry(respelt(decoded, dialect).spelling))


def respelt(decoded: Opcode, dialect: Dialect) -> Opcode:
    if dialect == Dialect() or decoded.name not in forms.table().rows:
        return decoded
    decoded = _with_rounding(decoded, dialect)
    return _with(decoded, "ftz") if dialect.flushes and _can_flush(decoded, dialect) else decoded


def _with(decoded: Opcode, *words: str) -> Opcode:
    name, *rest = decoded.spelling.split(".")
    return opcode(".".join([name, *(word for word in words if word not in rest), *rest]))


def _with_rounding(decoded: Opcode, dialect: Dialect) -> Opcode:
    is_stated = decoded.which("approx", "full", *forms.expand("RND"))
    if is_stated or decoded.types not in ((F32,), (F64,)):
        return decoded
    if decoded.name == "mad":
        return _with(decoded, "rn")
    if decoded.name in _APPROXIMATE and dialect.version < (1, 4):
        is_exact = decoded.types == (F64,) and decoded.name != "rsqrt"
        return _with(decoded, "rn" if is_exact else "approx")
    return decoded


def _can_flush(decoded: Opcode, dialect: Dialect) -> bool:
    if F32 not in decoded.types:
        return False
    is_wide = any(type.bits == 64 for type in decoded.types)
    if decoded.name == "cvt" and is_wide and dialect.version <= (1, 4):
        return False  # an erratum, which later compilers keep for such modules
    flushing = _with(decoded, "ftz")
    return any(x.matches(flushing) and not x.refusal for x in forms.forms(decoded.name))
