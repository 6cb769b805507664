"""Read kernels' metadata out of the ELF files that LLVM and ld.lld have just made.

Only the section table is needed, and importing pyelftools takes longer than compiling a small
kernel does.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgpack

_SECTION = struct.Struct("<IIQQQQIIQQ")
_NOTE = struct.Struct("<III")
_NT_AMDGPU_METADATA = 32


class Resources(NamedTuple):
    """What a kernel takes and uses. Sizes are in bytes."""

    parameters: tuple[tuple[int, int], ...]  # the offset and size of each
    vgprs: int  # with the accumulation registers, where the two share a file
    agprs: int
    sgprs: int
    vgpr_spills: int
    sgpr_spills: int
    lds: int  # static, for one block
    scratch: int  # for one thread
    wave_size: int
    max_threads: int  # in one block


class Section(NamedTuple):
    offset: int
    data: bytes


def section(elf: bytes, name: str) -> Section:
    """The section of that name; an empty one if there is none."""
    (table,) = struct.unpack_from("<Q", elf, 0x28)
    count, names_index = struct.unpack_from("<HH", elf, 0x3C)
    headers = list(_SECTION.iter_unpack(elf[table : table + count * _SECTION.size]))
    names = headers[names_index][4]
    for name_offset, _, _, _, offset, size, *_ in headers:
        if elf.startswith(name.encode() + b"\0", names + name_offset):
            return Section(offset, elf[offset : offset + size])
    return Section(0, b"")


def read_kernels(elf: bytes) -> dict[str, Resources]:
    """Every kernel of an object or a code object, by name."""
    return {
        kernel[".name"]: _resources(kernel)
        for note in _metadata(elf)
        for kernel in note["amdhsa.kernels"]
    }


def _metadata(elf: bytes) -> Iterator[dict[str, Any]]:
    notes, at = section(elf, ".note").data, 0
    while at < len(notes):
        name_size, size, kind = _NOTE.unpack_from(notes, at)
        at += _NOTE.size + name_size + -name_size % 4
        if kind == _NT_AMDGPU_METADATA:
            yield msgpack.unpackb(notes[at : at + size])
        at += size + -size % 4


def _resources(kernel: dict[str, Any]) -> Resources:
    return Resources(
        parameters=tuple(
            (argument[".offset"], argument[".size"])
            for argument in kernel.get(".args", ())
            if not argument[".value_kind"].startswith("hidden_")
        ),
        vgprs=kernel[".vgpr_count"],
        agprs=kernel.get(".agpr_count", 0),
        sgprs=kernel[".sgpr_count"],
        vgpr_spills=kernel[".vgpr_spill_count"],
        sgpr_spills=kernel[".sgpr_spill_count"],
        lds=kernel[".group_segment_fixed_size"],
        scratch=kernel[".private_segment_fixed_size"],
        wave_size=kernel[".wavefront_size"],
        max_threads=kernel[".max_flat_workgroup_size"],
    )
