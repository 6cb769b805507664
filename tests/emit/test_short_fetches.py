"""The short way to a texel gives the bits of the general one, which the recordings check."""

from itertools import product

import numpy as np
import pytest

from ptxc.conformance.images import Image
from tests.conformance.cases import Arg, Case
from tests.conformance.runner import Runner

THREADS = 128
# An offset in a register takes a fetch the general way. The kernel keeps the bits that differ.
KERNEL = """.version 8.0
.target sm_80
.address_size 64
.visible .entry k(.param .u64 points, .param .u64 out, .param .u32 zero, {handles}) {{
    .reg .pred more; .reg .b32 t, o, n, differ, a<4>, b<4>, c<4>; .reg .b64 at, to, next, image;
    mov.u32 t, %tid.x; ld.param.u32 o, [zero]; mov.u32 n, 0;
    ld.param.u64 at, [points]; mad.wide.u32 at, t, 16, at;
    ld.param.u64 to, [out]; mad.wide.u32 to, t, 4, to;
NEXT:
    {choice}
    ld.global.v4.b32 {{c0, c1, c2, c3}}, [at];
    tex.{geometry}.v4.f32.f32 {{a0, a1, a2, a3}}, [image, {point}];
    tex.{geometry}.v4.f32.f32 {{b0, b1, b2, b3}}, [image, {point}], {offset};
    xor.b32 differ, a0, b0;
    lop3.b32 differ, differ, a1, b1, 0xF6; lop3.b32 differ, differ, a2, b2, 0xF6;
    lop3.b32 differ, differ, a3, b3, 0xF6;
    st.global.u32 [to], differ;
    add.u64 at, at, {threads} * 16; add.u64 to, to, {threads} * 4;
    add.u32 n, n, 1; setp.lt.u32 more, n, {count}; @more bra NEXT;
}}
"""
GEOMETRIES = {
    "1d": ((13,), "{c0}", "{o}"),
    "2d": ((13, 5), "{c0, c1}", "{o, o}"),
    "a2d": ((13, 5), "{c3, c0, c1, c1}", "{o, o}"),
    "3d": ((7, 5, 3), "{c0, c1, c2, c2}", "{o, o, o, o}"),
}
EDGES = [np.nan, np.inf, -np.inf, 1e-40, -1e-40, -0.0, 0.5, 0.498, 0.499, 1e10, -1e10, 12.5, 13, 1]


def images(geometry, random):
    formats = product(("u8", "s8", "u16", "s16", "f16", "f32"), (1, 2, 4), (False, True), (0, 1))
    for channel, channels, filters, normalized in formats:
        yield Image(
            "array",
            GEOMETRIES[geometry][0],
            channel,
            channels,
            layers=3 * (geometry == "a2d"),
            address=tuple(random.choice(["wrap", "clamp", "mirror"], 3)),
            normalized_coordinates=bool(normalized),
            normalized_read=channel[0] != "f" and (filters or random.random() < 0.7),
            linear_filter=filters,
        )


def case(geometry):
    random = np.random.default_rng(7)
    chosen, points = list(images(geometry, random)), []
    for image in chosen:
        scale = 1 if image.normalized_coordinates else np.array([*image.size, 1, 1, 1])[:4]
        values = (random.uniform(-0.3, 1.3, (THREADS, 4)) * scale).astype("<f4")
        values[:32] = random.choice(EDGES, (32, 4))
        values.view("<u4")[:, 3] = random.integers(0, 5, THREADS)
        points.append(values)
    size, names = 4 * THREADS * len(chosen), [f"h{n}" for n in range(len(chosen))]
    picks = (
        f"setp.eq.u32 more, n, {n}; @more ld.param.u64 image, [h{n}];" for n in range(len(names))
    )
    _, point, offset = GEOMETRIES[geometry]
    ptx = KERNEL.format(
        handles=", ".join(f".param .u64 {name}" for name in names),
        choice="\n".join(picks),
        geometry=geometry,
        point=point,
        offset=offset,
        threads=THREADS,
        count=len(chosen),
    )
    args = (
        Arg(True, np.array(points).tobytes()),
        Arg(True, b"\1" * size, "u32", bytes(size)),
        Arg(False, bytes(4)),
        *(Arg(True, random.bytes(image.layout()[1]), image=image) for image in chosen),
    )
    return Case(geometry, "", ptx, "k", (1, 1, 1), (THREADS, 1, 1), 0, args)


@pytest.mark.parametrize(
    ("arch", "geometries"), [("gfx1100", ("2d", "a2d")), ("gfx942", ("1d", "3d"))]
)
def test_each_format_and_filter_agrees(arch, geometries):
    with Runner(arch) as runner:
        assert [result.problem for result in runner.run(map(case, geometries))] == ["", ""]
