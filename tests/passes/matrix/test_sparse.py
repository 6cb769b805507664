from ptxc.passes.matrix.sparse import expand_sparse_products
from tests.passes.running import after, listing

SUMS = "{%r, %s, %t, %i}"


def products(spelling):
    body = f"mma.sp.sync.aligned.{spelling} {SUMS}, {SUMS}, {SUMS}, {SUMS}, %r, 0;"
    names = [line.split()[0] for line in listing(after(expand_sparse_products, body))]
    return [name for name in names if name.startswith(("mma", "add.sat", "branch"))]


def test_integers_need_two_dense_products_and_saturate_once():
    dense = "mma.sync.aligned.m16n8k32.row.col.s32.s8.u8.s32"
    assert products("m16n8k64.row.col.s32.s8.u8.s32") == [dense] * 2
    assert products("m16n8k64.row.col.satfinite.s32.s8.u8.s32") == [dense] * 2 + ["add.sat.s32"] * 4


def test_floats_have_a_second_path_that_skips_the_gaps():
    rest = "sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"
    expected = ["branch", *[f"mma.{rest}"] * 2, *[f"mma.gaps.{rest}"] * 2]
    assert products("m16n8k32.row.col.f32.f16.f16.f32") == expected
