"""Copies through tensor maps. One block moves a box at each of a few places, one after another."""

from __future__ import annotations

import itertools
import math
import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ptxc.conformance.tensor_maps import DRIVER_TYPES, PTX_TYPES, TensorMap
from tests.conformance.cases import UNRECORDED, Arg, Case
from tests.conformance.generator.values import column

TENSOR_BYTES = 16384
_HOMES = ("param", "global", "const", "built", "built in place", "built generic", "edited")
_REDUCTIONS = {
    "add": "u32 s32 u64 f16 bf16 f32 f32.ftz f64 tf32 tf32.ftz",
    "min": "u32 s32 u64 s64 f16 bf16",
    "max": "u32 s32 u64 s64 f16 bf16",
    "inc": "u32",
    "dec": "u32",
    **dict.fromkeys(("and", "or", "xor"), "u32 s32 u64"),
}

_KERNEL = """.version {version}
.target sm_90a
.address_size 64
{variables}
.visible .entry k(.param .u64 tensor, .param .u64 places, .param .u64 images, .param .u64 scratch,
    .param {map_type})
{{
    .shared .align 1024 .b8 tile[{room}];
    .shared .align 128 .b8 draft[128];
    .shared .align 8 .b64 arrived;
    .reg .pred %first, %p;
    .reg .b16 %blocks;
    .reg .b32 %t, %round, %at, %word, %tile, %box, %phase, %tries, %c<5>;
    .reg .b64 %tensor, %places, %images, %scratch, %map, %a, %policy;
    ld.param.u64 %tensor, [tensor];
    ld.param.u64 %places, [places];
    ld.param.u64 %images, [images];
    ld.param.u64 %scratch, [scratch];
    mov.u32 %t, %tid.x;
    mov.u32 %tile, tile;
    add.u32 %box, %tile, {shift};
    mov.b16 %blocks, 1;
    createpolicy.fractional.L2::evict_first.b64 %policy, 1.0;
    setp.eq.u32 %first, %t, 0;
    @%first mbarrier.init.shared.b64 [arrived], 1;
    {find_map}
    mov.u32 %round, 0;
NEXT:
    shl.b32 %at, %t, 2;
FILL:
    cvt.u64.u32 %a, %at;
    add.u64 %a, %a, %images;
    ld.global.b32 %word, [%a];
    add.u32 %c0, %tile, %at;
    st.shared.b32 [%c0], %word;
    add.u32 %at, %at, 128;
    setp.lt.u32 %p, %at, {room};
    @%p bra FILL;
    fence.proxy.async;
    bar.sync 0;
    ld.global.v4.b32 {{%c0, %c1, %c2, %c3}}, [%places];
    ld.global.b32 %c4, [%places+16];
    {copy}
    bar.sync 0;
    add.u64 %places, %places, 32;
    add.u64 %images, %images, {room};
    add.u32 %round, %round, 1;
    setp.lt.u32 %p, %round, {rounds};
    @%p bra NEXT;
    ret;
}}
"""

# The wait ends by itself, so that a wrong count of bytes is a wrong result and not a hang.
_LOAD = """@%first mbarrier.arrive.expect_tx.shared.b64 _, [arrived], {bytes};
    @%first {instruction};
    bar.sync 0;
    and.b32 %phase, %round, 1;
    mov.u32 %tries, 0;
WAIT:
    mbarrier.test_wait.parity.shared.b64 %p, [arrived], %phase;
    add.u32 %tries, %tries, 1;
    setp.lt.and.u32 %p, %tries, 100000, !%p;
    @%p bra WAIT;
    setp.lt.u32 %p, %tries, 100000;
    @!%p trap;
    shl.b32 %at, %t, 2;
SHOW:
    add.u32 %c0, %tile, %at;
    ld.shared.b32 %word, [%c0];
    cvt.u64.u32 %a, %at;
    add.u64 %a, %a, %images;
    st.global.b32 [%a], %word;
    add.u32 %at, %at, 128;
    setp.lt.u32 %p, %at, {room};
    @%p bra SHOW;"""

_STORE = """@%first {instruction};
    cp.async.bulk.commit_group;
    cp.async.bulk.wait_group 0;"""

