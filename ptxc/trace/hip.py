"""Run a captured launch through HIP, in a process of its own, which a faulting kernel may end."""

from __future__ import annotations

import ctypes as c
import os
import signal
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from multiprocessing import get_context
from multiprocessing.connection import Connection
from typing import Any

from ptxc.diagnostics import ToolchainError
from ptxc.toolchain import rocm
from ptxc.trace.dump import Launch, Memory
from ptxc.trace.pointers import Ranges, words

_PROPERTIES_BYTES, _ARCH_OFFSET = 1472, 1160  # of hipDeviceProp_tR0600, and of its gcnArchName
_ALIGNMENT = 4096  # a buffer keeps these low bits of its address, by which kernels choose paths
_TO_DEVICE, _TO_HOST = 1, 2


class Failed(Exception):
    """The launch did not run to its end."""


@dataclass(frozen=True)
class Work:
    launch: Launch
    code: bytes
    symbol: str
    offsets: Sequence[int]  # of the arguments
    kept: Mapping[str, Sequence[tuple[int, int]]]  # the parts of variables that the loader fills


class Device:
    """Use it as a context manager. `arch` is the target ID of HIP's first device."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._start()

    def __enter__(self) -> Device:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def run(self, work: Work) -> list[bytes]:
        """Each piece of memory afterwards, its pointers put back to the recorded addresses."""
        if self._pipe.closed:
            self._start()
        try:
            self._pipe.send(work)
            results: list[bytes] = self._reply(self._seconds)
        except (Failed, ConnectionError) as error:
            self._stop()  # a fault leaves the device unusable
            raise Failed(str(error)) from error
        return results

    def _start(self) -> None:
        context = get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs,), daemon=True)
        self._process.start()
        theirs.close()
        try:
            self.arch: str = self._reply(max(self._seconds, 60))
        except Failed as error:
            self._stop()
            raise ToolchainError(
                f"cannot start HIP: {error}\n"
                "  help: replay needs an AMD GPU and ROCm 6 or 7; ROCM_PATH names its folder, and "
                "PTXC_HIP_LIBRARY its libamdhip64.so\n"
                "  help: without them, --simulate gfx1100 uses a simulated card"
            ) from error

    def _reply(self, seconds: float) -> Any:
        if not self._pipe.poll(seconds):
            raise Failed(f"it was still running after {seconds:g} s (--timeout)")
        try:
            reply = self._pipe.recv()
        except (EOFError, ConnectionError) as error:
            raise Failed("HIP ended the process, as it does on a memory fault or a trap") from error
        if isinstance(reply, Failed):
            raise reply
        return reply

    def _stop(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        hip = _Hip()
        pipe.send(hip.arch())
        while True:
            results = hip.run(pipe.recv())
            c.CDLL(None).fflush(None)  # what the kernel has printed
            pipe.send(results)
    except Failed as error:
        pipe.send(error)
    except (EOFError, ConnectionError):
        pass


def _open_library() -> c.CDLL:
    """The same search as the stub's."""
    if named := os.environ.get("PTXC_HIP_LIBRARY"):
        paths = [os.path.abspath(named) if os.path.exists(named) else named]
    else:
        found = [f"{root}/lib/" for root in rocm.installations()]
        folders = [*found, ""] if os.environ.get("ROCM_PATH") else ["", *found]
        paths = [f"{folder}libamdhip64.so.{version}" for folder in folders for version in (7, 6)]
    problems = []
    for path in paths:
        try:
            return c.CDLL(path)
        except OSError as error:
            problems.append(str(error))
    raise Failed(problems[0])


def has_found_races(library: c.CDLL) -> bool:
    """Whether the library is over the simulator, and that has seen one in this process."""
    return hasattr(library, "ptxcSimHasRaces") and bool(library.ptxcSimHasRaces())


