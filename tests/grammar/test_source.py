"""Files as people save them read like the clean form, and other files are named."""

import codecs
import gzip

import pytest

from ptxc import grammar
from ptxc.diagnostics import PtxError
from ptxc.grammar import limits
from tests.grammar.reading import HEADER, SEEDS, cut, errors

CLEAN = SEEDS["calls"]
BANNER = """
Fatbin elf code:
================
arch = sm_75
code version = [1,8]
host = linux
compile_size = 64bit

Fatbin ptx code:
================
arch = sm_90
code version = [8,0]
host = linux
compile_size = 64bit
compressed
ptxasOptions = -v

"""
SAVED = {
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "cr cr lf": CLEAN.replace("\n", "\r\r\n").encode(),
    "byte-order mark": codecs.BOM_UTF8 + CLEAN.encode(),
    "byte-order mark in a str": "\ufeff" + CLEAN,
    "powershell": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "utf-16 and one NUL": CLEAN.encode("utf-16") + b"\0",
    "utf-32": CLEAN.encode("utf-32"),
    "trailing NULs": CLEAN.encode() + bytes(7),
    "control-z": CLEAN.encode() + b"\x1a",
    "no final newline": CLEAN.rstrip().encode(),
    "latin-1 comment": CLEAN.replace("the frame", "caf\xe9 \xff").encode("latin-1"),
    "shift-jis comment": CLEAN.replace("the frame", "\u8868\u793a").encode("shift-jis"),
    "terminal colours": CLEAN.replace(".reg", "\x1b[1;32m.reg\x1b[0m").encode(),
    "no-break spaces": CLEAN.replace("    ", "\u00a0" * 4).encode(),
}


@pytest.mark.parametrize("name", SAVED)
def test_saved_forms_give_the_clean_outline(name):
    assert cut(SAVED[name]) == cut(CLEAN)


def words(outline):
    return [(item.name, item.text.split()) for item in outline.items]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_cuobjdump_banners_are_skipped_and_lines_still_count(encoding):
    dumped = f"\nmember lib.a:k.o:\n{BANNER}{CLEAN}{BANNER[: BANNER.index('Fatbin ptx')]}"
    outline = cut(dumped.replace("\n", "\r\n").encode(encoding))
    assert words(outline) == words(cut(CLEAN))
    for item in outline.items:
        assert dumped.split("\n")[item.line - 1].startswith(item.text[:12])


@pytest.mark.parametrize("marker", ['#line 9 "a b.cu"', "#line 9", '# 1 "<built-in>" 3', " # 4"])
def test_line_markers_are_skipped_and_lines_are_the_file_s(marker):
    marked = f"{marker}\n" + CLEAN.replace("    mov.u64", f"{marker}\n    mov.u64")
    assert words(cut(marked)) == words(cut(CLEAN))
    [error] = errors(marked.replace("mov.u64 %rd, g", "mov.u64 %rd, h"))
    assert marked.split("\n")[error.line - 1] == "    mov.u64 %rd, g;"


def module(target, *items):
    return f"{BANNER}.version 8.0\n.target {target}\n.address_size 64\n" + "\n".join(items) + "\n"


def test_of_one_module_dumped_for_several_targets_the_most_portable_is_taken():
    dumped = "".join(module(f"sm_{n}", f".entry k() {{ bra L{n}; L{n}: }}") for n in (70, 90, 86))
    outline = cut(dumped)
    assert outline.target == "sm_86"
    assert ["L86" in item.text for item in outline.items] == [True]


def test_dumped_modules_are_joined_and_keep_their_private_variables():
    def unit(name, value):
        body = f".entry {name}() {{ .reg .b32 r; ld.global.b32 r, [$str]; }}"
        return module("sm_80", f".global .b8 $str[4] = {{{value}}}, $str$1;", body)

    joined = grammar.read(cut(unit("a", 1) + unit("b", 2)))
    loaded = {f.name: f.blocks[0].instructions[0].operands[1].base for f in joined.functions}
    assert {name: variable.data for name, variable in loaded.items()} == {"a": b"\1", "b": b"\2"}


