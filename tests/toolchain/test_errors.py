"""An error that LLVM reports never ends in a code object."""

import pytest

import ptxc
from tests.passes.running import source
from tests.toolchain.compiling import BUILDS

BIG_FRAME = source(
    """.local .b32 x[1000000]; mov.u32 %t, %tid.x; mov.u64 %a, x; mad.wide.u32 %a, %t, 4, %a;
    st.volatile.local.u32 [%a], %t; ld.volatile.local.u32 %t, [x+40];
    ld.param.u64 %b, [out]; st.global.u32 [%b], %t; ret;"""
)


@pytest.mark.parametrize("name", BUILDS)
def test_an_error_of_the_back_end_costs_its_kernel_and_not_the_next(name, monkeypatch):
    monkeypatch.setenv("PTXC_LLVM", name)
    with pytest.raises(ptxc.PtxError, match=r"each thread needs 4000\d+ bytes of local memory"):
        ptxc.compile(BIG_FRAME, "gfx1100", jobs=1, cache=False)
    ptxc.compile(BIG_FRAME.replace("1000000", "1024"), "gfx1100", jobs=1, cache=False)
