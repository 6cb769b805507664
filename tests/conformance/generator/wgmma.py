"""`wgmma`. Shared memory is full of small numbers, so any descriptor gives an exact product.

Each block multiplies by its own pair of descriptors, which it reads from memory unless the case
has them as constants.
"""

from __future__ import annotations

import itertools
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ptxc.conformance.tensor_maps import TensorMap
from tests.conformance.cases import UNRECORDED, Arg, Case
from tests.conformance.generator import cuda_programs
from tests.conformance.generator.values import float_bits

_ROOM = 16384
_DEPTHS = {"f16": 16, "bf16": 16, "tf32": 8, "e4m3": 32, "e5m2": 32, "s8": 32, "u8": 32, "b1": 256}
_FP8 = {"e4m3": [0, 0x38, 0x40, 0xB8, 0xC0], "e5m2": [0, 0x3C, 0x40, 0xBC, 0xC0]}
_TYPES = (
    *("f32.f16.f16", "f16.f16.f16", "f32.bf16.bf16", "f32.tf32.tf32"),
    *(f"{d}.{a}.{b}" for d in ("f32", "f16") for a in _FP8 for b in _FP8),
    *(f"s32.{a}.{b}" for a in ("s8", "u8") for b in ("s8", "u8")),
    "s32.b1.b1",
)

_KERNEL = """.version 8.7
.target sm_90a
.address_size 64
.visible .entry k(.param .u64 a, .param .u64 b, .param .u64 own, .param .u64 choices,
    .param .u64 sums)
{bounds}
{{
    .shared .align 1024 .b8 tiles[{both}];
    .reg .pred %p, %keep;
    .reg .b32 %t, %n, %at, %x, %base, %block, %meta, %w<4>, %a<4>, %d<{count}>;
    .reg .b64 %from, %to, %first, %second, %wide, %da, %db;
    mov.u32 %t, %tid.y;
    mov.u32 %n, %ntid.x;
    mov.u32 %x, %tid.x;
    mad.lo.u32 %t, %t, %n, %x;
    mov.u32 %block, %ctaid.x;
    mov.u32 %base, tiles;
    ld.param.u64 %first, [a];
    ld.param.u64 %second, [b];
    shl.b32 %at, %t, 4;
FILL:
    cvt.u64.u32 %wide, %at;
    add.u32 %x, %base, %at;
    add.u64 %from, %first, %wide;
    ld.global.v4.b32 {{%w0, %w1, %w2, %w3}}, [%from];
    st.shared.v4.b32 [%x], {{%w0, %w1, %w2, %w3}};
    add.u64 %from, %second, %wide;
    ld.global.v4.b32 {{%w0, %w1, %w2, %w3}}, [%from];
    st.shared.v4.b32 [%x+{room}], {{%w0, %w1, %w2, %w3}};
    add.u32 %at, %at, {threads} * 16;
    setp.lt.u32 %p, %at, {room};
    @%p bra FILL;
    fence.proxy.async;
    bar.sync 0;
    mad.wide.u32 %from, %t, 16, %first;
    ld.global.v4.b32 {{%a0, %a1, %a2, %a3}}, [%from];
    ld.param.u64 %from, [choices];
    mad.wide.u32 %from, %block, 16, %from;
    {descriptors}
    shr.u32 %x, %base, 4;
    cvt.u64.u32 %wide, %x;
    add.u64 %da, %da, %wide;
    add.u64 %db, %db, %wide;
    ld.param.u64 %from, [own];
    mad.wide.u32 %from, %t, 32, %from;
    ld.global.b32 %meta, [%from+28];
    {start}
    setp.ne.u32 %keep, %block, 1;
    wgmma.fence.sync.aligned;
    {products}
    wgmma.commit_group.sync.aligned;
    wgmma.wait_group.sync.aligned 0;
    ld.param.u64 %to, [sums];
    mad.lo.u32 %x, %block, {threads}, %t;
    mad.wide.u32 %to, %x, {count} * 4, %to;
    {finish}
    ret;
}}
"""


