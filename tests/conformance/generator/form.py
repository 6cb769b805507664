"""A form is a snippet of PTX that each thread runs on its own inputs; this makes it a case.

A snippet names its outputs %o0.. and its inputs %i0..; thread k gets element k of each buffer.
It may read %k and %x, the thread's index in the grid and in the block, and write %t.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tests.conformance.cases import Arg, Case
from tests.conformance.generator.values import column, element, judged, packed, width

THREADS, BLOCK = 512, 128
ROUNDINGS = ["rn", "rz", "rm", "rp"]
HEADER = ".version 8.7\n.target sm_90"
INTS = ["u16", "s16", "u32", "s32", "u64", "s64"]


@dataclass
class Form:
    name: str
    group: str
    body: str
    outs: list[str]
    ins: list[str]  # a type, or type:pool
    ulps: int = 0
    atol: float = 0.0
    threads: int = THREADS
    # Makes every input's bit patterns at once, for inputs that must depend on each other.
    columns: Callable[[np.random.Generator, int], Sequence[np.ndarray]] | None = None
    image: Arg | None = None  # a texture or surface, whose handle the snippet finds in %image
    header: str = HEADER


def case(form: Form, seed: int) -> Case:
    n = form.threads
    if form.columns:
        columns = form.columns(np.random.default_rng(seed), n)
    else:
        columns = [column(t, index, len(form.ins), n, seed) for index, t in enumerate(form.ins)]
    args = [judged(t, n) for t in form.outs]
    args += [
        Arg(True, packed(bits, t), element(t)) for t, bits in zip(form.ins, columns, strict=True)
    ]
    args += [form.image] if form.image else []
    shape = (n // BLOCK, 1, 1), (BLOCK, 1, 1)
    return Case(
        form.name, form.group, kernel(form), "k", *shape, 0, tuple(args), form.ulps, form.atol
    )


def expand(pattern: str) -> list[str]:
    """'add{,.sat}.s32' -> both spellings."""
    parts = [p.split(",") if i % 2 else [p] for i, p in enumerate(re.split(r"[{}]", pattern))]
    return ["".join(c) for c in itertools.product(*parts)]


def kernel(form: Form) -> str:
    names = [f"o{k}" for k in range(len(form.outs))] + [f"i{k}" for k in range(len(form.ins))]
    decls, loads, stores = [], [], []
    for name, spec in zip(names, form.outs + form.ins, strict=True):
        t, w = spec.split(":")[0], width(spec)
        decls.append(f".reg .{t if t in ('pred', 'f32', 'f64') else f'b{w}'} %{name};")
        address = [
            f"ld.param.u64 %at, [p_{name}];",
            "cvta.to.global.u64 %at, %at;",
            f"mad.wide.u32 %at, %k, {w // 8}, %at;",
        ]
        if name[0] == "i":
            loads += address + (
                ["ld.global.b32 %t, [%at];", f"setp.ne.u32 %{name}, %t, 0;"]
                if t == "pred"
                else [f"ld.global.b{w} %{name}, [%at];"]
            )
        else:
            stores += address + (
                [f"selp.u32 %t, 1, 0, %{name};", "st.global.b32 [%at], %t;"]
                if t == "pred"
                else [f"st.global.b{w} [%at], %{name};"]
            )
    if form.image:
        names.append("image")
        loads += [".reg .b64 %image;", "ld.param.u64 %image, [p_image];"]
    head = [
        ".reg .b32 %k, %t, %x;",
        ".reg .b64 %at;",
        *decls,
        "mov.u32 %x, %tid.x;",
        "mov.u32 %k, %ctaid.x;",
        "mov.u32 %t, %ntid.x;",
        "mad.lo.u32 %k, %k, %t, %x;",
    ]
    body = [s.strip() for s in re.findall(r"[^;]+;", form.body)]
    return entry(names, head + loads + body + stores, form.header)


def entry(parameters: Sequence[str], statements: Sequence[str], header: str = HEADER) -> str:
    """A module with one kernel, `k`, that has a 64-bit parameter `p_NAME` for each name."""
    lines = "".join(f"    {statement}\n" for statement in [*statements, "ret;"])
    declared = ", ".join(f".param .u64 p_{name}" for name in parameters)
    return f"{header}\n.address_size 64\n\n.visible .entry k({declared})\n{{\n{lines}}}\n"


def plain(
    group: str,
    pattern: str,
    outs: Sequence[str],
    ins: Sequence[str],
    tail: str = "",
    **options: Any,
) -> Iterator[Form]:
    """Each spelling of `pattern`, with its operands in order."""
    for op in expand(pattern):
        operands = ["|".join(f"%o{k}" for k in range(len(outs)))] + [
            f"%i{k}" for k in range(len(ins))
        ]
        name = op + tail.replace(", ", "#")
        yield Form(
            name, group, f"{op} {', '.join(operands)}{tail};", list(outs), list(ins), **options
        )


def registers(prefix: str, start: int, count: int) -> str:
    return "{" + ", ".join(f"%{prefix}{start + k}" for k in range(count)) + "}"


def slot(space: str) -> tuple[str, str]:
    """Code that points %s at 16 bytes of this thread's own, and the suffix that reaches them."""
    home = space.removeprefix("generic-")
    declare = {
        "global": "",
        "shared": f".shared .align 16 .b8 mem[{BLOCK * 16}];",
        "local": ".local .align 16 .b8 mem[16];",
    }[home]
    point = {
        "global": "ld.param.u64 %s, [p_o1]; cvta.to.global.u64 %s, %s; "
        "mad.wide.u32 %s, %k, SIZE, %s;",
        "shared": "mov.u64 %s, mem; mad.wide.u32 %s, %x, 16, %s;",
        "local": "mov.u64 %s, mem;",
    }[home]
    if home != space:
        return f"{declare} .reg .b64 %s; {point} cvta.{home}.u64 %s, %s;", ""
    return f"{declare} .reg .b64 %s; {point}", "." + home


def written(group: str, text: str, outs: Sequence[str], ins: Sequence[str], **options: Any) -> Form:
    """A form that is named by its own text."""
    name = text.replace("%", "").rstrip(";")
    return Form(name, group, text, list(outs), list(ins), **{"threads": BLOCK} | options)
