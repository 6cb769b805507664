"""Each mistake that the simulator promises to catch fails its launch, and says where."""

import json

import numpy as np
import pytest

from tests.simulator.building import assemble, for_device, source
from tests.simulator.gpu import HipError, wave_size

ILLEGAL_ADDRESS, TIMEOUT, LAUNCH_FAILURE = 700, 702, 719


def faults(target):
    return for_device(source("faults.c"), target)


def zeros(count=64):
    return np.zeros(count, np.uint32)


def fails(status, kernel, instruction, why):
    place = r"0x[0-9a-f]+( <\w+\+0x[0-9a-f]+>)?"
    return pytest.raises(
        HipError, match=f"{status}: kernel {kernel} at {place}: {instruction}.*{why}"
    )


def test_an_unknown_encoding(gpu, target):
    with fails(LAUNCH_FAILURE, "k", ".long 0xffffffff", "unknown instruction"):
        gpu.run(assemble(".long 0xffffffff", target), zeros())


@pytest.mark.parametrize("line", ["v_cubeid_f32 v0, v1, v2, v3", "ds_add_u32 v0, v0 gds"])
def test_an_instruction_or_a_modifier_that_is_not_modelled(gpu, line):
    with fails(LAUNCH_FAILURE, "k", line, "unknown instruction"):
        gpu.run(assemble(line, "gfx1100"), zeros())


@pytest.mark.parametrize(
    ("name", "instruction"), [("read_at", r"\w+_load"), ("write_at", "global_store")]
)
def test_an_access_one_word_past_an_allocation(gpu, target, name, instruction):
    gpu.run(faults(target), zeros(), 63, name=name, block=1)
    with fails(ILLEGAL_ADDRESS, name, instruction, "outside every allocation"):
        gpu.run(faults(target), zeros(), 64, name=name, block=1)


def test_an_access_that_straddles_the_end(gpu):
    with fails(ILLEGAL_ADDRESS, "write_at", "global_store", "outside the allocation of 7 bytes"):
        gpu.run(faults("gfx1100"), np.zeros(7, np.uint8), 1, name="write_at", block=1)


def test_an_access_to_freed_memory(gpu):
    function, address = gpu.function(faults("gfx1100"), "write_at"), gpu.upload(zeros(1 << 20))
    gpu.hipFree(address)
    gpu.launch(function, address, 1 << 19)
    with fails(ILLEGAL_ADDRESS, "write_at", "global_store", "outside every allocation"):
        gpu.hipDeviceSynchronize()
    gpu.hipDeviceSynchronize()


def test_a_write_to_a_constant(gpu):
    with fails(ILLEGAL_ADDRESS, "write_constant", r"\w+_store", "read-only"):
        gpu.run(faults("gfx1100"), zeros(), name="write_constant")


@pytest.mark.parametrize(("name", "space"), [("read_scratch", "scratch"), ("read_lds", "LDS")])
def test_an_access_past_scratch_or_lds(gpu, target, name, space):
    gpu.run(faults(target), zeros(), 15, name=name)
    with fails(ILLEGAL_ADDRESS, name, r"\w+_(load|read)", rf"outside the \d+ bytes of {space}"):
        gpu.run(faults(target), zeros(), 20, name=name)


def test_recursion_is_held_to_the_stack_limit(gpu, target):
    with fails(ILLEGAL_ADDRESS, "recurse", r"\w+_store", "outside the 1024 bytes of scratch"):
        gpu.run(faults(target), zeros(), 200, name="recurse")
    gpu.hipDeviceSetLimit(0, 16384)
    (got,) = gpu.run(faults(target), zeros(), 200, name="recurse")
    gpu.hipDeviceSetLimit(0, 1024)
    assert got[0] == sum(range(201))


def test_scratch_without_its_set_up(gpu):
    with fails(ILLEGAL_ADDRESS, "k", "scratch_store", "FLAT_SCRATCH"):
        gpu.run(assemble("scratch_store_b32 off, v0, off", "gfx1100"), zeros())


def test_a_misaligned_atomic(gpu):
    with fails(ILLEGAL_ADDRESS, "k", "global_atomic_add", "misaligned"):
        gpu.run(assemble("global_atomic_add_u32 v0, v0, s[2:3]", "gfx1100"), zeros())


def test_a_float_atomic_on_pinned_memory_where_the_gpu_would_drop_it(gpu):
    pinned = gpu.make("hipHostMalloc", 256, 0)
    gpu.select("gfx942")
    gpu.run(faults("gfx942"), pinned, name="add_float")
    gpu.select("gfx90a")
    with fails(ILLEGAL_ADDRESS, "add_float", "global_atomic_add_f32", "pinned"):
        gpu.run(faults("gfx90a"), pinned, name="add_float")


