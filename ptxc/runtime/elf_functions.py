"""Where an x86-64 ELF file's functions lie, by its unwind index and its symbols. No code is read.

This is runtime_stub/audit/elf.c in Python. What is damaged counts as absent, as it does there.
"""

from __future__ import annotations

import struct
from typing import NamedTuple

from ptxc.binaries.region import Region
from ptxc.runtime.layouts import LONGEST_NAME, MOST_SYMBOLS, PUBLIC_NAME

PAGE = 4096
SYMTAB, DYNSYM = 2, 11
_MOST_SEGMENTS = 64
_LOAD, _DYNAMIC, _TLS, _UNWIND_INDEX = 1, 2, 7, 0x6474E550
_READ_AND_EXECUTE = 5
_FUNCTION = 2
_INDEX_ENCODINGS = 0x3B031B01  # version 1, and the 32-bit fields that every linker writes


class Segment(NamedTuple):
    type: int
    flags: int
    offset: int
    address: int
    file_size: int
    size: int
    alignment: int


class Function(NamedTuple):
    address: int
    size: int
    name: str


class Elf:
    def __init__(self, file: Region) -> None:
        self.file = file
        self.segments: list[Segment] = []
        self.header = file.peek(0, 64)
        if len(self.header) == 64 and self.header.startswith(b"\x7fELF\2\1"):
            machine, offset, size, count = struct.unpack_from("<18xH12xQ14xHH", self.header)
            if (machine, size) == (62, 56) and count <= _MOST_SEGMENTS:
                rows = struct.iter_unpack("<IIQQ8xQQQ", self._bytes(offset, count * size))
                self.segments = [Segment(*row) for row in rows]
        self.starts: list[int] = []  # of the functions in the unwind index, once that is read
        self._descriptions: list[int] = []

    def _bytes(self, offset: int, size: int) -> bytes:
        return self.file.peek(offset, size) if offset + size <= self.file.size else b""

    def _offset(self, address: int, size: int) -> int | None:
        for each in self.segments:
            if each.type == _LOAD and 0 <= address - each.address <= each.file_size - size:
                is_whole = each.offset + each.file_size <= self.file.size
                return each.offset + address - each.address if is_whole else None
        return None

    def _loaded(self, address: int, size: int) -> bytes:
        offset = self._offset(address, size)
        return b"" if offset is None else self._bytes(offset, size)

    @property
    def thread_storage(self) -> Segment | None:
        return next((each for each in self.segments if each.type == _TLS), None)

    @property
    def is_dynamic(self) -> bool:
        """Otherwise the dynamic loader never sees it."""
        return any(each.type == _DYNAMIC for each in self.segments)

    def is_code(self, start: int, end: int) -> bool:
        """Whether the range is in the file, and its pages are one executable segment's alone."""
        low, high = start & -PAGE, end + PAGE - 1 & -PAGE
        touching = [
            each
            for each in self.segments
            if each.type == _LOAD
            and each.address < high
            and low < each.address + max(each.size, each.file_size)
        ]
        return (
            len(touching) == 1
            and touching[0].flags & _READ_AND_EXECUTE == _READ_AND_EXECUTE
            and self._offset(start, end - start) is not None
        )

    def read_index(self) -> None:
        index = next((each.address for each in self.segments if each.type == _UNWIND_INDEX), None)
        if index is None or not (head := self._loaded(index, 12)):
            return
        encodings, _, count = struct.unpack("<III", head)
        if encodings == _INDEX_ENCODINGS:
            rows = list(struct.iter_unpack("<ii", self._loaded(index + 12, 8 * count)))
            self.starts = [index + start for start, _ in rows]
            self._descriptions = [index + description for _, description in rows]

    def size_of(self, row: int) -> int:
        """0 unless the function's own description agrees with the index on where it starts."""
        place = self._descriptions[row] + 8
        fields = self._loaded(place, 8)
        start, size = struct.unpack("<iI", fields) if fields else (0, 0)
        return size if place + start == self.starts[row] else 0

    def _section_rows(self) -> list[tuple[int, int, int, int]]:
        offset, size, count = struct.unpack_from("<40xQ10xHH", self.header)
        table = self._bytes(offset, count * size) if size == 64 else b""
        return list(struct.iter_unpack("<4xI16xQQI20x", table))

    def public_functions(self, kind: int) -> list[Function]:
        """Those in the first symbol table of a kind that are named like the runtime's, in order."""
        sections = self._section_rows() if self.segments else []
        table = next((each for each in sections if each[0] == kind), None)
        if table is None or table[3] >= len(sections):
            return []
        symbols = self._bytes(table[1], table[2] - table[2] % 24)
        strings = self._bytes(*sections[table[3]][1:3])
        found = []
        for at, info, section, address, size in struct.iter_unpack("<IBxHQQ", symbols):
            if info & 15 == _FUNCTION and section and strings.startswith((b"cuda", b"__cuda"), at):
                name, end, _ = strings[at : at + LONGEST_NAME + 1].decode("latin1").partition("\0")
                if end and PUBLIC_NAME.fullmatch(name):
                    found.append(Function(address, size, name))
        return sorted(found, key=lambda each: each.address) if len(found) <= MOST_SYMBOLS else []
