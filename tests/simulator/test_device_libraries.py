"""AMD's device libraries work: mathematics, wave scans, printf, malloc and the grid barrier."""

import numpy as np
import pytest

from tests.simulator.building import device_libraries, for_device, source
from tests.simulator.gpu import wave_size


@pytest.fixture
def code(target):
    return for_device(source("library.c"), target, *device_libraries(target))


def test_mathematics_agrees_with_numpy(gpu, code):
    rng = np.random.default_rng(1)
    huge = 10.0 ** rng.uniform(-300, 300, 256)
    small = rng.uniform(0.01, 20, 256).astype(np.float32).astype(float)
    given = np.stack([huge, small], 1)
    got = gpu.run(code, given, np.zeros((256, 8)), name="mathematics", grid=4)[1].T
    double = [np.sin(huge), np.exp(small), np.log(huge), np.cbrt(huge)]
    np.testing.assert_allclose(got[:4], double, rtol=5e-16)
    np.testing.assert_allclose(got[4:7], [np.sin(small), np.exp(small), np.log(small)], rtol=3e-7)
    np.testing.assert_allclose(got[7], np.cos(small), atol=3e-6)


def test_wave_reductions_and_scans(gpu, target, code):
    given = np.random.default_rng(2).integers(1, 1000, 128, np.int32)
    got = gpu.run(code, given, np.zeros((128, 3), np.int32), name="scans", block=128)[1]
    waves = given.reshape(-1, wave_size(target))
    sums = np.broadcast_to(waves.sum(1, keepdims=True), waves.shape)
    expected = [sums, waves.cumsum(1) - waves, np.maximum.accumulate(waves, 1)]
    np.testing.assert_array_equal(got.T, np.reshape(expected, (3, -1)))


def test_printf_reaches_the_host_streams(gpu, code, capfd):
    (counts,) = gpu.run(code, np.zeros(140, np.int32), name="greet", grid=2, block=70)
    lines = [f"{i}% 8 bytes. {i / 4:6.2f} ffffffffffffffff\n" for i in range(140)]
    printed = capfd.readouterr()
    assert printed.err == lines[0]
    assert sorted(printed.out.splitlines(keepends=True)) == sorted(lines[1:])
    assert counts.tolist() == [len(line) for line in lines]


def test_memory_from_malloc_lasts_until_another_kernel_frees_it(gpu, code):
    (blocks,) = gpu.run(code, np.zeros(128, np.uint64), name="allocate", grid=2)
    assert len(set(blocks)) == 128
    assert gpu.run(code, blocks, name="release", grid=2)[0].tolist() == list(range(128))


def test_a_cooperative_grid_meets_at_its_barrier(gpu, code):
    values = np.arange(9 * 128, dtype=np.uint32)
    (got,) = gpu.run(code, values, name="exchange", grid=9, block=128, cooperative=True)
    np.testing.assert_array_equal(got, np.roll(values, -3 * 128))
