"""The messages between the tracer in a program and `ptxc trace`, which are of one release.

A message is a kind, two numbers `a` and `b`, and a payload. The tracer opens a connection with:

- MODULE: whether it is a link; its name, NUL, its image. Reply: its number; a note for the log.
- KERNEL: its module; its name. Reply: whether it is wanted, whether it has PTX; each parameter's
  offset and size.
- MISSED: a reason, NUL, a kernel's name.
- LAUNCH: its module, whether variables can be found; the kernel, NUL, the card, NUL, the shape, the
  arguments.

After LAUNCH the roles change, and the tracer replies to:

- READ an address and a size: an error; the bytes.
- RANGE an address, or VARIABLE a name: an address, and a size that is 0 where there is none.
- MAPS: the process's /proc/self/maps.
- RUN: the launch's error, and the error of waiting for it.
- DONE, with a note for the log, has no reply.
"""

from __future__ import annotations

import socket
import struct
from enum import IntEnum
from typing import NamedTuple

Kind = IntEnum("Kind", "MODULE KERNEL MISSED LAUNCH REPLY READ RANGE VARIABLE MAPS RUN DONE")
SHAPE = struct.Struct("<8I")  # grid, block, shared bytes, whether cooperative
_HEADER = struct.Struct("<4Q")


class Closed(Exception):
    """The program has ended."""


class Message(NamedTuple):
    kind: int
    a: int
    b: int
    payload: bytes


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._reader = connection.makefile("rb")

    def send(self, kind: Kind, a: int = 0, b: int = 0, payload: bytes = b"") -> None:
        try:
            self._connection.sendall(_HEADER.pack(kind, a, b, len(payload)) + payload)
        except ConnectionError as error:
            raise Closed from error

    def receive(self) -> Message:
        kind, a, b, size = _HEADER.unpack(self._read(_HEADER.size))
        return Message(kind, a, b, self._read(size))

    def ask(self, kind: Kind, a: int = 0, b: int = 0, payload: bytes = b"") -> Message:
        self.send(kind, a, b, payload)
        return self.receive()

    def _read(self, size: int) -> bytes:
        try:
            data = self._reader.read(size)
        except ConnectionError as error:
            raise Closed from error
        if len(data) < size:
            raise Closed
        return data
