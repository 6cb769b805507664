"""Code objects load as under ROCm, and what ROCm would refuse is refused."""

import ctypes as c
import random

import numpy as np
import pytest

from tests.simulator.building import assemble, compile_object, for_device, link, source
from tests.simulator.gpu import TARGETS, Gpu, HipError


def test_every_thread_knows_its_place_in_three_dimensions(gpu, target):
    code, shape = for_device(source("faults.c"), target), (2, 3, 2, 3, 5, 7)
    (got,) = gpu.run(
        code, np.zeros((*shape, 7), np.uint32), name="where", grid=(2, 3, 2), block=(7, 5, 3)
    )
    np.testing.assert_array_equal(np.moveaxis(got[..., :6], -1, 0), np.indices(shape))
    assert (got[..., 6] == 6).all()


def test_variables_are_initialised_and_relocated_and_arguments_may_come_packed(gpu, target):
    module = gpu.make("hipModuleLoadData", for_device(source("faults.c"), target))
    bump, size = gpu.make("hipModuleGetFunction", module, b"bump"), c.c_size_t()
    counter = gpu.make("hipModuleGetGlobal", c.byref(size), module, b"counter")
    gpu.launch(bump, c.c_uint8(2), 10 << 32, block=1)
    packed, length = (c.c_uint64 * 2)(3, 100 << 32), c.c_size_t(16)
    extra = (c.c_void_p * 5)(1, c.addressof(packed), 2, c.addressof(length), 3)
    gpu.hipModuleLaunchKernel(bump, *[1] * 6, 0, None, None, extra)
    assert (gpu.download(counter, 1)[0], size.value) == (155, 4)


def test_kernels_of_every_linked_object_are_found(gpu):
    text = '#include "kernel.h"\nKERNEL k{0}(u32 *out) {{ *out = {0}; }}'.format
    code = link(*(compile_object(text(n), "gfx1100") for n in (1, 2)))
    assert [gpu.run(code, np.zeros(1, np.uint32), name=f"k{n}")[0][0] for n in (1, 2)] == [1, 2]


def test_preloaded_arguments(gpu):
    gpu.select("gfx942")
    body = "s_trap 2\n.p2align 8\nv_mov_b32 v1, 5\nglobal_store_dword v0, v1, s[2:3]"
    code = assemble(body, "gfx942", user_sgpr_kernarg_preload_length=2)
    assert gpu.run(code, np.zeros(1, np.uint32), block=1)[0][0] == 5


def test_a_code_object_for_another_target_is_refused(gpu, target):
    other = TARGETS[TARGETS.index(target) - 1]
    with pytest.raises(HipError, match=f"209: .*for {other}, and the device is a {target}"):
        gpu.function(assemble("", other))


def test_what_is_not_a_whole_code_object_is_refused(gpu):
    undefined = compile_object("extern int absent; int *p = &absent;", "gfx1100")
    for image, why in (
        (b"text", "not an ELF"),
        (undefined, "not linked"),
        (link(undefined), "absent"),
    ):
        with pytest.raises(HipError, match=f"200: .*{why}"):
            gpu.function(image)


def test_a_damaged_file_is_loaded_or_refused_without_a_crash(gpu, tmp_path):
    code, path, rng, refused = assemble("", "gfx1100"), tmp_path / "k.hsaco", random.Random(1), 0
    for _ in range(300):
        damaged = bytearray(code[: rng.choice([len(code), rng.randrange(1, len(code))])])
        damaged[rng.randrange(len(damaged))] = rng.randrange(256)
        path.write_bytes(damaged)
        try:
            gpu.hipModuleUnload(gpu.make("hipModuleLoad", bytes(path)))
        except HipError:
            refused += 1
    assert 100 < refused < 300


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ({"block": 257}, "719: .*more than its 256 threads"),
        ({"block": (64, 32)}, "1: .*more than 1024 threads"),
        ({"grid": 0}, "1: .*empty"),
        ({"grid": 1 << 26}, r"9: .*2\^32 threads"),
        ({"grid": (1, 70000)}, "9: .*65536 blocks"),
        ({"lds": 65537}, "1: .*65536 bytes of LDS"),
        ({"grid": 33, "block": 256, "cooperative": True}, "720: .*resident"),
    ],
)
def test_a_launch_past_the_limits_is_refused(gpu, shape, message):
    with pytest.raises(HipError, match=message):
        gpu.launch(gpu.function(assemble("", "gfx1100")), 0, **shape)


def test_gfx950_has_more_lds(gpu):
    gpu.select("gfx950")
    body = "v_mov_b32 v1, 163836\nds_write_b32 v1, v1\nds_read_b32 v1, v1\n"
    code = assemble(body + "global_store_dword v0, v1, s[2:3]", "gfx950")
    assert gpu.run(code, np.zeros(1, np.uint32), block=1, lds=163840)[0][0] == 163836


def test_an_unknown_target_leaves_no_device(tmp_path, capfd):
    with pytest.raises(HipError, match="100"):
        Gpu(tmp_path, ("gfx1100", "sm_80")).hipInit(0)
    assert 'PTXC_SIM_ARCH names "sm_80"' in capfd.readouterr().err


def test_an_undefined_symbol_that_nothing_uses_does_no_harm(gpu):
    assert gpu.function(assemble(".globl unused", "gfx1100"))
