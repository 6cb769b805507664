"""Which GPU, linker and device libraries ptxc takes."""

import shutil
import zipfile

import pytest

from ptxc.diagnostics import ToolchainError
from ptxc.targets import TARGETS
from ptxc.toolchain import libraries, rocm
from ptxc.toolchain.libraries import DeviceLibraries, find_libraries
from ptxc.toolchain.linker import find_linker

TARGET = TARGETS["gfx1100"]


@pytest.fixture
def root(tmp_path, monkeypatch):
    """An empty ROCm installation."""
    monkeypatch.setenv("ROCM_PATH", str(tmp_path / "rocm"))
    for name in ("PTXC_LINKER", "PTXC_DEVICE_LIBS"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "rocm"


def install_linker(root, version):
    path = root / "llvm/bin/ld.lld"
    path.parent.mkdir(parents=True)
    path.write_text(f"#!/bin/sh\necho 'AMD LLD {version} (compatible with GNU linkers)'\n")
    path.chmod(0o755)
    return str(path)


def install_libraries(root):
    return shutil.copytree(find_libraries(TARGET).fetch(), root / "amdgcn/bitcode")


def test_the_discrete_gpu_is_the_machines_target(tmp_path):
    for node, (version, simds) in enumerate([(0, 0), (100306, 4), (90010, 440), (80003, 900)]):
        (tmp_path / str(node)).mkdir()
        properties = f"simd_count {simds}\ngfx_target_version {version}\n"
        (tmp_path / str(node) / "properties").write_text(properties)
    assert rocm.gpus(tmp_path) == ["gfx803", "gfx90a", "gfx1036"]
    assert rocm.machine_target(tmp_path) == TARGETS["gfx90a"]
    assert rocm.machine_target(tmp_path / "none") is None


def test_rocms_linker_is_taken_where_it_is_recent_enough(root):
    path = install_linker(root, "17.0.0")
    assert find_linker(TARGET) == ((path,), "AMD LLD 17.0.0")
    assert "ziglang" in find_linker(TARGETS["gfx11-generic"]).version


def test_a_named_linker_that_does_not_fit_is_an_error(root):
    for path in (install_linker(root, "14.0.6"), str(root / "missing")):
        with pytest.raises(ToolchainError, match=r"is not ld\.lld 17 or later"):
            find_linker(TARGET, path)


def test_rocms_libraries_are_taken_where_they_know_the_target(root):
    folder = install_libraries(root)
    (folder / "oclc_isa_version_950.bc").unlink()
    assert find_libraries(TARGET).fetch() == folder
    assert find_libraries(TARGETS["gfx950"]).pinned


def test_bitcode_from_a_newer_llvm_is_passed_over(root, monkeypatch):
    folder = install_libraries(root)
    monkeypatch.setattr(libraries, "LLVM_MAJOR", 18)
    assert find_libraries(TARGET).pinned
    with pytest.raises(ToolchainError, match="they are from LLVM 19"):
        find_libraries(TARGET, str(folder))


def test_a_named_folder_without_libraries_is_an_error(root):
    with pytest.raises(ToolchainError, match=r"there is no ocml\.bc"):
        find_libraries(TARGET, str(root))


@pytest.mark.parametrize("tampered", [False, True])
def test_a_failed_download_says_what_to_do_and_keeps_nothing(root, tmp_path, monkeypatch, tampered):
    if tampered:
        package = tmp_path / "channel" / libraries._PACKAGE.path
        package.parent.mkdir(parents=True)
        zipfile.ZipFile(package, "w").close()
    monkeypatch.setenv("PTXC_CONDA_CHANNEL", (tmp_path / "channel").as_uri())
    folder = tmp_path / "home/libraries"
    with pytest.raises(ToolchainError, match=r"(?s)install rocm-device-libs.*--device-libs"):
        find_libraries(TARGET)._replace(folders=(folder,)).fetch()
    assert not folder.exists()


def test_the_download_is_used_again_until_it_is_damaged(root, tmp_path, monkeypatch):
    pinned = find_libraries(TARGET)
    folder = shutil.copytree(pinned.fetch(), tmp_path / "copy")
    monkeypatch.setenv("PTXC_CONDA_CHANNEL", (tmp_path / "offline").as_uri())
    copy = DeviceLibraries((tmp_path / "empty", folder), pinned.digest, pinned=True)
    assert copy.fetch() == folder
    (folder / "ocml.bc").write_bytes(b"damaged")
    assert copy.present() is None
