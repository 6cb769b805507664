"""PTX as versions 1.0 to 3.1 and the targets sm_1x had it, and declarations that are rare."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from tests.conformance.cases import Case
from tests.conformance.generator.form import BLOCK, Form, case, plain

F32, F64 = "f32", "f64"


def header(version: str, target: str) -> str:
    return f".version {version}\n.target {target}"


def as_of_its_version(form: Form, seed: int, before: str = "") -> Case:
    """The form's case, less what its version or target lacks, after other items."""
    made = case(form, seed)
    version, target = (line.split(" ", 1)[1] for line in form.header.splitlines())
    ptx = made.ptx.replace(".visible .entry", f"{before}\n.entry" if before else ".visible .entry")
    if version < "2.3":
        ptx = ptx.replace(".address_size 64\n", "")
    if re.match(r"sm_1\d\b", target):
        ptx = ptx.replace("    cvta.to.global.u64 %at, %at;\n", "")
    if version < "1.4":
        ptx = re.sub(r"k\((.*)\)\n\{", lambda found: f"k {{ {found[1].replace(',', ';')};", ptx)
        ptx = re.sub(r"mov.u32 (%\w+), (%\w+\.x)", r"cvt.u32.u16 \1, \2", ptx)
    return replace(made, name=f"{made.name} in {version} for {target}", ptx=ptx)


def _exact() -> Iterator[Form]:
    g = "old"
    yield from plain(g, "{add,sub,mul}{,.rn,.rz}{,.sat}.f32", [F32], [F32] * 2)
    yield from plain(g, "{min,max}.f32", [F32], [F32] * 2)
    yield from plain(g, "{abs,neg,mov}.f32", [F32], [F32])
    yield from plain(g, "mad{,.sat}.f32", [F32], [F32] * 3)
    yield from plain(g, "setp.{eq,lt,geu}.f32", ["pred"], [F32] * 2)
    yield from plain(g, "set.{eq,gt}.{u32,f32}.f32", ["u32"], [F32] * 2)
    yield from plain(g, "slct.{b32,f32}.f32", [F32], [F32] * 3)
    yield from plain(g, "slct.f32.s32", [F32], [F32, F32, "s32"])
    yield from plain(g, "selp.f32", [F32], [F32, F32, "pred"])
    yield from plain(g, "{add,mul}.f64", [F64], [F64] * 2)


def _conversions() -> Iterator[Form]:
    g = "old"
    yield from plain(g, "cvt{,.rmi,.rpi}{,.sat}.f32.f32", [F32], [F32])
    yield from plain(g, "cvt{,.sat}.f64.f32", [F64], [F32])
    yield from plain(g, "cvt.{rn,rp}.f16.f32", ["f16"], [F32])
    yield from plain(g, "cvt.f32.f16", [F32], ["f16"])
    for whole in ("s16", "s32", "u64", "s64"):
        yield from plain(g, f"cvt.{{rmi,rpi}}.{whole}.f32", [whole], [F32])
    for rounding in ("rn", "rp"):
        body = f"mul.f64 %i0, %i0, 0d3800000000000000; cvt.{rounding}.f32.f64 %o0, %i0;"
        yield Form(f"cvt.{rounding}.f32.f64 of tiny", g, body, [F32], [F64])


def _approximate(how: str) -> Iterator[Form]:
    g = "old"
    yield from plain(g, f"{{rcp,sqrt,rsqrt,ex2}}{how}.f32", [F32], [F32], ulps=4)
    yield from plain(g, f"lg2{how}.f32", [F32], [F32], ulps=8, atol=2**-21)
    yield from plain(g, f"{{sin,cos}}{how}.f32", [F32], ["f32:within3.14"], atol=2**-19)
    yield from plain(g, f"div{how}.f32", [F32], ["f32:normal"] * 2, ulps=4)
    yield from plain(g, f"div{how}.f32", [F32], [F32], ", 0f3F800000")
    yield from plain(g, f"rsqrt{how}.f64", [F64], [F64], ulps=4)


