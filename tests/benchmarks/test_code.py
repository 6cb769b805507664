"""`make bench-code` counts only what is right, and sums it up as the goals are stated."""

from dataclasses import replace

import pytest

from benchmarks.code import compilers, spills, workloads
from benchmarks.code.__main__ import summary
from benchmarks.code.measure import Bench, Comparison, Figures, Wrong, builds
from benchmarks.code.occupancy import occupancy
from ptxc.toolchain.code_object import Resources


def test_every_source_has_a_workload():
    assert {path.stem for path in compilers.KERNELS.glob("*.cu")} == set(workloads.WORKLOADS)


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


def test_matrix_kernels_are_judged_apart_from_the_mean():
    def pair(name, ours, has_mma=False):
        return Comparison(name, Figures(ours, *[0] * 10), Figures(100, *[0] * 10), has_mma)

    assert summary([pair("a", 200), pair("b", 50), pair("matmul i8", 190, True)]) == [
        "- geometric mean of 2 kernels without matrix instructions: 1.000 (within 1.10)",
        "- the worst of them, a: 2.000 (OVER 1.50)",
        "- matmul i8: 1.900 (within 2.00)",
    ]


@pytest.mark.parametrize(
    ("arch", "vgprs", "lds", "waves"),
    [
        *(("gfx1100", 96, 0, 16), ("gfx1100", 97, 0, 12), ("gfx1100", 8, 65536, 4)),
        *(("gfx942", 64, 0, 8), ("gfx942", 129, 0, 3), ("gfx942", 8, 32768, 2)),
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