def _numbers(type: str, size: int, rng: np.random.Generator, pool: Sequence[float] = ()) -> bytes:
    if type in _FP8:
        return rng.choice(_FP8[type], size).astype("u1").tobytes()
    if type in ("s8", "u8"):
        return rng.choice([0, 1, 127, 128, 255], size).astype("u1").tobytes()
    if type == "b1":
        return rng.bytes(size)
    if type == "s32":
        return rng.choice(pool or range(-2, 3), size // 4).astype("<i4").tobytes()
    unit = 4 if "32" in type else 2
    bits = float_bits(rng.choice(pool or range(-2, 3), size // unit), type.replace("tf", "f"))
    if type == "tf32":  # bits that must not count
        bits |= rng.choice([0, 0x1FFF], bits.size).astype("u8")
    return bits.astype(f"<u{unit}").tobytes()


def descriptor(start: int, leading: int, stride: int, swizzle: int, base: int = 0) -> int:
    return start >> 4 | leading >> 4 << 16 | stride >> 4 << 32 | base << 49 | swizzle << 62


def _any_descriptor(rng: random.Random, swizzle: int, rows: int, odd: bool) -> int:
    """With `odd`, it starts anywhere in the swizzle's pattern, and has a base offset."""
    unit = 16 if odd or not swizzle else 1024
    reach = (_ROOM - 6144) // max(rows // 8, 4)
    if reach < unit:
        unit = 128
    leading, stride = (unit * rng.randint(1, max(reach // unit // 2, 1)) for _ in range(2))
    start = 16 * rng.randrange(64) if odd or not swizzle else 32 * rng.randrange(4 >> swizzle - 1)
    return descriptor(start, leading, stride, swizzle, rng.randrange(8) if odd else 0)


@dataclass(frozen=True)
class Product:
    types: str
    n: int = 16
    registers: bool = False  # A is in them
    transposed: tuple[int, int] = (0, 0)
    scales: tuple[int, int] = (1, 1)
    keep: str = "%keep"  # in every block but the second
    selector: int | None = None  # of a sparse product
    saturates: bool = False
    swizzles: Sequence[int] = (0, 1, 2, 3)  # of each block's B; A has the next
    odd: bool = False
    constant: bool = False
    block: tuple[int, int] = (128, 1)
    repeats: int = 1
    pool: Sequence[float] = ()

    @property
    def count(self) -> int:
        return self.n // (4 if self.types.startswith("f16") else 2)

    def instruction(self) -> str:
        d, a, _ = self.types.split(".")
        sparse = self.selector is not None
        words = [
            "wgmma.mma_async",
            *["sp"] * sparse,
            f"sync.aligned.m64n{self.n}k{_DEPTHS[a] << sparse}",
        ]
        words += [*["satfinite"] * self.saturates, self.types, *["and.popc"] * (a == "b1")]
        operands = ["{" + ", ".join(f"%d{n}" for n in range(self.count)) + "}"]
        operands += ["{%a0, %a1, %a2, %a3}" if self.registers else "%da", "%db"]
        operands += [*["%meta", self.selector] * sparse, self.keep, *self.scales * (d != "s32")]
        if a in ("f16", "bf16"):
            operands += self.transposed[self.registers :]
        return f"{'.'.join(words)} {', '.join(map(str, operands))};"

    def case(self, title: str, seed: int) -> Case:
        d, a, b = self.types.split(".")
        opcode = (
            self.instruction().split()[0].replace(".mma_async", "").replace(".sync.aligned", "")
        )
        name = f"{opcode}: A in {'registers' if self.registers else 'memory'}, {title}"
        rng, threads = random.Random(f"{seed} {name}"), self.block[0] * self.block[1]
        choices = [
            (
                _any_descriptor(rng, (swizzle + 1) % 4, 64, self.odd),
                _any_descriptor(rng, swizzle, self.n, self.odd) + (_ROOM >> 4),
            )
            for swizzle in self.swizzles
        ]
        descriptors = "ld.global.v2.b64 {%da, %db}, [%from];"
        if self.constant:
            descriptors = "mov.b64 %da, {:#x}; mov.b64 %db, {:#x};".format(*choices[0])
        sums = range(self.count)
        ptx = _KERNEL.format(
            bounds=f".reqntid {self.block[0]}, {self.block[1]}" * self.constant,
            room=_ROOM,
            both=2 * _ROOM,
            count=self.count,
            threads=threads,
            descriptors=descriptors,
            start="\n    ".join(f"ld.global.b32 %d{n}, [%from+{n % 7 * 4}];" for n in sums),
            products="\n    ".join([self.instruction()] * self.repeats),
            finish="\n    ".join(f"st.global.b32 [%to+{4 * n}], %d{n};" for n in sums),
        )
        streams = [np.random.default_rng([seed, index]) for index in range(3)]
        limits = (2**31 - 9000, 9000 - 2**31, 0) if self.saturates else ()
        own = np.frombuffer(_numbers(d, 32 * threads, streams[2], limits), "<u4").copy()
        nibbles = streams[2].choice([4, 14] if a == "tf32" else [4, 8, 9, 12, 13, 14], (threads, 8))
        own[7::8] = (nibbles << np.arange(0, 32, 4)).sum(axis=1)
        element = d.replace("s", "u")
        args = (
            Arg(True, _numbers(a, _ROOM, streams[0], self.pool)),
            Arg(True, _numbers(b, _ROOM, streams[1], self.pool)),
            Arg(True, own.tobytes()),
            Arg(True, np.array(choices, "<u8").tobytes()),
            Arg(True, bytes(len(choices) * threads * self.count * 4), element, UNRECORDED),
        )
        return Case(name, "wgmma", ptx, "k", (len(choices), 1, 1), (*self.block, 1), 0, args)


def _products() -> Iterator[tuple[str, Product]]:
    turn = itertools.count()
    for types, registers in itertools.product(_TYPES, (False, True)):
        a, plain = types.split(".")[1], Product(types, registers=registers)
        few = replace(plain, n=8, swizzles=[next(turn) % 4 for _ in range(2)][::-1])
        yield "each swizzle", plain if types in _TYPES[:5] else few
        if a != "b1":
            selectors = range(1 if "8" in a or a in _FP8 else 2)
            for selector in selectors:
                sparse = replace(plain if types in _TYPES[:5] else few, n=8, selector=selector)
                yield f"selector {selector}", sparse
        if a in ("s8", "u8"):
            yield "near the limits", replace(few, saturates=True)
            yield "near the limits", replace(few, saturates=True, selector=0)
        elif a != "b1":
            scales = [(-1, 1), (1, -1), (-1, -1)][next(turn) % 3]
            yield f"scales {scales}", replace(few, scales=scales)
    for types, transposed in itertools.product(_TYPES[:3], ((0, 1), (1, 0), (1, 1))):
        n = 80 if types == _TYPES[0] and transposed == (0, 1) else 16
        yield f"transposed {transposed}", Product(types, n, transposed=transposed)
    halves = Product("f32.f16.f16")
    yield "transposed B", replace(halves, registers=True, transposed=(0, 1))
    yield "transposed", replace(halves, transposed=(1, 1), selector=1)
    for transposed, selector in itertools.product(((0, 0), (1, 1)), (None, 0)):
        odd = replace(halves, n=16, transposed=transposed, selector=selector, odd=True)
        yield f"base offsets, transposed {transposed}", replace(odd, swizzles=[0, 1, 2, 3] * 2)
    for swizzle, transposed in itertools.product(range(4), ((0, 0), (1, 1))):
        known = replace(halves, n=32, transposed=transposed, swizzles=[swizzle], constant=True)
        yield f"constant swizzle {swizzle}, transposed {transposed}", replace(known, repeats=2)
    for types, n in zip(itertools.cycle(_TYPES[:5]), (24, 40, 56, 64, 104, 128, 248, 256)):
        yield "wide", Product(types, n, swizzles=[n // 8 % 4], constant=n > 100)
    for types, n in (("s32.s8.s8", 24), ("s32.u8.s8", 48), ("s32.s8.s8", 256), ("s32.b1.b1", 48)):
        yield "wide", Product(types, n, swizzles=[1])
    yield "wide", replace(halves, n=256, transposed=(0, 1), swizzles=[1], constant=True)
    for keep in ("0", "1"):
        yield f"scale-d {keep}", replace(halves, keep=keep, swizzles=[1])
    for block in ((256, 1), (32, 8), (16, 8)):
        yield f"block {block}", replace(halves, block=block, swizzles=[1])
    rare = (*[1, -1, 2, 0, -0.0] * 30, np.inf, -np.inf, np.nan)
    for types, selector in itertools.product(_TYPES[:3], (None, 0)):
        yield (
            "infinities",
            Product(types, scales=(-1, 1), swizzles=[1, 2], pool=rare, selector=selector),
        )
    for scales in ((1, 1), (-1, 1)):
        yield f"zeros, scales {scales}", replace(halves, scales=scales, swizzles=[1, 1], pool=(0,))


def cases(seed: int) -> Iterator[Case]:
    yield from (product.case(title, seed) for title, product in _products())
    # These take, as their third parameter, a map of their input in rows of 64 halves.
    rows = TensorMap(0, "f16", (64, 1024), (128,), (64, 64), (1, 1), swizzle=3)
    for case in cuda_programs.from_file("warpgroups", seed):
        given, result = case.args
        yield replace(
            case,
            args=(
                given,
                replace(result, data=result.data[:32768]),
                Arg(False, bytes(128), tensor=rows),
            ),
        )