def _without_modifiers() -> Iterator[Form]:
    yield from _approximate("")
    yield from plain("old", "sqrt.f64", [F64], [F64])
    yield from plain("old", "div.f64", [F64], [F64] * 2)
    yield from plain("old", "mad.f64", [F64], [F64] * 3)
    yield from plain("old", "mad.f32", [F32], [F32] * 3)


def _mapped() -> Iterator[Form]:
    """The manual has `map_f64_to_f32` narrow these, and the driver does not."""
    g = "old"
    yield from plain(g, "{add,mul.rz,div.rn,min}.f64", [F64], [F64] * 2)
    yield from plain(g, "mad.rn.f64", [F64], [F64] * 3)
    yield from plain(g, "mul.f64", [F64], [F64], ", 0.1")
    yield from plain(g, "cvt.f64.f32", [F64], [F32])
    yield from plain(g, "cvt.rn.f32.f64", [F32], [F64])


_CALL = ".param .b32 x; .param .b32 y; st.param.b32 [x], %i0; call (y), f, (x); "
_CALL += "ld.param.b32 %o0, [y];"
_F = ".func (.param .b32 r) f(.param .b32 a)"
_TRIPLE = "{ .reg .b32 %v; ld.param.b32 %v, [a]; mul.lo.u32 %v, %v, 3; st.param.b32 [r], %v; ret; }"
_SUM = """.func (.param .b32 r) sum(.param .b32 n, .param .align 8 .b8 rest[]) {
.reg .b32 %n, %v, %s; .reg .b64 %p; .reg .pred %q;
ld.param.b32 %n, [n]; mov.u64 %p, rest; mov.u32 %s, 0;
next: setp.eq.u32 %q, %n, 0; @%q bra done; ld.local.u32 %v, [%p]; mad.lo.u32 %s, %s, 3, %v;
add.u64 %p, %p, 4; sub.u32 %n, %n, 1; bra next;
done: BARRIER st.param.b32 [r], %s; ret; }"""
_SUMS = (
    "{ .param .b32 n; .param .align 8 .b8 l[12]; .param .b32 y; st.param.b32 [n], 3;"
    "st.param.b32 [l], %i0; st.param.b32 [l+4], %x; st.param.b32 [l+8], 5; call (y), sum, (n, l);"
    "ld.param.b32 %o0, [y]; }"
    "{ .param .b32 n; .param .align 8 .b8 l[4]; .param .b32 y; st.param.b32 [n], 1;"
    "st.param.b32 [l], %o0; call (y), sum, (n, l); ld.param.b32 %o0, [y]; }"
    "{ .param .b32 n; .param .b32 y; st.param.b32 [n], 0; call (y), sum, (n);"
    "ld.param.b32 %t, [y]; } add.u32 %o0, %o0, %t;"
)
_STATE = """.reg .u32 %count, %z<3>; .reg .v2 .u32 %pair; .reg .pred %odd; .local .u32 stack[4];
.func inner { .reg .b32 %v; add.u32 %count, %count, 1; ld.local.u32 %v, [stack+4];
@%odd add.u32 %z2, %z2, %v; st.local.u32 [stack+8], %count; mov.u32 %pair.y, %z2; BARRIER ret; }
.func outer { call inner; mul.lo.u32 %z2, %z2, %pair.x; call inner; ret; }"""
_STATES = (
    "mov.u32 %count, %x; mov.u32 %z2, 1; mov.u32 %pair.x, 7; and.b32 %t, %x, 1;"
    "setp.ne.u32 %odd, %t, 0; st.local.u32 [stack+4], %i0; call outer;"
    "ld.local.u32 %t, [stack+8]; mad.lo.u32 %o0, %pair.y, %count, %t;"
)
_LOCKSTEP = "".join(
    f"ld.volatile.shared.u32 %t, [%s+{4 * step}]; add.u32 %o0, %o0, %t;"
    "st.volatile.shared.u32 [%s], %o0;"
    for step in (16, 8, 4, 2, 1)
)
# The version and the target, what precedes the kernel, and the kernel's body.
_MODULES = {
    "prototype with no semicolon": ("2.3", "sm_20", f"{_F}\n{_F}\n{_TRIPLE}", _CALL),
    "prototypes with no semicolon before a variable": (
        "2.1",
        "sm_20",
        f".visible {_F}\n.func g\n.func h() .const .u32 c = 9;\n.visible {_F} {_TRIPLE}"
        "\n.func g { ret; } .func h() { ret; }",
        _CALL + "ld.const.u32 %t, [c]; add.u32 %o0, %o0, %t;",
    ),
    "unsized parameter through a pointer": (
        "8.0",
        "sm_70",
        _SUM.replace("BARRIER", ""),
        "mov.u64 %at, sum; p: .callprototype (.param .b32 _) _ "
        "(.param .b32 _, .param .align 8 .b8 _[]);"
        + _SUMS.replace("sum, (n, l)", "%at, (n, l), p"),
    ),
    "unsized parameter": ("8.0", "sm_70", _SUM.replace("BARRIER", ""), _SUMS),
    "unsized parameter and a barrier": (
        "6.0",
        "sm_60",
        _SUM.replace("BARRIER", "bar.sync 0;"),
        _SUMS,
    ),
    "module's registers and locals": ("2.3", "sm_20", _STATE.replace("BARRIER", ""), _STATES),
    "module's registers and a barrier": (
        "1.4",
        "sm_13",
        _STATE.replace("BARRIER", "bar.sync 0;"),
        _STATES,
    ),
    "address of a module's local": (
        "2.0",
        "sm_20",
        ".local .align 4 .b8 m[16];\n.func (.reg .b32 %v) f(.reg .b32 %n) { .reg .b64 %p; "
        "mov.u64 %p, m; mad.wide.u32 %p, %n, 4, %p; ld.local.u32 %v, [%p]; ret; }",
        "st.local.u32 [m], %i0; cvta.local.u64 %at, m; st.u32 [%at+4], %x; and.b32 %t, %x, 1;"
        "call (%o0), f, (%t);",
    ),
    "several results": (
        "1.4",
        "sm_13",
        ".func (.reg .u32 %q, .reg .u32 %r) f(.reg .u32 %a) { div.u32 %q, %a, 7; "
        "rem.u32 %r, %a, 7; ret; }",
        "call (%o0, %t), f, (%i0); mad.lo.u32 %o0, %t, 1000, %o0;",
    ),
    "locals of a function are not kept on a stack": (
        "1.4",
        "sm_13",
        ".func (.reg .u32 %r) f(.reg .u32 %a) { .local .u32 z[2]; st.local.u32 [z+4], %a; "
        "ld.local.u32 %r, [z+4]; }",
        "call (%o0), f, (%i0);",
    ),
    "16-bit special registers": (
        "1.4",
        "sm_10",
        "",
        ".reg .v4 .u16 %v; .reg .u16 %h; mov.v4.u16 %v, %tid; mov.u16 %h, %ntid.x;"
        "mul.wide.u16 %o0, %v.x, %h; cvt.u32.u16 %t, %nctaid.x; add.u32 %o0, %o0, %t;",
    ),
    "constant bank 0": (
        "2.1",
        "sm_20",
        ".const[0] .u32 c[2] = {4, 5};",
        "ld.const[0].u32 %o0, [c+4]; ld.const.u32 %t, [c]; mad.lo.u32 %o0, %o0, %i0, %t;",
    ),
    "32-bit addresses of constants, shared and local memory": (
        "1.4",
        "sm_13",
        ".const .u32 c[4] = {4, 5, 6, 7}; .const .u32 d[2] = {8, 9}; .shared .u32 s[128];",
        ".reg .b32 %p, %v; .local .u32 l[4]; and.b32 %t, %x, 3; mov.u32 %p, c;"
        "mad.lo.u32 %p, %t, 4, %p; ld.const.u32 %o0, [%p]; mov.u32 %p, d; ld.const.u32 %v, [%p+4];"
        "mov.u32 %p, l; mad.lo.u32 %p, %t, 4, %p; st.local.u32 [%p], %v; ld.local.u32 %v, [%p];"
        "mov.u32 %p, s; mad.lo.u32 %p, %x, 4, %p; st.shared.u32 [%p], %i0; bar.sync 0;"
        "ld.shared.u32 %t, [s+12]; mad.lo.u32 %o0, %o0, %v, %t;",
    ),
    "32-bit address of a constant, chosen": (
        "8.0",
        "sm_70",
        ".const .u32 c[4] = {4, 5, 6, 7}; .const .u32 d[2] = {8, 9}; .shared .u32 s[128];",
        ".reg .b32 %p, %q; .reg .pred %b; setp.lt.s32 %b, %i0, 0; mov.u32 %p, c; mov.u32 %q, d;"
        "selp.u32 %p, %p, %q, %b; mov.u32 %q, s; mad.lo.u32 %q, %x, 4, %q;"
        "st.volatile.shared.u32 [%q], %p; ld.volatile.shared.u32 %p, [%q];"
        "ld.const.u32 %o0, [%p+4];",
    ),
    "32-bit address of a parameter": (
        "1.4",
        "sm_13",
        "",
        "mov.u32 %t, p_o0; ld.param.u64 %at, [%t+8]; ld.global.u32 %o0, [%at+4];",
    ),
    "addresses in initialisers are generic": (
        "3.0",
        "sm_20",
        ".global .u32 g[2] = {4, 5}; .global .u64 p = g;",
        "ld.global.u64 %at, [p]; ld.u32 %o0, [%at+4];",
    ),
    "a warp in lockstep": (
        "1.4",
        "sm_13",
        ".shared .u32 s[256];",
        ".reg .b64 %s; mov.u64 %s, s; and.b32 %t, %x, -32; add.u32 %t, %t, %x;"
        "mad.wide.u32 %s, %t, 4, %s; mov.u32 %o0, %i0; st.volatile.shared.u32 [%s+128], 0;"
        "st.volatile.shared.u32 [%s], %o0;" + _LOCKSTEP,
    ),
    "atomic sum of subnormals": (
        "2.0",
        "sm_20",
        ".shared .f32 s[128];",
        ".reg .b64 %s; mov.u64 %s, s; mad.wide.u32 %s, %x, 4, %s; st.shared.u32 [%s], %x;"
        "atom.shared.add.f32 %t, [%s], 0f00000100; ld.shared.u32 %o0, [%s];",
    ),
}


