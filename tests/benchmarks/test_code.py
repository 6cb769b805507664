"""`make bench-code` counts only what is right, and sums it up as the goals are stated."""

from dataclasses import replace

import pytest

from benchmarks.code import compilers, real, spills, workloads
from benchmarks.code.measure import Bench, Comparison, Figures, Wrong, builds
from benchmarks.code.occupancy import occupancy
from benchmarks.code.report import summary
from ptxc.toolchain.code_object import Resources


def test_every_source_has_a_workload():
    assert {path.stem for path in compilers.KERNELS.glob("*.cu")} == set(workloads.WORKLOADS)
    stems = {each.stem for each in real.KERNELS.values() if isinstance(each, real.Real)}
    assert {path.stem for path in compilers.KERNELS.glob("real/*.cu")} == stems


def test_both_builds_are_counted_and_a_wrong_one_is_not(tmp_path):
    bench = Bench("gfx942", tmp_path, save=tmp_path)
    with bench.worker:
        found = bench.compare("saxpy")
        _, native = builds("saxpy", "gfx942")
        unscaled = (*native.args[:2], replace(native.args[2], data=bytes(4)), native.args[3])
        with pytest.raises(Wrong, match="this is wrong: arg 1"):
            bench.figures(replace(native, args=unscaled), "this")
    for side in found.ours, found.native:
        assert side.memory >= 3 * 63  # 4,000 elements fill 63 waves
        assert side.instructions == sum(side[1:6])
    assert "global_store" in (tmp_path / "saxpy.gfx942.native.s").read_text()


def test_each_kind_of_kernel_is_judged_apart_and_one_without_a_twin_is_in_no_mean():
    def pair(name, ours, has_mma=False, **more):
        native = Figures(100, lds=10, round_trips=10, vgpr_spills=5, waves=8)
        return Comparison(name, native._replace(instructions=ours, **more), native, has_mma)

    small = [pair("a", 200), pair("b", 50)]
    kernels = [pair("mul_mat_q Q4_K", 144, True, lds=16), pair("attention vec 128", 100)]
    alone = Comparison("attention mma 256", Figures(999, vgpr_spills=999), None, True)
    assert summary([*small, pair("matmul i8", 190, True, waves=4), *kernels, alone]) == [
        "- geometric mean of 2 small kernels: 1.000 (within 1.1)",
        "- their instructions: at most 2, in a (1 OVER 1.5)",
        "- Triton products' instructions: at most 1.9, in matmul i8 (1 OVER 1.25)",
        "- native waves over theirs: at most 2, in matmul i8 (all within 2)",
        "- geometric mean of 2 real kernels: 1.200 (OVER 1.1)",
        "- their instructions: at most 1.44, in mul_mat_q Q4_K (1 OVER 1.35)",
        "- their LDS instructions: at most 1.6, in mul_mat_q Q4_K (1 OVER 1.5)",
        "- their round trips: at most 1, in mul_mat_q Q4_K (all within 1.5)",
        "- their spills beyond native's: at most 0, in mul_mat_q Q4_K (all within 32)",
        "- with no native twin, and in no mean: attention mma 256",
    ]


@pytest.mark.parametrize(
    ("arch", "vgprs", "lds", "waves"),
    [
        *(("gfx1100", 96, 0, 64), ("gfx1100", 97, 0, 48), ("gfx1100", 8, 65536, 16)),
        *(("gfx942", 64, 0, 32), ("gfx942", 129, 0, 12), ("gfx942", 8, 32768, 8)),
    ],
)
def test_occupancy_of_blocks_of_256(arch, vgprs, lds, waves):
    used = Resources((), vgprs, 0, 0, 0, 0, 0, 0, 64 if arch == "gfx942" else 32, 1024)
    assert occupancy(arch, used, 256, lds) == waves


def test_ptxas_is_read_for_kernels_with_and_without_a_stack(tmp_path):
    (path := tmp_path / "k.ptx").write_text(
        ".version 7.0\n.target sm_52\n.address_size 64\n.visible .entry lean() { ret; }\n"
        ".visible .entry indexed(.param .u64 p) { .local .b32 a[64]; .reg .b64 %p, %a;\n"
        ".reg .b32 %x; ld.param.u64 %p, [p]; mov.u64 %a, a; add.u64 %a, %a, %p;\n"
        "st.local.u32 [%a], 1; ld.local.u32 %x, [a]; st.global.u32 [%p], %x; ret; }\n"
    )
    assert list(spills.without_stack(spills.ptxas_log(path))) == ["lean"]
