"""Results do not change when operands are constants, or the same in every lane."""

import pytest

from tests.conformance.runner import Runner, default_targets
from tests.emit.known_operands import variants


@pytest.mark.parametrize("kind", ["constant", "uniform"])
@pytest.mark.parametrize(("seed", "arch"), list(enumerate(default_targets())))
def test_recorded_results_hold(kind, seed, arch):
    cases = list(variants(kind, seed, share=0.06))
    with Runner(arch) as runner:
        results = list(runner.run(cases))
    assert len(results) > 50
    assert {result.case.name: result.problem for result in results if result.problem} == {}
