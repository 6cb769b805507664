"""The long tests of static runtimes, which `make static-runtimes` runs."""

import os
import subprocess
from pathlib import Path

import pytest

from benchmarks.corpus.fetch import binaries, packages
from ptxc.binaries.region import Region
from ptxc.runtime import layouts
from ptxc.runtime.elf_functions import DYNSYM
from ptxc.runtime.static import static_runtimes
from tests.runtime_stub.building import (
    PROGRAMS,
    ROOT,
    built,
    cc,
    family_sources,
    notes,
    static_runtime,
)
from tests.runtime_stub.recordings import RECORDED
from tests.runtime_stub.static_files import as_new_release, by_name, foretold, written_by_loader
from tests.runtime_stub.update_layouts import wheel_folders
from tests.tools import nvidia

CORPUS = Path(os.environ.get("CORPUS", ROOT / "build" / "corpus"))
LOADER = "/lib64/ld-linux-x86-64.so.2"
ON_ROCM = [name for name in family_sources() if "rocm" in notes(name, "needs")]
# These link no runtime, or CUDA 11's.
DYNAMIC = [
    name
    for name, source in family_sources().items()
    if source.suffix == ".c" and "-lcudart" not in notes(name, "build")
]
# `make test` has the other two: `copies` as it is, and CUDA 11, with no static library to link.
WITH_RUNTIME = [
    *(name for name in RECORDED if name not in ("copies", "versions.11", *ON_ROCM, *DYNAMIC)),
    "archive_user",
]


@pytest.mark.parametrize("name", WITH_RUNTIME)
def test_built_with_nvccs_defaults_it_prints_its_recording(name, machine, nvidia_output):
    recorded = nvidia_output["shared_user" if name == "archive_user" else name]
    recorded = recorded.replace("ptxVersion = 80", "ptxVersion = 75")  # nvcc's default target
    if name == "driver":
        built("kernels.ptx"), built("kernels.fatbin")
    for program in (built(f"{name}.static"), built(f"{name}.static.stripped")):
        done = machine.run(program, cwd=program.parent, PTXC_SHOW_STATIC=1)
        assert done.stdout == recorded, done.stderr
        # The linker leaves the runtime out of a program that calls only the driver.
        assert ("static CUDA runtime" in done.stderr) == (not name.startswith("driver"))


def test_each_release_with_a_static_library_is_told_when_stripped(machine, tmp_path):
    archives = [path for folder in wheel_folders() for path in folder.glob("*.a")]
    assert len(archives) >= 14
    for archive in archives:
        version, path = layouts.version_of(archive.parent.name), tmp_path / "copy.so"
        link = cc("-shared", "-fPIC", PROGRAMS / "copy.c", archive, "-ldl", "-lrt", "-o", path)
        subprocess.run(link, check=True)
        data = path.read_bytes()
        subprocess.run(["strip", path], check=True)
        truth = {each.address: name for name, each in by_name(data).items()}
        truth = {at: name for at, name in truth.items() if name != "__cudaGetProcAddress"}
        assert written_by_loader(machine, data, [path]) == ([truth], "")
        assert foretold(path.read_bytes()) == truth
        assert machine.script(f"\n print(C.CDLL({str(path)!r}).version())").stdout == f"{version}\n"


@pytest.mark.parametrize(
    "flags",
    [
        "-no-pie",
        "-Wl,--gc-sections,-z,noseparate-code,-z,max-page-size=0x200000",
        "-fuse-ld=gold -Wl,--icf=all,--gc-sections",
        f"-B{nvidia.TOOLS}/llvm/bin -fuse-ld=lld -Wl,--icf=all,--gc-sections",
        "-Wl,--no-eh-frame-hdr",
    ],
)
def test_however_it_is_linked(flags, machine, nvidia_output, tmp_path):
    program = tmp_path / "program"
    inputs = (PROGRAMS / "versions.c", *static_runtime(13))
    stripping = [] if "no-eh-frame-hdr" in flags else ["-s"]
    subprocess.run(cc(*inputs, *flags.split(), *stripping, "-o", program), check=True)
    assert machine.run(program).stdout == nvidia_output["versions.13"]


def test_two_copies_in_one_file(machine, tmp_path):
    parts = []
    for major in (12, 13):
        parts.append(part := tmp_path / f"{major}.o")
        source = (f"-Dversion=version{major}", PROGRAMS / "copy.c", static_runtime(major)[0])
        merged = ("-r", "-Wl,--force-group-allocation", "-fPIC")
        subprocess.run(cc(*merged, *source, "-o", part, major=major), check=True)
        subprocess.run(["objcopy", f"--keep-global-symbol=version{major}", part], check=True)
    subprocess.run(cc("-shared", "-s", *parts, "-o", both := tmp_path / "both.so"), check=True)
    assert [each.release for each in static_runtimes(both.read_bytes())] == ["12.9", "13.0"]
    script = f"\n both = C.CDLL({str(both)!r}); print(both.version12(), both.version13())"
    assert machine.script(script).stdout == "12090 13000\n"


def test_an_added_release_reaches_the_loader(machine, tmp_path):
    shared = (nvidia.toolkit() / "lib" / "libcudart.so.13").read_bytes()
    (tmp_path / "libcudart.so").write_bytes(as_new_release(shared, by_name(shared, DYNSYM)))
    functions = by_name(built("static_runtime").read_bytes())
    program = tmp_path / "program"
    program.write_bytes(as_new_release(built("static_runtime.stripped").read_bytes(), functions))
    program.chmod(0o755)
    machine.environment |= {"XDG_DATA_HOME": str(tmp_path), "PTXC_SHOW_STATIC": "1"}
    assert "ptxc runtimes add" in machine.ptxc("run", program).stderr
    machine.ptxc("runtimes", "add", tmp_path / "libcudart.so", "--release", "13.9")
    done = machine.ptxc("run", program)
    assert done.stdout == "bumped_total() = 107\n"
    assert "redirected the static CUDA runtime 13.9" in done.stderr


@pytest.mark.parametrize(
    ("name", "release"),
    [("xgboost", "12.9"), ("lightgbm", "13.0"), ("gromacs", "12.9"), ("bitsandbytes", None)],
)
def test_the_corpus(name, release, machine):
    (path,) = binaries(*packages([name]), CORPUS)
    found = static_runtimes(Region.of_path(path))
    said = machine.run(LOADER, "--list", path, PTXC_SHOW_STATIC=1).stderr
    assert [each.release for each in found if each.redirectable] == [release] * bool(release)
    assert (f"runtime {release} in" in said) if release else ("static CUDA" not in said)
