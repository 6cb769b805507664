"""`mma` and the instructions that move its fragments."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from dataclasses import replace

from tests.conformance.generator.form import (
    BLOCK,
    Form,
    expand,
    registers,
    slot,
)
from tests.conformance.generator.values import width

# An operand type's bits, and a pool of values whose sums of products are exact.
OPERANDS = {
    "f16": (16, "f16x2:exact"),
    "bf16": (16, "bf16x2:exact"),
    "tf32": (32, "tf32:exact"),
    "f64": (64, "f64:exact"),
    "e4m3": (8, "b32:fp8"),
    "e5m2": (8, "b32:fp8"),
    "b1": (1, "b32:any"),
    "s8": (8, "b32:any"),
    "u8": (8, "b32:any"),
    "s4": (4, "b32:any"),
    "u4": (4, "b32:any"),
}
ACCUMULATORS = {
    "f16": "f16x2:exact",
    "f32": "f32:exact",
    "s32": "s32:below1000",
    "f64": "f64:exact",
}
NEAR_LIMITS = "s32:among2147483647/2147483000/2147440000/-2147483648/-2147483000/-2147440000/5"


def matrix() -> Iterator[Form]:
    tile = slot("shared")[0]
    for count, trans in itertools.product((1, 2, 4), ("", ".trans")):
        shape = f"sync.aligned.m8n8.x{count}{trans}.shared.b16"
        body = (
            f"{tile} st.shared.v4.b32 [%s], {registers('i', 0, 4)}; bar.sync 0; "
            f"ldmatrix.{shape} {registers('o', 0, count)}, [%s];"
        )
        yield Form(
            f"ldmatrix.{shape}", "matrix", body, ["b32"] * count, ["b32:any"] * 4, threads=BLOCK
        )
        body = (
            f"{tile} st.shared.v4.b32 [%s], {{%x, %x, %x, %x}}; bar.sync 0; "
            f"stmatrix.{shape} [%s], {registers('i', 0, count)}; bar.sync 0; "
            f"ld.shared.v4.b32 {registers('o', 0, 4)}, [%s];"
        )
        yield Form(
            f"stmatrix.{shape}", "matrix", body, ["b32"] * 4, ["b32:any"] * count, threads=BLOCK
        )
    yield Form(
        "movmatrix",
        "matrix",
        "movmatrix.sync.aligned.m8n8.trans.b16 %o0, %i0;",
        ["b32"],
        ["b32:any"],
        threads=BLOCK,
    )
    for (a, (bits, pool)), m, k, acc in itertools.product(
        OPERANDS.items(), (8, 16), (4, 8, 16, 32, 64, 128, 256), ("f16", "f32", "s32", "f64")
    ):
        per = 32 * max(bits, 32)
        na, nb, nc = (
            m * k * bits // per,
            8 * k * bits // per,
            m * 8 // 32 // (2 if acc == "f16" else 1),
        )
        if (
            not 1 <= nb <= 4
            or (acc == "s32") != (a[0] in "su" or a == "b1")
            or (acc == "f64") != (a == "f64")
        ):
            continue
        c = ACCUMULATORS[acc]
        op = f"mma.sync.aligned.m{m}n8k{k}.row.col.{acc}.{a}.{a}.{acc}" + (
            ".and.popc" if a == "b1" else ""
        )
        body = (
            f"{op} {registers('o', 0, nc)}, {registers('i', 0, na)}, {registers('i', na, nb)}, "
            f"{registers('i', na + nb, nc)};"
        )
        yield Form(
            op,
            "matrix",
            body,
            [c.split(":")[0]] * nc,
            [pool] * (na + nb) + [c] * nc,
            atol=1e-9,
            threads=BLOCK,
        )
    for layout in expand("{row,col}.{row,col}"):
        op = f"mma.sync.aligned.m8n8k4.{layout}.f32.f16.f16.f32"
        body = (
            f"{op} {registers('o', 0, 8)}, {registers('i', 0, 2)}, {registers('i', 2, 2)}, "
            f"{registers('i', 4, 8)};"
        )
        yield Form(
            op,
            "matrix",
            body,
            ["f32"] * 8,
            ["f16x2:exact"] * 4 + ["f32:exact"] * 8,
            atol=1e-9,
            threads=BLOCK,
        )


def _mma(op: str, label: str = "", given: str = "", addend: str = "", atol: float = 1e-9) -> Form:
    """One `mma`; `given` and `addend` replace the pools of A and B, and of C."""
    m, k = map(int, re.findall(r"m(\d+)n8k(\d+)", op)[0])
    d, a, _, c = (word for word in op.split(".") if word in OPERANDS | ACCUMULATORS)
    bits, pool = OPERANDS[a]
    copies = 4 if (m, k, a) == (8, 4, "f16") else 1  # this shape is four products at once
    na, nb = (rows * k * bits * copies // (32 * max(bits, 32)) for rows in (m, 8))
    nd, nc = (m * copies // (8 if t == "f16" else 4) for t in (d, c))
    operands = (
        registers("o", 0, nd),
        registers("i", 0, na),
        registers("i", na, nb),
        registers("i", na + nb, nc),
    )
    ins = [given or pool] * (na + nb) + [addend or ACCUMULATORS[c]] * nc
    outs = [ACCUMULATORS[d].split(":")[0]] * nd
    return Form(
        f"{op} {label}".strip(),
        "matrix",
        f"{op} {', '.join(operands)};",
        outs,
        ins,
        atol=atol,
        threads=BLOCK,
    )


def mma_modifiers() -> Iterator[Form]:
    """The dense types and modifiers that `matrix` leaves out, and values that are not exact."""
    mma = "mma.sync.aligned."
    bytes_, nibbles = "{m8n8k16,m16n8k16,m16n8k32}.row.col", "{m8n8k32,m16n8k32,m16n8k64}.row.col"
    for pattern in (
        "m8n8k4.{row,col}.{row,col}.{f16,f32}.f16.f16.f16",
        bytes_ + ".s32.{s8.u8,u8.s8}.s32",
        nibbles + ".s32.{s4.u4,u4.s4}.s32",
        "{m8n8k128,m16n8k128,m16n8k256}.row.col.s32.b1.b1.s32.xor.popc",
        "m16n8k{16,32}.row.col.{f32.e4m3.e5m2.f32,f32.e5m2.e4m3.f32,f16.e4m3.e5m2.f16}",
    ):
        yield from map(_mma, expand(mma + pattern))
    for pattern in (
        bytes_ + "{,.satfinite}.s32.{s8.s8,u8.s8,u8.u8}.s32",
        nibbles + ".satfinite.s32.{s4.s4,u4.s4,u4.u4}.s32",
    ):
        for op in expand(mma + pattern):
            yield _mma(op, "near the limits", addend=NEAR_LIMITS)
    for op in expand(mma + "m8n8k4.row.col{,.rn,.rz,.rm,.rp}.f64.f64.f64.f64"):
        yield _mma(op, "inexact", "f64:within1", "f64:within1", atol=0)
    for shape, a, pool in (
        ("m16n8k8", "f16", "f16x2:within1"),
        ("m16n8k16", "f16", "f16x2:within1"),
        ("m8n8k4", "f16", "f16x2:within1"),
        ("m16n8k8", "bf16", "bf16x2:within1"),
        ("m16n8k16", "bf16", "bf16x2:within1"),
        ("m16n8k4", "tf32", "b32:maskbf7fffff"),
        ("m16n8k8", "tf32", "tf32:within1"),
        ("m16n8k32", "e4m3", "b32:maskbfbfbfbf"),
        ("m16n8k32", "e5m2", "b32:maskbfbfbfbf"),
    ):
        yield _mma(
            f"{mma}{shape}.row.col.f32.{a}.{a}.f32", "inexact", pool, "f32:within1", atol=2e-5
        )
    half = mma + "m16n8k16.row.col.{}.f16.f16.{}"
    yield _mma(half.format("f16", "f16"), "inexact", "f16x2:within1", "f16x2:within1", atol=2**-7)
    yield _mma(half.format("f32", "f32"), "subnormal", "b32:mask800f800f", "f32:among0", atol=1e-16)
    specials = "f16x2:among" + "1/-1/2/0/" * 20 + "inf/-inf/nan"
    yield _mma(half.format("f32", "f32"), "infinities", specials)


def mma_flows() -> Iterator[Form]:
    """`mma` in chains, in loops, and on paths that only some warps take."""
    for shape in (
        "m16n8k16.row.col.f32.f16.f16.f32",
        "m16n8k16.row.col.f16.f16.f16.f16",
        "m16n8k8.row.col.f32.f16.f16.f32",
        "m16n8k16.row.col.f32.bf16.bf16.f32",
        "m16n8k8.row.col.f32.tf32.tf32.f32",
        "m16n8k32.row.col.s32.s8.s8.s32",
        "m16n8k16.row.col.s32.s8.s8.s32",
        "m8n8k4.row.col.f64.f64.f64.f64",
        "m16n8k32.row.col.f32.e4m3.e4m3.f32",
    ):
        yield from _flows(_mma("mma.sync.aligned." + shape))


def _flows(base: Form) -> Iterator[Form]:
    warp = ".reg .b32 %w; .reg .pred %p; shr.u32 %w, %x, 5;"
    odd = warp + "and.b32 %t, %w, 1; setp.ne.u32 %p, %t, 0;"
    first, t = base.body, base.outs[0]
    head, results, a, b, addend = re.split(r",? (?=\{)", first.rstrip(";"))
    addend, _, metadata = addend.partition("}")
    again = f"{head} {results}, {a}, {b}, {results}{metadata};"
    starts = zip(re.findall(r"%\w+", results), re.findall(r"%\w+", addend), strict=True)
    copy = "".join(f"mov.b{width(t)} {to}, {source};" for to, source in starts)
    touch = f"add.{t} %o0, %o0, %o1;"
    flows = {
        "chain": first + again + again,
        "chain with a step between": first + touch + again,
        "loop": (
            f"{warp} {copy} mov.u32 %w, %nctaid.x; add.u32 %w, %w, 2; "
            f"TOP: {again} sub.u32 %w, %w, 1; setp.ne.u32 %p, %w, 0; @%p bra TOP;"
        ),
        "loop as long as the warp's number": (
            f"{warp} {copy} TOP: setp.eq.u32 %p, %w, 0; @%p bra END; "
            f"{again} sub.u32 %w, %w, 1; bra TOP; END: {touch}"
        ),
        "in odd warps": f"{odd} {copy} @!%p bra END; {again} END: {touch}",
        "predicated": f"{odd} {copy} @!%p {again}",
        "in both arms": f"{odd} @%p bra ODD; {first} {touch} bra END; "
        f"ODD: {first} {again} END: {again}",
        "after even warps exit": f"{odd} @!%p exit; {first} {again}",
    }
    for label, body in flows.items():
        yield replace(base, name=f"{base.name} {label}", body=body)


def _sparse(op: str, selector: int, label: str = "", a: str = "", b: str = "", c: str = "") -> Form:
    """One `mma.sp`; `a`, `b` and `c` replace the operands' pools."""
    d, type, _, _ = (word for word in op.split(".") if word in OPERANDS | ACCUMULATORS)
    bits, pool = OPERANDS[type]
    words, sums = int(re.findall(r"n8k(\d+)", op)[0]) * bits // 128, 2 if d == "f16" else 4
    indices = "4e" if type == "tf32" else "489cde" if "ordered" in op else "489cde12367b"
    sources = (registers("i", k * words, count) for k, count in enumerate((words, words, sums)))
    body = (
        f"{op} {registers('o', 0, sums)}, {', '.join(sources)}, %i{2 * words + sums}, {selector};"
    )
    ins = [a or pool] * words + [b or pool] * words + [c or ACCUMULATORS[d]] * sums
    outs = [ACCUMULATORS[d].split(":")[0]] * sums
    name = f"{op} {selector} {label}".strip()
    return Form(name, "sparse", body, outs, [*ins, f"b32:nibbles{indices}"], 0, 1e-9, BLOCK)


