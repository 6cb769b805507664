"""Barriers on the two sides of a branch need no cooperative schedule on a wave of 64."""

import numpy as np
import pytest

from ptxc import grammar, passes
from ptxc.targets import TARGETS
from tests.conformance.cases import Arg, Case
from tests.conformance.runner import Runner, default_targets

KERNEL = """.version 8.0
.target sm_80
.address_size 64
.visible .entry k(.param .u64 out) {{
    .shared .align 4 .b32 box[128];
    .reg .b32 %x, %t, %own, %other, %v; .reg .b64 %at; .reg .pred %p;
    mov.u32 %x, %tid.x; mov.u32 %t, box;
    mad.lo.u32 %own, %x, 4, %t; xor.b32 %v, %x, 32; mad.lo.u32 %other, %v, 4, %t;
    and.b32 %t, %x, 32; setp.ne.u32 %p, %t, 0; @%p bra ODD;
    mul.lo.u32 %v, %x, 3; st.shared.u32 [%own], %v; bar.sync 0;
    ld.shared.u32 %v, [%other]; {even} bra DONE;
ODD:
    mul.lo.u32 %v, %x, 5; st.shared.u32 [%own], %v; bar.sync 0;
    ld.shared.u32 %v, [%other]; add.u32 %v, %v, 1000; {odd}
DONE:
    ld.param.u64 %at, [out]; mad.wide.u32 %at, %x, 4, %at; st.global.u32 [%at], %v;
}}"""
AGAIN = "bar.sync 0; st.shared.u32 [%own], %v; bar.sync 0; ld.shared.u32 %v, [%other];"
THREADS = np.arange(128, dtype="<u4")
ONCE = np.where(THREADS & 32, (THREADS ^ 32) * 3 + 1000, (THREADS ^ 32) * 5).astype("<u4")


def is_cooperative(text):
    module = grammar.read(grammar.outline(text, "k.ptx"))
    passes.run(module, TARGETS["gfx942"])
    return bool(module.functions[0].cooperative)


@pytest.mark.parametrize("rest", ["", AGAIN])
def test_barriers_that_pair_up_are_joined(rest):
    assert not is_cooperative(KERNEL.format(even=rest, odd=rest))


def test_barriers_with_different_numbers_are_left_apart():
    assert is_cooperative(KERNEL.format(even="bar.sync 1;", odd="bar.sync 2;"))


@pytest.mark.parametrize("arch", default_targets()[-1:])
@pytest.mark.parametrize(("rest", "expected"), [("", ONCE), (AGAIN, ONCE[THREADS ^ 32])])
def test_each_side_sees_what_the_other_stored(arch, rest, expected):
    out = Arg(True, bytes(expected.nbytes), "u32", expected.tobytes())
    text = KERNEL.format(even=rest, odd=rest)
    with Runner(arch) as runner:
        (result,) = runner.run(
            [Case("sides", "barrier", text, "k", (1, 1, 1), (128, 1, 1), 0, (out,))]
        )
    assert result.problem == ""


def test_a_barrier_on_no_path_from_a_parting_to_its_meeting_is_no_hazard():
    """Lanes leave either side's inner loop at different times, and meet before the next round."""
    side = "{0}: bar.sync 0; mov.u32 %v, 0; {0}_TOP: add.u32 %v, %v, 1; setp.gt.u32 %p, %v, %x;"
    side += "@%p bra NEXT; st.shared.u32 [%own], %v; bra {0}_TOP;"
    rounds = "mov.u32 %t, %nctaid.x; ROUND: setp.eq.u32 %p, %t, 2; @%p bra SECOND;"
    rounds += side.format("FIRST") + side.format("SECOND")
    rounds += "NEXT: sub.u32 %t, %t, 1; setp.ne.u32 %p, %t, 0; @%p bra ROUND; }"
    assert not is_cooperative(KERNEL[: KERNEL.index("and.b32")].format() + rounds)
