"""The stacks that ptxc keeps in local memory: for `alloca`, and for recursion that waits."""

import numpy as np
import pytest

from tests.conformance.cases import Arg, Case
from tests.conformance.runner import Runner, default_targets

THREADS = np.arange(64, dtype="<u4")
MODULE = """.version 8.0
.target sm_80
.address_size 64
.func (.reg .b32 %sum) walk(.reg .b32 %n, .reg .b32 %bytes) {{
    .reg .pred %p; .reg .b32 %t, %last; .reg .b64 %at, %size;
    {body}
    ret;
}}
.visible .entry k(.param .u64 out) {{
    .reg .b32 %x, %n, %bytes, %sum, %again; .reg .b64 %at;
    mov.u32 %x, %tid.x;
    and.b32 %n, %x, 3; add.u32 %n, %n, {depth};
    mad.lo.u32 %bytes, %x, 4, {bytes};
    call (%sum), walk, (%n, %bytes);
    call (%again), walk, (%n, %bytes);
    add.u32 %sum, %sum, %again;
    ld.param.u64 %at, [out]; mad.wide.u32 %at, %x, 4, %at; st.global.u32 [%at], %sum;
}}
"""
# Each adds up 1 to n. This keeps n in the last word of an allocation while it recurses.
ALLOCATES = """cvt.u64.u32 %size, %bytes; alloca.u64 %at, %size, 16; add.u64 %at, %at, %size;
    st.local.u32 [%at+-4], %n; mov.u32 %sum, 0; setp.eq.u32 %p, %n, 0; @%p ret;
    sub.u32 %t, %n, 1; call (%sum), walk, (%t, %bytes);
    ld.local.u32 %t, [%at+-4]; add.u32 %sum, %sum, %t;"""
WAITS = """setp.eq.u32 %p, %n, 0; @%p bra BOTTOM;
    sub.u32 %t, %n, 1; call (%sum), walk, (%t, %bytes); add.u32 %sum, %sum, %n; ret;
    BOTTOM: barrier.sync 0; mov.u32 %sum, 0;"""


def case(name, body, depth, size, aborts=False):
    n = THREADS % 4 + depth
    out = Arg(True, bytes(THREADS.nbytes), "u32", (n * (n + 1)).astype("<u4").tobytes())
    ptx = MODULE.format(body=body, depth=depth, bytes=size)
    return Case(name, "stack", ptx, "k", (1, 1, 1), (64, 1, 1), 0, (out,), aborts=aborts)


@pytest.mark.parametrize("arch", default_targets()[::3])
def test_each_thread_has_its_own_stack_and_traps_when_it_is_full(arch):
    chosen = [
        case("allocations are released on return", ALLOCATES, depth=4, size=200),
        case("allocations overflow", ALLOCATES, depth=4, size=600, aborts=True),
        case("deep recursion waits", WAITS, depth=60, size=0),
        case("recursion overflows", WAITS, depth=5000, size=0, aborts=True),
    ]
    with Runner(arch) as runner:
        assert [result.problem for result in runner.run(chosen)] == [""] * len(chosen)


# With ten barriers `outer` has so many points that it pauses where the ways from its call join.
RETURNS_A_STRUCTURE = """.version 8.0
.target sm_80
.address_size 64
.func (.param .align 4 .b8 out[12]) waits(.reg .b32 %n) {
    barrier.sync 0; st.param.b32 [out+8], %n;
}
.func (.param .align 4 .b8 out[12]) plain(.reg .b32 %n) { st.param.b32 [out+8], %n; }
.global .u64 table[2] = {waits, plain};
.func (.reg .b32 %got) outer(.reg .b32 %n, .reg .b32 %more) {
    .reg .pred %p; .reg .b64 %f; .param .align 4 .b8 back[12];
    shape: .callprototype (.param .align 4 .b8 _[12]) _ (.reg .b32 _);
    BARRIERS
    setp.lt.u32 %p, %more, 2;
    mov.u64 %f, table; mad.wide.u32 %f, %more, 8, %f; ld.global.u64 %f, [%f];
    CALL
    ld.param.b32 %got, [back+8];
    setp.eq.u32 %p, %more, 0; @%p ret;
    add.u32 %n, %got, 1; call (%got), outer, (%n, 0);
}
.visible .entry k(.param .u64 out) {
    .reg .b32 %x, %got; .reg .b64 %at;
    mov.u32 %x, %tid.x; call (%got), outer, (%x, 1);
    ld.param.u64 %at, [out]; mad.wide.u32 %at, %x, 4, %at; st.global.u32 [%at], %got;
}
""".replace("BARRIERS", "barrier.sync 0;" * 10)


@pytest.mark.parametrize("call", ["call (back), %f, (%n), shape;", "@%p call (back), waits, (%n);"])
def test_a_returned_structure_outlives_a_pause(call):
    out = Arg(True, bytes(THREADS.nbytes), "u32", (THREADS + 1).tobytes())
    ptx = RETURNS_A_STRUCTURE.replace("CALL", call)
    with Runner(default_targets()[0]) as runner:
        (result,) = runner.run([Case(call, "stack", ptx, "k", (1, 1, 1), (64, 1, 1), 0, (out,))])
    assert result.problem == ""
