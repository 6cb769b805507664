"""Modules written in PTX, for directives that nvcc seldom emits."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from tests.conformance.cases import Case
from tests.conformance.generator.form import BLOCK, Form, case

_TRIPLE = "(.param .b32 r) {}(.param .b32 a)"
_BODY = (
    "{ .reg .b32 %v; ld.param.b32 %v, [a]; mad.lo.u32 %v, %v, 3, 1; st.param.b32 [r], %v; ret; }"
)
_CALL = ".param .b32 x; .param .b32 y; st.param.b32 [x], %i0; call (y), {}; ld.param.b32 %o0, [y];"
_PROTOTYPE = "proto: .callprototype (.param .b32 _) _ (.param .b32 _);"
_DEFINED = f".visible .func {_TRIPLE.format('triple')} {_BODY}"
_ALIASED = f"{_DEFINED}\n.visible .func {_TRIPLE.format('other')};\n.alias other, triple;"

# What precedes the kernel, and the kernel's body.
_MODULES = {
    ".weak function": (_DEFINED.replace(".visible", ".weak"), _CALL.format("triple, (x)")),
    ".weak function declared first": (
        f".weak .func {_TRIPLE.format('triple')};\n" + _DEFINED.replace(".visible", ".weak"),
        _CALL.format("triple, (x)"),
    ),
    ".weak variables": (
        ".weak .global .align 4 .u32 table[4] = {5, 6, 7};\n.weak .const .u32 one = "
        "11;\n.weak .shared .align 4 .b8 box[512];\n.common .global .u32 zero;",
        "and.b32 %t, %i0, 3; mov.u64 %at, table; mad.wide.u32 %at, %t, 4, %at; "
        "ld.global.u32 %o0, [%at]; ld.const.u32 %t, [one]; add.u32 %o0, %o0, %t;"
        "ld.global.u32 %t, [zero]; add.u32 %o0, %o0, %t; mov.u64 %at, box; "
        "mad.wide.u32 %at, %x, 4, %at; st.shared.u32 [%at], %o0; bar.sync 0; "
        "ld.shared.u32 %t, [box+20]; add.u32 %o0, %o0, %t;",
    ),
    ".alias called": (_ALIASED, _CALL.format("other, (x)")),
    ".alias called through its address": (
        _ALIASED,
        f"mov.u64 %at, other; {_PROTOTYPE}" + _CALL.format("%at, (x), proto"),
    ),
    ".alias in a table": (
        _ALIASED + "\n.global .u64 table[2] = {triple, other};",
        "and.b32 %t, %i0, 1; mov.u64 %at, table; mad.wide.u32 %at, %t, 8, %at; "
        f"ld.global.u64 %at, [%at]; {_PROTOTYPE}" + _CALL.format("%at, (x), proto"),
    ),
    ".calltargets": (
        _DEFINED,
        "mov.u64 %at, triple; targets: .calltargets triple;" + _CALL.format("%at, (x), targets"),
    ),
    "register parameters": (
        ".func (.reg .b32 %sum) twice(.reg .b32 %a, .reg .b32 %b) { mad.lo.u32 %sum, %a, 2, "
        "%b; ret; }",
        "call.uni (%o0), twice, (%i0, 5);",
    ),
    "exit in a called function": (
        ".func leave(.reg .b32 %a) { .reg .pred %p; setp.lt.s32 %p, %a, 0; @%p exit; ret; }",
        "call leave, (%i0); bar.sync 0; vote.sync.ballot.b32 %o0, 1, -1;",
    ),
    "generic addresses of constants and parameters": (
        ".const .u32 table[4] = {9, 8, 7, 6};\n.global .u64 at = generic(table)+4;",
        "ld.global.u64 %at, [at]; ld.u32 %o0, [%at+4]; cvta.to.const.u64 %at, %at; "
        "ld.const.u32 %t, [%at]; mad.lo.u32 %o0, %o0, %i0, %t;"
        "cvta.param.u64 %at, p_i0; ld.u64 %at, [%at]; ld.u32 %t, [%at+8]; add.u32 %o0, %o0, %t;",
    ),
    "initialisers of each kind": (
        ".global .f32 half[2][2] = {{0.5, -1.5}, {0f40490FDB}};\n.global .v2 .u16 pair = "
        "{1, 2};\n.const .s8 small[] = {-1, 2 * 3 + 1, 1 << 4, ~5};",
        "ld.global.b32 %o0, [half+4]; ld.global.b32 %t, [half+8]; xor.b32 %o0, %o0, %t; "
        "ld.global.b32 %t, [pair]; add.u32 %o0, %o0, %t;"
        "ld.const.s8 %t, [small+3]; mad.lo.u32 %o0, %t, %i0, %o0; "
        "ld.const.s8 %t, [small+1]; add.u32 %o0, %o0, %t;",
    ),
}


def cases(seed: int) -> Iterator[Case]:
    for name, (before, body) in _MODULES.items():
        made = case(Form(name, "linkage", body, ["b32"], ["b32:any"], threads=BLOCK), seed)
        yield replace(made, ptx=made.ptx.replace(".visible .entry", f"{before}\n.visible .entry"))
