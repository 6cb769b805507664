"""Find a library where glibc's dynamic loader would, by reading files alone."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ptxc.binaries import elf
from ptxc.binaries.host import Host
from ptxc.binaries.region import Region

_CACHE = Path("/etc/ld.so.cache")
_SYSTEM = ("/lib64", "/usr/lib64", "/lib", "/usr/lib")
_LIB = ("lib64", "lib/x86_64-linux-gnu", "lib")  # the distribution decides which `$LIB` is
_FILE_NAME = re.compile(rb"(?<=\0)(lib[\w+.-]+?\.so(?:\.\d+)*)\0")
_LONGEST_NAME = 255


@dataclass(frozen=True, slots=True)
class Loadable:
    """An ELF executable or library, as the loader sees it."""

    name: str
    path: Path | None  # None inside an archive
    own_name: str
    machine: bytes
    is_program: bool
    libraries: tuple[str, ...]
    r_path: tuple[str, ...]
    run_path: tuple[str, ...]
    constants: tuple[Region, ...]

    @classmethod
    def of(cls, file: Region, host: Host, path: Path | None) -> Loadable:
        return cls(
            file.name,
            path,
            host.own_name,
            elf.machine_of(file.peek(0, elf.IDENTITY_BYTES)),
            host.is_program,
            tuple(host.libraries),
            () if host.run_path else host.r_path,
            host.run_path,
            tuple(each.region for each in host.sections if path and each.name == ".rodata"),
        )


def find_needed(name: str, chain: Sequence[Loadable]) -> Path | None:
    """`chain` has the file that needs the library, then the one that needs that, and so on."""
    if "/" in name:
        return _first(_expanded(name, chain[0]), chain[0])
    given = os.environ.get("LD_LIBRARY_PATH")
    inherited = [] if chain[0].run_path else [(each, each.r_path) for each in chain]
    searched = [*inherited, (chain[-1], tuple(re.split("[:;]", given)) if given else ())]
    searched.append((chain[0], chain[0].run_path))
    places = [folder / name for file, paths in searched for folder in _folders(file, paths)]
    places += [*_cached().get(name, ()), *(Path(folder, name) for folder in _SYSTEM)]
    return _first(iter(places), chain[0])


def find_installed(name: str) -> Path | None:
    """Where `dlopen` finds a library for a file with no search path of its own."""
    given = filter(None, re.split("[:;]", os.environ.get("LD_LIBRARY_PATH", "")))
    places = [*(Path(folder, name) for folder in given), *_cached().get(name, ())]
    return next(filter(os.path.isfile, [*places, *(Path(each, name) for each in _SYSTEM)]), None)


def find_plugins(file: Loadable) -> Iterator[tuple[str, Path]]:
    """The libraries that a file names in its strings and has beside it or on its own path."""
    names: set[str] = set()
    for region in file.constants:
        for at in region.find_all(b".so"):
            start = max(at - _LONGEST_NAME, 0)
            near = b"\0" * (not start) + region.peek(start, at - start + 32)
            names.update(each.decode() for each in _FILE_NAME.findall(near))
    folders = [*_folders(file, ("$ORIGIN", *file.r_path, *file.run_path))]
    for name in sorted(names):
        if path := _first((folder / name for folder in folders), file):
            yield name, path


def _folders(file: Loadable, paths: tuple[str, ...]) -> Iterator[Path]:
    return (folder for text in paths for folder in _expanded(text, file))


def _expanded(text: str, file: Loadable) -> Iterator[Path]:
    def token(name: str) -> str:
        return rf"\${name}\b|\$\{{{name}\}}"

    text = re.sub(token("PLATFORM"), os.uname().machine, text)
    parts = re.split(token("ORIGIN"), text)
    if len(parts) > 1 and file.path is None:
        return
    # The kernel resolves a program's links, and the loader leaves a library's.
    origin = file.path and (file.path.resolve() if file.is_program else file.path).parent
    for lib in _LIB if re.search(token("LIB"), text) else _LIB[:1]:
        yield Path(str(origin).join(re.sub(token("LIB"), lib, part) for part in parts))


def _first(places: Iterator[Path], user: Loadable) -> Path | None:
    """The loader passes over a library for another processor."""
    for path in filter(os.path.isfile, places):
        with suppress(OSError), path.open("rb") as file:
            head = file.read(elf.IDENTITY_BYTES)
            if not head.startswith(elf.MAGIC) or elf.machine_of(head) == user.machine:
                return path
    return None


@cache
def _cached() -> dict[str, list[Path]]:
    """ldconfig's paths, which lie among its cache's strings in every version of the format."""
    found: dict[str, list[Path]] = {}
    with suppress(OSError):
        for text in re.findall(rb"(?<=\0)/[^\0]+\.so[^\0/]*", _CACHE.read_bytes()):
            path = Path(os.fsdecode(text))
            found.setdefault(path.name, []).append(path)
    return found
