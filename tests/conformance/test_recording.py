"""The generator, the suite files and the recorder's decisions."""

import shutil
from dataclasses import replace

import pytest

from ptxc.conformance.worker import Outcome
from tests.conformance import cases
from tests.conformance.generator import (
    address_routes,
    cuda_programs,
    random_kernels,
    suites,
    tensor_copies,
    waiting,
)
from tests.conformance.record import agreed, recorded


def inputs(case):
    return replace(case, args=tuple(replace(arg, expected=None) for arg in case.args))


@pytest.mark.parametrize("name", ["instructions", "edges", "textures"])
def test_the_generator_still_makes_the_recorded_cases(name):
    made = {case.name: case for case in suites.SUITES[name](1)}
    for case in cases.suite(name):
        again = made[case.name]
        assert (again.ptx, again.ulps, again.atol) == (case.ptx, case.ulps, case.atol), case.name
        assert [len(arg.data) for arg in again.args] == [len(arg.data) for arg in case.args]


def test_the_generator_still_writes_the_recorded_waiting_kernels():
    committed = cases.suite("waiting")
    assert len(committed) >= 2000
    for case in committed[::20]:
        again = waiting.draft(1, int(case.name.split()[1].rstrip(":"))).case
        assert inputs(again) == replace(inputs(case), ptx="")


def test_the_generator_still_makes_the_recorded_routes():
    committed = [inputs(case) for case in cases.suite("addresses") if case.group == "routes"]
    assert [inputs(case) for case in address_routes.cases(1)] == committed


def test_the_generator_still_makes_the_recorded_tensor_copies():
    committed = [inputs(case) for case in cases.suite("hopper") if case.group == "tensor"]
    assert [inputs(case) for case in tensor_copies.cases(1)] == committed


def test_every_committed_case_has_something_to_judge():
    for name in cases.suite_names():
        for case in cases.suite(name):
            assert case.aborts or any(arg.expected for arg in case.args), case.name


def test_random_kernels_follow_their_seed():
    assert random_kernels.source(1, 5) == random_kernels.source(1, 5) != random_kernels.source(2, 5)


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_a_random_kernel_becomes_a_case():
    (case,) = cuda_programs.cases(random_kernels.source(1, 1), 1)
    committed = cases.suite("random")[0]
    assert ".entry k" in case.ptx
    assert replace(inputs(case), ptx="") == replace(inputs(committed), ptx="")


def test_a_saved_suite_loads_as_it_was(tmp_path):
    chosen = [cases.suite(name)[-1] for name in ("textures", "kernels", "machine")]
    chosen += [case for case in cases.suite("kernels") if case.aborts]
    cases.save(tmp_path / "some.zip", chosen)
    assert list(cases.load(tmp_path / "some.zip")) == chosen


def test_the_recorder_keeps_only_what_three_runs_agree_on():
    case = cases.suite("programs")[0]
    steady = recorded(case, lambda _: Outcome((b"in", b"out")))
    assert [arg.expected for arg in steady.args] == [None, b"out"]
    answers = iter([b"a", b"a", b"b"])
    assert recorded(case, lambda _: Outcome((b"", next(answers)))) == "runs disagree"
    assert recorded(case, lambda _: Outcome(error="a fault")) == "a fault"
    assert "did not abort" in recorded(replace(case, aborts=True), lambda _: Outcome())


def test_the_recorder_keeps_a_build_only_if_the_others_agree():
    case = cases.suite("programs")[0]
    witness = replace(case, ptx="another build")
    assert agreed([case, witness]) == case
    assert agreed([case, inputs(witness)]) == "builds disagree"
    assert agreed([case, "a fault"]) == "a fault"
