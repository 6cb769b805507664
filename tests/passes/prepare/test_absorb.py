"""Functions that wait and cannot be inlined: they are right, and their code grows as they do."""

import numpy as np
import pytest

from ptxc import grammar, passes
from ptxc.passes.prepare.absorb import absorb_waiting_functions
from ptxc.targets import parse_target
from tests.conformance.cases import Arg, Case
from tests.conformance.runner import Runner, default_targets

THREADS = 96
HEAD = """.version 8.0
.target sm_80
.address_size 64
.shared .u32 ring[96];
.func (.reg .b32 y) pass(.reg .b32 x) {
    .reg .b32 t, at;
    mov.u32 t, %tid.x; mov.u32 at, ring; mad.lo.u32 at, t, 4, at; st.shared.u32 [at], x;
    bar.sync 0;
    add.u32 t, t, 1; rem.u32 t, t, 96; mov.u32 at, ring; mad.lo.u32 at, t, 4, at;
    ld.shared.u32 y, [at];
    bar.sync 0;
}
"""
KERNEL = """.visible .entry k(.param .u64 out) {{
    .reg .b32 t, x; .reg .b64 at, f;
    shape: .callprototype (.reg .b32 _) _ (.reg .b32 _);
    mov.u32 t, %tid.x; mov.u32 x, t;
    {calls}
    ld.param.u64 at, [out]; mad.wide.u32 at, t, 4, at; st.global.u32 [at], x;
}}
"""


def through_a_table(count):
    """Function n passes the values on round the block, and adds n."""
    text = HEAD
    for n in range(count):
        text += (
            f".func (.reg .b32 y) f{n}(.reg .b32 x) {{ call (y), pass, (x); add.u32 y, y, {n}; }}\n"
        )
    text += f".global .u64 table[{count}] = {{{', '.join(f'f{n}' for n in range(count))}}};\n"
    calls = (f"ld.global.u64 f, [table+{8 * n}]; call (x), f, (x), shape;" for n in range(count))
    return text + KERNEL.format(calls="\n".join(calls))


def doubling(depth):
    """Each level calls the one below twice, so inlining would make 2 ** depth copies."""
    text, below = HEAD, "pass"
    for n in range(depth):
        calls = f"call (y), {below}, (x); call (y), {below}, (y);"
        text += f".func (.reg .b32 y) {(below := f'f{n}')}(.reg .b32 x) {{ {calls} }}\n"
    return text + KERNEL.format(calls=f"call (x), {below}, (x);")


@pytest.mark.parametrize("arch", default_targets()[1::3])
def test_barriers_hold_in_functions_that_are_called_by_address(arch):
    expected = np.roll(np.arange(THREADS, dtype="<u4"), -5) + sum(range(5))
    out = Arg(True, bytes(expected.nbytes), "u32", expected.tobytes())
    case = Case("table", "calls", through_a_table(5), "k", (1, 1, 1), (THREADS, 1, 1), 0, (out,))
    with Runner(arch) as runner:
        assert [result.problem for result in runner.run([case])] == [""]


def lines(text):
    module = grammar.read(grammar.outline(text, "test.ptx"))
    for step in passes.PIPELINE:
        step.run(module, parse_target("gfx1100"))
        if step.run is absorb_waiting_functions:
            break
    assert not any(function.errors for function in module.functions)
    return sum(len(block.instructions) for each in module.functions for block in each.blocks)


def test_calls_by_address_do_not_multiply_the_functions():
    assert lines(through_a_table(40)) < 4.5 * lines(through_a_table(10))


def test_inlining_stops_before_its_copies_outgrow_the_program():
    assert lines(doubling(24)) < 100_000
