"""Integer arithmetic, logic and bit fields."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from tests.conformance.generator.form import (
    BLOCK,
    INTS,
    Form,
    expand,
    plain,
    written,
)
from tests.conformance.generator.values import width


def integer() -> Iterator[Form]:
    g = "integer"
    for t in INTS:
        wide = t[0] + str(width(t) * 2)
        yield from plain(
            g,
            "{add,sub,add.sat,sub.sat,mul.lo,mul.hi,min,max,min.relu,max.relu,mul24.lo,mul24.hi}."
            + t,
            [t],
            [t, t],
        )
        yield from plain(
            g, "{mad.lo,mad.hi,mad.hi.sat,mad24.lo,mad24.hi,mad24.hi.sat,sad}." + t, [t], [t] * 3
        )
        yield from plain(g, "{div,rem}." + t, [t], [t, t + ":divisor"])
        yield from plain(g, "{abs,neg}." + t, [t], [t])
        yield from plain(g, "shr." + t, [t], [t, "u32"])
        yield from plain(g, "bfind{,.shiftamt}." + t, ["u32"], [t])
        yield from plain(g, "bfe." + t, [t], [t, "u32:below80", "u32:below80"])
        yield from plain(g, "szext.{clamp,wrap}." + t, [t], [t, "u32:below40"])
        if width(t) < 64:
            yield from plain(g, "mul.wide." + t, [wide], [t, t])
            yield from plain(g, "mad.wide." + t, [wide], [t, t, wide])
        if width(t) > 16:
            for op in ("add", "sub"):
                yield Form(
                    f"{op}.cc+{op}c.{t}",
                    g,
                    f"{op}.cc.{t} %o0, %i0, %i1; {op}c.cc.{t} %o1, %i2, %i3; {op}c.{t} %o2, 0, 0;",
                    [t] * 3,
                    [t] * 4,
                )
            yield Form(
                f"mad.cc+madc.{t}",
                g,
                f"mad.lo.cc.{t} %o0, %i0, %i1, %i2; madc.hi.cc.{t} %o1, %i0, %i1, %i3; "
                f"addc.{t} %o2, 0, 0;",
                [t] * 3,
                [t] * 4,
            )
    for t in ("b16", "b32", "b64"):
        yield from plain(g, "{and,or,xor}." + t, [t], [t, t])
        yield from plain(g, "{not,cnot,brev}." + t, [t], [t])
        yield from plain(g, "{popc,clz}." + t, ["u32"], [t])
        yield from plain(g, "{shl,shr}." + t, [t], [t, "u32"])
        yield from plain(g, "bfi." + t, [t], [t, t, "u32:below80", "u32:below80"])
    w = "b32"
    yield from plain(g, "{and,or,xor}.pred", ["pred"], ["pred"] * 2)
    yield from plain(g, "{add,min,max,min.relu,max.relu}.{u16x2,s16x2}", [w], [w, w])
    yield from plain(g, "{dp4a,dp2a.lo,dp2a.hi}.{u32,s32}.{u32,s32}", [w], [w] * 3)
    yield from plain(g, "shf.{l,r}.{clamp,wrap}.b32", [w], [w] * 3)
    yield from plain(g, "prmt.b32{,.f4e,.b4e,.rc8,.ecl,.ecr,.rc16}", [w], [w + ":any"] * 3)
    yield from plain(g, "bmsk.{clamp,wrap}.b32", [w], ["u32:below40"] * 2)
    for offset in (0, 1, 3, -2):
        yield from plain(g, "fns.b32", [w], [w, "u32:below32"], f", {offset}")
    for table in (0x00, 0x1A, 0x6A, 0x96, 0xCA, 0xE8, 0xEA, 0xFF):
        yield from plain(g, "lop3.b32", [w], [w] * 3, f", {table:#x}")
    for selector in (0x0123, 0x5410, 0x7632, 0x8880, 0xBA98):
        yield from plain(g, "prmt.b32", [w], [w + ":any"] * 2, f", {selector:#x}")
    yield Form("mov.b64 pack", g, "mov.b64 %o0, {%i0, %i1, %i2, %i3};", ["b64"], ["b16"] * 4)
    yield Form(
        "mov.b64 unpack",
        g,
        "mov.b64 {%o0, %o1}, %i0; mov.b32 {_, %o2}, %o1;",
        [w, w, "b16"],
        ["b64"],
    )


def integer_limits() -> Iterator[Form]:
    """Operands at and past the ends of their ranges, and rarer spellings."""
    g, w, far = "integer", "b32", "u32:among0/1/31/32/33/63/64/65/200/255/256/257/288/65536/-1"
    for t in INTS:
        for op in ("div", "rem"):
            yield Form(
                f"{op}.{t} by anything", g, f"{op}.{t} %o0, %i0, %i1;", [t], [t, t], threads=384
            )
    for t in ("u32", "s32", "u64", "s64"):
        yield Form(
            f"bfe.{t} out of range",
            g,
            f"bfe.{t} %o0, %i0, %i1, %i2;",
            [t],
            [t + ":any", far, far],
            threads=256,
        )
        for at, length in (
            (0, 0),
            (8, 8),
            (28, 8),
            (31, 1),
            (32, 4),
            (60, 10),
            (0, 64),
            (200, 200),
        ):
            # NVIDIA's compiler folds this to -1, against the manual and its own form for registers.
            if t != "s32" or at < 32:
                yield written(g, f"bfe.{t} %o0, %i0, {at}, {length};", [t], [t + ":any"])
    for t in ("b32", "b64"):
        yield Form(
            f"bfi.{t} out of range",
            g,
            f"bfi.{t} %o0, %i0, %i1, %i2, %i3;",
            [t],
            [t + ":any"] * 2 + [far] * 2,
            threads=256,
        )
        for at, length in ((0, 0), (8, 8), (28, 8), (32, 4), (60, 10), (0, 64)):
            yield written(g, f"bfi.{t} %o0, %i0, %i1, {at}, {length};", [t], [t + ":any"] * 2)
    search = "fns.b32 %o0, %i0, %i1, %i2;"
    yield Form(
        "fns.b32 any offset", g, search, [w], [w + ":mixed", "u32:below32", "s32:from-20to21"]
    )
    yield Form(
        "fns.b32 far offset",
        g,
        search,
        [w],
        [w + ":mixed", "u32:below32", "s32:among-1000/-33/-32/-31/31/32/33/1000"],
    )
    yield Form("fns.b32 base out of range", g, search, [w], [w + ":mixed", far, "s32:from-3to4"])
    for mode in ("clamp", "wrap"):
        yield written(g, f"bmsk.{mode}.b32 %o0, %i0, %i1;", [w], [far, far], threads=256)
        for t in ("u32", "s32"):
            yield written(g, f"szext.{mode}.{t} %o0, %i0, %i1;", [w], [w + ":any", far])
    sparse = [w + ":mask101"] * 3 + ["pred"]
    for op, table in itertools.product(("and", "or"), (0x3F, 0x80, 0x96)):
        yield written(
            g, f"lop3.{op}.b32 %o0|%o1, %i0, %i1, %i2, {table:#x}, %i3;", [w, "pred"], sparse
        )
    yield written(g, "lop3.or.b32 _|%o0, %i0, %i1, %i2, 0x80, %i3;", ["pred"], sparse)
    for t in ("u32", "u64"):
        for chain in (
            "add.cc.T %o0, %i0, %i1; subc.T %o1, %i2, %i3;",
            "sub.cc.T %o0, %i0, %i1; addc.T %o1, %i2, %i3;",
            "add.cc.T %o0, %i0, %i1; @%i4 add.cc.T %o0, %i2, %i3; addc.T %o1, 0, 0;",
            "mad.hi.cc.T %o0, %i0, %i1, %i2; madc.lo.cc.T %o1, %i0, %i1, %i3; "
            "madc.hi.T %o0, %i2, %i3, %o0;",
        ):
            yield written(g, chain.replace("T", t), [t, t], [t + ":mixed"] * 4 + ["pred"])
    for shift in (0, 7, 32, 40):
        for op in expand("shf.{l,r}.{clamp,wrap}.b32"):
            yield written(g, f"{op} %o0, %i0, %i1, {shift};", [w], [w + ":any"] * 2)
    yield written(
        g, "not.pred %o0, %i0; mov.pred %o1, %o0; mov.pred %o2, -1;", ["pred"] * 3, ["pred"]
    )
    wide = ".reg .b128 %q; mov.b128 %q, {%i0, %i1}; mov.b128 {%o1, %o0}, %q;"
    yield Form("mov.b128", g, wide, ["b64"] * 2, ["b64:any"] * 2, threads=BLOCK)
    small = (
        ".reg .b8 %b<4>; mov.b32 {%b0, %b1, %b2, %b3}, %i0; mov.b32 %o0, {%b3, %b0, %b2, %b1}; "
        "cvt.s32.s8 %o1, %b2;"
    )
    yield Form("mov.b32 of bytes", g, small, [w, w], [w + ":any"], threads=BLOCK)
    vector = (
        ".reg .v4 .b32 %v; mov.v4.b32 %v, {%i0, %i1, %i1, %i0}; add.u32 %o0, %v.x, %v.y; "
        "mov.b32 %o1, %v.w;"
    )
    yield Form("vector registers", g, vector, [w, w], [w + ":any"] * 2, threads=BLOCK)
    for op, into, given in (
        ("cvt.s8.s32", "b32", "b32"),
        ("cvt.u8.s32", "b64", "b32"),
        ("cvt.sat.s8.s32", "b64", "b32"),
        ("cvt.s16.u32", "b32", "b64"),
        ("cvt.s32.s8", "b64", "b32"),
        ("cvt.u32.s16", "b64", "b64"),
        ("cvt.rzi.s8.f32", "b32", "f32"),
        ("cvt.rzi.s16.f32", "b64", "f32"),
        ("cvt.rn.f32.s8", "f32", "b64"),
    ):
        yield Form(
            f"{op} from {given} into {into}",
            "convert",
            f"{op} %o0, %i0;",
            [into],
            [given + ":mixed"],
            threads=BLOCK,
        )
