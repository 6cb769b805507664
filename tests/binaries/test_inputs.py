"""Each kind of input gives its modules, under the key that docs/formats.md states."""

import hashlib
import os
import struct

import pytest
import zstandard

from ptxc.binaries import BinaryError, ptx_of_fatbin, scan, scan_bytes
from tests.binaries import samples as s

TEXT = s.ptx("first")
FATBIN = s.fatbin(s.machine_code(), s.entry(TEXT, flags=s.LZ4))
OTHER = s.fatbin(s.entry(s.ptx("second"), flags=s.ZSTD))


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def link_key(*containers):
    return sha256(b"link" + b"".join(sorted(hashlib.sha256(each).digest() for each in containers)))


def found(data, cc=89):
    contents = scan_bytes("input", data)
    assert not contents.errors
    return {
        key: [ptx.read() for module in image.modules for ptx in module.choose(cc)]
        for key, image in contents.images.items()
    }


HOLDERS = {
    "fatbin": FATBIN,
    "library": s.library(FATBIN, bytes(24), FATBIN),
    "object": s.elf({".nv_fatbin": FATBIN}, linked=False),
    "array": s.elf({".rodata": b"before" + FATBIN + b"after"}),
    "archive": s.ar({"notes.txt": b"odd", "a_name_longer_than_16.o": s.library(FATBIN)}),
    "dll": s.dll({".nv_fatb": FATBIN}),
    "wheel": s.wheel({"a.py": b"pass", "lib/a.so": s.library(FATBIN)}),
    "nested": s.wheel({"lib.a.zst": zstandard.compress(s.ar({"a.o": s.library(FATBIN)}))}),
    "large member": s.wheel({"a.so": s.library(FATBIN, bytes(1 << 20))}),
}


@pytest.mark.parametrize("kind", HOLDERS)
def test_a_container_is_found_wherever_it_lies(kind):
    assert found(HOLDERS[kind]) == {sha256(FATBIN): [TEXT]}


@pytest.mark.parametrize("flags", [0, s.LZ4, s.ZSTD])
def test_entries_are_decompressed(flags):
    assert ptx_of_fatbin(s.fatbin(s.entry(TEXT, flags=flags)), "a.fatbin") == TEXT


@pytest.mark.parametrize(
    "data",
    [
        TEXT,
        TEXT + b"\0",
        b"\n\n" + TEXT.rstrip(),
        TEXT.decode().encode("utf-16"),
        zstandard.compress(TEXT),
        zstandard.compress(TEXT[:50]) + zstandard.compress(TEXT[50:]),
        s.elf({".rodata": b"name\0" + TEXT + b"\0next"}),
        s.elf({".data": b"\x01\x02junk " + TEXT + b"unterminated\x01"}),
        s.dll({".rdata": b"\0" + TEXT + b"\0"}),
    ],
    ids=range(9),
)
def test_text_has_one_key_however_it_is_held(data):
    ((key, texts),) = found(data).items()
    assert key == sha256(TEXT.strip())
    assert [text.strip() for text in texts] == [TEXT.strip()]


def test_strings_that_only_mention_ptx_are_no_modules():
    data = (
        b".version %d.%d\0.version 8.0\n.target sm_80\n.address_size 64\n\0"
        + FATBIN[:8]
        + bytes(64)
    )
    assert found(s.elf({".rodata": data})) == {}


def test_strings_that_need_each_other_are_linked_and_the_others_stay_alone():
    head = b".version 8.0\n.target sm_80\n.address_size 64\n"
    user = head + b".extern .func f();\n.visible .entry k() {\ncall f;\n}\n"
    middle = head + b".extern .func g();\n.visible .func f() {\ncall g;\n}\n"
    both = head + b".weak .func g() {\nret;\n}\n.visible .entry own() {\nret;\n}\n"
    alone = head + b".extern .func free(.param .b64 p);\n.visible .entry other() {\nret;\n}\n"
    images = found(s.elf({".rodata": b"\0".join((user, alone, middle, both, b""))}))
    assert sorted(images.values()) == sorted([[user, middle, both], [both], [alone]])


