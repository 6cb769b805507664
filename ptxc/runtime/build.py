"""Build the stub from its C sources, once for each version of them, into the cache folder."""

from __future__ import annotations

import fcntl
import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

from ptxc import __version__
from ptxc.diagnostics import ToolchainError
from ptxc.files import cache_home
from ptxc.runtime import layouts
from ptxc.runtime.exports import DRIVER, LIBRARIES, SOURCES, Library, exported

AUDIT = "libptxc-audit.so"
OLDEST_GLIBC = "2.28"  # that of the oldest systems that ROCm 6 runs on

_FLAGS = ("-std=gnu11", "-D_GNU_SOURCE", "-O2", "-fPIC", "-fvisibility=hidden", "-Wall", "-Wextra")
_PTXAS = """#!/bin/sh
exec "${PTXC_PYTHON:?ptxas works only under ptxc run}" -E -P -m ptxc.cli.ptxas "$@"
"""


def portable_compiler(glibc: str = OLDEST_GLIBC) -> list[str]:
    """zig's, whose output needs no newer C library than `glibc`."""
    spec = find_spec("ziglang")
    if spec is None or spec.origin is None:
        raise ToolchainError("building the runtime stub needs a C compiler: `pip install ziglang`")
    target = f"{platform.machine()}-linux-gnu.{glibc}"
    return [str(Path(spec.origin).with_name("zig")), "cc", "-target", target, "-g0"]


def stub_folder(portable: bool = False, announce: Callable[[str], None] = print) -> Path:
    """A folder with the stub's libraries in `lib`, and its ptxas in `bin`."""
    own = [Path(__file__), *(Path(__file__).with_name(f"{n}.py") for n in ("exports", "layouts"))]
    own += layouts.added_tables()
    sources = [path for path in sorted(SOURCES.glob("*/*.*")) if path.parent.name != "trace"]
    return built_once("the runtime stub", build, [*own, *sources], portable, announce)


def built_once(
    what: str,
    build: Callable[[Path, Sequence[str]], None],
    sources: Sequence[Path],
    portable: bool,
    announce: Callable[[str], None],
) -> Path:
    """The folder in the cache that `build(folder, compiler)` makes of `sources`."""
    folder = cache_home() / "stub" / f"{_identity(sources)}{'-portable' if portable else ''}"
    if folder.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(folder.parent / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            announce(f"ptxc: building {what}, which is done once")
            system = None if portable else shutil.which("cc")
            try:
                build(folder, [system] if system else portable_compiler())
            except ToolchainError:
                if not system:
                    raise
                build(folder, portable_compiler())  # as where `cc` has no C library's headers
    return folder


def _identity(sources: Sequence[Path]) -> str:
    digest = hashlib.sha256(f"{platform.machine()} {os.confstr('CS_GNU_LIBC_VERSION')}".encode())
    digest.update(__version__.encode())
    for path in sources:
        digest.update(path.name.encode() + path.read_bytes())
    return digest.hexdigest()[:16]


def build(folder: Path, compiler: Sequence[str], flags: Sequence[str] = ()) -> None:
    """Make `folder`, which must not exist: it appears whole or not at all."""
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".building-") as name:
        work = Path(name).absolute()
        _Build(work, compiler, flags).run()
        (work / "out").rename(folder)


def compiler_environment(work: Path) -> dict[str, str]:
    kept = {"ZIG_GLOBAL_CACHE_DIR": str(cache_home() / "zig")}
    return kept | os.environ | {"ZIG_LOCAL_CACHE_DIR": str(work)}


def run_compiler(compiler: Sequence[str], arguments: Sequence[str], work: Path) -> None:
    done = subprocess.run(
        [*compiler, *_FLAGS, f'-DPTXC_VERSION="{__version__}"', f"-I{SOURCES}", *arguments],
        cwd=work,
        env=compiler_environment(work),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding=sys.getfilesystemencoding(),
        errors="replace",
    )
    if done.returncode:
        raise ToolchainError(f"{compiler[0]} cannot build the stub:\n{done.stderr[:4000]}")


