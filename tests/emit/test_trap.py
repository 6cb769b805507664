"""`trap` ends the launch, and leaves the code after it intact."""

import struct

from tests.conformance.cases import Arg, Case
from tests.conformance.runner import Runner, default_targets

# The branch is uniform, so the trap keeps a block of its own, before a 64-bit addition.
PTX = """.version 8.0
.target sm_80
.address_size 64
.visible .entry k(.param .u64 p, .param .u32 fail) {
    .reg .pred %p; .reg .b32 %r; .reg .b64 %rd, %at;
    ld.param.u32 %r, [fail];
    setp.eq.u32 %p, %r, 0;
    @%p bra go;
    trap;
go: ld.param.u64 %rd, [p];
    mov.u32 %r, %tid.x;
    mad.wide.u32 %rd, %r, 8, %rd;
    sub.u64 %rd, %rd, 8;
    atom.global.add.u64 _, [%rd+8], 5;
    ld.volatile.global.u64 %rd, [%rd+8];
    add.u64 %rd, %rd, 0xffffffff;
    ld.param.u64 %at, [p];
    st.global.u64 [%at], %rd;
}
"""


def test_a_uniform_trap_before_other_blocks():
    def case(fail):
        args = (
            Arg(True, bytes(8), "u64", struct.pack("<Q", 2**32 + 4)),
            Arg(False, bytes([fail, 0, 0, 0])),
        )
        return Case(
            f"trap {fail}", "trap", PTX, "k", (1, 1, 1), (1, 1, 1), 0, args, aborts=bool(fail)
        )

    with Runner("gfx1100" if "gfx1100" in default_targets() else default_targets()[0]) as runner:
        assert [result.problem for result in runner.run([case(0), case(1)])] == ["", ""]
