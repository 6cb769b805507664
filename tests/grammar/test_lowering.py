"""Every supported form lowers to LLVM IR that verifies, and loses no modifier or operand."""

import itertools
import re
from functools import cache

import pytest
from llvmlite import binding

import ptxc
from ptxc import emit, grammar, passes
from ptxc.grammar import specials
from ptxc.grammar.roles import roles
from ptxc.ir.opcode import opcode
from ptxc.ir.types import TYPES
from ptxc.targets import parse_target
from tests.grammar import hints
from tests.grammar.statements import choices, live, module, spell, statement, supported_forms

FORMS = {}
for _form in supported_forms():
    FORMS.setdefault(_form.name, []).append(_form)


def body(form, spelling, optional=False):
    operands = roles(opcode(spelling), form.operands)
    return live(statement(form, spelling, optional), bool(operands) and operands[0].is_result)


@cache
def lower(text):
    target = parse_target("gfx1100")
    read = grammar.read(grammar.outline(module([text]), "form.ptx"))
    passes.run(read, target)
    emitted = emit.emit_module(read, target)
    assert not emitted.refused, text
    binding.parse_assembly(emitted.text).verify()
    return emitted.text


def lowered(form, words):
    spelling = spell(form, words)
    return None if grammar.refusal(spelling) else lower(body(form, spelling))


def replaced(words, index, word):
    return [*words[:index], word, *words[index + 1 :]]


def contexts(form):
    """The fewest modifiers, the most, and the fewest with each type."""
    options = choices(form)
    fewest = [option[0] for option in options]
    found = [fewest, [option[-1] for option in options]]
    found += [
        replaced(fewest, index, word)
        for index, option in enumerate(options)
        for word in option[1:]
        if word in TYPES
    ]
    return [words for words in found if not grammar.refusal(spell(form, words))]


def lost_modifiers(form):
    """Pairs of alternatives that give the same IR in every context."""
    for index, option in enumerate(choices(form)):
        for first, second in itertools.combinations(option if option[0] not in TYPES else (), 2):
            pairs = (
                (
                    lowered(form, replaced(words, index, first)),
                    lowered(form, replaced(words, index, second)),
                )
                for words in contexts(form)
            )
            spelling = spell(form, replaced(contexts(form)[0], index, second))
            if hints.may_be_alike(spelling, first, second):
                next(pairs)  # both must still lower
            elif all(one == other for one, other in pairs if one and other):
                yield f"{spelling}: .{second} is the same as {f'.{first}' if first else 'nothing'}"


def lost_operands(form):
    for words in contexts(form):
        spelling = spell(form, words)
        text = lower(body(form, spelling, optional=True))
        kernel = text[text.index("amdgpu_kernel") :].partition("\n}")[0]
        loads = re.findall(r"(%\w+) = (?:load volatile|icmp ne i32 %\w+, 0)", kernel)
        unread = [name for name in loads if len(re.findall(rf"{name}\b", kernel)) == 1]
        operands = roles(opcode(spelling), form.operands)
        allowed = sum(r.length or 1 for r in operands if hints.may_be_unread(spelling, r.name))
        if len(unread) > allowed and not hints.NO_EFFECT.match(spelling):
            yield f"{spelling} does not read {len(unread)} of its registers"


@pytest.mark.parametrize("name", FORMS)
def test_no_modifier_or_operand_is_lost(name):
    lost = [each for form in FORMS[name] for each in (*lost_modifiers(form), *lost_operands(form))]
    lower.cache_clear()
    assert lost == []


def test_the_walk_sees_a_lost_modifier(monkeypatch):
    monkeypatch.setattr(emit.floating, "limit", lambda b, op, value: value)
    [form] = [each for each in FORMS["fma"] if each.matches(opcode("fma.rn.sat.f32"))]
    lost = list(lost_modifiers(form))
    lower.cache_clear()
    assert lost == ["fma.rn.sat.f32: .sat is the same as nothing"]


def special_reads():
    vectors = {f"{name}.{axis}": TYPES["u32"] for name in specials.VECTORS for axis in "xyzw"}
    for name, type in (vectors | specials.SCALARS).items():
        kind = "pred" if type.bits == 1 else f"b{type.bits}"
        yield live(f"mov.{kind} %{kind}_0, %{name};", True)


@pytest.mark.parametrize("arch", ["gfx1100", "gfx942"])
def test_each_form_and_special_register_becomes_machine_code(arch):
    bodies = [body(form, spell(form, contexts(form)[0])) for form in supported_forms()]
    bodies += [" ".join(special_reads())]
    code = ptxc.compile(module(*([each] for each in bodies)), arch, jobs=1, cache=False)
    assert len(code.kernels) == len(bodies)
