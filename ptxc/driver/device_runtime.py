"""What needs no launch of CUDA's device runtime: the grid barrier that Numba and CUDA 10 call.

It is written in PTX, so that the passes see its barriers and its polling as any kernel's own.
"""

from __future__ import annotations

from ptxc import grammar
from ptxc.ir.nodes import Function, Module, Variable

_HEADER = ".version 7.0\n.target sm_70\n.address_size 64\n"

# The handle is the address of the grid's workspace. Cooperative groups use its first eight bytes.
_HANDLE = """
.func (.param .b64 handle) {name}(.param .b32 scope) {{
    .reg .b32 high, low;
    .reg .b64 workspace;
    mov.u32 high, %envreg1;
    mov.u32 low, %envreg2;
    mov.b64 workspace, {{low, high}};
    st.param.b64 [handle], workspace;
    ret;
}}
"""

# One thread of each block counts it in. The last resets the count, and starts the next round.
_BARRIER = """
.func (.param .b32 status) {name}(.param .b64 handle, .param .b32 flags) {{
    .reg .pred p;
    .reg .b32 x, y, z, last, round, seen;
    .reg .b64 workspace;
    barrier.sync 0;
    mov.u32 x, %tid.x;
    mov.u32 y, %tid.y;
    mov.u32 z, %tid.z;
    or.b32 x, x, y;
    or.b32 x, x, z;
    setp.ne.u32 p, x, 0;
    @p bra DONE;
    mov.u32 x, %nctaid.x;
    mov.u32 y, %nctaid.y;
    mov.u32 z, %nctaid.z;
    mul.lo.u32 last, x, y;
    mad.lo.s32 last, last, z, -1;
    ld.param.b64 workspace, [handle];
    ld.relaxed.gpu.global.u32 round, [workspace + 12];
    atom.acq_rel.gpu.global.inc.u32 seen, [workspace + 8], last;
    setp.ne.u32 p, seen, last;
    @p bra WAIT;
    red.release.gpu.global.add.u32 [workspace + 12], 1;
WAIT:
    ld.acquire.gpu.global.u32 seen, [workspace + 12];
    setp.eq.u32 p, seen, round;
    @p bra WAIT;
DONE:
    barrier.sync 0;
    st.param.b32 [status], 0;
    ret;
}}
"""

_SOURCES = {
    "cudaCGGetIntrinsicHandle": _HANDLE,
    "cudaCGSynchronize": _BARRIER,
    "cudaCGSynchronizeGrid": _BARRIER,
}


def supply(module: Module) -> None:
    """Give a body to each of those functions that the module only declares, and as CUDA does."""
    for declared in module.functions:
        if declared.name not in _SOURCES or declared.blocks or declared.errors:
            continue
        text = _HEADER + _SOURCES[declared.name].format(name=declared.name)
        (own,) = grammar.read(grammar.outline(text, "<device runtime>")).functions
        if _shape(own) == _shape(declared) and not declared.is_kernel:
            declared.parameters, declared.results = own.parameters, own.results
            declared.variables, declared.blocks = own.variables, own.blocks
            for op in (op for block in own.blocks for op in block.instructions):
                op.line, op.column = declared.line, 1  # their own are no places in the module
            declared.linkage, declared.path, declared.line = own.linkage, own.path, own.line


def _shape(function: Function) -> list[list[int]]:
    sides = (function.parameters, function.results)
    return [[each.size if isinstance(each, Variable) else 0 for each in side] for side in sides]
