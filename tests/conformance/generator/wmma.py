"""Every form of `wmma`: whole products through memory, and each fragment's registers."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from tests.conformance.cases import Arg, Case
from tests.conformance.generator.form import entry, expand, registers
from tests.conformance.generator.forms.matrices import ACCUMULATORS, NEAR_LIMITS, OPERANDS
from tests.conformance.generator.values import given, judged, width

WARPS = 2
TILE = 2048  # bytes of each buffer that one warp uses
_SHAPES = {
    "f16": ("m16n16k16", "m8n32k16", "m32n8k16"),
    "bf16": ("m16n16k16", "m8n32k16", "m32n8k16"),
    "s8": ("m16n16k16", "m8n32k16", "m32n8k16"),
    "u8": ("m16n16k16", "m8n32k16", "m32n8k16"),
    "tf32": ("m16n16k8",),
    "f64": ("m8n8k4",),
    "s4": ("m8n8k32",),
    "u4": ("m8n8k32",),
    "b1": ("m8n8k128",),
}
_SUMS = {"f16": "f32", "bf16": "f32", "tf32": "f32", "f64": "f64"}


@dataclass(frozen=True)
class Fragment:
    matrix: str  # a, b, c or d
    shape: str
    type: str
    layout: str

    @property
    def bits(self) -> int:
        return int(re.sub(r"\D", "", self.type))

    @property
    def extent(self) -> tuple[int, int]:
        m, n, k = map(int, re.findall(r"\d+", self.shape))
        return {"a": (m, k), "b": (k, n)}.get(self.matrix, (m, n))

    @property
    def count(self) -> int:
        if self.type == "f16" and self.matrix in "ab":
            return 8
        return self.extent[0] * self.extent[1] * self.bits // (32 * max(self.bits, 32))

    @property
    def registers(self) -> str:
        return registers(self.matrix, 0, self.count)

    def declaration(self) -> str:
        return f".reg .b{max(self.bits, 32)} %{self.matrix}<{self.count}>;"

    def access(self, space: str, padded: bool) -> str:
        """Its load or store; a padded row is 16 bytes longer."""
        stride = self.extent[self.layout == "row"] + 128 // self.bits
        op = f"{self.matrix}.sync.aligned.{self.layout}.{self.shape}{space}.{self.type}"
        place, tail = f"[%at_{self.matrix}]", f", {stride};" if padded else ";"
        if self.matrix == "d":
            return f"wmma.store.{op} {place}, {self.registers}{tail}"
        return f"wmma.load.{op} {self.registers}, {place}{tail}"


def _buffer(spec: str, seed: int | None, index: int = 0) -> Arg:
    count = WARPS * TILE * 8 // width(spec)
    return judged(spec, count) if seed is None else given(spec, count, seed, index)


def _case(name: str, buffers: dict[str, Arg], body: list[str], atol: float = 0.0) -> Case:
    lines = [".reg .b32 %x, %w;", "mov.u32 %x, %tid.x;", "shr.u32 %w, %x, 5;"]
    for key in buffers:
        lines += [
            f".reg .b64 %at_{key};",
            f"ld.param.u64 %at_{key}, [p_{key}];",
            f"mad.wide.u32 %at_{key}, %w, {TILE}, %at_{key};",
        ]
    ptx = entry(list(buffers), lines + body)
    return Case(
        name, "wmma", ptx, "k", (1, 1, 1), (32 * WARPS, 1, 1), 0, tuple(buffers.values()), atol=atol
    )


def _product(
    seed: int, shape: str, a: str, layouts: str, sums: str, modifier: str, number: int
) -> Case:
    d, c = sums.split(".")
    first, second = layouts.split(".")
    fragments = [
        Fragment("a", shape, a, first),
        Fragment("b", shape, a, second),
        Fragment("c", shape, c, ("row", "col")[number & 1]),
        Fragment("d", shape, d, ("row", "col")[number >> 1 & 1]),
    ]
    types = sums if a == "f16" else f"{d}.{a}.{a}.{c}"
    op = f"wmma.mma.sync.aligned.{layouts}.{shape}.{types}{modifier}"
    if a == "b1":
        op = f"wmma.mma{modifier}.sync.aligned.{layouts}.{shape}.{types}"
    elif a == "f64":
        op = f"wmma.mma.sync.aligned.{layouts}.{shape}{modifier}.{types}"
    space, padded = ("", ".global")[number % 2], number % 3 != 0
    body = [fragment.declaration() for fragment in fragments]
    body += [fragment.access(space, padded) for fragment in fragments[:3]]
    body.append(f"{op} {', '.join(fragments[k].registers for k in (3, 0, 1, 2))};")
    body.append(fragments[3].access(space, padded))
    pool, addend = OPERANDS[a][1], NEAR_LIMITS if modifier == ".satfinite" else ACCUMULATORS[c]
    rounds = a == "f64" and modifier != ""
    pool = "f64:within1" if rounds else pool
    buffers = {
        "d": _buffer(ACCUMULATORS[d], None),
        "a": _buffer(pool, seed),
        "b": _buffer(pool, seed, 1),
        "c": _buffer(addend, seed, 2),
    }
    return _case(op, buffers, body, 0 if rounds else 1e-9)


def _registers_of(fragment: Fragment, seed: int) -> Case:
    """Where each element lies in the registers. The manual is silent, but programs rely on it."""
    size = max(fragment.bits, 32) // 8
    own = f"and.b32 %x, %x, 31; mad.wide.u32 %at_own, %x, {fragment.count * size}, %at_own;"
    places = [(f"%{fragment.matrix}{k}", f"[%at_own+{k * size}]") for k in range(fragment.count)]
    access, source, result = (
        fragment.access("", True),
        _buffer("b32:any", seed),
        _buffer("b32", None),
    )
    if fragment.matrix == "d":
        body = [*(f"ld.b{size * 8} {register}, {at};" for register, at in places), access]
        buffers = {"d": result, "own": source}
    else:
        body = [access, *(f"st.b{size * 8} {at}, {register};" for register, at in places)]
        buffers = {"own": result, fragment.matrix: source}
    return _case(access.split()[0] + " registers", buffers, [fragment.declaration(), own, *body])


def cases(seed: int) -> Iterator[Case]:
    numbers = itertools.count()
    fragments: dict[Fragment, None] = {}
    for a, shapes in _SHAPES.items():
        total = _SUMS.get(a, "s32")
        sums = expand("{f16,f32}.{f16,f32}") if a == "f16" else [f"{total}.{total}"]
        layouts = ["row.col"] if OPERANDS[a][0] < 8 else expand("{row,col}.{row,col}")
        modifiers = {"b1": [".xor.popc", ".and.popc"], "f64": expand("{,.rn,.rz,.rm,.rp}")}.get(
            a, ["", ".satfinite"] if total == "s32" else [""]
        )
        for shape, both, types, modifier in itertools.product(shapes, layouts, sums, modifiers):
            number = next(numbers)
            yield _product(seed, shape, a, both, types, modifier, number + number // 4)
            first, second = both.split(".")
            operands = [Fragment("a", shape, a, first), Fragment("b", shape, a, second)]
            operands += [Fragment(m, shape, types[:3], first) for m in "cd"]
            fragments |= dict.fromkeys(f for f in operands if f.type not in ("u8", "u4"))
    yield from (_registers_of(fragment, seed) for fragment in fragments)
