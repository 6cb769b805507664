"""Containers and NUL-terminated texts in a row: a link's inputs, or what a cubin carries."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ptxc.binaries import elf, fatbin, limits, text
from ptxc.binaries.modules import Image, Module, Ptx
from ptxc.binaries.region import Region

# Just before a cubin's section table: the row, this magic and the row's size.
_CARRIED, _FOOTER = b"ptxcptx1", 16
_TABLE_OFFSET = 0x28  # of e_shoff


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


def read_module(piece: Region, name: str, depth: int = 0) -> Module:
    """A container without PTX gets that of its cubins, if they were made under `ptxc run`."""
    if not _is_container(piece, 0):
        return text.read_module(piece, name)
    module = fatbin.read_module(piece, name)
    if module.ptx or depth > limits.ARCHIVE_DEPTH:
        return module
    return replace(module, ptx=tuple(_texts_of_cubins(piece, name, depth + 1)))


def _texts_of_cubins(container: Region, name: str, depth: int) -> Iterator[Ptx]:
    """Each under its cubin's target, so that the texts of one link are chosen together."""
    for cubin in fatbin.cubins(container):
        if image := carried(Region.of_bytes(name, cubin), depth):
            target = elf.cubin_target(cubin)
            for module in image.modules:
                yield from (replace(ptx, target=target, suffix="") for ptx in module.choose(target))


def linked(row: Region, depth: int = 0) -> Image:
    numbered = enumerate(pieces(row), 1)
    modules = (read_module(each, f"{row.name}#{number}", depth) for number, each in numbered)
    return Image.linked(row.name, modules)


def carried(cubin: Region, depth: int = 0) -> Image | None:
    """What the stub loads in place of a cubin that was made under `ptxc run`."""
    table = int.from_bytes(cubin.peek(_TABLE_OFFSET, 8), "little")
    if not elf.is_cubin(cubin.peek(0, elf.IDENTITY_BYTES)) or not _FOOTER < table <= cubin.size:
        return None
    magic, size = cubin.unpack("<8sQ", table - _FOOTER, "the cubin")
    if magic != _CARRIED or not size:
        return None
    row = cubin.part(table - _FOOTER - size, size, "the cubin's PTX")
    if next(pieces(row)).size < row.size:
        return linked(row, depth)
    return Image.single(read_module(row, cubin.name, depth))


def _is_container(row: Region, offset: int) -> bool:
    return row.peek(offset, len(fatbin.MAGIC)) == fatbin.MAGIC
