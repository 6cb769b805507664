"""The instruction table's verdict on a spelling, and on the kinds of its operands."""

from __future__ import annotations

from ptxc.grammar import roles
from ptxc.grammar.forms import Form, Slot, forms, refuse, table
from ptxc.grammar.kinds import Kind
from ptxc.grammar.mistakes import Mistake, closest, suggestion
from ptxc.ir.opcode import Opcode, opcode
from ptxc.ir.types import TYPES

_MOST_MODIFIERS = 20


class Entry(dict[tuple[Kind, ...], tuple[int, tuple[roles.Fit, ...]]]):
    """A valid spelling. Maps operand kinds to the number of results and how each operand fits."""

    def __init__(self, opcode: Opcode, forms: list[Form]) -> None:
        super().__init__()
        self.opcode, self.forms = opcode, forms
        self.is_call = opcode.name == "call"
        if self.is_call:
            self[()] = (1, ())  # a call's operands are checked against its callee

    def __missing__(self, kinds: tuple[Kind, ...]) -> tuple[int, tuple[roles.Fit, ...]]:
        self[kinds] = verdict = roles.check(self.opcode, [x.operands for x in self.forms], kinds)
        return verdict


KNOWN: dict[str, Entry] = {}  # the valid spellings seen so far


def entry(spelling: str) -> Entry:
    if spelling in KNOWN:
        return KNOWN[spelling]
    decoded = opcode("".join(spelling.split()))
    name = decoded.name
    if name not in table().rows:
        raise Mistake(f"unknown instruction `{name}`", suggestion(name, table().rows))
    if spelling.count(".") > _MOST_MODIFIERS:
        raise Mistake(f"`{name}` has too many modifiers")
    matching = [form for form in forms(name) if form.matches(decoded)]
    if not matching and all(form.refusal for form in forms(name)):
        raise refuse(name, forms(name)[0].refusal)
    if not matching:
        raise _misspelt(decoded)
    if all(form.refusal for form in matching):
        raise refuse(_short_name(decoded, matching[0]), matching[0].refusal)
    _check_size(decoded)
    return KNOWN.setdefault(spelling, Entry(decoded, [x for x in matching if not x.refusal]))


def _check_size(decoded: Opcode) -> None:
    """A rule that holds for every row: only global loads and stores move more than 128 bits."""
    is_wide = decoded.name in ("ld", "st") and decoded.space in ("", "global")
    most = 256 if is_wide and not decoded.which("async") else 128
    if decoded.types and decoded.vector * decoded.types[0].bits > most:
        raise Mistake(f"the vector of `{decoded}` has more than {most} bits")


def _short_name(decoded: Opcode, form: Form) -> str:
    """As the manual heads its section: `wgmma.mma_async`, `cp.async.bulk.tensor`."""
    named = {choice for slot in form.slots for choice in slot.choices}
    words = decoded.spelling.split(".")[1:]
    return ".".join([decoded.name, *(word for word in words if word in named)])


def _listing(slots: list[Slot]) -> str:
    choices = [f".{choice}" for choice in dict.fromkeys(x for slot in slots for x in slot.choices)]
    return choices[0] if len(choices) == 1 else f"{', '.join(choices[:-1])} or {choices[-1]}"


def _misspelt(decoded: Opcode) -> Mistake:
    name, *words = decoded.spelling.split(".")
    candidates = [form for form in forms(name) if not form.refusal]
    known = {choice for form in candidates for slot in form.slots for choice in slot.choices}
    for index, word in enumerate(words):
        if word not in known and word not in TYPES:
            fitting = [
                choice
                for choice in known
                for other in [opcode(".".join([name, *words[:index], choice, *words[index + 1 :]]))]
                if any(form.matches(other) for form in candidates)
            ]
            guess = closest(word, fitting) or closest(word, known)
            advice = f"did you mean `.{guess}`?" if guess else ""
            return Mistake(f"`{name}` has no modifier `.{word}`", advice, f".{word}")
    # What was written is more likely meant than what was left out, and a type most of all.
    gaps = [form.mismatch(decoded) for form in candidates]
    costs = [len(missing) + sum(4 if x in TYPES else 2 for x in extra) for extra, missing in gaps]
    best = [gap for gap, cost in zip(gaps, costs, strict=True) if cost == min(costs)]
    extra = best[0][0]
    wanted = [missing[0] for other, missing in best if missing and other == extra]
    if not extra:
        what = "a type" if wanted[0].choices[0] in TYPES else "a modifier"
        return Mistake(f"`{decoded}` needs {what}", f"add {_listing(wanted)}")
    advice = f"use {_listing(wanted)}" if wanted else f"remove `.{extra[0]}`"
    return Mistake(f"`.{extra[0]}` is not allowed in `{decoded}`", advice, f".{extra[0]}")
