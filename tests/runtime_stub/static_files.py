"""Changing the metadata of files with a static runtime, and seeing what the loader then writes."""

import io
import json
import struct
import sys

from elftools.elf.elffile import ELFFile

from ptxc.binaries.region import Region
from ptxc.runtime.elf_functions import SYMTAB, Elf
from ptxc.runtime.static import static_runtimes

# Opens each library, and prints where its code is no longer the file's, with the name that each
# jump leads to: the fourth word of a `struct entry`.
_WRITES = """
import ctypes as C, json, sys, _ctypes
offset, address, size = map(int, sys.argv[1:4])
for path in sys.argv[4:]:
    library = C.CDLL(path)
    base = C.c_size_t.from_address(library._handle).value
    mapped, read = C.string_at(base + address, size), open(path, "rb").read()[offset:]
    written = {}
    for at in range(-address % 16, size - 15, 16):
        if mapped[at : at + 16] != read[at : at + 16]:
            assert mapped[at + 12 : at + 16] == read[at + 12 : at + 16]
            entry = int.from_bytes(mapped[at + 2 : at + 10], "little")
            written[address + at] = C.c_char_p.from_address(entry + 24).value.decode()
    _ctypes.dlclose(library._handle)
    print(json.dumps(written))
"""


def sections(data):
    return {each.name: each.header for each in ELFFile(io.BytesIO(data)).iter_sections()}


def by_name(data, kind=SYMTAB):
    return {each.name: each for each in Elf(Region.of_bytes("", data)).public_functions(kind)}


def written_by_loader(machine, original, paths):
    """For each changed copy of a library, the names that were redirected, by address."""
    text = sections(original)[".text"]
    place = (text.sh_offset, text.sh_addr, text.sh_size)
    done = machine.run(sys.executable, "-S", "-c", _WRITES, *place, *paths)
    assert done.returncode == 0, done.stderr
    lines = map(json.loads, done.stdout.splitlines())
    return [{int(address): name for address, name in line.items()} for line in lines], done.stderr


def foretold(data):
    """The same, as Python has it."""
    copies = [each for each in static_runtimes(data) if each.redirectable]
    return {function.address: function.name for each in copies for function in each.functions}


def as_new_release(data, functions):
    """Move the border between two functions, in the unwind tables and among any symbols."""
    first = functions["cudaVDPAUGetDevice"]
    second = min(each for each in functions.values() if each.address > first.address)
    changed, table = bytearray(data), sections(data)
    index = table[".eh_frame_hdr"]
    for row in range(index.sh_offset + 12, index.sh_offset + index.sh_size, 8):
        start, description = struct.unpack_from("<ii", data, row)
        for function, moved, grown in ((first, 0, 32), (second, 32, -32)):
            if index.sh_addr + start == function.address:
                struct.pack_into("<i", changed, row, start + moved)
                fields = index.sh_offset + description + 8
                begin, size = struct.unpack_from("<ii", data, fields)
                struct.pack_into("<ii", changed, fields, begin + moved, size + grown)
                symbol = struct.pack("<QQ", function.address, size)
                changed = changed.replace(
                    symbol, struct.pack("<QQ", function.address + moved, size + grown)
                )
    assert changed != data
    return bytes(changed)
