"""A kernel's address is that of a variable."""

import numpy as np

from tests.conformance.cases import Arg, Case
from tests.conformance.runner import Runner

PTX = """.version 8.0
.target sm_70
.address_size 64
.visible .entry other() { ret; }
.visible .entry out() { ret; }
.visible .entry k(.param .u64 out);
.global .u64 table[2] = {other, k};
.visible .entry k(.param .u64 out) {
    .reg .b64 at, a, b, c, d; .reg .b32 r<4>;
    ld.param.u64 at, [out];
    mov.u64 a, other; mov.u64 b, k; ld.global.u64 c, [table]; ld.global.u64 d, [table+8];
    set.ne.u32.u64 r0, a, 0; set.ne.u32.u64 r1, a, b;
    set.eq.u32.u64 r2, a, c; set.eq.u32.u64 r3, b, d;
    st.global.v4.u32 [at], {r0, r1, r2, r3};
}
"""


def test_each_kernel_has_one_address_and_a_parameter_may_hide_its_name():
    out = Arg(True, bytes(16), "u32", np.full(4, -1, "<i4").tobytes())
    with Runner("gfx1100") as runner:
        (result,) = runner.run([Case("addresses", "", PTX, "k", (1, 1, 1), (1, 1, 1), 0, (out,))])
    assert result.problem == ""