def test_dumped_modules_that_disagree_are_an_error():
    [error] = errors(module("sm_80", ".entry k() {}") + module("sm_80", ".entry k() { trap; }"))
    assert "two modules define `k`" in error.message
    assert "-xptx" in error.help


def test_linking_prefers_strong_definitions_and_the_largest_common():
    first = cut(f"{HEADER}.weak .global .u32 x = 1; .common .global .u8 c[2]; .extern .func f();")
    second = cut(f"{HEADER}.visible .global .u32 x = 2; .common .global .u8 c[8]; .func g() {{}}")
    third = cut(f"{HEADER}.visible .func f() {{}} .common .global .u8 c[4];")
    linked = grammar.read(grammar.link([first, second, third]))
    assert [(v.name, v.size, v.data) for v in linked.variables] == [
        ("x", 4, b"\2\0\0\0"),
        ("c", 8, b""),
    ]
    assert [(f.name, bool(f.blocks)) for f in linked.functions] == [("f", True), ("g", True)]


def elf(machine):
    return b"\x7fELF\2\1\1".ljust(18, b"\0") + machine.to_bytes(2, "little") + bytes(44)


@pytest.mark.parametrize(
    ("data", "cause", "advice"),
    [
        (b"", "empty", "nvcc -ptx"),
        (b" \r\n// nothing\n\0", "empty", "nvcc -ptx"),
        (BANNER[: BANNER.index("Fatbin ptx")], "no PTX", "machine code"),
        ("#include <cuda.h>\n__global__ void k() {}\n", "CUDA or C++ source", "nvcc -ptx"),
        ('extern "C" __global__ void k() {}', "CUDA or C++ source", "nvcc -ptx"),
        (elf(190), "cubin", "nvcc -ptx"),
        (elf(224), "AMD code object", "compiled already"),
        (elf(62), "ELF binary", "ptxc inspect"),
        ("; ModuleID = 'k'\ntarget triple = \"nvptx64\"\n", "LLVM IR", "llc"),
        ("define void @k() {\n ret void\n}\n", "LLVM IR", "llc"),
        (b"BC\xc0\xde\x35\x14", "LLVM bitcode", "llc"),
        ("\tcode for sm_80\n\t\tFunction : k\n", "SASS", "cuobjdump -ptx"),
        (gzip.compress(CLEAN.encode(), mtime=0), "gzip", "unpack"),
        (bytes(range(256)), "binary data", "ptxc inspect"),
        (".entry k() {}", "must begin with `.version`", ".version 8.0"),
        (".version 8.0\n.entry k() {}", "no `.target`", ".target sm_80"),
        (HEADER.replace("64", "32"), "`.address_size 32` is not supported", "64-bit"),
        (HEADER.replace("sm_80", "sm80"), "unknown target `sm80`", "did you mean `sm_80`?"),
        (HEADER.replace("sm_80", "gfx1100"), "not a PTX target", "--arch gfx1100"),
        (HEADER.replace(".target", ".tagret"), "unknown directive", "did you mean `.target`?"),
        (HEADER + "#define N 4\n", "preprocessor", "cpp -P"),
        (CLEAN[: CLEAN.index("mov.u64")], "the body of `k` has no closing `}`", "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_other_files_are_named(data, cause, advice):
    [error] = errors(data)
    assert cause in error.message
    assert advice in error.help
    assert error.path == "in.ptx"


def test_a_file_past_the_limit_is_refused_before_it_is_decoded(monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", len(CLEAN))
    assert grammar.decode_source(CLEAN, "in.ptx") == CLEAN
    with pytest.raises(PtxError, match="larger than the limit"):
        grammar.decode_source(CLEAN + " ", "in.ptx")