def cases(seed: int) -> Iterator[Case]:
    mapped = "sm_10, map_f64_to_f32"
    for version, target, forms in (
        ("1.4", "sm_13", [*_exact(), *_conversions()]),
        ("1.4", "sm_13", _approximate(".approx")),
        ("1.4", "sm_13", plain("old", "div.full.f32", [F32], [F32] * 2, ulps=4)),
        ("1.5", "sm_13", _conversions()),
        ("8.0", "sm_13", [*plain("old", "mad.f32", [F32], [F32] * 3), *_conversions()]),
        ("1.3", "sm_13", _without_modifiers()),
        ("2.3", "sm_20", plain("old", "mad{,.ftz}{,.sat}.f32", [F32], [F32] * 3)),
        ("2.0", "sm_20", plain("old", "{add,mul}.f32", [F32], [F32] * 2)),
        ("1.4", mapped, _mapped()),
        ("2.3", "sm_12, map_f64_to_f32", _mapped()),
    ):
        for form in forms:
            yield as_of_its_version(replace(form, header=header(version, target)), seed)
    for name, (version, target, before, body) in _MODULES.items():
        form = Form(name, "old", body, ["b32"], ["b32:any"], threads=BLOCK)
        yield as_of_its_version(replace(form, header=header(version, target)), seed, before)
