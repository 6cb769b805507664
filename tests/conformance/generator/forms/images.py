"""Texture fetches and surface accesses, over geometries, formats and sampler settings."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import MISSING, fields, replace

import numpy as np

from ptxc.conformance.images import ADDRESS_MODES, Image
from tests.conformance.cases import UNRECORDED, Arg, Case
from tests.conformance.generator.form import BLOCK, Form, case, expand, registers
from tests.conformance.generator.values import column, packed

CHANNELS = ("u8", "s8", "u16", "s16", "u32", "s32", "f16", "f32")
GEOMETRIES = {
    "1d": Image("array", (13,)),
    "2d": Image("array", (7, 5)),
    "3d": Image("array", (5, 4, 3)),
    "a1d": Image("array", (9,), layers=3),
    "a2d": Image("array", (6, 5), layers=3),
    "cube": Image("array", (4, 4), cube=True, normalized_coordinates=True),
    "acube": Image("array", (4, 4), cube=True, layers=2, normalized_coordinates=True),
}
BORDER = (0.25, -3.5, 0.7, 100.0)
ODD_BORDER = (-0.3, 1e6, 1.1e-6, 0.0021)


def filled(image: Image, pool: str = "") -> Arg:
    """The image with random texels."""
    size = image.layout()[1]
    spec = f"{image.channel}:{pool or 'within4'}" if image.channel[0] == "f" else "u32:any"
    return Arg(True, packed(column(spec, 0, 1, size, 1), spec)[:size], image=image)


def numbered(image: Image) -> Arg:
    """A half-precision image whose texels hold the number of their level."""
    counts = [level.width * level.height * level.slices for level in image.layout()[0]]
    return Arg(
        True, np.repeat(np.arange(image.levels), counts).astype("<f2").tobytes(), image=image
    )


def _name(op: str, image: Image) -> str:
    words = [op, image.resource, f"{image.channel}x{image.channels}"]
    for field in fields(image)[6:]:
        value = getattr(image, field.name)
        if field.default is not MISSING and value != field.default:
            parts = dict.fromkeys(map(str, value)) if isinstance(value, tuple) else [field.name]
            words.append(field.name if field.name == "border" else "/".join(parts))
    return " ".join(words)


def _coordinates(geometry: str, image: Image, t: str) -> list[str]:
    """Pools that reach well past each end of the image."""
    layer = [f"u32:below{image.layers + 2}"] if geometry[0] == "a" else []
    if image.cube:
        return [*layer, *["f32:from-1to1"] * 3]
    if image.normalized_coordinates and t == "f32":
        return layer + ["f32:from-1.5to2.5"] * len(image.size)
    return layer + [f"{t}:from-2to{extent + 2}" for extent in image.size]


def _vector(start: int, count: int) -> str:
    """Three coordinates are written as four."""
    return (
        "{"
        + ", ".join(f"%i{start + min(k, count - 1)}" for k in range(4 if count == 3 else count))
        + "}"
    )


def _result(image: Image) -> str:
    return "f32" if image.normalized_read or image.channel[0] == "f" else image.channel[0] + "32"


def fetch(
    geometry: str,
    image: Image,
    t: str = "f32",
    *,
    op: str = "tex",
    result: str = "",
    tail: str = "",
    more: Sequence[str] = (),
    at: Sequence[str] = (),
    label: str = "",
    pool: str = "",
) -> Form:
    """`tail` follows the address, and names the inputs in `more` as %m0..."""
    result = result or _result(image)
    count = 2 if result == "f16x2" else 4
    ins = list(at) or _coordinates(geometry, image, t)
    for k in range(len(more)):
        tail = tail.replace(f"%m{k}", f"%i{len(ins) + k}")
    spelling = f"{op}.{geometry}.v{count}.{result}.{t}"
    body = f"{spelling} {registers('o', 0, count)}, [%image, {_vector(0, len(ins))}]{tail};"
    name = f"{_name(spelling, image)} {label}".strip()
    return Form(
        name,
        "texture",
        body,
        [result] * count,
        [*ins, *more],
        threads=BLOCK,
        image=filled(image, pool),
    )


def formats() -> Iterator[Form]:
    for channel, channels in itertools.product(CHANNELS, (1, 2, 4)):
        image = Image("linear", (100,), channel, channels)
        yield fetch("1d", image, "s32", at=["s32:from-20to120"], pool="mixed")
        small = channel[0] != "f" and channel[1:] != "32"
        if small:
            yield fetch("1d", replace(image, normalized_read=True), "s32")
        image = Image(
            "pitched" if channels == 2 else "array",
            (7, 5),
            channel,
            channels,
            address=("border",) * 3,
            border=BORDER,
        )
        yield fetch("2d", image)
        if small:
            image = replace(image, normalized_read=True)
            yield fetch("2d", image)
        if small or channel[0] == "f":
            yield fetch("2d", replace(image, linear_filter=True))
    for channels, linear in itertools.product((1, 2, 4), (False, True)):
        yield fetch(
            "2d",
            Image(
                "array",
                (16, 8),
                "u8",
                channels,
                normalized_read=True,
                srgb=True,
                linear_filter=linear,
            ),
        )
    for channel, linear in itertools.product(("u8", "s8", "s16", "f16"), (False, True)):
        image = Image("array", (7, 5), channel, 4, address=("border",) * 3, border=ODD_BORDER)
        image = replace(image, linear_filter=linear, normalized_read=linear and channel != "f16")
        yield fetch("2d", image, label="odd")
        if image.normalized_read and channel == "u8":
            yield fetch("2d", replace(image, srgb=True, border=BORDER))
            yield fetch("2d", replace(image, srgb=True, border=BORDER, linear_filter=False))
    every = Image("linear", (256,), "u8", 4, normalized_read=True, srgb=True)
    yield replace(
        fetch("1d", every, "s32"),
        image=Arg(True, bytes(k // 4 for k in range(1024)), image=every),
        threads=2 * BLOCK,
        columns=lambda rng, n: [rng.permutation(n)],
    )
    for result, channel, linear in itertools.product(
        ("f16", "f16x2"), ("f16", "f32", "u8"), (False, True)
    ):
        image = Image(
            "array", (7, 5), channel, 4, normalized_read=channel == "u8", linear_filter=linear
        )
        yield fetch("2d", image, result=result)
    for channel, result in (("f32", "s32"), ("s32", "f32"), ("s8", "u32"), ("u16", "f32")):
        yield fetch("1d", Image("linear", (100,), channel, 2), "s32", result=result)
    yield fetch("1d", Image("linear", (100,)))
    yield fetch(
        "1d",
        Image("linear", (100,), address=("border",) * 3, border=BORDER),
        "s32",
        at=["s32:mixed"],
    )
    for geometry, channel in (("1d", "f32"), ("2d", "f32"), ("2d", "f16")):
        image = replace(GEOMETRIES[geometry], channel=channel, channels=2, linear_filter=True)
        yield fetch(geometry, image, label="on edge texels", pool="mixed")


def addressing() -> Iterator[Form]:
    for geometry, base in GEOMETRIES.items():
        modes = [(mode,) * 3 for mode in ADDRESS_MODES] + [("mirror", "border", "wrap")]
        for address, normalized, linear in itertools.product(modes, (False, True), (False, True)):
            rare = address[0] != "clamp" and (base.layers or base.cube)
            if (base.cube and not normalized) or (rare and not (normalized and linear)):
                continue
            image = replace(
                base,
                address=address,
                normalized_coordinates=normalized,
                linear_filter=linear,
                border=BORDER,
            )
            yield fetch(geometry, image)
        if not base.cube:
            for address, normalized in itertools.product(modes[1::2], (False, True)):
                image = replace(
                    base, channel="s32", address=address, normalized_coordinates=normalized
                )
                yield fetch(geometry, image, "s32")
            count = len(base.size)
            offsets = (
                ", {"
                + ", ".join(f"%m{min(k, count - 1)}" for k in range(4 if count == 3 else count))
                + "}"
            )
            for t, linear in (("f32", False), ("f32", True), ("s32", False)):
                image = replace(base, linear_filter=linear)
                yield fetch(
                    geometry, image, t, tail=offsets, more=["s32:from-8to8"] * count, label="offset"
                )
    for mode, linear in itertools.product(ADDRESS_MODES, (False, True)):
        image = Image(
            "array",
            (13,),
            address=(mode,) * 3,
            normalized_coordinates=mode != "clamp",
            linear_filter=linear,
            border=BORDER,
        )
        yield fetch("1d", image, at=["f32"], label="at edge coordinates")
        yield fetch("1d", replace(image, size=(3001,), channel="f16"), label="wide")
    for size in ((8192,), (8193,), (2, 9001)):  # coordinates gain a bit in large images
        image = Image("array", size, "u8", address=("wrap",) * 3, normalized_coordinates=True)
        yield fetch(
            f"{len(size)}d",
            replace(image, normalized_read=True, linear_filter=True),
            label=f"of {size}",
        )
    yield fetch("2d", replace(GEOMETRIES["2d"], linear_filter=True), "s32")
    yield fetch("1d", GEOMETRIES["2d"], at=["f32:from-2to9"], label="of a 2D image")
    yield fetch(
        "2d", GEOMETRIES["1d"], at=["f32:from-2to15", "f32:from-1to2"], label="of a 1D image"
    )
    yield fetch(
        "a2d",
        GEOMETRIES["a2d"],
        at=["u32:mixed", "f32:from0to6", "f32:from0to5"],
        label="any layer",
    )
    large, far = Image("array", (50, 50), "f16"), ["s32:from-80to80"] * 2
    for op in ("tex", "tld4.r"):
        yield fetch("2d", large, op=op, tail=", {%m0, %m1}", more=far, label="far offset")
    resident = fetch("2d", GEOMETRIES["2d"], label="resident")
    yield replace(
        resident, body=resident.body.replace("},", "}|%o4,", 1), outs=[*resident.outs, "pred"]
    )
    for op, linear in itertools.product(("tex", "tld4.r"), (False, True)):
        image = replace(GEOMETRIES["2d"], linear_filter=linear)
        yield fetch("2d", image, op=op, tail=", %m0", more=["f32:within4"], label="depth compare")


def two_textures(seed: int) -> Iterator[Case]:
    """Each thread picks one of two handles."""
    second = Image("array", (9, 4), "u8", 2, normalized_read=True, linear_filter=True)
    linear = Image("linear", (20,), "f16", 4)
    for form, other in (
        (fetch("2d", GEOMETRIES["2d"]), second),
        (fetch("1d", Image("linear", (30,)), "s32"), linear),
    ):
        pick = (
            ".reg .pred %p; and.b32 %t, %x, 5; setp.eq.u32 %p, %t, 1; "
            "@%p ld.param.u64 %image, [p_other];"
        )
        made = case(replace(form, name=f"{form.name} or another", body=pick + form.body), seed)
        ptx = made.ptx.replace("p_image)", "p_image, .param .u64 p_other)")
        yield replace(made, ptx=ptx, args=(*made.args, filled(other)))


def gathers() -> Iterator[Form]:
    for part, (channel, channels) in itertools.product("rgba", (("f32", 4), ("s8", 2))):
        yield fetch("2d", Image("array", (7, 5), channel, channels), op=f"tld4.{part}")
    for mode in ADDRESS_MODES:
        image = Image(
            "array",
            (7, 5),
            "u8",
            2,
            address=(mode,) * 3,
            normalized_coordinates=True,
            normalized_read=True,
            border=BORDER,
        )
        yield fetch("2d", image, op="tld4.g")
    for geometry in ("a2d", "cube", "acube"):
        yield fetch(geometry, GEOMETRIES[geometry], op="tld4.r")
    yield fetch(
        "2d",
        GEOMETRIES["2d"],
        op="tld4.r",
        tail=", {%m0, %m1}",
        more=["s32:from-8to8"] * 2,
        label="offset",
    )


def mipmaps() -> Iterator[Form]:
    sizes = {
        "1d": (20,),
        "2d": (16, 10),
        "3d": (8, 8, 8),
        "a1d": (16,),
        "a2d": (8, 8),
        "cube": (8, 8),
        "acube": (8, 8),
    }
    level = {"op": "tex.level", "tail": ", %m0", "more": ["f32:from-1to5"]}
    for geometry, size in sizes.items():
        base = replace(
            GEOMETRIES[geometry],
            resource="mipmapped",
            size=size,
            channel="f16",
            levels=4,
            normalized_coordinates=True,
            level_range=(0.0, 0.0, 3.0),
        )
        yield fetch(geometry, base, **level)
        yield fetch(
            geometry,
            replace(base, linear_filter=True, linear_levels=True),
            **level,
        )
        count = 3 if base.cube else len(size)
        slopes = [
            ", {"
            + ", ".join(f"%m{start + min(k, count - 1)}" for k in range(4 if count == 3 else count))
            + "}"
            for start in (0, count)
        ]
        # The hardware estimates the level from the slopes, to about one step of its 256.
        blended = replace(base, linear_levels=True)
        sloped = fetch(
            geometry,
            blended,
            op="tex.grad",
            tail="".join(slopes),
            more=["f32:within0.3"] * 2 * count,
        )
        yield replace(sloped, image=numbered(blended), atol=3 / 256)
        if geometry == "2d":
            yield fetch(geometry, base)
            yield fetch(geometry, base, op="tex.base")
            bordered = replace(base, address=("border", "wrap", "clamp"), border=BORDER)
            yield fetch(
                geometry, bordered, "s32", op="tex.level", tail=", %m0", more=["s32:below4"]
            )
            yield fetch(geometry, base, "s32", op="tex.level", tail=", %m0", more=["s32:from-1to6"])
            yield fetch(geometry, replace(base, linear_levels=True), **level)
            yield fetch(
                geometry,
                replace(base, channel="f32", linear_levels=True),
                **level,
            )
            limited = replace(base, level_range=(0.75, 0.5, 2.25), linear_levels=True)
            yield fetch(geometry, limited, **level)
            yield fetch(geometry, limited)
            yield fetch(geometry, GEOMETRIES["2d"], **level)
            yield fetch(
                geometry,
                GEOMETRIES["2d"],
                op="tex.grad",
                tail="".join(slopes),
                more=["f32:within3"] * 4,
            )
            for query in ("width", "height", "depth"):
                body = f"txq.level.{query}.b32 %o0, [%image], %i0;"
                yield Form(
                    f"txq.level.{query}",
                    "texture",
                    body,
                    ["u32"],
                    ["u32:below4"],
                    threads=BLOCK,
                    image=filled(base),
                )


def queries() -> Iterator[Form]:
    images = {
        **GEOMETRIES,
        "linear": Image("linear", (100,), "s16", 2),
        "pitched": Image("pitched", (7, 5), "u8", 4, normalized_read=True),
        "mipmapped": Image(
            "mipmapped",
            (16, 8),
            "f16",
            levels=3,
            address=("wrap", "mirror", "border"),
            normalized_coordinates=True,
            linear_filter=True,
        ),
    }
    # NVIDIA's driver refuses a kernel that asks a handle for anything but its sizes.
    for label, image in images.items():
        asked = [("txq", "texture", image)]
        if image.resource == "array" and not image.cube:
            asked.append(("suq", "surface", replace(image, resource="surface")))
        for op, group, subject in asked:
            body = "".join(
                f"{op}.{size}.b32 %o{k}, [%image];"
                for k, size in enumerate(("width", "height", "depth"))
            )
            yield Form(
                f"{op} sizes of {label}",
                group,
                body,
                ["u32"] * 3,
                [],
                threads=BLOCK,
                image=filled(subject),
            )
    for resource in ("array", "surface"):
        body = (
            "istypep.texref %o0, %image; istypep.surfref %o1, %image; "
            "istypep.samplerref %o2, %image;"
        )
        yield Form(
            f"istypep {resource}",
            "texture",
            body,
            ["pred"] * 3,
            [],
            threads=BLOCK,
            image=filled(Image(resource, (8, 8))),
        )


def _surface(
    op: str, geometry: str, channel: str, channels: int, unit: int, values: Sequence[str]
) -> Form:
    """An access whose x counts `unit`s. No two threads store to one place, in bounds or clamped."""
    image = replace(GEOMETRIES[geometry], resource="surface", channel=channel, channels=channels)
    loads, reduces = op.startswith("suld"), op.startswith("sured")
    if not loads:
        image = replace(image, size={1: (160,), 2: (16, 10), 3: (8, 5, 4)}[len(image.size)])
    extents = [image.layers] * bool(image.layers) + list(image.size)
    x = int(bool(image.layers))
    if unit > 1 or ".b." in op:
        extents[x] = extents[x] * image.texel_bytes // unit
    slack = 0 if op.endswith("trap") else 1

    def columns(rng, n):
        spans = [range(-slack * (k >= x), extent + slack) for k, extent in enumerate(extents)]
        places = rng.permutation(list(itertools.product(*spans)))
        if op.endswith("clamp") and op.startswith("sust"):
            places = {
                tuple(place.clip(0, [extent - 1 for extent in extents])): place for place in places
            }
            places = rng.permutation(list(places.values()))
        places = places[:n] if len(places) >= n else places[rng.integers(0, len(places), n)]
        places[:, x] *= unit
        return [
            *places.astype("i8").view("u8").T,
            *(column(t, k, 1, n, 1) for k, t in enumerate(values) if not loads),
        ]

    address = f"[%image, {_vector(0, len(extents))}]"
    data = (
        f"%i{len(extents)}"
        if reduces
        else registers("o" if loads else "i", 0 if loads else len(extents), len(values))
    )
    body = f"{op} {data}, {address};" if loads else f"{op} {address}, {data};"
    subject = filled(image) if loads else replace(filled(image), expected=UNRECORDED)
    ins = ["s32"] * len(extents) + ([] if loads else list(values))
    return Form(
        f"{op} {channel}x{channels}",
        "surface",
        body,
        list(values) if loads else [],
        ins,
        threads=BLOCK,
        columns=columns,
        image=subject,
    )


def surfaces() -> Iterator[Form]:
    shapes = {
        "b8": ("u8", 1),
        "b16": ("u16", 1),
        "b32": ("u32", 1),
        "b64": ("u32", 2),
        "v2.b8": ("u8", 2),
        "v2.b16": ("u16", 2),
        "v2.b32": ("u32", 2),
        "v2.b64": ("u32", 4),
        "v4.b8": ("u8", 4),
        "v4.b16": ("u16", 4),
        "v4.b32": ("f32", 4),
    }
    modes = ("trap", "clamp", "zero")
    chosen = list(itertools.product(("1d", "2d", "3d", "a1d", "a2d"), ["b32"], modes))
    chosen += [("2d", shape, modes[k % 3]) for k, shape in enumerate(shapes) if shape != "b32"]
    for name, (geometry, shape, mode) in itertools.product(("suld", "sust"), chosen):
        count, t = int(shape[1]) if "." in shape else 1, shape.split(".")[-1]
        values = [f"b{max(int(t[1:]), 16)}:any"] * count
        yield _surface(
            f"{name}.b.{geometry}.{shape}.{mode}",
            geometry,
            *shapes[shape],
            count * int(t[1:]) // 8,
            values,
        )
    for op in expand("{suld,sust}.b.2d.b32.{clamp,zero}"):
        yield _surface(op, "2d", "u32", 4, 4, ["b32:any"])
    yield _surface("suld.b.2d.cg.b32.zero", "2d", "u32", 1, 4, ["b32"])
    for channel, (vector, channels) in itertools.product(
        CHANNELS, (("", 1), (".v2", 4), (".v4", 2))
    ):
        values = ["f32:mixed" if channel[0] == "f" else "b32:mixed"] * int(vector[2:] or 1)
        yield _surface(f"sust.p.2d{vector}.b32.zero", "2d", channel, channels, 1, values)
    reductions = (
        expand("{add,min,max}.2d.{u32,s32,u64}.zero")
        + expand("{min,max}.2d.s64.clamp")
        + expand("{and,or}.{1d,3d}.b32.trap")
    )
    for op in reductions:
        _, geometry, t, _ = op.split(".")
        words = int(t[1:]) // 32
        yield _surface(f"sured.b.{op}", geometry, "u32", words, 4 * words, [t + ":any"])
    for op, channel in itertools.product(("add", "min", "max"), ("u32", "s32")):
        yield _surface(f"sured.p.{op}.2d.b32.zero", "2d", channel, 1, 1, ["b32:any"])
