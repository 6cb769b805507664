"""Statements to instructions: names, scopes and every shape of operand."""

import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ptxc.ir.nodes import (
    Address,
    Immediate,
    Negated,
    Origin,
    Pair,
    Selected,
    Sink,
    Special,
    Vector,
)
from tests.grammar.reading import SEEDS, errors, in_kernel, instructions, kernel, read


def operands(statement, before=""):
    return instructions(statement, before)[-1].operands


@pytest.mark.parametrize("name", SEEDS)
def test_the_seeds_read_cleanly(name):
    assert errors(SEEDS[name]) == []


def test_an_instruction_has_its_place_guard_and_origin():
    first, second, third = instructions(
        ".loc 1 20 5\n\t@!%p1 add.s32 %r1,\n%r2, 1; bar.sync 0;\n"
        ".loc 2 3 4, function_name $L__info0+2, inlined_at 1 20 5\n  @ %p1 ret ;"
    )
    assert [(i.line, i.column, i.results) for i in (first, second, third)] == [
        (7, 2, 1),
        (8, 9, 0),
        (10, 3, 0),
    ]
    assert (first.guard, second.guard) == (Negated(third.guard), None)
    assert [i.origin for i in (first, second, third)] == [*[Origin(1, 20, 5)] * 2, Origin(2, 3, 4)]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("0x3f80U", 0x3F80),
        ("017", 15),
        ("0b101", 5),
        ("-1", -1),
        ("WARP_SZ", 32),
        ("1 + 2 * 3 - 4", 3),
        ("10 - 3 - 2", 5),
        ("1 << 2 + 1", 8),
        ("6 & 3 == 3", 0),
        ("1 | 6 ^ 3 & 2", 5),
        ("-7 / 2", -3),
        ("-7 / 2U", (2**64 - 7) // 2),
        ("-1 % 10", (2**64 - 1) % 10),
        ("-8 >> 1", -4),
        ("(.u64) -8 >> 62", 3),
        ("~0 >> 63", 1),
        ("-1 < 1", 1),
        ("-1 < 1U", 0),
        ("0 ? 1 : !0 && 2 ? 7 : 8", 7),
        ("1.5 > 1.0", 1),
        ("0x7fffffffffffffff + 1", -(2**63)),
    ],
)
def test_integer_constants_follow_the_manual_s_rules(text, value):
    assert operands(f"mov.b64 %rd1, {text};")[1] == Immediate(value)


@pytest.mark.parametrize(
    ("text", "constant"),
    [
        ("0f7FC00001", Immediate(0x7FC00001, 32)),
        ("-0d3FF0000000000000", Immediate(0xBFF0000000000000, 64)),
        (".5", Immediate(0.5)),
        ("-1e-3", Immediate(-0.001)),
        ("1. / 4.0 + 0d3FF0000000000000", Immediate(1.25)),
    ],
)
def test_floating_point_constants_keep_their_bits(text, constant):
    assert operands(f"mov.f32 %f1, {text};")[1] == constant


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.integers(-(2**63) + 1, 2**63 - 1), st.sampled_from(["", " ", "\t", "\n "]))
def test_the_short_cuts_agree_with_the_parser(number, gap):
    """Parentheses send a statement through the parser."""
    plain, parsed = instructions(
        "".join(
            f"st.v2.u64{gap}[{gap}%rd1{gap}+{gap}{n}{gap}]{gap},{gap}{{{gap}%rd2,{gap}{n}}}{gap};"
            for n in (number, f"({number})")
        )
    )
    assert plain.operands == parsed.operands
    assert plain.operands[0].offset == number


def test_compound_operands():
    pack, shuffle, video, product = instructions(
        "mov.b64{_,%r1},%rd1; shfl.sync.up.b32 %r1|%p1, %r2, 1, 0, -1;"
        "vadd4.u32.u32.u32 %r1.b10, %r2.b7654, %r2, %r2; vmad.s32.s32.s32 %r1, -%r2.h1, %r2, %r2;"
    )
    r1, r2 = pack.operands[0].items[1], shuffle.operands[1]
    assert (r1.name, r2.name) == ("%r1", "%r2")
    assert pack.operands[0] == Vector((Sink(), r1))
    assert isinstance(shuffle.operands[0], Pair)
    assert video.operands[:2] == (Selected(r1, "b10"), Selected(r2, "b7654"))
    assert product.operands[1] == Negated(Selected(r2, "h1"))


def test_a_vector_of_one_takes_the_shape_of_its_role():
    load, matrix = instructions(
        "ld.global.b32 { %r1 }, [ %rd1 + 0 ]; ldmatrix.sync.aligned.m8n8.x1.b16 %r1, [%rd1];"
    )
    assert matrix.operands[0] == Vector((load.operands[0],))


def test_modifiers_may_be_spaced_and_out_of_order():
    spaced, _, _ = instructions(
        "ld .global .u32 %r1, [%rd1]; vote.ballot.sync.b32 %r1, %p1, -1;"
        "ex2.approx.f32.ftz %f1, %f1;"
    )
    assert spaced.opcode.spelling == "ld.global.u32"