def sparse() -> Iterator[Form]:
    """Every shape, type and selector of `mma.sp`; and infinities that the metadata passes over."""
    mma, halves = "mma.sp.sync.aligned.", "{f16.f16.f16.f16,f32.f16.f16.f32,f32.bf16.bf16.f32}"
    rare = "among" + "1/-1/2/0/-0/" * 12 + "inf/-inf/nan"
    for pattern, selectors in (
        ("m16n8k16.row.col." + halves, 4),
        ("m16n8k32.row.col." + halves, 2),
        ("m16n8k8.row.col.f32.tf32.tf32.f32", 4),
        ("m16n8k16.row.col.f32.tf32.tf32.f32", 2),
        ("m16n8k64.row.col.f32.{e4m3,e5m2}.{e4m3,e5m2}.f32", 1),
        ("m16n8k32.row.col.s32.{s8,u8}.{s8,u8}.s32", 2),
        ("m16n8k64.row.col.s32.{s8,u8}.{s8,u8}.s32", 1),
        ("m16n8k64.row.col.s32.{s4,u4}.{s4,u4}.s32", 2),
        ("m16n8k128.row.col.s32.{s4,u4}.{s4,u4}.s32", 1),
    ):
        for op in expand(mma + pattern):
            yield from (_sparse(op, selector) for selector in range(selectors))
            yield _sparse(op.replace(".sp", ".sp::ordered_metadata"), selectors - 1)
            a, b = op.split(".")[-3:-1]
            if a[0] in "su":
                yield _sparse(op.replace(".col", ".col.satfinite"), 0, c=NEAR_LIMITS)
            elif a[0] == "e":
                form, unbounded = _sparse(op, 0, "infinities"), 0x7F if b == "e4m3" else 0x7C
                some = ".reg .pred %p; rem.u32 %t, %x, 7; setp.eq.u32 %p, %t, 0;"
                yield replace(form, body=f"{some} @%p or.b32 %i5, %i5, {unbounded}; {form.body}")
            else:
                pool = f"{'f32' if a == 'tf32' else a + 'x2'}:{rare}"
                yield _sparse(op, 0, "infinities", pool, pool)
    for shape in ("m16n8k32.row.col.f32.f16.f16.f32", "m16n8k64.row.col.s32.s8.s8.s32"):
        yield from _flows(_sparse(mma + shape, 0))
