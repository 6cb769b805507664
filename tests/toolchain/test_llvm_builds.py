"""Which LLVM is in use, and its download, from a channel on the disk that the tests fill."""

import hashlib
import io
import os
import tarfile
import zipfile

import pytest
import zstandard

from ptxc.diagnostics import ToolchainError
from ptxc.driver.identity import llvm_build
from ptxc.toolchain import llvm_builds
from ptxc.toolchain.download import Package
from ptxc.toolchain.llvm_builds import LLVMLITE, find_llvm
from tests.driver.modules import ptxc
from tests.toolchain.compiling import BUILDS, build


def conda_package(name, contents):
    tar, package = io.BytesIO(), io.BytesIO()
    with tarfile.open(fileobj=tar, mode="w") as archive:
        (entry := tarfile.TarInfo(f"lib/{name}")).size = len(contents)
        archive.addfile(entry, io.BytesIO(contents))
    with zipfile.ZipFile(package, "w") as archive:
        archive.writestr("pkg-llvm.tar.zst", zstandard.compress(tar.getvalue()))
    return package.getvalue()


@pytest.fixture
def offer(tmp_path, monkeypatch):
    """A new machine. The result pins a package of one library, and gives its file."""
    small_library = build("conda-forge").library.with_name("libz.so.1").read_bytes()
    for variable in ("XDG_DATA_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / variable))
    monkeypatch.setenv("PTXC_CONDA_CHANNEL", (tmp_path / "channel").as_uri())
    monkeypatch.delenv("PTXC_LLVM", raising=False)

    def pin(contents=small_library):
        data = conda_package(llvm_builds._LIBRARY, contents)
        package = Package("llvm.conda", len(data), hashlib.sha256(data).hexdigest())
        monkeypatch.setattr(llvm_builds, "_FILES", {(llvm_builds._LIBRARY, len(contents)): package})
        (path := tmp_path / "channel" / package.path).parent.mkdir(exist_ok=True)
        path.write_bytes(data)
        return path

    return pin


def test_it_is_downloaded_and_announced_once_and_again_when_it_is_damaged(offer, capsys):
    offer()
    first = find_llvm()
    assert find_llvm() == first
    assert capsys.readouterr().err.count("downloading LLVM 23") == 1
    whole = first.library.read_bytes()
    first.library.write_bytes(whole[:100])
    assert find_llvm().library.read_bytes() == whole


@pytest.mark.parametrize("problem", ["No such file", "checksum is wrong", "does not load here"])
def test_llvmlite_serves_after_a_failure_and_the_next_run_does_not_try(offer, capsys, problem):
    package = offer(b"no library") if "load" in problem else offer()
    if "checksum" in problem:
        package.write_bytes(package.read_bytes()[::-1])
    elif "file" in problem:
        package.unlink()
    assert find_llvm().library is None
    assert problem in capsys.readouterr().err
    offer()
    assert problem in find_llvm().passed_over
    assert capsys.readouterr().err == ""
    assert find_llvm(retry=True).library


def test_a_failure_is_forgotten_in_time(offer, tmp_path):
    offer().unlink()
    find_llvm()
    offer()
    (note,) = tmp_path.glob("XDG_DATA_HOME/ptxc/*failed*")
    os.utime(note, (0, 0))
    assert find_llvm().library


def test_the_cache_folder_serves_where_the_data_folder_cannot_be_made(offer, tmp_path):
    offer()
    (tmp_path / "XDG_DATA_HOME").touch()
    assert find_llvm().library.is_relative_to(tmp_path / "XDG_CACHE_HOME")


def test_a_named_llvm_is_never_passed_over(offer, monkeypatch, capsys):
    offer().unlink()
    monkeypatch.setenv("PTXC_LLVM", "llvmlite")
    assert (find_llvm(), capsys.readouterr().err) == (LLVMLITE, "")
    for name, message in (("conda-forge", "cannot be used"), ("23", "must be conda-forge or")):
        monkeypatch.setenv("PTXC_LLVM", name)
        with pytest.raises(ToolchainError, match=message):
            find_llvm()


def test_the_cache_tells_the_two_apart():
    assert len({llvm_build(build(name)) for name in BUILDS}) == 2


@pytest.mark.parametrize("name", BUILDS)
def test_doctor_names_the_one_that_compiles(name):
    done = ptxc("doctor", env=os.environ | {"PTXC_LLVM": name})
    assert done.returncode == 0
    assert f"{build(name).major}.1." in done.stdout.decode().partition(f", from {name}")[0][-9:]
