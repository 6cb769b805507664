"""The same C source, built by clang for each GPU and for the host, gives the same bits."""

import numpy as np
import pytest

from tests.simulator import expressions
from tests.simulator.building import for_device, run_on_host, source

PROGRAMS = "divergent_loops scan local_arrays calls flat_pointers atomics waiting".split()  # noqa: SIM905


def compare(gpu, text, name, code, given, size, **shape):
    zeros = np.zeros(size, np.uint64)
    expected = run_on_host(text, name, given, zeros, **shape)[1]
    assert expected.any()
    return gpu.run(code, given, zeros, name=name, **shape)[1], expected


def check_programs(gpu, target, *flags):
    text = source("programs.c")
    code = for_device(text, target, *flags)
    for name in PROGRAMS:
        results = compare(
            gpu, text, name, code, expressions.inputs(1, 2304), 2304, grid=3, block=96
        )
        np.testing.assert_array_equal(*results, err_msg=name)


def test_whole_programs(gpu, target):
    check_programs(gpu, target)


def test_unoptimised_programs(gpu, target):
    check_programs(gpu, target, "-O0")


def test_programs_whose_atomics_llvm_turns_into_dpp_scans(gpu, target):
    check_programs(gpu, target, "-mllvm", "-amdgpu-atomic-optimizer-strategy=DPP")


@pytest.mark.parametrize("arch", ["gfx1030", "gfx1100", "gfx1201"])
def test_wave64_programs_on_radeon(gpu, arch):
    gpu.select(arch)
    check_programs(gpu, arch, "-mwavefrontsize64")


def test_division_and_square_root_are_correctly_rounded(gpu, target):
    text, given = source("rounded.c"), expressions.inputs(2, 2 * 256 * 256)
    given[:2] = np.array([1, 1 - 2**-53]).view(np.uint64)  # the hardest case for Newton's method
    code = for_device(text, target)
    np.testing.assert_array_equal(
        *compare(gpu, text, "rounded", code, given, 2 * given.size, grid=4, block=64)
    )


def check_expressions(gpu, target, seed, count=150):
    text, lines = expressions.program(seed, count)
    code, given = for_device(text, target), expressions.inputs(seed, 128 * expressions.INPUTS)
    for name, grid, block in ("vector", 2, 64), ("scalar", 128, 1):
        got, want = compare(gpu, text, name, code, given, 128 * count, grid=grid, block=block)
        for at in np.flatnonzero(got != want)[:1]:
            pytest.fail(
                f"{name} row {at // count}: {got[at]:#x}, not {want[at]:#x}: {lines[at % count]}"
            )


def test_random_expressions(gpu, target):
    check_expressions(gpu, target, seed=1)
