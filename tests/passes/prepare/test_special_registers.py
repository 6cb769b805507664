from ptxc.passes.prepare.special_registers import lower_special_registers
from tests.passes.running import after, listing


def lowered(body, **parts):
    return listing(after(lower_special_registers, body, **parts))


def test_a_fixed_register_is_read_once_on_entry():
    assert lowered("mov.u32 %r, %tid.x; L: cvt.u64.u32 %a, %tid.x;") == [
        "sreg.tid.x.u32 %#1;",
        "mov.u32 %r, %#1;",
        "cvt.u64.u32 %a, %#1;",
    ]


def test_a_clock_is_read_at_each_use():
    assert lowered("mov.u64 %a, %clock64; mov.u64 %b, %clock64;") == [
        "sreg.clock64.u64 %#1;",
        "mov.u64 %a, %#1;",
        "sreg.clock64.u64 %#2;",
        "mov.u64 %b, %#2;",
    ]


def test_a_lane_mask_is_computed_from_the_lane():
    assert lowered("mov.u32 %r, %lanemask_lt;")[:3] == [
        "sreg.laneid.u32 %#1;",
        "shl.b32 %#2, -1, %#1;",
        "not.b32 %#3, %#2;",
    ]


def test_a_required_block_shape_makes_constants():
    lines = lowered("mov.u32 %r, %ntid.x; mov.u32 %s, %tid.y;", directives=".reqntid 96")
    assert lines[:2] == ["mov.u32 %#1, 96;", "mov.u32 %#2, 0;"]


def test_a_cluster_is_its_one_block():
    lines = lowered("mov.u32 %r, %clusterid.y; mov.u32 %s, %cluster_nctarank;")
    assert lines[:2] == ["sreg.ctaid.y.u32 %#1;", "mov.u32 %#2, 1;"]
