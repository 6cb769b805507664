"""A kernel parameter that is a tensor map: the arguments of `cuTensorMapEncodeTiled`."""

from __future__ import annotations

import struct
from dataclasses import dataclass

# The driver's enumeration has one order, and `tensormap.replace` another.
DRIVER_TYPES = (
    *("u8", "u16", "u32", "s32", "u64", "s64", "f16", "f32", "f64", "bf16"),
    *("f32.ftz", "tf32", "tf32.ftz"),
)
PTX_TYPES = (*DRIVER_TYPES[:8], "f32.ftz", "f64", "bf16", "tf32", "tf32.ftz")


@dataclass(frozen=True)
class TensorMap:
    """Each tuple starts with the innermost dimension, but `strides` with the one after it."""

    buffer: int  # the parameter whose memory holds the tensor
    type: str
    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    box: tuple[int, ...]
    steps: tuple[int, ...]
    offset: int = 0
    interleave: int = 0
    swizzle: int = 0
    fill: int = 0
    variable: str = ""  # a variable of the module that gets a copy of the map

    def encoded(self, buffer: int) -> bytes:
        """As the stub encodes it, for a buffer at this address."""

        def each(values: tuple[int, ...], less: int = 1) -> tuple[int, ...]:
            return (*(value - less for value in values), 0, 0, 0, 0, 0)[:5]

        return struct.pack(
            "<Q8x5Q5I5B5B5B37x", buffer + self.offset, *each(self.strides, 0), *each(self.sizes),
            *each(self.box), *each(self.steps), len(self.sizes) - 1, PTX_TYPES.index(self.type),
            self.interleave, self.swizzle, self.fill,
        )  # fmt: skip
