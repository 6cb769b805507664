"""Loads, stores, atomics and asynchronous copies."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from tests.conformance.generator.form import (
    BLOCK,
    Form,
    expand,
    registers,
    slot,
)
from tests.conformance.generator.forms.boundaries import near
from tests.conformance.generator.values import width


def memory() -> Iterator[Form]:
    ops = (
        expand("{and,or,xor,exch,cas}.{b32,b64}")
        + expand("{add,min,max}.{u32,s32,u64,s64}")
        + expand("{inc,dec}.u32")
        + expand("add.{f32,f64}")
        + expand("add.noftz.{f16,f16x2,bf16,bf16x2}")
        + ["cas.b16"]
    )
    for space, op, kind in itertools.product(
        ("global", "shared", "generic-shared"), ops, ("atom", "red")
    ):
        t = op.split(".")[-1]
        setup, suffix = slot(space)
        setup, w = setup.replace("SIZE", str(width(t) // 8)), width(t)
        operands = "%i1, %i2" if op.startswith("cas") else "%i1"
        act = (
            f"atom{suffix}.{op} %o0, [%s], {operands};"
            if kind == "atom"
            else f"mov.b{w} %o0, %i0; red{suffix}.{op} [%s], {operands};"
        )
        pool = (
            t + ":normal" if t == "f32" else t
        )  # f32 atomics flush subnormals in some spaces only
        body = f"{setup} st{suffix}.b{w} [%s], %i0; {act} ld.volatile{suffix}.b{w} %o1, [%s];"
        yield Form(f"{kind}.{op} {space}", "atomic", body, [t, t], [pool] * 3)
    for order in expand("{.relaxed,.acquire,.release,.acq_rel}{.cta,.gpu,.sys}"):
        setup = slot("global")[0].replace("SIZE", "4")
        yield Form(
            f"atom{order}.add.u32",
            "atomic",
            f"{setup} st.global.b32 [%s], %i0; atom{order}.global.add.u32 %o0, [%s], %i1; "
            "fence.acq_rel.gpu; ld.acquire.gpu.global.b32 %o1, [%s];",
            ["u32"] * 2,
            ["u32"] * 2,
        )
    for space in ("shared", "local", "generic-shared", "generic-local"):
        setup, suffix = slot(space)
        fill = f"{setup} st{suffix}.v2.b64 [%s], {{%i0, %i1}};"
        for t, d in (
            ("s8", "b16"),
            ("u8", "b32"),
            ("s8", "b64"),
            ("s16", "b32"),
            ("u16", "b64"),
            ("s32", "b64"),
            ("u32", "b64"),
            ("f32", "f32"),
        ):
            yield Form(
                f"ld.{t} into {d} {space}",
                "memory",
                f"{fill} ld{suffix}.{t} %o0, [%s+4];",
                [d],
                ["b64:any"] * 2,
            )
        for t, d in (("s8", "b32"), ("u16", "b16"), ("b32", "b32")):
            yield Form(
                f"ld.v4.{t} {space}",
                "memory",
                f"{fill} ld{suffix}.v4.{t} {{%o0, %o1, %o2, %o3}}, [%s];",
                [d] * 4,
                ["b64:any"] * 2,
            )
        yield Form(
            f"st.u8 from b32 {space}",
            "memory",
            f"{fill} st{suffix}.u8 [%s+3], %i2; ld{suffix}.b64 %o0, [%s];",
            ["b64"],
            ["b64:any"] * 2 + ["b32:any"],
        )
        if not suffix:
            yield Form(
                f"isspacep {space}",
                "memory",
                f"{setup} isspacep.global %o0, %s; isspacep.shared %o1, %s; "
                "isspacep.local %o2, %s;",
                ["pred"] * 3,
                [],
            )
    source = (
        ".reg .b64 %g; ld.param.u64 %g, [p_i0]; cvta.to.global.u64 %g, %g; shr.u32 %t, %k, 1; "
        "mad.wide.u32 %g, %t, 16, %g;"
    )
    for op in expand(
        "ld.global{.nc,.ca,.cg,.cs,.lu,.cv,.nc.L1::no_allocate.L2::128B,.L1::evict_last}"
    ) + expand("{ldu,ld.volatile,ld.relaxed.gpu,ld.weak}.global"):
        yield Form(
            op,
            "memory",
            f"{source} prefetch.global.L2 [%g]; {op}.b64 %o0, [%g+8];",
            ["b64"],
            ["b64:any"],
        )
    for cache, size, extra in (
        ("ca", 4, ""),
        ("ca", 8, ""),
        ("cg", 16, ""),
        ("cg", 16, ", %i1"),
        ("ca", 16, ", %i2"),
    ):
        body = (
            f"{slot('shared')[0]} {source} st.shared.v2.b64 [%s], {{%i0, %i0}}; "
            "and.b32 %i1, %i1, 28;"
            f"cp.async.{cache}.shared.global [%s], [%g], {size}{extra}; "
            "cp.async.commit_group; cp.async.wait_group 0; "
            "ld.shared.v2.b64 {%o0, %o1}, [%s];"
        )
        yield Form(
            f"cp.async.{cache} {size}{extra}",
            "memory",
            body,
            ["b64"] * 2,
            ["b64:any", "u32:below20", "pred"],
        )


def rare_atomics() -> Iterator[Form]:
    """Subnormal, vector and 128-bit operands, and the qualifiers of later targets."""
    g = "atomic"
    spaces = ("global", "generic-global", "shared", "generic-shared")
    for space, t, kind in itertools.product(spaces, ("f32", "f64", "f16", "bf16"), ("atom", "red")):
        setup, suffix = slot(space)
        w, op = width(t), f"add{'.noftz' if '16' in t else ''}.{t}"
        act = (
            f"atom{suffix}.{op} %o0, [%s], %i1;"
            if kind == "atom"
            else f"mov.b{w} %o0, %i0; red{suffix}.{op} [%s], %i1;"
        )
        body = (
            f"{setup.replace('SIZE', str(w // 8))} st{suffix}.b{w} [%s], %i0; "
            f"{act} ld.volatile{suffix}.b{w} %o1, [%s];"
        )
        yield Form(
            f"{kind}.{op} {space} subnormal",
            g,
            body,
            [t, t],
            [t, t],
            threads=BLOCK,
            columns=near("add", t),
        )
    pool = (
        ".global .align 16 .b8 pool[2048]; .reg .b64 %s; mov.u64 %s, pool; "
        "mad.wide.u32 %s, %k, 16, %s;"
    )
    vectors = (
        expand("add.{v2,v4}.f32")
        + expand("{add,min,max}.noftz.{v2,v4,v8}.{f16,bf16}")
        + expand("{add,min,max}.noftz.{v2,v4}.{f16x2,bf16x2}")
    )
    for number, op in enumerate(vectors):
        *_, vector, t = op.split(".")
        n, w = int(vector[1]), width(t)
        given = registers("i", n, n)
        kind = "red" if number % 3 == 2 else "atom"
        result = f"{registers('o', n, n)}, " if kind == "atom" else ""
        each = [f"[%s+{k * w // 8}]" for k in range(n)]
        body = pool + "".join(f"st.global.b{w} {at}, %i{k};" for k, at in enumerate(each))
        body += f"{kind}.global.{op} {result}[%s], {given};"
        body += "".join(f"ld.volatile.global.b{w} %o{k}, {at};" for k, at in enumerate(each))
        yield Form(
            f"{kind}.global.{op}",
            g,
            body,
            [t] * (2 * n if result else n),
            [t + ":mixed"] * 2 * n,
            threads=BLOCK,
        )
    for space in ("global", "shared", "generic-shared"):
        setup, suffix = (pool, ".global") if space == "global" else slot(space)
        body = (
            f"{setup} .reg .b128 %q<2>; mov.b128 %q0, {{%i0, %i1}}; st{suffix}.b128 [%s], %q0; "
            f"ld.relaxed.gpu{suffix}.b128 %q1, [%s]; mov.b128 {{%o1, %o0}}, %q1;"
        )
        yield Form(f"ld.b128 {space}", "memory", body, ["b64"] * 2, ["b64:any"] * 2, threads=BLOCK)
    for space, text in (
        ("shared", "atom.shared::cta.add.u32 %o0, [%s], %i1;"),
        ("shared", "atom.acq_rel.cluster.shared::cluster.max.s32 %o0, [%s], %i1;"),
        ("shared", "atom.shared.exch.b32 _, [%s], %i1; mov.b32 %o0, 0;"),
        (
            "shared",
            "red.release.cta.shared.xor.b32 [%s], %i1; ld.acquire.cta.shared.b32 %o0, [%s];",
        ),
        (
            "global",
            (
                "createpolicy.fractional.L2::evict_last.b64 %at, 0.5; "
                "atom.global.add.L2::cache_hint.u32 %o0, [%s], %i1, %at;"
            ),
        ),
        (
            "global",
            (
                "createpolicy.range.L2::evict_first.b64 %at, [%s], 4, 4; "
                "st.global.L2::cache_hint.b32 [%s], %i1, %at; "
                "ld.global.L2::cache_hint.b32 %o0, [%s], %at;"
            ),
        ),
        (
            "global",
            (
                "st.release.sys.global.b32 [%s], %i1; fence.sc.sys; "
                "ld.relaxed.cluster.global.b32 %o0, [%s];"
            ),
        ),
        (
            "global",
            "st.mmio.relaxed.sys.global.b32 [%s], %i1; ld.mmio.relaxed.sys.global.b32 %o0, [%s];",
        ),
        (
            "global",
            (
                "st.global.wt.b32 [%s], %i1; membar.cta; membar.gl; membar.sys; fence.proxy.alias; "
                "fence.proxy.async; fence.acq_rel.cluster; ld.global.b32 %o0, [%s];"
            ),
        ),
        ("generic-global", "prefetchu.L1 [%s]; prefetch.L1 [%s]; atom.dec.u32 %o0, [%s], %i1;"),
    ):
        setup, suffix = slot(space)
        body = (
            f"{setup.replace('SIZE', '4')} st{suffix}.b32 [%s], %i0; "
            f"{text} ld.volatile{suffix}.b32 %o1, [%s];"
        )
        yield Form(
            text.replace("%", "").rstrip(";"), g, body, ["b32"] * 2, ["b32:any"] * 2, threads=BLOCK
        )
