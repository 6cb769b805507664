"""`ptxc doctor` says whether programs run, and `--card` tells a right card from a wrong one."""

import os

import pytest

from ptxc.conformance import card, cases
from ptxc.conformance.worker import Outcome, Worker
from tests.conformance.share import groups

CARD = ("doctor", "--card", "--simulate", "gfx1100")


def test_a_right_card_passes(ptxc, tmp_path):
    done = ptxc(*CARD, "--case", "integer: m", "--case", "printf strings")
    report = (tmp_path / "ptxc-report.txt").read_text()
    for text in (done.stdout, report):
        assert "can run here, on Simulated gfx1100 (gfx1100)" in text
        assert "PCIe atomics      yes" in text
        assert "cases             6 of 6 pass" in text
    assert "HIP               6.3, " in report and "PTXC_SIM_ARCH=gfx1100" in report
    assert "FAILED" not in report


def test_a_wrong_card_fails_and_the_report_shows_how(ptxc, tmp_path):
    chosen = ("--case", "integer: m", "--report", "bug.txt")
    done = ptxc(*CARD, *chosen, status=1, PTXC_SIM_DEFECT="v_pk_min_i16:v_pk_max_i16")
    assert "cases             4 of 5 pass" in done.stdout
    assert "integer: min.s16x2: arg 0: " in done.stderr
    failure = (tmp_path / "bug.txt").read_text().partition("FAILED integer: min.s16x2\n")[2]
    assert " want 0x" in failure and ", got 0x" in failure and " had 0x" in failure


def test_without_a_card_only_a_test_of_it_fails(ptxc, tmp_path):
    absent = {"PTXC_HIP_LIBRARY": tmp_path / "none.so"}
    done = ptxc("doctor", **absent)
    assert "cannot run here: ptxc: cannot open PTXC_HIP_LIBRARY" in done.stdout
    ptxc("doctor", "--card", status=1, **absent)
    assert "cannot run here" in (tmp_path / "ptxc-report.txt").read_text()


@pytest.mark.skipif(os.path.exists("/dev/kfd") or os.path.exists("/dev/dxg"), reason="it has one")
def test_a_machine_without_the_driver_is_pointed_to_the_simulator(ptxc):
    assert "`ptxc run --simulate gfx1100 -- PROGRAM` needs no card" in ptxc("doctor").stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--case", "add"), "need --card"),
        (("--card", "--case", "no such case"), "no case has 'no such case'"),
        (("--card", "--report", "no/folder.txt"), "cannot write no/folder.txt"),
    ],
)
def test_a_bad_command_is_refused_before_any_work(ptxc, words, message):
    done = ptxc("doctor", *words, status=2)
    assert message in done.stderr and done.stdout == ""


def test_a_lost_card_is_given_up(monkeypatch):
    monkeypatch.setattr(Worker, "launch", lambda *_: Outcome(error="still running after 60 s"))
    chosen = [case for case in cases.load(card.SHIPPED) if case.group == "integer"][:7]
    found = [problem for _, problem in card.problems(chosen, "gfx1100")]
    assert found == ["still running after 60 s"] * 5


def test_the_shipped_cases_are_some_hundreds_of_the_recorded_ones_and_none_traps():
    shipped = list(cases.load(card.SHIPPED))
    names = {(case.group, case.name) for group in groups().values() for case in group}
    assert len(shipped) >= 300
    assert {(case.group, case.name) for case in shipped} <= names
    assert not any(case.aborts for case in shipped)
