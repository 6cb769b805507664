"""The modules inside one executable, library or object, and which of them are linked together."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator
from itertools import groupby

from ptxc.binaries import fatbin, text
from ptxc.binaries.host import Host, Section
from ptxc.binaries.modules import Module
from ptxc.binaries.region import BinaryError, Region

# Windows keeps eight characters of a section's name.
_WHOLE = (".nv_fatbin", ".nv_fatb")
_RELOCATABLE = ("__nv_relfatbin", "__nv_rel")
_WRAPPERS = (".nvFatBinSegment", ".nvFatBi")
_MODULE_IDS = ("__nv_module_id", "__nv_mod")
_LINK_WRAPPER = struct.pack("<II", 0x466243B1, 2)


class Embedded:
    """Reads a file's modules, numbered as they lie in it. Damage costs only the module hit."""

    def __init__(self, name: str, host: Host) -> None:
        self.name, self.host = name, host
        self.whole: list[Module] = []
        self.relocatable: list[Module] = []
        self.strings: list[Module] = []
        self.errors: list[BinaryError] = []
        self.registers_kernels = any(each.region.size for each in self._sections(_WRAPPERS))
        self.has_device_link = False
        self._count = 0
        self._addresses: dict[str, int] = {}
        for section in host.sections:
            if section.name in _WHOLE + _RELOCATABLE:
                self._read_containers(section)
            else:
                self._search(section.region)
        self._drop_link_results()
        # nvcc links one into every program, even where there is no relocatable code.
        self.whole = [module for module in self.whole if not module.empty]

    def _sections(self, names: tuple[str, ...]) -> list[Section]:
        return [section for section in self.host.sections if section.name in names]

    def _module(
        self, region: Region | BinaryError, read: Callable[[Region, str], Module]
    ) -> Module | None:
        self._count += 1
        try:
            if isinstance(region, BinaryError):
                raise region
            return read(region, f"{self.name}#{self._count}")
        except BinaryError as error:
            self.errors.append(error)
            return None

    def _read_containers(self, section: Section) -> None:
        modules = self.whole if section.name in _WHOLE else self.relocatable
        for container in fatbin.containers(section.region):
            if (module := self._module(container, fatbin.read_module)) is not None:
                modules.append(module)
                if isinstance(container, Region):
                    offset = container.start - section.region.start
                    self._addresses[module.name] = self.host.base + section.address + offset

    def _search(self, data: Region) -> None:
        """Driver-API programs keep fatbins and PTX as plain arrays."""
        end = 0
        for offset in data.find_all(fatbin.SIGNATURE):
            if offset < end or data.peek(offset + 18, 2) != b"\x01\x01":
                continue  # code that reads fatbins holds the signature too, with no entry after it
            self._search_strings(data.part(end, offset - end, "the data"))
            end = offset + len(fatbin.SIGNATURE)
            try:
                container = fatbin.container_at(data, offset)
            except BinaryError as error:
                self.errors.append(error)
                continue
            end = offset + container.size
            if module := self._module(container, fatbin.read_module):
                self.whole.append(module)
        self._search_strings(data.part(end, data.size - end, "the data"))

    def _search_strings(self, data: Region) -> None:
        for string in text.strings(data):
            if module := self._module(string, text.read_module):
                self.strings.append(module)

    def _drop_link_results(self) -> None:
        """A device link leaves machine code only, which the relocatable modules stand in for."""
        pointers = [
            int.from_bytes(section.region.peek(offset + 8, 8), "little")
            for section in self._sections(_WRAPPERS)
            for offset in section.region.find_all(_LINK_WRAPPER)
        ]
        self.has_device_link = bool(pointers)
        bare = [module for module in self.whole if not module.ptx]
        if all(pointers):
            results = [module for module in bare if self._addresses.get(module.name) in pointers]
        else:  # they are filled in at load time; the link's object comes after the others
            results = bare[-len(pointers) :]
        self.whole = [module for module in self.whole if module not in results]

    def links(self) -> Iterator[list[Module]]:
        """The relocatable modules of each device link.

        Every object adds its module's name to one section, in the order of the containers, and
        every device link a run of "def NAME" for the modules that it joins.
        """
        tables = [
            section.region.read("the module names") for section in self._sections(_MODULE_IDS)
        ]
        words = [word for word in b"\0".join(tables).split(b"\0") if word]
        names = [word for word in words if not word.startswith(b"def ")]
        left = dict(enumerate(self.relocatable))
        if len(names) == len(self.relocatable):
            for defines, run in groupby(words, lambda word: word.startswith(b"def ")):
                joined = {word[4:] for word in run} if defines else set()
                if indices := [index for index, name in enumerate(names) if name in joined]:
                    yield [self.relocatable[index] for index in indices]
                    left = {index: module for index, module in left.items() if index not in indices}
        if left:
            yield list(left.values())
