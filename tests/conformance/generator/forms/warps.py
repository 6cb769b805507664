"""Instructions across a warp or a block, and special registers."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from tests.conformance.generator.form import (
    BLOCK,
    Form,
    expand,
    written,
)


def warp() -> Iterator[Form]:
    g, w = "warp", "b32"
    odd = (
        ".reg .pred %odd; .reg .b32 %m; and.b32 %t, %x, 1; setp.ne.u32 %odd, %t, 0; "
        "selp.b32 %m, 0xaaaaaaaa, 0x55555555, %odd;"
    )
    for mode, lanes in itertools.product(("up", "down", "bfly", "idx"), (32, 16, 8, 2)):
        c = (32 - lanes) << 8 | (0 if mode == "up" else 31)
        for b in ("%i1", "1", "4", "16"):
            yield Form(
                f"shfl.sync.{mode} width {lanes} by {b}",
                g,
                f"shfl.sync.{mode}.b32 %o0|%o1, %i0, {b}, {c:#x}, 0xffffffff;",
                [w, "pred"],
                [w + ":any", "u32:below40"],
            )
    yield Form(
        "shfl.sync.bfly two masks",
        g,
        odd + "shfl.sync.bfly.b32 %o0, %i0, 2, 31, %m;",
        [w],
        [w + ":any"],
    )
    for mask, prefix, label in (("0xffffffff", "", ""), ("%m", odd, " two masks")):
        for op in ("all", "any", "uni"):
            yield Form(
                f"vote.sync.{op}{label}",
                g,
                f"{prefix}vote.sync.{op}.pred %o0, %i0, {mask}; "
                f"vote.sync.{op}.pred %o1, !%i0, {mask};",
                ["pred"] * 2,
                ["pred"],
            )
        yield Form(
            f"vote.sync.ballot{label}",
            g,
            f"{prefix}vote.sync.ballot.b32 %o0, %i0, {mask};",
            [w],
            ["pred"],
        )
        for t in ("b32", "b64"):
            yield Form(
                f"match.any.sync.{t}{label}",
                g,
                f"{prefix}match.any.sync.{t} %o0, %i0, {mask};",
                [w],
                [t + ":below5"],
            )
        yield Form(
            f"match.all.sync.b32{label}",
            g,
            f"{prefix}selp.b32 %t, 7, 9, %i0; match.all.sync.b32 %o0|%o1, %t, {mask};",
            [w, "pred"],
            ["pred"],
        )
        for op in expand("{add,min,max}.{u32,s32}") + expand("{and,or,xor}.b32"):
            yield Form(
                f"redux.sync.{op}{label}", g, f"{prefix}redux.sync.{op} %o0, %i0, {mask};", [w], [w]
            )
    yield Form("activemask", g, "activemask.b32 %o0;", [w], [])
    yield Form("elect.sync", g, "elect.sync %o0|%o1, 0xffffffff;", [w, "pred"], [])
    yield Form(
        "bar.red.popc",
        g,
        "bar.red.popc.u32 %o0, 0, %i0; bar.red.popc.u32 %o1, 0, !%i0;",
        [w, w],
        ["pred"],
    )
    yield Form(
        "bar.red.and+or",
        g,
        "bar.red.and.pred %o0, 0, %i0; barrier.red.or.pred %o1, 1, %i0;",
        ["pred"] * 2,
        ["pred"],
    )
    for reg in expand(
        "{laneid,lanemask_eq,lanemask_le,lanemask_lt,lanemask_ge,lanemask_gt,dynamic_smem_size}"
    ) + expand("{tid,ntid,ctaid,nctaid}.{x,y,z}"):
        yield Form(f"%{reg}", g, f"mov.u32 %o0, %{reg};", [w], [])


def rare_warp_forms() -> Iterator[Form]:
    g, w = "warp", "b32"
    for mode in ("up", "down", "bfly", "idx"):
        yield written(
            g, f"shfl.sync.{mode}.b32 %o0|%o1, %i0, %i1, %i2, -1;", [w, "pred"], [w + ":any"] * 3
        )
        old = f"shfl.{mode}.b32 %o0|%o1, %i0, %i1, {0x1800 if mode == 'up' else 0x181F};"
        yield written(
            g, old, [w, "pred"], [w + ":any", "u32:below10"], header=".version 6.0\n.target sm_60"
        )
    old = "vote.ballot.b32 %o0, %i0; vote.any.pred %o1, %i0; vote.all.pred %o2, %i0;"
    yield written(g, old, [w, "pred", "pred"], ["pred"], header=".version 6.0\n.target sm_60")
    groups = "match.any.sync.b32 %t, %i1, -1;"  # masks that differ from lane to lane
    for text, outs in (
        ("redux.sync.add.u32 %o0, %i0, %t;", [w]),
        ("redux.sync.min.s32 %o0, %i0, %t;", [w]),
        ("elect.sync %o0|%o1, %t;", [w, "pred"]),
        ("vote.sync.ballot.b32 %o0, %i2, %t;", [w]),
        ("vote.sync.uni.pred %o0, %i2, %t;", ["pred"]),
        ("match.all.sync.b32 %o0|%o1, %i1, %t;", [w, "pred"]),
        ("bfind.u32 %o0, %t; shfl.sync.idx.b32 %o0, %i0, %o0, 31, %t;", [w]),
    ):
        yield written(g, f"{groups} {text}", outs, [w + ":any", w + ":below5", "pred"])
    yield written(
        g,
        "selp.b64 %at, 0x700000000, 0, %i0; match.all.sync.b64 %o0|%o1, %at, -1;",
        [w, "pred"],
        ["pred"],
    )
    yield written(g, "elect.sync _|%o0, -1;", ["pred"], [])
    for text, outs in (
        ("shr.u32 %t, %x, 6; add.u32 %t, %t, 1; bar.red.popc.u32 %o0, %t, 64, %i0;", [w]),
        ("shr.u32 %t, %x, 5; and.b32 %t, %t, 1; barrier.red.popc.u32 %o0, %t, 64, !%i0;", [w]),
        ("shr.u32 %t, %x, 5; barrier.cta.red.and.aligned.pred %o0, %t, 32, %i0;", ["pred"]),
        ("bar.cta.red.or.pred %o0, 15, 128, %i0;", ["pred"]),
    ):
        yield written("barrier", text, outs, ["pred"])
    for text in (
        "mov.u64 %at, %clock64; nanosleep.u32 200; .reg .b64 %c; mov.u64 %c, %clock64; "
        "setp.gt.u64 %o0, %c, %at;",
        "mov.u64 %at, %globaltimer; .reg .b64 %c; mov.u64 %c, %globaltimer; "
        "setp.ge.u64 %o0, %c, %at;",
        "mov.u32 %t, %smid; .reg .b32 %c; mov.u32 %c, %nsmid; setp.lt.u32 %o0, %t, %c;",
        "mov.u32 %t, %warpid; .reg .b32 %c; mov.u32 %c, %nwarpid; setp.lt.u32 %o0, %t, %c;",
        "griddepcontrol.launch_dependents; griddepcontrol.wait; pmevent 1; "
        "mov.pred %o0, %is_explicit_cluster;",
    ):
        yield written("system", text, ["pred"], [])
    yield written(
        "system",
        ".reg .v4 .b32 %v; mov.v4.u32 %v, %tid; mov.b32 %o0, %v.x; mov.b32 %o1, WARP_SZ;",
        [w, w],
        [],
    )
    stack = (
        ".reg .b64 %s; stacksave.u64 %s; alloca.u64 %at, 16, 8; st.local.b32 [%at+4], %i0; "
        "ld.local.b32 %o0, [%at+4]; stackrestore.u64 %s;"
    )
    yield Form("stacksave", "system", stack, [w], [w + ":any"], threads=BLOCK)
    for reg in (
        *expand("{clusterid,nclusterid,cluster_ctaid,cluster_nctaid}.{x,y}"),
        "cluster_ctarank",
        "cluster_nctarank",
    ):
        yield Form(f"%{reg}", "cluster", f"mov.u32 %o0, %{reg};", [w], [], threads=2 * BLOCK)
