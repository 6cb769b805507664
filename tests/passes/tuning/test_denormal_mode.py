import pytest

from ptxc.passes.tuning.denormal_mode import choose_denormal_mode
from tests.passes.running import after

FLUSHED = "fma.rn.ftz.f32 %f, %f, %g, %g;"


@pytest.mark.parametrize(
    ("body", "flushes"),
    [
        ("add.f32 %f, %f, %g;", False),
        (FLUSHED, True),
        ("ex2.approx.ftz.f32 %f, %f;", False),
        (FLUSHED + "cvt.rn.f16.f32 %h, %f; neg.f32 %g, %f;", True),
        (FLUSHED + "add.f32 %f, %f, %g;", False),
        (FLUSHED * 20 + "add.f32 %f, %f, %g;", True),
        (FLUSHED * 20 + "setp.lt.f32 %p, %f, %g;", False),
        (FLUSHED * 20 + "mul.rp.ftz.f32 %f, %f, %g;", False),
    ],
)
def test_the_cheaper_mode_that_can_give_every_result_wins(body, flushes):
    assert after(choose_denormal_mode, body).flushes is flushes


def test_a_callee_counts():
    callee = ".func f() { .reg .f32 %x; sqrt.rn.f32 %x, %x; ret; }"
    assert not after(choose_denormal_mode, FLUSHED + "call f;", before=callee).flushes
