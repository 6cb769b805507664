"""Call a function in another process, which is replaced after a fault or a hang."""

from __future__ import annotations

import ctypes
import os
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from multiprocessing import get_context
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, Self


class DeviceError(Exception):
    """A call into a GPU library returned an error."""

    def __init__(self, call: str, status: int) -> None:
        super().__init__(f"{call} returned {status}")
        self.call = call


@dataclass(frozen=True)
class Outcome:
    after: tuple[bytes, ...] = ()  # each argument's bytes after the launch
    error: str = ""  # the call that failed, or that the process died or hung
    aborted: bool = False  # the kernel started and was stopped, other than by the time limit
    printed: str = ""  # standard output and standard error


class Worker:
    """Holds `make()`, a device with a `launch` method, in a process with `environment` set."""

    def __init__(
        self, make: Callable[[], Any], environment: Mapping[str, str], seconds: float
    ) -> None:
        self._start = (make, dict(environment))
        self.seconds = seconds
        self._running: tuple[BaseProcess, Connection] | None = None
        self._folder = tempfile.TemporaryDirectory(prefix="conformance-")
        self._log = Path(self._folder.name, "printed")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
        self._folder.cleanup()

    def launch(self, *job: object) -> Outcome:
        self._log.write_bytes(b"")
        pipe = self._pipe()
        after, error, aborted, spoilt = (), "", False, True
        try:
            pipe.send(job)
            if pipe.poll(self.seconds):
                after, error, aborted, spoilt = pipe.recv()
            else:
                error = f"still running after {self.seconds:g} s"
        except (EOFError, OSError):  # ROCm ends the process on a trap or a memory fault
            error, aborted = "the process died", True
        if spoilt:
            self._stop()
        return Outcome(after, error, aborted, self._log.read_text(errors="replace"))

    def _pipe(self) -> Connection:
        if self._running is None:
            context = get_context("spawn")
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(*self._start, self._log, theirs))
            process.start()
            theirs.close()
            self._running = process, ours
        return self._running[1]

    def _stop(self) -> None:
        if self._running:
            process, pipe = self._running
            process.kill()
            process.join()
            pipe.close()
            self._running = None


def _serve(
    make: Callable[[], Any], environment: dict[str, str], log: Path, pipe: Connection
) -> None:
    os.environ.update(environment)
    output = os.open(log, os.O_WRONLY | os.O_APPEND)
    os.dup2(output, 1)
    os.dup2(output, 2)
    libc, device = ctypes.CDLL(None), None
    while True:
        job = pipe.recv()
        try:
            device = device or make()
            reply = (device.launch(*job), "", False, False)
        except DeviceError as error:
            # A fault leaves the device unusable; a module that does not load leaves it as it was.
            started = error.call.endswith(("LaunchKernel", "Synchronize"))
            reply = ((), str(error), started, "ModuleLoad" not in error.call)
        except OSError as error:
            reply = ((), str(error), False, True)
        libc.fflush(None)
        pipe.send(reply)
