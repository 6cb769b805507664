"""Fatbin containers: their entries, and the PTX inside them."""

from __future__ import annotations

import re
import struct
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from ptxc.binaries import compression, limits
from ptxc.binaries.modules import Module, Ptx
from ptxc.binaries.region import BinaryError, Region

MAGIC = b"\x50\xed\x55\xba"
SIGNATURE = MAGIC + b"\x01\x00\x10\x00"  # with the version and the header's size
_HEADER = "<4sHHQ"
_ENTRY = struct.Struct("<HHIQIIHHIIIQQQ")
_SHORTEST_ENTRY = 48  # early toolkits end the header after the flags
_PTX, _CUBIN, _LTO = 1, 2, 8
_EMPTY_CUBIN_BYTES = 1 << 14
_CONTENT = re.compile(rb"\.text\.|\.nv\.global|\.nv\.constant")  # the names of a cubin's sections
_LZ4, _ZSTD, _SPECIFIC, _FAMILY = 0x2000, 0x8000, 0x100000, 0x200000


def container_at(region: Region, offset: int) -> Region:
    magic, version, header, size = region.unpack(_HEADER, offset, "the fatbin's header")
    if magic != MAGIC:
        raise region.error(offset, f"expected a fatbin and found the bytes {magic.hex(' ')}")
    if version != 1 or header < 16:
        message = f"unknown kind of fatbin: version {version}, with a header of {header} bytes"
        raise region.error(offset, message)
    return region.part(offset, header + size, "the fatbin")


def containers(region: Region) -> Iterator[Region | BinaryError]:
    """Of a file or section that holds only containers and padding. Damage hides no later one."""
    offset = 0
    while (offset := _skip_padding(region, offset)) < region.size:
        try:
            container = container_at(region, offset)
        except BinaryError as error:
            yield error
            offset = next(region.find_all(SIGNATURE, offset + 1, 1 << 16), region.size)
        else:
            yield container
            offset += container.size


def _skip_padding(region: Region, offset: int) -> int:
    while chunk := region.peek(offset, 4096):
        if rest := chunk.lstrip(b"\0"):
            return offset + len(chunk) - len(rest)
        offset += len(chunk)
    return offset


class _Entry(NamedTuple):
    kind: int
    target: int
    suffix: str
    version: tuple[int, int]
    size: int  # unpacked
    padded: int
    payload: Region
    unpack: Callable[[], bytes]


def _entries(container: Region) -> Iterator[_Entry]:
    offset = container.unpack(_HEADER, 0, "the fatbin's header")[2]
    while offset < container.size:
        container.part(offset, _SHORTEST_ENTRY, "the fatbin entry's header")
        fields = _ENTRY.unpack(container.peek(offset, _ENTRY.size).ljust(_ENTRY.size, b"\0"))
        kind, _, header, padded, packed, _, minor, major, target, _, _, flags, _, size = fields
        if header < _SHORTEST_ENTRY or not kind:
            message = f"inconsistent fatbin entry: kind {kind}, with a header of {header} bytes"
            raise container.error(offset, message)
        payload = container.part(offset, header + padded, "the fatbin entry")
        payload = payload.part(header, padded, "the fatbin entry")
        suffix = "a" if flags & _SPECIFIC else "f" if flags & _FAMILY else ""
        if method := flags & (_LZ4 | _ZSTD):
            payload = payload.part(0, packed, "the compressed entry")
        else:
            size = padded
        unpack = partial(_unpack, payload, method, size)
        if kind == _PTX:
            container.check_limit(offset, max(size, payload.size), "the PTX", limits.PTX_BYTES)
        yield _Entry(kind, target, suffix, (major, minor), size, padded, payload, unpack)
        offset += header + padded


def cubins(container: Region) -> Iterator[bytes]:
    return (entry.unpack() for entry in _entries(container) if entry.kind == _CUBIN)


def read_module(container: Region, name: str) -> Module:
    texts: list[Ptx] = []
    machine_code: list[str] = []
    small_cubins: list[Callable[[], bytes]] = []
    for kind, target, suffix, version, size, padded, payload, unpack in _entries(container):
        if kind == _PTX:
            texts.append(Ptx(target, suffix, version, size, partial(_read_ptx, payload, unpack)))
        else:
            machine_code.append(f"{'lto' if kind == _LTO else 'sm'}_{target}{suffix}")
            if kind == _CUBIN and max(size, padded) <= _EMPTY_CUBIN_BYTES:
                small_cubins.append(unpack)
    empty = not texts and len(small_cubins) == len(machine_code)
    empty = empty and not any(_CONTENT.search(unpack()) for unpack in small_cubins)
    kinds = tuple(dict.fromkeys(machine_code))
    return Module(container.digest(), name, tuple(texts), kinds, empty)


def _unpack(payload: Region, method: int, size: int) -> bytes:
    if not method:
        return payload.read("the entry", limits.PTX_BYTES)
    data = (compression.zstd_entry if method & _ZSTD else compression.lz4_entry)(payload, size)
    if len(data) != size:
        raise payload.error(0, f"the entry does not unpack to the {size:,} bytes that it claims")
    return data


def _read_ptx(payload: Region, unpack: Callable[[], bytes]) -> bytes:
    data = unpack().rstrip(b"\0")
    if b"\0" in data:
        raise payload.error(0, "the fatbin's PTX is damaged or obfuscated: it is not text")
    return data
