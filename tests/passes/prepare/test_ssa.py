from ptxc.passes.prepare.ssa import convert_to_ssa, leave_ssa
from tests.passes.running import after, listing

LOOP = "mov.u32 %r, 1; not.b32 %s, %r; L: not.b32 %r, %r; @%p bra L; mov.u32 %r, 2;"


def converted(body):
    return [line for line in listing(after(convert_to_ssa, body)) if not line.startswith("branch")]


def test_each_write_gets_a_register_and_a_loop_joins_two():
    assert converted(LOOP) == [
        "mov.u32 %r, 1;",
        "not.b32 %s, %r;",
        "phi.b32 %r~1, {%r, %r~2}, {entry.0, L};",
        "not.b32 %r~2, %r~1;",
        "mov.u32 %r~3, 2;",
    ]


def test_a_register_that_is_dead_at_a_join_gets_no_phi():
    assert "phi" not in "".join(converted("mov.u32 %r, 1; @%p mov.u32 %r, 2; mov.u32 %r, 3;"))


def test_a_write_that_may_be_skipped_is_joined_with_an_unwritten_register():
    lines = listing(after(convert_to_ssa, "@%p mov.u32 %r, 2; not.b32 %s, %r;"), labels=True)
    assert "undefined.b32 %r;" in lines
    assert any(line.startswith("phi.b32 %r~2, {%r, %r~1}") for line in lines)


def test_the_carry_flag_is_a_register_like_any_other():
    assert converted("add.cc.u32 %r, %s, 1; addc.cc.u32 %t, %s, 0; addc.u32 %i, 0, 0;") == [
        "add.cc.u32 %r|%.carry, %s, 1;",
        "addc.cc.u32 %t|%.carry~1, %s, 0, %.carry;",
        "addc.u32 %i, 0, 0, %.carry~1;",
    ]


def test_leaving_gives_one_name_to_what_a_phi_joined_and_to_nothing_else():
    kernel = after(convert_to_ssa, LOOP)
    leave_ssa(kernel)
    results = [line.split()[1] for line in listing(kernel) if not line.startswith("branch")]
    assert results[0] == results[2] != results[3]
