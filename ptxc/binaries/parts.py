"""Containers and NUL-terminated texts in a row: a link's inputs, or what a cubin carries."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ptxc.binaries import elf, fatbin, text
from ptxc.binaries.modules import Image, Module
from ptxc.binaries.region import Region


def pieces(row: Region) -> Iterator[Region]:
    offset = 0
    while offset < row.size:
        if _is_container(row, offset):
            piece = fatbin.container_at(row, offset)
        else:
            end = next(row.find_all(b"\0", offset, 1 << 16), row.size - 1)
            piece = row.part(offset, end + 1 - offset, "PTX")
        yield piece
        offset += piece.size


def read_module(piece: Region, name: str) -> Module:
    """A container without PTX gets that of its cubins, if they were made under `ptxc run`."""
    if not _is_container(piece, 0):
        return text.read_module(piece, name)
    module = fatbin.read_module(piece, name)
    if module.ptx:
        return module
    images = (carried(Region.of_bytes(name, cubin)) for cubin in fatbin.cubins(piece))
    return replace(
        module, ptx=tuple(p for image in images if image for m in image.modules for p in m.ptx)
    )


def linked(row: Region) -> Image:
    modules = (read_module(each, f"{row.name}#{n}") for n, each in enumerate(pieces(row), 1))
    return Image.linked(row.name, modules)


def carried(cubin: Region) -> Image | None:
    """What the stub loads in place of a cubin that was made under `ptxc run`."""
    if not cubin.holds(elf.PTX_SECTION.encode()):
        return None
    rows = (each.region for each in elf.read(cubin).sections if each.name == elf.PTX_SECTION)
    if (row := next(rows, None)) is None or not row.size:
        return None
    first = next(pieces(row))
    return Image.single(read_module(first, cubin.name)) if first.size == row.size else linked(row)


def _is_container(row: Region, offset: int) -> bool:
    return row.peek(offset, len(fatbin.MAGIC)) == fatbin.MAGIC