def test_uncompressed_ptx_in_an_array_is_not_also_a_string():
    plain = s.fatbin(s.entry(TEXT))
    assert list(found(s.elf({".rodata": plain}))) == [sha256(plain)]


@pytest.mark.parametrize(
    ("cc", "chosen", "span"),
    [(89, "86", (86, 89)), (80, "75", (0, 85)), (50, "75", (0, 85)), (120, "90", (90, 9999))],
)
def test_the_highest_target_up_to_the_capability_is_chosen_else_the_lowest(cc, chosen, span):
    entries = [s.entry(s.ptx("k", target="90a"), 90, s.SPECIFIC)]
    entries += [s.entry(s.ptx("k", target=target), int(target)) for target in ("90", "75", "86")]
    assert list(found(s.fatbin(*entries), cc).values()) == [[s.ptx("k", target=chosen)]]
    (image,) = scan_bytes("a", s.fatbin(*entries)).images.values()
    assert image.cc_range(cc) == span


def test_machine_code_alone_names_the_flag_that_adds_ptx():
    with pytest.raises(BinaryError, match=r"machine code only \(sm_86\)") as caught:
        ptx_of_fatbin(s.fatbin(s.machine_code(86)), "a.fatbin")
    assert "code=compute_89" in caught.value.diagnostics[0].help


@pytest.mark.parametrize("pointer", [2 << 20, 0])
def test_relocatable_modules_make_one_image_and_the_links_machine_code_none(pointer):
    sections = {
        "__nv_relfatbin": OTHER + FATBIN,
        ".nv_fatbin": s.fatbin(s.machine_code()),
        ".nvFatBinSegment": s.wrapper(2, pointer),
    }
    assert list(found(s.elf(sections))) == [link_key(FATBIN, OTHER)]


@pytest.mark.parametrize("flags", [0, s.ZSTD])
def test_the_empty_module_of_every_nvcc_link_is_none(flags):
    empty = s.fatbin(s.entry(b"\x7fELF\0.symtab\0.nv.info", flags=flags, kind=2))
    bare = s.fatbin(s.entry(b"\x7fELF\0.text.kernel", flags=flags, kind=2))
    sections = {".nv_fatbin": empty + s.fatbin() + bare + FATBIN}
    assert set(found(s.elf(sections))) == {sha256(bare), sha256(FATBIN)}


def test_each_device_link_of_a_program_is_an_image():
    third = s.fatbin(s.entry(s.ptx("third")))
    sections = {
        "__nv_relfatbin": FATBIN + OTHER + third,
        "__nv_module_id": b"a\0\0\0b\0def b\0def a\0c\0def c\0",
    }
    assert set(found(s.elf(sections))) == {link_key(FATBIN, OTHER), link_key(third)}


def test_objects_are_linked_together_unless_they_define_the_same_name():
    rival = s.fatbin(s.entry(s.ptx("first", "more")))
    members = {
        f"{index}.o": s.elf({"__nv_relfatbin": container}, linked=False)
        for index, container in enumerate([FATBIN, OTHER, rival])
    }
    assert set(found(s.ar(members))) == {link_key(FATBIN, OTHER), link_key(rival, OTHER)}


def test_an_archive_with_its_own_device_link_is_linked_alone():
    def relocatable(container):
        return s.elf({"__nv_relfatbin": container}, linked=False)

    link = {".nv_fatbin": s.fatbin(s.machine_code()), ".nvFatBinSegment": s.wrapper(2)}
    archive = s.ar({"a.o": relocatable(FATBIN), "link.o": s.elf(link, linked=False)})
    package = s.wheel({"a.a": archive, "b.o": relocatable(OTHER)})
    assert set(found(package)) == {link_key(FATBIN), link_key(OTHER)}


