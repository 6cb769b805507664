"""Small kernels for launch.py, and the lines of their module that end in a comment."""

import sys
from pathlib import Path

LAUNCH = (sys.executable, "-S", Path(__file__).with_name("launch.py"))
HEADER = ".version 8.0\n.target sm_80\n.address_size 64\n"
# `own` and `far` are the shared words of this thread and of one in another wave.
KERNEL = """.visible .entry {name}(.param .u64 p) {{
    .shared .align 16 .b8 words[512];
    .shared .align 8 .b64 flag;
    .reg .b32 t, own, far, x, y;
    .reg .b64 base, out, state;
    .reg .pred first, low, q;
    ld.param.u64 base, [p];
    mov.u32 t, %tid.x;
    setp.eq.u32 first, t, 0;
    setp.lt.u32 low, t, 64;
    mad.wide.u32 out, t, 4, base;
    mov.u32 x, words;
    mad.lo.u32 own, t, 4, x;
    xor.b32 y, t, 64;
    mad.lo.u32 far, y, 4, x;
    {body}
    st.global.u32 [out], x;
    ret;
}}
"""


def module(bodies, before=""):
    kernels = (KERNEL.format(name=name, body=body) for name, body in bodies.items())
    return HEADER + before + "".join(kernels)


def lines_marked(text, mark):
    return {n for n, line in enumerate(text.splitlines(), 1) if line.endswith(f"// {mark}")}
