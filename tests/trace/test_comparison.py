"""Which elements differ, and of what type they are."""

import numpy as np
import pytest

from ptxc.driver.sources import outline_of
from ptxc.trace.comparison import Tolerance, compare
from ptxc.trace.element_types import element_types
from ptxc.trace.kernels import read_kernel


def differing(type, recorded, replayed, **tolerance):
    dtype = f"{type[0].replace('s', 'i')}{int(type[1:]) // 8}"
    a, b = (np.array(each, dtype).tobytes() for each in (recorded, replayed))
    found = compare("x", type, a, a, b, Tolerance(**tolerance))
    return [row.element for row in found.rows] if found else []


@pytest.mark.parametrize("type", ["f16", "f32", "f64"])
def test_floats(type):
    recorded = [100, 0.0, np.nan, np.inf, np.inf, 1, 0.001]
    replayed = [101, -0.0, -np.nan, np.inf, 60000, np.nan, 0.002]
    assert differing(type, recorded, replayed) == [0, 1, 4, 5, 6]
    assert differing(type, recorded, replayed, relative=0.011) == [4, 5, 6]
    assert differing(type, recorded, replayed, absolute=0.01) == [0, 4, 5]


def test_integers_take_no_tolerance_and_are_no_nans():
    assert differing("s32", [-1, 10**9], [-2, 10**9 + 1], relative=1, absolute=9) == [0, 1]


def test_a_bfloat_is_shown_by_value_and_an_odd_tail_is_compared():
    found = compare("x", "bf16", bytes(3), b"\xc0\x3f\1", b"\x20\xc0\2", Tolerance())
    assert found.rows[0] == (0, "0 (0x0000)", "1.5 (0x3fc0)", "-2.5 (0xc020)")
    assert (found.differing, found.largest[0]) == (2, 4)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("st.global.f64 [%a+8], %w; st.global.u8 [%b], %h0;", {0: "f64", 16: "u8"}),
        ("mul.f32 %x, %x, %x; selp.b32 %y, %x, 0, %p; st.global.b32 [%a], %y;", {0: "f32"}),
        (
            "cvt.rn.bf16.f32 %h0, %x; mov.b32 %y, {%h0, %h0}; st.global.v2.u32 [%a], {%y, %y};",
            {0: "bf16"},
        ),
        ("fma.rn.f16x2 %y, %x, %x, %x; st.u32 [%a], %y;", {0: "f16"}),
        ("cvt.rzi.s32.f32 %y, %x; st.global.u32 [%a], %y;", {0: "u32"}),
        ("st.global.f32 [%a], %x; add.s32 %y, %y, 1; st.global.u32 [%a+4], %y;", {0: "u32"}),
        ("st.global.f32 [%a], %x; ld.u32 %y, [%b]; st.global.u32 [%a+4], %y;", {0: "u32"}),
        ("st.global.f32 [%a], %x; st.global.u32 [%a+4], 0;", {0: "f32"}),
        ("mad.wide.u32 %w, %x, 4, %b; red.global.add.f32 [%w], %x;", {16: "f32"}),
        (
            "ld.u64 %w, [%a]; st.f32 [%w], %x; st.global.f32 [total], %x;",
            {None: "f32", "total": "f32"},
        ),
        ("st.shared.f32 [%x], %y;", {}),
    ],
)
def test_a_buffer_has_the_type_of_what_is_stored_in_it(body, expected):
    text = f""".version 7.8 .target sm_80 .address_size 64
    .global .b32 total;
    .entry k(.param .u64 first, .param .align 8 .b8 pair[16]) {{
        .reg .b64 %a, %b, %w; .reg .b32 %x, %y; .reg .b16 %h0; .reg .pred %p;
        ld.param.u64 %a, [first]; ld.param.u64 %b, [pair+8];
        {body}
    }}"""
    module, kernel = read_kernel(outline_of(text, "k.ptx"), "k")
    assert kernel.errors == []
    assert element_types(module, kernel) == expected
