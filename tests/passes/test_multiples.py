import pytest

from ptxc.ir.registers import definitions
from ptxc.passes.multiples import WarpMultiples
from ptxc.passes.special_registers import lower_special_registers
from tests.passes.running import after


def is_multiple(body, trusting=False):
    kernel = after(lower_special_registers, f"ld.param.u32 %s, [n]; {body}")
    defined = definitions(kernel)
    result = next(register for register in defined if register.name == "%r")
    return result in WarpMultiples(kernel, defined, trusting)


@pytest.mark.parametrize(
    ("body", "amount", "too_little"),
    [
        ("and.b32 %r, %s, {};", -32, -16),
        ("shl.b32 %r, %s, {};", 5, 4),
        ("mul.lo.u32 %r, {}, %s;", 96, 48),
        ("mad.lo.u32 %r, %s, 64, {};", 32, 1),
        ("mul.wide.u32 %a, %s, 32; cvt.u32.u64 %t, %a; selp.u32 %r, %t, {}, %p;", 64, 8),
        ("mov.u32 %r, 0; L: add.u32 %r, %r, {}; @%p bra L;", 128, 16),
        ("mov.u32 %r, {}; L: add.u32 %r, %r, 32; @%p bra L;", 0, 1),
    ],
)
def test_only_what_clears_five_bits_is_a_multiple(body, amount, too_little):
    assert is_multiple(body.format(amount))
    assert not is_multiple(body.format(too_little))


@pytest.mark.parametrize(
    "body",
    ["mov.u32 %r, %s;", "mul.hi.u32 %r, %s, 32;", "shr.u32 %r, 32, %s;", "add.sat.s32 %r, 32, 64;"],
)
def test_anything_else_is_none(body):
    assert not is_multiple(body)


def test_the_width_of_a_block_is_one_on_trust():
    assert is_multiple("mov.u32 %r, %ntid.x;", trusting=True)
    assert not is_multiple("mov.u32 %r, %ntid.x;")