def test_libraries_imports_and_a_static_runtime_are_told():
    sections = {".nv_fatbin": FATBIN, ".nvFatBinSegment": s.wrapper()}
    symbols = ["cudaMalloc", "__cudaRegisterFatBinary", "cublasSgemm_v2", "curl_easy_init", "puts"]
    needed = ["libcudart.so.12", "libcurl.so.4", "libcublas.so.12", "libc.so.6"]
    (shared,) = scan_bytes("a", s.elf(sections, needed=needed, imports=symbols)).linkages
    assert not shared.static_runtime
    assert shared.libraries == ("libcudart.so.12", "libcublas.so.12")
    assert shared.imports == ("__cudaRegisterFatBinary", "cublasSgemm_v2", "cudaMalloc")
    (static,) = scan_bytes("a", s.elf(sections)).linkages
    assert static.static_runtime
    (windows,) = scan_bytes("a", s.dll({".nvFatBi": s.wrapper()})).linkages
    assert (windows.libraries, windows.imports) == (("cudart64_12.dll",), ("cudaMalloc",))
    assert not windows.static_runtime


def test_a_folder_walk_skips_pipes_loops_and_other_files(tmp_path):
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep/lib.so.1").write_bytes(s.library(FATBIN))
    (tmp_path / "deep/alias.so").symlink_to("lib.so.1")
    (tmp_path / "deep/up").symlink_to("..")
    (tmp_path / "self").symlink_to("self")
    (tmp_path / "dangling").symlink_to("nothing")
    (tmp_path / "no_suffix").write_bytes(TEXT)
    (tmp_path / "source.py").write_bytes(b'PTX = """\n' + s.ptx("quoted") + b'"""')
    os.mkfifo(tmp_path / "pipe.ptx")
    contents = scan([tmp_path])
    assert not contents.errors
    names = {module.name for module in contents.modules()}
    assert names == {f"{tmp_path}/deep/lib.so.1#1", f"{tmp_path}/no_suffix"}


def test_a_truncated_fatbin_has_file_and_offset_and_the_rest_goes_through():
    broken = FATBIN[:8] + struct.pack("<Q", 1 << 40) + FATBIN[16:]
    contents = scan_bytes("a.whl", s.wheel({"b.so": s.library(broken, OTHER), "c.ptx": TEXT}))
    ((problem,),) = [error.diagnostics for error in contents.errors]
    assert problem.path == "a.whl(b.so)"
    assert problem.message.startswith("at offset 64 (0x40): the fatbin is truncated")
    assert set(contents.images) == {sha256(OTHER), sha256(TEXT.strip())}


@pytest.mark.parametrize(
    ("flags", "claimed", "message"),
    [
        (s.LZ4, 1 << 50, "the limit is 1,073,741,824"),
        (s.LZ4, 1 << 29, "LZ4 cannot hold"),
        (s.LZ4, 10, "LZ4 data is damaged"),
        (s.ZSTD, 10, "does not unpack to the 10 bytes"),
        (s.ZSTD, 1 << 29, "does not unpack to"),
    ],
)
def test_a_claimed_size_is_not_believed(flags, claimed, message):
    with pytest.raises(BinaryError, match=message):
        ptx_of_fatbin(s.fatbin(s.entry(TEXT, flags=flags, claimed=claimed)), "a")


def test_archives_are_followed_only_so_deep():
    data = TEXT
    for _ in range(4):
        data = s.wheel({"inner": data})
    assert len(found(data)) == 1
    (error,) = scan_bytes("a", s.wheel({"inner": data})).errors
    assert "deeper than the limit of 4" in str(error)


@pytest.mark.parametrize("limit", ["MEMBER_BYTES", "UNPACKED_BYTES"])
@pytest.mark.parametrize("pack", [zstandard.compress, lambda data: s.wheel({"a": data})])
def test_unpacking_stops_at_the_limits(monkeypatch, limit, pack):
    monkeypatch.setattr(f"ptxc.binaries.limits.{limit}", 100_000)
    (error,) = scan_bytes("a", pack(TEXT + b" " * 200_000)).errors
    assert "100,000" in str(error)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0\0\r", "this is not an ELF"),
        (b"!<thin>\n", "thin archive"),
        (zstandard.compress(TEXT)[:-9], "truncated"),
        (TEXT + b"\0" + s.kernel("hidden").encode(), "NUL byte"),
        (s.wheel({"a": TEXT})[:-30], "truncated or damaged"),
        (s.library(FATBIN)[:-30], "truncated"),
    ],
    ids=range(6),
)
def test_what_cannot_be_read_is_an_error(data, message):
    (error,) = scan_bytes("a", data).errors
    assert message in str(error)
