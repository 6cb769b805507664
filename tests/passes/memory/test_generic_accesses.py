from ptxc.passes.memory.generic_accesses import resolve_generic_accesses
from tests.passes.running import after, listing


def resolved(body):
    before = ".shared .align 4 .b8 box[64]; .global .u32 far;"
    return listing(after(resolve_generic_accesses, body, before=before))


def test_a_twin_follows_the_pointer_in_its_own_space():
    body = (
        "cvta.shared.u64 %a, box; add.s64 %b, %a, 8; ld.u32 %r, [%b+4]; cvta.to.shared.u64 %c, %b;"
    )
    assert resolved(body) == [
        *("mov.u64 %a.shared, box;", "cvta.shared.u64 %a, box;"),
        *("offset.shared.s64 %b.shared, %a.shared, 8;", "offset.s64 %b, %a, 8;"),
        "ld.shared.u32 %r, [%b.shared+4];",
        "mov.u64 %c, %b.shared;",
    ]


def test_a_pointer_into_either_of_two_spaces_stays_generic():
    body = "cvta.shared.u64 %a, box; cvta.global.u64 %b, far; selp.b64 %c, %a, %b, %p;"
    assert resolved(body + "st.u32 [%c], 0; st.u32 [%b], 0;")[-2:] == [
        "st.u32 [%c], 0;",
        "st.global.u32 [%b], 0;",
    ]
