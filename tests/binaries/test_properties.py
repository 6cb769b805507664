"""Whatever is packed comes back, and whatever is damaged gives a BinaryError or nothing."""

import contextlib
import hashlib

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from ptxc.binaries import BinaryError, scan_bytes
from tests.binaries import samples as s

quick = settings(max_examples=120, derandomize=True, deadline=None, database=None)
texts = st.binary(min_size=1, max_size=300).map(lambda data: data.replace(b"\0", b" "))
modules = st.lists(
    st.tuples(texts, st.sampled_from([0, s.LZ4, s.ZSTD]), st.integers(0, 9)), max_size=4
)
packings = st.sampled_from(
    [
        s.library,
        lambda data: s.dll({".nv_fatb": data}),
        lambda data: s.ar({"a.o": s.elf({".nv_fatbin": data}, linked=False)}),
        lambda data: s.wheel({"a.so": s.library(data)}),
    ]
)
CONTAINER = s.fatbin(*(s.entry(s.ptx("k"), 70 + flags % 7, flags) for flags in (0, s.LZ4, s.ZSTD)))
WHOLE = {
    "fatbin": CONTAINER,
    "elf": s.library(CONTAINER),
    "strings": s.elf({".rodata": s.ptx("k") + b"\0" + CONTAINER, "__nv_relfatbin": CONTAINER}),
    "dll": s.dll({".nv_fatb": s.fatbin(s.machine_code())}),
    "ar": s.ar({"a.o": s.elf({"__nv_relfatbin": CONTAINER}, linked=False)}),
    "wheel": s.wheel({"a.fatbin": CONTAINER}),
    "zstd": zstandard.compress(s.ptx("k")),
}


@quick
@given(modules, packings)
def test_every_module_comes_back(parts, pack):
    expected, data = {}, b""
    for text, flags, padding in parts:
        container = s.fatbin(s.machine_code(), s.entry(text, flags=flags))
        expected[hashlib.sha256(container).hexdigest()] = text
        data += container + bytes(8 * padding)
    contents = scan_bytes("a", pack(data))
    assert not contents.errors
    assert {module.key: module.ptx[0].read() for module in contents.modules()} == expected


@pytest.mark.parametrize("kind", WHOLE)
@quick
@given(st.data())
def test_damage_never_gives_another_kind_of_failure(kind, data):
    damaged = bytearray(WHOLE[kind])
    edges = st.sampled_from([b"\0" * 4, b"\xff" * 8, b"\xff\xff\xff\x7f"])
    edits = st.tuples(st.integers(0, len(damaged) - 1), edges | st.binary(min_size=1, max_size=2))
    for offset, patch in data.draw(st.lists(edits, min_size=1, max_size=6)):
        damaged[offset : offset + len(patch)] = patch
    contents = scan_bytes("input", bytes(damaged))
    assert all(error.diagnostics[0].path.startswith("input") for error in contents.errors)
    for ptx in (ptx for module in contents.modules() for ptx in module.ptx):
        with contextlib.suppress(BinaryError):
            assert len(ptx.read()) <= ptx.size


@pytest.mark.parametrize("kind", ["fatbin", "elf", "dll", "wheel", "zstd"])
@quick
@given(st.data())
def test_a_file_cut_short_is_always_an_error(kind, data):
    assert scan_bytes("a", WHOLE[kind][: data.draw(st.integers(8, len(WHOLE[kind]) - 1))]).errors
