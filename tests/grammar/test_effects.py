import pytest

from ptxc.grammar.effects import effects
from ptxc.grammar.forms import internal_table, row_forms
from ptxc.grammar.roles import roles
from ptxc.ir.opcode import opcode
from tests.grammar.statements import spellings, supported_forms

INTERNAL = [
    form
    for name, rows in internal_table().rows.items()
    for row in rows
    for form in row_forms(name, row)
]
FORMS = [
    (form, opcode(each)) for form in (*supported_forms(), *INTERNAL) for each in spellings(form, 8)
]


def test_only_what_has_a_result_and_no_address_is_pure():
    def may_be_pure(form, code):
        operands = roles(code, form.operands)
        addressed = any(role.shape in ("address", "texture") for role in operands)
        return operands and operands[0].is_result and (not addressed or code.name == "createpolicy")

    assert [
        code for form, code in FORMS if effects(code).is_pure and not may_be_pure(form, code)
    ] == []


def test_whatever_has_sync_in_its_name_waits():
    synchronising = (code for _, code in FORMS if "sync" in code.modifiers)
    assert {code.name for code in synchronising if not effects(code).waits} == {"setmaxnreg"}


def test_an_opcode_with_no_stated_effects_is_not_harmless():
    with pytest.raises(AssertionError, match=r"multimem\.red"):
        effects(opcode("multimem.red.add.u32"))
