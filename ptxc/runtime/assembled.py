"""What the ptxas stand-in writes: a code object that also holds the PTX it came from.

HIP loads it as it is. The stub takes the PTX, and so serves any GPU from the store.
"""

from __future__ import annotations

import re
import struct

from ptxc.binaries.elf import PTX_SECTION

_SECTION_HEADER = struct.Struct("<IIQQQQIIQQ")
_TABLE_OFFSET, _TABLE_COUNT = 0x28, 0x3C  # of e_shoff, and of e_shnum and e_shstrndx
_PROGBITS = 1
_FUSABLE = re.compile(
    r"(?<![\w$%.])(add|sub|mul)(?=(?:\.ftz|\.sat)*\.b?f(?:16|32|64)(?:x2)?\b(?!\.r))"
)


def with_ptx(code: bytes, ptx: bytes) -> bytes:
    """The text, new section names and a new section table go after the object's own bytes."""
    (table,) = struct.unpack_from("<Q", code, _TABLE_OFFSET)
    count, names_index = struct.unpack_from("<HH", code, _TABLE_COUNT)
    size = _SECTION_HEADER.size
    sections = [list(_SECTION_HEADER.unpack_from(code, table + size * i)) for i in range(count)]
    names_at, names_size = sections[names_index][4:6]
    names = code[names_at : names_at + names_size] + PTX_SECTION.encode() + b"\0"

    sections.append([names_size, _PROGBITS, 0, 0, len(code), len(ptx) + 1, 0, 0, 1, 0])
    out = bytearray(code + ptx + b"\0")
    sections[names_index][4:6] = len(out), len(names)
    out += names + bytes(-(len(out) + len(names)) % 8)
    struct.pack_into("<Q", out, _TABLE_OFFSET, len(out))
    struct.pack_into("<H", out, _TABLE_COUNT, len(sections))
    return bytes(out) + b"".join(_SECTION_HEADER.pack(*section) for section in sections)


def without_fusion(ptx: str) -> str:
    """For `--fmad false`: PTX forbids fusing an instruction that states its rounding."""
    return _FUSABLE.sub(r"\1.rn", ptx)
