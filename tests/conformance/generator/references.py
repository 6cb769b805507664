"""Texture and surface references: the forms for objects, with a name for the handle.

CUDA's driver loads no kernel with a `.samplerref`, a reference as a parameter, or a query of
anything but sizes, so tests/emit/test_images.py has those, by the manual.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import replace

from ptxc.conformance.images import Image
from tests.conformance.cases import Case
from tests.conformance.generator.form import BLOCK, Form
from tests.conformance.generator.forms import images
from tests.conformance.generator.forms.images import GEOMETRIES, fetch, filled
from tests.conformance.generator.old_ptx import as_of_its_version, header

_NEW = header("8.0", "sm_70")


def _kind(form: Form) -> str:
    return "surfref" if form.image.image.resource == "surface" else "texref"


def _named(form: Form, seed: int, how: str = "", start: str = _NEW, before: str = "") -> Case:
    """`how` sets %image; without it the instruction names the reference."""
    body = how + form.body if how else form.body.replace("%image", "picture")
    image = replace(form.image, image=replace(form.image.image, reference="picture"))
    name = f"{form.name} by {'address' if how else 'name'}"
    form = replace(form, name=name, group="reference", body=body, image=image, header=start)
    return as_of_its_version(form, seed, before or f".global .{_kind(form)} picture;")


def cases(seed: int) -> Iterator[Case]:
    families = (images.formats, images.addressing, images.gathers, images.mipmaps, images.surfaces)
    forms = list({form.name: form for family in families for form in family()}.values())
    queries = [form for form in images.queries() if "sizes" in form.name]
    for form in [*forms[::5], *queries]:
        yield _named(form, seed)
    for form in [*forms[1::23], *queries[::4]]:
        yield _named(form, seed, "mov.u64 %image, picture;")
    for geometry, type in itertools.product(("1d", "2d", "3d"), ("u32", "u64")):
        form = fetch(geometry, replace(GEOMETRIES[geometry], linear_filter=True), label=type)
        coordinates = form.body[form.body.rindex("{") :]
        padded = coordinates.replace("}", ", %i0" * {"1d": 3, "2d": 2, "3d": 0}[geometry] + "}")
        form = replace(form, body=form.body.replace(coordinates, padded))
        yield _named(form, seed, start=header("1.4", "sm_13"), before=f".tex .{type} picture;")
    for resource in ("array", "surface"):
        tests = "".join(
            f"istypep.{kind} %o{k}, %image;"
            for k, kind in enumerate(("texref", "surfref", "samplerref"))
        )
        subject = filled(Image(resource, (8, 8)))
        form = Form(
            f"istypep {resource}", "", tests, ["pred"] * 3, [], threads=BLOCK, image=subject
        )
        yield _named(form, seed, "mov.u64 %image, picture;")
        either = "and.b32 %t, %x, 1; setp.eq.u32 %o0, %t, 0; @%o0 mov.u64 %image, picture;"
        yield _named(replace(form, name=f"{form.name} or an object"), seed, either)
    plain = fetch("2d", GEOMETRIES["2d"])
    for label, how, before in (
        ("or an object", ".reg .pred %p; setp.lt.u32 %p, %x, 9; @%p mov.u64 %image, picture;", ""),
        ("in a function", "call (%image), get;", ".func (.reg .b64 r) get { mov.u64 r, picture; }"),
        ("unbound", "mov.u64 %image, other;", ".global .texref other;"),
    ):
        form = replace(plain, name=f"{plain.name} {label}")
        yield _named(form, seed, how, before=f".global .texref picture; {before}")
    stated = ".global .texref picture = { width = 3, filter_mode = linear, addr_mode_0 = mirror };"
    yield _named(replace(plain, name=f"{plain.name} initialised"), seed, before=stated)
    for form in (plain, forms[0], *queries[2:4]):
        body = form.body.replace("%image", "other")
        before = f".global .{_kind(form)} picture, other;"
        yield _named(replace(form, name=f"{form.name} unbound", body=body), seed, before=before)
