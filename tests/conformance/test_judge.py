from dataclasses import replace

import numpy as np
import pytest

from ptxc.conformance import exclusions
from ptxc.conformance.judge import verdict
from ptxc.conformance.worker import Outcome
from tests.conformance import cases
from tests.conformance.cases import Arg, Case

GIVEN = np.array([7, 8], "<u4").tobytes()


def case_of(element, expected, **more):
    args = (Arg(True, bytes(8), element, expected), Arg(True, GIVEN, "u32"))
    return Case("example", "group", "", "k", (1, 1, 1), (2, 1, 1), 0, args, **more)


def judged(element, want, got, **more):
    want, got = (np.array(bits, "<u4").tobytes() for bits in (want, got))
    return verdict(case_of(element, want, **more), Outcome((got, GIVEN)))


def test_a_wrong_element_is_shown_with_its_threads_inputs():
    shown = judged("u32", [1, 2], [1, 3])
    assert shown == "arg 0: 1 of 2 wrong\n[1] want 0x2, got 0x3; thread 1 had 0x8"


@pytest.mark.parametrize(
    ("element", "want", "got", "tolerance", "passes"),
    [
        ("f32", 0x7FC00000, 0xFFFFFFFF, {}, True),
        ("u32", 0x7FC00000, 0xFFFFFFFF, {}, False),
        ("f32", 0, 0x80000000, {}, False),
        ("f32", 0x3F800000, 0x3F800001, {}, False),
        ("f32", 0x3F800000, 0x3F800002, {"ulps": 2}, True),
        ("f32", 0x3F800000, 0x3F800003, {"ulps": 2}, False),
        ("f32", 0x7F7FFFFF, 0x7F800000, {"ulps": 2}, False),
        ("f32", 0x3F800000, 0x3FC00000, {"atol": 0.5}, True),
        ("f32", 0x3F800000, 0x7FC00000, {"atol": 0.5}, False),
        ("bf16", 0x7FC0, 0x7FFF, {}, True),
    ],
)
def test_only_nan_payloads_and_stated_tolerances_are_forgiven(
    element, want, got, tolerance, passes
):
    assert (judged(element, [want, 0], [got, 0], **tolerance) == "") == passes


def test_printed_lines_may_come_in_any_order_but_each_must_come_once():
    case = case_of("u32", None, printed="a\nb\n")
    assert verdict(case, Outcome((b"", b""), printed="b\na\n")) == ""
    assert "extra   ['a']" in verdict(case, Outcome((b"", b""), printed="a\nb\na\n"))
    assert "missing ['b']" in verdict(case, Outcome((b"", b""), printed="a\n"))


def test_a_case_that_aborts_must_abort_and_say_why():
    case = case_of("u32", None, printed="x failed.\n", aborts=True)
    stopped = Outcome(error="returned 719", aborted=True, printed="x failed.\ntrap\n")
    assert verdict(case, stopped) == ""
    assert "did not print" in verdict(case, replace(stopped, printed="trap\n"))
    assert verdict(case, Outcome(printed="x failed.\n")) == "the launch should have failed"
    assert verdict(case, Outcome(error="still running")) == "still running"


def test_an_exclusion_forgives_only_its_own_elements(monkeypatch):
    entry = exclusions.Exclusion("exam.*", "a section", lambda given: given[0] == 8)
    monkeypatch.setattr(exclusions, "EXCLUSIONS", [entry])
    assert judged("u32", [1, 2], [1, 3]) == ""
    assert "[0] want 0x1" in judged("u32", [1, 2], [5, 3])
    assert exclusions.count([case_of("u32", bytes(8))]) == 1


def test_every_exclusion_applies_to_some_elements_and_never_to_a_whole_case():
    every = [case for name in cases.suite_names() for case in cases.suite(name)]
    used = set()
    for case in every:
        for entry in exclusions.entries(case):
            mask = exclusions.excluded(case, entry.arg)
            assert not mask.all(), case.name
            used |= {entry} if mask.any() else set()
    assert used == set(exclusions.EXCLUSIONS)
