"""A share of the seeded integer expressions. `make expressions` runs them all."""

import pytest

from tests.arithmetic.kernels import faults
from tests.conformance.runner import Runner, default_targets
from tests.toolchain.compiling import BUILDS

SHARE = 100


@pytest.mark.parametrize("name", BUILDS)
@pytest.mark.parametrize(("turn", "arch"), list(enumerate(default_targets()[1::3])))
def test_results_are_pythons(turn, arch, name, monkeypatch):
    monkeypatch.setenv("PTXC_LLVM", name)
    with Runner(arch) as runner:
        numbers = range(turn * SHARE, (turn + 1) * SHARE)
        assert [(case.name, problem) for case, problem in faults(runner, 1, numbers)] == []
