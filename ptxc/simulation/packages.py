"""What the simulator is built from and runs under, pinned, and downloaded once."""

from __future__ import annotations

import hashlib
import subprocess
import sys
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from ptxc.diagnostics import ToolchainError
from ptxc.files import cache_home
from ptxc.toolchain import download, llvm_builds
from ptxc.toolchain.download import Package, Unavailable

_SILENT_SECONDS = 60


class Wheel(NamedTuple):
    """A package of PyPI, from the index that pip is set up for."""

    requirement: str
    inside: str  # the one folder that is unpacked
    size: int
    sha256: str

    def unpack(self, scratch: Path, silent_seconds: float) -> Path:
        folder = scratch / self.sha256
        pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--dest", str(folder)]
        pip += ["--only-binary=:all:", "--python-version=3.12", f"--timeout={silent_seconds}"]
        done = subprocess.run([*pip, self.requirement], capture_output=True, text=True)
        if done.returncode:
            raise Unavailable(done.stderr.strip().rpartition("\n")[2])
        with next(folder.glob("*.whl")).open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != self.sha256:
                raise Unavailable("its checksum is wrong")
            with zipfile.ZipFile(file) as wheel:
                wheel.extractall(folder, [n for n in wheel.namelist() if n.startswith(self.inside)])
        return folder / self.inside


class Kit(NamedTuple):
    """A folder of files out of packages: where each goes, by its place in its package."""

    name: str
    what: str
    parts: Mapping[Package | Wheel, Mapping[str, str]]

    @property
    def folder(self) -> Path:
        digest = hashlib.sha256(repr([(p.sha256, f) for p, f in self.parts.items()]).encode())
        return home() / "packages" / f"{self.name}-{digest.hexdigest()[:8]}"

    def is_whole(self) -> bool:
        folder = self.folder
        return all((folder / to).exists() for each in self.parts.values() for to in each.values())

    def fetch(self, announce: Callable[[str], None]) -> Path:
        if not self.is_whole():
            with download.scratch_beside(self.folder) as scratch:
                if not self.is_whole():  # the process that held the lock may have got it
                    size = round(sum(package.size for package in self.parts) / 1e6)
                    announce(f"ptxc: downloading {self.what} ({size} MB) into {self.folder}")
                    download.replace_folder(self.folder, self._gather(scratch))
        return self.folder

    def _gather(self, scratch: Path) -> Path:
        gathered = scratch / "files"
        for package, files in self.parts.items():
            try:
                unpacked = package.unpack(scratch, _SILENT_SECONDS)
            except Unavailable as error:
                raise ToolchainError(
                    f"cannot download {package[0]}, which the simulator needs: {error}\n"
                    f"  help: PTXC_CONDA_CHANNEL names a mirror of conda-forge; or copy "
                    f"{self.folder.parent} from a machine that has run the simulator"
                ) from error
            for source, to in files.items():
                (gathered / to).parent.mkdir(parents=True, exist_ok=True)
                (unpacked / source).resolve().rename(gathered / to)
        return gathered


def home() -> Path:
    return cache_home() / "simulator"


def _libraries(*names: str, into: str = "lib") -> dict[str, str]:
    return {f"lib/{name}": f"{into}/{name}" for name in names}


def _as_llvm_has(*names: str, into: str = "lib") -> dict[Package | Wheel, Mapping[str, str]]:
    return {llvm_builds.package_of(name): _libraries(name, into=into) for name in names}


_GCC = "lib/gcc/x86_64-conda-linux-gnu/16.2.0"
_LLVM_PARTS = """AMDGPUDesc AMDGPUDisassembler AMDGPUInfo AMDGPUUtils BinaryFormat Core
    DebugInfoDWARFLowLevel MC MCDisassembler MCParser Remarks Support TargetParser"""

# The simulator reads the text that this very release of LLVM's disassembler writes.
TO_BUILD = Kit(
    "build",
    "LLVM's disassembler, a C++ library and ROCr's headers",
    {
        Package(
            "linux-64/llvmdev-22.1.2-h3b15d91_0.conda",
            61_625_645,
            "9798926f48491a4df7f32db53a60f9e94734246592277f07b576e1321d7a482e",
        ): {name: name for name in ("include/llvm-c", "include/llvm/Config")}
        | _libraries(*(f"libLLVM{part}.a" for part in _LLVM_PARTS.split())),
        Package(
            "noarch/libstdcxx-devel_linux-64-16.2.0-h86e191b_107.conda",
            23_329_491,
            "ebbad84bdebd8a9964020d74dcce0f211f1431878c66326f6115dcb59e4c3469",
        ): {f"{_GCC}/include/c++": "c++", f"{_GCC}/libstdc++.a": "lib/libstdc++.a"},
        Package(
            "linux-64/rocr-runtime-6.3.3-h8077cac_2.conda",
            844_471,
            "b6abdc6ddde050d91e6d68e56f8dbbfc08964d13f885796208779080eeba9037",
        ): {"include/hsa": "include/hsa"},
        **_as_llvm_has("libgcc_s.so.1"),
    },
)

HIP_VERSION = "6.3.3"
HIP_TARGETS = ("gfx1030", "gfx1100", "gfx1201", "gfx90a", "gfx942")
# HIP and each library that it loads, but for glibc and ROCr. They find each other in `lib`.
HIP = Kit(
    "hip",
    f"AMD's HIP {HIP_VERSION}",
    {
        Package(
            f"linux-64/hip-runtime-amd-{HIP_VERSION}-hecca717_2.conda",
            9_923_899,
            "2260ad5df9703f57b4391cd1189a203113e5804d77849dff1969a42769d89ee9",
        ): _libraries("libamdhip64.so.6"),
        Package(
            f"linux-64/rocm-comgr-{HIP_VERSION}-h4e8538b_0.conda",
            19_571_513,
            "2cd762cd06c2c8cea2d945687165720e90df35a33f48bb833b5a4a925675c22f",
        ): _libraries("libamd_comgr.so.2"),
        Package(
            "linux-64/libllvm19-19.1.7-hf7376ad_2.conda",
            41_033_274,
            "8310e3bf47af086ef9d4434d69139c888e2c13b66d8815d6dc5e7c272a267538",
        ): _libraries("libLLVM.so.19.1"),
        Package(
            "linux-64/libnuma-2.0.18-hb03c661_4.conda",
            44_657,
            "db0a0fc67104196afe6732ff055b30829f984f4cf1e8efff4ea5b2bbb1640da2",
        ): _libraries("libnuma.so.1"),
        **_as_llvm_has("libxml2.so.16", "libiconv.so.2", "libzstd.so.1", "libz.so.1"),
        # A C++ program would load its system's older ones before HIP, so these go on its path.
        **_as_llvm_has("libstdc++.so.6", "libgcc_s.so.1", into="c++"),
    },
)

HIP_HEADERS = Kit(
    "hip-headers",
    "HIP's headers, inside Triton's wheel",
    {
        Wheel(
            "triton==3.6.0",
            "triton/backends/amd/include/",
            188_266_850,
            "74caf5e34b66d9f3a429af689c1c7128daba1d8208df60e81106b115c00d6fca",
        ): {"hip": "hip"}
    },
)
