"""Static runtimes are redirected as they are loaded. as_shipped.py has the long tests."""

import itertools
import random
import struct
import subprocess
import sys

import pytest

from ptxc.diagnostics import ToolchainError
from ptxc.runtime import layouts
from ptxc.runtime.elf_functions import DYNSYM
from ptxc.runtime.exports import exported
from ptxc.runtime.static import static_runtimes
from tests.runtime_stub.building import built
from tests.runtime_stub.static_files import (
    as_new_release,
    by_name,
    foretold,
    sections,
    written_by_loader,
)
from tests.tools import nvidia

LOADER = "/lib64/ld-linux-x86-64.so.2"
UNKNOWN = "of a release that ptxc does not know"


@pytest.fixture(scope="module")
def library():
    return built("libcopy.13.so").read_bytes()


@pytest.fixture(scope="module")
def newer(library):
    """With symbols and without, a library whose layout the table lacks."""
    stripped = built("libcopy.13.so.stripped").read_bytes()
    return [as_new_release(each, by_name(library)) for each in (library, stripped)]


def saved(folder, files):
    paths = [folder / f"{number}.so" for number in range(len(files))]
    for path, data in zip(paths, files, strict=True):
        path.write_bytes(data)
    return paths


def test_a_program_runs_with_symbols_stripped_and_by_way_of_the_loader(machine, nvidia_output):
    program = built("static_runtime")
    machine.precompile(program)
    for words in ([program], [built("static_runtime.stripped")], [LOADER, program]):
        done = machine.run(*words, jit=False)
        assert (done.stdout, done.stderr) == (nvidia_output["shared_user"], "")


def test_a_copy_in_another_namespace_is_served(machine):
    done = machine.script(f"""
        libc = C.CDLL(None)
        libc.dlmopen.restype = C.c_void_p
        handle = libc.dlmopen(C.c_long(-1), {bytes(built("libcopy.12.so"))!r}, 2)
        print(C.CDLL("copy", handle=handle).version())
    """)
    assert (done.stdout, done.stderr) == ("12090\n", "")


def test_cuda_11_gets_its_own_forms_of_the_calls(machine, nvidia_output, tmp_path):
    """Its wheel has no static library. The shared one, under a strange name, has that layout."""
    shared = nvidia.runtime(11) / "lib" / "libcudart.so.11.0"
    for source, name in ((shared, "libhidden.so.11.0"), (built("versions.11"), "program")):
        (tmp_path / name).write_bytes(source.read_bytes().replace(b"libcudart.so", b"libhidden.so"))
    done = machine.run(LOADER, tmp_path / "program", PTXC_SHOW_STATIC=1)
    assert done.stdout == nvidia_output["versions.11"]
    assert "redirected the static CUDA runtime 11.8 in " in done.stderr


def test_exactly_the_public_functions_are_redirected(machine, library):
    truth = {each.address: name for name, each in by_name(library).items()}
    left = ("__cudaGetProcAddress", "__cudaUnregisterBinaryUtil")  # of 3 bytes, and nvcc's own
    truth = {address: name for address, name in truth.items() if name not in left}
    paths = [built("libcopy.13.so"), built("libcopy.13.so.stripped")]
    assert written_by_loader(machine, library, paths) == ([truth, truth], "")
    for path in paths:
        (copy,) = static_runtimes(path.read_bytes())
        assert (copy.release, copy.found_by, copy.redirectable) == ("13.0", "layout", True)
        assert foretold(path.read_bytes()) == truth


def test_symbols_serve_a_newer_release_and_without_them_there_is_a_message(
    machine, library, newer, tmp_path
):
    paths = saved(tmp_path, newer)
    (with_symbols, stripped), said = written_by_loader(machine, library, paths)
    assert with_symbols == foretold(newer[0])
    assert set(with_symbols.values()) == set(foretold(library).values())
    assert static_runtimes(newer[0])[0].release == "13.0 or later"

    (unknown,) = static_runtimes(newer[1])
    assert (stripped, unknown.release, unknown.redirectable) == ({}, None, False)
    assert UNKNOWN in unknown.obstacle
    assert said == (
        f"ptxc: {paths[1]} links the CUDA runtime statically, but {unknown.obstacle}\n"
        f"  help: {unknown.help}\n"
    )


def test_a_long_run_of_like_functions_is_not_yet_a_runtime(machine, tmp_path):
    """PyTorch's templates make such runs, beside much thread-local storage."""
    sizes = [40, 40, 40, 123, 123, 40, *[100] * 20, *[400] * 400]
    code = "".join(f".p2align 4; .cfi_startproc; .skip {size}; .cfi_endproc;" for size in sizes)
    said = {}
    for alignment in (64, 4096):
        source = f'__thread _Alignas({alignment}) char storage[4096]; asm(".text; {code}");'
        path = tmp_path / f"{alignment}.so"
        machine.plain("cc", "-shared", "-fPIC", "-xc", "-", "-o", path, input=source)
        loaded = machine.run(LOADER, "--list", path)
        said[alignment] = (UNKNOWN in loaded.stderr, len(static_runtimes(path.read_bytes())))
    assert said == {64: (False, 0), 4096: (True, 1)}


