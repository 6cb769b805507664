"""A load's result arrives with its wait, and the statistics count what a wave waits for."""

import json

import numpy as np
import pytest

from tests.simulator.building import assemble
from tests.simulator.gpu import HipError

LOADS = {
    "vector": "global_load_dword v{}, v0, s[2:3]",
    "lds": "ds_read_b32 v{}, v0",
    "scalar": "s_load_dword s{}, s[2:3], 0",
}


def wait(target, kind, left):
    if target == "gfx1201":
        return f"s_wait_{ {'vector': 'load', 'lds': 'ds', 'scalar': 'km'}[kind] }cnt {left}"
    return f"s_waitcnt {'vm' if kind == 'vector' else 'lgkm'}cnt({left})"


def run(gpu, target, *lines, block=1):
    code = assemble("\n".join(lines), target, waits=False)
    return gpu.run(code, np.arange(7, 71, dtype=np.uint32), block=block, lds=8192)[0]


@pytest.mark.parametrize("target", ["gfx1030", "gfx1100", "gfx1201", "gfx942"], indirect=True)
@pytest.mark.parametrize("kind", LOADS)
def test_a_result_may_be_used_only_after_its_wait(gpu, target, kind):
    file = "s" if kind == "scalar" else "v"
    both = [LOADS[kind].format(register) for register in (8, 9)]
    # Scalar loads arrive in any order.
    early = 8 if kind == "scalar" else 9
    with pytest.raises(HipError, match=f"719.*v_mov.*{file}{early} is used before the wait"):
        uses = (f"v_mov_b32 v1, {file}{register}" for register in (8, 9))
        run(gpu, target, *both, wait(target, kind, 1), *uses)
    run(gpu, target, *both, wait(target, kind, 0), f"v_mov_b32 v1, {file}9")


def test_a_result_may_not_be_overwritten_on_its_way(gpu):
    with pytest.raises(HipError, match="v8 is used before the wait"):
        run(gpu, "gfx1100", LOADS["vector"].format(8), LOADS["lds"].format(8))


@pytest.mark.parametrize(("left", "seen"), [(0, 7), (1, 0)])
def test_a_load_to_lds_arrives_with_its_wait(gpu, left, seen):
    gpu.select("gfx942")
    start = "s_mov_b32 m0, 0", "ds_write_b32 v0, v0", "global_load_lds_dword v0, s[2:3]"
    end = "ds_read_b32 v1, v0", "s_waitcnt 0", "global_store_dword v0, v1, s[2:3]"
    assert run(gpu, "gfx942", *start, wait("gfx942", "vector", left), *end)[0] == seen


def test_loads_in_flight_together_are_one_round_trip(gpu, monkeypatch, tmp_path):
    monkeypatch.setenv("PTXC_SIM_STATS", str(stats := tmp_path / "stats"))
    monkeypatch.setenv("PTXC_SIM_PROFILE", str(tmp_path / "profile"))
    first, second = (LOADS["vector"].format(register) for register in (8, 9))
    one, none = (wait("gfx1100", "vector", left) for left in (1, 0))
    run(gpu, "gfx1100", first, second, one, none)
    run(gpu, "gfx1100", first, none, second, none)
    # One more is for the kernel's argument.
    assert [json.loads(line)["round_trips"] for line in stats.read_text().splitlines()] == [2, 3]
    rows = [line.split("\t") for line in (tmp_path / "profile").read_text().splitlines()]
    assert [row[:3] for row in rows if row[-1] == one] == [["1", "1", "0"]]


@pytest.mark.parametrize(
    ("load", "stride", "conflicts"),
    [
        *(("b32 v1", 0, 0), ("b32 v1", 4, 0), ("b32 v1", 8, 1), ("b32 v1", 128, 31)),
        *(("b128 v[4:7]", 16, 0), ("b128 v[4:7]", 128, 4 * 7)),
    ],
)
def test_bank_conflicts(gpu, monkeypatch, tmp_path, load, stride, conflicts):
    monkeypatch.setenv("PTXC_SIM_STATS", str(tmp_path / "stats"))
    run(gpu, "gfx1100", f"v_mul_u32_u24 v0, {stride}, v0", f"ds_read_{load}, v0", block=32)
    assert json.loads((tmp_path / "stats").read_text())["bank_conflicts"] == conflicts
