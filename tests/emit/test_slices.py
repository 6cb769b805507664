"""The variant of a kernel that runs a part of a grid. `make huge-grid` runs a whole one."""

import numpy as np
import pytest

from ptxc.driver.compiler import Compiler
from ptxc.driver.job import Job, Options
from ptxc.driver.sources import outline_of
from ptxc.targets import parse_target
from tests.conformance.cases import Arg, Case
from tests.conformance.runner import Runner

PTX = """.version 8.0
.target sm_80
.address_size 64
.func (.reg .b32 all) count(.reg .b32 depth) {
    .reg .pred deeper;
    mov.u32 all, %nctaid.x; setp.ne.u32 deeper, depth, 0; sub.u32 depth, depth, 1;
    @deeper call (all), count, (depth);
    add.u32 all, all, 1;
}
.visible .entry k(.param .u64 out, .param .u8 odd) {
    .reg .b64 at; .reg .b32 block, all, row;
    ld.param.u64 at, [out]; ld.param.u8 all, [odd];
    mov.u32 block, %ctaid.x; and.b32 row, block, 1; mad.wide.u32 at, row, 8, at;
    call (all), count, (all);
    st.global.v2.u32 [at], {block, all};
}
"""


@pytest.mark.parametrize("arch", ["gfx1201", "gfx942"])
def test_kernels_and_their_functions_see_the_whole_grid(arch):
    with Compiler(1) as compiler:
        job = Job(outline_of(PTX, "k.ptx"), parse_target(arch), Options(sliced=True))
        code = compiler.compile(job).code
    expected = np.array([5000000, 7000003, 5000001, 7000003], "<u4").tobytes()
    part = np.array([5000000, 7000000], "<u4").tobytes()
    args = Arg(True, bytes(16), "u32", expected), Arg(False, b"\2"), Arg(False, part)
    case = Case("slice", "", "", "k", (2, 1, 1), (1, 1, 1), 0, args, arch=arch, code=code)
    with Runner(arch) as runner:
        assert [result.problem for result in runner.run([case])] == [""]
