"""A value that is only cast on its way to a join survives every path to it."""

import random

import numpy as np
import pytest

from ptxc.toolchain.free_values import guard_free_values
from tests.conformance.cases import Arg, Case
from tests.conformance.runner import Runner, default_targets

KERNEL = """.version 8.0
.target sm_80
.address_size 64
.visible .entry k(.param .u64 out) {{
    .reg .pred %p; .reg .b32 %x, %t, %r; .reg .b64 %at, %d<8>;
    mov.u32 %x, %tid.x;
    ld.param.u64 %at, [out]; mad.wide.u32 %at, %x, 8, %at;
    {body}
JOIN:
    mul.lo.u32 %r, %r, 3; cvt.u64.u32 %d0, %r; st.volatile.global.u64 [%at], %d0;
}}
"""
DIAMOND = """define i32 @f(i1 %c, i64 %wide) {
entry:
  br i1 %c, label %yes, label %no

yes:
  br label %join

no:
  %bits = trunc i64 %wide to i32
  br label %join

join:
  %r = phi i32 [ 1, %yes ], [ %bits, %no ]
  ret i32 %r
}
"""


def tangle(seed):
    """Five branches on the thread's bits lead, in no tidy order, to three blocks that set %r."""
    rng, x = random.Random(seed), np.arange(32, dtype="<u4")
    lines, values = [], {}
    for k in (5, 6, 7):
        lines.append(f"mad.lo.u32 %t, %x, {k}, 1; st.volatile.global.u32 [%at], %t;")
        lines.append(f"ld.volatile.global.u64 %d{k}, [%at];")
        values[k] = x * k + 1
    sides = {k: (k + 1, rng.randrange(k + 2, 8)) for k in range(5)}
    for k in range(8):
        lines.append(
            f"B{k}: st.volatile.global.u8 [%at+{k % 4}], {k}; membar.{'cta' if k % 2 else 'gl'};"
        )
        if k in sides:
            lines.append(
                f"and.b32 %t, %x, {1 << k}; setp.ne.u32 %p, %t, 0; @%p bra B{sides[k][1]};"
            )
        elif k == 5 + seed % 3:  # were all three casts, LLVM would cast after the join instead
            lines.append("add.u32 %r, %x, 9; bra JOIN;")
            values[k] = x + 9
        else:
            lines.append(f"cvt.u32.u64 %r, %d{k}; bra JOIN;")
    for k in reversed(sides):
        values[k] = np.where(x >> k & 1, values[sides[k][1]], values[k + 1])
    out = Arg(True, bytes(256), "u64", (values[0] * 3).astype("<u8").tobytes())
    ptx = KERNEL.format(body="\n    ".join(lines))
    return Case(f"tangle {seed}", "", ptx, "k", (1, 1, 1), (32, 1, 1), 0, (out,))


@pytest.mark.parametrize("arch", default_targets()[::3])
def test_casts_in_blocks_that_several_branches_share(arch):
    with Runner(arch) as runner:
        results = list(runner.run(map(tangle, range(40))))
    assert [result.case.name for result in results if result.problem] == []


def test_only_a_shape_other_than_if_else_is_guarded():
    assert guard_free_values(DIAMOND, 32) is None
    tangled = DIAMOND.replace("yes:\n  br label %join", "yes:\n  br i1 %c, label %join, label %no")
    assert "[ 1, %yes ], [ %guard.1, %no ]" in guard_free_values(tangled, 32)
