"""What programs expect of libcudadevrt.a. tests/runtime_stub has the launches."""

import numpy as np
import pytest

import ptxc
from tests.conformance.cases import Arg, Case
from tests.conformance.runner import Runner

HEADER = """.version 7.0
.target sm_75
.address_size 64
.extern .func (.param .b64 r) cudaCGGetIntrinsicHandle(.param .b32 scope);
"""
# In each round a block's last thread takes the next block's number and adds one.
PTX = f"""{HEADER}
.extern .func (.param .b32 r) cudaCGSynchronize(.param .b64 handle, .param .b32 flags);
.visible .entry k(.param .u64 numbers) {{
    .reg .pred last, again; .reg .b32 r, block, next, value, round; .reg .b64 h, own, other;
    ld.param.u64 own, [numbers];
    mov.u32 r, %ctaid.x;
    mov.u32 block, %ctaid.y;
    mad.lo.u32 block, block, 3, r;
    add.u32 next, block, 1;
    rem.u32 next, next, 6;
    mad.wide.u32 other, next, 4, own;
    mad.wide.u32 own, block, 4, own;
    mov.u32 r, %tid.x;
    setp.eq.u32 last, r, 69;
    mov.u32 round, 0;
    call (h), cudaCGGetIntrinsicHandle, (1);
ROUND:
    ld.u32 value, [other];
    call (r), cudaCGSynchronize, (h, 0);
    add.u32 value, value, 1;
    @last st.u32 [own], value;
    call (r), cudaCGSynchronize, (h, 0);
    add.u32 round, round, 1;
    setp.lt.u32 again, round, 4;
    @again bra ROUND;
}}
"""


@pytest.mark.parametrize("target", ["gfx1100", "gfx942"])
def test_blocks_wait_for_each_other_round_after_round(target):
    numbers = np.arange(0, 600, 100, dtype=np.uint32)
    args = (Arg(True, numbers.tobytes(), "u32", (np.roll(numbers, -4) + 4).tobytes()),)
    case = Case("grid barrier", "grid", PTX, "k", (3, 2, 1), (70, 1, 1), 0, args)
    with Runner(target) as runner:
        assert [result.problem for result in runner.run([case])] == [""]


def test_a_call_with_other_parameters_is_refused():
    text = HEADER.replace(".b32 scope", ".b64 scope")
    text += ".entry k() { .reg .b64 h; call (h), cudaCGGetIntrinsicHandle, (h); }"
    with pytest.raises(ptxc.PtxError, match="cudaCGGetIntrinsicHandle"):
        ptxc.compile(text, "gfx1100")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("cudaDeviceSynchronize", "cudaDeviceSynchronize in a kernel is not supported"),
        ("cudaGraphKernelNodeSetEnabled", "cudaGraphKernelNodeSetEnabled, of CUDA's device"),
    ],
)
def test_what_is_not_supplied_is_refused_by_name(name, message):
    text = f"{HEADER}.extern .func (.param .b32 r) {name}();\n"
    with pytest.raises(ptxc.PtxError, match=message):
        ptxc.compile(text + f".entry k() {{ .reg .b32 r; call (r), {name}; }}", "gfx1100")
