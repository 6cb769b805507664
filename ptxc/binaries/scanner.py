"""Walk files, folders and archives, and tell each file's kind by its content."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ptxc.binaries import (
    archives,
    compression,
    elf,
    fatbin,
    limits,
    linkage,
    parts,
    pe,
    text,
    unlinked,
)
from ptxc.binaries.embedded import Embedded
from ptxc.binaries.host import Host
from ptxc.binaries.linkage import Linkage
from ptxc.binaries.loader import Loadable
from ptxc.binaries.modules import Image, Module
from ptxc.binaries.region import CHUNK, BinaryError, Region

_KINDS = "an ELF or Windows binary, a static archive, a fatbin, PTX, a .ptx.zst file or a wheel"
_MAGICS = {
    fatbin.MAGIC: "fatbin",
    elf.MAGIC: "elf",
    archives.AR_MAGIC: "ar",
    archives.THIN_MAGIC: "thin",
    archives.ZIP_MAGIC: "zip",
    compression.ZSTD_MAGIC: "zstd",
}


@dataclass
class Contents:
    """What was found. No PTX is held in memory until it is read."""

    images: dict[str, Image] = field(default_factory=dict)  # by key
    linkages: list[Linkage] = field(default_factory=list)  # of the files that use CUDA
    errors: list[BinaryError] = field(default_factory=list)
    loadables: list[Loadable] = field(default_factory=list)  # whether they use CUDA or not

    def modules(self) -> list[Module]:
        distinct: dict[str, Module] = {}
        for image in self.images.values():
            for module in image.modules:
                distinct.setdefault(module.key, module)
        return list(distinct.values())


def scan(paths: Iterable[Path]) -> Contents:
    scanner = Scanner()
    for path in paths:
        scanner.path(path)
    return scanner.finish()


def scan_bytes(name: str, data: bytes) -> Contents:
    scanner = Scanner()
    scanner.input(Region.of_bytes(name, data), named=True)
    return scanner.finish()


def _kind(name: str, head: bytes) -> str:
    """A name counts only so that a damaged file is reported rather than passed over."""
    for magic, kind in _MAGICS.items():
        if head.startswith(magic):
            return "cubin" if elf.is_cubin(head) else kind
    if pe.is_pe(head):
        return "pe"
    if text.begins_as_ptx(head):
        return "ptx"
    if head.startswith(b"\0\x05\x16\x07"):
        return ""  # the "._name" that macOS leaves beside each file
    return {".ptx": "ptx", ".fatbin": "fatbin"}.get(
        os.path.splitext(name.rstrip(")"))[1].lower(), ""
    )


@dataclass
class _Objects:
    """What some object files add up to."""

    relocatable: list[Module] = field(default_factory=list)
    has_device_link: bool = False
    imports: set[str] = field(default_factory=set)
    definitions: set[str] = field(default_factory=set)


class Scanner:
    def __init__(self) -> None:
        self.contents = Contents()
        self.visited: set[tuple[int, int]] = set()
        self.objects = _Objects()  # of the archive being read, else those outside any

    def finish(self) -> Contents:
        for image in unlinked.link_together(self.objects.relocatable):
            self._add(image)
        return self.contents

    def _add(self, image: Image) -> None:
        self.contents.images.setdefault(image.key, image)

    def path(self, root: Path) -> None:
        """Follows links, once to each file. A pipe is read only where the user named it."""
        pending = [root]
        while pending:
            path = pending.pop()
            named = path is root
            if not named and not os.path.exists(path) and os.path.islink(path):
                continue  # a loop, or a link to nothing
            try:
                status = path.stat()
                if (identity := (status.st_dev, status.st_ino)) in self.visited:
                    continue
                self.visited.add(identity)
                if stat.S_ISDIR(status.st_mode):
                    # Files before links, so that a library goes by its own name.
                    entries = sorted(path.iterdir(), key=lambda each: (each.is_symlink(), each))
                    pending += reversed(entries)
                elif stat.S_ISREG(status.st_mode):
                    self.input(Region.of_path(path), named)
                elif named:
                    self._stream(path, status.st_mode)
            except OSError as error:
                self.contents.errors.append(
                    BinaryError(str(path), f"cannot read: {error.strerror}")
                )
            except BinaryError as error:
                self.contents.errors.append(error)

    def _stream(self, path: Path, mode: int) -> None:
        if not stat.S_ISFIFO(mode):
            raise BinaryError(str(path), "this is not a file or a folder")
        # Opening without blocking makes a pipe that has no writer read as empty.
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
            os.set_blocking(pipe.fileno(), True)
            chunks = iter(lambda: pipe.read(CHUNK), b"")
            if file := archives.Unpacker(lambda *_: True).unpack(str(path), "", chunks):
                self.input(file, named=True)

    def input(self, file: Region, named: bool) -> None:
        self.unpacker = archives.Unpacker(lambda name, head: bool(_kind(name, head)))
        self._guarded(file, 0, named)

    def _guarded(self, file: Region | BinaryError, depth: int, named: bool = False) -> None:
        try:
            if isinstance(file, BinaryError):
                raise file
            self._file(file, depth, named)
        except BinaryError as error:
            self.contents.errors.append(error)

    def _file(self, file: Region, depth: int, named: bool) -> None:
        head = file.peek(0, text.HEAD_BYTES)
        kind = _kind(file.name, head)
        if kind in ("ar", "zip", "zstd"):
            self._archive(file, kind, depth + 1, named)
        elif kind in ("elf", "pe"):
            self._host(file, elf.read(file) if kind == "elf" else pe.read(file), depth)
        elif kind == "fatbin":
            self._fatbin(file)
        elif kind == "cubin":
            module = Module(file.digest(), file.name, (), ("cubin",), False, elf.cubin_target(head))
            self._add(parts.carried(file) or Image.single(module))
        elif kind == "ptx" or (named and not kind and text.is_text(head)):
            self._add(Image.single(text.read_module(file, file.name)))
        elif named and kind == "thin":
            raise BinaryError(file.name, "a thin archive holds no code", "name its objects instead")
        elif named:
            advice = "if it is an archive of another kind, unpack it and name the folder"
            raise BinaryError(file.name, f"this is not {_KINDS}", advice)

    def _archive(self, file: Region, kind: str, depth: int, named: bool) -> None:
        if depth > limits.ARCHIVE_DEPTH:
            message = f"archives are nested deeper than the limit of {limits.ARCHIVE_DEPTH}"
            raise BinaryError(file.name, message)
        if kind == "zstd":
            if member := self.unpacker.zstd_member(file):
                self._file(member, depth, named)
            elif named:
                raise BinaryError(file.name, f"what this unpacks to is not {_KINDS}")
            return
        members: Iterator[Region | BinaryError]
        members = archives.ar_members(file) if kind == "ar" else self.unpacker.zip_members(file)
        outer, self.objects = self.objects, _Objects()
        try:
            for each in members:
                self._guarded(each, depth)
        finally:
            objects, self.objects = self.objects, outer
            self._gather(file.name, objects)

    def _gather(self, archive: str, objects: _Objects) -> None:
        if objects.has_device_link and objects.relocatable:
            self._add(Image.linked(f"{archive} (device link)", objects.relocatable))
        else:
            self.objects.relocatable += objects.relocatable
        if imports := tuple(sorted(objects.imports - objects.definitions)):
            self.contents.linkages.append(Linkage(archive, "archive", False, (), imports))

    def _fatbin(self, file: Region) -> None:
        found = list(fatbin.containers(file))
        if not found:
            raise file.error(0, "the fatbin is empty")
        for number, container in enumerate(found, 1):
            try:
                if isinstance(container, BinaryError):
                    raise container
                name = f"{file.name}#{number}" if len(found) > 1 else file.name
                self._add(Image.single(parts.read_module(container, name)))
            except BinaryError as error:
                self.contents.errors.append(error)

    def _host(self, file: Region, host: Host, depth: int) -> None:
        embedded = Embedded(file.name, host)
        self.contents.errors += embedded.errors
        for module in embedded.whole:
            self._add(Image.single(module))
        for image in unlinked.link_as_needed(embedded.strings):
            self._add(image)
        if host.linked:
            for modules in embedded.links():
                self._add(Image.linked(f"{file.name} (device link)", modules))
        else:
            self.objects.relocatable += embedded.relocatable
            self.objects.has_device_link |= embedded.has_device_link
        if host.linked and host.format == "elf":
            path = Path(file.name) if not depth and os.path.isfile(file.name) else None
            self.contents.loadables.append(Loadable.of(file, host, path))
        needs = linkage.of_host(file, host, embedded.registers_kernels)
        if depth and not host.linked:
            self.objects.imports.update(needs.imports)
            self.objects.definitions.update(filter(linkage.library_of, host.definitions))
        elif needs.static_runtime or needs.libraries or needs.imports:
            self.contents.linkages.append(needs)
