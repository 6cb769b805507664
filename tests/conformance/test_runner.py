"""The runner reports what goes wrong, and carries on."""

import operator
import os
import signal
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import pytest

from ptxc.conformance.batches import batches
from ptxc.conformance.worker import Outcome, Worker
from tests.conformance import cases, runner
from tests.conformance.__main__ import _spread, main

pytestmark = pytest.mark.skipif(not runner.is_simulated(), reason="it faults and hangs on purpose")


@pytest.fixture
def good():
    return next(case for case in cases.suite("instructions") if case.name == "add.u32")


def changed(case, name, text):
    assert "add.u32 %o0, %i0, %i1;" in case.ptx
    return replace(case, name=name, ptx=case.ptx.replace("add.u32 %o0, %i0, %i1;", text))


def test_each_kind_of_failure_is_named_and_spares_the_next_case(good, monkeypatch):
    monkeypatch.setenv("PTXC_SIM_STEPS", "100000")
    chosen = [
        changed(good, "wrong", "sub.u32 %o0, %i0, %i1;"),
        changed(good, "refused", "frobnicate.u32 %o0;"),
        changed(good, "faults", "mov.u64 %at, 64; ld.volatile.global.u32 %o0, [%at];"),
        changed(good, "hangs", "AGAIN: st.volatile.global.u32 [%at], %k; bra AGAIN;"),
        good,
    ]
    assert len(list(batches(chosen))) == 1
    with runner.Runner("gfx1100", [1, 2]) as running:
        problems = {result.case.name: result.problem for result in running.run(chosen)}
    assert "of 512 wrong" in problems["wrong"]
    assert problems["refused"].startswith("did not compile") and "frobnicate" in problems["refused"]
    assert "returned 700" in problems["faults"]
    assert "budget" in problems["hangs"]
    assert problems["add.u32"] == ""


def test_a_worker_outlives_a_hang_and_a_crash():
    obedient = partial(SimpleNamespace, launch=operator.call)
    with Worker(obedient, {}, seconds=60) as worker:
        assert worker.launch(os.getpid).error == ""
        worker.seconds = 0.2
        assert worker.launch(signal.pause).error == "still running after 0.2 s"
        worker.seconds = 60
        assert worker.launch(os._exit, 1) == Outcome(error="the process died", aborted=True)
        assert worker.launch(os.write, 1, b"alive").printed == "alive"


def test_a_module_with_variables_is_compiled_alone():
    chosen = [
        case for case in cases.suite("programs") if case.name in ("last block sums", "histogram")
    ]
    assert [len(batch) for batch in batches(chosen * 2)] == [1, 1, 2]


def test_the_command_counts_failures_and_saves_their_ptx(good, tmp_path, capsys):
    wrong = changed(good, "../wrong", "sub.u32 %o0, %i0, %i1;")
    cases.save(tmp_path / "two.zip", [good, wrong])
    flags = ["--suite", str(tmp_path / "two.zip"), "--arch", "gfx942"]
    assert main([*flags, "--save", str(tmp_path / "saved")]) == 1
    printed = capsys.readouterr().out
    assert "gfx942: 1 of 2 pass" in printed and "The exclusion list has" in printed
    assert (tmp_path / "saved/wrong.ptx").read_text() == wrong.ptx
    assert main([*flags, "-k", "add"]) == 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--suite", "missing"], "cannot read the suite missing"),
        (["--suite", "programs", "-k", "no such case"], "no case matches"),
        (["--suite", "programs", "--arch", "gfx1"], "gfx1"),
        (["--jobs", "0"], "at least 1"),
    ],
)
def test_a_bad_command_is_an_error(flags, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(flags)
    assert message in capsys.readouterr().err


def test_long_and_unpromised_cases_run_only_where_they_are_named(capsys):
    def groups(*words):
        assert main(["--list", *words]) == 0
        return {line.split("\t")[0] for line in capsys.readouterr().out.splitlines()}

    assert groups() & {"hazard", "waiting", "unpromised"} == {"hazard"}
    assert groups("--suite", "waiting") == groups("--group", "waiting") == {"waiting"}
    assert groups("--group", "unpromised") == {"unpromised"}


def test_spread_gives_each_case_to_one_target_of_each_wave_size():
    chosen = list(range(10))
    for alike in (runner.TARGETS[:3], runner.TARGETS[3:]):
        taken = [case for arch in alike for case in _spread(chosen, arch, runner.TARGETS)]
        assert sorted(taken) == chosen
