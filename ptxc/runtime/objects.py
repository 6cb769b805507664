"""Run the C compiler for the stub. Objects are kept, so what several libraries share, or what an
upgrade or an edit has left alone, is compiled once."""

from __future__ import annotations

import hashlib
import os
import platform
import re
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ptxc import __version__
from ptxc.diagnostics import ToolchainError
from ptxc.files import cache_home, write_whole
from ptxc.runtime.exports import SOURCES

_FLAGS = (
    "-std=gnu11",
    "-D_GNU_SOURCE",
    "-O2",
    "-pipe",
    "-fPIC",
    "-fvisibility=hidden",
    "-Wall",
    "-Wextra",
)
# Older compilers only warn of these, and they are how a definition is checked against its header.
_FLAGS_TOO = ("-Werror=incompatible-pointer-types", "-Werror=implicit-function-declaration")
_INCLUDE = re.compile(r'^#include "(.+?)"', re.MULTILINE)


class CompilerError(ToolchainError):
    """The C compiler has failed."""


def compiler_environment(work: Path) -> dict[str, str]:
    kept = {"ZIG_GLOBAL_CACHE_DIR": str(cache_home() / "zig")}
    return kept | os.environ | {"ZIG_LOCAL_CACHE_DIR": str(work)}


def run_compiler(compiler: Sequence[str], arguments: Sequence[str], work: Path) -> None:
    own = [*_FLAGS, *_FLAGS_TOO, f'-DPTXC_VERSION="{__version__}"', f"-I{SOURCES}"]
    done = subprocess.run(
        [*compiler, *own, *arguments],
        cwd=work,
        env=compiler_environment(work),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding=sys.getfilesystemencoding(),
        errors="replace",
    )
    if done.returncode:
        raise CompilerError(f"{compiler[0]} cannot build the stub:\n{done.stderr[:4000]}")


def with_headers(source: Path, generated: Path) -> str:
    """The text of a source, and of the stub's files that it includes."""
    files, texts = [source], []
    for file in files:
        texts.append(file.read_text())
        for name in _INCLUDE.findall(texts[-1]):
            places = (folder / name for folder in (SOURCES, generated))
            files += [path for path in places if path not in files and path.exists()]
    return "\n".join(texts)


class Objects:
    def __init__(self, work: Path, compiler: Sequence[str], flags: Sequence[str]) -> None:
        self.work, self.compiler, self.flags = work, compiler, flags
        self.kept = cache_home().absolute() / "stub" / "objects"
        self.kept.mkdir(parents=True, exist_ok=True)
        machine = platform.machine(), os.confstr("CS_GNU_LIBC_VERSION")
        self._tools = repr((__version__, machine, _FLAGS, _FLAGS_TOO, compiler, flags))
        self._due: dict[Path, list[str]] = {}

    def add(self, source: Path, generated: Path, *flags: str) -> str:
        """The object's path, where it will be after `compile`. `generated` has more headers."""
        digest = hashlib.sha256(f"{self._tools} {flags} {with_headers(source, generated)}".encode())
        made = self.kept / f"{source.stem}-{digest.hexdigest()[:24]}.o"
        if not made.exists():
            self._due[made] = [*flags, f"-I{generated}", "-c", str(source)]
        return str(made)

    def compile(self) -> None:
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            list(pool.map(self._keep, self._due))
        self._due.clear()

    def _keep(self, made: Path) -> None:
        write_whole(made, self._run(self._due[made], made.name).read_bytes())

    def link(self, arguments: list[str], made: Path) -> None:
        self._run(arguments, f"linked-{made.name}").rename(made)

    def _run(self, arguments: list[str], name: str) -> Path:
        run_compiler(self.compiler, [*self.flags, *arguments, "-o", name], self.work)
        return self.work / name
