"""Build the simulator from its C++ sources, with zig's compiler, for this machine's processor.

Objects and libraries are kept under the digest of what went into them, so a change to a source
costs only the files that see it.
"""

from __future__ import annotations

import fcntl
import hashlib
import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ptxc.diagnostics import ToolchainError
from ptxc.driver.machine_limits import default_jobs
from ptxc.runtime.build import portable_compiler
from ptxc.runtime.objects import compiler_environment
from ptxc.simulation import packages
from ptxc.simulation.packages import Kit

SOURCES = Path(__file__).parents[1] / "simulator"
HIPBLAS = "libhipblas.so"
OLDEST_GLIBC = "2.34"

_MACHINE = ("machine", "isa")
_FLAGS = (
    *("-O2", "-march=native", "-ffp-contract=off", "-fno-math-errno", "-fno-strict-aliasing"),
    *("-fomit-frame-pointer", "-fPIC", "-Wall", "-Wextra", "-Werror"),
)
_CXX = ("-std=c++20", "-D_GLIBCXX_SYSHDR", "-D__HIP_PLATFORM_AMD__")
_OWN_HEADER = re.compile(r'^#include "([^"]+)"', re.MULTILINE)
_STANDARD_HEADER = re.compile(r"^#include <\w+>", re.MULTILINE)


class Front(NamedTuple):
    """An interface to the simulated machine: a library, and the folder of its own sources."""

    folder: str
    library: str
    headers: Kit | None = None
    hip: Kit | None = None  # AMD's, where it runs above the library


OWN_HIP = Front("hip", "libamdhip64.so", headers=packages.HIP_HEADERS)
ROCR = Front("hsa", "libhsa-runtime64.so.1", hip=packages.HIP)


def folder_of(front: Front) -> Path:
    """Where the front's library and a hipBLAS are, once built."""
    files = [*_sources(front), _exports(front), SOURCES / "hipblas.c", Path(__file__)]
    kits = [kit.folder.name for kit in (front.headers, front.hip) if kit]
    return packages.home() / f"{front.folder}-{_digest(files, kits)}"


def hip_library(front: Front, folder: Path) -> Path:
    return front.hip.folder / "lib/libamdhip64.so.6" if front.hip else folder / front.library


def is_built(front: Front) -> bool:
    folder = folder_of(front)
    return (folder / front.library).exists() and (folder / HIPBLAS).exists()


def built(front: Front, announce: Callable[[str], None]) -> Path:
    _require_machine()
    folder = folder_of(front)
    if front.hip:
        front.hip.fetch(announce)
    if is_built(front):
        return folder
    for kit in filter(None, (packages.TO_BUILD, front.headers)):
        kit.fetch(announce)
    with open(folder.parent / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not is_built(front):
            announce(f"ptxc: building the simulator into {folder}, which is done once")
            with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".building-") as work:
                _Build(front, Path(work)).run(folder)
    return folder


def _require_machine() -> None:
    glibc = re.findall(r"\d+", os.confstr("CS_GNU_LIBC_VERSION") or "")
    is_old = list(map(int, glibc)) < list(map(int, OLDEST_GLIBC.split(".")))
    if os.uname().machine != "x86_64" or is_old:
        raise ToolchainError(f"the simulator needs x86-64 and glibc {OLDEST_GLIBC} or later")


def _sources(front: Front) -> list[Path]:
    folders = (*_MACHINE, front.folder)
    return [path for each in folders for path in sorted(SOURCES.glob(f"{each}/*.cpp"))]


def _exports(front: Front) -> Path:
    return SOURCES / front.folder / "exports.map"


@cache
def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8")


@cache
def _processor() -> str:
    return "".join(re.findall(r"^flags.*", Path("/proc/cpuinfo").read_text(), re.MULTILINE)[:1])


def _digest(files: Iterable[Path], settings: Sequence[str] = ()) -> str:
    """Of the files, the simulator's headers that they include, and how they are compiled."""
    reached = list(files)
    for path in reached:
        named = (SOURCES / name for name in _OWN_HEADER.findall(_text(path)))
        reached += [each for each in named if each not in reached and each.exists()]
    how = (_FLAGS, _CXX, OLDEST_GLIBC, _processor(), packages.TO_BUILD.folder.name, settings)
    return hashlib.sha256(repr((how, list(map(_text, reached)))).encode()).hexdigest()[:16]


class _Build:
    def __init__(self, front: Front, work: Path) -> None:
        self.front, self.work = front, work
        self.kit = kit = packages.TO_BUILD.folder
        # With -isystem the C library's headers would come before the C++ library's.
        self.cxx = [*_CXX, f"-I{SOURCES}", f"-I{kit}/c++", f"-I{kit}/c++/x86_64-conda-linux-gnu"]
        self.cxx += ["-isystem", f"{kit}/include"]
        if front.headers:
            self.cxx += ["-isystem", str(front.headers.folder)]

    def run(self, folder: Path) -> None:
        objects = {source: self._object_of(source) for source in _sources(self.front)}
        missing = [source for source, made in objects.items() if not made.exists()]
        if missing:
            self._precompile_headers(objects)
            pool = ThreadPoolExecutor(default_jobs())
            try:
                list(pool.map(self._compile, missing))
            finally:
                pool.shutdown(cancel_futures=True)
        self._link(objects.values())
        self._link_hipblas()
        folder.mkdir(exist_ok=True)
        for name in (self.front.library, HIPBLAS):
            (self.work / name).replace(folder / name)

    def _object_of(self, source: Path) -> Path:
        headers = self.front.headers if source.parent.name == self.front.folder else None
        digest = _digest([source], [headers.folder.name] if headers else [])
        return packages.home() / "objects" / f"{source.parent.name}-{source.stem}-{digest}.o"

    def _precompile_headers(self, sources: Iterable[Path]) -> None:
        """Reading the C++ library's headers is a third of the work."""
        files = [*sources, *SOURCES.glob("*/*.h")]
        lines = {line for path in files for line in _STANDARD_HEADER.findall(_text(path))}
        (self.work / "standard.h").write_text("\n".join(sorted(lines)))
        self._cc(*self.cxx, "-x", "c++-header", "standard.h", "-o", "standard.pch")

    def _compile(self, source: Path) -> None:
        made = self._object_of(source)
        self._cc(*self.cxx, "-include-pch", "standard.pch", "-c", str(source), "-o", made.name)
        made.parent.mkdir(exist_ok=True)
        (self.work / made.name).replace(made)

    def _link(self, objects: Iterable[Path]) -> None:
        """LLVM and the C++ library are linked in and hidden, so the result suits any process."""
        name, inputs = self.front.library, [*objects, *sorted((self.kit / "lib").iterdir())]
        flags = f"-Wl,--gc-sections,-z,defs,-z,nodelete,-Bsymbolic,-soname,{name}"
        script = ("-Xlinker", "--version-script", "-Xlinker", str(_exports(self.front)))
        self._cc("-shared", *map(str, inputs), flags, *script, "-o", name)

    def _link_hipblas(self) -> None:
        hip = hip_library(self.front, self.work)
        self._cc(
            "-shared", str(SOURCES / "hipblas.c"), str(hip), "-Wl,-rpath,$ORIGIN", "-o", HIPBLAS
        )

    def _cc(self, *arguments: str) -> None:
        done = subprocess.run(
            [*portable_compiler(OLDEST_GLIBC), *_FLAGS, *arguments],
            cwd=self.work,
            env=compiler_environment(self.work),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if done.returncode:
            raise ToolchainError(f"cannot build the simulator:\n{done.stderr[:8000]}")
