"""AMD's unmodified HIP runs on the simulated card: conda-forge's, or that of PTXC_HIP_LIBRARY."""

import os
import re

import numpy as np
import pytest

from tests.simulator import scenarios
from tests.simulator.building import device_libraries, for_device, source
from tests.simulator.gpu import TARGETS
from tests.simulator.scenarios import in_process

PAIR = ("gfx1100", "gfx1100")


@pytest.fixture
def code():
    return for_device(source("queues.c"), "gfx1100")


def result_of(*args, **options):
    done = in_process(*args, **options)
    assert done.returncode == 0, done.stderr
    return done.result


def test_printf_the_heap_and_the_grid_barrier_work_on_every_target():
    is_seven = os.environ.get("PTXC_HIP_LIBRARY", "").endswith(".7")
    targets = [target for target in TARGETS if is_seven or target != "gfx950"]
    codes = [for_device(source("library.c"), each, *device_libraries(each)) for each in targets]
    done = in_process(scenarios.device_libraries, codes, targets=targets)
    lines = [f"{i}% 8 bytes. {i / 4:6.2f} ffffffffffffffff\n" for i in range(70)]
    assert (done.returncode, done.stderr) == (0, lines[0] * len(targets))
    assert sorted(done.stdout.splitlines(keepends=True)) == sorted(lines[1:] * len(targets))
    swapped = np.roll(np.arange(4 * 128), -3 * 128).tolist()
    assert done.result == [(list(map(len, lines)), list(range(128)), swapped)] * len(targets)


def test_a_missing_stream_dependency_changes_the_result_under_some_seed(code):
    unordered = set()
    for seed in range(16):
        without, with_event = result_of(
            scenarios.produce_and_consume, code, PTXC_SIM_SEED=str(seed)
        )
        assert with_event == {1}
        if (unordered := unordered | without) == {0, 1}:
            break
    assert unordered == {0, 1}


def test_kernels_wait_for_the_host_other_streams_and_another_device(code):
    before, after = result_of(scenarios.relay_race, code, targets=PAIR)
    assert (before, after) == ([scenarios.NOT_READY] * 4, [0] * 4)


@pytest.mark.parametrize("without", ["", "hmm,large-bar"])
def test_every_kind_of_memory_is_aligned_and_reachable(code, without):
    offsets, filled, copied, corner = result_of(
        scenarios.kinds_of_memory, code, PTXC_SIM_WITHOUT=without
    )
    assert (offsets, filled, copied) == ([0] * 4, [[7] * 64] * 4, True)
    assert corner == [[64 * y + x for x in range(3)] for y in range(4)]


def test_two_processes_share_an_allocation(code):
    assert result_of(scenarios.lend, code) == (list(range(64)), [9] * 64)


def test_another_devices_memory_needs_peer_access(code):
    assert result_of(scenarios.write_to_a_peer, code, True, targets=PAIR) == [5] * 64
    done = in_process(scenarios.write_to_a_peer, code, False, targets=PAIR)
    assert done.returncode and "is on another device, with no peer access" in done.stderr


@pytest.mark.parametrize(
    ("launch", "message"),
    [
        (("fill", 63, 1), "write of 4 bytes at .* is outside every allocation"),
        (("trap", 0), "trap"),
        (("relay", 1, 1), "deadlock"),
    ],
)
def test_a_fault_names_its_kernel_and_fails_the_program(code, launch, message):
    done = in_process(scenarios.launch_once, code, *launch, PTXC_SIM_PATIENCE="0")
    assert done.returncode and done.result is None
    assert re.search(f"simulator: kernel {launch[0]} at .*: {message}", done.stderr), done.stderr


def test_a_wrong_setting_is_named_and_leaves_no_device(code):
    done = in_process(scenarios.launch_once, code, "fill", 64, 1, PTXC_SIM_WITHOUT="hmm,fans")
    assert done.returncode and 'PTXC_SIM_WITHOUT names "fans"' in done.stderr
