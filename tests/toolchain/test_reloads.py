"""A fragment is loaded again only where registers run out and the LDS cannot have changed."""

import re

import pytest

from ptxc.toolchain.tuning import reloads
from ptxc.toolchain.tuning.regions import LONG_BLOCK
from tests.toolchain.test_huge_code import rewritten

IDLE = "".join(f"  %idle{n} = add i32 %n, 1\n" for n in range(LONG_BLOCK))
PRODUCT = "  %{} = call <8 x i32> @llvm.amdgcn.wmma.i32(<4 x i32> %f{})\n"


def reloaded(fragments, between=""):
    """How many of the second products get a new load, when each fragment has two, far apart."""
    each = range(fragments)
    body = "".join(
        f"  %f{n} = load <4 x i32>, ptr addrspace(3) %p{n}, align 16\n" + PRODUCT.format(f"a{n}", n)
        for n in each
    )
    body += IDLE + (between and f"  {between}\n")
    body += "".join(PRODUCT.format(f"b{n}", n) for n in each)
    text = rewritten(reloads.reload_fragments, f"{body}  ret void\n")
    sources = dict(re.findall(r"(%\S+) = load <4 x i32>, ptr addrspace\(3\) %p(\d+)", text))
    products = re.findall(r"%[ab](\d+) = call .* (%\S+)\)", text)
    assert [sources[operand] for _, operand in products] == [n for n, _ in products]
    assert len(products) == 2 * fragments
    return len(sources) - fragments


def test_only_as_many_are_loaded_again_as_do_not_fit():
    fitting = reloads.MOST_LIVE // 4
    assert [reloaded(fitting + more) for more in (0, 1, 5)] == [0, 1, 5]


@pytest.mark.parametrize(
    ("between", "count"),
    [
        ("store i32 0, ptr addrspace(1) %s", 5),
        ("store i32 0, ptr addrspace(3) %s", 0),
        ("store i32 0, ptr %s", 0),
        ("call void @llvm.amdgcn.s.barrier()", 0),
        ("fence release", 0),
        ("%v = atomicrmw add ptr addrspace(3) %s, i32 1 monotonic", 0),
    ],
)
def test_nothing_is_loaded_again_after_the_lds_may_have_changed(between, count):
    assert reloaded(reloads.MOST_LIVE // 4 + 5, between) == count
