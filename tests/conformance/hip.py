"""Launch a case through a HIP library: ROCm's or the simulator."""

from __future__ import annotations

import ctypes as c
from dataclasses import replace

from ptxc.conformance.images import Image
from ptxc.conformance.worker import DeviceError
from ptxc.trace.hip import has_found_races
from tests.conformance.cases import Arg, Case

_TO_DEVICE, _TO_HOST = 1, 2


class Hip:
    def __init__(self, library: str) -> None:
        self._library = c.CDLL(library)
        self._loaded: tuple[bytes, c.c_void_p] | None = None
        self._call("hipInit", 0)

    def launch(self, case: Case, reuse: bool = False, *more: bytes) -> tuple[bytes, ...]:
        """Run `case.code`; with `reuse`, without loading it anew if it was the last one run.

        `more` are parameters after the case's own.
        """
        module = self._module(case.code, reuse)
        kernel = self._make("hipModuleGetFunction", module, case.kernel.encode())
        storage = [self._store(arg) for arg in case.args]
        placed = [
            self._with_map(arg, storage, at, module)
            for arg, at in zip(case.args, storage, strict=True)
        ]
        values = [self._parameter(arg, at) for arg, at in zip(placed, storage, strict=True)]
        for arg, at in zip(case.args, storage, strict=True):
            if arg.image and arg.image.reference:
                self._bind(module, arg.image, at)
        given = [*values, *map(c.create_string_buffer, more)]
        params = (c.c_void_p * len(given))(*map(c.addressof, given))
        shape = (*case.grid, *case.block, case.shared_bytes)
        self._call("hipModuleLaunchKernel", kernel, *shape, None, params, None)
        self._call("hipDeviceSynchronize")
        if has_found_races(self._library):
            raise DeviceError("the check for races", 1)
        after = []
        for arg, address, value in zip(case.args, storage, values, strict=True):
            judged = arg.expected is not None
            after.append(self._download(address, len(arg.data)) if judged else arg.data)
            if arg.image:
                self._call("hipFree", value)
            if address:
                self._call("hipFree", address)
        return tuple(after)

    def _call(self, name: str, *args: object) -> None:
        if status := getattr(self._library, name)(*args):
            raise DeviceError(name, status)

    def _make(self, name: str, *args: object) -> c.c_void_p:
        made = c.c_void_p()
        self._call(name, c.byref(made), *args)
        return made

    def _module(self, code: bytes, reuse: bool) -> c.c_void_p:
        if self._loaded and not (reuse and self._loaded[0] == code):
            self._call("hipModuleUnload", self._loaded[1])
            self._loaded = None
        if self._loaded is None:
            self._loaded = code, self._make("hipModuleLoadData", code)
        return self._loaded[1]

    def _upload(self, data: bytes) -> c.c_void_p:
        address = self._make("hipMalloc", c.c_size_t(len(data)))
        self._call("hipMemcpy", address, data, c.c_size_t(len(data)), _TO_DEVICE)
        return address

    def _download(self, address: c.c_void_p, size: int) -> bytes:
        host = c.create_string_buffer(size)
        self._call("hipMemcpy", host, address, c.c_size_t(size), _TO_HOST)
        return host.raw

    def _store(self, arg: Arg) -> c.c_void_p:
        if not arg.is_buffer:
            return c.c_void_p()
        return self._upload(arg.image.stored(arg.data) if arg.image else arg.data)

    def _with_map(
        self, arg: Arg, storage: list[c.c_void_p], at: c.c_void_p, module: c.c_void_p
    ) -> Arg:
        """A tensor map can be encoded only once its buffer has an address."""
        if not arg.tensor:
            return arg
        data, places = arg.tensor.encoded(storage[arg.tensor.buffer].value), [at]
        if name := arg.tensor.variable.encode():
            places.append(self._make("hipModuleGetGlobal", c.byref(c.c_size_t()), module, name))
        for place in filter(None, places):
            self._call("hipMemcpy", place, data, c.c_size_t(len(data)), _TO_DEVICE)
        return replace(arg, data=data)

    def _bind(self, module: c.c_void_p, image: Image, texels: c.c_void_p) -> None:
        reference, name = c.c_void_p(), image.reference.encode()
        self._call("hipModuleGetGlobal", c.byref(reference), c.byref(c.c_size_t()), module, name)
        bound = image.descriptors(texels.value or 0, of_reference=True)
        self._call("hipMemcpy", reference, bound, c.c_size_t(len(bound)), _TO_DEVICE)

    def _parameter(self, arg: Arg, address: c.c_void_p) -> c.c_void_p | c.Array[c.c_char]:
        if arg.image:
            return self._upload(arg.image.descriptors(address.value or 0))
        return address if arg.is_buffer else c.create_string_buffer(arg.data)