class _Build:
    def __init__(self, work: Path, compiler: Sequence[str], flags: Sequence[str]) -> None:
        self.work = work
        self.compiler, self.flags = compiler, flags
        self.out = work / "out" / "lib"
        self.objects: dict[tuple[str, ...], str] = {}  # by the arguments that make each

    def run(self) -> None:
        self.out.mkdir(parents=True)
        driver, *others = [self._link_arguments(library) for library in LIBRARIES]
        audit = self._audit_arguments()
        compiles = [[*arguments, "-c", "-o", made] for arguments, made in self.objects.items()]
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            for stage in (compiles, [driver, audit], others):
                list(pool.map(self._run, stage))
        for library in reversed(LIBRARIES):
            link = self.out / f"{library.stem}.so"
            link.unlink(missing_ok=True)
            link.symlink_to(library.soname)
        ptxas = self.out.parent / "bin" / "ptxas"
        ptxas.parent.mkdir()
        ptxas.write_text(_PTXAS)
        ptxas.chmod(ptxas.parent.stat().st_mode & 0o777)

    def _run(self, arguments: list[str]) -> None:
        run_compiler(self.compiler, [*self.flags, *arguments], self.work)

    def _object(self, *arguments: str) -> str:
        return self.objects.setdefault(arguments, f"{len(self.objects)}.o")

    def _link_arguments(self, library: Library) -> list[str]:
        is_runtime = library.stem == "libcudart"
        defines = [f"-DCUDART_MAJOR={library.version[:2]}"] if is_runtime else []
        sources = [path for each in library.folders for path in sorted(SOURCES.glob(f"{each}/*.c"))]
        objects = [self._object(str(path), *defines) for path in sources]
        stand_ins = self.work / f"{library.stem}.c"
        stand_ins.write_text(_stand_ins(library.stem))
        report = "runtime_unsupported" if is_runtime else "ptxc_unsupported"
        settings = (f"-DREPORT={report}", f"-DNOT_SUPPORTED={library.not_supported}")
        objects.append(self._object(stand_ins.name, "-O0", "-fno-sanitize=all", *settings))

        # The libraries stay loaded, since HIP and the exit handlers hold pointers into them.
        linker = f"-Wl,-soname,{library.soname},-Bsymbolic,-z,nodelete,-rpath,$ORIGIN"
        arguments = ["-shared", "-o", f"out/lib/{library.soname}", *objects, linker]
        if library.versioned:
            script = self.work / f"{library.soname}.map"
            script.write_text(f"{library.soname} {{ global: cu*; __cuda*; ptxc_*; local: *; }};\n")
            arguments.append(f"-Wl,--version-script,{script.name}")
        if library is not DRIVER:
            arguments.append(f"out/lib/{DRIVER.soname}")
        return [*arguments, "-ldl", "-lpthread"]

    def _audit_arguments(self) -> list[str]:
        sonames = ",".join(f'"{library.soname}"' for library in LIBRARIES)
        bare = ["-fno-builtin", "-fno-stack-protector", "-fno-sanitize=all"]
        (self.work / "layouts.h").write_text(layouts.c_header(layouts.known()))
        sources = sorted(SOURCES.glob("audit/*.c"))
        made = [self._object(str(path), f"-DSONAMES={sonames}", "-I.", *bare) for path in sources]
        # Every process maps this file, and pays for each of its segments.
        linker = ["-shared", "-nostdlib", "-fno-sanitize=all", "-Wl,-z,defs,-z,norelro"]
        if Path(self.compiler[0]).name != "zig":  # which has no such flag
            linker.append("-Wl,-z,noseparate-code")
        return [*linker, "-o", f"out/lib/{AUDIT}", *made]


def _stand_ins(stem: str) -> str:
    lines = ['#include "common/unsupported.h"']
    for name in exported(stem):
        if re.search(r"(Error|Status)(String|Name)$", name):
            lines.append(f"RETURNS_TEXT({name})")
        elif re.fullmatch(r"(cudnn|cublasLt)Get\w*Version|cublasGetCudartVersion", name):
            lines.append(f"RETURNS_VERSION({name})")
        else:
            lines.append(f"RETURNS_STATUS({name})")
    return "\n".join(lines) + "\n"
