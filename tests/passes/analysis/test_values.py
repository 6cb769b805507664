import pytest

from ptxc.passes.analysis.values import Multiples, Tables, Values
from ptxc.passes.prepare.ssa import convert_to_ssa
from tests.passes.running import after, register


def analysed(body):
    kernel = after(convert_to_ssa, f"ld.param.u32 %s, [n]; {body} not.b32 %i, %r;")
    values = Values(kernel)
    return values, values.sources[register(kernel, "%i")].operands[1]


def is_multiple(body, width=1):
    values, result = analysed(body)
    return Multiples(values, width).zeros(result) >= 5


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


def test_the_width_of_a_block_is_one_only_if_that_is_given():
    assert is_multiple("mov.u32 %r, %ntid.x;", width=32)
    assert not is_multiple("mov.u32 %r, %ntid.x;", width=16)


MMA = "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%t, %i}, {%s}, {%s}, {%t, %i};"


@pytest.mark.parametrize(
    ("body", "known"),
    [
        (f"mov.b32 %t, 0; @%p bra ON; not.b32 %s, %s; ON: mov.b32 %r, %t; {MMA}", 0),
        (f"mov.b32 %t, 0; {MMA} mov.b32 %r, %t;", None),
        (f"mov.b32 %t, 0; TOP: mov.b32 %r, %t; {MMA} @%p bra TOP;", None),
        ("mov.b32 %r, 7; @%p mov.b32 %r, 7;", 7),
        ("mov.b32 %r, 1; @%p mov.b32 %r, 0;", None),
        ("mov.b64 %a, 0x100000005; cvt.u32.u64 %r, %a;", None),
    ],
)
def test_a_constant_is_one_on_every_path(body, known):
    values, result = analysed(body)
    assert values.constant(result) == known


def test_a_table_follows_the_lane_always_and_the_thread_only_in_whole_rows():
    halves = "and.b32 %t, %t, 16; shl.b32 %r, 0xffff, %t;"
    values, result = analysed(f"mov.u32 %t, %laneid; {halves}")
    assert Tables(values).of(result) == [0xFFFF] * 16 + [0xFFFF0000] * 16
    values, result = analysed(f"mov.u32 %t, %tid.x; {halves}")
    assert Tables(values).of(result) is None
    assert Tables(values, 64).of(result) == ([0xFFFF] * 16 + [0xFFFF0000] * 16) * 2
