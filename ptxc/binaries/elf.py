"""The sections, needed libraries and imports of an ELF file.

pyelftools takes seconds over a large library's symbols and trusts the sizes in headers, so the
three tables are read here.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

from ptxc.binaries.host import Host, Section
from ptxc.binaries.region import Region, c_string

MAGIC = b"\x7fELF"
PTX_SECTION = ".ptxc.ptx"  # where the ptxas stand-in keeps a code object's PTX
IDENTITY_BYTES = 20
_CUDA = 190
_SECOND_CUDA_ABI = 8
_RELOCATABLE = 1
_PROGBITS, _SYMTAB, _DYNAMIC, _DYNSYM = 1, 2, 6, 11
_ALLOCATED, _EXECUTABLE = 2, 4
_NEEDED, _SONAME, _RPATH, _RUNPATH = 1, 14, 15, 29
_ESCAPE = 0xFFFF


class _Header(NamedTuple):
    name: int
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int


def is_cubin(head: bytes) -> bool:
    return head.startswith(MAGIC) and int.from_bytes(head[18:20], "little") == _CUDA


def cubin_target(head: bytes) -> int:
    """86 for sm_86; 0 where the header is cut short."""
    place = 49 if head[8] >= _SECOND_CUDA_ABI else 48
    return int.from_bytes(head[place : place + 1])


def machine_of(head: bytes) -> bytes:
    """What the files of one process agree in: word size, byte order and processor."""
    return head[4:6] + head[18:20]


def read(file: Region) -> Host:
    return _Reader(file).host()


class _Reader:
    def __init__(self, file: Region) -> None:
        self.file = file
        width, order = file.unpack("4xBB", 0, "the ELF header")
        if width not in (1, 2) or order not in (1, 2):
            raise file.error(4, "the ELF header names no known word size and byte order")
        self.order, self.word = "<>"[order - 1], "IQ"[width - 1]
        fields = file.unpack(self._layout("16xH6xWWW10xHHH"), 0, "the ELF header")
        self.type, _, _, offset, size, count, names = fields
        self.headers: list[_Header] = []
        self.names = b""
        if offset:
            self._read_headers(offset, size, count, names)

    def _layout(self, fields: str) -> str:
        return self.order + fields.replace("W", self.word)

    def _read_headers(self, offset: int, size: int, count: int, names: int) -> None:
        layout = self._layout("IIWWWWI")
        if size < struct.calcsize(layout):
            raise self.file.error(offset, f"section headers cannot be {size} bytes long")
        # Numbers too large for the ELF header stand in the first section's.
        first = _Header(*self.file.unpack(layout, offset, "the section table"))
        table = self.file.part(offset, (count or first.size) * size, "the section table")
        data = table.read("the section table")
        self.headers = [
            _Header(*struct.unpack_from(layout, data, at)) for at in range(0, len(data), size)
        ]
        self.names = self._strings(first.link if names == _ESCAPE else names)

    def _strings(self, index: int) -> bytes:
        if index >= len(self.headers):
            raise self.file.error(0, f"the string table, section {index}, does not exist")
        return self._region(self.headers[index], "a string table").read("a string table")

    def _region(self, header: _Header, what: str) -> Region:
        return self.file.part(header.offset, header.size, what)

    def _rows(self, kind: int, fields: str) -> Iterator[tuple[bytes, tuple[Any, ...]]]:
        """The rows of the one table of a kind, each with the strings that it points into."""
        header = next((header for header in self.headers if header.type == kind), None)
        if header:
            layout = struct.Struct(self._layout(fields))
            strings, data = (
                self._strings(header.link),
                self._region(header, "a table").read("a table"),
            )
            for row in layout.iter_unpack(data[: len(data) - len(data) % layout.size]):
                yield strings, row

    def host(self) -> Host:
        host = Host("elf", self.type != _RELOCATABLE, [])
        for header in self.headers:
            if header.type != _PROGBITS or header.flags & _EXECUTABLE:
                continue
            name = c_string(self.names, header.name)
            host.is_program |= name == ".interp"
            if header.flags & _ALLOCATED or name == PTX_SECTION:
                region = self._region(header, f"section {name!r}")
                host.sections.append(Section(name, header.address, region))
        if sum(section.region.size for section in host.sections) > self.file.size:
            raise self.file.error(0, "the sections overlap")
        if not self.headers:
            host.sections.append(Section("", 0, self.file))
        for strings, (tag, value) in self._rows(_DYNAMIC, "WW"):
            if tag == _NEEDED:
                host.libraries.append(c_string(strings, value))
            elif tag == _SONAME:
                host.own_name = c_string(strings, value)
            elif tag == _RPATH:
                host.r_path = tuple(c_string(strings, value).split(":"))
            elif tag == _RUNPATH:
                host.run_path = tuple(c_string(strings, value).split(":"))
        host.symbol_names = [
            self._region(self.headers[header.link], "a string table")
            for header in self.headers
            if header.type in (_SYMTAB, _DYNSYM) and header.link < len(self.headers)
        ]
        symbol = "IBxH16x" if self.word == "Q" else "I8xBxH"
        for strings, (name, info, index) in self._rows(_DYNSYM if host.linked else _SYMTAB, symbol):
            if info >> 4 and not (index and host.linked):
                (host.definitions if index else host.imports).add(c_string(strings, name))
        return host
