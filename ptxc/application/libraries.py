"""Follow the libraries that some inputs bring, without loading any."""

from __future__ import annotations

import os
import re
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

from ptxc.binaries import BinaryError, Contents, Image, scan_bytes
from ptxc.binaries.linkage import is_nvidias
from ptxc.binaries.loader import Loadable, find_needed, find_plugins
from ptxc.binaries.scanner import Scanner
from ptxc.runtime import exports, kernels

# Few programs that link the driver need its kernels.
_DRIVER_KERNELS = re.compile(r"cuStreamWaitValue|cu\w+BatchMemOp")


@dataclass(frozen=True)
class Library:
    name: str
    user: str  # the first file that asks for it
    path: Path | None  # None where it was not found
    essential: bool  # a program that was named does not start without it


@dataclass
class Brought:
    """Beyond the inputs themselves. NVIDIA's own libraries are looked for, and not read."""

    libraries: list[Library] = field(default_factory=list)
    contents: Contents = field(default_factory=Contents)


def follow(named: Contents, paths: list[Path]) -> Brought:
    walk = _Walk(named)
    for file in named.loadables:
        walk.descend(file, file.is_program and file.path in paths)
    contents = walk.scanner.finish()
    contents.images = {key: it for key, it in contents.images.items() if key not in named.images}
    return Brought(list(walk.libraries.values()), contents)


def stub_images(contents: Contents) -> dict[str, Image]:
    """The kernels of the stub's own libraries that these files link, by key."""
    names = sorted({name for linkage in contents.linkages for name in linkage.libraries})
    imports = {name for linkage in contents.linkages for name in linkage.imports}
    images: dict[str, Image] = {}
    for library in filter(None, map(exports.stand_in, names)):
        if library is exports.DRIVER and not any(map(_DRIVER_KERNELS.match, imports)):
            continue
        for stem, text in kernels.modules(library).items():
            images |= scan_bytes(f"{library.stem}({stem}.ptx)", text.encode()).images
    return images


class _Walk:
    def __init__(self, named: Contents) -> None:
        self.scanner = Scanner()
        self.libraries: dict[object, Library] = {}
        self._files: dict[Path, Loadable | None] = {
            file.path.resolve(): file for file in named.loadables if file.path
        }
        # The user who names a library means that one, wherever it will be installed.
        self._named = {
            name: file
            for file in named.loadables
            for name in (os.path.basename(file.name.rstrip(")")), file.own_name)
        }
        self._plugins: dict[str, list[tuple[str, Path]]] = {}

    def descend(self, root: Loadable, essential: bool) -> None:
        """Breadth first, as the loader goes: a name that is loaded is not looked for again."""
        loaded = {root.own_name}
        pending = deque([([root], essential)])
        later: deque[tuple[list[Loadable], bool]] = deque()
        while pending or later:
            chain, essential = (pending or later).popleft()
            for name in chain[0].libraries:
                if name not in loaded and not exports.stand_in(name):
                    loaded.add(name)
                    file = self._named.get(name) or self._open(
                        Library(name, chain[0].name, find_needed(name, chain), essential)
                    )
                    pending += [([file, *chain], essential)] if file else []
            for name, path in self._plugins_of(chain[0]):
                if name not in loaded and name not in self._named:
                    loaded.add(name)
                    file = self._open(Library(name, chain[0].name, path, False))
                    later += [([file, *chain], False)] if file else []

    def _plugins_of(self, file: Loadable) -> list[tuple[str, Path]]:
        if file.name not in self._plugins:
            found = self._plugins[file.name] = []
            try:
                found += (each for each in find_plugins(file) if not is_nvidias(each[0]))
            except BinaryError as error:
                self.scanner.contents.errors.append(error)
        return self._plugins[file.name]

    def _open(self, library: Library) -> Loadable | None:
        path = library.path and library.path.resolve()
        known = self.libraries.get(path or library.name)
        if known is None or library.essential > known.essential:
            self.libraries[path or library.name] = library
        if library.path is None or path is None or is_nvidias(library.name):
            return None
        if path not in self._files:
            loadables = self.scanner.contents.loadables
            before = len(loadables)
            self.scanner.path(library.path.parent.resolve() / library.path.name)
            self._files[path] = loadables[-1] if len(loadables) > before else None
        return self._files[path]