def test_a_vector_register_past_the_count(gpu, target):
    gpu.run(assemble("v_mov_b32 v15, 0", target, vgprs=16), zeros())
    with fails(LAUNCH_FAILURE, "k", "v_mov_b32", "v16 is past the descriptor's 16 vector"):
        gpu.run(assemble("v_mov_b32 v16, 0", target, vgprs=16), zeros())


@pytest.mark.parametrize(
    ("arch", "line", "why"),
    [
        ("gfx942", "s_mov_b32 s64, 0", "s64 is past"),
        ("gfx942", "v_accvgpr_write_b32 a0, 0", "a0 is past"),
        ("gfx1100", "s_mov_b32 m0, 64\nv_movrels_b32 v0, v0", "v64 is past"),
    ],
)
def test_other_registers_past_the_count(gpu, arch, line, why):
    gpu.select(arch)
    with fails(LAUNCH_FAILURE, "k", line.splitlines()[-1].split()[0], why):
        gpu.run(assemble(line, arch), zeros())


def test_a_trap(gpu, target):
    with fails(LAUNCH_FAILURE, "trap", "s_trap 2", "trap"):
        gpu.run(faults(target), zeros(), name="trap")


def test_a_jump_out_of_the_code(gpu):
    with fails(ILLEGAL_ADDRESS, "call_data", "", "left the code"):
        gpu.run(faults("gfx1100"), zeros(), name="call_data")


def test_a_lock_that_lockstep_lanes_never_release(gpu, target):
    gpu.run(faults(target), zeros(), name="lock_in_wave", grid=8, block=1)
    with fails(TIMEOUT, "lock_in_wave", "", "deadlock"):
        gpu.run(faults(target), zeros(), name="lock_in_wave")


def test_a_wait_for_a_block_that_cannot_become_resident(gpu):
    gpu.run(faults("gfx1100"), zeros(), 7, name="wait_for_last_block", grid=8, block=1024)
    with fails(TIMEOUT, "wait_for_last_block", "", "deadlock"):
        gpu.run(faults("gfx1100"), zeros(), 8, name="wait_for_last_block", grid=9, block=1024)


def test_a_barrier_that_nobody_signals(gpu):
    gpu.select("gfx1201")
    with fails(TIMEOUT, "k", "s_barrier_wait", "deadlock"):
        gpu.run(assemble("s_barrier_wait -1", "gfx1201"), zeros())


def test_a_run_past_the_step_budget(gpu, monkeypatch):
    assert gpu.run(faults("gfx1100"), zeros(), 50000, name="count_to", block=1)[0][0] == 50000
    monkeypatch.setenv("PTXC_SIM_STEPS", "10000")
    with fails(TIMEOUT, "count_to", "", "budget of 10000 steps"):
        gpu.run(faults("gfx1100"), zeros(), 50000, name="count_to", block=1)


@pytest.mark.parametrize("place", ["vector", "scalar", "lds", "scratch", "fresh", "order"])
def test_the_seed_decides_junk_and_the_order_of_waves(gpu, monkeypatch, place):
    def observe(seed):
        monkeypatch.setenv("PTXC_SIM_SEED", str(seed))
        if place == "fresh":
            return gpu.download(gpu.make("hipMalloc", 256), 64).tolist()
        if place in ("vector", "scalar"):
            body = f"v_mov_b32 v1, {place[0]}9\nglobal_store_b32 v0, v1, s[2:3]"
            return gpu.run(assemble(body, "gfx1100"), zeros(), block=1)[0].tolist()
        if place == "order":
            return gpu.run(faults("gfx1100"), zeros(), name="race", block=1024)[0].tolist()
        return gpu.run(faults("gfx1100"), zeros(), 9, name=f"read_{place}")[0].tolist()

    assert observe(1) == observe(1) != observe(2)


def test_statistics_count_wave_instructions_by_class(gpu, target, monkeypatch, tmp_path):
    monkeypatch.setenv("PTXC_SIM_STATS", str(tmp_path / "stats"))
    code = assemble("v_mov_b32 v1, 0\nv_not_b32 v1, v1\nds_swizzle_b32 v1, v1", target)
    for grid in 1, 3:
        gpu.run(code, zeros(), grid=grid, block=2 * wave_size(target))
    each = {"instructions": 7, "memory": 1, "lds": 1, "vector": 2, "scalar": 3, "matrix": 0}
    each |= {"round_trips": 1, "lds_round_trips": 1, "bank_conflicts": 0}
    assert [json.loads(line) for line in (tmp_path / "stats").read_text().splitlines()] == [
        {"kernel": "k"} | {key: waves * count for key, count in each.items()} for waves in (2, 6)
    ]
