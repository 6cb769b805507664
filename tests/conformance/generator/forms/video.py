"""The video instructions."""

from __future__ import annotations

import itertools
import random
from collections.abc import Iterator

from tests.conformance.generator.form import (
    Form,
    expand,
    plain,
    written,
)


def video() -> Iterator[Form]:
    w, signs = "b32", "{u32.u32.u32,s32.s32.s32,s32.u32.s32}"
    yield from plain("video", "{vadd,vsub,vabsdiff,vmin,vmax}." + signs + "{,.sat}", [w], [w] * 2)
    yield from plain(
        "video", "{vadd,vabsdiff,vmin}." + signs + "{.add,.min,.max}", [w], [w + ":below100000"] * 3
    )
    yield from plain("video", "{vshl,vshr}.{u32.u32,s32.s32}.u32.{clamp,wrap}", [w], [w] * 2)
    yield from plain(
        "video", "vmad.{u32.u32.u32,s32.s32.s32}{,.sat}{,.shr7}", [w], [w + ":below30000"] * 3
    )
    yield from plain(
        "video",
        "{vadd,vsub,vavrg,vabsdiff,vmin,vmax}{2,4}." + signs + "{,.sat,.add}",
        [w],
        [w + ":any"] * 3,
    )
    yield from plain("video", "vset{2,4}.{u32.u32,s32.s32}.{eq,lt,ge}{,.add}", [w], [w] * 3)
    yield Form(
        "vadd selectors", "video", "vadd.s32.u32.s32 %o0, %i0.b1, %i1.h1;", [w], [w + ":any"] * 2
    )


def video_parts() -> Iterator[Form]:
    """A fixed draw from the selectors, merges, signs and second operations, which are too many."""
    pick = random.Random(0).choice
    parts = ["", "", ".b0", ".b1", ".b2", ".b3", ".h0", ".h1"]
    compares = ["eq", "ne", "lt", "le", "gt", "ge"]

    def signs(count: int) -> str:
        return "".join(pick([".u32", ".s32"]) for _ in range(count))

    def form(text: str) -> Form:
        return written("video", text, ["b32"], ["b32:mixed"] * 3)

    for name in ("vadd", "vsub", "vabsdiff", "vmin", "vmax", "vshl", "vshr", "vset"):
        for kind in ["plain"] * 3 + ["second"] * 6 + ["merge"] * 6:
            op = name + signs(3) + pick(["", ".sat"])
            if name == "vset":
                op = f"vset{signs(2)}.{pick(compares)}"
            elif name.startswith("vsh"):
                op = f"{name}{signs(2)}.u32{pick(['', '.sat'])}{pick(['.clamp', '.wrap'])}"
            op += pick([".add", ".min", ".max"]) if kind == "second" else ""
            into = pick(parts[2:]) if kind == "merge" else ""
            third = "" if kind == "plain" else ", %i2"
            yield form(f"{op} %o0{into}, %i0{pick(parts)}, %i1{pick(parts)}{third};")
    for _ in range(48):
        a, b, c = pick(
            [
                ("", "", ""),
                ("-", "", ""),
                ("", "-", ""),
                ("", "", "-"),
                ("-", "-", ""),
                ("-", "-", "-"),
            ]
        )
        one = "" if a or b or c else pick(["", ".po", ".po"])
        op = f"vmad{signs(3)}{one}{pick(['', '.sat'])}{pick(['', '.shr7', '.shr15'])}"
        yield form(f"{op} %o0, {a}%i0{pick(parts)}, {b}%i1{pick(parts)}, {c}%i2;")
    masks = {2: expand(".h{0,1,10}"), 4: expand(".b{0,1,20,31,32,210,320,3210}")}
    names = ("vadd", "vsub", "vavrg", "vabsdiff", "vmin", "vmax", "vset")
    for name, lanes, _ in itertools.product(names, (2, 4), range(5)):
        op = f"{name}{lanes}{signs(3)}{pick(['', '.sat', '.add'])}"
        if name == "vset":
            op = f"vset{lanes}{signs(2)}.{pick(compares)}{pick(['', '.add'])}"
        a, b = (
            "." + "hb"[lanes // 4] + "".join(str(pick(range(2 * lanes))) for _ in range(lanes))
            for _ in "ab"
        )
        yield form(f"{op} %o0{pick(masks[lanes])}, %i0{a}, %i1{b}, %i2;")