def test_a_user_adds_a_release_from_its_shared_library(machine, newer, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    shared = (nvidia.toolkit() / "lib" / "libcudart.so.13").read_bytes()
    path = tmp_path / "libcudart.so.13"
    path.write_bytes(as_new_release(shared, by_name(shared, DYNSYM)))

    def runtimes(*words):
        done = machine.ptxc("runtimes", *words, XDG_DATA_HOME=tmp_path)
        return done.returncode, done.stdout + done.stderr

    for words, status, message in (
        ([path], 2, "--release 13.N"),
        ([path, "--release", "12.1"], 1, "this is CUDA 13, not 12.1"),
        ([built("libcopy.13.so")], 1, "not NVIDIA's libcudart.so"),
    ):
        code, said = runtimes("add", *words)
        assert (code, message in said) == (status, True), said
    assert not layouts.added_path().exists()
    assert runtimes("add", path.rename(f"{path}.9.1"))[0] == 0
    assert "\nadded: 13.9 (" in runtimes("list")[1]
    assert [(each.release, each.redirectable) for each in static_runtimes(newer[1])] == [
        ("13.9", True)
    ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 2', "upgrade ptxc"),
        ("cudaMalloc ", 'cudaMalloc\\" ', "is damaged"),
        ("]}\n", "", "is damaged"),
        ('"11.0"', '"14.0"', "is damaged"),
    ],
)
def test_a_table_that_cannot_be_trusted_is_refused(old, new, message, tmp_path):
    (tmp_path / "table").write_text(layouts.BUILT_IN.read_text().replace(old, new))
    with pytest.raises(ToolchainError, match=message):
        layouts.read(tmp_path / "table")


def test_no_release_can_be_taken_for_one_with_other_names():
    """Were any release missing from the table, the rest would refuse it or name it rightly."""
    table = layouts.read(layouts.BUILT_IN)
    assert {name for each in table for name, _ in each.head + each.body} <= {*exported("libcudart")}
    for given, tried in itertools.product(table, repeat=2):
        for start in range(len(given.body) - len(tried.body) + 1):
            pairs = zip(given.body[start:], tried.body, strict=False)
            if all(abs(a[1] - b[1]) <= layouts.SLACK for a, b in pairs):
                assert [*dict(given.body)] == [*dict(tried.body)]
                assert given.version // 1000 == tried.version // 1000


def mutated(data, chance, offset, size):
    changed = bytearray(data)
    for _ in range(chance.choice((1, 1, 8))):
        at = offset + chance.randrange(size - 3) // 4 * 4
        (old,) = struct.unpack_from("<I", data, at)
        new = chance.choice(
            (0, 2**32 - 1, 2**31, old + 16, old - 1, old ^ 1 << chance.randrange(32))
        )
        struct.pack_into("<I", changed, at, new % 2**32)
    return bytes(changed)


def test_damaged_tables_lead_to_the_right_writes_or_none(machine, library, newer, tmp_path):
    chance, table = random.Random(1), sections(library)
    offset, count = struct.unpack_from("<40xQ12xH", library)
    symbols_header = offset + 64 * list(table).index(".symtab")

    def whole(name):
        return table[name].sh_offset, table[name].sh_size

    # The loader itself reads none of these.
    unwinding = [whole(".eh_frame_hdr"), (whole(".eh_frame_hdr")[0], 12), whole(".eh_frame")]
    naming = [whole(".symtab"), whole(".strtab"), (symbols_header, 128), (40, 8), (60, 4)]
    stripped = built("libcopy.13.so.stripped").read_bytes()
    files = [mutated(stripped, chance, *place) for place in unwinding * 7]
    files += [mutated(library, chance, *place) for place in unwinding * 2]
    files += [mutated(newer[0], chance, *place) for place in naming * 5]
    files += [newer[0][:size] for size in (offset - 1, offset + 64 * count - 1)]

    writes, _ = written_by_loader(machine, library, saved(tmp_path, files))
    assert writes == [foretold(each) for each in files]
    right = (foretold(library), foretold(newer[0]), {})
    assert [each for each in writes if each not in right] == []
    assert all(each in writes for each in right)


def test_odd_segments_never_crash_the_loader(machine, library, tmp_path):
    chance, path = random.Random(2), tmp_path / "odd.so"
    offset, count = struct.unpack_from("<32xQ16xH", library)
    verdicts = set()
    for _ in range(40):
        path.write_bytes(data := mutated(library, chance, offset, 56 * count))
        said = machine.run(LOADER, "--list", path, PTXC_SHOW_STATIC=1)
        if subprocess.run([LOADER, "--list", path], capture_output=True).returncode == 0:
            assert said.returncode == 0
            assert ("redirected" in said.stderr) == bool(foretold(data)), said.stderr
            verdicts.add("redirected" in said.stderr)
    assert verdicts == {True, False}


def test_a_process_that_may_not_change_its_code_is_told(machine):
    script = f"""
import ctypes, sys
if ctypes.CDLL(None).prctl(65, 1, 0, 0, 0):  # PR_SET_MDWE
    sys.exit(77)
print(ctypes.CDLL({str(built("libcopy.13.so"))!r}).bumped_total())
"""
    done = machine.run(sys.executable, "-S", "-c", script)
    if done.returncode == 77:
        pytest.skip("PR_SET_MDWE needs Linux 6.3")
    assert done.stdout == "-1\n"
    assert "MemoryDenyWriteExecute=no" in done.stderr


def test_other_files_and_other_callers_hear_nothing_of_static_runtimes(machine):
    for data in (
        b"",
        b"\x7fELF\2\1",
        built("copies").read_bytes(),
        built("kernels.o").read_bytes(),
    ):
        assert static_runtimes(data) == []
    done = machine.script("\n print(cuda.cuGetExportTable(C.byref(C.c_void_p()), bytes(16)))")
    assert done.stdout == "801\n"
    assert "private table" in done.stderr
    assert "static" not in done.stderr.replace(sys.prefix, "")
