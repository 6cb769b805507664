"""A value that is only cast on its way to a join survives every path to it."""

import numpy as np
import pytest

from ptxc.toolchain.free_values import guard_free_values
from tests.conformance.cases import Arg, Case
from tests.conformance.runner import Runner, default_targets

# SHARED is reached from inside both sides of the first branch, and hands on a float's bits.
PTX = """.version 8.0
.target sm_80
.address_size 64
.visible .entry k(.param .u64 out) {
    .reg .pred %p<3>; .reg .b32 %x, %t, %r, %f; .reg .b64 %at;
    mov.u32 %x, %tid.x;
    ld.param.u64 %at, [out]; mad.wide.u32 %at, %x, 4, %at;
    cvt.rn.f32.u32 %f, %x;
    and.b32 %t, %x, 1; setp.ne.u32 %p0, %t, 0;
    and.b32 %t, %x, 2; setp.ne.u32 %p1, %t, 0;
    @%p0 bra ODD;
    st.volatile.global.u32 [%at], 1;
    @%p1 bra SHARED;
    ld.volatile.global.u32 %r, [%at];
    bra JOIN;
ODD:
    st.volatile.global.u16 [%at], 2;
    setp.gt.u32 %p2, %x, 9;
    @%p2 bra SHARED;
    st.volatile.global.u8 [%at], 3;
SHARED:
    st.volatile.global.u8 [%at+1], 4;
    mov.b32 %r, %f;
JOIN:
    mul.lo.u32 %r, %r, 3;
    st.volatile.global.u32 [%at], %r;
}
"""
DIAMOND = """define i32 @f(i1 %c, float %f) {
entry:
  br i1 %c, label %yes, label %no

yes:
  br label %join

no:
  %bits = bitcast float %f to i32
  br label %join

join:
  %r = phi i32 [ 1, %yes ], [ %bits, %no ]
  ret i32 %r
}
"""


@pytest.mark.parametrize("arch", default_targets()[::3])
def test_a_cast_in_a_block_that_two_branches_share(arch):
    x = np.arange(32, dtype="<u4")
    expected = np.where(x % 4 == 0, 1, x.astype("<f4").view("<u4")) * np.uint32(3)
    out = Arg(True, bytes(128), "u32", expected.astype("<u4").tobytes())
    with Runner(arch) as runner:
        (result,) = runner.run([Case("join", "", PTX, "k", (1, 1, 1), (32, 1, 1), 0, (out,))])
    assert result.problem == ""


def test_only_a_shape_other_than_if_else_is_guarded():
    assert guard_free_values(DIAMOND, 32) is None
    tangled = DIAMOND.replace("yes:\n  br label %join", "yes:\n  br i1 %c, label %join, label %no")
    assert "[ 1, %yes ], [ %guard.1, %no ]" in guard_free_values(tangled, 32)
