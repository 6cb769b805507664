"""Launch a case through the API of CUDA's driver: NVIDIA's, or the stub."""

from __future__ import annotations

import ctypes as c
import struct
import sys

from ptxc.conformance.cases import Arg, Case
from ptxc.conformance.images import Image, Level
from ptxc.conformance.tensor_maps import DRIVER_TYPES, TensorMap
from ptxc.conformance.worker import DeviceError

_FORMATS = {"u8": 1, "u16": 2, "u32": 3, "s8": 8, "s16": 9, "s32": 10, "f16": 16, "f32": 32}
_RESOURCES = {"array": 0, "surface": 0, "mipmapped": 1, "linear": 2, "pitched": 3}
_ERROR_LOG, _ERROR_LOG_SIZE = 5, 6
_HOST, _ARRAY = 1, 3
_MOST_DYNAMIC_SHARED = 8


class Cuda:
    def __init__(self) -> None:
        self._library = c.CDLL("libcuda.so.1")
        self._call("cuInit", 0)
        self._call("cuCtxSetCurrent", self._make("cuDevicePrimaryCtxRetain", 0))

    def launch(self, case: Case) -> tuple[bytes, ...]:
        module = self._load(case.code or case.ptx.encode())
        kernel = self._make("cuModuleGetFunction", module, case.kernel.encode())
        bound = [self._bind(arg, module) for arg in case.args]
        for arg, (value, _) in zip(case.args, bound, strict=True):
            if arg.tensor:
                self._place(arg.tensor, bound[arg.tensor.buffer][0].value, value, module)
        params = (c.c_void_p * len(bound))(*(c.addressof(value) for value, _ in bound))
        if case.shared_bytes:
            self._call("cuFuncSetAttribute", kernel, _MOST_DYNAMIC_SHARED, case.shared_bytes)
        shape = (*case.grid, *case.block, case.shared_bytes)
        self._call("cuLaunchKernel", kernel, *shape, None, params, None)
        self._call("cuCtxSynchronize")
        after = tuple(self._read(arg, *pair) for arg, pair in zip(case.args, bound, strict=True))
        self._call("cuModuleUnload", module)
        return after

    def name(self) -> str:
        text = c.create_string_buffer(256)
        self._call("cuDeviceGetName", text, len(text), 0)
        return text.value.decode(errors="replace")

    def _call(self, name: str, *args: object) -> None:
        if status := getattr(self._library, name)(*args):
            raise DeviceError(name, status)

    def _make(self, name: str, *args: object) -> c.c_uint64:
        made = c.c_uint64()
        self._call(name, c.byref(made), *args)
        return made

    def _load(self, image: bytes) -> c.c_uint64:
        log = c.create_string_buffer(1024)
        options = (c.c_int * 2)(_ERROR_LOG, _ERROR_LOG_SIZE)
        values = (c.c_void_p * 2)(c.addressof(log), len(log))
        try:
            return self._make("cuModuleLoadDataEx", image, 2, options, values)
        except DeviceError:
            print(log.value.decode(errors="replace"), file=sys.stderr, flush=True)
            raise

    def _upload(self, data: bytes) -> c.c_uint64:
        address = self._make("cuMemAlloc_v2", c.c_size_t(len(data)))
        self._call("cuMemcpyHtoD_v2", address, data, c.c_size_t(len(data)))
        return address

    def _bind(self, arg: Arg, module: c.c_uint64) -> tuple[c.c_uint64 | c.Array[c.c_char], int]:
        """The parameter's value, and the array behind it if it is a surface."""
        if arg.image is None:
            return self._upload(arg.data) if arg.is_buffer else c.create_string_buffer(arg.data), 0
        image = arg.image
        if image.resource in ("linear", "pitched"):
            storage = self._upload(image.stored(arg.data)).value
            linear = image.resource == "linear"
            extent = (
                (len(arg.data), 0, 0) if linear else (*image.size, image.row_pitch(image.size[0]))
            )
            details = struct.pack("<II3Q", _FORMATS[image.channel], image.channels, *extent)
        else:
            storage, details = self._array(image, arg.data), b""
        resource = struct.pack("<QQ128s", _RESOURCES[image.resource], storage, details)
        if image.resource == "surface":
            if image.reference:
                reference = self._make("cuModuleGetSurfRef", module, image.reference.encode())
                self._call("cuSurfRefSetArray", reference, c.c_uint64(storage), 0)
            return self._make("cuSurfObjectCreate", resource), storage
        flags = (not image.normalized_read) | image.normalized_coordinates << 1
        flags |= image.srgb << 4
        sampler = struct.pack(
            "<7I7f48x", *image.modes, image.linear_filter, flags, 0, image.linear_levels,
            *image.level_range, *image.border,
        )  # fmt: skip
        if image.reference:
            reference = self._make("cuModuleGetTexRef", module, image.reference.encode())
            self._set(reference, image, c.c_uint64(storage), flags)
        return self._make("cuTexObjectCreate", resource, sampler, None), 0

    def _place(
        self, tensor: TensorMap, buffer: object, to: c.c_uint64 | c.Array[c.c_char], module: object
    ) -> None:
        """Encode a tensor map into a parameter, or into the memory that the parameter points at."""
        assert isinstance(buffer, int)
        room, size = c.create_string_buffer(256), c.c_size_t(128)
        made = c.c_void_p(c.addressof(room) + 127 & -128)
        wide = [(c.c_uint64 * 5)(*values) for values in (tensor.sizes, tensor.strides)]
        narrow = [(c.c_uint32 * 5)(*values) for values in (tensor.box, tensor.steps)]
        self._call(
            "cuTensorMapEncodeTiled", made, DRIVER_TYPES.index(tensor.type), len(tensor.sizes),
            c.c_void_p(buffer + tensor.offset), *wide, *narrow, tensor.interleave, tensor.swizzle,
            0, tensor.fill,
        )  # fmt: skip
        if tensor.variable:
            variable = self._make("cuModuleGetGlobal_v2", None, module, tensor.variable.encode())
            self._call("cuMemcpyHtoD_v2", variable, made, size)
        if isinstance(to, c.c_uint64):
            self._call("cuMemcpyHtoD_v2", to, made, size)
        else:
            c.memmove(to, made, size.value)

    def _set(self, reference: c.c_uint64, image: Image, storage: c.c_uint64, flags: int) -> None:
        def set_(what: str, *args: object) -> None:
            self._call(f"cuTexRefSet{what}", reference, *args)

        format = _FORMATS[image.channel], image.channels
        set_("Format", *format)
        if image.resource == "linear":
            size, offset = c.c_size_t(image.layout()[1]), c.c_size_t()
            self._call("cuTexRefSetAddress_v2", c.byref(offset), reference, storage, size)
        elif image.resource == "pitched":
            pitch = c.c_size_t(image.row_pitch(image.size[0]))
            set_("Address2D_v3", struct.pack("<2Q2I", *image.size, *format), storage, pitch)
        else:
            set_("MipmappedArray" if image.resource == "mipmapped" else "Array", storage, 1)
        for axis, mode in enumerate(image.modes):
            set_("AddressMode", axis, mode)
        set_("Flags", flags)
        set_("FilterMode", image.linear_filter)
        set_("MipmapFilterMode", image.linear_levels)
        bias, *limits = map(c.c_float, image.level_range)
        set_("MipmapLevelBias", bias)
        set_("MipmapLevelClamp", *limits)
        set_("BorderColor", struct.pack("<4f", *image.border))

    def _array(self, image: Image, texels: bytes) -> int:
        levels = image.layout()[0]
        width, height, depth = (*image.size, 0, 0)[:3]
        if image.layers or image.cube:
            depth = levels[0].slices
        flags = bool(image.layers) | (image.resource == "surface") << 1 | image.cube << 2
        shape = struct.pack(
            "<3Q4I", width, height, depth, _FORMATS[image.channel], image.channels, flags, 0
        )
        if image.resource == "mipmapped":
            whole = self._make("cuMipmappedArrayCreate", shape, image.levels)
            arrays = [self._make("cuMipmappedArrayGetLevel", whole, n) for n in range(image.levels)]
        else:
            whole = self._make("cuArray3DCreate_v2", shape)
            arrays = [whole]
        host = c.create_string_buffer(texels)
        for array, level in zip(arrays, levels, strict=True):
            self._copy(image, level, host, array.value, to_array=True)
        return whole.value

    def _copy(
        self, image: Image, level: Level, host: c.Array[c.c_char], array: int, *, to_array: bool
    ) -> None:
        row = level.width * image.texel_bytes
        ours = (0, 0, 0, 0, _HOST, c.addressof(host) + level.offset, 0, 0, 0, row, level.height)
        theirs = (0, 0, 0, 0, _ARRAY, 0, 0, array, 0, 0, 0)
        ends = ours + theirs if to_array else theirs + ours
        self._call("cuMemcpy3D_v2", struct.pack("<25Q", *ends, row, level.height, level.slices))

    def _read(self, arg: Arg, value: c.c_uint64 | c.Array[c.c_char], array: int) -> bytes:
        host = c.create_string_buffer(arg.data, len(arg.data))
        if arg.image and array:
            self._copy(arg.image, arg.image.layout()[0][0], host, array, to_array=False)
        elif arg.is_buffer and not arg.image:
            self._call("cuMemcpyDtoH_v2", host, value, c.c_size_t(len(host)))
            self._call("cuMemFree_v2", value)
        return host.raw