def test_vector_registers_and_special_registers_become_scalars():
    whole, lane = instructions(".reg .v4 .u32 %v; mov.v4.u32 %v, %tid; mov.u32 %v.b, %ntid.g;")
    assert [r.name for r in whole.operands[0].items] == ["%v.x", "%v.y", "%v.z", "%v.w"]
    assert whole.operands[1].items == (*(Special(f"tid.{x}") for x in "xyz"), Immediate(0))
    assert lane.operands == (whole.operands[0].items[2], Special("ntid.y"))


def test_addresses():
    load, element, moved, absolute, fetch = instructions(
        "ld.u32 %r1, [a+4*2]; ld.global.u32 %r1, a[3]; mov.u64 %rd1, a+4; ld.local.u32 %r1, [16];"
        "tex.2d.v4.f32.f32 {%f0,%f1,%f2,%f3}, [%rd1, {%f0, %f0}];",
        ".global .u32 a[8];",
    )
    a, f0 = load.operands[1].base, fetch.operands[0].items[0]
    assert [i.operands[1] for i in (load, element, moved, absolute, fetch)] == [
        Address(a, 8),
        Address(a, 12),
        Address(a, 4),
        Address(None, 16),
        Address(moved.operands[0], 0, (Vector((f0, f0)),)),
    ]


def test_operands_that_need_arithmetic_get_instructions_of_their_own():
    found = instructions("st.u32 s[%r1+1], %r2; st.u64 [%rd1], f;", ".shared .u32 s[8]; .func f();")
    assert [i.opcode.spelling for i in found] == [
        *("add.s32", "cvt.s64.s32", "cvta.shared.u64", "mad.lo.s64", "st.u32"),
        *("mov.u64", "st.u64"),
    ]
    assert found[3].operands[2] == Immediate(4)
    assert found[4].operands[0] == Address(found[3].operands[0])
    assert found[6].operands[1] is found[5].operands[0]
    assert {i.line for i in found} == {6}


def test_a_special_register_in_a_stored_vector_is_moved_first():
    move, store = instructions("st.v2.u32 [%rd1], {%tid.x, 1};")
    assert move.operands[1] == Special("tid.x")
    assert store.operands[1] == Vector((move.operands[0], Immediate(1)))


def test_a_special_register_as_a_guard_is_moved_first():
    move, guarded = instructions("@%is_explicit_cluster ret;")
    assert move.operands == (guarded.guard, Special("is_explicit_cluster"))


def test_inner_scopes_hide_names_and_give_them_back():
    found = instructions(
        "mov.b32 %r1, 0; { mov.b32 %r1, 0; .reg .b64 %r1; mov.b64 %r1, 0; mov.b32 %r2, 0; }"
        "{ .reg .b16 %r<2>; mov.b16 %r1, 0; mov.b32 %r2, 0; } mov.b32 %r01, 0;"
    )
    outer, early, wide, second, narrow, second_again, last = (i.operands[0] for i in found)
    assert outer is early is last
    assert second is second_again
    assert len({outer.name, wide.name, narrow.name}) == 3


def test_a_local_name_hides_a_module_variable_only_in_its_scope():
    found = instructions(
        "ld.u32 %r1, [x]; { .local .u32 x; ld.u32 %r1, [x]; } ld.u32 %r1, [x];", ".global .u32 x;"
    )
    assert [i.operands[1].base.space for i in found] == ["global", "local", "global"]


def test_labels_belong_to_their_scope_and_may_come_later():
    function = kernel("bra L; { bra L; L: bra M; } { L: bra L; } L: M: ret;")
    entry, first, second, outer, last = function.blocks
    targets = [i.operands[0] for b in (entry, first, second) for i in b.instructions]
    assert targets == [outer, first, last, second]
    assert len({block.name for block in function.blocks}) == 5


def test_branch_targets_become_a_vector_of_blocks():
    function = kernel("t: .branchtargets A<2>, B; brx.idx %r1, t; A0: A1: B: ret;")
    assert function.blocks[0].instructions[0].operands[1] == Vector(tuple(function.blocks[1:]))


def test_calls_have_one_shape():
    module = read(SEEDS["calls"])
    f, _, k = module.functions
    direct, indirect = (i for i in k.blocks[0].instructions if i.opcode.name == "call")
    assert direct.operands == (Vector((k.variables[1],)), f, Vector((k.variables[0],)))
    assert indirect.operands[1].name == "%rd"
    assert (direct.results, indirect.results) == (1, 1)


def test_an_indirect_call_s_constants_get_the_prototype_s_sizes():
    _, constant, call = instructions(
        "t: .callprototype (.reg .b16 _) _ (.param .u64 _); call (_), %rd1, (5), t;"
    )
    results, _, arguments = call.operands
    assert [each.type.bits for each in (*results.items, *arguments.items)] == [16, 64]
    assert constant.operands == (arguments.items[0], Immediate(5))


def test_an_alias_is_its_target():
    results, callee, arguments = operands("call b;", ".func a() {} .func b(); .alias b, a;")
    assert (results, callee.name, arguments) == (Vector(()), "a", Vector(()))


def test_two_billion_registers_cost_nothing():
    source = in_kernel(".reg .b32 %x<2000000000>; mov.b32 %x1999999999, %x0;")
    read(source)
    tracemalloc.start()
    try:
        [move] = read(source).functions[0].blocks[0].instructions
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert move.operands[0].name == "%x1999999999"
    assert peak < 1 << 20
