"""However products are paired, carried round loops or guarded, they compute what NumPy does."""

import os

import pytest

from tests.conformance.runner import Runner, default_targets
from tests.passes.matrix.programs import FORMS, case

ROUNDS = int(os.environ.get("PTXC_MATRIX_ROUNDS", "1"))


@pytest.mark.parametrize(("number", "arch"), list(enumerate(default_targets())))
def test_random_kernels_match_the_model(number, arch):
    count = ROUNDS * len(FORMS)
    cases = [case(seed) for seed in range(number * count, (number + 1) * count)]
    with Runner(arch) as runner:
        problems = {result.case.name: result.problem for result in runner.run(cases)}
    assert problems == dict.fromkeys((each.name for each in cases), "")