class _Hip:
    def __init__(self) -> None:
        self._library = _open_library()
        self._call("hipInit", 0)

    def arch(self) -> str:
        properties = c.create_string_buffer(_PROPERTIES_BYTES)
        self._call("hipGetDevicePropertiesR0600", properties, 0)
        return properties.raw[_ARCH_OFFSET:].partition(b"\0")[0].decode(errors="replace")

    def run(self, work: Work) -> list[bytes]:
        launch = work.launch
        module = self._make("hipModuleLoadData", work.code)
        kernel = self._make("hipModuleGetFunction", module, work.symbol.encode())
        allocations, places = self._place(launch.memory, module)
        pairs = list(zip(launch.memory, places, strict=True))
        there = Ranges((each.address, each.end, place) for each, place in pairs)
        back = Ranges((place, place + len(each.before), each.address) for each, place in pairs)
        loaded = {}
        for each, place in pairs:
            data = there.move(each.before, each.address)
            for at, size in work.kept.get(each.variable, ()):
                loaded[place + at] = data[at : at + size] = self._download(place + at, size)
            self._call(
                "hipMemcpy", c.c_void_p(place), bytes(data), c.c_size_t(len(data)), _TO_DEVICE
            )

        moved = map(there.move, launch.arguments, work.offsets)
        values = [c.create_string_buffer(bytes(each)) for each in moved]
        arguments = (c.c_void_p * len(values))(*map(c.addressof, values))
        shape = map(c.c_uint, (*launch.grid, *launch.block, launch.shared))
        if launch.cooperative:
            self._call("hipModuleLaunchCooperativeKernel", kernel, *shape, None, arguments)
        else:
            self._call("hipModuleLaunchKernel", kernel, *shape, None, arguments, None)
        self._call("hipDeviceSynchronize")
        if has_found_races(self._library):
            raise Failed("it has a race in shared memory")

        results = []
        for each, place in pairs:
            raw, recorded = self._download(place, len(each.before)), each.after or each.before
            data = back.move(raw, each.address)
            # A number that merely looks like one of the new addresses must stay as it is.
            expected = words(there.move(recorded, each.address), each.address)
            right = expected == words(raw, each.address)
            words(data, each.address)[right] = words(recorded, each.address)[right]
            for at, size in work.kept.get(each.variable, ()):
                if raw[at : at + size] == loaded[place + at]:
                    data[at : at + size] = each.before[at : at + size]
            results.append(bytes(data))
        for allocation in allocations:
            self._call("hipFree", allocation)
        self._call("hipModuleUnload", module)
        return results

    def _place(
        self, memory: Sequence[Memory], module: c.c_void_p
    ) -> tuple[list[c.c_void_p], list[int]]:
        """Buffers that touched still do, since one's end pointer is also the next one's start."""
        runs: list[list[Memory]] = []
        for each in sorted(
            (each for each in memory if not each.variable), key=lambda each: each.address
        ):
            if runs and runs[-1][-1].end == each.address:
                runs[-1].append(each)
            else:
                runs.append([each])
        allocations = []
        places: dict[int, int] = {}
        for run in runs:
            start, end = run[0].address, run[-1].end
            allocations.append(self._make("hipMalloc", c.c_size_t(end - start + _ALIGNMENT)))
            base = allocations[-1].value or 0
            shift = base + (start - base) % _ALIGNMENT - start
            places |= {each.address: each.address + shift for each in run}
        for each in memory:
            if each.variable:
                size = c.c_size_t()
                found = self._make(
                    "hipModuleGetGlobal", c.byref(size), module, each.variable.encode()
                )
                if size.value != len(each.before):
                    raise Failed(f"variable {each.variable} is not of the size that was recorded")
                places[each.address] = found.value or 0
        return allocations, [places[each.address] for each in memory]

    def _download(self, address: int, size: int) -> bytes:
        host = c.create_string_buffer(size)
        self._call("hipMemcpy", host, c.c_void_p(address), c.c_size_t(size), _TO_HOST)
        return host.raw

    def _call(self, name: str, *arguments: object) -> None:
        if not hasattr(self._library, name):
            raise Failed(f"the library has no {name}")
        if status := getattr(self._library, name)(*arguments):
            describe = self._library.hipGetErrorString
            describe.restype = c.c_char_p
            raise Failed(f"{name} returned {status} ({describe(status).decode()})")

    def _make(self, name: str, *arguments: object) -> c.c_void_p:
        made = c.c_void_p()
        self._call(name, c.byref(made), *arguments)
        return made
