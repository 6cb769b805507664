"""Kernels in which a value is only cast on its way to a join that many paths lead to."""

import random

import numpy as np

from tests.conformance.cases import Arg, Case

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
