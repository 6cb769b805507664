from ptxc.passes.memory.address_spaces import insert_address_space_casts
from tests.passes.running import after, listing

SHARED = ".shared .align 4 .b8 box[64];"


def lowered(body):
    return listing(after(insert_address_space_casts, body, before=SHARED))


def test_a_generic_access_to_a_variable_gets_a_cast():
    cast, load = lowered("ld.u32 %r, [box+8];")
    generic = cast.split()[1].rstrip(",")
    assert (cast, load) == (f"cvta.shared.u64 {generic}, box;", f"ld.u32 %r, [{generic}+8];")


def test_adding_to_an_address_moves_a_pointer_whichever_operand_it_is():
    lines = lowered("mov.u32 %s, box; add.u32 %t, %i, %s; st.shared.u32 [%t], %r;")
    assert lines[1] == "offset.shared.s32 %t, %s, %i;"


def test_a_pointer_is_followed_round_a_loop():
    body = "cvta.to.global.u64 %a, %b; L: st.global.u32 [%a], %r; add.s64 %a, %a, 4; @%p bra L;"
    assert "offset.global.s64 %a~2, %a~1, 4;" in lowered(body)


def test_a_difference_of_pointers_and_a_mixture_of_spaces_stay_integers():
    difference = "mov.u64 %a, box; sub.s64 %b, %a, %a; add.s64 %c, %b, 4; ld.global.u32 %r, [%c];"
    assert "add.s64 %c, %b, 4;" in lowered(difference)
    mixture = "mov.u64 %a, box; @%p cvta.to.global.u64 %a, %b; add.s64 %c, %a, 4; ld.u32 %r, [%c];"
    assert "add.s64 %c, %a~2, 4;" in lowered(mixture)


def test_with_no_cast_from_shared_or_local_memory_every_generic_access_is_global():
    assert lowered("ld.u64 %a, [%b]; atom.add.u32 %r, [%a], 1;") == [
        "ld.global.u64 %a, [%b];",
        "atom.add.global.u32 %r, [%a], 1;",
    ]


def test_with_one_only_what_comes_from_an_argument_is():
    lines = lowered(
        "cvta.shared.u64 %c, box; ld.param.u64 %b, [out]; ld.u64 %a, [%b]; st.u64 [%a], %c;"
    )
    assert lines[2:] == ["ld.global.u64 %a, [%b];", "st.u64 [%a], %c;"]


def test_a_pointer_less_what_may_be_an_address_is_no_longer_a_pointer():
    body = "cvta.shared.u64 %a, box; st.u64 [%a], %a; ld.u64 %b, [%a]; sub.s64 %c, %a, %b;"
    assert "sub.s64 %c, %a, %b;" in lowered(body)


def test_what_is_computed_from_a_generic_shared_address_moves_no_pointer():
    start = "ld.param.u64 %b, [out]; cvta.shared.u64 %a, box;"
    rest = "shr.u64 %c, {}, 4; .reg .b64 %d; mad.lo.u64 %d, %c, 16, %b; st.u32 [%d], %r;"
    assert lowered(start + rest.format("%a"))[-1] == "st.u32 [%d], %r;"
    assert lowered(start + rest.format("%b"))[-1] == "st.global.u32 [%d], %r;"


def test_shared_addresses_are_ordered_with_a_sign_but_not_against_a_number():
    body = "mov.u32 %s, box; add.u32 %t, %s, %i; st.shared.u32 [%t], %r;"
    lines = lowered(body + "setp.hs.u32 %p, %t, %s; setp.lt.u32 %q, %t, %r;")
    assert lines[-2:] == ["setp.ge.s32 %p, %t, %s;", "setp.lt.u32 %q, %t, %r;"]


def test_generic_addresses_are_ordered_with_a_sign_too():
    body = "cvta.shared.u64 %a, box; add.s64 %b, %a, -4; st.u32 [%b], %r; setp.lt.u64 %p, %b, %a;"
    assert lowered(body)[-1] == "setp.lt.s64 %p, %b, %a;"


def test_a_distance_written_with_a_complement_moves_no_pointer():
    """nvcc writes `end - p - 1` as `end + ~p`."""
    body = "mov.u32 %s, box; not.b32 %t, {}; add.u32 %i, %s, %t; st.shared.u32 [%i], 0;"
    assert "add.u32 %i, %s, %t;" in lowered(body.format("%s"))
    assert "offset.shared.s32 %i, %s, %t;" in lowered(body.format("%r"))


def test_a_loaded_offset_moves_a_pointer_only_while_no_address_is_in_memory():
    body = "mov.u32 %s, box; st.shared.u32 [%s], {}; ld.shared.u32 %t, [%s+4]; add.u32 %i, %s, %t;"
    assert lowered(body.format("%s"))[-1] == "add.u32 %i, %s, %t;"
    assert lowered(body.format("%r"))[-1] == "offset.shared.s32 %i, %s, %t;"


def test_a_short_address_keeps_all_64_bits_of_a_sum_that_is_used_elsewhere():
    body = "ld.param.u64 %b, [out]; mov.u64 %a, box; add.s64 %c, %a, %b; st.{}.u32 [%c], 0;"
    assert "add.s64 %c, %a, %b;" in lowered(body.format("global"))
    assert "offset.shared.s64 %c, %a, %b;" in lowered(body.format("shared"))