_PUBLISH = """bar.sync 0;
    tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned
        [%scratch], [draft], 128;"""

_FMA = """.version 8.7
.target sm_90
.address_size 64
.visible .entry k(.param .u64 given, .param .u64 sums)
{{
    .reg .b{bits} %x<4>;
    .reg .b32 %t;
    .reg .b64 %a;
    mov.u32 %t, %tid.x;
    ld.param.u64 %a, [given];
    mad.wide.u32 %a, %t, 12, %a;
    ld.b{bits} %x0, [%a];
    ld.b{bits} %x1, [%a+4];
    ld.b{bits} %x2, [%a+8];
    {opcode} %x3, %x0, %x1, %x2;
    ld.param.u64 %a, [sums];
    mad.wide.u32 %a, %t, 4, %a;
    st.b{bits} [%a], %x3;
    ret;
}}
"""


def element_size(type: str) -> int:
    return int(re.search(r"\d+", type)[0]) // 8


@dataclass(frozen=True)
class Copy:
    action: str  # "load", "store" or a reduction
    map: TensorMap
    places: Sequence[Sequence[int]]
    home: str = "param"
    shift: int = 0  # of the box, from a multiple of 1,024 in shared memory
    form: str = ""  # a less usual spelling
    values: str = ""  # a pool for the elements; without one they count up
    version: str = "8.7"

    @property
    def counts(self) -> list[int]:
        """The bytes of a row, then the rows along each further axis."""
        m = self.map
        counts = [-(-box // step) for box, step in zip(m.box, m.steps, strict=True)]
        if not m.interleave:
            return [m.box[0] * element_size(m.type), *counts[1:]]
        return [counts[0] * 8 << m.interleave, *counts[1:-2], 1, counts[-1]]

    @property
    def room(self) -> int:
        row, *rest = self.counts
        return self.shift + math.prod(rest) * max(row, 16 << self.map.swizzle) + 255 & -128

    def instruction(self) -> str:
        rank = len(self.map.sizes)
        tensor = f"[%map, {{{', '.join(f'%c{n}' for n in range(rank))}}}]"
        hint, policy = (".L2::cache_hint", ", %policy") if "hint" in self.form else ("", "")
        tile = ".tile" if "tile" in self.form else ""
        if self.action != "load":
            name, action = (
                ("cp", "") if self.action == "store" else ("cp.reduce", f".{self.action}")
            )
            words = f"{rank}d.global.shared::cta{action}{tile}.bulk_group{hint}"
            return f"{name}.async.bulk.tensor.{words} {tensor}, [%box]{policy}"
        space = "cta" if "cta" in self.form else "cluster"
        cast, blocks = (".multicast::cluster", ", %blocks") if "cast" in self.form else ("", "")
        words = f"{rank}d.shared::{space}.global{tile}.mbarrier::complete_tx::bytes{cast}{hint}"
        copy = f"cp.async.bulk.tensor.{words} [%box], {tensor}, [arrived]{blocks}{policy}"
        if "prefetch" not in self.form:
            return copy
        early = f"cp.async.bulk.prefetch.tensor.{rank}d.L2.global{tile}{hint} {tensor}{policy}"
        return f"{early}; prefetch.tensormap [%map]; @%first {copy}"

    def replacements(self, space: str, at: str) -> str:
        m = self.map
        fields = [("global_address", "b64", "%a")]
        fields += [("global_dim", "b32", f"{n}, {size}") for n, size in enumerate(m.sizes)]
        fields += [("global_stride", "b64", f"{n}, {size}") for n, size in enumerate(m.strides)]
        if self.home != "edited":
            fields += [("box_dim", "b32", f"{n}, {size}") for n, size in enumerate(m.box)]
            fields += [("element_stride", "b32", f"{n}, {by}") for n, by in enumerate(m.steps)]
            names = ("rank", "elemtype", "interleave_layout", "swizzle_mode", "fill_mode")
            values = (len(m.sizes) - 1, PTX_TYPES.index(m.type), m.interleave, m.swizzle, m.fill)
            fields += [(name, "b32", str(value)) for name, value in zip(names, values, strict=True)]
        if "defaults" in self.form:
            fields = [field for field in fields if not re.fullmatch(r"0|\d, 1", field[2])]
        return f"add.u64 %a, %tensor, {m.offset};\n    " + "\n    ".join(
            f"@%first tensormap.replace.tile.{name}{space}.b1024.{type} [{at}], {value};"
            for name, type, value in fields
        )

    def find_map(self) -> str:
        acquire = "fence.proxy.tensormap::generic.acquire.gpu [%map], 128;"
        if self.home in ("param", "const"):
            name = "map" if self.home == "param" else "constant_map"
            return f"mov.u64 %map, {name}; cvta.{self.home}.u64 %map, %map;"
        if self.home == "global":
            return f"ld.param.u64 %map, [map]; {acquire}"
        if self.home in ("built in place", "built generic"):
            space = ".global" if self.home == "built in place" else ""
            release = "fence.proxy.tensormap::generic.release.gpu;"
            built = f"{self.replacements(space, '%scratch')}\n    {release}"
        else:
            word = "mov.b32 %word, 0;"
            if self.home == "edited":
                word = "ld.param.u64 %map, [map]; mad.wide.u32 %a, %t, 4, %map; ld.b32 %word, [%a];"
            put = "mov.u32 %at, draft; mad.lo.u32 %at, %t, 4, %at; st.shared.b32 [%at], %word;"
            changes = self.replacements(".shared::cta", "draft")
            built = f"{word} {put} bar.warp.sync -1;\n    {changes}\n    {_PUBLISH}"
        return f"{built}\n    bar.sync 0; mov.u64 %map, %scratch; {acquire}"

    def contents(self, size: int, index: int, seed: int) -> bytes:
        if not self.values:
            return (np.arange(size // 2) + 0x4000 * index + 1).astype("<u2").tobytes()
        unit = element_size(self.map.type)
        kind = self.map.type.removesuffix(".ftz").replace("tf", "f")
        count = max(size // unit, 400)
        patterns = column(f"{kind}:{self.values}", index, 2, count, seed).astype(f"<u{unit}")
        if "tf32" in self.map.type:
            patterns[5::7] = patterns[5::7] & 0xFFFFE000 | 0x1000  # ties
        return patterns.tobytes()[:size]

    def case(self, title: str, seed: int) -> Case:
        loads, rounds = self.action == "load", len(self.places)
        by_value, m = self.home in ("param", "const"), self.map
        copy = (_LOAD if loads else _STORE).format(
            bytes=math.prod(self.counts), instruction=self.instruction(), room=self.room
        )
        ptx = _KERNEL.format(
            version=self.version,
            variables=".const .align 128 .b8 constant_map[128];" * (self.home == "const"),
            map_type=".align 64 .b8 map[128]" if by_value else ".u64 map",
            room=self.room,
            shift=self.shift,
            find_map=self.find_map(),
            copy=copy,
            rounds=rounds,
        )
        if self.home == "const":
            m = replace(m, variable="constant_map")
        elif self.home == "edited":
            m = replace(m, buffer=1, sizes=(64,) * len(m.sizes), strides=(1024,) * len(m.strides))
        places = np.array([(*place, *[0] * 8)[:8] for place in self.places], "<i4")
        size = rounds * self.room
        images = b"\xee" * size if loads else self.contents(size, 1, seed)
        element = m.type.removesuffix(".ftz").replace("tf", "f")
        # Only a reduction may make a NaN of its own choice.
        element = element if self.action in _REDUCTIONS and "f" in element else "u16"
        tensor = self.contents(2048 if self.values else TENSOR_BYTES, 0, seed)
        args = (
            Arg(True, tensor, element, None if loads else UNRECORDED),
            Arg(True, places.tobytes(), "u32"),
            Arg(True, images, element, UNRECORDED if loads else None),
            Arg(True, bytes(128)),
            Arg(not by_value, bytes(128), tensor=None if "built" in self.home else m),
        )
        name = f"tensor {self.action} {len(m.sizes)}d {m.type}: {title}"
        return Case(name, "tensor", ptx, "k", (1, 1, 1), (32, 1, 1), 0, args)


def tensor(type: str, sizes: Sequence[int], box: Sequence[int], **more: object) -> TensorMap:
    """Of a tensor with a little padding after each row and each slice."""
    interleave = more.get("interleave", 0)
    stride, strides = 8 << interleave if interleave else element_size(type), []
    for size in sizes[:-1]:
        stride = stride * size + 32 & -32 if interleave == 2 else stride * size + 16 & -16
        strides.append(stride)
    more = {"steps": (1,) * len(sizes), "offset": 64} | more
    return TensorMap(0, type, tuple(sizes), tuple(strides), tuple(box), **more)


def _places(m: TensorMap, loads: bool, rng: random.Random) -> list[list[int]]:
    """The origin, and boxes that cross the far corner and an edge or two. Stores start inside."""
    unit = 1 if m.interleave else 16 // element_size(m.type)
    corner = [size - 1 for size in m.sizes]
    places = [[0] * len(m.sizes), corner, [rng.randrange(size) // 2 for size in m.sizes]]
    if loads:
        places.append([-rng.randrange(box + 1) // 2 for box in m.box])
    return [[first // unit * unit, *rest] for first, *rest in places]


def _random(rng: random.Random, rank: int, swizzle: int, stepped: bool) -> TensorMap:
    type = rng.choice([name for name in DRIVER_TYPES if "tf32" not in name and "ftz" not in name])
    unit = element_size(type)
    row = rng.choice([16 << swizzle] * 2 + [16 * rng.randint(1, 1 << (swizzle or 3))])
    most = (0, 20, 5, 3, 2)[rank - 1]
    sizes = [
        rng.randint(row // 2, 2 * row) // unit + 1,
        *rng.choices(range(2, most + 2), k=rank - 1),
    ]
    if rank == 5:
        sizes[0] = min(sizes[0], 150 // unit)
    box = [row // unit, *(rng.randint(1, most) for _ in range(rank - 1))]
    steps = (1, *(rng.choice([1, 2, 2, 3, 8]) if stepped else 1 for _ in range(rank - 1)))
    if stepped:
        box[1:] = [
            size + rng.randrange(step) for size, step in zip(box[1:], steps[1:], strict=True)
        ]
    fill = int("f" in type and rng.random() < 0.5)
    return tensor(type, sizes, box, steps=steps, swizzle=swizzle, fill=fill)


def _shapes(rng: random.Random) -> Iterator[tuple[str, Copy]]:
    homes = itertools.cycle(_HOMES)
    for action, rank, swizzle, stepped in itertools.product(
        ("load", "store"), range(1, 6), range(4), (False, True)
    ):
        m, home = _random(rng, rank, swizzle, stepped), next(homes)
        copy = Copy(action, m, _places(m, action == "load", rng), home, 128 * rng.randrange(8))
        yield f"swizzle {swizzle}, box {m.box}, steps {m.steps}, {home}", copy
    for action, interleave, rank, stepped in itertools.product(
        ("load", "store"), (1, 2), (3, 4, 5), (False, True)
    ):
        for swizzle in (0, rng.randint(1, 3)):
            type = rng.choice(["u8", "f16", "u32"])
            row = 16 // element_size(type)
            sizes, box = (row + 1, 3, 2, 2, 2)[:rank], (row, 2, 2, 2, 2)[:rank]
            steps = (3, 1, 2, 1, 1)[:rank] if stepped else (1,) * rank
            m = tensor(type, sizes, box, steps=steps, interleave=interleave, swizzle=swizzle)
            copy = Copy(action, m, _places(m, action == "load", rng), next(homes))
            yield f"interleave {interleave}, swizzle {swizzle}, steps {steps}, {copy.home}", copy


def _elements() -> Iterator[tuple[str, Copy]]:
    def of(action: str, type: str, home: str = "param", **more: int) -> Copy:
        count = 256 // element_size(type)
        m = tensor(type, (count - 3, 7), (count, 8), **more)
        return Copy(action, m, [(0, 0)], home, values="" if type == "u8" else "mixed")

    for type, home in itertools.product(DRIVER_TYPES, ("param", "built")):
        yield f"values, {home}", of("load", type, home, fill=int("f" in type))
        if "32" in type and "f" in type:
            yield f"values, {home}", of("store", type, home)
    for action, types in _REDUCTIONS.items():
        for type in types.split():
            yield "values", of(action, type)
    for rank in (1, 3, 4, 5):
        m = tensor("u32", (21, 3, 2, 2, 2)[:rank], (16, 2, 2, 1, 2)[:rank], swizzle=2)
        yield "swizzled", Copy("add", m, [(0,) * rank, (12, *[1] * (rank - 1))], "built")


def _special() -> Iterator[tuple[str, Copy]]:
    m, places = tensor("u16", (40, 9), (16, 4)), [(8, 1), (32, 7)]
    for form in ("cta", "tile hint", "cast", "cast hint", "prefetch", "prefetch tile hint cta"):
        yield form, Copy("load", m, places, form=form)
    for action in ("store", "xor"):
        yield (
            "tile hint",
            Copy(action, replace(m, type="u32", sizes=(20, 9)), places, form="tile hint"),
        )
    far = [(-(2**31), 0), (2**31 - 8, 0), (0, 2**31 - 2), (0, -(2**31)), (40, 0), (0, 9), (-16, -4)]
    yield "far outside", Copy("load", m, far)
    yield "far outside", Copy("store", m, [place for place in far if min(place) >= 0])
    huge = replace(m, sizes=(40, 2**31), strides=(0,))
    yield "2^31 rows in one place", Copy("load", huge, [(0, 2**31 - 6), (0, -2), (8, 2**30)])
    yield "rows that overlap", Copy("load", replace(m, strides=(16,)), places)
    yield "256 rows", Copy("load", tensor("u8", (16, 300), (16, 256)), [(0, 50)], "built")
    for action in ("load", "store"):
        yield "256 columns", Copy(action, tensor("u64", (300,), (256,)), [(100,)], "built")
        for type, step in (("u16", 2), ("u32", 3), ("u8", 2)):
            stepped = tensor(type, (60, 5), (48, 2), steps=(step, 1))
            yield "a step along the row", Copy(action, stepped, [(0, 0), (32, 4)])
    flat = tensor("u8", (40, 1, 3), (32, 1, 2))
    yield "fields left at zero", Copy("load", flat, [(16, 0, 1)], "built", form="defaults")
    for version in ("8.3", "8.4", "8.5"):
        yield f"strides in PTX {version}", Copy("load", m, places, "built", version=version)


def _fills_in_sums() -> Iterator[Case]:
    """`fma.oob`, on every triple of a few halves, among them the NaN that fills a box."""
    halves = (0x7FF7, 0xFFF7, 0x7FFF, 0x7FF6, 0x3C00, 0xC000, 0x8000, 0x7C00)
    triples = np.array(list(itertools.product(halves, repeat=3)), "<u2")
    words = np.stack([triples, np.roll(triples, 77, axis=0)], axis=2).tobytes()
    for type, relu in itertools.product(("f16", "bf16", "f16x2", "bf16x2"), ("", ".relu")):
        opcode, bits = f"fma.rn.oob{relu}.{type}", 32 if "x2" in type else 16
        ptx = _FMA.format(opcode=opcode, bits=bits)
        args = Arg(True, words), Arg(True, bytes(2048), type.removesuffix("x2"), UNRECORDED)
        yield Case(opcode, "tensor", ptx, "k", (1, 1, 1), (512, 1, 1), 0, args)


def cases(seed: int) -> Iterator[Case]:
    yield from _fills_in_sums()
    for title, copy in itertools.chain(_shapes(random.Random(seed)), _elements(), _special()):
        yield copy.case(title, seed)
    m = tensor("u16", (40, 9), (16, 4))
    for title, copy in (
        ("a start off 16 bytes", Copy("load", m, [(3, 1)])),
        ("a box off 128 bytes", Copy("load", m, [(8, 1)], shift=16)),
        ("a negative start", Copy("store", m, [(8, -1)])),
        ("a type without sums", Copy("add", m, [(0, 0)])),
    ):
        case = copy.case(title, seed)
        yield replace(case, args=tuple(replace(x, expected=None) for x in case.args), aborts=True)
