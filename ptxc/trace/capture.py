"""Read all the device memory that a launch can reach, out of the program that waits to make it."""

from __future__ import annotations

import os
import re
from bisect import bisect_right, insort
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ptxc.trace.dump import Launch, Memory
from ptxc.trace.kernels import Facts
from ptxc.trace.pointers import Ranges, words
from ptxc.trace.protocol import Channel, Closed, Kind

_READ_BYTES = 1 << 24


class NotCaptured(Exception):
    """Says why."""


def capture(channel: Channel, launch: Launch, facts: Facts, limit: int) -> Launch:
    """Let the launch run, and return it with its memory."""
    if facts.uses_images:
        raise NotCaptured("it uses textures or surfaces")
    if facts.uses_queue:
        raise NotCaptured("it launches kernels, or calls the device runtime otherwise")
    memory = _Reach(channel, facts, limit).from_arguments(launch.arguments)
    try:
        _, refused, failed, _ = channel.ask(Kind.RUN)
        if refused:
            raise NotCaptured(f"the launch was refused with error {refused}")
        if failed:
            return replace(launch, memory=memory, failure=f"error {failed}")
        after = (
            replace(each, after=_read(channel, each.address, len(each.before))) for each in memory
        )
        return replace(launch, memory=tuple(after))
    except Closed:  # ROCm ends a process whose kernel faults
        return replace(launch, memory=memory, failure="the program ended during the launch")


def _read(channel: Channel, address: int, size: int) -> bytes:
    parts = []
    for start in range(0, size, _READ_BYTES):
        reply = channel.ask(Kind.READ, address + start, min(_READ_BYTES, size - start))
        if reply.a:
            raise NotCaptured(f"reading its memory failed with error {reply.a}")
        parts.append(reply.payload)
    return b"".join(parts)


class _Reach:
    """Follows pointers from the arguments and the variables, and on through each buffer."""

    def __init__(self, channel: Channel, facts: Facts, limit: int) -> None:
        self._channel, self._facts, self._room = channel, facts, limit
        self._known: list[tuple[int, int, str]] = []  # in order: start, size and variable
        self._taken: dict[int, Memory] = {}
        self._unscanned: list[tuple[bytes, int]] = []
        # Drivers reserve device addresses in the process, which rules out most other numbers.
        maps = re.findall(rb"^(\w+)-(\w+) ", channel.ask(Kind.MAPS).payload, re.MULTILINE)
        spans = [(int(start, 16), int(end, 16), 0) for start, end in maps]
        self._mapped = Ranges(spans or [(1 << 32, 1 << 57, 0)])

    def from_arguments(self, arguments: Iterable[bytes]) -> tuple[Memory, ...]:
        for name in self._facts.variables:
            _, start, size, _ = self._channel.ask(Kind.VARIABLE, payload=os.fsencode(name))
            if size:  # NVIDIA's compiler drops some that never change
                insort(self._known, (start, size, name))
                if name in self._facts.named:
                    self._take(start, size, name)
        for data, (offset, _) in zip(arguments, self._facts.parameters, strict=True):
            self._unscanned.append((data, offset))
        while self._unscanned:
            values = words(*self._unscanned.pop())
            pointers = np.unique(values[self._mapped.find(values)[0]])
            at = 0
            while at < len(pointers):
                pointer = int(pointers[at])
                end = self._follow(pointer) or self._follow(pointer - 1)
                at = max(at + 1, int(pointers.searchsorted(np.uint64(end))))
        return tuple(self._taken[start] for start in sorted(self._taken))

    def _follow(self, address: int) -> int:
        """Take what holds the address, and return its end; 0 if nothing does."""
        before = bisect_right(self._known, (address + 1,))
        start, size, variable = self._known[before - 1] if before else (0, 0, "")
        if address >= start + size:
            (_, found, length, _), variable = self._channel.ask(Kind.RANGE, address), ""
            if not length:
                return 0
            # An allocation may be a module's, with variables in it that are taken by name.
            end = min([found + length, *(each[0] for each in self._known[before : before + 1])])
            start = max(found, start + size)
            size = end - start
            insort(self._known, (start, size, variable))
        if start not in self._taken:
            self._take(start, size, variable)
        return start + size

    def _take(self, start: int, size: int, variable: str) -> None:
        self._room -= size
        if self._room < 0:
            raise NotCaptured("it reaches more memory than --capture-limit allows")
        data = _read(self._channel, start, size)
        self._taken[start] = Memory(start, data, variable=variable)
        if opaque := self._facts.opaque.get(variable):
            blanked = bytearray(data)
            for at, length in opaque:
                blanked[at : at + length] = bytes(length)
            data = bytes(blanked)
        self._unscanned.append((data, start))
