"""Comparisons, floating-point arithmetic and conversions."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from tests.conformance.generator.form import (
    INTS,
    ROUNDINGS,
    Form,
    plain,
)


def compare() -> Iterator[Form]:
    g = "compare"
    tests = "{eq,ne,lt,le,gt,ge,lo,ls,hi,hs,equ,neu,ltu,leu,gtu,geu,num,nan}"
    for t in [*INTS, "b32", "f32", "f64", "f16", "bf16"]:
        yield from plain(g, f"setp.{tests}.{t}", ["pred"], [t, t])
    for t in ("s32", "f32", "f16", "f64"):
        yield from plain(
            g,
            f"setp.{{lt,geu}}.{{and,or,xor}}{{,.ftz}}.{t}",
            ["pred"] * (1 if t == "f16" else 2),
            [t, t, "pred"],
        )
        for d in ("u32", "f32", "f16"):
            yield from plain(g, f"set.{{eq,lt,geu}}{{,.ftz}}.{d}.{t}", [d], [t, t])
    for t in ("f16x2", "bf16x2"):
        yield from plain(g, f"setp.{{eq,lt,geu}}.{t}", ["pred"] * 2, [t, t])
        yield from plain(g, f"set.{{eq,lt,geu}}.{{{t},u32}}.{t}", ["u32"], [t, t])
    for t in ("b16", "u32", "s64", "f32", "f64"):
        yield from plain(g, f"selp.{t}", [t], [t, t, "pred"])
        for c in ("s32", "f32"):
            yield from plain(g, f"slct{{,.ftz}}.{t}.{c}", [t], [t, t, c])
    for t in ("f32", "f64"):
        yield from plain(
            g, "testp.{finite,infinite,number,notanumber,normal,subnormal}." + t, ["pred"], [t]
        )


def floating() -> Iterator[Form]:
    for t in ("f32", "f64"):
        for r in ["", *ROUNDINGS]:
            g = "float" if r in ("", "rn") else "rounding"
            mods = ("." + r if r else "") + "{,.ftz}{,.sat}." + t
            yield from plain(g, "{add,sub,mul}" + mods, [t], [t, t])
            if r:
                yield from plain(g, "{fma,mad}" + mods, [t], [t] * 3)
                yield from plain(g, "div" + mods, [t], [t, t])
                yield from plain(g, "{rcp,sqrt}" + mods, [t], [t])
        yield from plain("float", "{abs,neg}{,.ftz}." + t, [t], [t])
        yield from plain("float", "{min,max}{,.ftz}{,.NaN}{,.xorsign.abs}." + t, [t], [t, t])
        yield from plain("float", "copysign." + t, [t], [t, t])
        mixed = (
            f"add.rz.{t} %o0, %i0, %i1; add.rn.{t} %o1, %i0, %i1; fma.rm.{t} %o2, %o0, %i1, %i2; "
            f"mul.rn.{t} %o3, %o2, %i0; add.rn.{t} %o3, %o3, %i2;"
        )
        yield Form(f"mixed rounding.{t}", "rounding", mixed, [t] * 4, [t] * 3)
    f = "f32"
    yield Form(
        "mixed ftz.f32",
        "float",
        "mul.rn.ftz.f32 %o0, %i0, %i1; mul.rn.f32 %o1, %i0, %i1; add.rn.ftz.f32 %o2, %o1, %i0;",
        [f] * 3,
        [f] * 2,
    )
    # Tolerances are twice the documented error: the recorded and the tested value each carry it.
    yield from plain("approx", "{rcp,sqrt,rsqrt,ex2}.approx{,.ftz}.f32", [f], [f], ulps=4)
    yield from plain("approx", "lg2.approx{,.ftz}.f32", [f], [f], ulps=8, atol=2**-21)
    yield from plain("approx", "tanh.approx.f32", [f], [f], ulps=1 << 14)
    yield from plain("approx", "{sin,cos}.approx{,.ftz}.f32", [f], [f + ":within3.14"], atol=2**-19)
    yield from plain("approx", "div.approx{,.ftz}.f32", [f], [f + ":normal"] * 2, ulps=4)
    yield from plain("approx", "div.full{,.ftz}.f32", [f], [f, f], ulps=4)
    yield from plain(
        "approx", "{rcp.approx.ftz,rsqrt.approx.ftz}.f64", ["f64"], ["f64:normal"], ulps=1 << 34
    )
    yield from plain("approx", "rsqrt.approx.f64", ["f64"], ["f64"], ulps=4)
    for t in ("f16", "f16x2", "bf16", "bf16x2"):
        yield from plain("half", "{add,sub,mul}{,.rn}{,.ftz}{,.sat}." + t, [t], [t, t])
        yield from plain("half", "fma.rn{,.ftz}{,.sat,.relu}." + t, [t], [t] * 3)
        yield from plain("half", "{abs,neg}{,.ftz}." + t, [t], [t])
        yield from plain("half", "{min,max}{,.ftz}{,.NaN}{,.xorsign.abs}." + t, [t], [t, t])
        yield from plain(
            "half",
            "{ex2.approx,ex2.approx.ftz,tanh.approx}." + t,
            [t],
            [t + ":within8"],
            ulps=4,
            atol=2**-10,
        )


def convert() -> Iterator[Form]:
    ints, floats = ["u8", "s8", *INTS], ["f16", "bf16", "f32", "f64"]
    for d, s in itertools.product(ints + floats, repeat=2):
        if d in ints and s in ints:
            mods = "{,.sat}"
        elif d in ints:
            mods = "{.rni,.rzi,.rmi,.rpi}" + ("{,.ftz}" if d == "s32" else "")
        elif s in ints:
            mods = "{.rn,.rz,.rm,.rp}" + ("{,.sat}" if s == "s32" else "")
        else:
            mods = "{,.rn,.rz,.rm,.rp,.rni,.rzi,.rmi,.rpi}{,.ftz}{,.sat}"
        yield from plain("convert", f"cvt{mods}.{d}.{s}", [d], [s])
    for d in ("f16", "bf16"):
        yield from plain(
            "convert", f"cvt.{{rn,rz}}{{.relu,.satfinite,.relu.satfinite}}.{d}.f32", [d], ["f32"]
        )
        yield from plain(
            "convert", f"cvt.{{rn,rz}}{{,.relu}}{{,.satfinite}}.{d}x2.f32", [d + "x2"], ["f32"] * 2
        )
    yield from plain(
        "convert", "cvt.{rna,rn,rz}{,.relu}{,.satfinite}.tf32.f32", ["tf32"], ["f32:normal"]
    )
    for e in ("e4m3x2", "e5m2x2"):
        yield from plain("convert", f"cvt.rn.satfinite{{,.relu}}.{e}.f32", [e], ["f32"] * 2)
        yield from plain("convert", f"cvt.rn.satfinite{{,.relu}}.{e}.f16x2", [e], ["f16x2"])
        yield from plain("convert", f"cvt.rn{{,.relu}}.f16x2.{e}", ["f16x2"], ["b16:any"])
    yield from plain("convert", "cvt.pack.sat.{u16,s16}.s32", ["u32"], ["s32"] * 2)
    yield from plain("convert", "cvt.pack.sat.{u8,s8,u4,s4,u2,s2}.s32.b32", ["u32"], ["s32"] * 3)
