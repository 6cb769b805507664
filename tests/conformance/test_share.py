"""ptxc's code computes what NVIDIA's hardware did, for a share of every group on every target."""

import os

import pytest

from tests.conformance import runner
from tests.conformance.share import groups, share

SEED = int(os.environ.get("PTXC_CONFORMANCE_SEED", "1"))


@pytest.fixture(scope="module")
def running(request):
    with runner.Runner(request.param, [SEED]) as made:
        yield request.param, made


@pytest.mark.parametrize("group", sorted(groups()))
@pytest.mark.parametrize("running", runner.default_targets(), indirect=True)
def test_cases_match_their_recordings(running, group):
    arch, made = running
    chosen = share(group, arch, SEED)
    if not chosen and arch not in runner.TARGETS:
        pytest.skip(f"the group holds code objects for other targets than {arch}")
    results = list(made.run(chosen))
    assert len(results) == len(chosen) > 0
    assert {result.case.name: result.problem for result in results if result.problem} == {}


def test_the_share_follows_its_seed():
    assert share("integer", "gfx942", 1) == share("integer", "gfx942", 1)
    assert share("integer", "gfx942", 1) != share("integer", "gfx942", 2)


def test_targets_share_a_large_group_out():
    taken = [case.name for arch in runner.TARGETS for case in share("convert", arch, 1)]
    assert len(set(taken)) == len(taken)
