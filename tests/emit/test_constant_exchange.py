"""LLVM swaps a constant out of the operand that DPP exchanges, and so exchanges another."""

import numpy as np

from tests.conformance.cases import Arg, Case
from tests.conformance.runner import Runner

KERNEL = """.version 8.0
.target sm_80
.address_size 64
.visible .entry k(.param .u64 out) {
    .reg .b32 %x, %y, %z; .reg .b64 %at;
    mov.u32 %x, %tid.x; ld.param.u64 %at, [out]; mad.wide.u32 %at, %x, 4, %at;
    ld.global.u32 %y, [%at]; mov.u32 %z, 0; shfl.sync.bfly.b32 %z, %z, 1, 31, -1;
    add.u32 %z, %z, %y; ld.global.u32 %y, [%at+128]; add.u32 %z, %y, %z; st.global.u32 [%at], %z;
}"""


def test_a_shuffled_constant_in_a_sum_of_three_moves_no_other_term():
    lanes = np.arange(32, dtype="<u4")
    given = np.concatenate([lanes * 100, lanes * 3])
    out = Arg(True, given.tobytes(), "u32", np.concatenate([lanes * 103, lanes * 3]).tobytes())
    case = Case("constant", "warp", KERNEL, "k", (1, 1, 1), (32, 1, 1), 0, (out,))
    with Runner("gfx1201") as runner:
        assert [result.problem for result in runner.run([case])] == [""]
